//! `whynode audit`.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use super::{
    exit::{Exit, Failure},
    flags::Flags,
    inputs::Inputs,
    output::show_progress,
};
use crate::{
    audit::{Audit, AuditOptions, Progress},
    framework::Registry,
    report::{Format, Report},
};

const BETWEEN_PROGRESS_LINES: Duration = Duration::from_millis(100);

/// Its scope is every namespace by default, also on a live cluster.
pub fn run(flags: &Flags, registry: &Arc<Registry>, is_thorough: bool) -> Result<Exit, Failure> {
    let (what_if, output) = (&flags.scheduler.what_if, &flags.output);
    if what_if.of_target().is_some() {
        return Err(Failure::Usage(
            "audit takes no target for --replicas, --evict or --restart".into(),
        ));
    }
    let choices = flags.choices(registry)?;
    let source = flags.source(false, &choices)?;
    let Inputs { scenario, scope, .. } = Inputs::new(flags, choices, &source, flags.scope(None))?;
    let options = AuditOptions { scope, surge: what_if.surge(), is_thorough };
    let last_line = Mutex::new(Instant::now());
    let watcher = |progress: Progress| {
        let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if last_line.elapsed() >= BETWEEN_PROGRESS_LINES {
            *last_line = Instant::now();
            show_progress(progress);
        }
        true
    };
    let Some(audit) = Audit::of(&scenario, &options, &watcher) else { return Ok(Exit::Internal) };
    show_progress("Trying fixes");
    if output.output == Format::Text {
        let mut page = output.page();
        page.audit(&audit, &scenario, output.top);
        show_progress("");
        output.print(&page)?;
    } else {
        let report = Report::audit(&audit, &scenario, output.top);
        show_progress("");
        output.print_data(&report)?;
    }
    Ok(Exit::Judged(audit.verdict()))
}
