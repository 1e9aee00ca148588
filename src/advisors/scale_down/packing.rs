//! How few of a pool's nodes would hold its pods.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;

use super::moves::{Homeless, fullness, most_moves, rehouse, remove_node};
use crate::{
    cluster::{Cluster, NodeInfo},
    framework::Scheduler,
    model::{Amounts, Pod, Resource, Text},
};

/// The true least lies between `least` and the nodes that are not `spare`.
pub struct PoolPacking {
    /// No fewer nodes have room for the sum of the requests.
    pub least: usize,
    /// The resource that sets `least`. `None` where there is no pod.
    pub scarcest: Option<Resource>,
    /// The nodes that can all go, since the filters pass each of their pods on the rest.
    pub spare: Vec<Text>,
    /// The emptiest node that cannot go as well, and why.
    pub obstacle: Option<(Text, Homeless)>,
    /// False where the search stopped before it had tried every node.
    pub is_complete: bool,
}

impl PoolPacking {
    /// Takes the nodes away one by one, the emptiest first.
    pub fn of(scheduler: &Scheduler, cluster: &Cluster, nodes: &[&NodeInfo]) -> Self {
        let (least, scarcest) = least_by_requests(nodes).unzip();
        let least = least.unwrap_or(0);
        let mut packing =
            Self { least, scarcest, spare: Vec::new(), obstacle: None, is_complete: true };
        let members: HashSet<_> = nodes.iter().map(|it| &it.name).collect();
        let (mut cluster, mut moves_left) = (cluster.clone(), most_moves(cluster));
        for original in nodes.iter().sorted_by_cached_key(|it| (fullness(it), &it.name)) {
            let Some(node) = cluster.node_named(&original.name) else { continue };
            let pods = movable(node);
            if nodes.len() - packing.spare.len() <= least {
                break;
            } else if pods.len() > moves_left {
                packing.is_complete = false;
                break;
            }
            moves_left -= pods.len();
            let mut without = cluster.clone();
            remove_node(&mut without, node);
            match rehouse(scheduler, &mut without, &pods, |it| members.contains(&it.name)) {
                Ok(_) => {
                    packing.spare.push(original.name.clone());
                    cluster = without;
                }
                Err(pod) => _ = packing.obstacle.get_or_insert((original.name.clone(), pod)),
            }
        }
        packing.obstacle.take_if(|_| nodes.len() - packing.spare.len() <= least);
        packing
    }
}

fn moves_on(pod: &Pod) -> bool {
    !pod.belongs_to_node() && !pod.metadata.is_terminating()
}

/// The pods that would need another node.
pub fn movable(node: &NodeInfo) -> Vec<Arc<Pod>> {
    node.residents().iter().map(|it| &it.pod).filter(|it| moves_on(it)).cloned().collect()
}

/// For the resource that takes the most nodes: how many of the roomiest hold the sum.
fn least_by_requests(nodes: &[&NodeInfo]) -> Option<(usize, Resource)> {
    let (mut wanted, mut rooms) = (Amounts::default(), Vec::new());
    for node in nodes {
        let mut room = node.allocatable.clone().with_pods(node.pod_slots);
        for resident in node.residents() {
            let request = resident.footprint.request.clone().with_pods(1);
            if moves_on(&resident.pod) {
                wanted.add(&request, 1);
            } else if resident.pod.belongs_to_node() {
                room.add(&request, -1);
            }
        }
        rooms.push(room);
    }
    let needs = wanted.iter().map(|(resource, mut left)| {
        let sizes = rooms.iter().map(|it| it.get(&resource)).sorted_by_key(|&it| Reverse(it));
        let needed = sizes.filter(|&size| size > 0).take_while(|&size| {
            let is_needed = left > 0;
            left = left.saturating_sub(size);
            is_needed
        });
        (needed.count(), resource)
    });
    needs.min_by_key(|(count, _)| Reverse(*count))
}
