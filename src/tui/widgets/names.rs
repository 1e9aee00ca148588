//! Names in little room: what tells nothing goes first, and no two rows come to look the same.

use std::{borrow::Cow, ops::Range};

use itertools::Itertools;

use super::text::{filled, take_columns, width_of};
use crate::words::printable;

/// The parts around the hash of a revision or a node group, as in `api-5f6c8d9b7-x7k2p`.
fn around_hash(name: &str) -> Option<(&str, &str)> {
    let (rest, tail) = name.rsplit_once('-')?;
    let (head, hash) = rest.rsplit_once('-')?;
    let is_generated = hash.bytes().all(|it| b"bcdfghjklmnpqrstvwxz2456789".contains(&it));
    let is_hex = hash.bytes().all(|it| it.is_ascii_hexdigit());
    let is_hash = (8..=10).contains(&hash.len()) && (is_generated || is_hex);
    (is_hash && tail.len() >= 4).then_some((head, tail))
}

/// A node's name without a cloud's private domain, which is the same on every node.
fn host(node: &str) -> &str {
    node.strip_suffix(".internal").and_then(|name| name.split('.').next()).unwrap_or(node)
}

fn without_hash(name: &str) -> Cow<'_, str> {
    around_hash(name).map_or(name.into(), |(head, tail)| format!("{head}…{tail}").into())
}

/// A node's or a pod's name without its domain or its hash. It can be typed back as it is.
pub fn brief(name: &str) -> Cow<'_, str> {
    without_hash(host(name))
}

/// The width of the longest [`brief`] name. A node's name is ASCII, so nothing is built to measure it.
pub fn widest_brief<'a>(nodes: impl Iterator<Item = &'a str>) -> u16 {
    let mut widest = 0;
    for name in nodes.map(host) {
        if name.len() > widest {
            let width = around_hash(name).map_or(name.len(), |it| it.0.len() + 1 + it.1.len());
            widest = widest.max(width);
        }
    }
    widest.try_into().unwrap_or(u16::MAX)
}

/// Prose with its nodes and pods made [`brief`]. A label's value stays, and so does any other domain.
pub fn abridge(text: &str) -> String {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '.';
    let mut short = String::with_capacity(text.len());
    for run in text.split_inclusive(|c| !is_part(c)) {
        let name = run.trim_end_matches(|c| !is_part(c) || c == '.');
        let is_node = name.ends_with(".compute.internal") || name.ends_with(".ec2.internal");
        match short.ends_with('=') {
            true => short.push_str(name),
            false => short.push_str(&without_hash(if is_node { host(name) } else { name })),
        }
        short.push_str(&run[name.len()..]);
    }
    short
}

/// Cuts the middle out of a name, between its words if it can, since names differ at either end.
/// Of `namespace/name`, the namespace keeps a third of the room.
pub fn shorten(name: &str, width: u16) -> String {
    let name = printable(name);
    if width_of(&name) <= width {
        return name.into_owned();
    }
    if let Some((above, own)) = name.rsplit_once('/').filter(|_| width >= 12) {
        let room = (width - 1).saturating_sub(width_of(&without_hash(own))).max(width * 3 / 8);
        let above = shorten(above, room);
        return format!("{above}/{}", shorten(own, width.saturating_sub(1 + width_of(&above))));
    }
    let kept = width.saturating_sub(1);
    let hashed = around_hash(&name).filter(|(_, tail)| width_of(tail) < kept);
    if let Some((head, tail)) = hashed.or_else(|| name.split_once('…')) {
        let cut: String =
            take_columns(head.chars(), kept.saturating_sub(width_of(tail)).into()).collect();
        let whole_words =
            cut.rsplit_once('-').filter(|_| !head[cut.len()..].starts_with('-') && cut != head);
        if width_of(tail) < kept {
            return format!("{}…{tail}", whole_words.map_or(&*cut, |it| it.0));
        }
    }
    by_words(&name, kept).unwrap_or_else(|| {
        let tail: Vec<char> = take_columns(name.chars().rev(), (kept * 2 / 5).into()).collect();
        let head = take_columns(name.chars(), (kept - kept * 2 / 5).into());
        head.chain(['…']).chain(tail.into_iter().rev()).collect()
    })
}

/// `text` in exactly `width` columns.
pub fn padded(text: &str, width: u16) -> String {
    filled(&shorten(text, width), width)
}

/// Takes words from the end and from the start in turn. `None` unless one of each fits.
fn by_words(name: &str, room: u16) -> Option<String> {
    let dashes = name.match_indices('-').map(|(at, _)| at).collect_vec();
    let parts = |(head, tail): (usize, usize)| (&name[..dashes[head]], &name[dashes[tail] + 1..]);
    let fits = |&(head, tail): &(usize, usize)| {
        let (start, end) = parts((head, tail));
        head <= tail && width_of(start).saturating_add(width_of(end)) <= room
    };
    let mut kept = Some((0, dashes.len().checked_sub(1)?)).filter(fits)?;
    while kept.0 < kept.1 {
        let before = kept;
        kept = Some((kept.0, kept.1 - 1)).filter(fits).unwrap_or(kept);
        kept = Some((kept.0 + 1, kept.1)).filter(|it| it.0 <= it.1).filter(fits).unwrap_or(kept);
        if kept == before {
            break;
        }
    }
    let (start, end) = parts(kept);
    Some(format!("{start}…{end}"))
}

