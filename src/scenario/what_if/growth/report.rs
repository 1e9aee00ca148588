//! The nodes that a what-if added, counted and put in words.

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    fewest::Fewest,
    grower::Grower,
    pool::passed_limits,
    request::NoNode,
    template::{NewNode, Origin},
};
use crate::{cluster::Cluster, framework::Outcome, model::Text, words};

/// The nodes that `--add-node` and `--autoscale` added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Growth {
    /// For people; it may be reworded.
    pub summary: String,
    /// By pool, zone and kind.
    pub nodes: Vec<NodeTally>,
    /// With `:auto`, whether it is proved that no fewer will do. Otherwise null.
    pub fewest: Option<bool>,
    /// With `:auto`, the count below which it is proved that none will do. Otherwise null.
    pub at_least: Option<usize>,
    /// With `:auto`, the fewest that were seen to hold the pods, packed tightly or by a lucky tie.
    /// Otherwise null.
    pub tightest: Option<usize>,
    /// The pods for which no node could be added.
    pub left_out: Vec<LeftOut>,
    /// The maximums and limits that the new nodes pass, and the groups that fail to grow. For people;
    /// they may be reworded.
    pub over_limit: Vec<String>,
}

/// New nodes of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeTally {
    /// Null for copies of a node that was named or selected.
    pub pool: Option<String>,
    pub zone: Option<String>,
    pub instance_type: Option<String>,
    /// The node that they are copies of. Null for those that Karpenter sizes.
    pub like: Option<String>,
    pub count: usize,
    pub names: Vec<String>,
}

/// Pods that get no new node, for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LeftOut {
    pub pods: Vec<String>,
    /// For people; it may be reworded.
    pub why: String,
    /// False where whynode cannot tell whether a node would take them.
    pub certain: bool,
}

/// What the same what-ifs would come to with `--autoscale`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Forecast {
    /// The worst outcome of its batches.
    pub outcome: Outcome,
    /// For people; it may be reworded.
    pub summary: String,
    pub nodes: Vec<NodeTally>,
}

/// `3 new nodes in general`, or `2 new nodes in general and 1 in gpu`.
pub fn count_by_pool<'a>(nodes: impl IntoIterator<Item = &'a NewNode>) -> String {
    let titles = nodes.into_iter().map(|it| it.template.title()).sorted().dedup_with_count();
    let parts = titles.enumerate().map(|(index, (count, title))| match index {
        0 => format!("{} {title}", words::count(count, "new node")),
        _ => format!("{count} {title}"),
    });
    words::list(parts, 4)
}

impl Growth {
    pub(in super::super) fn new(
        grower: &Grower,
        fewest: Option<&Fewest>,
        left_out: &IndexMap<NoNode, Vec<String>>,
        cluster: &Cluster,
    ) -> Self {
        let of = |origin| grower.added.iter().filter(move |it| it.origin == origin);
        let named = grower.added.iter().filter(|it| it.origin != Origin::Autoscaler);
        let pools = named.filter_map(|it| it.template.pool.as_ref()).unique();
        let (auto, autoscaled) = (of(Origin::Auto).count(), of(Origin::Autoscaler).count());
        let is_sure = left_out.keys().all(|it| it.is_certain);
        let is_fewest = fewest.map(|it| it.at_least >= auto && !it.is_fragile && is_sure);
        let mut sentences = Vec::new();
        if of(Origin::Count).next().is_some() {
            sentences.push(format!("With {}.", count_by_pool(of(Origin::Count))));
        }
        if let Some(fewest) = fewest.filter(|_| auto > 0) {
            let nodes = count_by_pool(of(Origin::Auto));
            let aim = if left_out.is_empty() { "" } else { " for the pods that they can take" };
            sentences.push(match is_fewest {
                Some(true) => format!("The fewest{aim}: {nodes}."),
                _ if fewest.at_least >= auto => format!("Enough{aim}: {nodes}."),
                _ => format!(
                    "Enough{aim}: {nodes}. That is not proved to be the fewest, which is {} or more.",
                    fewest.at_least
                ),
            });
            sentences.extend((fewest.tightest < auto).then(|| {
                format!(
                    "Packed tightly, {} would do, but the scheduler may not pack them so.",
                    fewest.tightest
                )
            }));
        }
        if fewest.is_some_and(|it| it.is_fragile) {
            sentences.push("How the scheduler's ties fall decides whether every pod fits.".into());
        }
        if autoscaled > 0 {
            let groups = grower.autoscalers.as_ref().and_then(|it| it.groups.as_ref());
            let verb = if groups.is_some_and(|it| !it.doubts.is_empty()) { "may" } else { "would" };
            let delay = groups.and_then(|it| it.delay).map(words::age);
            let when = delay.map(|it| format!(", once the pods are {it} old")).unwrap_or_default();
            sentences.push(format!(
                "Autoscaling {verb} bring {}{when}.",
                count_by_pool(of(Origin::Autoscaler))
            ));
        } else if auto == 0 && grower.can_grow() {
            let fate = if left_out.is_empty() { "needed" } else { "added" };
            sentences.push(format!("No new node is {fate}."));
        }
        if grower.arrived > 0 {
            sentences.push(format!(
                "That counts on {} on the way.",
                words::count(grower.arrived, "node")
            ));
        }
        let left_out = left_out.iter().map(|(why, pods)| LeftOut {
            pods: pods.clone(),
            why: why.sentence.clone(),
            certain: why.is_certain,
        });
        Self {
            summary: sentences.join(" "),
            nodes: tally(&grower.added),
            fewest: is_fewest,
            at_least: fewest.map(|it| it.at_least),
            tightest: fewest.map(|it| it.tightest),
            left_out: left_out.collect(),
            over_limit: pools.flat_map(|pool| passed_limits(cluster, pool)).unique().collect(),
        }
    }

