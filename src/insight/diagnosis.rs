//! A cycle in a few sentences.

use itertools::Itertools;

use super::{
    assessment::{Assessment, PodState},
    caveats,
    funnel::{FunnelStep, ranking, steps},
    margin::{Margin, why_not},
    preference::{self, Tense},
};
use crate::{
    advisors::Stage,
    cluster::NodeId,
    framework::{Code, Cycle, Inspector, Obstacle, Outcome, Shortcut},
    model::{Caveat, CaveatCode, PreemptionPolicy, Text},
    words,
};

/// The summary as two short lines.
#[derive(Clone, Debug)]
pub struct Gist {
    pub what: String,
    pub why: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The verdict and its culprit, in a sentence or two. It never names the pod, so replicas can share it.
    pub summary: String,
    /// `None` where the summary is short as it is.
    pub gist: Option<Gist>,
    /// Further causes, the most telling first.
    pub details: Vec<String>,
    /// What is valid in the pod and probably not meant.
    pub notices: Vec<String>,
    pub funnel: Vec<FunnelStep>,
    /// Every node: the best first, then the nearest misses.
    pub ranking: Vec<NodeId>,
    /// The nodes of `ranking` from this index on fail what the pod itself asked for.
    pub wanted: usize,
    pub caveats: Vec<Caveat>,
}

impl Diagnosis {
    pub fn of(cycle: &Cycle) -> Self {
        if let Some(node) = &cycle.taken_from {
            return Self::of_placed(
                cycle,
                node,
                Tense::Today,
                caveats::judged_from_today(cycle, node),
            );
        }
        let mut diagnosis = Self::of_pending(cycle, None);
        let node =
            cycle.chosen.filter(|_| cycle.outcome() == Outcome::Schedulable && !is_open(cycle));
        let missed =
            node.and_then(|it| preference::missed(cycle, &diagnosis.funnel, it, Tense::Present));
        if let Some(missed) = missed {
            diagnosis.details.push(missed.clone());
            diagnosis.gist = Some(Gist { what: diagnosis.summary.clone(), why: Some(missed) });
        }
        diagnosis
    }

    /// For a cycle that was run on the cluster as it was just before the pod was bound to `node`.
    pub fn at_bind(cycle: &Cycle, node: &Text) -> Self {
        let text = "Judged from the cluster as it was just before the bind.";
        Self::of_placed(cycle, node, Tense::Past, Caveat::new(CaveatCode::AlreadyPlaced, text))
    }

    /// Leads with what the advisors have found, which matters more than the scheduler's view.
    /// An autoscaler's answer has a line of its own, after the scheduler's.
    /// `is_created` is false for the pod that an owner would make next.
    pub fn with_assessment(
        mut self,
        assessment: &Assessment,
        cycle: &Cycle,
        is_created: bool,
    ) -> Self {
        let advice = &assessment.advice;
        let is_in_doubt =
            assessment.state == PodState::Unknown && cycle.outcome() == Outcome::Schedulable;
        if let Some(doubt) =
            assessment.cause.as_ref().filter(|_| is_in_doubt && advice.causes.is_empty())
        {
            self.summary =
                format!("Cannot tell. {} By whynode's rules: {}", doubt.summary(), self.summary);
            self.gist = None;
        }
        let causes = advice.causes.iter().filter(|cause| cause.stage() != Stage::Provision);
        let leading = causes.clone().next();
        let mut lines =
            causes.flat_map(|cause| std::iter::once(cause.summary()).chain(cause.details()));
        let label = if is_created { "By the scheduler's rules" } else { "Once created" };
        match lines.next() {
            Some(root) => {
                self.details = lines.collect();
                let what = leading.and_then(|it| it.gist()).unwrap_or_else(|| root.clone());
                self.gist = Some(Gist { what, why: self.details.first().cloned() });
                self.details
                    .push(format!("{label}: {}", std::mem::replace(&mut self.summary, root)));
            }
            None if !is_created => {
                (self.summary, self.gist) = (format!("{label}: {}", self.summary), None)
            }
            None => {}
        }
        let notes = advice
            .notes
            .iter()
            .flat_map(|note| std::iter::once(note.summary()).chain(note.details()));
        self.notices.splice(..0, notes);
        self
    }

