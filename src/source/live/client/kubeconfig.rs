//! Reads and merges kubeconfig files. As in client-go, an empty or null field is an unset one.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::error::{FileProblem, KubeconfigError, LoginError};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Kubeconfig {
    pub current_context: String,
    pub contexts: Vec<Named<Context>>,
    pub clusters: Vec<Named<Cluster>>,
    pub users: Vec<Named<User>>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Named<T> {
    #[serde(default)]
    pub name: String,
    #[serde(default, rename = "context", alias = "cluster", alias = "user", alias = "extension")]
    pub entry: T,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: String,
    pub user: String,
    pub namespace: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: String,
    pub tls_server_name: String,
    pub insecure_skip_tls_verify: bool,
    pub certificate_authority: PathBuf,
    pub certificate_authority_data: String,
    pub proxy_url: String,
    pub disable_compression: bool,
    pub extensions: Vec<Named<Value>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub client_certificate: PathBuf,
    pub client_certificate_data: String,
    pub client_key: PathBuf,
    pub client_key_data: String,
    pub token: String,
    #[serde(rename = "tokenFile")]
    pub token_file: PathBuf,
    pub username: String,
    pub password: String,
    #[serde(rename = "as")]
    pub as_user: String,
    pub as_uid: String,
    pub as_groups: Vec<String>,
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Exec>,
    #[serde(skip)]
    pub origin: Origin,
}

/// Where a user is defined, and so where its renewed tokens belong.
#[derive(Clone, Default)]
pub struct Origin {
    pub file: PathBuf,
    pub name: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    pub install_hint: String,
    pub provide_cluster_info: bool,
    pub interactive_mode: InteractiveMode,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum InteractiveMode {
    Never,
    #[default]
    #[serde(alias = "")]
    IfAvailable,
    Always,
}

impl Kubeconfig {
    /// The first file to set the current context, or to define a name, wins.
    pub fn merged<'a>(
        files: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self, KubeconfigError> {
        let mut merged = Self::default();
        for path in files {
            let next = Self::read(path)?;
            if merged.current_context.is_empty() {
                merged.current_context = next.current_context;
            }
            merged.contexts.extend(next.contexts);
            merged.clusters.extend(next.clusters);
            merged.users.extend(next.users);
        }
        Ok(merged)
    }

    /// Paths in the file are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, KubeconfigError> {
        let mut config: Self = read_documents(path)
            .and_then(|all| all.into_iter().next().map_or(Ok(Self::default()), decode))
            .map_err(|problem| KubeconfigError::File { path: path.to_owned(), problem })?;
        let file = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let resolve = |path: &mut PathBuf| {
            if let Some(folder) = file.parent().filter(|_| is_set(path)) {
                *path = folder.join(&*path);
            }
        };
        config.clusters.iter_mut().for_each(|it| resolve(&mut it.entry.certificate_authority));
        for Named { name, entry: user } in &mut config.users {
            user.origin = Origin { file: file.clone(), name: name.clone() };
            let command = user.exec.as_mut().map(|exec| &mut exec.command);
            [&mut user.client_certificate, &mut user.client_key, &mut user.token_file]
                .into_iter()
                .chain(command.filter(|it| !is_bare_name(it)))
                .for_each(resolve);
        }
        Ok(config)
    }
}

pub fn is_set(path: &Path) -> bool {
    !path.as_os_str().is_empty()
}

/// Whether a command is one to look up in `PATH`.
pub fn is_bare_name(command: &Path) -> bool {
    !command.parent().is_some_and(is_set)
}

/// What `field` or `field-data` holds. Empty if neither is set.
pub fn contents(field: &'static str, path: &Path, data: &str) -> Result<Vec<u8>, LoginError> {
    if data.is_empty() && is_set(path) {
        return std::fs::read(path).map_err(|error| LoginError::File {
            field,
            path: path.to_owned(),
            cause: error.to_string(),
        });
    }
    let data: String = data.split_whitespace().collect();
    STANDARD.decode(data).map_err(|_| LoginError::Base64(field))
}

pub fn read_documents(path: &Path) -> Result<Vec<Value>, FileProblem> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut text))
        .map_err(|error| FileProblem::Unreadable(error.to_string()))?;
    parse_documents(&text)
}

pub fn parse_documents(text: &str) -> Result<Vec<Value>, FileProblem> {
    let text = text.trim_start_matches('\u{feff}');
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
    };
    let json = serde_json::from_str(text).map(|document| vec![document]);
    json.or_else(|_| serde_saphyr::from_multiple_with_options(text, options))
        .map_err(|error| FileProblem::Syntax { line: error.location().map_or(1, |it| it.line()) })
}

pub fn decode<T: DeserializeOwned>(mut document: Value) -> Result<T, FileProblem> {
    if !document.is_object() {
        return Err(FileProblem::NoMapping);
    }
    tidy(&mut document);
    serde_path_to_error::deserialize(document)
        .map_err(|error| FileProblem::Value { field: error.path().to_string() })
}

/// Drops nulls, and turns numbers into text: only an extension has fields that are numbers.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.iter_mut().filter(|it| it.0 != "extension").for_each(|it| tidy(it.1));
        }
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(tidy);
        }
        Value::Number(number) => *value = number.to_string().into(),
        _ => {}
    }
}
