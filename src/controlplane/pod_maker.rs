//! Pods as each controller builds them from its template.

use std::sync::Arc;

use itertools::Itertools;

use super::{Claims, admission::with_defaults, renew_claims};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::admission::{Refusal, admit, uid_for},
    model::{
        Effect, Key, Kind, Labels, Meta, NodeRule, Object, Owner, Pod, PodSpec, PodStatus, Shared,
        Text, Toleration, TolerationOperator, WirePod, edit, labels,
        storage::{ClaimSource, PersistentVolumeClaim, Volume},
        workload::{CompletionMode, PodTemplate, Workload, WorkloadSpec},
    },
};

const TEMPLATE_HASH: &str = labels::REVISIONS[0];
const REVISION_HASH: &str = labels::REVISIONS[1];

/// What tells one of a workload's pods from the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// An ordinal, a completion index, or just a count.
    Number(usize),
    Node(Text),
}

/// A workload that has been applied, ready to make pods.
#[derive(Clone, Debug)]
pub struct Maker {
    pub workload: Controller,
    pub spec: WorkloadSpec,
    /// Its pods that applying it leaves alone, and the ones that it replaces, in name order.
    pub current: Vec<Arc<Pod>>,
    pub outdated: Vec<Arc<Pod>>,
    kind: Kind,
    /// What its pods have in common, and the stem of their names.
    model: Pod,
    is_admitted: bool,
}

impl Maker {
    /// Puts the workload in the cluster, with the ReplicaSet or Job that it would make.
    pub fn apply(cluster: &mut Cluster, object: &Object) -> Self {
        let (mut object, kind, key) = (with_defaults(object), object.kind(), object.key());
        let stored = cluster.object(kind, &key).cloned();
        if let Some(stored) = stored.as_ref().filter(|it| !it.meta().uid.is_empty()) {
            object.meta_mut().uid = stored.meta().uid.clone();
        }
        let mut spec = spec_of(&object);
        // Leaving `replicas` out hands it to an autoscaler.
        spec.replicas = spec.replicas.or(stored.as_ref().and_then(|it| spec_of(it).replicas));
        let workload = Controller::new(kind, key);
        let pods = pods_of(cluster, &workload);
        let is_unchanged =
            stored.is_some_and(|it| is_same_template(&spec_of(&it).template, &spec.template));

        let model = match &object {
            Object::Pod(pod) => Pod::clone(pod),
            _ => from_template(&spec.template, kind, object.meta()),
        };
        let (current, outdated) = (Vec::new(), Vec::new());
        let mut maker = Self { workload, spec, current, outdated, kind, model, is_admitted: false };
        let revision = fingerprint(&maker.spec.template);
        (maker.current, maker.outdated) = match kind {
            Kind::Deployment => {
                maker.add_replica_set(cluster, pods, is_unchanged, revision.clone())
            }
            Kind::ReplicaSet | Kind::ReplicationController => (pods, Vec::new()),
            Kind::StatefulSet | Kind::DaemonSet if is_unchanged => (pods, Vec::new()),
            Kind::CronJob => (Vec::new(), Vec::new()),
            _ => (Vec::new(), pods),
        };
        match kind {
            Kind::StatefulSet | Kind::DaemonSet => {
                let known = maker.current.iter().find_map(|pod| pod.label(REVISION_HASH));
                let revision = known.map_or(revision, Text::from);
                maker.label(REVISION_HASH, &revision);
            }
            Kind::Job | Kind::CronJob => maker.add_job(cluster),
            _ => {}
        }
        if kind == Kind::DaemonSet {
            maker.label("pod-template-generation", "1");
            maker.model = maker.model.with_spec(add_daemon_tolerations);
        }
        if kind != Kind::Pod {
            cluster.put(object);
        }
        maker
    }