    /// `actual` is the node that the pod is on, if any.
    fn of_pending(cycle: &Cycle, actual: Option<NodeId>) -> Self {
        let inspector = Inspector::new(cycle);
        let (mut ranking, wanted) = ranking(cycle, &inspector);
        let funnel = steps(cycle, ranking.clone());
        // The node that the verdict names leads, even if one cause makes it fail two filters.
        let closest = funnel.last().filter(|it| it.remaining == 0 && cycle.best.is_empty());
        if let Some(place) = closest.and_then(|it| ranking.iter().position(|n| *n == it.dropped[0]))
        {
            ranking[..=place].rotate_right(1);
        }
        let margin = ranking
            .iter()
            .next_tuple()
            .and_then(|(&first, &second)| Margin::between(cycle, first, second));
        let narrator = Narrator {
            cycle,
            inspector: &inspector,
            funnel: &funnel,
            margin: margin.as_ref(),
            actual,
        };
        let (summary, details) = narrator.tell();
        Self {
            summary,
            gist: narrator.gated().or_else(|| narrator.gist()).filter(|_| actual.is_none()),
            details,
            notices: inspector.notices(),
            funnel,
            ranking,
            wanted,
            caveats: caveats::of(cycle),
        }
    }

    fn of_placed(cycle: &Cycle, node: &Text, tense: Tense, caveat: Caveat) -> Self {
        let actual = cycle.cluster.node_id(node);
        let mut diagnosis = Self::of_pending(cycle, actual);
        if let Some(cause) = cycle.unmodelled.as_ref().filter(|it| it.bypasses_scheduler()) {
            return Self {
                summary: format!("On {node}: {cause}."),
                caveats: Vec::new(),
                ..diagnosis
            };
        }
        diagnosis.caveats.insert(0, caveat);
        let when = if tense == Tense::Past { "At the time" } else { "Today" };
        let is_best = cycle.outcome() == Outcome::Schedulable
            && actual.is_some_and(|it| cycle.best.contains(&it));
        let judged = std::mem::take(&mut diagnosis.summary);
        diagnosis.summary = match actual.filter(|_| cycle.unmodelled.is_none()) {
            Some(_) if is_best && cycle.best.len() == 1 && !is_open(cycle) => judged,
            Some(_) if is_best && !is_open(cycle) => {
                format!("Placed on {node}, one of {} nodes that tie for first.", cycle.best.len())
            }
            Some(actual) if !is_best => {
                diagnosis.details.insert(0, format!("As a new pod: {judged}"));
                format!("Placed on {node}. {when}, {}", why_not(cycle, actual).headline)
            }
            _ => format!("Placed on {node}. {judged}"),
        };
        let actual = actual.filter(|_| cycle.unmodelled.is_none());
        let missed = actual.and_then(|it| preference::missed(cycle, &diagnosis.funnel, it, tense));
        diagnosis.gist = missed.map(|what| {
            let placed = std::mem::take(&mut diagnosis.summary);
            diagnosis.summary = format!("{what} {placed}");
            Gist { what, why: Some(placed) }
        });
        diagnosis
    }
}

/// Whether scores that whynode cannot tell decide among the nodes that fit.
fn is_open(cycle: &Cycle) -> bool {
    cycle.shortcut.is_none() && cycle.scores.unknown().next().is_some()
}

struct Narrator<'a, 'c> {
    cycle: &'a Cycle,
    inspector: &'a Inspector<'c>,
    funnel: &'a [FunnelStep],
    margin: Option<&'a Margin>,
    actual: Option<NodeId>,
}

/// A summary and its details.
type Story = (String, Vec<String>);

impl Narrator<'_, '_> {
    fn tell(&self) -> Story {
        let cycle = self.cycle;
        let (summary, mut details) = match (&cycle.unmodelled, cycle.ungated) {
            (Some(cause), _) => (format!("Cannot tell: {cause}."), self.culprits(self.funnel)),
            (None, Outcome::Unknown) => self.doubt(),
            (None, Outcome::Schedulable) => self.placement(),
            (None, Outcome::Preempts) => self.eviction(),
            (None, _) if cycle.chosen.is_some() => self.binding_failure(),
            (None, Outcome::Error) => self.error(),
            (None, _) => self.rejection(),
        };
        if cycle.pod.metadata.is_terminating() && cycle.taken_from.is_none() {
            details.insert(
                0,
                "The pod is being deleted, so the scheduler will not try it.".to_owned(),
            );
        }
        let Some(gate) = cycle.gate() else { return (summary, details) };
        details.insert(0, format!("Once released: {summary}"));
        (
            format!(
                "Gated. {} keeps it out of the queue: {}.",
                gate.slot.name(),
                gate.status.message()
            ),
            details,
        )
    }

