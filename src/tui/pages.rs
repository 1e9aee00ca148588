//! The pages that open over the screen.

use super::{
    state::State,
    theme::Tone,
    widgets::{Page, age},
};
use crate::{
    advisors::Basis,
    config::Export,
    explain::Explanation,
    framework::Evidence,
    insight::agreement::Agreement,
    model::{ConditionKind, Object, Pod},
    source::live::Health,
    words,
};

fn section(page: Page, heading: &str, tone: Tone, texts: impl Iterator<Item: ToString>) -> Page {
    let mut texts = texts.peekable();
    let page = if texts.peek().is_some() { page.heading(heading) } else { page };
    texts.fold(page, |page, text| page.text(tone, text.to_string()))
}

/// What the verdict had no room for.
pub fn rest_of_verdict(answer: &Explanation) -> Page {
    let (why, diagnosis) = (answer.brief().why, &answer.diagnosis);
    let rest =
        diagnosis.details.iter().chain(&diagnosis.notices).filter(|it| why.as_ref() != Some(it));
    let mut facts = Evidence::default();
    rest.for_each(|it| _ = facts.fact("·", it));
    for quote in answer.assessment.advice.causes.iter().filter_map(|it| it.quote()) {
        facts.fact("·", format!("In the words of {}: {}", quote.by, quote.message));
    }
    Page::default().evidence(facts)
}

/// Everything that is known of the selected pod.
pub fn details(state: &State) -> Option<Page> {
    let answer = state.answer()?;
    let (cycle, diagnosis) = (&answer.cycle, &answer.diagnosis);
    let mut verdict = Evidence::new(&diagnosis.summary);
    let autoscaler = answer.assessment.advice.provisioning.iter().map(|it| &it.summary);
    for detail in autoscaler.chain(&diagnosis.details) {
        verdict.fact("·", detail);
    }
    let mut page = Page::new(cycle.pod.key().to_string()).evidence(verdict);
    page = section(page, "Probably not meant", Tone::Warning, diagnosis.notices.iter());
    page = section(page, "Caveats", Tone::Plain, diagnosis.caveats.iter().map(|it| &it.text));

    for (cause, quote) in
        answer.assessment.advice.causes.iter().filter_map(|it| Some((it, it.quote()?)))
    {
        let mut words = Evidence::default();
        words.fact(
            if cause.basis() == Basis::Computed { "Would say" } else { "Has said" },
            quote.message,
        );
        page = page.heading(quote.by).evidence(words);
    }
    let mut messages = Evidence::default();
    let condition = cycle.pod.condition(ConditionKind::PodScheduled);
    let theirs = condition.map(|it| it.message.as_str()).filter(|it| !it.is_empty());
    if let Some(theirs) = theirs {
        messages.fact("Has said", theirs);
    }
    if let Some(ours) = cycle.message.as_deref().filter(|&ours| Some(ours) != theirs) {
        messages.fact("Would say", ours);
    }
    match &answer.agreement {
        Some(it) if it.result != Agreement::NotComparable => {
            _ = messages.rule(it.result == Agreement::Agrees, "Agreement", &it.text)
        }
        Some(it) => _ = messages.fact("Agreement", &it.text),
        None => {}
    }
    if !messages.lines.is_empty() {
        page = page.heading(cycle.pod.spec.scheduler_program()).evidence(messages);
    }

    let mut events = Evidence::default();
    for event in &answer.events {
        let age = event.last_seen().map(|seen| age(state.data_time(), seen)).unwrap_or_default();
        let times = Some(event.times_seen()).filter(|&it| it > 1).map(|it| format!(" (×{it})"));
        let text = format!("{}{}: {}", event.reason, times.unwrap_or_default(), event.message);
        events.fact(format!("{age:>4} {}", event.reporter()), text);
    }
    Some(if events.lines.is_empty() { page } else { page.heading("Events").evidence(events) })
}

/// What the answers rest on, and how they compare with the real scheduler's.
pub fn trust(state: &State) -> Option<Page> {
    let scenario = state.scenario()?;
    let health = match state.source.health() {
        None => state
            .data
            .as_ref()?
            .taken
            .map_or_else(String::new, |taken| format!(", as of {taken:.0}")),
        Some(Health::Loading) => ", loading".to_owned(),
        Some(Health::Live) => ", live".to_owned(),
        Some(Health::Retrying { cause, since }) => format!(", as of {since:.0}. Retrying: {cause}"),
        Some(Health::Failed { cause }) => format!(". {cause}"),
    };
    let mut facts = Evidence::default();
    facts.fact("Data", format!("{}{health}", state.source.name));
    facts.fact("Kubernetes", scenario.cluster.release().version().to_string());
    facts.fact("Config", format!("{}: {}", scenario.config.provenance(), scenario.config.place()));
    facts.fact("Profiles", words::list(scenario.scheduler.profiles.iter().map(|it| &it.name), 8));
    let mut page = Page::new("How far to trust this").evidence(facts);
    let hypothetical = scenario.hypothetical.iter();
    page = section(page, "Hypothetical, and never applied", Tone::Hypothetical, hypothetical);
    page = section(page, "Caveats", Tone::Warning, scenario.caveats.iter().map(|it| &it.text));

    let meter = state.results.meter.latest().map(|it| it.as_ref().clone()).unwrap_or_default();
    let mut comparisons = Evidence::new(match meter.score() {
        (_, 0) => "No answer of kube-scheduler's could be compared yet.".to_owned(),
        (agreeing, compared) => format!(
            "whynode agrees with {agreeing} of kube-scheduler's last {}.",
            words::count(compared, "answer")
        ),
    });
    for (pod, comparison) in meter.disagreements() {
        comparisons.rule(false, pod.to_string(), &comparison.text);
    }
    Some(page.heading("Agreement").evidence(comparisons))
}

pub fn yaml(pod: &Pod) -> Page {
    let page = Page::new(format!("{}: the fields that scheduling depends on", pod.key()));
    match serde_saphyr::to_string(&Object::from(pod.clone())) {
        Ok(yaml) => page.code(format!("apiVersion: v1\n{yaml}")),
        Err(error) => page.text(Tone::Bad, error.to_string()),
    }
}

pub fn config(title: &str, export: &Export) -> Page {
    let warn = |page: Page, notice| page.text(Tone::Warning, notice);
    export.notices.iter().fold(Page::new(title), warn).code(&export.yaml)
}
