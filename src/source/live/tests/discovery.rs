//! Optional kinds, and the ClusterRole.

use super::*;

const RULE: &str = "[{kind: DeviceTaintRule, metadata: {name: drain}}]";
const OPTIONAL: Kind = Kind::DeviceTaintRule;

fn wanted() -> Wanted {
    Wanted { kinds: [OPTIONAL].into(), ..Wanted::default() }
}

fn load(rig: &Rig) -> ClusterData {
    let connection = Connection::open(&rig.options).unwrap();
    connection.load(&wanted(), &ReleaseChoice::default(), |_| {}).unwrap()
}

/// Serves one API version with one resource, and answers a list of the optional kind with `status`.
fn serving(
    api_version: &'static str,
    resource: &'static str,
    status: Option<u16>,
) -> impl FnMut(&Request) -> Option<Answer> + Send {
    move |request| {
        let body = match request.path().strip_prefix("/apis")? {
            "" => json!({"groups": [{"versions": [{"groupVersion": api_version}]}]}),
            rest if rest[1..] == *api_version => json!({"resources": [{"name": resource}]}),
            _ => return status.map(Answer::Status),
        };
        Some(Answer::Body(body.to_string()))
    }
}

#[test]
fn a_kind_that_is_not_installed_is_empty_and_is_never_asked_for() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(serving("apps/v1", "deployments", Some(403)));
    let data = load(&rig);
    assert_eq!((data.cluster.gap(OPTIONAL), caveats(&data).as_str()), (None, ""));
    assert_eq!(rig.server.requests(|it| it.has("devicetaintrules")).len(), 0);
}

#[test]
fn a_refusal_is_a_gap_only_if_the_server_has_the_kind() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(serving("resource.k8s.io/v1beta2", "deviceclasses", Some(403)));
    assert_eq!(load(&rig).cluster.gap(OPTIONAL), None);
    rig.server.script(serving("resource.k8s.io/v1beta2", "devicetaintrules", Some(403)));
    assert_eq!(
        load(&rig).cluster.gap(OPTIONAL),
        Some("you may not list devicetaintrules.resource.k8s.io")
    );
}

#[test]
fn a_failing_optional_kind_does_not_stop_the_other_answers() {
    let rig = Rig::new(CLUSTER);
    rig.server.script(serving("resource.k8s.io/v1beta2", "devicetaintrules", Some(400)));
    let data = load(&rig);
    assert_eq!(pods(&data), ALL_PODS);
    assert!(caveats(&data).starts_with("The devicetaintrules could not be read"));
}

#[test]
fn a_kind_that_is_installed_later_is_picked_up_in_the_version_that_is_served() {
    let rig = Rig::new(RULE);
    rig.server.script(serving("apps/v1", "deployments", None));
    let ((wake, wakes), connection) = (mpsc::channel(), Connection::open(&rig.options).unwrap());
    let wake = move || wake.send(()).unwrap_or(());
    let watcher = Watcher { feed: connection.watch(wanted(), Default::default(), wake), wakes };
    assert_eq!(watcher.until_live_with("").data.cluster.count(OPTIONAL), 0);
    rig.server.script(serving("resource.k8s.io/v1alpha3", "devicetaintrules", None));
    watcher.until(|it| it.data.cluster.count(OPTIONAL) == 1);
    assert_eq!(rig.server.requests(|it| it.has("v1beta2")).len(), 0);
}

#[test]
fn the_cluster_role_grants_the_rows() {
    const START: &str = "rules:\n";
    const END: &str = "  # The scheduler's config on AKS.\n";
    let only = |kind: &Kind| kind.row().only.map(|(_, name)| name);
    let kinds = Kind::ALL.iter().sorted_by_key(|it| (only(it), it.group(), it.plural()));
    let mut rules = String::new();
    for ((name, group), kinds) in &kinds.chunk_by(|it| (only(it), it.group())) {
        rules += &format!("  - apiGroups: [{group:?}]\n    resources:\n");
        rules.extend(kinds.map(|kind| format!("      - {}\n", kind.plural())));
        rules.extend(name.map(|name| format!("    resourceNames: [{name}]\n")));
        rules += "    verbs: [list, watch]\n";
    }
    crate::testing::assert_generated("deploy/clusterrole.yaml", START, &rules, END);
}
