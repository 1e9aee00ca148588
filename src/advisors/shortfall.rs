//! An owner that has fewer pods than it wants.

use std::sync::Arc;

use super::cause::ObjectName;
use crate::{
    cluster::{Cluster, Controller},
    controlplane::{
        Claims,
        admission::Refusal,
        renew_claims,
        workload::{PodFactory, PodId, missing_claims},
    },
    model::Pod,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub owner: Controller,
    pub wanted: usize,
    pub missing: usize,
    /// The next pod that it would make, admitted as far as it can be. It is not in the cluster.
    pub pod: Arc<Pod>,
    /// Why admission refuses that pod, quotas aside.
    pub refusal: Option<Refusal>,
}

impl Shortfall {
    pub fn new(
        cluster: &Cluster,
        factory: &PodFactory,
        next: &PodId,
        wanted: usize,
        missing: usize,
    ) -> Self {
        let (mut pod, refusal) = factory.attempt(cluster, next);
        renew_claims(&mut cluster.clone(), &mut pod, &mut Claims::default());
        let refusal = refusal.and_then(|Refusal(mut causes)| {
            causes.retain(|cause| !cause.is_doubtful(cluster));
            Refusal::of(causes)
        });
        Self { owner: factory.workload().clone(), wanted, missing, pod: Arc::new(pod), refusal }
    }

    /// The cluster in which the next pod would be scheduled: one with the claims that are made for it.
    pub fn with_claims(&self, cluster: &Cluster) -> Cluster {
        let (mut after, mut claims) = (cluster.clone(), Claims::default());
        missing_claims(cluster, &self.pod).into_iter().for_each(|it| claims.create(&mut after, it));
        renew_claims(&mut after, &mut Pod::clone(&self.pod), &mut claims);
        after
    }

    pub fn name(&self) -> ObjectName {
        ObjectName { kind: self.owner.kind.clone(), key: self.owner.key.clone() }
    }
}
