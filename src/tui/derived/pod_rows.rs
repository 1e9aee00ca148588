//! The rows of the pod list: the listing, sorted, folded and under headings.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    listing::{Listing, placed_at},
    table::Table,
};
use crate::{
    cluster::{Cluster, Controller},
    insight::Group,
    model::{Pod, Time},
    scenario::Scope,
    tui::source_state::SourceState,
};

/// For how many seconds a pod counts as just placed.
const JUST_NOW: i64 = 600;

pub enum Row {
    Heading(String),
    /// The cause of rows that share no root cause. A wide list has it beside them instead.
    Cause(String),
    /// In a wide list, the heading of all those rows.
    OtherCauses,
    Note(String),
    /// A group by its index in the listing, and one of its pods by index. The first pod of a
    /// folded group stands for all.
    Waiting {
        group: usize,
        pod: usize,
        is_folded: bool,
    },
    /// A pod of no group, and when it was placed.
    Other(Arc<Pod>, Option<Time>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    #[default]
    State,
    Age,
    Name,
}

#[derive(Clone, Default, PartialEq)]
pub struct Folds {
    pub order: Order,
    pub unfolded: BTreeSet<Option<Controller>>,
}

pub struct PodRows {
    pub listing: Arc<Listing>,
    pub rows: Vec<Row>,
    /// The row of the pod on screen, or else of the first pod.
    pub selected: usize,
    /// Whether the rows are under their causes.
    pub is_by_cause: bool,
}

impl PodRows {
    /// `shown` is the pod on screen, which gets a row even if it is not in the listing.
    pub fn of(
        listing: Arc<Listing>,
        folds: &Folds,
        shown: Option<Arc<Pod>>,
        source: &SourceState,
        cluster: &Cluster,
        scope: &Scope,
        now: Time,
    ) -> Self {
        let (groups, mut rows) = (&listing.groups, Vec::new());
        let blank = || Row::Note(String::new());
        let mut order = (listing.what_ifs..groups.len()).collect_vec();
        match folds.order {
            Order::State => {}
            Order::Age => order.sort_by_key(|&index| Reverse(groups[index].oldest)),
            Order::Name => order.sort_by_key(|&index| &groups[index].title),
        }
        let rows_of = |group: usize| {
            let Group { pods, owner, .. } = &groups[group];
            let is_folded = pods.len() > 1 && !folds.unfolded.contains(owner);
            let count = if is_folded { 1 } else { pods.len() };
            (0..count).map(move |pod| Row::Waiting { group, pod, is_folded })
        };
        let by_heading = |indexes: &[usize]| {
            let mut alike = IndexMap::<_, Vec<_>>::new();
            indexes.iter().for_each(|&it| alike.entry(&groups[it].heading).or_default().push(it));
            alike
        };
        for (heading, alike) in by_heading(&(0..listing.what_ifs).collect_vec()) {
            rows.push(Row::Heading(format!("What-if · {heading}")));
            rows.extend(alike.into_iter().flat_map(rows_of));
        }
        rows.extend((listing.what_ifs > 0).then(blank));
        let is_by_cause = folds.order == Order::State;
        if is_by_cause {
            let mut was_shared = listing.what_ifs > 0;
            for (heading, alike) in by_heading(&order) {
                let is_shared = groups[alike[0]].headline.is_some();
                let ends_shared = std::mem::replace(&mut was_shared, is_shared) && !is_shared;
                rows.extend(ends_shared.then_some(Row::OtherCauses));
                rows.push(if is_shared { Row::Heading } else { Row::Cause }(heading.clone()));
                rows.extend(alike.into_iter().flat_map(rows_of));
            }
        } else {
            rows.extend(order.iter().copied().flat_map(rows_of));
        }
        if order.is_empty() && !source.is_loading() {
            rows.push(Row::Note("No pod is waiting.".to_owned()));
        }
        if listing.elsewhere > 0 {
            rows.push(Row::Note(format!("{} more wait out of scope", listing.elsewhere)));
        }

        let seen = source.placements().filter(|it| scope.has(&it.pod)).filter_map(|it| {
            Some((cluster.get::<Pod>(&it.pod.key()).filter(|pod| pod.is_placed())?, Some(it.at)))
        });
        let placed = seen.chain(listing.placed.iter().map(|pod| (pod, placed_at(pod))));
        let (just, earlier): (Vec<_>, Vec<_>) =
            placed.unique_by(|(pod, _)| pod.key()).partition(|(_, since)| {
                since.is_some_and(|it| now.as_second() - it.as_second() < JUST_NOW)
            });
        // A list with nothing else still has pods to look at.
        let (heading, placed) = match just.is_empty() && groups.is_empty() {
            true => ("Newest", earlier),
            false => ("Just placed", just),
        };
        if !placed.is_empty() {
            rows.extend([blank(), Row::Heading(heading.into())]);
            rows.extend(placed.into_iter().map(|(pod, since)| Row::Other(pod.clone(), since)));
        }

        let mut list = Self { listing, rows, selected: 0, is_by_cause };
        match (list.row_of(shown.as_deref()), shown) {
            (Some(row), _) => list.selected = row,
            (None, Some(pod)) => {
                _ = list.rows.splice(..0, [Row::Other(pod.clone(), placed_at(&pod)), blank()])
            }
            (None, None) => {}
        }
        list
    }

    pub fn group(&self, row: usize) -> Option<&Group> {
        let Row::Waiting { group, .. } = self.rows.get(row)? else { return None };
        self.listing.groups.get(*group)
    }

    /// The group that the selected row stands for as a whole.
    pub fn folded_group(&self) -> Option<&Group> {
        let is_folded =
            matches!(self.rows.get(self.selected)?, Row::Waiting { is_folded: true, .. });
        self.group(self.selected).filter(|_| is_folded)
    }

    pub fn pod(&self, row: usize) -> Option<&Arc<Pod>> {
        match self.rows.get(row)? {
            Row::Waiting { pod, .. } => self.group(row)?.pods.get(*pod),
            Row::Other(pod, _) => Some(pod),
            _ => None,
        }
    }

    /// The pod's own row, or else that of its folded group. `None` matches any pod.
    fn row_of(&self, pod: Option<&Pod>) -> Option<usize> {
        let matches = |it: &Arc<Pod>| pod.is_none_or(|pod| it.is(pod));
        let holds = |&row: &usize| {
            matches!(self.rows[row], Row::Waiting { is_folded: true, .. })
                && self.group(row).is_some_and(|group| group.pods.iter().any(matches))
        };
        let own = (0..self.rows.len()).find(|&row| self.pod(row).is_some_and(matches));
        own.or_else(|| (0..self.rows.len()).find(holds))
    }
}

impl Table for PodRows {
    fn size(&self) -> (usize, usize) {
        (self.rows.len(), 1)
    }
}