    fn gated(&self) -> Option<Gist> {
        let (cycle, gate) = (self.cycle, self.cycle.gate()?);
        let names = cycle.pod.spec.scheduling_gates.iter().map(|it| &it.name).collect_vec();
        let what = match names.len() {
            0 => format!(
                "{} keeps it out of the queue: {}.",
                gate.slot.name(),
                gate.status.message()
            ),
            1 => format!("It waits for the scheduling gate {}.", names[0]),
            _ => format!("It waits for the scheduling gates {}.", words::list(names, 3)),
        };
        let why = match cycle.ungated {
            _ if cycle.unmodelled.is_some() => None,
            Outcome::Schedulable => {
                Some(format!("fits on {}", words::count(cycle.filtering.feasible_count(), "node")))
            }
            Outcome::Preempts => Some("fits by evicting others".to_owned()),
            Outcome::Unschedulable => Some("finds no node as things are".to_owned()),
            _ => None,
        };
        Some(Gist { what, why: why.map(|it| format!("Once released, it {it}.")) })
    }

    /// For a pod that no node takes as it is.
    fn gist(&self) -> Option<Gist> {
        let cycle = self.cycle;
        let (last, earlier) = self.funnel.split_last().filter(|(last, _)| last.remaining == 0)?;
        let (plugin, nodes) = (&last.plugin, &last.dropped);
        let culprit =
            || self.inspector.gist(plugin, nodes).or_else(|| self.inspector.culprit(plugin, nodes));
        match (cycle.outcome(), cycle.chosen_candidate()) {
            (Outcome::Preempts, Some(chosen)) => {
                let (node, priority) = (cycle.node_name(chosen.node), cycle.pod.priority());
                let victims = words::count(chosen.victims().len(), "pod");
                let budget = chosen.victims().find_map(|it| it.violates);
                let budget =
                    budget.map(|it| format!(", breaking the budget {it}")).unwrap_or_default();
                let what = format!(
                    "With priority {priority}, it fits on {node} by evicting {victims}{budget}."
                );
                Some(Gist { what, why: culprit() })
            }
            (Outcome::Unschedulable, _) => {
                let what = self.with_context(culprit()?, last, earlier);
                if let Some(wait) = self.wait_for_victims() {
                    return Some(Gist { what: wait.to_owned(), why: Some(what) });
                }
                let narrowed = self.narrowed(last, earlier);
                let why = narrowed.strip_suffix(' ').filter(|_| nodes.len() > 1);
                Some(Gist { what, why: why.map(str::to_owned) })
            }
            _ => None,
        }
    }

    /// A sentence for each stage, the last stage first.
    fn culprits(&self, stages: &[FunnelStep]) -> Vec<String> {
        let sentence = |stage: &FunnelStep| {
            let culprit = self.inspector.culprit(&stage.plugin, &stage.dropped)?;
            Some(format!(
                "{} rules out {}: {culprit}",
                stage.plugin,
                words::count(stage.dropped.len(), "node")
            ))
        };
        stages.iter().rev().filter_map(sentence).collect()
    }

    /// A tie that the pod's own rules do not show, such as its volume's zone, is half of the cause.
    fn with_context(&self, culprit: String, last: &FunnelStep, earlier: &[FunnelStep]) -> String {
        let tie = |stage: &FunnelStep| {
            let column = self.cycle.filtering.column(&stage.plugin)?;
            column.slot.registration().ties_to_place.then_some(())?;
            let leaves_any = column.statuses().any(|it| it.passes());
            self.inspector.gist(&stage.plugin, &stage.dropped).filter(|_| leaves_any)
        };
        let is_one = last.dropped.len() == 1;
        match earlier.iter().find_map(|it| Some((&it.plugin, tie(it)?))) {
            Some((_, tie)) if !is_one => format!("{tie} {culprit}"),
            Some((_, tie)) if earlier.len() == 1 => format!("{tie} One node is left. {culprit}"),
            Some((plugin, tie)) => {
                let others = self.checks(earlier.iter().filter(|it| it.plugin != *plugin));
                format!("{tie} One node passes that and {others}. {culprit}")
            }
            None if earlier.is_empty() => culprit,
            None if tie(last).is_some() => {
                format!("{culprit} No node there passes {}.", self.checks(earlier))
            }
            None if is_one => format!("One node passes {}. {culprit}", self.checks(earlier)),
            None => culprit,
        }
    }

