//! The scheduler's failure text, byte for byte.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Status;

/// `0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable.`
pub fn fit_error<'a>(
    nodes: usize,
    statuses: impl IntoIterator<Item = (&'a Status, usize)>,
) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (status, count) in statuses {
        status.reasons().for_each(|reason| *counts.entry(reason).or_default() += count);
    }
    // Entries sort as whole strings, so 10 comes before 2.
    let entries =
        counts.iter().map(|(reason, count)| format!("{count} {reason}")).sorted().join(", ");
    fit_error_saying(nodes, &entries)
}

pub(super) fn fit_error_saying(nodes: usize, text: &str) -> String {
    let head = format!("0/{nodes} nodes are available:");
    if text.is_empty() { head } else { format!("{head} {text}.") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reason_counts_and_entries_sort_as_text() {
        let both = Status::unschedulable("Insufficient cpu").and("Insufficient memory");
        let (cpu, cordon) = (
            Status::unschedulable("Insufficient cpu"),
            Status::unresolvable("node(s) were unschedulable"),
        );
        assert_eq!(
            fit_error(11, [(&both, 2), (&cpu, 8), (&cordon, 1)]),
            "0/11 nodes are available: 1 node(s) were unschedulable, 10 Insufficient cpu, 2 Insufficient memory."
        );
    }
}
