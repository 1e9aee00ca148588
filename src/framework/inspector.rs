//! Words for a cycle, made only for what is shown.

use std::{borrow::Cow, cell::OnceCell};

use itertools::Itertools;

use super::{Code, Cycle, Evidence, Filter, Remedy, ScoreColumn, Scorer, chain::Link, scoring};
use crate::{
    cluster::{NodeId, NodeInfo},
    words,
};

/// Asks a cycle's plugins for evidence. Each PreFilter and PreScore runs again, once, when first needed.
pub struct Inspector<'a> {
    cycle: &'a Cycle,
    links: Vec<OnceCell<Link<'a>>>,
    scorers: Vec<OnceCell<Option<Box<dyn Scorer + 'a>>>>,
}

impl<'a> Inspector<'a> {
    pub fn new(cycle: &'a Cycle) -> Self {
        let plugins = cycle.filtering.columns.len() + cycle.filtering.pre_filters.len();
        let links = std::iter::repeat_with(OnceCell::new).take(plugins).collect();
        Self {
            cycle,
            links,
            scorers: cycle.scores.columns.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    /// The evidence for one cell of the filter matrix, or for a PreFilter's rejection.
    pub fn filter(&self, plugin: &str, node: NodeId) -> Evidence {
        let Some(link) = self.link(plugin) else {
            return Evidence::new(format!("{plugin} does not filter in this profile."));
        };
        let status = self
            .cycle
            .filtering
            .column(plugin)
            .map_or(&link.prepared.status, |column| column.status(node));
        let info = self.with_nominees(node);
        // A verdict that rests on counts which the nominated pods changed is not in `explain`'s reach.
        let agrees = link.filter().filter(|filter| filter.check(&info).passes() == status.passes());
        let own = agrees
            .and_then(|filter| filter.explain(&info))
            .or_else(|| link.prepared.evidence.clone());
        let nominees = self.nominees_in_the_way(plugin, node).filter(|_| !status.passes());
        let mut evidence = own.unwrap_or_else(|| {
            Evidence::new(match status.code() {
                _ if let Some(names) = &nominees => held(&info.name, names),
                Code::Success => format!("{} passes {plugin}.", info.name),
                Code::Skip => format!("{plugin} has nothing to check for this pod."),
                Code::Unknown => format!("Cannot tell what {plugin} says: {}.", status.message()),
                Code::Error => format!("{plugin} fails on {}: {}.", info.name, status.message()),
                _ => format!("{plugin} rejects {}: {}.", info.name, status.message()),
            })
        });
        if let Some(names) = nominees {
            evidence.note(format!(
                "It would pass but for {names}, nominated to this node and not yet placed."
            ));
        }
        evidence
    }

    /// Why `plugin` rejects all of `nodes`, of which the first is the nearest miss.
    pub fn culprit(&self, plugin: &str, nodes: &[NodeId]) -> Option<String> {
        self.link(plugin)?;
        let first = *nodes.first()?;
        let own = self.about_rejected(plugin, nodes, |filter, infos| filter.culprit(infos));
        own.or_else(|| Some(self.filter(plugin, first).headline))
    }

    /// See [`Filter::gist`].
    pub fn gist(&self, plugin: &str, nodes: &[NodeId]) -> Option<String> {
        let first = *nodes.first()?;
        match (self.nominees_in_the_way(plugin, first), self.cycle.node_name(first)) {
            (Some(names), node) if nodes.len() == 1 => Some(held(node, &names)),
            (Some(names), node) => Some(held(&format!("The closest node, {node},"), &names)),
            (None, _) => self.about_rejected(plugin, nodes, |filter, infos| filter.gist(infos)),
        }
    }

    /// The pods that are nominated to the node, if it passes the plugin's filter without them.
    fn nominees_in_the_way(&self, plugin: &str, node: NodeId) -> Option<String> {
        let nominees = self.cycle.nominees.get(&node)?;
        let passes = self.link(plugin)?.filter()?.check(self.cycle.cluster.node(node)).passes();
        passes.then(|| words::list(nominees.iter().map(|nominee| nominee.pod.key()), 3))
    }

    /// `None` unless the plugin's filter itself rejects the first of `nodes`.
    fn about_rejected(
        &self,
        plugin: &str,
        nodes: &[NodeId],
        ask: impl FnOnce(&dyn Filter, &[&NodeInfo]) -> Option<String>,
    ) -> Option<String> {
        let infos = nodes.iter().map(|&node| self.with_nominees(node)).collect_vec();
        let infos = infos.iter().map(Cow::as_ref).collect_vec();
        let (filter, first) = (self.link(plugin)?.filter()?, infos.first()?);
        (!filter.check(first).passes()).then(|| ask(filter, &infos))?
    }

    /// See [`Filter::shortfall`]. It is asked for each frame, so only of a plugin whose
    /// PreFilter does not go through the cluster.
    pub fn shortfall(&self, slot: &super::Slot, node: NodeId) -> Option<String> {
        let link = slot.registration().counts_only_residents.then(|| self.link(slot.name()))??;
        link.filter()?.shortfall(&self.with_nominees(node))
    }

    /// See [`super::Scorer::missed`].
    pub fn missed_preference(&self, node: NodeId) -> Option<(String, Vec<bool>)> {
        let (all, mut columns) =
            (self.cycle.cluster.nodes().collect_vec(), self.cycle.scores.counted());
        columns.find_map(|column| self.scorer(column.slot.name())?.missed(all[node], &all))
    }

    /// See [`Filter::lacking`].
    pub fn lacking(&self, plugin: &str, nodes: &[NodeId]) -> Option<String> {
        let infos = nodes.iter().map(|&node| self.with_nominees(node)).collect_vec();
        self.link(plugin)?.filter()?.lacking(&infos.iter().map(Cow::as_ref).collect_vec())
    }

    /// How far `node` is from passing `plugin`; see [`Filter::distance`].
    pub fn distance(&self, plugin: &str, node: NodeId) -> f64 {
        self.link(plugin)
            .and_then(Link::filter)
            .map_or(1.0, |filter| filter.distance(&self.with_nominees(node)))
    }

    /// What `plugin` proposes for `node`. None of it has been tried.
    pub fn remedies(&self, plugin: &str, node: NodeId) -> Vec<Remedy> {
        self.link(plugin).map_or_else(Vec::new, |link| match link.filter() {
            Some(filter) => filter.remedies(&self.with_nominees(node)),
            None => link.prepared.remedies.clone(),
        })
    }

    /// For each node, how many replicas of the pod it takes, up to `most`, and what rejects the
    /// next. `None` if a replica on one node can change the verdict on another.
    pub fn capacity(&self, most: usize) -> Option<Vec<(usize, Option<super::Rejection>)>> {
        let cycle = self.cycle;
        let slots = cycle.filtering.columns.iter().map(|column| &column.slot);
        let links =
            slots.map(|slot| Link::new(slot, &cycle.profile, cycle.context())).collect_vec();
        let some_node = cycle.cluster.node(cycle.chosen?);
        let counts_pods =
            links.iter().filter_map(Link::filter).any(|it| it.trial(some_node).is_some());
        let only_binds = cycle.binding.changes.len() == 1 && cycle.pod.spec.volumes.is_empty();
        if counts_pods || !only_binds || cycle.filtering.has_doubts() {
            return None;
        }
        let replica = crate::cluster::Resident::new(&cycle.pod, cycle.cluster.release());
        let fill = |node| {
            if let Some(rejection) = cycle.filtering.rejection(node) {
                return (0, Some(rejection.clone()));
            }
            let mut trial = super::NodeTrial::new(
                links.iter().map(Link::as_prepared),
                &self.with_nominees(node),
                &[],
            );
            let full = (1..=most).find_map(|count| {
                trial.add(&replica);
                Some((count, Some(trial.check().err()?)))
            });
            full.unwrap_or((most, None))
        };
        Some((0..cycle.cluster.nodes().len()).map(fill).collect())
    }

    /// The evidence for one score, from the raw value to the points.
    pub fn score(&self, column: &ScoreColumn, node: NodeId) -> Evidence {
        let (cycle, name) = (self.cycle, column.slot.name());
        let Some(row) = cycle.scores.row(node).filter(|_| column.counts()) else {
            return Evidence::new(match column.status.code() {
                Code::Success => {
                    format!("{} is not feasible, so it is not scored.", cycle.node_name(node))
                }
                Code::Skip => format!("{name} has nothing to score for this pod."),
                Code::Unknown => {
                    format!("Cannot tell what {name} scores: {}.", column.status.message())
                }
                _ => column.status.message(),
            });
        };
        let (raw, normalized) = (column.raw[row], column.normalized[row]);
        let own = self.scorer(name).and_then(|scorer| scorer.explain(cycle.cluster.node(node)));
        let mut evidence = own.unwrap_or_else(|| {
            Evidence::new(format!("{name} gives {} a raw score of {raw}.", cycle.node_name(node)))
        });
        let mirrored = if column.slot.mirrored { ", reversed as 100 − score" } else { "" };
        let (weight, points) = (column.slot.weight, column.weighted(row));
        evidence.fact(
            "Points",
            format!("raw {raw} → normalized {normalized}{mirrored} × weight {weight} = {points}"),
        );
        evidence
    }

    /// What the plugins find odd in the pod.
    pub fn notices(&self) -> Vec<String> {
        let plugins = self.cycle.profile.slots().unique_by(|slot| slot.name());
        plugins.flat_map(|slot| slot.plugin().notices(self.cycle.context())).unique().collect()
    }

    fn link(&self, plugin: &str) -> Option<&Link<'a>> {
        let filtering = &self.cycle.filtering;
        let slots = filtering
            .columns
            .iter()
            .map(|column| &column.slot)
            .chain(filtering.pre_filters.iter().map(|call| &call.slot));
        let (slot, link) = slots.zip(&self.links).find(|(slot, _)| slot.name() == plugin)?;
        Some(link.get_or_init(|| Link::new(slot, &self.cycle.profile, self.cycle.context())))
    }

    fn scorer(&self, plugin: &str) -> Option<&(dyn Scorer + 'a)> {
        let cycle = self.cycle;
        let mut all = cycle.scores.columns.iter().zip(&self.scorers);
        let (column, scorer) = all.find(|(column, _)| column.slot.name() == plugin)?;
        let prepare = || {
            let nodes = cycle.scores.nodes.iter().map(|&id| cycle.cluster.node(id)).collect_vec();
            scoring::prepare(&column.slot, &cycle.profile, cycle.context(), &nodes).ok()
        };
        scorer.get_or_init(prepare).as_deref()
    }

    fn with_nominees(&self, node: NodeId) -> Cow<'a, NodeInfo> {
        let mut info = Cow::Borrowed(self.cycle.cluster.node(node));
        for nominee in self.cycle.nominees.get(&node).into_iter().flatten() {
            info.to_mut().add(nominee.clone());
        }
        info
    }
}

fn held(node: &str, nominees: &str) -> String {
    format!("{node} is held for {nominees}, nominated to it and not yet placed.")
}
