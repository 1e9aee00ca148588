//! A finished cycle, read back as the steps that the real scheduler would take.
//!
//! A cycle holds more than the scheduler computes: every filter on every node, and scores that it
//! would not ask for. The trace keeps to the real order and its short cuts, and evaluates nothing.

use itertools::Itertools;

use super::{
    Call, Code, Cycle, Outcome, Point, ScoreColumn, Shortcut, Slot, Standing, Status, scoring,
};
use crate::{cluster::NodeId, words};

/// One plugin at one point.
#[derive(Clone, Debug)]
pub struct Step {
    pub point: Point,
    /// `None` where the scheduler itself acts, or the point has no plugins.
    pub slot: Option<Slot>,
    /// `None` if the cycle never gets here. At Filter it is the gravest, then the commonest.
    pub status: Option<Status>,
    /// What happened, as a clause.
    pub note: String,
    /// For a filter that was called, the note without the number of nodes that it was called on.
    pub filter_result: Option<String>,
    /// The nodes that leave the running here.
    pub dropped: Vec<NodeId>,
    /// How many are still in it afterwards.
    pub remaining: usize,
    pub question: Option<Decision>,
}

/// What the real scheduler leaves to chance or to the outside world at a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Which of [`Cycle::best`]?
    Tie,
    /// How does the wait at Permit end?
    Wait,
}

impl Step {
    pub fn plugin(&self) -> Option<&str> {
        self.slot.as_ref().map(Slot::name)
    }

    pub fn code(&self) -> Option<Code> {
        self.status.as_ref().map(Status::code)
    }

    pub fn is_reached(&self) -> bool {
        self.status.is_some()
    }

    /// Whether its plugin turns down the pod or a node, or fails.
    pub fn objects(&self) -> bool {
        let is_refusal = self.code().is_some_and(|code| code.stops() && code != Code::Wait);
        self.slot.is_some() && (is_refusal || !self.dropped.is_empty())
    }
}

impl Cycle {
    /// Every plugin at every point in order, with those that are never reached.
    pub fn steps(&self) -> Vec<Step> {
        let running = (0..self.cluster.nodes().len()).collect();
        let mut trace = Trace { cycle: self, steps: Vec::new(), running };
        if trace.queue() && trace.search() {
            if trace.running.is_empty() {
                trace.post_filter();
            } else if trace.score() {
                trace.select();
                trace.bind();
            }
        }
        trace.with_unreached()
    }
}

/// The methods that return a `bool` say whether the cycle goes on.
struct Trace<'a> {
    cycle: &'a Cycle,
    steps: Vec<Step>,
    running: Vec<NodeId>,
}

