//! Small clusters with nodes `a` and `b`, a class `gpu` of the driver `d.io`, and a pod `p`.

mod allocation;
mod claims;
mod features;
mod release_1_37;
mod words;

use itertools::Itertools;

use super::NAME;
use crate::{
    cluster::Cluster,
    framework::{Code, Cycle},
    model::device::ResourceClaim,
    testing,
};

const NO_DEVICES: &str = "cannot allocate all claims";

fn cluster(version: &str, objects: &[String]) -> Cluster {
    let base = [
        "{kind: Node, metadata: {name: a, labels: {rack: r1}}, status: {allocatable: {pods: 9}}}",
        "{kind: Node, metadata: {name: b, labels: {rack: r2}}, status: {allocatable: {pods: 9}}}",
        "{kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: \"device.driver == 'd.io'\"}}]}}",
        "{kind: Pod, metadata: {name: p, uid: p}, spec: {resourceClaims: [{name: c, resourceClaimName: c}]}}",
    ];
    testing::cluster(
        version,
        &format!("[{}]", base.into_iter().chain(objects.iter().map(String::as_str)).join(",\n")),
    )
}

fn judge(version: &str, objects: &[String]) -> Cycle {
    testing::judge(&cluster(version, objects), "p", &[(NAME, "{}")])
}

/// A pool's only slice, on the node of the same name.
fn slice(node: &str, devices: &str) -> String {
    part(node, node, 1, &format!("nodeName: {node}, devices: [{devices}]"))
}

/// One of `count` slices of a pool.
fn part(name: &str, pool: &str, count: usize, fields: &str) -> String {
    format!(
        "{{kind: ResourceSlice, metadata: {{name: {name}}}, spec: {{driver: d.io, pool: {{name: {pool}, generation: 1, resourceSliceCount: {count}}}, {fields}}}}}"
    )
}

/// Devices `g0`, `g1`, … with these values of the attribute `n`.
fn numbered(values: impl IntoIterator<Item = usize>) -> String {
    values
        .into_iter()
        .enumerate()
        .map(|(index, n)| {
            format!("{{name: g{index}, attributes: {{n: {{int: {n}}}}}}}").replace("{n:", "{'n':")
        })
        .join(", ")
}

/// A request's fields: the class `gpu`, and a test of the device's attributes unless it is empty.
fn asking(test: &str, more: &str) -> String {
    let selector =
        format!("selectors: [{{cel: {{expression: \"device.attributes['d.io'].{test}\"}}}}], ");
    format!("deviceClassName: gpu, {}{more}", if test.is_empty() { "" } else { &selector })
}

fn exactly(name: &str, test: &str, more: &str) -> String {
    format!("{{name: {name}, exactly: {{{}}}}}", asking(test, more))
}

fn first_available(first: &str, second: &str) -> String {
    format!("{{name: r, firstAvailable: [{{name: one, {first}}}, {{name: two, {second}}}]}}")
}

fn claim(requests: &[String], constraints: &str) -> String {
    format!(
        "{{kind: ResourceClaim, metadata: {{name: c}}, spec: {{devices: {{requests: [{}], constraints: [{constraints}]}}}}}}",
        requests.join(", ")
    )
}

/// The claim `c` with one request `r`.
fn wanting(test: &str, more: &str) -> String {
    claim(&[exactly("r", test, more)], "")
}

/// A claim that holds a device of node `a` for the pod `user`.
fn holding(name: &str, user: &str, result: &str) -> String {
    format!(
        "{{kind: ResourceClaim, metadata: {{name: {name}}}, status: {{reservedFor: [{{resource: pods, name: {user}}}], allocation: {{
            devices: {{results: [{{request: r, driver: d.io, pool: a, {result}}}]}},
            nodeSelector: {{nodeSelectorTerms: [{{matchFields: [{{key: metadata.name, operator: In, values: [a]}}]}}]}}}}}}}}"
    )
}

fn pod(name: &str, spec: &str, status: &str) -> String {
    format!(
        "{{kind: Pod, metadata: {{name: {name}, uid: {name}}}, spec: {{{spec}}}, status: {{{status}}}}}"
    )
}

impl Cycle {
    fn verdict(&self, node: &str) -> (Code, String) {
        (self.cell(NAME, node).code(), self.cell(NAME, node).message())
    }

    fn reason(&self, node: &str) -> String {
        self.verdict(node).1
    }

    fn after(&self) -> Cluster {
        let mut cluster = self.cluster.clone();
        self.binding.changes.iter().for_each(|change| cluster.apply(change.clone()));
        cluster
    }

    /// What the pod's claims hold once it is placed, as `request=device`.
    fn taken(&self) -> String {
        let after = self.after();
        let own = after
            .all::<ResourceClaim>()
            .filter(|claim| claim.status.reserved_for.iter().any(|it| it.is(&self.pod)));
        own.flat_map(|claim| claim.results())
            .map(|it| format!("{}={}", it.request, it.device))
            .join(" ")
    }
}
