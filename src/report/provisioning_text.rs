//! The autoscaler's part of `explain`: its pools and its own last word.

use itertools::Itertools;

use super::{
    extent::Extent,
    page::{Page, Tone},
};
use crate::{advisors::PoolVerdict, explain::Explanation, words};

impl Page {
    /// No pool gets a tick, since a pod that waits for a node is not running.
    pub(super) fn pools(&mut self, explanation: &Explanation, extent: &Extent) {
        let Some(provisioning) = &explanation.assessment.advice.provisioning else { return };
        let pools = &provisioning.pools;
        let blamed = provisioning.cause.as_ref().and_then(|it| it.object()).map(|it| it.key.name);
        // Where there are too many, those that the verdict rests on are kept.
        let shown = pools.iter().enumerate().sorted_by_key(|(_, pool)| {
            let is_blamed = blamed.as_deref() == Some(&pool.name);
            (
                !is_blamed && !provisioning.best.contains(&pool.name),
                pool.verdict == PoolVerdict::Refuses,
            )
        });
        let shown = shown.take(extent.top).sorted_by_key(|(place, _)| *place).collect_vec();
        self.gap();
        for (_, pool) in &shown {
            let mark = match pool.verdict {
                PoolVerdict::Fits => Tone::Good.on("+ "),
                PoolVerdict::Refuses => Tone::Bad.on("✗ "),
                PoolVerdict::Unknown => Tone::Warning.on("? "),
            };
            let name = Tone::Strong.on(format_args!("{}: ", pool.name));
            self.sentence(2, [mark, Tone::Faint.on("pool "), name, Tone::Plain.on(&pool.summary)]);
        }
        if pools.len() > shown.len() {
            let more = words::count(pools.len() - shown.len(), "more pool");
            self.sentence(2, [Tone::Faint.on(format_args!("… and {more}. --top all lists them."))]);
        }
        if let Some(event) = explanation.autoscaler_event() {
            let time = event.last_seen().map(|time| format!(" at {time:.0}")).unwrap_or_default();
            let label = Tone::Faint.on(format_args!("{} said{time}: ", provisioning.by));
            self.sentence(2, [label, Tone::Plain.on(&event.message)]);
        }
    }
}
