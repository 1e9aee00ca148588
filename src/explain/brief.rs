//! An explanation in three short lines: what, why and what to do. The screen and Markdown show it.

use super::Explanation;
use crate::{
    advisors::ProvisioningOutcome,
    fixes::Fix,
    framework::Outcome,
    insight::{Gist, Group, Verdict, agreement::Agreement},
    model::{Caveat, CaveatCode, ConditionKind, Time},
    words,
};

pub struct Brief {
    pub what: String,
    pub why: Option<String>,
    /// What could change this answer, the gravest first.
    pub doubts: Vec<String>,
    /// How many notices and caveats the lines leave out.
    pub remarks: usize,
}

/// Who an explanation is about.
pub struct Title {
    /// With its namespace.
    pub name: String,
    /// Such as `12 pods wait`.
    pub standing: Option<String>,
    /// Since when it waits.
    pub since: Option<Time>,
}

impl Explanation {
    /// `group` is set where the pod stands for all of one.
    pub fn title(&self, group: Option<&Group>) -> Title {
        let pod = &self.cycle.pod;
        let waits = self.node.is_none()
            || self.assessment.verdict != Verdict::Ok && self.assessment.cause.is_some();
        let since = pod.metadata.creation_timestamp.filter(|_| waits);
        match (&self.shortfall, group.filter(|it| it.pods.len() > 1 && waits)) {
            (Some(it), _) => {
                let standing =
                    format!("lacks {} of {}", it.missing, words::count(it.wanted, "pod"));
                Title { name: it.owner.key.to_string(), standing: Some(standing), since: None }
            }
            (None, Some(group)) => Title {
                name: format!("{}/{}", pod.namespace(), group.name()),
                standing: Some(format!("{} pods wait", words::thousands(group.size() as i64))),
                since: group.oldest,
            },
            (None, None) => Title { name: pod.key().to_string(), standing: None, since },
        }
    }

    pub fn brief(&self) -> Brief {
        let (diagnosis, cycle) = (&self.diagnosis, &self.cycle);
        let Gist { what, why } = (diagnosis.gist.clone())
            .unwrap_or_else(|| Gist { what: diagnosis.summary.clone(), why: None });
        let notice = diagnosis.notices.first().filter(|_| self.assessment.advice.causes.is_empty());
        let said = cycle.pod.condition(ConditionKind::PodScheduled).map(|it| &it.message);
        let said = said.filter(|it| !it.is_empty() && cycle.outcome() == Outcome::Unknown);
        let said = said.map(|it| format!("{} says: {it}", cycle.pod.spec.scheduler_program()));
        let (why, is_noticed) = match (&self.assessment.advice.provisioning, notice) {
            // Where no pool is to blame, what is odd in the pod says more.
            (Some(it), Some(notice))
                if it.outcome == ProvisioningOutcome::Refused
                    && it.cause.is_none()
                    && it.gist.is_none() =>
            {
                (Some(format!("{notice} {} adds no node.", it.by)), true)
            }
            (Some(it), _) => (it.gist.clone().or_else(|| Some(it.summary.clone())), false),
            (None, Some(notice)) if said.is_none() && (why.is_none() || self.node.is_none()) => {
                (Some(notice.clone()), true)
            }
            (None, _) => (said.or(why), false),
        };
        let (decisive, other): (Vec<_>, Vec<_>) =
            diagnosis.caveats.iter().partition(|it| self.could_change(it));
        let dissent = self.agreement.iter().filter(|it| it.result == Agreement::Disagrees);
        let doubts = dissent.map(|it| &it.text).chain(decisive.into_iter().map(|it| &it.text));
        let remarks = other.len() + diagnosis.notices.len() - usize::from(is_noticed);
        Brief { what, why, doubts: doubts.cloned().collect(), remarks }
    }

    /// A pod that is stuck stays so whatever could not be judged, and "cannot tell" gives its own
    /// reason. A placed pod's verdict says itself which cluster it is judged from.
    fn could_change(&self, caveat: &Caveat) -> bool {
        matches!(self.cycle.outcome(), Outcome::Schedulable | Outcome::Preempts)
            && caveat.code != CaveatCode::AlreadyPlaced
            && self.assessment.advice.causes.is_empty()
    }

    /// Whether the brief has a line on what to do. A pod whose node is coming needs only time.
    pub fn wants_fix(&self) -> bool {
        let advice = &self.assessment.advice;
        let is_coming = advice
            .provisioning
            .as_ref()
            .is_some_and(|it| it.outcome == ProvisioningOutcome::UnderWay);
        self.assessment.verdict == Verdict::Stuck
            && !(is_coming && advice.causes.is_empty())
            && (Fix::is_needed(&self.cycle) && self.node.is_none() || !advice.causes.is_empty())
    }
}

impl Brief {
    /// The third line, given the best of the fixes that were found.
    pub fn advice(fix: Option<&Fix>) -> String {
        let Some(fix) = fix else { return "whynode has found no safe fix.".to_owned() };
        let room = fix.replicas.filter(|it| it.placed < it.waiting && !it.cut_short);
        let room = room.map(|it| format!("; {it}")).unwrap_or_default();
        let label = match fix.risk {
            _ if !fix.tried => "Fix, not tried",
            Some(_) => "Fix, with a risk",
            None => "Fix",
        };
        format!("{label}: {}{room}.", fix.summary)
    }
}
