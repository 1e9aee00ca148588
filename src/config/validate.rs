//! The checks that kube-scheduler makes before it builds a profile, with its paths and words.

use itertools::Itertools;
use k8s_openapi::jiff::SignedDuration;

use super::{
    document::{API_VERSION, Document, Extender, LeaderElection, MULTI_POINT, ProfileSpec, key},
    merge::Catalog,
};
use crate::{
    framework::{ArgError, Point},
    model::is_extended_resource,
    release::Behaviour,
    words,
};

pub const IN_TREE_LIMITS: [&str; 4] =
    ["AzureDiskLimits", "CinderLimits", "EBSLimits", "GCEPDLimits"];
const PLACEMENT_KEYS: [&str; 2] = ["placementGenerate", "placementScore"];

/// Every problem, in the order of the file.
pub fn problems(document: &Document, catalog: Catalog<'_>) -> Vec<String> {
    let mut found = Problems::default();
    found.top_level(document);
    found.leader_election(&document.leader_election);
    for (index, profile) in document.profiles.iter().enumerate() {
        let path = format!("profiles[{index}]");
        found.identity(&path, profile, &document.profiles[..index]);
        found.plugin_lists(&path, profile, catalog);
        found.plugin_config(&path, profile, catalog);
    }
    found.extenders(&document.extenders);
    found.0.iter().map(ToString::to_string).collect()
}

#[derive(Default)]
pub struct Problems(pub Vec<ArgError>);

impl Problems {
    pub fn require(&mut self, holds: bool, path: &str, value: impl std::fmt::Debug, detail: &str) {
        if !holds {
            self.0.push(ArgError::invalid(path, value, detail));
        }
    }

    pub fn percentage(&mut self, path: &str, percentage: Option<i32>) {
        let value = percentage.unwrap_or(0);
        self.require((0..=100).contains(&value), path, value, "not in valid range [0-100]");
    }

    fn duration(&mut self, path: &str, text: Option<&str>) -> Option<SignedDuration> {
        let text = text?;
        let parsed = crate::words::parse_go_duration(text);
        self.require(parsed.is_some(), path, text, "not a duration such as 5s or 1m30s");
        parsed
    }

    fn top_level(&mut self, document: &Document) {
        let burst = document.client_connection.burst;
        self.require(burst >= 0, "clientConnection.burst", burst, "must be non-negative");
        let workers = document.parallelism.unwrap_or(16);
        let detail = "should be an integer value greater than zero";
        self.require(workers > 0, "parallelism", workers, detail);
        self.percentage("percentageOfNodesToScore", document.percentage_of_nodes_to_score);
        let initial = document.pod_initial_backoff_seconds.unwrap_or(1);
        self.require(initial > 0, "podInitialBackoffSeconds", initial, "must be greater than 0");
        let longest = document.pod_max_backoff_seconds.unwrap_or(10);
        let detail = "must be greater than or equal to PodInitialBackoffSeconds";
        self.require(longest >= initial, "podMaxBackoffSeconds", longest, detail);
    }

    fn leader_election(&mut self, election: &LeaderElection) {
        let elects = election.leader_elect.unwrap_or(true);
        let [lease, renew, _] = [
            ("leaseDuration", &election.lease_duration, 15),
            ("renewDeadline", &election.renew_deadline, 10),
            ("retryPeriod", &election.retry_period, 2),
        ]
        .map(|(field, text, default)| {
            let path = format!("leaderElection.{field}");
            let written = self.duration(&path, text.as_deref()).filter(|it| !it.is_zero());
            let (length, text) =
                (written.unwrap_or(SignedDuration::from_secs(default)), text.as_deref());
            self.require(
                !elects || length.is_positive(),
                &path,
                text.unwrap_or(""),
                "must be greater than zero",
            );
            length
        });
        if elects {
            let (path, detail) = (
                "leaderElection.leaseDuration",
                "LeaseDuration must be greater than RenewDeadline",
            );
            self.require(
                lease > renew,
                path,
                election.lease_duration.as_deref().unwrap_or("15s"),
                detail,
            );
            let (lock, detail) =
                (election.resource_lock.as_str(), "resourceLock value must be \"leases\"");
            self.require(
                matches!(lock, "" | "leases"),
                "leaderElection.resourceLock",
                lock,
                detail,
            );
        }
    }

    fn identity(&mut self, path: &str, profile: &ProfileSpec, earlier: &[ProfileSpec]) {
        let field = format!("{path}.schedulerName");
        if profile.name().is_empty() {
            self.0.push(ArgError::new(field, "Required value"));
        } else if earlier.iter().any(|other| other.name() == profile.name()) {
            self.0.push(ArgError::duplicate(field, profile.name()));
        }
        let field = format!("{path}.percentageOfNodesToScore");
        self.percentage(&field, profile.percentage_of_nodes_to_score);

        let sorters = profile.set(&key(Point::QueueSort));
        let names = sorters.enabled.iter().map(|entry| &entry.name).collect_vec();
        match earlier.first() {
            None => {
                let (field, detail) = (
                    format!("{path}.plugins.queueSort.Enabled"),
                    "only one queue sort plugin can be enabled",
                );
                self.require(names.len() <= 1, &field, &names, detail);
            }
            Some(first) => {
                let is_same = first.set(&key(Point::QueueSort)) == sorters;
                let field = format!("{path}.plugins.queueSort");
                self.require(is_same, &field, names, "must be the same for all profiles");
            }
        }
    }

