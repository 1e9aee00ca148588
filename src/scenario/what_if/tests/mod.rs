mod drain;
mod growth;
mod loss;
mod manifests;
mod search;

use std::sync::Arc;

use itertools::Itertools;

use super::*;
use crate::{
    cluster::Cluster,
    config::Config,
    controlplane::workload::PodFactory,
    framework::{Outcome, Registry},
    model::Pod,
    source::{files::parse_documents, manifest::Manifest},
    testing::{cluster, pod},
};

const CLAIMS: &str = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, \
    accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";

/// Three nodes of 4 cpu in two zones, and `more`.
fn base(more: &str) -> Cluster {
    let nodes = [("a", "east"), ("b", "east"), ("c", "west")].map(|(name, zone)| {
        format!(
            "- {{kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, \
             topology.kubernetes.io/zone: {zone}}}}}, status: {{allocatable: {{cpu: 4, pods: 10}}}}}}\n"
        )
    });
    cluster("1.34", &(nodes.concat() + more))
}

fn asking(cpu: &str) -> String {
    format!("containers: [{{name: main, image: app, resources: {{limits: {{cpu: {cpu}}}}}}}]")
}

fn workload(kind: &str, name: &str, spec: &str, pod: &str) -> String {
    let group = if kind == "Job" { "batch" } else { "apps" };
    let pod = if kind == "Job" { &format!("restartPolicy: Never, {pod}") } else { pod };
    format!(
        "---\n{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: {{app: {name}}}}}, \
         template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{pod}}}}}, {spec}}}}}\n"
    )
}

fn manifest(text: &str) -> Result<Manifest, Box<dyn std::error::Error>> {
    Ok(Manifest::of("m.yaml".into(), &parse_documents("m.yaml", text)?, &"default".into())?)
}

fn apply(text: &str, replicas: Option<Replicas>) -> WhatIf {
    WhatIf::Apply { manifest: Arc::new(manifest(text).unwrap()), replicas }
}

fn try_out(cluster: &Cluster, what_ifs: &[WhatIf]) -> Result<WhatIfResult, WhatIfError> {
    let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]).unwrap();
    WhatIfResult::new(&built.scheduler, cluster, what_ifs)
}

fn applied(cluster: &Cluster, text: &str) -> WhatIfResult {
    try_out(cluster, &[apply(text, None)]).unwrap()
}

fn summary(what_if: &WhatIfResult) -> String {
    what_if.findings.batches.iter().map(|batch| &batch.summary).join("\n")
}

fn term(side: &str, app: &str) -> String {
    format!(
        "affinity: {{{side}: {{requiredDuringSchedulingIgnoredDuringExecution: \
         [{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: {app}}}}}}}]}}}}"
    )
}

#[test]
fn replicas_use_up_room_and_the_rest_wait() {
    let what_if =
        applied(&base(""), &workload("Deployment", "web", "replicas: 8", &asking("1500m")));
    let batch = &what_if.findings.batches[0];
    assert_eq!(batch.summary, "default/deployment/web: 6 of 8 pods fit.");
    assert_eq!(batch.zones, [("east".to_owned(), 4), ("west".to_owned(), 2)].into());
    assert_eq!((what_if.pods.len(), what_if.cluster.pending().len()), (8, 2));
    assert_eq!(what_if.outcome(), Some(Outcome::Unschedulable));
}

#[test]
fn max_succeeds_if_any_fits_and_a_huge_count_ends_with_the_room() {
    let run = |cpu, replicas| {
        let what_if = apply(&workload("Deployment", "web", "", &asking(cpu)), Some(replicas));
        let what_if = try_out(&base(""), &[what_if]).unwrap();
        (what_if.findings.batches[0].placed, what_if.outcome().unwrap())
    };
    assert_eq!(run("1", Replicas::Max), (12, Outcome::Schedulable));
    assert_eq!(run("5", Replicas::Max), (0, Outcome::Unschedulable));
    assert_eq!(run("1m", Replicas::Count(usize::MAX)), (30, Outcome::Unschedulable));
    assert_eq!(run("1", Replicas::Count(0)), (0, Outcome::Schedulable));
}

