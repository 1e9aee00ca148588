//! What 1.36 turns on: taints, partitions, shared capacity, binding conditions, extended resources.

use super::*;

#[test]
fn a_tainted_device_needs_a_toleration() {
    let devices = slice(
        "a",
        "{name: g0, taints: [{key: hot, effect: NoExecute}]}, {name: g1, taints: [{key: old, effect: None}]}",
    );
    let taken = |version, more| judge(version, &[devices.clone(), wanting("", more)]).taken();
    assert_eq!(taken("1.34", ""), "r=g0");
    assert_eq!(taken("1.36", ""), "r=g1");
    assert_eq!(taken("1.36", "tolerations: [{key: hot, operator: Exists}]"), "r=g0");
    assert_eq!(taken("1.36", "allocationMode: All"), "");
}

#[test]
fn taint_rules_count_only_with_their_gate() {
    let rule = "{kind: DeviceTaintRule, metadata: {name: t}, spec: {deviceSelector: {pool: a, device: g0}, taint: {key: k, effect: NoSchedule}}}";
    let stock = cluster("1.36", &[slice("a", &numbered([0, 0])), wanting("", ""), rule.into()]);
    let gated = stock
        .with_release(stock.release().with("DRADeviceTaintRules=true".parse().unwrap()).unwrap());
    assert_eq!(
        [stock, gated].map(|it| testing::judge(&it, "p", &[(NAME, "{}")]).taken()),
        ["r=g0", "r=g1"]
    );
}

/// One card of 40Gi, as a whole, two halves and a quarter.
pub fn partitions() -> [String; 2] {
    let devices = [("whole", 40), ("left", 20), ("right", 20), ("quarter", 10)].map(|(name, size)| {
        format!("{{name: {name}, attributes: {{size: {{int: {size}}}}}, consumesCounters: [{{counterSet: card, counters: {{memory: {{value: {size}Gi}}}}}}]}}")
    });
    [
        part(
            "counters",
            "a",
            2,
            "nodeName: a, sharedCounters: [{name: card, counters: {memory: {value: 40Gi}}}]",
        ),
        part("devices", "a", 2, &format!("nodeName: a, devices: [{}]", devices.join(", "))),
    ]
}

#[test]
fn partitions_draw_on_shared_counters() {
    let taken = |version, more: &[String]| judge(version, &[&partitions(), more].concat()).taken();
    assert_eq!(taken("1.36", &[wanting("", "count: 2")]), "r=left r=right");
    assert_eq!(taken("1.36", &[wanting("", "count: 3")]), "");
    assert_eq!(taken("1.35", &[wanting("", "")]), "");

    let cycle = judge(
        "1.36",
        &[&partitions()[..], &[wanting("size == 40", ""), holding("h", "q", "device: quarter")]]
            .concat(),
    );
    let headline = cycle.cell_evidence(NAME, "a").headline;
    assert!(
        headline.ends_with(
            "1 needs 40Gi of the counter memory in card, which has 30Gi left beside default/q."
        ),
        "{headline}"
    );
}

#[test]
fn a_tainted_partition_keeps_the_counters_that_it_was_tried_with() {
    let tainted = |name: &str| {
        let [counters, devices] = partitions();
        let devices = devices.replace(
            &format!("name: {name},"),
            &format!("name: {name}, taints: [{{key: k, effect: NoSchedule}}],"),
        );
        judge("1.36.2", &[counters, devices, wanting("size < 40", "count: 2")])
    };
    assert_eq!(tainted("quarter").taken(), "r=left r=right");
    // Right and quarter would fit in 40Gi, but left still counts with its 20Gi.
    assert_eq!(tainted("left").reason("a"), NO_DEVICES);
    assert!(
        tainted("left").cell_evidence(NAME, "a").headline.contains("kube-scheduler misses them")
    );
}

#[test]
fn a_broken_pool_with_counters_is_seen_from_every_node() {
    let [counters, devices] = partitions();
    let invalid =
        judge("1.36", &[counters.replace("name: card", "name: board"), devices, wanting("", "")]);
    assert_eq!(invalid.reason("b"), "invalid resource pools were encountered");
    let incomplete =
        judge("1.36", &[counters, slice("b", &numbered([0])), wanting("", "allocationMode: All")]);
    assert!(incomplete.reason("b").ends_with("resource pool d.io/a is currently being updated"));
}

#[test]
fn each_device_can_select_its_own_nodes() {
    let devices = part(
        "s",
        "mesh",
        1,
        "perDeviceNodeSelection: true, devices: [{name: g0, nodeName: b}, {name: g1, allNodes: true}]",
    );
    assert_eq!(judge("1.36", &[devices.clone(), wanting("", "count: 2")]).best_names(), ["b"]);
    assert_eq!(judge("1.34", &[devices, wanting("", "")]).reason("b"), NO_DEVICES);
}

