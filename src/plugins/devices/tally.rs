//! What became of each device that a request could want, on one node or on many.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    demand::Choice,
    fitting::{Fitting, Miss},
    sharing::{
        Lack, {self},
    },
    supply::Offer,
};
use crate::{
    cel::Fault,
    model::{Key, device::ResourceClaim},
    words,
};

/// How many names a sentence gives before "and 4 more".
pub const NAMED: usize = 3;

/// One device of a choice's class, and why it is passed over.
pub struct Entry<'t, 'a> {
    fitting: &'t Fitting<'a>,
    choice: &'a Choice,
    pub offer: &'t Offer<'a>,
    pub miss: Option<Miss<'a>>,
}

pub struct Tally<'t, 'a> {
    pub choice: &'a Choice,
    pub entries: Vec<Entry<'t, 'a>>,
}

impl<'t, 'a> Tally<'t, 'a> {
    /// Unlike the search, it asks first whether a device is wanted, and then whether it is free.
    pub fn new(fitting: &'t Fitting<'a>, choice: usize) -> Self {
        let choice = &fitting.demand.choices[choice];
        let entries = fitting
            .supply
            .offers
            .iter()
            .filter(|offer| !fitting.is_elsewhere(offer))
            .filter_map(|offer| {
                let miss = (fitting.selects(choice, offer))
                    .and_then(|()| fitting.is_open(choice, offer))
                    .and_then(|()| fitting.has_capacity(choice, offer))
                    .and_then(|()| fitting.is_usable(choice, offer))
                    .err();
                let is_other_class =
                    matches!(miss, Some(Miss::Selector(index)) if index < choice.class_selectors);
                (!is_other_class).then_some(Entry { fitting, choice, offer, miss })
            });
        Self { choice, entries: entries.collect() }
    }

    /// One tally for several nodes. A device that they share counts once.
    pub fn merged(choice: &'a Choice, tallies: impl Iterator<Item = Self>) -> Self {
        let entries = tallies.flat_map(|tally| tally.entries);
        let identity =
            |entry: &Entry<'t, 'a>| (std::ptr::from_ref(entry.offer.slice), entry.offer.name);
        Self { choice, entries: entries.unique_by(identity).collect() }
    }

    pub fn only_free(mut self) -> Self {
        self.entries.retain(|entry| entry.miss.is_none());
        self
    }

    pub fn usable(&self) -> usize {
        self.entries.iter().filter(|entry| entry.miss.is_none()).count()
    }

    /// The devices that pass the selectors.
    pub fn matching(&self) -> usize {
        self.entries
            .iter()
            .filter(|entry| !matches!(entry.miss, Some(Miss::Selector(_) | Miss::Fault(..))))
            .count()
    }

    pub fn wanted(&self) -> usize {
        if self.choice.wants_all() {
            self.matching().max(1)
        } else {
            usize::try_from(self.choice.spec.exact_count()).unwrap_or(usize::MAX)
        }
    }

    pub fn shortfall(&self) -> usize {
        self.wanted().saturating_sub(self.usable())
    }

    /// `2 devices of class gpu`.
    pub fn wish(&self) -> String {
        let class = &self.choice.spec.device_class_name;
        if self.choice.wants_all() {
            format!("every matching device of class {class}")
        } else {
            format!("{} of class {class}", words::count(self.wanted(), "device"))
        }
    }

    /// `6 are held by a and b; 2 fail the selector …`, the largest group first.
    pub fn misses(&self) -> Option<String> {
        Some(self.clauses(true).take(NAMED).join("; ")).filter(|it| !it.is_empty())
    }

    /// The first of [`Tally::misses`], without the text of a long selector.
    pub fn main_miss(&self) -> Option<String> {
        const LONGEST: usize = 120;
        let quoting = self.clauses(true).next().filter(|it| it.len() <= LONGEST);
        quoting.or_else(|| self.clauses(false).next())
    }

