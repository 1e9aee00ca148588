//! One attempt to schedule one pod, from PreEnqueue to PostBind.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Attempt, Binding, Call, Candidate, Code, Context, Filtering, Outcome, Point, PostFilter,
    Preemption, Profile, Scores, Slot, Standing, Status, Unmodelled, WaitAnswer, chain::Link,
    fit_error, message::fit_error_saying, node_trial::Nominees,
};
use crate::{
    cluster::{Cluster, NodeId},
    model::{Pod, Text},
};

/// What the real scheduler leaves to chance or to the outside world.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decisions {
    /// Settles a tie. It is ignored unless the node is among the best; then the first by name wins.
    pub node: Option<Text>,
    pub wait: WaitAnswer,
}

/// Everything that one cycle decided. Every [`NodeId`] in it belongs to its own `cluster`.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// The pod as it was judged: one that is placed has been taken off its node.
    pub pod: Arc<Pod>,
    /// The node that it was taken off.
    pub taken_from: Option<Text>,
    pub cluster: Cluster,
    pub profile: Arc<Profile>,
    pub nominees: Nominees,
    /// Why whynode cannot judge the pod at all.
    pub unmodelled: Option<Unmodelled>,

    pub pre_enqueues: Vec<Call>,
    pub filtering: Filtering,
    pub post_filters: Vec<Call>,
    pub preemption: Option<Preemption>,
    /// Filled even where the real scheduler would not score: see [`Cycle::shortcut`].
    pub scores: Scores,
    pub shortcut: Option<Shortcut>,
    /// Every node tied for first, by score or for preemption, in name order.
    pub best: Vec<NodeId>,
    pub chosen: Option<NodeId>,
    pub binding: Binding,

    /// How it would end if nothing held the pod at PreEnqueue.
    pub ungated: Outcome,
    /// kube-scheduler's own failure text. `None` also where a plugin that cannot tell would shape it.
    pub message: Option<String>,
}

/// Why the real scheduler would choose without scoring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    NominatedNode,
    OnlyFeasibleNode,
}

impl Cycle {
    pub fn outcome(&self) -> Outcome {
        match self.gate() {
            Some(_) => Outcome::Gated,
            None if self.unmodelled.is_some() => Outcome::Unknown,
            None => self.ungated,
        }
    }

    /// The outcome, or `Unknown` where a plugin that cannot tell could still hold a pod that fits.
    pub fn sure_outcome(&self) -> Outcome {
        let mut calls = self.pre_enqueues.iter().chain(&self.binding.calls);
        let may_hold =
            calls.any(|call| call.status.code() == Code::Unknown && call.point != Point::PostBind);
        if may_hold { self.outcome().min(Outcome::Unknown) } else { self.outcome() }
    }

    /// The PreEnqueue call that keeps the pod out of the queue.
    pub fn gate(&self) -> Option<&Call> {
        self.pre_enqueues.iter().find(|call| call.status.code().stops())
    }

    /// Whether the scheduler takes the pod off the queue untried, since it is being deleted.
    pub fn is_dropped(&self) -> bool {
        self.pod.metadata.is_terminating()
    }

    /// The node that the pod is bound to at the end.
    pub fn landing(&self) -> Option<&Text> {
        let is_bound = self.outcome() == Outcome::Schedulable && !self.is_dropped();
        self.chosen.filter(|_| is_bound).map(|node| self.node_name(node))
    }

    /// The node that preemption picked, with its victims.
    pub fn chosen_candidate(&self) -> Option<&Candidate> {
        self.preemption.as_ref()?.candidates.iter().find(|it| Some(it.node) == self.chosen)
    }

