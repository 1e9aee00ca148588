//! A node's pool, zone and instance type, as columns beside its name.

use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeInfo},
    model::{Kind, Text, labels},
    tui::widgets::{padded, width_of},
};

const HEADINGS: [&str; 4] = ["POOL", "ZONE", "TYPE", ""];
const POOL: usize = 0;
/// Where not all fit, these go first: the pool, the zone, spot and the type.
const PRIORITY: [usize; 4] = [POOL, 1, 3, 2];
const WIDEST: u16 = 18;
/// So many nodes are measured. A wider value further down is shortened.
const MEASURED: usize = 300;

/// The pool, the zone, the instance type, and `spot` for such a node. Any may be empty.
pub type Place<'a> = [&'a str; 4];

#[derive(Clone, Copy, Default)]
pub struct PlaceColumns {
    /// 0 for a column that is left out.
    widths: [u16; 4],
    /// Whether a column has more than one value, and so tells rows apart.
    varies: [bool; 4],
    /// The length of the start that all zones share, such as `eu-west-`.
    region: usize,
}

pub fn place(node: &NodeInfo) -> Place<'_> {
    let kind = node.labels.get(&labels::INSTANCE_TYPE);
    // A node without a pool is grouped by its type.
    let pool = node.node.pool().filter(|&it| Some(it) != kind);
    let [pool, zone, kind] = [pool, node.node.zone(), kind].map(|it| it.map_or("", Text::as_str));
    [pool, zone, kind, if node.node.is_spot() { "spot" } else { "" }]
}

/// `payments · eu-central-1a · c6i.xlarge · spot`
pub fn describe(node: &NodeInfo) -> String {
    place(node).into_iter().filter(|it| !it.is_empty()).join(" · ")
}

impl PlaceColumns {
    /// As wide as these `places` of the cluster need.
    pub fn of<'a>(cluster: &Cluster, places: impl Iterator<Item = Place<'a>>) -> Self {
        struct Region(usize);
        let shared_start = || {
            let zones = cluster.nodes().filter_map(|it| it.domain(&labels::ZONE)).unique();
            let region = zones.map(|it| it.rsplit_once('-').map(|it| it.0)).all_equal_value();
            Region(region.ok().flatten().map_or(0, |it| it.len() + 1))
        };
        let region = cluster.derived(&[Kind::Node], shared_start).0;
        let mut columns = Self { region, ..Self::default() };
        let mut first = None;
        for place in places.take(MEASURED) {
            let first: Place<'_> = *first.get_or_insert(place);
            (0..4).for_each(|it| columns.varies[it] |= place[it] != first[it]);
            for (index, text) in columns.texts(place).into_iter().enumerate() {
                let width = width_of(text).max(width_of(HEADINGS[index])).min(WIDEST);
                if !text.is_empty() {
                    columns.widths[index] = columns.widths[index].max(width);
                }
            }
        }
        columns
    }

    /// Without the columns that `room` cannot hold. Those that tell rows apart are kept first.
    pub fn within(mut self, mut room: u16) -> Self {
        let mut order = PRIORITY;
        order.sort_by_key(|&it| !self.varies[it]);
        for index in order {
            match room.checked_sub(self.widths[index] + 1) {
                Some(left) if self.widths[index] > 0 => room = left,
                _ => self.widths[index] = 0,
            }
        }
        self
    }

    pub fn without_pool(mut self) -> Self {
        self.widths[POOL] = 0;
        self
    }

    pub fn has_pool(self) -> bool {
        self.widths[POOL] > 0
    }

    /// With a gap before each column.
    pub fn width(self) -> u16 {
        self.widths.iter().filter(|&&it| it > 0).map(|it| it + 1).sum()
    }

    pub fn heading(self) -> String {
        self.line(HEADINGS)
    }

    pub fn cells(self, place: Place<'_>) -> String {
        self.line(self.texts(place))
    }

    fn texts(self, [pool, zone, kind, spot]: Place<'_>) -> Place<'_> {
        let is_region = zone.rfind('-').is_some_and(|end| end + 1 == self.region);
        [pool, if is_region { &zone[self.region..] } else { zone }, kind, spot]
    }

    fn line(self, texts: Place<'_>) -> String {
        let shown = texts.into_iter().zip(self.widths).filter(|(_, width)| *width > 0);
        shown.map(|(text, width)| format!(" {}", padded(text, width))).collect()
    }
}
