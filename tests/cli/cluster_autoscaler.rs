//! Whether cluster-autoscaler adds a node: the real controller's answers, and cases worked by hand.

use std::fs::File;

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    karpenter::{answer, check, replay},
    support::{run, run_on},
};

const UUID: &str = "0ac3d1f2-7b1e-4c55-9d10-3f2a6b8c9e01";
const EKS: &str = "eks.amazonaws.com/nodegroup";
const ZONE: &str = "topology.kubernetes.io/zone";

fn item(object: Value) -> String {
    format!("- {object}\n")
}

/// A node whose own pod leaves one core free, with `more` merged into its spec.
fn node(name: &str, cpu: u32, labels: Value, more: Value) -> String {
    let size = json!({"cpu": cpu, "memory": format!("{}Gi", cpu * 4), "pods": 110});
    let status = json!({"capacity": size, "allocatable": size});
    let mut spec = json!({"providerID": format!("aws:///a/{name}")});
    spec.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let metadata = json!({"name": name, "labels": labels});
    item(
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}),
    ) + &pod(&format!("on-{name}"), cpu - 1, json!({"nodeName": name}))
}

fn pod(name: &str, cpu: u32, mut spec: Value) -> String {
    spec["containers"] = json!([{"name": "c", "resources": {"requests": {"cpu": cpu}}}]);
    let metadata = json!({"name": name, "creationTimestamp": "2026-01-01T10:00:00Z"});
    item(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

fn web(cpu: u32) -> String {
    pod("web", cpu, json!({}))
}

fn group(name: &str, ready: u32, target: u32, max: u32) -> Value {
    let counts = json!({"registered": {"total": ready, "ready": ready}});
    json!({"name": name, "health": {"nodeCounts": counts, "cloudProviderTarget": target, "maxSize": max}})
}

fn config_map(name: &str, data: Value) -> String {
    let metadata = json!({"name": name, "namespace": "scaling"});
    item(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}))
}

fn status(groups: &[Value]) -> String {
    let report = json!({"time": "2026-01-01 10:00:00 +0000 UTC", "nodeGroups": groups});
    config_map("cluster-autoscaler-status", json!({"status": report.to_string()}))
}

fn deployment(flags: &[&str]) -> String {
    let container = json!({"name": "c", "image": "r/cluster-autoscaler:v1.34.0", "args": flags});
    let metadata = json!({"name": "scaler", "namespace": "scaling"});
    let spec = json!({"replicas": 1, "template": {"spec": {"containers": [container]}}});
    item(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}))
}

fn event(reason: &str, message: &str) -> String {
    item(
        json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "reason": reason, "message": message,
        "involvedObject": {"kind": "Pod", "name": "web"}, "source": {"component": "cluster-autoscaler"}}),
    )
}

/// The managed group `apps`, with one node of 8 cpu.
fn apps(target: u32, max: u32, change: impl FnOnce(&mut Value)) -> String {
    let mut own = group(&format!("eks-apps-{UUID}"), 1, target, max);
    change(&mut own);
    node("one", 8, json!({EKS: "apps"}), json!({})) + &status(&[own])
}

fn provisioning(items: &str) -> Value {
    run_on(items, "explain web -o json").json()["pods"][0]["provisioning"].take()
}

/// Such as `a fits, b refuses`.
fn verdicts(items: &str) -> String {
    let pools = provisioning(items)["pools"].take();
    let pools =
        pools.as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["verdict"]));
    pools.sorted().join(", ").replace('"', "")
}

#[test]
fn the_real_controllers_answers_are_reproduced() {
    replay("tests/cluster-autoscaler");
}

#[test]
fn a_maximum_is_raised_by_just_enough_and_only_where_that_helps() {
    let replicas = (2..6).map(|it| pod(&format!("web-{it}"), 3, json!({}))).join("");
    let items = apps(1, 1, |_| {}) + &web(3) + &replicas;
    check(&items, "refused", "pool-at-limit", "apps is at its maximum of 1 node.");
    let text = answer(&(items + &deployment(&["--cores-total=0:20"]))).2;
    let fix = "Raise the maximum of node group apps to 4 and --cores-total to 0:32, for 3 new nodes that hold all 5 waiting pods";
    assert!(text.contains(fix) && !text.contains("Add one more"), "{text}");
    check(&(apps(1, 1, |_| {}) + &web(9)), "refused", "pool-too-small", "The pod needs 9 cpu");
}

