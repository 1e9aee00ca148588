//! What would let the pod in, and is not offered.

use super::{
    asking, commands, fixes, fixes_in, labelled_node, needing, node, object, owned_by, summaries,
};
use crate::{fixes::Reality, framework::RemedyKind, testing::cluster};

fn tainted(labels: &str, key: &str, value: &str) -> String {
    let taints = format!("taints: [{{key: {key}, value: '{value}', effect: NoSchedule}}]");
    labelled_node("a", 4, labels, &taints)
}

fn filler() -> String {
    object("Pod", "q", "", &format!("nodeName: a, {}", asking("4")))
}

#[test]
fn a_request_is_not_cut_to_a_fraction_and_a_device_is_not_given_up() {
    for resources in [
        "requests: {memory: 64Gi}, limits: {memory: 64Gi}",
        "requests: {cpu: 7}",
        "requests: {a.io/fpga: 1}, limits: {a.io/fpga: 1}",
    ] {
        assert_eq!(fixes(&[node("a", 4, ""), object("Pod", "p", "", &needing(resources))]), []);
    }
}

#[test]
fn a_device_is_respelt_but_not_swapped_for_another() {
    let offering = node("a", 4, "").replace("pods: 10", "pods: 10, nvidia.com/gpu: 1");
    let wanting = |name: &str| {
        let spec = needing(&format!("requests: {{{name}: 1}}, limits: {{{name}: 1}}"));
        fixes(&[offering.clone(), object("Pod", "p", "", &spec)])
    };
    assert_eq!(
        summaries(&wanting("nvidia.com/gpus")),
        ["Ask for nvidia.com/gpu in place of nvidia.com/gpus"]
    );
    assert_eq!(wanting("amd.com/gpu"), []);
}

#[test]
fn a_taint_of_a_failing_or_special_node_is_neither_tolerated_nor_removed() {
    for (key, value) in [
        ("node.kubernetes.io/not-ready", ""),
        ("node.kubernetes.io/disk-pressure", ""),
        ("node.cilium.io/agent-not-ready", "true"),
        ("karpenter.sh/disrupted", ""),
        ("ToBeDeletedByClusterAutoscaler", "1"),
        ("node-role.kubernetes.io/control-plane", ""),
        ("eks.amazonaws.com/compute-type", "fargate"),
        ("kubernetes.io/arch", "arm64"),
        ("nvidia.com/gpu", "present"),
    ] {
        assert_eq!(fixes(&[tainted("", key, value), object("Pod", "p", "", &asking("1"))]), []);
    }
    let found = fixes(&[tainted("", "maintenance", ""), object("Pod", "p", "", &asking("1"))]);
    assert_eq!(summaries(&found), ["Take the taint maintenance:NoSchedule off a"]);
}

#[test]
fn a_toleration_is_safe_only_for_nodes_that_the_pod_selects() {
    let is_risky = |selector: &str| {
        let spec = format!("nodeSelector: {{{selector}}}, {}", asking("1"));
        fixes(&[tainted("team: x", "dedicated", "x"), object("Pod", "p", "", &spec)])[0].is_risky()
    };
    assert_eq!([is_risky("team: x"), is_risky("")], [false, true]);
}

#[test]
fn only_a_stateless_pod_is_sent_to_spot_nodes_and_with_a_warning() {
    let spot = tainted("", "kubernetes.azure.com/scalesetpriority", "spot");
    let owned =
        |kind| fixes(&[spot.clone(), object("Pod", "p", &owned_by(kind, "x"), &asking("1"))]);
    assert_eq!(owned("StatefulSet"), []);
    assert!(owned("ReplicaSet")[0].risk.as_ref().unwrap().contains("short notice"));
}

#[test]
fn a_control_plane_fargate_or_karpenter_node_is_not_added() {
    for label in [
        "node-role.kubernetes.io/control-plane: ''",
        "eks.amazonaws.com/compute-type: fargate",
        "karpenter.sh/nodepool: general",
    ] {
        let pod = object("Pod", "p", "", &asking("1"));
        assert_eq!(fixes(&[labelled_node("a", 4, label, ""), filler(), pod]), []);
    }
}

