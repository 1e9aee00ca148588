//! cluster-autoscaler's loop for one pod, as the answer that is shown.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    causes::NoNode,
    expander::winners,
    groups::NodeGroups,
    join::MACHINES,
    limits::Closed,
    scale_down::Shrinking,
    standing,
    upcoming::{Progress, once_up},
    verdict::{Fit, Judge, Judged, Rule, required_labels},
    view::{self, View},
};
use crate::{
    advisors::{
        advisor::{Advice, Advisor, AdvisorContext},
        autoscaling::{Clock, Deadlock, Objection},
        cause::Cause,
        filters::TAINTS,
        provisioning::{
            Autoscaler, PoolVerdict, Provisioning, ProvisioningOutcome as Outcome, needs_node,
        },
        scale_down::answer::ScaleDownRules,
    },
    cluster::NodeInfo,
    framework::{Context, Cycle, Probe},
    model::{Event, NodeRule, RequestRules},
    plugins::has_cpu_slip,
    words,
};

const BY: Autoscaler = Autoscaler::ClusterAutoscaler;
const NAME: &str = "cluster-autoscaler";

pub struct ClusterAutoscaler;

impl Advisor for ClusterAutoscaler {
    fn annotations(&self) -> &'static [&'static str] {
        &MACHINES
    }

    fn scale_down<'a>(&self, cx: AdvisorContext<'a>) -> Option<Box<dyn ScaleDownRules + 'a>> {
        Some(Box::new(Shrinking::of(cx)?))
    }

    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        if !needs_node(cycle) {
            return;
        }
        let cluster = &cycle.cluster;
        let said = BY.last_word(cycle);
        let Some(all) =
            NodeGroups::of(cluster).or_else(|| said.map(|_| NodeGroups::assumed(cluster)))
        else {
            return;
        };
        let clock = Clock::new(cx.now, cycle, []);
        // What it said of the real cluster does not hold for a changed one.
        let round = Round { all: &all, cycle, clock, said: said.filter(|_| cx.is_real) };
        let mut answer = match standing::absence(&all, cluster, clock) {
            // One that was replaced by another autoscaler is of no interest.
            Some(_) if advice.provisioning.is_some() => return,
            Some(answer) => answer,
            None => round.answer(),
        };
        // What rules out every node, such as a missing claim, would rule out a new one too.
        if cycle.filtering.barred.is_some() && answer.cause.take().is_some() {
            answer.summary = format!("{NAME} adds none: no new node would help.");
        }
        advice.provision(answer);
    }
}

struct Round<'a> {
    all: &'a NodeGroups,
    cycle: &'a Cycle,
    clock: Clock,
    /// The autoscaler's last event on the pod.
    said: Option<&'a Event>,
}

