use super::*;
use crate::{
    controlplane::drain::DrainOptions,
    model::Kind,
    scenario::what_if::batch::DrainOutcome::{self, Finishes, Hangs, Refuses, Unknown},
};

const OWNED: &str = "ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]";

fn running(name: &str, node: &str, is_ready: bool, meta: &str, spec: &str) -> String {
    let ready = if is_ready { "True" } else { "False" };
    format!(
        "- {{kind: Pod, metadata: {{name: {name}, labels: {{app: web}}, {meta}}}, spec: {{nodeName: {node}, {}, \
         {spec}}}, status: {{phase: Running, conditions: [{{type: Ready, status: '{ready}'}}]}}}}\n",
        asking("1")
    )
}

fn web(name: &str, is_ready: bool) -> String {
    running(name, "a", is_ready, OWNED, "")
}

/// A pod whose replacement finds no node.
fn tied(name: &str, node: &str) -> String {
    running(name, node, true, OWNED, &format!("nodeSelector: {{kubernetes.io/hostname: {node}}}"))
}

fn budget(name: &str, spec: &str, current: i32, desired: i32) -> String {
    format!(
        "- {{kind: PodDisruptionBudget, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: {{app: web}}}}, {spec}}}, \
         status: {{currentHealthy: {current}, desiredHealthy: {desired}, disruptionsAllowed: {}}}}}\n",
        (current - desired).max(0)
    )
}

fn drain(cluster: &Cluster, options: DrainOptions) -> Batch {
    let what_ifs = [WhatIf::Drain("node/a".parse().unwrap()), WhatIf::DrainOptions(options)];
    try_out(cluster, &what_ifs).unwrap().findings.batches.remove(0)
}

fn ending(objects: &[String]) -> (DrainOutcome, Outcome) {
    let batch = drain(&base(&objects.concat()), DrainOptions::default());
    (batch.drain.unwrap(), batch.outcome)
}

const WELL: (DrainOutcome, Outcome) = (Finishes, Outcome::Schedulable);
const HANGS: (DrainOutcome, Outcome) = (Hangs, Outcome::Unschedulable);

#[test]
fn a_budget_lets_ready_pods_go_as_their_replacements_run() {
    assert_eq!(ending(&[web("p", true), budget("b", "", 2, 2)]), HANGS);
    assert_eq!(ending(&[web("p", true), web("q", true), budget("b", "", 3, 2)]), WELL);
    assert_eq!(
        ending(&[tied("p", "a"), budget("b", "", 3, 2)]),
        (Finishes, Outcome::Unschedulable)
    );
    assert_eq!(ending(&[tied("p", "a"), tied("q", "a"), budget("b", "", 3, 2)]), HANGS);
}

#[test]
fn a_replica_that_finds_no_room_is_the_last_to_be_evicted() {
    let full = |node, cpu| {
        format!(
            "- {{kind: Pod, metadata: {{name: on-{node}}}, spec: {{nodeName: {node}, {}}}}}\n",
            asking(cpu).replace("limits", "requests")
        )
    };
    let replica = |name| web(name, true).replace("limits", "requests");
    let objects = |names: &[&'static str]| {
        names
            .iter()
            .map(|it| replica(it))
            .chain([full("b", "4"), full("c", "3"), budget("b", "", 4, 3)])
            .collect_vec()
    };
    assert_eq!(ending(&objects(&["p", "q"])), (Finishes, Outcome::Unschedulable));
    assert_eq!(ending(&objects(&["p", "q", "r"])), HANGS);
}

#[test]
fn a_pod_that_is_not_ready_goes_by_the_budgets_policy() {
    let always = "unhealthyPodEvictionPolicy: AlwaysAllow";
    assert_eq!(ending(&[web("p", false), budget("b", "", 1, 2)]), HANGS);
    assert_eq!(ending(&[web("p", false), budget("b", "", 0, 0)]), HANGS);
    assert_eq!(ending(&[web("p", false), budget("b", "", 2, 2)]), WELL);
    assert_eq!(ending(&[web("p", false), budget("b", always, 1, 2)]), WELL);
    assert_eq!(ending(&[web("p", false), web("q", true), budget("b", always, 2, 2)]), HANGS);
}

