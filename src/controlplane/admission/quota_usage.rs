//! Which ResourceQuotas count a pod or a claim, and what it uses of them.

use super::defaults::total_limits;
use crate::{
    model::{
        Meta, Operator, Pod, Quantity, RequestRules, Requirement, Requirements, ResourceList, Text,
        is_extended_resource,
        quota::{QuotaScope, ResourceQuota, STORAGE_CLASS_SUFFIX, ScopeRequirement},
        storage::PersistentVolumeClaim,
    },
    release::Release,
};

const ONE: Quantity = Quantity::from_units(1);

/// An object that quotas count.
#[derive(Clone, Copy)]
pub enum Charged<'a> {
    Pod(&'a Pod),
    Claim(&'a PersistentVolumeClaim),
}

impl<'a> Charged<'a> {
    pub fn meta(self) -> &'a Meta {
        match self {
            Self::Pod(pod) => &pod.metadata,
            Self::Claim(claim) => &claim.metadata,
        }
    }

    /// Under every name that a quota may give a resource.
    pub fn usage(self, release: &Release) -> ResourceList {
        let named = match self {
            Self::Pod(pod) => pod_usage(pod, release),
            Self::Claim(claim) => claim_usage(claim),
        };
        let named = named.into_iter().filter(|(_, amount)| *amount > Quantity::ZERO);
        named.map(|(name, amount)| (name.into(), amount)).collect()
    }

    pub fn is_in_scope(self, quota: &ResourceQuota) -> bool {
        let plain = quota.spec.scopes.iter().map(|&scope_name| ScopeRequirement {
            scope_name,
            operator: Operator::Exists,
            values: Vec::new(),
        });
        let selected = quota.spec.scope_selector.match_expressions.iter().cloned();
        plain.chain(selected).all(|scope| self.matches(scope))
    }

    fn matches(self, ScopeRequirement { scope_name, operator, values }: ScopeRequirement) -> bool {
        let selects =
            |class: &Text| Requirement::new(&Text::EMPTY, operator, values).accepts(class.if_set());
        match (self, scope_name) {
            (Self::Pod(pod), QuotaScope::Terminating) => pod.spec.active_deadline_seconds.is_some(),
            (Self::Pod(pod), QuotaScope::NotTerminating) => {
                pod.spec.active_deadline_seconds.is_none()
            }
            (Self::Pod(pod), QuotaScope::BestEffort) => is_best_effort(pod),
            (Self::Pod(pod), QuotaScope::NotBestEffort) => !is_best_effort(pod),
            (Self::Pod(pod), QuotaScope::PriorityClass) => selects(&pod.spec.priority_class_name),
            (Self::Pod(pod), QuotaScope::CrossNamespacePodAffinity) => {
                looks_at_other_namespaces(pod)
            }
            (Self::Claim(claim), QuotaScope::VolumeAttributesClass) => {
                selects(&claim.spec.volume_attributes_class_name)
            }
            _ => false,
        }
    }
}

fn pod_usage(pod: &Pod, release: &Release) -> Vec<(String, Quantity)> {
    let is_basic = |name: &str| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    let mut usage = vec![("pods".to_owned(), ONE), ("count/pods".to_owned(), ONE)];
    for (name, &amount) in RequestRules::incoming(release).total(pod).iter() {
        let has_bare_name = is_basic(name) || name.starts_with("hugepages-");
        usage.extend(has_bare_name.then(|| (name.to_string(), amount)));
        if has_bare_name || is_extended_resource(name) {
            usage.push((format!("requests.{name}"), amount));
        }
    }
    let mut limits = total_limits(pod, release);
    for (name, &amount) in pod.spec.resources.iter().flat_map(|it| it.limits.iter()) {
        limits.insert(name.clone(), amount);
    }
    for (name, &amount) in
        limits.iter().filter(|(name, it)| is_basic(name) && **it > Quantity::ZERO)
    {
        let overhead = pod.spec.overhead.get(name).copied().unwrap_or_default();
        usage.push((format!("limits.{name}"), amount + overhead));
    }
    usage
}

fn claim_usage(claim: &PersistentVolumeClaim) -> Vec<(String, Quantity)> {
    let (class, size) = (claim.class(), claim.request().unwrap_or_default());
    let mut usage = vec![("count/persistentvolumeclaims".to_owned(), ONE)];
    for (name, amount) in [("persistentvolumeclaims", ONE), ("requests.storage", size)] {
        usage.push((name.to_owned(), amount));
        usage.extend(
            class.if_set().map(|it| (format!("{it}{STORAGE_CLASS_SUFFIX}/{name}"), amount)),
        );
    }
    usage
}

/// Whether the pod states cpu or memory as a whole, which then stands for its containers'.
pub(super) fn has_pod_level_resources(pod: &Pod) -> bool {
    pod.spec.resources.as_ref().is_some_and(|it| *it != Requirements::default())
}

fn is_best_effort(pod: &Pod) -> bool {
    let containers = pod.spec.all_containers().map(|container| &container.resources);
    let mut amounts = containers
        .chain(&pod.spec.resources)
        .flat_map(|it| it.requests.iter().chain(it.limits.iter()));
    !amounts.any(|(name, &it)| (*name == "cpu" || *name == "memory") && it > Quantity::ZERO)
}

fn looks_at_other_namespaces(pod: &Pod) -> bool {
    let affinity = &pod.spec.affinity;
    affinity.pod_affinity.iter().chain(&affinity.pod_anti_affinity).any(|terms| {
        let mut all = terms.required.iter().chain(terms.preferred.iter().map(|it| &it.term));
        all.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
    })
}
