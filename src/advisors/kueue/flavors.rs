//! Kueue's choice of a flavor for each resource of each pod set.

use itertools::Itertools;

use super::{
    preemption::{Ground, Newcomer, Usage, Victim},
    quota::{Amount, FlavorResource},
    request::PodSetRequest,
};
use crate::{
    cluster::Cluster,
    model::{
        Map, NodeSelectorTerm, PodSpec, Taint, Text,
        kueue::{FlavorPreference, FlavorSearch, ResourceFlavor, ResourceGroup},
    },
};

/// Why a flavor, or any flavor, does not take a pod set. The most telling comes first.
#[derive(Clone, Debug)]
pub enum Misfit {
    Uncovered(Text),
    /// `request` includes what the earlier pod sets take.
    InUse {
        at: FlavorResource,
        request: Amount,
        free: Amount,
    },
    OverCapacity {
        at: FlavorResource,
        earlier: Amount,
        request: Amount,
        most: Amount,
    },
    Taint {
        flavor: Text,
        taint: Taint,
    },
    Affinity {
        flavor: Text,
        labels: Map<Text>,
    },
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    NoFit,
    NoVictims,
    Preempts,
    Reclaims,
    Fits,
}

#[derive(Clone, Debug)]
pub struct SetAssignment {
    pub name: Text,
    pub count: i32,
    /// By resource.
    pub flavors: Map<Text>,
    pub misfits: Vec<Misfit>,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// It ends at the first pod set that gets no flavor.
    pub sets: Vec<SetAssignment>,
    pub usage: Usage,
    pub mode: Mode,
    pub victims: Vec<Victim>,
}

impl Assignment {
    pub fn succeeds(&self) -> bool {
        self.mode == Mode::Fits || !self.victims.is_empty()
    }
}

/// What keeps the pod off the flavor's nodes, whatever the quota.
pub fn mismatch(cluster: &Cluster, flavor: &Text, pod: &PodSpec) -> Option<Misfit> {
    let (spec, flavor) = (&cluster.named::<ResourceFlavor>(flavor)?.spec, flavor.clone());
    let tolerations = || pod.tolerations.iter().chain(&spec.tolerations);
    let mut taints = spec.node_taints.iter().filter(|it| it.blocks_scheduling());
    if let Some(taint) = taints.find(|taint| !tolerations().any(|it| it.tolerates(taint, true))) {
        return Some(Misfit::Taint { flavor, taint: taint.clone() });
    }
    // Only the keys that the flavor has count.
    let labels = &spec.node_labels;
    let allows = |term: &NodeSelectorTerm| {
        term.match_expressions.iter().all(|it| !labels.contains(&it.key) || it.matches(labels))
    };
    let terms = pod.affinity.required_nodes().map_or(&[][..], |it| &it.node_selector_terms);
    let matches = (terms.is_empty() || terms.iter().any(allows))
        && pod
            .node_selector
            .iter()
            .all(|(key, value)| labels.get(key).is_none_or(|it| it == value));
    (!matches).then(|| Misfit::Affinity { flavor, labels: labels.clone() })
}

/// How one resource fits one flavor, and how high in the tree it borrows.
type Fit = (Mode, usize);

pub struct Assigner<'a> {
    pub cluster: &'a Cluster,
    pub newcomer: Newcomer<'a>,
}

