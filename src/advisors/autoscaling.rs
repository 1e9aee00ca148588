//! What the advisors of Karpenter and of cluster-autoscaler share.
//!
//! Where both run, the more hopeful answer stands, with the pools of both. The pool that comes
//! nearest is a refused pod's root cause, unless the pod selects nodes that are not the
//! autoscaler's, or its cpu request looks like a slip of the unit.

use std::{fmt, sync::Arc};

use itertools::Itertools;

use super::{
    cause::{Basis, Cause, ObjectName, Stage},
    repair::{Repair, RepairStep},
};
use crate::{
    cluster::{Cluster, NodeInfo},
    framework::{Cycle, Harm, Inspector, RemedyKind},
    model::{
        ConditionKind, Event, Key, Kind, Pod, RequestRules, Taint, Text, Time, Toleration,
        autoscaler_status::AutoscalerStatus, edit,
    },
    words,
};

/// Why the scheduler does not take a node.
#[derive(Clone, Debug)]
pub enum Objection {
    Filter {
        plugin: String,
        headline: String,
    },
    /// No filter that whynode runs rejects the node, so the scheduler's own words must do.
    Reported {
        scheduler: String,
        message: Text,
    },
}

impl Objection {
    pub fn to(cycle: &Cycle, node: &Text) -> Option<Self> {
        let id = cycle.cluster.node_id(node)?;
        let plugin = cycle.filtering.rejection(id)?.plugin.to_string();
        Some(Self::Filter { headline: Inspector::new(cycle).filter(&plugin, id).headline, plugin })
    }

    /// `None` where the pod's scheduler is modelled in full, or some objects were not read.
    fn reported(cycle: &Cycle) -> Option<Self> {
        let is_blind = |(kind, _)| {
            cycle.profile.slots().any(|it| it.registration().kinds.contains(&kind))
                || matches!(kind, Kind::Pod | Kind::Node)
        };
        let condition = cycle.pod.condition(ConditionKind::PodScheduled)?;
        (!cycle.cluster.gaps().any(is_blind)).then(|| Self::Reported {
            scheduler: cycle.pod.spec.scheduler_program().to_owned(),
            message: condition.message.clone(),
        })
    }

    /// As a clause and a sentence, where `verb` is `rejects` or `will reject`.
    pub fn words(&self, verb: &str) -> (String, String) {
        match self {
            Self::Filter { plugin, headline } => {
                (format!("the scheduler's {plugin} {verb}"), headline.clone())
            }
            Self::Reported { scheduler, message } => (
                format!("{scheduler} {verb} by a rule that whynode does not model"),
                message.if_set().map(|it| format!("It says: {it}")).unwrap_or_default(),
            ),
        }
    }
}

/// An autoscaler takes the pod to fit a node that is up, and the scheduler does not.
#[derive(Clone, Debug)]
pub struct Deadlock {
    pub autoscaler: &'static str,
    pub node: Text,
    pub objection: Objection,
    /// What the autoscaler does differently, as a sentence.
    pub difference: Option<String>,
}

impl Deadlock {
    /// `None` where whynode cannot tell that the scheduler rejects the node.
    pub fn on(autoscaler: &'static str, cycle: &Cycle, node: &Text) -> Option<Self> {
        let objection = Objection::to(cycle, node).or_else(|| Objection::reported(cycle))?;
        Some(Self { autoscaler, node: node.clone(), objection, difference: None })
    }
}

impl Cause for Deadlock {
    fn stage(&self) -> Stage {
        Stage::Provision
    }

    fn code(&self) -> String {
        "autoscaler-deadlock".into()
    }

