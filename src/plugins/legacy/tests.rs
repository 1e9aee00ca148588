use crate::{cluster::Cluster, framework::Code, model::Kind, testing::*};

/// The Service web has two pods on a1 and one on b1. The node x has no zone.
fn zones() -> Cluster {
    cluster(
        "1.33",
        r#"
        - {kind: Node, metadata: {name: a1, labels: {topology.kubernetes.io/zone: a, ssd: "1"}}}
        - {kind: Node, metadata: {name: a2, labels: {topology.kubernetes.io/zone: a, old: "1"}}}
        - {kind: Node, metadata: {name: b1, labels: {topology.kubernetes.io/zone: b}}}
        - kind: Node
          metadata:
            name: x
            annotations:
              scheduler.alpha.kubernetes.io/preferAvoidPods: >-
                {"preferAvoidPods": [{"podSignature": {"podController": {"kind": "ReplicaSet", "uid": "7"}}}]}
        - {kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
        - {kind: Pod, metadata: {name: p1, labels: {app: web}}, spec: {nodeName: a1}}
        - {kind: Pod, metadata: {name: p2, labels: {app: web}}, spec: {nodeName: a1}}
        - {kind: Pod, metadata: {name: p3, labels: {app: web}}, spec: {nodeName: b1}}
        - {kind: Pod, metadata: {name: web, labels: {app: web}}}
        - kind: Pod
          metadata: {name: pinned, labels: {app: web}}
          spec: {nodeSelector: {topology.kubernetes.io/zone: b}}
        - kind: Pod
          metadata: {name: owned, ownerReferences: [{kind: ReplicaSet, name: rs, uid: "7", controller: true}]}"#,
    )
}

fn scores(pod: &str, plugin: &str, args: &str) -> [i64; 4] {
    let cycle = judge(&zones(), pod, &[(plugin, args)]);
    ["a1", "a2", "b1", "x"].map(|node| cycle.score(plugin, node).1)
}

#[test]
fn node_label_requires_and_prefers_keys() {
    let cycle = judge(&zones(), "web", &[("NodeLabel", "presentLabels: [ssd]")]);
    assert_eq!(cycle.best_names(), ["a1"]);
    assert_eq!(cycle.cell("NodeLabel", "x").code(), Code::UnschedulableAndUnresolvable);
    assert_eq!(
        cycle.cell_evidence("NodeLabel", "x").headline,
        "x lacks the label ssd, against what the config requires for every pod."
    );
    let args = "{presentLabelsPreference: [ssd, topology.kubernetes.io/zone], absentLabelsPreference: [old]}";
    assert_eq!(scores("web", "NodeLabel", args), [100, 33, 66, 33]);
    assert_eq!(scores("web", "NodeLabel", "{}"), [0; 4]);
}

#[test]
fn service_affinity_follows_the_node_selector_and_else_the_peers_if_they_agree() {
    let plugins = [("ServiceAffinity", "affinityLabels: [topology.kubernetes.io/zone]")];
    assert_eq!(judge(&zones(), "pinned", &plugins).best_names(), ["b1"]);
    assert_eq!(judge(&zones(), "owned", &plugins).best_names(), ["a1", "a2", "b1", "x"]);
    let split = judge(&zones(), "web", &plugins);
    let codes = ["a2", "b1", "x"].map(|node| split.cell("ServiceAffinity", node).code());
    assert_eq!(codes, [Code::Unknown, Code::Unknown, Code::Unschedulable]);

    let mut cluster = zones();
    cluster.delete(Kind::Pod, &pod(&cluster, "p3").key());
    let cycle = judge(&cluster, "web", &plugins);
    assert_eq!(cycle.best_names(), ["a1", "a2"]);
    assert_eq!(
        cycle.cell_evidence("ServiceAffinity", "b1").headline,
        "b1 lacks topology.kubernetes.io/zone=a, set by the Service's pod on a1."
    );
}

#[test]
fn service_anti_affinity_scores_the_share_of_pods_elsewhere() {
    let args = "antiAffinityLabelsPreference: [topology.kubernetes.io/zone]";
    assert_eq!(scores("web", "ServiceAffinity", args), [33, 33, 66, 0]);
}

#[test]
fn selector_spread_weighs_zones_twice_as_much_as_nodes() {
    assert_eq!(scores("web", "SelectorSpread", "{}"), [0, 33, 50, 100]);
}

#[test]
fn a_node_can_ask_to_avoid_a_controller() {
    assert_eq!(scores("owned", "NodePreferAvoidPods", "{}"), [100, 100, 100, 0]);
    assert_eq!(scores("web", "NodePreferAvoidPods", "{}"), [100; 4]);
}

#[test]
fn resource_scorers_know_no_sidecars_and_count_overhead_cores_as_millicores() {
    let cluster = cluster(
        "1.33",
        "
        - {kind: Node, metadata: {name: node}, status: {allocatable: {cpu: 100m}}}
        - kind: Pod
          metadata: {name: pod}
          spec:
            overhead: {cpu: 250m}
            initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 20m}}}]
            containers: [{resources: {requests: {cpu: 30m}}}]",
    );
    for (plugin, args, expected) in [
        ("NodeResourcesMostAllocated", "{}", 31),
        ("NodeResourcesLeastAllocated", "{}", 69),
        ("RequestedToCapacityRatio", "{}", 31),
        ("RequestedToCapacityRatio", "resources: []", 0),
    ] {
        assert_eq!(judge(&cluster, "pod", &[(plugin, args)]).score(plugin, "node").1, expected);
    }
}