    /// For more of a workload or a pod that is in the cluster. `None` if it is not.
    pub fn existing(cluster: &mut Cluster, workload: &Controller) -> Option<Self> {
        let kind = workload.known_kind();
        let stored = kind.and_then(|kind| cluster.object(kind, &workload.key)).cloned();
        let mut maker = match stored.filter(|object| object.kind() != Kind::Pod) {
            Some(object) => Self::apply(cluster, &object),
            None => {
                let current = pods_of(cluster, workload);
                Self {
                    model: Pod::clone(current.first()?),
                    workload: workload.clone(),
                    spec: WorkloadSpec::default(),
                    current,
                    outdated: Vec::new(),
                    kind: Kind::ReplicaSet,
                    is_admitted: true,
                }
            }
        };
        // A pod that exists holds what webhooks add, which its template does not.
        if let Some(sample) = maker.current.first().filter(|_| maker.has_alike_pods()) {
            let metadata = Meta {
                name: maker.model.metadata.name.clone(),
                creation_timestamp: None,
                ..sample.metadata.clone()
            };
            maker.model = Pod { metadata, status: PodStatus::default(), ..sample.unplaced() };
            maker.is_admitted = true;
        }
        Some(maker)
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether one pod's failure to fit holds for the rest.
    pub fn has_alike_pods(&self) -> bool {
        !matches!(self.kind, Kind::StatefulSet | Kind::DaemonSet)
    }

    /// The node that the template names, bypassing the scheduler.
    pub fn fixed_node(&self) -> Option<&Text> {
        self.model.node_name.if_set()
    }

    /// How many pods run at once, but for a DaemonSet.
    pub fn replicas(&self) -> usize {
        let spec = &self.spec;
        let count = match self.kind {
            Kind::Job | Kind::CronJob if spec.suspend => 0,
            Kind::Job | Kind::CronJob => {
                spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX))
            }
            _ => spec.replicas.unwrap_or(1),
        };
        usize::try_from(count).unwrap_or(0)
    }

    /// Whether a DaemonSet makes a pod for the node. Room does not come into it.
    pub fn belongs_on(&self, node: &NodeInfo, cluster: &Cluster) -> bool {
        let spec = &self.model.spec;
        let mut taints = node.taints.iter().filter(|taint| taint.blocks_scheduling());
        self.fixed_node().is_none_or(|name| *name == node.name)
            && NodeRule::of(spec).matches(&node.name, &node.labels)
            && taints.all(|taint| taint.is_tolerated(&spec.tolerations, cluster.release()))
    }

    pub fn key_of(&self, identity: &Identity) -> Key {
        let Meta { name, namespace, .. } = &self.model.metadata;
        let name = match identity {
            Identity::Number(0) if self.kind == Kind::Pod => name.clone(),
            Identity::Number(number) => format!("{name}-{number}").into(),
            Identity::Node(node) => format!("{name}-{node}").into(),
        };
        Key::new(namespace, &name)
    }

    /// The pod as the scheduler gets it. Its claims are put in the cluster; it is not.
    pub fn make(
        &self,
        cluster: &mut Cluster,
        identity: &Identity,
        claims: &mut Claims,
    ) -> Result<Pod, Refusal> {
        let (mut pod, key) = (self.model.unplaced(), self.key_of(identity));
        pod.metadata.uid = uid_for(Kind::Pod.name(), &key.namespace, &key.name);
        pod.metadata.name = key.name;
        match (identity, self.fixed_node()) {
            (Identity::Node(node), _) | (_, Some(node)) => pod = pod.pinned_to(node),
            _ => {}
        }
        if let Identity::Number(number) = identity {
            let number = number.to_string();
            if self.kind == Kind::StatefulSet {
                let name = pod.metadata.name.clone();
                set(&mut pod.metadata.labels, "statefulset.kubernetes.io/pod-name", &name);
                set(&mut pod.metadata.labels, "apps.kubernetes.io/pod-index", &number);
                pod = self.with_own_volumes(cluster, &pod, claims);
            } else if self.spec.completion_mode == CompletionMode::Indexed {
                set(&mut pod.metadata.labels, "batch.kubernetes.io/job-completion-index", &number);
            }
        }
        if !self.is_admitted {
            pod = admit(cluster, pod)?;
        }
        renew_claims(cluster, &mut pod, claims);
        Ok(pod)
    }

    fn with_own_volumes(&self, cluster: &mut Cluster, pod: &Pod, claims: &mut Claims) -> Pod {
        let mut volumes = Vec::new();
        for template in &self.spec.volume_claim_templates {
            let name = template.metadata.name.clone();
            let claim_name = Text::from(format!("{name}-{}", pod.name()));
            let mut metadata = Meta {
                name: claim_name.clone(),
                namespace: pod.metadata.namespace.clone(),
                ..template.metadata.clone()
            };
            for (key, value) in self.spec.selector.iter().flat_map(|it| it.match_labels.iter()) {
                set(&mut metadata.labels, key, value);
            }
            claims.create(cluster, PersistentVolumeClaim { metadata, ..template.clone() });
            let persistent_volume_claim = Some(ClaimSource { claim_name });
            volumes.push(Volume { name, persistent_volume_claim, ..Volume::default() });
        }
        pod.with_spec(|spec| {
            spec.volumes.retain(|own| volumes.iter().all(|volume| volume.name != own.name));
            spec.volumes.splice(..0, volumes);
        })
    }

    /// Finds or makes the ReplicaSet of the template, and splits the pods by it.
    fn add_replica_set(
        &mut self,
        cluster: &mut Cluster,
        pods: Vec<Arc<Pod>>,
        is_unchanged: bool,
        fresh: Text,
    ) -> (Vec<Arc<Pod>>, Vec<Arc<Pod>>) {
        let deployment = &self.workload.key;
        let sets =
            cluster.objects_of(Kind::ReplicaSet).filter_map(Object::workload).filter(|set| {
                set.metadata.namespace == deployment.namespace
                    && set.metadata.controller().is_some_and(|owner| owner.name == deployment.name)
            });
        let known = sets
            .filter(|set| is_same_template(&set.spec.template, &self.spec.template))
            .find_map(|set| set.spec.template.metadata.labels.find(TEMPLATE_HASH).cloned());
        let newest = pods.iter().max_by_key(|pod| pod.metadata.creation_timestamp);
        let running = newest.filter(|_| is_unchanged).map(|it| it.label(TEMPLATE_HASH).into_iter());
        let hash = known.or(running.map(|hash| hash.collect::<String>().into())).unwrap_or(fresh);
        let is_current = |pod: &Arc<Pod>| hash == pod.label(TEMPLATE_HASH).unwrap_or_default();

        let mut spec = WorkloadSpec { template: self.spec.template.clone(), ..Default::default() };
        let mut selector = self.spec.selector.clone().unwrap_or_default();
        selector.match_labels.insert(TEMPLATE_HASH.into(), hash.clone());
        set(&mut spec.template.metadata.labels, TEMPLATE_HASH, &hash);
        spec.selector = Some(selector);
        self.label(TEMPLATE_HASH, &hash);
        let metadata = self.interpose(cluster, Kind::ReplicaSet, &hash);
        cluster.put(Object::ReplicaSet(Arc::new(Workload { metadata, spec })));
        pods.into_iter().partition(is_current)
    }

    fn add_job(&mut self, cluster: &mut Cluster) {
        if self.kind == Kind::CronJob {
            let (metadata, spec) = (self.interpose(cluster, Kind::Job, "next"), self.spec.clone());
            cluster.put(Object::Job(Arc::new(Workload { metadata, spec })));
        }
        let job = self.model.metadata.controller().filter(|_| !self.spec.manual_selector).cloned();
        for (job, prefix) in job.iter().cartesian_product(["", "batch.kubernetes.io/"]) {
            self.label(&format!("{prefix}job-name"), &job.name);
            self.label(&format!("{prefix}controller-uid"), &job.uid);
        }
    }

    /// Hands the pods to an object between them and the workload, and gives its metadata.
    fn interpose(&mut self, cluster: &Cluster, kind: Kind, suffix: &str) -> Meta {
        let model = &mut self.model.metadata;
        let key = Key::new(&model.namespace, &format!("{}-{suffix}", model.name).into());
        let between = cluster.object(kind, &key).map(Object::meta).cloned().unwrap_or(Meta {
            uid: uid_for(kind.name(), &key.namespace, &key.name),
            name: key.name,
            namespace: key.namespace,
            owner_references: model.owner_references.clone(),
            ..Meta::default()
        });
        (model.name, model.owner_references) = (between.name.clone(), owned_by(kind, &between));
        between
    }

    fn label(&mut self, key: &str, value: &str) {
        set(&mut self.model.metadata.labels, key, value);
    }
}

