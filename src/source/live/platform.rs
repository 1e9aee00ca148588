//! Finds the scheduler's config where the API shows it, and otherwise what the platform implies.
//!
//! OpenShift and AKS are known by a node label, k3s and EKS by the version, and others by the
//! scheduler's pod. EKS shows its scoring strategy only in the AWS API. A second scheduler's config
//! is not searched for.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;

use super::{api::Api, error::Fault};
use crate::{
    cluster::Cluster,
    model::{Caveat, CaveatCode},
    release::GateSetting,
    source::ConfigClue,
    words,
};

const OPENSHIFT_CONFIG: &str = "/api/v1/namespaces/openshift-kube-scheduler/configmaps/config";
const AKS_CONFIG: &str = "/apis/aks.azure.com/v1alpha1/schedulerconfigurations/upstream";
const SCHEDULER_PODS: &str = "/api/v1/namespaces/kube-system/pods?labelSelector=component%3Dkube-scheduler&resourceVersion=0";
const CONTROL_PLANE_NODE: &str =
    "/api/v1/nodes?labelSelector=node-role.kubernetes.io%2Fcontrol-plane&resourceVersion=0";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Platform {
    OpenShift,
    Aks,
    Eks,
    K3s,
    Other,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Findings {
    pub config: Option<ConfigClue>,
    /// Those of kube-scheduler's `--feature-gates` that whynode knows.
    pub gates: Vec<GateSetting>,
    pub caveats: Vec<Caveat>,
}

impl Platform {
    pub fn of(version: &str, cluster: &Cluster) -> Self {
        let has_label = |key| cluster.nodes().any(|node| node.label(key).is_some());
        if has_label("node.openshift.io/os_id") {
            Self::OpenShift
        } else if has_label("kubernetes.azure.com/cluster") {
            Self::Aks
        } else if version.contains("-eks-") {
            Self::Eks
        } else if version.contains("+k3s") {
            Self::K3s
        } else {
            Self::Other
        }
    }
}

/// The release that the server behaves as, with its vendor's suffix: `v1.32-eks-1a2b`.
pub(super) async fn server_version(api: &Api) -> Result<String, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Info {
        git_version: String,
        emulation_major: Option<String>,
        emulation_minor: Option<String>,
    }
    let Info { git_version, emulation_major, emulation_minor } = api.get_json("/version").await?;
    // Some vendors write a minor as `32+`.
    let number = |text: Option<String>| text?.trim_end_matches('+').parse::<u16>().ok();
    let emulated = number(emulation_major).zip(number(emulation_minor));
    Ok(match emulated.map(|(major, minor)| format!("v{major}.{minor}")) {
        Some(release) if !git_version.starts_with(&format!("{release}.")) => {
            release + git_version.find(['-', '+']).map_or("", |at| &git_version[at..])
        }
        _ => git_version,
    })
}

pub(super) async fn survey(api: &Api, platform: Platform) -> Findings {
    match platform {
        Platform::OpenShift => openshift(api).await,
        Platform::Aks => aks(api).await,
        Platform::Eks => Findings::doubt(
            "EKS can be set to pack nodes, which only the AWS API shows; if this cluster is, pass --preset most-allocated.",
        ),
        Platform::K3s => k3s(api).await.unwrap_or_default(),
        Platform::Other => static_pod(api).await.unwrap_or_default(),
    }
}

impl Findings {
    fn read(text: String, place: &str) -> Self {
        Self { config: Some(ConfigClue::Read { text, place: place.to_owned() }), ..Self::default() }
    }

    fn inferred(preset: &str, reason: &str) -> Self {
        let clue = ConfigClue::Inferred { preset: preset.to_owned(), reason: reason.to_owned() };
        Self { config: Some(clue), ..Self::default() }
    }

    fn doubt(text: &str) -> Self {
        Self::default().and_doubt(text)
    }

    fn and_doubt(mut self, text: &str) -> Self {
        self.caveats.push(Caveat::new(CaveatCode::Config, words::printable(text)));
        self
    }

