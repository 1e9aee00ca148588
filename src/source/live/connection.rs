//! A cluster that has been found and logged in to.

use super::{
    client::{Attendance, ClusterOptions, Credentials, LoginError, Target},
    error::{Fault, LiveError},
};

/// A cluster's address and the user's credentials. It holds no socket.
#[derive(Clone)]
pub struct Connection {
    /// Pinned to the context that was opened, whatever becomes the current one later.
    pub(super) options: ClusterOptions,
    pub(super) target: Target,
    pub(super) credentials: Credentials,
}

impl Connection {
    /// Reads the kubeconfig and logs in. A login plugin may use the terminal, so call this before raw mode.
    pub fn open(options: &ClusterOptions) -> Result<Self, LiveError> {
        Self::log_in(options.clone(), Attendance::Attended)
    }

    /// Opens a context without touching the terminal.
    pub fn open_context(options: &ClusterOptions, context: &str) -> Result<Self, LiveError> {
        let options = ClusterOptions { context: context.to_owned(), ..options.clone() };
        Self::log_in(options, Attendance::Unattended)
    }

    fn log_in(mut options: ClusterOptions, attendance: Attendance) -> Result<Self, LiveError> {
        let target = Target::resolve(&options)?;
        options.context = target.context.clone().unwrap_or_default();
        let credentials = Credentials::obtain(&target, &options, attendance)
            .map_err(|error| LiveError::reading(&target, Fault::Login(error)))?;
        Ok(Self { options, target, credentials })
    }

    /// Reads the kubeconfig afresh, since logging in from another terminal may have rewritten it.
    pub(super) fn log_in_again(&self) -> Result<Credentials, LoginError> {
        let fresh = Target::resolve(&self.options).ok();
        let fresh = fresh.filter(|it| it.server() == self.target.server());
        let target = fresh.as_ref().unwrap_or(&self.target);
        Credentials::obtain(target, &self.options, Attendance::Unattended)
    }

    /// The context's name, or the server where there is none.
    pub fn context(&self) -> String {
        self.target.context.clone().unwrap_or_else(|| self.target.server())
    }

    /// The namespace that was asked for, else the context's.
    pub fn namespace(&self) -> &str {
        &self.target.namespace
    }
}
