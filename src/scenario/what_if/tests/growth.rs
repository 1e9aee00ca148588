use serde_json::json;

use super::{
    loss::{cpu, lose, running},
    *,
};
use crate::{model::Object, scenario::Scope, testing::objects};

const ZONE: &str = "topology.kubernetes.io/zone";

/// A node of the pool `general`, with 4 cpu, of which a DaemonSet takes 1 and a pod `used`.
pub fn member(name: &str, zone: &str, used: &str) -> String {
    let node = format!(
        "- {{kind: Node, metadata: {{name: {name}, labels: {{pool: general, kubernetes.io/hostname: {name}, {ZONE}: {zone}}}}}, \
         spec: {{providerID: {name}}}, status: {{capacity: {{cpu: 4}}, allocatable: {{cpu: 4, pods: 10}}}}}}\n"
    );
    let filler = running(&format!("filler-{name}"), name, "ReplicaSet", &cpu(used));
    node + &running(&format!("agent-{name}"), name, "DaemonSet", &cpu("1")).replace("app: web", "")
        + &filler.replace("app: web", "")
}

fn full(more: &str) -> Cluster {
    cluster("1.34", &(member("a", "east", "3") + &member("b", "west", "3") + more))
}

fn pending(name: &str, count: usize, spec: &str) -> String {
    (0..count).map(|it| running(&format!("{name}-{it}"), "", "ReplicaSet", spec)).collect()
}

pub fn add(nodes: &str) -> WhatIf {
    WhatIf::AddNode(nodes.parse().unwrap())
}

fn asked(cluster: &Cluster, what_ifs: &[WhatIf], pending: &PendingPods) -> WhatIfResult {
    let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]).unwrap();
    WhatIfResult::asked(&built.scheduler, cluster, what_ifs, pending, None).unwrap()
}

fn growth(cluster: &Cluster, what_ifs: &[WhatIf]) -> (Growth, Outcome) {
    let result = try_out(cluster, what_ifs).unwrap();
    (result.findings.growth.clone().unwrap(), result.outcome().unwrap_or(Outcome::Schedulable))
}

fn by_zone(growth: &Growth) -> String {
    growth.nodes.iter().map(|it| format!("{} {}", it.count, it.zone.as_deref().unwrap())).join(", ")
}

fn web(replicas: usize, spec: &str) -> WhatIf {
    apply(&workload("Deployment", "web", &format!("replicas: {replicas}"), spec), None)
}

fn spread() -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {ZONE}, whenUnsatisfiable: DoNotSchedule, \
         labelSelector: {{matchLabels: {{app: web}}}}}}]"
    )
}

#[test]
fn auto_counts_what_the_daemon_sets_leave() {
    // A new node has 3 cpu to give, so 7 pods of 1 cpu need 3.
    let result =
        try_out(&full(&pending("web", 7, &cpu("1"))), &[add("pool/general:auto")]).unwrap();
    assert_eq!(summary(&result), "pending pods: 7 of 7 pods fit, with 3 new nodes in general.");
    let growth = result.findings.growth.unwrap();
    assert_eq!(growth.summary, "The fewest: 3 new nodes in general.");
    assert_eq!((by_zone(&growth), growth.fewest), ("2 east, 1 west".into(), Some(true)));
}

#[test]
fn auto_honours_spread_anti_affinity_and_volume_zones() {
    let auto = |pods: &str| by_zone(&growth(&full(pods), &[add("pool/general:auto")]).0);
    assert_eq!(auto(&pending("web", 2, &cpu("1"))), "1 east");
    assert_eq!(auto(&pending("web", 2, &format!("{}, {}", spread(), cpu("1")))), "1 east, 1 west");
    let apart = format!("{}, {}", term("podAntiAffinity", "web"), cpu("1"));
    assert_eq!(auto(&pending("web", 4, &apart)), "2 east, 2 west");
    let disk = format!(
        "- {{kind: PersistentVolume, metadata: {{name: disk}}, spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: \
         [{{matchExpressions: [{{key: {ZONE}, operator: In, values: [west]}}]}}]}}}}}}}}
- {{kind: PersistentVolumeClaim, metadata: {{name: data, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}}, \
         spec: {{volumeName: disk}}, status: {{phase: Bound}}}}\n"
    );
    let mounts = format!(
        "volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}], {}",
        cpu("1")
    );
    // The first pod would open a node in the east, which the search then does without.
    assert_eq!(
        auto(&(disk + &pending("api", 1, &cpu("1")) + &pending("db", 1, &mounts))),
        "1 west"
    );
}

