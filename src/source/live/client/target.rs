//! Chooses the server and the user, and lays the flags over them, as client-go's `clientcmd` does.

use std::path::PathBuf;

use http::Uri;
use itertools::Itertools;

use super::{
    error::KubeconfigError,
    kubeconfig::{Cluster, Kubeconfig, Named, User, is_set},
    options::{ClusterOptions, ServiceAccount},
    proxy, url,
};

#[derive(Clone)]
pub struct Target {
    pub context: Option<String>,
    pub namespace: String,
    pub(super) url: Uri,
    pub(super) proxy: Option<Uri>,
    pub(super) cluster: Cluster,
    pub(super) user: User,
}

impl Target {
    pub fn resolve(options: &ClusterOptions) -> Result<Self, KubeconfigError> {
        let file = options.read()?;
        let context_name = or(&options.context, &file.current_context);
        let context = find("context", &file.contexts, &options.context, context_name)?;
        let mut cluster = match find("cluster", &file.clusters, &options.cluster, &context.cluster)
        {
            Err(error) if !error.is_usage() && !options.server.is_empty() => Cluster::default(),
            found => found?,
        };
        let (mut user, missing_user) = match find("user", &file.users, &options.user, &context.user)
        {
            Err(error) if !error.is_usage() => (User::default(), Some(error)),
            found => (found?, None),
        };

        let mut namespace = or(&options.namespace, &context.namespace).to_owned();
        let account = options.service_account();
        if let Some(ServiceAccount { folder, .. }) =
            account.as_ref().filter(|_| namespace.is_empty())
        {
            let own = std::fs::read_to_string(folder.join("namespace")).unwrap_or_default();
            namespace = options.environment.text("POD_NAMESPACE").unwrap_or(own.trim()).to_owned();
        }
        if cluster.server.is_empty() && options.server.is_empty() {
            let account = account.ok_or_else(|| nothing_chosen(options, &file, context_name))?;
            let certificate_authority = account.folder.join("ca.crt");
            cluster = Cluster { server: account.server, certificate_authority, ..cluster };
            user = User { token_file: account.folder.join("token"), ..User::default() };
        }
        override_cluster(&mut cluster, options);
        override_user(&mut user, options)?;

        let url =
            url::parse(&cluster.server, &["http", "https"]).ok_or(KubeconfigError::ServerUrl)?;
        if url::is_https(&url) {
            let has_authority = is_set(&cluster.certificate_authority)
                || !cluster.certificate_authority_data.is_empty();
            if has_authority && cluster.insecure_skip_tls_verify {
                return Err(KubeconfigError::AuthorityAndInsecure);
            }
            // Here kubectl asks for a name and a password.
            missing_user.filter(|_| !has_own_credentials(&user)).map_or(Ok(()), Err)?;
        }
        let proxy = match cluster.proxy_url.as_str() {
            "" => proxy::for_url(&url, &options.environment)?,
            own => Some(proxy::parse(own, "proxy-url")?),
        };
        let context = Some(context_name.to_owned()).filter(|name| !name.is_empty());
        Ok(Self {
            context,
            namespace: or(&namespace, "default").to_owned(),
            url,
            proxy,
            cluster,
            user,
        })
    }

    /// The server's URL, without any password in it.
    pub fn server(&self) -> String {
        url::base(&self.url)
    }
}

/// Whether the user needs no login plugin.
pub(super) fn has_own_credentials(user: &User) -> bool {
    [&user.token, &user.username, &user.client_certificate_data].iter().any(|it| !it.is_empty())
        || is_set(&user.token_file)
        || is_set(&user.client_certificate)
}

fn or<'a>(text: &'a str, otherwise: &'a str) -> &'a str {
    if text.is_empty() { otherwise } else { text }
}

/// The entry that the flag names, else the file. An empty one where neither does.
fn find<T: Clone + Default>(
    noun: &'static str,
    entries: &[Named<T>],
    by_flag: &str,
    by_file: &str,
) -> Result<T, KubeconfigError> {
    let name = or(by_flag, by_file);
    match entries.iter().find(|it| it.name == name) {
        Some(found) => Ok(found.entry.clone()),
        None if name.is_empty() => Ok(T::default()),
        None => Err(KubeconfigError::NoEntry {
            noun,
            name: name.to_owned(),
            known: names(entries),
            is_from_flag: !by_flag.is_empty(),
        }),
    }
}

fn names<T>(entries: &[Named<T>]) -> Vec<String> {
    entries.iter().map(|it| it.name.clone()).unique().collect()
}

fn nothing_chosen(options: &ClusterOptions, file: &Kubeconfig, context: &str) -> KubeconfigError {
    if !context.is_empty() || !options.cluster.is_empty() {
        KubeconfigError::NoServer
    } else if file.contexts.is_empty() {
        KubeconfigError::NoCluster { files: options.files() }
    } else {
        KubeconfigError::NoContext { contexts: names(&file.contexts) }
    }
}

fn override_cluster(cluster: &mut Cluster, flags: &ClusterOptions) {
    // The kubeconfig's TLS name belongs to the kubeconfig's server.
    if !flags.server.is_empty() || !flags.tls_server_name.is_empty() {
        cluster.tls_server_name.clone_from(&flags.tls_server_name);
    }
    cluster.server = or(&flags.server, &cluster.server).to_owned();
    // Either flag replaces all that the kubeconfig says about trust.
    if flags.insecure_skip_tls_verify || is_set(&flags.certificate_authority) {
        cluster.insecure_skip_tls_verify = flags.insecure_skip_tls_verify;
        cluster.certificate_authority.clone_from(&flags.certificate_authority);
        cluster.certificate_authority_data.clear();
    }
    cluster.disable_compression |= flags.disable_compression;
}

fn override_user(user: &mut User, flags: &ClusterOptions) -> Result<(), KubeconfigError> {
    if !flags.token.is_empty() || !flags.username.is_empty() {
        (user.token, user.token_file) = (flags.token.clone(), PathBuf::new());
    }
    for (flag, path, data) in [
        (
            &flags.client_certificate,
            &mut user.client_certificate,
            &mut user.client_certificate_data,
        ),
        (&flags.client_key, &mut user.client_key, &mut user.client_key_data),
    ] {
        if is_set(flag) {
            (*path, *data) = (flag.clone(), String::new());
        }
    }
    for (flag, field) in [
        (&flags.username, &mut user.username),
        (&flags.password, &mut user.password),
        (&flags.as_user, &mut user.as_user),
        (&flags.as_uid, &mut user.as_uid),
    ] {
        *field = or(flag, field).to_owned();
    }
    if !flags.as_groups.is_empty() {
        user.as_groups.clone_from(&flags.as_groups);
    }
    user.as_user_extra.extend(flags.as_user_extra.iter().cloned().into_group_map());
    let details = [
        ("--as-group", user.as_groups.is_empty()),
        ("--as-uid", user.as_uid.is_empty()),
        ("--as-user-extra", user.as_user_extra.is_empty()),
    ];
    match details.into_iter().find(|(_, is_empty)| !is_empty) {
        Some((flag, _)) if user.as_user.is_empty() => {
            Err(KubeconfigError::NobodyToImpersonate(flag))
        }
        _ => Ok(()),
    }
}
