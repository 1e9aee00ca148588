//! A gang's members placed one after another, each using up room for the rest.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::group::Gang;
use crate::{
    advisors::advisor::AdvisorContext,
    framework::{Cycle, Inspector, Outcome, Profile},
    model::{Key, Kind, Pod, PodSpec, PreemptionPolicy, RequestRules, Resource},
    simulation::Simulation,
};

#[derive(Debug)]
pub struct Placement {
    /// The members that have a node or find one, counted only up to the minimum.
    pub placed: usize,
    /// Those of them that have one already.
    pub running: usize,
    /// Why the first member without a node finds none.
    pub stop: Option<Stop>,
    /// Whether kube-scheduler's rules stand in for another scheduler's.
    pub is_stand_in: bool,
}

#[derive(Debug)]
pub struct Stop {
    /// A sentence of the filter that rejects the last nodes.
    pub culprit: String,
    /// The resource that those nodes lack, and what pods outside the gang hold of it there.
    pub lacking: Option<(Resource, Vec<(Key, i64)>)>,
}

/// The result for each gang, and the profiles that it holds for.
#[derive(Default)]
struct Placements(Mutex<HashMap<Gang, Entry>>);

type Entry = (Profiles, Option<Arc<Placement>>);
type Profiles = Vec<Arc<Profile>>;

impl Placement {
    /// Worked out once for all members. `None` if one cannot be judged.
    pub fn of(cx: AdvisorContext<'_>, gang: &Gang, minimum: usize) -> Option<Arc<Self>> {
        let known = cx.cluster.derived(Kind::ALL, Placements::default);
        let known = || known.0.lock();
        let profiles = &cx.scheduler.profiles;
        if let Some((earlier, placement)) = known().get(gang)
            && earlier.iter().map(Arc::as_ptr).eq(profiles.iter().map(Arc::as_ptr))
        {
            return placement.clone();
        }
        let placement = Self::simulate(cx, gang, minimum).map(Arc::new);
        known().insert(gang.clone(), (profiles.clone(), placement.clone()));
        placement
    }

    fn simulate(cx: AdvisorContext<'_>, gang: &Gang, minimum: usize) -> Option<Self> {
        let members = gang.members(cx.cluster);
        let waiting =
            members.iter().filter(|it| !it.is_placed() && it.spec.scheduling_gates.is_empty());
        let is_stand_in = waiting.clone().any(|it| cx.scheduler.profile(it).is_none());
        let alone = |pod: &Arc<Pod>| {
            Arc::new(pod.with_spec(|spec| {
                (spec.scheduling_group, spec.workload_ref) = (None, None);
                if cx.scheduler.profile(pod).is_none() {
                    spec.scheduler_name = PodSpec::DEFAULT_SCHEDULER.into();
                }
                // Volcano preempts by rules of its own, and by default not at all.
                if gang.kind == Kind::VolcanoPodGroup {
                    spec.preemption_policy = Some(PreemptionPolicy::Never);
                }
            }))
        };
        let are_alike = waiting.clone().map(|it| &it.spec).all_equal();
        let mut simulation =
            Simulation::new(cx.scheduler.clone(), cx.cluster.clone(), waiting.map(alone));
        let running = members.iter().filter(|it| it.is_placed()).count();
        let (mut placed, mut stop) = (running, None);
        while placed < minimum.max(running + 1)
            && let Some(turn) = simulation.next_turn()
        {
            match turn.last().outcome() {
                Outcome::Schedulable => placed += 1,
                Outcome::Unschedulable => {
                    stop.get_or_insert_with(|| Stop::of(turn.last(), gang));
                    if are_alike {
                        break;
                    }
                }
                _ => return None,
            }
        }
        Some(Self { placed, running, stop, is_stand_in })
    }
}

impl Stop {
    fn of(cycle: &Cycle, gang: &Gang) -> Self {
        let (filtering, inspector) = (&cycle.filtering, Inspector::new(cycle));
        let rejected =
            (0..cycle.cluster.nodes().len()).filter_map(|it| Some((filtering.rejection(it)?, it)));
        let by_plugin = rejected.map(|(it, node)| (it.plugin.as_str(), node)).into_group_map();
        let last =
            filtering.columns.iter().rev().find_map(|it| by_plugin.get_key_value(it.slot.name()));
        let Some((plugin, nodes)) = last else {
            let culprit =
                cycle.message.clone().unwrap_or_else(|| "The cluster has no nodes.".to_owned());
            return Self { culprit, lacking: None };
        };
        // Of equal misses, the one with the fewest members shows best what else is in the way.
        let is_member = |pod: &Pod| Gang::of(pod).as_ref() == Some(gang);
        let members = |node| cycle.cluster.node(node).pods().filter(|it| is_member(it)).count();
        let misses = nodes.iter().map(|&it| (inspector.distance(plugin, it), members(it), it));
        let misses = misses.sorted_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let nodes = misses.map(|it| it.2).collect_vec();
        // A filter names a resource without its domain.
        let word = inspector.lacking(plugin, &nodes);
        let request = RequestRules::incoming(cycle.cluster.release()).amounts(&cycle.pod);
        let lacking = request
            .iter()
            .map(|it| it.0)
            .find(|it| it.name().rsplit('/').next() == word.as_deref());
        let lacking = lacking.map(|resource| {
            let residents = nodes.iter().flat_map(|&it| cycle.cluster.node(it).residents());
            let held = residents
                .map(|it| (&it.pod, it.footprint.request.get(&resource)))
                .filter(|(pod, amount)| *amount > 0 && !pod.belongs_to_node() && !is_member(pod));
            let held = held.map(|(pod, amount)| (pod.key(), amount));
            let held = held.sorted_by_key(|it| Reverse(it.1)).collect();
            (resource, held)
        });
        Self { culprit: inspector.culprit(plugin, &nodes).unwrap_or_default(), lacking }
    }
}