#[test]
fn auto_allows_for_the_scheduler_spreading_small_pods_first() {
    // Two nodes hold 3 × 1 and 3 cpu. But the small pods each take an empty node, if there is one.
    let pods = pending("a-small", 3, &cpu("1")) + &pending("b-large", 1, &cpu("3"));
    let (growth, outcome) = growth(&full(&pods), &[add("a:auto")]);
    assert_eq!(
        growth.summary,
        "The fewest: 4 new nodes like a. Packed tightly, 2 would do, but the scheduler may not pack them so."
    );
    assert_eq!(outcome, Outcome::Schedulable);
}

#[test]
fn auto_names_the_pods_that_no_node_of_the_pool_takes() {
    let pods = pending("huge", 1, &cpu("3500m")) + &pending("web", 1, &cpu("1"));
    let (growth, outcome) = growth(&full(&pods), &[add("pool/general:auto")]);
    assert_eq!((by_zone(&growth), outcome), ("1 east".into(), Outcome::Unschedulable));
    assert_eq!(growth.left_out[0].pods, ["default/huge-0"]);
    assert_eq!(
        growth.left_out[0].why,
        "NodeResourcesFit rejects a new node in general: Insufficient cpu."
    );
}

#[test]
fn auto_adds_a_node_sooner_than_preempt_and_minds_only_the_pods_in_question() {
    let cluster = full(
        &(pending("vip", 1, &format!("priority: 9, {}", cpu("3"))) + &pending("web", 3, &cpu("3"))),
    );
    let vip = PendingPods::Named([pod(&cluster, "vip-0").key()].into());
    let result = asked(&cluster, &[add("a:auto")], &vip);
    assert_eq!(summary(&result), "pending pods: 1 of 1 pod fits, with 1 new node like a.");
    assert!(result.caveats[0].text.contains("3 other pending pods"));
    let elsewhere = Scope { namespace: Some("other".into()), selector: None };
    let result = asked(&cluster, &[add("a:auto")], &PendingPods::InScope(elsewhere));
    assert_eq!(result.findings.growth.unwrap().summary, "No new node is needed.");
}

#[test]
fn one_pool_replaces_another_and_no_node_comes_in_a_lost_zone() {
    let large = member("c", "east", "0").replace("general", "large").replace("cpu: 4", "cpu: 7");
    let cluster = full(&(large + &pending("web", 1, &cpu("1"))));
    let (replaced, outcome) = growth(&cluster, &[lose("pool/general"), add("pool/large:auto")]);
    assert_eq!(
        (replaced.summary.as_str(), outcome),
        ("No new node is needed.", Outcome::Schedulable)
    );
    let (moved, _) = growth(&cluster, &[lose(&format!("{ZONE}=east")), add("pool/general:auto")]);
    assert_eq!(by_zone(&moved), "1 west");
}

#[test]
fn mistakes_about_pools_are_named() {
    let error = |what_ifs: &[WhatIf]| try_out(&full(""), what_ifs).unwrap_err().to_string();
    assert_eq!(
        error(&[add("pool/genral")]),
        "there is no pool \"genral\"; the cluster has general"
    );
    let endless = apply(&workload("Deployment", "web", "", &asking("1")), Some(Replicas::Max));
    assert!(error(&[add("pool/general:auto"), endless]).starts_with("--replicas max has no end"));
    assert!(error(&[add("general:auto")]).ends_with("write pool/general"));
    assert!("pool/:auto".parse::<NewNodes>().is_err());
    assert_eq!(add("nodepool/general: AUTO").to_string(), "--add-node pool/general:auto");
}

/// cluster-autoscaler's status, with the group `general` at 2 nodes, and `more` groups.
fn status(max: usize, more: &str) -> String {
    format!(
        "- {{kind: ConfigMap, metadata: {{name: cluster-autoscaler-status, namespace: kube-system}}, data: {{status: \"nodeGroups: [\
         {{name: general, health: {{status: Healthy, cloudProviderTarget: 2, maxSize: {max}, nodeCounts: {{registered: {{total: 2, ready: 2}}}}}}}}, {more}]\"}}}}\n"
    )
}

