//! Why a node stays: Karpenter's own answers, and cases worked out by hand.

use std::{fs::File, path::Path};

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Run, run, run_on, whynode};

/// A part of each of Karpenter's events, and whynode's code for it.
const REASONS: [(&str, &str); 10] = [
    ("Node isn't initialized", "node-not-initialized"),
    ("Disruption is blocked through", "node-annotation"),
    ("Pod has", "pod-annotation"),
    ("Pdb prevents", "pod-budget"),
    ("non-empty consolidation disabled", "only-when-empty"),
    ("has consolidation disabled", "scale-down-off"),
    ("would schedule against uninitialized", "place-not-initialized"),
    ("Not all pods would schedule", "no-place-for-pod"),
    ("Can't replace with a cheaper node", "no-cheaper-node"),
    ("SpotToSpotConsolidation is disabled", "spot-to-spot"),
];

#[test]
fn karpenters_consolidations_are_reproduced() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/consolidation");
    let (scratch, mut checked) = (tempfile::tempdir().unwrap(), 0);
    for path in std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        let recording: Value =
            serde_json::from_reader(GzDecoder::new(File::open(&path).unwrap())).unwrap();
        let [objects, types] = ["objects.json", "types.json"].map(|it| scratch.path().join(it));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": recording["objects"]});
        std::fs::write(&objects, list.to_string()).unwrap();
        std::fs::write(&types, recording["catalogue"].to_string()).unwrap();
        let mut answer = |node: &str| {
            let mut command = whynode();
            command.args(["explain", "-o", "json", &format!("node/{node}"), "--from"]);
            checked += 1;
            Run::of(command.arg(&objects).arg("--instance-types").arg(&types)).json()["nodes"][0]["scaleDown"].take()
        };
        for event in recording["events"].as_array().unwrap() {
            let node = event["on"].as_str().unwrap().strip_prefix("Node/");
            let Some(node) = node.filter(|_| event["reason"] != "ConsolidationCandidate") else {
                continue;
            };
            let message = event["message"].as_str().unwrap();
            let (_, code) = REASONS.iter().find(|it| message.contains(it.0)).unwrap();
            let ours = answer(node);
            assert_eq!(
                (&ours["outcome"], &ours["reasons"][0]["code"]),
                (&json!("stays"), &json!(code)),
                "{path:?} {node}"
            );
        }
        for removed in recording["command"]["disrupted-nodes"].as_array().into_iter().flatten() {
            let ours = answer(removed["Node"]["name"].as_str().unwrap());
            assert_eq!(ours["outcome"], "removable", "{path:?} {ours}");
            let is_replaced = ours["summary"].as_str().unwrap().contains("replaced");
            assert_eq!(is_replaced, recording["command"]["decision"] == "replace", "{path:?}");
        }
    }
    assert!(checked > 0);
}

/// A node of 4 cpu and 16Gi.
fn node(name: &str, labels: &str, metadata: &str, spec: &str) -> String {
    let size = "{cpu: 4, memory: 16Gi, pods: 58}";
    format!(
        "- {{apiVersion: v1, kind: Node, spec: {{{spec}}},
   metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, {labels}}}, {metadata}}},
   status: {{capacity: {size}, allocatable: {size}, conditions: [{{type: Ready, status: 'True'}}]}}}}\n"
    )
}

fn owner(kind: &str) -> String {
    format!("ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: web, controller: true}}]")
}

fn pod(name: &str, node: &str, cpu: &str, metadata: &str, spec: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{app: web}}, {metadata}}}, status: {{phase: Running}},
   spec: {{nodeName: {node}, containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}], {spec}}}}}\n"
    )
}

fn replica(name: &str, node: &str, cpu: &str, spec: &str) -> String {
    pod(name, node, cpu, &owner("ReplicaSet"), spec)
}

fn budget(namespace: &str, allowed: u32) -> String {
    format!(
        "- {{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: web, namespace: {namespace}}},
   spec: {{selector: {{matchLabels: {{app: web}}}}}}, status: {{disruptionsAllowed: {allowed}}}}}\n"
    )
}

const NAMESPACE: &str = "- {apiVersion: v1, kind: Namespace, metadata: {name: default}}\n";
const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
     [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}";

/// The outcome for the node `a`, and then the code of each reason.
fn fate(items: &str) -> String {
    let answer = run_on(items, "explain node/a -o json").json()["nodes"][0]["scaleDown"].take();
    let codes = answer["reasons"].as_array().unwrap().iter().map(|it| &it["code"]);
    [&answer["outcome"]].into_iter().chain(codes).map(|it| it.as_str().unwrap()).join(" ")
}

