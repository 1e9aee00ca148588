//! Nodes emptied as `kubectl drain` would, and the budgets that stand in its way.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Batch, placer::Placer};
use crate::{
    cluster::Cluster,
    controlplane::renew_claims,
    framework::Outcome,
    model::{Key, Kind, Pod, PodPhase, Text},
    words,
};

/// A PodDisruptionBudget that does not allow all of a drain's evictions at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Objection {
    /// `namespace/name`.
    pub budget: String,
    /// For people; it may be reworded.
    pub summary: String,
    /// How many of its pods the drain evicts.
    pub evictions: usize,
    /// How many disruptions it allows now.
    pub allowed: usize,
    /// Whether the drain would never finish. If not, it waits for replacements.
    pub blocks: bool,
}

pub(super) struct Drain {
    /// As they were on their nodes.
    evicted: Vec<Arc<Pod>>,
    waiting: Vec<Arc<Pod>>,
    batch: Batch,
}

impl Drain {
    /// The nodes must be cordoned already.
    pub fn start(source: String, nodes: &[Text], placer: &mut Placer<'_>) -> Self {
        let infos = nodes.iter().filter_map(|name| placer.cluster.node_named(name));
        let pods = infos.flat_map(|info| info.residents()).map(|resident| resident.pod.clone());
        let mut evicted = pods.filter(|pod| !pod.belongs_to_node()).collect_vec();
        evicted.sort_by(|a, b| placer.scheduler.queue_order(a, b));
        evicted.iter().for_each(|pod| placer.cluster.evict(&pod.key()));
        evicted.retain(|pod| !pod.metadata.is_terminating());
        let replacements = evicted.iter().map(|pod| {
            let mut pod = pod.unplaced();
            renew_claims(&mut placer.cluster, &mut pod, &mut placer.claims);
            Arc::new(pod)
        });
        let waiting = replacements.collect_vec();
        Self { batch: Batch::new(source, Some(evicted.len())), evicted, waiting }
    }

    /// Tries each pod that has no node yet, and says whether any found one.
    pub fn advance(&mut self, placer: &mut Placer<'_>) -> bool {
        let (before, scheduler) = (self.waiting.len(), placer.scheduler);
        let mut hopeless = foldhash::HashSet::default();
        self.waiting.retain(|pod| {
            let shape = scheduler.filter_shape(pod);
            let is_placed = !placer.is_spent()
                && !hopeless.contains(&shape)
                && placer.place(pod, &mut self.batch);
            hopeless.extend((!is_placed).then_some(shape));
            !is_placed
        });
        self.waiting.len() < before
    }

    pub fn finish(mut self, placer: &mut Placer<'_>) -> (Batch, Vec<Objection>) {
        let objections = self.objections(&placer.cluster);
        self.batch.cut_short = placer.is_spent() && !self.waiting.is_empty();
        if self.batch.cut_short {
            self.batch.suffer(Outcome::Unknown);
        } else {
            placer.strand(&self.waiting, &mut self.batch);
        }
        let stranded = (!self.batch.stranded.is_empty())
            .then(|| format!("{} would be stranded.", self.batch.stranded.len()));
        let bare = self.evicted.iter().filter(|pod| pod.metadata.controller().is_none());
        let bare = Some(words::list(bare.map(|pod| pod.key()), 3)).filter(|it| !it.is_empty());
        let bare = bare.map(|pods| format!("No controller would re-create {pods}."));
        let cut = self.batch.cut_short.then(|| "whynode stopped counting there.".to_owned());
        let budgets = self.unseen_budgets(&placer.cluster);
        self.batch.summarize("fit elsewhere", [stranded, bare, cut, budgets].into_iter().flatten());
        (self.batch, objections)
    }

    /// Says so if the source may not have shown every budget. A dump that does not even list its
    /// namespaces was hardly asked for budgets, so the drain is then not judged.
    fn unseen_budgets(&mut self, cluster: &Cluster) -> Option<String> {
        let gap = cluster.gap(Kind::PodDisruptionBudget);
        if self.evicted.is_empty() || gap.is_none() && !cluster.may_lack(Kind::PodDisruptionBudget)
        {
            return None;
        }
        if gap.is_some() || cluster.may_lack(Kind::Namespace) {
            self.batch.suffer(Outcome::Unknown);
        }
        let cause =
            gap.unwrap_or("the dump has no poddisruptionbudgets, and may not have asked for them");
        Some(format!("Cannot tell whether a budget holds it up: {cause}."))
    }

    fn objections(&self, cluster: &Cluster) -> Vec<Objection> {
        #[derive(Default)]
        struct Tally {
            allowed: usize,
            evictions: usize,
            /// Evictions that no replacement makes up for.
            lasting: usize,
        }
        let stranded: foldhash::HashSet<_> = self.waiting.iter().map(|pod| pod.key()).collect();
        let mut tallies = BTreeMap::<Key, Tally>::new();
        // A pod that has not started is evicted whatever its budget says.
        for pod in self.evicted.iter().filter(|pod| pod.status.phase != PodPhase::Pending) {
            for budget in cluster.budgets_of(pod) {
                let tally = tallies.entry(budget.metadata.key()).or_default();
                tally.allowed = usize::try_from(budget.status.disruptions_allowed).unwrap_or(0);
                tally.evictions += 1;
                tally.lasting += usize::from(
                    stranded.contains(&pod.key()) || pod.metadata.controller().is_none(),
                );
            }
        }
        let exceeded = tallies.into_iter().filter(|(_, it)| it.evictions > it.allowed);
        let objections = exceeded.map(|(key, Tally { allowed, evictions, lasting })| {
            let blocks = lasting >= allowed;
            let effect = match (allowed, blocks) {
                (0, _) => "the drain would hang",
                (_, true) => "the drain would hang, waiting for replacements that never run",
                (_, false) => "the drain waits for replacements between evictions",
            };
            let summary = format!(
                "The PodDisruptionBudget {key} allows {} and covers {} to evict: {effect}.",
                words::count(allowed, "disruption"),
                words::count(evictions, "pod"),
            );
            Objection { budget: key.to_string(), summary, evictions, allowed, blocks }
        });
        objections.collect()
    }
}
