//! Workloads whose template has changed under their pods.

use super::*;

const NONE: [&str; 0] = [];
const NVME: &str = "nodeSelector: {disk: nvme},";
const ON_DELETE: &str = "updateStrategy: {type: OnDelete}";

/// Its pods have the fields `old`, and its template `new`.
fn edited(kind: &str, old: &str, new: &str, spec: &str) -> [String; 2] {
    let (before, after) =
        (workload(kind, "pg", "a b c", old, spec), workload(kind, "pg", "a b c", new, spec));
    [three_nodes(8), after.lines().take(1).chain(before.lines().skip(1)).join("\n") + "\n"]
}

/// As the controller of a StatefulSet writes it.
fn revised(spec: &str) -> String {
    format!("{spec}}}, status: {{updateRevision: v2")
}

#[test]
fn a_rollout_is_of_the_template_and_not_of_the_pods() {
    for kind in ["Deployment", "StatefulSet"] {
        let found = audit(&edited(kind, "", NVME, ""));
        assert_eq!(found.of("rollout-stalls"), [format!("default/{kind}/pg selector")]);
    }
    let class = "- {kind: PriorityClass, metadata: {name: silver}, value: 1}\n".to_owned();
    let set = "- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: pg-v1, ownerReferences: \
        [{apiVersion: apps/v1, kind: Deployment, name: pg, controller: true}]}, spec: {replicas: 3, template: \
        {metadata: {labels: {app: pg, pod-template-hash: v1}}, spec: {containers: [{name: main, image: app}]}}}}\n";
    let typo = edited("Deployment", "", "priorityClassName: typo", "").concat();
    let found = audit(&[typo, class, set.to_owned()]);
    assert_eq!(found.lines(), ["rollout-stalls default/Deployment/pg priorityClass"]);
}

#[test]
fn a_replacement_is_of_the_template_where_its_controller_takes_that() {
    let lost =
        |kind, old, new, spec: &str| audit(&edited(kind, old, new, spec)).of("cannot-return");
    for spec in [ON_DELETE.to_owned(), revised(ON_DELETE)] {
        assert_eq!(lost("StatefulSet", "", NVME, &spec), ["default/StatefulSet/pg selector"]);
        assert_eq!(audit(&edited("StatefulSet", NVME, "", &spec)).lines(), NONE);
    }
    let large = "containers: [{name: main, image: app, resources: {requests: {cpu: 9}}}]";
    assert_eq!(lost("DaemonSet", "", large, ON_DELETE), ["default/DaemonSet/pg insufficient-cpu"]);
    assert_eq!(lost("Deployment", "", NVME, ""), NONE);

    let partition = revised("updateStrategy: {rollingUpdate: {partition: 2}}");
    let found = audit(&edited("StatefulSet", "", NVME, &partition));
    let first = found.first("cannot-return");
    assert!(first.extent == 1 && first.summary.contains("default/pg-2"), "{}", first.summary);
}
