//! The lines of the pod list.

use std::ops::Range;

use itertools::Itertools;
use ratatui::text::Line;

use crate::{
    framework::{Code, Outcome},
    insight::{Group, PodState},
    model::{Pod, Time},
    tui::{
        derived::pod_rows::{PodRows, Row},
        glyphs::{self, Glyph},
        theme::{Theme, Tone},
        widgets::{Names, abridge, age, bold, filled, plain, span, width_of, wrap},
    },
};

const AGE: u16 = 4;
/// From this width on, a placed pod has its node beside it.
const WITH_NODES: u16 = 52;
/// From this width on, a row has its own cause beside it.
const ROOMY: u16 = 72;

fn glyph(group: &Group) -> Glyph {
    match group.state {
        PodState::Blocked | PodState::NotCreated => glyphs::of_verdict(group.verdict),
        PodState::Error => glyphs::of_outcome(Outcome::Error),
        PodState::Unschedulable => glyphs::of_outcome(Outcome::Unschedulable),
        PodState::Preempts => glyphs::of_outcome(Outcome::Preempts),
        PodState::Nominated => ("→", Tone::Warning),
        PodState::Gated | PodState::Queued => glyphs::of_outcome(Outcome::Gated),
        PodState::Unknown | PodState::OtherScheduler => glyphs::of_outcome(Outcome::Unknown),
        PodState::NotYetTried | PodState::Fits => ("○", Tone::Good),
        PodState::Starting => glyphs::STARTING,
        PodState::Placed => glyphs::of_code(Code::Success),
    }
}

struct Entry<'a> {
    glyph: Glyph,
    pod: &'a Pod,
    name: &'a str,
    count: String,
    since: Option<Time>,
    note: Note<'a>,
}

enum Note<'a> {
    None,
    Cause(&'a str),
    Node(&'a str),
}

/// Lays out the rows of a list of some width.
pub struct Lines<'a> {
    pub list: &'a PodRows,
    pub room: u16,
    pub now: Time,
    pub theme: &'a Theme,
}

