//! The node that the cluster's own autoscalers add for a pod, within their limits.

use std::{cell::OnceCell, cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{
    pool::of_group,
    request::{Misfit, NoNode, Offer, Request},
    template::{Origin, TEMPLATE_NODE, Template},
};
use crate::{
    advisors::{
        AdvisorContext, Clock, Provisioning, ProvisioningOutcome,
        cluster_autoscaler::{self, NodeGroup, NodeGroups},
        karpenter::growth as karpenter,
    },
    cluster::Cluster,
    framework::Decisions,
    model::{Kind, RequestRules, Text, Time, autoscaler_flags::Expander},
};

pub struct Autoscalers {
    has_karpenter: bool,
    all_groups: Option<Arc<NodeGroups>>,
    /// Their targets are without the nodes that are lost or yet to come, and with those added.
    groups: Vec<(NodeGroup, Vec<Arc<Template>>)>,
    /// Why one may run that the cluster does not show.
    unseen: Option<String>,
    now: Option<Time>,
    /// Set where cluster-autoscaler does not run, or may not.
    absence: OnceCell<Option<Provisioning>>,
    /// Why the nodes that were added may not come.
    pub doubts: Vec<String>,
    /// Whether more than one group could have won.
    pub had_choice: bool,
}

pub fn has_autoscaler(cluster: &Cluster) -> bool {
    karpenter::is_installed(cluster) || NodeGroups::of(cluster).is_some()
}

impl Autoscalers {
    /// `cluster` still has the `lost` nodes, which are in name order. None comes in `zones`.
    pub fn of(cluster: &Cluster, lost: &[Text], zones: &[Text], now: Option<Time>) -> Self {
        let all_groups = NodeGroups::of(cluster);
        let groups = all_groups.iter().flat_map(|all| all.groups.iter().map(move |it| (all, it)));
        let groups = groups.filter_map(|(all, group)| {
            let is_lost = |zone: &Text| zones.contains(zone);
            let mut templates = of_group(cluster, all, group, &group.name);
            let had_any = !templates.is_empty();
            templates.retain(|it| !it.zone().is_some_and(is_lost));
            let gone = group.identity.nodes.iter().filter(|it| lost.binary_search(it).is_ok());
            let (gone, mut group) = (gone.count() + group.upcoming(), group.clone());
            group.size.iter_mut().for_each(|it| it.target = it.target.saturating_sub(gone));
            let is_left = !is_lost(&group.identity.zone) && had_any != templates.is_empty();
            is_left.then_some((group, templates))
        });
        let groups = groups.collect();
        let is_managed = || cluster.nodes().any(|it| it.node.is_in_managed_pool());
        let unseen = cluster.why_unknown(Kind::AutoscalerStatus);
        Self {
            has_karpenter: karpenter::is_installed(cluster),
            unseen: unseen.filter(|_| !has_autoscaler(cluster) && is_managed()),
            groups,
            all_groups,
            now,
            absence: OnceCell::new(),
            doubts: Vec::new(),
            had_choice: false,
        }
    }

    /// One answer from each autoscaler, up to the first that adds a node.
    pub fn answers(&mut self, request: &Request<'_>) -> Result<Offer, Vec<NoNode>> {
        let mut refusals = Vec::new();
        if self.has_karpenter {
            let Request { scheduler, cluster, pod, waiting, .. } = *request;
            let cx = AdvisorContext { cluster, scheduler, now: self.now, is_real: false };
            let cycle = scheduler.run(cluster, pod, &Decisions::default());
            let launch = karpenter::autoscaled(cx, &cycle, waiting, &TEMPLATE_NODE);
            match launch.map(|it| request.launch(it, Origin::Autoscaler)) {
                Some(Ok(offer)) => return Ok(offer),
                other => refusals.extend(other.and_then(Result::err)),
            }
        }
        if let Some(all) = self.all_groups.clone() {
            match self.scale_up(&all, request) {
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

    fn scale_up(&mut self, all: &NodeGroups, request: &Request<'_>) -> Result<Offer, NoNode> {
        let (cluster, pod, flags) = (request.cluster, request.pod, &all.flags);
        let refused =
            |why: String| NoNode::certain(format!("cluster-autoscaler adds none: {why}."));
        let absence = self.absence.get_or_init(|| {
            let cycle = request.scheduler.run(cluster, pod, &Decisions::default());
            let written = all.report().map(|it| it.written()).into_iter();
            cluster_autoscaler::absence(all, cluster, Clock::new(self.now, &cycle, written))
        });
        if let Some(answer) =
            absence.clone().or_else(|| cluster_autoscaler::without_looking(all, pod))
        {
            let is_certain = answer.outcome == ProvisioningOutcome::Refused;
            return Err(NoNode { sentence: answer.summary, is_certain });
        } else if pod.nominated_node().is_some() {
            return Err(refused("it waits for a preemption".into()));
        }
        let amounts = RequestRules::incoming(cluster.release()).amounts(pod);
        let by_priority = flags.expanders.contains(&Expander::Priority);
        let kinds = self.groups.iter().enumerate().flat_map(|(index, (group, templates))| {
            let amounts = &amounts;
            templates.iter().filter_map(move |template| {
                let held = template.holds(cluster, pod).min(request.replicas);
                let priority = Reverse(group.identity.priority.filter(|_| by_priority));
                let rank = (priority, template.waste(amounts, held), request.count(template));
                (held > 0).then(|| (rank, index, template.clone()))
            })
        });
        let kinds = kinds.sorted_by_key(|(rank, ..)| *rank).collect_vec();
        let (mut closed, mut doubt, mut rejection) = (None, None, None);
        for (_, index, template) in &kinds {
            let (group, templates) = &self.groups[*index];
            let why_closed = all.closed(cluster, group);
            if why_closed.is_some() && closed.is_some() {
                continue;
            }
            match (request.offer(template, Origin::Autoscaler), why_closed) {
                (Err(misfit), _) => _ = rejection.get_or_insert(misfit.of(template)),
                (Ok(_), Some(why)) => closed = Some(refused(format!("{} {why}", group.name))),
                (Ok(_), None) if group.size.is_none() => {
                    let why = format!("nothing shows whether {} may grow", group.name);
                    doubt = Some(NoNode::doubtful(format!("Cannot tell: {why}.")));
                }
                (Ok(offer), None) => {
                    let others = templates.iter().filter(|it| !Arc::ptr_eq(it, template));
                    if others.into_iter().any(|it| is_unsuited(request, it)) {
                        self.doubts.push(format!(
                            "the nodes of {} differ, and cluster-autoscaler cannot choose the zone or kind that a pod needs",
                            group.name
                        ));
                    }
                    let pool = &group.identity.pool;
                    let is_rival = |it: &NodeGroup| {
                        it.identity.pool != *pool && all.closed(cluster, it).is_none()
                    };
                    self.had_choice |= kinds.iter().any(|(_, it, _)| is_rival(&self.groups[*it].0));
                    self.groups[*index].0.size.iter_mut().for_each(|size| size.target += 1);
                    return Ok(offer);
                }
            }
        }
        let mut unseen = self.groups.iter().filter(|(_, templates)| templates.is_empty());
        let unseen = unseen.find(|(group, _)| all.closed(cluster, group).is_none());
        let unlisted = cluster_autoscaler::other_groups(all, cluster);
        let unlisted = unlisted.map(|why| NoNode::doubtful(format!("Cannot tell: {why}.")));
        Err(doubt
            .or(unseen.map(|(group, _)| NoNode::unknown_size(&group.name)))
            .or(unlisted)
            .or(closed)
            .or(rejection)
            .unwrap_or_else(|| refused("no group's nodes have the labels, taints and size".into())))
    }
}

/// A cloud evens out a group's zones by itself, which is all that topology spread asks.
fn is_unsuited(request: &Request<'_>, template: &Arc<Template>) -> bool {
    matches!(
        request.offer(template, Origin::Autoscaler),
        Err(Misfit::Rejected(rejection)) if rejection.plugin != "PodTopologySpread"
    )
}
