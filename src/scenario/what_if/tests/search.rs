//! `:auto` against a search of every smaller answer, made with plain counts.

use super::{
    growth::{add, member},
    loss::{cpu, running},
    *,
};
use crate::{
    framework::{Filters, Sampled, Sampler, Scheduler},
    simulation::Simulation,
};

const ZONES: [&str; 2] = ["east", "west"];

fn random_cluster(dice: &mut fastrand::Rng) -> Cluster {
    let mut text = ZONES
        .map(|zone| member(&format!("{zone}-1"), zone, ["1", "2", "3"][dice.usize(..3)]))
        .concat();
    for app in 0..dice.usize(1..=3) {
        let selector = format!("labelSelector: {{matchLabels: {{app: app-{app}}}}}");
        let rule = match dice.usize(..5) {
            0 => {
                format!("nodeSelector: {{topology.kubernetes.io/zone: {}}}", ZONES[dice.usize(..2)])
            }
            1 => term("podAntiAffinity", &format!("app-{app}")),
            2 => format!(
                "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, {selector}}}]"
            ),
            _ => String::new(),
        };
        let spec = format!("{}, {rule}", cpu(["500m", "1", "1500m", "2"][dice.usize(..4)]));
        for replica in 0..dice.usize(1..=3) {
            let pod = running(&format!("app-{app}-{replica}"), "", "ReplicaSet", &spec);
            text += &pod.replace("app: web", &format!("app: app-{app}"));
        }
    }
    cluster("1.34", &text)
}

/// The cluster with so many copies of each zone's node.
fn with_copies(cluster: &Cluster, counts: [usize; 2]) -> Cluster {
    let zones = ZONES.iter().zip(counts).filter(|(_, count)| *count > 0);
    let what_ifs = zones.map(|(zone, count)| add(&format!("{zone}-1:{count}"))).collect_vec();
    try_out(cluster, &what_ifs).unwrap().cluster
}

fn places_all(scheduler: &Scheduler, cluster: &Cluster) -> bool {
    let pods = cluster.pending().cloned();
    let cycles = Simulation::new(scheduler.clone(), cluster.clone(), pods);
    cycles.filter(|it| it.landing().is_some()).count() == cluster.pending().len()
}

fn places_all_by_lot(scheduler: &Scheduler, cluster: &Cluster, seed: u64) -> bool {
    let mut sampler = Sampler { lots: Some(fastrand::Rng::with_seed(seed)), ..Sampler::default() };
    let mut fork = cluster.clone();
    cluster.pending().all(|pod| {
        let sampled = Filters::new(scheduler, &fork, pod).unwrap().sample(&mut sampler, false);
        let Sampled::Placed { changes, .. } = sampled else { return false };
        changes.into_iter().for_each(|change| fork.apply(change));
        true
    })
}

#[test]
fn the_answer_places_every_pod_and_no_smaller_one_is_sure_to() {
    let (mut dice, mut searched) = (fastrand::Rng::with_seed(14), 0);
    for case in 0..20 {
        let cluster = random_cluster(&mut dice);
        let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]).unwrap();
        let growth =
            try_out(&cluster, &[add("pool/general:auto")]).unwrap().findings.growth.unwrap();
        let in_zone = |zone| growth.nodes.iter().filter(move |it| it.zone.as_deref() == Some(zone));
        let counts = ZONES.map(|zone| in_zone(zone).map(|it| it.count).sum::<usize>());
        assert_eq!(growth.fewest, Some(true), "case {case}: {growth:?}");
        assert!(places_all(&built.scheduler, &with_copies(&cluster, counts)), "case {case}");
        let total: usize = counts.iter().sum();
        for (east, west) in (0..total).flat_map(|all| (0..=all).map(move |east| (east, all - east)))
        {
            let smaller = with_copies(&cluster, [east, west]);
            let is_sure = places_all(&built.scheduler, &smaller)
                && (100..200).all(|seed| places_all_by_lot(&built.scheduler, &smaller, seed));
            assert!(!is_sure, "case {case}: {east} and {west} would do, not only {counts:?}");
            searched += 1;
        }
    }
    assert!(searched > 20, "{searched}");
}

#[test]
fn a_sample_of_a_small_cluster_picks_the_node_that_a_cycle_does() {
    let mut dice = fastrand::Rng::with_seed(9);
    for _ in 0..20 {
        let cluster = with_copies(&random_cluster(&mut dice), [dice.usize(..3), dice.usize(..3)]);
        let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]).unwrap();
        let pods = cluster.pending().cloned().collect_vec();
        for cycle in Simulation::new(built.scheduler.clone(), cluster, pods) {
            let filters = Filters::new(&built.scheduler, &cycle.cluster, &cycle.pod).unwrap();
            let node = match filters.sample(&mut Sampler::default(), true) {
                Sampled::Placed { node, .. } => Some(node),
                _ => None,
            };
            assert_eq!(node.as_ref(), cycle.landing());
        }
    }
}
