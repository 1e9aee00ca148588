//! Pods counted by topology domain. Placing one more replica updates the counts of the last.

use std::{hash::Hash, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    Cluster, NodeInfo, PodGroup,
    pod_group::{Tally, add_tally},
};
use crate::model::{Kind, Text};

/// Only the domains that hold a pod.
pub type DomainCounts = Arc<HashMap<Text, Tally>>;

/// On up to this many nodes, counting afresh is as quick as looking up earlier counts.
const FEW_NODES: usize = 64;
const MOST_GROUPS: usize = 16;
/// A pod's rules on one topology can count several sets of groups.
const MOST_KEPT: usize = 8;

/// Counts, with the revision of each group that went into them.
struct Counted(Vec<u64>, DomainCounts);

impl Counted {
    /// The groups that are one change ahead, unless the counts are of other groups or older.
    fn behind<'a>(&self, groups: &[&'a PodGroup]) -> Option<Vec<&'a PodGroup>> {
        let (mut unmatched, mut ahead) = (self.0.clone(), Vec::new());
        for &group in groups {
            let numbers = [group.latest.number, group.latest.previous];
            let place = unmatched.iter().position(|it| numbers.contains(it))?;
            ahead.extend((unmatched.swap_remove(place) != group.latest.number).then_some(group));
        }
        unmatched.is_empty().then_some(ahead)
    }
}

impl Cluster {
    /// The members of `groups` by the `domain` of their node. `topology` must tell this function
    /// from every other, and the function may read nothing but the Node object.
    pub(crate) fn count_by_domain<K: Eq + Hash + Send + 'static>(
        &self,
        groups: &[&PodGroup],
        topology: impl FnOnce() -> K,
        domain: impl Fn(&NodeInfo) -> Option<&Text>,
    ) -> DomainCounts {
        let add = |counts: &mut _, node: &Text, change| {
            self.node_named(node).and_then(&domain).inspect(|it| add_tally(counts, it, change));
        };
        let afresh = || {
            let mut counts = HashMap::default();
            let tallies = groups.iter().flat_map(|group| group.per_node());
            tallies.for_each(|(node, tally)| add(&mut counts, node, tally));
            Arc::new(counts)
        };
        let nodes = || groups.iter().map(|group| group.per_node().len()).sum::<usize>();
        if groups.len() > MOST_GROUPS || nodes() <= FEW_NODES {
            return afresh();
        }
        let kept = self.derived_for(&[Kind::Node], topology(), Mutex::<Vec<Counted>>::default);
        let kept = || kept.lock();
        let earlier = {
            let mut kept = kept();
            let found = kept.iter().enumerate().find_map(|(at, it)| Some((at, it.behind(groups)?)));
            found.map(|(at, ahead)| (kept.remove(at).1, ahead))
        };
        let counts = earlier.map_or_else(afresh, |(mut counts, ahead)| {
            for group in ahead {
                add(Arc::make_mut(&mut counts), &group.latest.node, group.latest.change);
            }
            counts
        });
        let mut kept = kept();
        kept.truncate(MOST_KEPT - 1);
        kept.insert(0, Counted(groups.iter().map(|it| it.latest.number).collect(), counts.clone()));
        counts
    }
}
