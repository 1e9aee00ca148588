//! PreFilter and Filter: every filter on every node, and the real order read from that.

use compact_str::CompactString;
use indexmap::IndexSet;
use itertools::Itertools;

use super::{
    Call, Code, Context, NodeTrial, Point, Profile, Rejection, Slot, Status, chain::Link,
    node_trial::Nominees, tile,
};
use crate::{cluster::NodeId, model::Text, release::Behaviour};

type Palette<T> = IndexSet<T, foldhash::fast::RandomState>;

/// One plugin's verdict on every node, as if it were the only filter.
#[derive(Clone, Debug)]
pub struct FilterColumn {
    pub slot: Slot,
    statuses: Palette<Status>,
    /// Indexes into `statuses`. Empty where the first stands for every node.
    cells: Vec<u32>,
}

impl FilterColumn {
    pub fn status(&self, node: NodeId) -> &Status {
        &self.statuses[self.variant(node)]
    }

    /// Equal for two nodes exactly if their statuses are.
    pub fn variant(&self, node: NodeId) -> usize {
        self.cells.get(node).map_or(0, |&cell| cell as usize)
    }

    /// The distinct statuses. The first need not be any node's.
    pub fn statuses(&self) -> impl Iterator<Item = &Status> {
        self.statuses.iter()
    }

    pub fn is_skipped(&self) -> bool {
        self.statuses[0].code() == Code::Skip
    }

    fn of_each(links: &[Link<'_>], cx: Context<'_>, nominees: &Nominees) -> Vec<Self> {
        let nodes = cx.cluster.nodes().len();
        let mut columns = links.iter().map(|link| Self::narrowed(link, cx, nominees)).collect_vec();
        for first in (0..nodes).step_by(tile::NODES) {
            for (column, link) in columns.iter_mut().zip(links) {
                if link.prepared.only.is_none() {
                    column.judge(link, first..nodes.min(first + tile::NODES), cx, nominees);
                }
            }
        }
        columns
    }

    /// With the verdicts on the nodes that PreFilter names, if it names any.
    fn narrowed(link: &Link<'_>, cx: Context<'_>, nominees: &Nominees) -> Self {
        let status = &link.prepared.status;
        let statuses = Palette::from_iter([status.clone()]);
        let mut column = Self { slot: link.slot.clone(), statuses, cells: Vec::new() };
        if let Some(names) = link.prepared.only.as_ref().filter(|_| status.code() == Code::Success)
        {
            let left_out = column.statuses.insert_full(left_out_status([link.slot.name()])).0;
            column.cells = vec![left_out as u32; cx.cluster.nodes().len()];
            let named = names.iter().filter_map(|name| cx.cluster.node_id(name));
            named.clone().for_each(|id| column.cells[id] = 0);
            column.judge(link, named, cx, nominees);
        }
        column
    }

    fn judge(
        &mut self,
        link: &Link<'_>,
        nodes: impl Iterator<Item = NodeId>,
        cx: Context<'_>,
        nominees: &Nominees,
    ) {
        let (Some(filter), infos) = (link.filter(), cx.cluster.node_infos()) else { return };
        let mut last = self.statuses.len() - 1;
        for id in nodes {
            let status = match nominees.get(&id) {
                Some(nominees) => NodeTrial::new([link.as_prepared()], &infos[id], nominees)
                    .first(|code| code != Code::Success)
                    .map_or(Status::SUCCESS, |(_, status)| status),
                None => filter.check(&infos[id]),
            };
            if status.code() != Code::Success {
                // Neighbours mostly fail alike, which saves hashing the reasons.
                if self.statuses[last] != status {
                    last = self.statuses.insert_full(as_filter_status(status)).0;
                }
                self.cells.resize(infos.len(), 0);
                self.cells[id] = last as u32;
            }
        }
    }
}

/// Skip and Wait mean nothing at Filter.
fn as_filter_status(status: Status) -> Status {
    if matches!(status.code(), Code::Skip | Code::Wait) { status.into_error() } else { status }
}

fn left_out_status<'a>(plugins: impl IntoIterator<Item = &'a str>) -> Status {
    Status::unresolvable(format!(
        "node(s) didn't satisfy plugin(s) [{}]",
        plugins.into_iter().sorted().dedup().join(" ")
    ))
}

/// Where a node stands after the filters, in their real order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Feasible,
    /// No filter rejects it, and one cannot tell.
    Doubtful,
    /// A PreFilter left it out, so the real scheduler never looks at it.
    LeftOut(u32),
    Rejected(u32),
}

/// The result of PreFilter and Filter.
#[derive(Clone, Debug, Default)]
pub struct Filtering {
    pub columns: Vec<FilterColumn>,
    /// The PreFilter calls that the real order reaches.
    pub pre_filters: Vec<Call>,
    /// A PreFilter's rejection or failure, which stands for every node. No Filter then runs.
    pub barred: Option<Rejection>,
    standings: Vec<Standing>,
    rejections: Palette<Rejection>,
}

