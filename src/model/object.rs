//! The kinds that whynode reads, one row each.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    Event, Key, Lease, Meta, Node, Owner, Pod, admission::*, device::*, storage::*, workload::*,
};

/// A type that is exactly one kind.
pub trait Typed: Sized {
    const KIND: Kind;
    fn of(object: &Object) -> Option<&Arc<Self>>;
}

macro_rules! kinds {
    (typed { $($typed:ident: $typed_row:tt,)* } workloads { $($workload:ident: $workload_row:tt,)* }) => {
        kinds!(all $($typed($typed): $typed_row,)* $($workload(Workload): $workload_row,)*);

        $(impl Typed for $typed {
            const KIND: Kind = Kind::$typed;

            fn of(object: &Object) -> Option<&Arc<Self>> {
                if let Object::$typed(it) = object { Some(it) } else { None }
            }
        }

        impl From<$typed> for Object {
            fn from(it: $typed) -> Self {
                Self::$typed(Arc::new(it))
            }
        })*

        impl Object {
            pub fn workload(&self) -> Option<&Arc<Workload>> {
                if let $(Self::$workload(it))|* = self { Some(it) } else { None }
            }
        }
    };
    (all $($kind:ident($data:ty): ($name:literal, $api:literal, $plural:literal, $scope:ident),)*) => {
        /// A kind of Kubernetes object.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Kind { $(#[doc = concat!("`", $api, "` ", $name, ".")] #[serde(rename = $name)] $kind,)* }

        /// Any object. It serializes with its `kind`, and without its `apiVersion`.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize)]
        #[serde(tag = "kind")]
        pub enum Object { $(#[serde(rename = $name)] $kind(Arc<$data>),)* }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

            /// The API's name for the kind, its API version, its resource and its scope.
            fn row(self) -> (&'static str, &'static str, &'static str, Scope) {
                match self { $(Self::$kind => ($name, $api, $plural, Scope::$scope),)* }
            }
        }

        impl Object {
            pub fn decode<'de, D: Deserializer<'de>>(kind: Kind, input: D) -> Result<Self, D::Error> {
                match kind { $(Kind::$kind => Arc::deserialize(input).map(Self::$kind),)* }
            }

            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind,)* }
            }

            pub fn meta(&self) -> &Meta {
                match self { $(Self::$kind(it) => &it.metadata,)* }
            }

            pub fn meta_mut(&mut self) -> &mut Meta {
                match self { $(Self::$kind(it) => &mut Arc::make_mut(it).metadata,)* }
            }
        }
    };
}

#[derive(PartialEq)]
enum Scope {
    Global,
    Namespaced,
}

kinds! {
    typed {
        Node: ("Node", "v1", "nodes", Global),
        Pod: ("Pod", "v1", "pods", Namespaced),
        Namespace: ("Namespace", "v1", "namespaces", Global),
        Service: ("Service", "v1", "services", Namespaced),
        ReplicationController: ("ReplicationController", "v1", "replicationcontrollers", Namespaced),
        PodDisruptionBudget: ("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", Namespaced),
        PersistentVolume: ("PersistentVolume", "v1", "persistentvolumes", Global),
        PersistentVolumeClaim: ("PersistentVolumeClaim", "v1", "persistentvolumeclaims", Namespaced),
        StorageClass: ("StorageClass", "storage.k8s.io/v1", "storageclasses", Global),
        CsiNode: ("CSINode", "storage.k8s.io/v1", "csinodes", Global),
        CsiDriver: ("CSIDriver", "storage.k8s.io/v1", "csidrivers", Global),
        CsiStorageCapacity: ("CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", Namespaced),
        VolumeAttachment: ("VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", Global),
        DeviceClass: ("DeviceClass", "resource.k8s.io/v1", "deviceclasses", Global),
        ResourceSlice: ("ResourceSlice", "resource.k8s.io/v1", "resourceslices", Global),
        ResourceClaim: ("ResourceClaim", "resource.k8s.io/v1", "resourceclaims", Namespaced),
        ResourceClaimTemplate: ("ResourceClaimTemplate", "resource.k8s.io/v1", "resourceclaimtemplates", Namespaced),
        DeviceTaintRule: ("DeviceTaintRule", "resource.k8s.io/v1beta2", "devicetaintrules", Global),
        PriorityClass: ("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", Global),
        RuntimeClass: ("RuntimeClass", "node.k8s.io/v1", "runtimeclasses", Global),
        LimitRange: ("LimitRange", "v1", "limitranges", Namespaced),
        Event: ("Event", "v1", "events", Namespaced),
        Lease: ("Lease", "coordination.k8s.io/v1", "leases", Namespaced),
    }
    workloads {
        ReplicaSet: ("ReplicaSet", "apps/v1", "replicasets", Namespaced),
        StatefulSet: ("StatefulSet", "apps/v1", "statefulsets", Namespaced),
        Deployment: ("Deployment", "apps/v1", "deployments", Namespaced),
        DaemonSet: ("DaemonSet", "apps/v1", "daemonsets", Namespaced),
        Job: ("Job", "batch/v1", "jobs", Namespaced),
        CronJob: ("CronJob", "batch/v1", "cronjobs", Namespaced),
    }
}

impl Kind {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    pub(crate) fn in_group(group: &str, name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name && kind.group() == group)
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().0
    }

    pub(crate) fn api_version(self) -> &'static str {
        self.row().1
    }

    /// Empty for the core group.
    pub(crate) fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub(crate) fn plural(self) -> &'static str {
        self.row().2
    }

    pub(crate) fn is_namespaced(self) -> bool {
        self.row().3 == Scope::Namespaced
    }
}

impl Owner {
    /// Empty for the core group. A hand-written reference with no version means the built-in kind.
    pub fn group(&self) -> &str {
        match (self.api_version.split_once('/'), Kind::named(&self.kind)) {
            (Some((group, _)), _) => group,
            (None, Some(kind)) if self.api_version.is_empty() => kind.group(),
            (None, _) => "",
        }
    }

    /// Whether the owner is of this kind, and not of a namesake in another API group.
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind.name() && self.group() == kind.group()
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(self.name())
    }
}

impl Object {
    pub fn key(&self) -> Key {
        self.meta().key()
    }
}
