//! What a timeline is made of.

use std::sync::Arc;

use crate::{
    model::{Kind, Time},
    source::store::{Store, Update},
};

/// Updates that were seen as one, such as a second list. No one sees a part of them.
#[derive(Clone, Debug)]
pub struct Moment {
    /// In whole microseconds. No two moments of a timeline have the same.
    pub at: Time,
    pub updates: Vec<Update>,
}

impl Moment {
    pub fn apply_to(&self, store: &mut Store) {
        self.updates.iter().for_each(|update| store.apply(Some(self.at), update.clone()));
    }
}

/// A time in which the changes of one kind could not be seen. Users know it as a gap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outage {
    pub kind: Kind,
    pub from: Time,
    /// `None` while it lasts.
    pub until: Option<Time>,
    pub cause: String,
}

impl Outage {
    /// At either end the state is known.
    pub fn covers(&self, at: Time) -> bool {
        self.from < at && self.until.is_none_or(|until| at < until)
    }

    /// Without pods or nodes there is nothing to answer from.
    pub fn is_total(&self) -> bool {
        matches!(self.kind, Kind::Pod | Kind::Node)
    }

    /// An outage is reported when it begins, and again when it ends.
    pub fn enter_in(self, all: &mut Vec<Self>) {
        match all.iter_mut().rfind(|it| it.kind == self.kind) {
            Some(known) if known.from == self.from => *known = self,
            _ => all.push(self),
        }
    }
}

/// What a live source has seen since its last batch. The first has no moments.
#[derive(Clone)]
pub struct Batch {
    /// No earlier than its last moment.
    pub at: Time,
    pub moments: Vec<Arc<Moment>>,
    /// Those that have begun or ended.
    pub outages: Vec<Outage>,
    /// The state at `at`.
    pub store: Store,
}
