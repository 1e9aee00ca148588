//! What Karpenter reads from a pod: its needs, and its rules as it drops them one by one.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{keys, requirements::Requirements};
use crate::{
    cluster::Cluster,
    model::{
        Amounts, Effect, Key, Kind, Map, NodeSelector, Operator, Pod, PodTerm, PodTerms, Port,
        RequestRules, Requirement, SpreadConstraint, Taint, Text, Toleration, WhenUnsatisfiable,
        host_ports, labels,
        storage::{
            BindingMode, PersistentVolume, PersistentVolumeClaim, StorageClass, StoragePhase,
        },
    },
};

/// Above this many combinations of volumes' zones, the rest are not tried.
const MOST_ALTERNATIVES: usize = 64;

/// Why Karpenter passes a pod over, whatever its pools.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ignored {
    OptedOut,
    MatchFields,
    RestrictedLabel(Text),
    CapacityType(Vec<Text>),
    Devices,
    /// The claim is missing, leaving, or neither bound nor waiting for a node.
    Claim(Text),
    /// whynode lacks these objects, and cannot tell.
    Unread(Kind),
}

pub struct Demand<'a> {
    pub pod: &'a Pod,
    pub request: Amounts,
    pub ports: Vec<Port>,
    /// A node must meet one of these to reach the pod's volumes. Never empty.
    pub volumes: Vec<Requirements>,
}

/// The rules that hold in one attempt.
#[derive(Clone)]
pub struct Rules<'a> {
    /// The required terms that are left, each with the node selector. Only the first is tried.
    pub terms: Vec<Requirements>,
    /// The first term, and the heaviest preference as if it were required.
    pub requirements: Requirements,
    pub spreads: Vec<&'a SpreadConstraint>,
    pub affinities: Vec<&'a PodTerm>,
    pub anti_affinities: Vec<&'a PodTerm>,
    tolerations: &'a [Toleration],
    pub waives_soft_taints: bool,
}

impl Rules<'_> {
    pub fn strict(&self) -> &Requirements {
        &self.terms[0]
    }

    pub fn untolerated<'t>(&self, taints: &'t [Taint]) -> Option<&'t Taint> {
        let is_waived =
            |taint: &Taint| self.waives_soft_taints && taint.effect == Effect::PreferNoSchedule;
        taints.iter().find(|taint| {
            !is_waived(taint) && !self.tolerations.iter().any(|it| it.tolerates(taint, true))
        })
    }
}

/// Each required term with the selector, or else the selector alone. Never empty.
pub fn node_terms(selector: &Map<Text>, required: Option<&NodeSelector>) -> Vec<Requirements> {
    let selector = Requirements::of_labels(selector);
    match required.map(|it| &it.node_selector_terms).filter(|it| !it.is_empty()) {
        Some(terms) => terms.iter().map(|it| selector.clone().and(&it.match_expressions)).collect(),
        None => vec![selector],
    }
}

impl<'a> Demand<'a> {
    pub fn of(cluster: &Cluster, pod: &'a Pod) -> Result<Self, Ignored> {
        validate(pod)?;
        let mut volumes = vec![Requirements::default()];
        for volume in &pod.spec.volumes {
            let name = match (&volume.persistent_volume_claim, &volume.ephemeral) {
                (Some(source), _) => source.claim_name.clone(),
                (None, Some(_)) => format!("{}-{}", pod.name(), volume.name).into(),
                (None, None) => continue,
            };
            let places = places_of_claim(cluster, &Key::new(&pod.metadata.namespace, &name))?;
            let pairs = volumes.iter().cartesian_product(&places);
            let mut overlapping =
                pairs.clone().filter(|(a, b)| a.conflict(b, |_| true).is_none()).collect_vec();
            if overlapping.is_empty() {
                overlapping.extend(pairs.take(1));
            }
            let merged = overlapping.into_iter().map(|(a, b)| a.intersection(b));
            volumes = merged.take(MOST_ALTERNATIVES).collect();
        }
        Ok(Self {
            pod,
            request: RequestRules::incoming(cluster.release()).amounts(pod).with_pods(1),
            ports: host_ports(pod, cluster.release()).map(|(_, port)| port.clone()).collect(),
            volumes,
        })
    }

