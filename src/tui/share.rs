//! The answer on screen as Markdown.

use super::{
    app::App,
    command::Command,
    panel::{Panel, Tab},
    theme::Tone,
    widgets::Page,
};
use crate::report::Markdown;

/// How many of an audit's root causes are shared.
const CAUSES: usize = 4;

impl App {
    /// Copies and shows what was asked for, once all of it is known.
    pub(super) fn sync_share(&mut self) {
        let Some(markdown) = self.is_sharing.then(|| self.markdown()).flatten() else { return };
        self.is_sharing = false;
        let text = markdown.to_string();
        let page = Page::new("Copied, as Markdown").code(&text);
        self.update(match text.is_empty() {
            true => Command::say(Tone::Muted, "There is nothing to share here."),
            false => Command::copy(text).then(Command::OpenPage(page.into())),
        });
    }

    /// `None` while a part is on its way.
    fn markdown(&self) -> Option<Markdown> {
        let (state, mut markdown) = (&self.state, Markdown::default());
        if state.results.scenarios.missing().is_some() {
            return None;
        }
        let Some(scenario) = state.scenario() else { return Some(markdown) };
        match (self.focus != Panel::Pods).then_some(self.tab) {
            Some(Tab::WhatIf) => markdown.findings(scenario),
            Some(Tab::Audit) => {
                markdown.audit(&state.results.audit.rows()?.audit, scenario, CAUSES)
            }
            _ if state.pod.is_none() => {}
            _ => {
                let answer = state.answer()?;
                let fixes =
                    if answer.wants_fix() { state.results.fixes.latest()?.0.first() } else { None };
                let group = state.results.pod_rows.latest().and_then(|it| it.folded_group());
                markdown.pod(
                    answer,
                    group,
                    fixes.and_then(|it| it.fix.as_deref()),
                    Some(state.data_time()),
                );
            }
        }
        Some(markdown)
    }
}