impl Filtering {
    pub fn standing(&self, node: NodeId) -> Standing {
        self.standings[node]
    }

    pub fn rejection(&self, node: NodeId) -> Option<&Rejection> {
        match self.standings[node] {
            Standing::LeftOut(index) | Standing::Rejected(index) => {
                self.rejections.get_index(index as usize)
            }
            Standing::Feasible | Standing::Doubtful => None,
        }
    }

    /// The nodes that no filter is known to reject.
    pub fn survivors(&self) -> impl Iterator<Item = NodeId> {
        self.standings.iter().positions(|it| matches!(it, Standing::Feasible | Standing::Doubtful))
    }

    pub fn feasible_count(&self) -> usize {
        self.standings.iter().filter(|&&it| it == Standing::Feasible).count()
    }

    /// How many nodes the real scheduler would look at.
    pub fn examined_count(&self) -> usize {
        self.standings.iter().filter(|it| !matches!(it, Standing::LeftOut(_))).count()
    }

    /// Each distinct rejection with its number of nodes.
    pub fn tally(&self) -> impl Iterator<Item = (&Rejection, usize)> {
        let mut counts = vec![0; self.rejections.len()];
        for standing in &self.standings {
            if let Standing::LeftOut(index) | Standing::Rejected(index) = *standing {
                counts[index as usize] += 1;
            }
        }
        self.rejections.iter().zip(counts).filter(|(_, count)| *count > 0)
    }

    pub fn column(&self, plugin: &str) -> Option<&FilterColumn> {
        self.columns.iter().find(|column| column.slot.name() == plugin)
    }

    /// Whether any filter cannot tell, for any node.
    pub fn has_doubts(&self) -> bool {
        let statuses = self.columns.iter().flat_map(FilterColumn::statuses);
        statuses
            .chain(self.pre_filters.iter().map(|call| &call.status))
            .any(|status| status.code() == Code::Unknown)
    }

