//! A workload of any kind, ready to make pods as its controller would.

use std::sync::{Arc, OnceLock};

use super::{
    custom::{CustomWorkload, Operator},
    daemon_set::{self, DaemonSet},
    deployment::Deployment,
    job::Job,
    kind::WorkloadKind,
    owned::Owned,
    plan::RolloutPlan,
    replica_set::{BarePod, ReplicaSet},
    revision::is_replaced_from_new_template,
    state::{PodId, REVISION_HASH, TemplateChange, WorkloadState, set_label, spec_of},
    stateful_set::{StatefulSet, ordinal_of},
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::{
        admission::{
            Mutations, Refusal, RefusalCause, admit, admit_anyway, admit_claim, namespace_refusal,
            quota::{self, Charged},
            readmit, refusal_of_successor, uid_for, with_defaults,
        },
        claims::{Claims, renew_claims},
    },
    model::{
        Kind, Meta, Object, Pod, PodStatus, Text, storage::PersistentVolumeClaim,
        workload::WorkloadSpec,
    },
};

/// The implementation of a built-in kind, or of `Pod`. `None` for any other.
pub fn workload_kind(kind: Kind) -> Option<&'static dyn WorkloadKind> {
    Some(match kind {
        Kind::Deployment => &Deployment,
        Kind::ReplicaSet | Kind::ReplicationController => &ReplicaSet,
        Kind::StatefulSet => &StatefulSet,
        Kind::DaemonSet => &DaemonSet,
        Kind::Job => &Job { is_cron: false },
        Kind::CronJob => &Job { is_cron: true },
        Kind::Pod => &BarePod,
        _ => return None,
    })
}

#[derive(Clone, Debug)]
pub struct PodFactory {
    kind: &'static dyn WorkloadKind,
    state: WorkloadState,
    /// Whether the prototype is a copy of a pod that exists, and so holds what webhooks added.
    is_copy: bool,
    /// Why the API server would not take this update of the workload.
    refusal: Option<Refusal>,
    /// Why it would take none of its pods, for fields that the model does not keep.
    pod_refusal: Option<RefusalCause>,
    mutations: OnceLock<Mutations>,
    /// As in [`CustomWorkload`].
    part: Text,
    is_complete: bool,
}

impl PodFactory {
    /// For a workload as it is in the cluster, or for more of a pod. One that is not loaded, such
    /// as a custom resource, is known by its pods. `None` if there is neither.
    pub fn of(cluster: &Cluster, workload: &Controller) -> Option<Self> {
        Self::stored(cluster, workload, &Owned::by(cluster, workload))
    }

    /// As [`PodFactory::of`] for each, reading a namespace's pods only once.
    pub fn of_each(cluster: &Cluster, workloads: &[Controller]) -> Vec<Option<Self>> {
        let namespaces = workloads.iter().map(|it| &it.key.namespace).collect();
        let mut index = Owned::in_namespaces(cluster, &namespaces);
        let factory = |it| Self::stored(cluster, it, &index.remove(it).unwrap_or_default());
        workloads.iter().map(factory).collect()
    }

    /// They are kept until a namespace or a DaemonSet changes, as its status does when its pods do.
    /// What webhooks add to the pods of one that has none is learnt anew, from other pods.
    pub fn of_daemon_sets(cluster: &Cluster) -> Vec<Arc<Self>> {
        let kept = cluster.derived(&[Kind::DaemonSet, Kind::Namespace], || {
            let sets = cluster.objects_of(Kind::DaemonSet);
            let sets: Vec<_> = sets.map(|it| Controller::new(it.kind(), it.key())).collect();
            Self::of_each(cluster, &sets).into_iter().flatten().map(Arc::new).collect::<Vec<_>>()
        });
        let own = |it: &Arc<Self>| if it.is_copy { it.clone() } else { Arc::new(Self::clone(it)) };
        kept.iter().map(own).collect()
    }