    /// The rules of each attempt, from all of them to the fewest. `has_soft_taints` says whether some
    /// pool has a `PreferNoSchedule` taint.
    pub fn attempts(&self, has_soft_taints: bool) -> Vec<Rules<'a>> {
        let spec = &*self.pod.spec;
        let preferred = spec.affinity.node_affinity.iter().flat_map(|it| &it.preferred);
        let mut preferred = preferred.sorted_by_key(|it| Reverse(it.weight)).rev().collect_vec();
        // The heaviest preference comes last, where it is dropped first.
        let pod_terms = |terms: &'a PodTerms| {
            let soft = terms.preferred.iter().sorted_by_key(|it| Reverse(it.weight)).rev();
            terms.required.iter().chain(soft.map(|it| &it.term)).collect_vec()
        };
        let (attraction, repulsion) = (spec.affinity.attraction(), spec.affinity.repulsion());
        let mut rules = Rules {
            terms: node_terms(&spec.node_selector, spec.affinity.required_nodes()),
            requirements: Requirements::default(),
            spreads: spec.topology_spread_constraints.iter().collect(),
            affinities: pod_terms(attraction),
            anti_affinities: pod_terms(repulsion),
            tolerations: &spec.tolerations,
            waives_soft_taints: false,
        };
        let mut attempts = Vec::new();
        loop {
            let preference =
                preferred.last().into_iter().flat_map(|it| &it.preference.match_expressions);
            rules.requirements = rules.strict().clone().and(preference);
            attempts.push(rules.clone());
            let is_soft =
                |it: &&SpreadConstraint| it.when_unsatisfiable == WhenUnsatisfiable::ScheduleAnyway;
            if rules.terms.len() > 1 {
                rules.terms.remove(0);
            } else if rules.affinities.len() > attraction.required.len() {
                rules.affinities.pop();
            } else if rules.anti_affinities.len() > repulsion.required.len() {
                rules.anti_affinities.pop();
            } else if !preferred.is_empty() {
                preferred.pop();
            } else if let Some(soft) = rules.spreads.iter().position(is_soft) {
                rules.spreads.swap_remove(soft);
            } else if has_soft_taints && !rules.waives_soft_taints {
                rules.waives_soft_taints = true;
            } else {
                return attempts;
            }
        }
    }
}

fn validate(pod: &Pod) -> Result<(), Ignored> {
    let spec = &*pod.spec;
    let terms = spec.affinity.required_nodes().map_or(&[][..], |it| &it.node_selector_terms);
    let selector = spec
        .node_selector
        .iter()
        .map(|(key, value)| Requirement::new(key, Operator::In, [value.clone()]));
    for rule in selector.chain(terms.iter().flat_map(|it| it.match_expressions.iter().cloned())) {
        let is_known = |value: &Text| ["on-demand", "spot", "reserved"].contains(&value.as_str());
        if rule.key == *keys::NODE_POOL && rule.operator == Operator::DoesNotExist {
            return Err(Ignored::OptedOut);
        } else if keys::is_restricted(&rule.key) {
            return Err(Ignored::RestrictedLabel(rule.key));
        } else if rule.key == *keys::CAPACITY_TYPE
            && rule.operator == Operator::In
            && !rule.values.iter().any(is_known)
        {
            return Err(Ignored::CapacityType(rule.values));
        }
    }
    if terms.iter().any(|it| !it.match_fields.is_empty()) {
        return Err(Ignored::MatchFields);
    }
    if spec.resource_claims.is_empty() { Ok(()) } else { Err(Ignored::Devices) }
}

/// Where the claim's volume is or can be made. Never empty.
fn places_of_claim(cluster: &Cluster, key: &Key) -> Result<Vec<Requirements>, Ignored> {
    let invalid = || Ignored::Claim(key.name.clone());
    let absent = |kind| {
        if cluster.gap(kind).is_some() || cluster.may_lack(kind) {
            Ignored::Unread(kind)
        } else {
            invalid()
        }
    };
    let claim = cluster
        .get::<PersistentVolumeClaim>(key)
        .ok_or_else(|| absent(Kind::PersistentVolumeClaim))?;
    if claim.metadata.is_terminating() || claim.status.phase == StoragePhase::Lost {
        return Err(invalid());
    }
    let places = if let Some(name) = claim.spec.volume_name.if_set() {
        let volume = cluster
            .named::<PersistentVolume>(name)
            .ok_or_else(|| absent(Kind::PersistentVolume))?;
        if volume.metadata.is_terminating() || !claim.is_bound() {
            return Err(invalid());
        }
        // Karpenter takes a disk on one host to be replaceable.
        let is_local = volume.spec.local.is_some() || volume.spec.host_path.is_some();
        let terms = volume.required_affinity().into_iter().flat_map(|it| &it.node_selector_terms);
        let place = |rules: &[Requirement]| {
            Requirements::default()
                .and(rules.iter().filter(|it| !is_local || it.key != *labels::HOSTNAME))
        };
        terms
            .filter(|it| !it.match_expressions.is_empty())
            .map(|it| place(&it.match_expressions))
            .collect_vec()
    } else {
        let name =
            claim.spec.storage_class_name.as_ref().and_then(Text::if_set).ok_or_else(invalid)?;
        let class =
            cluster.named::<StorageClass>(name).ok_or_else(|| absent(Kind::StorageClass))?;
        if class.volume_binding_mode == BindingMode::Immediate {
            return Err(invalid());
        }
        let terms = class.allowed_topologies.iter().map(|term| {
            let rules = term.match_label_expressions.iter();
            rules.map(|it| Requirement::new(&it.key, Operator::In, it.values.clone())).collect_vec()
        });
        terms.filter(|it| !it.is_empty()).map(|it| Requirements::default().and(&it)).collect_vec()
    };
    Ok(if places.is_empty() { vec![Requirements::default()] } else { places })
}
