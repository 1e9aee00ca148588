//! The API server's checks on the fields of a pod that matter to scheduling.

use std::fmt::Display;

use itertools::Itertools;

use super::refusal::RefusalCause;
use crate::{
    model::{
        Container, Effect, NodeSelectorTerm, Operator, Pod, PodSpec, PodTerm, PodTerms, Quantity,
        RequestRules, Requirement, Requirements, TolerationOperator, WhenUnsatisfiable,
        is_extended_resource,
    },
    release::{Gate, Release},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn problems(pod: &Pod, release: &Release) -> Vec<RefusalCause> {
    let (spec, mut found) = (&*pod.spec, Problems::default());
    found.require(!spec.containers.is_empty(), "containers", "Required value");
    for (field, container) in containers(spec) {
        found.resources(&field, &container.resources);
        for (index, port) in container.ports.iter().enumerate() {
            found.require(
                !spec.host_network || port.host_port == port.container_port,
                format_args!("{field}.ports[{index}].hostPort"),
                "must match `containerPort` when `hostNetwork` is true",
            );
        }
    }
    found.pod_level_resources(pod, release);
    found.tolerations(spec, release);
    found.node_affinity(spec);
    found.pod_affinity(spec);
    found.spread(spec);
    found.require(
        !pod.is_placed() || spec.scheduling_gates.is_empty(),
        "nodeName",
        "cannot be set until all schedulingGates have been cleared",
    );
    found.0
}

/// Checked apart, before the keys are merged or dropped.
pub fn label_keys_without_selector(spec: &PodSpec, release: &Release) -> Vec<RefusalCause> {
    let (mut found, cause) =
        (Problems::default(), "must not be specified when labelSelector is not set");
    for (field, term) in pod_terms(spec).filter(|_| release.gate(Gate::MatchLabelKeysInPodAffinity))
    {
        let has_keys = !term.match_label_keys.is_empty() || !term.mismatch_label_keys.is_empty();
        found.require(
            term.label_selector.is_some() || !has_keys,
            format_args!("{field}.matchLabelKeys"),
            cause,
        );
    }
    for (index, it) in spec.topology_spread_constraints.iter().enumerate() {
        found.require(
            it.label_selector.is_some() || it.match_label_keys.is_empty(),
            format_args!("topologySpreadConstraints[{index}].matchLabelKeys"),
            cause,
        );
    }
    found.0
}

/// More would not be read, and a pod can have a million.
const MOST_PROBLEMS: usize = 20;

#[derive(Default)]
struct Problems(Vec<RefusalCause>);

impl Problems {
    fn require(&mut self, holds: bool, field: impl Display, cause: impl Display) {
        if !holds && self.0.len() < MOST_PROBLEMS {
            self.0.push(RefusalCause::invalid(format_args!("spec.{field}"), cause));
        }
    }

    fn resources(&mut self, container: &str, resources: &Requirements) {
        for (name, &request) in resources.requests.iter() {
            let field = format!("{container}.resources.requests[{name}]");
            let is_basic = matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage");
            let (is_huge, is_extended) =
                (name.starts_with("hugepages-"), is_extended_resource(name));
            self.require(
                is_basic || is_huge || name.contains('/'),
                &field,
                "must be a standard resource type or fully qualified",
            );
            self.require(request >= Quantity::ZERO, &field, "must be greater than or equal to 0");
            let is_whole = Quantity::from_units(request.units()) == request;
            self.require(!is_extended || is_whole, &field, "must be an integer");
            let (list, own) = (format!("{container}.resources.requests"), invalid_value(request));
            match resources.limits.get(name) {
                Some(&limit) if is_huge || is_extended => {
                    self.require(
                        request == limit,
                        &list,
                        format_args!("{own}: must be equal to {name} limit of {limit}"),
                    );
                }
                Some(&limit) => self.require(
                    request <= limit,
                    &list,
                    format_args!(
                        "{own}: must be less than or equal to {name} limit of {}",
                        limit.canonical()
                    ),
                ),
                None => self.require(
                    !is_huge && !is_extended,
                    &field,
                    "Limit must be set for non overcommitable resources",
                ),
            }
        }
    }

    fn pod_level_resources(&mut self, pod: &Pod, release: &Release) {
        let Some(resources) = &pod.spec.resources else { return };
        for (name, total) in RequestRules::incoming(release).containers_total(pod).iter() {
            let Some(&request) = resources.requests.get(name) else { continue };
            self.require(
                request >= *total,
                format_args!("resources.requests[{name}]"),
                format_args!(
                    "{}: must be greater than or equal to aggregate container requests of {}",
                    invalid_value(request),
                    total.canonical()
                ),
            );
        }
        for (name, most) in resources.limits.iter() {
            self.require(
                resources.requests.get(name).is_none_or(|request| request <= most),
                format_args!("resources.requests[{name}]"),
                format_args!("must be less than or equal to {name} limit of {most}"),
            );
            for (index, container) in pod.spec.containers.iter().enumerate() {
                self.require(
                    container.resources.limits.get(name).is_none_or(|limit| limit <= most),
                    format_args!("containers[{index}].resources.limits[{name}]"),
                    format_args!("must be less than or equal to pod limits of {most}"),
                );
            }
        }
    }

    fn tolerations(&mut self, spec: &PodSpec, release: &Release) {
        use TolerationOperator::{Equal, Exists, Gt, Lt};
        let compares = release.gate(Gate::TaintTolerationComparisonOperators);
        for (index, it) in spec.tolerations.iter().enumerate() {
            let mut require =
                |holds, cause| self.require(holds, format_args!("tolerations[{index}]"), cause);
            require(
                !it.key.is_empty() || it.operator == Exists,
                "operator must be Exists when `key` is empty",
            );
            require(
                it.operator != Exists || it.value.is_empty(),
                "value must be empty when `operator` is 'Exists'",
            );
            require(
                it.toleration_seconds.is_none() || it.effect == Effect::NoExecute,
                "effect must be 'NoExecute' when `tolerationSeconds` is set",
            );
            require(
                matches!(it.operator, Equal | Exists) || compares && matches!(it.operator, Gt | Lt),
                "operator must be Equal or Exists",
            );
            require(
                it.effect != Effect::Other,
                "effect must be NoSchedule, PreferNoSchedule or NoExecute",
            );
        }
    }

    fn node_affinity(&mut self, spec: &PodSpec) {
        let Some(affinity) = &spec.affinity.node_affinity else { return };
        if let Some(required) = &affinity.required {
            let field = format!("affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms");
            let terms = &required.node_selector_terms;
            self.require(!terms.is_empty(), &field, "must have at least one node selector term");
            for (index, term) in terms.iter().enumerate() {
                self.node_term(&format!("{field}[{index}]"), term);
            }
        }
        for (index, preferred) in affinity.preferred.iter().enumerate() {
            let field = format!("affinity.nodeAffinity.{PREFERRED}[{index}]");
            self.weight(&field, preferred.weight);
            self.node_term(&format!("{field}.preference"), &preferred.preference);
        }
    }

    fn node_term(&mut self, field: &str, term: &NodeSelectorTerm) {
        self.requirements(field, &term.match_expressions);
        for (index, it) in term.match_fields.iter().enumerate() {
            self.require(
                it.key == NodeSelectorTerm::NAME_FIELD
                    && matches!(it.operator, Operator::In | Operator::NotIn)
                    && it.values.len() == 1,
                format_args!("{field}.matchFields[{index}]"),
                "must be metadata.name, with In or NotIn and one value",
            );
        }
    }

    fn requirements(&mut self, field: &str, requirements: &[Requirement]) {
        for (index, it) in requirements.iter().enumerate() {
            let (holds, cause) = match it.operator {
                Operator::In | Operator::NotIn => (
                    !it.values.is_empty(),
                    "values must be specified when `operator` is 'In' or 'NotIn'",
                ),
                Operator::Exists | Operator::DoesNotExist => (
                    it.values.is_empty(),
                    "values may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
                ),
                Operator::Gt | Operator::Lt => (
                    it.values.len() == 1,
                    "values must be a single value when `operator` is 'Lt' or 'Gt'",
                ),
                Operator::Unset | Operator::Other => (false, "not a valid selector operator"),
            };
            self.require(holds, format_args!("{field}.matchExpressions[{index}]"), cause);
        }
    }

    fn weight(&mut self, field: &str, weight: i32) {
        self.require(
            (1..=100).contains(&weight),
            format_args!("{field}.weight"),
            "must be in the range 1-100",
        );
    }

    fn pod_affinity(&mut self, spec: &PodSpec) {
        for (field, term) in pod_terms(spec) {
            self.require(
                !term.topology_key.is_empty(),
                format_args!("{field}.topologyKey"),
                "can not be empty",
            );
            if let Some(selector) = &term.label_selector {
                self.requirements(&format!("{field}.labelSelector"), &selector.match_expressions);
            }
        }
        for (field, terms) in sides(spec) {
            for (index, preferred) in terms.preferred.iter().enumerate() {
                self.weight(&format!("affinity.{field}.{PREFERRED}[{index}]"), preferred.weight);
            }
        }
    }

    fn spread(&mut self, spec: &PodSpec) {
        use WhenUnsatisfiable::{DoNotSchedule, ScheduleAnyway};
        let constraints = &spec.topology_spread_constraints;
        for (index, it) in constraints.iter().enumerate() {
            let field = format!("topologySpreadConstraints[{index}]");
            self.require(it.max_skew > 0, &field, "maxSkew must be greater than zero");
            self.require(!it.topology_key.is_empty(), &field, "topologyKey can not be empty");
            self.require(
                matches!(it.when_unsatisfiable, DoNotSchedule | ScheduleAnyway),
                &field,
                "whenUnsatisfiable must be DoNotSchedule or ScheduleAnyway",
            );
            self.require(
                it.min_domains
                    .is_none_or(|least| least > 0 && it.when_unsatisfiable == DoNotSchedule),
                &field,
                "minDomains must be greater than zero, and needs whenUnsatisfiable=DoNotSchedule",
            );
            if let Some(selector) = &it.label_selector {
                self.requirements(&format!("{field}.labelSelector"), &selector.match_expressions);
            }
        }
        self.require(
            constraints.iter().map(|it| (&it.topology_key, it.when_unsatisfiable)).all_unique(),
            "topologySpreadConstraints",
            "two have the same topologyKey and whenUnsatisfiable",
        );
    }
}

fn containers(spec: &PodSpec) -> impl Iterator<Item = (String, &Container)> {
    let lists = [("initContainers", &spec.init_containers), ("containers", &spec.containers)];
    lists.into_iter().flat_map(|(field, list)| {
        list.iter().enumerate().map(move |(index, it)| (format!("{field}[{index}]"), it))
    })
}

fn sides(spec: &PodSpec) -> [(&str, &PodTerms); 2] {
    [("podAffinity", spec.affinity.attraction()), ("podAntiAffinity", spec.affinity.repulsion())]
}

fn pod_terms(spec: &PodSpec) -> impl Iterator<Item = (String, &PodTerm)> {
    sides(spec).into_iter().flat_map(|(side, terms)| {
        let required = terms.required.iter().enumerate();
        let preferred = terms.preferred.iter().enumerate();
        required.map(move |(index, it)| (format!("affinity.{side}.{REQUIRED}[{index}]"), it)).chain(
            preferred.map(move |(index, it)| {
                (format!("affinity.{side}.{PREFERRED}[{index}].podAffinityTerm"), &it.term)
            }),
        )
    })
}

fn invalid_value(quantity: Quantity) -> String {
    format!("Invalid value: {:?}", quantity.canonical())
}
