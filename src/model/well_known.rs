//! What the labels and taints of Kubernetes, cloud providers and common controllers say of a node.

use super::{Node, Taint, labels};

/// Domains whose labels, taints and scheduling gates a provider or a controller sets.
const OWNED_DOMAINS: [&str; 14] = [
    "kubernetes.io",
    "k8s.io",
    "x-k8s.io",
    "google.com",
    "amazonaws.com",
    "azure.com",
    "oraclecloud.com",
    "digitalocean.com",
    "alibabacloud.com",
    "nvidia.com",
    "amd.com",
    "intel.com",
    "vmware.com",
    "ibm.com",
];
/// Top-level domains that projects use: karpenter.sh, cilium.io, k8s.aws, csi.hetzner.cloud.
const PROJECT_DOMAINS: [&str; 6] = ["io", "sh", "aws", "cloud", "ai", "dev"];
/// Keys without a domain that a provider or an autoscaler sets.
const OWNED_KEYS: [&str; 5] = [
    "agentpool",
    "storageprofile",
    "CriticalAddonsOnly",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
];
const CONTROL_PLANE: [&str; 4] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/controlplane",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/etcd",
];
const ACCELERATORS: [&str; 5] = ["gpu", "tpu", "neuron", "fpga", "accelerator"];

/// Why a node has a taint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaintPurpose {
    /// A controller reports that the node is unhealthy, starting or leaving.
    Condition,
    /// Someone took the node out of service.
    Maintenance,
    /// The node is for the control plane or system add-ons, or is no ordinary machine.
    System,
    /// The node is for pods that use its devices.
    Accelerator,
    /// The node is for certain workloads, or is a spot node.
    Dedicated,
}

/// Whether a provider or a controller sets this key, so that a change by hand is false or is undone.
pub fn is_owned_key(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return OWNED_KEYS.contains(&key) };
    let is_under = |parent: &&str| {
        domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    !is_worker_role(key) && OWNED_DOMAINS.iter().chain(&PROJECT_DOMAINS).any(is_under)
}

/// Whether a pod that asks for this label cannot run on a node without it.
pub fn is_hardware_key(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or_default();
    matches!(name, "arch" | "os" | "windows-build")
        || key.contains("feature.node.kubernetes.io/")
        || has_word(key, &ACCELERATORS)
}

/// Whether this is an architecture or an operating system that no node can have.
pub fn is_unknown_platform(key: &str, value: &str) -> bool {
    const KNOWN: [&str; 9] =
        ["amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64", "linux", "windows"];
    (key.ends_with("kubernetes.io/arch") || key.ends_with("kubernetes.io/os"))
        && !KNOWN.contains(&value)
}

/// Administrators give these roles themselves.
fn is_worker_role(key: &str) -> bool {
    key.starts_with("node-role.kubernetes.io/") && !CONTROL_PLANE.contains(&key)
}

fn has_word(text: &str, words: &[&str]) -> bool {
    let mut parts = text.split(|c: char| !c.is_ascii_alphanumeric());
    parts.any(|part| words.iter().any(|word| word.eq_ignore_ascii_case(part)))
}

/// Whether a label or a taint marks a spot node.
pub fn says_spot(key: &str, value: &str) -> bool {
    const SPOT: [&str; 4] = ["spot", "ec2spot", "preemptible", "interruptible"];
    has_word(value, &SPOT) && key != labels::HOSTNAME.as_str()
        || has_word(key, &SPOT) && matches!(value, "" | "true")
}

impl Taint {
    pub fn purpose(&self) -> TaintPurpose {
        const OUT_OF_SERVICE: [&str; 8] = [
            "maintenance",
            "drain",
            "draining",
            "repair",
            "broken",
            "unhealthy",
            "quarantine",
            "decommission",
        ];
        let (key, value) = (self.key.as_str(), self.value.as_str());
        let says = |words| has_word(key, words) || has_word(value, words);
        let is_state = says(&OUT_OF_SERVICE) || says(&["ready", "notready", "startup"]);
        if CONTROL_PLANE.contains(&key)
            || key == "CriticalAddonsOnly"
            || says(&["fargate", "virtual", "windows", "arch", "os"])
        {
            TaintPurpose::System
        } else if is_state {
            let is_manual = says(&OUT_OF_SERVICE) && !is_owned_key(key);
            if is_manual { TaintPurpose::Maintenance } else { TaintPurpose::Condition }
        } else if says(&ACCELERATORS) {
            TaintPurpose::Accelerator
        } else if is_owned_key(key) && !says_spot(key, value) && is_controller_taint(key) {
            TaintPurpose::Condition
        } else {
            TaintPurpose::Dedicated
        }
    }
}

/// A company's own domain may look like a project's, so a name that says "reserved" decides.
fn is_controller_taint(key: &str) -> bool {
    !has_word(key, &["dedicated", "team", "pool", "nodepool", "workload", "tenant"])
}

impl Node {
    /// Whether the provider can take the machine back at short notice.
    pub fn is_spot(&self) -> bool {
        let taints = self.spec.taints.iter().map(|taint| (&taint.key, &taint.value));
        self.metadata.labels.iter().chain(taints).any(|(key, value)| says_spot(key, value))
    }

    /// Whether a pool can be grown by a node like this one: a healthy worker that is a machine.
    pub fn is_ordinary_worker(&self) -> bool {
        let label = |key| self.metadata.labels.find(key).map(super::Text::as_str);
        let is_unfit = |taint: &Taint| {
            let is_virtual = has_word(&taint.key, &["virtual"]);
            let is_failing = taint.purpose() == TaintPurpose::Condition
                && taint.key != Taint::CORDON_KEY
                && taint.blocks_scheduling();
            is_virtual || is_failing
        };
        CONTROL_PLANE.into_iter().all(|key| label(key).is_none())
            && label("eks.amazonaws.com/compute-type") != Some("fargate")
            && label("type") != Some("virtual-kubelet")
            && !self.spec.taints.iter().any(is_unfit)
    }

    /// Whether a provider or Karpenter makes and replaces the node, with its pool's labels.
    pub fn is_in_managed_pool(&self) -> bool {
        let keys = labels::POOLS.iter().filter(|key| is_owned_key(key));
        keys.filter(|key| !key.ends_with("instance-type"))
            .any(|key| self.metadata.labels.find(key).is_some())
    }
}
