//! The common mistakes for which any API server refuses an object. They are looked for in the
//! object as it was written, since the model keeps few of the fields. `admission` checks the rest.

use std::{collections::BTreeSet, fmt::Display};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    controlplane::{admission::RefusalCause, workload::workload_kind},
    model::{Kind, LabelSelector, Map, Text, labels, workload::CountOrShare},
};

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
/// More would not be read, and an object can have millions.
const MOST_PROBLEMS: usize = 20;

/// A value of the object, with its path.
#[derive(Clone)]
struct Field<'a> {
    value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    fn at(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { value: &self.value[key], path: format!("{}{dot}{key}", self.path) }
    }

    fn items(&self, key: &str) -> Vec<Self> {
        let Self { value, path } = self.at(key);
        let items = value.as_array().into_iter().flatten().enumerate();
        items.map(|(index, value)| Self { value, path: format!("{path}[{index}]") }).collect()
    }

    fn text(&self) -> &'a str {
        self.value.as_str().unwrap_or_default()
    }

    fn is_set(&self) -> bool {
        !self.value.is_null() && self.value != ""
    }
}

/// The spec of the pods that an object of a built-in kind makes, as it was written.
pub fn pod_spec(kind: Kind, object: &Value) -> &Value {
    match kind {
        Kind::Pod => &object["spec"],
        Kind::CronJob => &object["spec"]["jobTemplate"]["spec"]["template"]["spec"],
        _ => &object["spec"]["template"]["spec"],
    }
}

pub fn problems(kind: Kind, object: &Value) -> Vec<RefusalCause> {
    let (mut found, root) = (Problems::default(), Field { value: object, path: String::new() });
    let spec = root.at("spec");
    found.metadata(kind, &root.at("metadata"));
    match kind {
        Kind::Pod => found.pod(&spec, &[]),
        Kind::CronJob => {
            let schedule = spec.at("schedule");
            let is_cron =
                schedule.text().starts_with('@') || schedule.text().split_whitespace().count() == 5;
            found.require(is_cron, &schedule, "must have five fields, or be a word such as @daily");
            found.one_of(&spec.at("concurrencyPolicy"), &["Allow", "Forbid", "Replace"]);
            found.workload(Kind::Job, &spec.at("jobTemplate").at("spec"));
        }
        Kind::PodDisruptionBudget => {
            let has_both = spec.at("minAvailable").is_set() && spec.at("maxUnavailable").is_set();
            found.require(!has_both, &spec, "minAvailable and maxUnavailable cannot be both set");
        }
        Kind::PersistentVolumeClaim => found.claim(&spec),
        _ if workload_kind(kind).is_some() => {
            found.workload(kind, &spec);
        }
        _ => {}
    }
    found.0
}

/// For the template of a custom resource, whose controller may add volumes to mount.
pub fn template_problems(template: &Value) -> Vec<RefusalCause> {
    let (mut found, root) =
        (Problems::default(), Field { value: template, path: "template".into() });
    found.labels(&root.at("metadata").at("labels"));
    root.at("spec").items("containers").iter().for_each(|it| found.container(it));
    found.0
}

#[derive(Default)]
struct Problems(Vec<RefusalCause>);

impl Problems {
    fn require(&mut self, holds: bool, field: &Field<'_>, rule: impl Display) {
        if !holds && self.0.len() < MOST_PROBLEMS {
            self.0.push(RefusalCause::invalid(&field.path, rule));
        }
    }

    fn one_of(&mut self, field: &Field<'_>, supported: &[&str]) {
        let rule = format_args!(
            "Unsupported value: {}: supported values: {}",
            field.value,
            supported.join(", ")
        );
        self.require(!field.is_set() || supported.contains(&field.text()), field, rule);
    }

    fn string(&mut self, field: &Field<'_>) {
        let holds = field.value.is_string() || field.value.is_null();
        self.require(holds, field, "must be a string; put it in quotes");
    }

    fn dns_label(&mut self, field: &Field<'_>, most: usize) {
        let rule = format_args!(
            "{:?} must be 1 to {most} lower case letters, digits or '-', with no '-' at either end",
            field.text()
        );
        self.require(is_dns_label(field.text()) && field.text().len() <= most, field, rule);
    }

