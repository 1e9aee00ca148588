//! The list of pods. Its cursor is the state's pod, so no update can move it to another.

mod draw;

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use itertools::Itertools;
use ratatui::layout::Position;

use super::derived::listing::{Listing, placed_at};
use super::{action::Action, state::State, theme::Tone, widgets::Grid};
use crate::{
    cluster::Controller,
    insight::Group,
    model::{Key, Pod, Text, Time},
    scenario::{Scenario, Scope},
    tui::worker::{ByAddress, Lane, Memo},
};

enum Row {
    Heading(&'static str),
    Note(String),
    /// By its index in the listing. It stands for its oldest pod.
    Group(usize),
    /// One pod of an unfolded group.
    Member(Arc<Pod>),
    Other {
        pod: Arc<Pod>,
        node: Text,
        since: Option<Time>,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Order {
    #[default]
    State,
    Age,
    Name,
}

pub struct PodList {
    listing: Memo<(ByAddress<Scenario>, Scope), Listing>,
    rows: Vec<Row>,
    grid: Grid,
    order: Order,
    unfolded: BTreeSet<Option<Controller>>,
    /// The pod that `rows` were laid out around, unless they are out of date.
    laid_out_for: Option<Option<Key>>,
    /// While the cluster loads and no key has been pressed, the cursor keeps to the top.
    is_settled: bool,
}

impl Default for PodList {
    fn default() -> Self {
        Self {
            listing: Memo::new(Lane::Cluster),
            rows: Vec::new(),
            grid: Grid::default(),
            order: Order::default(),
            unfolded: BTreeSet::new(),
            laid_out_for: None,
            is_settled: false,
        }
    }
}

impl PodList {
    /// Leaves the selection to the user from now on.
    pub fn stay(&mut self) {
        self.is_settled = true;
    }

    pub fn sync(&mut self, state: &mut State) {
        let Some(scenario) = state.scenario() else { return };
        let key = (ByAddress::of(scenario), state.scope.clone());
        let is_new = self
            .listing
            .sync(&state.worker, key, |(scenario, scope)| Listing::of(&scenario, &scope));
        if self.listing.latest_key().is_none_or(|(_, scope)| *scope != state.scope) {
            return;
        }
        if is_new && !self.is_settled {
            state.deselect();
            self.is_settled = state.is_current() && self.listing.fresh().is_some();
        }
        if is_new || self.laid_out_for != Some(focused(state).map(|pod| pod.key())) {
            self.lay_out(state);
        }
    }

    fn lay_out(&mut self, state: &mut State) {
        let Some(listing) = self.listing.latest().cloned() else { return };
        let (groups, mut rows) = (&listing.groups, Vec::new());
        let mut order = (listing.what_ifs..groups.len()).collect_vec();
        match self.order {
            Order::State => {}
            Order::Age => order.sort_by_key(|&index| Reverse(groups[index].oldest)),
            Order::Name => order.sort_by_key(|&index| &groups[index].title),
        }
        let rows_of = |index: usize| {
            let group = &groups[index];
            let members = if self.is_unfolded(group) { &group.pods[1..] } else { &[] };
            std::iter::once(Row::Group(index)).chain(members.iter().cloned().map(Row::Member))
        };
        if listing.what_ifs > 0 {
            rows.push(Row::Heading("What-if"));
            rows.extend((0..listing.what_ifs).flat_map(rows_of));
            rows.extend([Row::Note(String::new()), Row::Heading("In the cluster")]);
        }
        rows.extend(order.iter().copied().flat_map(rows_of));
        if order.is_empty() && !state.source.is_loading() {
            rows.push(Row::Note("No pod is waiting.".to_owned()));
        }
        if listing.elsewhere > 0 {
            rows.push(Row::Note(format!("{} more wait out of scope", listing.elsewhere)));
        }

        let seen =
            state.source.placements().filter(|it| state.scope.has(&it.pod)).filter_map(|it| {
                let pod = state
                    .scenario()?
                    .cluster
                    .get::<Pod>(&it.pod.key())
                    .filter(|pod| pod.is_placed())?;
                Some((pod, Some(it.at)))
            });
        let placed = seen
            .chain(listing.placed.iter().map(|pod| (pod, placed_at(pod))))
            .unique_by(|(pod, _)| pod.key());
        let placed = placed.map(|(pod, since)| Row::other(pod, since)).collect_vec();
        if !placed.is_empty() {
            rows.extend(
                [Row::Note(String::new()), Row::Heading("Just placed")].into_iter().chain(placed),
            );
        }
        self.rows = rows;

        if state.pod().is_none()
            && let Some(first) = (0..self.rows.len()).find_map(|row| self.pod(row))
        {
            state.select(first);
        }
        if let Some(pod) = focused(state) {
            self.grid.row = self.row_of(pod).unwrap_or_else(|| {
                self.rows.splice(..0, [Row::other(pod, placed_at(pod)), Row::Note(String::new())]);
                0
            });
        }
        self.laid_out_for = Some(focused(state).map(|pod| pod.key()));
    }

    fn is_unfolded(&self, group: &Group) -> bool {
        group.pods.len() > 1 && self.unfolded.contains(&group.owner)
    }

    fn group(&self, row: usize) -> Option<&Group> {
        match self.rows.get(row)? {
            Row::Group(index) => self.listing.latest()?.groups.get(*index),
            Row::Member(_) => {
                self.group(self.rows[..row].iter().rposition(|it| matches!(it, Row::Group(_)))?)
            }
            _ => None,
        }
    }

    fn pod(&self, row: usize) -> Option<&Arc<Pod>> {
        match self.rows.get(row)? {
            Row::Group(_) => self.group(row)?.pods.first(),
            Row::Member(pod) | Row::Other { pod, .. } => Some(pod),
            Row::Heading(_) | Row::Note(_) => None,
        }
    }

    fn row_of(&self, pod: &Pod) -> Option<usize> {
        let own = (0..self.rows.len()).find(|&row| self.pod(row).is_some_and(|it| it.is(pod)));
        let holds = |&row: &usize| {
            self.group(row).is_some_and(|group| group.pods.iter().any(|it| it.is(pod)))
        };
        own.or_else(|| {
            (0..self.rows.len()).filter(|&row| matches!(self.rows[row], Row::Group(_))).find(holds)
        })
    }

    pub fn fold_hint(&self) -> Option<&'static str> {
        let group = self.group(self.grid.row).filter(|group| group.pods.len() > 1)?;
        Some(if self.is_unfolded(group) { "fold" } else { "unfold" })
    }

    pub fn act(&mut self, action: Action, state: &mut State) -> bool {
        let from = self.grid.row;
        match action {
            Action::Fold => {
                let owner = self.group(from).and_then(|group| group.owner.clone());
                if !self.unfolded.remove(&owner) {
                    self.unfolded.insert(owner);
                }
                self.laid_out_for = None;
            }
            Action::Sort => {
                self.order = match self.order {
                    Order::State => Order::Age,
                    Order::Age => Order::Name,
                    Order::Name => Order::State,
                };
                state.say(Tone::Plain, format!("The waiting pods are sorted by {}.", self.order));
                self.laid_out_for = None;
            }
            _ if self.grid.act(action, self.rows.len(), 1) => self.land(from, state),
            _ => return false,
        }
        true
    }

    pub fn click(&mut self, at: Position, state: &mut State) {
        let from = self.grid.row;
        if self.grid.click(at, self.rows.len(), 1) {
            self.land(from, state);
        }
    }

    /// Goes on to the next row that is a pod, or else back to one.
    fn land(&mut self, from: usize, state: &mut State) {
        let to = self.grid.row;
        let is_pod = |row: &usize| self.pod(*row).is_some();
        let (below, above) = ((to..self.rows.len()).find(is_pod), (0..=to).rfind(is_pod));
        self.grid.row = if to > from { below.or(above) } else { above.or(below) }.unwrap_or(from);
        if let Some(pod) = self.pod(self.grid.row).filter(|_| self.grid.row != from) {
            state.select(pod);
        }
    }
}

impl Row {
    fn other(pod: &Arc<Pod>, since: Option<Time>) -> Self {
        Self::Other { pod: pod.clone(), node: pod.node_name.clone(), since }
    }
}

/// The pod whose cycle is on screen.
fn focused(state: &State) -> Option<&Arc<Pod>> {
    state.stepper.as_ref().map(|stepper| &stepper.cycle().pod).or(state.pod())
}
