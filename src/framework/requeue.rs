//! What gets a pod that was not placed its next attempt.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Cycle, Outcome, Point, Slot};
use crate::release::Gate;

/// What gets a pod that was not placed its next attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Wake {
    /// Null for what the queue does by itself.
    pub plugin: Option<String>,
    pub events: Vec<&'static str>,
}

impl Cycle {
    /// Whether the attempt failed so that the pod stops holding room on its nominated node.
    pub fn loses_nomination(&self) -> bool {
        self.pod.nominated_node().is_some()
            && match self.outcome() {
                Outcome::Error => true,
                Outcome::Unschedulable => {
                    !self.binding.calls.is_empty()
                        || self.preemption.as_ref().is_some_and(|it| it.is_fruitless)
                }
                _ => false,
            }
    }

    /// Only the plugins that rejected the pod can wake it. Empty where nothing is awaited.
    pub fn wakes(&self) -> Vec<Wake> {
        let by_queue = |event| Wake { plugin: None, events: vec![event] };
        match self.outcome() {
            Outcome::Schedulable | Outcome::Unknown => Vec::new(),
            Outcome::Error => vec![by_queue("its back-off ends, whatever changes")],
            Outcome::Gated => self.gate().map(|call| Wake::of(&call.slot)).into_iter().collect(),
            Outcome::Unschedulable | Outcome::Preempts => {
                let mut wakes = self.rejecters().map(Wake::of).collect_vec();
                if self.cluster.nodes().len() == 0 {
                    wakes.push(by_queue("a node is added"));
                } else if !self.cluster.release().gate(Gate::SchedulerQueueingHints) {
                    wakes.push(by_queue("other updates to a node, as queueing hints are off"));
                }
                wakes.push(by_queue("5 minutes pass"));
                wakes
            }
        }
    }

    fn rejecters(&self) -> impl Iterator<Item = &Slot> {
        let late = self.binding.calls.iter().find(|call| call.status.code().is_rejection());
        let early = self.filtering.tally().map(|(it, _)| it.plugin.as_str()).collect_vec();
        let filters = [Point::PreFilter, Point::Filter].map(|point| self.profile.at(point));
        let filters = filters.into_iter().flatten();
        let filters = filters.filter(move |slot| late.is_none() && early.contains(&slot.name()));
        filters.chain(late.map(|call| &call.slot)).unique_by(|slot| slot.name())
    }
}

impl Wake {
    fn of(slot: &Slot) -> Self {
        let events = match slot.registration().wakes.as_slice() {
            [] => vec!["any pod, node, volume or claim changes"],
            declared => declared.to_vec(),
        };
        Self { plugin: Some(slot.name().to_owned()), events }
    }
}
