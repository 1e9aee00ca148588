//! Built-in plugins, written again against the public API alone, give the same answers.
//!
//! `whynode::run` takes the process's own arguments, so this program starts itself as whynode.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::Path,
    process::{Command, ExitCode},
};

use serde_json::Value;
use whynode::{
    Context, HostPort, Kind, NoArgs, NodeInfo, Plugin, Point, PreFilter, Registration, Registry,
    Status,
};

const ROLE: &str = "WHYNODE_TEST_PLUGINS";

/// A filter plugin that is one function.
struct PreFilterFn(for<'a> fn(Context<'a>) -> Result<PreFilter<'a>, Status>);

impl Plugin for PreFilterFn {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        self.0(cx).unwrap_or_else(PreFilter::from)
    }
}

fn filter(
    name: &str,
    pre_filter: for<'a> fn(Context<'a>) -> Result<PreFilter<'a>, Status>,
) -> Registration {
    Registration::new(name, move |_: NoArgs| Ok(PreFilterFn(pre_filter)))
        .at([Point::PreFilter, Point::Filter])
}

fn node_ports(cx: Context<'_>) -> Result<PreFilter<'_>, Status> {
    let wanted: Vec<_> = cx.host_ports().collect();
    if wanted.is_empty() {
        return Err(Status::SKIP);
    }
    let clash = |a: &HostPort<'_>, b: &HostPort<'_>| {
        (a.port, a.protocol) == (b.port, b.protocol)
            && (a.ip == b.ip || [a.ip, b.ip].contains(&"0.0.0.0"))
    };
    Ok(PreFilter::filter(move |node: &NodeInfo| {
        if node.host_ports().any(|held| wanted.iter().any(|it| clash(it, &held))) {
            return Status::unschedulable(
                "node(s) didn't have free ports for the requested pod ports",
            );
        }
        Status::SUCCESS
    }))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The volume of a claim. `None` if the claim waits for its pod.
fn volume_of(cx: Context<'_>, name: &str) -> Result<Option<Value>, Status> {
    let find = |kind, namespace, noun, name: &str| {
        let found = cx.cluster.decode::<Value>(kind, namespace, name)?;
        found.ok_or_else(|| Status::unresolvable(format!("{noun} {name:?} not found")))
    };
    let claim =
        find(Kind::PersistentVolumeClaim, cx.pod.namespace(), "persistentvolumeclaim", name)?;
    if let Some(volume) = claim["spec"]["volumeName"].as_str() {
        return find(Kind::PersistentVolume, "", "persistentvolume", volume).map(Some);
    }
    let annotated = claim["metadata"]["annotations"][BETA_CLASS].as_str();
    let class = annotated.unwrap_or(text(&claim["spec"]["storageClassName"]));
    if class.is_empty() {
        return Err(Status::unresolvable(
            "PersistentVolumeClaim had no pv name and storageClass name",
        ));
    }
    let class = find(Kind::StorageClass, "", "storageclass.storage.k8s.io", class)?;
    match text(&class["volumeBindingMode"]) {
        "WaitForFirstConsumer" => Ok(None),
        _ => Err(Status::unresolvable("PersistentVolume had no name")),
    }
}

const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
const TOPOLOGY_KEYS: [&str; 4] = [
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
];

fn volume_zone(cx: Context<'_>) -> Result<PreFilter<'_>, Status> {
    let (pod, mut labels) = (cx.pod.decode::<Value>()?, Vec::new());
    let volumes = pod["spec"]["volumes"].as_array().into_iter().flatten();
    for claim in volumes.filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str()) {
        let volume = volume_of(cx, claim)?.unwrap_or_default();
        for (index, key) in TOPOLOGY_KEYS.into_iter().enumerate() {
            let values = text(&volume["metadata"]["labels"][key]).split("__");
            let values: Vec<_> = values.map(|it| it.trim().to_owned()).collect();
            if !values.iter().any(String::is_empty) {
                labels.push((key, TOPOLOGY_KEYS[2 + index % 2], values));
            }
        }
    }
    if labels.is_empty() {
        return Err(Status::SKIP);
    }
    Ok(PreFilter::filter(move |node: &NodeInfo| {
        let holds = |(key, stable_key, values): &(&str, &str, Vec<String>)| {
            let own = node.label(key).or(node.label(stable_key));
            values.iter().any(|it| Some(it.as_str()) == own)
        };
        if labels.iter().all(holds) || TOPOLOGY_KEYS.iter().all(|key| node.label(key).is_none()) {
            return Status::SUCCESS;
        }
        Status::unresolvable("node(s) had no available volume zone")
    }))
}

/// Fails unless the indexes of placed pods, the objects and the nodes tell the same story.
fn audit(cx: Context<'_>) -> Result<PreFilter<'_>, Status> {
    let pods = cx.cluster.decode_all::<Value>(Kind::Pod)?;
    let placed = || pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string());
    let (mut listed, mut grouped) = (BTreeMap::new(), BTreeMap::new());
    for pod in placed() {
        *listed.entry(text(&pod["spec"]["nodeName"])).or_insert(0) += 1;
        for volume in pod["spec"]["volumes"].as_array().into_iter().flatten() {
            if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
                let mut users =
                    cx.cluster.placed_with_claim(text(&pod["metadata"]["namespace"]), claim);
                assert!(users.any(|it| it.name() == pod["metadata"]["name"]));
            }
        }
    }
    for namespace in BTreeSet::from_iter(placed().map(|pod| text(&pod["metadata"]["namespace"]))) {
        for (node, count, _) in cx.cluster.placed_by_labels(namespace).flat_map(|it| it.per_node())
        {
            *grouped.entry(node).or_insert(0) += count;
        }
    }
    assert_eq!(grouped, listed);
    for group in cx.cluster.placed_by_affinity() {
        assert!(group.sample().decode::<Value>()?["spec"]["affinity"].is_object());
    }
    for node in cx.cluster.nodes() {
        assert_eq!(node.decode::<Value>()?["metadata"]["name"], node.name());
    }
    assert_eq!((cx.minor_version(), cx.feature_gate("Absent")), (34, None));
    assert_eq!(cx.feature_gate("PodLevelResources"), Some(true));
    Err(Status::unresolvable("audited"))
}

fn rewritten() -> Registry {
    let mut registry = Registry::builtin();
    registry.replace(filter("NodePorts", node_ports).reads([Kind::Pod])).unwrap();
    let kinds = [Kind::PersistentVolumeClaim, Kind::PersistentVolume, Kind::StorageClass];
    let zone = filter("VolumeZone", volume_zone).reads(kinds).reads_annotations([BETA_CLASS]);
    registry.replace(zone).unwrap();
    registry.register(filter("Audit", audit).reads([Kind::Pod])).unwrap();
    registry
}

/// Each pending pod's outcome, with kube-scheduler's message and every filter's verdict on every node.
fn answers(role: &str, flags: &[&str]) -> Vec<Value> {
    let mut whynode = Command::new(env::current_exe().unwrap());
    whynode.env_clear().env(ROLE, role).env("HOME", env!("CARGO_MANIFEST_DIR"));
    let output =
        whynode.args(["explain", "-o", "json", "--top", "all"]).args(flags).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{flags:?}: {}", String::from_utf8_lossy(&output.stderr)));
    let answer = |pod: &Value| {
        let nodes = pod["nodes"].as_array().into_iter().flatten();
        let nodes: BTreeMap<_, _> = nodes.map(|it| (text(&it["name"]), &it["filters"])).collect();
        serde_json::json!([pod["pod"], pod["outcome"], pod["message"], pod["best"], nodes])
    };
    report["pods"].as_array().unwrap().iter().map(answer).collect()
}

fn main() -> ExitCode {
    match env::var(ROLE).as_deref() {
        Ok("builtin") => return whynode::run(Registry::builtin()),
        Ok(_) => return whynode::run(rewritten()),
        Err(_) => {}
    }
    let mut seen = String::new();
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let cases = fs::read_dir(tests.join("cases")).unwrap();
    let cases = cases.map(|case| case.unwrap().path().join("input.yaml"));
    for input in cases.chain([tests.join("fixtures/zoned-volumes.yaml")]) {
        let flags = ["--from", input.to_str().unwrap()];
        let expected = answers("builtin", &flags);
        assert_eq!(answers("rewritten", &flags), expected, "{flags:?}");
        seen += &Value::from(expected).to_string();
    }
    for reason in ["didn't have free ports", "had no available volume zone"] {
        assert!(seen.contains(reason), "no case is rejected with {reason:?}");
    }
    let audited = answers("rewritten", &["--demo", "--kube-version", "1.34", "--enable", "Audit"]);
    assert!(Value::from(audited).to_string().contains("audited"));
    println!("the rewritten plugins agree with the built-in ones");
    ExitCode::SUCCESS
}
