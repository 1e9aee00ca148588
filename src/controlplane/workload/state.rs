//! One workload as its controller sees it: what it asks for, and the pods that it has.

use std::sync::Arc;

use crate::{
    cluster::Controller,
    controlplane::admission::uid_for,
    model::{
        Key, Kind, Meta, Object, Owner, Pod, PodSpec, PodStatus, Shared, Text, WirePod, edit,
        labels,
        workload::{PodTemplate, WorkloadSpec, WorkloadStatus},
    },
};

pub const TEMPLATE_HASH: &str = labels::REVISIONS[0];
pub const REVISION_HASH: &str = labels::REVISIONS[1];
/// The labels that the API server adds to a Job's template, each also under `batch.kubernetes.io/`.
pub const JOB_LABELS: [&str; 2] = ["job-name", "controller-uid"];

/// What tells one of a workload's pods from the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodId {
    /// An ordinal, a completion index, or just a count.
    Index(usize),
    Node(Text),
}

/// How a pod template compares with the one that the cluster has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateChange {
    /// The cluster has no such workload.
    New,
    Same,
    Changed,
    /// The same in what whynode keeps, and there is no hash of the rest. It counts as changed.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct WorkloadState {
    pub controller: Controller,
    /// A CronJob's is that of its Jobs.
    pub spec: WorkloadSpec,
    pub status: WorkloadStatus,
    pub change: TemplateChange,
    /// What its pods have in common, before admission. Its name is the stem of theirs.
    pub prototype: Pod,
    /// The pods of its template, and the pods that a rollout replaces, in name order.
    pub current: Vec<Arc<Pod>>,
    pub outdated: Vec<Arc<Pod>>,
    /// What the cluster must hold for its pods: itself, and a ReplicaSet or a Job in between.
    pub objects: Vec<Object>,
}

impl WorkloadState {
    pub fn new(controller: Controller, uid: &Text, spec: WorkloadSpec) -> Self {
        let template = &spec.template;
        let metadata = Meta {
            name: controller.key.name.clone(),
            namespace: controller.key.namespace.clone(),
            labels: template.metadata.labels.clone(),
            annotations: template.metadata.annotations.clone(),
            owner_references: owned_by(&controller, uid),
            ..Meta::default()
        };
        let pod = WirePod { metadata, spec: template.spec.clone(), status: PodStatus::default() };
        Self {
            controller,
            spec,
            status: WorkloadStatus::default(),
            change: TemplateChange::New,
            prototype: pod.into(),
            current: Vec::new(),
            outdated: Vec::new(),
            objects: Vec::new(),
        }
    }

    pub fn key_of(&self, id: &PodId) -> Key {
        let Meta { name, namespace, .. } = &self.prototype.metadata;
        let name = match id {
            PodId::Index(0) if self.controller.is(Kind::Pod) => name.clone(),
            PodId::Index(index) => format!("{name}-{index}").into(),
            PodId::Node(node) => format!("{name}-{node}").into(),
        };
        Key::new(namespace, &name)
    }

    /// All of the pods are current if the template is the same, and otherwise none.
    pub fn sort_by_change(&mut self, pods: &[Arc<Pod>]) {
        match self.change {
            TemplateChange::Same => self.current = pods.to_vec(),
            _ => self.outdated = pods.to_vec(),
        }
    }

    /// Labels new pods with the revision of the current ones, or else with a new one.
    pub fn label_revision(&mut self) {
        let known = self.current.iter().find_map(|pod| pod.label(REVISION_HASH));
        let revision = known.map_or_else(|| self.new_revision(), Text::from);
        set_label(&mut self.prototype.metadata, REVISION_HASH, &revision);
    }

    /// Stands in for the controller's hash, which is taken over Go's own rendering of the template.
    pub fn new_revision(&self) -> Text {
        // A template that cannot be compared gets a new revision, even if it reads the same.
        let is_unknown = self.change == TemplateChange::Unknown;
        let json = serde_json::to_string(&(&self.spec.template, is_unknown)).unwrap_or_default();
        format!("{:.8}", sha1_smol::Sha1::from(json).digest().to_string()).into()
    }

    /// The metadata of a new object between the workload and its pods.
    pub fn child(&self, kind: Kind, suffix: &str) -> Meta {
        let pod = &self.prototype.metadata;
        let name = Text::from(format!("{}-{suffix}", pod.name));
        Meta {
            uid: uid_for(kind.name(), &pod.namespace, &name),
            name,
            namespace: pod.namespace.clone(),
            owner_references: pod.owner_references.clone(),
            ..Meta::default()
        }
    }

    /// Makes `child` the controller of new pods, which take their names from it.
    pub fn delegate_to(&mut self, child: Object) {
        let pod = &mut self.prototype.metadata;
        pod.name = child.meta().name.clone();
        pod.owner_references =
            owned_by(&Controller::new(child.kind(), child.key()), &child.meta().uid);
        self.objects.push(child);
    }
}

impl TemplateChange {
    /// It makes no difference whether the API server has defaulted either.
    pub fn between(old: &PodTemplate, new: &PodTemplate) -> Self {
        let essence = |template: &PodTemplate| {
            let mut labels = template.metadata.labels.clone();
            edit(&mut labels, |labels| {
                labels.retain(|key, _| {
                    let key = key.strip_prefix("batch.kubernetes.io/").unwrap_or(key);
                    key != TEMPLATE_HASH && !JOB_LABELS.contains(&key)
                });
            });
            let scheduler_name = template.spec.scheduler().into();
            let mut spec = PodSpec { scheduler_name, ..template.spec.clone() };
            spec.volumes.retain(|volume| volume.affects_scheduling());
            (labels, spec)
        };
        match (old.hash, new.hash) {
            _ if essence(old) != essence(new) => Self::Changed,
            (Some(old), Some(new)) if old == new => Self::Same,
            (Some(_), Some(_)) => Self::Changed,
            _ => Self::Unknown,
        }
    }
}

/// The spec that makes an object's pods. For a CronJob it is that of its Jobs.
pub fn spec_of(object: &Object) -> WorkloadSpec {
    match (object, object.workload()) {
        (_, Some(workload)) => {
            let mut spec = workload.spec.job_template.as_deref().unwrap_or(workload).spec.clone();
            spec.suspend |= workload.spec.suspend;
            spec
        }
        (Object::ReplicationController(it), _) => WorkloadSpec {
            replicas: it.spec.replicas,
            template: it.spec.template.clone(),
            ..WorkloadSpec::default()
        },
        _ => WorkloadSpec::default(),
    }
}

pub fn set_label(meta: &mut Meta, key: &str, value: &str) {
    edit(&mut meta.labels, |labels| labels.insert(key.into(), value.into()));
}

fn owned_by(owner: &Controller, uid: &Text) -> Shared<Vec<Owner>> {
    // Only the group of a custom kind is ever read.
    let custom = || format!("{}/v1", owner.group).into();
    Shared::new(vec![Owner {
        api_version: owner.known_kind().map_or_else(custom, |kind| kind.api_version().into()),
        kind: owner.kind.clone(),
        name: owner.key.name.clone(),
        uid: uid.clone(),
        controller: true,
    }])
}
