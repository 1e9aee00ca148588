//! Which of the groups that take a pod the autoscaler would choose, if the pod waited alone.

use itertools::Itertools;

use super::verdict::Judged;
use crate::{
    cluster::Cluster,
    model::{
        Pod, RequestRules,
        autoscaler_flags::{AutoscalerFlags, Expander},
    },
};

/// Every group that could win.
pub fn winners<'a, 'g>(
    mut options: Vec<&'a Judged<'g>>,
    flags: &AutoscalerFlags,
    cluster: &Cluster,
    pod: &Pod,
) -> Vec<&'a Judged<'g>> {
    /// Balancing takes nodes for alike if their memory differs by no more than this share.
    const SIMILAR_MEMORY: f64 = 0.015;
    let request = RequestRules::incoming(cluster.release()).amounts(pod);
    let sizes = |judged: &Judged<'_>| {
        let samples = judged.group.templates.iter().filter_map(|it| cluster.node_named(&it.like));
        let sizes = samples.map(|node| {
            let millis = |name| node.node.status.capacity.find(name).map_or(0, |it| it.millis());
            (millis("cpu") as f64, millis("memory") as f64 / 1000.0)
        });
        sizes.collect_vec()
    };
    let waste = |(cpu, memory): (f64, f64)| {
        (cpu - request.cpu as f64) / cpu + (memory - request.memory as f64) / memory
    };
    let all = options.clone();
    for expander in &flags.expanders {
        match expander {
            Expander::LeastWaste => {
                // The autoscaler may have copied any kind of a group's nodes.
                let worst = |it: &&Judged<'_>| sizes(it).into_iter().map(waste).fold(0.0, f64::max);
                let bar = options.iter().map(worst).fold(f64::INFINITY, f64::min);
                options.retain(|it| sizes(it).into_iter().any(|it| !waste(it).gt(&bar)));
            }
            Expander::Priority => {
                let rank = |it: &&Judged<'_>| it.group.identity.priority.filter(|&it| it >= -1);
                options = options.into_iter().max_set_by_key(rank);
            }
            // For one pod, every group takes one pod on one node.
            Expander::MostPods | Expander::LeastNodes => {}
            Expander::Random | Expander::Price | Expander::Grpc | Expander::Other => break,
        }
    }
    if flags.balances_similar_groups {
        let chosen = options.iter().flat_map(|it| sizes(it)).collect_vec();
        let is_similar = |(cpu, memory): (f64, f64)| {
            let is_near = |it: f64| (it - memory).abs() <= SIMILAR_MEMORY * it.max(memory);
            chosen.iter().any(|it| it.0 == cpu && is_near(it.1))
        };
        options = all.into_iter().filter(|it| sizes(it).into_iter().any(is_similar)).collect();
    }
    options
}
