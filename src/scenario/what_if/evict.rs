//! One pod that is evicted from a node that stays open, as a kubelet or a descheduler would do it.

use std::sync::Arc;

use super::{batch::Batch, change::WhatIfError, displaced::Displaced, steps::Steps};
use crate::{
    advisors::Shortfall,
    controlplane::{
        admission::{Refusal, RefusalCause},
        drain::NoReplacement,
    },
    framework::Outcome,
    model::{Key, Pod},
};

impl Steps<'_> {
    pub(super) fn evict(&mut self, key: &Key) -> Result<(), WhatIfError> {
        let (before, source) = (self.run.cluster.clone(), format!("evict {key}"));
        let pod = before.get::<Pod>(key).filter(|pod| pod.is_placed());
        let pod = pod.ok_or_else(|| WhatIfError::NotPlaced(key.clone()))?;
        let evicted = std::slice::from_ref(pod);
        let displaced =
            Displaced::replacing(source.clone(), evicted, false, &before, &mut self.run);
        let unreplaced = displaced.unreplaced.first().map(|(_, why)| why);
        if pod.is_static() || unreplaced == Some(&NoReplacement::ReturnsToNode) {
            self.run.cluster = before.clone();
            let sentence = format!("It starts on {} again, without the scheduler.", pod.node_name);
            self.batches.push(Batch::without_pods(source, Outcome::Schedulable, &sentence));
            return Ok(());
        }
        if let Some(NoReplacement::Refused(Refusal(causes))) = unreplaced {
            let owner = before.workload_of(pod);
            let replicas = before.workload(&owner).and_then(|it| it.spec.replicas);
            let causes = causes.iter().filter(|it| !matches!(it, RefusalCause::Quota(_)));
            self.scaled.push(owner.clone());
            self.shortfalls.push(Shortfall {
                owner,
                wanted: replicas.and_then(|it| it.try_into().ok()).unwrap_or(1),
                missing: 1,
                pod: Arc::new(pod.unplaced()),
                refusal: Refusal::of(causes.cloned().collect()),
            });
        }
        self.place_displaced(Some(displaced), Vec::new(), Vec::new(), &before);
        Ok(())
    }
}
