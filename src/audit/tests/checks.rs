//! Small clusters, worked out by hand. Every pod asks for one cpu.

use super::*;
use crate::{
    audit::{packing, survey::Survey},
    model::Kind,
};

const NONE: [&str; 0] = [];
const TAINT: &str = "taints: [{key: dedicated, value: batch, effect: NoSchedule}]";

fn six_nodes() -> String {
    three_nodes(8)
        + &[("d", "east"), ("e", "west"), ("f", "north")]
            .map(|(name, zone)| node(name, zone, 8, ""))
            .concat()
}

fn quota(pods: usize) -> String {
    format!(
        "- {{kind: ResourceQuota, metadata: {{name: team}}, spec: {{hard: {{pods: {pods}}}}}}}\n"
    )
}

#[test]
fn a_well_built_cluster_gives_no_finding() {
    let zones = ["east", "west", "north"].into_iter().enumerate();
    let found = audit(&[
        six_nodes(),
        deployment("web", "a b c", &apart("web", HOST)),
        budget("web", "web", "maxUnavailable: 1"),
        deployment("api", "d e f", &spread("api", ZONE)),
        deployment("single", "a", ""),
        database("db", "a b c"),
        zones.map(|(number, zone)| volume(&format!("data-db-{number}"), ZONE, zone)).collect(),
        workload("StatefulSet", "vote", "d e f", &apart("vote", ZONE), ""),
        workload("DaemonSet", "logs", "a b c d e f", "", ""),
        quota(25),
    ]);
    assert_eq!(found.lines(), NONE);
    assert_eq!(found.audit.summary(), "No finding among 19 pods of 6 workloads on 6 nodes.");
}

#[test]
fn one_node_is_meant_to_hold_everything() {
    assert_eq!(audit(&[node("a", "east", 8, ""), deployment("web", "a a", "")]).lines(), NONE);
}

#[test]
fn all_that_a_lost_label_breaks_is_listed_under_it() {
    let found = audit(&[six_nodes(), deployment("web", "a b", "nodeSelector: {disk: ssd}")]);
    let expected = [
        "cannot-return default/Deployment/web selector",
        "drain-hangs Node/a selector",
        "drain-hangs Node/b selector",
        "drain-hangs Pool/main selector",
        "rollout-stalls default/Deployment/web selector",
    ];
    assert_eq!(found.lines(), expected);
    assert_eq!(found.audit.groups().count(), 1);
    let first = found.first("cannot-return");
    assert_eq!(
        (first.cause.to_string().as_str(), first.extent),
        ("No node has the label disk=ssd", 2)
    );
    assert_eq!(first.reproduce(&found.scenario), "whynode explain default/pod/web-0 --evict");
}

#[test]
fn a_pod_cannot_return_past_a_taint_a_volume_a_class_or_a_quota() {
    let cause = |objects: &[String]| audit(objects).of("cannot-return");
    let tainted = node("a", "east", 8, TAINT) + &node("b", "east", 8, TAINT);
    assert_eq!(cause(&[tainted, deployment("web", "a", "")]), ["default/Deployment/web taint"]);
    let elsewhere = [three_nodes(8), database("db", "a"), volume("data-db-0", ZONE, "gone")];
    assert_eq!(
        audit(&elsewhere).first("cannot-return").object.to_string(),
        "default/StatefulSet/db"
    );
    let classed = deployment("web", "a", "priorityClassName: gold, priority: 5");
    let other = "- {kind: PriorityClass, metadata: {name: silver}, value: 1}\n".to_owned();
    let found = audit(&[three_nodes(8), classed, other]);
    assert_eq!(
        found.first("cannot-return").cause.to_string(),
        "The PriorityClass gold does not exist"
    );
    let two = || deployment("web", "a b", "");
    let found = audit(&[three_nodes(8), two(), quota(1)]);
    assert_eq!(found.of("cannot-return"), ["default/Deployment/web quota"]);
    assert_eq!(found.of("drain-hangs"), ["Node/a quota", "Node/b quota", "Pool/main quota"]);
    assert_eq!(cause(&[three_nodes(8), two(), quota(2)]), NONE);
}

#[test]
fn a_pod_on_a_full_node_returns_to_its_own_place() {
    let found = audit(&[three_nodes(1), deployment("web", "a b c", "")]);
    assert_eq!(found.of("cannot-return"), NONE);
    let nodes = ["Node/a insufficient-cpu", "Node/b insufficient-cpu", "Node/c insufficient-cpu"];
    assert_eq!(found.of("drain-hangs"), nodes);
    assert_eq!(found.of("rollout-stalls"), ["default/Deployment/web insufficient-cpu"]);
}

