//! Why one node scores higher than another, plugin by plugin.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    cluster::NodeId,
    framework::{Cycle, Evidence, Inspector, Outcome},
    words,
};

#[derive(Clone, Debug)]
pub struct Margin {
    pub winner: NodeId,
    pub other: NodeId,
    pub lead: i64,
    /// What each plugin adds to the lead, most first. Plugins that add nothing are left out.
    pub parts: Vec<(String, i64)>,
}

impl Margin {
    /// `None` unless both nodes are scored.
    pub fn between(cycle: &Cycle, winner: NodeId, other: NodeId) -> Option<Self> {
        let (ahead, behind) = (cycle.scores.row(winner)?, cycle.scores.row(other)?);
        let parts = cycle
            .scores
            .counted()
            .map(|it| (it.slot.name().to_owned(), it.weighted(ahead) - it.weighted(behind)));
        let parts = parts
            .filter(|(_, points)| *points != 0)
            .sorted_by_key(|(_, points)| Reverse(*points))
            .collect_vec();
        Some(Self { winner, other, lead: parts.iter().map(|(_, points)| points).sum(), parts })
    }

    /// The fewest plugins that together outweigh those that favour the other node.
    pub fn deciders(&self) -> &[(String, i64)] {
        let mut balance: i64 = self.parts.iter().map(|(_, points)| points.min(&0)).sum();
        let needed = self.parts.iter().position(|(_, points)| {
            balance += points;
            balance > 0
        });
        &self.parts[..needed.map_or(0, |last| last + 1)]
    }

    /// `ImageLocality decides it`, or that it `counts most` where the winner would win without it.
    pub fn decision(&self) -> String {
        let deciders = self.deciders();
        if let [(plugin, points)] = deciders
            && *points < self.lead
        {
            return format!("{plugin} counts most");
        }
        let verb = if deciders.len() == 1 { "decides" } else { "decide" };
        format!("{} {verb} it", words::list(deciders.iter().map(|(plugin, _)| plugin), 3))
    }

    /// A sentence on the plugin that favours the winner most, and on the one that favours it least.
    pub fn reasons(&self, cycle: &Cycle, inspector: &Inspector<'_>) -> Vec<String> {
        let extremes =
            [self.parts.first().filter(|it| it.1 > 0), self.parts.last().filter(|it| it.1 < 0)];
        let sentence = |(plugin, points): &(String, i64)| {
            let column = cycle.scores.counted().find(|column| column.slot.name() == plugin)?;
            let nodes =
                if *points > 0 { [self.winner, self.other] } else { [self.other, self.winner] };
            let headlines = nodes.map(|node| inspector.score(column, node).headline);
            let favoured = cycle.node_name(nodes[0]);
            Some(format!(
                "{plugin} favours {favoured} by {}: {}",
                points.abs(),
                headlines.iter().dedup().join(" ")
            ))
        };
        extremes.into_iter().flatten().filter_map(sentence).collect()
    }
}

/// "Why not that node?": every filter that rejects it, or the points by which it loses.
pub fn why_not(cycle: &Cycle, node: NodeId) -> Evidence {
    let (name, inspector) = (cycle.node_name(node), Inspector::new(cycle));
    if let Some(rejection) = cycle.filtering.rejection(node) {
        let failing =
            cycle.filtering.columns.iter().filter(|column| column.status(node).code().stops());
        let plugins = failing
            .map(|column| column.slot.name())
            .pad_using(1, |_| rejection.plugin.as_str())
            .collect_vec();
        let mut evidence =
            Evidence::new(format!("{name} is rejected by {}.", words::list(&plugins, 5)));
        for plugin in plugins {
            let own = inspector.filter(plugin, node);
            evidence.rule(false, plugin, own.headline).lines.extend(own.lines);
        }
        return evidence;
    }
    let is_certain = cycle.outcome() != Outcome::Unknown && cycle.doubts().next().is_none();
    let proviso = if is_certain { "" } else { "By the plugins that whynode can judge, " };
    if cycle.scores.are_all_unknown() && cycle.shortcut.is_none() {
        return Evidence::new(format!("{name} fits, and whynode cannot tell its score."));
    }
    let margin = cycle.chosen.and_then(|winner| Margin::between(cycle, winner, node));
    let Some(margin) = margin.filter(|_| !cycle.best.contains(&node)) else {
        let others = words::list(
            cycle.best.iter().filter(|&&it| it != node).map(|&it| cycle.node_name(it)),
            3,
        );
        return Evidence::new(match cycle.best.contains(&node) {
            false => format!("No filter that whynode can judge rejects {name}."),
            true if others.is_empty() => format!("{proviso}{name} is the scheduler's choice."),
            true => format!("{proviso}{name} ties for first with {others}."),
        });
    };
    let winner = cycle.node_name(margin.winner);
    if cycle.shortcut.is_some() {
        return Evidence::new(format!(
            "{proviso}{name} fits, but the pod is nominated to {winner}, which is tried first."
        ));
    }
    let lead = words::count(margin.lead as usize, "point");
    let mut evidence = Evidence::new(format!(
        "{proviso}{name} fits, but is {lead} behind {winner}; {}.",
        margin.decision()
    ));
    for (plugin, points) in &margin.parts {
        let column = cycle.scores.counted().find(|column| column.slot.name() == plugin);
        let headline =
            column.map(|column| inspector.score(column, node).headline).unwrap_or_default();
        evidence.rule(*points < 0, format!("{plugin} {:+}", -points), headline);
    }
    evidence
}