    fn plugin_lists(&mut self, path: &str, profile: &ProfileSpec, catalog: Catalog<'_>) {
        let mut keys = Point::CONFIGURABLE.map(key).to_vec();
        keys.push(MULTI_POINT.into());
        if catalog.release.has(Behaviour::ProfilesListPlacementPlugins) {
            keys.extend(PLACEMENT_KEYS.map(String::from));
        }
        if catalog.release.has(Behaviour::ProfilesListGroupPostFilters) {
            keys.push("podGroupPostFilter".into());
        }
        for point in profile.plugins.keys() {
            let path = format!("{path}.plugins.{point}");
            if !keys.contains(point) {
                let nearest = words::nearest(point, keys.iter().map(String::as_str));
                let hint = nearest.map(|it| format!("; did you mean {it}?")).unwrap_or_default();
                self.0.push(ArgError::new(&path, format!("unknown field{hint}")));
            }
            for (index, entry) in profile.set(point).enabled.iter().enumerate() {
                let path = format!("{path}.enabled[{index}]");
                let fits = i32::try_from(entry.weight).is_ok();
                self.require(fits, &format!("{path}.weight"), entry.weight, "must fit in 32 bits");
                if point != MULTI_POINT || !catalog.release.has(Behaviour::InTreeLimitsExist) {
                    self.retired(&path, &entry.name, catalog);
                }
            }
        }
    }

    fn retired(&mut self, path: &str, plugin: &str, catalog: Catalog<'_>) {
        let is_allowed = catalog.release.has(Behaviour::InTreeLimitsAreDefault)
            || !IN_TREE_LIMITS.contains(&plugin);
        let detail = format!(
            "was invalid in version {API_VERSION:?} (KubeSchedulerConfiguration is version {API_VERSION:?})"
        );
        self.require(is_allowed, path, plugin, &detail);
    }

    /// Args are checked even for a plugin that is off.
    fn plugin_config(&mut self, path: &str, profile: &ProfileSpec, catalog: Catalog<'_>) {
        for (index, config) in profile.plugin_config.iter().enumerate() {
            let (path, name) = (format!("{path}.pluginConfig[{index}]"), config.name.as_str());
            if profile.plugin_config[..index].iter().any(|other| other.name == name) {
                self.0.push(ArgError::duplicate(&path, name));
                continue;
            }
            self.retired(&path, name, catalog);
            let Some(plugin) = catalog.find(name).filter(|it| !it.args.is_empty()) else {
                continue;
            };
            let path = format!("{path}.args");
            let is_mapping = config.args.is_object() || config.args.is_null();
            self.require(is_mapping, &path, config.args.to_string(), "must be a mapping");
            for (field, expected) in [("apiVersion", API_VERSION), ("kind", &format!("{name}Args"))]
            {
                if let Some(written) = config.args[field].as_str().filter(|_| plugin.is_stock) {
                    let (path, detail) = (format!("{path}.{field}"), format!("must be {expected}"));
                    self.require(written == expected, &path, written, &detail);
                }
            }
            // The scheduler checks the values of NodeResourcesFit's args only when it builds that plugin.
            let is_unchecked =
                name == "NodeResourcesFit" && catalog.points_of(profile, name).is_empty();
            if let Err(error) = catalog.instance(profile, plugin)
                && (!is_unchecked || error.problem == "unknown field")
            {
                self.0.push(ArgError::new(format!("{path}.{}", error.field), error.problem));
            }
        }
    }

    pub fn extenders(&mut self, extenders: &[Extender]) {
        let mut managed = Vec::new();
        for (index, extender) in extenders.iter().enumerate() {
            let path = format!("extenders[{index}]");
            let is_weighted = extender.prioritize_verb.is_empty() || extender.weight > 0;
            let detail = "must have a positive weight applied to it";
            self.require(is_weighted, &format!("{path}.weight"), extender.weight, detail);
            self.duration(&format!("{path}.httpTimeout"), extender.http_timeout.as_deref());
            for (index, resource) in extender.managed_resources.iter().enumerate() {
                let (path, name) =
                    (format!("{path}.managedResources[{index}].name"), &resource.name);
                let detail = "is an invalid extended resource name";
                self.require(is_extended_resource(name), &path, name, detail);
                let detail = "duplicate extender managed resource name";
                self.require(!managed.contains(&name), &path, name, detail);
                managed.push(name);
            }
        }
        let binders = extenders.iter().filter(|extender| !extender.bind_verb.is_empty()).count();
        let found = format!("found {binders} extenders implementing bind");
        self.require(binders <= 1, "extenders", found, "only one extender can implement bind");
    }
}
