//! Where a pod stands and why, for a row of a list and for its full explanation alike.

use std::sync::Arc;

use super::{
    agreement::{Agreement, compare_message},
    funnel::FunnelStep,
    scheduler_cause::SchedulerCause,
    verdict::Verdict,
};
use crate::{
    advisors::{Advice, AdvisorContext, Cause, Shortfall, Stage, advise_pod, advise_workload},
    framework::{Cycle, Unmodelled},
    model::{ConditionKind, Pod},
};

/// Why a pod is not running, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PodState {
    Error,
    /// Its owner cannot make it.
    #[strum(to_string = "not created")]
    NotCreated,
    Unschedulable,
    Preempts,
    /// It has been promised a node, and waits for room there.
    Nominated,
    Gated,
    /// A job queue or a gang holds it back.
    Queued,
    /// Something other than the scheduler's rules stops it.
    Blocked,
    #[strum(to_string = "cannot tell")]
    Unknown,
    #[strum(to_string = "other scheduler")]
    OtherScheduler,
    /// It fits, and the scheduler has said nothing about it.
    #[strum(to_string = "not yet tried")]
    NotYetTried,
    /// It fits, although the scheduler's last attempt failed.
    #[strum(to_string = "fits now")]
    Fits,
    /// It has a node, and the kubelet has not started it.
    #[strum(to_string = "bound, not started")]
    Starting,
    Placed,
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub state: PodState,
    pub verdict: Verdict,
    /// The advisors' root cause, else the scheduler's own.
    pub cause: Option<Arc<dyn Cause>>,
    pub advice: Advice,
}

impl Assessment {
    /// A placed pod needs no `cycle`. With one, its verdict also minds whether it would fit again.
    pub fn of(
        cx: AdvisorContext<'_>,
        pod: &Pod,
        cycle: Option<&Cycle>,
        funnel: Option<&[FunnelStep]>,
    ) -> Self {
        let (advice, own) =
            (advise_pod(cx, pod, cycle), cycle.and_then(|it| SchedulerCause::of(it, funnel)));
        let disagrees =
            || cycle.and_then(compare_message).is_some_and(|it| it.result == Agreement::Disagrees);
        let own = own.or_else(|| {
            (cx.is_real && advice.causes.is_empty() && disagrees())
                .then_some(SchedulerCause::Disagrees)
        });
        let state = match &own {
            _ if pod.starting_reason().is_some() => PodState::Starting,
            _ if pod.is_placed() && advice.causes.is_empty() => PodState::Placed,
            _ if pod.is_placed() => PodState::Blocked,
            _ if advice.causes.first().is_some_and(|it| it.stage() == Stage::Queue) => {
                PodState::Queued
            }
            Some(SchedulerCause::Gated { .. }) => PodState::Gated,
            Some(SchedulerCause::Unmodelled(Unmodelled::OtherScheduler(_))) => {
                PodState::OtherScheduler
            }
            Some(
                SchedulerCause::Unmodelled(_) | SchedulerCause::Doubt | SchedulerCause::Disagrees,
            ) => PodState::Unknown,
            Some(SchedulerCause::Error) => PodState::Error,
            Some(SchedulerCause::Nominated { .. }) => PodState::Nominated,
            Some(SchedulerCause::Preempts { .. }) => PodState::Preempts,
            Some(_) => PodState::Unschedulable,
            None if !advice.causes.is_empty() => PodState::Blocked,
            None if pod.nominated_node().is_some() => PodState::Nominated,
            None if pod.condition(ConditionKind::PodScheduled).is_some() => PodState::Fits,
            None => PodState::NotYetTried,
        };
        let own = own.map(|it| Arc::new(it) as Arc<dyn Cause>);
        let verdicts = advice.causes.iter().chain(&own).map(verdict_of);
        let is_judged = pod.is_placed() || cycle.is_some();
        let verdict = Verdict::worst(verdicts.chain(is_judged.then_some(Verdict::Ok)));
        let cause = advice.causes.first().cloned().or(own.filter(|_| !pod.is_placed()));
        Self { state, verdict, cause, advice }
    }

    /// `next` is the assessment of the owner's next pod, which counts once nothing else is in its way.
    pub fn of_workload(cx: AdvisorContext<'_>, shortfall: &Shortfall, next: Self) -> Self {
        let mut advice = advise_workload(cx, shortfall);
        let verdict = Verdict::worst(advice.causes.iter().map(verdict_of).chain([next.verdict]));
        let cause = advice.causes.first().cloned().or(next.cause);
        let is_queued = cause.as_ref().is_some_and(|it| it.stage() == Stage::Queue);
        let told: Vec<_> = advice.causes.iter().map(|it| (it.code(), it.object())).collect();
        let more = next.advice.causes.into_iter();
        advice.causes.extend(more.filter(|it| !told.contains(&(it.code(), it.object()))));
        advice.provisioning = next.advice.provisioning;
        Self {
            state: if is_queued { PodState::Queued } else { PodState::NotCreated },
            verdict,
            cause,
            advice,
        }
    }

    pub fn stuck_at(&self) -> Option<Stage> {
        let stage = self.cause.as_ref().filter(|_| self.verdict == Verdict::Stuck)?.stage();
        Some(if stage == Stage::Provision { Stage::Schedule } else { stage })
    }

    /// What pods that have no root cause in common are listed under, if they are alike in this.
    pub fn heading(&self) -> String {
        let topic = self.cause.as_ref().map(|it| it.topic()).unwrap_or_default();
        let lacks = self.cause.as_ref().is_some_and(|it| it.code().starts_with("insufficient-"));
        match self.state {
            PodState::Unschedulable if lacks => format!("Not enough {topic}"),
            PodState::Unschedulable | PodState::Blocked => format!("Blocked by {topic}"),
            PodState::NotCreated => format!("Not created: {topic}"),
            PodState::Queued => format!("Queued: {topic}"),
            PodState::Starting => format!("Not started: {topic}"),
            PodState::OtherScheduler => format!("Left to the scheduler {topic}"),
            PodState::Error => "A plugin fails".into(),
            PodState::Preempts => "Fits by evicting others".into(),
            PodState::Nominated => "Nominated, waits for room".into(),
            PodState::Gated => "Held by a scheduling gate".into(),
            PodState::Unknown => "Cannot tell".into(),
            PodState::NotYetTried => "Fits, not yet tried".into(),
            PodState::Fits => "Fits now".into(),
            PodState::Placed => "Placed".into(),
        }
    }

    /// The cause in a word or two, or else the pod's node.
    pub fn topic(&self, pod: &Pod) -> String {
        match (&self.cause, pod.node_name.if_set().or(pod.nominated_node())) {
            (Some(cause), _) => cause.topic(),
            (None, Some(node)) => node.to_string(),
            (None, None) => "fits".to_owned(),
        }
    }
}

fn verdict_of(cause: &Arc<dyn Cause>) -> Verdict {
    cause.basis().into()
}
