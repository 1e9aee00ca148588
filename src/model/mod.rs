//! The parts of Kubernetes objects that scheduling depends on, compact and immutable.
//!
//! The types keep the API's own field names and shapes, so one definition reads a cluster, writes
//! a snapshot and shows a pod's YAML. A field that is not declared here is never kept: that is how
//! environments, command lines and Secrets stay out.

/// Declares structs that are camelCase on the wire, and whose absent or null field is its default.
macro_rules! wire_structs {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident { $($(#[$on_field:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase", expecting = "a mapping")]
        $(#[$attribute])*
        $visibility struct $name {$(
            $(#[$on_field])*
            #[serde(default, deserialize_with = "crate::model::or_default", skip_serializing_if = "crate::model::is_default")]
            pub(crate) $field: $kind,
        )*}
    )*};
}

/// Declares the structs of API objects. `field: Text as Class` tells redaction what a field holds:
/// see [`TextClass`]. Without it the field is redacted as a name.
macro_rules! api_structs {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $($(#[$on_field:meta])* $field:ident: $kind:ty $(as $class:ident $(($parts:expr))?)?,)*
    })*) => {$(
        wire_structs! { $(#[$attribute])* $visibility struct $name { $($(#[$on_field])* $field: $kind,)* } }

        impl $crate::model::Redact for $name {
            fn redact(&mut self, outer: Option<$crate::model::TextClass>, redactor: &mut dyn $crate::model::Redactor) {
                $($crate::model::Redact::redact(
                    &mut self.$field,
                    outer $(.or(Some($crate::model::TextClass::$class $(($parts))?)))?,
                    redactor,
                );)*
            }
        }
    )*};
}

/// Declares API enums. The first value stands for an absent one, and a newer value is `Other`.
macro_rules! api_enums {
    ($($(#[$attribute:meta])* pub enum $name:ident { $($(#[$on_value:meta])* $value:ident),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, strum::Display)]
        $(#[$attribute])*
        pub enum $name { #[default] $($(#[$on_value])* $value,)* #[serde(other)] Other }

        impl $crate::model::Redact for $name {
            fn redact(&mut self, _: Option<$crate::model::TextClass>, _: &mut dyn $crate::model::Redactor) {}
        }
    )*};
}

pub mod admission;
mod affinity;
pub mod autoscaler_flags;
pub mod autoscaler_status;
pub mod catalogue;
mod caveat;
pub mod device;
mod event;
mod footprint;
pub mod gang;
pub mod karpenter;
pub mod kueue;
pub mod labels;
mod map;
mod match_label_keys;
mod meta;
mod node;
mod node_rule;
mod object;
mod pod;
mod pod_spec;
mod quantity;
pub mod quota;
mod redaction;
mod resources;
mod row;
mod selector;
pub mod storage;
mod taint;
mod template_hash;
mod text;
mod unknown_fields;
pub mod well_known;
pub mod workload;
pub mod yaml_limits;

pub(crate) use self::pod::WirePod;
pub use self::{
    affinity::{
        Affinity, InclusionPolicy, NodeAffinity, PodTerm, PodTerms, PreferredNodes,
        SpreadConstraint, WeightedPodTerm, WhenUnsatisfiable,
    },
    caveat::{Caveat, CaveatCode},
    event::{Event, Lease, Subject},
    footprint::{Footprint, RequestRules, host_ports},
    map::{Labels, Map},
    meta::{Key, Meta, Owner, Time},
    node::{Image, Node, NodeCondition, NodeConditionKind, NodeSpec, NodeStatus, SystemInfo},
    node_rule::NodeRule,
    object::{Kind, Object, Typed},
    pod::{
        Condition, ConditionKind, ContainerState, ContainerStatus, Pod, PodPhase, PodStatus, Truth,
        Waiting,
    },
    pod_spec::{Container, PodResourceClaim, PodSpec, Port, PreemptionPolicy, Protocol},
    quantity::Quantity,
    redaction::{Redact, Redactor, TextClass},
    resources::{Amounts, Requirements, Resource, ResourceList, is_extended_resource},
    row::{Row, Served},
    selector::{
        Anchor, LabelSelector, NodeMatcher, NodeSelector, NodeSelectorTerm, Operator, Requirement,
        SelectorError,
    },
    taint::{Effect, Taint, Toleration, TolerationOperator},
    text::{Shared, Text, edit},
};

pub(crate) use wire_structs;

pub(crate) fn or_default<'de, T, D>(input: D) -> Result<T, D::Error>
where
    T: Default + serde::Deserialize<'de>,
    D: serde::Deserializer<'de>,
{
    <Option<T> as serde::Deserialize>::deserialize(input).map(Option::unwrap_or_default)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
