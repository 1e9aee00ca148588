//! What the screen still waits for, and the line that says so.

use std::time::{Duration, Instant};

use itertools::Itertools;
use ratatui::{
    layout::{Margin, Rect},
    style::Style,
    text::Span,
};

use super::{
    action::Action,
    panel::Tab,
    state::State,
    views::Hint,
    widgets::{Canvas, plain, shorten, span},
    worker::Pending,
};
use crate::{
    progress::{BETWEEN_LINES, SHOWN_AFTER},
    source::timeline::clock,
};

/// Work whose result the user is kept from seeing.
pub struct Wait<'a> {
    doing: String,
    pending: Pending<'a>,
    /// When the line comes up.
    shown_from: Instant,
    cancel: Option<Hint>,
}

impl<'a> Wait<'a> {
    fn new(pending: Pending<'a>, doing: impl Into<String>, cancel: Option<Hint>) -> Self {
        Self { doing: doing.into(), pending, shown_from: pending.since + SHOWN_AFTER, cancel }
    }

    /// For where the whole screen is still that of the time before a key.
    fn at_once(self) -> Self {
        Self { shown_from: self.pending.since, ..self }
    }

    /// The one that holds up the most.
    pub fn of(state: &'a State, tab: Tab) -> Option<Self> {
        let results = &state.results;
        let live = Some((Action::Live, "stop"));
        let leave = Some((Action::Filters, "stop and leave"));
        // Elsewhere the verdict says so, and nothing is held up.
        let fixes = results.fixes.missing().filter(|_| tab == Tab::Fixes);
        let others = [
            (results.moved.pending(), "Stepping", live),
            (results.answer.missing(), "Judging the pod", None),
            (results.history.pending(), "Reading the history", Some((Action::Back, "stop"))),
            (results.bind.pending(), "Looking for the pod's bind", None),
            (results.saved.pending(), "Saving", None),
            (results.audit.rows.missing(), "Auditing", leave),
            (fixes.or(results.audit.fixes.missing()), "Trying fixes", leave),
            (results.queue_diff.missing(), "Comparing each waiting pod", leave),
            (results.packings.missing(), "Placing the waiting pods", leave),
            (results.usage.missing(), "Adding up the nodes", leave),
            (results.page.missing().or(results.tried_page.missing()), "Finding the evidence", None),
            (results.scale_down.missing(), "Seeing which nodes could go", leave),
            (results.listing.missing(), "Judging the waiting pods", None),
        ];
        let first =
            others.into_iter().find_map(|(it, doing, key)| Some(Self::new(it?, doing, key)));
        let update = || {
            Some(Self::new(results.scenarios.pending()?, "Bringing the what-ifs up to date", None))
        };
        let reading = state
            .source
            .reading
            .as_ref()
            .map(|(job, since)| Self::new(Pending { job, since: *since }, "Reading", None));
        reading.or_else(|| Self::for_premise(state)).or(first).or_else(update)
    }

    fn for_premise(state: &'a State) -> Option<Self> {
        let results = &state.results;
        let seeking =
            results.moment.pending().zip(state.source.wanted.zip(state.source.timeline.as_ref()));
        if let Some((pending, (at, timeline))) = seeking {
            let doing = format!("Not shown yet: {}", clock::fine(at, timeline.end()));
            return Some(Self::new(pending, doing, Some((Action::Live, "stop"))).at_once());
        }
        let (pending, wanted) = (results.scenarios.missing()?, state.choices());
        let shown = state.premise.as_ref().map(|it| &it.choices);
        let edits =
            wanted.edits.iter().filter(|it| shown.is_none_or(|old| !old.edits.contains(it)));
        let what_ifs =
            wanted.what_ifs.iter().filter(|it| shown.is_none_or(|old| !old.what_ifs.contains(it)));
        let new = edits.map(ToString::to_string).chain(what_ifs.map(ToString::to_string)).join(" ");
        Some(
            match new.is_empty() {
                true => Self::new(
                    pending,
                    "Not shown yet: the what-ifs, run again",
                    Some((Action::Reset, "drop them")),
                ),
                false => Self::new(
                    pending,
                    format!("Not shown yet: {new}"),
                    Some((Action::Undo, "cancel")),
                ),
            }
            .at_once(),
        )
    }

    /// When the line next changes.
    pub fn alarm(&self, now: Instant) -> Instant {
        self.shown_from.max(now + BETWEEN_LINES)
    }

    /// Over the last line of `body`, which is a border, so that nothing moves.
    pub fn draw(&self, canvas: &mut Canvas<'_>, body: Rect) {
        if Instant::now() < self.shown_from {
            return;
        }
        let (job, style) = (self.pending.job, canvas.theme.warning);
        let badge = span(" WORKING ", style.bold().reversed());
        let how_far = span(job.describe("", self.pending.since.elapsed()), style);
        let key = self.cancel.map(|(action, label)| canvas.hint(action, label));
        let key = key.into_iter().flat_map(|[key, label]| [plain("  "), key, label]);
        let mut spans =
            [badge, plain(" "), how_far].into_iter().chain(key).chain([plain(" ")]).collect_vec();
        let width = |spans: &[Span<'_>]| spans.iter().map(Span::width).sum::<usize>() as u16;
        let room = body.width.saturating_sub(width(&spans) + 2);
        spans.insert(2, span(shorten(&self.doing, room), style));
        let line = Rect::new(body.x + 1, body.bottom() - 1, width(&spans), 1).intersection(body);
        canvas.erase(line);
        canvas.line(line, spans);
    }
}

/// For a panel whose rows are those from before the last key, and stay so that the cursor can move.
pub fn mark_outdated(canvas: &mut Canvas<'_>, panel: Rect) {
    let dimmed = Style::reset().patch(canvas.theme.text).patch(canvas.theme.muted);
    canvas.buffer.set_style(panel.inner(Margin::new(1, 1)), dimmed);
    canvas.footnote(panel, vec![span("outdated", canvas.theme.warning)]);
}

/// Slower work holds up neither the frame nor the next key.
const PATIENCE: Duration = Duration::from_millis(500);

/// Until when to wait for what the last key set off. `None` once the next frame lacks nothing.
pub fn patience(state: &State) -> Option<Instant> {
    let results = &state.results;
    let awaited = [
        results.moment.pending(),
        results.scenarios.missing(),
        results.moved.pending(),
        results.answer.missing(),
        results.usage.missing(),
        results.page.pending(),
        results.matches.pending(),
    ];
    awaited.into_iter().flatten().map(|it| it.since + PATIENCE).max()
}
