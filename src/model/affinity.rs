//! Where a pod asks to be, relative to nodes and other pods.

use super::{LabelSelector, NodeSelector, NodeSelectorTerm, Shared, Text};

api_enums! {
    pub enum WhenUnsatisfiable { #[serde(rename = "")] Unset, DoNotSchedule, ScheduleAnyway }
    pub enum InclusionPolicy { Honor, Ignore }
}

api_structs! {
    pub struct Affinity {
        node_affinity: Option<NodeAffinity>,
        pod_affinity: Option<Shared<PodTerms>>,
        pod_anti_affinity: Option<Shared<PodTerms>>,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<PreferredNodes>,
    }

    pub struct PreferredNodes {
        weight: i32,
        preference: NodeSelectorTerm,
    }

    pub struct PodTerms {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<WeightedPodTerm>,
    }

    pub struct WeightedPodTerm {
        weight: i32,
        #[serde(rename = "podAffinityTerm")]
        term: PodTerm,
    }

    pub struct PodTerm {
        topology_key: Text as Key,
        label_selector: Option<LabelSelector>,
        namespaces: Vec<Text>,
        namespace_selector: Option<LabelSelector>,
        match_label_keys: Vec<Text> as Key,
        mismatch_label_keys: Vec<Text> as Key,
    }

    pub struct SpreadConstraint {
        max_skew: i32,
        topology_key: Text as Key,
        when_unsatisfiable: WhenUnsatisfiable,
        label_selector: Option<LabelSelector>,
        min_domains: Option<i32>,
        node_affinity_policy: Option<InclusionPolicy>,
        node_taints_policy: Option<InclusionPolicy>,
        match_label_keys: Vec<Text> as Key,
    }
}

static NO_TERMS: PodTerms = PodTerms { required: Vec::new(), preferred: Vec::new() };

impl Affinity {
    pub fn required_nodes(&self) -> Option<&NodeSelector> {
        self.node_affinity.as_ref()?.required.as_ref()
    }

    pub fn attraction(&self) -> &PodTerms {
        self.pod_affinity.as_deref().unwrap_or(&NO_TERMS)
    }

    pub fn repulsion(&self) -> &PodTerms {
        self.pod_anti_affinity.as_deref().unwrap_or(&NO_TERMS)
    }

    /// Required and preferred, of affinity and of anti-affinity.
    pub fn pod_terms(&self) -> impl Iterator<Item = &PodTerm> {
        let sides = [self.attraction(), self.repulsion()].into_iter();
        sides.flat_map(|side| side.required.iter().chain(side.preferred.iter().map(|it| &it.term)))
    }

    pub fn pod_selectors(&self) -> impl Iterator<Item = &LabelSelector> {
        self.pod_terms().filter_map(|term| term.label_selector.as_ref())
    }

    /// Whether a term can tell one replica from another.
    pub fn reads_ordinals(&self) -> bool {
        self.pod_selectors().any(LabelSelector::reads_ordinals)
    }

    pub fn has_pod_terms(&self) -> bool {
        *self.attraction() != NO_TERMS || *self.repulsion() != NO_TERMS
    }
}