#[test]
fn no_group_is_grown_that_is_switched_off_or_for_a_label_of_one_node() {
    let text = answer(&(apps(1, 0, |_| {}) + &web(3))).2;
    assert!(text.contains("maximum of 0") && !text.contains("Raise"), "{text}");
    let items = |second: Value| {
        node("one", 8, json!({EKS: "apps", "disk": "ssd"}), json!({}))
            + &node("two", 8, second, json!({}))
            + &pod("web", 3, json!({"nodeSelector": {"disk": "ssd"}}))
    };
    let grows = |second| run_on(&items(second), "explain web").out.contains("Grow the pool");
    assert!(grows(json!({EKS: "apps", "disk": "ssd"})) && !grows(json!({EKS: "apps"})));
}

#[test]
fn of_groups_that_are_too_small_the_largest_is_named() {
    let nodes = [("a", 4), ("b", 16)]
        .map(|(name, cpu)| node(&format!("{name}-1"), cpu, json!({EKS: name}), json!({})));
    let items = nodes.join("") + &status(&[group("a", 1, 1, 5), group("b", 1, 1, 5)]) + &web(17);
    check(&items, "refused", "pool-too-small", "a new node of b would not take the pod");
}

#[test]
fn a_group_that_fails_is_the_root_cause() {
    let info = json!({"errorCode": "QUOTA_EXCEEDED", "errorMessage": "no CPUS left"});
    let backed_off =
        apps(1, 5, |it| it["scaleUp"] = json!({"status": "Backoff", "backoffInfo": info}));
    check(&(backed_off + &web(3)), "refused", "pool-backed-off", "(QUOTA_EXCEEDED: no CPUS left)");
    let message = format!("Nodes added to group eks-apps-{UUID} failed to register within 15m");
    let timed_out = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "scaling"},
        "involvedObject": {"kind": "ConfigMap", "name": "cluster-autoscaler-status"}, "reason": "ScaleUpTimedOut", "message": message});
    let silent = apps(1, 5, |it| it["scaleUp"] = json!({"status": "Backoff"})) + &item(timed_out);
    check(&(silent + &web(3)), "refused", "node-not-registered", "did not register");
    let unhealthy = apps(6, 9, |it| it["health"]["status"] = json!("Unhealthy"));
    check(&(unhealthy + &web(3)), "refused", "pool-not-ready", "1 of 6 nodes ready");
    let lost = apps(3, 3, |it| it["health"]["nodeCounts"]["longUnregistered"] = json!(2));
    check(
        &(lost + &web(3)),
        "refused",
        "node-not-registered",
        "2 new machines of apps never joined",
    );
}

#[test]
fn a_node_on_its_way_is_shown_with_its_age_until_it_is_overdue() {
    let since = |time: &str| {
        let scale_up =
            json!({"status": "InProgress", "lastTransitionTime": format!("2026-01-01T{time}Z")});
        apps(2, 2, |it| it["scaleUp"] = scale_up) + &web(3)
    };
    let says = "1 node of apps (asked for at least 40s ago) has not joined the cluster. It passes the filters, with room for 2 such pods.";
    check(&since("09:59:20"), "underWay", "insufficient-cpu", says);
    check(&since("09:50:00"), "underWay", "node-not-registered", "overdue");
}

#[test]
fn a_daemon_set_that_the_sample_lacks_counts_only_on_the_real_node() {
    let container = json!({"name": "c", "resources": {"requests": {"cpu": 2}}});
    let set = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "logs"},
        "spec": {"template": {"spec": {"containers": [container]}}}});
    let items = apps(1, 5, |_| {}) + &web(7) + &item(set);
    check(&items, "launches", "autoscaler-deadlock", "NodeResourcesFit will reject");
    check(&(items + &deployment(&["--force-ds"])), "refused", "pool-too-small", "7 cpu");
}

#[test]
fn the_room_of_expendable_pods_is_a_deadlock_for_a_pod_that_may_not_preempt() {
    let filler = pod("filler", 1, json!({"nodeName": "one", "priority": -20}));
    let waiting = pod("web", 1, json!({"priority": 0, "preemptionPolicy": "Never"}));
    let items = apps(1, 5, |_| {}) + &stored(&filler) + &stored(&waiting);
    check(&items, "refused", "autoscaler-deadlock", "counts the room of 1 pod there as free");
    let lenient = deployment(&["--expendable-pods-priority-cutoff=-30"]);
    check(&(items + &lenient), "launches", "insufficient-cpu", "would try to add a node to apps.");
}