    pub(super) fn run(
        profile: &Profile,
        links: &[Link<'_>],
        cx: Context<'_>,
        nominees: &Nominees,
    ) -> Self {
        let columns = FilterColumn::of_each(links, cx, nominees);
        let mut filtering = Self { columns, ..Self::default() };
        let narrowing = filtering.walk_pre_filters(profile, links, cx);
        let count = cx.cluster.nodes().len();
        if let Some(barred) = filtering.barred.clone() {
            filtering.standings = vec![Standing::Rejected(filtering.intern(barred)); count];
            return filtering;
        }
        filtering.read_columns(count);

        // A column is one plugin's own verdict. With nominated pods, or outside a narrowed set, the
        // whole chain can come to another.
        let nominated = cx.pod.nominated_node().and_then(|name| cx.cluster.node_id(name));
        for id in nominees.keys().copied().chain(nominated) {
            let mut trial = NodeTrial::new(
                links.iter().map(Link::as_prepared),
                cx.cluster.node(id),
                nominees.get(&id).map_or(&[], Vec::as_slice),
            );
            filtering.standings[id] = match (trial.check(), filtering.standings[id]) {
                (Err(rejection), _) => Standing::Rejected(filtering.intern(rejection)),
                (Ok(()), Standing::Doubtful) => Standing::Doubtful,
                (Ok(()), _) => Standing::Feasible,
            };
        }
        if profile.runs_all_filters {
            filtering.merge_rejections();
        }
        if let Some(narrowing) = narrowing {
            filtering.leave_out(&narrowing, nominated, cx);
        }
        filtering
    }

    pub(super) fn doubt_survivors(&mut self) {
        self.standings
            .iter_mut()
            .filter(|it| **it == Standing::Feasible)
            .for_each(|it| *it = Standing::Doubtful);
    }

    fn intern(&mut self, rejection: Rejection) -> u32 {
        self.rejections.insert_full(rejection).0 as u32
    }

    fn walk_pre_filters(
        &mut self,
        profile: &Profile,
        links: &[Link<'_>],
        cx: Context<'_>,
    ) -> Option<Narrowing> {
        let mut narrowing: Option<Narrowing> = None;
        for slot in profile.at(Point::PreFilter) {
            let unfiltered;
            let link = match links.iter().find(|link| link.slot.name() == slot.name()) {
                Some(link) => link,
                None => {
                    unfiltered = Link::new(slot, profile, cx);
                    &unfiltered
                }
            };
            let (status, only) = (&link.prepared.status, link.prepared.only.as_deref());
            let note = only.map(|names| format!("looks only at {}", crate::words::list(names, 3)));
            self.pre_filters
                .push(Call { note, ..Call::new(Point::PreFilter, slot, status.clone()) });
            match status.code() {
                Code::Success | Code::Skip | Code::Unknown => {}
                Code::Unschedulable => {
                    self.barred = Some(Rejection::new(slot.name(), status.clone()))
                }
                Code::UnschedulableAndUnresolvable => {
                    self.barred = Some(Rejection::new(slot.name(), status.clone()));
                    break;
                }
                Code::Error | Code::Pending | Code::Wait => {
                    self.barred = Some(Rejection::new(slot.name(), status.clone().into_error()));
                    break;
                }
            }
            if let Some(names) = only.filter(|_| status.code() == Code::Success) {
                let narrowing = narrowing.get_or_insert_with(|| Narrowing {
                    plugins: Vec::new(),
                    nodes: names.to_vec(),
                });
                narrowing.plugins.push(slot.name().into());
                narrowing.nodes.retain(|name| names.contains(name));
                if narrowing.nodes.is_empty() {
                    self.barred = Some(Rejection::new(slot.name(), narrowing.conflict(cx)));
                    break;
                }
            }
        }
        narrowing
    }

    /// Gives each node its first failing filter.
    fn read_columns(&mut self, nodes: usize) {
        let blind_pre_filter =
            self.pre_filters.iter().any(|call| call.status.code() == Code::Unknown);
        self.standings =
            vec![if blind_pre_filter { Standing::Doubtful } else { Standing::Feasible }; nodes];
        for column in
            self.columns.iter().filter(|column| column.statuses().any(|status| !status.passes()))
        {
            let by_variant = column.statuses().map(|status| match status.code() {
                Code::Success | Code::Skip => None,
                Code::Unknown => Some(Standing::Doubtful),
                _ => {
                    let rejection = Rejection::new(column.slot.name(), status.clone());
                    Some(Standing::Rejected(self.rejections.insert_full(rejection).0 as u32))
                }
            });
            let by_variant = by_variant.collect_vec();
            for (id, standing) in self.standings.iter_mut().enumerate() {
                if let (Standing::Feasible | Standing::Doubtful, Some(new)) =
                    (*standing, by_variant[column.variant(id)])
                {
                    *standing = new;
                }
            }
        }
    }

    /// Gives each rejected node the reasons of all its failing filters, and the most severe code.
    fn merge_rejections(&mut self) {
        for id in 0..self.standings.len() {
            let Some(first) = self.rejection(id) else { continue };
            let failures =
                self.columns.iter().map(|it| it.status(id)).filter(|it| it.code().stops());
            let severe = [Code::Error, Code::UnschedulableAndUnresolvable];
            let code =
                severe.into_iter().find(|&code| failures.clone().any(|it| it.code() == code));
            let reasons = failures.flat_map(Status::reasons).map(str::to_owned);
            let status =
                reasons.fold(Status::bare(code.unwrap_or(first.status.code())), Status::and);
            if status.reasons().next().is_some() {
                let merged = Rejection::new(&first.plugin, status);
                self.standings[id] = Standing::Rejected(self.intern(merged));
            }
        }
    }

    /// The nominated node is tried before narrowing: it keeps its own verdict, and the plugin that
    /// rejected it joins the names.
    fn leave_out(&mut self, narrowing: &Narrowing, nominated: Option<NodeId>, cx: Context<'_>) {
        let also_named =
            nominated.and_then(|id| self.rejection(id)).map(|rejection| rejection.plugin.clone());
        let status = if cx.release().has(Behaviour::LeftOutNodesNamePlugins) {
            left_out_status(narrowing.plugins.iter().chain(&also_named).map(CompactString::as_str))
        } else if cx.release().has(Behaviour::LeftOutNodesAreFilteredOut) {
            Status::unresolvable("node is filtered out by the prefilter result")
        } else {
            Status::bare(Code::UnschedulableAndUnresolvable)
        };
        let left_out =
            Standing::LeftOut(self.intern(Rejection::new(&narrowing.plugins[0], status)));
        let mut standings = vec![left_out; self.standings.len()];
        for id in
            narrowing.nodes.iter().filter_map(|name| cx.cluster.node_id(name)).chain(nominated)
        {
            standings[id] = self.standings[id];
        }
        self.standings = standings;
    }
}

/// The nodes that every narrowing PreFilter kept.
struct Narrowing {
    plugins: Vec<CompactString>,
    nodes: Vec<Text>,
}

impl Narrowing {
    fn conflict(&self, cx: Context<'_>) -> Status {
        let mut plugins = self.plugins.clone();
        if cx.release().has(Behaviour::NarrowingPluginsAreSorted) {
            plugins.sort();
        }
        Status::unresolvable(match plugins.as_slice() {
            [only] => format!("node(s) didn't satisfy plugin {only}"),
            several => {
                format!("node(s) didn't satisfy plugin(s) [{}] simultaneously", several.join(" "))
            }
        })
    }
}
