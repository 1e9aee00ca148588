//! Which remedies to try, alone and together, within a fixed amount of work.

use std::{
    collections::BTreeMap,
    mem::{Discriminant, discriminant},
    rc::Rc,
};

use compact_str::CompactString;
use itertools::Itertools;

use super::{
    fix::Fix,
    fixer::Fixer,
    general_remedies,
    proposal::{Proposal, lets_in},
    safety,
};
use crate::{
    cluster::NodeId,
    framework::{Action, Code, Cycle, Harm, Inspector, Outcome, Remedy, RemedyKind, Status},
    model::Text,
};

/// How many nodes are aimed at, and how many of those may fail in the same way.
const TARGETS: usize = 12;
const TARGETS_ALIKE: usize = 3;
const MOST_REMEDIES: usize = 6;
const ENOUGH_FIXES: usize = 10;

/// A cycle costs in proportion to the nodes, so a large cluster gets fewer.
fn trial_budget(nodes: usize) -> usize {
    (150_000 / nodes.max(1)).clamp(30, 300)
}

/// A way out, whichever node it is aimed at. One fix is shown for each set of these.
#[derive(Clone, PartialEq)]
struct Approach {
    plugin: CompactString,
    kind: RemedyKind,
    action: Discriminant<Action>,
    harm: Harm,
    is_risky: bool,
    /// Tells apart a plugin's remedies that are otherwise alike.
    variant: usize,
}

/// A remedy that is still to be tried, on top of a proposal.
struct Extension {
    proposal: Rc<Proposal>,
    remedy: Remedy,
    /// Those of `proposal`, and then the remedy's.
    approaches: Vec<Approach>,
    target: Text,
}

/// Fewest remedies in all, then fewest still to come, then least harmful, then first proposed.
type SearchOrder = (usize, usize, Harm, usize);

struct Search<'a> {
    fixer: &'a Fixer<'a>,
    original: &'a Cycle,
    untried: BTreeMap<SearchOrder, Extension>,
    proposed: usize,
    /// The proposals that were run, and the ones among them that let the pod in.
    tried: Vec<(Rc<Proposal>, bool)>,
    found: Vec<(Vec<Approach>, Fix)>,
}

pub(super) fn find(fixer: &Fixer<'_>, original: &Cycle) -> Vec<Fix> {
    let mut proposal = Proposal::empty(original);
    let mut cycle = original.clone();
    if original.outcome() == Outcome::Gated {
        let lifted = general_remedies::lift_gates(&original.pod).and_then(|it| proposal.with(it));
        let Some(lifted) = lifted else { return Vec::new() };
        (cycle, proposal) = (lifted.run(fixer), lifted);
        if lets_in(&cycle) {
            return Vec::from_iter(proposal.prove(fixer, original, &cycle));
        }
    }
    let mut search = Search {
        fixer,
        original,
        untried: BTreeMap::new(),
        proposed: 0,
        tried: Vec::new(),
        found: Vec::new(),
    };
    let (proposal, inspector) = (Rc::new(proposal), Inspector::new(&cycle));
    for node in targets(&cycle, &inspector) {
        search.branch(&proposal, &[], &cycle, &inspector, node);
    }
    search.run();
    let found = &search.found;
    let needs_all = |own: &[Approach]| {
        !found.iter().any(|(other, _)| other.len() < own.len() && covers(own, other))
    };
    found.iter().filter(|(own, _)| needs_all(own)).map(|(_, fix)| fix.clone()).collect()
}

