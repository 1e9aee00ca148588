//! A pod's filters asked about one node at a time, for when a whole cycle would cost too much.
//!
//! Like kube-scheduler on a large cluster, a sample ends once enough nodes pass, and the next pod's
//! starts where it ended.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{
    Attempt, Binding, Code, Context, NodeTrial, Point, Profile, Rejection, Scheduler, Scores,
    Status, Unmodelled, WaitAnswer,
    chain::Link,
    cycle::{post_filter, pre_enqueue},
    node_trial::Nominees,
};
use crate::{
    cluster::{Change, Cluster, NodeId, Resident},
    model::{Key, Kind, Pod, Text},
};

/// How many nodes that pass, or that preemption could help on, make a sample.
const SAMPLE: usize = 32;
/// Once a node has passed, no more than this many are looked at.
const FAR_ENOUGH: usize = 500;

/// What carries over from one pod's sample to the next.
#[derive(Clone, Debug, Default)]
pub struct Sampler {
    pub start: NodeId,
    /// The node that the last sample made room on. As in the scheduler, it is tried first.
    pub nominated: Option<NodeId>,
    /// Draws among tied nodes. Without it the first by name wins, as in a cycle.
    pub lots: Option<fastrand::Rng>,
}

impl Sampler {
    /// Up to this many nodes, a sample is all of them.
    pub const FEW_NODES: usize = 100;
}

pub enum Sampled {
    Placed {
        node: Text,
        changes: Vec<Change>,
    },
    /// It fits once these pods are gone.
    Preempts(Vec<Key>),
    NoNode,
    /// Only a whole cycle can say.
    Undecided,
}

/// The filters of a pod's profile, after PreFilter.
pub struct Filters<'a> {
    cx: Context<'a>,
    profile: &'a Profile,
    links: Vec<Link<'a>>,
    nominees: Nominees,
}

