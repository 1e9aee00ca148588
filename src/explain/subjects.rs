//! What a command is asked about, and what all of it comes to.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    explanation::Question,
    overview::Overview,
    pod_history::PodHistory,
    target::{Target, TargetError},
};
use crate::{
    advisors::Shortfall,
    cluster::Cluster,
    insight::{PoolSize, Verdict},
    model::{Caveat, CaveatCode, Kind, Pod, Text, workload::Namespace},
    scenario::{Scenario, Scope},
    words,
};

/// What is in question, beside any what-if pods.
#[derive(Default)]
pub struct Subjects {
    pub pods: Vec<Arc<Pod>>,
    /// The owners that lack pods.
    pub workloads: Vec<Arc<Shortfall>>,
    pub nodes: Vec<Overview>,
    pub pools: Vec<PoolSize>,
    /// What is said once for a workload that was named.
    pub overviews: Vec<Overview>,
    /// Set where nothing was named, so that whatever does not run in it is meant.
    pub scope: Option<Scope>,
    pub caveats: Vec<Caveat>,
    /// Of the named pods, where the cluster comes from a recording.
    pub histories: Vec<Arc<PodHistory>>,
    /// Whether the scope holds no pod at all, as a misspelt one would.
    is_scope_void: bool,
}

impl Subjects {
    /// The pods of the targets or, with none, those in scope that wait. What-if pods take the
    /// scope's place.
    pub fn of(scenario: &Scenario, scope: &Scope, targets: &[Target]) -> Result<Self, TargetError> {
        let cluster = &scenario.cluster;
        let lacking = |namespace| scenario.shortfalls(namespace).into_iter();
        // A ReplicaSet stands for its Deployment's pods, and a CronJob for its Jobs'.
        let names = |target: &Target, it: &Shortfall| {
            let mut owners = cluster.controllers(&it.pod).chain([it.owner.clone()]);
            owners.any(|owner| target.is(cluster, &owner, scope))
        };
        let is_open = |pod: &Arc<Pod>| !scenario.what_if.pending.contains(&pod.key());
        if !targets.is_empty() || scenario.what_if.has_pods {
            let applied = &scenario.fixer().reality.unapplied;
            let is_asked = |it: &Arc<Shortfall>| {
                applied.contains(&it.owner)
                    || scenario.what_if.scaled.contains(&it.owner)
                    || targets.iter().any(|target| names(target, it))
            };
            let (workloads, mut pods) = (lacking(None).filter(is_asked).collect_vec(), Vec::new());
            let (mut nodes, mut pools, mut overviews) = (Vec::new(), Vec::new(), Vec::new());
            for target in targets {
                if let Some(name) = target.node() {
                    nodes.push(Overview::of_node(scenario, cluster.find_node(name)?));
                    continue;
                } else if let Some((name, nodes)) = target.pool(cluster).transpose()? {
                    pools.push(PoolSize::of(scenario.context(), name, &nodes));
                    continue;
                }
                let named = target.pods(cluster, scope);
                let got_nodes = named.iter().flatten().any(|pod| !is_open(pod));
                let owner = target.loaded_workload(cluster, scope).filter(|_| !got_nodes);
                let overview = owner.and_then(|it| Overview::of_workload(scenario, &it));
                let is_answered = overview.as_ref().is_some_and(|it| it.verdict == Verdict::Stuck);
                overviews.extend(overview);
                match named {
                    Err(TargetError::NotFound(_)) if is_answered => {}
                    // The pods that run are not the answer where others are missing.
                    named if got_nodes || workloads.iter().any(|it| names(target, it)) => {
                        pods.extend(
                            named
                                .into_iter()
                                .flatten()
                                .filter(|pod| !pod.is_placed() || pod.starting_reason().is_some()),
                        );
                    }
                    named => pods.extend(named?),
                }
            }
            return Ok(Self {
                pods: pods.into_iter().filter(is_open).unique_by(|pod| pod.key()).collect(),
                workloads,
                nodes,
                pools,
                overviews,
                ..Self::default()
            });
        }
        let workloads =
            lacking(scope.namespace.as_ref()).filter(|it| scope.has(&it.pod)).collect_vec();
        let waiting = cluster.pending().chain(cluster.starting());
        let pods = waiting.filter(|pod| scope.has(pod) && is_open(pod)).cloned().collect_vec();
        let is_empty =
            pods.is_empty() && workloads.is_empty() && scenario.what_if.pending.is_empty();
        let void = is_empty.then(|| why_void(cluster, scope)).flatten();
        let elsewhere = (is_empty && cluster.pending().len() > 0).then(|| {
            let count = words::count(cluster.pending().len(), "pending pod");
            let namespaces = words::list(cluster.pending().map(|pod| pod.namespace()).dedup(), 3);
            format!(
                "The scope leaves out {count}, in {namespaces}. Use -A, without -l, to see all."
            )
        });
        Ok(Self {
            pods,
            workloads,
            scope: Some(scope.clone()),
            is_scope_void: void.is_some(),
            caveats: void
                .into_iter()
                .chain(elsewhere)
                .map(|it| Caveat::new(CaveatCode::EmptyScope, it))
                .collect(),
            ..Self::default()
        })
    }

