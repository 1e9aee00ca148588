//! The verdict on the selected pod: its way, and what, why and what to do.

use std::cmp::Ordering;

use itertools::Itertools;
use ratatui::{
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use super::{
    action::Action,
    glyphs::{self, Glyph},
    state::State,
    theme::{Theme, Tone},
    widgets::{
        Canvas, abridge, age, bold, clip, hang, inset, plain, shorten, span, width_of, wrap,
    },
};
use crate::{
    advisors::{ProvisioningOutcome, Stage},
    explain::{Brief, Explanation, Title},
    framework::{Code, Outcome},
    insight::{CycleDiff, PodState, Verdict},
    model::{Pod, PodPhase},
    source::live::Health,
    words,
};

pub struct VerdictPanel {
    title: Vec<Span<'static>>,
    lines: Vec<Line<'static>>,
    /// What the details add to it, if there is a pod.
    more: Option<String>,
}

impl VerdictPanel {
    pub fn of(state: &State, canvas: &Canvas<'_>, area: Rect) -> Self {
        let (theme, width) = (canvas.theme, area.width.saturating_sub(4));
        // A steady height keeps the table in place from pod to pod.
        let (least, most) = match area.height {
            ..18 => (2, 4),
            18..26 => (2, 6),
            _ if width >= 120 => (3, 6),
            _ => (4, 6),
        };
        let Some(answer) = state.answer() else {
            let mut lines = wrap(&without_pod(state), width, Style::new());
            lines.resize(
                lines.len().max(state.pod.as_ref().map_or(0, |_| least + 1)),
                Line::default(),
            );
            return Self { title: Vec::new(), lines, more: None };
        };
        let brief = answer.brief();
        let statements = statements(state, answer, &brief, theme).into_iter().map(
            |((mark, tone), text, style)| {
                hang(
                    vec![span(format!("{mark} "), theme.tone(tone).bold())],
                    &abridge(&text),
                    width,
                    style,
                )
            },
        );
        let mut lines = vec![stage_strip(answer, theme)];
        lines.extend(within(statements.collect(), most, width, theme));
        lines.resize(lines.len().max(least + 1), Line::default());

        let counts = [
            (brief.remarks + brief.doubts.len().saturating_sub(1), "caveat"),
            (answer.events.len(), "event"),
        ];
        let counts = counts.into_iter().filter(|it| it.0 > 0).map(|it| words::count(it.0, it.1));
        let more = std::iter::once("details".to_owned()).chain(counts).join(" · ");
        Self { title: title(state, answer, width, theme), lines, more: Some(more) }
    }

    pub fn height(&self) -> u16 {
        self.lines.len() as u16 + 2
    }

    pub fn draw(self, canvas: &mut Canvas<'_>, area: Rect) {
        let inside = canvas.panel(area, self.title, false);
        canvas.lines(inset(inside), self.lines);
        if let Some(more) = self.more {
            canvas.footnote(area, canvas.hint(Action::Details, &more).into());
        }
    }
}

fn without_pod(state: &State) -> String {
    let key = |action| state.keys.key(action);
    match (state.source.health(), state.source.progress()) {
        (Some(Health::Failed { .. } | Health::Retrying { .. }), Some(_)) => format!(
            "The cluster cannot be read. Press {} for another context, or {} to quit. `whynode --demo` needs no cluster.",
            key(Action::Context),
            key(Action::Quit)
        ),
        (_, Some(progress)) => format!("Loading: {progress}."),
        _ if state.scenario().is_none() => format!("Reading {}…", state.source.name),
        _ if let Some(pod) = state.shown_pod() => format!("Judging {}…", pod.key()),
        _ => format!(
            "No pod is selected. Press {} to find one, or {} for another namespace.",
            key(Action::Find),
            key(Action::Namespace)
        ),
    }
}

fn title(state: &State, answer: &Explanation, width: u16, theme: &Theme) -> Vec<Span<'static>> {
    let list = state.results.pod_rows.latest();
    let Title { name, standing, since } = answer.title(list.and_then(|it| it.folded_group()));
    let since = since.map(|it| age(state.data_time(), it));
    let facts: String = standing.into_iter().chain(since).map(|it| format!(" · {it}")).collect();
    let remark = match state.source.past {
        Some(_) if answer.is_gone => span(" does not exist at this time", theme.warning),
        None if answer.is_gone => span(" no longer exists", theme.warning),
        _ if state.stepper().is_some() => span(" as this cycle will end", theme.hypothetical),
        _ => plain(""),
    };
    let facts = if remark.content.is_empty() { facts } else { String::new() };
    let room = width.saturating_sub(width_of(&facts) + width_of(&remark.content));
    let name = shorten(&name, room.max(24));
    let (namespace, own) = name.split_at(name.find('/').map_or(0, |it| it + 1));
    vec![span(namespace, theme.muted), bold(own), remark, plain(facts)]
}

