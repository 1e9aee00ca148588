//! How few nodes would hold a pool's pods, and what keeps it at its size.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{keepers::fits_nowhere, scale_down::ScaleDownReport, verdict::Verdict};
use crate::{
    advisors::{AdvisorContext, PoolPacking, advise_node, movable},
    cluster::NodeInfo,
    model::{Amounts, Kind, Resource},
    words,
};

/// A pool that was asked about.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolSize {
    pub pool: String,
    /// `stuck` where one of its nodes is.
    pub verdict: Verdict,
    node_count: usize,
    /// So many of its nodes hold its pods, by the scheduler's filters. Null if the pods were not read.
    enough: Option<usize>,
    /// No fewer have room for the sum of the requests. Null if the pods were not read.
    least: Option<usize>,
    /// The nodes that are not among the `enough`.
    spare: Vec<String>,
    /// For people; it may be reworded.
    pub summary: String,
    pub details: Vec<String>,
}

impl PoolSize {
    pub fn of(cx: AdvisorContext<'_>, pool: &str, nodes: &[&NodeInfo]) -> Self {
        let is_faulty = |node: &&&NodeInfo| !advise_node(cx, node).causes.is_empty();
        let faulty = words::list(nodes.iter().filter(is_faulty).map(|it| &it.name).sorted(), 3);
        let mut size = Self {
            pool: pool.to_owned(),
            verdict: if faulty.is_empty() { Verdict::Ok } else { Verdict::Stuck },
            node_count: nodes.len(),
            enough: None,
            least: None,
            spare: Vec::new(),
            summary: format!("It has {}.", words::count(nodes.len(), "node")),
            details: Vec::from_iter((!faulty.is_empty()).then(|| {
                format!("Something is wrong with {faulty}; `whynode explain node/NAME` says what.")
            })),
        };
        if let Some(gap) = cx.cluster.gap(Kind::Pod) {
            size.verdict = size.verdict.min(Verdict::Unknown);
            size.summary.push_str(&format!(" Its pods are unknown: {gap}."));
            return size;
        }
        let packing = PoolPacking::of(cx.scheduler, cx.cluster, nodes);
        (size.enough, size.least) = (Some(nodes.len() - packing.spare.len()), Some(packing.least));
        size.spare = packing.spare.iter().sorted().map(ToString::to_string).collect();
        if !nodes.is_empty() {
            size.summary = summary(nodes, &packing);
            size.details.push(requests(nodes));
            size.details.extend(floor(nodes.len(), &packing));
            size.details.extend(kept(cx, nodes));
        }
        size
    }
}

fn summary(nodes: &[&NodeInfo], packing: &PoolPacking) -> String {
    let pods = nodes.iter().map(|it| movable(it).len()).sum();
    let (all, its_pods) = (words::count(nodes.len(), "node"), words::count(pods, "pod"));
    match packing.spare.len() {
        _ if pods == 0 => format!("It has {all}, and no pod but DaemonSet and static ones."),
        0 if packing.least == nodes.len() => {
            format!("It has {all}, and no fewer hold its {its_pods}.")
        }
        0 => format!("It has {all}. whynode finds no way to fit its {its_pods} on fewer."),
        spare => format!(
            "{} of its {all} would hold its {its_pods}, without {}.",
            nodes.len() - spare,
            words::list(packing.spare.iter().sorted(), 3)
        ),
    }
}

fn requests(nodes: &[&NodeInfo]) -> String {
    let (mut used, mut total) = (Amounts::default(), Amounts::default());
    for node in nodes {
        used.add(&node.requested, 1);
        total.add(&node.allocatable, 1);
    }
    let shown = total
        .iter()
        .filter(|(it, _)| matches!(it, Resource::Cpu | Resource::Memory) || used.get(it) > 0);
    let sums = shown.map(|(it, total)| {
        format!("{} of {} {it}", it.show_sum(used.get(&it)), it.show_sum(total))
    });
    format!("Requested: {}.", words::list(sums, 4))
}

/// Why no fewer nodes will do.
fn floor(nodes: usize, packing: &PoolPacking) -> Option<String> {
    let (least, resource) = (words::count(packing.least, "node"), packing.scarcest.as_ref()?);
    let sum = format!("The sum of the requests for {resource} takes {least}");
    Some(match &packing.obstacle {
        _ if nodes - packing.spare.len() <= packing.least => format!("{sum}."),
        _ if !packing.is_complete => {
            format!("{sum}. Only the emptiest were tried, so fewer may do.")
        }
        Some((node, pod)) => {
            format!("{sum}, but {node} cannot go as well. Within the pool, {}", fits_nowhere(pod))
        }
        None => format!("{sum}."),
    })
}

/// What the autoscaler makes of the nodes, each judged alone: a line for each kind of answer.
fn kept(cx: AdvisorContext<'_>, nodes: &[&NodeInfo]) -> Vec<String> {
    let reports = ScaleDownReport::survey(cx, nodes.iter().copied());
    let kind = |it: &ScaleDownReport| (it.topic(), it.reasons.first().map(|it| it.code));
    let groups = reports.iter().into_group_map_by(|(_, it)| kind(it));
    let groups =
        groups.into_iter().sorted_by_key(|(kind, all)| (usize::MAX - all.len(), kind.clone()));
    let lines = groups.map(|(_, all)| {
        let (node, report) = all[0];
        match all.len() {
            1 => format!("{node}: {}", report.summary),
            count => {
                format!("{count} nodes, each judged alone, such as {node}: {}", report.summary)
            }
        }
    });
    let left_out = nodes.len() - reports.len();
    let rest = (left_out > 0 && !reports.is_empty()).then(|| {
        format!("`whynode explain node/NAME` judges the {left_out} that are left out here.")
    });
    lines.chain(rest).collect()
}
