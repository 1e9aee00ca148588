//! The node that cluster-autoscaler adds for a pod, as its groups grow.

use std::{cell::OnceCell, cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{
    pool::of_group,
    request::{Misfit, NoNode, Offer, Request},
    template::{Origin, Template},
};
use crate::{
    advisors::{
        Clock, Provisioning, ProvisioningOutcome,
        cluster_autoscaler::{self, NodeGroup, NodeGroups},
    },
    cluster::Cluster,
    framework::Decisions,
    model::{RequestRules, Text, Time, autoscaler_flags::Expander},
    words,
};

pub struct GrowingGroups {
    /// Their sizes are without the nodes that are lost, and with those that were added.
    all: NodeGroups,
    /// For each group. They outlast the nodes that they copy.
    templates: Vec<Vec<Arc<Template>>>,
    now: Option<Time>,
    /// The time, and the answer where cluster-autoscaler does not run, or may not.
    standing: OnceCell<(Clock, Option<Provisioning>)>,
    /// In seconds, the greatest age that a pod must reach before it gets its node.
    pub delay: Option<i64>,
    /// Why the nodes that were added may not come.
    pub doubts: Vec<String>,
    /// Whether more than one pool could have won.
    pub had_choice: bool,
}

fn refused(why: &str) -> NoNode {
    NoNode::certain(format!("cluster-autoscaler adds none: {why}."))
}

impl GrowingGroups {
    /// `cluster` still has the `lost` nodes, which are in name order. None comes in `zones`.
    pub fn of(cluster: &Cluster, lost: &[Text], zones: &[Text], now: Option<Time>) -> Option<Self> {
        let all = NodeGroups::of(cluster)?;
        let groups = all.groups.iter().filter_map(|group| {
            let is_lost = |zone: &Text| zones.contains(zone);
            let mut templates = of_group(cluster, &all, group, &group.name);
            let had_any = !templates.is_empty();
            templates.retain(|it| !it.zone().is_some_and(is_lost));
            let gone = group.identity.nodes.iter().filter(|it| lost.binary_search(it).is_ok());
            let (gone, mut group) = (gone.count(), group.clone());
            group.size.iter_mut().for_each(|it| it.target = it.target.saturating_sub(gone));
            let is_left = !is_lost(&group.identity.zone) && had_any != templates.is_empty();
            is_left.then_some((group, templates))
        });
        let (groups, templates) = groups.unzip();
        let (flags, deployment, status) =
            (all.flags.clone(), all.deployment.clone(), all.status.clone());
        Some(Self {
            all: NodeGroups { flags, deployment, status, groups },
            templates,
            now,
            standing: OnceCell::new(),
            delay: None,
            doubts: Vec::new(),
            had_choice: false,
        })
    }

    pub fn scale_up(&mut self, request: &Request<'_>) -> Result<Offer, NoNode> {
        let delay = self.looks_at(request)?;
        let (cluster, all, kinds) = (request.cluster, &self.all, self.in_order(request));
        let (mut closed, mut doubt, mut rejection) = (None, None, None);
        for (index, template) in &kinds {
            let group = &all.groups[*index];
            let is_awaited = group.upcoming() > 0;
            let why_closed = all.closed(cluster, group).filter(|_| !is_awaited);
            if why_closed.is_some() && closed.is_some() {
                continue;
            }
            match (request.offer(template, Origin::Autoscaler), why_closed) {
                (Err(misfit), _) => _ = rejection.get_or_insert(misfit.of(template)),
                (Ok(_), Some(why)) => closed = Some(refused(&format!("{} {why}", group.name))),
                (Ok(_), None) if group.size.is_none() => {
                    let why = format!("nothing shows whether {} may grow", group.name);
                    doubt = Some(NoNode::doubtful(format!("Cannot tell: {why}.")));
                }
                (Ok(offer), None) => {
                    let mut others =
                        self.templates[*index].iter().filter(|it| !Arc::ptr_eq(it, template));
                    if others.any(|it| is_unsuited(request, it)) {
                        self.doubts.push(format!(
                            "the nodes of {} differ, and cluster-autoscaler cannot choose the zone or kind that a pod needs",
                            group.name
                        ));
                    }
                    let is_rival = |it: &NodeGroup| {
                        it.identity.pool != group.identity.pool && all.closed(cluster, it).is_none()
                    };
                    self.had_choice |=
                        !is_awaited && kinds.iter().any(|(it, _)| is_rival(&all.groups[*it]));
                    let group = &mut self.all.groups[*index];
                    if is_awaited {
                        group.status.health.node_counts.registered.ready += 1;
                        return Ok(Offer { node: None, ..offer });
                    }
                    group.size.iter_mut().for_each(|size| size.target += 1);
                    self.delay = self.delay.max(delay);
                    return Ok(offer);
                }
            }
        }
        let unseen = all.groups.iter().zip(&self.templates).find(|(group, templates)| {
            templates.is_empty() && (group.upcoming() > 0 || all.closed(cluster, group).is_none())
        });
        let unlisted = cluster_autoscaler::other_groups(all, cluster);
        Err(doubt
            .or(unseen.map(|(group, _)| NoNode::unknown_size(&group.name)))
            .or(unlisted.map(|why| NoNode::doubtful(format!("Cannot tell: {why}."))))
            .or(closed)
            .or(rejection)
            .unwrap_or_else(|| refused("no group's nodes have the labels, taints and size")))
    }

    /// Whether the autoscaler runs, and gets as far as its groups for this pod. Gives the age that
    /// the pod has yet to reach, if that is less than a node may take to come.
    fn looks_at(&self, request: &Request<'_>) -> Result<Option<i64>, NoNode> {
        let (all, cluster, pod) = (&self.all, request.cluster, request.pod);
        let (clock, absence) = self.standing.get_or_init(|| {
            let cycle = request.scheduler.run(cluster, pod, &Decisions::default());
            let written = all.report().map(|it| it.written()).into_iter();
            let clock = Clock::new(self.now, &cycle, written);
            (clock, cluster_autoscaler::absence(all, cluster, clock))
        });
        match absence.clone().or_else(|| cluster_autoscaler::without_looking(all, pod)) {
            Some(answer) => {
                let is_certain = answer.outcome == ProvisioningOutcome::Refused;
                Err(NoNode { sentence: answer.summary, is_certain })
            }
            None if pod.nominated_node().is_some() => Err(refused("it waits for a preemption")),
            None => match cluster_autoscaler::delay(all, pod, *clock) {
                Some(delay) if delay > all.flags.provision_time => {
                    Err(refused(&format!("it waits until the pod is {} old", words::age(delay))))
                }
                delay => Ok(delay),
            },
        }
    }

    /// The kinds of node that may hold the pod, with their groups' places: those on their way, then
    /// by priority, by least waste, and in the zone that has the fewest.
    fn in_order(&self, request: &Request<'_>) -> Vec<(usize, Arc<Template>)> {
        let (cluster, pod) = (request.cluster, request.pod);
        let amounts = &RequestRules::incoming(cluster.release()).amounts(pod);
        let by_priority = self.all.flags.expanders.contains(&Expander::Priority);
        let groups = self.all.groups.iter().zip(&self.templates).enumerate();
        let kinds = groups.flat_map(|(index, (group, templates))| {
            templates.iter().filter_map(move |template| {
                let held = template.holds(cluster, pod).min(request.replicas);
                let priority = Reverse(group.identity.priority.filter(|_| by_priority));
                let (waste, count) = (template.waste(amounts, held), request.count(template));
                let rank = (group.upcoming() == 0, priority, waste, count);
                (held > 0).then(|| (rank, (index, template.clone())))
            })
        });
        kinds.sorted_by_key(|(rank, _)| *rank).map(|(_, kind)| kind).collect()
    }
}

/// A cloud evens out a group's zones by itself, which is all that topology spread asks.
fn is_unsuited(request: &Request<'_>, template: &Arc<Template>) -> bool {
    matches!(
        request.offer(template, Origin::Autoscaler),
        Err(Misfit::Rejected(rejection)) if rejection.plugin != "PodTopologySpread"
    )
}
