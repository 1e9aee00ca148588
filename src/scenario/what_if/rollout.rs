//! A workload's pods brought to their number, and its old ones replaced as its controller would.
//!
//! A pod counts as ready once it has a node.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{Batch, Replicas, placer::Placer};
use crate::{
    controlplane::{Identity, Maker},
    framework::Outcome,
    model::{
        Kind, Pod,
        workload::{CountOrShare, PodManagement, StrategyKind},
    },
    words,
};

/// Of replicas that cannot fit because one like them did not, how many are still made.
const MOST_HOPELESS: usize = 100;

/// A pod that is still to be made.
struct Vacancy {
    identity: Identity,
    /// The old pod that it takes the place of.
    heir_to: Option<Arc<Pod>>,
}

pub(super) struct Rollout {
    maker: Maker,
    vacancies: Box<dyn Iterator<Item = Vacancy>>,
    /// Made, and so far without a node, each with the old pod that stays until it has one.
    waiting: Vec<(Arc<Pod>, Option<Arc<Pod>>)>,
    /// A Deployment's old pods; the last goes first.
    old: Vec<Arc<Pod>>,
    /// The most pods that a Deployment may have, and the fewest that must run.
    ceiling: usize,
    floor: usize,
    /// Whether no more pods are made: admission refuses them, or they have been counted.
    is_over: bool,
    /// Whether the rest may be counted without being placed, which leaves their room to others.
    may_count: bool,
    batch: Batch,
}

impl Rollout {
    pub fn start(maker: Maker, replicas: Option<Replicas>, placer: &mut Placer<'_>) -> Self {
        let wanted = match replicas {
            Some(Replicas::Max) => None,
            Some(Replicas::Count(count)) => Some(count),
            None => Some(maker.replicas()),
        };
        let mut rollout = Self {
            batch: Batch::new(
                format!("{}/{}", maker.workload.key.namespace, maker.workload),
                wanted,
            ),
            maker,
            vacancies: Box::new(std::iter::empty()),
            waiting: Vec::new(),
            old: Vec::new(),
            ceiling: usize::MAX,
            floor: 0,
            is_over: false,
            may_count: false,
        };
        match rollout.maker.kind() {
            Kind::DaemonSet => rollout.plan_by_node(placer),
            Kind::StatefulSet => rollout.plan_by_ordinal(placer),
            _ => rollout.plan_by_count(placer),
        }
        rollout
    }

    pub fn priority(&self, placer: &Placer<'_>) -> i32 {
        let (mut cluster, mut claims) = (placer.cluster.clone(), placer.claims.clone());
        self.maker
            .make(&mut cluster, &Identity::Number(0), &mut claims)
            .map_or(0, |it| it.priority())
    }

    /// For the rollout after which no other needs room.
    pub fn go_last(&mut self) {
        self.may_count = self.maker.has_alike_pods();
    }

    /// Whether it takes all the room there is.
    pub fn is_greedy(&self) -> bool {
        self.batch.wanted.is_none()
    }

    fn wanted(&self) -> usize {
        self.batch.wanted.unwrap_or(usize::MAX)
    }

    fn plan_by_count(&mut self, placer: &mut Placer<'_>) {
        let (wanted, maker) = (self.wanted(), self.maker.clone());
        let running_first = maker.current.iter().sorted_by_key(|pod| !pod.is_placed());
        for (index, pod) in running_first.enumerate() {
            if index < wanted { self.keep(pod, placer) } else { placer.cluster.evict(&pod.key()) }
        }
        let strategy = &maker.spec.strategy;
        let rolls = maker.kind() == Kind::Deployment && strategy.kind != StrategyKind::Recreate;
        let replicas = self.batch.wanted.and_then(|it| i32::try_from(it).ok()).filter(|_| rolls);
        if let Some(replicas) = replicas {
            let (surge, unavailable) = strategy.rolling_update.surge_and_unavailable(replicas);
            self.ceiling = wanted.saturating_add(usize::try_from(surge).unwrap_or(0));
            self.floor = wanted.saturating_sub(usize::try_from(unavailable).unwrap_or(0));
        }
        let (stay, go): (Vec<_>, Vec<_>) =
            maker.outdated.iter().cloned().partition(|pod| replicas.is_some() && pod.is_placed());
        go.iter().for_each(|pod| self.retire(pod, placer));
        // A ReplicaSet first deletes pods that share a node, and of those the newest.
        let sharing = stay.iter().map(|pod| pod.node_name.clone()).counts();
        let rank = |pod: &Arc<Pod>| (sharing[&pod.node_name], pod.metadata.creation_timestamp);
        self.old = stay.into_iter().sorted_by_key(rank).collect();

        let (cluster, missing) =
            (placer.cluster.clone(), wanted.saturating_sub(maker.current.len()));
        let is_free = move |it: &Identity| cluster.get::<Pod>(&maker.key_of(it)).is_none();
        let identities = (0..).map(Identity::Number).filter(is_free).take(missing);
        self.vacancies = Box::new(identities.map(|identity| Vacancy { identity, heir_to: None }));
    }

