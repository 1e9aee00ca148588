//! The required terms.

use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::terms::{ByDomain, Newcomer, OwnTerm};
use crate::{
    cluster::{NodeInfo, PodGroup},
    framework::{Context, Evidence, Filter, Remedy, Status, Trial},
    model::{LabelSelector, Pod, Text},
};

/// The three ways to fail, in the order in which they are checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflict {
    /// No pod nearby satisfies all of the pod's affinity terms.
    Lonely,
    /// The pod's anti-affinity refuses a pod nearby.
    Refuses,
    /// The anti-affinity of a pod nearby refuses the pod.
    Refused,
}

impl Conflict {
    fn status(conflict: Option<Self>) -> Status {
        match conflict {
            None => Status::SUCCESS,
            Some(Self::Lonely) => Status::unresolvable("node(s) didn't match pod affinity rules"),
            Some(Self::Refuses) => {
                Status::unschedulable("node(s) didn't match pod anti-affinity rules")
            }
            Some(Self::Refused) => {
                Status::unschedulable("node(s) didn't satisfy existing pods anti-affinity rules")
            }
        }
    }
}

pub struct Neighbours<'a> {
    pub cx: Context<'a>,
    pub newcomer: Newcomer<'a>,
    pub attracting: Vec<OwnTerm<'a>>,
    pub repelling: Vec<OwnTerm<'a>>,
    wanted: ByDomain<'a>,
    pub wanted_total: i64,
    unwanted: ByDomain<'a>,
    refusing: ByDomain<'a>,
    pub satisfies_itself: bool,
    /// The nodes that hold a pod in the way, by topology key and domain. Only evidence needs them.
    pub hosts: OnceLock<HashMap<&'a Text, HashMap<&'a Text, Vec<&'a NodeInfo>>>>,
}

/// Changes to one node's own domains, by key.
#[derive(Default)]
struct Changes(SmallVec<[(Text, i64); 2]>);

impl Changes {
    fn add(&mut self, key: &Text, change: i64) {
        match self.0.iter_mut().find(|(own, _)| own == key) {
            Some((_, sum)) => *sum += change,
            None => self.0.push((key.clone(), change)),
        }
    }

    /// The pods in the node's domain of `key`, after these changes.
    fn count(&self, base: &ByDomain<'_>, key: &Text, node: &NodeInfo) -> i64 {
        let changed = self
            .0
            .iter()
            .map(|(own, change)| (own, *change))
            .filter(|_| node.domain(key).is_some());
        base.around(node)
            .chain(changed)
            .filter(|(own, _)| *own == key)
            .map(|(_, count)| count)
            .sum()
    }

    fn any_around(&self, base: &ByDomain<'_>, node: &NodeInfo) -> bool {
        let mut keys =
            base.around(node).map(|(key, _)| key).chain(self.0.iter().map(|(key, _)| key));
        keys.any(|key| self.count(base, key, node) > 0)
    }
}

#[derive(Default)]
struct AllChanges {
    wanted: Changes,
    unwanted: Changes,
    refusing: Changes,
}

impl<'a> Neighbours<'a> {
    /// `None` where no required term has anything to say.
    pub fn new(cx: Context<'a>) -> Option<Self> {
        let (affinity, newcomer) = (&cx.pod.spec.affinity, Newcomer::new(cx));
        let [attracting, repelling]: [Vec<_>; 2] = [affinity.attraction(), affinity.repulsion()]
            .map(|side| side.required.iter().map(|term| OwnTerm::new(cx, term)).collect());
        let refusing = cx.cluster.pod_groups_wanting(cx.pod).flat_map(|group| {
            let terms = group.sample().spec.affinity.repulsion().required.iter();
            let terms = terms.filter(move |term| newcomer.is_meant_by(term, group.sample()));
            terms.map(move |term| (group, &term.topology_key, 1))
        });
        let wanted = companions(&attracting).cartesian_product(&attracting);
        let wanted = ByDomain::new(cx, wanted.map(|(group, term)| (group, term.key(), 1)));
        let unwanted = (repelling.iter())
            .flat_map(|term| term.matching_groups().map(move |group| (group, term.key(), 1)));
        let (unwanted, refusing) = (ByDomain::new(cx, unwanted), ByDomain::new(cx, refusing));
        let (wanted_total, satisfies_itself) = (wanted.total(), satisfies_all(&attracting, cx.pod));
        let matters = !(attracting.is_empty() && repelling.is_empty() && refusing.is_empty());
        matters.then_some(Self {
            cx,
            newcomer,
            attracting,
            repelling,
            wanted,
            wanted_total,
            unwanted,
            refusing,
            satisfies_itself,
            hosts: OnceLock::new(),
        })
    }