impl Search<'_> {
    fn run(&mut self) {
        let budget = trial_budget(self.original.cluster.nodes().len());
        while self.tried.len() < budget && self.found.len() < ENOUGH_FIXES {
            let Some((_, next)) = self.untried.pop_first() else { return };
            if !self.found.iter().any(|(known, _)| covers(&next.approaches, known)) {
                self.try_out(next);
            }
        }
    }

    fn try_out(&mut self, Extension { proposal, remedy, approaches, target }: Extension) {
        let is_last = remedy.kind == RemedyKind::AddNode || approaches.len() == MOST_REMEDIES;
        let Some(proposal) = proposal.with(remedy).map(Rc::new) else { return };
        let is_settled =
            |(other, let_in): &(Rc<Proposal>, bool)| *let_in && proposal.is_like(other);
        if self.tried.iter().any(is_settled)
            || !proposal.can_be_delivered(self.fixer, self.original)
        {
            return;
        }
        let cycle = proposal.run(self.fixer);
        self.tried.push((proposal.clone(), lets_in(&cycle)));
        if lets_in(&cycle) {
            let fix = proposal.prove(self.fixer, self.original, &cycle);
            self.found.extend(fix.map(|fix| (approaches, fix)));
        } else if let Some(node) = cycle.cluster.node_id(&target).filter(|_| !is_last) {
            self.branch(&proposal, &approaches, &cycle, &Inspector::new(&cycle), node);
        }
    }

    /// Proposes the next remedy for one node. Its filters are lifted in their order, so that no
    /// combination is tried twice.
    fn branch(
        &mut self,
        proposal: &Rc<Proposal>,
        so_far: &[Approach],
        cycle: &Cycle,
        inspector: &Inspector<'_>,
        node: NodeId,
    ) {
        let blockers = blockers(cycle, node);
        let Some(&(plugin, _)) = blockers.first() else { return };
        let info = cycle.cluster.node(node);
        let mut propose = |plugin: &str, remedy: Remedy, variant, to_come| {
            let (kind, harm, is_risky) = (remedy.kind, remedy.harm, remedy.risk.is_some());
            // A pod that gives up two different things is no longer the pod that was asked for.
            let weakens_another = |it: &Approach| it.harm == Harm::Weakens && it.plugin != plugin;
            if harm == Harm::Weakens && so_far.iter().any(weakens_another)
                || !safety::allows(self.fixer, &self.original.cluster, &remedy.action)
            {
                return;
            }
            let action = discriminant(&remedy.action);
            let approach =
                Approach { plugin: plugin.into(), kind, action, harm, is_risky, variant };
            let approaches = so_far.iter().cloned().chain([approach]).collect_vec();
            let worst = approaches.iter().map(|it| it.harm).fold(harm, Ord::max);
            self.proposed += 1;
            self.untried.insert(
                (approaches.len() + to_come, to_come, worst, self.proposed),
                Extension {
                    proposal: proposal.clone(),
                    remedy,
                    approaches,
                    target: info.name.clone(),
                },
            );
        };
        let remedies = inspector.remedies(plugin, node);
        for (index, remedy) in remedies.iter().enumerate() {
            let variant = remedies[..index].iter().filter(|it| it.kind == remedy.kind).count();
            propose(plugin, remedy.clone(), variant, blockers.len() - 1);
        }
        if blockers.iter().all(|(_, status)| status.code() == Code::Unschedulable) {
            for remedy in general_remedies::priorities(cycle, info) {
                propose("priority", remedy, 0, 0);
            }
        }
        // Whatever was done to this node or its pods is of no use on a new one.
        // And a pod for which a node is added should get all that it asks for.
        if so_far.iter().all(|it| it.harm == Harm::None) && !cycle.pod.is_daemon() {
            propose("new node", general_remedies::add_node(info), 0, 0);
        }
    }
}

/// Whether `own` takes every approach of `other`.
fn covers(own: &[Approach], other: &[Approach]) -> bool {
    other.iter().all(|approach| own.contains(approach))
}

/// Every plugin that rejects the node, in the order of the profile.
fn blockers(cycle: &Cycle, node: NodeId) -> Vec<(&str, &Status)> {
    let filtering = &cycle.filtering;
    let own = filtering.columns.iter().map(|column| (column.slot.name(), column.status(node)));
    let mut blockers = own.filter(|(_, status)| status.code().is_rejection()).collect_vec();
    if blockers.is_empty() {
        blockers.extend(filtering.rejection(node).map(|it| (it.plugin.as_str(), &it.status)));
    }
    blockers
}

/// The nearest misses, with one for each way of failing before a second for any.
fn targets(cycle: &Cycle, inspector: &Inspector<'_>) -> Vec<NodeId> {
    let nodes = 0..cycle.cluster.nodes().len();
    let misses = nodes.map(|node| {
        let blockers = blockers(cycle, node);
        let distance: f64 =
            blockers.iter().map(|(plugin, _)| inspector.distance(plugin, node)).sum();
        (node, blockers, distance)
    });
    let nearest_first = misses.sorted_by(|a, b| {
        let by_distance = a.1.len().cmp(&b.1.len()).then(a.2.total_cmp(&b.2));
        by_distance.then_with(|| cycle.cluster.name_order(a.0).cmp(&cycle.cluster.name_order(b.0)))
    });
    let mut seen = foldhash::HashMap::<_, usize>::default();
    let rounds = nearest_first.filter_map(|(node, blockers, _)| {
        let info = cycle.cluster.node(node);
        // The reason of a taint need not name it.
        let round = seen.entry((blockers, &info.taints)).or_default();
        *round += 1;
        (*round <= TARGETS_ALIKE).then_some((*round, node))
    });
    let chosen = rounds.enumerate().sorted_by_key(|&(_, (round, _))| round).take(TARGETS);
    chosen.sorted().map(|(_, (_, node))| node).collect()
}
