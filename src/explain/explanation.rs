//! Everything that whynode has to say about one pod, or about an owner through its next pod.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use super::{run::Run, scenarios::Scenarios};
use crate::{
    advisors::{AdvisorContext, Shortfall},
    cluster::Cluster,
    fixes::{Advised, Fix},
    framework::Cycle,
    insight::{
        Assessment, CycleDiff, Diagnosis, Group,
        agreement::{Comparison, compare_message, compare_placement},
        timeline,
    },
    model::{Event, Pod, Text},
    source::live::Placement,
};

/// Which cycle to explain. Two are equal only if they hold the very same value.
#[derive(Clone)]
pub enum Question {
    /// A pod against the cluster as it is. A what-if pod that has a node is judged at its turn.
    Pod(Arc<Pod>),
    /// The what-if pod with this index, at its turn.
    WhatIfPod(usize, Arc<Pod>),
    /// An owner that lacks pods.
    Workload(Arc<Shortfall>),
    /// A pod that was seen being placed.
    Bind(Arc<Placement>),
    /// A cycle of a simulation.
    Cycle(Arc<Cycle>),
}

impl Question {
    pub fn about(group: &Group) -> Self {
        group.shortfall.clone().map_or_else(|| Self::Pod(group.pods[0].clone()), Self::Workload)
    }

    pub fn pod(&self) -> &Arc<Pod> {
        match self {
            Self::Pod(pod) | Self::WhatIfPod(_, pod) => pod,
            Self::Workload(shortfall) => &shortfall.pod,
            Self::Bind(bind) => &bind.pod,
            Self::Cycle(cycle) => &cycle.pod,
        }
    }
}

