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
        EventStream,
    },
    execute,
    terminal::{self, EnterAlternateScreen, LeaveAlternateScreen},
};
use futures::StreamExt;
use ratatui::{buffer::Buffer, layout::Rect};
use tokio::{runtime::Runtime, sync::Notify};

use super::{
    console::{Console, Frames, Input},
    signals::{Signal, Signals},
    worker::Wake,
};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    frames: Frames<Stdout>,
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
            frames: Frames::new(io::stdout()),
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

    fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        self.redraw_all();
        if self.has_mouse {
            execute!(self.frames.backend, EnableMouseCapture)?;
        }
        execute!(self.frames.backend, EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)
    }
}

impl Console for Terminal {
    fn waker(&self) -> Wake {
        let woken = self.woken.clone();
        Arc::new(move || woken.notify_one())
    }

    /// It resumes the panic of any other thread.
    fn next(&mut self, deadline: Instant) -> io::Result<Input> {
        let events = self.events.get_or_insert_with(EventStream::new);
        let input = self.runtime.block_on(async {
            tokio::select! {
                biased;
                signal = self.signals.next() => Ok(Input::Signal(signal)),
                event = events.next() => event.transpose().map(|event| event.map_or(Input::Signal(Signal::End), |event| Input::Event(event, Instant::now()))),
                () = self.woken.notified() => Ok(Input::Woken),
                () = tokio::time::sleep_until(deadline.into()) => Ok(Input::Woken),
            }
        });
        if HAS_PANICKED.load(Ordering::SeqCst) {
            panic::resume_unwind(Box::new("another thread panicked"));
        }
        input
    }

    fn area(&self) -> io::Result<Rect> {
        terminal::size().map(|(columns, rows)| Rect::new(0, 0, columns, rows))
    }

    fn show(&mut self, frame: Buffer) -> io::Result<()> {
        if IS_TAKEN.load(Ordering::SeqCst) { self.frames.show(frame) } else { Ok(()) }
    }

    fn redraw_all(&mut self) {
        self.frames.shown = Buffer::default();
    }

    fn answered(&mut self, arrived: Instant) {
        tracing::debug!(microseconds = arrived.elapsed().as_micros(), "answered a key");
    }

    fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.frames.backend, CopyToClipboard::to_clipboard_from(text))
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.events = None;
        give_back();
        let result = borrower();
        self.signals.forget_interrupt(&self.runtime)?;
        self.take()?;
        Ok(result)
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