/// As an API server has it, so that admission leaves its priority alone.
fn stored(item: &str) -> String {
    item.replace(r#""creationTimestamp""#, r#""resourceVersion":"1","creationTimestamp""#)
}

#[test]
fn a_rule_of_the_schedulers_config_is_a_deadlock() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let term = json!({"matchExpressions": [{"key": "tier", "operator": "Exists"}]});
    let args = json!({"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    let text = json!({"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "profiles": [{"pluginConfig": [{"name": "NodeAffinity", "args": args}]}]});
    std::fs::write(&config, text.to_string()).unwrap();
    let command = format!("explain web --scheduler-config {}", config.path().display());
    let text = run_on(&(apps(1, 5, |_| {}) + &web(1)), &command).out;
    assert!(
        text.contains(
            "fit one, which the scheduler's NodeAffinity rejects. It runs only the default"
        ),
        "{text}"
    );
}

#[test]
fn a_label_with_the_samples_name_is_copied_and_will_not_be_on_the_real_node() {
    let items = node("one", 8, json!({EKS: "apps", "disks.example/node": "one"}), json!({}))
        + &status(&[group("apps", 1, 1, 5)])
        + &pod("web", 3, json!({"nodeSelector": {"disks.example/node": "one"}}));
    check(&items, "launches", "autoscaler-deadlock", "NodeAffinity will reject");
}

#[test]
fn the_expanders_narrow_the_groups_that_could_win() {
    let sizes = [("small", 4), ("large", 16), ("large-spot", 16)];
    let nodes = sizes.map(|(name, cpu)| node(name, cpu, json!({EKS: name}), json!({}))).join("");
    let groups = sizes.map(|(name, _)| group(&format!("eks-{name}-{UUID}"), 1, 1, 5));
    let priorities = json!({"priorities": "10: ['.*']\n50: ['-large-']"});
    let items = nodes
        + &status(&groups)
        + &web(3)
        + &config_map("cluster-autoscaler-priority-expander", priorities);
    let best = |more: String| provisioning(&(items.clone() + &more))["best"].take();
    assert_eq!(best(deployment(&[])), json!(["small"]));
    assert_eq!(
        best(deployment(&["--expander=priority,least-waste"])),
        json!(["large", "large-spot"])
    );
    assert_eq!(best(String::new()), json!(["large", "large-spot", "small"]));
}

#[test]
fn a_group_whose_nodes_differ_depends_on_which_is_copied() {
    let nodes =
        ["a", "b"].map(|zone| node(zone, 8, json!({EKS: "apps", ZONE: zone}), json!({}))).join("");
    let items = nodes
        + &status(&[group("apps", 2, 2, 5)])
        + &pod("web", 3, json!({"nodeSelector": {ZONE: "b"}}));
    check(
        &items,
        "unknown",
        "insufficient-cpu",
        "a copy of b takes the pod, and one of a does not",
    );
}

fn gke() -> String {
    let url = |zone, name| {
        format!(
            "https://www.googleapis.com/compute/v1/projects/p/zones/{zone}/instanceGroups/gke-shop-{name}-grp"
        )
    };
    let labels = json!({"cloud.google.com/gke-nodepool": "apps", ZONE: "eu-a"});
    let id = json!({"providerID": "gce://p/eu-a/gke-shop-apps-11aa-x7k2"});
    node("gke-shop-apps-11aa-x7k2", 8, labels, id)
        + &status(&[
            group(&url("eu-a", "apps-11aa"), 1, 1, 3),
            group(&url("eu-b", "apps-22bb"), 0, 0, 3),
            group(&url("eu-b", "gpu-33cc"), 0, 0, 3),
        ])
        + &pod("web", 3, json!({"nodeSelector": {ZONE: "eu-b"}}))
}

