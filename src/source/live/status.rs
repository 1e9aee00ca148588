//! How a live source is doing.

use std::fmt;

use crate::{
    model::{Kind, Time},
    source::ClusterData,
    words,
};

/// The cluster as last seen, and how far that can be trusted.
#[derive(Clone, Debug)]
pub struct LiveState {
    /// A kind that has not loaded yet is a gap of the cluster.
    pub data: ClusterData,
    pub health: Health,
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Loading,
    Live,
    /// The feed keeps trying. What it has was current at `since`.
    Retrying {
        cause: String,
        since: Time,
    },
    /// Trying again cannot help.
    Failed {
        cause: String,
    },
}

/// How far the first lists have come. The server does not say how long they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub kinds: usize,
    pub waiting: Vec<Kind>,
    /// Received so far. It stops counting once nothing is waiting.
    pub objects: usize,
}

impl Progress {
    /// How much has come, without what is still being read.
    pub fn counts(&self) -> String {
        let done = self.kinds - self.waiting.len();
        format!("{done} of {} kinds, {}", self.kinds, words::count(self.objects, "object"))
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.counts())?;
        if !self.waiting.is_empty() {
            write!(out, "; reading {}", words::list(self.waiting.iter().map(|it| it.plural()), 2))?;
        }
        Ok(())
    }
}