/// cluster-autoscaler with the group `main`, of the nodes `a` and `b`.
fn group(minimum: u32, flags: &str, metadata_of_a: &str) -> String {
    let label = "eks.amazonaws.com/nodegroup: main";
    let deployment = format!(
        "- {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: cluster-autoscaler, namespace: kube-system}},
   spec: {{template: {{spec: {{containers: [{{name: c, image: 'r/cluster-autoscaler:v1.34.0',
     args: ['--nodes={minimum}:9:main', {flags}]}}]}}}}}}}}\n"
    );
    [NAMESPACE, &deployment, &node("a", label, metadata_of_a, ""), &node("b", label, "", "")]
        .concat()
}

#[test]
fn cluster_autoscaler_goes_by_the_minimum_the_annotation_and_the_threshold() {
    let off = "annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'}";
    let daemon = pod("logs", "a", "1", &owner("DaemonSet"), "");
    let ignoring = "--ignore-daemonsets-utilization";
    for (cluster, pods, expected) in [
        (group(1, "", ""), String::new(), "removable"),
        (group(2, "", ""), String::new(), "stays pool-at-minimum"),
        (group(1, "", off), String::new(), "stays node-annotation"),
        (group(1, "--scale-down-enabled=false", ""), String::new(), "stays scale-down-off"),
        (group(1, "'--cores-total=5:100'", ""), String::new(), "stays cluster-at-minimum"),
        (group(1, "'--cores-total=4:100'", ""), String::new(), "removable"),
        // Exactly half is not above the threshold.
        (group(1, "", ""), replica("web", "a", "2", ""), "removable"),
        (group(1, "", ""), replica("web", "a", "2001m", ""), "stays over-threshold"),
        (
            group(1, "--scale-down-utilization-threshold=0.75", ""),
            replica("web", "a", "3", ""),
            "removable",
        ),
        // 2.5 of 4 with the daemon, and 1.5 or 1.6 of 3 without.
        (group(1, "", ""), replica("web", "a", "1500m", "") + &daemon, "stays over-threshold"),
        (group(1, ignoring, ""), replica("web", "a", "1500m", "") + &daemon, "removable"),
        (
            group(1, ignoring, ""),
            replica("web", "a", "1600m", "") + &daemon,
            "stays over-threshold",
        ),
    ] {
        assert_eq!(fate(&(cluster.clone() + &pods)), expected, "{cluster}{pods}");
    }
}

#[test]
fn the_first_of_cluster_autoscalers_rules_for_a_pod_decides() {
    let set = owner("ReplicaSet");
    let marked = |key: &str, value: &str| {
        format!("annotations: {{cluster-autoscaler.kubernetes.io/{key}: '{value}'}}")
    };
    let safe = |value| format!("{set}, {}", marked("safe-to-evict", value));
    let listed = format!("{set}, {}", marked("safe-to-evict-local-volumes", "x,data"));
    let system = format!("{set}, namespace: kube-system");
    let scratch = "volumes: [{name: data, emptyDir: {}}]";
    let other_set = "- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: other}}\n";
    for (flags, metadata, spec, more, expected) in [
        ("", "", "", "", "stays pod-not-replicated"),
        ("", &marked("safe-to-evict", "true"), scratch, &*budget("default", 1), "removable"),
        ("", &safe("true"), "", &budget("default", 0), "stays pod-budget"),
        ("'--skip-nodes-with-local-storage=$(SKIP)'", &set, scratch, "", "unknown not-read"),
        ("'--scale-down-enabled=$(ON)'", &set, "", "", "unknown not-read"),
        ("'--scale-down-unneeded-time=$(TIME)'", &set, "", "", "removable"),
        ("", &owner("CloneSet"), "", "", "stays pod-not-replicated"),
        ("--skip-nodes-with-custom-controller-pods=false", &owner("CloneSet"), "", "", "removable"),
        ("", &safe("true"), "", other_set, "stays pod-not-replicated"),
        ("", &safe("false"), scratch, "", "stays pod-annotation"),
        ("", &system, "", "", "stays system-pod"),
        ("", &system, "", &budget("kube-system", 1), "removable"),
        (
            "",
            &format!("{system}, creationTimestamp: '2026-01-01T00:00:00Z'"),
            "",
            "",
            "unknown pod-too-young",
        ),
        ("", &set, scratch, "", "stays local-storage"),
        ("", &set, "volumes: [{name: data, hostPath: {path: /x}}]", "", "stays local-storage"),
        ("", &set, "volumes: [{name: data, emptyDir: {medium: Memory}}]", "", "removable"),
        ("", &listed, scratch, "", "removable"),
        ("--skip-nodes-with-local-storage=false", &set, scratch, "", "removable"),
        ("", &owner("DaemonSet"), scratch, &budget("default", 0), "removable"),
        ("", &set, "", &budget("default", 0), "stays pod-budget"),
        ("", &set, "", &budget("default", 1), "removable"),
        ("", "", "priority: -11", "", "removable"),
    ] {
        let items = group(0, flags, "") + &pod("web", "a", "1", metadata, spec) + more;
        assert_eq!(fate(&items), expected, "{flags} {metadata} {spec} {more}");
    }
}

