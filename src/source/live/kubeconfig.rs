//! Finds the server and the user, as kubectl does.

use std::{env, net::IpAddr, path::PathBuf, time::Duration};

use itertools::Itertools;
use kube::config::{
    AuthInfo, Config, Context, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext,
};

use super::LiveError;
use crate::words;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
const MOST_PATIENCE: Duration = Duration::from_secs(86_400);

/// kubectl's connection flags.
#[derive(Clone, Default)]
pub struct ClusterOptions {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
    pub request_timeout: Option<Duration>,
    /// What is read instead where the user may not read every namespace. By default, the context's.
    pub namespace: Option<String>,
}

#[derive(Clone)]
pub(super) struct Target {
    pub context: Option<String>,
    pub config: Config,
}

impl Target {
    /// The server's URL, without any password in it.
    pub fn server(&self) -> String {
        let url = &self.config.cluster_url;
        let host = url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or("");
        let scheme = url.scheme_str().unwrap_or("https");
        format!("{scheme}://{host}{}", url.path().trim_end_matches('/'))
    }
}

impl ClusterOptions {
    /// Whether anything names a cluster: a flag, `KUBECONFIG`, `~/.kube/config` or a pod's account.
    pub fn has_credentials(&self) -> bool {
        self.kubeconfig.is_some()
            || self.server.is_some()
            || listed_files().is_some()
            || home_file().is_some_and(|path| path.exists())
            || Config::incluster().is_ok()
    }

    /// The kubeconfig's contexts, in name order.
    pub fn contexts(&self) -> Result<Vec<String>, LiveError> {
        Ok(self.read()?.contexts.into_iter().map(|it| it.name).sorted().collect())
    }

    /// How long the server may stay silent. kubectl reads 0 as no limit; here it is the default.
    pub(super) fn patience(&self) -> Duration {
        let asked = self.request_timeout.filter(|it| !it.is_zero());
        asked.unwrap_or(DEFAULT_PATIENCE).min(MOST_PATIENCE)
    }

    pub(super) fn target(&self) -> Result<Target, LiveError> {
        let file = self.read()?;
        let context = self.context.clone().or(file.current_context.clone());
        let context = context.filter(|name| !name.is_empty());
        let mut config = if context.is_some() || self.cluster.is_some() || self.server.is_some() {
            self.select(&file, context.as_deref())?
        } else {
            Config::incluster().map_err(|_| self.nothing_selected(&file))?
        };
        self.override_user(&mut config.auth_info)?;
        config.accept_invalid_certs |= self.insecure_skip_tls_verify;
        if let Some(namespace) = &self.namespace {
            config.default_namespace.clone_from(namespace);
        }
        if config.default_namespace.is_empty() {
            config.default_namespace = "default".to_owned();
        }
        // kube's own retries wait for minutes, and tell no one.
        config.default_retry = false;
        Ok(Target { context, config })
    }

    fn files(&self) -> Vec<PathBuf> {
        let named = self.kubeconfig.clone().map(|path| vec![path]);
        named.or_else(listed_files).unwrap_or_else(|| home_file().into_iter().collect())
    }

    /// Only a file that the flag names has to exist.
    fn read(&self) -> Result<Kubeconfig, LiveError> {
        let files = self.files();
        let mut files = files.iter().filter(|path| self.kubeconfig.is_some() || path.exists());
        files.try_fold(Kubeconfig::default(), |merged, path| {
            Kubeconfig::read_from(path).and_then(|next| merged.merge(next)).map_err(|error| {
                // A parse error goes on to quote the file, tokens included.
                let cause = super::error::root_cause(&error);
                let cause = words::printable(cause.lines().next().unwrap_or_default());
                LiveError::Kubeconfig(format!(
                    "cannot use the kubeconfig {}: {cause}",
                    path.display()
                ))
            })
        })
    }

