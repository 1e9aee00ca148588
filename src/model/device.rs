//! Dynamic resource allocation: devices, and the claims on them.
//!
//! The types read `resource.k8s.io/v1`, and the beta versions, which nest a few fields differently.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de::IgnoredAny};

use super::{
    Key, Map, Meta, NodeSelector, Pod, Quantity, Redact, Redactor, Shared, Taint, Text, TextClass,
    Time, Toleration, Truth,
};

api_enums! {
    pub enum AllocationMode { #[serde(alias = "")] ExactCount, All }
}

/// The value of a field whose feature is not modelled. An API server keeps it only while the gate is on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Unread {}

impl<'de> Deserialize<'de> for Unread {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(input).map(|_| Self {})
    }
}

impl Redact for Unread {
    fn redact(&mut self, _: Option<TextClass>, _: &mut dyn Redactor) {}
}

// What there is
api_structs! {
    pub struct DeviceClass {
        metadata: Meta,
        spec: DeviceClassSpec,
    }

    pub struct DeviceClassSpec {
        selectors: Vec<DeviceSelector>,
        extended_resource_name: Text as Key,
    }

    pub struct DeviceSelector {
        cel: CelSelector,
    }

    pub struct CelSelector {
        expression: Text as Cel,
    }

    pub struct ResourceSlice {
        metadata: Meta,
        spec: SliceSpec,
    }

    pub struct SliceSpec {
        driver: Text,
        pool: PoolRef,
        node_name: Text,
        node_selector: Option<Shared<NodeSelector>>,
        all_nodes: bool,
        per_device_node_selection: bool,
        // Nodes of one type list the same devices, unless the driver gives each an identifier.
        devices: Shared<Vec<Device>>,
        shared_counters: Vec<CounterSet>,
        skip_node_operations: Option<Unread>,
    }

    pub struct PoolRef {
        name: Text,
        generation: i64,
        resource_slice_count: i64,
    }

    pub struct Device {
        name: Text,
        // Where v1beta1 keeps everything but the name.
        basic: Option<Box<Device>>,
        attributes: Shared<Map<Attribute>>,
        capacity: Shared<Map<Capacity>>,
        consumes_counters: Vec<CounterUse>,
        node_name: Text,
        node_selector: Option<Shared<NodeSelector>>,
        all_nodes: bool,
        taints: Vec<Taint>,
        binds_to_node: bool,
        binding_conditions: Vec<Text>,
        binding_failure_conditions: Vec<Text>,
        allow_multiple_allocations: bool,
        node_allocatable_resources: Option<Unread>,
        node_allocatable_resource_mappings: Option<Unread>,
    }

    /// One field is set.
    pub struct Attribute {
        int: Option<i64>,
        bool: Option<bool>,
        string: Option<Text> as Key,
        version: Option<Text> as Public,
        ints: Option<Shared<Vec<i64>>>,
        bools: Option<Shared<Vec<bool>>>,
        strings: Option<Shared<Vec<Text>>> as Key,
        versions: Option<Shared<Vec<Text>>> as Public,
    }

    pub struct Capacity {
        value: Quantity,
        request_policy: Option<Box<RequestPolicy>>,
    }

    pub struct RequestPolicy {
        default: Option<Quantity>,
        valid_values: Vec<Quantity>,
        valid_range: Option<ValidRange>,
    }

    pub struct ValidRange {
        min: Option<Quantity>,
        max: Option<Quantity>,
        step: Option<Quantity>,
    }

    pub struct CounterSet {
        name: Text,
        counters: Shared<Map<Counter>>,
    }

    pub struct CounterUse {
        counter_set: Text,
        counters: Shared<Map<Counter>>,
        compatibility_groups: Option<Unread>,
    }

    pub struct Counter {
        value: Quantity,
    }

    pub struct DeviceTaintRule {
        metadata: Meta,
        spec: TaintRuleSpec,
    }

    pub struct TaintRuleSpec {
        device_selector: Option<TaintSelector>,
        taint: Taint,
    }

    pub struct TaintSelector {
        driver: Text,
        pool: Text,
        device: Text,
    }
}

// What is asked for
api_structs! {
    pub struct ResourceClaim {
        metadata: Meta,
        spec: ResourceClaimSpec,
        status: ResourceClaimStatus,
    }

    pub struct ResourceClaimSpec {
        devices: Shared<DeviceClaim>,
    }

    pub struct ResourceClaimTemplate {
        metadata: Meta,
        spec: ClaimTemplateSpec,
    }

    pub struct ClaimTemplateSpec {
        spec: ResourceClaimSpec,
    }

    pub struct DeviceClaim {
        requests: Vec<DeviceRequest>,
        constraints: Vec<DeviceConstraint>,
    }

    /// A request, its `exactly`, or one of its `firstAvailable`: see [`DeviceRequest::alternatives`].
    pub struct DeviceRequest {
        name: Text,
        exactly: Option<Box<DeviceRequest>>,
        first_available: Vec<DeviceRequest>,
        device_class_name: Text,
        selectors: Vec<DeviceSelector>,
        allocation_mode: AllocationMode,
        count: i64,
        admin_access: bool,
        tolerations: Vec<Toleration>,
        capacity: CapacityRequests,
        derived_attributes: Option<Unread>,
    }

    pub struct CapacityRequests {
        requests: Map<Quantity>,
    }

    pub struct DeviceConstraint {
        requests: Vec<Text>,
        match_attribute: Text as Key,
        distinct_attribute: Text as Key,
    }
}

