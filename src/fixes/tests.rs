use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::{
    config::Config,
    controlplane::admission::admit,
    framework::Registry,
    model::PodSpec,
    testing::{cluster, pod, yaml},
};

fn node(name: &str, cpu: u32, spec: &str) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}}}}}, \
         spec: {{{spec}}}, status: {{allocatable: {{cpu: {cpu}, pods: 10}}}}}}\n"
    )
}

fn asking(cpu: &str) -> String {
    format!("containers: [{{name: main, image: app, resources: {{requests: {{cpu: {cpu}}}}}}}]")
}

fn object(kind: &str, name: &str, metadata: &str, spec: &str) -> String {
    format!("- {{kind: {kind}, metadata: {{name: {name}, {metadata}}}, spec: {{{spec}}}}}\n")
}

fn owned_by(kind: &str, name: &str) -> String {
    format!("ownerReferences: [{{kind: {kind}, name: {name}, controller: true}}]")
}

/// The fixes for the pod called `p`.
fn fixes(objects: &[String]) -> Vec<Fix> {
    let cluster = cluster("1.34", &objects.concat());
    let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]).unwrap();
    let fixer = Fixer {
        scheduler: &built.scheduler,
        admit: |cluster, pod| admit(cluster, pod).ok(),
        kubectl_flags: &[],
    };
    fixer.fixes(&fixer.run(&cluster, &pod(&cluster, "p")))
}

fn summaries(fixes: &[Fix]) -> Vec<&str> {
    fixes.iter().map(|fix| fix.summary.as_str()).collect()
}

fn commands(fix: &Fix) -> Vec<&str> {
    fix.steps.iter().filter_map(|step| step.command.as_deref()).collect()
}

const TAINT: &str = "taints: [{key: gpu, effect: NoSchedule}]";

#[test]
fn two_filters_get_one_combined_fix_and_the_gentlest_comes_first() {
    let found = fixes(&[node("a", 2, TAINT), object("Pod", "p", "", &asking("3"))]);
    assert_eq!(
        summaries(&found),
        [
            "Tolerate gpu:NoSchedule, and lower the cpu request from 3 to 2",
            "Take the taint gpu:NoSchedule off a, and lower the cpu request from 3 to 2",
        ]
    );
    assert_eq!((found[0].kind, found[1].kind), (RemedyKind::Pod, RemedyKind::Node));
    assert_eq!((found[0].best.as_slice(), found[0].steps.len()), (&["a".into()][..], 1));
}

#[test]
fn each_owner_gets_the_steps_that_replace_its_pod() {
    let patch = r#"'{"spec":{"template":{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"2"}}}]}}}}'"#;
    let steps = |metadata: &str| {
        let found = fixes(&[node("a", 2, ""), object("Pod", "p", metadata, &asking("3"))]);
        commands(&found[0]).join("\n").replace(patch, "PATCH")
    };
    let revision = format!("labels: {{pod-template-hash: x}}, {}", owned_by("ReplicaSet", "web-x"));
    assert_eq!(steps(&revision), "kubectl -n default patch deployment/web -p PATCH");
    assert_eq!(
        steps(&owned_by("StatefulSet", "db")),
        "kubectl -n default patch statefulset/db -p PATCH\nkubectl -n default delete pod/p"
    );
    assert_eq!(
        steps(&owned_by("Job", "etl")),
        "kubectl -n default get job/etl -o json | kubectl patch --local -f - -o json -p PATCH \
         | kubectl replace --force -f -"
    );
    assert!(steps("").starts_with("kubectl -n default get pod/p -o json | "));
    assert_eq!(steps(&owned_by("Workflow", "run")), "kubectl -n default delete pod/p");
}

#[test]
fn a_bare_pod_takes_a_toleration_in_place_and_keeps_its_others() {
    let spec = format!("{}, tolerations: [{{key: own, operator: Exists}}]", asking("1"));
    let found = fixes(&[node("a", 2, TAINT), object("Pod", "p", "", &spec)]);
    let words = shlex::split(commands(&found[0])[0]).unwrap();
    assert_eq!(words[..6], ["kubectl", "-n", "default", "patch", "pod/p", "-p"]);
    let expected = json!({"spec": {"tolerations": [
        {"key": "own", "operator": "Exists"},
        {"key": "gpu", "operator": "Exists", "effect": "NoSchedule"},
    ]}});
    assert_eq!(serde_json::from_str::<Value>(&words[6]).unwrap(), expected);
    assert_eq!(yaml::<Value>(found[0].steps[0].patch.as_ref().unwrap()), expected);
}

