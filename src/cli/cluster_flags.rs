//! kubectl's flags for choosing a cluster and a user.

use std::time::Duration;

use clap::{ArgAction, builder::BoolishValueParser};

use crate::source::live::{ClusterOptions, Environment, without_userinfo};

/// As in kubectl, an empty value is an unset one, so paths are not parsed as such.
#[derive(Clone, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Cluster", about = None, long_about = None)]
pub struct ClusterFlags {
    /// The kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    kubeconfig: Option<String>,
    /// The kuberc whose credentialPluginPolicy applies, in place of $KUBERC or ~/.kube/kuberc
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    kuberc: Option<String>,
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
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    tls_server_name: Option<String>,
    /// The authority that must have signed the server's certificate
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    certificate_authority: Option<String>,
    /// Do not check the server's certificate
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    insecure_skip_tls_verify: Option<bool>,
    /// A client certificate for the API server
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_certificate: Option<String>,
    /// The client certificate's key
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    client_key: Option<String>,
    /// A bearer token for the API server
    #[arg(long, global = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// A user name for basic authentication
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    username: Option<String>,
    /// The password for basic authentication
    #[arg(long, global = true, allow_hyphen_values = true, hide_short_help = true)]
    password: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate (repeatable)
    #[arg(long = "as-group", global = true, value_name = "GROUP")]
    as_groups: Vec<String>,
    /// The UID to impersonate
    #[arg(long, global = true, value_name = "UID", hide_short_help = true)]
    as_uid: Option<String>,
    /// An extra field of the user to impersonate (repeatable)
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = key_and_value, hide_short_help = true)]
    as_user_extra: Vec<(String, String)>,
    /// How long the server may stay silent, such as 5s or 2m [default: 30s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration)]
    request_timeout: Option<Duration>,
    /// Do not ask the server to compress its answers
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true, hide_short_help = true)]
    disable_compression: Option<bool>,
    // kubectl's flags for its own cache, log and warnings are accepted, and have no effect.
    #[arg(long = "v", short = 'v', aliases = ["vmodule", "log-flush-frequency", "cache-dir"], global = true, hide = true)]
    ignored_values: Vec<String>,
    #[arg(long = "warnings-as-errors", alias = "match-server-version", global = true, hide = true, action = ArgAction::Append, num_args = 0..=1, require_equals = true)]
    ignored_switches: Vec<String>,
}

impl ClusterFlags {
    /// Whether any that has an effect was given.
    pub fn any(&self) -> bool {
        let effective =
            Self { ignored_values: Vec::new(), ignored_switches: Vec::new(), ..self.clone() };
        effective != Self::default()
    }

    /// Those that still hold after a switch to another context.
    pub fn for_other_contexts(&self) -> Self {
        let Self { kubeconfig, kuberc, request_timeout, disable_compression, .. } = self.clone();
        Self { kubeconfig, kuberc, request_timeout, disable_compression, ..Self::default() }
    }

