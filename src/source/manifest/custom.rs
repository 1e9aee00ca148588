//! Finds the pod templates and replica counts in custom resources.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    cluster::Controller,
    controlplane::workload::CustomWorkload,
    model::{
        Key, Kind, Text, edit,
        workload::{CountOrShare, PodTemplate, RollingUpdate, WorkloadSpec},
    },
};

/// Fields that multiply the pods of the templates beneath them.
const COUNTS: [&str; 5] = ["replicas", "parallelism", "count", "instances", "numOfHosts"];
/// The groups of custom resources that make no pods, whatever fields they have.
const GROUPS_WITHOUT_PODS: &[&str] = &[
    "bitnami.com",
    "cloud.google.com",
    "networking.gke.io",
    "elbv2.k8s.aws",
    "konghq.com",
    "linkerd.io",
    "projectcalico.org",
    "projectcontour.io",
    "secrets-store.csi.x-k8s.io",
    "security.openshift.io",
    "traefik.containo.us",
    "cert-manager.io",
    "external-secrets.io",
    "gatekeeper.sh",
    "istio.io",
    "karpenter.sh",
    "kueue.x-k8s.io",
    "kyverno.io",
    "cilium.io",
    "traefik.io",
    "route.openshift.io",
];

/// The same for single kinds, in groups whose other kinds make pods.
const KINDS_WITHOUT_PODS: [(&str, &[&str]); 2] = [
    (
        "monitoring.coreos.com",
        &[
            "AlertmanagerConfig",
            "PodMonitor",
            "Probe",
            "PrometheusRule",
            "ScrapeConfig",
            "ServiceMonitor",
        ],
    ),
    ("keda.sh", &["ClusterTriggerAuthentication", "ScaledObject", "TriggerAuthentication"]),
];

/// What a resource of a kind that whynode does not read comes to.
pub enum Reading<'a> {
    /// Each with its template as it was written, or null if that is another workload's.
    Workloads(Vec<(CustomWorkload, &'a Value)>),
    /// It has no pod template, and an operator may make pods for it.
    Unknown,
    NoPods,
}

/// A pod template, wherever it was found.
struct Part<'a> {
    name: &'a str,
    template: &'a Value,
    /// `None` if nothing above it gives a number.
    count: Option<i64>,
}

