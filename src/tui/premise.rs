//! What an answer is taken to be about. Newer data of a live cluster changes none of it.

use super::worker::ByAddress;
use crate::{framework::Scheduler, model::Time, scenario::Choices};

/// The user's part in a scenario.
#[derive(Clone, PartialEq)]
pub struct Premise {
    pub choices: ByAddress<Choices>,
    /// `None` for the present.
    pub moment: Option<Time>,
}

/// Equal where the same pods wait for the same causes, which a change of scores does not alter.
pub struct Obstacles(pub Premise, pub Scheduler);

impl PartialEq for Obstacles {
    fn eq(&self, Self(other, scheduler): &Self) -> bool {
        let Self(own, own_scheduler) = self;
        // Scores decide where a what-if's pods go, and so what room is left.
        let is_bare = |it: &Premise| it.choices.what_ifs.is_empty();
        own == other
            || own.moment == other.moment
                && is_bare(own)
                && is_bare(other)
                && own_scheduler.filters_like(scheduler)
    }
}
