//! The real terminal: taking it over, giving it back on every way out, and waiting for what comes next.

use std::{
    io::{self, Stdout},
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use crossterm::{
    clipboard::CopyToClipboard,
    cursor,
    event::{
        DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
        Event, EventStream,
    },
    execute, queue,
    terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen},
};
use futures::StreamExt;
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::Buffer,
    layout::Rect,
};
use tokio::{runtime::Runtime, sync::Notify};

use super::signals::{Signal, Signals};
use crate::tui::worker::Wake;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub enum Input {
    Event(Event),
    Signal(Signal),
    /// Work is done, the cluster has changed, or the deadline has passed.
    Woken,
}

pub struct Terminal {
    backend: CrosstermBackend<io::BufWriter<Stdout>>,
    /// What is on the screen. Empty where that is not known.
    shown: Buffer,
    has_mouse: bool,
    /// `None` while another program has the keyboard.
    events: Option<EventStream>,
    signals: Signals,
    woken: Arc<Notify>,
    runtime: Runtime,
}

impl Terminal {
    pub fn open(has_mouse: bool) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut terminal = Self {
            backend: CrosstermBackend::new(io::BufWriter::with_capacity(1 << 16, io::stdout())),
            shown: Buffer::default(),
            has_mouse,
            events: None,
            signals: runtime.block_on(async { Signals::listen() })?,
            woken: Arc::default(),
            runtime,
        };
        let (report, wake) = (panic::take_hook(), terminal.waker());
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            HAS_PANICKED.store(true, Ordering::SeqCst);
            wake();
        }));
        terminal.take()?;
        Ok(terminal)
    }

    pub fn waker(&self) -> Wake {
        let woken = self.woken.clone();
        Arc::new(move || woken.notify_one())
    }

    /// Signals and keys come before wake-ups. It resumes the panic of any other thread.
    pub fn next(&mut self, deadline: Instant) -> io::Result<Input> {
        let events = self.events.get_or_insert_with(EventStream::new);
        let input = self.runtime.block_on(async {
            tokio::select! {
                biased;
                signal = self.signals.next() => Ok(Input::Signal(signal)),
                event = events.next() => event.transpose().map(|event| event.map_or(Input::Signal(Signal::End), Input::Event)),
                () = self.woken.notified() => Ok(Input::Woken),
                () = tokio::time::sleep_until(deadline.into()) => Ok(Input::Woken),
            }
        });
        if HAS_PANICKED.load(Ordering::SeqCst) {
            panic::resume_unwind(Box::new("another thread panicked"));
        }
        input
    }

    /// Writes the cells that differ from the last frame, and so nothing at all if none does.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let (columns, rows) = terminal::size()?;
        let mut frame = Buffer::empty(Rect::new(0, 0, columns, rows));
        paint(&mut frame);
        if frame == self.shown || !IS_TAKEN.load(Ordering::SeqCst) {
            return Ok(());
        }
        if frame.area != self.shown.area {
            queue!(self.backend, Clear(ClearType::All))?;
            self.shown = Buffer::empty(frame.area);
        }
        self.backend.draw(self.shown.diff(&frame).into_iter())?;
        self.shown = frame;
        Backend::flush(&mut self.backend)
    }

    /// Makes the next frame write every cell.
    pub fn redraw_all(&mut self) {
        self.shown = Buffer::default();
    }

    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.backend, CopyToClipboard::to_clipboard_from(text))
    }

    /// Lends the terminal to an editor, a login or the shell.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.events = None;
        give_back();
        let result = borrower();
        self.signals.forget_interrupt(&self.runtime)?;
        self.take()?;
        Ok(result)
    }

    fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        self.redraw_all();
        if self.has_mouse {
            execute!(self.backend, EnableMouseCapture)?;
        }
        execute!(self.backend, EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

/// Errors are dropped, since the terminal may be gone.
fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        _ = execute!(io::stdout(), DisableMouseCapture);
        _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        _ = terminal::disable_raw_mode();
    }
}
