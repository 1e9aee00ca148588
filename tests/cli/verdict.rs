//! A tick and exit code 0 mean that all is well.

use serde_json::json;

use crate::support::{case, run, run_on};

const NODES: &str = "
- {apiVersion: v1, kind: Node, metadata: {name: a.ec2.internal, labels: {kubernetes.io/hostname: a}}, status: {allocatable: {cpu: 2, memory: 8Gi, pods: 9}}}
- {apiVersion: v1, kind: Node, metadata: {name: b.ec2.internal, labels: {kubernetes.io/hostname: b}}, status: {allocatable: {cpu: 4, memory: 2Gi, pods: 9}}}
";

fn pod(name: &str, requests: &str, spec: &str, status: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{app: {name}}}}}, status: {{{status}}}, spec: {{containers: [{{name: c, image: i, resources: {{requests: {{{requests}}}}}}}], {spec}}}}}\n"
    )
}

/// The exit code, which text and JSON must share, and the text.
fn explain(objects: &str, flags: &str) -> (i32, String) {
    let cluster = format!("{NODES}{objects}");
    let [text, data] =
        ["text", "json"].map(|it| run_on(&cluster, &format!("explain {flags} -o {it}")));
    assert_eq!(text.code, data.code, "{}{}", text.out, text.err);
    let verdict = match text.code {
        0 => "ok",
        1 => "stuck",
        _ => "unknown",
    };
    assert_eq!(data.json()["verdict"], verdict);
    (text.code, text.out)
}

fn config(profiles: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    let head = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration";
    std::fs::write(&file, format!("{head}\nprofiles: {profiles}")).unwrap();
    file
}

#[test]
fn another_schedulers_pending_pod_is_no_all_clear() {
    let pods = pod("p", "cpu: 1", "schedulerName: volcano", "");
    assert_eq!(explain(&pods, "-A").0, 4);
    assert_eq!(run_on(&format!("{NODES}{pods}"), "simulate").code, 4);
}

#[test]
fn a_scope_that_holds_nothing_is_no_all_clear() {
    let running = pod("web", "cpu: 1", "nodeName: a.ec2.internal", "phase: Running");
    assert_eq!(explain(&running, "-n default -l app=web").0, 0);
    assert_eq!(explain(&running, "-n defualt").0, 4);
    assert_eq!(explain(&running, "-l app=wbe").0, 4);
}

#[test]
fn a_pod_that_the_kubelet_cannot_start_is_stuck() {
    let status = "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]";
    let (code, text) = explain(&pod("p", "cpu: 1", "nodeName: a.ec2.internal", status), "-A");
    assert!(code == 1 && text.contains("ImagePullBackOff") && !text.contains('✓'), "{text}");
}

#[test]
fn a_well_known_scheduler_has_its_filters_judged() {
    let gke = "schedulerName: gke.io/optimize-utilization-scheduler";
    assert_eq!(explain(&pod("p", "cpu: 6", gke, ""), "-A").0, 1);
    let (code, text) = explain(&pod("p", "cpu: 1", gke, ""), "-A");
    assert!(code == 0 && text.contains("Probably lands") && text.contains("approximate"), "{text}");

    let second = config("[{schedulerName: packer}]");
    let flags = format!("--scheduler-config {}", second.path().display());
    assert_eq!(explain(&pod("p", "cpu: 6", "", ""), &flags).0, 1);
}

#[test]
fn unknown_scores_are_no_tie() {
    let config =
        config("[{plugins: {score: {disabled: [{name: '*'}], enabled: [{name: Theirs}]}}}]");
    let flags = format!("--scheduler-config {}", config.path().display());
    let pods = pod("p", "cpu: 1", "", "");
    let (_, text) = explain(&pods, &flags);
    assert!(text.contains("Fits on 2 nodes. Which one wins depends on Theirs"), "{text}");
    let data = run_on(&format!("{NODES}{pods}"), &format!("explain {flags} -o json")).json();
    assert_eq!(data["pods"][0]["nodes"][0]["total"], json!(null));
}

#[test]
fn a_static_pod_is_not_judged_as_if_it_were_scheduled() {
    let owner = "ownerReferences: [{apiVersion: v1, kind: Node, name: a.ec2.internal, controller: true}], labels";
    let etcd = pod("etcd", "cpu: 1", "nodeName: a.ec2.internal", "phase: Running")
        .replacen("labels", owner, 1);
    let (code, text) = explain(&etcd, "pod/etcd");
    assert!(code == 0 && text.contains("static pod") && !text.contains("b.ec2"), "{text}");
}