#[test]
fn names_stay_single_words_and_one_that_a_terminal_would_act_on_gets_no_command() {
    let uncordon = |name| {
        let objects = [node(name, 2, "unschedulable: true"), object("Pod", "p", "", &asking("1"))];
        fixes(&objects).remove(0).steps.remove(0).command
    };
    let words = shlex::split(&uncordon(r#""a; echo 'b' $(c)""#).unwrap()).unwrap();
    assert_eq!(words, ["kubectl", "uncordon", "node/a; echo 'b' $(c)"]);
    assert_eq!(uncordon(r#""a\e[2J""#), None);
}

#[test]
fn what_admission_would_refuse_is_not_offered() {
    let minimum = object("LimitRange", "l", "", "limits: [{type: Container, min: {cpu: 3}}]");
    assert_eq!(fixes(&[node("a", 2, ""), minimum, object("Pod", "p", "", &asking("3"))]), []);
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
        found.into_iter().find(|it| it.summary == "Add one more node like a").map(|it| it.best)
    };
    assert_eq!(adds("1"), Some(vec!["a-new-1".into()]));
    assert_eq!(adds("1001m"), None);
}

#[test]
fn the_lowest_priority_that_preempts_is_offered_with_its_victims() {
    let class = |name, value| {
        format!("- {{kind: PriorityClass, metadata: {{name: {name}}}, value: {value}}}\n")
    };
    let found = fixes(&[
        node("a", 2, ""),
        class("equal", 10),
        class("above", 20),
        class("top", 30),
        object("Pod", "q", "", &format!("nodeName: a, priority: 10, {}", asking("2"))),
        object("Pod", "p", "", &asking("1")),
    ]);
    assert_eq!(summaries(&found), ["Use the PriorityClass above (20)", "Add one more node like a"]);
    assert_eq!(found[0].risk.as_deref(), Some("It evicts default/q."));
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
    assert_eq!(found[0].best, ["a", "b"]);
}

#[test]
fn a_patch_changes_the_template_and_nothing_that_admission_added() {
    let patch = |base, old, new| {
        let [base, old, new] = [base, old, new].map(yaml::<PodSpec>);
        patch::between(&base, &old, &new).map(|patch| patch.to_string())
    };
    assert_eq!(
        patch(
            "{tolerations: [{key: own}]}",
            "{tolerations: [{key: own}, {key: injected}]}",
            "{tolerations: [{key: own}, {key: injected}, {key: new}]}"
        )
        .unwrap(),
        r#"{"tolerations":[{"key":"own"},{"key":"new"}]}"#
    );
    let selector = "{nodeSelector: {a: b, c: d}}";
    assert_eq!(
        patch(selector, selector, "{nodeSelector: {c: d}}").unwrap(),
        r#"{"nodeSelector":{"a":null}}"#
    );
    assert_eq!(patch("{nodeSelector: {c: d}}", selector, "{nodeSelector: {c: d}}"), None);
    assert_eq!(
        patch(
            "{containers: [{name: main}]}",
            "{containers: [{name: main}, {name: mesh, resources: {requests: {cpu: 2}}}]}",
            "{containers: [{name: main}, {name: mesh, resources: {requests: {cpu: 1}}}]}"
        ),
        None
    );
    let twice =
        "{topologySpreadConstraints: [{topologyKey: z, maxSkew: 1}, {topologyKey: z, maxSkew: 5}]}";
    assert_eq!(
        patch(twice, twice, "{topologySpreadConstraints: [{topologyKey: z, maxSkew: 5}]}").unwrap(),
        r#"{"topologySpreadConstraints":[{"maxSkew":5,"topologyKey":"z"},{"$patch":"replace"}]}"#
    );
}

#[test]
fn limits_follow_requests_where_they_must() {
    let mut spec = yaml::<PodSpec>(
        "{containers: [{resources: {requests: {cpu: 1, memory: 2Gi, a.io/gpu: 1}, \
         limits: {cpu: 4, memory: 1Gi, a.io/gpu: 8, a.io/gone: 1}}}]}",
    );
    patch::let_limits_follow(&mut spec);
    assert_eq!(spec.containers[0].resources.limits.to_string(), "a.io/gpu=1,cpu=4,memory=2Gi");
}

#[test]
fn a_resource_that_no_node_offers_can_only_be_given_up() {
    let spec = "containers: [{name: main, image: app, resources: \
        {requests: {cpu: 1, a.io/fpga: 1}, limits: {a.io/fpga: 1}}}]";
    let found = fixes(&[node("a", 2, ""), object("Pod", "p", "", spec)]);
    assert_eq!(summaries(&found), ["Stop asking for a.io/fpga, which no node offers"]);
    assert_eq!(found[0].kind, RemedyKind::DropRule);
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

#[test]
fn a_fix_on_the_node_that_the_pod_asked_for_comes_before_one_elsewhere() {
    let spec = format!("nodeSelector: {{kubernetes.io/hostname: a}}, {}", asking("1"));
    let found = fixes(&[
        node("a", 2, "unschedulable: true"),
        node("b", 2, ""),
        object("Pod", "p", "", &spec),
    ]);
    assert_eq!(found[0].best, ["a"]);
    let place = |start: &str| found.iter().position(|it| it.summary.starts_with(start)).unwrap();
    assert!(place("Uncordon a") < place("Select"), "{:?}", summaries(&found));
}
