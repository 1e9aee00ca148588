mod checks;
mod proofs;
mod templates;

use std::sync::Arc;

use itertools::Itertools;

use super::{Audit, AuditOptions, finding::Proof};
use crate::{
    framework::{Outcome, Registry},
    insight::Verdict,
    scenario::{Choices, Placing, Scenario, Scope},
    source::{ClusterData, Origin},
    testing,
};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// A node of the pool `main`. `more` are further fields of its `spec`.
fn node(name: &str, zone: &str, cpu: usize, more: &str) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}, labels: {{pool: main, {HOST}: {name}, {ZONE}: {zone}}}}}, \
         spec: {{{more}}}, status: {{allocatable: {{cpu: {cpu}, memory: 64Gi, pods: 20}}}}}}\n"
    )
}

/// `a`, `b` and `c`, each in its own zone.
fn three_nodes(cpu: usize) -> String {
    [("a", "east"), ("b", "west"), ("c", "north")]
        .map(|(name, zone)| node(name, zone, cpu, ""))
        .concat()
}

/// A workload with a ready pod of one cpu on each of `nodes`. `pod` and `spec` are further fields,
/// and `#` in `pod` stands for the pod's number.
fn workload(kind: &str, name: &str, nodes: &str, pod: &str, spec: &str) -> String {
    let main = "containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}],";
    let pod = format!("{}{pod}", if pod.contains("containers") { "" } else { main });
    let (owner, revision) = match kind {
        "Deployment" => (format!("kind: ReplicaSet, name: {name}-v1"), "pod-template-hash"),
        _ => (format!("kind: {kind}, name: {name}"), "controller-revision-hash"),
    };
    let pods = nodes.split_whitespace().enumerate().map(|(number, node)| {
        format!(
            "- {{kind: Pod, metadata: {{name: {name}-{number}, labels: {{app: {name}, {revision}: v1}}, \
             ownerReferences: [{{apiVersion: apps/v1, {owner}, controller: true}}]}}, spec: {{nodeName: {node}, {}}}, \
             status: {{phase: Running, conditions: [{{type: Ready, status: 'True'}}]}}}}\n",
            pod.replace('#', &number.to_string())
        )
    });
    let (replicas, template) =
        (nodes.split_whitespace().count(), if pod.contains('#') { main } else { &pod });
    format!(
        "- {{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{replicas: {replicas}, \
         selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}, \
         spec: {{{template}}}}}, {spec}}}}}\n{}",
        pods.format("")
    )
}

fn deployment(name: &str, nodes: &str, pod: &str) -> String {
    workload("Deployment", name, nodes, pod, "")
}

fn apart(name: &str, key: &str) -> String {
    format!(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: \
         [{{topologyKey: {key}, labelSelector: {{matchLabels: {{app: {name}}}}}}}]}}}}"
    )
}

fn spread(name: &str, key: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {key}, whenUnsatisfiable: DoNotSchedule, \
         labelSelector: {{matchLabels: {{app: {name}}}}}}}]"
    )
}

fn budget(name: &str, app: &str, rule: &str) -> String {
    format!(
        "- {{kind: PodDisruptionBudget, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: {{app: {app}}}}}, {rule}}}}}\n"
    )
}

/// A bound ReadWriteOnce claim, whose volume reaches the nodes with this label.
fn volume(claim: &str, key: &str, value: &str) -> String {
    format!(
        "- {{kind: PersistentVolumeClaim, metadata: {{name: {claim}, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}}, \
         spec: {{accessModes: [ReadWriteOnce], volumeName: {claim}}}, status: {{phase: Bound}}}}\n\
         - {{kind: PersistentVolume, metadata: {{name: {claim}}}, spec: {{accessModes: [ReadWriteOnce], \
         csi: {{driver: disk, volumeHandle: {claim}}}, nodeAffinity: {{required: {{nodeSelectorTerms: \
         [{{matchExpressions: [{{key: {key}, operator: In, values: [{value}]}}]}}]}}}}}}}}\n"
    )
}

/// A StatefulSet whose pods each mount the claim `data-NAME-NUMBER`.
fn database(name: &str, nodes: &str) -> String {
    let mount =
        format!("volumes: [{{name: data, persistentVolumeClaim: {{claimName: data-{name}-#}}}}]");
    workload("StatefulSet", name, nodes, &mount, "volumeClaimTemplates: [{metadata: {name: data}}]")
}

fn scenario(objects: &str) -> Scenario {
    let cluster = testing::cluster("1.34.3", objects);
    let (version, origin) =
        (Some(cluster.release().version()), Origin::Files("cluster.yaml".into()));
    let data =
        ClusterData { cluster, origin, version, taken: None, config: None, caveats: Vec::new() };
    Choices::new(Arc::new(Registry::builtin())).scenario(&data).unwrap()
}

struct Audited {
    scenario: Scenario,
    audit: Audit,
}

fn audit(objects: &[String]) -> Audited {
    audit_with(objects, &AuditOptions::new(Scope::default()))
}

/// It also holds each finding to its what-if.
fn audit_with(objects: &[String], options: &AuditOptions) -> Audited {
    let scenario = scenario(&objects.concat());
    let audit = Audit::of(&scenario, options);
    for finding in &audit.findings {
        if let Proof::WhatIf(what_ifs) = &finding.proof {
            let outcome = scenario.trying(what_ifs, Placing::Scored).unwrap().what_if.outcome();
            assert_eq!(outcome.map(Verdict::from), Some(Verdict::Stuck), "{}", finding.summary);
        }
    }
    Audited { scenario, audit }
}

impl Audited {
    /// `check object cause`, in their order.
    fn lines(&self) -> Vec<String> {
        assert_eq!(self.audit.unjudged, []);
        let findings = self.audit.findings.iter();
        findings.map(|it| format!("{} {} {}", it.check, it.object, it.cause.code())).collect()
    }

    fn of(&self, check: &str) -> Vec<String> {
        self.lines()
            .iter()
            .filter_map(|it| Some(it.strip_prefix(check)?.trim().to_owned()))
            .collect()
    }

    fn first(&self, check: &str) -> &super::Finding {
        self.audit.findings.iter().find(|it| it.check.to_string() == check).unwrap()
    }

    fn fixes(&self, check: &str) -> Vec<String> {
        self.first(check).fixes(&self.scenario).into_iter().map(|it| it.summary).collect()
    }
}