    fn clauses(&self, quotes: bool) -> impl Iterator<Item = String> {
        let groups =
            self.entries.iter().filter_map(|entry| Some((entry.group()?, entry))).into_group_map();
        let groups = groups
            .into_iter()
            .sorted_by_key(|(group, entries)| (std::cmp::Reverse(entries.len()), *group));
        groups.map(move |(_, entries)| format!("{} {}", entries.len(), describe(&entries, quotes)))
    }

    /// A sentence on why the devices on `place` are too few. There must be some.
    pub fn account(&self, place: &str) -> String {
        let (total, usable) = (self.entries.len(), self.usable());
        let Some(misses) = self.misses() else {
            return format!(
                "There {} only {total} on {place}.",
                if total == 1 { "is" } else { "are" }
            );
        };
        if !self.entries.iter().map(Entry::group).all_equal() {
            let number = if usable == 0 { "none".to_owned() } else { format!("only {usable}") };
            return format!("Of the {total} on {place}, it can have {number}: {misses}.");
        }
        let subject = match total {
            1 => "The only one".to_owned(),
            2 => "Both".to_owned(),
            _ => format!("All {total}"),
        };
        format!("{subject} on {place} {}.", describe(&self.entries.iter().collect_vec(), true))
    }
}

impl<'a> Entry<'_, 'a> {
    /// Equal for misses that one clause can describe.
    fn group(&self) -> Option<(u8, usize)> {
        Some(match self.miss.as_ref()? {
            Miss::Held => (0, 0),
            Miss::Selector(index) => (1, *index),
            Miss::Fault(index, _) => (2, *index),
            Miss::Lacks(Lack::Capacity { .. }) => (3, 0),
            Miss::Lacks(Lack::Counter { .. }) => (3, 1),
            Miss::Lacks(Lack::NoSuchCapacity(_)) => (3, 2),
            Miss::Lacks(Lack::OverPolicy(_)) => (3, 3),
            Miss::Taint(_) => (4, 0),
            Miss::BrokenPool => (5, 0),
            Miss::GateOff(gate) => (6, *gate as usize),
            Miss::OtherNode => (7, 0),
        })
    }

    /// The claims that are in the way.
    pub fn holders(&self) -> Vec<&'a Arc<ResourceClaim>> {
        let holds = match &self.miss {
            Some(Miss::Held | Miss::Lacks(Lack::Capacity { .. })) => {
                self.offer.holds.iter().collect_vec()
            }
            Some(Miss::Lacks(Lack::Counter { set, name, .. })) => {
                let siblings =
                    self.fitting.supply.offers.iter().filter(|it| it.pool == self.offer.pool);
                siblings
                    .filter(|it| sharing::drawn(set, name, [it.device]).nanos() > 0)
                    .flat_map(|it| it.holds)
                    .collect()
            }
            _ => Vec::new(),
        };
        holds.into_iter().map(|hold| &hold.claim).collect()
    }

    /// A predicate for this device alone.
    pub fn verdict(&self) -> String {
        describe(&[self], false)
    }
}

/// Of the first request that no alternative can meet, the alternative that comes nearest.
pub fn shortage(fitting: &Fitting<'_>) -> Option<usize> {
    fitting.demand.requests.iter().find_map(|request| {
        let gaps = request.choices.clone().map(|choice| {
            let tally = Tally::new(fitting, choice);
            (tally.shortfall(), tally.matching() < tally.wanted(), choice)
        });
        gaps.min().filter(|(shortfall, ..)| *shortfall > 0).map(|(.., choice)| choice)
    })
}

/// The fewest devices that all requests need together, and how many are free for any of them.
pub fn together(fitting: &Fitting<'_>) -> (usize, usize) {
    let demand = fitting.demand;
    let tallies = (0..demand.choices.len()).map(|choice| Tally::new(fitting, choice)).collect_vec();
    let least = demand
        .requests
        .iter()
        .filter_map(|it| tallies[it.choices.clone()].iter().map(Tally::wanted).min());
    let free = tallies.iter().flat_map(|tally| &tally.entries).filter(|entry| entry.miss.is_none());
    (
        least.fold(0, usize::saturating_add),
        free.unique_by(|entry| std::ptr::from_ref(entry.offer)).count(),
    )
}

