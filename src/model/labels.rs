//! Label keys that Kubernetes and the common node provisioners give a meaning, and label syntax.

use std::sync::LazyLock;

use super::Text;

pub static HOSTNAME: LazyLock<Text> = LazyLock::new(|| "kubernetes.io/hostname".into());
pub static ZONE: LazyLock<Text> = LazyLock::new(|| "topology.kubernetes.io/zone".into());
pub static REGION: LazyLock<Text> = LazyLock::new(|| "topology.kubernetes.io/region".into());
pub static INSTANCE_TYPE: LazyLock<Text> =
    LazyLock::new(|| "node.kubernetes.io/instance-type".into());
pub static BETA_ZONE: LazyLock<Text> =
    LazyLock::new(|| "failure-domain.beta.kubernetes.io/zone".into());
pub static BETA_REGION: LazyLock<Text> =
    LazyLock::new(|| "failure-domain.beta.kubernetes.io/region".into());

/// Joins the zones of a regional disk in one label.
pub const ZONE_SEPARATOR: &str = "__";

/// Keys that name a node's pool, most specific first.
pub const POOLS: [&str; 7] = [
    "karpenter.sh/nodepool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "pool",
    "node-pool",
    "node.kubernetes.io/instance-type",
];

/// Keys that name the pool of a node that cluster-autoscaler may manage.
pub const NODE_GROUPS: [&str; 16] = [
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "alpha.eksctl.io/nodegroup-name",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool-id",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool",
    "hcloud/node-group",
    "worker.gardener.cloud/pool",
    "magnum.openstack.org/nodegroup",
    "alibabacloud.com/nodepool-id",
    "agentpool",
    "nodepool",
    "node-pool",
    "pool",
];

/// Keys that name a pod's revision.
pub const REVISIONS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];

/// `None` if there are none to leave out.
pub fn without_ordinals(labels: &super::Labels) -> Option<super::Labels> {
    let others = || labels.iter().filter(|(key, _)| !is_ordinal(key));
    let others = || others().map(|(key, value)| (key.clone(), value.clone())).collect();
    labels.keys().any(is_ordinal).then(|| super::Labels::new(others()))
}

/// Whether it is a label by which a Job or a StatefulSet numbers its pods.
pub fn is_ordinal(key: &Text) -> bool {
    matches!(
        key.as_str(),
        "batch.kubernetes.io/job-completion-index"
            | "apps.kubernetes.io/pod-index"
            | "statefulset.kubernetes.io/pod-name"
    )
}

pub fn is_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

/// Whether this is a label key: a name, after an optional DNS prefix.
pub fn is_qualified_name(text: &str) -> bool {
    let is_dns_label =
        |label| is_word(label, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-");
    let (prefix, name) =
        text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    !name.is_empty()
        && is_value(name)
        && prefix.is_none_or(|it| it.len() <= 253 && it.split('.').all(is_dns_label))
}

fn is_word(text: &str, plain: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || inner.contains(c))
}
