//! A pod's history, as text and as data.

use schemars::JsonSchema;
use serde::Serialize;

use super::page::{Page, Tone};
use crate::{
    explain::{Entry, Happening, PodHistory, View},
    model::{Text, Time},
    source::timeline::clock,
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum HappeningReport {
    /// The pod is older than the recording.
    Found,
    Created,
    /// An attempt of the scheduler's.
    Failed,
    /// The change after which the pod fitted.
    LetIn,
    Placed,
    Gone,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntryReport {
    /// When it was seen. `--at` takes it.
    time: String,
    what: HappeningReport,
    /// For people; it may be reworded.
    summary: String,
    /// Whether it happened at some time in a gap, and was seen only afterwards.
    in_gap: bool,
    #[serde(flatten)]
    details: Details,
}

#[derive(Default, Serialize, JsonSchema)]
struct Details {
    /// Of a failure: the code of its cause then, if that was worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// Of a failure: the scheduler's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// The object that caused a failure, or whose change let the pod in.
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<String>,
    /// Of a placement: every node tied for first, without any tuning. Empty if that is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    best: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    view: Option<View>,
}

impl EntryReport {
    pub fn new(entry: &Entry) -> Self {
        let on =
            |node: Option<&Text>| Details { node: node.map(Text::to_string), ..Details::default() };
        let (what, details) = match &entry.happening {
            Happening::Found(node) => (HappeningReport::Found, on(node.as_ref())),
            Happening::Created(node) => (HappeningReport::Created, on(node.as_ref())),
            Happening::Failed { cause, message } => {
                let object =
                    cause.as_ref().and_then(|it| it.root.object()).map(|it| it.to_string());
                let (cause, message) = (
                    cause.as_ref().map(|it| it.root.code()),
                    message.if_set().map(Text::to_string),
                );
                (HappeningReport::Failed, Details { cause, message, object, ..on(None) })
            }
            Happening::LetIn(change) => (
                HappeningReport::LetIn,
                Details { object: Some(change.object().to_string()), ..on(None) },
            ),
            Happening::Placed(it) => {
                let (best, view) =
                    (Some(it.best.iter().map(Text::to_string).collect()), Some(it.view));
                (HappeningReport::Placed, Details { best, view, ..on(Some(&it.placement.node)) })
            }
            Happening::Gone(_) => (HappeningReport::Gone, on(None)),
        };
        let (time, summary, in_gap) = (entry.at.to_string(), entry.summary(), entry.gap.is_some());
        Self { time, what, summary, in_gap, details }
    }
}

impl Page {
    /// `now` is the moment that the rest of the page is about.
    pub fn history(&mut self, history: &PodHistory, now: Time) {
        self.gap();
        self.sentence(0, [Tone::Strong.on(format_args!("History of {}", history.pod))]);
        let (mut is_ahead, mut previous) = (false, String::new());
        for entry in &history.entries {
            let is_end = matches!(entry.happening, Happening::Gone(_));
            if entry.at > now && !is_end && !std::mem::replace(&mut is_ahead, true) {
                self.sentence(
                    2,
                    [Tone::Faint
                        .on(format_args!("{}  (the moment shown above)", clock::fine(now, now)))],
                );
            }
            let tone = match entry.happening {
                Happening::Failed { .. } => Tone::Bad,
                Happening::LetIn(_) | Happening::Placed(_) => Tone::Good,
                _ => Tone::Plain,
            };
            let is_repeat = std::mem::replace(&mut previous, entry.summary()) == previous;
            let summary = match previous.as_str() {
                "" => String::new(),
                _ if is_repeat => " for the same reason.".to_owned(),
                summary => format!(": {summary}"),
            };
            let time = Tone::Faint.on(format_args!("{}  ", clock::fine(entry.at, now)));
            self.sentence(2, [time, tone.on(entry.title()), Tone::Plain.on(summary)]);
        }
    }
}
