//! What the worker derives for the selected pod.

use std::sync::Arc;

use crate::{
    framework::{Cycle, Decisions},
    insight::{
        CycleDiff, Diagnosis,
        agreement::{Comparison, compare_message, compare_placement},
        timeline,
    },
    model::{Event, Pod, Text},
    scenario::{AsOf, Choices, History, Scenario, Stepper},
    source::{ClusterData, live::Placement},
    tui::worker::Same,
};

/// One state of the cluster, with and without what is hypothetical.
pub struct Scenarios {
    pub edited: Arc<Scenario>,
    /// The same as `edited` where nothing is hypothetical.
    pub baseline: Arc<Scenario>,
}

impl Scenarios {
    pub fn of(data: &ClusterData, both_choices: [Same<Choices>; 2]) -> Result<Self, String> {
        let [baseline, edited] = &both_choices;
        let build = |choices: &Choices| {
            choices.scenario(data).map(Arc::new).map_err(|error| error.to_string())
        };
        let scenario = build(edited)?;
        let baseline =
            if scenario.hypothetical.is_empty() { scenario.clone() } else { build(baseline)? };
        Ok(Self { edited: scenario, baseline })
    }

    pub fn has_what_ifs(&self) -> bool {
        !self.edited.cluster.is_same_as(&self.baseline.cluster)
    }

    pub fn is_hypothetical(&self) -> bool {
        !self.edited.hypothetical.is_empty()
    }
}

/// The baseline and the edited setup.
pub fn both_choices(history: &History<Same<Choices>>) -> [Same<Choices>; 2] {
    [history.baseline().clone(), history.current().clone()]
}

/// Which cycle to explain.
#[derive(Clone, PartialEq)]
pub enum Question {
    /// A pod against the cluster as it is.
    Pod(Same<Pod>),
    /// A pod that was seen being placed.
    Bind(Same<Placement>),
    Stepped(Same<Cycle>),
}

pub struct Answer {
    pub scenarios: Arc<Scenarios>,
    pub cycle: Arc<Cycle>,
    pub diagnosis: Diagnosis,
    /// The node that the pod is on.
    pub node: Option<Text>,
    pub is_gone: bool,
    /// Oldest first.
    pub events: Vec<Event>,
    /// Against the baseline, where something is hypothetical.
    pub diff: Option<CycleDiff>,
    /// The baseline against kube-scheduler.
    pub agreement: Option<Comparison>,
}

impl Answer {
    pub fn of(scenarios: Arc<Scenarios>, question: &Question) -> Self {
        let (edited, baseline) = (&scenarios.edited, &scenarios.baseline);
        let judge = |scenario: &Scenario, cluster, pod| {
            Arc::new(scenario.scheduler.run(cluster, pod, &Decisions::default()))
        };
        let original = match question {
            Question::Stepped(cycle) => Some((&cycle.cluster, &cycle.pod)),
            Question::Bind(bind) => Some((&bind.before, &bind.pod)),
            Question::Pod(pod) => {
                baseline.cluster.get::<Pod>(&pod.key()).map(|pod| (&baseline.cluster, pod))
            }
        };
        let unedited = || {
            let (cluster, pod) = original.filter(|_| scenarios.is_hypothetical())?;
            Some(judge(baseline, cluster, pod))
        };
        let diagnosed = || {
            let (cycle, node) = match question {
                Question::Stepped(cycle) => (cycle.0.clone(), cycle.taken_from.clone()),
                Question::Bind(bind) => {
                    (judge(edited, &bind.before, &bind.pod), Some(bind.node.clone()))
                }
                Question::Pod(pod) => {
                    // Those placed after it would take room that it had at its turn.
                    let mut turns = edited.what_if.pods.iter();
                    let turn = turns.rfind(|it| it.pod.is(pod)).filter(|_| pod.is_placed());
                    let (cluster, subject) =
                        turn.map_or((&edited.cluster, &pod.0), |it| (&it.before, &it.pod));
                    (judge(edited, cluster, subject), pod.node_name.if_set().cloned())
                }
            };
            let diagnosis = match question {
                Question::Bind(bind) => Diagnosis::at_bind(&cycle, &bind.node),
                _ => Diagnosis::of(&cycle),
            };
            (cycle, node, diagnosis)
        };
        let ((cycle, node, diagnosis), unedited) = rayon::join(diagnosed, unedited);
        let real = if scenarios.is_hypothetical() { unedited } else { Some(cycle.clone()) };
        let agreement = real.as_ref().and_then(|real| match question {
            Question::Bind(bind) => Some(compare_placement(real, &bind.node, bind.crowded)),
            Question::Pod(pod) if !pod.is_placed() => compare_message(real),
            _ => None,
        });
        let current = edited.cluster.get::<Pod>(&cycle.pod.key());
        Self {
            diagnosis: match (question, current) {
                (Question::Stepped(_), _) | (_, None) => diagnosis,
                (_, Some(pod)) => diagnosis.minding_kubelet(pod),
            },
            node,
            is_gone: current.is_none(),
            events: timeline(&edited.cluster, &cycle.pod).into_iter().cloned().collect(),
            diff: real
                .filter(|_| scenarios.is_hypothetical())
                .map(|real| CycleDiff::between(&real, &cycle)),
            agreement,
            cycle,
            scenarios: scenarios.clone(),
        }
    }
}

/// An answer, as far as stepping has come in it.
#[derive(Clone)]
pub struct Moment {
    pub answer: Same<Answer>,
    pub stepper: Option<Stepper>,
}

impl Moment {
    pub fn cycle(&self) -> &Cycle {
        &self.answer.cycle
    }

    pub fn as_of(&self) -> Option<AsOf<'_>> {
        self.stepper.as_ref().map(Stepper::as_of)
    }
}

impl PartialEq for Moment {
    fn eq(&self, other: &Self) -> bool {
        let position = |moment: &Self| moment.stepper.as_ref().map(Stepper::position);
        self.answer == other.answer && position(self) == position(other)
    }
}