    fn topic(&self) -> String {
        "deadlock".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::node(&self.node))
    }

    fn basis(&self) -> Basis {
        match self.objection {
            Objection::Filter { .. } => Basis::Computed,
            Objection::Reported { .. } => Basis::Reported,
        }
    }

    fn keeps_scheduler_fixes(&self) -> bool {
        true
    }

    fn summary(&self) -> String {
        let (Self { autoscaler, node, .. }, (clause, why)) =
            (self, self.objection.words("rejects"));
        let first = format!(
            "Deadlock: {autoscaler} adds none, since it takes the pod to fit {node}, which {clause}."
        );
        [Some(first), self.difference.clone(), Some(why).filter(|it| !it.is_empty())]
            .into_iter()
            .flatten()
            .join(" ")
    }
}

/// An autoscaler whose Deployment has no pod that is ready.
#[derive(Clone, Debug)]
pub struct Down {
    autoscaler: &'static str,
    deployment: Key,
}

impl Down {
    pub fn of(autoscaler: &'static str, cluster: &Cluster, key: &Key) -> Option<Self> {
        let deployment = cluster.object(Kind::Deployment, key)?.workload()?;
        let labels = &deployment.spec.template.metadata.labels;
        let groups = cluster.pod_groups(&key.namespace);
        let own =
            groups.filter(|it| labels.is_subset_of(&it.sample().metadata.labels)).collect_vec();
        let is_own = |it: &Arc<Pod>| labels.is_subset_of(&it.metadata.labels);
        // Files may leave out the pods that its status counts.
        let shows_pods =
            || deployment.status.replicas == 0 || !own.is_empty() || cluster.pending().any(is_own);
        let is_ready_on = |node: &Text| {
            let mut pods = cluster.node_named(node).into_iter().flat_map(NodeInfo::pods);
            pods.any(|it| labels.is_subset_of(&it.metadata.labels) && !it.is_down())
        };
        let lacks_pod = deployment.status.is_written()
            && [Kind::Pod, Kind::Node].iter().all(|&it| cluster.gap(it).is_none())
            && own.iter().all(|it| !it.per_node().any(|(node, _)| is_ready_on(node)))
            && shows_pods();
        (deployment.spec.replicas == Some(0) || lacks_pod)
            .then(|| Self { autoscaler, deployment: key.clone() })
    }
}

/// Whether a pod of the Deployment is on a node.
pub fn has_placed_pod(cluster: &Cluster, deployment: &Key) -> bool {
    let workload = cluster.object(Kind::Deployment, deployment).and_then(|it| it.workload());
    workload.is_some_and(|it| {
        let labels = &it.spec.template.metadata.labels;
        let mut groups = cluster.pod_groups(&deployment.namespace);
        groups.any(|group| labels.is_subset_of(&group.sample().metadata.labels))
    })
}

impl Cause for Down {
    fn stage(&self) -> Stage {
        Stage::Provision
    }

    fn code(&self) -> String {
        "autoscaler-down".into()
    }

    fn topic(&self) -> String {
        "no autoscaler".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::Deployment, self.deployment.clone()))
    }

    fn basis(&self) -> Basis {
        Basis::Reported
    }

    fn headline(&self) -> Option<String> {
        Some(format!("{} is not running", self.autoscaler))
    }

    fn keeps_scheduler_fixes(&self) -> bool {
        true
    }

    fn summary(&self) -> String {
        let Self { autoscaler, deployment } = self;
        format!("{autoscaler} adds none: its Deployment {deployment} has no pod that is ready.")
    }
}

/// How long ago something began. It shows as `40s` or `at least 40s`.
#[derive(Clone, Copy, Debug)]
pub struct Age {
    pub seconds: i64,
    /// False where it is only what the data proves.
    is_exact: bool,
}

/// The present, or for files the last moment that they tell of.
#[derive(Clone, Copy)]
pub struct Clock {
    now: Option<Time>,
    is_exact: bool,
}