fn set(labels: &mut Labels, key: &str, value: &str) {
    edit(labels, |labels| labels.insert(key.into(), value.into()));
}

fn spec_of(object: &Object) -> WorkloadSpec {
    match (object, object.workload()) {
        (_, Some(workload)) => {
            workload.spec.job_template.as_deref().unwrap_or(workload).spec.clone()
        }
        (Object::ReplicationController(it), _) => WorkloadSpec {
            replicas: it.spec.replicas,
            template: it.spec.template.clone(),
            ..WorkloadSpec::default()
        },
        _ => WorkloadSpec::default(),
    }
}

fn pods_of(cluster: &Cluster, workload: &Controller) -> Vec<Arc<Pod>> {
    let is_own = |pod: &Pod| match workload.known_kind() {
        Some(Kind::Pod) => pod.metadata.name == workload.key.name,
        _ => !pod.metadata.is_terminating() && cluster.controllers(pod).contains(workload),
    };
    cluster
        .in_namespace::<Pod>(&workload.key.namespace)
        .filter(|pod| is_own(pod))
        .cloned()
        .collect()
}

fn owned_by(kind: Kind, owner: &Meta) -> Shared<Vec<Owner>> {
    Shared::new(vec![Owner {
        api_version: kind.api_version().into(),
        kind: kind.name().into(),
        name: owner.name.clone(),
        uid: owner.uid.clone(),
        controller: true,
    }])
}