impl Trace<'_> {
    fn push(&mut self, point: Point, slot: Option<&Slot>, status: Status, note: impl Into<String>) {
        self.steps.push(Step {
            point,
            slot: slot.cloned(),
            status: Some(status),
            note: note.into(),
            filter_result: None,
            dropped: Vec::new(),
            remaining: self.running.len(),
            question: None,
        });
    }

    fn push_call(&mut self, call: &Call) {
        let note = match (&call.note, call.status.message()) {
            (Some(note), message) if message.is_empty() => note.clone(),
            (Some(note), message) => format!("{note}: {message}"),
            (None, message) if message.is_empty() => plain_note(call).to_owned(),
            (None, message) => message,
        };
        self.push(call.point, Some(&call.slot), call.status.clone(), note);
    }

    /// Marks a point that the cycle passes through, if nothing runs there.
    fn pass_through(&mut self, point: Point) {
        if self.steps.last().is_none_or(|last| last.point < point) {
            self.push(point, None, Status::SUCCESS, "no plugin runs here");
        }
    }

    /// Takes nodes out of the running at the last step.
    fn drop_where(&mut self, is_dropped: impl Fn(NodeId) -> bool) {
        if let Some(step) = self.steps.last_mut() {
            step.dropped.extend(self.running.extract_if(.., |&mut node| is_dropped(node)));
            step.remaining = self.running.len();
        }
    }

    fn ask(&mut self, question: Decision) {
        if let Some(step) = self.steps.last_mut() {
            step.question = Some(question);
        }
    }

    fn queue(&mut self) -> bool {
        let cycle = self.cycle;
        cycle.pre_enqueues.iter().for_each(|call| self.push_call(call));
        self.pass_through(Point::PreEnqueue);
        if cycle.gate().is_some() {
            return false;
        }
        let (status, note) = match &cycle.unmodelled {
            Some(cause) => (Status::unknown(cause.to_string()), cause.to_string()),
            None if cycle.is_dropped() => {
                (Status::SKIP, "the pod is being deleted, so it is not tried".to_owned())
            }
            None if self.running.is_empty() => {
                let message = cycle.message.clone().unwrap_or_default();
                (Status::unresolvable(message.clone()), message)
            }
            None => {
                let note = format!("takes its turn, at priority {}", cycle.pod.priority());
                let sorter = cycle.profile.at(Point::QueueSort).first();
                self.push(Point::QueueSort, sorter, Status::SUCCESS, note);
                return true;
            }
        };
        self.push(Point::QueueSort, None, status, note);
        false
    }

    fn search(&mut self) -> bool {
        self.pre_filter();
        if self.cycle.filtering.barred.is_none() {
            self.filter();
        }
        self.steps.iter().all(|step| step.slot.is_none() || step.code() != Some(Code::Error))
    }

    fn pre_filter(&mut self) {
        let filtering = &self.cycle.filtering;
        for call in &filtering.pre_filters {
            match filtering.barred.as_ref().filter(|barred| barred.plugin == call.slot.name()) {
                Some(barred) => {
                    self.push_call(&Call { status: barred.status.clone(), ..call.clone() });
                    self.drop_where(|_| true);
                }
                None => {
                    self.push_call(call);
                    self.drop_where(|node| {
                        matches!(filtering.standing(node), Standing::LeftOut(_))
                            && filtering
                                .rejection(node)
                                .is_some_and(|it| it.plugin == call.slot.name())
                    });
                }
            }
        }
        self.pass_through(Point::PreFilter);
    }

    fn filter(&mut self) {
        let filtering = &self.cycle.filtering;
        self.try_nominated();
        for column in &filtering.columns {
            if self.running.is_empty() {
                break;
            }
            let rejection =
                |node| filtering.rejection(node).filter(|it| it.plugin == column.slot.name());
            let verdicts = self.running.iter().filter_map(|&node| match rejection(node) {
                Some(rejection) => Some(&rejection.status),
                None => Some(column.status(node)).filter(|it| it.code() == Code::Unknown),
            });
            let gravest = verdicts.counts().into_iter().max_by_key(|(status, count)| {
                let code = status.code();
                (code == Code::Error, code != Code::Unknown, *count, status.message(), code as u8)
            });
            let rejected = self.running.iter().filter_map(|&node| rejection(node)).collect_vec();
            let called = format!("called on {}", words::count(self.running.len(), "node"));
            let mut result = None;
            let mut ran = |text: String| format!("{called}, {}", result.insert(text));
            let (status, note) = match gravest {
                None if column.is_skipped() => (Status::SKIP, "skipped at PreFilter".to_owned()),
                None => (Status::SUCCESS, ran("drops none".to_owned())),
                Some((status, _)) if rejected.is_empty() => (status.clone(), status.message()),
                Some((status, count)) => {
                    let mostly = if count < rejected.len() {
                        format!("{count} for ")
                    } else {
                        String::new()
                    };
                    let (dropped, reason) = (rejected.len(), status.message());
                    let because =
                        if reason.is_empty() { reason } else { format!(": {mostly}{reason}") };
                    (status.clone(), ran(format!("drops {dropped}{because}")))
                }
            };
            self.push(Point::Filter, Some(&column.slot), status, note);
            if let Some(step) = self.steps.last_mut() {
                step.filter_result = result;
            }
            self.drop_where(|node| rejection(node).is_some());
        }
        self.pass_through(Point::Filter);
    }

    fn try_nominated(&mut self) {
        let cycle = self.cycle;
        let Some(name) = cycle.pod.nominated_node() else { return };
        let Some(nominated) = cycle.cluster.node_id(name) else { return };
        match cycle.filtering.rejection(nominated) {
            None => {
                let note = format!("tries its nominated node {name} first, and needs no other");
                self.push(Point::Filter, None, Status::SUCCESS, note);
                self.drop_where(|node| node != nominated);
            }
            Some(rejection) => {
                let note = format!(
                    "its nominated node {name} fails {}, so all are tried",
                    rejection.plugin
                );
                self.push(Point::Filter, None, rejection.status.clone(), note);
            }
        }
    }

    fn post_filter(&mut self) {
        let cycle = self.cycle;
        for call in &cycle.post_filters {
            match cycle.chosen_candidate().filter(|_| call.status.code() == Code::Success) {
                Some(candidate) => {
                    let victims = words::list(candidate.victims().map(|it| it.pod.key()), 2);
                    let (node, tie) = (cycle.node_name(candidate.node), self.tie());
                    let note = Some(format!("nominates {node}{tie}, and evicts {victims}"));
                    self.push_call(&Call { note, ..call.clone() });
                    self.ask_about_tie();
                }
                None => self.push_call(call),
            }
        }
        self.pass_through(Point::PostFilter);
    }

    fn score(&mut self) -> bool {
        let cycle = self.cycle;
        if cycle.shortcut.is_some() {
            return true;
        }
        for slot in cycle.profile.at(Point::PreScore) {
            let status = match cycle.scores.columns.iter().find(|it| it.slot.name() == slot.name())
            {
                Some(column) if column.failed_at > Some(Point::PreScore) => Status::SUCCESS,
                Some(column) => column.status.clone(),
                None => self.pre_score_alone(slot),
            };
            let has_failed = status.code() == Code::Error;
            self.push_call(&Call::new(Point::PreScore, slot, status));
            if has_failed && cycle.outcome() == Outcome::Error {
                return false;
            }
        }
        self.pass_through(Point::PreScore);
        for point in [Point::Score, Point::NormalizeScore] {
            for column in &cycle.scores.columns {
                let status = match column.failed_at {
                    Some(failure) if failure > point => Status::SUCCESS,
                    _ => column.status.clone(),
                };
                let has_failed = status.code() == Code::Error;
                let note = column.counts().then(|| score_note(column, point));
                self.push_call(&Call { note, ..Call::new(point, &column.slot, status) });
                if has_failed {
                    return false;
                }
            }
            self.pass_through(point);
        }
        true
    }

    /// A cycle has no column for a plugin whose Score is off.
    fn pre_score_alone(&self, slot: &Slot) -> Status {
        let cycle = self.cycle;
        let nodes = self.running.iter().map(|&node| cycle.cluster.node(node)).collect_vec();
        scoring::prepare(slot, &cycle.profile, cycle.context(), &nodes).err().unwrap_or_default()
    }

    fn select(&mut self) {
        let cycle = self.cycle;
        let Some(chosen) = cycle.chosen.filter(|_| cycle.outcome() != Outcome::Unknown) else {
            let cause = "cannot tell whether any node passes every filter";
            return self.push(Point::Select, None, Status::unknown(cause), cause);
        };
        let (name, tie) = (cycle.node_name(chosen), self.tie());
        let note = match (cycle.shortcut, cycle.scores.total(chosen)) {
            (Some(Shortcut::NominatedNode), _) => {
                format!("takes its nominated node {name}, unscored")
            }
            (None, Some(total)) => format!("takes {name}{tie} with {total} points"),
            _ => format!("takes {name}, the only feasible node, unscored"),
        };
        self.push(Point::Select, None, Status::SUCCESS, note);
        self.drop_where(|node| node != chosen);
        self.ask_about_tie();
    }

    fn tie(&self) -> String {
        match self.cycle.best.len() {
            ..2 => String::new(),
            tied => format!(" (one of {tied} tied)"),
        }
    }

    fn ask_about_tie(&mut self) {
        if self.cycle.best.len() > 1 {
            self.ask(Decision::Tie);
        }
    }

    fn bind(&mut self) {
        let (calls, outcome) = (&self.cycle.binding.calls, self.cycle.outcome());
        let last = match calls.iter().rfind(|call| call.point != Point::Unreserve) {
            _ if outcome == Outcome::Schedulable => Point::PostBind,
            Some(failure) => failure.point,
            None => return,
        };
        // A later plugin's rejection can end a wait before anyone answers it.
        let permits = calls.iter().filter(|call| call.point == Point::Permit);
        let awaits_answer = !permits.map(|call| call.slot.name()).all_unique();
        for point in Point::IN_ORDER.into_iter().filter(|it| (Point::Reserve..=last).contains(it)) {
            for call in calls.iter().filter(|call| call.point == point) {
                self.push_call(call);
                if awaits_answer && call.status.code() == Code::Wait {
                    self.ask(Decision::Wait);
                }
            }
            self.pass_through(point);
        }
        if last < Point::PostBind {
            self.drop_where(|_| true);
            let rollback = calls.iter().filter(|call| call.point == Point::Unreserve);
            rollback.for_each(|call| self.push_call(call));
            self.pass_through(Point::Unreserve);
        }
    }

    fn with_unreached(self) -> Vec<Step> {
        let (mut all, mut reached) = (Vec::<Step>::new(), self.steps.into_iter().peekable());
        for point in Point::IN_ORDER {
            let start = all.len();
            all.extend(reached.peeking_take_while(|step| step.point == point));
            let listed = match point {
                Point::Unreserve => continue,
                Point::NormalizeScore => self.cycle.profile.at(Point::Score),
                _ => self.cycle.profile.at(point),
            };
            let has_run =
                |slot: &&Slot| all[start..].iter().any(|it| it.plugin() == Some(slot.name()));
            let mut missed = listed.iter().filter(|slot| !has_run(slot)).map(Some).collect_vec();
            if missed.is_empty() && all.len() == start {
                missed.push(None);
            }
            let remaining = all.last().map_or(0, |step| step.remaining);
            all.extend(missed.into_iter().map(|slot| Step {
                point,
                slot: slot.cloned(),
                status: None,
                note: "not reached".to_owned(),
                dropped: Vec::new(),
                remaining,
                filter_result: None,
                question: None,
            }));
        }
        all
    }
}

