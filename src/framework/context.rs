//! What a plugin is asked about.

use crate::{
    cluster::Cluster,
    model::{Footprint, Pod, Resource},
    release::Release,
};

/// The pod being scheduled, and the cluster without it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The pod being scheduled.
    pub pod: &'a Pod,
    /// The cluster that it is judged against.
    pub cluster: &'a Cluster,
}

impl<'a> Context<'a> {
    /// How much of a resource the pod requests, with its init containers, sidecars and overhead:
    /// millicores for `cpu`, else whole units.
    pub fn request(&self, resource: &str) -> i64 {
        let request = Footprint::of(self.pod, self.release()).request;
        Resource::named(&resource.into()).map_or(0, |resource| request.get(&resource))
    }

    pub(crate) fn release(&self) -> &'a Release {
        self.cluster.release()
    }
}