#[test]
fn a_pool_without_room_is_replaced_only_with_a_surge() {
    let objects = [three_nodes(1), deployment("web", "a b c", "")];
    let found =
        audit_with(&objects, &AuditOptions { surge: 0, ..AuditOptions::new(Scope::default()) });
    assert!(found.of("drain-hangs").contains(&"Pool/main insufficient-cpu".to_owned()));
    let pool = found.audit.findings.iter().find(|it| it.object.kind == "Pool").unwrap();
    assert_eq!(pool.reproduce(&found.scenario), "whynode explain --replace pool=main --surge 0");
}

#[test]
fn a_local_volume_does_not_follow_its_pod_to_a_new_node() {
    let found = audit(&[six_nodes(), database("db", "a"), volume("data-db-0", HOST, "a")]);
    assert_eq!(found.lines(), ["drain-hangs Node/a only-node", "drain-hangs Pool/main only-node"]);
}

#[test]
fn a_budget_that_spares_no_pod_hangs_each_of_its_nodes() {
    let found = audit(&[
        six_nodes(),
        deployment("web", "a b", ""),
        budget("web", "web", "minAvailable: 2"),
    ]);
    assert_eq!(found.of("drain-hangs"), ["Node/a budget", "Node/b budget", "Pool/main budget"]);
    let fixes = [
        "Scale deployment/web to 3 replicas, so that the budget can spare one",
        "Give the budget default/web maxUnavailable: 1",
    ];
    assert_eq!(found.fixes("drain-hangs"), fixes);
}

#[test]
fn a_budget_whose_status_is_not_explained_by_its_pods_gets_no_fix() {
    let stale = budget("web", "web", "maxUnavailable: 1}, status: {disruptionsAllowed: 0");
    let found = audit(&[six_nodes(), deployment("web", "a b", ""), stale]);
    assert_eq!(found.fixes("drain-hangs"), NONE);
}

#[test]
fn two_budgets_or_no_controller_stop_a_drain() {
    let bare = "- {kind: Pod, metadata: {name: shell}, spec: {nodeName: c}}\n".to_owned();
    let budgets =
        budget("one", "web", "maxUnavailable: 1") + &budget("two", "web", "maxUnavailable: 1");
    let found = audit(&[six_nodes(), deployment("web", "a", ""), budgets, bare]);
    let expected = ["Node/a several-budgets", "Pool/main several-budgets", "Node/c no-controller"];
    assert_eq!(found.of("drain-hangs"), expected);
}

#[test]
fn a_rollout_stalls_where_its_surge_has_no_place() {
    let stalls = |objects: &[String]| audit(objects).of("rollout-stalls");
    let found = audit(&[three_nodes(8), deployment("web", "a b c", &apart("web", HOST))]);
    assert_eq!(found.of("rollout-stalls"), ["default/Deployment/web pod-affinity"]);
    assert_eq!(
        found.fixes("rollout-stalls")[0],
        "Set maxUnavailable to 1, so that an old pod makes way"
    );
    let port = "containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";
    assert_eq!(
        stalls(&[three_nodes(8), deployment("web", "a b c", port)]),
        ["default/Deployment/web ports"]
    );
    let at_quota = [three_nodes(8), deployment("web", "a b", ""), quota(2)];
    assert_eq!(stalls(&at_quota), ["default/Deployment/web quota"]);
    let one_goes_first = "strategy: {rollingUpdate: {maxUnavailable: 1}}";
    let turns = workload("Deployment", "web", "a b c", &apart("web", HOST), one_goes_first);
    assert_eq!(stalls(&[three_nodes(8), turns, quota(3)]), NONE);
}

#[test]
fn a_rollout_stalls_on_a_volume_that_the_old_pod_holds() {
    let mount = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    let objects = [six_nodes(), deployment("wiki", "a", mount), volume("data", ZONE, "east")];
    let found = audit(&objects);
    assert_eq!(found.lines(), ["rollout-stalls default/Deployment/wiki multi-attach"]);
    assert_eq!(found.fixes("rollout-stalls"), ["Give deployment/wiki the strategy Recreate"]);
    let unattached = "- {kind: CSIDriver, metadata: {name: disk}, spec: {attachRequired: false}}\n";
    assert_eq!(audit(&[objects.concat(), unattached.into()]).lines(), NONE);
}