    pub fn conflict(&self, node: &NodeInfo) -> Option<Conflict> {
        let any_around = |pods: &ByDomain<'_>| pods.around(node).any(|(_, count)| count > 0);
        if !self.attracting.is_empty() && !self.has_company(node, &Changes::default()) {
            Some(Conflict::Lonely)
        } else if any_around(&self.unwanted) {
            Some(Conflict::Refuses)
        } else {
            any_around(&self.refusing).then_some(Conflict::Refused)
        }
    }

    fn conflict_after(&self, node: &NodeInfo, changes: &AllChanges) -> Option<Conflict> {
        if !self.has_company(node, &changes.wanted) {
            Some(Conflict::Lonely)
        } else if changes.unwanted.any_around(&self.unwanted, node) {
            Some(Conflict::Refuses)
        } else {
            changes.refusing.any_around(&self.refusing, node).then_some(Conflict::Refused)
        }
    }

    /// The first pod of a group that attracts itself may go anywhere that has the labels.
    fn has_company(&self, node: &NodeInfo, changes: &Changes) -> bool {
        let is_first = || {
            let changed: i64 = changes
                .0
                .iter()
                .filter(|(key, _)| node.domain(key).is_some())
                .map(|(_, change)| change)
                .sum();
            self.satisfies_itself && self.wanted_total + changed == 0
        };
        self.attracting.iter().all(|term| node.domain(term.key()).is_some())
            && (self
                .attracting
                .iter()
                .all(|term| changes.count(&self.wanted, term.key(), node) > 0)
                || is_first())
    }
}

/// The groups that satisfy all of the affinity terms.
pub fn companions<'a>(terms: &[OwnTerm<'a>]) -> impl Iterator<Item = &'a PodGroup> {
    // Only a term that reads ordinals gets groups whose members agree in them.
    let finest = terms.iter().max_by_key(|it| {
        it.term.label_selector.as_ref().is_some_and(LabelSelector::reads_ordinals)
    });
    let groups = finest.into_iter().flat_map(OwnTerm::matching_groups);
    groups.filter(|group| satisfies_all(terms, group.sample()))
}

/// One pod must satisfy every affinity term; different pods cannot share them out.
fn satisfies_all(terms: &[OwnTerm<'_>], pod: &Pod) -> bool {
    terms.iter().all(|term| term.matches(pod))
}

impl Filter for Neighbours<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        Conflict::status(self.conflict(node))
    }

    fn trial<'t>(&'t self, _: &NodeInfo) -> Option<Box<dyn Trial + 't>> {
        Some(Box::new(ChangedNode { neighbours: self, changes: AllChanges::default() }))
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        Some(self.evidence(node))
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        match self.conflict(node) {
            _ if self.attracting.iter().any(|term| node.domain(term.key()).is_none()) => 2.0,
            Some(Conflict::Lonely) => 1.5,
            _ => 0.5,
        }
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        self.blockers_sentence(nodes)
    }

    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        self.blocker_in_brief(nodes)
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        self.ways_out(node)
    }
}

struct ChangedNode<'t, 'a> {
    neighbours: &'t Neighbours<'a>,
    changes: AllChanges,
}

impl Trial for ChangedNode<'_, '_> {
    fn adjust(&mut self, pod: &Pod, change: i64) {
        let (Neighbours { newcomer, attracting, repelling, .. }, changes) =
            (self.neighbours, &mut self.changes);
        if satisfies_all(attracting, pod) {
            attracting.iter().for_each(|term| changes.wanted.add(term.key(), change));
        }
        repelling
            .iter()
            .filter(|term| term.matches(pod))
            .for_each(|term| changes.unwanted.add(term.key(), change));
        let refusing = pod
            .spec
            .affinity
            .repulsion()
            .required
            .iter()
            .filter(|term| newcomer.is_meant_by(term, pod));
        refusing.for_each(|term| changes.refusing.add(&term.topology_key, change));
    }

    fn check(&self, node: &NodeInfo) -> Status {
        Conflict::status(self.neighbours.conflict_after(node, &self.changes))
    }
}
