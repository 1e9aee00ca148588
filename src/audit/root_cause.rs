//! What findings are grouped by.

use std::fmt;

use itertools::Itertools;

use crate::{
    advisors::{Cause, Domain, ObjectName, RESOURCES, TAINTS},
    cluster::{Cluster, Controller},
    explain::Explanation,
    framework::Inspector,
    model::{Key, Kind, Taint, Text, storage::PersistentVolumeClaim},
    words,
};

/// Those of the filters that look up a pod's claims.
const VOLUME_TOPICS: [&str; 4] = ["disk", "attach", "volume", "zone"];

/// It displays as a clause without a period.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RootCause {
    /// An advisor's, such as a quota or a pool's limit.
    Advised {
        code: String,
        object: Option<ObjectName>,
        headline: String,
    },
    Taint(Taint),
    /// No node has it.
    Label {
        key: Text,
        value: Text,
    },
    Room {
        resource: String,
        pool: Option<Text>,
    },
    /// The workload's pods fit only where they are.
    OnlyNode(Controller),
    /// The workload's template names a node.
    NodeName(Controller),
    /// It does not exist, or is being deleted. `topic` is that of the filter that says so.
    LostClaim {
        claim: Key,
        is_terminating: bool,
        topic: String,
    },
    /// Any other filter, by its topic.
    Rule {
        topic: String,
        owner: Controller,
    },
    Preempts(Controller),
    /// A StatefulSet waits for this pod.
    NotReady(Key),
    SingleNodeVolume(Key),
    Budget(Key),
    SeveralBudgets(Vec<Key>),
    NoController,
    Unreachable(Text),
    OneDomain(Domain),
    IdleDevices {
        device: Text,
        lacking: String,
    },
}

impl RootCause {
    pub fn advised(cause: &dyn Cause) -> Option<Self> {
        Some(Self::Advised {
            code: cause.code(),
            object: cause.object(),
            headline: cause.headline()?,
        })
    }

    /// For a what-if's pod that does not run. `real` is the cluster without that what-if.
    pub fn of(explanation: &Explanation, owner: &Controller, real: &Cluster) -> Self {
        let (cycle, cause) = (&explanation.cycle, explanation.assessment.cause.as_deref());
        let last = explanation.diagnosis.funnel.last().filter(|_| explanation.shortfall.is_none());
        let nodes = last.into_iter().flat_map(|it| &it.dropped).map(|&id| cycle.cluster.node(id));
        let is_drained = |name| real.node_named(name).is_some_and(|it| !it.is_cordoned);
        let is_stateless_filter =
            last.is_some_and(|it| [TAINTS, "NodeUnschedulable"].contains(&it.plugin.as_str()));
        if is_stateless_filter && nodes.clone().any(|it| it.is_cordoned && is_drained(&it.name)) {
            return Self::OnlyNode(owner.clone());
        }
        let by_filter = || {
            let (last, nearest, spec) = (last?, nodes.clone().next()?, &cycle.pod.spec);
            match last.plugin.as_str() {
                TAINTS => {
                    let mut taints = nearest.taints.iter().filter(|it| it.blocks_scheduling());
                    let taint =
                        taints.find(|it| !it.is_tolerated(&spec.tolerations, real.release()));
                    taint.cloned().map(Self::Taint)
                }
                RESOURCES => Some(Self::Room {
                    resource: Inspector::new(cycle).lacking(RESOURCES, &last.dropped)?,
                    pool: nodes
                        .clone()
                        .map(|it| it.node.pool())
                        .all_equal_value()
                        .ok()
                        .flatten()
                        .cloned(),
                }),
                _ => {
                    let mut asked = spec.node_selector.iter();
                    let (key, value) = asked.find(|&(key, value)| {
                        real.nodes().all(|it| it.labels.get(key) != Some(value))
                    })?;
                    Some(Self::Label { key: key.clone(), value: value.clone() })
                }
            }
        };
        let topic = cause.map_or_else(|| "scheduling".to_owned(), Cause::topic);
        let lost_claim = || {
            let volumes =
                cycle.pod.spec.volumes.iter().filter(|_| VOLUME_TOPICS.contains(&topic.as_str()));
            volumes.filter_map(|it| it.persistent_volume_claim.as_ref()).find_map(|source| {
                let claim = Key::new(&cycle.pod.metadata.namespace, &source.claim_name);
                let stored = cycle.cluster.get::<PersistentVolumeClaim>(&claim);
                let is_terminating = stored.is_some_and(|it| it.metadata.is_terminating());
                (stored.is_none() || is_terminating).then(|| Self::LostClaim {
                    claim,
                    is_terminating,
                    topic: topic.clone(),
                })
            })
        };
        let known = cause.and_then(Self::advised).or_else(lost_claim).or_else(by_filter);
        known.unwrap_or_else(|| Self::Rule { topic, owner: owner.clone() })
    }

