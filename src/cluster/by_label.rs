//! Selectors filed under a label that they require, so a pod or a node meets only its likely few.

use foldhash::HashMap;
use itertools::Itertools;

use crate::model::{Anchor, Map, Text};

/// It holds the selectors' places in the caller's list.
#[derive(Default)]
pub struct ByLabel {
    filed: HashMap<Text, HashMap<Text, Vec<usize>>>,
    anywhere: Vec<usize>,
}

impl ByLabel {
    /// Files a selector that needs all of `anchors`.
    pub fn file<'a>(&mut self, item: usize, anchors: impl IntoIterator<Item = Anchor<'a>>) {
        // The emptiest drawer is the most selective: a hostname's, rather than a zone's.
        let crowding = |&(key, values): &Anchor<'a>| -> usize {
            let drawers = values.iter().filter_map(|value| self.filed.get(key)?.get(value));
            drawers.map(Vec::len).sum()
        };
        let Some((key, values)) = anchors.into_iter().min_by_key(crowding) else {
            return self.anywhere.push(item);
        };
        let drawers = self.filed.entry(key.clone()).or_default();
        values.iter().unique().for_each(|it| drawers.entry(it.clone()).or_default().push(item));
    }

    /// The selectors that may match these labels. Each drawer is in the order of filing.
    pub fn drawers(&self, labels: &Map<Text>) -> impl Iterator<Item = &Vec<usize>> {
        let drawers = self.filed.iter().filter_map(|(key, drawers)| drawers.get(labels.get(key)?));
        drawers.chain([&self.anywhere])
    }
}
