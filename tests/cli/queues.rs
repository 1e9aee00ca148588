//! Kueue and gangs.

use std::{fs::File, path::Path};

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::{Run, run_on};

const NODE: &str = "
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 7, pods: 110}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: default}}
";
const KUEUE: &str = "apiVersion: kueue.x-k8s.io/v1beta2";
const ONE_CPU: &str = "containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]";

/// The ClusterQueue `main` with 4 cpu, and a LocalQueue of that name.
fn queue(spec: &str) -> String {
    format!(
        "{NODE}- {{{KUEUE}, kind: ResourceFlavor, metadata: {{name: plain}}}}
- {{{KUEUE}, kind: LocalQueue, metadata: {{name: main}}, spec: {{clusterQueue: main}}}}
- {{{KUEUE}, kind: ClusterQueue, metadata: {{name: main}}, spec: {{namespaceSelector: {{}},
    resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: plain, resources: [{{name: cpu, nominalQuota: 4}}]}}]}}], {spec}}}}}
"
    )
}

/// Pods of 1 cpu each. Those made at the same time are in the order of their names.
fn workload(name: &str, owner: &str, count: usize, status: &str) -> String {
    format!(
        "- {{{KUEUE}, kind: Workload, metadata: {{name: {name}, uid: {name}, creationTimestamp: '2026-01-01T00:00:00Z', ownerReferences: [{owner}]}},
    spec: {{queueName: main, podSets: [{{name: main, count: {count}, template: {{spec: {{{ONE_CPU}}}}}}}]}}, status: {{{status}}}}}\n"
    )
}

fn reserved(cpu: usize) -> String {
    format!(
        "admission: {{clusterQueue: main, podSetAssignments: [{{name: main, flavors: {{cpu: plain}}, resourceUsage: {{cpu: {cpu}}}}}]}}"
    )
}

fn job(created: &str) -> String {
    format!(
        "- {{apiVersion: batch/v1, kind: Job, metadata: {{name: train, labels: {{kueue.x-k8s.io/queue-name: main}}, {created}}},
    spec: {{suspend: true, parallelism: 5, template: {{spec: {{{ONE_CPU}}}}}}}}}\n"
    )
}

const CREATED: &str = "creationTimestamp: '2026-01-01T00:00:00Z'";
const JOB: &str = "{apiVersion: batch/v1, kind: Job, name: train, controller: true}";

fn pods(count: usize, metadata: &str, spec: &str) -> String {
    let pod = |index| {
        format!(
            "- {{apiVersion: v1, kind: Pod, metadata: {{name: p{index}, {CREATED}, {metadata}}}, spec: {{{ONE_CPU}, {spec}}}}}\n"
        )
    };
    (0..count).map(pod).collect()
}

#[track_caller]
fn says(run: &Run, code: i32, phrases: &[&str]) {
    let text = run.out.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{}{}", run.out, run.err);
    }
    assert_eq!(run.code, code, "{}", run.out);
}

#[test]
fn the_answers_are_those_of_the_real_kueue() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/kueue");
    for file in std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        let recording: Value =
            serde_json::from_reader(GzDecoder::new(File::open(&file).unwrap())).unwrap();
        let items: String =
            recording["objects"].as_array().unwrap().iter().map(|it| format!("- {it}\n")).collect();
        let (real, report) = (&recording["expected"], run_on(&items, "explain -A -o json").json());
        let all = report["workloads"].as_array().unwrap();
        let own = all.iter().find(|it| it["workload"] == real["workload"]).unwrap();
        assert_eq!(own["queue"]["outcome"], real["queue"]["outcome"], "{file:?}");
        match real["queue"]["outcome"].as_str().unwrap() {
            "admits" => assert_eq!(own["queue"]["flavors"], real["queue"]["flavors"], "{file:?}"),
            "preempts" => assert_eq!(own["queue"]["victims"], real["queue"]["victims"], "{file:?}"),
            _ => assert!(
                own["message"] == real["message"]
                    || real["events"].as_array().unwrap().contains(&own["message"]),
                "{file:?}: {own}"
            ),
        }
    }
}

#[test]
fn a_job_that_waits_for_quota_names_the_holder_and_the_smallest_raise() {
    let items = queue("")
        + &job(CREATED)
        + &workload("old", "", 3, &reserved(3))
        + &workload("w", JOB, 2, "");
    says(
        &run_on(&items, "explain job/train"),
        1,
        &[
            "needs 2 cpu, and flavor plain has 1 free",
            "default/Workload/old holds 3",
            "cpu in flavor plain from 4 to 5",
        ],
    );
    says(&run_on(&items, "explain workload/w"), 1, &["default/job/train lacks 2"]);
}

#[test]
fn those_ahead_use_up_the_quota_and_a_strict_head_blocks_the_rest() {
    let outcomes = |spec| {
        let line =
            [("a", 3), ("b", 2), ("c", 1)].map(|(name, count)| workload(name, "", count, ""));
        let report = run_on(&(queue(spec) + &line.concat()), "explain -o json").json();
        let all = report["workloads"].as_array().unwrap();
        Value::from_iter(all.iter().map(|it| it["queue"]["outcome"].clone()))
    };
    assert_eq!(outcomes(""), json!(["admits", "waits", "admits"]));
    assert_eq!(outcomes("queueingStrategy: StrictFIFO"), json!(["admits", "waits", "waits"]));
}