    fn unique<'a>(&mut self, fields: impl IntoIterator<Item = Field<'a>>) {
        let mut seen = BTreeSet::new();
        for field in fields.into_iter().filter(Field::is_set) {
            let is_new = seen.insert(field.text().to_owned());
            self.require(is_new, &field, format_args!("Duplicate value: {}", field.value));
        }
    }

    fn metadata(&mut self, kind: Kind, meta: &Field<'_>) {
        let name = meta.at("name");
        // Their names go into their pods' labels and host names, some with a suffix.
        let most = match kind {
            Kind::CronJob | Kind::StatefulSet => 52,
            Kind::Job | Kind::Service | Kind::Namespace => 63,
            _ => 253,
        };
        if name.is_set() && matches!(kind, Kind::StatefulSet | Kind::Service | Kind::Namespace) {
            self.dns_label(&name, most);
        } else if name.is_set() {
            let holds = name.text().len() <= most && name.text().split('.').all(is_dns_label);
            let rule =
                format_args!("must be at most {most} lower case letters, digits, '-' or '.'");
            self.require(holds, &name, rule);
        }
        if meta.at("namespace").is_set() {
            self.dns_label(&meta.at("namespace"), 63);
        }
        self.labels(&meta.at("labels"));
    }

    fn labels(&mut self, field: &Field<'_>) {
        for (key, value) in field.value.as_object().into_iter().flatten() {
            let rule =
                "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";
            let is_value = value.as_str().is_none_or(labels::is_value);
            self.require(
                labels::is_qualified_name(key),
                field,
                format_args!("the name in the key {key:?} must be {rule}"),
            );
            self.require(is_value, field, format_args!("the value {value} must be {rule}"));
        }
    }

    fn workload(&mut self, kind: Kind, spec: &Field<'_>) {
        let (template, selector) = (spec.at("template"), spec.at("selector"));
        let own_labels = template.at("metadata").at("labels");
        for count in ["replicas", "parallelism", "completions"].map(|key| spec.at(key)) {
            self.require(
                count.value.as_i64().is_none_or(|it| it >= 0),
                &count,
                "must not be negative",
            );
        }
        self.labels(&own_labels);
        if kind.group() == "apps" {
            let parsed = LabelSelector::deserialize(selector.value).unwrap_or_default();
            let own = Map::<Text>::deserialize(own_labels.value).unwrap_or_default();
            self.require(!parsed.is_empty(), &selector, "Required value");
            self.require(
                parsed.matches(&own),
                &own_labels,
                "`selector` does not match template `labels`",
            );
        }
        let policy = template.at("spec").at("restartPolicy");
        if kind == Kind::Job {
            self.require(
                policy.is_set(),
                &policy,
                "Required value: valid values: OnFailure, Never",
            );
            self.one_of(&policy, &["OnFailure", "Never"]);
        } else {
            self.one_of(&policy, &["Always"]);
        }
        let (key, other) = match kind {
            Kind::Deployment => ("strategy", "Recreate"),
            _ => ("updateStrategy", "OnDelete"),
        };
        self.strategy(kind, &spec.at(key), other);
        let claims = spec.items("volumeClaimTemplates");
        claims.iter().for_each(|claim| self.claim(&claim.at("spec")));
        let claims: Vec<_> = claims.iter().map(|it| it.at("metadata").at("name").text()).collect();
        self.pod(&template.at("spec"), &claims);
    }

    fn strategy(&mut self, kind: Kind, strategy: &Field<'_>, other: &str) {
        let rolling = strategy.at("rollingUpdate");
        self.one_of(&strategy.at("type"), &["RollingUpdate", other]);
        let is_misplaced =
            strategy.at("type").text() == other && rolling.is_set() && kind != Kind::DaemonSet;
        self.require(
            !is_misplaced,
            &rolling,
            format_args!("may not be specified when `type` is {other}"),
        );
        let [surge, unavailable] = ["maxSurge", "maxUnavailable"].map(|key| {
            let field = rolling.at(key);
            let number =
                CountOrShare::deserialize(field.value).ok().and_then(|it| it.of(100, true));
            self.require(
                !field.is_set() || number >= Some(0),
                &field,
                "must be a number or a percentage",
            );
            number
        });
        let has_no_surge = surge == Some(0) || surge.is_none() && kind != Kind::Deployment;
        let rule = "may not be 0 when `maxSurge` is 0";
        self.require(!has_no_surge || unavailable != Some(0), &rolling.at("maxUnavailable"), rule);
    }

    fn claim(&mut self, spec: &Field<'_>) {
        for field in [spec.at("accessModes"), spec.at("resources").at("requests").at("storage")] {
            self.require(field.is_set(), &field, "Required value");
        }
    }

    /// `claims` are the volumes that a StatefulSet adds.
    fn pod(&mut self, spec: &Field<'_>, claims: &[&str]) {
        self.one_of(&spec.at("restartPolicy"), &["Always", "OnFailure", "Never"]);
        self.one_of(
            &spec.at("dnsPolicy"),
            &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"],
        );
        self.labels(&spec.at("nodeSelector"));
        let volumes = spec.items("volumes");
        for volume in &volumes {
            self.dns_label(&volume.at("name"), 63);
            let fields = volume.value.as_object().into_iter().flatten();
            let sources = fields.filter(|(_, it)| it.is_object()).count();
            self.require(sources <= 1, volume, "may not specify more than 1 volume type");
        }
        self.unique(volumes.iter().map(|it| it.at("name")));
        let containers = [spec.items("containers"), spec.items("initContainers")];
        self.require(!containers[0].is_empty(), &spec.at("containers"), "Required value");
        for init in containers[1].iter().filter(|it| it.at("restartPolicy").text() != "Always") {
            for probe in PROBES.map(|key| init.at(key)) {
                let rule = "may not be set for init containers without restartPolicy=Always";
                self.require(!probe.is_set(), &probe, rule);
            }
        }
        let containers = containers.concat();
        self.unique(containers.iter().map(|it| it.at("name")));
        let names = volumes.iter().map(|it| it.at("name").text()).chain(claims.iter().copied());
        let names: BTreeSet<_> = names.collect();
        for container in &containers {
            self.container(container);
            self.require(container.at("image").is_set(), &container.at("image"), "Required value");
            let mounts = container.items("volumeMounts");
            for mount in &mounts {
                let (name, path) = (mount.at("name"), mount.at("mountPath"));
                let rule = format_args!("Not found: {} is not among the volumes", name.value);
                self.require(names.contains(name.text()), &name, rule);
                self.require(path.is_set(), &path, "Required value");
            }
            self.unique(mounts.iter().map(|it| it.at("mountPath")));
        }
    }

    /// No rule here quotes a variable's value or an argument.
    fn container(&mut self, container: &Field<'_>) {
        self.dns_label(&container.at("name"), 63);
        self.one_of(&container.at("imagePullPolicy"), &["Always", "IfNotPresent", "Never"]);
        for word in ["command", "args"].into_iter().flat_map(|key| container.items(key)) {
            self.string(&word);
        }
        for variable in container.items("env") {
            let (name, value, source) =
                (variable.at("name"), variable.at("value"), variable.at("valueFrom"));
            self.require(name.is_set(), &name, "Required value");
            self.string(&value);
            self.require(
                !value.is_set() || !source.is_set(),
                &source,
                "may not be specified when `value` is not empty",
            );
        }
        let ports = container.items("ports");
        for port in &ports {
            self.one_of(&port.at("protocol"), &["TCP", "UDP", "SCTP"]);
            for (key, least) in [("containerPort", 1), ("hostPort", 0)] {
                let number = port.at(key).value.as_i64().unwrap_or(0);
                self.require(
                    (least..=65535).contains(&number),
                    &port.at(key),
                    "must be between 1 and 65535",
                );
            }
            if port.at("name").is_set() {
                self.dns_label(&port.at("name"), 15);
            }
        }
        self.unique(ports.iter().map(|it| it.at("name")));
        for probe in PROBES.map(|key| container.at(key)).iter().filter(|it| it.is_set()) {
            let handlers =
                ["exec", "httpGet", "tcpSocket", "grpc"].iter().filter(|it| probe.at(it).is_set());
            self.require(handlers.count() == 1, probe, "must specify exactly 1 handler type");
            self.one_of(&probe.at("httpGet").at("scheme"), &["HTTP", "HTTPS"]);
        }
        for threshold in
            ["livenessProbe", "startupProbe"].map(|key| container.at(key).at("successThreshold"))
        {
            self.require(
                threshold.value.as_i64().is_none_or(|it| it <= 1),
                &threshold,
                "must be 1",
            );
        }
    }
}

fn is_dns_label(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || c == '-')
}
