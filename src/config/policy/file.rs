//! A Policy as it is written.

use serde_json::Value;

use crate::{
    config::{
        document::{API_VERSION, Extender},
        input,
        validate::Problems,
    },
    model::wire_structs,
};

wire_structs! {
    pub struct Policy {
        api_version: String,
        kind: String,
        // An absent list means the defaults, and an empty one none.
        predicates: Option<Vec<Predicate>>,
        priorities: Option<Vec<Priority>>,
        extenders: Vec<Extender>,
        hard_pod_affinity_symmetric_weight: i32,
        always_check_all_predicates: bool,
    }

    pub struct Predicate {
        name: String,
        argument: Option<PredicateArgument>,
    }

    pub struct PredicateArgument {
        service_affinity: Option<ServiceAffinity>,
        labels_presence: Option<LabelsPresence>,
    }

    pub struct ServiceAffinity {
        labels: Vec<String>,
    }

    pub struct LabelsPresence {
        labels: Vec<String>,
        presence: bool,
    }

    pub struct Priority {
        name: String,
        weight: i64,
        argument: Option<PriorityArgument>,
    }

    pub struct PriorityArgument {
        service_anti_affinity: Option<ServiceAntiAffinity>,
        label_preference: Option<LabelPreference>,
        requested_to_capacity_ratio_arguments: Option<Ratio>,
    }

    pub struct ServiceAntiAffinity {
        label: String,
    }

    pub struct LabelPreference {
        label: String,
        presence: bool,
    }

    pub struct Ratio {
        shape: Vec<Value>,
        resources: Vec<Value>,
    }
}

/// A custom argument, as the plugin that it feeds.
pub struct Custom {
    /// Upstream's name for the kind of argument.
    pub kind: &'static str,
    pub plugin: &'static str,
    /// The items that it adds to each of the plugin's list args.
    pub lists: Vec<(&'static str, Vec<Value>)>,
}

impl Custom {
    fn labels(
        kind: &'static str,
        plugin: &'static str,
        arg: &'static str,
        labels: &[String],
    ) -> Self {
        Self {
            kind,
            plugin,
            lists: vec![(arg, labels.iter().map(|it| it.as_str().into()).collect())],
        }
    }
}

impl PredicateArgument {
    pub fn customs(&self) -> Vec<Custom> {
        let affinity = self.service_affinity.iter().map(|it| {
            Custom::labels("ServiceAffinity", "ServiceAffinity", "affinityLabels", &it.labels)
        });
        let presence = self.labels_presence.iter().map(|it| {
            let arg = if it.presence { "presentLabels" } else { "absentLabels" };
            Custom::labels("LabelsPresence", "NodeLabel", arg, &it.labels)
        });
        affinity.chain(presence).collect()
    }
}

impl PriorityArgument {
    pub const RATIO: &str = "RequestedToCapacityRatio";

    pub fn customs(&self) -> Vec<Custom> {
        let one = std::slice::from_ref;
        let spread = self.service_anti_affinity.iter().map(|it| {
            let arg = "antiAffinityLabelsPreference";
            Custom::labels("ServiceAntiAffinity", "ServiceAffinity", arg, one(&it.label))
        });
        let preference = self.label_preference.iter().map(|it| {
            let arg =
                if it.presence { "presentLabelsPreference" } else { "absentLabelsPreference" };
            Custom::labels("LabelPreference", "NodeLabel", arg, one(&it.label))
        });
        let ratio = self.requested_to_capacity_ratio_arguments.iter().map(|it| Custom {
            kind: Self::RATIO,
            plugin: Self::RATIO,
            lists: vec![("shape", it.shape.clone()), ("resources", it.resources.clone())],
        });
        spread.chain(preference).chain(ratio).collect()
    }
}

impl Policy {
    pub fn decode(mut value: Value) -> Result<Self, String> {
        // A Policy spells two fields of an extender in its own way.
        let extenders = value.get_mut("extenders").and_then(Value::as_array_mut);
        for extender in extenders.into_iter().flatten().filter_map(Value::as_object_mut) {
            if let Some(is_on) = extender.remove("enableHttps") {
                extender.insert("enableHTTPS".into(), is_on);
            }
            if let Some(timeout) = extender.get_mut("httpTimeout").filter(|it| it.is_number()) {
                *timeout = format!("{timeout}ns").into();
            }
        }
        input::decode(value)
    }

    /// The rules that every release had.
    pub fn validate(&self, problems: &mut Problems) {
        let version = self.api_version.as_str();
        problems.require(
            matches!(version, "v1" | API_VERSION),
            "apiVersion",
            version,
            "must be v1",
        );
        for (index, Priority { name, weight, .. }) in self.priorities.iter().flatten().enumerate() {
            let detail = format!(
                "priority {name} should have a positive weight applied to it or it has overflown"
            );
            let path = format!("priorities[{index}].weight");
            problems.require((1..i64::MAX / 10).contains(weight), &path, weight, &detail);
        }
        problems.percentage(
            "hardPodAffinitySymmetricWeight",
            Some(self.hard_pod_affinity_symmetric_weight),
        );
        problems.extenders(&self.extenders);
    }
}