    /// What there is to say beneath the summary, each under a label.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        const MOST: usize = 8;
        let kinds = self.nodes.iter().map(|it| {
            let kind = it.instance_type.as_ref().or(it.pool.as_ref()).or(it.like.as_ref());
            let zone = it.zone.as_ref().map(|zone| format!(" in {zone}")).unwrap_or_default();
            format!("{} × {}{zone}", it.count, kind.map_or("node", String::as_str))
        });
        let names = self.nodes.iter().flat_map(|it| &it.names);
        let left_out = self
            .left_out
            .iter()
            .take(MOST / 2)
            .map(|it| ("Left out", format!("{}. {}", words::list(&it.pods, 3), it.why)));
        let lines = [("Kinds", words::list(kinds, MOST)), ("Names", words::list(names, MOST / 2))];
        let over_limit = self.over_limit.iter().map(|it| ("In the way", it.clone()));
        lines.into_iter().filter(|it| !it.1.is_empty()).chain(over_limit).chain(left_out).collect()
    }
}

impl Forecast {
    pub(in super::super) fn new(
        outcome: Outcome,
        added: &[NewNode],
        left_out: &IndexMap<NoNode, Vec<String>>,
    ) -> Self {
        let added =
            added.iter().filter(|it| it.origin == Origin::Autoscaler).cloned().collect_vec();
        let with = |word: &str| match added.is_empty() {
            true => String::new(),
            false => format!(", {word} {}", count_by_pool(&added)),
        };
        let is_unknown = outcome == Outcome::Unknown;
        let why = left_out.iter().min_by_key(|(it, _)| it.is_certain == is_unknown);
        let why = why.map(|(why, pods)| {
            let others = match left_out.values().map(Vec::len).sum::<usize>() - pods.len() {
                0 => String::new(),
                1 => " Another pod is left out for another reason.".to_owned(),
                more => format!(" {more} more are left out for other reasons."),
            };
            format!(" Left out: {}. {}{others}", words::list(pods, 1), why.sentence)
        });
        let summary = match outcome {
            Outcome::Schedulable => format!("With --autoscale it fits{}.", with("with")),
            Outcome::Unknown => format!("With --autoscale it may fit{}.", with("with at least")),
            _ => format!("With --autoscale it still fails{}.", with("even with")),
        };
        let summary = summary + &why.unwrap_or_default();
        Self { outcome, summary, nodes: tally(&added) }
    }
}

fn tally(nodes: &[NewNode]) -> Vec<NodeTally> {
    let kinds = nodes.iter().into_group_map_by(|NewNode { template: it, .. }| {
        [it.pool.as_ref(), it.zone(), it.instance_type(), it.like.as_ref()]
    });
    let tallies = kinds.into_iter().sorted_by_key(|(kind, _)| *kind).map(|(kind, nodes)| {
        let [pool, zone, instance_type, like] = kind.map(|it| it.map(Text::to_string));
        let names = nodes.iter().map(|it| it.name.to_string()).collect();
        NodeTally { pool, zone, instance_type, like, count: nodes.len(), names }
    });
    tallies.collect()
}