#[test]
fn a_shared_device_gives_what_its_policy_rounds_up_to() {
    let consumed = |policy: &str, request: &str| {
        let device = format!(
            "{{name: nic, allowMultipleAllocations: true, capacity: {{speed: {{value: 10, {policy}}}}}}}"
        );
        let held = holding("h", "q", "device: nic, shareID: s, consumedCapacity: {speed: 3}");
        let after = judge(
            "1.36",
            &[
                slice("a", &device),
                held,
                wanting("", &format!("capacity: {{requests: {{{request}}}}}")),
            ],
        )
        .after();
        let claim = after.all::<ResourceClaim>().next().unwrap();
        claim.results().iter().map(|it| it.consumed_capacity.to_string()).join("")
    };
    assert_eq!(
        [
            consumed("", "speed: 7"),
            consumed("", "speed: 8"),
            consumed("", ""),
            consumed("", "width: 1")
        ],
        ["speed=7", "", "", ""]
    );
    let range = "requestPolicy: {default: 2, validRange: {min: 2, step: 3, max: 5}}";
    assert_eq!(
        ["", "speed: 1", "speed: 3", "speed: 6"].map(|it| consumed(range, it)),
        ["speed=2", "speed=2", "speed=5", ""]
    );
    let values = "requestPolicy: {default: 1, validValues: [1, 4]}";
    assert_eq!(["speed: 2", "speed: 5"].map(|it| consumed(values, it)), ["speed=4", ""]);
}

#[test]
fn a_shared_device_serves_several_requests_but_one_slot_of_each() {
    let device =
        slice("a", "{name: nic, allowMultipleAllocations: true, capacity: {speed: {value: 10}}}");
    let requests = |speed| {
        ["x1", "x2"]
            .map(|name| exactly(name, "", &format!("capacity: {{requests: {{speed: {speed}}}}}")))
    };
    assert_eq!(judge("1.36", &[device.clone(), claim(&requests(5), "")]).taken(), "x1=nic x2=nic");
    assert_eq!(judge("1.36", &[device.clone(), claim(&requests(6), "")]).taken(), "");
    assert_eq!(
        judge("1.36", &[device, wanting("", "count: 2, capacity: {requests: {speed: 1}}")]).taken(),
        ""
    );
}

#[test]
fn distinct_attribute_compares_only_consecutive_picks_of_a_request() {
    let taken = |requests: &[String]| {
        judge(
            "1.36",
            &[slice("a", &numbered([0, 0, 1, 0])), claim(requests, "{distinctAttribute: d.io/n}")],
        )
        .taken()
    };
    assert_eq!(taken(&[exactly("r", "", "count: 3")]), "r=g0 r=g2 r=g3");
    assert_eq!(taken(&["r1", "r2", "r3"].map(|name| exactly(name, "", ""))), "");
}

#[test]
fn devices_with_binding_conditions_come_last() {
    let slow = slice("a", "{name: slow, bindingConditions: [Attached]}");
    let quick = part("z", "z", 1, "nodeName: a, devices: [{name: quick}]");
    assert_eq!(judge("1.36", &[slow.clone(), quick, wanting("", "")]).taken(), "r=quick");
    assert_eq!(judge("1.36", &[slow.clone(), wanting("", "")]).taken(), "r=slow");
    assert_eq!(judge("1.35", &[slow, wanting("", "")]).taken(), "");
}

#[test]
fn an_allocated_device_must_become_ready() {
    let verdict = |condition: &str| {
        let status = format!(
            "devices: [{{driver: d.io, pool: a, device: g0, conditions: [{{type: {condition}, status: 'True'}}]}}]"
        );
        let claim = holding(
            "c",
            "p",
            "device: g0, bindingConditions: [Attached], bindingFailureConditions: [Broken]",
        );
        judge(
            "1.36",
            &[claim.replace(
                "allocation: {",
                &format!("{status}, allocation: {{allocationTimestamp: '2026-01-01T00:00:00Z',"),
            )],
        )
        .verdict("a")
    };
    assert_eq!(verdict("Attached").0, Code::Success);
    assert_eq!(verdict("Broken").1, "resourceclaim not available on the node");
    assert_eq!(verdict("Other"), (Code::Unknown, "the device g0 of claim default/c is not ready, and is given up at 2026-01-01T00:10:00Z".into()));
}

const PROVIDER: &str =
    "{kind: DeviceClass, metadata: {name: any}, spec: {extendedResourceName: x.io/gpu}}";

fn container(gpus: usize, more: &str) -> String {
    format!("{{resources: {{requests: {{cpu: 0, x.io/gpu: {gpus}}}}}, {more}}}")
}

