//! The node that the cluster's own autoscalers add for a pod, within their limits.

use super::{
    node_groups::GrowingGroups,
    request::{NoNode, Offer, Request},
    template::{Origin, TEMPLATE_NODE},
};
use crate::{
    advisors::{
        AdvisorContext, cluster_autoscaler::NodeGroups, has_placed_pod,
        karpenter::growth as karpenter,
    },
    cluster::Cluster,
    framework::Decisions,
    model::{Key, Kind, Text, Time},
};

pub struct Autoscalers {
    has_karpenter: bool,
    pub groups: Option<GrowingGroups>,
    /// Their Deployments, where those had a pod on a node before the what-ifs.
    karpenter_deployment: Option<Key>,
    groups_deployment: Option<Key>,
    /// Why one may run that the cluster does not show.
    unseen: Option<String>,
    now: Option<Time>,
}

pub fn has_autoscaler(cluster: &Cluster) -> bool {
    karpenter::is_installed(cluster) || NodeGroups::of(cluster).is_some()
}

impl Autoscalers {
    /// `cluster` still has the `lost` nodes, which are in name order. None comes in `zones`.
    pub fn of(cluster: &Cluster, lost: &[Text], zones: &[Text], now: Option<Time>) -> Self {
        let is_managed = || cluster.nodes().any(|it| it.node.is_in_managed_pool());
        let unseen = cluster.why_unknown(Kind::AutoscalerStatus);
        let if_placed = |key: Option<Key>| key.filter(|it| has_placed_pod(cluster, it));
        Self {
            karpenter_deployment: if_placed(karpenter::deployment(cluster)),
            groups_deployment: if_placed(
                NodeGroups::of(cluster).and_then(|it| it.deployment.clone()),
            ),
            has_karpenter: karpenter::is_installed(cluster),
            groups: GrowingGroups::of(cluster, lost, zones, now),
            unseen: unseen.filter(|_| !has_autoscaler(cluster) && is_managed()),
            now,
        }
    }

    /// One answer from each autoscaler, up to the first that adds a node.
    pub fn answers(&mut self, request: &Request<'_>) -> Result<Offer, Vec<NoNode>> {
        let mut refusals = Vec::new();
        let displaced = |name: &str, deployment: Option<&Key>| {
            let key = deployment.filter(|it| !has_placed_pod(request.cluster, it))?;
            Some(NoNode::certain(format!(
                "{name} adds none: no pod of its own Deployment {key} has a node any more."
            )))
        };
        if let Some(refusal) = displaced("Karpenter", self.karpenter_deployment.as_ref()) {
            refusals.push(refusal);
        } else if self.has_karpenter {
            let Request { scheduler, cluster, pod, waiting, .. } = *request;
            let cx = AdvisorContext { cluster, scheduler, now: self.now, is_real: false };
            let cycle = scheduler.run(cluster, pod, &Decisions::default());
            let launch = karpenter::autoscaled(cx, &cycle, waiting, &TEMPLATE_NODE);
            match launch.map(|it| request.launch(it, Origin::Autoscaler)) {
                Some(Ok(offer)) => return Ok(offer),
                other => refusals.extend(other.and_then(Result::err)),
            }
        }
        if let Some(refusal) = displaced("cluster-autoscaler", self.groups_deployment.as_ref()) {
            refusals.push(refusal);
        } else if let Some(groups) = &mut self.groups {
            match groups.scale_up(request) {
                Ok(offer) => return Ok(offer),
                Err(refusal) => refusals.push(refusal),
            }
        } else if let Some(why) = &self.unseen {
            let sentence = format!("Cannot tell whether cluster-autoscaler runs: {why}.");
            refusals.push(NoNode::doubtful(sentence));
        } else if !self.has_karpenter {
            refusals.push(NoNode::certain("The cluster shows no autoscaler.".into()));
        }
        Err(refusals)
    }
}