    /// The chosen cluster and user, with the flags laid over them.
    fn select(&self, file: &Kubeconfig, context: Option<&str>) -> Result<Config, LiveError> {
        let contexts = file.contexts.iter().map(|it| (&it.name, &it.context));
        let context = find("context", context, self.context.is_some(), contexts)?;
        let clusters = file.clusters.iter().map(|it| (&it.name, &it.cluster));
        let name = self.cluster.as_deref().or(Some(&context.cluster));
        let mut cluster = find("cluster", name, self.cluster.is_some(), clusters)?;
        let users = file.auth_infos.iter().map(|it| (&it.name, &it.auth_info));
        let name = self.user.as_deref().or(context.user.as_deref());
        let user = find("user", name, self.user.is_some(), users)?;

        let server = self.server.clone().or(cluster.server);
        cluster.server =
            server.map(|url| if url.contains("://") { url } else { format!("https://{url}") });
        let proxy = cluster.proxy_url.clone().filter(|url| !url.is_empty());
        let name = || "chosen".to_owned();
        let context = Some(Context { cluster: name(), user: Some(name()), ..context });
        let mut config = Config::try_from(Kubeconfig {
            current_context: Some(name()),
            contexts: vec![NamedContext { name: name(), context, ..Default::default() }],
            clusters: vec![NamedCluster {
                name: name(),
                cluster: Some(cluster),
                ..Default::default()
            }],
            auth_infos: vec![NamedAuthInfo {
                name: name(),
                auth_info: Some(user),
                ..Default::default()
            }],
            ..Kubeconfig::default()
        })
        .map_err(unusable)?;
        // Unlike kube, kubectl lets nothing overrule `proxy-url`, and keeps HTTPS_PROXY off loopback.
        if proxy.is_some() || config.cluster_url.host().is_some_and(is_loopback) {
            config.proxy_url = proxy.map(|url| url.parse()).transpose().map_err(unusable)?;
        }
        Ok(config)
    }

    fn override_user(&self, user: &mut AuthInfo) -> Result<(), LiveError> {
        if let Some(token) = &self.token {
            user.token = Some(token.trim().into());
            (user.token_file, user.exec, user.auth_provider, user.password) =
                (None, None, None, None);
        }
        if self.impersonate.is_some() {
            user.impersonate.clone_from(&self.impersonate);
        }
        if !self.impersonate_groups.is_empty() {
            if user.impersonate.is_none() {
                return Err(LiveError::Flag("--as-group needs --as".to_owned()));
            }
            user.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        Ok(())
    }

    fn nothing_selected(&self, file: &Kubeconfig) -> LiveError {
        let names = file.contexts.iter().map(|it| words::printable(&it.name));
        LiveError::Kubeconfig(if file.contexts.is_empty() {
            let files = self.files();
            format!(
                "found no cluster in {}; pass --kubeconfig FILE, read a dump with --from, or try --demo",
                words::list(files.iter().map(|path| path.display()), 5)
            )
        } else {
            format!(
                "the kubeconfig has no current context; choose one with --context (it has {})",
                words::list(names, 5)
            )
        })
    }
}

/// The entry called `name`, or an empty one where nothing is named.
fn find<'a, T: Clone + Default + 'a>(
    noun: &str,
    name: Option<&str>,
    is_from_flag: bool,
    entries: impl Iterator<Item = (&'a String, &'a Option<T>)> + Clone,
) -> Result<T, LiveError> {
    let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(T::default()) };
    if let Some((_, entry)) = entries.clone().find(|(own, _)| *own == name) {
        return Ok(entry.clone().unwrap_or_default());
    }
    let names = entries.map(|(name, _)| name.as_str());
    let hint = match words::nearest(name, names.clone()) {
        Some(nearest) => format!("; did you mean {nearest}?"),
        None if names.clone().next().is_none() => String::new(),
        None => format!("; it has {}", words::list(names, 5)),
    };
    let text = words::printable(&format!("the kubeconfig has no {noun} {name}{hint}")).into_owned();
    Err(if is_from_flag { LiveError::Flag(text) } else { LiveError::Kubeconfig(text) })
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|it| it.is_loopback())
}

fn unusable(error: impl ToString) -> LiveError {
    let cause = error.to_string();
    LiveError::Kubeconfig(format!("cannot use the kubeconfig: {}", words::printable(&cause)))
}

fn listed_files() -> Option<Vec<PathBuf>> {
    let list = env::var_os("KUBECONFIG").filter(|list| !list.is_empty())?;
    Some(env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect())
}

fn home_file() -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(".kube").join("config"))
}
