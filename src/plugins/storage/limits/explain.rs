//! The attach limit as a filter: who holds the slots, and which pods could free some.

use itertools::Itertools;

use super::slots::{Holder, Origin, Slots, Usage};
use crate::{
    cluster::NodeInfo,
    framework::{Evidence, Filter, Remedy, Status},
    words,
};

const HOLDERS_SHOWN: usize = 8;

impl Filter for Slots<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        self.verdict(node)
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        self.wanted.as_ref().ok()?;
        let (name, csi_node) = (&node.name, self.cx.cluster.csi_node(&node.name));
        if let Some(driver) = self.missing_driver(csi_node) {
            return Some(Evidence::new(format!(
                "The pod's volumes need the CSI driver {driver}, which has not registered on {name}."
            )));
        }
        let drivers = self.usage(node).ok()?;
        let Some(tightest) = drivers.iter().min_by_key(|usage| -usage.excess()) else {
            let drivers = self.wanted_on(csi_node).map(|it| &it.volume.id.driver).unique();
            return Some(Evidence::new(match words::list(drivers, 3).as_str() {
                "" => format!("None of the pod's volumes counts against this limit on {name}."),
                drivers => format!("{name} sets no limit on volumes of {drivers}."),
            }));
        };
        let mut evidence = Evidence::new(tightest.headline(node));
        drivers.iter().for_each(|usage| usage.detail(&mut evidence));
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        let share = |usage: Usage<'_>| usage.excess() as f64 / usage.limit.count.max(1) as f64;
        self.overfull(node).map_or(1.0, share)
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first().filter(|_| nodes.len() > 1)?;
        let headline = self.overfull(nearest)?.headline(nearest);
        Some(format!("{} nodes can attach no more volumes. {headline}", nodes.len()))
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let Some(usage) = self.overfull(node) else { return Vec::new() };
        let sole_users = usage.held.iter().filter_map(|holder| match holder {
            Holder::Pods { pods, .. } => pods.iter().copied().exactly_one().ok(),
            Holder::Attachment(_) => None,
        });
        let movable =
            sole_users.filter(|pod| Remedy::may_evict(self.cx.cluster, pod)).dedup_with_count();
        let mut lacking = usage.excess();
        let moved = movable
            .sorted_by_key(|&(slots, pod)| (std::cmp::Reverse(slots), pod.priority(), pod.key()))
            .take_while(|&(slots, _)| {
                let is_needed = lacking > 0;
                lacking -= slots as i64;
                is_needed
            })
            .collect_vec();
        let remedy = Remedy::move_pods(moved.into_iter().map(|(_, pod)| pod));
        remedy.filter(|_| lacking <= 0).into_iter().collect()
    }
}

impl Slots<'_> {
    fn overfull<'s>(&'s self, node: &'s NodeInfo) -> Option<Usage<'s>> {
        self.usage(node).ok()?.into_iter().find(|usage| usage.excess() > 0)
    }
}

impl Usage<'_> {
    fn headline(&self, node: &NodeInfo) -> String {
        let (held, limit, driver) = (self.held.len(), self.limit.count, self.driver);
        let slots = format!("{} uses {held} of its {limit} attach slots for {driver}", node.name);
        if self.new.is_empty() {
            return format!("{slots}, and already has the pod's volumes.");
        }
        let leftovers = self.held.iter().filter_map(|holder| match holder {
            Holder::Attachment(it) => Some(&it.metadata.name),
            Holder::Pods { .. } => None,
        });
        let leftover = match words::list(leftovers, 2).as_str() {
            "" => String::new(),
            names => {
                format!(" No pod there uses the VolumeAttachment {names}, which still counts.")
            }
        };
        format!("{slots}, and the pod needs {} more.{leftover}", self.new.len())
    }

    fn detail(&self, evidence: &mut Evidence) {
        let (held, new, limit) = (self.held.len() as i64, self.new.len() as i64, self.limit.count);
        let sum = format!("{held} attached + {new} new, of {limit} for {}", self.driver);
        evidence.gauge("Slots", [held, new, limit], sum);
        evidence.fact(
            "Limit",
            match self.limit.origin {
                Origin::CsiNode => format!("{limit}, from the node's CSINode"),
                Origin::Allocatable(resource) => format!("{limit}, from allocatable {resource}"),
                Origin::Default => {
                    format!("{limit} by default, unless the scheduler has KUBE_MAX_PD_VOLS set")
                }
            },
        );
        if !self.new.is_empty() {
            evidence.fact("New", words::list(self.new.iter().map(|it| &it.name), HOLDERS_SHOWN));
        }
        let leftovers_first =
            self.held.iter().sorted_by_key(|it| matches!(it, Holder::Pods { .. }));
        for holder in leftovers_first.take(HOLDERS_SHOWN) {
            evidence.fact("Held by", holder.to_string());
        }
        if self.held.len() > HOLDERS_SHOWN {
            evidence.fact("Held by", format!("{} more", self.held.len() - HOLDERS_SHOWN));
        }
    }
}

impl std::fmt::Display for Holder<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pods { volume, pods } => {
                write!(out, "{} ({volume})", words::list(pods.iter().map(|pod| pod.key()), 3))
            }
            Self::Attachment(it) => write!(
                out,
                "VolumeAttachment {} of volume {}, which no pod here uses",
                it.metadata.name, it.spec.source.persistent_volume_name
            ),
        }
    }
}
