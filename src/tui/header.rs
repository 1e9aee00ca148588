//! The header and its banners.

use itertools::Itertools;
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{
    action::Action,
    glyphs,
    panel::Tab,
    state::State,
    theme::Theme,
    timeline_bar,
    views::Hint,
    widgets::{Canvas, abridge, age, bold, clip, hang, plain, shorten, span},
};
use crate::{
    config::Provenance,
    model::CaveatCode,
    source::{Origin, live::Health, timeline::clock},
    words,
};

/// A part of the header. Where room is short, the highest rank goes first.
type Part = (u8, Span<'static>);

pub fn header(state: &State, canvas: &Canvas<'_>, width: u16) -> Vec<Line<'static>> {
    let theme = canvas.theme;
    let is_demo = state.data.as_ref().is_some_and(|data| data.origin == Origin::Demo);
    let mut spans = vec![span(" whynode ", theme.accent.bold())];
    spans.extend(is_demo.then(|| badge("DEMO", theme.warning)));
    let room = usize::from(width).saturating_sub(spans.iter().map(Span::width).sum::<usize>() + 1);

    let name = match is_demo {
        true => span("a built-in cluster", theme.warning),
        false => bold(shorten(&state.source.name, width / 4)),
    };
    let mut parts = vec![(if is_demo { 6 } else { 0 }, name)];
    parts.extend(freshness(state, theme).filter(|_| !is_demo).map(|state| (0, state)));
    parts.extend(facts(state, canvas));
    while parts.iter().map(|(_, part)| part.width() + 3).sum::<usize>() > room + 3
        && let Some(least) = parts.iter().position_max_by_key(|(rank, _)| *rank)
    {
        parts.remove(least);
    }
    spans.push(plain(" "));
    let parts = parts.into_iter().map(|(_, part)| part);
    spans.extend(Itertools::intersperse(parts, span(" · ", theme.muted)));
    std::iter::once(spans.into())
        .chain(timeline_bar::line(state, canvas, width))
        .chain(banners(state, canvas, width))
        .collect()
}

fn badge(text: &str, style: Style) -> Span<'static> {
    span(format!(" {text} "), style.bold().reversed())
}

fn freshness(state: &State, theme: &Theme) -> Option<Span<'static>> {
    Some(match state.source.health() {
        None if state.source.timeline.is_some() => {
            span(format!("as of {}", clock::full(state.data.as_ref()?.taken?)), theme.warning)
        }
        None => {
            span(format!("saved {} ago", age(state.now, state.data.as_ref()?.taken?)), theme.muted)
        }
        Some(Health::Failed { .. }) => span("✗ disconnected", theme.bad.bold()),
        Some(Health::Retrying { .. }) if state.source.is_loading() => {
            span("✗ retrying", theme.bad.bold())
        }
        Some(Health::Retrying { since, .. }) => {
            span(format!("✗ data {} old", age(state.now, *since)), theme.bad.bold())
        }
        Some(Health::Loading) => span("○ loading", theme.warning),
        Some(Health::Live) if state.source.past.is_some() => {
            span(format!("○ {} ago", age(state.now, state.data_time())), theme.warning)
        }
        Some(Health::Live) if state.stepper().is_some() => span("○ frozen", theme.hypothetical),
        Some(Health::Live) => span("● live", theme.good),
    })
}