#[test]
fn only_a_forgotten_label_of_the_administrator_is_put_on_a_node() {
    let is_labelled = |labels: &str, selector: &str| {
        let spec = format!("nodeSelector: {{{selector}}}, {}", asking("1"));
        let found = fixes(&[labelled_node("a", 4, labels, ""), object("Pod", "p", "", &spec)]);
        found.iter().any(|fix| fix.kind == RemedyKind::Node)
    };
    assert!(is_labelled("", "disk: ssd"));
    assert!(!is_labelled("disk: hdd", "disk: ssd"));
    assert!(!is_labelled("karpenter.sh/nodepool: general", "disk: ssd"));
    assert!(!is_labelled("", "karpenter.sh/capacity-type: on-demand"));
}

#[test]
fn a_pod_keeps_its_architecture() {
    let spec = format!("nodeSelector: {{kubernetes.io/arch: arm64}}, {}", asking("1"));
    let amd = labelled_node("a", 4, "kubernetes.io/arch: amd64", "");
    assert_eq!(fixes(&[amd.clone(), object("Pod", "p", "", &spec)]), []);
    assert_eq!(
        summaries(&fixes(&[amd, object("Pod", "p", "", &spec.replace("arm64", "amd46"))])),
        ["Ask for kubernetes.io/arch=amd64 in place of kubernetes.io/arch=amd46"]
    );
}

#[test]
fn a_pod_that_asks_for_on_demand_nodes_is_not_sent_to_spot() {
    let spec = format!("nodeSelector: {{karpenter.sh/capacity-type: on-demand}}, {}", asking("1"));
    let spot = labelled_node("a", 4, "karpenter.sh/capacity-type: spot", "");
    assert_eq!(fixes(&[spot, object("Pod", "p", "", &spec)]), []);
}

#[test]
fn a_what_if_is_not_undone() {
    let with = |spec| {
        cluster("1.34", &[node("a", 4, spec), object("Pod", "p", "", &asking("1"))].concat())
    };
    let cordoned = with("unschedulable: true");
    let uncordons = |cluster, nodes| {
        let reality = Reality { cluster, cordoned: nodes, ..Reality::default() };
        summaries(&fixes_in(&cordoned, &reality)).contains(&"Uncordon a")
    };
    assert!(uncordons(cordoned.clone(), Vec::new()));
    assert!(!uncordons(with(""), Vec::new()));
    assert!(!uncordons(cordoned.clone(), vec!["a".into()]), "it is cordoned, and to be drained");
}

#[test]
fn a_pod_is_moved_by_eviction_and_only_if_that_loses_nothing() {
    let moving = |metadata: &str, spec: &str, others: &[String]| {
        let pinned = format!("nodeSelector: {{kubernetes.io/hostname: a}}, {}", asking("3"));
        let own = [
            node("a", 4, ""),
            node("b", 16, ""),
            object("Pod", "q", metadata, &format!("nodeName: a, {}, {spec}", asking("2")))
                .replace("kind: Pod,", "kind: Pod, status: {phase: Running},"),
            object("Pod", "p", "", &pinned),
        ];
        fixes(&[&own, others].concat()).into_iter().find(|it| it.kind == RemedyKind::MovePod)
    };
    let owner = owned_by("ReplicaSet", "q");
    let fix = moving(&owner, "", &[]).unwrap();
    assert!(commands(&fix)[0].ends_with("--raw /api/v1/namespaces/default/pods/q/eviction -f -"));
    assert_eq!(moving("", "", &[]), None);
    assert_eq!(moving(&owner, "volumes: [{name: v, emptyDir: {}}]", &[]), None);
    assert_eq!(moving(&owned_by("Job", "q"), "", &[]), None);
    let protected = format!("{owner}, annotations: {{karpenter.sh/do-not-disrupt: 'true'}}");
    assert_eq!(moving(&protected, "", &[]), None);
    let budget = object("PodDisruptionBudget", "b", "", "selector: {}, minAvailable: 1");
    assert_eq!(moving(&owner, "", &[budget]), None);
}

#[test]
fn the_gate_of_a_queue_is_left_to_it() {
    let spec = format!("schedulingGates: [{{name: kueue.x-k8s.io/admission}}], {}", asking("1"));
    assert_eq!(fixes(&[node("a", 2, ""), object("Pod", "p", "", &spec)]), []);
}
