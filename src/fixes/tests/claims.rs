//! Fixes for a claim that has no volume or device yet.

use serde_json::json;

use super::{asking, commands, first_patch, fixes, node, object, owned_by, summaries};
use crate::fixes::Fix;

fn for_claim(spec: &str, volumes: &[String]) -> Vec<Fix> {
    fixes(&[&with_claim(spec), volumes].concat())
}

fn with_claim(spec: &str) -> [String; 5] {
    let mounts = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
    let class = |name, provisioner| {
        format!(
            "- {{kind: StorageClass, metadata: {{name: {name}}}, provisioner: {provisioner}, \
             volumeBindingMode: WaitForFirstConsumer}}\n"
        )
    };
    let spec = format!("resources: {{requests: {{storage: 100Gi}}}}, {spec}");
    [
        node("a", 4, ""),
        class("standard", "csi.example.com"),
        class("local", "kubernetes.io/no-provisioner"),
        object("PersistentVolumeClaim", "data", "", &spec),
        object("Pod", "p", "", &format!("{mounts}, {}", asking("1"))),
    ]
}

fn free_volume(size: &str, zone: &str) -> String {
    format!(
        "- {{kind: PersistentVolume, metadata: {{name: disk, labels: {{topology.kubernetes.io/zone: {zone}}}}}, \
         spec: {{storageClassName: local, capacity: {{storage: {size}}}}}, status: {{phase: Available}}}}\n"
    )
}

#[test]
fn a_claim_gets_the_class_that_was_meant_unless_it_has_a_volume() {
    let found = for_claim("storageClassName: standrad", &[]);
    assert_eq!(summaries(&found), ["Give claim data the class standard in place of standrad"]);
    assert_eq!(first_patch(&found[0]), json!({"spec": {"storageClassName": "standard"}}));
    assert!(commands(&found[0])[0].contains("wait persistentvolumeclaim/data"));
    assert_eq!(for_claim("storageClassName: standrad, volumeName: old", &[]), []);
}

#[test]
fn the_claim_of_a_stateful_set_is_changed_in_its_template() {
    let mut objects =
        with_claim("storageClassName: standrad").map(|it| it.replace(": data", ": data-p"));
    objects[4] =
        objects[4].replace("name: p,", &format!("name: p, {}", owned_by("StatefulSet", "db")));
    let fix = fixes(&objects).remove(0);
    assert!(commands(&fix).is_empty() && fix.steps[0].summary.contains("volumeClaimTemplates"));
}

#[test]
fn a_claim_takes_the_size_of_a_free_volume_that_is_nearly_large_enough() {
    let with = |size| for_claim("storageClassName: local", &[free_volume(size, "a")]);
    assert_eq!(
        summaries(&with("100G")),
        ["Lower claim data from 100Gi to 100G, which volume disk has"]
    );
    assert_eq!(with("50Gi"), []);
}

#[test]
fn a_claim_takes_the_zone_of_a_free_volume() {
    let spec = "storageClassName: local, selector: {matchLabels: {topology.kubernetes.io/zone: b}}";
    assert_eq!(
        summaries(&for_claim(spec, &[free_volume("100Gi", "a")])),
        ["Let claim data select topology.kubernetes.io/zone=a in place of b"]
    );
}

#[test]
fn a_device_selector_is_respelt_as_the_devices_spell_it() {
    let selecting = |model: &str| {
        let selector = format!("device.attributes['gpu.io'].model == '{model}'");
        let request = format!(
            "{{name: r, exactly: {{deviceClassName: gpu, selectors: [{{cel: {{expression: \"{selector}\"}}}}]}}}}"
        );
        let slice = "driver: gpu.io, nodeName: a, pool: {name: a, resourceSliceCount: 1}, \
            devices: [{name: d, attributes: {model: {string: A100}}}]";
        let claims = "resourceClaims: [{name: c, resourceClaimName: c}]";
        fixes(&[
            node("a", 4, ""),
            object("DeviceClass", "gpu", "", ""),
            object("ResourceSlice", "s", "", slice),
            object("ResourceClaim", "c", "", &format!("devices: {{requests: [{request}]}}")),
            object("Pod", "p", "", &format!("{claims}, {}", asking("1"))),
        ])
    };
    assert_eq!(summaries(&selecting("a100")), [r#"Let claim c select "A100" in place of "a100""#]);
    assert_eq!(selecting("H100"), []);
}
