//! A fix, as the renderers get it.

use std::{fmt, sync::Arc};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::step::{FixStep, joined};
use crate::{
    cluster::Change,
    framework::{Cycle, Harm, Outcome, RemedyKind},
    model::{PodSpec, Shared, Text},
    words,
};

/// A change that was tried, and that let the pod in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Fix {
    /// What to do, for people; it may be reworded.
    pub summary: String,
    /// The most intrusive thing that it changes.
    pub kind: RemedyKind,
    /// What could go wrong.
    pub risk: Option<String>,
    /// In the order in which to take them.
    pub steps: Vec<FixStep>,
    /// Where the pod then lands: every node tied for first.
    #[schemars(with = "Vec<String>")]
    pub best: Arc<[Text]>,
    /// Null unless replicas of the pod wait too.
    pub replicas: Option<ReplicaRoom>,
    /// False where whynode cannot model its effect.
    pub tried: bool,
    #[serde(skip)]
    pub harm: Harm,
    /// The cluster after the steps, with the pod still to be placed.
    #[serde(skip)]
    pub changes: Vec<Change>,
    /// Set where the steps differ from one replica to the next.
    #[serde(skip)]
    pub(super) per_pod: Option<SpecChange>,
}

/// A pod's new spec, with the steps before and after those that deliver it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SpecChange {
    pub before: Vec<FixStep>,
    pub spec: Shared<PodSpec>,
    pub after: Vec<FixStep>,
}

/// How the waiting replicas fare under a fix, placed one after another beside the pods that run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaRoom {
    /// The pod and those like it.
    pub waiting: usize,
    /// How many of them got a node.
    pub placed: usize,
    /// Whether whynode stopped while they still fitted.
    pub cut_short: bool,
}

impl Fix {
    /// A fix for any object. The caller has tried it, and fills in `best` and `changes` if it can.
    pub fn new(summary: String, kind: RemedyKind, harm: Harm, steps: Vec<FixStep>) -> Self {
        Self {
            summary,
            kind,
            risk: None,
            steps: joined(steps),
            best: Arc::default(),
            replicas: None,
            tried: true,
            harm,
            changes: Vec::new(),
            per_pod: None,
        }
    }

    /// Each risk is a whole sentence.
    #[must_use]
    pub fn with_risks(self, risks: impl IntoIterator<Item = String>) -> Self {
        let risk = self.risk.into_iter().chain(risks).unique().join(" ");
        Self { risk: (!risk.is_empty()).then_some(risk), ..self }
    }

    /// A pod that waits for its victims to go needs only time.
    pub fn is_needed(cycle: &Cycle) -> bool {
        let nominated = cycle.pod.nominated_node().and_then(|it| cycle.cluster.node_named(it));
        let mut neighbours = nominated.into_iter().flat_map(|node| node.pods());
        matches!(cycle.outcome(), Outcome::Unschedulable | Outcome::Gated)
            && !cycle.pod.metadata.is_terminating()
            && !neighbours
                .any(|it| it.metadata.is_terminating() && it.priority() < cycle.pod.priority())
    }

    /// Whether it needs thought before it is run, or helps only some of the replicas. Such a fix is
    /// not shown as good.
    pub fn is_risky(&self) -> bool {
        self.risk.is_some()
            || !self.tried
            || self.harm > Harm::AddsRoom
            || self.replicas.is_some_and(|room| room.placed < room.waiting && !room.cut_short)
    }

    /// `lands on node-1`, `lands on node-1 or one of 4 more; room for all 3 waiting pods`.
    pub fn landing(&self) -> String {
        let nodes = match &*self.best {
            [] if !self.tried => "not tried".to_owned(),
            [] if self.kind == RemedyKind::AddNode => "a node would come".to_owned(),
            [] => "gets past this".to_owned(),
            [first, second] => format!("lands on {first} or {second}"),
            [first, rest @ ..] if !rest.is_empty() => {
                format!("lands on {first} or one of {} more", rest.len())
            }
            only => format!("lands on {}", words::list(only, 1)),
        };
        self.replicas.iter().fold(nodes, |nodes, room| format!("{nodes}; {room}"))
    }
}

impl fmt::Display for ReplicaRoom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { waiting, placed, cut_short } = *self;
        let share = match cut_short {
            true => format!("at least {placed} of the"),
            false if placed == waiting => "all".to_owned(),
            false => format!("only {placed} of the"),
        };
        write!(out, "room for {share} {waiting} waiting pods")
    }
}