impl Lines<'_> {
    fn is_roomy(&self) -> bool {
        self.room >= ROOMY
    }

    pub fn height(&self, row: usize) -> usize {
        match &self.list.rows[row] {
            Row::Cause(_) if self.is_roomy() => 0,
            Row::OtherCauses if !self.is_roomy() => 0,
            Row::Heading(text) | Row::Cause(text) if width_of(text) > self.room => {
                self.heading(text).len()
            }
            _ => 1,
        }
    }

    fn heading(&self, text: &str) -> Vec<Line<'static>> {
        wrap(&abridge(text), self.room, self.theme.accent)
    }

    fn entry(&self, row: usize) -> Option<Entry<'_>> {
        let (group, pod, is_folded) = match &self.list.rows[row] {
            Row::Other(pod, since) => {
                let code = if pod.node_name.is_empty() { Code::Skip } else { Code::Success };
                let (glyph, note) = (glyphs::of_code(code), Note::Node(&pod.node_name));
                let (name, count) = (pod.name(), String::new());
                return Some(Entry { glyph, pod, name, count, since: *since, note });
            }
            &Row::Waiting { group, pod, is_folded } => (group, pod, is_folded),
            _ => return None,
        };
        let (is_what_if, group) =
            (group < self.list.listing.what_ifs, &self.list.listing.groups[group]);
        let pod = &group.pods[pod];
        let is_under_cause =
            is_what_if || self.list.is_by_cause && (group.headline.is_some() || !self.is_roomy());
        Some(Entry {
            glyph: glyph(group),
            pod,
            name: if is_folded || group.pods.len() == 1 { group.name() } else { pod.name() },
            count: match &group.shortfall {
                Some(it) => format!(" {}/{}", it.wanted.saturating_sub(it.missing), it.wanted),
                None if is_folded => format!(" ×{}", group.pods.len()),
                None => String::new(),
            },
            // A displaced pod has the age of the one that it replaces, which is not how long it waits.
            since: pod.metadata.creation_timestamp.filter(|_| !is_what_if),
            note: match group.state {
                PodState::Placed if !is_folded => Note::Node(&pod.node_name),
                _ if is_under_cause => Note::None,
                _ => Note::Cause(if self.is_roomy() { &group.heading } else { &group.cause }),
            },
        })
    }

    /// With the gap before it. Where room is short, a name matters more than its node.
    fn note_width(&self, note: &Note<'_>) -> u16 {
        match note {
            _ if self.is_roomy() => self.room * 2 / 5,
            Note::Cause(_) => self.room / 4,
            Note::Node(_) if self.room >= WITH_NODES => 19,
            _ => 0,
        }
    }

    fn name_width(&self, entry: &Entry<'_>) -> u16 {
        let age = if entry.since.is_some() || self.is_roomy() { AGE + 1 } else { 0 };
        self.room.saturating_sub(2 + age + self.note_width(&entry.note))
    }

    /// The pods' names and their nodes'.
    pub fn names(&self, rows: Range<usize>) -> [Names; 2] {
        let entries = rows.clone().map(|row| self.entry(row)).collect_vec();
        let key = |it: &Entry<'_>| format!("{}/{}", it.pod.namespace(), abridge(it.name));
        let looks = |it: &Entry<'_>| (it.glyph.0, key(it), it.count.clone());
        let twins = entries.iter().flatten().map(looks).duplicates().collect_vec();
        let entry = |row: usize| entries[row - rows.start].as_ref();
        let pods = Names::of(rows.clone(), |row| {
            let Some(it) = entry(row) else { return Default::default() };
            // Two rows of one workload, or of two with one name, go by their pods.
            let name = Some(key(it)).filter(|_| !twins.contains(&looks(it)));
            let room = self.name_width(it).saturating_sub(width_of(&it.count));
            (name.unwrap_or_else(|| it.pod.key().to_string()), room)
        });
        let room = self.note_width(&Note::Node("")).saturating_sub(1).max(8);
        let nodes =
            Names::of_nodes(rows.clone(), room, |row| match entry(row).map(|it| &it.note) {
                Some(Note::Node(node)) => node,
                _ => "",
            });
        [pods, nodes]
    }

    pub fn lines(&self, row: usize, [pods, nodes]: &[Names; 2]) -> Vec<Line<'static>> {
        let theme = self.theme;
        let Some(entry) = self.entry(row) else {
            return match &self.list.rows[row] {
                _ if self.height(row) == 0 => Vec::new(),
                Row::Heading(text) | Row::Cause(text) => self.heading(text),
                Row::Note(text) => vec![span(text, theme.muted).into()],
                _ => self.heading("Other causes"),
            };
        };
        let ((mark, tone), name) = (entry.glyph, pods.get(row));
        let (namespace, own) = name.split_at(name.find('/').map_or(0, |it| it + 1));
        let count = filled(&entry.count, self.name_width(&entry).saturating_sub(width_of(name)));
        let age = entry.since.map(|since| age(self.now, since)).unwrap_or_default();
        let note = match entry.note {
            Note::Cause(text) => Some(span(format!(" {text}"), theme.tone(tone))),
            Note::Node(_) if self.note_width(&entry.note) > 0 => {
                Some(span(format!(" {}", nodes.get(row)), theme.muted))
            }
            _ => None,
        };
        let mut spans = vec![
            span(format!("{mark} "), theme.tone(tone)),
            span(namespace, theme.muted),
            plain(own),
            bold(count),
        ];
        spans.extend(entry.since.map(|_| span(format!(" {age:>0$}", AGE.into()), theme.muted)));
        spans
            .extend((entry.since.is_none() && self.is_roomy()).then(|| plain(filled("", AGE + 1))));
        spans.extend(note);
        vec![spans.into()]
    }
}