    /// For scripts. A code never changes.
    pub fn code(&self) -> String {
        match self {
            Self::Advised { code, .. } => code,
            Self::Taint(_) => "taint",
            Self::Label { .. } => "selector",
            Self::Room { resource, .. } => return format!("insufficient-{resource}"),
            Self::OnlyNode(_) => "only-node",
            Self::NodeName(_) => "node-name",
            Self::Rule { topic, .. } | Self::LostClaim { topic, .. } => {
                return topic.to_lowercase().replace(' ', "-");
            }
            Self::Preempts(_) => "preempts",
            Self::NotReady(_) => "not-ready",
            Self::SingleNodeVolume(_) => "multi-attach",
            Self::Budget(_) => "budget",
            Self::SeveralBudgets(_) => "several-budgets",
            Self::NoController => "no-controller",
            Self::Unreachable(_) => "node-unreachable",
            Self::OneDomain(_) => "one-domain",
            Self::IdleDevices { .. } => "idle-devices",
        }
        .to_owned()
    }

    pub fn object(&self) -> Option<ObjectName> {
        let named = |kind, key: &Key| Some(ObjectName::new(kind, key.clone()));
        match self {
            Self::Advised { object, .. } => object.clone(),
            Self::OnlyNode(owner)
            | Self::NodeName(owner)
            | Self::Rule { owner, .. }
            | Self::Preempts(owner) => Some(ObjectName::of(owner)),
            Self::NotReady(pod) => named(Kind::Pod, pod),
            Self::SingleNodeVolume(claim) | Self::LostClaim { claim, .. } => {
                named(Kind::PersistentVolumeClaim, claim)
            }
            Self::Budget(budget) => named(Kind::PodDisruptionBudget, budget),
            Self::SeveralBudgets(budgets) => named(Kind::PodDisruptionBudget, budgets.first()?),
            Self::Unreachable(node) | Self::OneDomain(Domain::Node(node)) => {
                Some(ObjectName::node(node))
            }
            _ => None,
        }
    }
}

impl fmt::Display for RootCause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = ObjectName::of;
        match self {
            Self::Advised { headline, .. } => out.write_str(headline),
            Self::Taint(taint) => write!(out, "The taint {taint} is not tolerated"),
            Self::Label { key, value } => write!(out, "No node has the label {key}={value}"),
            Self::Room { resource, pool: Some(pool) } => {
                write!(out, "The pool {pool} has no {resource} to spare")
            }
            Self::Room { resource, pool: None } => {
                write!(out, "The nodes have no {resource} to spare")
            }
            Self::OnlyNode(owner) => write!(out, "{} has no other node to go to", name(owner)),
            Self::NodeName(owner) => write!(out, "{} is tied to one node by nodeName", name(owner)),
            Self::LostClaim { claim, is_terminating, .. } => {
                let state = if *is_terminating { "is being deleted" } else { "does not exist" };
                write!(out, "The claim {claim} {state}")
            }
            Self::Rule { topic, owner } => out.write_str(&rule_clause(topic, &name(owner))),
            Self::Preempts(owner) => write!(out, "{} moves only by evicting others", name(owner)),
            Self::NotReady(pod) => {
                write!(out, "{pod} is not ready, and its StatefulSet waits for it")
            }
            Self::SingleNodeVolume(claim) => {
                write!(out, "The volume of {claim} attaches to one node at a time")
            }
            Self::Budget(budget) => {
                write!(out, "The PodDisruptionBudget {budget} allows no disruption")
            }
            Self::SeveralBudgets(budgets) => {
                write!(
                    out,
                    "The PodDisruptionBudgets {} select the same pods",
                    words::list(budgets, 3)
                )
            }
            Self::NoController => out.write_str("Pods have no controller"),
            Self::Unreachable(node) => write!(out, "{node} does not answer"),
            Self::OneDomain(domain) => write!(out, "All replicas are {domain}"),
            Self::IdleDevices { device, lacking } => {
                write!(out, "Nodes with free {device} have run out of {lacking}")
            }
        }
    }
}

fn rule_clause(topic: &str, owner: &ObjectName) -> String {
    match topic {
        "refused" => format!("The API server refuses new pods of {owner}"),
        "rollout" => format!("The rollout of {owner} cannot finish"),
        "cordon" => format!("The nodes that {owner} could use are cordoned"),
        "selector" => format!("No other node matches the node rules of {owner}"),
        "ports" => format!("The host ports of {owner} are taken on its nodes"),
        "pod affinity" => format!("Pod affinity or anti-affinity leaves {owner} no node to spare"),
        "spread" => format!("Its topology spread rules leave {owner} no node to spare"),
        "volume" | "zone" => format!("The volumes of {owner} are available on no other node"),
        "disk" => format!("Another pod holds a volume that {owner} needs"),
        "attach" => format!("No node can attach another volume for {owner}"),
        "devices" => format!("No node has the devices to spare that {owner} claims"),
        _ => format!("New pods of {owner} would not run ({topic})"),
    }
}
