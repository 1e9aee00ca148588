//! What an audit passes without a what-if, the what-if passes too.

use super::*;
use crate::{
    advisors::ObjectName,
    audit::Check,
    model::Pod,
    scenario::{NodeChoice, WhatIf},
};

fn random_cluster(dice: &mut fastrand::Rng) -> Vec<String> {
    let (count, zones) = (dice.usize(3..16), dice.usize(1..4));
    let mut objects = Vec::new();
    let mut used = vec![0; count];
    for app in 0..dice.usize(1..5) {
        let (name, hosts) =
            (format!("app{app}"), (0..dice.usize(1..4)).map(|_| dice.usize(..count)).collect_vec());
        hosts.iter().for_each(|&host| used[host] += 1);
        let rules = [
            String::new(),
            apart(&name, HOST),
            apart(&name, ZONE),
            apart("app0", ZONE),
            spread(&name, HOST),
            spread(&name, ZONE),
            apart("app0", ZONE).replace("podAntiAffinity", "podAffinity"),
            format!("nodeSelector: {{{ZONE}: z0}}"),
        ];
        let specs =
            ["", "strategy: {rollingUpdate: {maxUnavailable: 1}}", "strategy: {type: Recreate}"];
        let (kind, spec) =
            if dice.bool() { ("Deployment", specs[dice.usize(..3)]) } else { ("StatefulSet", "") };
        let hosts = hosts.iter().map(|host| format!("n{host}")).join(" ");
        objects.push(workload(kind, &name, &hosts, &rules[dice.usize(..rules.len())], spec));
    }
    let fullness = dice.u8(..4);
    for (index, used) in used.into_iter().enumerate() {
        let more = if dice.u8(..8) == 0 { "unschedulable: true" } else { "" };
        let free = if dice.u8(..4) < fullness { 0 } else { dice.usize(1..4) };
        objects.push(node(&format!("n{index}"), &format!("z{}", index % zones), used + free, more));
    }
    objects
}

#[test]
fn every_what_if_that_fails_has_its_finding() {
    let (mut failures, mut passes) = (0, 0);
    for seed in 0..60 {
        let Audited { scenario, audit } =
            audit(&random_cluster(&mut fastrand::Rng::with_seed(seed)));
        let cluster = &scenario.cluster;
        let of_pods = cluster.all::<Pod>().flat_map(|pod| {
            let owner = cluster.workload_of(pod);
            let object = ObjectName::of(&owner);
            [
                (Check::CannotReturn, object.clone(), WhatIf::Evict(pod.key())),
                (Check::RolloutStalls, object, WhatIf::Restart(owner)),
            ]
        });
        let of_nodes = cluster.nodes().map(|node| {
            let drain = WhatIf::Drain(NodeChoice::Name(node.name.clone()));
            (Check::DrainHangs, ObjectName::node(&node.name), drain)
        });
        for (check, object, what_if) in of_pods.chain(of_nodes) {
            let after = scenario.trying(std::slice::from_ref(&what_if), Placing::Scored).unwrap();
            if after.what_if.outcome() == Some(Outcome::Schedulable) {
                passes += 1;
            } else {
                let is_found =
                    audit.findings.iter().any(|it| (it.check, &it.object) == (check, &object));
                assert!(is_found, "seed {seed}: {what_if} fails, and is no finding");
                failures += 1;
            }
        }
    }
    assert!(failures > 50 && passes > 50, "{failures} fail, {passes} pass");
}