#[test]
fn an_old_status_alone_does_not_show_that_a_node_can_go() {
    let with_status_of = |time: &str| {
        let label = "eks.amazonaws.com/nodegroup: main";
        let group = json!({"name": "main", "health": {"cloudProviderTarget": 2, "maxSize": 9}});
        let report = json!({"time": format!("2026-01-01 {time} +0000 UTC"), "nodeGroups": [group]});
        let status = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"status": report.to_string()},
            "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"}});
        let recent = pod("web", "b", "1", "creationTimestamp: '2026-01-01T10:00:00Z'", "");
        fate(&format!(
            "{NAMESPACE}{}{}{recent}- {status}\n",
            node("a", label, "", ""),
            node("b", label, "", "")
        ))
    };
    assert_eq!(with_status_of("09:59:00"), "removable");
    assert_eq!(with_status_of("01:00:00"), "unknown stale-status");
}

#[test]
fn cluster_autoscaler_needs_a_place_for_all_pods_at_once() {
    let two = group(0, "", "") + &replica("one", "a", "1", "") + &replica("two", "a", "1", "");
    assert_eq!(fate(&(two.clone() + &replica("big", "b", "2", ""))), "removable");
    assert_eq!(fate(&(two.clone() + &replica("big", "b", "2500m", ""))), "stays no-place-for-pod");
    // An expendable pod's room counts as free, and no other pod is preempted.
    assert_eq!(fate(&(two.clone() + &replica("big", "b", "4", "priority: -11"))), "removable");
    assert_eq!(fate(&(two + &replica("big", "b", "4", "priority: -10"))), "stays no-place-for-pod");

    let apart = group(0, "", "") + &replica("one", "a", "1", APART) + &replica("two", "b", "1", "");
    let answer = run_on(&apart, "explain node/a");
    assert_eq!(answer.code, 0, "{}", answer.out);
    for words in
        ["cluster-autoscaler keeps it. default/one fits on no other node.", "anti-affinity"]
    {
        assert!(answer.out.contains(words), "{}", answer.out);
    }
}

/// The NodePool `main` of m6i types, with the nodes `a` and `b`.
fn node_pool(disruption: &str, status_of_a: &str) -> String {
    let labels = "karpenter.sh/nodepool: main, karpenter.sh/capacity-type: on-demand,
     node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: z";
    let objects = format!(
        "- {{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: main}}, spec: {{disruption: {{{disruption}}},
   template: {{spec: {{nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}},
     requirements: [{{key: karpenter.k8s.aws/instance-family, operator: In, values: [m6i]}}]}}}}}}}}
- {{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {{name: main-x}},
   status: {{nodeName: a, conditions: [{{type: Initialized, status: 'True'}}, {status_of_a}]}}}}\n"
    );
    [NAMESPACE, &objects, &node("a", labels, "", ""), &node("b", labels, "", "")].concat()
}

#[test]
fn karpenter_goes_by_its_pools_policy_and_budgets() {
    let [settled, drifted] =
        ["Consolidatable", "Drifted"].map(|it| format!("{{type: {it}, status: 'True'}}"));
    let leaving = node(
        "c",
        "karpenter.sh/nodepool: main",
        "",
        "taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]",
    );
    for (disruption, status, more, expected) in [
        ("", "", "", "removable"),
        // The default budget is 10% of 3 nodes, rounded up.
        ("", "", &*leaving, "stays pool-budget"),
        ("budgets: [{nodes: '2'}]", "", &leaving, "removable"),
        ("budgets: [{nodes: '0', reasons: [Empty]}]", "", "", "removable"),
        (
            "budgets: [{nodes: '0', schedule: '@daily', duration: 1h}]",
            "",
            "",
            "unknown pool-budget",
        ),
        ("consolidateAfter: 1h", "", "", "stays pods-changed-recently"),
        ("consolidateAfter: 1h", &settled, "", "removable"),
        ("consolidateAfter: Never", &drifted, "", "removable"),
        (
            "consolidateAfter: Never",
            &drifted,
            &budget("default", 0),
            "stays pod-budget scale-down-off",
        ),
    ] {
        // Karpenter minds neither bare pods nor local storage.
        let web = pod("web", "a", "1", "", "volumes: [{name: data, emptyDir: {}}]");
        assert_eq!(
            fate(&(node_pool(disruption, status) + &web + more)),
            expected,
            "{disruption} {more}"
        );
    }
}

