//! Replicas that one failure takes down together.

use std::fmt;

use itertools::Itertools;

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    cause::{Cause, ObjectName, Stage},
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::attachment::single_node_claims,
    model::{Kind, NodeRule, Pod, Text},
};

/// It displays as `on node-1` or `in the zone eu-west-1a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    Node(Text),
    Zone(Text),
}

impl fmt::Display for Domain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(name) => write!(out, "on {name}"),
            Self::Zone(name) => write!(out, "in the zone {name}"),
        }
    }
}

#[derive(Debug)]
pub struct OneDomain {
    owner: Controller,
    replicas: usize,
    pub domain: Domain,
}

impl OneDomain {
    /// `pods` are the owner's that have a node, and `allowed` the nodes that their labels and taints
    /// allow. `None` also where the pods are meant to be together.
    pub fn of<'a>(
        cluster: &Cluster,
        owner: &Controller,
        pods: &[&Pod],
        mut allowed: impl Iterator<Item = &'a NodeInfo> + Clone,
    ) -> Option<Self> {
        let serves =
            [Kind::Deployment, Kind::StatefulSet, Kind::ReplicaSet, Kind::ReplicationController];
        let ([first, second, ..], true) = (pods, serves.iter().any(|&kind| owner.is(kind))) else {
            return None;
        };
        let nodes = pods.iter().filter_map(|pod| cluster.node_named(&pod.node_name));
        let zone = nodes.clone().map(|it| it.node.zone()).all_equal_value().ok()?;
        let spec = cluster.workload(owner).map(|it| &it.spec);
        let shares_volume = first.spec.volumes == second.spec.volumes
            && single_node_claims(cluster, first).next().is_some();
        let is_meant = shares_volume
            || !first.spec.affinity.attraction().required.is_empty()
            || first.priority() < 0
            // A single replica has two pods during a rollout.
            || spec.is_some_and(|it| it.replicas.unwrap_or(1) < 2 || !it.template.spec.node_name.is_empty());
        let domain = match (nodes.map(|it| &it.name).all_equal_value(), zone) {
            _ if is_meant => return None,
            (Ok(node), _) if allowed.clone().any(|it| it.name != *node) => {
                Domain::Node(node.clone())
            }
            (_, Some(zone))
                if allowed.any(|it| it.node.zone().is_some_and(|other| other != zone)) =>
            {
                Domain::Zone(zone.clone())
            }
            _ => return None,
        };
        Some(Self { owner: owner.clone(), replicas: pods.len(), domain })
    }
}

impl Cause for OneDomain {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "one-domain".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::of(&self.owner))
    }

    fn topic(&self) -> String {
        "not spread".into()
    }

    fn summary(&self) -> String {
        let Self { owner, replicas, domain } = self;
        let all = if *replicas == 2 { "Both".to_owned() } else { format!("All {replicas}") };
        format!(
            "{all} replicas of {} are {domain}, and would go down with it.",
            ObjectName::of(owner)
        )
    }
}

pub struct Together;

impl Advisor for Together {
    fn target(&self, cx: AdvisorContext<'_>, owner: &Controller, advice: &mut Advice) {
        let cluster = cx.cluster;
        let pods = cluster.in_namespace::<Pod>(&owner.key.namespace).map(AsRef::<Pod>::as_ref);
        let pods = pods.filter(|pod| pod.is_placed() && !pod.metadata.is_terminating());
        let pods = pods.filter(|pod| cluster.workload_of(pod) == *owner).collect_vec();
        let Some(spec) = pods.first().map(|pod| &pod.spec) else { return };
        let rule = NodeRule::of(spec);
        let allowed = cluster.nodes().filter(|node| {
            let mut taints = node.taints.iter().filter(|taint| taint.blocks_scheduling());
            rule.matches(&node.name, &node.labels)
                && taints.all(|taint| taint.is_tolerated(&spec.tolerations, cluster.release()))
                && !node.is_cordoned
        });
        OneDomain::of(cluster, owner, &pods, allowed).into_iter().for_each(|it| advice.note(it));
    }
}
