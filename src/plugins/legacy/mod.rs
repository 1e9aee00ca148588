//! The plugins behind the legacy Policy, as kube-scheduler 1.22 had them.

mod allocation;
mod avoid_pods;
mod node_label;
mod providers;
mod selector_spread;
mod service_affinity;
mod siblings;
#[cfg(test)]
mod tests;

pub use self::providers::with_providers;
use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    let own = [
        node_label::registration(),
        service_affinity::registration(),
        selector_spread::registration(),
        avoid_pods::registration(),
    ];
    own.into_iter().chain(allocation::registrations()).map(Registration::ignores_pod_name).collect()
}

/// The stock plugins that have changed since, as a Policy ran them.
pub fn policy_variants() -> [Registration; 3] {
    [
        super::resources::policy_fit(),
        super::topology_spread::policy_registration(),
        allocation::policy_balance(),
    ]
}
