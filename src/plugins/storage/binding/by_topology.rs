//! Objects filed under a node label that they require, so a node meets only its likely few.
//!
//! Storage capacities come one or more to a node. Testing each against each node would
//! be quadratic in the size of the cluster.

use foldhash::HashMap;
use itertools::Itertools;

use crate::model::{Anchor, Map, Text};

#[derive(Default)]
pub struct ByTopology<'a> {
    filed: HashMap<&'a Text, HashMap<&'a Text, Vec<usize>>>,
    anywhere: Vec<usize>,
}

impl<'a> ByTopology<'a> {
    /// Files one way in which `item` can match: a node must meet all of `anchors`.
    /// Items must come in rising order.
    pub fn file(&mut self, item: usize, anchors: impl IntoIterator<Item = Anchor<'a>>) {
        // The emptiest drawer is the most selective: a hostname's, rather than a zone's.
        let crowding = |&(key, values): &Anchor<'a>| -> usize {
            let drawers = values.iter().filter_map(|value| self.filed.get(key)?.get(value));
            drawers.map(Vec::len).sum()
        };
        let Some((key, values)) = anchors.into_iter().min_by_key(crowding) else {
            return self.anywhere.push(item);
        };
        let drawers = self.filed.entry(key).or_default();
        values.iter().for_each(|value| drawers.entry(value).or_default().push(item));
    }

    /// The items that may match a node with these labels, in rising order.
    pub fn near(&self, labels: &Map<Text>) -> impl Iterator<Item = usize> {
        let drawers = self.filed.iter().filter_map(|(key, drawers)| drawers.get(labels.get(key)?));
        drawers.chain([&self.anywhere]).kmerge().dedup().copied()
    }
}