    /// For a suggested command, so that it reaches the same cluster as the same user. The context is
    /// the source's to name, and a token or a password is never printed.
    pub fn for_kubectl(&self) -> Vec<String> {
        // Without `..`, so that a new flag cannot be forgotten here.
        let Self {
            kubeconfig,
            kuberc,
            cluster,
            user,
            server,
            tls_server_name,
            certificate_authority,
            insecure_skip_tls_verify,
            client_certificate,
            client_key,
            username,
            as_user,
            as_groups,
            as_uid,
            as_user_extra,
            context: _,
            token: _,
            password: _,
            request_timeout: _,
            disable_compression: _,
            ignored_values: _,
            ignored_switches: _,
        } = self.clone();
        let single = [
            ("--kubeconfig", kubeconfig),
            ("--kuberc", kuberc),
            ("--cluster", cluster),
            ("--server", server.as_deref().and_then(without_userinfo)),
            ("--tls-server-name", tls_server_name),
            ("--certificate-authority", certificate_authority),
            ("--user", user),
            ("--client-certificate", client_certificate),
            ("--client-key", client_key),
            ("--username", username),
            ("--as", as_user),
            ("--as-uid", as_uid),
        ];
        let extras = as_user_extra.iter().map(|(key, value)| format!("{key}={value}"));
        single
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, value?)))
            .chain(as_groups.into_iter().map(|group| ("--as-group", group)))
            .chain(extras.map(|extra| ("--as-user-extra", extra)))
            .filter(|(_, value)| !value.is_empty())
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .chain(
                insecure_skip_tls_verify
                    .filter(|&it| it)
                    .map(|_| "--insecure-skip-tls-verify".into()),
            )
            .collect()
    }

    /// `namespace` is that of `-n`: the one to read where the user may not read them all.
    pub fn options(&self, namespace: Option<&str>) -> ClusterOptions {
        let flags = self.clone();
        ClusterOptions {
            environment: Environment::of_process(),
            kubeconfig: flags.kubeconfig.unwrap_or_default().into(),
            kuberc: flags.kuberc.unwrap_or_default().into(),
            context: flags.context.unwrap_or_default(),
            cluster: flags.cluster.unwrap_or_default(),
            user: flags.user.unwrap_or_default(),
            server: flags.server.unwrap_or_default(),
            tls_server_name: flags.tls_server_name.unwrap_or_default(),
            certificate_authority: flags.certificate_authority.unwrap_or_default().into(),
            insecure_skip_tls_verify: flags.insecure_skip_tls_verify.unwrap_or_default(),
            disable_compression: flags.disable_compression.unwrap_or_default(),
            client_certificate: flags.client_certificate.unwrap_or_default().into(),
            client_key: flags.client_key.unwrap_or_default().into(),
            token: flags.token.unwrap_or_default(),
            username: flags.username.unwrap_or_default(),
            password: flags.password.unwrap_or_default(),
            as_user: flags.as_user.unwrap_or_default(),
            as_uid: flags.as_uid.unwrap_or_default(),
            as_groups: flags.as_groups,
            as_user_extra: flags.as_user_extra,
            request_timeout: flags.request_timeout,
            namespace: namespace.unwrap_or_default().to_owned(),
        }
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// As kubectl reads it: a bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || {
        let span: jiff::SignedDuration = text.parse().ok()?;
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
    use clap::{Args, FromArgMatches};

    use super::*;

    fn flags(line: &str) -> ClusterFlags {
        let command = ClusterFlags::augment_args(clap::Command::new("x").no_binary_name(true));
        ClusterFlags::from_arg_matches(&command.try_get_matches_from(line.split(' ')).unwrap())
            .unwrap()
    }

    #[test]
    fn a_printed_command_keeps_the_cluster_and_the_identity_and_no_secret() {
        let kept = "--kubeconfig k --kuberc r --cluster c --server https://h:1/p --tls-server-name n \
                    --certificate-authority ca --user u --client-certificate crt --client-key key \
                    --username jo --as a --as-uid 7 --as-group g --as-group h --as-user-extra k=v \
                    --insecure-skip-tls-verify";
        let typed = kept.replace("//h", "//jo:secret@h") + " --token secret --password secret";
        assert_eq!(flags(&typed).for_kubectl().join(" "), kept);
        assert_eq!(
            flags(&typed).for_other_contexts().for_kubectl().join(" "),
            "--kubeconfig k --kuberc r"
        );
        assert!(flags("--kubeconfig= --insecure-skip-tls-verify=0").for_kubectl().is_empty());
    }

    #[test]
    fn flags_about_kubectl_itself_are_accepted_and_ignored() {
        let own = "-v 6 -v=6 --v=6 --cache-dir c --vmodule=a=1 --match-server-version --warnings-as-errors=true";
        assert!(!flags(own).any());
    }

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
