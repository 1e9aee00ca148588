//! The default profile under 1.37, worked out from its source, and pods of later releases.

use super::*;

fn cycle(version: &str, objects: &str) -> Cycle {
    let cluster = cluster(version, objects);
    build("", version).unwrap().scheduler.run(&cluster, &pod(&cluster, "p"), &Decisions::default())
}

fn both<T>(objects: &str, read: impl Fn(&Cycle) -> T) -> [T; 2] {
    ["1.36", "1.37"].map(|version| read(&cycle(version, objects)))
}

/// A node `a` of 4 cpu with the pod `q`, and a pod `p` that asks for `cpu`.
fn beside(q: &str, cpu: &str) -> String {
    format!(
        "
        - {{kind: Node, metadata: {{name: a}}, status: {{allocatable: {{pods: 9, cpu: 4, memory: 4Gi}}}}}}
        - {{kind: Pod, metadata: {{name: q}}, {q}}}
        - {{kind: Pod, metadata: {{name: p}}, spec: {{priority: 5, containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}"
    )
}

const LOW: &str = "spec: {nodeName: a, containers: [{resources: {requests: {cpu: 3}}}]}";

#[test]
fn the_message_names_the_node_of_a_preemption_and_no_claims() {
    let message = |it: &Cycle| it.message.clone().unwrap();
    let head = "0/1 nodes are available: 1 Insufficient cpu.";
    assert_eq!(
        both(&beside(LOW, "2"), message),
        [
            head.to_owned(),
            format!(
                "{head} preemption: found a potential placement for pod on node a, preempting 1 victims"
            )
        ]
    );
    let tail = "preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.";
    assert_eq!(
        both(&beside(LOW, "5"), message),
        [format!("{head} no new claims to deallocate, {tail}"), format!("{head} {tail}")]
    );
}

#[test]
fn a_victim_in_a_pod_group_leaves_preemption_open() {
    let grouped = LOW.replace("nodeName", "schedulingGroup: {podGroupName: g}, nodeName");
    let is_open = |it: &Cycle| it.doubts().any(|(point, ..)| point == Point::PostFilter);
    assert_eq!(both(&beside(&grouped, "2"), is_open), [false, true]);
    assert_eq!(both(&beside(&grouped, "1"), is_open), [false, false]);
}

#[test]
fn cpu_that_moves_between_containers_is_held_once() {
    let container =
        |name, cpu| format!("{{name: {name}, resources: {{requests: {{cpu: {cpu}}}}}}}");
    let resizing = format!(
        "spec: {{nodeName: a, priority: 9, containers: [{}, {}]}}, status: {{containerStatuses: [{}, {}]}}",
        container("one", 1),
        container("two", 2),
        container("one", 2),
        container("two", 1),
    );
    assert_eq!(
        both(&beside(&resizing, "1"), Cycle::outcome),
        [Outcome::Unschedulable, Outcome::Schedulable]
    );
}

#[test]
fn scores_count_pod_level_requests_and_image_volumes_in_full() {
    let objects = "
        - {kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9, cpu: 4, memory: 4Gi}, images: [{names: ['m:1'], sizeBytes: 1048576000}]}}
        - {kind: Pod, metadata: {name: p}, spec: {resources: {requests: {cpu: 2, memory: 2Gi}}, containers: [{image: 'c:1'}], volumes: [{name: m, image: {reference: 'm:1'}}]}}";
    // The stand-ins leave (97 + 95) / 2, and the pod's own requests half.
    assert_eq!(both(objects, |it| it.score("NodeResourcesFit", "a").0), [96, 50]);
    // 100 × (1000Mi − 23Mi) / (2000Mi − 23Mi)
    assert_eq!(both(objects, |it| it.score("ImageLocality", "a").0), [100, 49]);
    let scores_volumes =
        |it: &Cycle| it.scores.counted().any(|it| it.slot.name() == "VolumeBinding");
    assert_eq!(both(objects, scores_volumes), [false, true]);
}

#[test]
fn node_name_goes_first_and_groups_have_a_point_of_their_own() {
    let body = "profiles: [{plugins: {podGroupPostFilter: {disabled: [{name: '*'}]}}}]";
    let built = build(body, "1.37").unwrap();
    assert!(
        line(&built.scheduler.profiles[0], Point::Filter).starts_with("NodeName NodeUnschedulable")
    );
    assert!(
        line(&built.scheduler.profiles[0], Point::PreFilter).starts_with("NodeName NodeAffinity")
    );
    assert!(build(body, "1.36").is_err());
}

#[test]
fn a_pod_with_what_no_known_release_has_is_not_judged() {
    let outcome = |spec: &str| {
        let node = "{kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9}}}";
        cycle("1.40", &format!("[{node}, {{kind: Pod, metadata: {{name: p}}, spec: {{{spec}}}}}]"))
            .outcome()
    };
    assert_eq!(outcome("dnsPolicy: None, containers: [{newProbe: {}}]"), Outcome::Schedulable);
    assert_eq!(
        outcome("containers: [{volumeMounts: [{bindMountOptions: [noexec]}]}]"),
        Outcome::Unschedulable
    );
    for spec in [
        "placementClass: fast",
        "affinity: {rackAffinity: {}}",
        "tolerations: [{key: a, operator: SemverGt}]",
        "tolerations: [{key: a, operator: Gt, value: '1'}]",
        "topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: Wait}]",
    ] {
        assert_eq!(outcome(spec), Outcome::Unknown, "{spec}");
    }
}

#[test]
fn an_older_api_version_is_read_with_its_own_weights() {
    let scorers = |version: &str, body: &str| {
        let config = parse(&(HEADER.replace("/v1", version) + body)).unwrap();
        assert!(config.notices[0].contains("read as v1"));
        let built = config.build(&Registry::builtin(), &release("1.34"), &[]).unwrap();
        line(&built.scheduler.profiles[0], Point::Score)
    };
    assert!(scorers("/v1beta3", "").starts_with("TaintToleration=3 NodeAffinity=2"));
    assert!(
        scorers("/v1beta1", "healthzBindAddress: ':10251'")
            .starts_with("TaintToleration=1 NodeAffinity=1")
    );
    let own = "profiles: [{plugins: {score: {enabled: [{name: NodeAffinity, weight: 7}]}}, pluginConfig: [{name: NodeResourcesFit, args: {
        apiVersion: kubescheduler.config.k8s.io/v1beta2, scoringStrategy: {type: RequestedToCapacityRatio,
        requestedToCapacityRatio: {shape: [{utilization: 0, score: 0}]}}}}]}]";
    assert!(scorers("/v1beta2", own).starts_with("NodeAffinity=7 TaintToleration=1"));
}