#[test]
fn a_node_group_grows_to_its_maximum_and_a_lost_node_makes_room() {
    let scaled = |max, what_if| growth(&full(&status(max, "")), &[what_if, WhatIf::Autoscale]);
    let (within, outcome) = scaled(5, web(9, &asking("1")));
    assert_eq!((by_zone(&within), outcome), ("2 east, 1 west".into(), Outcome::Schedulable));
    let (beyond, outcome) = scaled(4, web(9, &asking("1")));
    assert_eq!((by_zone(&beyond), outcome), ("1 east, 1 west".into(), Outcome::Unschedulable));
    assert!(beyond.left_out[0].why.contains("general is at its maximum of 4 nodes"), "{beyond:?}");
    let (replaced, outcome) = scaled(2, lose(&format!("{ZONE}=east")));
    assert_eq!((by_zone(&replaced), outcome), ("1 west".into(), Outcome::Schedulable));

    let (auto, _) =
        growth(&full(&status(4, "")), &[web(9, &asking("1")), add("pool/general:auto")]);
    assert_eq!(auto.over_limit, ["general would have 5 nodes, and its maximum is 4."]);
}

#[test]
fn a_group_whose_nodes_nobody_has_seen_is_cannot_tell() {
    let cluster = full(&status(2, "{name: spare, health: {status: Healthy, maxSize: 3}}"));
    for what_if in [WhatIf::Autoscale, add("pool/spare:auto"), add("pool/spare:2")] {
        let (growth, outcome) = growth(&cluster, &[web(1, &asking("1")), what_if]);
        assert_eq!((outcome, growth.left_out[0].certain), (Outcome::Unknown, false));
    }
}

#[test]
fn a_what_if_that_fails_says_what_autoscale_would_give() {
    let forecast = |more: &str| {
        let result = asked(&full(more), &[web(4, &asking("1"))], &PendingPods::default());
        assert_eq!(result.outcome(), Some(Outcome::Unschedulable));
        result.findings.with_autoscale.map(|it| it.summary)
    };
    assert_eq!(
        forecast(&status(9, "")).unwrap(),
        "With --autoscale it fits, with 2 new nodes in general."
    );
    assert!(
        forecast(&status(3, "")).unwrap().contains("still fails, even with 1 new node in general.")
    );
    assert_eq!(forecast(""), None);
}

/// A NodePool of m6i types in two zones, with no node, and a DaemonSet of 1 cpu.
fn karpenter(limit: usize) -> Cluster {
    full(&format!(
        "- {{kind: NodePool, metadata: {{name: main}}, spec: {{limits: {{cpu: {limit}}}, template: {{spec: {{\
         nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}, \
         requirements: [{{key: karpenter.k8s.aws/instance-family, operator: In, values: [m6i]}}]}}}}}}}}
- {{kind: EC2NodeClass, metadata: {{name: default}}, status: {{subnets: [{{zone: east}}, {{zone: west}}]}}}}
- {{kind: DaemonSet, metadata: {{name: web}}, spec: {{template: {{spec: {{{}}}}}}}}}\n",
        cpu("1")
    ))
}

fn types(growth: &Growth) -> String {
    let kind = |it: &Option<String>| it.clone().unwrap();
    let nodes = growth.nodes.iter();
    nodes
        .map(|it| format!("{} {} {}", it.count, kind(&it.instance_type), kind(&it.zone)))
        .join(", ")
}