#[test]
fn a_row_and_its_verdict_name_the_same_cause() {
    let pods: String =
        (0..6).map(|it| pod(&format!("p{it}"), "cpu: 3, memory: 2100Mi", "", "")).collect();
    let (_, text) = explain(&pods, "-A");
    assert!(text.contains("unschedulable  memory"), "{text}");
    assert!(
        text.contains(
            "memory, more than all 2Gi that b.ec2.internal has. Of the other nodes, 1 lacks cpu."
        ),
        "{text}"
    );
}

#[test]
fn a_name_is_accepted_as_the_screen_shortens_it() {
    let pods = pod("checkout-5f6c-9qd", "cpu: 3", "", "");
    let (_, text) = explain(&pods, "checkout…9qd --node a");
    assert!(text.contains("a.ec2.internal is rejected by NodeResourcesFit"), "{text}");
    assert_eq!(explain(&pods, "--cordon b").0, 1);
}

#[test]
fn simulate_retries_a_pod_once_others_have_landed() {
    let near = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}";
    let cluster = [NODES, &pod("cache", "cpu: 1", near, ""), &pod("db", "cpu: 3", "", "")].concat();
    let run = run_on(&cluster, "simulate -o json");
    let first = &run.json()["pods"][0];
    assert_eq!(
        (run.code, &first["outcome"], &first["node"]),
        (0, &json!("unschedulable"), &json!("b.ec2.internal"))
    );
    assert!(run_on(&cluster, "simulate").out.contains("2 of 2 pods placed"));
}

#[test]
fn a_plugin_that_could_hold_the_pod_and_is_not_evaluated_gives_no_tick() {
    let config = config("[{plugins: {permit: {enabled: [{name: Theirs}]}}}]");
    let flags = format!("--scheduler-config {}", config.path().display());
    let (code, text) = explain(&pod("p", "cpu: 1", "", ""), &flags);
    assert!(code == 4 && !text.contains('✓'), "{text}");
}

#[test]
fn a_pod_that_the_real_scheduler_rejects_for_an_unseen_reason_gives_no_tick() {
    let status = "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, lastTransitionTime: '2026-01-01T00:00:00Z', message: '0/2 nodes are available: 2 too hot.'}]";
    let (code, text) = explain(&pod("p", "cpu: 1", "", status), "-A");
    assert!(code == 4 && text.contains("does not see why") && !text.contains('✓'), "{text}");
}

/// The exit code of `-f` with a Deployment of one pod of 1 cpu, and these further documents.
fn with_deployment(more: &str) -> i32 {
    let template = "{metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}";
    let spec = format!("spec: {{selector: {{matchLabels: {{app: web}}}}, template: {template}}}");
    let file = tempfile::NamedTempFile::new().unwrap();
    let more = more.replace(
        "SPEC",
        &spec.replace("spec: {containers", "spec: {nodeSelector: {os: linx}, containers"),
    );
    std::fs::write(&file, format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, {spec}}}\n---\n{more}")).unwrap();
    explain("", &format!("-f {}", file.path().display())).0
}

#[test]
fn what_else_a_manifest_holds_counts() {
    let minimum = |count: u32| {
        format!(
            "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: h}}, spec: {{minReplicas: {count}, maxReplicas: 9, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}}}}}"
        )
    };
    for (more, code) in [
        ("{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: m}}", 0),
        ("{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p}}", 4),
        ("{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d}, SPEC}", 4),
        (&minimum(6), 0),
        (&minimum(7), 1),
    ] {
        assert_eq!(with_deployment(more), code, "{more}");
    }
}

#[test]
fn a_named_pod_whose_container_does_not_come_up_again_gets_no_tick() {
    let status = "phase: Running, containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}}]";
    let (code, text) = explain(&pod("p", "cpu: 1", "nodeName: a.ec2.internal", status), "pod/p");
    assert!(code == 1 && text.contains("CrashLoopBackOff") && !text.contains('✓'), "{text}");
}

#[test]
fn a_drain_fails_where_a_quota_would_refuse_the_replacement() {
    let owner = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}], labels";
    let running = |name| {
        pod(name, "cpu: 1", "nodeName: a.ec2.internal", "phase: Running")
            .replacen("labels", owner, 1)
    };
    let code = |hard: u32| {
        let quota = format!(
            "- {{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q}}, spec: {{hard: {{pods: {hard}}}}}, status: {{hard: {{pods: {hard}}}, used: {{pods: 2}}}}}}\n"
        );
        explain(&[running("p"), running("q"), quota].concat(), "--drain a").0
    };
    assert_eq!((code(2), code(1)), (0, 1));
}

