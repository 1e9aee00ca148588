//! Built plugins, in the order in which they run.

use std::{collections::BTreeMap, sync::Arc};

use super::{Context, Instance, Plugin, Point, Registration, Status};
use crate::model::Text;

/// A plugin's place at one point of a profile.
#[derive(Clone)]
pub struct Slot {
    pub instance: Arc<Instance>,
    pub weight: i64,
    /// Its score is `100 - normalized`, which no real scheduler can be told to do.
    pub mirrored: bool,
}

impl Slot {
    pub fn name(&self) -> &str {
        &self.instance.registration.name
    }

    pub fn registration(&self) -> &Registration {
        &self.instance.registration
    }

    pub fn plugin(&self) -> &dyn Plugin {
        self.instance.plugin.as_ref()
    }

    /// "Cannot tell", if the plugin needs a kind that could not be read.
    pub(super) fn blindness(&self, point: Point, cx: Context<'_>) -> Option<Status> {
        let mut gaps =
            cx.cluster.gaps().filter(|(kind, _)| self.registration().kinds.contains(kind));
        let (_, cause) = gaps.find(|&(kind, _)| self.plugin().needs(kind, point, cx))?;
        Some(Status::unknown(cause.to_owned()))
    }
}

impl std::fmt::Debug for Slot {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

/// What runs for the pods of one `schedulerName`.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub name: Text,
    pub points: BTreeMap<Point, Vec<Slot>>,
    /// 0 is the scheduler's adaptive default.
    pub percentage_of_nodes_to_score: usize,
    /// A node carries the reasons of every filter that rejects it, as a Policy could ask.
    pub runs_all_filters: bool,
    /// Whether it stands in for a scheduler whose scoring is not known.
    pub is_estimate: bool,
}

impl Profile {
    pub fn at(&self, point: Point) -> &[Slot] {
        self.points.get(&point).map_or(&[], Vec::as_slice)
    }

    pub fn slot(&self, point: Point, plugin: &str) -> Option<&Slot> {
        self.at(point).iter().find(|slot| slot.name() == plugin)
    }

    /// Every slot, so a plugin appears once for each of its points.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.points.values().flatten()
    }

    /// Whether `slot` runs at `point` although the `earlier` point that prepares it is off.
    pub(super) fn lacks_state(&self, slot: &Slot, earlier: Point) -> bool {
        let registration = slot.registration();
        registration.state_from.contains(&earlier)
            && registration.runs_at(earlier)
            && self.slot(earlier, slot.name()).is_none()
    }

    /// After how many feasible nodes out of `nodes` the real scheduler stops looking.
    pub fn nodes_to_find(&self, nodes: usize) -> usize {
        const LEAST: usize = 100;
        let adaptive = 50usize.saturating_sub(nodes / 125).max(5);
        let percentage = if self.percentage_of_nodes_to_score == 0 {
            adaptive
        } else {
            self.percentage_of_nodes_to_score
        };
        if self.at(Point::Score).is_empty() {
            1
        } else {
            (nodes * percentage / 100).max(LEAST).min(nodes)
        }
    }
}
