//! Requested against allocatable, by pool and zone.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeId, NodeInfo, Resident},
    framework::Evidence,
    model::{Amounts, Resource, Text},
    tui::{
        derived::table::Table,
        theme::Tone,
        widgets::{Cursor, Page, host, width_of},
    },
    words,
};

/// A cluster of more nodes starts with its groups folded.
const FEW: usize = 60;
/// Extended resources that get a column.
const EXTENDED: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure<'a> {
    Resource(&'a Resource),
    Pods,
}

#[derive(Default)]
pub struct Sums {
    requested: Amounts,
    allocatable: Amounts,
    pods: i64,
    slots: i64,
}

impl Sums {
    pub fn of<'a>(nodes: impl IntoIterator<Item = &'a NodeInfo>) -> Self {
        let mut sums = Self::default();
        for node in nodes {
            sums.requested.add(&node.requested, 1);
            sums.allocatable.add(&node.allocatable, 1);
            sums.pods += node.residents().len() as i64;
            sums.slots = sums.slots.saturating_add(node.pod_slots);
        }
        sums
    }

    /// What is used, and of how much.
    pub fn get(&self, measure: Measure<'_>) -> (i64, i64) {
        match measure {
            Measure::Resource(resource) => {
                (self.requested.get(resource), self.allocatable.get(resource))
            }
            Measure::Pods => (self.pods, self.slots),
        }
    }

    pub fn percent(&self, measure: Measure<'_>) -> Option<i64> {
        let (used, total) = self.get(measure);
        (total > 0).then(|| (used as f64 * 100.0 / total as f64).round() as i64)
    }
}

pub struct Group {
    pub title: String,
    pub nodes: Vec<NodeId>,
    pub sums: Sums,
}

pub struct Usage {
    pub cluster: Cluster,
    pub resources: Vec<Resource>,
    pub groups: Vec<Group>,
    pub longest_name: u16,
}

impl Usage {
    /// `fullest_by` is an index into [`Usage::measures`].
    pub fn of(cluster: Cluster, fullest_by: Option<usize>) -> Self {
        let scalars =
            cluster.nodes().flat_map(|node| node.allocatable.iter()).map(|(resource, _)| resource);
        let extended =
            scalars.filter(|it| it.name().contains('/')).unique().sorted().take(EXTENDED);
        let resources = [Resource::Cpu, Resource::Memory].into_iter().chain(extended).collect();
        let by_place = (0..cluster.nodes().len())
            .into_group_map_by(|&id| (cluster.node(id).node.pool(), cluster.node(id).node.zone()));
        let groups = by_place.into_iter().sorted().map(|((pool, zone), mut nodes)| {
            nodes.sort_by_key(|&id| &cluster.node(id).name);
            let title = [pool.map_or("no pool", Text::as_str)]
                .into_iter()
                .chain(zone.map(Text::as_str))
                .join(" · ");
            Group { title, sums: Sums::of(nodes.iter().map(|&id| cluster.node(id))), nodes }
        });
        let mut groups = groups.collect_vec();
        let names = cluster.nodes().map(|node| width_of(host(&node.name)));
        let titles = groups.iter().map(|it| width_of(&it.title).saturating_add(5));
        let longest_name = names.chain(titles).max().unwrap_or(0);
        let usage = Self { cluster, resources, groups: Vec::new(), longest_name };
        if let Some(measure) = fullest_by.and_then(|index| usage.measures().nth(index)) {
            groups.sort_by_key(|group| Reverse(group.sums.percent(measure)));
            for group in &mut groups {
                group.nodes.sort_by_cached_key(|&id| {
                    Reverse(Sums::of([usage.cluster.node(id)]).percent(measure))
                });
            }
        }
        Self { groups, ..usage }
    }

