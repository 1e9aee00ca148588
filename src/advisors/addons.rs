//! The add-ons that pods depend on, and why one does not run. Nothing in the API says which workload
//! is a network plugin or a driver, so they are recognized by their names and images.

use std::{fmt, sync::Arc};

use itertools::Itertools;
use serde_json::json;

use super::{
    advisor::AdvisorContext,
    repair::{Repair, RepairStep},
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::workload::add_daemon_tolerations,
    framework::{Decisions, Harm, RemedyKind},
    model::{
        Kind, NodeRule, Pod, PodSpec, Taint, Text, Toleration, TolerationOperator,
        well_known::TaintPurpose, workload::Workload,
    },
};

/// A workload, and how it fares on one node or in the whole cluster.
#[derive(Clone, Debug)]
pub struct Addon {
    pub owner: Controller,
    pub state: AddonState,
}

#[derive(Clone, Debug)]
pub enum AddonState {
    /// With the scheduler's reasons.
    Unscheduled {
        pod: Text,
        reasons: Vec<String>,
    },
    Waiting {
        pod: Text,
        reason: Text,
        message: Text,
    },
    NotReady {
        pod: Text,
    },
    Runs {
        pod: Text,
    },
    NoPod,
    Skips {
        node: Text,
        why: Skip,
    },
}

/// Why a DaemonSet makes no pod for a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Skip {
    Label { key: Text, value: Text },
    Affinity,
    Taint(Taint),
}

impl Skip {
    /// `spec` is from [`daemon_spec`].
    pub fn of(cluster: &Cluster, spec: &PodSpec, node: &NodeInfo) -> Option<Self> {
        let lacks = |(key, value): &(&Text, &Text)| node.labels.get(key) != Some(*value);
        if let Some((key, value)) = spec.node_selector.iter().find(lacks) {
            return Some(Self::Label { key: key.clone(), value: value.clone() });
        }
        if !NodeRule::of(spec).matches(&node.name, &node.labels) {
            return Some(Self::Affinity);
        }
        let mut taints = node.taints.iter().filter(|it| it.blocks_scheduling());
        taints
            .find(|it| !it.is_tolerated(&spec.tolerations, cluster.release()))
            .cloned()
            .map(Self::Taint)
    }
}

/// A clause about the DaemonSet.
impl fmt::Display for Skip {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label { key, value } => {
                write!(out, "its nodeSelector asks for the label {key}={value}")
            }
            Self::Affinity => out.write_str("its required node affinity does not match"),
            Self::Taint(taint) => write!(out, "it does not tolerate the taint {taint}"),
        }
    }
}

/// The spec of a DaemonSet's pods.
pub fn daemon_spec(daemon_set: &Workload) -> PodSpec {
    let mut spec = daemon_set.spec.template.spec.clone();
    add_daemon_tolerations(&mut spec);
    spec
}

impl Addon {
    pub fn network_plugin(cx: AdvisorContext<'_>, node: &NodeInfo) -> Option<Self> {
        const NAMES: &[&str] = &[
            "anetd",
            "antrea-agent",
            "azure-cns",
            "calico-node",
            "canal",
            "cilium",
            "cni",
            "flannel",
            "kindnet",
            "kube-router",
            "ovnkube-node",
            "terway",
            "weave-net",
        ];
        let is_plugin = |it: &Workload| {
            let name = &it.metadata.name;
            let is_helper = ["istio", "linkerd", "envoy"].iter().any(|word| name.contains(word));
            usize::from(
                matches!(name.as_str(), "aws-node" | "netd")
                    || !is_helper && NAMES.iter().any(|word| name.contains(word)),
            )
        };
        Self::on_node(cx, node, is_plugin)
    }

    pub fn device_plugin(cx: AdvisorContext<'_>, resource: &str, node: &NodeInfo) -> Option<Self> {
        let words = telling_words(resource);
        Self::on_node(cx, node, |it| {
            let is_plugin = mentions(it, "plugin") && !mentions(it, "csi");
            words.iter().filter(|word| is_plugin && mentions(it, word)).count()
        })
    }