/// The names of the rows on screen. Those that shortening has made alike show where they differ.
pub struct Names {
    first: usize,
    short: Vec<String>,
}

impl Names {
    /// `name` gives a row's name and its room.
    pub fn of(rows: Range<usize>, name: impl FnMut(usize) -> (String, u16)) -> Self {
        Self::shortened_by(shorten, rows, name)
    }

    pub fn of_nodes<'a>(rows: Range<usize>, width: u16, name: impl Fn(usize) -> &'a str) -> Self {
        let fit = |name: &str, width| shorten(&brief(name), width);
        Self::shortened_by(fit, rows, |row| (name(row).to_owned(), width))
    }

    fn shortened_by(
        fit: impl Fn(&str, u16) -> String,
        rows: Range<usize>,
        name: impl FnMut(usize) -> (String, u16),
    ) -> Self {
        let (first, full) = (rows.start, rows.map(name).collect_vec());
        let mut short = full.iter().map(|(name, width)| fit(name, *width)).collect_vec();
        // Each round parts a group where its names first differ.
        for _ in 0..full.len() {
            let alike = (0..full.len()).into_group_map_by(|&row| short[row].clone()).into_values();
            let alike = alike.filter(|rows| !rows.iter().map(|&it| &full[it].0).all_equal());
            let alike = alike.collect_vec();
            if alike.is_empty() {
                break;
            }
            for rows in alike {
                let shared = |row: usize| {
                    let pairs = full[rows[0]].0.chars().zip(full[row].0.chars());
                    pairs.take_while(|(a, b)| a == b).count()
                };
                let shared = rows.iter().map(|&row| shared(row)).min().unwrap_or(0);
                for row in rows.iter().copied() {
                    short[row] = from_difference(&full[row].0, shared, full[row].1);
                }
            }
        }
        Self { first, short }
    }

    pub fn get(&self, row: usize) -> &str {
        row.checked_sub(self.first).and_then(|it| self.short.get(it)).map_or("", String::as_str)
    }

    pub fn padded(&self, row: usize, width: u16) -> String {
        filled(self.get(row), width)
    }
}

/// From the word that holds the first letter after the `shared` ones.
fn from_difference(name: &str, shared: usize, width: u16) -> String {
    let letters = name.chars().collect_vec();
    let earliest = shared.saturating_sub(usize::from(width) / 2);
    let word = letters[earliest..shared].iter().rposition(|it| "-./".contains(*it));
    let start = earliest + word.map_or(0, |it| it + 1);
    let rest: String =
        (start > 0).then_some('…').into_iter().chain(letters[start..].iter().copied()).collect();
    let rest = printable(&rest);
    match width_of(&rest) <= width {
        true => rest.into_owned(),
        false => take_columns(rest.chars(), width.saturating_sub(1).into()).chain(['…']).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_tells_nothing_goes_first() {
        for (name, width, short) in [
            ("gke-prod-payments-pool-8f3a2c1d-x7k2", 27, "gke-prod-payments-pool…x7k2"),
            ("gke-prod-payments-pool-8f3a2c1d-x7k2", 24, "gke-prod-payments…x7k2"),
            ("monitoring/kube-prometheus-stack-node-exporter", 30, "monitoring/kube…node-exporter"),
            ("節点節点節点", 7, "節点…点"),
        ] {
            assert_eq!(shorten(name, width), short);
        }
    }

    #[test]
    fn prose_keeps_what_is_no_node_or_pod() {
        let kept = "hostname=ip-1.ec2.internal, hook.corp.internal and my-analytics-proxy.";
        assert_eq!(
            abridge(&format!("a/web-5f6c8d9b7-x7k2p is on ip-1.ec2.internal. {kept}")),
            format!("a/web…x7k2p is on ip-1. {kept}")
        );
    }

    #[test]
    fn names_that_differ_only_in_the_middle_stay_apart() {
        let nodes = [
            "production-rack-17-slot-01-frankfurt.example",
            "production-rack-18-slot-01-frankfurt.example",
            "production-rack-18-slot-02-frankfurt.example",
            "ip-10-0-0-1.eu-west-1.compute.internal",
            "ip-10-0-0-1.eu-west-2.compute.internal",
        ];
        for width in 8..50 {
            let names = Names::of_nodes(0..nodes.len(), width, |row| nodes[row]).short;
            assert!(
                names.iter().all_unique() && names.iter().all(|it| width_of(it) <= width),
                "{names:?}"
            );
        }
    }
}