#[test]
fn nodes_are_joined_to_groups_on_each_platform() {
    assert_eq!(
        verdicts(&gke()),
        "apps/eu-a refuses, apps/eu-b fits, gke-shop-gpu-33cc-grp unknown"
    );

    let id = json!({"providerID": "azure:///subscriptions/s/providers/Microsoft.Compute/virtualMachineScaleSets/AKS-user-1234-vmss/virtualMachines/0"});
    let aks = node("n", 8, json!({}), id) + &status(&[group("aks-user-1234-vmss", 1, 1, 3)]);
    assert_eq!(verdicts(&(aks + &web(3))), "user fits");

    // A pool whose name starts another's takes none of that one's nodes, and gives it none.
    let kops = node("n", 8, json!({"kops.k8s.io/instancegroup": "web"}), json!({}))
        + &status(&[group("web.example.com", 1, 1, 3), group("web-spot.example.com", 0, 0, 3)]);
    assert_eq!(verdicts(&(kops + &web(3))), "web fits, web-spot.example.com unknown");

    let unlabelled = node("n", 8, json!({}), json!({})) + &status(&[group("tf-asg-2024", 1, 1, 1)]);
    check(&(unlabelled + &web(3)), "refused", "pool-at-limit", "Only their number ties its nodes");
}

#[test]
fn an_empty_group_is_no_doubt_for_a_pod_that_selects_another_pool() {
    let groups = [("apps", 1, 1), ("gpu", 0, 4)]
        .map(|(name, size, max)| group(&format!("eks-{name}-{UUID}"), size, size, max));
    let items = node("one", 8, json!({EKS: "apps"}), json!({})) + &status(&groups);
    check(&(items.clone() + &web(3)), "unknown", "pool-at-limit", "gpu has 0 nodes to copy");
    let selecting = pod("web", 3, json!({"nodeSelector": {EKS: "apps"}}));
    check(&(items + &selecting), "refused", "pool-at-limit", "another pool");
}

#[test]
fn without_the_status_no_refusal_is_proved() {
    let items = node("one", 8, json!({EKS: "apps"}), json!({})) + &web(3);
    assert_eq!(provisioning(&items), Value::Null);
    check(
        &(items.clone() + &deployment(&[])),
        "unknown",
        "insufficient-cpu",
        "cluster-autoscaler-status",
    );
    let said =
        event("NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached");
    check(&(items + &said), "unknown", "pool-at-limit", "a new node of apps would take the pod");
}

#[test]
fn an_autoscaler_that_is_stopped_or_gone_promises_nothing() {
    let items = apps(1, 5, |_| {}) + &web(3);
    let stopped = deployment(&[]).replace(r#""replicas":1"#, r#""replicas":0"#);
    check(&(items.clone() + &stopped), "refused", "autoscaler-down", "scaling/scaler has no pod");
    check(
        &items.replace("2026-01-01 10", "2025-12-01 10"),
        "unknown",
        "insufficient-cpu",
        "31d old",
    );
    let said = event("NotTriggerScaleUp", "pod didn't trigger scale-up:");
    check(
        &(items + &said),
        "launches",
        "insufficient-cpu",
        "but its last event says that it will not",
    );
}

#[test]
fn a_toleration_is_offered_only_for_a_group_that_the_pod_selects() {
    let taints = json!({"taints": [{"key": "team", "value": "ml", "effect": "NoSchedule"}]});
    let items = node("one", 8, json!({EKS: "ml"}), taints) + &status(&[group("ml", 1, 1, 5)]);
    let fix = "Tolerate team=ml:NoSchedule, so that node group ml adds a node";
    check(
        &(items.clone() + &pod("web", 3, json!({"nodeSelector": {EKS: "ml"}}))),
        "refused",
        "pool-taint",
        fix,
    );
    assert!(!answer(&(items + &web(3))).2.contains(fix));
}

#[test]
fn a_redacted_snapshot_keeps_the_verdicts_and_no_name() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.json.gz").display().to_string();
    let items = gke() + &deployment(&["--cores-total=0:99", "--cluster-name=shop"]);
    assert_eq!(run_on(&items, &format!("snapshot {file} --redact")).code, 0);
    let report = run(&format!("explain -A -o json --from {file}")).json();
    let pools = report["pods"][0]["provisioning"]["pools"].as_array().unwrap();
    let found = pools.iter().map(|it| it["verdict"].as_str().unwrap()).sorted().collect_vec();
    assert_eq!(found, ["fits", "refuses", "unknown"]);
    let text = std::io::read_to_string(GzDecoder::new(File::open(&file).unwrap())).unwrap();
    assert!(["shop", "eu-b", "scaling\""].iter().all(|it| !text.contains(it)), "{text}");
}
