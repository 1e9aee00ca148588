//! Resolving claims, PostFilter, missing data and args.

use super::*;
use crate::{
    framework::{Outcome, Registry},
    model::Kind,
    release::Release,
};

const FROM_TEMPLATE: &str = "resourceClaims: [{name: c, resourceClaimTemplateName: t}]";

#[test]
fn a_claim_that_cannot_be_used_gates_the_pod() {
    let generated =
        pod("p", FROM_TEMPLATE, "resourceClaimStatuses: [{name: c, resourceClaimName: c}]");
    let deleted =
        "{kind: ResourceClaim, metadata: {name: c, deletionTimestamp: '2026-01-01T00:00:00Z'}}";
    for (version, objects, reason) in [
        ("1.34", vec![], "could not find ResourceClaim \"default/c\""),
        (
            "1.34",
            vec![pod("p", FROM_TEMPLATE, "")],
            "pod \"default/p\": ResourceClaim not created yet",
        ),
        ("1.34", vec![deleted.to_owned()], "resourceclaim \"c\" is being deleted"),
        (
            "1.34",
            vec![generated.clone(), wanting("", "")],
            "ResourceClaim default/c was not created for pod default/p (pod is not owner)",
        ),
        (
            "1.36",
            vec![generated.clone(), wanting("", "")],
            "ResourceClaim default/c was not created for Pod default/p (Pod is not owner)",
        ),
    ] {
        assert_eq!(judge(version, &objects).gate().unwrap().status.message(), reason);
    }
}

#[test]
fn a_generated_claim_is_found_through_the_status() {
    let owned = wanting("", "").replace(
        "{name: c}",
        "{name: p-x, ownerReferences: [{name: p, uid: p, controller: true}]}",
    );
    let generated =
        pod("p", FROM_TEMPLATE, "resourceClaimStatuses: [{name: c, resourceClaimName: p-x}]");
    assert_eq!(judge("1.34", &[owned, generated, slice("b", &numbered([0]))]).best_names(), ["b"]);

    let not_needed = pod("p", FROM_TEMPLATE, "resourceClaimStatuses: [{name: c}]");
    assert_eq!(judge("1.34", &[not_needed]).verdict("a").0, Code::Skip);
}

#[test]
fn post_filter_says_whether_it_freed_a_claim() {
    let off_its_node = |user| {
        let mut cluster = cluster("1.34", &[holding("c", user, "device: g0")]);
        cluster.delete(Kind::Node, &crate::model::Key::global(&"a".into()));
        testing::judge(&cluster, "p", &[(NAME, "{}")]).message.unwrap()
    };
    let head = "0/1 nodes are available: 1 resourceclaim not available on the node.";
    assert_eq!(off_its_node("p"), format!("{head} deallocation of ResourceClaim completed"));
    assert_eq!(off_its_node("other"), format!("{head} still not schedulable"));

    let classless = claim(&[first_available("deviceClassName: gpu", "deviceClassName: tpu")], "");
    assert_eq!(
        judge("1.34", &[classless]).message.unwrap(),
        "0/2 nodes are available: request r/two: device class tpu does not exist. no new claims to deallocate"
    );
}

#[test]
fn post_filter_words_the_message_of_a_pod_without_claims() {
    let message = |spec| {
        let plugins = [("NodeAffinity", "{}"), ("VolumeBinding", "{}"), (NAME, "{}")];
        testing::judge(&cluster("1.34", &[pod("p", spec, "")]), "p", &plugins).message.unwrap()
    };
    assert!(message("nodeSelector: {rack: r9}").ends_with("selector. no new claims to deallocate"));
    assert!(
        message("volumes: [{name: v, persistentVolumeClaim: {claimName: v}}]")
            .ends_with(" not found. not found")
    );
}

#[test]
fn only_a_pod_that_needs_an_unreadable_kind_cannot_tell() {
    let outcome = |kind, object: String| {
        let mut cluster = cluster("1.36", &[slice("a", &numbered([0])), object]);
        cluster.set_gap(kind, Some("forbidden"));
        testing::judge(&cluster, "p", &[(NAME, "{}")]).outcome()
    };
    for kind in [Kind::DeviceClass, Kind::ResourceSlice, Kind::ResourceClaim] {
        assert_eq!(outcome(kind, pod("p", "", "")), Outcome::Schedulable);
        assert_eq!(outcome(kind, wanting("", "")), Outcome::Unknown);
    }
    assert_eq!(outcome(Kind::DeviceTaintRule, wanting("", "")), Outcome::Schedulable);
    assert_eq!(outcome(Kind::ResourceSlice, holding("c", "p", "device: g0")), Outcome::Schedulable);
}

#[test]
fn a_placed_pod_is_judged_with_its_own_devices_free() {
    let placed = pod("p", "nodeName: a, resourceClaims: [{name: c, resourceClaimName: c}]", "");
    let best = |user| {
        let held = holding("c", user, "device: g0").replace(
            "status:",
            &format!("spec: {{devices: {{requests: [{}]}}}}, status:", exactly("r", "", "")),
        );
        judge(
            "1.34",
            &[slice("a", &numbered([0])), slice("b", &numbered([0])), held, placed.clone()],
        )
        .best_names()
        .join(" ")
    };
    assert_eq!(best("p"), "a b");
    assert_eq!(best("other"), "a");
}

#[test]
fn timeouts_are_validated() {
    let problem = |version: &str, args| {
        let release = Release::new(version.parse().unwrap());
        let built = Registry::builtin().find(NAME).unwrap().build(&testing::yaml(args), &release);
        built.err().map(|error| error.to_string()).unwrap_or_default()
    };
    assert_eq!(problem("1.34", "filterTimeout: 0s"), "");
    assert_eq!(problem("1.34", "filterTimeout: 10µs"), "");
    assert!(problem("1.34", "filterTimeout: -1s").ends_with("must be zero or positive"));
    assert!(problem("1.34", "filterTimeout: 10é").ends_with("must be a duration such as 10s"));
    assert_eq!(problem("1.34", "bindingTimeout: 1m"), "bindingTimeout: unknown field");
    assert!(problem("1.35", "bindingTimeout: 1m").contains("DRADeviceBindingConditions"));
    assert!(problem("1.36", "bindingTimeout: 500ms").ends_with("must be at least 1 second"));
}
