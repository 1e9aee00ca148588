//! Launches that the cloud refused for lack of capacity. Karpenter deletes such a NodeClaim at once,
//! so only an event tells of it.

use std::sync::Arc;

use itertools::Itertools;

use super::keys;
use crate::{
    advisors::autoscaling::{Age, Clock},
    cluster::Cluster,
    model::{Event, Kind, Text, karpenter::NodeClaim},
};

/// On AWS, Karpenter tries an offering again after 3 minutes.
const RECENT_SECONDS: i64 = 10 * 60;

#[derive(Clone, Debug)]
pub struct Shortage {
    pub pool: Text,
    pub age: Option<Age>,
    /// The cloud's error.
    pub error: String,
}

impl Shortage {
    /// The pool's last launch, if it failed so and is recent.
    pub fn of(cluster: &Cluster, pool: &Text, clock: impl FnOnce() -> Clock) -> Option<Self> {
        struct Refusals(Vec<Arc<Event>>);
        let refusals = cluster.derived(&[Kind::Event], || {
            let events =
                cluster.all::<Event>().filter(|it| it.reason == "InsufficientCapacityError");
            Refusals(events.cloned().collect_vec())
        });
        // A claim's name is its pool's and a suffix.
        let is_own = |it: &&Arc<Event>| {
            it.involved_object.name.rsplit_once('-').is_some_and(|(own, _)| *pool == own)
        };
        let event = refusals.0.iter().filter(is_own).max_by_key(|it| it.last_seen())?;
        let age = clock().since(event.last_seen());
        let has_recovered = cluster.all::<NodeClaim>().any(|it| {
            it.metadata.creation_timestamp >= event.last_seen()
                && !it.status.provider_id.is_empty()
                && it.metadata.labels.get(&keys::NODE_POOL) == Some(pool)
        });
        let error = event.message.split_once(" event: ").map_or(&*event.message, |it| it.1);
        (!has_recovered && age.is_none_or(|it| it.seconds <= RECENT_SECONDS)).then(|| Self {
            pool: pool.clone(),
            age,
            error: error.to_owned(),
        })
    }
}
