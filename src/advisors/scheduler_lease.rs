//! Whether kube-scheduler is there at all, going by its lease.

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    cause::{Basis, Cause, ObjectName, Stage},
};
use crate::{
    cluster::Cluster,
    framework::{Cycle, Outcome},
    model::{Key, Kind, Lease, Time},
    words,
};

pub struct SchedulerLease;

impl Advisor for SchedulerLease {
    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        let would_run = cycle.outcome() == Outcome::Schedulable && !cycle.profile.is_estimate;
        if let Some(down) =
            cx.now.filter(|_| would_run).and_then(|now| SchedulerDown::at(cx.cluster, now))
        {
            advice.add(down);
        }
    }
}

#[derive(Debug)]
pub struct SchedulerDown {
    renewed: Time,
    grace_seconds: i64,
}

impl SchedulerDown {
    /// If the lease had run out by `now`. A lease without a time is being renewed.
    pub fn at(cluster: &Cluster, now: Time) -> Option<Self> {
        let lease = &cluster.get::<Lease>(&lease_key())?.spec;
        let (renewed, grace_seconds) = (lease.renew_time?, lease.grace_seconds());
        (now.as_second() - renewed.as_second() > grace_seconds)
            .then_some(Self { renewed, grace_seconds })
    }
}

fn lease_key() -> Key {
    Key::new(&"kube-system".into(), &"kube-scheduler".into())
}

impl Cause for SchedulerDown {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "scheduler-down".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::Lease, lease_key()))
    }

    fn basis(&self) -> Basis {
        Basis::Reported
    }

    fn topic(&self) -> String {
        "scheduler down".into()
    }

    fn summary(&self) -> String {
        format!(
            "The scheduler itself may be down: its lease was last renewed at {:.0}, over {} ago. No pod is placed until it is back.",
            self.renewed,
            words::age(self.grace_seconds)
        )
    }
}
