//! The rows of the Nodes view.

use std::{collections::BTreeMap, iter::once, sync::Arc};

use itertools::Itertools;

use super::{table::Table, usage::Usage};
use crate::{
    cluster::NodeId,
    model::Text,
    tui::widgets::{Cursor, Page},
};

/// A cluster of more nodes starts with only as many pools open as fill the room.
const FEW: usize = 60;

/// Each pool by its index, and then its nodes if it is open.
pub struct UsageRows {
    pub usage: Arc<Usage>,
    pub rows: Vec<(usize, Option<NodeId>)>,
    pub is_open: Vec<bool>,
}

impl UsageRows {
    /// `chosen` says which pools the user has opened or folded, by title.
    pub fn of(usage: Arc<Usage>, chosen: &BTreeMap<String, bool>, room: usize) -> Self {
        let groups = &usage.groups;
        let (mut is_open, mut count) = (vec![true; groups.len()], groups.len());
        if usage.cluster.nodes().len() > FEW {
            for (index, group) in groups.iter().enumerate().sorted_by_key(|(_, it)| it.nodes.len())
            {
                // One that does not fit would push the totals of those after it out of sight.
                is_open[index] = count + group.nodes.len() <= room;
                count += if is_open[index] { group.nodes.len() } else { 0 };
            }
            // No row stays folded above blank lines.
            if let Some(last) = is_open.iter_mut().rfind(|it| !**it).filter(|_| count < room) {
                *last = true;
            }
        }
        for (is_open, group) in is_open.iter_mut().zip(groups) {
            *is_open = chosen.get(&group.title).copied().unwrap_or(*is_open);
        }
        let rows = groups.iter().enumerate().flat_map(|(index, group)| {
            let shown = if is_open[index] { group.nodes.as_slice() } else { &[] };
            once(None).chain(shown.iter().copied().map(Some)).map(move |it| (index, it))
        });
        let rows = rows.collect();
        Self { usage, rows, is_open }
    }

    /// The pool and the node that a row is about.
    pub fn subject(&self, cursor: Cursor) -> Option<(String, Option<Text>)> {
        let (&(group, node), usage) = (self.rows.get(cursor.row)?, &self.usage);
        Some((
            usage.groups[group].title.clone(),
            node.map(|it| usage.cluster.node(it).name.clone()),
        ))
    }

    /// The evidence, with what is found by trying pods on other nodes.
    pub fn tried_page(&self, cursor: Cursor) -> Page {
        self.page_of(cursor, true)
    }

    fn page_of(&self, cursor: Cursor, is_tried: bool) -> Page {
        match self.rows.get(cursor.row) {
            Some(&(_, Some(node))) => self.usage.node_page(node, is_tried),
            Some(&(group, None)) => self.usage.group_page(&self.usage.groups[group], is_tried),
            None => Page::default(),
        }
    }
}

impl Table for UsageRows {
    fn size(&self) -> (usize, usize) {
        (self.rows.len(), 1 + self.usage.measures().count())
    }

    fn page(&self, cursor: Cursor) -> Page {
        self.page_of(cursor, false)
    }
}
