//! kubectl's connection flags, and the files that they and the environment name.

use std::{env, path::PathBuf, time::Duration};

use itertools::Itertools;

use super::{
    environment::Environment,
    error::KubeconfigError,
    kubeconfig::{Kubeconfig, is_set},
};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
const MOST_PATIENCE: Duration = Duration::from_secs(86_400);

/// As in kubectl, an empty value is an unset one.
#[derive(Clone, Default)]
pub struct ClusterOptions {
    pub environment: Environment,
    pub kubeconfig: PathBuf,
    pub kuberc: PathBuf,
    pub context: String,
    pub cluster: String,
    pub user: String,
    pub server: String,
    pub tls_server_name: String,
    pub certificate_authority: PathBuf,
    pub insecure_skip_tls_verify: bool,
    pub disable_compression: bool,
    pub client_certificate: PathBuf,
    pub client_key: PathBuf,
    pub token: String,
    pub username: String,
    pub password: String,
    pub as_user: String,
    pub as_uid: String,
    pub as_groups: Vec<String>,
    pub as_user_extra: Vec<(String, String)>,
    pub request_timeout: Option<Duration>,
    /// What is read instead where the user may not read every namespace. By default, the context's.
    pub namespace: String,
}

/// A pod's way to its own cluster.
pub(super) struct ServiceAccount {
    pub server: String,
    pub folder: PathBuf,
}

impl ClusterOptions {
    /// Whether anything names a cluster: a flag, `KUBECONFIG`, `~/.kube/config` or a pod's account.
    pub fn has_credentials(&self) -> bool {
        is_set(&self.kubeconfig)
            || !self.server.is_empty()
            || self.environment.raw("KUBECONFIG").is_some()
            || self.files().iter().any(|path| path.exists())
            || self.service_account().is_some()
    }

    /// The kubeconfig's contexts, in name order.
    pub fn contexts(&self) -> Result<Vec<String>, KubeconfigError> {
        Ok(self.read()?.contexts.into_iter().map(|it| it.name).sorted().dedup().collect())
    }

    /// How long the server may stay silent. kubectl reads 0 as no limit; here it is the default.
    pub fn patience(&self) -> Duration {
        let asked = self.request_timeout.filter(|it| !it.is_zero());
        asked.unwrap_or(DEFAULT_PATIENCE).min(MOST_PATIENCE)
    }

    pub(super) fn files(&self) -> Vec<PathBuf> {
        match self.environment.raw("KUBECONFIG") {
            _ if is_set(&self.kubeconfig) => vec![self.kubeconfig.clone()],
            Some(list) => env::split_paths(list).filter(|path| is_set(path)).collect(),
            None => self.environment.kube_folder.iter().map(|it| it.join("config")).collect(),
        }
    }

    /// Only a file that the flag names has to exist.
    pub(super) fn read(&self) -> Result<Kubeconfig, KubeconfigError> {
        Kubeconfig::merged(self.files().iter().filter(|it| is_set(&self.kubeconfig) || it.exists()))
    }

    pub(super) fn service_account(&self) -> Option<ServiceAccount> {
        let host = self.environment.text("KUBERNETES_SERVICE_HOST")?;
        let port = self.environment.text("KUBERNETES_SERVICE_PORT")?;
        let folder = self.environment.account_folder.clone()?;
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        let server = format!("https://{host}:{port}");
        folder.join("token").is_file().then_some(ServiceAccount { server, folder })
    }
}