    /// node-feature-discovery's worker, if this DaemonSet skips the node for lack of one of its labels.
    pub fn labeller(&self, cx: AdvisorContext<'_>, node: &NodeInfo) -> Option<Self> {
        let spec = &cx.cluster.workload(&self.owner)?.spec.template.spec;
        let terms =
            spec.affinity.required_nodes().into_iter().flat_map(|it| &it.node_selector_terms);
        let asked = terms.flat_map(|term| &term.match_expressions).map(|it| &it.key);
        let mut keys = spec.node_selector.keys().chain(asked);
        let waits = matches!(
            self.state,
            AddonState::Skips { why: Skip::Label { .. } | Skip::Affinity, .. }
        ) && keys.any(|key| {
            key.starts_with("feature.node.kubernetes.io/") || key.starts_with("nvidia.com/gpu.")
        });
        let is_worker = |it: &Workload| usize::from(mentions(it, "node-feature-discovery"));
        waits.then(|| Self::on_node(cx, node, is_worker)).flatten()
    }

    /// The part of a CSI driver that mounts volumes.
    pub fn node_driver(cx: AdvisorContext<'_>, driver: &str, node: &NodeInfo) -> Option<Self> {
        let words = telling_words(driver);
        Self::on_node(cx, node, |it| likeness(it, &words, &["csi"]))
    }

    pub fn provisioner(cx: AdvisorContext<'_>, name: &str) -> Option<Self> {
        let words = telling_words(name);
        Self::in_cluster(cx, |it| likeness(it, &words, &["csi", "provisioner"]))
    }

    pub fn scheduler(cx: AdvisorContext<'_>, name: &str) -> Option<Self> {
        let words = telling_words(name);
        Self::in_cluster(cx, |it| likeness(it, &words, &["schedul"]))
    }

    /// Of the DaemonSets with the best `score`, the one that tells most about the node.
    fn on_node(
        cx: AdvisorContext<'_>,
        node: &NodeInfo,
        score: impl Fn(&Workload) -> usize,
    ) -> Option<Self> {
        let found =
            best(cx.cluster, &[Kind::DaemonSet], score).into_iter().map(|(owner, workload)| {
                let is_own = |pod: &&Arc<Pod>| {
                    pod.daemon_node() == Some(&node.name)
                        && Controller::of(&pod.metadata).as_ref() == Some(&owner)
                };
                let mut pods =
                    node.residents().iter().map(|it| &it.pod).chain(cx.cluster.pending());
                let state = match pods.find(is_own) {
                    Some(pod) => AddonState::of(cx, pod),
                    None => Skip::of(cx.cluster, &daemon_spec(workload), node).map_or(
                        AddonState::NoPod,
                        |why| AddonState::Skips { node: node.name.clone(), why },
                    ),
                };
                Self { owner, state }
            });
        found.min_by_key(|it| it.state.rank())
    }

    /// One pod that runs is enough.
    fn in_cluster(cx: AdvisorContext<'_>, score: impl Fn(&Workload) -> usize) -> Option<Self> {
        let (owner, _) =
            best(cx.cluster, &[Kind::Deployment, Kind::StatefulSet], score).into_iter().next()?;
        let pods = cx.cluster.in_namespace::<Pod>(&owner.key.namespace);
        let own = pods.filter(|pod| cx.cluster.controllers(pod).any(|it| it == owner));
        let soundest = own.min_by_key(|pod| (pod.is_down(), pod.waiting().is_some()));
        let state = soundest.map_or(AddonState::NoPod, |pod| AddonState::of(cx, pod));
        Some(Self { owner, state })
    }

    pub fn runs(&self) -> bool {
        matches!(self.state, AddonState::Runs { .. })
    }

    /// Whether it has a pod, which does not work.
    pub fn is_failing(&self) -> bool {
        self.state.rank() == 0
    }

    /// Has a DaemonSet tolerate the taint that keeps it off a node.
    pub fn repair(&self, cluster: &Cluster) -> Option<Repair> {
        let AddonState::Skips { why: Skip::Taint(taint), .. } = &self.state else { return None };
        let workload =
            cluster.workload(&self.owner).filter(|_| taint.purpose() != TaintPurpose::System)?;
        let added = Toleration {
            key: taint.key.clone(),
            operator: TolerationOperator::Exists,
            effect: taint.effect,
            ..Toleration::default()
        };
        let tolerations =
            workload.spec.template.spec.tolerations.iter().chain([&added]).collect_vec();
        Some(Repair {
            summary: format!("Let {} tolerate {}", self.owner, taint.key),
            kind: RemedyKind::Node,
            harm: Harm::Restarts,
            risk: Some("Its pods restart on every node.".to_owned()),
            steps: vec![RepairStep::Patch {
                target: self.owner.clone(),
                patch: json!({"spec": {"template": {"spec": {"tolerations": tolerations}}}}),
            }],
            changes: Vec::new(),
        })
    }
}

