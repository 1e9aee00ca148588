//! The kinds that whynode reads, one row each. CONTRIBUTING.md says how to add one.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{
    Key, Meta, Owner, Redact, Redactor, Row, Served, TextClass,
    gang::{COSCHEDULING_GROUP, VOLCANO_GROUP},
    kueue::{ADMISSION_GATED_BY, POD_GROUP_NAME, POD_GROUP_TOTAL_COUNT},
    storage::{BIND_COMPLETED, PROVISIONER},
    workload::Workload,
};

/// A type that is exactly one kind.
pub trait Typed: Sized {
    const KIND: Kind;
    fn of(object: &Object) -> Option<&Arc<Self>>;
}

macro_rules! kinds {
    (typed { $($module:ident::$typed:ident: $typed_row:expr,)* } workloads { $($workload:ident: $workload_row:expr,)* }) => {
        kinds!(all $($typed(super::$module::$typed): $typed_row,)* $($workload(Workload): $workload_row,)*);

        $(impl Typed for super::$module::$typed {
            const KIND: Kind = Kind::$typed;

            fn of(object: &Object) -> Option<&Arc<Self>> {
                if let Object::$typed(it) = object { Some(it) } else { None }
            }
        }

        impl From<super::$module::$typed> for Object {
            fn from(it: super::$module::$typed) -> Self {
                Self::$typed(Arc::new(it))
            }
        })*

        impl Object {
            pub fn workload(&self) -> Option<&Arc<Workload>> {
                if let $(Self::$workload(it))|* = self { Some(it) } else { None }
            }

            pub fn workload_mut(&mut self) -> Option<&mut Workload> {
                if let $(Self::$workload(it))|* = self { Some(Arc::make_mut(it)) } else { None }
            }
        }
    };
    (all $($kind:ident($data:ty): $row:expr,)*) => {
        /// A kind of Kubernetes object: an API group and a name in it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Kind { $(#[doc = concat!("A ", stringify!($kind), ".")] $kind,)* }

        /// Any object.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Object { $($kind(Arc<$data>),)* }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

            pub(crate) fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$($row),*];
                &ROWS[self as usize]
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

            pub(crate) fn redacted(&self, redactor: &mut dyn Redactor) -> Self {
                let mut copy = self.clone();
                match &mut copy { $(Self::$kind(it) => Arc::make_mut(it).redact(None, redactor),)* }
                copy
            }
        }

        /// With its `kind` and `apiVersion`.
        impl Serialize for Object {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                let (kind, api_version) = (self.kind().name(), self.kind().api_version());
                match self { $(Self::$kind(fields) => Tagged { kind, api_version, fields }.serialize(out),)* }
            }
        }
    };
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tagged<T> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    fields: T,
}

const KUEUE: &[&str] = &["kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"];
/// A field selector has no "or", so it names the frequent events that explain nothing.
const TELLING_EVENTS: &str = "reason!=Pulling,reason!=Pulled,reason!=Created,\
    reason!=Started,reason!=Killing,reason!=BackOff,reason!=Unhealthy,reason!=SuccessfulCreate,\
    reason!=SuccessfulDelete,reason!=ScalingReplicaSet,reason!=Completed,reason!=SawCompletedJob,\
    reason!=Starting,reason!=RegisteredNode,reason!=NodeReady,reason!=NodeAllocatableEnforced,\
    reason!=NodeHasSufficientMemory,reason!=NodeHasSufficientPID,reason!=NodeHasNoDiskPressure";

const DEVICES: &[&str] =
    &["resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1"];