    pub fn measures(&self) -> impl Iterator<Item = Measure<'_>> {
        self.resources.iter().map(Measure::Resource).chain([Measure::Pods])
    }

    fn group_page(&self, group: &Group) -> Page {
        let mut facts = gauges(&group.sums);
        let nodes = group.nodes.iter().map(|&id| self.cluster.node(id));
        for resource in self.resources.iter().filter(|it| group.sums.allocatable.get(it) > 0) {
            if let Some(node) = nodes.clone().max_by_key(|node| node.free(resource)) {
                let free = format!("{} free, on {}", resource.show(node.free(resource)), node.name);
                facts.fact(format!("Most {resource}"), free);
            }
        }
        Page::new(format!("{}: {}", group.title, words::count(group.nodes.len(), "node")))
            .evidence(facts)
    }

    fn node_page(&self, node: NodeId) -> Page {
        let node = self.cluster.node(node);
        let mut facts = gauges(&Sums::of([node]));
        if node.node.spec.unschedulable {
            facts.rule(false, "Cordoned", "it takes no new pods");
        }
        for taint in node.node.spec.taints.iter() {
            facts.fact("Taint", taint.to_string());
        }
        let mut pods = Evidence::default();
        for resident in largest_first(node) {
            pods.fact(resident.pod.key().to_string(), requests(resident));
        }
        let labels = node.labels.iter().map(|(key, value)| format!("{key}={value}")).join("\n");
        let page = Page::new(node.name.as_str())
            .evidence(facts)
            .heading(words::count(node.residents().len(), "pod"));
        page.evidence(pods).heading("Labels").text(Tone::Muted, labels)
    }
}

/// The rows of the Nodes view: each group by its index, and then its nodes if it is open.
pub struct UsageRows {
    pub usage: Arc<Usage>,
    pub rows: Vec<(usize, Option<NodeId>)>,
    pub is_open: Vec<bool>,
}

impl UsageRows {
    /// `toggled` holds the titles of the groups that the user has folded or unfolded.
    pub fn of(usage: Arc<Usage>, toggled: &BTreeSet<String>) -> Self {
        let is_small = usage.cluster.nodes().len() <= FEW;
        let is_open =
            usage.groups.iter().map(|it| is_small != toggled.contains(&it.title)).collect_vec();
        let rows = usage.groups.iter().enumerate().flat_map(|(index, group)| {
            let shown = if is_open[index] { group.nodes.as_slice() } else { &[] };
            std::iter::once(None).chain(shown.iter().copied().map(Some)).map(move |it| (index, it))
        });
        let rows = rows.collect();
        Self { usage, rows, is_open }
    }
}

impl Table for UsageRows {
    fn size(&self) -> (usize, usize) {
        (self.rows.len(), 1 + self.usage.measures().count())
    }

    fn page(&self, cursor: Cursor) -> Page {
        match self.rows.get(cursor.row) {
            Some(&(_, Some(node))) => self.usage.node_page(node),
            Some(&(group, None)) => self.usage.group_page(&self.usage.groups[group]),
            None => Page::default(),
        }
    }
}

pub fn largest_first(node: &NodeInfo) -> impl Iterator<Item = &Resident> {
    node.residents().iter().sorted_by_key(|it| (Reverse(it.footprint.request.cpu), it.pod.key()))
}

pub fn requests(resident: &Resident) -> String {
    let amounts = resident.footprint.request.iter();
    let amounts = amounts.map(|(it, amount)| format!("{} {it}", it.show(amount)));
    amounts.chain([format!("priority {}", resident.pod.priority())]).join(" · ")
}

fn gauges(sums: &Sums) -> Evidence {
    let mut facts = Evidence::default();
    for (resource, total) in sums.allocatable.iter() {
        let used = sums.requested.get(&resource);
        let [used_text, total_text, free] =
            [used, total, total.saturating_sub(used)].map(|it| resource.show(it));
        let text = format!("{used_text} of {total_text} requested, {free} free");
        facts.gauge(resource.name(), [used, 0, total], text);
    }
    let Sums { pods, slots, .. } = *sums;
    facts.gauge("pods", [pods, 0, slots], format!("{pods} of {slots} slots"));
    facts
}
