//! The rows of the pod list.

use ratatui::{layout::Rect, style::Style, text::Line};

use super::{PodList, Row};
use crate::{
    framework::{Code, Outcome},
    insight::PodState,
    model::{Pod, Time, labels},
    source::live::Health,
    tui::{
        glyphs::{
            Glyph, {self},
        },
        state::State,
        theme::{Theme, Tone},
        widgets::{
            Canvas, Column, Grid, clip, host, inset, padded, plain, shorten, span, tail, width_of,
        },
    },
    words,
};

const AGE: u16 = 4;
/// From this width on, a row has its namespace and its state in words.
const ROOMY: u16 = 60;

fn glyph(state: PodState) -> Glyph {
    match state {
        PodState::Error => glyphs::of_outcome(Outcome::Error),
        PodState::Unschedulable | PodState::Blocked | PodState::NotCreated => {
            glyphs::of_outcome(Outcome::Unschedulable)
        }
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
        let age = self
            .since
            .map(|since| words::age(now.as_second() - since.as_second()))
            .unwrap_or_default();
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
            span(count, Style::new().bold()),
            age,
            cause,
        ]
        .into()
    }
}

impl PodList {
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, state: &State, is_focused: bool) {
        let theme = canvas.theme;
        let mut title = vec![span("Pending", Style::new().bold())];
        title.extend(
            self.listing
                .latest()
                .filter(|listing| listing.waiting() > 0 || !state.source.is_loading())
                .map(|listing| span(format!(" {}", listing.waiting()), theme.accent.bold())),
        );
        title.extend(
            state
                .scope
                .namespace
                .as_ref()
                .map(|namespace| span(format!(" in {namespace}"), theme.warning)),
        );
        title.extend(
            state
                .scope
                .selector
                .as_ref()
                .map(|selector| span(format!(" with {selector}"), theme.warning)),
        );
        let inside = canvas.panel(area, title, is_focused);
        if self.rows.is_empty() {
            let text = match state.source.health() {
                _ if !state.source.is_loading() => "Sorting the pods…",
                Some(Health::Failed { .. } | Health::Retrying { .. }) => "No pod could be read.",
                _ => "Loading…",
            };
            return canvas.placeholder(inside, text);
        }
        if self.pod(self.grid.row).is_none() {
            let lines =
                (0..self.rows.len()).map(|row| self.line(row, Grid::room(inside), state, theme));
            return canvas.lines(inset(inside), lines);
        }
        let mut grid = std::mem::take(&mut self.grid);
        grid.draw(canvas, inside, &[Column::rest("")], self.rows.len(), |row| {
            vec![self.line(row, Grid::room(inside), state, theme)]
        });
        self.grid = grid;
    }

    fn line(&self, row: usize, room: u16, state: &State, theme: &Theme) -> Line<'static> {
        let entry = match (&self.rows[row], self.group(row)) {
            (Row::Heading(text), _) => return span(text, Style::new().bold()).into(),
            (Row::Note(text), _) => return span(text, theme.muted).into(),
            (Row::Other { pod, node, since }, _) => {
                let glyph = if node.is_empty() {
                    glyphs::of_code(Code::Skip)
                } else {
                    glyph(PodState::Placed)
                };
                Entry {
                    glyph,
                    pod,
                    title: pod.name(),
                    count: String::new(),
                    since: *since,
                    state: None,
                    cause: node,
                }
            }
            (_, None) => return Line::default(),
            (own, Some(group)) => {
                let pod = if let Row::Member(pod) = own { pod } else { &group.pods[0] };
                let is_folded = group.pods.len() > 1 && !self.is_unfolded(group);
                let has_node = group.state == PodState::Placed && !is_folded;
                Entry {
                    glyph: glyph(group.state),
                    pod,
                    title: if is_folded { &group.title } else { pod.name() },
                    count: if is_folded {
                        format!(" ×{}", group.pods.len())
                    } else {
                        String::new()
                    },
                    since: pod.metadata.creation_timestamp,
                    state: (!has_node).then_some(group.state),
                    cause: if has_node { &pod.node_name } else { &group.cause },
                }
            }
        };
        entry.line(room, state.data_time(), theme)
    }
}