// Where several kinds are in trouble, the first is the one that is shown.
kinds! {
    typed {
        node::Node: Row::cluster("Node", &["v1"], "nodes").short(&["no"])
            .public(&["eks.amazonaws.com/compute-type", "eks.amazonaws.com/fargate-profile", "fargate"]),
        pod::Pod: Row::namespaced("Pod", &["v1"], "pods").short(&["po"]).target().shared()
            .selected("status.phase!=Succeeded"),
        workload::Namespace: Row::cluster("Namespace", &["v1"], "namespaces").short(&["ns"]),
        workload::Service: Row::namespaced("Service", &["v1"], "services").short(&["svc"]),
        workload::ReplicationController: Row::namespaced("ReplicationController", &["v1"], "replicationcontrollers").short(&["rc"]).target(),
        workload::PodDisruptionBudget: Row::namespaced("PodDisruptionBudget", &["policy/v1"], "poddisruptionbudgets").short(&["pdb"]),

        storage::PersistentVolume: Row::cluster("PersistentVolume", &["v1"], "persistentvolumes").short(&["pv"]),
        storage::PersistentVolumeClaim: Row::namespaced("PersistentVolumeClaim", &["v1"], "persistentvolumeclaims").short(&["pvc"])
            .annotations(&[(BIND_COMPLETED, TextClass::Public), (PROVISIONER, TextClass::Name)]),
        storage::StorageClass: Row::cluster("StorageClass", &["storage.k8s.io/v1"], "storageclasses").short(&["sc"]),
        storage::CsiNode: Row::cluster("CSINode", &["storage.k8s.io/v1"], "csinodes"),
        storage::CsiDriver: Row::cluster("CSIDriver", &["storage.k8s.io/v1"], "csidrivers"),
        storage::CsiStorageCapacity: Row::namespaced("CSIStorageCapacity", &["storage.k8s.io/v1"], "csistoragecapacities").shared(),
        storage::VolumeAttachment: Row::cluster("VolumeAttachment", &["storage.k8s.io/v1"], "volumeattachments"),

        device::DeviceClass: Row::cluster("DeviceClass", DEVICES, "deviceclasses").recent(),
        device::ResourceSlice: Row::cluster("ResourceSlice", DEVICES, "resourceslices").recent(),
        device::ResourceClaim: Row::namespaced("ResourceClaim", DEVICES, "resourceclaims").recent().shared(),
        device::ResourceClaimTemplate: Row::namespaced("ResourceClaimTemplate", DEVICES, "resourceclaimtemplates").recent(),
        device::DeviceTaintRule: Row::cluster("DeviceTaintRule", &["resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"], "devicetaintrules").optional(),

        admission::PriorityClass: Row::cluster("PriorityClass", &["scheduling.k8s.io/v1"], "priorityclasses").short(&["pc"])
            .public(&["system-cluster-critical", "system-node-critical"]),
        admission::RuntimeClass: Row::cluster("RuntimeClass", &["node.k8s.io/v1"], "runtimeclasses"),
        admission::LimitRange: Row::namespaced("LimitRange", &["v1"], "limitranges"),
        quota::ResourceQuota: Row::namespaced("ResourceQuota", &["v1"], "resourcequotas").short(&["quota"]),

        kueue::KueueWorkload: Row::namespaced("Workload", KUEUE, "workloads").short(&["wl", "kwl"]).optional().target().shared()
            .public(&["kueue.x-k8s.io/"])
            .annotations(&[(POD_GROUP_NAME, TextClass::Name), (POD_GROUP_TOTAL_COUNT, TextClass::Public), (ADMISSION_GATED_BY, TextClass::Name)]),
        kueue::LocalQueue: Row::namespaced("LocalQueue", KUEUE, "localqueues").optional().shared(),
        kueue::ClusterQueue: Row::cluster("ClusterQueue", KUEUE, "clusterqueues").optional(),
        kueue::ResourceFlavor: Row::cluster("ResourceFlavor", KUEUE, "resourceflavors").optional(),
        kueue::Cohort: Row::cluster("Cohort", KUEUE, "cohorts").optional(),

        gang::PodGroup: Row::namespaced("PodGroup", &["scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1alpha2"], "podgroups").optional(),
        gang::SchedulingWorkload: Row::namespaced("Workload", &["scheduling.k8s.io/v1alpha1"], "workloads").optional(),
        gang::CoschedulingPodGroup: Row::namespaced("PodGroup", &["scheduling.x-k8s.io/v1alpha1"], "podgroups").optional()
            .public(&[COSCHEDULING_GROUP]),
        gang::VolcanoPodGroup: Row::namespaced("PodGroup", &["scheduling.volcano.sh/v1beta1"], "podgroups").optional()
            .annotations(&[(VOLCANO_GROUP, TextClass::Name)]),
        gang::VolcanoQueue: Row::cluster("Queue", &["scheduling.volcano.sh/v1beta1"], "queues").optional(),

        karpenter::NodePool: Row::cluster("NodePool", &["karpenter.sh/v1"], "nodepools").optional().public(super::karpenter::PUBLIC_WORDS)
            .annotations(&[(super::karpenter::DO_NOT_DISRUPT, TextClass::Public)]),
        karpenter::NodeClaim: Row::cluster("NodeClaim", &["karpenter.sh/v1"], "nodeclaims").optional(),
        karpenter::NodeOverlay: Row::cluster("NodeOverlay", &["karpenter.sh/v1alpha1"], "nodeoverlays").optional(),
        karpenter::Ec2NodeClass: Row::cluster("EC2NodeClass", &["karpenter.k8s.aws/v1"], "ec2nodeclasses").optional(),

        autoscaler_status::AutoscalerStatus: Row::namespaced("ConfigMap", &["v1"], "configmaps").inessential()
            .only("kube-system", "cluster-autoscaler-status").in_any_namespace()
            .public(super::autoscaler_status::PUBLIC_WORDS).annotations(super::autoscaler_status::ANNOTATIONS),
        autoscaler_status::ExpanderPriorities: Row::namespaced("ConfigMap", &["v1"], "configmaps").inessential().dropped_by_redaction()
            .only("kube-system", "cluster-autoscaler-priority-expander").in_any_namespace(),

        event::Event: Row::namespaced("Event", &["v1"], "events").inessential().undumped().dropped_by_redaction()
            .selected(TELLING_EVENTS),
        event::Lease: Row::namespaced("Lease", &["coordination.k8s.io/v1"], "leases").inessential().undumped().dropped_by_redaction()
            .only("kube-system", "kube-scheduler"),
    }
    workloads {
        ReplicaSet: Row::namespaced("ReplicaSet", &["apps/v1"], "replicasets").short(&["rs"]).target(),
        StatefulSet: Row::namespaced("StatefulSet", &["apps/v1"], "statefulsets").short(&["sts"]).target(),
        Deployment: Row::namespaced("Deployment", &["apps/v1"], "deployments").short(&["deploy"]).target(),
        DaemonSet: Row::namespaced("DaemonSet", &["apps/v1"], "daemonsets").short(&["ds"]).target(),
        Job: Row::namespaced("Job", &["batch/v1"], "jobs").target(),
        CronJob: Row::namespaced("CronJob", &["batch/v1"], "cronjobs").short(&["cj"]).target(),
    }
}