    /// From kube-scheduler's command line, of which nothing else is kept.
    fn from_flags(flags: &[&str], source: &str) -> Self {
        let findings = match values(flags, "--config").last() {
            Some(path) => Self::doubt(&format!(
                "kube-scheduler reads its config from {path}, which the API does not show; pass a copy with --scheduler-config."
            )),
            None => Self::inferred(
                "default",
                &format!("{source} shows kube-scheduler without --config"),
            ),
        };
        let gates = values(flags, "--feature-gates").flat_map(|list| list.split(','));
        Self { gates: gates.filter_map(|gate| gate.parse().ok()).collect(), ..findings }
    }
}

/// The values of a flag, written as `--name=value` or as `--name value`.
fn values<'a>(flags: &[&'a str], name: &str) -> impl Iterator<Item = &'a str> {
    flags.iter().enumerate().filter_map(move |(index, flag)| match flag.strip_prefix(name)? {
        "" => flags.get(index + 1).copied(),
        rest => rest.strip_prefix('='),
    })
}

async fn openshift(api: &Api) -> Findings {
    const PLACE: &str = "ConfigMap openshift-kube-scheduler/config";
    #[derive(Deserialize)]
    struct ConfigMap {
        data: Data,
    }
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "config.yaml")]
        text: String,
    }
    match api.get_json::<ConfigMap>(OPENSHIFT_CONFIG).await {
        Ok(map) => Findings::read(map.data.text, PLACE),
        Err(fault) => Findings::doubt(&format!(
            "OpenShift keeps the scheduler's config in the {PLACE}, which could not be read: {fault}."
        )),
    }
}

async fn aks(api: &Api) -> Findings {
    const PLACE: &str = "SchedulerConfiguration upstream";
    #[derive(Deserialize)]
    struct Configuration {
        spec: Spec,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        raw_config: String,
    }
    let preset = Findings::inferred("aks", "the nodes have the label kubernetes.azure.com/cluster");
    match api.get_json::<Configuration>(AKS_CONFIG).await {
        Ok(found) => Findings::read(found.spec.raw_config, PLACE),
        Err(Fault::NotFound) => preset,
        Err(fault) => preset.and_doubt(&format!(
            "AKS may keep scheduler profiles in the {PLACE}, which could not be read: {fault}."
        )),
    }
}

#[derive(Deserialize)]
struct List<T> {
    items: Vec<T>,
}

async fn k3s(api: &Api) -> Option<Findings> {
    #[derive(Deserialize)]
    struct Node {
        metadata: Annotated,
    }
    #[derive(Deserialize)]
    struct Annotated {
        annotations: BTreeMap<String, String>,
    }
    let nodes: List<Node> = api.get_json(CONTROL_PLANE_NODE).await.ok()?;
    let annotation = nodes.items.first()?.metadata.annotations.get("k3s.io/node-args")?;
    let args: Vec<String> = serde_json::from_str(annotation).ok()?;
    let args = args.iter().map(String::as_str).collect_vec();
    let flags = values(&args, "--kube-scheduler-arg")
        .map(|arg| format!("--{}", arg.trim_start_matches('-')));
    let flags = flags.collect_vec();
    Some(Findings::from_flags(&flags.iter().map(String::as_str).collect_vec(), "k3s.io/node-args"))
}

/// kubeadm, kind, minikube and RKE2 run the scheduler as a pod.
async fn static_pod(api: &Api) -> Option<Findings> {
    #[derive(Deserialize)]
    struct Pod {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        containers: Vec<Container>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Container {
        command: Vec<String>,
        args: Vec<String>,
    }
    let pods: List<Pod> = api.get_json(SCHEDULER_PODS).await.ok()?;
    let Container { command, args } = pods.items.first()?.spec.containers.first()?;
    // Behind a shell or another program the flags cannot be told.
    command.first().filter(|program| program.ends_with("kube-scheduler"))?;
    let flags = command.iter().chain(args).map(String::as_str).collect_vec();
    Some(Findings::from_flags(&flags, "its pod in kube-system"))
}
