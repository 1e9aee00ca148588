//! Where a Workload stands with Kueue.

use std::sync::Arc;

use super::{
    flavors::{Assignment, Misfit},
    quota::{Amount, FlavorResource},
    request::Breach,
};
use crate::{
    advisors::cause::ObjectName,
    model::{
        Kind, Text,
        kueue::{CheckStatus, ClusterQueue, KueueWorkload},
    },
};

/// A Workload, its queue, and what comes of its turn there.
#[derive(Clone, Debug)]
pub struct QueueStanding {
    pub workload: Arc<KueueWorkload>,
    /// An empty one where the Workload's is not known.
    pub queue: Arc<ClusterQueue>,
    /// How many Workloads wait before it.
    pub ahead: usize,
    pub obstacle: QueueObstacle,
}

#[derive(Clone, Debug)]
pub enum QueueObstacle {
    /// Nothing: it gets its quota.
    None(Assignment),
    Unread {
        kind: Kind,
        why: String,
    },
    Deactivated,
    GatedBy(String),
    NoLocalQueue {
        meant: Option<Text>,
    },
    LocalQueueStopped,
    NoClusterQueue {
        name: Text,
        meant: Option<Text>,
    },
    Inactive(Inactivity),
    BackingOff,
    /// With what would keep it out for good once it is selected.
    NamespaceNotSelected(Vec<Misfit>),
    Invalid(Vec<Breach>),
    /// It would not fit even if nothing else ran. `now` is the attempt that Kueue makes.
    NeverFits {
        misfits: Vec<Misfit>,
        now: Assignment,
    },
    QuotaInUse {
        now: Assignment,
        uses: Vec<QuotaUse>,
    },
    Preempts(Assignment),
    Behind(Arc<QueueStanding>),
    /// The quota is there, and Kueue also places its pods on nodes.
    Topology,
    /// The quota is there, and Kueue has said otherwise. With the head of another queue that claims it.
    Refused(Option<Arc<QueueStanding>>),
    /// The quota is there, and Kueue has said nothing for this many seconds.
    Ignored(i64),
    /// It has its quota, and these have yet to pass.
    Checks(Vec<CheckStatus>),
    /// It is admitted, and its Job is still suspended.
    NotResumed,
}

/// Why a ClusterQueue admits nothing.
#[derive(Clone, Debug)]
pub enum Inactivity {
    Stopped,
    Terminating,
    MissingFlavors(Vec<Text>),
    CohortCycle,
    /// With the reason and the message of its `Active` condition.
    Reported {
        reason: Text,
        message: Text,
    },
}

/// Who uses a quota that is short.
#[derive(Clone, Debug)]
pub struct QuotaUse {
    pub at: FlavorResource,
    pub used: Amount,
    pub nominal: Amount,
    pub borrowing_limit: Option<Amount>,
    pub holder_count: usize,
    pub largest: Vec<(ObjectName, Amount)>,
    /// The other queues of the cohort that borrow the most.
    pub borrowers: Vec<(Text, Amount)>,
    /// Whether the request would be within the queue's nominal quota.
    pub is_lent: bool,
}

impl QueueStanding {
    /// The flavors that it gets.
    pub fn assignment(&self) -> Option<&Assignment> {
        if let QueueObstacle::None(it) | QueueObstacle::Preempts(it) = &self.obstacle {
            Some(it)
        } else {
            None
        }
    }
}