fn facts(state: &State, canvas: &Canvas<'_>) -> Vec<Part> {
    let theme = canvas.theme;
    if let Some(progress) = state.source.progress() {
        return vec![(1, plain(progress.counts()))];
    }
    let Some(scenario) = state.scenario() else { return Vec::new() };
    let provenance = scenario.config.provenance();
    let profile =
        state.answer().map(|answer| &answer.cycle.profile).or(scenario.scheduler.profiles.first());
    let (version, nodes) = (scenario.cluster.release().version(), scenario.cluster.nodes().len());
    let version = format!("v{}", version.to_string().trim_start_matches('v'));
    let mut parts = vec![(5, plain(version)), (4, plain(words::count(nodes, "node")))];
    parts.extend(profile.map(|profile| (7, plain(profile.name.as_str()))));
    let style = if provenance == Provenance::Read { Style::new() } else { theme.muted };
    parts.push((2, span(format!("config {provenance}"), style)));
    parts.extend(state.results.meter.latest().filter(|it| it.score().1 > 0).map(|meter| {
        let (agreeing, compared) = meter.score();
        let style = if agreeing == compared { theme.good } else { theme.bad.bold() };
        (1, span(meter.to_string(), style))
    }));
    let has_own_badge =
        |code| matches!(code, CaveatCode::Demo | CaveatCode::Recording | CaveatCode::Tuning);
    let caveats = scenario.caveats.iter().filter(|it| !has_own_badge(it.code)).count();
    let note = format!("{} ({})", words::count(caveats, "caveat"), canvas.keys.key(Action::Trust));
    parts.extend((caveats > 0).then(|| (3, span(note, theme.warning))));
    parts
}

/// What must not be overlooked, a line or two each.
fn banners(state: &State, canvas: &Canvas<'_>, width: u16) -> Vec<Line<'static>> {
    let (theme, mut lines) = (canvas.theme, Vec::new());
    let mut add = |label: &str, text: &str, style, keys: &[Hint]| {
        let keys = keys.iter().map(|&(action, label)| canvas.hint(action, label));
        let keys = keys.flat_map(|[key, label]| [plain("  "), key, label]).collect_vec();
        // The badge has the colour, and the words the terminal's best contrast.
        let lead = vec![plain(" "), badge(label, style), plain(" ")];
        let mut own = hang(lead, &abridge(text), width.saturating_sub(1), Style::new());
        let (is_cut, for_keys) = (own.len() > 2, keys.iter().map(Span::width).sum::<usize>());
        own.truncate(2);
        if own.len() == 1 && own[0].width() + for_keys > width.into() {
            own.push(plain(" ".repeat(label.len() + 2)).into());
        }
        if let Some(mut last) = own.pop() {
            last.spans.extend(is_cut.then(|| plain("…")));
            let mut last = clip(last, width.saturating_sub(for_keys as u16));
            last.spans.extend(keys);
            own.push(last);
        }
        lines.extend(own);
    };
    match state.source.health() {
        Some(Health::Retrying { cause, .. }) => add("RETRYING", cause, theme.bad, &[]),
        Some(Health::Failed { cause }) => add("FAILED", cause, theme.bad, &[]),
        _ => {}
    }
    if let Some(scenario) = state.scenario() {
        let silence = scenario.caveats.iter().find(|it| it.code == CaveatCode::SchedulerSilent);
        if let Some(silence) = silence {
            add("SCHEDULER", &silence.text, theme.bad, &[]);
        }
        if !scenario.hypothetical.is_empty() {
            let keys = [(Action::Undo, "undo"), (Action::Reset, "reset")];
            add("HYPOTHETICAL", &scenario.hypothetical.join(" "), theme.hypothetical, &keys);
        }
        let findings = &scenario.what_if.findings;
        if let Some(worst) = findings.batches.iter().min_by_key(|batch| batch.outcome)
            && canvas.place.1 != Tab::WhatIf
        {
            let (mark, tone) = glyphs::of_outcome(worst.outcome);
            let text = format!("{mark} {}", worst.summary);
            add("RESULT", &text, theme.tone(tone), &[(Action::WhatIfResult, "more")]);
        }
    }
    if let Some(stepper) = state.stepper() {
        let (step, cycle) = (stepper.step(), stepper.endings().len() + 1);
        let place = format!("cycle {cycle} · {} {}", step.point, step.plugin().unwrap_or_default());
        add("STEPPING", place.trim_end(), theme.hypothetical, &[(Action::Live, "live")]);
    }
    lines
}