fn brief(objects: &str) -> String {
    run_on(&format!("{NODES}{objects}"), "explain p -o markdown").out.replace('`', "")
}

/// A pod `p` with a claim for each label, bound to a volume that needs it.
fn with_volumes(labels: &[(&str, &str)], requests: &str) -> String {
    let (mut objects, mut mounts) = (String::new(), String::new());
    for (index, (key, values)) in labels.iter().enumerate() {
        mounts += &format!("{{name: v{index}, persistentVolumeClaim: {{claimName: c{index}}}}}, ");
        objects += &format!(
            "- {{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: c{index}, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}}, spec: {{volumeName: v{index}}}}}\n\
             - {{apiVersion: v1, kind: PersistentVolume, metadata: {{name: v{index}}}, spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {key}, operator: In, values: [{values}]}}]}}]}}}}}}}}\n"
        );
    }
    objects + &pod("p", requests, &format!("volumes: [{mounts}]"), "")
}

#[test]
fn a_short_verdict_on_volumes_leaves_out_no_part_of_the_cause() {
    const HOST: &str = "kubernetes.io/hostname";
    let old = pod("old", "cpu: 1", "nodeName: a.ec2.internal", "");
    let cordoned = "- {apiVersion: v1, kind: Node, metadata: {name: c, labels: {kubernetes.io/hostname: c}}, spec: {unschedulable: true}}\n";
    for (objects, says) in [
        (
            with_volumes(&[("csi.example.com/zone", "x")], ""),
            "tied to csi.example.com/zone=x, which no node has.",
        ),
        (
            with_volumes(&[(HOST, "a"), (HOST, "b")], ""),
            "Claim c1 is tied to the hostname b, but c0 to the hostname a.",
        ),
        (
            with_volumes(&[(HOST, "a")], "cpu: 2") + &old,
            "tied to the hostname a. One node is left.",
        ),
        (
            with_volumes(&[(HOST, "a, c")], "cpu: 2") + &old + cordoned,
            "One node passes that and the cordon check.",
        ),
        (
            with_volumes(&[(HOST, "a, b")], "cpu: 2")
                + &old
                + &pod("big", "cpu: 3", "nodeName: b.ec2.internal", "")
                + cordoned,
            "tied to the hostname a or b. No eligible node has 2 cpu free.",
        ),
        (with_volumes(&[(HOST, "c")], "") + cordoned, "tied to the hostname c. One node is left."),
        (
            with_volumes(&[(HOST, "a")], "")
                .replace("volumes: [", "nodeSelector: {kubernetes.io/hostname: b}, volumes: ["),
            "tied to the hostname a. No node there passes the selector check.",
        ),
    ] {
        let text = brief(&objects);
        assert!(text.contains(says), "{text}");
    }
}

#[test]
fn a_short_verdict_speaks_of_all_the_nodes_that_it_rules_out() {
    let apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {}}]}}";
    let on = |name| pod(name, "", &format!("nodeName: {name}.ec2.internal"), "");
    let text = brief(&(on("a") + &on("b") + &pod("p", "", apart, "")));
    assert!(text.contains("in the way of each node left, such as default/"), "{text}");
    let text = brief(&(on("b") + &pod("p", "cpu: 3", apart, "")));
    assert!(text.contains("- One node passes the capacity check. Its anti-affinity"), "{text}");
    let unlabelled = "- {apiVersion: v1, kind: Node, metadata: {name: c}}\n";
    let text = brief(&(pod("p", "", "nodeSelector: {kubernetes.io/hostname: z}", "") + unlabelled));
    assert!(text.contains("the nodes have a and b, or lack the label."), "{text}");
}

#[test]
fn a_nominated_pod_says_whom_it_waits_for() {
    let from = case("nominated-pod-waits-and-holds-room");
    let text = run(&format!("explain urgent -o markdown {from}")).out;
    assert!(text.contains("- It is nominated to ") && !text.contains("even then"), "{text}");
    let text = run(&format!("explain small -o markdown {from}")).out;
    assert!(text.contains("The closest node, node-a, is held for `default/urgent`"), "{text}");

    let preempted =
        "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]";
    let victim = pod("v", "cpu: 1", "nodeName: b.ec2.internal", preempted)
        .replace("labels:", "deletionTimestamp: '2026-01-01T00:00:00Z', labels:");
    let text = brief(
        &(victim
            + &pod("big", "cpu: 3", "nodeName: b.ec2.internal, priority: 9", "")
            + &pod("p", "cpu: 3", "priority: 5", "nominatedNodeName: b.ec2.internal")),
    );
    assert!(text.contains("to exit, but will not fit there even then."), "{text}");
}
