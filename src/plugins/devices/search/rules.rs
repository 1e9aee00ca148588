//! Whether a device goes with those that the search has picked so far.

use itertools::Itertools;

use super::{Pick, Search};
use crate::{
    model::device::Attribute,
    plugins::devices::{
        fitting::{Fit, Fitting},
        sharing::{
            Counters, {self},
        },
    },
    release::Behaviour,
};

impl<'a> Search<'_, 'a> {
    pub(super) fn is_tainted(&self, pick: Pick) -> bool {
        self.row(pick.choice)[pick.offer] == Fit::TaintedPartition
    }

    pub(super) fn may_leak(&self) -> bool {
        let Fitting { demand, supply, .. } = self.fitting;
        let mut partitions =
            supply.offers.iter().positions(|it| !it.device.consumes_counters.is_empty());
        let is_revisited = |offer| !demand.constraints.is_empty() || self.is_shareable(offer);
        self.fitting.release.has(Behaviour::SearchLeaksCounters)
            && (self.fits.contains(&Fit::TaintedPartition) || partitions.any(is_revisited))
    }

    /// Keeps the counters that trying the offer drew, unless an earlier pick of it had drawn them.
    pub(super) fn leak(&mut self, offer: usize) {
        let has_drawn = !self.fitting.supply.offers[offer].device.consumes_counters.is_empty()
            && self.picks.iter().all(|pick| pick.offer != offer);
        if let Some(leaked) = self.leaked.as_mut().filter(|_| has_drawn) {
            leaked.push(offer);
        }
    }

    pub(super) fn is_shareable(&self, offer: usize) -> bool {
        sharing::is_shareable(self.fitting.supply.offers[offer].device, self.fitting.release)
    }

    pub(super) fn may_repeat(&self, offer: usize) -> bool {
        self.is_shareable(offer) && !self.fitting.release.has(Behaviour::DeviceSearchGoesForward)
    }

    pub(super) fn is_taken(&self, Pick { choice, offer }: Pick) -> bool {
        let demand = self.fitting.demand;
        let excludes = |other: &Pick| {
            !demand.choices[choice].spec.admin_access
                || demand.claim_of(other.choice) == demand.claim_of(choice)
        };
        self.picks.iter().chain(&self.kept).any(|other| other.offer == offer && excludes(other))
            && !self.is_shareable(offer)
    }

    /// Whether the picks so far leave enough capacity and counters.
    pub(super) fn has_room(&self, pick: Pick) -> bool {
        let Fitting { demand, supply, release, .. } = self.fitting;
        let offer = &supply.offers[pick.offer];
        let sharers = self
            .picks
            .iter()
            .filter(|it| it.offer == pick.offer)
            .map(|it| &demand.choices[it.choice].spec);
        if self.is_shareable(pick.offer) && sharers.clone().next().is_some() {
            return sharing::check_capacity(&demand.choices[pick.choice].spec, offer, sharers)
                .is_ok();
        }
        self.fitting.counters(offer).is_none_or(|counters| {
            let is_repeat = |index: usize, offer| {
                self.is_shareable(offer) && self.picks[..index].iter().any(|it| it.offer == offer)
            };
            let others =
                self.picks.iter().enumerate().filter(|&(index, it)| !is_repeat(index, it.offer));
            let others = others
                .map(|(_, it)| &it.offer)
                .chain(self.leaked.iter().flatten())
                .map(|&it| &supply.offers[it])
                .filter(|other| {
                    Counters::scope(other, release) == Counters::scope(offer, release)
                        && self.fitting.counters(other).is_some()
                });
            let others = others.map(|other| other.device).collect_vec();
            counters.check(offer.device, others.iter().copied()).is_ok()
        })
    }

    fn attribute(&self, constraint: usize, offer: usize) -> Option<&'a Attribute> {
        let offer = &self.fitting.supply.offers[offer];
        self.fitting.demand.constraints[constraint]
            .attribute
            .find(&offer.device.attributes, offer.driver())
    }

    pub(super) fn meets_constraints(&self, pick: Pick) -> bool {
        let demand = self.fitting.demand;
        let mut constraints =
            demand.choices[pick.choice].constraints.iter().filter(|&&it| Some(it) != self.waived);
        constraints.all(|&constraint| {
            let Some(value) = self.attribute(constraint, pick.offer) else { return false };
            let is_covered =
                |other: &&Pick| demand.choices[other.choice].constraints.contains(&constraint);
            let agrees = |other: &Pick| self.attribute(constraint, other.offer) == Some(value);
            let mut remembered = self.latest.iter().flatten().filter(is_covered);
            if !demand.constraints[constraint].is_distinct {
                self.picks.iter().chain(&self.kept).find(is_covered).is_none_or(agrees)
            } else if self.fitting.release.has(Behaviour::DistinctAttributeComparesDevices) {
                remembered.all(|other| other.offer != pick.offer)
            } else if self.fitting.release.has(Behaviour::DistinctAttributeForgets) {
                !remembered.any(agrees)
            } else {
                !self.picks.iter().filter(is_covered).any(agrees)
            }
        })
    }

    /// Whether nothing that the pod asks for tells two devices apart.
    pub(super) fn are_alike(&self, a: usize, b: usize) -> bool {
        let Fitting { demand, supply, .. } = self.fitting;
        let is_plain = |offer: usize| {
            supply.offers[offer].device.consumes_counters.is_empty()
                && !self.is_shareable(offer)
                && self.picks.iter().all(|pick| pick.offer != offer)
        };
        self.leaked.is_none()
            && is_plain(a)
            && is_plain(b)
            && demand.choices.iter().enumerate().all(|(index, choice)| {
                let (a, b) = (&self.row(index)[a], &self.row(index)[b]);
                // `All` goes by position, and may stop after its first device.
                a == b && (*a == Fit::No || !choice.wants_all())
            })
            && demand.constraints.iter().enumerate().all(|(index, constraint)| {
                !constraint.is_distinct && self.attribute(index, a) == self.attribute(index, b)
            })
    }
}