#[test]
fn a_job_that_is_only_a_manifest_is_judged_as_kueue_would_queue_it() {
    says(
        &run_on(&(queue("") + &job("")), "explain job/train"),
        1,
        &["can never admit it", "needs 5 cpu"],
    );
}

#[test]
fn a_stopped_queue_an_open_check_and_a_missing_workload_are_named() {
    let stopped = queue("stopPolicy: Hold") + &workload("w", "", 1, "");
    says(
        &run_on(&stopped, "explain"),
        1,
        &["is stopped", "Set the stopPolicy of ClusterQueue main to None"],
    );
    let open =
        reserved(1) + ", admissionChecks: [{name: nodes, state: Pending, message: out of stock}]";
    let checked = queue("") + &workload("w", "", 1, &open);
    says(&run_on(&checked, "explain"), 1, &["admission check nodes (Pending)", "out of stock"]);
    says(&run_on(&(queue("") + &job(CREATED)), "explain job/train"), 1, &["has made no Workload"]);
}

#[test]
fn a_fix_promises_no_node_while_the_queue_would_still_hold_the_job() {
    let unselected = queue("").replace("namespaceSelector: {},", "");
    let explain = |count| run_on(&(unselected.clone() + &workload("w", "", count, "")), "explain");
    says(&explain(4), 1, &["namespaceSelector for default: lands on a"]);
    says(
        &explain(5),
        1,
        &["Also, it needs 5 cpu", "namespaceSelector for default: gets past this"],
    );
}

#[test]
fn a_gated_pod_is_explained_by_its_workload_and_its_gate_is_left_alone() {
    let gate = "schedulingGates: [{name: kueue.x-k8s.io/admission}]";
    let group = "labels: {kueue.x-k8s.io/pod-group-name: ring}, annotations: {kueue.x-k8s.io/pod-group-total-count: '5'}";
    let whole = queue("")
        + &pods(5, group, gate)
        + &workload("ring", "{apiVersion: v1, kind: Pod, name: p0}", 5, "");
    let run = run_on(&whole, "explain p0");
    says(&run, 1, &["can never admit it", "from 4 to 5"]);
    says(&run_on(&whole, "explain workload/ring"), 1, &["default/p0", "can never admit it"]);
    assert!(!run.out.contains("schedulingGates"), "{}", run.out);
    says(
        &run_on(&(queue("") + &pods(3, group, gate)), "explain p0"),
        1,
        &["all its 5 pods exist, and it has 3"],
    );
}

#[test]
fn each_kind_of_gang_is_placed_together() {
    let groups = [
        (
            "scheduling.x-k8s.io/v1alpha1, kind: PodGroup, spec: {minMember: 8}",
            "labels: {scheduling.x-k8s.io/pod-group: g}",
            "schedulerName: other",
        ),
        (
            "scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {minMember: 8}, status: {phase: Inqueue}",
            "annotations: {scheduling.k8s.io/group-name: g}",
            "schedulerName: volcano",
        ),
        (
            "scheduling.k8s.io/v1alpha2, kind: PodGroup, spec: {schedulingPolicy: {gang: {minCount: 8}}}",
            "",
            "schedulingGroup: {podGroupName: g}",
        ),
        (
            "scheduling.k8s.io/v1alpha1, kind: Workload, spec: {podGroups: [{name: w, policy: {gang: {minCount: 8}}}]}",
            "",
            "workloadRef: {name: g, podGroup: w}",
        ),
    ];
    for (group, metadata, spec) in groups {
        let group = format!("{NODE}- {{metadata: {{name: g}}, apiVersion: {group}}}\n");
        let explain = |items: String| run_on(&items, "explain p0");
        says(
            &explain(group.clone() + &pods(8, metadata, spec)),
            1,
            &["Only 7 of 8 fit together", "cpu"],
        );
        says(&explain(group.clone() + &pods(6, metadata, spec)), 1, &["too small", "and has 6"]);
        says(
            &explain(group.replace("cpu: 7", "cpu: 8") + &pods(8, metadata, spec)),
            4,
            &["that many fit together"],
        );
        says(
            &explain(NODE.to_owned() + &pods(1, metadata, spec)),
            1,
            &["default/g, which does not exist"],
        );
    }
}

#[test]
fn a_volcano_job_without_pods_is_explained_by_its_queue() {
    let items = NODE.to_owned()
        + "- {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: q}, spec: {capability: {cpu: 4}}, status: {state: Open, allocated: {cpu: 3}}}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata: {name: g, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: j, controller: true}]}
  spec: {minMember: 2, minResources: {cpu: 2}, queue: q}
  status: {phase: Pending, conditions: [{type: Unschedulable, status: 'True', message: 2/0 tasks in gang unschedulable}]}
";
    says(
        &run_on(&items, "explain"),
        1,
        &["allocated 3 of its capability of 4", "Volcano says: 2/0 tasks"],
    );
}
