//! A pod that waits for kube-scheduler in a cluster that has only Fargate nodes.

use crate::{
    advisors::{
        cause::{Cause, ObjectName, Stage},
        repair::{Repair, RepairStep},
    },
    cluster::{Cluster, Controller, NodeInfo},
    framework::{Harm, RemedyKind, Scheduler},
    model::{Kind, Pod, Text},
};

/// A label and a taint of Fargate's nodes. As a pod's annotation with the value `ec2`, it opts out.
pub const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
/// The label that EKS gives a pod when a profile selects it.
const PROFILE: &str = "eks.amazonaws.com/fargate-profile";

#[derive(Debug)]
pub struct NotOnFargate {
    workload: Controller,
    why: Why,
}

#[derive(Debug)]
enum Why {
    OptsOut,
    /// All the pods that this profile has taken in the namespace are newer.
    Predates(Text),
    Unselected,
}

impl NotOnFargate {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let is_fargate = |node: &NodeInfo| {
            node.taints.iter().any(|it| it.key == COMPUTE_TYPE && it.value == "fargate")
        };
        // A pod that is yet to be made may well be selected.
        let created = pod.metadata.creation_timestamp?;
        if cluster.nodes().len() == 0 || !cluster.nodes().all(is_fargate) || pod.belongs_to_node() {
            return None;
        }
        let peers = cluster.in_namespace::<Pod>(&pod.metadata.namespace);
        let taken =
            peers.filter_map(|it| Some((it.metadata.creation_timestamp?, it.label(PROFILE)?)));
        let why = match taken.min() {
            _ if pod.annotation(COMPUTE_TYPE) == Some("ec2") => Why::OptsOut,
            Some((first, profile)) if first > created => Why::Predates(profile.into()),
            _ => Why::Unselected,
        };
        Some(Self { workload: cluster.workload_of(pod), why })
    }
}

impl Cause for NotOnFargate {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "fargate-profile".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::of(&self.workload))
    }

    fn topic(&self) -> String {
        "Fargate profile".into()
    }

    fn headline(&self) -> Option<String> {
        Some("No Fargate profile selected these pods when they were made".into())
    }

    fn summary(&self) -> String {
        let why = match &self.why {
            Why::OptsOut => format!("its annotation {COMPUTE_TYPE}: ec2 keeps it off Fargate. Take that out of the template"),
            Why::Predates(profile) => format!(
                "it was probably made before the Fargate profile {profile}, which has taken newer pods of its namespace"
            ),
            Why::Unselected => {
                "no Fargate profile selected its namespace and labels when it was made. Check the profiles, then recreate it".into()
            }
        };
        format!("Every node is Fargate's, and {why}. A profile applies only when a pod is created.")
    }

    fn repairs(&self, _: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let workload = &self.workload;
        let restart = matches!(self.why, Why::Predates(_)) && workload.is(Kind::Deployment);
        Vec::from_iter(restart.then(|| Repair {
            summary: format!("Restart {workload}, so that its pods are made again"),
            kind: RemedyKind::Pod,
            harm: Harm::Restarts,
            risk: Some("It helps only if the profile selects the pods' labels, which the cluster does not show.".into()),
            steps: vec![RepairStep::Restart(workload.clone())],
            changes: Vec::new(),
        }))
    }
}
