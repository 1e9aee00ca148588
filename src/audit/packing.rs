//! Whether the pods of lost nodes have room on the rest, by requests, labels, taints and volumes alone.

use std::cmp::Reverse;

use itertools::Itertools;

use super::survey::{Survey, is_expendable};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{Amounts, Footprint},
};

/// The pods in scope that are left over, and what the largest of them lacks.
pub struct Shortage {
    pub pods: usize,
    pub resource: String,
}

struct Room {
    free: Amounts,
    slots: i64,
}

impl Room {
    fn takes(&self, request: &Amounts) -> bool {
        let covers = |free: i64, asked: i64| asked == 0 || asked <= free;
        self.slots > 0
            && covers(self.free.cpu, request.cpu)
            && covers(self.free.memory, request.memory)
            && request.iter().all(|(resource, asked)| asked <= self.free.get(&resource))
    }
}

/// Packs the largest pods first, each on the first node with room.
pub fn without(
    cluster: &Cluster,
    survey: &Survey,
    is_lost: impl Fn(&NodeInfo) -> bool,
) -> Option<Shortage> {
    let lost = cluster.nodes().map(is_lost).collect_vec();
    let rooms = cluster.nodes().zip(&lost).map(|(node, &is_lost)| {
        let mut free = node.allocatable.clone();
        free.add(&node.requested, -1);
        Room { free, slots: if is_lost { 0 } else { node.pod_slots - node.pods().len() as i64 } }
    });
    let mut rooms = rooms.collect_vec();
    let shapes = survey.in_scope.iter().map(|(shape, _)| shape).chain(&survey.out_of_scope);
    let shapes = shapes.filter(|it| !it.sample().is_daemon() && !is_expendable(it.sample()));
    let moved = shapes.filter_map(|shape| {
        let nodes = shape.pods.iter().filter_map(|pod| cluster.node_id(&pod.node_name));
        let count = Some(nodes.filter(|&id| lost[id]).count()).filter(|&it| it > 0)?;
        Some((shape, count, Footprint::of(shape.sample(), cluster.release()).request))
    });
    let mut shortage: Option<Shortage> = None;
    // For each set of nodes and request, the nodes at the start that are full for good.
    let mut full = foldhash::HashMap::<_, usize>::default();
    let mut survivors = foldhash::HashMap::default();
    for (shape, mut left, request) in moved.sorted_by_key(|(.., it)| Reverse((it.cpu, it.memory))) {
        let nodes = &shape.reachable;
        let next = full.entry((nodes.as_ptr(), request.clone())).or_default();
        while let Some(room) = nodes.get(*next).map(|&id| &mut rooms[id]).filter(|_| left > 0) {
            if room.takes(&request) {
                room.free.add(&request, -1);
                (room.slots, left) = (room.slots - 1, left - 1);
            } else {
                *next += 1;
            }
        }
        let survivor = || nodes.iter().copied().find(|&id| !lost[id]);
        let is_short = left > 0 && shape.is_in_scope;
        if let Some(id) =
            is_short.then(|| *survivors.entry(nodes.as_ptr()).or_insert_with(survivor)).flatten()
        {
            let lacking =
                request.iter().find(|(resource, asked)| *asked > rooms[id].free.get(resource));
            let resource = lacking.map_or_else(|| "pods".to_owned(), |(it, _)| it.to_string());
            shortage.get_or_insert(Shortage { pods: 0, resource }).pods += left;
        }
    }
    shortage
}
