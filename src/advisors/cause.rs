//! What keeps a pod from running: an object and a fact about it.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::repair::Repair;
use crate::model::{Key, Kind, Text};
use crate::{
    cluster::{Cluster, Controller},
    framework::Scheduler,
};

/// The steps of a pod's way, in order. More values may be added.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Its controller makes it, and the API server admits it.
    Create,
    /// Scheduling gates, a job queue or a gang hold it back.
    Queue,
    /// The scheduler finds it a node.
    Schedule,
    /// An autoscaler adds a node. Until it has, the pod is stuck at `Schedule`.
    #[schemars(skip)]
    Provision,
    /// Its volumes are made ready, and the kubelet starts it.
    Start,
}

/// How a statement came to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// By a model of the real program.
    Computed,
    /// From that program's own status or event.
    Reported,
    /// whynode cannot tell whether it stops the pod.
    Unknown,
}

/// Any object, also of a kind that whynode does not read. It shows as `shop/Deployment/web` or `Node/a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectName {
    pub kind: Text,
    pub key: Key,
}

impl ObjectName {
    pub fn new(kind: Kind, key: Key) -> Self {
        Self { kind: kind.name().into(), key }
    }

    pub fn of(owner: &Controller) -> Self {
        Self { kind: owner.kind.clone(), key: owner.key.clone() }
    }

    pub fn node(name: &Text) -> Self {
        Self::new(Kind::Node, Key::global(name))
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.namespace.if_set().map_or(Ok(()), |namespace| write!(out, "{namespace}/"))?;
        write!(out, "{}/{}", self.kind, self.key.name)
    }
}

/// A program's own words: what it has written, or for a computed cause what it would write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    /// Such as `the API server` or `Kueue`.
    pub by: String,
    pub message: String,
}

/// Implemented by each program's own type, which holds objects and numbers. Words are made here, last.
pub trait Cause: fmt::Debug + Send + Sync {
    fn stage(&self) -> Stage;

    /// For scripts, such as `insufficient-cpu`. A code never changes.
    fn code(&self) -> String;

    /// The object to look at.
    fn object(&self) -> Option<ObjectName>;

    fn basis(&self) -> Basis {
        Basis::Computed
    }

    /// A word or two, for a row of a table.
    fn topic(&self) -> String;

    /// A sentence or two, with the numbers. It never names the pod, so replicas can share it.
    fn summary(&self) -> String;

    /// The summary in one short line, for the verdict. `None` where it is short as it is.
    fn gist(&self) -> Option<String> {
        None
    }

    /// The root cause in a clause, such as `Quota ml/compute is used up`. Whatever has the same one is
    /// listed under it once. `None` where it is the pod's own affair.
    fn headline(&self) -> Option<String> {
        None
    }

    /// Sentences that add to the summary.
    fn details(&self) -> Vec<String> {
        Vec::new()
    }

    /// How the real program words it.
    fn quote(&self) -> Option<Quote> {
        None
    }

    /// Asked for only when fixes are shown.
    fn repairs(&self, _: &Cluster, _: &Scheduler) -> Vec<Repair> {
        Vec::new()
    }

    /// Whether a fix that only satisfies the scheduler's filters is still worth showing.
    fn keeps_scheduler_fixes(&self) -> bool {
        false
    }
}
