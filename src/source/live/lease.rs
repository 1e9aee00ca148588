//! Keeps the scheduler's lease, which is renewed every two seconds, from changing the cluster.
//!
//! While renewals keep coming the lease is stored without a `renewTime`. Once they stop, it is
//! stored as it last was.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::model::{Lease, Object, Time};

#[derive(Default)]
pub(super) struct Heartbeat {
    last: Option<Arc<Lease>>,
    /// When the grace is over, unless the lease is renewed.
    pub deadline: Option<Instant>,
}

impl Heartbeat {
    /// The lease as it is to be stored.
    pub fn beat(&mut self, lease: Arc<Lease>) -> Object {
        let seconds = lease.spec.grace_seconds();
        // Seeing it change needs no clock, and the scheduler's may differ from ours.
        let is_renewed =
            self.last.as_ref().is_some_and(|last| last.spec.renew_time != lease.spec.renew_time);
        let age = lease.spec.renew_time.map(|at| Time::now().as_second() - at.as_second());
        let is_running = is_renewed || age.is_some_and(|age| age <= seconds);
        self.last = Some(lease.clone());
        self.deadline =
            is_running.then(|| Instant::now() + Duration::from_secs(seconds.unsigned_abs() + 1));
        let mut stored = Lease::clone(&lease);
        stored.spec.renew_time.take_if(|_| is_running);
        stored.into()
    }

    /// The lease to store now that the deadline has passed.
    pub fn run_out(&mut self) -> Option<Object> {
        self.deadline.take().and(self.last.clone()).map(Object::Lease)
    }

    /// For when renewals can no longer be seen, which says nothing of the scheduler.
    pub fn lose_sight(&mut self) {
        self.deadline = None;
    }

    /// Gives a lease that was running its full time again.
    pub fn regain_sight(&mut self) -> Option<Object> {
        self.last.clone().filter(|_| self.deadline.is_none()).map(|last| self.beat(last))
    }
}