fn with_fit(version: &str, fit: &str, objects: &[String]) -> Cycle {
    testing::judge(&cluster(version, objects), "p", &[("NodeResourcesFit", fit), (NAME, "{}")])
}

#[test]
fn an_extended_resource_is_found_among_devices_where_the_node_has_none() {
    let plugged =
        "{kind: Node, metadata: {name: b}, status: {allocatable: {pods: 9, x.io/gpu: 1}}}";
    let run = |version, gpus| {
        let pod = pod("p", &format!("containers: [{}]", container(gpus, "")), "");
        with_fit(
            version,
            "{}",
            &[PROVIDER.into(), plugged.into(), slice("a", &numbered([0, 0])), pod],
        )
    };
    assert_eq!(run("1.36", 1).best_names(), ["a", "b"]);
    assert_eq!(run("1.35", 1).best_names(), ["b"]);
    assert_eq!(run("1.36", 2).taken(), "container-0-request-1=g0 container-0-request-1=g1");
    assert_eq!(
        run("1.36", 3).message.unwrap(),
        "0/2 nodes are available: 1 Insufficient x.io/gpu, 1 cannot allocate all claims. still not schedulable"
    );
    assert_eq!(
        run("1.36", 33).reason("a"),
        "claim default/<extended-resources>: number of requested devices 33 exceeds the claim limit of 32"
    );
}

#[test]
fn beside_a_claim_1_34_overlooks_the_device_plugin() {
    let reason = |version| {
        let stock = cluster(
            version,
            &[
                PROVIDER.into(),
                "{kind: Node, metadata: {name: a}, status: {allocatable: {x.io/gpu: 1}}}".into(),
                slice("a", &numbered([0])),
                wanting("", ""),
                pod(
                    "p",
                    &format!(
                        "resourceClaims: [{{name: c, resourceClaimName: c}}], containers: [{}]",
                        container(1, "")
                    ),
                    "",
                ),
            ],
        );
        let gated = stock.with_release(
            stock.release().with("DRAExtendedResource=true".parse().unwrap()).unwrap(),
        );
        testing::judge(&gated, "p", &[(NAME, "{}")]).reason("a")
    };
    assert_eq!([reason("1.34"), reason("1.36")], [NO_DEVICES, ""]);
}

#[test]
fn init_containers_borrow_the_devices_of_later_containers() {
    let init =
        [container(3, ""), container(1, "restartPolicy: Always"), container(2, "")].join(", ");
    let pod =
        pod("p", &format!("initContainers: [{init}], containers: [{}]", container(1, "")), "");
    let cycle = with_fit("1.36", "{}", &[PROVIDER.into(), slice("a", &numbered([0, 0, 0])), pod]);
    assert_eq!(
        cycle.taken(),
        "container-0-request-1=g0 container-1-request-1=g1 container-3-request-1=g2"
    );
}

#[test]
fn every_class_provides_a_resource_under_its_own_name() {
    let pod = pod(
        "p",
        "containers: [{resources: {requests: {deviceclass.resource.kubernetes.io/gpu: 1}}}]",
        "",
    );
    assert_eq!(with_fit("1.36", "{}", &[slice("b", &numbered([0])), pod]).best_names(), ["b"]);
}

#[test]
fn a_leftover_extended_claim_is_deleted_but_a_placed_pods_is_its_own() {
    let objects = [
        PROVIDER.into(),
        slice("a", &numbered([0])),
        pod("p", &format!("containers: [{}]", container(1, "")), ""),
    ];
    let first = with_fit("1.36", "{}", &objects);
    let mut after = first.after();
    assert_eq!(testing::judge(&after, "p", &[(NAME, "{}")]).best_names(), ["a"]);
    after.put(first.pod.unplaced());
    assert_eq!(
        testing::judge(&after, "p", &[(NAME, "{}")]).message.unwrap(),
        "0/2 nodes are available: 2 cannot schedule extended resource claim. deletion of ResourceClaim completed"
    );
}

#[test]
fn a_delegated_resource_is_scored_by_its_devices() {
    let fit = "scoringStrategy: {type: MostAllocated, resources: [{name: x.io/gpu, weight: 1}]}";
    let cycle = with_fit(
        "1.36",
        fit,
        &[
            PROVIDER.into(),
            slice("a", &numbered([0, 0, 0, 0])),
            slice("b", &numbered([0, 0, 0, 0, 0])),
            holding("h", "q", "device: g3"),
            pod("p", &format!("containers: [{}]", container(1, "")), ""),
        ],
    );
    assert_eq!(["a", "b"].map(|node| cycle.score("NodeResourcesFit", node).0), [50, 20]);
}
