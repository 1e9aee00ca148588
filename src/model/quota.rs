//! ResourceQuota: what the objects of a namespace may add up to.

use super::{Meta, Operator, Redactor, ResourceList, Text, TextClass};

/// Follows a StorageClass's name in a quota's key, before the `/`.
pub const STORAGE_CLASS_SUFFIX: &str = ".storageclass.storage.k8s.io";
/// Follows a DeviceClass's name in a quota's key, before the `/`.
pub const DEVICE_CLASS_SUFFIX: &str = ".deviceclass.resource.k8s.io";

api_enums! {
    pub enum QuotaScope {
        Terminating, NotTerminating, BestEffort, NotBestEffort, PriorityClass,
        CrossNamespacePodAffinity, VolumeAttributesClass,
    }
}

api_structs! {
    pub struct ResourceQuota {
        metadata: Meta,
        spec: QuotaSpec,
        status: QuotaStatus,
    }

    pub struct QuotaSpec {
        hard: ResourceList as Parts(redact_key),
        scopes: Vec<QuotaScope>,
        scope_selector: ScopeSelector,
    }

    pub struct ScopeSelector {
        match_expressions: Vec<ScopeRequirement>,
    }

    pub struct ScopeRequirement {
        scope_name: QuotaScope,
        operator: Operator,
        values: Vec<Text>,
    }

    pub struct QuotaStatus {
        hard: ResourceList as Parts(redact_key),
        used: ResourceList as Parts(redact_key),
    }
}

/// A resource or a class inside a key gets the pseudonym that it has everywhere else.
fn redact_key(key: &str, redactor: &mut dyn Redactor) -> String {
    const COUNTS: [&str; 9] = [
        "configmaps",
        "devices",
        "persistentvolumeclaims",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "services",
        "services.loadbalancers",
        "services.nodeports",
    ];
    for suffix in [STORAGE_CLASS_SUFFIX, DEVICE_CLASS_SUFFIX] {
        if let Some((domain, rest)) = key.split_once('/')
            && !rest.contains('/')
            && let Some(class) = domain.strip_suffix(suffix)
        {
            let class = redactor.text(TextClass::Name, class);
            return format!("{class}{suffix}/{}", redact_key(rest, redactor));
        }
    }
    let prefixes = [
        ("requests.", TextClass::Key),
        ("limits.", TextClass::Key),
        ("count/", TextClass::ApiName),
    ];
    for (prefix, class) in prefixes {
        if let Some(rest) = key.strip_prefix(prefix) {
            return format!("{prefix}{}", redactor.text(class, rest));
        }
    }
    if COUNTS.contains(&key) { key.to_owned() } else { redactor.text(TextClass::Key, key) }
}