#[test]
fn a_rollout_needs_room_for_its_surge_unless_old_pods_may_go_first() {
    let web = |strategy: &str, cpu| {
        let pod = format!("{}, {}", term("podAntiAffinity", "web"), asking(cpu));
        workload("Deployment", "web", &format!("replicas: 3, strategy: {{{strategy}}}"), &pod)
    };
    let running = applied(&base(""), &web("", "1")).cluster;
    let again = |strategy, cpu| summary(&applied(&running, &web(strategy, cpu)));
    assert_eq!(
        again("", "1"),
        "default/deployment/web: 3 of 3 pods fit, 3 of them already running."
    );
    assert_eq!(
        again("", "2"),
        "default/deployment/web: 0 of 3 pods fit. The rollout is stuck: maxUnavailable keeps 3 old \
         pods running until a new one has a node."
    );
    for strategy in ["rollingUpdate: {maxUnavailable: 1}", "type: Recreate"] {
        assert_eq!(
            again(strategy, "2"),
            "default/deployment/web: 3 of 3 pods fit, replacing 3 old pods."
        );
    }
}

#[test]
fn a_stateful_set_gets_claims_and_stops_at_its_first_failure() {
    let class = "- {kind: StorageClass, metadata: {name: disk}, provisioner: csi.example.com}";
    let spec = &format!("replicas: 5, ordinals: {{start: 2}}, {CLAIMS}");
    let what_if = applied(&base(class), &workload("StatefulSet", "db", spec, &asking("3")));
    let batch = &what_if.findings.batches[0];
    assert_eq!((batch.placed, batch.stranded.join(" ")), (3, "default/db-5".to_owned()));
    let volume = pod(&what_if.cluster, "db-2").spec.volumes[0].clone();
    assert_eq!(volume.persistent_volume_claim.unwrap().claim_name, "data-db-2");

    let smaller = applied(&what_if.cluster, &workload("StatefulSet", "db", spec, &asking("1")));
    assert_eq!(
        summary(&smaller),
        "default/statefulset/db: Applying it is not enough, since its controller never replaces an old pod \
         that is not ready: also delete default/db-5. Then: 5 of 5 pods fit, replacing 4 old pods."
    );
    assert_eq!(smaller.outcome(), Some(Outcome::Unschedulable));
}

#[test]
fn a_daemon_set_skips_tainted_nodes_and_follows_new_ones() {
    let tainted =
        "- {kind: Node, metadata: {name: t}, spec: {taints: [{key: k, effect: NoSchedule}]}}";
    let agent = apply(&workload("DaemonSet", "agent", "", &asking("1")), None);
    let what_if = try_out(&base(tainted), &[WhatIf::Cordon("a".parse().unwrap()), agent]).unwrap();
    assert_eq!(what_if.findings.batches[0].nodes.keys().join(" "), "a b c");

    let grown = try_out(&what_if.cluster, &[WhatIf::AddNode("a:2".parse().unwrap())]).unwrap();
    assert_eq!(
        (grown.findings.new_nodes.join(" "), grown.outcome()),
        ("a-new-1 a-new-2".into(), None)
    );
    let twin = grown.cluster.node_named(&"a-new-2".into()).unwrap();
    assert_eq!((twin.requested("cpu"), twin.node.spec.unschedulable), (1000, false));
    assert_eq!(twin.label("kubernetes.io/hostname"), Some("a-new-2"));
}

#[test]
fn a_job_runs_no_more_pods_than_it_has_completions() {
    let wanted = |spec| applied(&base(""), &workload("Job", "etl", spec, &asking("1"))).pods.len();
    assert_eq!(wanted("parallelism: 5, completions: 3"), 3);
    assert_eq!(wanted("parallelism: 5, suspend: true"), 0);
    assert_eq!(wanted(""), 1);
}

#[test]
fn a_pod_waits_for_a_workload_that_comes_later_in_the_manifest() {
    let web = format!("{}, {}", term("podAffinity", "cache"), asking("1"));
    let text = workload("Deployment", "web", "", &web)
        + &workload("Deployment", "cache", "", &asking("1"));
    assert_eq!(applied(&base(""), &text).outcome(), Some(Outcome::Schedulable));
}

#[test]
fn a_pod_that_admission_refuses_does_not_fit() {
    let pod = format!("priorityClassName: gold, {}", asking("1"));
    let what_if = applied(&base(""), &workload("Deployment", "web", "", &pod));
    assert_eq!(
        what_if.findings.batches[0].stopped_by.as_deref(),
        Some("The API server would refuse the pod: no PriorityClass with name gold was found")
    );
    assert_eq!(what_if.outcome(), Some(Outcome::Unschedulable));
}

