use crate::{
    framework::{Code, Cycle, Inspector},
    testing::*,
};

const PODS: &str = "InterPodAffinity";

fn term(side: &str, app: &str, more: &str) -> String {
    format!(
        "affinity: {{{side}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: host, labelSelector: {{matchLabels: {{app: {app}}}}}, {more}}}]}}}}"
    )
}

fn pod(name: &str, app: &str, spec: &str) -> String {
    format!("- {{kind: Pod, metadata: {{name: {name}, labels: {{app: {app}}}}}, spec: {{{spec}}}}}")
}

fn run(version: &str, args: &str, objects: &[String]) -> Cycle {
    let nodes = ["a", "b", "c"].map(|name| {
        format!("- {{kind: Node, metadata: {{name: {name}, labels: {{host: {name}}}}}}}")
    });
    judge(&cluster(version, &[&nodes, objects].concat().join("\n")), "new", &[(PODS, args)])
}

#[test]
fn each_way_to_fail_has_its_reason_and_code() {
    let objects = [
        pod("db-1", "db", "nodeName: a"),
        pod("db-2", "db", &format!("nodeName: b, {}", term("podAntiAffinity", "web", ""))),
        pod("new", "web", &term("podAffinity", "db", "")),
    ];
    let cycle = run("1.33", "{}", &objects);
    assert_eq!(
        ["a", "b", "c"].map(|node| cycle.cell(PODS, node).code()),
        [Code::Success, Code::Unschedulable, Code::UnschedulableAndUnresolvable]
    );
    assert_eq!(
        cycle.cell_evidence(PODS, "b").headline,
        "The anti-affinity of default/db-2 on b refuses pods with app=web, per host."
    );
}

#[test]
fn only_a_pod_that_matches_its_own_term_may_start_a_group() {
    let best =
        |app| run("1.33", "{}", &[pod("new", app, &term("podAffinity", "web", ""))]).best.len();
    assert_eq!((best("web"), best("db")), (3, 0));
}

#[test]
fn from_1_34_a_negative_namespace_selector_reaches_every_namespace() {
    let not_prod =
        "namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}";
    let objects = [
        "- {kind: Namespace, metadata: {name: default, labels: {env: prod}}}".to_owned(),
        pod("old", "web", "nodeName: a"),
        pod("new", "web", &term("podAntiAffinity", "web", not_prod)),
    ];
    assert!(run("1.33", "{}", &objects).cell(PODS, "a").passes());
    assert!(!run("1.34", "{}", &objects).cell(PODS, "a").passes());
}

#[test]
fn scores_are_normalized_in_floats() {
    let prefers = "affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 50, podAffinityTerm: {topologyKey: host, labelSelector: {matchLabels: {app: db}}}}]}}";
    let objects = [
        pod("db", "db", "nodeName: a"),
        pod("client", "client", &format!("nodeName: b, {}", term("podAffinity", "web", ""))),
        pod("new", "web", prefers),
    ];
    let cycle = run("1.33", "{hardPodAffinityWeight: 29}", &objects);
    assert_eq!(["a", "b", "c"].map(|node| cycle.score(PODS, node)), [(50, 100), (29, 57), (0, 0)]);
}

#[test]
fn a_deadlocked_rollout_is_spelled_out() {
    let replica = |name: &str, hash: &str, node: &str| {
        format!(
            "- {{kind: Pod, spec: {{nodeName: '{node}', {}}}, metadata: {{name: {name}, labels: {{app: web, pod-template-hash: {hash}}}, \
             ownerReferences: [{{kind: ReplicaSet, name: web-{hash}, controller: true}}]}}}}",
            term("podAntiAffinity", "web", "")
        )
    };
    let mut objects =
        ["a", "b", "c"].map(|node| replica(&format!("old-{node}"), "old", node)).to_vec();
    objects.extend([
        replica("new", "new", ""),
        "- {kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}".to_owned(),
    ]);
    assert_eq!(
        Inspector::new(&run("1.33", "{}", &objects)).notices(),
        [
            "The rollout is deadlocked: 3 replicas on 3 usable nodes, and maxUnavailable 25% comes to 0 pods."
        ]
    );
}