/// The pod's way, with a mark at each stage.
fn stage_strip(answer: &Explanation, theme: &Theme) -> Line<'static> {
    let (assessment, cycle) = (&answer.assessment, &answer.cycle);
    let provisioning = assessment.advice.provisioning.as_ref().map(|it| it.outcome);
    let at = assessment.cause.as_ref().map(|it| it.stage());
    let passed = glyphs::of_verdict(Verdict::Ok);
    let current = answer.scenarios.edited.cluster.get::<Pod>(&cycle.pod.key());
    let is_running = current.is_some_and(|it| it.status.phase == PodPhase::Running);
    let glyph = |stage: Stage| match (stage, at.map(|at| stage.cmp(&at)), provisioning) {
        (Stage::Provision, _, Some(outcome)) if at >= Some(Stage::Schedule) => match outcome {
            ProvisioningOutcome::Refused => glyphs::of_verdict(Verdict::Stuck),
            ProvisioningOutcome::Unknown => glyphs::of_verdict(Verdict::Unknown),
            _ if at == Some(stage) => glyphs::of_verdict(assessment.verdict),
            _ => glyphs::of_code(Code::Wait),
        },
        (_, Some(Ordering::Equal), _) => mark(answer),
        (_, Some(Ordering::Greater), _) => glyphs::NOT_REACHED,
        (Stage::Schedule, ..) if answer.node.is_none() => glyphs::of_outcome(cycle.outcome()),
        (Stage::Start, ..) if assessment.state == PodState::Starting => glyphs::STARTING,
        (Stage::Start, ..) if !is_running => glyphs::NOT_REACHED,
        _ => passed,
    };
    let stages = [Stage::Create, Stage::Queue, Stage::Schedule, Stage::Provision, Stage::Start];
    let stages = stages
        .into_iter()
        .filter(|&it| it != Stage::Provision || provisioning.is_some() || at == Some(it));
    let cells = stages.map(|stage| {
        let (mark, tone) = glyph(stage);
        let is_quiet = matches!(tone, Tone::Good | Tone::Muted);
        let name = if is_quiet { theme.muted } else { Style::new() };
        vec![span(format!("{stage} "), name), span(mark, theme.tone(tone))]
    });
    Itertools::intersperse(cells, vec![span(" ─ ", theme.muted)]).flatten().collect()
}

fn mark(answer: &Explanation) -> Glyph {
    let (assessment, outcome) = (&answer.assessment, answer.cycle.outcome());
    match assessment.state {
        PodState::Starting => glyphs::STARTING,
        _ if assessment.verdict == outcome.into() => glyphs::of_outcome(outcome),
        _ => glyphs::of_verdict(assessment.verdict),
    }
}

/// What, why and what to do. A doubt, or what an edit has changed, is never left out for them.
fn statements(
    state: &State,
    answer: &Explanation,
    brief: &Brief,
    theme: &Theme,
) -> Vec<(Glyph, String, Style)> {
    let plain = Style::new();
    let mut lines = vec![(mark(answer), brief.what.clone(), plain.bold())];
    lines.extend(brief.why.iter().map(|why| ((" ", Tone::Plain), why.clone(), plain)));
    if answer.wants_fix() && state.stepping.is_none() {
        let best = state.results.fixes.latest().map(|rows| rows.0.first());
        lines.push(match best {
            Some(Some(row)) => (("→", row.tone), Brief::advice(row.fix.as_deref()), plain),
            Some(None) => (("→", Tone::Muted), Brief::advice(None), theme.muted),
            None => (("→", Tone::Muted), "Trying fixes…".to_owned(), theme.muted),
        });
    }
    lines.extend(brief.doubts.first().map(|it| (("!", Tone::Warning), it.clone(), plain)));
    let is_news =
        |it: &&CycleDiff| it.before != it.after || answer.cycle.outcome() == Outcome::Schedulable;
    lines.extend(answer.diff.iter().filter(is_news).map(|diff| {
        (
            ("⇄", Tone::Hypothetical),
            format!("Against the baseline: {}", diff.summary()),
            theme.hypothetical,
        )
    }));
    lines
}

/// Takes lines off the longest statements until `most` are left. The details have them in full.
fn within(
    mut statements: Vec<Vec<Line<'static>>>,
    most: usize,
    width: u16,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let mut kept = statements.iter().map(Vec::len).collect_vec();
    while kept.iter().sum::<usize>() > most
        && let Some(longest) = kept.iter_mut().max().filter(|it| **it > 1)
    {
        *longest -= 1;
    }
    for (lines, kept) in statements.iter_mut().zip(kept) {
        if lines.drain(kept..).next().is_some()
            && let Some(mut last) = lines.pop()
        {
            last.push_span(span("…", theme.muted));
            lines.push(clip(last, width));
        }
    }
    statements.concat()
}

/// How the filters narrow the nodes: `38 nodes ▸ Affinity 6 ▸ Fit 0`.
pub fn funnel(answer: &Explanation, width: u16, theme: &Theme) -> Vec<Span<'static>> {
    let (cycle, stages) = (&answer.cycle, &answer.diagnosis.funnel);
    let number = |nodes: usize| words::thousands(nodes as i64);
    let funnel = |is_short: bool| {
        let mut spans =
            vec![bold(number(cycle.cluster.nodes().len())), span(" nodes", theme.muted)];
        for stage in stages {
            let column = cycle.filtering.column(&stage.plugin).filter(|_| is_short);
            let name = column.map_or(&stage.plugin, |it| &it.slot.registration().heading);
            let style = if stage.remaining == 0 { theme.bad } else { Style::new() };
            spans.push(span(format!(" ▸ {name} "), theme.muted));
            spans.push(span(number(stage.remaining), style.bold()));
        }
        spans
    };
    let fits = |spans: &Vec<Span<'_>>| spans.iter().map(Span::width).sum::<usize>() <= width.into();
    if stages.is_empty() {
        Vec::new()
    } else {
        Some(funnel(false)).filter(fits).unwrap_or_else(|| funnel(true))
    }
}
