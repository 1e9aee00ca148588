//! kubectl's flags for choosing a cluster and a user.

use std::{path::PathBuf, time::Duration};

use crate::source::live::ClusterOptions;

#[derive(Clone, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig's user to use
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(long, short, global = true, value_name = "URL")]
    server: Option<String>,
    /// A bearer token for the API server
    #[arg(long, global = true)]
    token: Option<String>,
    /// Do not check the server's certificate
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    insecure_skip_tls_verify: Option<bool>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate (repeatable)
    #[arg(long = "as-group", global = true, value_name = "GROUP")]
    impersonate_groups: Vec<String>,
    /// How long the server may stay silent, such as 5s or 2m [default: 30s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration)]
    request_timeout: Option<Duration>,
}

impl ClusterFlags {
    /// Whether any of them was given.
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    /// For a suggested command, so that it reaches the same cluster as the same user. The context is
    /// the source's to name, and credentials are never printed.
    pub fn for_kubectl(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let server = self.server.clone().filter(|url| !url.contains('@'));
        let named = [
            ("--kubeconfig", kubeconfig),
            ("--cluster", self.cluster.clone()),
            ("--server", server),
            ("--user", self.user.clone()),
        ];
        named
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }

    /// `namespace` is that of `-n`: the one to read where the user may not read them all.
    pub fn options(&self, namespace: Option<&str>) -> ClusterOptions {
        let flags = self.clone();
        ClusterOptions {
            kubeconfig: flags.kubeconfig,
            context: flags.context,
            cluster: flags.cluster,
            user: flags.user,
            server: flags.server,
            token: flags.token,
            insecure_skip_tls_verify: flags.insecure_skip_tls_verify.unwrap_or(false),
            impersonate: flags.impersonate,
            impersonate_groups: flags.impersonate_groups,
            request_timeout: flags.request_timeout,
            namespace: namespace.map(str::to_owned),
        }
    }
}

/// As kubectl reads it: a bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || {
        let span: k8s_openapi::jiff::SignedDuration = text.parse().ok()?;
        Duration::try_from(span).ok()
    };
    text.parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(with_unit)
        .ok_or("expected a duration such as 5s, 2m or 500ms")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_in_kubectl() {
        for (text, millis) in
            [("5", 5000), ("0", 0), ("500ms", 500), ("1m30s", 90_000), ("1.5s", 1500)]
        {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "-1s", "soon", "5 parsecs", "99999999999999999999h"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
