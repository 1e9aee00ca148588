//! What the process's surroundings say about the cluster to reach.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf};

const VARIABLES: [&str; 12] = [
    "KUBECONFIG",
    "KUBERC",
    "KUBECTL_KUBERC",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "POD_NAMESPACE",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
];

/// The default is empty, and leads to no cluster.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: BTreeMap<&'static str, OsString>,
    /// `~/.kube`.
    pub kube_folder: Option<PathBuf>,
    /// Where a pod finds its service account.
    pub account_folder: Option<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Self {
        Self {
            variables: VARIABLES.iter().filter_map(|&it| Some((it, env::var_os(it)?))).collect(),
            kube_folder: env::home_dir().map(|home| home.join(".kube")),
            account_folder: Some("/var/run/secrets/kubernetes.io/serviceaccount".into()),
        }
    }

    /// An empty variable counts as unset.
    pub(super) fn raw(&self, name: &str) -> Option<&OsString> {
        self.variables.get(name).filter(|value| !value.is_empty())
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.raw(name)?.to_str()
    }
}
