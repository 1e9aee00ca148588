//! What 1.37 changes. The values are worked out from its source.

use super::{features::partitions, *};

fn both<T>(objects: &[String], read: impl Fn(&Cycle) -> T) -> [T; 2] {
    ["1.36", "1.37"].map(|version| read(&judge(version, objects)))
}

#[test]
fn distinct_attribute_compares_every_pair() {
    let asked = claim(&[exactly("r", "", "count: 3")], "{distinctAttribute: d.io/n}");
    let objects = [slice("a", &numbered([0, 1, 0, 2])), asked];
    assert_eq!(both(&objects, Cycle::taken), ["r=g0 r=g1 r=g2", "r=g0 r=g1 r=g3"]);
}

#[test]
fn all_fails_for_a_device_that_is_full_and_not_for_one_that_is_too_small() {
    let device = |name, size| {
        format!(
            "{{name: {name}, allowMultipleAllocations: true, capacity: {{speed: {{value: {size}}}}}}}"
        )
    };
    let devices = slice("a", &[device("g0", 10), device("g1", 10), device("small", 1)].join(", "));
    let asked = wanting("", "allocationMode: All, capacity: {requests: {speed: 5}}");
    let held = holding("h", "q", "device: g0, shareID: s, consumedCapacity: {speed: 8}");
    assert_eq!(both(&[devices.clone(), asked.clone()], Cycle::taken), ["r=g0 r=g1", "r=g0 r=g1"]);
    assert_eq!(both(&[devices, asked, held], Cycle::taken), ["r=g1", ""]);
}

#[test]
fn a_broken_pool_with_counters_concerns_only_its_own_node() {
    let [counters, devices] = partitions();
    let objects = [counters.replace("name: card", "name: other"), devices, wanting("", "")];
    assert_eq!(
        both(&objects, |it| it.reason("b")),
        ["invalid resource pools were encountered", NO_DEVICES]
    );
}

#[test]
fn taint_rules_count_by_default() {
    let rule = "{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {name: t}, spec: {deviceSelector: {device: g0}, taint: {key: k, effect: NoSchedule}}}";
    assert_eq!(
        both(&[slice("a", &numbered([0, 0])), wanting("", ""), rule.into()], Cycle::taken),
        ["r=g0", "r=g1"]
    );
}

#[test]
fn a_rule_without_a_selector_taints_nothing_from_the_first_patch() {
    let rule =
        "{kind: DeviceTaintRule, metadata: {name: t}, spec: {taint: {key: k, effect: NoSchedule}}}";
    let objects = [slice("a", &numbered([0])), wanting("", ""), rule.into()];
    assert_eq!(["1.37.0", "1.37.1"].map(|version| judge(version, &objects).taken()), ["", "r=g0"]);
}

#[test]
fn a_selectors_error_names_the_device() {
    assert_eq!(
        judge("1.37", &[slice("a", &numbered([0])), wanting("tier == 1", "")]).reason("a"),
        "claim default/c: selector #0 on device d.io/a/g0: CEL runtime error: no such key: tier. consider using \
         CEL optional chaining (.? followed by orValue()) or guarding the check with has() for optional fields"
    );
}

#[test]
fn a_gate_that_is_not_modelled_touches_only_the_pods_that_meet_its_fields() {
    let devices = slice(
        "a",
        "{name: g0, attributes: {size: {int: 1}}, nodeAllocatableResources: {cpu: {}}}, {name: g1, attributes: {size: {int: 2}, lanes: {ints: [1]}}}",
    );
    let code = |asked: String| judge("1.37", &[devices.clone(), asked]).verdict("a").0;
    assert_eq!(code(wanting("size == 2", "")), Code::Success);
    assert_eq!(code(wanting("size == 1", "")), Code::Unknown);
    assert_eq!(code(wanting("size == 2", "derivedAttributes: [{name: x}]")), Code::Unknown);
    assert_eq!(
        code(claim(&[exactly("r", "size == 2", "")], "{matchAttribute: d.io/lanes}")),
        Code::Unknown
    );
}
