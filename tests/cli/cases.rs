//! Each puzzle's real cause, with its object and numbers, is in the first three lines of `explain`.

use itertools::Itertools;

use crate::support::{case, run};

/// The case, the pod, and what those lines must hold.
#[rustfmt::skip]
const CAUSES: &[(&str, &str, &[&str])] = &[
    ("anti-affinity-namespace-reach", "broker-new", &["tenant-one/broker-2 on node-b", "namespaces with tier=paid", "tenant-one/broker-3", "any namespace"]),
    ("attach-limit-leftover-attachment", "newcomer", &["node-a uses 2 of its 2 attach slots", "VolumeAttachment leftover"]),
    ("budget-shifts-eviction-to-important-pod", "urgent", &["evicting default/important (priority 1000)", "PodDisruptionBudget guarded"]),
    ("cached-image-beats-first-choice", "untagged", &["ImageLocality decides it", "node-b already holds the image registry.example/notebook:latest (4G)"]),
    ("claim-selected-node-is-gone", "archive", &["Claim data", "selected-node=node-removed", "no longer exists"]),
    ("cpu-and-memory-unit-slips", "no-suffix", &["needs 100 cpu", "has 8 in all", "Was 100m meant?"]),
    ("cpu-and-memory-unit-slips", "binary-suffix", &["cpu: 200Mi", "Was 200m meant?"]),
    ("cpu-and-memory-unit-slips", "millibytes", &["memory: 512m", "Was 512Mi meant?"]),
    ("daemon-pod-on-full-node", "agent-a", &["only node-a", "500m short", "default/web-1 (2 cpu)"]),
    ("daemon-pod-on-full-node", "agent-b", &["on node-b by evicting default/placeholder (priority -5)"]),
    ("default-spread-beats-preference", "web-5", &["PodTopologySpread favours node-b by 130", "4 on the node", "default spreading", "weight 100"]),
    ("device-selector-missing-attribute", "unguarded", &["Error", "ends the attempt for every node", "node-b"]),
    ("empty-and-ored-selector-terms", "only-empty", &["An empty node selector term matches no node"]),
    ("empty-and-ored-selector-terms", "meant-both", &["terms are ORed", "disk=ssd or"]),
    ("first-pod-of-affinity-group", "follower", &["app=leader", "None is placed, and it is not one itself"]),
    ("first-pod-of-affinity-group", "ring-0", &["node-a has no label rack"]),
    ("gated-and-never-pods-do-not-preempt", "gated", &["Gated", "example.com/pre-checks"]),
    ("gated-and-never-pods-do-not-preempt", "polite", &["preemptionPolicy is Never (PriorityClass high-polite)"]),
    ("gpu-slices-are-separate-resources", "infer-2", &["1 example.com/mig-1g.10gb", "default/infer-1", "example.com/gpu", "other resources"]),
    ("host-port-held-by-sidecar", "exporter", &["9100/TCP", "the sidecar metrics of default/with-sidecar on node-a", "192.0.2.10"]),
    ("local-volumes-all-near-misses", "ledger", &["maintenance:NoSchedule on node-d", "local-a is still reserved", "volumeMode Block", "10G, less than 10Gi"]),
    ("nominated-pod-waits-and-holds-room", "small", &["node-a", "default/urgent (3 cpu, nominated)"]),
    ("nominated-pod-waits-and-holds-room", "urgent", &["nominated to node-a", "default/victim to exit"]),
    ("packing-counts-requestless-containers", "incoming", &["node-a would be at cpu 70%", "100m cpu and 200Mi", "MostAllocated"]),
    ("pod-level-budget-overrides-containers", "workbench", &["3 cpu (pod-level request 3)", "default/pooled (6 cpu)"]),
    ("pod-slots-terminating-vs-finished", "client", &["node-a has no pod slot left: 3 of 3", "default/web-old, still terminating"]),
    ("rollout-blocked-by-old-anti-affinity", "api-new-2", &["default/api-old-1 (revision old111) on node-a", "terminating", "app=api"]),
    ("runtime-class-overhead-tips-over", "isolated", &["4352Mi memory (main 3840Mi + RuntimeClass microvm overhead 512Mi)", "4Gi"]),
    ("shared-device-claim-pins-to-full-node", "second", &["node-a has 1 of 4 free, 1 short", "default/shared already has gpu-0 on node-a"]),
    ("sidecar-order-changes-request", "sidecar-first", &["4 cpu (init container migrate 3500m + sidecar proxy 500m)", "3800m"]),
    ("spread-counts-unusable-nodes", "plain-3", &["node-a has 0 (tainted node-role.kubernetes.io/control-plane:NoSchedule)", "skew would be 2, over maxSkew 1"]),
    ("storage-capacity-checked-per-claim", "warehouse", &["120Gi together", "only 100Gi free", "checks each claim alone"]),
    ("tolerate-all-returns-to-cordoned-node", "operator", &["without a key tolerates every taint", "node-a, which is cordoned"]),
    ("tolerate-all-returns-to-cordoned-node", "wrong-effect", &["dedicated=batch:NoExecute on node-b", "only dedicated=batch:NoSchedule"]),
    ("two-spread-rules-and-missing-zone", "search-5", &["zone-a has 3 pods", "node-c has 2 pods", "node-d has no label topology.kubernetes.io/zone"]),
    ("volume-zone-against-spread", "db-3", &["default/db-2 is terminating and does not count", "pv-data-db-3", "zone=zone-a"]),
];

#[test]
fn the_first_three_lines_name_the_cause() {
    let misses = CAUSES.iter().filter_map(|(name, pod, wanted)| {
        let head = run(&format!("explain pod/{pod} {}", case(name))).out.lines().take(3).join("\n");
        let missing = wanted.iter().filter(|text| !head.contains(**text)).collect_vec();
        (!missing.is_empty()).then(|| format!("{name} lacks {missing:?}:\n{head}"))
    });
    let misses = misses.collect_vec();
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
}

#[test]
fn every_case_has_its_cause_listed() {
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let names = folders
        .map(|folder| folder.unwrap().file_name().into_string().unwrap())
        .sorted()
        .collect_vec();
    assert_eq!(names, CAUSES.iter().map(|(name, ..)| *name).dedup().collect_vec());
}