/// A clause, such as `kube-system/daemonset/cilium has no pod`.
impl fmt::Display for Addon {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{} ", self.owner.key.namespace, self.owner)?;
        match &self.state {
            AddonState::Unscheduled { pod, reasons } if reasons.is_empty() => {
                write!(out, "does not run: its pod {pod} has no node")
            }
            AddonState::Unscheduled { pod, reasons } => {
                write!(out, "does not run: its pod {pod} has no node ({})", reasons.join(", "))
            }
            AddonState::Waiting { pod, reason, message } => {
                write!(out, "does not run: its pod {pod} is in {reason}")?;
                message.if_set().map_or(Ok(()), |message| write!(out, " ({message})"))
            }
            AddonState::NotReady { pod } => {
                write!(out, "does not work: its pod {pod} is not ready")
            }
            AddonState::Runs { pod } => write!(out, "runs, so see the logs of its pod {pod}"),
            AddonState::NoPod => out.write_str("has no pod"),
            AddonState::Skips { node, why } => write!(out, "skips {node}: {why}"),
        }
    }
}

impl AddonState {
    fn of(cx: AdvisorContext<'_>, pod: &Arc<Pod>) -> Self {
        let name = pod.metadata.name.clone();
        if !pod.is_placed() {
            let filtering = cx.scheduler.run(cx.cluster, pod, &Decisions::default()).filtering;
            let own_node = pod.daemon_node().and_then(|it| cx.cluster.node_id(it));
            let rejection = match own_node {
                Some(node) => filtering.rejection(node),
                None => filtering.tally().max_by_key(|it| it.1).map(|it| it.0),
            };
            let reasons =
                rejection.iter().flat_map(|it| it.status.reasons()).map(str::to_owned).collect();
            return Self::Unscheduled { pod: name, reasons };
        }
        match pod.waiting() {
            Some(it) => {
                Self::Waiting { pod: name, reason: it.reason.clone(), message: it.message.clone() }
            }
            None if pod.is_down() => Self::NotReady { pod: name },
            None => Self::Runs { pod: name },
        }
    }

    /// Where several DaemonSets could be meant, as for several platforms, the lowest is the one.
    fn rank(&self) -> u8 {
        match self {
            Self::Unscheduled { .. } | Self::Waiting { .. } | Self::NotReady { .. } => 0,
            Self::Runs { .. } => 1,
            Self::NoPod => 2,
            Self::Skips { why: Skip::Taint(_), .. } => 3,
            Self::Skips { .. } => 4,
        }
    }
}

/// The workloads that share the best score above zero.
fn best<'a>(
    cluster: &'a Cluster,
    kinds: &[Kind],
    score: impl Fn(&Workload) -> usize,
) -> Vec<(Controller, &'a Workload)> {
    let objects = kinds.iter().flat_map(|&kind| cluster.objects_of(kind));
    let scored = objects.filter_map(|object| {
        let workload: &Workload = object.workload()?;
        Some((score(workload), object, workload)).filter(|it| it.0 > 0)
    });
    let best = scored.max_set_by_key(|it| it.0).into_iter();
    best.map(|(_, object, workload)| (Controller::new(object.kind(), object.key()), workload))
        .collect()
}

/// The words of a name such as `ebs.csi.aws.com` that other names of its kind lack.
pub fn telling_words(name: &str) -> Vec<&str> {
    const COMMON: [&str; 14] = [
        "",
        "com",
        "io",
        "org",
        "ai",
        "k8s",
        "kubernetes",
        "sigs",
        "cluster",
        "csi",
        "storage",
        "driver",
        "provisioner",
        "scheduler",
    ];
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !COMMON.contains(it)).collect()
}

/// How many of `words` the workload mentions. It must mention the first, and one of `marks`.
fn likeness(workload: &Workload, words: &[&str], marks: &[&str]) -> usize {
    let is_candidate = marks.iter().any(|mark| mentions(workload, mark))
        && words.first().is_some_and(|word| mentions(workload, word));
    words.iter().filter(|word| is_candidate && mentions(workload, word)).count()
}

fn mentions(workload: &Workload, word: &str) -> bool {
    let images = workload.spec.template.spec.containers.iter().map(|it| &it.image);
    [&workload.metadata.name, &workload.metadata.namespace]
        .into_iter()
        .chain(images)
        .any(|it| it.contains(word))
}
