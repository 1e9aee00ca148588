//! One line of the pod list.

use ratatui::text::Line;

use crate::{
    framework::{Code, Outcome},
    insight::{Group, PodState},
    model::{Pod, Time, labels},
    tui::{
        derived::pod_rows::{PodRows, Row},
        glyphs::{self, Glyph},
        theme::{Theme, Tone},
        widgets::{age, bold, clip, host, padded, plain, shorten, span, tail, width_of},
    },
};

const AGE: u16 = 4;
/// From this width on, a row has its namespace and its state in words.
const ROOMY: u16 = 60;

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
    title: &'a str,
    count: String,
    since: Option<Time>,
    state: Option<PodState>,
    cause: &'a str,
}

impl Entry<'_> {
    /// The revision's hash says least, so it is the first part to go.
    fn title(&self, width: u16) -> String {
        let hash = self.pod.label(labels::REVISIONS[0]).filter(|_| width_of(self.title) > width);
        let parts = hash.and_then(|hash| self.title.split_once(&format!("-{hash}-")));
        match parts.map(|(workload, own)| (workload, format!("{workload}…{own}"))) {
            Some((_, short)) if width_of(&short) <= width => short,
            Some((workload, _)) => clip(plain(format!("{workload}…")).into(), width).to_string(),
            None => shorten(self.title, width),
        }
    }

    fn line(&self, room: u16, now: Time, theme: &Theme) -> Line<'static> {
        let (mark, tone) = self.glyph;
        let is_roomy = room >= ROOMY;
        let cause_width = if is_roomy { room * 2 / 5 - 2 } else { room * 3 / 10 };
        let name_width = room.saturating_sub(2 + 1 + AGE + 1 + cause_width);
        let title_room = name_width.saturating_sub(width_of(&self.count));
        let namespace = match is_roomy {
            true => format!("{}/", shorten(self.pod.namespace(), title_room / 3)),
            false => String::new(),
        };
        let title = self.title(title_room.saturating_sub(width_of(&namespace)));
        let count =
            padded(&self.count, name_width.saturating_sub(width_of(&namespace) + width_of(&title)));
        let age = self.since.map(|since| age(now, since)).unwrap_or_default();
        let cause = match self.state {
            Some(state @ (PodState::NotYetTried | PodState::Fits | PodState::Preempts))
                if is_roomy =>
            {
                state.to_string()
            }
            Some(PodState::Starting | PodState::Placed) => self.cause.to_owned(),
            Some(state) if is_roomy && state.to_string() != self.cause => {
                format!("{state}: {}", self.cause)
            }
            _ => self.cause.to_owned(),
        };
        let cause = match self.state {
            Some(_) => span(cause, theme.tone(tone)),
            None => span(tail(host(&cause), cause_width), theme.muted),
        };
        let age = span(format!(" {age:>width$} ", width = AGE.into()), theme.muted);
        vec![
            span(format!("{mark} "), theme.tone(tone)),
            span(namespace, theme.muted),
            plain(title),
            bold(count),
            age,
            cause,
        ]
        .into()
    }
}

pub fn line(list: &PodRows, row: usize, room: u16, now: Time, theme: &Theme) -> Line<'static> {
    let entry = match &list.rows[row] {
        Row::Heading(text) => return clip(bold(text).into(), room),
        Row::Note(text) => return span(text, theme.muted).into(),
        Row::Other(pod, since) => Entry {
            glyph: glyphs::of_code(if pod.node_name.is_empty() {
                Code::Skip
            } else {
                Code::Success
            }),
            pod,
            title: pod.name(),
            count: String::new(),
            since: *since,
            state: None,
            cause: &pod.node_name,
        },
        &Row::Waiting { group, pod, is_folded } => {
            let group = &list.listing.groups[group];
            let (pod, has_node) = (&group.pods[pod], group.state == PodState::Placed && !is_folded);
            Entry {
                glyph: glyph(group),
                pod,
                title: if is_folded || group.shortfall.is_some() {
                    &group.title
                } else {
                    pod.name()
                },
                count: match &group.shortfall {
                    Some(it) => format!(" {}/{}", it.wanted.saturating_sub(it.missing), it.wanted),
                    None if is_folded => format!(" ×{}", group.pods.len()),
                    None => String::new(),
                },
                since: pod.metadata.creation_timestamp,
                state: (!has_node).then_some(group.state),
                cause: if has_node { &pod.node_name } else { &group.cause },
            }
        }
    };
    entry.line(room, now, theme)
}
