//! A node that is not ready or is under pressure, and the network plugin behind that.

use std::cell::LazyCell;

use itertools::Itertools;

use crate::{
    advisors::{
        addons::Addon,
        advisor::AdvisorContext,
        autoscaling::Clock,
        cause::{Basis, Cause, ObjectName, Quote, Stage},
        filters::{TAINTS, is_only_obstacle},
        repair::Repair,
    },
    cluster::{Cluster, NodeInfo},
    framework::{Cycle, Scheduler},
    model::{
        Kind, Node, NodeCondition, NodeConditionKind, Pod, PodPhase, Text, Time, Truth,
        well_known::TaintPurpose,
    },
    words,
};

const UNINITIALIZED: &str = "node.cloudprovider.kubernetes.io/uninitialized";
const NO_CILIUM: &str = "node.cilium.io/agent-not-ready";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Fault {
    NoNetwork,
    NotReady,
    Unreachable,
    Pressure(NodeConditionKind),
    Uninitialized,
}

impl Fault {
    /// With the condition that shows it. A node without a Ready condition has none.
    fn of(node: &Node) -> Option<(Self, Option<&NodeCondition>)> {
        use NodeConditionKind::{
            DiskPressure, MemoryPressure, NetworkUnavailable, PIDPressure, Ready,
        };
        let ready = node.condition(Ready)?;
        let has_taint = |key: &str| node.spec.taints.iter().any(|it| it.key == key);
        let other =
            node.first_true(&[NetworkUnavailable, DiskPressure, PIDPressure, MemoryPressure]);
        Some(match (ready.status, other.and_then(|it| it.kind)) {
            (Truth::False, _) if ready.lacks_network_plugin() => (Self::NoNetwork, Some(ready)),
            (Truth::False, _) => (Self::NotReady, Some(ready)),
            (Truth::Unknown, _) => (Self::Unreachable, Some(ready)),
            (_, Some(NetworkUnavailable)) => (Self::NoNetwork, other),
            (_, Some(kind)) => (Self::Pressure(kind), other),
            _ if has_taint(UNINITIALIZED) => (Self::Uninitialized, None),
            _ if has_taint(NO_CILIUM) => (Self::NoNetwork, None),
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub struct Unhealthy {
    stage: Stage,
    fault: Fault,
    /// In name order, and never empty. The rest is about the first.
    nodes: Vec<Text>,
    condition: Option<NodeCondition>,
    seconds: Option<i64>,
    plugin: Option<Addon>,
}

impl Unhealthy {
    /// The most common fault among the nodes.
    pub fn of(cx: AdvisorContext<'_>, nodes: &[&NodeInfo]) -> Option<Self> {
        let faulty = nodes.iter().filter_map(|node| Some((Fault::of(&node.node)?.0, *node)));
        let (fault, mut nodes) =
            faulty.into_group_map().into_iter().max_by_key(|it| (it.1.len(), it.0))?;
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        let first = *nodes.first()?;
        let condition = Fault::of(&first.node)?.1.cloned();
        Some(Self {
            stage: Stage::Schedule,
            fault,
            nodes: nodes.iter().map(|it| it.name.clone()).collect(),
            seconds: cx.since(condition.as_ref().and_then(|it| it.last_transition_time)),
            condition,
            plugin: (fault == Fault::NoNetwork).then(|| Addon::network_plugin(cx, first)).flatten(),
        })
    }

    /// The nodes that would take the pod but for the taints of their conditions. A new one is given time.
    pub fn in_the_way(cx: AdvisorContext<'_>, cycle: &Cycle) -> Option<Self> {
        let (cluster, tolerations) = (&cycle.cluster, &cycle.pod.spec.tolerations);
        // cluster-autoscaler's status gives files a clock.
        let has_clock = cx.now.is_some() || cluster.count(Kind::AutoscalerStatus) > 0;
        let clock = LazyCell::new(|| Clock::new(cx.now, cycle, []));
        let is_new = |born: Option<Time>| {
            let is_young =
                || clock.since(born).is_none_or(|it| it.seconds < AdvisorContext::PATIENCE);
            has_clock && born.is_some() && is_young()
        };
        let is_in_the_way = |&(id, node): &(usize, &NodeInfo)| {
            let mut taints = node.taints.iter().filter(|it| it.blocks_scheduling());
            !node.taints.is_empty()
                && is_only_obstacle(cycle, TAINTS, id)
                && taints.all(|it| {
                    it.purpose() == TaintPurpose::Condition
                        || it.is_tolerated(tolerations, cluster.release())
                })
                && !is_new(node.node.metadata.creation_timestamp)
        };
        Self::of(
            cx,
            &cluster.nodes().enumerate().filter(is_in_the_way).map(|it| it.1).collect_vec(),
        )
    }

    /// The node of a placed pod, where that keeps the pod from starting or has lost touch with it.
    pub fn under(cx: AdvisorContext<'_>, pod: &Pod) -> Option<Self> {
        let node = cx.cluster.node_named(&pod.node_name)?;
        let is_starting =
            pod.status.phase == PodPhase::Pending && pod.waiting().is_none_or(|it| it.is_usual());
        let is_stopped = match Fault::of(&node.node)?.0 {
            Fault::Unreachable => !pod.is_finished(),
            Fault::NotReady => is_starting,
            Fault::NoNetwork => is_starting && !pod.spec.host_network,
            Fault::Pressure(_) | Fault::Uninitialized => false,
        };
        let is_told = is_stopped && !cx.is_recent(node.node.metadata.creation_timestamp);
        Some(Self { stage: Stage::Start, ..is_told.then(|| Self::of(cx, &[node]))?? })
    }

    /// A clause that fits one node or several.
    fn state(&self, subject: &str, is_plural: bool) -> String {
        let (is, has) = if is_plural { ("are", "have") } else { ("is", "has") };
        let is_ready =
            self.condition.as_ref().is_none_or(|it| it.kind != Some(NodeConditionKind::Ready));
        match self.fault {
            Fault::NoNetwork if is_ready => format!("{subject} {has} no pod network"),
            Fault::NoNetwork => {
                format!("{subject} {is} NotReady for lack of a network plugin (CNI)")
            }
            Fault::NotReady => format!("{subject} {is} NotReady"),
            Fault::Unreachable => format!("{subject} {has} stopped reporting, and {is} NotReady"),
            Fault::Pressure(kind) => format!("{subject} {has} {kind}"),
            Fault::Uninitialized => {
                format!("{subject} {has} not been initialized by a cloud controller manager")
            }
        }
    }
}

impl Cause for Unhealthy {
    fn stage(&self) -> Stage {
        self.stage
    }

    fn code(&self) -> String {
        match self.fault {
            Fault::NoNetwork => "no-network-plugin",
            Fault::NotReady => "node-not-ready",
            Fault::Unreachable => "node-unreachable",
            Fault::Pressure(_) => "node-pressure",
            Fault::Uninitialized => "node-uninitialized",
        }
        .into()
    }

    fn object(&self) -> Option<ObjectName> {
        let plugin = self.plugin.as_ref().map(|it| ObjectName::of(&it.owner));
        plugin.or_else(|| self.nodes.first().map(ObjectName::node))
    }

    fn basis(&self) -> Basis {
        Basis::Reported
    }

    fn topic(&self) -> String {
        match self.fault {
            Fault::NoNetwork => "network plugin".into(),
            Fault::NotReady | Fault::Unreachable => "node not ready".into(),
            Fault::Pressure(kind) => kind.to_string(),
            Fault::Uninitialized => "cloud controller".into(),
        }
    }

    fn headline(&self) -> Option<String> {
        Some(match (&self.plugin, &self.nodes[..]) {
            (Some(plugin), _) if !plugin.runs() => {
                format!("The network plugin {} does not run", plugin.owner)
            }
            (_, [node]) if self.fault != Fault::NoNetwork => {
                self.state(&format!("Node {node}"), false)
            }
            _ => self.state("Nodes", true),
        })
    }

    fn summary(&self) -> String {
        let state = self.state(&words::list(&self.nodes, 3), self.nodes.len() > 1);
        let since =
            self.seconds.map(|it| format!(", since {} ago", words::age(it))).unwrap_or_default();
        let behind = match (self.fault, &self.plugin) {
            (_, Some(plugin)) => format!(" The plugin {plugin}."),
            (Fault::NoNetwork, None) => {
                " No DaemonSet of a known plugin was found: if none is installed, install one."
                    .into()
            }
            (Fault::Unreachable, _) => {
                " The machine, its kubelet or its link to the API server is down.".into()
            }
            (Fault::Uninitialized, _) => {
                " The kubelet runs with --cloud-provider=external, and waits for one.".into()
            }
            _ => String::new(),
        };
        format!("{state}{since}.{behind}")
    }

    fn details(&self) -> Vec<String> {
        // Nothing else says why the kubelet is not ready.
        let message = self.condition.as_ref().and_then(|it| it.message.if_set());
        Vec::from_iter(
            message
                .filter(|_| self.fault == Fault::NotReady)
                .map(|it| format!("The kubelet says: {it}")),
        )
    }

    fn quote(&self) -> Option<Quote> {
        let condition = self.condition.as_ref().filter(|_| self.fault != Fault::NotReady)?;
        let by = match (self.fault, condition.kind) {
            (Fault::Unreachable, _) => "The node controller",
            (_, Some(NodeConditionKind::NetworkUnavailable)) => "The node's condition",
            _ => "The kubelet",
        };
        Some(Quote { by: by.into(), message: condition.message.if_set()?.to_string() })
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        Vec::from_iter(self.plugin.as_ref().and_then(|it| it.repair(cluster)))
    }
}