    pub fn history_of(&self, pod: &Pod) -> Option<&PodHistory> {
        self.histories.iter().map(Arc::as_ref).find(|it| it.pod == pod.key())
    }

    /// A pod that was seen being placed is judged as it was then.
    pub fn at_its_bind(&self, question: Question) -> Question {
        let bind = match &question {
            Question::Pod(pod) if pod.is_placed() => {
                self.history_of(pod).and_then(PodHistory::placement)
            }
            _ => None,
        };
        bind.cloned().map_or(question, Question::Bind)
    }

    /// For the commands that have nothing to say about a node.
    pub fn refuse_nodes(&self) -> Result<(), TargetError> {
        if self.nodes.is_empty() && self.pools.is_empty() { Ok(()) } else { Err(TargetError::Node) }
    }

    /// The worst of the what-ifs and of the `judged` pods. A scope or a what-if is fine only if
    /// every pod and node could be read.
    pub fn verdict(
        &self,
        scenario: &Scenario,
        judged: impl IntoIterator<Item = Verdict>,
    ) -> Verdict {
        let is_whole = [Kind::Pod, Kind::Node].iter().all(|&it| scenario.cluster.gap(it).is_none());
        let is_searched = !self.is_scope_void && is_whole;
        let scope =
            self.scope.as_ref().map(|_| if is_searched { Verdict::Ok } else { Verdict::Unknown });
        let what_if = scenario.what_if.outcome().map(Verdict::from);
        let unseen = what_if.filter(|_| !is_whole).map(|_| Verdict::Unknown);
        let whole = self.nodes.iter().chain(&self.overviews).map(|it| it.verdict);
        let whole = whole.chain(self.pools.iter().map(|it| it.verdict));
        Verdict::worst(judged.into_iter().chain(whole).chain(scope).chain(what_if).chain(unseen))
    }
}

/// Why the scope is probably not the one that was meant.
fn why_void(cluster: &Cluster, scope: &Scope) -> Option<String> {
    if cluster.gap(Kind::Pod).is_some() {
        return None;
    }
    match (&scope.namespace, &scope.selector) {
        (Some(name), _)
            if cluster.named::<Namespace>(name).is_none()
                && cluster.in_namespace::<Pod>(name).next().is_none() =>
        {
            let nearest = words::nearest(name, cluster.inhabited_namespaces().map(Text::as_str));
            let hint = nearest.map(|it| format!(" Did you mean {it}?")).unwrap_or_default();
            Some(format!("No pod at all is in a namespace called {name}.{hint}"))
        }
        (_, Some(selector)) if !cluster.all::<Pod>().any(|pod| scope.has(pod)) => {
            Some(format!("No pod at all has the labels {selector}."))
        }
        _ => None,
    }
}