/// The pods that use a claim, or the claim itself if none does.
pub fn users(claim: &ResourceClaim) -> Vec<String> {
    let pods = claim
        .status
        .reserved_for
        .iter()
        .map(|it| Key::new(&claim.metadata.namespace, &it.name).to_string());
    let pods = pods.collect_vec();
    if pods.is_empty() { vec![format!("claim {}", claim.metadata.key())] } else { pods }
}

/// A predicate for devices of one group. Its numbers are the first one's. Unless it `quotes` a
/// selector, it refers to it by its label.
fn describe(entries: &[&Entry<'_, '_>], quotes: bool) -> String {
    let Entry { fitting, choice, offer, miss } = entries[0];
    let verb = |one, many| if entries.len() == 1 { one } else { many };
    let (is, has) = (verb("is", "are"), verb("has", "have"));
    let holders = || {
        let names = entries.iter().flat_map(|entry| entry.holders()).flat_map(|claim| users(claim));
        words::list(names.sorted().dedup(), NAMED)
    };
    let beside = || {
        Some(holders())
            .filter(|it| !it.is_empty())
            .map(|it| format!(" beside {it}"))
            .unwrap_or_default()
    };
    let inputs = |index: &usize| {
        let devices = entries.iter().map(|it| (it.offer.driver(), it.offer.device));
        let values = choice.selectors[*index].distinct_inputs(devices).take(NAMED + 1);
        let values = values.sorted().collect_vec();
        let more = if values.len() > NAMED { ", or …" } else { "" };
        if values.is_empty() {
            String::new()
        } else {
            format!(", having {}{more}", values.iter().take(NAMED).join(", or "))
        }
    };
    let selector = |index: &usize| {
        if quotes {
            choice.selectors[*index].to_string()
        } else {
            choice.selector_label(*index).to_lowercase()
        }
    };
    match miss {
        None => format!("{is} free"),
        Some(Miss::Held) => format!("{is} held by {}", holders()),
        Some(Miss::Selector(index)) => {
            format!("{} {}{}", verb("fails", "fail"), selector(index), inputs(index))
        }
        Some(Miss::Fault(index, Fault::Runtime(_))) => {
            format!("{} {} an error{}", verb("makes", "make"), selector(index), inputs(index))
        }
        Some(Miss::Fault(index, Fault::Unknown(cause))) => {
            format!("cannot be tested with {}, as {cause}", selector(index))
        }
        Some(Miss::OtherNode) => format!("{is} for other nodes"),
        Some(Miss::GateOff(gate)) => {
            format!("{} the gate {gate}, which is off", verb("needs", "need"))
        }
        Some(Miss::Taint(taint)) => {
            format!("{has} the taint {taint}, which the request does not tolerate")
        }
        Some(Miss::BrokenPool) => {
            let pool = &fitting.supply.pools[offer.pool];
            let (present, expected) =
                (pool.all_slices().count(), pool.spec().pool.resource_slice_count);
            match &pool.invalidity {
                Some(cause) => format!("{is} in the invalid pool {pool} ({cause})"),
                None => {
                    format!("{is} in the incomplete pool {pool} ({present} of {expected} slices)")
                }
            }
        }
        Some(Miss::Lacks(Lack::NoSuchCapacity(name))) => format!("{has} no capacity named {name}"),
        Some(Miss::Lacks(Lack::OverPolicy(name))) => {
            format!("{has} a request policy that allows less {name}")
        }
        Some(Miss::Lacks(Lack::Capacity { name, wanted, left })) => {
            format!("{has} {left} {name} left{}, not {wanted}", beside())
        }
        Some(Miss::Lacks(Lack::Counter { set, name, wanted, left })) => {
            format!(
                "{} {wanted} of the counter {name} in {set}, which has {left} left{}",
                verb("needs", "need"),
                beside()
            )
        }
    }
}