    pub fn context(&self) -> Context<'_> {
        Context { pod: &self.pod, cluster: &self.cluster }
    }

    pub fn node_name(&self, node: NodeId) -> &Text {
        &self.cluster.node(node).name
    }

    /// How many feasible nodes the real scheduler would score, if that is not all of them.
    pub fn sample(&self) -> Option<usize> {
        let wanted = self.profile.nodes_to_find(self.filtering.examined_count());
        (self.shortcut.is_none() && self.scores.nodes.len() > wanted).then_some(wanted)
    }

    /// Each plugin and point that cannot tell, with the cause.
    pub fn doubts(&self) -> impl Iterator<Item = (Point, &Slot, &Status)> {
        let filtering = &self.filtering;
        let calls =
            [&self.pre_enqueues, &filtering.pre_filters, &self.post_filters, &self.binding.calls];
        let once = calls.into_iter().flatten().map(|call| (call.point, &call.slot, &call.status));
        let filters = filtering
            .columns
            .iter()
            .flat_map(|it| it.statuses().map(|status| (Point::Filter, &it.slot, status)));
        let scores = self.scores.columns.iter().map(|it| (Point::Score, &it.slot, &it.status));
        filters.chain(scores).chain(once).filter(|(_, _, status)| status.code() == Code::Unknown)
    }

    pub(super) fn run(
        pod: Arc<Pod>,
        cluster: Cluster,
        profile: Arc<Profile>,
        nominees: Nominees,
        decisions: &Decisions,
    ) -> Self {
        let cx = Context { pod: &pod, cluster: &cluster };
        let links = profile
            .at(Point::Filter)
            .iter()
            .map(|slot| Link::new(slot, &profile, cx))
            .collect_vec();
        let mut cycle = Self {
            pod: pod.clone(),
            cluster: cluster.clone(),
            profile: profile.clone(),
            taken_from: None,
            unmodelled: None,
            pre_enqueues: pre_enqueue(&profile, cx),
            filtering: Filtering::run(&profile, &links, cx, &nominees),
            nominees,
            post_filters: Vec::new(),
            preemption: None,
            scores: Scores::default(),
            shortcut: None,
            best: Vec::new(),
            chosen: None,
            binding: Binding::default(),
            ungated: Outcome::Unschedulable,
            message: None,
        };
        let survivors = cycle.filtering.survivors().collect_vec();
        if !survivors.is_empty() {
            cycle.scores = Scores::run(&profile, cx, survivors);
        }
        (cycle.ungated, cycle.message) = cycle.conclude(&links, cx, decisions);
        cycle
    }

    pub(super) fn conclude(
        &mut self,
        links: &[Link<'_>],
        cx: Context<'_>,
        decisions: &Decisions,
    ) -> (Outcome, Option<String>) {
        if let Some(cause) = cx.cluster.gap(crate::model::Kind::Node) {
            self.unmodelled = Some(Unmodelled::NodesUnread(cause.to_owned()));
            return (Outcome::Unknown, None);
        }
        if cx.cluster.nodes().len() == 0 {
            return (
                Outcome::Unschedulable,
                Some("no nodes available to schedule pods".to_owned()),
            );
        }
        let nominated = cx.pod.nominated_node().and_then(|name| cx.cluster.node_id(name));
        if let Some(node) = nominated.filter(|&node| self.filtering.rejection(node).is_none()) {
            self.shortcut = Some(Shortcut::NominatedNode);
            return self.place(vec![node], cx, decisions);
        }
        if let Some(error) = self.filter_error() {
            return (Outcome::Error, Some(error));
        }
        match self.scores.nodes.len() {
            0 => return self.fail(links, cx, decisions),
            1 => self.shortcut = Some(Shortcut::OnlyFeasibleNode),
            _ => {
                if let Some(failed) =
                    self.scores.columns.iter().find(|column| column.status.code() == Code::Error)
                {
                    return (Outcome::Error, Some(failed.status.message()));
                }
            }
        }
        self.place(self.scores.leaders(), cx, decisions)
    }

    /// The scheduler reports whichever node's error comes first. Here that is the first by text.
    fn filter_error(&self) -> Option<String> {
        let errors =
            self.filtering.tally().filter(|(rejection, _)| rejection.status.code() == Code::Error);
        let texts = errors.map(|(error, _)| match self.filtering.barred {
            Some(_) => {
                format!("running PreFilter plugin \"{}\": {}", error.plugin, error.status.message())
            }
            None => error.filter_error(),
        });
        texts.min()
    }

    fn choose(&mut self, mut best: Vec<NodeId>, decisions: &Decisions) {
        best.sort_by_cached_key(|&node| self.cluster.name_order(node));
        let wished = decisions.node.as_ref().and_then(|name| self.cluster.node_id(name));
        self.chosen = wished.filter(|it| best.contains(it)).or(best.first().copied());
        self.best = best;
    }

    fn place(
        &mut self,
        best: Vec<NodeId>,
        cx: Context<'_>,
        decisions: &Decisions,
    ) -> (Outcome, Option<String>) {
        self.choose(best, decisions);
        let is_sure = match self.shortcut {
            Some(_) => {
                self.best.iter().all(|&node| self.filtering.standing(node) == Standing::Feasible)
            }
            None => self.filtering.feasible_count() > 0,
        };
        let Some(node) = self.chosen.filter(|_| is_sure) else { return (Outcome::Unknown, None) };
        let failure;
        (self.binding, failure) =
            Binding::run(&self.profile, cx, cx.cluster.node(node), decisions.wait);
        failure.map_or((Outcome::Schedulable, None), |(outcome, message)| (outcome, Some(message)))
    }

    fn fail(
        &mut self,
        links: &[Link<'_>],
        cx: Context<'_>,
        decisions: &Decisions,
    ) -> (Outcome, Option<String>) {
        let nodes = cx.cluster.nodes().len();
        let attempt = Attempt {
            cx,
            rejections: (0..nodes).map(|node| self.filtering.rejection(node)).collect(),
            pre_filtered: self.filtering.pre_filters.iter().map(|call| call.slot.name()).collect(),
            filters: links.iter().map(Link::as_prepared).collect(),
            nominees: &self.nominees,
        };
        let suffix;
        (self.post_filters, suffix, self.preemption) = post_filter(&attempt, &self.profile);
        let tied = self.preemption.iter().flat_map(|found| &found.candidates[..found.tied]);
        self.choose(tied.map(|candidate| candidate.node).collect(), decisions);

        let head = match &self.filtering.barred {
            Some(barred) => fit_error_saying(nodes, &barred.status.message()),
            None => fit_error(
                nodes,
                self.filtering.tally().map(|(rejection, count)| (&rejection.status, count)),
            ),
        };
        let message = if suffix.is_empty() { head } else { format!("{head} {suffix}") };
        let outcome = match self.chosen {
            None => Outcome::Unschedulable,
            Some(_) if self.filtering.has_doubts() => Outcome::Unknown,
            Some(_) => Outcome::Preempts,
        };
        (outcome, self.doubts().next().is_none().then_some(message))
    }
}

pub(super) fn pre_enqueue(profile: &Profile, cx: Context<'_>) -> Vec<Call> {
    let calls = profile.at(Point::PreEnqueue).iter().map(|slot| {
        let status =
            slot.blindness(Point::PreEnqueue, cx).unwrap_or_else(|| slot.plugin().pre_enqueue(cx));
        Call::new(Point::PreEnqueue, slot, status)
    });
    calls.take_while_inclusive(|call| !call.status.code().stops()).collect()
}

/// Runs the PostFilter plugins. Returns the calls, the suffix of the message and the last finding.
pub(super) fn post_filter(
    attempt: &Attempt<'_>,
    profile: &Profile,
) -> (Vec<Call>, String, Option<Preemption>) {
    let (mut calls, mut reasons, mut preemption) = (Vec::new(), Vec::new(), None);
    for slot in profile.at(Point::PostFilter) {
        let blind = slot.blindness(Point::PostFilter, attempt.cx).map(PostFilter::from);
        let answer = blind.unwrap_or_else(|| slot.plugin().post_filter(attempt));
        let goes_on = matches!(answer.status.code(), Code::Unschedulable | Code::Unknown);
        if !goes_on {
            reasons.clear();
        }
        reasons.extend(answer.status.reasons().map(str::to_owned));
        preemption = answer.preemption.or(preemption);
        calls.push(Call::new(Point::PostFilter, slot, answer.status));
        if !goes_on {
            break;
        }
    }
    (calls, reasons.join(", "), preemption)
}
