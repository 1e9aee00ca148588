//! The signals that must not find the terminal in raw mode.

pub use platform::{Signals, suspend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    End,
    #[cfg_attr(not(unix), expect(dead_code))]
    Suspend,
}

#[cfg(unix)]
mod platform {
    use std::{io, process::Command};

    use signal_hook::consts::{SIGSTOP, SIGTSTP};
    use tokio::{
        runtime::Runtime,
        signal::unix::{self, SignalKind, signal},
    };

    use super::Signal;

    pub struct Signals {
        terminate: unix::Signal,
        hang_up: unix::Signal,
        quit: unix::Signal,
        interrupt: unix::Signal,
        stop: unix::Signal,
    }

    impl Signals {
        pub fn listen() -> io::Result<Self> {
            Ok(Self {
                terminate: signal(SignalKind::terminate())?,
                hang_up: signal(SignalKind::hangup())?,
                quit: signal(SignalKind::quit())?,
                interrupt: signal(SignalKind::interrupt())?,
                stop: signal(SignalKind::from_raw(SIGTSTP))?,
            })
        }

        pub async fn next(&mut self) -> Signal {
            tokio::select! {
                _ = self.terminate.recv() => Signal::End,
                _ = self.hang_up.recv() => Signal::End,
                _ = self.quit.recv() => Signal::End,
                _ = self.interrupt.recv() => Signal::End,
                _ = self.stop.recv() => Signal::Suspend,
            }
        }

        /// A Ctrl-C typed into an editor or a login was meant for that.
        pub fn forget_interrupt(&mut self, runtime: &Runtime) -> io::Result<()> {
            runtime.block_on(async {
                tokio::task::yield_now().await;
                self.interrupt = signal(SignalKind::interrupt())?;
                Ok(())
            })
        }
    }

    /// Returns once the shell has continued the process.
    pub fn suspend() -> io::Result<()> {
        // The shell takes over only once the whole job stops, with a parent such as k9s.
        match Command::new("/bin/sh").args(["-c", "kill -s STOP 0"]).status() {
            Ok(status) if status.success() => Ok(()),
            _ => signal_hook::low_level::raise(SIGSTOP),
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;

    use super::Signal;

    pub struct Signals(tokio::signal::windows::CtrlBreak);

    impl Signals {
        pub fn listen() -> io::Result<Self> {
            tokio::signal::windows::ctrl_break().map(Self)
        }

        pub async fn next(&mut self) -> Signal {
            self.0.recv().await;
            Signal::End
        }

        pub fn forget_interrupt(&mut self, _: &tokio::runtime::Runtime) -> io::Result<()> {
            Ok(())
        }
    }

    pub fn suspend() -> io::Result<()> {
        Ok(())
    }
}