impl Kind {
    /// The kinds that a name stands for. A ConfigMap's row is told only by the object's own name.
    pub(crate) fn general() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|kind| !kind.row().is_in_any_namespace)
    }

    /// For text that gives no group. Of several kinds with the name, Kubernetes' own wins.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let namesakes = Self::general().filter(|kind| kind.name() == name);
        namesakes.min_by_key(|kind| kind.is_custom())
    }

    pub(crate) fn in_group(group: &str, name: &str) -> Option<Self> {
        Self::general().find(|kind| kind.name() == name && kind.group() == group)
    }

    /// The kind of an object or a reference. A hand-written one may have no `apiVersion`.
    pub(crate) fn of(api_version: &str, name: &str) -> Option<Self> {
        match api_version {
            "" => Self::named(name),
            _ => Self::in_group(group_of(api_version), name),
        }
    }

    /// The kinds that a word stands for in kubectl, such as `deploy` or `podgroups.scheduling.k8s.io`.
    pub(crate) fn spelled(word: &str) -> impl Iterator<Item = Self> {
        let word = word.to_lowercase();
        Self::ALL.iter().copied().filter(move |kind| {
            let (row, (name, suffix)) = (kind.row(), word.split_once('.').unwrap_or((&word, "")));
            let names_version = |api_version: &&str| match api_version.split_once('/') {
                Some((group, version)) => suffix == format!("{version}.{group}"),
                None => suffix.trim_end_matches('.') == *api_version,
            };
            (name == row.resource
                || name.eq_ignore_ascii_case(row.name)
                || row.short_names.contains(&name))
                && (kind.group().starts_with(suffix) || row.api_versions.iter().any(names_version))
        })
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().name
    }

    /// A name that no other kind has: a custom resource's is followed by its group, and a
    /// ConfigMap's by its own name.
    pub(crate) fn unique_name(self) -> String {
        match self.row().only {
            Some((_, name)) if self.row().is_in_any_namespace => format!("{self}/{name}"),
            _ if self.is_custom() => format!("{self}.{}", self.group()),
            _ => self.to_string(),
        }
    }

    /// The preferred one.
    pub(crate) fn api_version(self) -> &'static str {
        self.row().api_versions[0]
    }

    /// Empty for the core group.
    pub(crate) fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    pub(crate) fn plural(self) -> &'static str {
        self.row().resource
    }

    /// As RBAC and kubectl name it: `deployments.apps`.
    pub(crate) fn resource(self) -> String {
        match self.group() {
            "" => self.plural().to_owned(),
            group => format!("{}.{group}", self.plural()),
        }
    }

    pub(crate) fn is_namespaced(self) -> bool {
        self.row().is_namespaced
    }

    pub(crate) fn is_optional(self) -> bool {
        self.row().served == Served::IfInstalled
    }

    /// Whether its group is not one of Kubernetes' own.
    pub(crate) fn is_custom(self) -> bool {
        self.group().contains('.') && !self.group().ends_with(".k8s.io")
    }

    /// Whether whynode reads the object of this kind that has this name.
    pub(crate) fn includes(self, namespace: &str, name: &str) -> bool {
        let row = self.row();
        row.only
            .is_none_or(|only| only.1 == name && (only.0 == namespace || row.is_in_any_namespace))
    }

    /// The kind of the object called `name`.
    pub(crate) fn of_object(api_version: &str, kind: &str, name: &str) -> Option<Self> {
        let is_own = |it: &Self| {
            it.name() == kind && it.group() == group_of(api_version) && it.includes("", name)
        };
        Self::of(api_version, kind).or_else(|| Self::ALL.iter().copied().find(is_own))
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Owner {
    /// Empty for the core group. A hand-written reference with no version means the built-in kind.
    pub fn group(&self) -> &str {
        match self.api_version.as_str() {
            "" => Kind::named(&self.kind).map_or("", Kind::group),
            api_version => group_of(api_version),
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

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.unique_name())
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        let kind = Self::ALL.iter().copied().find(|kind| kind.unique_name() == name);
        kind.ok_or_else(|| D::Error::custom(format!("whynode does not read the kind {name}")))
    }
}

impl Object {
    pub fn key(&self) -> Key {
        self.meta().key()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_row_has_one_group_and_a_name_of_its_own_in_it() {
        assert!(Kind::ALL.iter().map(|kind| kind.unique_name()).all_unique());
        for &kind in Kind::ALL {
            for api_version in kind.row().api_versions {
                let name = kind.row().only.unwrap_or_default().1;
                assert_eq!(Kind::of_object(api_version, kind.name(), name), Some(kind));
            }
            assert!(Kind::spelled(&kind.resource()).contains(&kind));
            assert!(kind.is_optional() || !kind.is_custom(), "{kind} may not be installed");
        }
    }

    #[test]
    fn a_namesake_in_another_group_is_another_kind() {
        assert_eq!(Kind::of("apps/v1beta1", "StatefulSet"), Some(Kind::StatefulSet));
        assert_eq!(Kind::of("", "StatefulSet"), Some(Kind::StatefulSet));
        assert_ne!(Kind::of("apps.kruise.io/v1", "StatefulSet"), Some(Kind::StatefulSet));
        for word in ["sts", "StatefulSet", "statefulsets.apps", "statefulset.v1.apps"] {
            assert!(Kind::spelled(word).contains(&Kind::StatefulSet), "{word}");
        }
        assert!(!Kind::spelled("statefulsets.apps.kruise.io").contains(&Kind::StatefulSet));
    }
}
