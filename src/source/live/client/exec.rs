//! Runs a kubeconfig's login plugin, under a time limit unless someone can answer it.

use std::{
    io::{self, IsTerminal, Read},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    error::PluginFailure,
    kubeconfig::{Cluster, Exec, InteractiveMode},
    kuberc,
    options::ClusterOptions,
};
use crate::model::Time;

/// Whether a login plugin may use the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attendance {
    Attended,
    Unattended,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issued {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<Time>,
}

/// What a plugin with `provideClusterInfo` is told.
pub fn cluster_info(cluster: &Cluster, authority: &[u8]) -> Value {
    let config =
        cluster.extensions.iter().find(|it| it.name == "client.authentication.k8s.io/exec");
    json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": STANDARD.encode(authority),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": config.map(|it| &it.entry),
    })
}

pub fn run(
    exec: &Exec,
    cluster: Value,
    options: &ClusterOptions,
    attendance: Attendance,
) -> Result<Issued, PluginFailure> {
    let not_started = |cause: String| PluginFailure::NotStarted {
        cause,
        install_hint: exec.install_hint.clone(),
    };
    let program = kuberc::look_up(&exec.command)
        .ok_or_else(|| not_started("it is not on the PATH".into()))?;
    kuberc::permit(&program, options)?;

    let (is_attended, patience) = (attendance == Attendance::Attended, options.patience());
    let may_prompt =
        is_attended && io::stdin().is_terminal() && exec.interactive_mode != InteractiveMode::Never;
    if exec.interactive_mode == InteractiveMode::Always && !may_prompt {
        return Err(PluginFailure::WantsInput);
    }
    // Without input it may still show a link to open.
    let may_print = is_attended && io::stderr().is_terminal();
    let mut child = command(&program, exec, cluster, may_prompt)
        .stdin(if may_prompt { Stdio::inherit() } else { Stdio::null() })
        .stderr(if may_print { Stdio::inherit() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| not_started(error.to_string()))?;
    let (output, complaints) = (read_aside(child.stdout.take()), read_aside(child.stderr.take()));
    let limit = if may_prompt || may_print { Duration::MAX } else { patience };
    let Ok(output) = output.recv_timeout(limit) else {
        // It may have ended just now, which is as good.
        let _ = child.kill().and_then(|()| child.wait());
        return Err(PluginFailure::Silent(patience));
    };
    let status = match child.wait() {
        Ok(status) if status.success() => {
            return serde_json::from_slice::<ExecCredential>(&output)
                .map(|credential| credential.status)
                .ok()
                .filter(|it| it.token.is_some() || it.client_certificate_data.is_some())
                .ok_or(PluginFailure::NoCredential);
        }
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    let complaints = complaints.recv_timeout(patience).unwrap_or_default();
    Err(PluginFailure::Failed { status, complaints: String::from_utf8_lossy(&complaints).into() })
}

fn command(program: &Path, exec: &Exec, cluster: Value, interactive: bool) -> Command {
    let mut request = json!({
        "apiVersion": exec.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": interactive},
    });
    if exec.provide_cluster_info {
        request["spec"]["cluster"] = cluster;
    }
    let mut command = Command::new(program);
    command.args(&exec.args).envs(exec.env.iter().map(|it| (&it.name, &it.value)));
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