#[test]
fn a_workload_in_the_cluster_scales_from_what_it_has() {
    let running =
        applied(&base(""), &workload("Deployment", "web", "replicas: 2", &asking("2"))).cluster;
    let workload = running.owner(running.all::<Pod>().next().unwrap()).unwrap();
    let what_if =
        try_out(&running, &[WhatIf::Scale { workload, replicas: Replicas::Max }]).unwrap();
    assert_eq!(summary(&what_if), "default/deployment/web: 6 pods fit, 2 of them already running.");
}

#[test]
fn mistakes_are_named() {
    let error = |what_if| try_out(&base(""), &[what_if]).unwrap_err().to_string();
    assert_eq!(error(WhatIf::Drain("z".parse().unwrap())), "there is no node \"z\"");
    assert_eq!(
        error(WhatIf::Cordon("pool=x".parse().unwrap())),
        "no node matches the selector pool=x"
    );
    let two =
        workload("Deployment", "a", "", &asking("1")) + &workload("Job", "b", "", &asking("1"));
    assert_eq!(
        error(apply(&two, Some(Replicas::Max))),
        "--replicas needs one workload to scale, and m.yaml has deployment/a and job/b"
    );
    let dump = manifest("{kind: Node, metadata: {name: a}}").unwrap_err();
    assert!(dump.to_string().ends_with("pass it with --from"));
    assert!(["a:0", "a:x", "a:", ":2", "a:99999"].iter().all(|it| it.parse::<NewNodes>().is_err()));
    assert!(["-1", "all", ""].iter().all(|it| it.parse::<Replicas>().is_err()));
}

#[test]
fn thousands_of_replicas_are_counted_exactly_without_being_placed() {
    let large = |name| {
        format!(
            "- {{kind: Node, metadata: {{name: {name}}}, status: {{allocatable: {{cpu: 90, pods: 950}}}}}}\n"
        )
    };
    let cluster = base(&["d", "e", "f"].map(large).concat());
    let what_if = apply(&workload("Job", "etl", "", &asking("100m")), Some(Replicas::Max));
    let what_if = try_out(&cluster, &[what_if]).unwrap();
    let batch = &what_if.findings.batches[0];
    assert_eq!((batch.placed, batch.nodes["e"], batch.cut_short), (2730, 900, false));
    assert_eq!(
        batch.stopped_by.as_deref(),
        Some("0/6 nodes are available: 3 Insufficient cpu, 3 Too many pods.")
    );
    assert!(what_if.cluster.count(crate::model::Kind::Pod) < batch.placed);
}

#[test]
fn every_workload_says_how_many_pods_it_wants_and_what_the_next_would_be() {
    let text = workload("Deployment", "web", "replicas: 2", &asking("1"))
        + &workload("DaemonSet", "agent", "", &asking("1"))
        + &workload("StatefulSet", "db", "", &asking("1"));
    let rest = "- {kind: Job, metadata: {name: done}, status: {conditions: [{type: Complete, status: 'True'}]}}
- {kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, max: {cpu: 500m}}]}}";
    let mut running = applied(&base(""), &text).cluster;
    fn all(cluster: &Cluster) -> impl Iterator<Item = PodFactory> {
        use crate::{cluster::Controller, model::Kind};
        let kinds = [Kind::Deployment, Kind::DaemonSet, Kind::StatefulSet, Kind::Job];
        let objects = kinds.into_iter().flat_map(|kind| cluster.objects_of(kind));
        objects.filter_map(|it| PodFactory::of(cluster, &Controller::new(it.kind(), it.key())))
    }
    let counts = |cluster| {
        let count = |it: PodFactory| {
            format!("{} {}/{}", it.workload(), it.pods().count(), it.wanted(cluster))
        };
        all(cluster).map(count).sorted().join(", ")
    };
    let next = |cluster: &Cluster| all(cluster).map(|it| it.next_pod(cluster)).collect_vec();
    assert!(next(&running).iter().any(|pod| pod.as_ref().unwrap().name() == "db-1"));
    cluster("1.34", rest).objects().for_each(|object| running.put(object.clone()));
    assert_eq!(
        counts(&running),
        "daemonset/agent 3/3, deployment/web 2/2, job/done 0/0, statefulset/db 1/1"
    );
    assert!(next(&running).iter().all(Result::is_err));
}

#[test]
fn new_nodes_go_to_each_zone_of_the_selector_in_turn() {
    let add = |text: &str| try_out(&base(""), &[WhatIf::AddNode(text.parse().unwrap())]).unwrap();
    assert_eq!(add("!spot:3").findings.new_nodes, ["c-new-1", "c-new-2", "a-new-1"]);
    assert_eq!(add("!spot").findings.new_nodes, ["c-new-1"]);
}
