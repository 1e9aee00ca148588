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

    /// Like [`Cluster::is_same_as`], but Events may differ. No plugin reads those.
    pub(crate) fn is_same_but_for_events(&self, other: &Self) -> bool {
        let (a, b) = (&*self.0, &*other.0);
        let is_shared = |kind| match (a.objects.get(kind), b.objects.get(kind)) {
            (Some(a), Some(b)) => a.ptr_eq(b) || a.is_empty() && b.is_empty(),
            (a, b) => a.or(b).is_none(),
        };
        let catalogue = |it: &Self| it.instance_types().map(Arc::as_ptr);
        Kind::ALL.iter().filter(|&&kind| kind != Kind::Event).all(is_shared)
            && (&a.release, &a.gaps, &a.unlisted) == (&b.release, &b.gaps, &b.unlisted)
            && (a.is_abridged, catalogue(self)) == (b.is_abridged, catalogue(other))
            && a.rejected.objects().eq(b.rejected.objects())
    }

    pub(crate) fn with_events_of(mut self, other: &Self) -> Self {
        let table = |it: &Self| it.0.objects.get(&Kind::Event).cloned();
        if let Some(events) =
            table(other).filter(|it| table(&self).is_none_or(|own| !own.ptr_eq(it)))
        {
            let state = Arc::make_mut(&mut self.0);
            state.objects.insert(Kind::Event, events);
            state.events = other.0.events.clone();
            state.derived.forget(Kind::Event);
        }
        self
    }
}
