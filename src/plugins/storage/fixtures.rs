//! Objects for the storage tests, each one line of a YAML list.

use crate::framework::{Code, Cycle, Detail, Evidence};

pub const ZONE: &str = "topology.kubernetes.io/zone";

/// `n1` and `n2` in zones `a` and `b`, a CSI class `disk` and a class `local` without a provisioner.
pub const BASE: &str = "
- {kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: a}}}
- {kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2, topology.kubernetes.io/zone: b}}}
- {kind: StorageClass, metadata: {name: disk}, provisioner: csi.example.com, volumeBindingMode: WaitForFirstConsumer}
- {kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
";

/// With no `node`, a pending one.
pub fn pod_with(name: &str, node: &str, volumes: &str) -> String {
    format!(
        "- {{kind: Pod, metadata: {{name: {name}, uid: {name}}}, spec: {{nodeName: '{node}', volumes: [{volumes}]}}}}\n"
    )
}

pub fn pod(name: &str, node: &str, claims: &[&str]) -> String {
    let volumes: Vec<_> = claims
        .iter()
        .map(|it| format!("{{name: {it}, persistentVolumeClaim: {{claimName: {it}}}}}"))
        .collect();
    pod_with(name, node, &volumes.join(", "))
}

/// `meta` and `spec` are further fields.
pub fn claim(name: &str, class: &str, size: &str, meta: &str, spec: &str) -> String {
    format!(
        "- {{kind: PersistentVolumeClaim, metadata: {{name: {name}, uid: {name}, {meta}}}, \
         spec: {{storageClassName: '{class}', resources: {{requests: {{storage: {size}}}}}, {spec}}}}}\n"
    )
}

/// A claim, and its volume `pv-<name>` with these labels and this spec.
pub fn bound(name: &str, labels: &str, spec: &str) -> String {
    let done = "annotations: {pv.kubernetes.io/bind-completed: 'yes'}";
    claim(name, "disk", "1Gi", done, &format!("volumeName: pv-{name}"))
        + &format!(
            "- {{kind: PersistentVolume, metadata: {{name: pv-{name}, labels: {{{labels}}}}}, spec: {{{spec}}}}}\n"
        )
}

pub fn affinity(key: &str, values: &str) -> String {
    format!(
        "nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {key}, operator: In, values: [{values}]}}]}}]}}}}"
    )
}

/// An Available volume of class `local`.
pub fn local(name: &str, node: &str, size: &str, spec: &str) -> String {
    let affinity = affinity("kubernetes.io/hostname", node);
    format!(
        "- {{kind: PersistentVolume, metadata: {{name: {name}}}, status: {{phase: Available}}, \
         spec: {{storageClassName: local, capacity: {{storage: {size}}}, {affinity}, {spec}}}}}\n"
    )
}

pub fn cluster(version: &str, parts: &[&str]) -> crate::cluster::Cluster {
    crate::testing::cluster(version, &format!("{BASE}{}", parts.concat()))
}

pub fn with_gate(cluster: &crate::cluster::Cluster, setting: &str) -> crate::cluster::Cluster {
    cluster.with_release(cluster.release().with(setting.parse().unwrap()).unwrap())
}

pub fn verdict(cycle: &Cycle, plugin: &str, node: &str) -> (Code, String) {
    let status = cycle.cell(plugin, node);
    (status.code(), status.message())
}

pub fn facts(evidence: &Evidence, wanted: &str) -> Vec<String> {
    let texts = evidence.lines.iter().filter_map(|line| match line {
        Detail::Fact { label, text, .. } if label == wanted => Some(text.clone()),
        _ => None,
    });
    texts.collect()
}