#[test]
fn replicas_together_are_found_unless_they_ask_for_it() {
    let east = format!("nodeSelector: {{{ZONE}: east}}");
    let apps = [
        deployment("zonal", "a d", ""),
        deployment("web", "b b", ""),
        deployment("meant", "a d", &east),
    ];
    let found = audit(&[six_nodes(), apps.concat()]);
    let causes =
        found.audit.findings.iter().map(|it| format!("{}: {}", it.object.key.name, it.cause));
    let expected = ["web: All replicas are on b", "zonal: All replicas are in the zone east"];
    assert_eq!(causes.collect_vec(), expected);
    let fix = "Add a topologySpreadConstraint, which rolls deployment/web out over 2 nodes";
    assert_eq!(found.fixes("single-domain"), [fix]);
}

/// East has 4 pods, and the west room for 1. Without a, the largest, 2 of its 3 pods find room.
#[test]
fn a_lost_zone_or_node_strands_what_the_rest_has_no_room_for() {
    let nodes = node("a", "east", 4, "") + &node("b", "east", 2, "") + &node("c", "west", 2, "");
    let found = audit(&[nodes, deployment("web", "a a a b c", "")]);
    let losses = found.audit.findings.iter().filter(|it| it.check.to_string() == "zone-loss");
    let losses = losses.map(|it| (it.object.to_string(), it.extent)).collect_vec();
    assert_eq!(losses, [("Zone/east".to_owned(), 3), ("Node/a".to_owned(), 1)]);

    assert_eq!(found.fixes("zone-loss")[0], "Add 2 nodes to the pool main");

    let survey = Survey::of(&found.scenario, &Scope::default());
    let without = |zone: &str| {
        let short =
            packing::without(&found.scenario.cluster, &survey, |it| it.label(ZONE) == Some(zone));
        short.map(|it| (it.pods, it.resource))
    };
    assert_eq!((without("east"), without("west")), (Some((3, "cpu".into())), None));
}

#[test]
fn a_daemon_set_is_meant_for_reserved_nodes_and_not_for_the_control_plane() {
    let control = node(
        "x",
        "east",
        8,
        "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]",
    );
    let nodes = three_nodes(8) + &node("d", "east", 8, TAINT) + &control;
    let found = audit(&[nodes, workload("DaemonSet", "logs", "a b c", "", "")]);
    assert_eq!(found.lines(), ["daemon-gap default/DaemonSet/logs taint"]);
    assert!(found.first("daemon-gap").summary.contains("has no pod on d, since"));
    let fix =
        "Have daemonset/logs tolerate dedicated=batch:NoSchedule, which rolls out all of its pods";
    assert_eq!(found.fixes("daemon-gap"), [fix]);
}

#[test]
fn a_gpu_is_stranded_once_no_user_of_one_has_the_cpu() {
    let found = |cpu| {
        let gpus = node("g", "east", cpu, "").replace("pods: 20", "pods: 20, nvidia.com/gpu: 4");
        let train = "containers: [{name: main, image: app, resources: {requests: {cpu: 2, nvidia.com/gpu: 1}}}]";
        audit(&[six_nodes(), gpus, deployment("train", "g", train), deployment("web", "g", "")])
    };
    assert_eq!(found(5).of("stranded-capacity"), NONE);
    let summary = "g has 3 nvidia.com/gpu free that no pod can use: it has 1 cpu left, and the pod that asks least, default/train-0, needs 2.";
    assert_eq!(found(4).first("stranded-capacity").summary, summary);
    assert!(found(4).fixes("stranded-capacity")[0].contains("default/web-0"));
}

#[test]
fn what_cannot_be_judged_is_no_all_clear() {
    let other = audit(&[six_nodes(), deployment("web", "a b", "schedulerName: volcano")]);
    assert_eq!((other.audit.findings.len(), other.audit.verdict()), (0, Verdict::Unknown));

    let mut scenario = scenario(&(six_nodes() + &deployment("web", "a b", "")));
    let verdict = |scenario: &Scenario, namespace: Option<&str>| {
        let scope = Scope { namespace: namespace.map(Into::into), selector: None };
        Audit::of(scenario, &AuditOptions::new(scope)).verdict()
    };
    assert_eq!(
        (verdict(&scenario, None), verdict(&scenario, Some("typo"))),
        (Verdict::Ok, Verdict::Unknown)
    );
    scenario.cluster.set_gap(Kind::PodDisruptionBudget, Some("forbidden"));
    assert_eq!(verdict(&scenario, None), Verdict::Unknown);
}

