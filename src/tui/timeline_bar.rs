//! The line of the header that shows where on the timeline the screen is.

use ratatui::text::{Line, Span};

use super::{
    action::Action,
    state::State,
    widgets::{Canvas, plain, span},
};
use crate::{explain::Happening, model::Time, source::timeline::clock};

const SHORTEST_TRACK: usize = 12;

/// A live cluster has none while its present is on screen.
pub fn line(state: &State, canvas: &Canvas<'_>, width: u16) -> Option<Line<'static>> {
    let (source, theme) = (&state.source, canvas.theme);
    let timeline =
        source.timeline.as_ref().filter(|_| source.health().is_none() || source.past.is_some())?;
    let (at, (start, last)) = (state.data.as_ref()?.taken?, timeline.span());
    let badge = span(format!(" {} ", clock::fine(at, last)), theme.warning.bold().reversed());
    let mut spans =
        vec![plain(" "), badge, span(format!(" {} ", clock::short(start, last)), theme.muted)];
    let mut tail = vec![span(format!(" {}", clock::short(last, last)), theme.muted)];
    let room = |spans: &[Span<'_>], tail: &[Span<'_>]| {
        usize::from(width)
            .saturating_sub(spans.iter().chain(tail).map(Span::width).sum::<usize>() + 1)
    };
    let present = if source.health().is_some() { "live" } else { "end" };
    let hints = [
        (Action::History, "history"),
        (Action::Earlier, "earlier"),
        (Action::Later, "later"),
        (Action::GoToTime, "go to"),
        (Action::Live, present),
    ];
    for (action, label) in hints {
        let hint = [&[plain("  ")], &canvas.hint(action, label)[..]].concat();
        if room(&spans, &[&tail[..], &hint].concat()) >= SHORTEST_TRACK.max(usize::from(width) / 4)
        {
            tail.extend(hint);
        }
    }

    let mut track = vec![span("─", theme.muted); room(&spans, &tail).max(1)];
    let last_cell = track.len() - 1;
    let cell = |time: Time| {
        let share = time.duration_since(start).div_duration_f64(last.duration_since(start));
        ((share * last_cell as f64).round() as usize).min(last_cell)
    };
    track[..cell(at)].fill(span("━", theme.accent));
    for gap in timeline.gaps() {
        let (from, until) = (cell(gap.from), cell(gap.until.unwrap_or(last)));
        track[from..=until.max(from)].fill(span("░", theme.bad));
    }
    let history = state.results.history.latest().and_then(|it| it.as_ref().as_ref().ok());
    let history = history.filter(|it| state.pod.as_ref().is_some_and(|pod| pod.key() == it.pod));
    for entry in history.into_iter().flat_map(|it| &it.entries) {
        track[cell(entry.at)] = match entry.happening {
            Happening::Failed { .. } => span("✗", theme.bad),
            Happening::LetIn(_) | Happening::Placed(_) => span("✓", theme.good),
            _ => span("○", theme.muted),
        };
    }
    track[cell(at)] = span("●", theme.warning.bold());
    spans.extend(track.into_iter().chain(tail));
    Some(spans.into())
}
