//! Standard output, and the progress line on standard error.

use std::{
    fmt::Display,
    io::{
        IsTerminal, Write, {self},
    },
    sync::{
        OnceLock,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Instant,
};

use clap::ColorChoice;
use crossterm::{cursor::MoveToColumn, execute, style::Print, terminal};
use serde::Serialize;

use super::flags::OutputFlags;
use crate::{
    progress::{BETWEEN_LINES, Job, SHOWN_AFTER},
    report::{self, Page},
    words::printable,
};

impl OutputFlags {
    pub fn page(&self) -> Page {
        let columns = io::stdout().is_terminal().then(terminal::size).and_then(Result::ok);
        Page::new(columns.map(|(columns, _)| columns.into()).filter(|&columns| columns > 0))
    }

    pub fn print(&self, page: &Page) -> io::Result<()> {
        let choice = match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        };
        write_all(anstream::AutoStream::new(io::stdout().lock(), choice), page.as_str().as_bytes())
    }

    pub fn print_data(&self, data: &impl Serialize) -> io::Result<()> {
        quietly_if_closed(report::write_data(&mut io::stdout().lock(), self.output, data))
    }
}

/// For text that is whynode's own.
pub fn print_raw(text: &[u8]) -> io::Result<()> {
    write_all(io::stdout().lock(), text)
}

fn write_all(mut out: impl Write, text: &[u8]) -> io::Result<()> {
    quietly_if_closed(out.write_all(text).and_then(|()| out.flush()))
}

/// A reader such as `head` that has seen enough is no failure, and leaves the exit code alone.
pub fn quietly_if_closed(result: io::Result<()>) -> io::Result<()> {
    result.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

/// Does `work`, which must not print, and says how far it has come once the command has taken a while.
pub fn with_progress<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    static STARTED: OnceLock<Instant> = OnceLock::new();
    if !has_progress_line() {
        return work();
    }
    let (job, started) = (&Job::default(), STARTED.get_or_init(Instant::now));
    let result = thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut is_shown = false;
            while ended.recv_timeout(BETWEEN_LINES) == Err(RecvTimeoutError::Timeout) {
                if started.elapsed() >= SHOWN_AFTER {
                    show_progress(printable(&job.describe(doing, started.elapsed())));
                    is_shown = true;
                }
            }
            if is_shown {
                show_progress("");
            }
        });
        job.run(work)
    });
    result.expect("an interrupt ends the process, so nothing cancels the job")
}

fn has_progress_line() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Replaces the progress line, if standard error is a terminal that can. An empty text clears it.
pub fn show_progress(text: impl Display) {
    if has_progress_line() {
        // A line that wraps could not be replaced.
        let columns = terminal::size().ok().map(|it| usize::from(it.0)).filter(|&it| it > 0);
        let text: String = text.to_string().chars().take(columns.unwrap_or(80) - 1).collect();
        _ = execute!(
            io::stderr(),
            MoveToColumn(0),
            terminal::Clear(terminal::ClearType::CurrentLine),
            Print(text)
        );
    }
}
