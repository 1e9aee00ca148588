//! Which fixes are found, and in what order.

use itertools::Itertools;

use super::{TAINT, asking, commands, fixes, node, object, owned_by, summaries};
use crate::framework::RemedyKind;

#[test]
fn two_filters_get_one_combined_fix() {
    let found = fixes(&[node("a", 4, "unschedulable: true"), object("Pod", "p", "", &asking("5"))]);
    assert_eq!(summaries(&found), ["Uncordon a, and lower the cpu request from 5 to 4"]);
    assert_eq!((found[0].kind, found[0].steps.len()), (RemedyKind::Node, 2));
}

#[test]
fn room_comes_before_a_weaker_pod_and_only_that_is_risky() {
    let found = fixes(&[
        node("a", 8, ""),
        object("Pod", "q", "", &format!("nodeName: a, {}", asking("4"))),
        object("Pod", "p", "", &asking("5")),
    ]);
    assert_eq!(
        summaries(&found),
        ["Add one more node like a", "Lower the cpu request from 5 to 4"]
    );
    assert_eq!([found[0].is_risky(), found[1].is_risky()], [false, true]);
}

#[test]
fn what_admission_would_refuse_is_not_offered() {
    let minimum = object("LimitRange", "l", "", "limits: [{type: Container, min: {cpu: 5}}]");
    assert_eq!(fixes(&[node("a", 4, ""), minimum, object("Pod", "p", "", &asking("5"))]), []);
}

#[test]
fn a_pod_is_moved_only_if_it_fits_elsewhere_and_stays_away() {
    let moves = |other_node: u32, blocker: &str| {
        let found = fixes(&[
            node("a", 4, ""),
            node("b", other_node, ""),
            object("Pod", "q", &owned_by("ReplicaSet", "q"), &format!("nodeName: a, {blocker}")),
            object(
                "Pod",
                "p",
                "",
                &format!("nodeSelector: {{kubernetes.io/hostname: a}}, {}", asking("3")),
            ),
        ]);
        found
            .into_iter()
            .filter(|it| it.kind == RemedyKind::MovePod)
            .map(|it| it.summary)
            .collect_vec()
    };
    assert_eq!(moves(16, &asking("2")), ["Move default/q out of the way (to b)"]);
    assert_eq!(moves(1, &asking("2")), [""; 0], "it fits nowhere else");
    assert_eq!(moves(2, &asking("2")), [""; 0], "the emptied node scores higher");
    let scratch = format!("{}, volumes: [{{name: v, ephemeral: {{}}}}]", asking("2"));
    assert_eq!(moves(16, &scratch), [""; 0], "its volume would be deleted");
}

#[test]
fn a_new_node_counts_only_if_the_pod_fits_beside_its_daemons() {
    let adds = |daemon: &str| {
        let found = fixes(&[
            node("a", 4, ""),
            object(
                "Pod",
                "d",
                &owned_by("DaemonSet", "d"),
                &format!("nodeName: a, {}", asking(daemon)),
            ),
            object("Pod", "q", "", &format!("nodeName: a, {}", asking("2"))),
            object("Pod", "p", "", &asking("3")),
        ]);
        found
            .into_iter()
            .find(|it| it.summary == "Add one more node like a")
            .map(|it| it.best.to_vec())
    };
    assert_eq!(adds("1"), Some(vec!["a-new-1".into()]));
    assert_eq!(adds("1001m"), None);
}

#[test]
fn a_daemon_is_offered_the_lowest_priority_that_preempts_with_its_victims() {
    let class = |name, value| {
        format!("- {{kind: PriorityClass, metadata: {{name: {name}}}, value: {value}}}\n")
    };
    let found = fixes(&[
        node("a", 2, ""),
        class("equal", 10),
        class("above", 20),
        class("top", 30),
        object(
            "Pod",
            "q",
            &owned_by("ReplicaSet", "q"),
            &format!("nodeName: a, priority: 10, {}", asking("2")),
        ),
        object("Pod", "p", &owned_by("DaemonSet", "d"), &asking("1")),
    ]);
    assert_eq!(summaries(&found), ["Use the PriorityClass above (20)"]);
    assert_eq!(
        found[0].risk.as_deref(),
        Some("It evicts default/q, which may find no other node.")
    );
}

#[test]
fn a_gate_is_lifted_on_the_pod_itself() {
    let spec = format!("schedulingGates: [{{name: quota}}], {}", asking("1"));
    let found = fixes(&[node("a", 2, ""), object("Pod", "p", &owned_by("Job", "etl"), &spec)]);
    assert_eq!(summaries(&found), ["Remove the scheduling gate quota"]);
    assert_eq!(
        commands(&found[0]),
        [r#"kubectl -n default patch pod/p -p '{"spec":{"schedulingGates":null}}'"#]
    );
}

#[test]
fn a_deadlocked_rollout_is_allowed_one_unavailable_pod() {
    let apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
        [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}";
    let replica = |name, hash, node: &str| {
        let owner = owned_by("ReplicaSet", &format!("web-{hash}"));
        let metadata = format!("labels: {{app: web, pod-template-hash: {hash}}}, {owner}");
        object("Pod", name, &metadata, &format!("nodeName: '{node}', {apart}, {}", asking("1")))
    };
    let template = format!("template: {{spec: {{{apart}, {}}}}}", asking("1"));
    let found = fixes(&[
        node("a", 4, ""),
        node("b", 4, ""),
        "- {kind: PriorityClass, metadata: {name: evicts-old-pods}, value: 9}\n".to_owned(),
        object("Deployment", "web", "", &format!("replicas: 2, selector: {{}}, {template}")),
        replica("q", "old", "a"),
        replica("r", "old", "b"),
        replica("p", "new", ""),
    ]);
    assert_eq!(
        summaries(&found),
        ["Set maxUnavailable to 1, so that an old pod makes way", "Add one more node like a"],
        "the old pods' own rule defeats any change to the new pod's"
    );
    assert_eq!(*found[0].best, ["a", "b"]);
}

#[test]
fn a_fix_says_how_many_of_the_waiting_replicas_it_lets_in() {
    let mut objects = vec![node("a", 2, TAINT)];
    let replica = |name| object("Pod", name, &owned_by("ReplicaSet", "web"), &asking("1"));
    let mut landing_with = |name| {
        objects.push(replica(name));
        fixes(&objects)[0].landing()
    };
    assert_eq!(landing_with("p"), "lands on a");
    assert_eq!(landing_with("q"), "lands on a; room for all 2 waiting pods");
    assert_eq!(landing_with("r"), "lands on a; room for only 2 of the 3 waiting pods");
}
