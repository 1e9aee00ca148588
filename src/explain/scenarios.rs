//! One state of the cluster, with and without what is hypothetical.

use std::sync::Arc;

use crate::scenario::Scenario;

pub struct Scenarios {
    pub edited: Arc<Scenario>,
    /// The same as `edited` where nothing is hypothetical, or no comparison is wanted.
    pub baseline: Arc<Scenario>,
}

impl Scenarios {
    /// With nothing to compare it with.
    pub fn alone(scenario: Scenario) -> Self {
        let edited = Arc::new(scenario);
        Self { baseline: edited.clone(), edited }
    }

    pub fn has_what_ifs(&self) -> bool {
        !self.edited.cluster.is_same_as(&self.baseline.cluster)
    }

    pub fn is_hypothetical(&self) -> bool {
        !self.edited.hypothetical.is_empty()
    }
}