#[test]
fn a_scope_keeps_only_what_hurts_its_pods() {
    let objects = [
        six_nodes(),
        deployment("web", "a b", "nodeSelector: {disk: ssd}"),
        deployment("api", "a b", ""),
    ];
    let scope = Scope { namespace: None, selector: "app=api".parse().ok() };
    assert_eq!(audit_with(&objects, &AuditOptions::new(scope)).lines(), NONE);
}

#[test]
fn a_cancelled_audit_stops_short() {
    let scenario = scenario(&(three_nodes(1) + &deployment("web", "a b c", "")));
    let job = crate::progress::Job::default();
    job.cancel();
    job.run(|| {
        Audit::of(&scenario, &AuditOptions::new(Scope::default()));
        panic!("the audit ran to its end");
    });
}

#[test]
fn a_workload_with_data_of_its_own_is_not_told_to_scale() {
    let first_fix = |pod: &str| {
        let (pg, one) = (deployment("pg", "a", pod), budget("pg", "pg", "minAvailable: 1"));
        let found = audit(&[six_nodes(), pg, one, volume("data", ZONE, "east")]);
        found.first("drain-hangs").fixes(&found.scenario).remove(0)
    };
    for source in ["persistentVolumeClaim: {claimName: data}", "hostPath: {path: /data}"] {
        let fix = first_fix(&format!("volumes: [{{name: data, {source}}}]"));
        assert_eq!(fix.summary, "Give the budget default/pg maxUnavailable: 1");
    }
    let risk = "Make sure that two pods of deployment/pg can run at once.";
    assert_eq!(first_fix("").risk.as_deref(), Some(risk));
}

#[test]
fn a_fix_that_restarts_pods_names_their_scratch_data() {
    let scratch = "volumes: [{name: cache, emptyDir: {}}]";
    let found = audit(&[six_nodes(), deployment("web", "a a", scratch)]);
    let risk = found.first("single-domain").fixes(&found.scenario).remove(0).risk.unwrap();
    assert!(risk.contains("lose their emptyDir data (cache)."), "{risk}");
}

#[test]
fn a_template_that_names_its_node_keeps_that_from_being_drained() {
    let pinned = workload("StatefulSet", "pin", "a", "", "").replacen(
        "spec: {containers",
        "spec: {nodeName: a, containers",
        1,
    );
    let found = audit(&[three_nodes(8), pinned]);
    assert_eq!(found.lines(), ["drain-hangs Node/a node-name", "drain-hangs Pool/main node-name"]);
}

#[test]
fn a_headline_names_the_cause() {
    let headline = |objects: &[String]| audit(objects).first("cannot-return").cause.to_string();
    let db = || three_nodes(8) + &database("db", "a");
    assert_eq!(headline(&[db()]), "The claim default/data-db-0 does not exist");
    let deleted = volume("data-db-0", ZONE, "east").replacen(
        "annotations",
        "deletionTimestamp: '2026-01-01T00:00:00Z', annotations",
        1,
    );
    assert_eq!(headline(&[db(), deleted]), "The claim default/data-db-0 is being deleted");
    let cordoned = [node("a", "east", 8, "unschedulable: true"), deployment("web", "a", "")];
    assert_eq!(headline(&cordoned), "The nodes that default/Deployment/web could use are cordoned");
}

#[test]
fn what_is_not_checked_is_a_caveat() {
    let custom = workload("StatefulSet", "db", "a", "", "").lines().skip(1).join("\n");
    let custom = custom.replace("apps/v1, kind: StatefulSet", "example.com/v1, kind: Database");
    let mut scenario = scenario(&format!("{}{custom}\n", six_nodes()));
    for kind in [Kind::PodDisruptionBudget, Kind::ResourceQuota] {
        scenario.cluster.set_may_lack(kind, true);
    }
    let audit = Audit::of(&scenario, &AuditOptions::new(Scope::default()));
    let [dump, rollouts] = &audit.caveats[..] else { panic!("{:?}", audit.caveats) };
    assert!(dump.text.contains(": poddisruptionbudgets, resourcequotas."), "{}", dump.text);
    assert!(rollouts.text.ends_with("not checked: default/Database/db."), "{}", rollouts.text);
}
