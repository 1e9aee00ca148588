use itertools::Itertools;
use serde_json::Value;

use super::*;
use crate::{
    model::{Node, Pod, device::DeviceClass, storage::PersistentVolumeClaim},
    source::Origin,
    testing::cluster,
};

const AVOID_PODS: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

fn redacted(objects: &str) -> Redacted {
    let cluster = cluster("1.34", objects);
    let data = ClusterData {
        cluster,
        origin: Origin::Demo,
        version: None,
        taken: None,
        config: None,
        caveats: Vec::new(),
    };
    redact(&data, &Wanted { annotations: [AVOID_PODS].into(), ..Wanted::default() }).unwrap()
}

fn only<T: crate::model::Typed + Clone + 'static>(redacted: &Redacted) -> T {
    T::clone(redacted.data.cluster.all::<T>().exactly_one().ok().unwrap())
}

#[test]
fn nothing_private_is_left() {
    let result = redacted(
        "
- {kind: Node, metadata: {name: acme-1, labels: {acme.io/acme: acme, node-role.kubernetes.io/acme: '', cost: '4711'}},
   spec: {taints: [{key: acme, value: acme, effect: NoSchedule}]},
   status: {allocatable: {acme.io/chip: 1}, images: [{names: [acme.io/app:acme]}], nodeInfo: {kubeletVersion: v1.34.1-acme}}}
- {kind: Pod, metadata: {name: acme, namespace: acme, ownerReferences: [{apiVersion: acme.io/v1, kind: Acme, name: acme}]},
   spec: {schedulerName: acme, nodeSelector: {type: acme, reason: acme}, containers: [{name: acme, ports: [{hostIP: 10.47.11.1}]}]},
   status: {conditions: [{type: PodScheduled, status: 'False', message: acme}]}}
- {kind: Deployment, metadata: {name: d}, spec: {strategy: {rollingUpdate: {maxSurge: acme}},
   template: {metadata: {annotations: {acme.io/acme: '{\"acme\": 4711}'}}}}}
- {kind: Event, metadata: {name: e}, message: acme}
- {kind: PodDisruptionBudget, metadata: {name: b}, status: {disruptedPods: {acme: '2025-03-01T09:00:00Z'}}}
- {kind: DeviceClass, metadata: {name: c}, spec: {selectors: [{cel: {expression: \"device.attributes['acme'].acme == 'acme' // acme\"}}]}}",
    );
    let text =
        result.data.cluster.objects().map(|it| serde_json::to_string(it).unwrap()).join("\n");
    for private in ["acme", "4711", "10.47"] {
        assert!(!text.to_lowercase().contains(private), "{text}");
    }
    assert_eq!(result.kept, [""; 0]);
}

#[test]
fn an_annotation_that_is_read_keeps_its_key_and_the_fields_that_are_read() {
    let result = redacted(&format!(
        r#"[{{kind: Node, metadata: {{name: a, annotations: {{{AVOID_PODS}:
            '{{"preferAvoidPods": [{{"kind": "ReplicaSet", "uid": "a"}}], "b": "a"}}'}}}}}}]"#
    ));
    let node = only::<Node>(&result);
    assert_eq!(
        serde_json::from_str::<Value>(node.metadata.annotation(AVOID_PODS).unwrap()).unwrap(),
        serde_json::json!({"preferAvoidPods": [{"kind": "ReplicaSet", "uid": "x0x"}], "x1x": "x0x"})
    );
}

#[test]
fn names_keep_their_order_and_last_digit() {
    let result = redacted(
        "[{kind: Node, metadata: {name: b-10}, status: {capacity: {cpu: 1}}},
          {kind: Node, metadata: {name: b-9}, status: {capacity: {cpu: 2}}},
          {kind: Node, metadata: {name: memory}, status: {capacity: {cpu: 3}}}]",
    );
    let nodes = result.data.cluster.all::<Node>();
    assert_eq!(
        nodes.map(|node| format!("{} {}", node.metadata.name, node.status.capacity)).collect_vec(),
        ["x0x0 cpu=1", "x1x9 cpu=2", "x2x cpu=3"]
    );
}

#[test]
fn an_ephemeral_claim_is_still_named_after_its_pod_and_volume() {
    let result = redacted(
        "[{kind: Pod, metadata: {name: web}, spec: {volumes: [{name: data, ephemeral: {}}]}},
          {kind: PersistentVolumeClaim, metadata: {name: web-data}}]",
    );
    let (pod, claim) = (only::<Pod>(&result), only::<PersistentVolumeClaim>(&result));
    assert_eq!(
        claim.metadata.name.as_str(),
        format!("{}-{}", pod.name(), pod.spec.volumes[0].name)
    );
}

#[test]
fn an_untagged_image_still_means_latest() {
    let result = redacted(
        "[{kind: Pod, metadata: {name: p}, spec: {containers: [{image: 'r:5000/a'}, {image: 'r:5000/a:latest'}, {image: 'a:1'}]}}]",
    );
    let images =
        only::<Pod>(&result).spec.containers.iter().map(|it| it.image.to_string()).collect_vec();
    assert_eq!(images, ["x3x", "x3x:latest", "x0x1:tag"]);
}

#[test]
fn only_text_that_a_rule_looks_inside_is_kept_and_it_is_reported() {
    let result = redacted(
        r#"
- {kind: Node, metadata: {name: node, labels: {generation: '12', cost: '4711'}}}
- {kind: Pod, metadata: {name: p}, spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
    {nodeSelectorTerms: [{matchExpressions: [{key: generation, operator: Gt, values: ['4']}]}]}}}}}
- {kind: ResourceSlice, metadata: {name: s}, spec: {driver: d.io, devices: [{attributes: {model: {string: a100}, serial: {string: s77}}}]}}
- {kind: DeviceClass, metadata: {name: c}, spec: {selectors: [{cel: {expression:
    "device.attributes['d.io'].model.startsWith('a') && device.capacity['d.io'].memory == quantity('4Gi')"}}]}}"#,
    );
    assert_eq!(result.kept, ["12", "4", "a", "a100"]);
    assert_eq!(
        only::<DeviceClass>(&result).spec.selectors[0].cel.expression,
        r#"device.attributes["x03x"].x06x.startsWith('a') && device.capacity["x03x"].memory == quantity('4Gi')"#
    );
}

#[test]
fn the_names_inside_a_quotas_keys_match_the_objects_that_they_name() {
    let result = redacted(
        "
- {kind: StorageClass, metadata: {name: a}}
- {kind: Node, metadata: {name: a}, status: {capacity: {b.io/c: 1}}}
- kind: ResourceQuota
  metadata: {name: a}
  status: {used: {a.storageclass.storage.k8s.io/requests.storage: 1, requests.b.io/c: 2, limits.cpu: 3,
    requests.nvidia.com/gpu: 4, count/deployments.apps: 5, count/c: 6, services: 7}}",
    );
    assert_eq!(only::<crate::model::storage::StorageClass>(&result).metadata.name, "x0x");
    assert_eq!(only::<Node>(&result).status.capacity.to_string(), "x1x/x2x=1");
    assert_eq!(
        only::<crate::model::quota::ResourceQuota>(&result).status.used.to_string(),
        "count/deployments.apps=5,count/x2x=6,limits.cpu=3,requests.nvidia.com/gpu=4,\
         requests.x1x/x2x=2,services=7,x0x.storageclass.storage.k8s.io/requests.storage=1"
    );
}
