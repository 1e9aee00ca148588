//! The commands that carry a change to the pod, for each kind of owner.

use serde_json::json;

use super::{
    TAINT, asking, commands, first_patch, fixes, fixes_in, needing, node, object, owned_by,
};
use crate::{
    cluster::Controller,
    fixes::{Fix, Reality, kubectl::Kubectl, patch},
    model::{Key, Kind, PodSpec},
    testing::{cluster, yaml},
};

const SMALLER: &str = r#"{"containers":[{"name":"main","resources":{"requests":{"cpu":"4"}}}]}"#;
const REVISION: &str = "labels: {pod-template-hash: x}, \
    ownerReferences: [{kind: ReplicaSet, name: web-x, controller: true}]";

/// The one fix of a pod that asks for a little too much.
fn shrunk(name: &str, metadata: &str, others: &[String]) -> Option<Fix> {
    let own = [node("a", 4, ""), object("Pod", name, metadata, &asking("5"))];
    fixes(&[&own, others].concat()).pop()
}

fn script(fix: &Fix) -> String {
    let in_template = format!(r#"'{{"spec":{{"template":{{"spec":{SMALLER}}}}}}}'"#);
    commands(fix).join("\n").replace(&in_template, "PATCH").replace("kubectl -n default ", "")
}

#[test]
fn a_deployment_is_patched_and_resumed_if_it_is_paused() {
    assert_eq!(script(&shrunk("p", REVISION, &[]).unwrap()), "patch deployment/web -p PATCH");
    let paused = shrunk("p", REVISION, &[object("Deployment", "web", "", "paused: true")]).unwrap();
    assert_eq!(script(&paused), "patch deployment/web -p PATCH\nrollout resume deployment/web");
}

#[test]
fn a_stateful_set_is_reached_under_each_update_strategy() {
    let under = |strategy: &str| {
        let set = object("StatefulSet", "db", "", &format!("updateStrategy: {{{strategy}}}"));
        shrunk("db-1", &owned_by("StatefulSet", "db"), &[set]).unwrap()
    };
    let deleting = "patch statefulset/db -p PATCH &&\ndelete pod/db-1";
    assert_eq!(script(&under("rollingUpdate: {partition: 0}")), deleting);
    let on_delete = under("type: OnDelete");
    assert_eq!(script(&on_delete), deleting);
    assert!(!on_delete.steps[0].summary.contains("rolls out"));
    assert_eq!(
        first_patch(&under("type: RollingUpdate"))["spec"]["updateStrategy"],
        json!({"rollingUpdate": {"partition": 0}})
    );
    assert_eq!(
        script(&under("rollingUpdate: {partition: 2}")),
        format!(
            "patch statefulset/db -p PATCH\npatch pod/db-1 --subresource resize -p '{{\"spec\":{SMALLER}}}'"
        ),
        "deleting it would bring back the old template"
    );
}

#[test]
fn a_fix_counts_no_replica_on_the_other_side_of_a_partition() {
    let owner = owned_by("StatefulSet", "db");
    let waiting = |partition| {
        let strategy = format!("updateStrategy: {{rollingUpdate: {{partition: {partition}}}}}");
        let replica = |name| object("Pod", name, &owner, &asking("5"));
        let others = [object("StatefulSet", "db", "", &strategy), replica("db-1"), replica("db-2")];
        shrunk("db-0", &owner, &others).unwrap().replicas.map(|it| it.waiting)
    };
    assert_eq!([0, 1, 2].map(waiting), [Some(3), None, Some(2)]);
}

#[test]
fn an_owner_of_an_unknown_kind_gets_the_change_and_no_command() {
    for (version, kind) in [
        ("apps.kruise.io/v1beta1", "StatefulSet"),
        ("batch.volcano.sh/v1alpha1", "Job"),
        ("v1", "Pod"),
    ] {
        let owner = format!(
            "ownerReferences: [{{apiVersion: {version}, kind: {kind}, name: x, controller: true}}]"
        );
        let fix = shrunk("p", &owner, &[]).unwrap();
        assert_eq!((fix.steps.len(), script(&fix)), (1, String::new()), "{kind}");
        assert_eq!(first_patch(&fix)["spec"].to_string(), SMALLER);
    }
}

#[test]
fn a_managed_object_is_changed_at_its_source_first() {
    let operator =
        "ownerReferences: [{apiVersion: a.io/v1, kind: Shop, name: s, controller: true}]";
    for (metadata, source, stopgaps) in [
        ("annotations: {argocd.argoproj.io/tracking-id: 'shop:x'}", "Argo CD application shop", 1),
        ("labels: {kustomize.toolkit.fluxcd.io/name: shop}", "Flux Kustomization shop", 1),
        ("annotations: {meta.helm.sh/release-name: shop}", "Helm release shop", 1),
        (operator, "shop.a.io/s", 0),
    ] {
        let fix = shrunk("p", REVISION, &[object("Deployment", "web", metadata, "")]).unwrap();
        assert!(fix.steps[0].summary.contains(source), "{}", fix.steps[0].summary);
        assert_eq!((&fix.steps[0].command, commands(&fix).len()), (&None, stopgaps));
    }
}

#[test]
fn a_bare_pod_is_resized_where_the_release_allows_and_else_re_created_safely() {
    let objects = [node("a", 4, ""), object("Pod", "p", "", &asking("5"))].concat();
    let in_release = |version| {
        let cluster = cluster(version, &objects);
        script(&fixes_in(&cluster, &Reality { cluster: cluster.clone(), ..Reality::default() })[0])
    };
    assert!(in_release("1.33").starts_with("patch pod/p --subresource resize -p "));
    let old = in_release("1.32");
    let lines: Vec<_> = old.split(" &&\n").collect();
    assert_eq!(lines[1], r#"get pod/p -o json > "$copy/old.json""#);
    assert!(lines[2].contains(r#""ephemeralContainers":null"#));
    assert!(lines[3].ends_with("| kubectl create --dry-run=server -f -"));
    assert!(lines[4].starts_with("wait pod/p "));
    assert_eq!(lines[5..], [r#"kubectl replace --force --cascade=orphan -f "$copy/new.json""#]);
}

#[test]
fn a_job_is_re_created_only_if_none_of_its_work_is_done() {
    let owner = owned_by("Job", "etl");
    let is_re_created = |spec: &str, others: &[String]| {
        let fix = shrunk("p", &owner, &[&[object("Job", "etl", "", spec)], others].concat());
        script(&fix.unwrap()).contains("replace --force")
    };
    let second = |node: &str| object("Pod", "q", &owner, &format!("nodeName: '{node}'"));
    assert!(is_re_created("parallelism: 2", &[second("")]));
    assert!(!is_re_created("parallelism: 2", &[second("a")]), "one runs");
    assert!(!is_re_created("completions: 3", &[]), "some may have succeeded");
    assert!(!is_re_created("", &[]), "its only pod can be resized");
}

#[test]
fn a_pod_that_is_not_waiting_in_the_cluster_gets_no_command_on_itself() {
    let with = |metadata: &str, node_name: &str| {
        let spec = format!("nodeName: '{node_name}', {}", asking("5"));
        cluster("1.34", &[node("a", 4, ""), object("Pod", "p", metadata, &spec)].concat())
    };
    let owner = owned_by("ReplicaSet", "web");
    let drained = Reality { cluster: with(&owner, "a"), ..Reality::default() };
    assert_eq!(script(&fixes_in(&with(&owner, ""), &drained)[0]), "patch replicaset/web -p PATCH");

    let web = Controller::new(Kind::Deployment, Key::new(&"default".into(), &"web".into()));
    let manifest = Reality { unapplied: vec![web], ..Reality::default() };
    let fix = fixes_in(&with(REVISION, ""), &manifest).remove(0);
    assert_eq!(script(&fix), "");
    assert_eq!(first_patch(&fix)["spec"]["template"]["spec"].to_string(), SMALLER);
}

#[test]
fn a_limit_that_follows_its_request_is_in_the_summary() {
    let spec = needing("requests: {memory: 9Gi}, limits: {memory: 9Gi}");
    let fix = fixes(&[node("a", 4, ""), object("Pod", "p", "", &spec)]).remove(0);
    assert_eq!(fix.summary, "Lower the memory request and limit from 9Gi to 8Gi");
    assert!(fix.risk.unwrap().contains("killed"));
}

#[test]
fn a_custom_resource_is_named_with_its_group_and_patched_by_merge() {
    let key = Key::global(&"general".into());
    let pool = Controller { group: "karpenter.sh".into(), kind: "NodePool".into(), key };
    let flags = ["--as".to_owned(), "ops".to_owned()];
    let steps = Kubectl(&flags).edit(String::new(), &pool, None, &json!({"spec": 1}));
    assert_eq!(
        steps[0].command.as_deref().unwrap(),
        r#"kubectl --as ops patch nodepool.karpenter.sh/general --type merge -p '{"spec":1}'"#
    );
}

#[test]
fn a_bare_pod_takes_a_toleration_in_place_and_keeps_its_others() {
    let spec = format!("{}, tolerations: [{{key: own, operator: Exists}}]", asking("1"));
    let found = fixes(&[node("a", 2, TAINT), object("Pod", "p", "", &spec)]);
    let words = shlex::split(commands(&found[0])[0]).unwrap();
    assert_eq!(words[..6], ["kubectl", "-n", "default", "patch", "pod/p", "-p"]);
    let expected = json!({"spec": {"tolerations": [
        {"key": "own", "operator": "Exists"},
        {"key": "team", "operator": "Exists", "effect": "NoSchedule"},
    ]}});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&words[6]).unwrap(), expected);
    assert_eq!(first_patch(&found[0]), expected);
}

#[test]
fn names_stay_single_words_and_one_that_a_terminal_would_act_on_gets_no_command() {
    let uncordon = |name| {
        let objects = [node(name, 2, "unschedulable: true"), object("Pod", "p", "", &asking("1"))];
        fixes(&objects).pop().unwrap().steps.remove(0).command
    };
    let words = shlex::split(&uncordon(r#""a; echo 'b' $(c)""#).unwrap()).unwrap();
    assert_eq!(words, ["kubectl", "uncordon", "node/a; echo 'b' $(c)"]);
    assert_eq!(uncordon(r#""a\e[2J""#), None);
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
