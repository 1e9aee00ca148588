//! Requested against allocatable, by pool.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;

use super::places::{PlaceColumns, describe, place};
use crate::{
    advisors::{AdvisorContext, ScaleDownOutcome},
    cluster::{Cluster, NodeId, NodeInfo, Resident},
    framework::Evidence,
    insight::{PoolSize, ScaleDownReport},
    model::{Amounts, Resource, Text, Time, labels},
    scenario::Scenario,
    tui::{
        theme::Tone,
        widgets::{Page, widest_brief, width_of},
        worker::ByAddress,
    },
    words,
};

/// Extended resources that get a column.
const EXTENDED: usize = 2;
/// It takes all of a node's labels to tell that it is spot, so a larger cluster's pools do not say.
const FEW_NODES: usize = 300;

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
    /// The instance type and `spot`, as far as all of its nodes share them.
    pub shared: String,
}

/// What the autoscaler makes of each node, by its name.
pub type ScaleDownTopics = HashMap<Text, (ScaleDownOutcome, String)>;

#[derive(Clone, PartialEq)]
pub enum Version {
    Exact(ByAddress<Usage>),
    /// A span of time, the number of kinds that are not read, and what is hypothetical.
    Period(i64, usize, Vec<String>),
}

pub struct Usage {
    scenario: Arc<Scenario>,
    pub cluster: Cluster,
    pub resources: Vec<Resource>,
    pub groups: Vec<Group>,
    pub longest_name: u16,
    pub places: PlaceColumns,
}

impl Usage {
    /// `fullest_by` is an index into [`Usage::measures`].
    pub fn of(scenario: Arc<Scenario>, cluster: Cluster, fullest_by: Option<usize>) -> Self {
        let scalars =
            cluster.nodes().flat_map(|node| node.allocatable.iter()).map(|(resource, _)| resource);
        let extended =
            scalars.filter(|it| it.name().contains('/')).unique().sorted().take(EXTENDED);
        let resources = [Resource::Cpu, Resource::Memory].into_iter().chain(extended).collect();
        let by_pool =
            (0..cluster.nodes().len()).into_group_map_by(|&id| cluster.node(id).node.pool());
        let groups = by_pool.into_iter().sorted().map(|(pool, mut nodes)| {
            nodes.sort_by_cached_key(|&id| (cluster.node(id).node.zone(), cluster.name_order(id)));
            let title = pool.map_or("no pool", Text::as_str).to_owned();
            let infos = nodes.iter().map(|&id| cluster.node(id));
            let kind =
                infos.clone().map(|it| it.labels.get(&labels::INSTANCE_TYPE)).all_equal_value();
            let kind = kind.ok().flatten().map(Text::as_str).filter(|it| *it != title);
            let is_spot =
                cluster.nodes().len() <= FEW_NODES && infos.clone().all(|it| it.node.is_spot());
            let shared = kind.into_iter().chain(is_spot.then_some("spot")).join(" ");
            Group { title, shared, sums: Sums::of(nodes.iter().map(|&id| cluster.node(id))), nodes }
        });
        let mut groups = groups.collect_vec();
        let names = widest_brief(cluster.nodes().map(NodeInfo::name));
        let titles = groups.iter().map(|it| width_of(&it.title).saturating_add(5));
        let longest_name = titles.fold(names, u16::max);
        let firsts = groups.iter().map(|it| &it.nodes[0]);
        let samples = firsts.chain(groups.iter().flat_map(|it| &it.nodes));
        let places =
            PlaceColumns::of(&cluster, samples.map(|&id| place(cluster.node(id)))).without_pool();
        let usage = Self { scenario, cluster, resources, groups: Vec::new(), longest_name, places };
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

    /// What is found by trying pods on other nodes is found again when this changes. In a large
    /// live cluster that is not at every update, which would keep a core busy.
    pub fn version(self: &Arc<Self>, live_time: Option<Time>) -> Version {
        const LARGE: usize = 100;
        const SECONDS: i64 = 20;
        match live_time.filter(|_| self.cluster.nodes().len() > LARGE) {
            Some(now) => Version::Period(
                now.as_second() / SECONDS,
                self.cluster.gaps().count(),
                self.scenario.hypothetical.clone(),
            ),
            None => Version::Exact(ByAddress::of(self)),
        }
    }

    fn context(&self) -> AdvisorContext<'_> {
        AdvisorContext { cluster: &self.cluster, ..self.scenario.context() }
    }

