//! The rows of the pod list: the listing, sorted, folded and under headings.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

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

pub enum Row {
    Heading(String),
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
        if listing.what_ifs > 0 {
            rows.push(Row::Heading("What-if".into()));
            rows.extend((0..listing.what_ifs).flat_map(rows_of));
            rows.extend([blank(), Row::Heading("In the cluster".into())]);
        }
        let is_by_cause =
            folds.order == Order::State && order.iter().any(|&it| groups[it].headline.is_some());
        for alike in order.chunk_by(|&a, &b| groups[a].headline == groups[b].headline) {
            let headline = groups[alike[0]].headline.as_deref().unwrap_or("Other causes");
            rows.extend(is_by_cause.then(|| Row::Heading(headline.to_owned())));
            rows.extend(alike.iter().copied().flat_map(rows_of));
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
        let placed = placed.unique_by(|(pod, _)| pod.key()).collect_vec();
        if !placed.is_empty() {
            rows.extend([blank(), Row::Heading("Just placed".into())]);
            rows.extend(placed.into_iter().map(|(pod, since)| Row::Other(pod.clone(), since)));
        }

        let mut list = Self { listing, rows, selected: 0 };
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

    pub fn pod(&self, row: usize) -> Option<&Arc<Pod>> {
        match self.rows.get(row)? {
            Row::Waiting { pod, .. } => self.group(row)?.pods.get(*pod),
            Row::Other(pod, _) => Some(pod),
            Row::Heading(_) | Row::Note(_) => None,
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