impl Round<'_> {
    fn answer(&self) -> Provisioning {
        let (all, real, pod) = (self.all, &self.cycle.cluster, &*self.cycle.pod);
        if let Some(answer) = standing::without_looking(all, pod) {
            return answer;
        }
        let (view, profile) = (View::of(real, all), view::profile(self.cycle, all));
        let simulated = view.cluster(real);
        let probe = Probe::new(&profile, Context { pod, cluster: simulated });
        let judge = Judge { all, pod, real, simulated, probe: &probe };
        let judged =
            all.groups.iter().zip(&view.new_nodes).map(|(group, new)| judge.judge(group, new));
        let judged = judged.collect_vec();

        let answer = (self.present_node(&judge))
            .or_else(|| self.under_way(&judged))
            .or_else(|| self.launch(&judged))
            .unwrap_or_else(|| self.refusal(&judged));
        let pools = judged.iter().map(Judged::report);
        let pools = pools.sorted_by_key(|it| !answer.best.contains(&it.name)).collect();
        let mut answer = Provisioning { pools, ..answer };
        if let Some(doubt) = standing::doubt(all, self.clock) {
            answer.summary = format!("{} {doubt}", answer.summary);
        }
        answer
    }

    /// A node that is up, and on which the autoscaler expects the scheduler to put the pod.
    fn present_node(&self, judge: &Judge<'_>) -> Option<Provisioning> {
        let (real, flags) = (judge.real, &self.all.flags);
        let nodes = judge.simulated.nodes().filter(|it| !it.is_cordoned);
        let fitting = nodes.filter(|it| judge.probe.objections(it).next().is_none());
        let node = fitting.filter_map(|it| real.node_named(&it.name)).min_by_key(|it| &it.name)?;
        let Some(mut deadlock) = Deadlock::on(NAME, self.cycle, &node.name) else {
            let why = format!("it adds none if the pod fits {}, as it seems to", node.name);
            return Some(Provisioning::unknown(BY, &why));
        };
        let expendable = view::expendable(node, flags.expendable_cutoff).count();
        deadlock.difference = Some(match expendable {
            0 => "It runs only the default filters.".to_owned(),
            _ => format!(
                "It counts the room of {} there as free, for a priority below {}.",
                words::count(expendable, "pod"),
                flags.expendable_cutoff
            ),
        });
        Some(Provisioning::caused(BY, Outcome::Refused, deadlock))
    }

    fn under_way(&self, judged: &[Judged<'_>]) -> Option<Provisioning> {
        // Where the cluster shows no template, the autoscaler's event says which group is for the pod.
        let is_named = |it: &Judged<'_>| {
            let mark = format!("{{{} ", it.group.id);
            let is_for_pod = self.said.is_some_and(|event| event.message.contains(&mark));
            is_for_pod && it.group.upcoming() > 0 && !matches!(it.fit, Fit::Fails(_))
        };
        let growing = judged.iter().filter(|it| it.is_under_way() || is_named(it));
        let progress =
            |it: &Judged<'_>| Progress::of(&self.cycle.cluster, self.all, it.group, self.clock);
        let growing = growing.map(|it| (it, progress(it))).collect_vec();
        let (first, progress) = growing.iter().min_by_key(|it| it.1.is_overdue())?;
        let answer = match self.once_up(first) {
            _ if progress.is_overdue() => {
                Provisioning::caused(BY, Outcome::UnderWay, NoNode::Overdue(progress.clone()))
            }
            Err(objection) => {
                let cause = NoNode::WrongNode { group: first.group.name.clone(), objection };
                Provisioning::caused(BY, Outcome::UnderWay, cause)
            }
            Ok(room) => {
                Provisioning::coming(BY, progress.nodes, progress, &progress.in_brief(), room)
            }
        };
        let best = growing.iter().map(|it| it.0.group.name.to_string()).collect();
        Some(Provisioning { best, ..answer })
    }

    fn once_up(&self, judged: &Judged<'_>) -> Result<Option<usize>, Objection> {
        let template = judged.passing.first().map(|&it| &judged.group.templates[it]);
        template.map_or(Ok(None), |it| once_up(self.cycle, self.all, judged.group, it))
    }

    fn launch(&self, judged: &[Judged<'_>]) -> Option<Provisioning> {
        let (cluster, pod) = (&self.cycle.cluster, &self.cycle.pod);
        let open = judged.iter().filter(|it| it.verdict() == PoolVerdict::Fits).collect_vec();
        let best = winners(open, &self.all.flags, cluster, pod);
        let lost = |it: &Judged<'_>| it.group.status.health.node_counts.long_unregistered;
        let first = best.first()?;
        let (group, names) = (
            first.group.name.clone(),
            best.iter().map(|it| it.group.name.to_string()).collect_vec(),
        );
        let objection = self.once_up(first).err();
        let cause = match objection {
            Some(objection) if best[1..].iter().all(|it| self.once_up(it).is_err()) => {
                Some(NoNode::WrongNode { group, objection })
            }
            _ if best.iter().all(|it| lost(it) > 0) => {
                Some(NoNode::Unregistered { group, nodes: lost(first) })
            }
            _ => None,
        };
        let answer = cause.map(|it| Provisioning::caused(BY, Outcome::Launches, it));
        let answer = answer.unwrap_or_else(|| {
            let groups = match &names[..] {
                few if few.len() <= 3 => few.join(" or "),
                many => format!("one of {} node groups", many.len()),
            };
            let remark = match standing::delay(self.all, pod, self.clock) {
                Some(delay) => format!(", once the pod is {} old.", words::age(delay)),
                None => BY.dissent(self.said.is_some(), self.cycle).into(),
            };
            let summary = format!("{NAME} would try to add a node to {groups}{remark}");
            Provisioning::new(BY, Outcome::Launches, summary)
        });
        Some(Provisioning { best: names, ..answer })
    }

    fn has_said_no(&self) -> bool {
        self.said.is_some_and(|it| it.reason == "NotTriggerScaleUp")
    }

    /// No group is sure to take the pod.
    fn refusal(&self, judged: &[Judged<'_>]) -> Provisioning {
        let unsure = judged.iter().filter(|it| it.verdict() == PoolVerdict::Unknown);
        let unsure = unsure.sorted_by_key(|it| !it.may_fit()).collect_vec();
        let doubt = match unsure.first() {
            Some(first) => Some(format!("{} {}", first.group.name, first.doubt())),
            None => standing::other_groups(self.all, &self.cycle.cluster),
        };
        let cause = self.nearest(judged, &unsure);
        let is_root = cause.as_ref().is_some_and(|it| self.is_root(it));
        let answer = match (cause, doubt) {
            (Some(cause), None) => Provisioning::caused(BY, Outcome::Refused, cause),
            (None, None) => Provisioning::new(
                BY,
                Outcome::Refused,
                format!("{NAME} adds none: none of its node groups can grow."),
            ),
            (Some(cause), Some(_)) if is_root && self.has_said_no() => {
                let is_told = matches!(cause, NoNode::EmptyGroups { .. } | NoNode::SaidFull(_));
                let mut answer = Provisioning::caused(BY, Outcome::Unknown, cause);
                if !is_told && !unsure.is_empty() {
                    let names = words::list(unsure.iter().map(|it| &it.group.name), 3);
                    answer.summary += &format!(
                        " Its last event also rules out {names}, which whynode cannot judge."
                    );
                }
                answer
            }
            // A group that would take the pod and cannot grow is worth mending in any case.
            (Some(cause @ (NoNode::Closed { .. } | NoNode::Unregistered { .. })), Some(doubt))
                if !unsure.iter().any(|it| it.may_fit()) =>
            {
                let fact = cause.headline().unwrap_or_default();
                let summary = format!("{fact}. Cannot tell whether {NAME} grows another: {doubt}.");
                Provisioning { summary, ..Provisioning::caused(BY, Outcome::Unknown, cause) }
            }
            (_, Some(doubt)) if self.has_said_no() => {
                let summary = format!(
                    "{NAME} reports that it adds none, which whynode cannot check: {doubt}."
                );
                Provisioning::new(BY, Outcome::Unknown, summary)
            }
            (_, Some(doubt)) => Provisioning::unknown(BY, &doubt),
        };
        Provisioning { cause: answer.cause.filter(|_| is_root), ..answer }
    }

    /// What stops the group that comes nearest to taking the pod.
    fn nearest(&self, judged: &[Judged<'_>], unsure: &[&Judged<'_>]) -> Option<NoNode> {
        let pod = Arc::clone(&self.cycle.pod);
        let lost = |it: &Judged<'_>| it.group.status.health.node_counts.long_unregistered;
        let is_failing = |it: &Judged<'_>| {
            matches!(it.closed, Some(Closed::BackedOff(_) | Closed::Unhealthy { .. }))
        };
        let misses = judged.iter().filter_map(|it| match &it.fit {
            Fit::Fails(miss) => Some((it.group.name.clone(), miss.clone())),
            _ => None,
        });
        let misses = misses.sorted_by(|a, b| a.1.order(&b.1)).collect_vec();
        let request = RequestRules::incoming(self.cycle.cluster.release()).amounts(&pod);
        let is_absent =
            |name| self.cycle.cluster.nodes().all(|it| it.allocatable.scalars.get(name).is_none());
        let is_for_none_known = misses.first().is_none_or(|it| it.1.rule == Rule::Labels)
            || request.scalars.keys().any(is_absent);
        // A group without a node counts where it failed to grow, or where the pod can mean no other.
        let is_wanted = |it: &&Judged<'_>| {
            let is_named = required_labels(&pod).any(|(_, values)| values.contains(&it.group.name));
            let is_in_use = it.group.size.is_none_or(|it| it.max > 0);
            let may_be_meant = is_named || is_failing(it) || is_for_none_known && is_in_use;
            it.may_fit() || may_be_meant && !matches!(it.fit, Fit::Fails(_))
        };
        let closed = judged.iter().filter(|it| it.closed.is_some()).filter(is_wanted);
        let closed = closed.sorted_by_key(|it| (!it.may_fit(), !is_failing(it))).collect_vec();
        if let Some(first) = closed.first() {
            if lost(first) > 0 && !matches!(first.closed, Some(Closed::BackedOff(_))) {
                return Some(NoNode::Unregistered {
                    group: first.group.name.clone(),
                    nodes: lost(first),
                });
            }
            let groups =
                closed.iter().filter_map(|it| Some((it.group.name.clone(), it.closed.clone()?)));
            return Some(NoNode::Closed { groups: groups.collect(), pod });
        }
        if let Some(first) = unsure.first().filter(|it| it.may_fit()) {
            let is_full = self.said.is_some_and(|it| it.message.contains("max node group size"));
            return (is_full && first.group.size.is_none() && first.fit == Fit::Passes)
                .then(|| NoNode::SaidFull(first.group.name.clone()));
        }
        let empty = unsure.iter().filter(|it| it.fit == Fit::NoTemplate).map(|it| it.group);
        let empty = empty
            .filter(|it| it.status.health.node_counts.registered.total == 0)
            .cloned()
            .collect_vec();
        if is_for_none_known && !empty.is_empty() {
            return Some(NoNode::EmptyGroups { groups: empty, pod });
        }
        (!misses.is_empty()).then_some(NoNode::Misses { groups: misses, pod })
    }

    /// A group that the pod is not meant for is not why it waits. Nor is any, after a slip of the unit.
    fn is_root(&self, cause: &NoNode) -> bool {
        if has_cpu_slip(&self.cycle.cluster, &self.cycle.pod) {
            return false;
        }
        let NoNode::Misses { groups, .. } = cause else { return true };
        let cycle = self.cycle;
        let (rule, taints) = (NodeRule::of(&cycle.pod.spec), cycle.filtering.column(TAINTS));
        let is_welcome = |(id, node): (usize, &NodeInfo)| {
            taints.is_none_or(|it| it.status(id).passes()) && rule.matches(&node.name, &node.labels)
        };
        match groups[0].1.rule {
            Rule::Labels => false,
            Rule::Taint => !cycle.cluster.nodes().enumerate().any(is_welcome),
            _ => true,
        }
    }
}
