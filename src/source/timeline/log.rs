//! What a timeline needs of the place where its moments are kept.

use std::sync::Arc;

use regex::Regex;

use super::moment::{Moment, Outage};
use crate::{
    model::Time,
    source::{
        files::FileError,
        store::{Store, Update},
    },
};

pub type Moments<'a> = Box<dyn Iterator<Item = Result<Arc<Moment>, FileError>> + 'a>;
pub type Keep<'a> = &'a (dyn Fn(&Update) -> bool + Sync);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It ends within its first snapshot.
    NoSnapshot,
    /// This many bytes at its end cannot be read.
    Unreadable(u64),
}

pub trait Log: Send + Sync {
    /// The first and the last time that it knows of.
    fn span(&self) -> (Time, Time);

    fn outages(&self) -> &[Outage];

    /// The state after every moment up to and including `at`, whether or not that is in a gap.
    fn store_at(&self, at: Time) -> Result<Store, FileError>;

    /// The moments after `from`, up to and including `to`.
    fn between(&self, from: Time, to: Time) -> Moments<'_>;

    fn change_before(&self, at: Time) -> Result<Option<Time>, FileError>;

    /// The updates that `keep` wants, in order. The first state counts as updates at the start.
    /// `hint` matches the JSON of each, which spares a file from decoding the others.
    fn search(&self, hint: &Regex, keep: Keep<'_>) -> Result<Vec<(Time, Update)>, FileError>;

    /// Makes seeking around `at` quick. It may take seconds.
    fn prepare(&self, _at: Time) {}

    fn flaw(&self) -> Option<Flaw> {
        None
    }
}
