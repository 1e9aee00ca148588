//! What has been reported about an object.

use std::sync::Arc;

use itertools::Itertools;

use super::Cluster;
use crate::model::{Event, Kind, Meta};

impl Cluster {
    /// The events of a namespaced object, oldest first, without those of an earlier one of its name.
    pub(crate) fn events_about(&self, kind: Kind, object: &Meta) -> Vec<&Event> {
        let is_about = |event: &&Event| {
            let subject = &event.involved_object;
            subject.kind == kind.name()
                && (subject.uid.is_empty() || object.uid.is_empty() || subject.uid == object.uid)
        };
        let events = self.0.events.about(&object.key()).iter().map(Arc::as_ref);
        events
            .filter(is_about)
            .sorted_by_key(|it| (it.last_seen(), it.metadata.name.clone()))
            .collect()
    }
}