#[test]
fn a_pod_under_two_budgets_is_refused_unless_it_has_not_started() {
    let budgets = budget("one", "", 3, 1) + &budget("two", "", 3, 1);
    assert_eq!(ending(&[web("p", true), budgets.clone()]), (Refuses, Outcome::Unschedulable));
    assert_eq!(ending(&[web("p", false).replace("Running", "Pending"), budgets]), WELL);
}

#[test]
fn a_budget_without_a_status_is_counted_from_its_spec() {
    let budget = |rule| {
        format!(
            "- {{kind: PodDisruptionBudget, metadata: {{name: b}}, spec: {{selector: {{}}, {rule}}}}}"
        )
    };
    assert_eq!(ending(&[web("p", true), web("q", true), budget("minAvailable: 51%")]), HANGS);
    assert_eq!(ending(&[web("p", true), web("q", true), budget("maxUnavailable: 1")]), WELL);
}

#[test]
fn kubectl_refuses_bare_pods_and_local_data_without_its_flags() {
    let scratch = "volumes: [{name: tmp, emptyDir: {}}]";
    let daemon = OWNED.replace("ReplicaSet", "DaemonSet");
    let mirror = OWNED.replace("ReplicaSet", "Node");
    let pods = [
        ("bare", "", ""),
        ("cache", OWNED, scratch),
        ("agent", &daemon, scratch),
        ("etcd", &mirror, ""),
    ];
    let cluster =
        base(&pods.map(|(name, meta, spec)| running(name, "a", true, meta, spec)).concat());
    let with =
        |force, delete_emptydir_data| drain(&cluster, DrainOptions { force, delete_emptydir_data });
    assert_eq!(
        with(false, false).summary,
        "drain a: kubectl refuses to evict default/bare (no controller) without --force. kubectl refuses \
         to evict default/cache (data in an emptyDir) without --delete-emptydir-data. 1 of 1 pod fits elsewhere."
    );
    assert_eq!([with(true, false).drain, with(false, true).drain], [Some(Refuses); 2]);
    let forced = with(true, true);
    assert_eq!((forced.drain.unwrap(), forced.outcome), WELL);
    assert!(forced.summary.ends_with("No controller would re-create default/bare."));
}

#[test]
fn what_was_not_read_leaves_the_drain_unknown() {
    let whole = base(&web("p", true));
    let (mut no_budgets, mut old) = (whole.clone(), whole);
    no_budgets.set_gap(Kind::PodDisruptionBudget, Some("forbidden"));
    old.set_abridged(true);
    for cluster in [&no_budgets, &old] {
        let batch = drain(cluster, DrainOptions::default());
        assert_eq!(
            (batch.drain, batch.outcome, batch.placed),
            (Some(Unknown), Outcome::Unknown, 1)
        );
    }
    let options = DrainOptions { delete_emptydir_data: true, ..DrainOptions::default() };
    assert_eq!(drain(&old, options).drain, Some(Finishes));
}

#[test]
fn a_node_that_does_not_answer_never_finishes_draining() {
    let node = "- {kind: Node, metadata: {name: a}, spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoExecute}]}}\n";
    assert_eq!(ending(&[node.to_owned(), web("p", true)]), HANGS);
}

#[test]
fn an_ordered_stateful_set_makes_no_replacement_behind_a_pod_that_is_down() {
    let owned = OWNED.replace("ReplicaSet", "StatefulSet");
    let pods = running("web-0", "b", false, &owned, "") + &running("web-1", "a", true, &owned, "");
    let set = |policy| {
        format!(
            "- {{kind: StatefulSet, metadata: {{name: web}}, spec: {{podManagementPolicy: {policy}}}}}"
        )
    };
    assert_eq!(ending(&[pods.clone(), set("OrderedReady")]), (Finishes, Outcome::Unschedulable));
    assert_eq!(ending(&[pods, set("Parallel")]), WELL);
}

#[test]
fn a_later_drain_has_only_the_disruptions_that_an_earlier_one_gave_back() {
    let cluster = base(&[tied("p", "a"), tied("q", "b"), budget("b", "", 3, 2)].concat());
    let drains = ["a", "b"].map(|node| WhatIf::Drain(node.parse().unwrap()));
    let batches = try_out(&cluster, &drains).unwrap().findings.batches;
    assert_eq!([batches[0].drain, batches[1].drain], [Some(Finishes), Some(Hangs)]);
}
