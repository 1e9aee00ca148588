//! Turns a kubeconfig's user into a token or a certificate.
//!
//! kube can run exec plugins itself, but it does so three times for each client, with no time limit,
//! and on the terminal even while the UI has it.

use std::{
    io::{
        IsTerminal, Read, {self},
    },
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::config::{Config, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;

use super::error::Fault;
use crate::model::Time;

/// Whether a login plugin may use the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attendance {
    Attended,
    Unattended,
}

/// A config whose user needs no program or file any more.
#[derive(Clone)]
pub(super) struct Credentials {
    pub config: Config,
    pub expires: Option<Time>,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Time>,
}

impl Credentials {
    pub fn obtain(
        config: &Config,
        attendance: Attendance,
        patience: Duration,
    ) -> Result<Self, Fault> {
        let (mut config, mut expires) = (config.clone(), None);
        let user = &mut config.auth_info;
        if let Some(path) = user.token_file.take() {
            let token = std::fs::read_to_string(&path)
                .map_err(|error| Fault::Login(format!("the token file {path}: {error}")))?;
            user.token = Some(token.trim().into());
        }
        if let Some(exec) = user.exec.take().filter(|_| user.token.is_none()) {
            let issued = run(&exec, attendance, patience).map_err(|cause| {
                let command = exec.command.as_deref().unwrap_or_default();
                Fault::Login(format!("the login plugin {command} {cause}"))
            })?;
            user.token = issued.token.map(Into::into);
            if let Some((certificate, key)) =
                issued.client_certificate_data.zip(issued.client_key_data)
            {
                user.client_certificate_data = Some(STANDARD.encode(certificate));
                user.client_key_data = Some(STANDARD.encode(key).into());
            }
            expires = issued.expiration_timestamp;
        }
        Ok(Self { config, expires })
    }
}

/// Fails with what the plugin did, as a predicate.
fn run(exec: &ExecConfig, attendance: Attendance, patience: Duration) -> Result<Issued, String> {
    let is_attended = attendance == Attendance::Attended;
    let may_prompt = is_attended
        && io::stdin().is_terminal()
        && exec.interactive_mode != Some(ExecInteractiveMode::Never);
    if exec.interactive_mode == Some(ExecInteractiveMode::Always) && !may_prompt {
        return Err("wants input; start whynode again on a terminal".to_owned());
    }
    // Without input it may still show a link to open.
    let may_print = is_attended && io::stderr().is_terminal();
    let mut child = command(exec, may_prompt)
        .stdin(if may_prompt { Stdio::inherit() } else { Stdio::null() })
        .stderr(if may_print { Stdio::inherit() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| {
            let hint = exec.install_hint.as_deref().unwrap_or_default();
            one_line(&format!("cannot be started: {error}. {hint}"))
        })?;
    let (output, complaints) = (read_aside(child.stdout.take()), read_aside(child.stderr.take()));
    let limit = if may_prompt || may_print { Duration::MAX } else { patience };
    let Ok(output) = output.recv_timeout(limit) else {
        // It may have ended just now, which is as good.
        let _ = child.kill().and_then(|()| child.wait());
        return Err(format!("gave no answer in {patience:?}, and may be waiting for input"));
    };
    let status = child.wait().map_err(|error| format!("was lost: {error}"))?;
    if !status.success() {
        let complaints = complaints.recv_timeout(patience).unwrap_or_default();
        return Err(one_line(&format!(
            "failed ({status}). {}",
            String::from_utf8_lossy(&complaints)
        )));
    }
    // The parser's message could quote a token.
    serde_json::from_slice::<ExecCredential>(&output)
        .map(|credential| credential.status)
        .map_err(|_| "did not print an ExecCredential".to_owned())
}

fn command(exec: &ExecConfig, interactive: bool) -> Command {
    let mut request = serde_json::json!({
        "apiVersion": exec.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": interactive},
    });
    if let Some(cluster) = &exec.cluster {
        request["spec"]["cluster"] = serde_json::json!(cluster);
    }
    let variables = exec.env.iter().flatten().filter_map(|it| it.get("name").zip(it.get("value")));
    let mut command = Command::new(exec.command.as_deref().unwrap_or_default());
    command.args(exec.args.iter().flatten()).envs(variables);
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    command
}

/// Delivers all that a pipe gives, once it closes.
fn read_aside(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    const MOST: u64 = 1 << 20;
    let (sender, receiver) = mpsc::channel();
    if let Some(pipe) = pipe {
        thread::spawn(move || {
            let mut bytes = Vec::new();
            pipe.take(MOST).read_to_end(&mut bytes).map(|_| sender.send(bytes).is_ok())
        });
    }
    receiver
}

fn one_line(text: &str) -> String {
    const MOST_WORDS: usize = 60;
    let words: Vec<_> = text.split_whitespace().take(MOST_WORDS).collect();
    words.join(" ").trim_end_matches('.').to_owned()
}