    /// Where the pod is nominated, and preemption holds back until its victims are gone.
    fn wait_for_victims(&self) -> Option<&str> {
        let (pod, found) = (&self.cycle.pod, self.cycle.preemption.as_ref()?);
        let may_evict = pod.spec.preemption_policy != Some(PreemptionPolicy::Never);
        let has_searched = found.is_fruitless || !found.obstacles.is_empty();
        (pod.nominated_node().is_some() && may_evict && !has_searched)
            .then_some(&found.evidence.headline)
    }

    /// `the selector and taint checks`.
    fn checks<'s>(&self, stages: impl IntoIterator<Item = &'s FunnelStep>) -> String {
        let topic = |stage: &FunnelStep| {
            Some(self.cycle.filtering.column(&stage.plugin)?.slot.registration().topic())
        };
        let topics = stages.into_iter().filter_map(topic).unique().collect_vec();
        format!("the {} check{}", words::list(&topics, 4), if topics.len() == 1 { "" } else { "s" })
    }

    /// How many nodes come as far as the last filter, with a space after it.
    fn narrowed(&self, last: &FunnelStep, earlier: &[FunnelStep]) -> String {
        let (cycle, filters) = (self.cycle, self.checks(earlier));
        let (all, left) = (cycle.cluster.nodes().len(), last.dropped.len());
        match left {
            _ if earlier.is_empty() => String::new(),
            1 => format!(
                "Of {all} nodes, only {} passes {filters}. ",
                cycle.node_name(last.dropped[0])
            ),
            _ => format!("Of {all} nodes, {left} pass {filters}. "),
        }
    }

    fn rejection(&self) -> Story {
        let cycle = self.cycle;
        let Some((last, earlier)) = self.funnel.split_last() else {
            return ("Unschedulable. The cluster has no nodes.".to_owned(), Vec::new());
        };
        let narrowed = self.narrowed(last, earlier);
        let culprit = self.inspector.culprit(&last.plugin, &last.dropped).unwrap_or_default();
        let mut details = self.culprits(earlier);
        if let Some(found) = &cycle.preemption {
            let holds_back = cycle.pod.nominated_node().is_some()
                || cycle.pod.spec.preemption_policy == Some(PreemptionPolicy::Never);
            if holds_back {
                details.insert(0, found.evidence.headline.clone());
            } else if cycle.pod.priority() > 0
                || found.obstacles.iter().any(|(_, it)| !matches!(it, Obstacle::NoVictims))
            {
                details.push(found.evidence.headline.clone());
            }
        }
        let alternative = self.alternative(last, earlier).unwrap_or_default();
        (format!("Unschedulable. {narrowed}{culprit}{alternative}"), details)
    }

    /// Where the last nodes are out of reach for good, one that fails a single earlier check matters more.
    fn alternative(&self, last: &FunnelStep, earlier: &[FunnelStep]) -> Option<String> {
        let columns = &self.cycle.filtering.columns;
        let stops = |node| columns.iter().filter(move |it| it.status(node).code().stops());
        let is_hopeless = self.inspector.distance(&last.plugin, last.dropped[0]) > 1.0;
        let nodes = earlier.iter().filter(|_| is_hopeless).flat_map(|stage| &stage.dropped);
        let mut misses = nodes.filter_map(|&node| Some((node, stops(node).exactly_one().ok()?)));
        let (node, column) = misses.find(|(_, it)| !it.slot.registration().states_intent)?;
        let (node, topic) = (self.cycle.node_name(node), column.slot.registration().topic());
        Some(format!(" {node} fails only the {topic} check."))
    }

    fn eviction(&self) -> Story {
        let (Some(found), Some(chosen)) = (&self.cycle.preemption, self.cycle.chosen_candidate())
        else {
            return self.rejection();
        };
        let victims = chosen.victims().map(|victim| {
            let budget = victim
                .violates
                .map_or_else(String::new, |name| format!(", breaking the budget {name}"));
            format!("{} (priority {}{budget})", victim.pod.key(), victim.pod.priority())
        });
        let (node, victims, priority) =
            (self.cycle.node_name(chosen.node), words::list(victims, 3), self.cycle.pod.priority());
        let details =
            std::iter::once(found.evidence.headline.clone()).chain(self.culprits(self.funnel));
        (
            format!("Preempts. With priority {priority}, it fits on {node} by evicting {victims}."),
            details.collect(),
        )
    }

    fn placement(&self) -> Story {
        let cycle = self.cycle;
        let winner = words::list(cycle.chosen.map(|node| cycle.node_name(node)), 1);
        let rejections = self.culprits(self.funnel);
        if is_open(cycle) {
            let (count, unknown) = (
                words::count(cycle.scores.nodes.len(), "node"),
                cycle.scores.unknown().map(|it| it.slot.name()),
            );
            let summary = format!(
                "Fits on {count}. Which one wins depends on {}, which whynode cannot judge.",
                words::list(unknown, 3)
            );
            let best = words::list(cycle.best.iter().map(|&node| cycle.node_name(node)), 3);
            let rest = (cycle.best.len() < cycle.scores.nodes.len())
                .then(|| format!("The other scores favour {best}."));
            return (summary, rest.into_iter().chain(rejections).collect());
        }
        let lands = match self.actual {
            Some(node) if cycle.best == [node] => "Placed",
            _ if cycle.profile.is_estimate && cycle.shortcut.is_none() => "Probably lands",
            _ => "Lands",
        };
        let Some(margin) = self.margin.filter(|_| cycle.shortcut.is_none()) else {
            let why = if cycle.shortcut == Some(Shortcut::NominatedNode) {
                "its nominated node"
            } else {
                "the only node that fits"
            };
            return (format!("{lands} on {winner}, {why}."), rejections);
        };
        if cycle.best.len() > 1 {
            let (tied, total) = (
                cycle.best.iter().map(|&node| cycle.node_name(node)),
                cycle.scores.total(margin.winner).unwrap_or(0),
            );
            return (
                format!(
                    "{lands} on any one of {}, which tie at {total} points.",
                    words::list(tied, 3)
                ),
                rejections,
            );
        }
        let (lead, second) =
            (words::count(margin.lead as usize, "point"), cycle.node_name(margin.other));
        let details = margin.reasons(cycle, self.inspector).into_iter().chain(rejections);
        (
            format!("{lands} on {winner}, {lead} ahead of {second}; {}.", margin.decision()),
            details.collect(),
        )
    }

    fn binding_failure(&self) -> Story {
        let cycle = self.cycle;
        let failed = cycle.binding.calls.iter().rfind(|call| call.status.code().stops());
        let Some((call, node)) = failed.zip(cycle.chosen) else { return self.rejection() };
        let verb = if call.status.code().is_rejection() { "rejects the pod" } else { "fails" };
        let (node, plugin, point) = (cycle.node_name(node), call.slot.name(), call.point);
        let reasons = Some(call.status.message())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| call.status.code().to_string());
        (
            format!("Not placed. {node} is chosen, but {plugin} {verb} at {point}: {reasons}."),
            Vec::new(),
        )
    }

    fn error(&self) -> Story {
        let cycle = self.cycle;
        let failed = (0..cycle.cluster.nodes().len())
            .filter_map(|node| Some((node, cycle.filtering.rejection(node)?)));
        let first = failed
            .filter(|(_, it)| it.status.code() == Code::Error)
            .min_by_key(|&(node, _)| cycle.node_name(node));
        let message = cycle.message.clone().unwrap_or_default();
        match first {
            Some((node, error)) => {
                let headline = self.inspector.filter(&error.plugin, node).headline;
                (
                    format!(
                        "Error. {} fails, which ends the attempt for every node. {headline}",
                        error.plugin
                    ),
                    Vec::new(),
                )
            }
            None => (format!("Error. The attempt fails: {message}."), Vec::new()),
        }
    }

    fn doubt(&self) -> Story {
        let cycle = self.cycle;
        let doubt = cycle.doubts().next().map(|(_, slot, status)| {
            format!("{} cannot be judged: {}", slot.name(), status.message())
        });
        let rest = match cycle.scores.nodes.len() {
            0 => "No node fits as it is, and preemption may help".to_owned(),
            left => format!(
                "No other filter rejects {left} of {}",
                words::count(cycle.cluster.nodes().len(), "node")
            ),
        };
        (format!("Cannot tell. {}. {rest}.", doubt.unwrap_or_default()), self.culprits(self.funnel))
    }
}