impl<'a> Filters<'a> {
    /// `None` where the pod is held back, or whynode cannot judge it.
    pub fn new(scheduler: &'a Scheduler, cluster: &'a Cluster, pod: &'a Pod) -> Option<Self> {
        let (profile, cx) = (scheduler.profile(pod)?, Context { pod, cluster });
        let is_judged = Unmodelled::of_pending(cluster, pod).is_none()
            && cluster.gap(Kind::Node).is_none()
            && !pod.metadata.is_terminating()
            && pre_enqueue(profile, cx).iter().all(|call| call.status.code() == Code::Success);
        let filters = profile.at(Point::Filter).iter().map(|slot| Link::new(slot, profile, cx));
        let others = profile.at(Point::PreFilter).iter();
        let others = others.filter(|slot| profile.slot(Point::Filter, slot.name()).is_none());
        let others = others.map(|slot| {
            let mut link = Link::new(slot, profile, cx);
            link.prepared.filter = None;
            link
        });
        let links = filters.chain(others).filter(|it| it.prepared.status.code() != Code::Skip);
        let links = is_judged.then(|| links.collect_vec())?;
        let is_sure = |link: &Link<'_>| {
            let code = link.prepared.status.code();
            code == Code::Success || code.is_rejection()
        };
        let nominees = scheduler.nominees(cluster, pod);
        links.iter().all(is_sure).then_some(Self { cx, profile, links, nominees })
    }

    /// The first plugin that does not pass the node, which may be one that cannot tell.
    pub fn objection(&self, id: NodeId) -> Option<(&str, Status)> {
        let node = self.cx.cluster.node(id);
        for link in &self.links {
            if link.prepared.only.as_ref().is_some_and(|names| !names.contains(&node.name)) {
                return Some((link.slot.name(), Status::unresolvable("the pod names other nodes")));
            } else if link.prepared.status.code() != Code::Success {
                let status = link.prepared.status.clone();
                return Some((link.slot.name(), status));
            }
        }
        if let Some(nominees) = self.nominees.get(&id) {
            let links = self.links.iter().map(Link::as_prepared);
            return NodeTrial::new(links, node, nominees).first(|code| code != Code::Success);
        }
        self.links.iter().find_map(|link| {
            let status = link.filter()?.check(node);
            (status.code() != Code::Success).then(|| (link.slot.name(), status))
        })
    }

    /// Whether the plugin has anything to check for the pod.
    pub fn runs(&self, plugin: &str) -> bool {
        self.links.iter().any(|link| link.slot.name() == plugin)
    }

    /// Whether the node of `resident` is sure to pass once that pod has left it.
    pub fn passes_in_place_of(&self, resident: &Arc<Pod>) -> bool {
        let (cluster, name) = (self.cx.cluster, &resident.node_name);
        let mut narrowed = self.links.iter().filter_map(|link| link.prepared.only.as_ref());
        let id = cluster.node_id(name).filter(|_| narrowed.all(|names| names.contains(name)));
        id.is_some_and(|id| {
            let nominees = self.nominees.get(&id).map_or(&[][..], Vec::as_slice);
            let links = self.links.iter().map(Link::as_prepared);
            let node = cluster.node(id);
            let mut trial = NodeTrial::new(links, node, nominees);
            let own = node.residents().iter().filter(|it| Arc::ptr_eq(&it.pod, resident));
            own.for_each(|it| trial.remove(it));
            trial.first(|code| code != Code::Success).is_none()
        })
    }

    /// How many replicas of the pod, up to `most`, pass the plugins that `counts` on a node.
    pub fn room(&self, id: NodeId, pod: &Arc<Pod>, most: usize, counts: &[&str]) -> usize {
        let node = self.cx.cluster.node(id);
        let links = self.links.iter().filter(|link| counts.contains(&link.slot.name()));
        if links.clone().filter_map(Link::filter).any(|it| it.check(node).code().stops()) {
            return 0;
        }
        let replica = Resident::new(pod, self.cx.release());
        let mut trial = NodeTrial::new(links.map(Link::as_prepared), node, &[]);
        let full = (1..most).find(|_| {
            trial.add(&replica);
            !trial.passes()
        });
        full.unwrap_or(most)
    }

    pub fn sample(&self, sampler: &mut Sampler, may_preempt: bool) -> Sampled {
        let nodes = self.cx.cluster.nodes().len();
        if nodes == 0 || self.cx.pod.nominated_node().is_some() {
            return Sampled::Undecided;
        }
        let nominated = sampler.nominated.take().filter(|&it| it < nodes);
        if let Some(node) = nominated.filter(|&it| self.objection(it).is_none()) {
            return self.bind(vec![node], sampler);
        }
        let (start, mut passed) = (sampler.start % nodes, Vec::new());
        let mut objections = Vec::with_capacity(if may_preempt { nodes } else { 0 });
        for (seen, id) in (start..nodes).chain(0..start).enumerate() {
            if nodes > Sampler::FEW_NODES && passed.len() == SAMPLE {
                sampler.start = id;
                break;
            } else if let Some(&first) = passed.first().filter(|_| seen > FAR_ENOUGH) {
                sampler.start = first;
                break;
            }
            match self.objection(id) {
                None => passed.push(id),
                Some((_, status)) if !status.code().is_rejection() => return Sampled::Undecided,
                Some((plugin, status)) if may_preempt && passed.is_empty() => {
                    objections.push((id, plugin, status));
                }
                Some(_) => {}
            }
        }
        match passed.is_empty() {
            false => self.bind(passed, sampler),
            true if may_preempt => self.preempt(&objections, sampler),
            true => Sampled::NoNode,
        }
    }

    fn bind(&self, mut passed: Vec<NodeId>, sampler: &mut Sampler) -> Sampled {
        passed.sort_unstable();
        let scores = Scores::run(self.profile, self.cx, passed);
        if scores.columns.iter().any(|column| column.status.code() == Code::Error) {
            return Sampled::Undecided;
        }
        let best = scores.leaders().into_iter().map(|id| self.cx.cluster.node(id));
        let best = best.sorted_by_key(|node| Reverse(&node.name)).collect_vec();
        let drawn = match &mut sampler.lots {
            Some(lots) => lots.choice(&best),
            None => best.last(),
        };
        let Some(node) = drawn else { return Sampled::Undecided };
        match Binding::run(self.profile, self.cx, node, WaitAnswer::default()) {
            (binding, None) if binding.calls.iter().all(|it| it.status.code() != Code::Unknown) => {
                Sampled::Placed { node: node.name.clone(), changes: binding.changes }
            }
            _ => Sampled::Undecided,
        }
    }

    /// Tries a sample of the nodes that hold a lesser pod, and only then all.
    fn preempt(&self, objections: &[(NodeId, &str, Status)], sampler: &mut Sampler) -> Sampled {
        let cluster = self.cx.cluster;
        let hopeful = objections.iter().filter(|(id, _, status)| {
            status.code() == Code::Unschedulable
                && cluster.node(*id).lowest_priority < self.cx.pod.priority()
        });
        let hopeful = hopeful.collect_vec();
        let size = if objections.len() > Sampler::FEW_NODES { SAMPLE } else { objections.len() };
        let (sample, rest) = hopeful.split_at(size.min(hopeful.len()));
        let unseen = Rejection::new("", Status::unresolvable("not in the sample"));
        for part in [sample, rest].into_iter().filter(|it| !it.is_empty()) {
            let seen = part.iter().map(|(id, by, it)| (*id, Rejection::new(by, it.clone())));
            let (seen, mut rejections) =
                (seen.collect_vec(), vec![Some(&unseen); objections.len()]);
            seen.iter().for_each(|(id, rejection)| rejections[*id] = Some(rejection));
            let attempt = Attempt {
                cx: self.cx,
                rejections,
                pre_filtered: self
                    .profile
                    .at(Point::PreFilter)
                    .iter()
                    .map(|it| it.name())
                    .collect(),
                filters: self.links.iter().map(Link::as_prepared).collect(),
                nominees: &self.nominees,
            };
            let (_, _, found) = post_filter(&attempt, self.profile);
            let tied = found.iter().flat_map(|found| &found.candidates[..found.tied]);
            if let Some(best) = tied.min_by_key(|it| &cluster.node(it.node).name) {
                (sampler.start, sampler.nominated) = (best.node, Some(best.node));
                return Sampled::Preempts(best.victims().map(|it| it.pod.key()).collect());
            }
        }
        Sampled::NoNode
    }
}
