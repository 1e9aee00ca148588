//! `whynode audit`.

use std::sync::Arc;

use super::{
    exit::{Exit, Failure},
    flags::Flags,
    inputs::Inputs,
    output::{print_raw, with_progress},
};
use crate::{
    audit::{Audit, AuditOptions},
    framework::Registry,
    report::{Format, Markdown, Report},
};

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
    let audit = with_progress("Auditing", || Audit::of(&scenario, &options));
    if output.output == Format::Text {
        let mut page = output.page();
        with_progress("Trying fixes", || page.audit(&audit, &scenario, output.top));
        output.print(&page)?;
    } else if output.output == Format::Markdown {
        let mut markdown = Markdown::default();
        markdown.audit(&audit, &scenario, output.top);
        print_raw(markdown.to_string().as_bytes())?;
    } else {
        let report = with_progress("Trying fixes", || Report::audit(&audit, &scenario, output.top));
        output.print_data(&report)?;
    }
    Ok(Exit::Judged(audit.verdict()))
}
