//! What-ifs carried out on a fork of a cluster.

use std::collections::BTreeSet;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    batch::Batch,
    change::{PendingPods, WhatIf, WhatIfError},
    drain::Objection,
    dry_run::{Placing, WhatIfPod},
    growth::{
        autoscalers::has_autoscaler,
        report::{Forecast, Growth},
    },
    plan::Plan,
    steps::Steps,
};
use crate::{
    advisors::Shortfall,
    cluster::{Cluster, Controller},
    framework::{Outcome, Sampler, Scheduler},
    model::{Caveat, CaveatCode, Key, Text, Time},
    words,
};

/// The result of some what-ifs.
#[derive(Clone, Debug, Default)]
pub struct WhatIfResult {
    /// With the pods that fit on their nodes, and the rest pending.
    pub cluster: Cluster,
    /// The pods that were placed, in their order, and then those that were not.
    pub pods: Vec<WhatIfPod>,
    pub findings: Findings,
    pub caveats: Vec<Caveat>,
    /// The workloads that come from a manifest, which no command can change yet.
    unapplied: Vec<Controller>,
    /// The workloads whose pods the API server would refuse.
    pub shortfalls: Vec<Shortfall>,
    /// The workloads that were given a number of replicas, which the cluster does not show.
    pub scaled: Vec<Controller>,
    /// The pods that were pending, and that `--add-node` or `--autoscale` answered for.
    pub pending: BTreeSet<Key>,
    /// Whether a what-if brings or displaces pods, which then take the scope's place.
    pub has_pods: bool,
}

/// What the what-ifs came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// One for each drain, loss and workload, for the pending pods that nodes are found for, and
    /// for each object that was refused or not judged.
    pub batches: Vec<Batch>,
    /// The PodDisruptionBudgets that object to a drain.
    pub objections: Vec<Objection>,
    /// The names given to the nodes that were added.
    pub new_nodes: Vec<String>,
    /// The nodes that were lost.
    pub removed_nodes: Vec<String>,
    /// Null without `--add-node` and `--autoscale`.
    pub growth: Option<Growth>,
    /// Set where a pod finds no node, the cluster has an autoscaler, and `--autoscale` is not given.
    pub with_autoscale: Option<Forecast>,
}

impl WhatIfResult {
    pub fn new(
        scheduler: &Scheduler,
        cluster: &Cluster,
        what_ifs: &[WhatIf],
    ) -> Result<Self, WhatIfError> {
        Self::placing(Placing::Scored, scheduler, cluster, what_ifs, None)
    }

    pub fn placing(
        placing: Placing,
        scheduler: &Scheduler,
        cluster: &Cluster,
        what_ifs: &[WhatIf],
        now: Option<Time>,
    ) -> Result<Self, WhatIfError> {
        let pending = PendingPods::default();
        let mut plan = Plan::new(scheduler, cluster, what_ifs, &pending, now)?;
        plan.placing = placing;
        Self::of(&plan, what_ifs)
    }

    /// For a user's question: where pods find no node, it also says what `--autoscale` would give.
    pub fn asked(
        scheduler: &Scheduler,
        cluster: &Cluster,
        what_ifs: &[WhatIf],
        pending: &PendingPods,
        now: Option<Time>,
    ) -> Result<Self, WhatIfError> {
        let plan = Plan::new(scheduler, cluster, what_ifs, pending, now)?;
        let mut result = Self::of(&plan, what_ifs)?;
        let lacks_node = |it: &Batch| it.outcome < Outcome::Preempts && !it.stranded.is_empty();
        if result.findings.batches.iter().any(lacks_node)
            && !what_ifs.contains(&WhatIf::Autoscale)
            && has_autoscaler(cluster)
        {
            let Steps { run, batches, .. } = plan.carry_out(true)?;
            let outcome = batches.iter().map(|it| it.outcome).min().unwrap_or(Outcome::Unknown);
            let forecast = Forecast::new(outcome, &run.grower.added, &run.left_out);
            result.findings.with_autoscale = Some(forecast);
        }
        Ok(result)
    }

    fn of(plan: &Plan<'_>, what_ifs: &[WhatIf]) -> Result<Self, WhatIfError> {
        let steps = plan.carry_out(what_ifs.contains(&WhatIf::Autoscale))?;
        let Steps { run, batches, objections, removed, mut caveats, .. } = steps;
        let (grower, mut note) =
            (&run.grower, |text| caveats.push(Caveat::new(CaveatCode::WhatIf, text)));
        if run.unlisted > 0 {
            let pods = words::count(run.unlisted, "more what-if pod");
            let how = match run.cluster.nodes().len() > Sampler::FEW_NODES {
                true => " Those that were placed went to the best of a sample of the nodes.",
                false => "",
            };
            note(format!("The counts include {pods} than are listed one by one.{how}"));
        }
        if grower.autoscalers.iter().flat_map(|it| &it.groups).any(|it| it.had_choice) {
            note(
                "cluster-autoscaler may choose another of the groups whose nodes would do.".into(),
            );
        }
        let growth = (grower.can_grow() || !grower.added.is_empty())
            .then(|| Growth::new(grower, plan.fewest.as_ref(), &run.left_out, &run.cluster));
        Ok(Self {
            has_pods: !batches.is_empty() && what_ifs.iter().any(WhatIf::has_pods),
            findings: Findings {
                batches,
                objections,
                new_nodes: grower.added.iter().map(|it| it.name.to_string()).collect(),
                removed_nodes: removed.iter().unique().map(Text::to_string).collect(),
                growth,
                with_autoscale: None,
            },
            cluster: run.cluster,
            pods: run.pods,
            caveats: caveats.into_iter().unique().collect(),
            unapplied: steps.unapplied,
            shortfalls: steps.shortfalls,
            scaled: steps.scaled,
            pending: steps.pending,
        })
    }

    /// The worst outcome of the what-if pods, if there are any.
    pub fn outcome(&self) -> Option<Outcome> {
        self.findings.batches.iter().map(|batch| batch.outcome).min()
    }

    pub fn unapplied(&self) -> &[Controller] {
        &self.unapplied
    }
}