    /// As after `kubectl rollout restart`. `None` for a workload that does not roll out, or is not loaded.
    pub fn restarted(cluster: &Cluster, workload: &Controller) -> Option<Self> {
        let rolled = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet];
        let kind = workload.known_kind().filter(|kind| rolled.contains(kind))?;
        let stored = cluster.workload(workload)?;
        let mut spec = stored.spec.clone();
        // The annotation that kubectl adds is among the fields that the hash stands for.
        spec.template.hash = Some(!spec.template.hash.unwrap_or(0));
        let mut state = WorkloadState::new(workload.clone(), &stored.metadata.uid, spec);
        (state.change, state.status) = (TemplateChange::Changed, stored.status.clone());
        Some(Self::new(workload_kind(kind)?, state, &Owned::by(cluster, workload)))
    }

    /// The admitted pod that takes the place and the name of `old`. `None` where that is a copy of it.
    pub fn successor(cluster: &Cluster, old: &Arc<Pod>) -> Option<Result<Pod, Refusal>> {
        let owner = Controller::of(&old.metadata)
            .filter(|_| is_replaced_from_new_template(cluster, old))?;
        let (kind, stored) = (workload_kind(owner.known_kind()?)?, cluster.workload(&owner)?);
        let id = match old.is_daemon() {
            true => PodId::Node(old.node_name.clone()),
            false => PodId::Index(ordinal_of(old)?),
        };
        let mut state = WorkloadState::new(owner, &stored.metadata.uid, stored.spec.clone());
        state.change = TemplateChange::Changed;
        let mut factory =
            Self::new(kind, state, &Owned { pods: vec![old.clone()], ..Owned::default() });
        if let Some(latest) = stored.status.update_revision.if_set() {
            set_label(&mut factory.state.prototype.metadata, REVISION_HASH, latest);
        }
        let (mut pod, refusal) = factory.attempt(cluster, &id);
        if let Some(refusal) = refusal.and_then(|it| refusal_of_successor(cluster, it)) {
            return Some(Err(refusal));
        }
        pod.metadata.name = old.metadata.name.clone();
        pod.metadata.uid = old.metadata.uid.clone();
        // Its class may not be loaded.
        if cluster.count(Kind::PriorityClass) == 0
            && pod.spec.priority_class_name == old.spec.priority_class_name
        {
            pod = pod.with_spec(|spec| spec.priority = old.spec.priority);
        }
        Some(Ok(match pod.node_name.if_set() {
            Some(node) => pod.unplaced().pinned_to(node),
            None => pod,
        }))
    }

    /// For an object of a manifest, as if it were applied. `None` if it makes no pods.
    pub fn applying(cluster: &Cluster, object: &Object) -> Option<Self> {
        let (mut object, kind) = (with_defaults(object), workload_kind(object.kind())?);
        let workload = Controller::new(object.kind(), object.key());
        let stored = cluster.object(object.kind(), &workload.key);
        if let Some(uid) = stored.and_then(|it| it.meta().uid.if_set()) {
            object.meta_mut().uid = uid.clone();
        }
        let mut state = WorkloadState::new(workload, &object.meta().uid, spec_of(&object));
        let mut causes = Vec::from_iter(namespace_refusal(cluster, &object.meta().namespace));
        if let Some(stored) = stored {
            let (old, new) = (spec_of(stored), &mut state.spec);
            // What a manifest leaves out stays: `replicas` is then an autoscaler's.
            new.replicas = new.replicas.or(old.replicas);
            new.paused |= old.paused;
            causes.extend(
                kind.immutable_changes(&old, new).into_iter().map(|field| {
                    RefusalCause::invalid(format!("spec.{field}"), "field is immutable")
                }),
            );
            state.change = TemplateChange::between(&old.template, &new.template);
            state.status = stored.workload().map(|it| it.status.clone()).unwrap_or_default();
        }
        match object {
            Object::Pod(pod) => state.prototype = Arc::unwrap_or_clone(pod),
            _ => state.objects.push(object),
        }
        let owned = Owned::by(cluster, &state.controller);
        Some(Self { refusal: Refusal::of(causes), ..Self::new(kind, state, &owned) })
    }

    /// For one template of a custom resource in a manifest. Of a resource's templates, only the
    /// first replaces the pods that it has.
    pub fn custom(cluster: &Cluster, custom: CustomWorkload, is_first: bool) -> Self {
        let CustomWorkload { resource, part, like, spec, name_label, is_complete, .. } = custom;
        let (name, namespace) = (&resource.key.name, &resource.key.namespace);
        let mut owned = if is_first { Owned::by(cluster, &resource) } else { Owned::default() };
        if let Some(key) = name_label.filter(|_| is_first) {
            let pods = cluster.in_namespace::<Pod>(namespace);
            owned.pods = pods.filter(|pod| pod.label(key) == Some(name)).cloned().collect();
        }
        let uid = uid_for(&resource.kind, namespace, name);
        let mut state = WorkloadState::new(resource.clone(), &uid, spec);
        state.change = TemplateChange::Unknown;
        if !part.is_empty() {
            state.prototype.metadata.name = format!("{name}-{part}").into();
        }
        let refusal = Refusal::of(Vec::from_iter(namespace_refusal(cluster, namespace)));
        let kind = like.and_then(workload_kind).unwrap_or(&Operator);
        Self { refusal, part, is_complete, ..Self::new(kind, state, &owned) }
    }

    fn new(kind: &'static dyn WorkloadKind, mut state: WorkloadState, owned: &Owned) -> Self {
        kind.adopt(&mut state, owned);
        Self {
            kind,
            state,
            is_copy: false,
            refusal: None,
            pod_refusal: None,
            mutations: OnceLock::new(),
            part: Text::EMPTY,
            is_complete: true,
        }
    }

    fn stored(cluster: &Cluster, workload: &Controller, owned: &Owned) -> Option<Self> {
        let kind = workload.known_kind().filter(|&kind| kind != Kind::Pod);
        let mut factory = match kind.and_then(|kind| cluster.object(kind, &workload.key)) {
            Some(object) => {
                let mut state =
                    WorkloadState::new(workload.clone(), &object.meta().uid, spec_of(object));
                state.change = TemplateChange::Same;
                state.status = object.workload().map(|it| it.status.clone()).unwrap_or_default();
                Self::new(workload_kind(object.kind())?, state, owned)
            }
            None => {
                let replicas = i32::try_from(owned.pods.len()).ok().filter(|&count| count > 0)?;
                let spec = WorkloadSpec { replicas: Some(replicas), ..WorkloadSpec::default() };
                let mut state = WorkloadState::new(workload.clone(), &Text::EMPTY, spec);
                state.change = TemplateChange::Same;
                Self::new(&ReplicaSet, state, owned)
            }
        };
        let state = &mut factory.state;
        let newest = state.current.iter().max_by_key(|pod| pod.metadata.creation_timestamp);
        if let Some(sample) = newest.filter(|_| factory.kind.has_alike_pods()) {
            let Pod { metadata: Meta { name, .. }, node_name, .. } = state.prototype.clone();
            let metadata = Meta { name, creation_timestamp: None, ..sample.metadata.clone() };
            state.prototype =
                Pod { metadata, node_name, status: PodStatus::default(), ..sample.unplaced() };
            factory.is_copy = true;
        }
        Some(factory)
    }

    pub fn workload(&self) -> &Controller {
        &self.state.controller
    }

    /// `deployment/web`, or `jobset.jobset.x-k8s.io/train (workers)`.
    pub fn title(&self) -> String {
        match self.part.if_set() {
            Some(part) => format!("{} ({part})", self.workload()),
            None => self.workload().to_string(),
        }
    }

    /// False for a custom resource whose controller may make more pods, or larger ones.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn refuse(&mut self, cause: Option<RefusalCause>) {
        let known = self.refusal.take().into_iter().flat_map(|refusal| refusal.0);
        self.refusal = Refusal::of(known.chain(cause).collect());
    }

    pub fn refuse_pods(&mut self, cause: Option<RefusalCause>) {
        self.pod_refusal = cause;
    }

    /// What admission adds to its template, as the cluster showed it when this was first asked.
    /// `None` if its pods are copies of one that has it all.
    pub fn mutations(&self, cluster: &Cluster) -> Option<&Mutations> {
        let learn = || Mutations::learn(cluster, &self.state.prototype, self.pods());
        (!self.is_copy).then(|| self.mutations.get_or_init(learn))
    }

    pub fn kind(&self) -> &'static dyn WorkloadKind {
        self.kind
    }

    pub fn template_change(&self) -> TemplateChange {
        self.state.change
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// The pods that it has, of any revision, without those that are being deleted.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.state.current.iter().chain(&self.state.outdated)
    }

    /// Its pods of earlier templates.
    pub fn outdated(&self) -> &[Arc<Pod>] {
        &self.state.outdated
    }

    /// How many pods it wants to run at once.
    pub fn wanted(&self, cluster: &Cluster) -> usize {
        self.kind.wanted(&self.state, cluster)
    }

    /// The pod that it would create next, after admission. The cluster stays as it is, so the
    /// pod's new claims are not in it.
    pub fn next_pod(&self, cluster: &Cluster) -> Result<Pod, Refusal> {
        self.admitted(cluster, self.submitted(&self.next_id(cluster)).0)
    }

    pub fn next_id(&self, cluster: &Cluster) -> PodId {
        let one_more = self.wanted(cluster).max(self.state.current.len() + 1);
        self.plan(Some(one_more), cluster).slots.next().map_or(PodId::Index(0), |slot| slot.id)
    }

    /// A pod admitted as far as it can be, and why it is refused. Quotas are not asked.
    pub fn attempt(&self, cluster: &Cluster, id: &PodId) -> (Pod, Option<Refusal>) {
        let (pod, _) = self.submitted(id);
        match self.admitted(cluster, pod.clone()) {
            Ok(pod) => (pod, None),
            Err(refusal) => (admit_anyway(cluster, pod).0, Some(refusal)),
        }
    }

    /// The way to `wanted` pods of its template, or with `None` to as many as fit.
    pub fn plan(&self, wanted: Option<usize>, cluster: &Cluster) -> RolloutPlan {
        self.kind.plan(&self.state, wanted, cluster)
    }

    /// Puts the workload in the cluster, with the ReplicaSet or Job that it would make.
    pub fn store(&self, cluster: &mut Cluster) {
        self.state.objects.iter().for_each(|object| cluster.put(object.clone()));
    }

    /// Whether a DaemonSet with this template makes a pod for the node.
    pub fn runs_on(&self, node: &NodeInfo, cluster: &Cluster) -> bool {
        daemon_set::runs_on(&self.state, node, cluster)
    }

    /// The pod as the API server stores it. Its claims are put in the cluster, and the quotas are
    /// charged for all; the pod itself is not put there.
    pub fn create(
        &self,
        cluster: &mut Cluster,
        id: &PodId,
        claims: &mut Claims,
    ) -> Result<Pod, Refusal> {
        let (pod, own_claims) = self.submitted(id);
        let refuse = |cause| Refusal(vec![RefusalCause::Quota(cause)]);
        for claim in own_claims {
            if cluster.get::<PersistentVolumeClaim>(&claim.metadata.key()).is_none() {
                let admitted = admit_claim(cluster, claim.clone());
                quota::admit(cluster, Charged::Claim(&admitted)).map_err(refuse)?;
                claims.create(cluster, claim);
            }
        }
        let mut pod = self.admitted(cluster, pod)?;
        quota::admit(cluster, Charged::Pod(&pod)).map_err(refuse)?;
        renew_claims(cluster, &mut pod, claims);
        Ok(pod)
    }

    fn submitted(&self, id: &PodId) -> (Pod, Vec<PersistentVolumeClaim>) {
        let (prototype, key) = (&self.state.prototype, self.state.key_of(id));
        let mut pod = prototype.placed_on(&prototype.node_name);
        pod.metadata.uid = uid_for(Kind::Pod.name(), &key.namespace, &key.name);
        pod.metadata.name = key.name;
        let claims = self.kind.individualize(&self.state, id, &mut pod);
        (pod, claims)
    }

    fn admitted(&self, cluster: &Cluster, pod: Pod) -> Result<Pod, Refusal> {
        let Some(mutations) = self.mutations(cluster) else { return readmit(cluster, pod) };
        let admitted = admit(cluster, mutations.apply(&pod).map_err(|cause| Refusal(vec![cause]))?);
        let Some(cause) = self.pod_refusal.clone() else { return admitted };
        Err(Refusal(admitted.err().into_iter().flat_map(|it| it.0).chain([cause]).collect()))
    }
}