#[test]
fn karpenter_sizes_its_nodes_for_all_replicas_within_its_limit() {
    let scaled = |limit, what_if| growth(&karpenter(limit), &[what_if, WhatIf::Autoscale]);
    // 12 cpu and the DaemonSet's 1 fit in 16.
    assert_eq!(types(&scaled(100, web(12, &asking("1"))).0), "1 m6i.4xlarge east");
    // Each zone gets 6 and 1, which fit in 8.
    let spread = web(12, &format!("{}, {}", spread(), asking("1")));
    assert_eq!(types(&scaled(100, spread).0), "1 m6i.2xlarge east, 1 m6i.2xlarge west");
    // A wish to spread costs Karpenter a node that the fewest do without.
    let wish = || {
        web(
            12,
            &format!(
                "{}, {}",
                self::spread().replace("DoNotSchedule", "ScheduleAnyway"),
                asking("1")
            ),
        )
    };
    assert_eq!(scaled(100, wish()).0.nodes.len(), 2);
    assert_eq!(
        types(&growth(&karpenter(100), &[wish(), add("pool/main:auto")]).0),
        "1 m6i.4xlarge east"
    );
    let (limited, outcome) = scaled(8, web(12, &asking("1")));
    assert_eq!((types(&limited), outcome), ("1 m6i.2xlarge east".into(), Outcome::Unschedulable));
    assert_eq!(limited.left_out[0].pods.len(), 6);
    assert_eq!(types(&scaled(100, lose(&format!("{ZONE}=east"))).0), "1 m6i.2xlarge west");
}

#[test]
fn a_node_pool_without_nodes_gets_those_that_its_pods_need() {
    let (auto, outcome) = growth(&karpenter(8), &[web(12, &asking("1")), add("pool/main:auto")]);
    assert_eq!(
        (types(&auto), auto.fewest, outcome),
        ("1 m6i.4xlarge east".into(), Some(true), Outcome::Schedulable)
    );
    assert_eq!(auto.over_limit, ["NodePool main would have 16 cpu, and its limit is 8."]);
    let counted = |what_ifs: &[WhatIf]| types(&growth(&karpenter(100), what_ifs).0);
    assert_eq!(counted(&[web(12, &asking("1")), add("pool/main:2")]), "2 m6i.4xlarge east");
    assert_eq!(counted(&[add("pool/main")]), "1 m6i.large east");
}

#[test]
fn karpenters_count_is_proved_by_its_largest_type() {
    // The largest has 128 cpu, less the kubelet's and the DaemonSet's.
    let (growth, _) = growth(&karpenter(8), &[web(5, &asking("60")), add("pool/main:auto")]);
    assert_eq!((growth.at_least, growth.fewest), (Some(3), Some(true)), "{growth:?}");
}

#[test]
fn karpenter_counts_on_a_node_that_is_on_its_way() {
    let mut cluster = karpenter(8);
    let claim = "- {kind: NodeClaim, metadata: {name: soon, labels: {karpenter.sh/nodepool: main}}, \
        status: {providerID: i-1, capacity: {cpu: 8}, allocatable: {cpu: 8, pods: 20}}}";
    crate::testing::cluster("1.34", claim).objects().for_each(|it| cluster.put(it.clone()));
    let (growth, outcome) = growth(&cluster, &[web(7, &asking("1")), WhatIf::Autoscale]);
    assert_eq!(growth.summary, "No new node is needed. That counts on 1 node on the way.");
    assert_eq!(outcome, Outcome::Schedulable);
    let error = try_out(&cluster, &[lose("pool/main")]).unwrap_err();
    assert_eq!(error.to_string(), "no node is known to be in pool/main");
}

#[test]
fn a_group_at_its_maximum_still_gets_the_node_that_it_has_asked_for() {
    let growing = status(3, "")
        .replace("cloudProviderTarget: 2", "cloudProviderTarget: 3")
        .replace("name: general,", "name: general, scaleUp: {status: InProgress},");
    let scaled = |pods| growth(&full(&growing), &[web(pods, &asking("1")), WhatIf::Autoscale]);
    assert_eq!(scaled(3).0.summary, "No new node is needed. That counts on 1 node on the way.");
    assert_eq!((scaled(3).1, scaled(4).1), (Outcome::Schedulable, Outcome::Unschedulable));
}

#[test]
fn a_group_over_several_zones_cannot_promise_one_of_them() {
    let in_west = format!("nodeSelector: {{{ZONE}: west}}, {}", asking("1"));
    let (growth, outcome) = growth(&full(&status(5, "")), &[web(1, &in_west), WhatIf::Autoscale]);
    assert_eq!((by_zone(&growth), outcome), ("1 west".into(), Outcome::Unknown));
    assert_eq!(growth.summary, "Autoscaling may bring 1 new node in general.");
    let result = try_out(&full(&status(5, "")), &[web(1, &in_west), WhatIf::Autoscale]).unwrap();
    assert_eq!(result.findings.batches[0].outcome, Outcome::Unknown);
}

