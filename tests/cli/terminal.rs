//! The real binary on a pseudo-terminal, and the screen that it draws.

use std::{
    io::{Read, Write},
    num::NonZeroU16,
    process::Command,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{BINARY, empty_home};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: mpsc::Receiver<Vec<u8>>,
    transcript: Vec<u8>,
    parser: vt100::Parser,
    master: Box<dyn MasterPty + Send>,
    /// The line discipline before the program started.
    modes: String,
}

/// A program cut off from any real cluster and from the user's settings.
pub fn command(program: &str, arguments: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    command.args(arguments);
    command.env_clear();
    command.env("HOME", empty_home());
    command.env("TERM", "xterm-256color");
    command.env("LANG", "C.UTF-8");
    command
}

fn modes(master: &dyn MasterPty) -> String {
    let modes = master.get_termios().unwrap();
    format!("{:?}", (modes.input_flags, modes.output_flags, modes.local_flags))
}

fn side(cells: u16) -> NonZeroU16 {
    cells.try_into().unwrap()
}

impl Terminal {
    pub fn open(arguments: &str, cols: u16, rows: u16) -> Self {
        let mut command = command(BINARY, &[]);
        command.args(shlex::split(arguments).unwrap());
        Self::run(command, cols, rows)
    }

    pub fn run(command: CommandBuilder, cols: u16, rows: u16) -> Self {
        let size = PtySize { rows, cols, ..PtySize::default() };
        let pty = native_pty_system().openpty(size).unwrap();
        let modes = modes(&*pty.master);
        let child = pty.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) =
            (pty.master.try_clone_reader().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        let keyboard = pty.master.take_writer().unwrap();
        let parser = vt100::Parser::new(side(rows), side(cols), 0);
        Self { child, keyboard, output, transcript: Vec::new(), parser, master: pty.master, modes }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.parser.screen_mut().set_size(side(rows), side(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.process_id().unwrap());
        assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn read(&mut self, deadline: Instant) -> Result<(), RecvTimeoutError> {
        let bytes = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()))?;
        self.parser.process(&bytes);
        self.transcript.extend(bytes);
        Ok(())
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        while !self.parser.screen().contents().contains(text) {
            if self.read(deadline).is_err() {
                panic!("{text:?} never appeared:\n{}", self.parser.screen().contents());
            }
        }
    }

    /// Reads the output to its end, and returns the exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        let end = std::iter::repeat_with(|| self.read(deadline)).find_map(Result::err);
        let screen = self.parser.screen().contents();
        assert_eq!(end, Some(RecvTimeoutError::Disconnected), "it still runs:\n{screen}");
        self.child.wait().unwrap().exit_code()
    }

    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    /// Everything that has been read, escape sequences included.
    pub fn transcript(&self) -> String {
        String::from_utf8_lossy(&self.transcript).into_owned()
    }

    /// Whether a shell would find the terminal as it left it.
    pub fn is_restored(&self) -> bool {
        let screen = self.parser.screen();
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && modes(&*self.master) == self.modes
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // The id of a child that has been waited for may be another process's by now.
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}