    /// New ordinals come first; then the old pods are replaced from the highest down.
    fn plan_by_ordinal(&mut self, placer: &mut Placer<'_>) {
        let maker = self.maker.clone();
        let whole = |number: i32| usize::try_from(number).unwrap_or(0);
        let start = whole(maker.spec.ordinals.start);
        let range = start..start.saturating_add(self.wanted());
        let first_updated =
            start + whole(maker.spec.strategy.rolling_update.partition.unwrap_or(0));
        let (mut existing, mut heirs) = (Vec::new(), Vec::new());
        let current = maker.current.iter().map(|pod| (pod, true));
        for (pod, is_current) in current.chain(maker.outdated.iter().map(|pod| (pod, false))) {
            let ordinal = pod.name().rsplit('-').next().and_then(|it| it.parse().ok());
            match ordinal.filter(|ordinal| range.contains(ordinal)) {
                None => placer.cluster.evict(&pod.key()),
                Some(ordinal) if is_current || ordinal < first_updated => self.keep(pod, placer),
                Some(ordinal) => heirs.push((ordinal, pod.clone())),
            }
            existing.extend(ordinal);
        }
        heirs.sort_by_key(|(ordinal, _)| Reverse(*ordinal));
        let heirs = heirs.into_iter().map(|(ordinal, pod)| (ordinal, Some(pod)));
        let new = range.filter(move |it| !existing.contains(it)).map(|ordinal| (ordinal, None));
        let all: Box<dyn Iterator<Item = _>> = match self.batch.wanted {
            Some(_) => Box::new(new.chain(heirs)),
            None => Box::new(heirs.chain(new)),
        };
        self.vacancies =
            Box::new(all.map(|(ordinal, heir_to)| Vacancy {
                identity: Identity::Number(ordinal),
                heir_to,
            }));
    }

    fn plan_by_node(&mut self, placer: &mut Placer<'_>) {
        let (maker, cluster) = (self.maker.clone(), placer.cluster.clone());
        let by_node = |pods: &[Arc<Pod>]| -> BTreeMap<_, _> {
            pods.iter().filter_map(|pod| Some((pod.daemon_node()?.clone(), pod.clone()))).collect()
        };
        let (current, mut outdated) = (by_node(&maker.current), by_node(&maker.outdated));
        let nodes = cluster.nodes().filter(|node| maker.belongs_on(node, &cluster));
        let nodes = nodes.map(|node| node.name.clone()).sorted().collect_vec();
        self.batch.wanted = Some(nodes.len());
        let mut vacancies = Vec::new();
        for node in nodes {
            match (current.get(&node), outdated.remove(&node)) {
                (Some(pod), _) => self.keep(pod, placer),
                (None, heir_to) => {
                    vacancies.push(Vacancy { identity: Identity::Node(node), heir_to })
                }
            }
        }
        outdated.values().for_each(|pod| self.retire(pod, placer));
        self.vacancies = Box::new(vacancies.into_iter());
    }

    fn keep(&mut self, pod: &Arc<Pod>, placer: &Placer<'_>) {
        if pod.is_placed() {
            self.batch.count(&placer.cluster, &pod.node_name, 1);
            self.batch.kept += 1;
        } else {
            self.waiting.push((pod.clone(), None));
        }
    }

    fn retire(&mut self, pod: &Pod, placer: &mut Placer<'_>) {
        placer.cluster.evict(&pod.key());
        self.batch.replaced += 1;
    }

    /// Whether no further pod is worth trying, or is even made, while one waits.
    fn halts_at_failure(&self) -> bool {
        match self.maker.kind() {
            Kind::DaemonSet => false,
            Kind::StatefulSet => {
                self.maker.spec.pod_management_policy == PodManagement::OrderedReady
                    || self.batch.wanted.is_none()
                    || self.batch.replaced > 0
                    || self.waiting.len() >= MOST_HOPELESS
            }
            _ => true,
        }
    }

    /// A DaemonSet with a surge starts a node's new pod beside its old one.
    fn surges_by_node(&self) -> bool {
        let surge = self.maker.spec.strategy.rolling_update.max_surge.as_ref();
        let is_zero = |it: &CountOrShare| it.to_string().trim_end_matches('%') == "0";
        self.maker.kind() == Kind::DaemonSet && surge.is_some_and(|surge| !is_zero(surge))
    }