fn score_note(column: &ScoreColumn, point: Point) -> String {
    let span = |scores: &[i64]| match scores.iter().minmax().into_option() {
        Some((least, most)) if least < most => format!("{least} to {most}"),
        both => format!("{} on every node", both.map_or(0, |(least, _)| *least)),
    };
    if point == Point::Score {
        return format!("raw {}", span(&column.raw));
    }
    let how = match (column.slot.mirrored, column.raw == column.normalized) {
        (true, _) => "reversed to",
        (false, true) => "stays",
        (false, false) => "becomes",
    };
    format!("{how} {}, × weight {}", span(&column.normalized), column.slot.weight)
}

/// For a call that gave neither a reason nor a note.
fn plain_note(call: &Call) -> &'static str {
    match (call.point, call.status.code()) {
        (Point::PreFilter, Code::Skip) => "nothing to check for this pod",
        (Point::PreScore, Code::Skip) => "nothing to score for this pod",
        (Point::Score | Point::NormalizeScore, Code::Skip) => "skipped at PreScore",
        (Point::Bind, Code::Skip) => "leaves the pod to the next binder",
        (Point::PostFilter, Code::Unschedulable) => "cannot help",
        (Point::PreEnqueue, Code::Success) => "lets the pod into the queue",
        (Point::PreFilter, Code::Success) => "prepares its filter",
        (Point::PreScore, Code::Success) => "prepares its score",
        (Point::Bind, Code::Success) => "binds the pod, in this dry run only",
        (Point::PostBind, _) => "is told of the binding",
        (Point::Unreserve, _) => "rolls back what it reserved",
        (_, Code::Success) => "has no objection",
        _ => "gives no reason",
    }
}