// What was given
api_structs! {
    pub struct ResourceClaimStatus {
        allocation: Option<Allocation>,
        reserved_for: Vec<Consumer>,
        devices: Vec<DeviceStatus>,
    }

    pub struct Allocation {
        devices: AllocatedDevices,
        node_selector: Option<NodeSelector>,
        allocation_timestamp: Option<Time>,
    }

    pub struct AllocatedDevices {
        results: Vec<AllocatedDevice>,
    }

    pub struct AllocatedDevice {
        request: Text,
        driver: Text,
        pool: Text,
        device: Text,
        admin_access: bool,
        binding_conditions: Vec<Text>,
        binding_failure_conditions: Vec<Text>,
        #[serde(rename = "shareID")]
        share_id: Text,
        consumed_capacity: Map<Quantity>,
    }

    pub struct Consumer {
        resource: Text as ApiName,
        name: Text,
        uid: Text,
    }

    pub struct DeviceStatus {
        driver: Text,
        pool: Text,
        device: Text,
        conditions: Vec<DeviceCondition>,
    }

    pub struct DeviceCondition {
        #[serde(rename = "type")]
        kind: Text,
        status: Truth,
    }
}

impl Device {
    /// The device's own fields, wherever its API version keeps them. Read the name from `self`.
    pub fn details(&self) -> &Self {
        self.basic.as_deref().unwrap_or(self)
    }
}

/// `domain/id`. A device may leave out the domain where that is its driver's.
pub struct QualifiedName {
    pub whole: Text,
    pub domain: Text,
    pub id: Text,
}

impl QualifiedName {
    pub fn new(whole: &Text) -> Self {
        let (domain, id) = whole.split_once('/').unwrap_or(("", whole));
        Self { whole: whole.clone(), domain: domain.into(), id: id.into() }
    }

    pub fn find<'a, V>(&self, values: &'a Map<V>, driver: &Text) -> Option<&'a V> {
        values.get(&self.whole).or_else(|| values.get(&self.id).filter(|_| self.domain == *driver))
    }
}

impl SliceSpec {
    /// Whether the slice offers `device` to the node.
    pub fn offers(&self, device: &Device, node: &Meta) -> bool {
        if self.per_device_node_selection {
            let device = device.details();
            selects(&device.node_name, device.all_nodes, device.node_selector.as_deref(), node)
        } else {
            selects(&self.node_name, self.all_nodes, self.node_selector.as_deref(), node)
        }
    }

    pub fn reaches(&self, node: &Meta) -> bool {
        if self.per_device_node_selection {
            self.devices.iter().any(|device| self.offers(device, node))
        } else {
            selects(&self.node_name, self.all_nodes, self.node_selector.as_deref(), node)
        }
    }
}

impl Allocation {
    pub fn is_available_on(&self, node: &Meta) -> bool {
        selects(&Text::EMPTY, self.node_selector.is_none(), self.node_selector.as_ref(), node)
    }
}

/// The API server has validated these selectors, so they need no matcher.
fn selects(name: &Text, all_nodes: bool, selector: Option<&NodeSelector>, node: &Meta) -> bool {
    let mut terms = selector.iter().flat_map(|selector| &selector.node_selector_terms);
    match name.if_set() {
        Some(name) => *name == node.name,
        None if all_nodes => true,
        None => terms.any(|term| {
            !term.is_empty() && term.misses(Some(&node.name), &node.labels).next().is_none()
        }),
    }
}

impl ResourceClaim {
    /// Marks the claim that the scheduler makes for a pod's extended resources.
    pub const EXTENDED_ANNOTATION: &str = "resource.kubernetes.io/extended-resource-claim";

    pub fn results(&self) -> &[AllocatedDevice] {
        self.status.allocation.as_ref().map_or(&[], |allocation| &allocation.devices.results)
    }

    pub fn is_owned_by(&self, pod: &Pod) -> bool {
        self.metadata.controller().is_some_and(|owner| is_pod(&owner.name, &owner.uid, pod))
    }

    pub fn is_extended_claim_of(&self, pod: &Pod) -> bool {
        self.is_owned_by(pod) && self.metadata.annotation(Self::EXTENDED_ANNOTATION) == Some("true")
    }
}

impl Consumer {
    pub fn is(&self, pod: &Pod) -> bool {
        is_pod(&self.name, &self.uid, pod)
    }
}

/// A manifest may give no UIDs, and then the name decides.
fn is_pod(name: &Text, uid: &Text, pod: &Pod) -> bool {
    match (uid.if_set(), pod.metadata.uid.if_set()) {
        (Some(wanted), Some(own)) => wanted == own,
        _ => *name == pod.metadata.name,
    }
}

impl DeviceRequest {
    /// The ways to meet the request, in order of preference. None for a type that is newer.
    pub fn alternatives(&self) -> &[Self] {
        match &self.exactly {
            Some(exactly) => std::slice::from_ref(exactly),
            None if self.device_class_name.is_empty() => &self.first_available,
            None => std::slice::from_ref(self),
        }
    }

    /// `count`, with the API server's default.
    pub fn exact_count(&self) -> i64 {
        self.count.max(1)
    }
}

impl Attribute {
    pub fn is_list(&self) -> bool {
        matches!(self, Self { int: None, bool: None, string: None, version: None, .. })
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { int: Some(number), .. } => number.fmt(out),
            Self { bool: Some(truth), .. } => truth.fmt(out),
            Self { string: Some(text), .. } => write!(out, "\"{text}\""),
            Self { version: Some(text), .. } => text.fmt(out),
            _ => out.write_str("a list"),
        }
    }
}

impl Pod {
    /// The ResourceClaims that the pod names, and those made for it from templates so far.
    pub(crate) fn device_claim_keys(&self) -> impl Iterator<Item = Key> {
        let entries = self.spec.resource_claims.iter().chain(&self.status.resource_claim_statuses);
        let names = entries.filter_map(|entry| entry.resource_claim_name.if_set());
        names.map(|name| Key::new(&self.metadata.namespace, name))
    }
}
