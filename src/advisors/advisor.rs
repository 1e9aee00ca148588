//! What an advisor implements. It is to a stage what a plugin is to the scheduler.

use std::sync::Arc;

use super::{
    cause::Cause, provisioning::Provisioning, queue_decision::QueueDecision,
    scale_down::answer::ScaleDownRules, shortfall::Shortfall,
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    framework::{Cycle, Scheduler},
    model::{Pod, Text, Time},
};

/// Everything that an advisor may read.
#[derive(Clone, Copy)]
pub struct AdvisorContext<'a> {
    pub cluster: &'a Cluster,
    pub scheduler: &'a Scheduler,
    /// When the data was current, where that is known.
    pub now: Option<Time>,
    /// Whether the cluster and the scheduler are the real ones, with nothing hypothetical.
    pub is_real: bool,
}

impl AdvisorContext<'_> {
    /// How many seconds a node, a volume or a pod may take to come up before that is worth a word.
    pub const PATIENCE: i64 = 300;

    /// In seconds, where both times are known.
    pub fn since(&self, then: Option<Time>) -> Option<i64> {
        Some(self.now?.as_second() - then?.as_second())
    }

    /// False also where it is not known.
    pub fn is_recent(&self, then: Option<Time>) -> bool {
        self.since(then).is_some_and(|seconds| seconds < Self::PATIENCE)
    }
}

/// What the advisors have to say.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// What is in the way, the root cause first.
    pub causes: Vec<Arc<dyn Cause>>,
    /// What stops nothing, and is worth knowing.
    pub notes: Vec<Arc<dyn Cause>>,
    /// `None` where the pod needs no new node, or there is no autoscaler.
    pub provisioning: Option<Provisioning>,
    /// What a job queue does with it, where that is known.
    pub queue: Option<QueueDecision>,
}

impl Advice {
    pub fn add(&mut self, cause: impl Cause + 'static) {
        self.causes.push(Arc::new(cause));
    }

    pub fn note(&mut self, note: impl Cause + 'static) {
        self.notes.push(Arc::new(note));
    }

    pub fn provision(&mut self, answer: Provisioning) {
        self.provisioning =
            self.provisioning.take().into_iter().chain([answer]).reduce(Provisioning::or);
    }
}

/// A pure function of the cluster, which says nothing where its program is absent.
pub trait Advisor: Sync {
    /// The annotations that it reads. No others are loaded.
    fn annotations(&self) -> &'static [&'static str] {
        &[]
    }

    /// Adds the owners that lack pods, in `namespace` or with `None` in all, unless they are there.
    fn shortfalls(&self, _: AdvisorContext<'_>, _namespace: Option<&Text>, _: &mut Vec<Shortfall>) {
    }

    /// Why an owner lacks pods.
    fn workload(&self, _: AdvisorContext<'_>, _: &Shortfall, _: &mut Advice) {}

    /// A pod without a node, after the scheduler's `cycle`. The answer holds for its replicas too.
    fn pending_pod(&self, _: AdvisorContext<'_>, _cycle: &Cycle, _: &mut Advice) {}

    /// A pod that has a node.
    fn placed_pod(&self, _: AdvisorContext<'_>, _: &Pod, _: &mut Advice) {}

    /// What is said once for a workload that was asked about by name, and not for each of its pods.
    fn target(&self, _: AdvisorContext<'_>, _: &Controller, _: &mut Advice) {}

    /// A node's side. A cause is a fault of the node, and a note is any other fact about it.
    fn node(&self, _: AdvisorContext<'_>, _: &NodeInfo, _: &mut Advice) {}

    /// The rules by which it removes nodes.
    fn scale_down<'a>(&self, _: AdvisorContext<'a>) -> Option<Box<dyn ScaleDownRules + 'a>> {
        None
    }
}