#[test]
fn pending_pods_share_a_counted_node() {
    let result = try_out(&full(&pending("web", 4, &cpu("3"))), &[add("pool/general:1")]).unwrap();
    assert_eq!(summary(&result), "pending pods: 1 of 4 pods fit. 3 would be stranded.");
    assert_eq!(result.outcome(), Some(Outcome::Unschedulable));
}

#[test]
fn a_new_node_lacks_a_label_that_only_one_of_its_pool_has() {
    let with_disk =
        |name| member(name, "east", "3").replace("pool: general", "pool: general, disk: ssd");
    let pod = pending("web", 1, &format!("nodeSelector: {{disk: ssd}}, {}", cpu("1")));
    for (other, expected) in [
        (member("b", "east", "3"), Outcome::Unschedulable),
        (member("b", "west", "3"), Outcome::Unschedulable),
        (with_disk("b"), Outcome::Schedulable),
    ] {
        for groups in [String::new(), status(5, "")] {
            let cluster = cluster("1.34", &(with_disk("a") + &other + &pod + &groups));
            for nodes in ["pool/general:auto", "pool/general:2"] {
                assert_eq!(growth(&cluster, &[add(nodes)]).1, expected, "{other}{groups}{nodes}");
            }
            assert_eq!(growth(&cluster, &[add("a")]).1, Outcome::Schedulable);
        }
    }
}

/// An autoscaler's Deployment, whose pods have the label `app: web`.
fn controller(name: &str, flag: &str) -> Object {
    let container = json!({"name": "main", "image": format!("r/{name}:v1.34.0"), "args": [flag]});
    let template =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}});
    let written =
        json!({"kind": "Deployment", "metadata": {"name": name}, "spec": {"template": template}});
    let mut object = objects(&format!("- {written}")).next().unwrap();
    object.hash_template(&written.to_string());
    object
}

#[test]
fn an_autoscaler_that_loses_its_own_node_adds_none() {
    for (name, mut cluster) in
        [("cluster-autoscaler", full(&status(5, ""))), ("karpenter", karpenter(100))]
    {
        let own = member("c", "east", "0") + &running("own", "c", "ReplicaSet", &cpu("1"));
        objects(&own).chain([controller(name, "")]).for_each(|it| cluster.put(it));
        let (stuck, outcome) = growth(&cluster, &[lose("c"), WhatIf::Autoscale]);
        assert_eq!((stuck.nodes.len(), outcome), (0, Outcome::Unschedulable), "{name}");
        assert!(stuck.left_out[0].why.contains("no pod of its own Deployment"), "{stuck:?}");
        assert!(!growth(&cluster, &[lose("a"), WhatIf::Autoscale]).0.nodes.is_empty(), "{name}");
    }
}

#[test]
fn a_delay_a_total_and_a_back_off_are_named() {
    let with = |status: &str, flags, what_if| {
        let mut cluster = full(&(pending("web", 1, &cpu("1")) + status));
        cluster.put(controller("cluster-autoscaler", flags));
        growth(&cluster, &[what_if])
    };
    let open = status(5, "");
    let (soon, outcome) = with(&open, "--new-pod-scale-up-delay=30s", WhatIf::Autoscale);
    assert!(soon.summary.ends_with("once the pods are 30s old."), "{soon:?}");
    assert_eq!(outcome, Outcome::Schedulable);
    let (late, outcome) = with(&open, "--new-pod-scale-up-delay=5h", WhatIf::Autoscale);
    assert!(late.left_out[0].why.contains("waits until the pod is 5h"), "{late:?}");
    assert_eq!(outcome, Outcome::Unschedulable);

    let obstacles = |status, flags| with(status, flags, add("pool/general:auto")).0.over_limit;
    assert_eq!(
        obstacles(&open, "--max-nodes-total=2"),
        ["The cluster would have 3 nodes, and --max-nodes-total allows 2."]
    );
    assert!(obstacles(&open, "--max-nodes-total=3").is_empty());
    let failing = open.replace("name: general,", "name: general, scaleUp: {status: Backoff},");
    assert_eq!(obstacles(&failing, ""), ["general is backed off after a failed scale-up."]);
}
