//! What the event loop needs of a terminal.

use std::{
    io::{self, Write},
    time::Instant,
};

use crossterm::{
    event::Event,
    queue,
    terminal::{Clear, ClearType},
};
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::Buffer,
    layout::Rect,
};

use super::{signals::Signal, worker::Wake};

pub enum Input {
    /// With when it arrived.
    Event(Event, Instant),
    Signal(Signal),
    /// Work is done, the cluster has changed, or the deadline has passed.
    Woken,
}

pub trait Console {
    fn waker(&self) -> Wake;

    /// Signals and keys come before wake-ups.
    fn next(&mut self, deadline: Instant) -> io::Result<Input>;

    fn area(&self) -> io::Result<Rect>;

    fn show(&mut self, frame: Buffer) -> io::Result<()>;

    /// Makes the next frame write every cell.
    fn redraw_all(&mut self);

    /// Says that the frame just shown holds all that a key set off.
    fn answered(&mut self, arrived: Instant);

    fn copy(&mut self, text: &str) -> io::Result<()>;

    /// Lends the terminal to an editor, a login or the shell.
    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T>;
}

/// Turns frames into escape sequences.
pub struct Frames<W: Write> {
    pub backend: CrosstermBackend<io::BufWriter<W>>,
    /// What is on the screen. Empty where that is not known.
    pub shown: Buffer,
}

impl<W: Write> Frames<W> {
    pub fn new(out: W) -> Self {
        let backend = CrosstermBackend::new(io::BufWriter::with_capacity(1 << 16, out));
        Self { backend, shown: Buffer::default() }
    }

    /// Writes the cells that differ from the last frame, and so nothing at all if none does.
    pub fn show(&mut self, frame: Buffer) -> io::Result<()> {
        if frame == self.shown {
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
}
