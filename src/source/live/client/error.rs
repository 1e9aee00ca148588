//! Why the settings lead to no server, or to no login. No message quotes a secret.

use std::{path::PathBuf, time::Duration};

use crate::words;

/// A fault in the kubeconfig, the flags or the variables.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KubeconfigError {
    #[error("cannot use the kubeconfig {}: {problem}", path.display())]
    File { path: PathBuf, problem: FileProblem },
    #[error(
        "found no cluster in {}; pass --kubeconfig FILE, read a dump with --from, or try --demo",
        words::list(files.iter().map(|path| path.display()), 5)
    )]
    NoCluster { files: Vec<PathBuf> },
    #[error(
        "the kubeconfig has no current context; choose one with --context (it has {})",
        words::list(contexts, 5)
    )]
    NoContext { contexts: Vec<String> },
    #[error("the kubeconfig has no {noun} {name}{}", hint(name, known))]
    NoEntry { noun: &'static str, name: String, known: Vec<String>, is_from_flag: bool },
    #[error("the kubeconfig names no server for this context")]
    NoServer,
    #[error("the server's address is not an http or https URL")]
    ServerUrl,
    #[error("{0} is not an http, https or socks5 URL")]
    ProxyUrl(&'static str),
    #[error("{0} needs --as")]
    NobodyToImpersonate(&'static str),
    #[error("a certificate authority and insecure-skip-tls-verify cannot both be set")]
    AuthorityAndInsecure,
}

impl KubeconfigError {
    /// Whether the command line is at fault.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::NoEntry { is_from_flag: true, .. } | Self::NobodyToImpersonate(_))
    }
}

fn hint(name: &str, known: &[String]) -> String {
    match words::nearest(name, known.iter().map(String::as_str)) {
        Some(nearest) => format!("; did you mean {nearest}?"),
        None if known.is_empty() => String::new(),
        None => format!("; it has {}", words::list(known, 5)),
    }
}

/// What is wrong with a kubeconfig or a kuberc. A parser's own message could quote a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileProblem {
    #[error("{0}")]
    Unreadable(String),
    #[error("it is not valid YAML at line {line}")]
    Syntax { line: u64 },
    #[error("{field} has a value that is not allowed there")]
    Value { field: String },
    #[error("it is not a YAML mapping")]
    NoMapping,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoginError {
    #[error("the {field} {}: {cause}", path.display())]
    File { field: &'static str, path: PathBuf, cause: String },
    #[error("{0}-data is not base64")]
    Base64(&'static str),
    #[error("the {0} is missing, or is not in PEM form")]
    Pem(&'static str),
    #[error("the {0} has a character that cannot be sent")]
    Header(&'static str),
    #[error("the TLS settings cannot be used: {0}")]
    Tls(String),
    #[error("the login plugin {command} {failure}")]
    Plugin { command: String, failure: PluginFailure },
    #[error("kubectl no longer has the auth-provider {0}; use the platform's login plugin")]
    Provider(String),
    #[error("the OIDC id-token has expired, and {0}")]
    Oidc(#[from] RefreshFailure),
    #[error(transparent)]
    Config(#[from] KubeconfigError),
    #[error("it was interrupted")]
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PluginFailure {
    #[error("is not allowed by the credentialPluginPolicy in {}", .0.display())]
    Denied(PathBuf),
    #[error("is not run, since the kuberc {} cannot be used: {problem}", path.display())]
    Kuberc { path: PathBuf, problem: FileProblem },
    #[error("wants input; start whynode again on a terminal")]
    WantsInput,
    #[error("{}", one_line(&format!("cannot be started: {cause}. {install_hint}")))]
    NotStarted { cause: String, install_hint: String },
    #[error("gave no answer in {0:?}, and may be waiting for input")]
    Silent(Duration),
    #[error("{}", one_line(&format!("failed ({status}). {complaints}")))]
    Failed { status: String, complaints: String },
    #[error("did not print an ExecCredential")]
    NoCredential,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RefreshFailure {
    #[error("there is no {0} to renew it with; log in again")]
    Missing(&'static str),
    #[error("the issuer's address is not an https URL, so the refresh token is not sent")]
    NotHttps,
    #[error("the issuer cannot be reached: {0}")]
    Unreachable(String),
    #[error("the issuer sent nothing for {0:?}")]
    Silent(Duration),
    #[error("the issuer refuses to renew it ({status} {reason}); log in again")]
    Refused { status: u16, reason: String },
    #[error("the issuer's answer has no {0}")]
    Incomplete(&'static str),
    #[error(
        "is not renewed, since new tokens could not be saved in {}: {obstacle}. Renew it with kubectl",
        path.display()
    )]
    Unsavable { path: PathBuf, obstacle: SaveObstacle },
    #[error("the new tokens could not be saved in {}: {obstacle}; log in again", path.display())]
    Lost { path: PathBuf, obstacle: SaveObstacle },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SaveObstacle {
    #[error("{0}")]
    Io(String),
    #[error("{} exists, so another program may be writing it", .0.display())]
    Locked(PathBuf),
    #[error("it is read-only, has a second hard link or is no plain file")]
    NotReplaceable,
    #[error("the tokens cannot be changed there without changing something else")]
    Layout,
}

impl From<std::io::Error> for SaveObstacle {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

fn one_line(text: &str) -> String {
    const MOST_WORDS: usize = 60;
    let words: Vec<_> = text.split_whitespace().take(MOST_WORDS).collect();
    words.join(" ").trim_end_matches('.').to_owned()
}

/// The innermost error. The layers around it only name themselves.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