    pub fn scale_down(&self) -> ScaleDownTopics {
        let reports = ScaleDownReport::survey(self.context(), self.cluster.nodes());
        reports.into_iter().map(|(node, it)| (node, (it.outcome, it.topic()))).collect()
    }

    /// `is_tried` adds how few nodes would do, which takes a cycle for each pod that is moved.
    pub fn group_page(&self, group: &Group, is_tried: bool) -> Page {
        let mut facts = gauges(&group.sums, Resource::show_sum);
        let nodes = group.nodes.iter().map(|&id| self.cluster.node(id)).collect_vec();
        for resource in self.resources.iter().filter(|it| group.sums.allocatable.get(it) > 0) {
            if let Some(node) = nodes.iter().max_by_key(|node| node.free(resource)) {
                let free = format!("{} free, on {}", resource.show(node.free(resource)), node.name);
                facts.fact(format!("Most {resource}"), free);
            }
        }
        let by_zone = nodes.iter().filter_map(|&it| Some((it.node.zone()?, it))).into_group_map();
        for (zone, nodes) in by_zone.into_iter().sorted_by_key(|(zone, _)| *zone) {
            let count = words::count(nodes.len(), "node");
            facts.fact(zone.as_str(), format!("{count} · {}", self.totals(&Sums::of(nodes))));
        }
        let page = Page::new(format!("{}: {}", group.title, words::count(nodes.len(), "node")));
        if !is_tried {
            return page.evidence(facts);
        }
        let size = PoolSize::of(self.context(), &group.title, &nodes);
        let page = page.evidence(Evidence::new(size.summary)).evidence(facts);
        page.heading("What keeps it at its size").text(Tone::Plain, size.details.join("\n"))
    }

    /// Such as `61.2/94.9 cpu · 200Gi/360Gi memory`.
    pub fn totals(&self, sums: &Sums) -> String {
        let offered = self.resources.iter().filter(|it| sums.allocatable.get(it) > 0);
        let mut totals = offered.map(|it| {
            let (used, total) = sums.get(Measure::Resource(it));
            format!("{}/{} {it}", it.show_sum(used), it.show_sum(total))
        });
        totals.join(" · ")
    }

    /// `is_tried` adds why the node stays, which takes a cycle for each of its pods.
    pub fn node_page(&self, node: NodeId, is_tried: bool) -> Page {
        let node = self.cluster.node(node);
        let mut facts = gauges(&Sums::of([node]), Resource::show);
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
        let report = is_tried.then(|| ScaleDownReport::of(self.context(), node)).flatten();
        let mut page = Page::new(node.name.as_str()).context(describe(node));
        if let Some(report) = report.filter(|it| it.outcome != ScaleDownOutcome::Unmanaged) {
            let mut why = Evidence::default();
            why.note(&report.summary);
            report.sentences().into_iter().for_each(|it| _ = why.note(it));
            page = page.evidence(why);
        }
        let page = page.evidence(facts).heading(words::count(node.residents().len(), "pod"));
        page.evidence(pods).heading("Labels").text(Tone::Muted, labels)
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

/// One node's numbers are exact, and those of several are rounded.
fn gauges(sums: &Sums, show: fn(&Resource, i64) -> String) -> Evidence {
    let mut facts = Evidence::default();
    for (resource, total) in sums.allocatable.iter() {
        let used = sums.requested.get(&resource);
        let [used_text, total_text, free] =
            [used, total, total.saturating_sub(used)].map(|it| show(&resource, it));
        let text = format!("{used_text} of {total_text} requested, {free} free");
        facts.gauge(resource.name(), [used, 0, total], text);
    }
    let Sums { pods, slots, .. } = *sums;
    facts.gauge(
        "pods",
        [pods, 0, slots],
        format!("{} of {} slots", words::thousands(pods), words::thousands(slots)),
    );
    facts
}