    /// Goes as far as it can, and says whether that was anywhere.
    pub fn advance(&mut self, placer: &mut Placer<'_>) -> bool {
        let before = (self.batch.placed, self.batch.replaced);
        loop {
            self.retry(placer);
            while self.may_add(placer)
                && let Some((pod, old)) = self.make(placer)
            {
                let is_tedious = placer.is_past_listing() && self.old.is_empty();
                let rest = self.wanted().saturating_sub(self.batch.placed);
                if is_tedious && rest > MOST_HOPELESS && std::mem::take(&mut self.may_count) {
                    self.is_over = placer.count_rest(&pod, rest, &mut self.batch);
                }
                if !self.is_over && !self.place(&pod, old.as_deref(), placer) {
                    self.waiting.push((pod, old));
                }
            }
            let spare = (self.old.len() + self.batch.placed).saturating_sub(self.floor);
            if spare.min(self.old.len()) == 0 {
                return before != (self.batch.placed, self.batch.replaced);
            }
            for pod in self.old.split_off(self.old.len().saturating_sub(spare)) {
                self.retire(&pod, placer);
            }
        }
    }

    fn may_add(&self, placer: &Placer<'_>) -> bool {
        let total = self.old.len() + self.batch.placed + self.waiting.len();
        let is_halted = self.is_over || self.halts_at_failure() && !self.waiting.is_empty();
        !is_halted && !placer.is_spent() && total < self.ceiling
    }

    fn retry(&mut self, placer: &mut Placer<'_>) {
        for (pod, old) in std::mem::take(&mut self.waiting) {
            let is_hopeless = self.maker.has_alike_pods() && !self.waiting.is_empty();
            if is_hopeless || placer.is_spent() || !self.place(&pod, old.as_deref(), placer) {
                self.waiting.push((pod, old));
            }
        }
    }

    fn place(&mut self, pod: &Arc<Pod>, old: Option<&Pod>, placer: &mut Placer<'_>) -> bool {
        let is_placed = placer.place(pod, &mut self.batch);
        old.into_iter().filter(|_| is_placed).for_each(|old| self.retire(old, placer));
        is_placed
    }

    /// The next pod, and the old one that stays until it has a node.
    fn make(&mut self, placer: &mut Placer<'_>) -> Option<(Arc<Pod>, Option<Arc<Pod>>)> {
        let Vacancy { identity, mut heir_to } = self.vacancies.next()?;
        let pod = match self.maker.make(&mut placer.cluster, &identity, &mut placer.claims) {
            Ok(pod) => pod,
            Err(refusal) => {
                self.is_over = true;
                self.batch.suffer(Outcome::Unschedulable);
                self.batch.stopped_by =
                    Some(format!("The API server would refuse the pod: {refusal}"));
                return None;
            }
        };
        if let Some(old) = heir_to.take_if(|old| !self.surges_by_node() || old.is(&pod)) {
            self.retire(&old, placer);
        }
        self.batch.first_pod.get_or_insert_with(|| pod.clone());
        Some((Arc::new(pod), heir_to))
    }

    pub fn finish(mut self, placer: &mut Placer<'_>) -> Batch {
        let is_short = self.batch.placed < self.wanted() && !self.is_over;
        self.batch.cut_short = is_short && self.waiting.is_empty();
        // Their controller would make the other replicas too, and they would wait as well.
        if self.maker.has_alike_pods() && self.batch.wanted.is_some() && !self.waiting.is_empty() {
            let room = self.ceiling.saturating_sub(self.old.len() + self.batch.placed);
            while self.waiting.len() < room.min(MOST_HOPELESS)
                && let Some(made) = self.make(placer)
            {
                self.waiting.push(made);
            }
        }
        placer.strand(
            &self.waiting.iter().map(|(pod, _)| pod.clone()).collect_vec(),
            &mut self.batch,
        );

        let mut batch = self.batch;
        match batch.wanted {
            None if batch.placed > 0 => batch.outcome = Outcome::Schedulable,
            _ if batch.cut_short => batch.suffer(Outcome::Unknown),
            _ => {}
        }
        let stuck = (!self.old.is_empty() && !self.waiting.is_empty()).then(|| {
            format!(
                "The rollout is stuck: maxUnavailable keeps {} running until a new one has a node.",
                words::count(self.old.len(), "old pod")
            )
        });
        let cut = batch.cut_short.then(|| "whynode stopped counting there.".to_owned());
        batch.summarize("fit", stuck.into_iter().chain(cut));
        batch
    }
}
