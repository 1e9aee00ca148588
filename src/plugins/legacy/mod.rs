//! The plugins behind the legacy Policy, as kube-scheduler 1.22 had them.

mod allocation;
mod avoid_pods;
mod node_label;
mod providers;
mod selector_spread;
mod service_affinity;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

pub use self::providers::with_providers;
use crate::{
    framework::{Context, Registration},
    model::{Map, Text},
};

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

/// By node: the pods of the pod's namespace whose labels are `selected`, except terminating ones.
fn count_by_node(cx: Context<'_>, selected: impl Fn(&Map<Text>) -> bool) -> HashMap<&Text, i64> {
    let groups = cx.cluster.pod_groups(&cx.pod.metadata.namespace);
    let mut counts = HashMap::default();
    for group in groups.filter(|group| selected(&group.sample().metadata.labels)) {
        for (node, tally) in group.per_node() {
            *counts.entry(node).or_default() += tally.not_terminating;
        }
    }
    counts
}
