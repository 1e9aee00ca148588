//! Counting the pods that a selector matches.

use foldhash::HashMap;

use crate::{
    framework::Context,
    model::{Map, Text},
};

/// By node: the pods of the pod's namespace whose labels are `selected`, except terminating ones.
pub fn count_by_node(
    cx: Context<'_>,
    selected: impl Fn(&Map<Text>) -> bool,
) -> HashMap<&Text, i64> {
    let groups = cx.cluster.pod_groups(&cx.pod.metadata.namespace);
    let mut counts = HashMap::default();
    for group in groups.filter(|group| selected(&group.sample().metadata.labels)) {
        for (node, tally) in group.per_node() {
            *counts.entry(node).or_default() += tally.not_terminating;
        }
    }
    counts
}
