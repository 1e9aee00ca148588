use super::*;
use crate::{controlplane::drain::DrainOptions, model::Kind};

pub fn running(name: &str, node: &str, owner: &str, spec: &str) -> String {
    let owner = match owner {
        "" => String::new(),
        kind => format!("ownerReferences: [{{kind: {kind}, name: web, controller: true}}]"),
    };
    let phase = if node.is_empty() { "Pending" } else { "Running" };
    format!(
        "- {{kind: Pod, status: {{phase: {phase}}}, metadata: {{name: {name}, labels: {{app: web}}, {owner}}}, spec: {{nodeName: '{node}', {spec}}}}}\n"
    )
}

pub fn cpu(amount: &str) -> String {
    format!("containers: [{{name: main, resources: {{requests: {{cpu: {amount}}}}}}}]")
}

pub fn lose(nodes: &str) -> WhatIf {
    WhatIf::RemoveNode(nodes.parse().unwrap())
}

#[test]
fn a_lost_zone_asks_no_budget_and_takes_its_own_pods_with_it() {
    let objects = [
        running("p", "a", "ReplicaSet", &cpu("3")),
        running("q", "b", "ReplicaSet", &cpu("3")),
        running("agent", "a", "DaemonSet", &cpu("1")),
        "- {kind: CSINode, metadata: {name: a}}
- {kind: PodDisruptionBudget, metadata: {name: none}, spec: {selector: {}}, status: {disruptionsAllowed: 0}}\n"
            .into(),
    ];
    let cluster = base(&objects.concat());
    let one = try_out(&cluster, &[lose("a")]).unwrap();
    assert_eq!(summary(&one), "lose a: 1 of 1 pod fits elsewhere.");
    assert_eq!((one.cluster.count(Kind::Pod), one.cluster.count(Kind::CsiNode)), (2, 0));
    assert_eq!(one.outcome(), Some(Outcome::Schedulable));

    let zone = try_out(&cluster, &[lose("topology.kubernetes.io/zone=east")]).unwrap();
    assert!(summary(&zone).ends_with("1 of 2 pods fit elsewhere. 1 would be stranded."));
    assert_eq!(zone.findings.removed_nodes, ["a", "b"]);
    assert_eq!((zone.cluster.nodes().len(), zone.findings.objections.len()), (1, 0));
}

#[test]
fn a_bare_pod_is_lost_for_good_unless_that_is_accepted() {
    let cluster = base(&running("p", "a", "", &cpu("1")));
    let lost = try_out(&cluster, &[lose("a")]).unwrap();
    assert_eq!(
        summary(&lost),
        "lose a: 0 of 1 pod fits elsewhere. No controller would re-create default/p."
    );
    assert_eq!(lost.outcome(), Some(Outcome::Unschedulable));
    let force = WhatIf::DrainOptions(DrainOptions { force: true, ..DrainOptions::default() });
    assert_eq!(
        try_out(&cluster, &[lose("a"), force]).unwrap().outcome(),
        Some(Outcome::Schedulable)
    );
}

#[test]
fn what_is_lost_for_good_uses_up_a_budget_before_a_drain() {
    let budget = "- {kind: PodDisruptionBudget, metadata: {name: one}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}\n";
    let tied = format!("nodeSelector: {{kubernetes.io/hostname: a}}, {}", cpu("1"));
    let pods = running("p", "a", "ReplicaSet", &tied) + &running("q", "b", "ReplicaSet", &cpu("1"));
    let what_ifs = [lose("a"), WhatIf::Drain("b".parse().unwrap())];
    let result = try_out(&base(&(pods + budget)), &what_ifs).unwrap();
    assert!(result.findings.objections[0].blocks);
}

/// 130 nodes of 4 cpu, so that a sample is not all of them. `doomed` has 2,600 pods of 200m, of which
/// the others hold 20 each, less 5 for each lesser pod of 1 cpu that they have.
#[test]
fn thousands_of_pods_are_placed_to_the_end_and_preempt() {
    let node = |name: String| {
        format!(
            "- {{kind: Node, metadata: {{name: {name}}}, status: {{allocatable: {{cpu: 4, pods: 30}}}}}}\n"
        )
    };
    let nodes = (0..130).map(|it| node(format!("n{it}"))).chain([node("doomed".into())]).join("");
    let lesser = (0..10).map(|it| {
        running(
            &format!("low{it}"),
            &format!("n{it}"),
            "ReplicaSet",
            &format!("priority: -1, {}", cpu("1")),
        )
    });
    let sample = running("sample", "", "ReplicaSet", &cpu("200m"));
    let mut cluster = cluster("1.34", &(nodes + &lesser.collect::<String>() + &sample));
    let sample = pod(&cluster, "sample");
    cluster.evict(&sample.key());
    for number in 0..2603 {
        let mut pod = sample.placed_on(&"doomed".into());
        pod.metadata.name = format!("web-{number}").into();
        cluster.put(pod);
    }
    let batch = try_out(&cluster, &[lose("doomed")]).unwrap().findings.batches.remove(0);
    assert_eq!((batch.placed, batch.stranded.len(), batch.preempted.len()), (2600, 3, 10));
    assert!(!batch.cut_short && batch.nodes.values().all(|&pods| pods == 20));
}