impl PartialEq for Question {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pod(a), Self::Pod(b)) | (Self::WhatIfPod(_, a), Self::WhatIfPod(_, b)) => {
                Arc::ptr_eq(a, b)
            }
            (Self::Workload(a), Self::Workload(b)) => Arc::ptr_eq(a, b),
            (Self::Bind(a), Self::Bind(b)) => Arc::ptr_eq(a, b),
            (Self::Cycle(a), Self::Cycle(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

pub struct Explanation {
    pub scenarios: Arc<Scenarios>,
    /// Set where the question is about an owner, and the cycle that of its next pod.
    pub shortfall: Option<Arc<Shortfall>>,
    pub cycle: Arc<Cycle>,
    pub assessment: Assessment,
    pub diagnosis: Diagnosis,
    /// The node that the pod is on.
    pub node: Option<Text>,
    pub is_gone: bool,
    /// Oldest first.
    pub events: Vec<Event>,
    /// Against the baseline, where something is hypothetical.
    pub diff: Option<CycleDiff>,
    /// The answer without anything hypothetical, against kube-scheduler's.
    pub agreement: Option<Comparison>,
    /// How long the cycle took.
    pub took: Duration,
    /// The pod and the cluster that the advisors were asked about.
    advised: (Arc<Pod>, Cluster),
    /// The edited cycle and the baseline's, where they were run for this question.
    runs: Vec<Run>,
    fixes: OnceLock<Vec<Fix>>,
}

impl Explanation {
    pub fn of(scenarios: Arc<Scenarios>, question: &Question) -> Self {
        Self::after(None, scenarios, question)
    }

    /// The same as [`Explanation::of`], taking over what still holds of an earlier one's cycles.
    pub fn after(earlier: Option<&Self>, scenarios: Arc<Scenarios>, question: &Question) -> Self {
        let edited = &scenarios.edited;
        let (known, started) = (earlier.map_or(&[][..], |it| &it.runs), Instant::now());
        let own = edited_run(known, &scenarios, question);
        let (cycle, took) = (own.cycle.clone(), started.elapsed());
        let diagnose = || match question {
            Question::Bind(bind) => Diagnosis::at_bind(&cycle, &bind.node),
            _ => Diagnosis::of(&cycle),
        };
        let compare = || {
            let baseline = baseline_run(known, &own, &scenarios, question)?;
            Some((CycleDiff::between(&baseline.cycle, &cycle), baseline))
        };
        let (diagnosis, (diff, baseline)) = match Arc::ptr_eq(&scenarios.baseline, edited) {
            true => (diagnose(), (None, None)),
            false => rayon::join(diagnose, || compare().unzip()),
        };

        let real = baseline.as_ref().map(|it| &*it.cycle);
        let real = real.or((!scenarios.is_hypothetical()).then_some(&*cycle));
        let agreement = real.and_then(|real| match question {
            Question::Bind(bind) => Some(compare_placement(real, &bind.node, bind.crowded)),
            Question::Pod(pod) if !pod.is_placed() => compare_message(real),
            _ => None,
        });
        let current = edited.cluster.get::<Pod>(&cycle.pod.key());
        let (pod, cluster) = match question {
            Question::Pod(pod) if cycle.taken_from.is_some() => (pod, &edited.cluster),
            Question::Bind(_) => (current.unwrap_or(&cycle.pod), &edited.cluster),
            _ => (&cycle.pod, &cycle.cluster),
        };
        let is_real = !scenarios.is_hypothetical() && matches!(question, Question::Pod(_));
        let cx = AdvisorContext { cluster, is_real, ..edited.context() };
        let mut assessment = Assessment::of(cx, pod, Some(&cycle), Some(&diagnosis.funnel));
        let shortfall = if let Question::Workload(it) = question { Some(it.clone()) } else { None };
        // The owner is judged without the claims that were made up for its pod's cycle.
        let cluster = if shortfall.is_some() { &edited.cluster } else { cluster };
        if let Some(shortfall) = &shortfall {
            assessment = Assessment::of_workload(edited.context(), shortfall, assessment);
        }
        Self {
            diagnosis: diagnosis.with_assessment(&assessment, &cycle, shortfall.is_none()),
            advised: (pod.clone(), cluster.clone()),
            assessment,
            node: match question {
                Question::Bind(bind) => Some(bind.node.clone()),
                _ => question.pod().node_name.if_set().or(cycle.taken_from.as_ref()).cloned(),
            },
            is_gone: current.is_none() && shortfall.is_none(),
            shortfall,
            events: timeline(&edited.cluster, &cycle.pod).into_iter().cloned().collect(),
            diff,
            runs: [own].into_iter().chain(baseline).collect(),
            agreement,
            took,
            cycle,
            scenarios: scenarios.clone(),
            fixes: OnceLock::new(),
        }
    }

    /// The last word of the autoscaler whose answer was computed.
    pub fn autoscaler_event(&self) -> Option<&Event> {
        self.assessment.advice.provisioning.as_ref()?.last_event(&self.events)
    }

    /// Searched for on first use, which takes up to a few hundred cycles.
    pub fn fixes(&self) -> &[Fix] {
        self.fixes.get_or_init(|| {
            let (scenario, (pod, cluster)) = (&self.scenarios.edited, &self.advised);
            let cx = AdvisorContext { cluster, ..scenario.context() };
            let advised = Advised { cx, pod, shortfall: self.shortfall.as_deref() };
            scenario.fixer().fixes_after(&self.assessment.advice, advised, &self.cycle)
        })
    }
}

fn edited_run(known: &[Run], scenarios: &Scenarios, question: &Question) -> Run {
    let scenario = &scenarios.edited;
    let turn = match question {
        Question::Cycle(cycle) => return Run::given(scenario, cycle),
        Question::Bind(bind) => Some((&bind.before, &bind.pod)),
        Question::WhatIfPod(index, _) => {
            scenario.what_if.pods.get(*index).map(|it| (&it.before, &it.pod))
        }
        // Those placed after it would take room that it had at its turn.
        Question::Pod(pod) if pod.is_placed() => {
            scenario.what_if.pods.iter().rfind(|it| it.pod.is(pod)).map(|it| (&it.before, &it.pod))
        }
        Question::Pod(_) => None,
        Question::Workload(it) => Some((&it.with_claims(&scenario.cluster), &it.pod)),
    };
    let (cluster, pod) = turn.unwrap_or((&scenario.cluster, question.pod()));
    Run::after(known, scenario, cluster, pod)
}

/// `None` unless the pod is in the baseline.
fn baseline_run(
    known: &[Run],
    edited: &Run,
    scenarios: &Scenarios,
    question: &Question,
) -> Option<Run> {
    let baseline = &scenarios.baseline;
    let (cluster, pod) = match question {
        Question::Cycle(cycle) => (&cycle.cluster, &cycle.pod),
        Question::Bind(bind) => (&bind.before, &bind.pod),
        Question::Workload(it) => (&it.with_claims(&baseline.cluster), &it.pod),
        Question::Pod(pod) | Question::WhatIfPod(_, pod) => {
            (&baseline.cluster, baseline.cluster.get::<Pod>(&pod.key())?)
        }
    };
    Some(match edited.stands_for(baseline, cluster, pod) {
        true => edited.clone(),
        false => Run::after(known.iter().rev().chain([edited]), baseline, cluster, pod),
    })
}