pub fn read<'a>(resource: &Controller, object: &'a Value) -> Reading<'a> {
    let (group, spec) = (resource.group.as_str(), &object["spec"]);
    let is_under = |parent: &str| group == parent || group.ends_with(&format!(".{parent}"));
    let is_listed =
        |(own, kinds): &(&str, &[&str])| *own == group && kinds.contains(&resource.kind.as_str());
    if !group.contains('.')
        || is_under("k8s.io")
        || GROUPS_WITHOUT_PODS.iter().copied().any(is_under)
        || KINDS_WITHOUT_PODS.iter().any(is_listed)
    {
        return Reading::NoPods;
    }
    let mut parts = Vec::new();
    find_parts(spec, "", None, &mut parts);
    let mut base = CustomWorkload {
        resource: resource.clone(),
        part: Text::EMPTY,
        like: None,
        spec: WorkloadSpec::default(),
        template_from: None,
        name_label: None,
        is_complete: true,
    };
    match (group, resource.kind.as_str()) {
        ("argoproj.io", "Rollout") => {
            base.like = Some(Kind::Deployment);
            let (canary, target) = (&spec["strategy"]["canary"], &spec["workloadRef"]);
            // These keep every old pod until all the new ones run.
            let keeps_all = spec["strategy"]["blueGreen"].is_object()
                || canary["trafficRouting"].is_object() && canary["dynamicStableScale"] != true;
            base.spec.strategy.rolling_update = match keeps_all {
                true => surge_and_unavailable("100%", "0%", &Value::Null),
                false => surge_and_unavailable("25%", "25%", canary),
            };
            let kind = target["kind"].as_str().and_then(Kind::named);
            if let Some((kind, name)) = kind.zip(target["name"].as_str()) {
                let key = Key::new(&resource.key.namespace, &name.into());
                base.template_from = Some(Controller::new(kind, key));
                parts = vec![Part {
                    name: "",
                    template: &Value::Null,
                    count: spec["replicas"].as_i64(),
                }];
            }
        }
        ("apps.kruise.io", "CloneSet") => {
            base.like = Some(Kind::Deployment);
            base.spec.strategy.rolling_update =
                surge_and_unavailable("0%", "20%", &spec["updateStrategy"]);
        }
        ("apps.kruise.io", kind @ ("StatefulSet" | "DaemonSet" | "BroadcastJob")) => {
            base.like = Kind::named(kind).or(Some(Kind::DaemonSet));
            base.spec = WorkloadSpec::deserialize(spec).unwrap_or_default();
        }
        ("leaderworkerset.x-k8s.io", "LeaderWorkerSet") => {
            base.name_label = Some("leaderworkerset.sigs.k8s.io/name");
            let size = spec["leaderWorkerTemplate"]["size"].as_i64().unwrap_or(1);
            let leaders = i64::from(parts.iter().any(|part| part.name == "leader"));
            for part in parts.iter_mut().filter(|part| part.name != "leader") {
                part.count =
                    Some(part.count.unwrap_or(1).saturating_mul(size.saturating_sub(leaders)));
            }
        }
        ("jobset.x-k8s.io", "JobSet") => base.name_label = Some("jobset.sigs.k8s.io/jobset-name"),
        // An operator may fill in an image and whatever else it likes.
        _ => {
            base.is_complete =
                parts.iter().any(|it| it.count.is_some()) && parts.iter().all(has_images)
        }
    }
    // These controllers add pod affinity for it.
    base.is_complete &= !has_field(object, &|key| key.ends_with("/exclusive-topology"));
    let workloads = parts.iter().map(|part| {
        let mut workload = base.clone();
        let template = Option::<PodTemplate>::deserialize(part.template).ok()?;
        workload.spec.template = template.unwrap_or_default();
        workload.spec.replicas = Some(i32::try_from(part.count.unwrap_or(1)).unwrap_or(i32::MAX));
        workload.part = if parts.len() > 1 { part.name.to_lowercase().into() } else { Text::EMPTY };
        if let Some(key) = base.name_label {
            let labels = &mut workload.spec.template.metadata.labels;
            edit(labels, |labels| labels.insert(key.into(), resource.key.name.clone()));
        }
        Some((workload, part.template))
    });
    match workloads.collect::<Option<Vec<_>>>() {
        Some(workloads) if !workloads.is_empty() => Reading::Workloads(workloads),
        _ => Reading::Unknown,
    }
}

/// `name` and `count` are those of the nearest objects above that give any.
fn find_parts<'a>(value: &'a Value, name: &'a str, count: Option<i64>, parts: &mut Vec<Part<'a>>) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| find_parts(it, name, count, parts)),
        Value::Object(_) if value["spec"]["containers"].is_array() => {
            parts.push(Part { name, template: value, count });
        }
        Value::Object(fields) => {
            let most = value["completions"].as_i64().unwrap_or(i64::MAX);
            let own = COUNTS.iter().filter_map(|key| value[key].as_i64()).map(|it| it.min(most));
            let count = own.chain(count).reduce(i64::saturating_mul);
            let name = value["name"].as_str().or(value["groupName"].as_str()).unwrap_or(name);
            for (key, child) in fields {
                let name = match key.as_str() {
                    "spec" | "template" | "podTemplate" => name,
                    key => ["Template", "GroupSpec"]
                        .iter()
                        .find_map(|it| key.strip_suffix(it))
                        .unwrap_or(key),
                };
                find_parts(child, name, count, parts);
            }
        }
        _ => {}
    }
}

fn has_images(part: &Part<'_>) -> bool {
    let containers = part.template["spec"]["containers"].as_array();
    containers.is_some_and(|all| !all.is_empty() && all.iter().all(|it| it["image"].is_string()))
}

fn has_field(value: &Value, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|it| has_field(it, is_wanted)),
        Value::Object(fields) => {
            fields.iter().any(|(key, it)| is_wanted(key) || has_field(it, is_wanted))
        }
        _ => false,
    }
}

/// As `written` has them, or else these defaults.
fn surge_and_unavailable(surge: &str, unavailable: &str, written: &Value) -> RollingUpdate {
    let read = |key: &str, default: &str| {
        Some(
            CountOrShare::deserialize(&written[key]).unwrap_or(CountOrShare::Share(default.into())),
        )
    };
    let (max_surge, max_unavailable) =
        (read("maxSurge", surge), read("maxUnavailable", unavailable));
    RollingUpdate { max_surge, max_unavailable, ..RollingUpdate::default() }
}
