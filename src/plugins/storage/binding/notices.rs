//! What the scheduler lets through, and the pod then trips over.

use itertools::Itertools;

use super::{bound::Bound, claims::Claims, fate::Fate};
use crate::{
    cluster::NodeInfo,
    model::{Quantity, storage::AccessMode},
    words,
};

impl Claims<'_> {
    pub fn notices(&self) -> Vec<String> {
        let attached = self.bound.iter().filter_map(|bound| self.attached_elsewhere(bound));
        attached.chain(self.overdrawn_capacity()).collect()
    }

    fn attached_elsewhere(&self, bound: &Bound<'_>) -> Option<String> {
        let (claim, cluster) = (&bound.claim.metadata, self.cx.cluster);
        if bound.volume?.spec.access_modes != [AccessMode::ReadWriteOnce]
            || bound.claim.spec.access_modes != [AccessMode::ReadWriteOnce]
        {
            return None;
        }
        let user = cluster.claim_users(&claim.key()).min_by_key(|pod| pod.key())?;
        let can_part =
            cluster.nodes().any(|node| node.name != user.node_name && bound.reaches(node));
        can_part.then(|| {
            format!(
                "Claim {} is ReadWriteOnce, and {} uses it on {}. The scheduler does not check \
                 that: on any other node the volume may fail to attach.",
                claim.name,
                user.key(),
                user.node_name
            )
        })
    }

    fn overdrawn_capacity(&self) -> Option<String> {
        if self.delayed.iter().filter(|it| it.provisioner.checked_size.is_some()).count() < 2 {
            return None;
        }
        let overdrawn =
            self.cx.cluster.nodes().filter_map(|node| Some((&node.name, self.overdraft(node)?)));
        overdrawn.min_by_key(|&(name, _)| name).map(|(_, notice)| notice)
    }

    fn overdraft(&self, node: &NodeInfo) -> Option<String> {
        let plan = self.plan(node);
        let draws = plan.fates.iter().filter_map(|&(delayed, fate)| match fate {
            Fate::Provisioned(capacity) if plan.unmet().is_none() => {
                Some((capacity?, delayed.claim))
            }
            _ => None,
        });
        let draws = draws.unique_by(|(_, claim)| &claim.metadata.name).collect_vec();
        draws.iter().find_map(|&(capacity, _)| {
            let sharing = draws.iter().filter(|(other, _)| std::ptr::eq(*other, capacity));
            let claims = sharing.map(|&(_, claim)| claim).collect_vec();
            let sum =
                claims.iter().filter_map(|it| it.request()).fold(Quantity::ZERO, |a, b| a + b);
            let free = capacity.capacity.filter(|&free| claims.len() > 1 && free < sum)?;
            Some(format!(
                "Claims {} need {sum} together, and {} has only {free} free. The scheduler checks \
                 each claim alone, so provisioning there may fail.",
                words::list(claims.iter().map(|claim| &claim.metadata.name), 3),
                node.name
            ))
        })
    }
}