#[test]
fn without_prices_only_karpenter_can_say_whether_a_new_node_is_cheaper() {
    let full = node_pool("", "") + &replica("big", "b", "4", "");
    let together = full.clone() + &replica("one", "a", "1", "") + &replica("two", "a", "1", "");
    assert_eq!(fate(&together), "unknown no-prices");
    let event = "- {apiVersion: v1, kind: Event, metadata: {name: e, namespace: default}, reason: Unconsolidatable,
   involvedObject: {kind: NodeClaim, name: main-x}, source: {component: karpenter},
   message: \"Can't replace with a cheaper node\"}\n";
    assert_eq!(fate(&(together.clone() + event)), "stays no-cheaper-node");
    assert!(
        run_on(&(together + event), "explain node/a").out.contains("Karpenter said: Can't replace")
    );
    let apart = full + &replica("one", "a", "1", APART) + &replica("two", "a", "1", "");
    assert_eq!(fate(&apart), "stays needs-several-nodes");
}

#[test]
fn a_pool_tells_how_few_nodes_would_do_and_why_no_fewer() {
    let cluster = |spec: &str| {
        let nodes = ["a", "b", "c", "d"].map(|it| node(it, "pool: main", "", ""));
        let pods = ["a", "b", "c"].map(|it| replica(&format!("web-{it}"), it, "1500m", spec));
        // Its room is of no use to the pool.
        nodes.concat() + &pods.concat() + &node("other", "pool: other", "", "")
    };
    let size = |spec| run_on(&cluster(spec), "explain pool/main -o json").json()["pools"][0].take();
    let (free, apart) = (size(""), size(APART));
    assert_eq!([&free["nodeCount"], &free["enough"], &free["least"]], [4, 2, 2]);
    assert_eq!([&apart["enough"], &apart["least"]], [3, 2]);
    assert_eq!(apart["spare"], json!(["d"]));
    assert!(apart["details"].to_string().contains("anti-affinity"), "{apart}");
    let unknown = run_on(&cluster(""), "explain pool/mian");
    assert!(unknown.code == 2 && unknown.err.contains("main and other"), "{}", unknown.err);
    // Without an autoscaler, nothing is said of one.
    assert_eq!(
        run_on(&cluster(""), "explain node/a -o json").json()["nodes"][0]["scaleDown"],
        Value::Null
    );
}

#[test]
fn a_node_names_the_pods_that_do_not_start_on_it() {
    let stuck = "- {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: a, containers: [{name: c}]},
   status: {phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]}}\n";
    let answer = run_on(&(node("a", "", "", "") + stuck), "explain node/a");
    assert_eq!(answer.code, 1);
    assert!(
        answer.out.contains("default/web has not started")
            && answer.out.contains("ImagePullBackOff"),
        "{}",
        answer.out
    );
    assert!(
        run("explain --demo node/prod-eu-general-7c9d5f8b6-zwqj7")
            .out
            .contains("waits for this node")
    );
}

#[test]
fn a_redacted_snapshot_keeps_what_keeps_a_node() {
    let marked = |key: &str| format!("{}, annotations: {{{key}}}", owner("ReplicaSet"));
    let volumes = "volumes: [{name: a, emptyDir: {medium: Memory}}, {name: b, emptyDir: {}}]";
    for (items, expected) in [
        (
            node_pool("budgets: [{nodes: '0'}]", "")
                + &pod("web", "a", "1", &marked("karpenter.sh/do-not-disrupt: 'true'"), ""),
            "pod-annotation pool-budget",
        ),
        (
            group(0, "", "")
                + &pod(
                    "web",
                    "a",
                    "1",
                    &marked("cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'"),
                    "",
                ),
            "pod-annotation",
        ),
        (
            group(0, "", "")
                + &pod(
                    "web",
                    "a",
                    "1",
                    &marked("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: 'x,b'"),
                    volumes,
                ),
            "",
        ),
        (group(0, "", "") + &replica("web", "a", "1", volumes), "local-storage"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("saved.gz").display().to_string();
        assert_eq!(run_on(&items, &format!("snapshot {file} --redact")).code, 0);
        let saved = std::io::read_to_string(GzDecoder::new(File::open(&file).unwrap())).unwrap();
        let (_, rest) = saved.split_once(r#""nodeName":""#).unwrap();
        let node = rest.split('"').next().unwrap();
        let answer = run(&format!("explain node/{node} --from {file} -o json")).json();
        let reasons = answer["nodes"][0]["scaleDown"]["reasons"].as_array().unwrap();
        assert_eq!(reasons.iter().map(|it| it["code"].as_str().unwrap()).join(" "), expected);
    }
}
