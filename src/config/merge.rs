//! From the defaults, `multiPoint` and the per-point lists to the plugins that run at each point.

use std::sync::Arc;

use itertools::Itertools;

use super::document::{Entry, MULTI_POINT, ProfileSpec, key, lists};
use crate::{
    framework::{Point, Registration, Registry},
    release::{Behaviour, Gate, Release},
};

/// The plugins at hand, and the release that they run under.
#[derive(Clone, Copy)]
pub struct Catalog<'a> {
    pub registry: &'a Registry,
    pub release: &'a Release,
}

impl<'a> Catalog<'a> {
    pub fn find(self, plugin: &str) -> Option<&'a Arc<Registration>> {
        self.registry.find(plugin)
    }

    /// A registration lists the points that a plugin has in any release.
    pub fn runs_at(self, plugin: &Registration, point: Point) -> bool {
        let came_later = match (&*plugin.name, point) {
            ("DynamicResources", Point::Score) => !self.release.has(Behaviour::DevicesAreScored),
            ("NodeName", Point::PreFilter) => !self.release.has(Behaviour::NodeNameGoesFirst),
            _ => false,
        };
        plugin.runs_at(point) && !came_later
    }

    /// The default `multiPoint` list.
    pub fn defaults(self) -> Vec<Entry> {
        let in_tree_limits = self.release.has(Behaviour::InTreeLimitsAreDefault);
        let device_weight = if self.release.has(Behaviour::DevicesAreScored) { 2 } else { 0 };
        let name_first = self.release.has(Behaviour::NodeNameGoesFirst);
        let rows = [
            ("SchedulingGates", 0, true),
            ("PrioritySort", 0, true),
            ("NodeName", 0, name_first),
            ("NodeUnschedulable", 0, true),
            ("NodeName", 0, !name_first),
            ("TaintToleration", 3, true),
            ("NodeAffinity", 2, true),
            ("NodePorts", 0, true),
            ("NodeResourcesFit", 1, true),
            ("VolumeRestrictions", 0, true),
            ("EBSLimits", 0, in_tree_limits),
            ("GCEPDLimits", 0, in_tree_limits),
            ("NodeVolumeLimits", 0, true),
            ("AzureDiskLimits", 0, in_tree_limits),
            ("VolumeBinding", 0, true),
            ("VolumeZone", 0, true),
            ("PodTopologySpread", 2, true),
            ("InterPodAffinity", 2, true),
            ("DynamicResources", device_weight, self.release.gate(Gate::DynamicResourceAllocation)),
            ("DefaultPreemption", 0, true),
            ("NodeResourcesBalancedAllocation", 1, true),
            ("ImageLocality", 1, true),
            ("DefaultBinder", 0, true),
            ("NodeDeclaredFeatures", 0, self.release.gate(Gate::NodeDeclaredFeatures)),
        ];
        rows.into_iter().filter(|row| row.2).map(|row| Entry::new(row.0, row.1)).collect()
    }

    /// An entry that names a default replaces it in place, weight included.
    pub fn multi_point(self, profile: &ProfileSpec) -> Vec<Entry> {
        let set = profile.set(MULTI_POINT);
        let mut own = set.enabled.clone();
        let mut merged = self.defaults();
        merged.retain(|default| !set.disables(&default.name));
        for default in &mut merged {
            if let Some(index) = own.iter().rposition(|entry| entry.name == default.name) {
                *default = own.remove(index);
            }
        }
        merged.extend(own);
        merged
    }

    /// The plugins that run at `point`, in order, with the weights that they get.
    pub fn at(self, profile: &ProfileSpec, point: Point) -> Vec<Entry> {
        let set = profile.set(&key(point));
        let mut inherited = self.multi_point(profile);
        inherited.retain(|entry| !set.disables(&entry.name));
        let is_known_here =
            |entry: &Entry| self.find(&entry.name).map(|it| self.runs_at(it, point));
        let is_vacant =
            set.enabled.is_empty() && !inherited.iter().any(|it| is_known_here(it) == Some(true));
        // Nothing says where an unknown plugin runs, so it is taken to run wherever it may.
        let mut takes_vacancy = is_vacant;
        inherited.retain(|entry| {
            is_known_here(entry).unwrap_or_else(|| match point {
                Point::QueueSort | Point::Bind => std::mem::take(&mut takes_vacancy),
                _ => matches!(
                    point,
                    Point::Filter | Point::PostFilter | Point::Score | Point::Permit
                ),
            })
        });
        let (front, back): (Vec<_>, Vec<_>) =
            set.enabled.iter().cloned().partition(|entry| lists(&inherited, &entry.name));
        inherited.retain(|entry| !lists(&set.enabled, &entry.name));
        let mut entries = [front, inherited, back].concat();
        entries.iter_mut().filter(|entry| entry.weight == 0).for_each(|entry| entry.weight = 1);
        entries
    }

    /// The points at which a profile runs a plugin.
    pub fn points_of(self, profile: &ProfileSpec, plugin: &str) -> Vec<Point> {
        let points = Point::CONFIGURABLE.into_iter();
        points.filter(|&point| lists(&self.at(profile, point), plugin)).collect_vec()
    }
}
