//! The verdict on the selected pod: what to read first.

use std::cmp::Ordering;

use itertools::Itertools;
use ratatui::{
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use super::{
    action::Action,
    glyphs,
    state::State,
    theme::Theme,
    widgets::{Canvas, hang, inset, plain, span, wrap},
};
use crate::{
    advisors::{ProvisioningOutcome, Stage},
    explain::Explanation,
    framework::Outcome,
    insight::{self, PodState, agreement::Agreement},
    model::{CaveatCode, ConditionKind, Event},
    source::live::Health,
    words,
};

pub struct VerdictPanel {
    title: Vec<Span<'static>>,
    lines: Vec<Line<'static>>,
    /// The lines that had no room.
    cut: usize,
    events: usize,
}

impl VerdictPanel {
    /// It takes `most` lines, or as many as the summary and the funnel need.
    pub fn of(state: &State, canvas: &Canvas<'_>, area: Rect, most: u16) -> Self {
        let (theme, width) = (canvas.theme, area.width.saturating_sub(4));
        let Some(answer) = state.answer() else {
            return Self {
                title: Vec::new(),
                lines: wrap(&without_pod(state), width, Style::new()),
                cut: 0,
                events: 0,
            };
        };
        let mut lines = Vec::from_iter(stage_strip(answer, theme));
        lines.extend(summary(answer, width, theme));
        lines.truncate((area.height / 3).into());
        lines.extend(autoscaler(answer, width).into_iter().take((area.height / 6).max(1).into()));
        lines.extend(outlook(answer, width, theme));
        let most = lines.len().max(most.into());
        lines.extend(remarks(answer, width, theme));
        let cut = lines.len().saturating_sub(most);
        let is_mid_sentence = lines
            .get(most)
            .and_then(|line| line.spans.first())
            .is_some_and(|lead| lead.content.trim().is_empty());
        lines.truncate(most);
        if let Some(last) = lines.last_mut().filter(|_| is_mid_sentence) {
            last.push_span(span("…", theme.muted));
        }
        // A steady height keeps the table in place from pod to pod.
        lines.resize(most.min(lines.len().max(area.height as usize / 8 + 1)), Line::default());

        let pod = &answer.cycle.pod;
        let absence = if state.source.past.is_some() {
            " does not exist at this time"
        } else {
            " no longer exists"
        };
        let mut title = vec![
            span(format!("{}/", pod.namespace()), theme.muted),
            span(
                answer.shortfall.as_ref().map_or(pod.name().to_owned(), |it| it.owner.to_string()),
                Style::new().bold(),
            ),
        ];
        title.extend(answer.shortfall.iter().map(|it| {
            plain(format!(" lacks {} of {}", it.missing, words::count(it.wanted, "pod")))
        }));
        title.extend(answer.is_gone.then(|| span(absence, theme.warning)));
        title.extend(state.stepper().map(|_| span(" as this cycle will end", theme.hypothetical)));
        Self { title, lines, cut, events: answer.events.len() }
    }

    pub fn height(&self) -> u16 {
        self.lines.len() as u16 + 2
    }

    pub fn draw(self, canvas: &mut Canvas<'_>, area: Rect) {
        let inside = canvas.panel(area, self.title, false);
        canvas.lines(inset(inside), self.lines);
        let more = [
            (self.cut > 0).then(|| "more".to_owned()),
            (self.events > 0).then(|| words::count(self.events, "event")),
        ];
        let more = more.into_iter().flatten().join(" · ");
        if !more.is_empty() {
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

/// The pod's way, where more than the scheduler has a part in it.
fn stage_strip(answer: &Explanation, theme: &Theme) -> Option<Line<'static>> {
    let assessment = &answer.assessment;
    let at = assessment.cause.as_ref()?.stage();
    let stages = [Stage::Create, Stage::Queue, Stage::Schedule, Stage::Start]
        .into_iter()
        .chain([at])
        .sorted()
        .dedup();
    let cells = stages.map(|stage| {
        let (mark, tone) = match stage.cmp(&at) {
            Ordering::Equal => glyphs::of_verdict(assessment.verdict),
            Ordering::Greater => glyphs::NOT_REACHED,
            Ordering::Less if stage == Stage::Schedule && answer.node.is_none() => {
                glyphs::of_outcome(answer.cycle.outcome())
            }
            Ordering::Less => glyphs::of_verdict(insight::Verdict::Ok),
        };
        let name = if stage == at { Style::new().bold() } else { theme.muted };
        vec![span(format!("{stage} "), name), span(mark, theme.tone(tone))]
    });
    let spans = Itertools::intersperse(cells, vec![span(" ─ ", theme.muted)]).flatten();
    (at != Stage::Schedule).then(|| spans.collect())
}

/// The first word or sentence carries the outcome's colour.
fn summary(answer: &Explanation, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let (assessment, outcome) = (&answer.assessment, answer.cycle.outcome());
    let (mark, tone) = match assessment.state {
        PodState::Starting => glyphs::STARTING,
        _ if assessment.verdict == outcome.into() => glyphs::of_outcome(outcome),
        _ => glyphs::of_verdict(assessment.verdict),
    };
    let (text, style) = (&answer.diagnosis.summary, theme.tone(tone).bold());
    let mut lines = hang(vec![span(format!("{mark} "), style)], text, width, Style::new());
    if let Some(first) = lines.first_mut()
        && let Some(rest) = first.spans.pop()
    {
        let end = [". ", ", ", ": ", "; "].iter().filter_map(|stop| rest.content.find(stop)).min();
        let (lead, rest) = rest.content.split_at(end.map_or(rest.content.len(), |end| end + 1));
        first.spans.extend([span(lead, style), plain(rest)]);
    }
    lines
}

/// Whether a node will come.
fn autoscaler(answer: &Explanation, width: u16) -> Vec<Line<'static>> {
    let provisioning = answer.assessment.advice.provisioning.iter();
    let lines = provisioning.flat_map(|it| {
        let is_refused = it.outcome == ProvisioningOutcome::Refused;
        remark(" ", &it.summary, width, if is_refused { Style::new().bold() } else { Style::new() })
    });
    lines.collect()
}

/// The funnel, and what the edits have changed.
fn outlook(answer: &Explanation, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let (cycle, stages) = (&answer.cycle, &answer.diagnosis.funnel);
    let funnel = |is_short: bool| {
        let mut spans = vec![
            span(format!("  {}", cycle.cluster.nodes().len()), Style::new().bold()),
            span(" nodes", theme.muted),
        ];
        for stage in stages {
            let heading = cycle
                .filtering
                .column(&stage.plugin)
                .filter(|_| is_short)
                .map(|it| &it.slot.registration().heading);
            let style = if stage.remaining == 0 { theme.bad } else { Style::new() };
            spans.push(span(format!(" ▸ {} ", heading.unwrap_or(&stage.plugin)), theme.muted));
            spans.push(span(stage.remaining.to_string(), style.bold()));
        }
        Line::from(spans)
    };
    let funnel = Some(funnel(false))
        .filter(|line| line.width() <= width.into())
        .unwrap_or_else(|| funnel(true));
    let diff = answer.diff.iter().flat_map(|diff| {
        remark("⇄", &format!("Against the baseline: {}", diff.summary()), width, theme.hypothetical)
    });
    (!stages.is_empty()).then_some(funnel).into_iter().chain(diff).collect()
}

/// Most pressing first.
fn remarks(answer: &Explanation, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let (diagnosis, mut lines) = (&answer.diagnosis, Vec::new());
    let mut add = |mark, text: &str, style| lines.extend(remark(mark, text, width, style));
    if let Some(theirs) =
        answer.cycle.pod.condition(ConditionKind::PodScheduled).filter(|it| !it.message.is_empty())
        && answer.cycle.outcome() == Outcome::Unknown
    {
        let program = answer.cycle.pod.spec.scheduler_program();
        add("▸", &format!("{program} says: {}", theirs.message), Style::new());
    }
    // What an advisor adds to its root cause matters more than any caveat.
    let is_advised =
        answer.assessment.advice.causes.iter().any(|it| it.stage() != Stage::Provision);
    let (early, late) =
        diagnosis.details.split_at(if is_advised { diagnosis.details.len() } else { 0 });
    early.iter().for_each(|detail| add("·", detail, Style::new()));
    answer
        .agreement
        .iter()
        .filter(|it| it.result == Agreement::Disagrees)
        .for_each(|it| add("!", &it.text, theme.bad));
    diagnosis.notices.iter().for_each(|notice| add("!", notice, theme.warning));
    for caveat in &diagnosis.caveats {
        add(
            "·",
            &caveat.text,
            if caveat.code == CaveatCode::AlreadyPlaced { theme.muted } else { theme.warning },
        );
    }
    // The last word of an autoscaler whose pools are listed is in their evidence.
    let is_shown_below = |event: &&Event| {
        answer.autoscaler_event() == Some(event)
            && answer.assessment.advice.provisioning.iter().any(|it| !it.pools.is_empty())
    };
    if let Some(event) =
        answer.events.iter().rfind(|it| !it.is_from_scheduler()).filter(|it| !is_shown_below(it))
    {
        add("▸", &format!("{}: {}", event.reporter(), event.message), Style::new());
    }
    late.iter().for_each(|detail| add("·", detail, theme.muted));
    lines
}

fn remark(mark: &str, text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    hang(vec![span(format!("{mark} "), style)], text, width, style)
}
