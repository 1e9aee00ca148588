//! KubeSchedulerConfiguration v1, field for field. Absent fields stay absent when it is written.

use std::collections::BTreeMap;

use serde_json::{Number, Value};

use crate::{
    framework::{Args, Point},
    model::{PodSpec, wire_structs},
};

pub const KIND: &str = "KubeSchedulerConfiguration";
pub const GROUP: &str = "kubescheduler.config.k8s.io";
pub const API_VERSION: &str = "kubescheduler.config.k8s.io/v1";
pub const MULTI_POINT: &str = "multiPoint";
/// In a `disabled` list, stands for every default.
pub const ALL: &str = "*";

wire_structs! {
    pub struct Document {
        api_version: String,
        kind: String,
        parallelism: Option<i32>,
        leader_election: LeaderElection,
        client_connection: ClientConnection,
        enable_profiling: Option<bool>,
        enable_contention_profiling: Option<bool>,
        percentage_of_nodes_to_score: Option<i32>,
        pod_initial_backoff_seconds: Option<i64>,
        pod_max_backoff_seconds: Option<i64>,
        delay_cache_until_active: Option<bool>,
        profiles: Vec<ProfileSpec>,
        extenders: Vec<Extender>,
    }

    pub struct LeaderElection {
        leader_elect: Option<bool>,
        lease_duration: Option<String>,
        renew_deadline: Option<String>,
        retry_period: Option<String>,
        resource_lock: String,
        resource_name: String,
        resource_namespace: String,
    }

    pub struct ClientConnection {
        kubeconfig: String,
        accept_content_types: String,
        content_type: String,
        qps: Option<Number>,
        burst: i32,
    }

    pub struct ProfileSpec {
        scheduler_name: Option<String>,
        percentage_of_nodes_to_score: Option<i32>,
        plugins: BTreeMap<String, Option<PluginSet>>,
        plugin_config: Vec<PluginConfig>,
    }

    pub struct PluginSet {
        enabled: Vec<Entry>,
        disabled: Vec<Entry>,
    }

    pub struct Entry {
        name: String,
        // 0 is read as 1.
        weight: i64,
    }

    pub struct PluginConfig {
        name: String,
        args: Value,
    }

    pub struct Extender {
        url_prefix: String,
        filter_verb: String,
        preempt_verb: String,
        prioritize_verb: String,
        weight: i64,
        bind_verb: String,
        #[serde(rename = "enableHTTPS")]
        enable_https: bool,
        tls_config: Option<TlsConfig>,
        http_timeout: Option<String>,
        node_cache_capable: bool,
        managed_resources: Vec<ManagedResource>,
        ignorable: bool,
    }

    pub struct TlsConfig {
        insecure: bool,
        server_name: String,
        cert_file: String,
        key_file: String,
        ca_file: String,
        cert_data: String,
        key_data: String,
        ca_data: String,
    }

    pub struct ManagedResource {
        name: String,
        ignored_by_scheduler: bool,
    }
}

/// A point's key under `plugins`.
pub fn key(point: Point) -> String {
    let mut key = point.to_string();
    key[..1].make_ascii_lowercase();
    key
}

impl Document {
    /// Spells out the header and the profile that an empty file implies.
    pub fn completed(mut self) -> Self {
        (self.api_version, self.kind) = (API_VERSION.into(), KIND.into());
        if self.profiles.is_empty() {
            self.profiles.push(ProfileSpec::default());
        }
        if let [only] = self.profiles.as_mut_slice() {
            only.scheduler_name.get_or_insert_with(|| PodSpec::DEFAULT_SCHEDULER.into());
        }
        self
    }
}

impl ProfileSpec {
    pub fn name(&self) -> &str {
        self.scheduler_name.as_deref().unwrap_or_default()
    }

    pub fn set(&self, key: &str) -> &PluginSet {
        static EMPTY: PluginSet = PluginSet { enabled: Vec::new(), disabled: Vec::new() };
        self.plugins.get(key).and_then(Option::as_ref).unwrap_or(&EMPTY)
    }

    pub fn set_mut(&mut self, key: &str) -> &mut PluginSet {
        self.plugins.entry(key.to_owned()).or_default().get_or_insert_default()
    }

    pub fn sets_mut(&mut self) -> impl Iterator<Item = &mut PluginSet> {
        self.plugins.values_mut().flatten()
    }

    /// A plugin's args as they were written, without their `apiVersion` and `kind`.
    pub fn args(&self, plugin: &str) -> Args {
        let written = self.plugin_config.iter().find(|config| config.name == plugin);
        let fields = written.and_then(|config| config.args.as_object()).into_iter().flatten();
        let own = fields.filter(|(name, _)| !matches!(name.as_str(), "apiVersion" | "kind"));
        Args(own.map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    /// Replaces one top-level field of a plugin's args.
    pub fn set_arg(&mut self, plugin: &str, field: &str, value: Value) {
        let known = self.plugin_config.iter().position(|config| config.name == plugin);
        let index = known.unwrap_or_else(|| {
            self.plugin_config.push(PluginConfig { name: plugin.into(), args: Value::Null });
            self.plugin_config.len() - 1
        });
        let args = &mut self.plugin_config[index].args;
        let mut fields = args.as_object().cloned().unwrap_or_default();
        fields.insert(field.to_owned(), value);
        *args = without_nulls(fields.into());
    }

    /// Takes a plugin off every `enabled` list. A default plugin stays on.
    pub fn unlist(&mut self, plugin: &str) {
        self.sets_mut().for_each(|set| set.enabled.retain(|entry| entry.name != plugin));
    }

    pub fn drop_empty_sets(&mut self) {
        self.plugins.retain(|_, set| set.as_ref().is_some_and(|set| *set != PluginSet::default()));
    }
}

impl PluginSet {
    pub fn disables(&self, plugin: &str) -> bool {
        self.disabled.iter().any(|entry| entry.name == plugin || entry.name == ALL)
    }
}

impl Entry {
    pub fn new(name: &str, weight: i64) -> Self {
        Self { name: name.to_owned(), weight }
    }
}

pub fn lists(entries: &[Entry], plugin: &str) -> bool {
    entries.iter().any(|entry| entry.name == plugin)
}

/// The scheduler reads a null field as an absent one.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.into_iter().filter(|(_, value)| !value.is_null());
            present.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        scalar => scalar,
    }
}