fn from_template(template: &PodTemplate, kind: Kind, owner: &Meta) -> Pod {
    let metadata = Meta {
        name: owner.name.clone(),
        namespace: owner.namespace.clone(),
        labels: template.metadata.labels.clone(),
        annotations: template.metadata.annotations.clone(),
        owner_references: owned_by(kind, owner),
        ..Meta::default()
    };
    WirePod { metadata, spec: template.spec.clone(), status: PodStatus::default() }.into()
}

/// As far as whynode reads them, and whether or not the API server has defaulted them.
fn is_same_template(one: &PodTemplate, other: &PodTemplate) -> bool {
    let essence = |template: &PodTemplate| {
        let mut labels = template.metadata.labels.clone();
        edit(&mut labels, |labels| labels.retain(|key, _| *key != TEMPLATE_HASH));
        let scheduler_name = template.spec.scheduler().into();
        (labels, PodSpec { scheduler_name, ..template.spec.clone() })
    };
    essence(one) == essence(other)
}

/// Stands in for the controller's hash, which is taken over Go's own rendering of the template.
fn fingerprint(template: &PodTemplate) -> Text {
    let json = serde_json::to_string(template).unwrap_or_default();
    format!("{:.8}", sha1_smol::Sha1::from(json).digest().to_string()).into()
}

fn add_daemon_tolerations(spec: &mut PodSpec) {
    use Effect::{NoExecute, NoSchedule};
    let always = [
        ("not-ready", NoExecute),
        ("unreachable", NoExecute),
        ("disk-pressure", NoSchedule),
        ("memory-pressure", NoSchedule),
        ("pid-pressure", NoSchedule),
        ("unschedulable", NoSchedule),
    ];
    let on_host = spec.host_network.then_some(("network-unavailable", NoSchedule));
    edit(&mut spec.tolerations, |tolerations| {
        for (condition, effect) in always.into_iter().chain(on_host) {
            let (key, operator) =
                (format!("node.kubernetes.io/{condition}").into(), TolerationOperator::Exists);
            let added = Toleration { key, operator, effect, ..Toleration::default() };
            let is_same = |own: &&mut Toleration| {
                Toleration { toleration_seconds: None, ..Toleration::clone(own) } == added
            };
            match tolerations.iter_mut().find(is_same) {
                Some(own) => *own = added,
                None => tolerations.push(added),
            }
        }
    });
}