impl Assigner<'_> {
    /// With the full counts or, where those fail and `minCount` allows, the largest that succeed.
    pub fn assign(&self, sets: &[PodSetRequest]) -> Assignment {
        let mut best = self.assign_counts(sets);
        let spare = |set: &PodSetRequest| i128::from(set.count - set.min_count);
        let total: i128 = sets.iter().map(spare).sum();
        let (mut low, mut high) = (0, if best.succeeds() || total == 0 { 0 } else { total + 1 });
        while low < high {
            let cut = (low + high) / 2;
            let fewer = sets.iter().map(|set| PodSetRequest {
                count: set.count - (spare(set) * cut / total) as i32,
                ..set.clone()
            });
            match self.assign_counts(&fewer.collect_vec()) {
                found if found.succeeds() => (best, high) = (found, cut),
                _ => low = cut + 1,
            }
        }
        best
    }

    fn assign_counts(&self, sets: &[PodSetRequest]) -> Assignment {
        let queue = &self.newcomer.queue.spec;
        let (mut done, mut usage, mut short) = (Vec::new(), Usage::new(), Vec::new());
        let mut mode = Mode::Fits;
        for set in sets {
            let (totals, mut flavors, mut misfits) = (set.totals(queue), Map::new(), Vec::new());
            for (resource, amount) in &totals {
                let (chosen, against) = match queue.group_of(resource) {
                    _ if flavors.contains(resource) => continue,
                    None if *amount == 0 => continue,
                    None => (None, vec![Misfit::Uncovered(resource.clone())]),
                    Some(group) => self.choose(group, set, &totals, &usage),
                };
                let Some(chosen) = chosen else {
                    (mode, flavors, misfits) = (Mode::NoFit, Map::new(), against);
                    break;
                };
                misfits.extend(against);
                for (at, amount, fit) in chosen {
                    mode = mode.min(fit.0);
                    short.extend((fit.0 != Mode::Fits).then(|| at.clone()));
                    flavors.insert(at.resource.clone(), at.flavor.clone());
                    *usage.entry(at).or_default() += amount;
                }
            }
            done.push(SetAssignment { name: set.name.clone(), count: set.count, flavors, misfits });
            if mode == Mode::NoFit {
                break;
            }
        }
        let victims = match mode {
            Mode::NoFit | Mode::Fits => Vec::new(),
            _ => self.newcomer.victims(&usage, &short),
        };
        Assignment { sets: done, usage, mode, victims }
    }

    /// The best of a group's flavors for the resources that it covers and, unless that one fits,
    /// what speaks against each flavor that was tried.
    #[allow(clippy::type_complexity)]
    fn choose(
        &self,
        group: &ResourceGroup,
        set: &PodSetRequest,
        totals: &[(Text, Amount)],
        usage: &Usage,
    ) -> (Option<Vec<(FlavorResource, Amount, Fit)>>, Vec<Misfit>) {
        let fungibility = &self.newcomer.queue.spec.flavor_fungibility;
        let rank = |(mode, level): Fit| {
            let level_first = fungibility.preference == FlavorPreference::PreemptionOverBorrowing;
            let class = mode.min(Mode::Preempts);
            (class, usize::MAX - if level_first { level } else { 0 }, mode, usize::MAX - level)
        };
        let (mut best, mut chosen, mut misfits) = ((Mode::NoFit, 0), None, Vec::new());
        for flavor in group.flavors.iter().map(|it| &it.name) {
            if let Some(misfit) = mismatch(self.cluster, flavor, &set.spec) {
                misfits.push(misfit);
                continue;
            }
            let covered = totals.iter().filter(|it| group.covered_resources.contains(&it.0));
            let fits = covered.map(|(resource, amount)| {
                let at = FlavorResource::new(flavor, resource);
                let earlier = usage.get(&at).copied().unwrap_or(0);
                let fit = self.fit(&at, earlier, *amount, &mut misfits);
                (at, *amount, fit)
            });
            let fits = fits.collect_vec();
            let worst = fits.iter().map(|it| it.2).min_by_key(|&it| rank(it));
            let worst @ (mode, level) = worst.unwrap_or((Mode::Fits, 0));
            let stops = (level == 0 || fungibility.when_can_borrow != FlavorSearch::TryNextFlavor)
                && (mode == Mode::Fits
                    || mode >= Mode::Preempts
                        && fungibility.when_can_preempt == Some(FlavorSearch::MayStopSearch));
            if stops || rank(worst) > rank(best) {
                (best, chosen) = (worst, Some(fits));
            }
            if stops {
                break;
            }
        }
        (chosen, if best.0 == Mode::Fits { Vec::new() } else { misfits })
    }

    fn fit(
        &self,
        at: &FlavorResource,
        earlier: Amount,
        request: Amount,
        misfits: &mut Vec<Misfit>,
    ) -> Fit {
        let Newcomer { id, ledger, .. } = self.newcomer;
        let (total, most) = (earlier + request, ledger.tree.most(id, at));
        if total > most {
            misfits.push(Misfit::OverCapacity { at: at.clone(), earlier, request, most });
            return (Mode::NoFit, 0);
        }
        let ((level, is_below_root), free) =
            (ledger.level(id, at, total), ledger.free(id, at).max(0));
        if total <= free {
            return (Mode::Fits, level);
        }
        misfits.push(Misfit::InUse { at: at.clone(), request: total, free });
        let is_entitled = total <= ledger.quota(id, at).nominal || is_below_root;
        if !is_entitled && !self.newcomer.preempts_while_borrowing() {
            return (Mode::NoFit, 0);
        }
        let victims =
            self.newcomer.victims(&[(at.clone(), total)].into(), std::slice::from_ref(at));
        let mut after = ledger.clone();
        victims.iter().for_each(|it| it.count(&mut after, -1));
        let mode = match victims.iter().map(|it| it.ground).max() {
            None => Mode::NoVictims,
            Some(Ground::SameQueue) => Mode::Preempts,
            Some(_) => Mode::Reclaims,
        };
        (mode, after.level(id, at, total).0)
    }
}