impl Clock {
    /// `signs` are further times that have passed.
    pub fn new(
        now: Option<Time>,
        cycle: &Cycle,
        signs: impl IntoIterator<Item = Option<Time>>,
    ) -> Self {
        let last_sign = || {
            let pod = &cycle.pod;
            let events = cycle.cluster.in_namespace::<Event>(&pod.metadata.namespace);
            let tried =
                pod.condition(ConditionKind::PodScheduled).and_then(|it| it.last_transition_time);
            let of_pod = [tried, pod.metadata.creation_timestamp];
            let statuses =
                cycle.cluster.all::<AutoscalerStatus>().map(|it| it.data.status.written());
            events.map(|it| it.last_seen()).chain(statuses).chain(signs).chain(of_pod).max()?
        };
        Self { now: now.or_else(last_sign), is_exact: now.is_some() }
    }

    /// For a question that is not about one pod.
    pub fn of_cluster(now: Option<Time>, cluster: &Cluster) -> Self {
        let last_sign = || {
            let pods = cluster.nodes().flat_map(NodeInfo::pods);
            let placed = pods.map(|it| it.metadata.creation_timestamp);
            let pending = cluster.pending().map(|it| it.metadata.creation_timestamp);
            cluster.all::<Event>().map(|it| it.last_seen()).chain(placed).chain(pending).max()?
        };
        Self { now: now.or_else(last_sign), is_exact: now.is_some() }
    }

    pub fn since(self, then: Option<Time>) -> Option<Age> {
        let (seconds, is_exact) = (self.now?.as_second() - then?.as_second(), self.is_exact);
        (seconds >= i64::from(!is_exact)).then_some(Age { seconds, is_exact })
    }
}

impl fmt::Display for Age {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.is_exact { "" } else { "at least " }, words::age(self.seconds))
    }
}

/// The pod, and after it the pending pods that ask for the same.
pub fn waiting_replicas(cluster: &Cluster, pod: &Arc<Pod>) -> Vec<Arc<Pod>> {
    let is_replica = |other: &&Arc<Pod>| {
        !other.is(pod)
            && other.spec == pod.spec
            && other.metadata.namespace == pod.metadata.namespace
    };
    std::iter::once(pod).chain(cluster.pending().filter(is_replica)).cloned().collect()
}

/// Such as `2 new nodes that hold all 5 waiting pods`.
pub fn nodes_for_pods(nodes: usize, placed: usize, waiting: usize) -> String {
    let pods = match waiting {
        1 => "the pod".to_owned(),
        _ if placed == waiting => format!("all {waiting} waiting pods"),
        _ => format!("{placed} of the {waiting} waiting pods"),
    };
    let verb = if nodes == 1 { "holds" } else { "hold" };
    format!("{} that {verb} {pods}", words::count(nodes, "new node"))
}

/// Tolerates the `taints` of `pool`, if the pod shows that it means that pool: by a label of the
/// pool's own, which `selects_pool` tells, or by asking for a device.
pub fn tolerating<'a>(
    cluster: &Cluster,
    pod: &Pod,
    pool: &str,
    taints: impl Iterator<Item = &'a Taint>,
    selects_pool: bool,
) -> Option<Repair> {
    let release = cluster.release();
    let taints = taints.filter(|it| it.blocks_scheduling());
    let taints = taints.filter(|it| !it.is_tolerated(&pod.spec.tolerations, release)).collect_vec();
    let request = RequestRules::incoming(release).amounts(pod);
    let is_meant = selects_pool || request.scalars.keys().any(|name| name.contains('/'));
    let tolerations = taints.iter().map(|taint| Toleration::of(taint));
    let changed = pod.with_spec(|spec| edit(&mut spec.tolerations, |own| own.extend(tolerations)));
    (is_meant && !taints.is_empty()).then(|| Repair {
        summary: format!("Tolerate {}, so that {pool} adds a node", words::list(&taints, 3)),
        kind: RemedyKind::Pod,
        harm: Harm::None,
        risk: None,
        steps: vec![RepairStep::SetSpec(changed.spec)],
        changes: Vec::new(),
    })
}
