//! How a changed spec reaches the cluster. Little of a pod or a Job can change, and only some
//! controllers replace a Pending pod when their template does.

use serde_json::{Value, json};

use super::{
    FixStep, Fixer,
    kubectl::{Kubectl, Target, yaml},
    patch::between,
};
use crate::{
    cluster::{Cluster, Controller},
    model::{
        Effect, Kind, Meta, Object, Pod, PodSpec, Shared, Text, Toleration, edit, labels,
        workload::{ReplicationController, StrategyKind, Workload},
    },
};

const JOB_UID_LABELS: [&str; 2] = ["batch.kubernetes.io/controller-uid", "controller-uid"];
/// A revision that no pod has.
const NEW_REVISION: &str = "fixed";

pub(super) struct Delivery<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    /// The change to the template that people edit, if there is one.
    template: Option<(Controller, Value)>,
    route: Route,
}

/// What becomes of the Pending pod itself.
enum Route {
    /// It takes this patch as it is.
    InPlace(Value),
    /// It has no owner, and is created again with this patch.
    Recreate(Value),
    /// Its Job is created again with this patch to its template.
    RecreateJob(Controller, Value),
    /// It is deleted, and its owner makes another.
    Delete,
    /// Its owner replaces it unasked.
    Rollout,
}

impl<'a> Delivery<'a> {
    /// `None` if no change to the pod's source gives `new`.
    pub fn plan(cluster: &'a Cluster, pod: &'a Pod, new: &PodSpec) -> Option<Self> {
        let old = &*pod.spec;
        let mut written = new.as_written();
        if written.priority_class_name != old.priority_class_name {
            (written.priority, written.preemption_policy) = (None, None);
        }
        let patch_for = |owner: &Controller| {
            let patch = between(&template_of(cluster, owner, pod), &old.as_written(), &written)?;
            Some((owner.clone(), patch))
        };
        let in_place = || between(old, old, new).filter(|_| is_mutable(old, new));
        let deliver = |template, route| Some(Self { cluster, pod, template, route });

        let only_gates = PodSpec { scheduling_gates: Vec::new(), ..old.clone() } == *new;
        let owners: Vec<_> = cluster.controllers(pod).collect();
        let (Some(direct), Some(top), false) = (owners.first(), owners.last(), only_gates) else {
            let recreate = || between(old, old, &written).map(Route::Recreate);
            return deliver(None, in_place().map(Route::InPlace).or_else(recreate)?);
        };
        if pod.is_daemon() && old.affinity.required_nodes() != new.affinity.required_nodes() {
            return None;
        }
        let route = match direct.known_kind() {
            Some(Kind::Job) => {
                let recreate = || patch_for(direct).map(|(job, it)| Route::RecreateJob(job, it));
                let route = in_place().map(Route::InPlace).or_else(recreate)?;
                return deliver(patch_for(top).filter(|_| top != direct), route);
            }
            Some(Kind::ReplicaSet) if top != direct => Route::Rollout,
            Some(Kind::DaemonSet) => match cluster.workload(direct) {
                Some(set) if set.spec.strategy.kind == StrategyKind::OnDelete => Route::Delete,
                _ => Route::Rollout,
            },
            Some(Kind::StatefulSet) if is_held_back(cluster, direct, pod) => return None,
            _ => Route::Delete,
        };
        deliver(Some(patch_for(top)?), route)
    }

    pub fn steps(&self, kubectl: Kubectl<'_>) -> Vec<FixStep> {
        let key = self.pod.key();
        let target = Target::new(Kind::Pod, &key);
        let last = match &self.route {
            Route::InPlace(spec) => {
                Some(kubectl.patch(format!("Patch {key}"), &target, &json!({"spec": spec})))
            }
            Route::Recreate(spec) => {
                let summary = format!("Re-create {key}, since a pod cannot take this change");
                Some(kubectl.recreate(summary, &target, &json!({"spec": spec})))
            }
            Route::RecreateJob(job, spec) => {
                let summary = format!("Re-create {job}, since a Job's template cannot change");
                let patch = self.job_patch(spec);
                Some(kubectl.recreate(summary, &Target::new(Kind::Job, &job.key), &patch))
            }
            Route::Delete => {
                let summary =
                    format!("Delete {key}, which its owner does not replace while Pending");
                Some(kubectl.delete_pod(summary, &key))
            }
            Route::Rollout => None,
        };
        self.template_step(kubectl).into_iter().chain(last).collect()
    }

    fn template_step(&self, kubectl: Kubectl<'_>) -> Option<FixStep> {
        let (owner, spec) = self.template.as_ref()?;
        let Some(kind) = owner.known_kind() else {
            let summary = format!("Make this change where {owner} describes its pods");
            return Some(FixStep { summary, command: None, patch: yaml(&json!({"spec": spec})) });
        };
        let patch = json!({"spec": {"template": {"spec": spec}}});
        let (patch, effect) = match kind {
            Kind::CronJob => (json!({"spec": {"jobTemplate": patch}}), ", for its later runs"),
            Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet => {
                (patch, ", which rolls out all of its pods")
            }
            _ => (patch, ""),
        };
        let target = Target::new(kind, &owner.key);
        Some(kubectl.patch(format!("Patch {owner}{effect}"), &target, &patch))
    }

    /// A generated selector holds the old Job's UID, so the API server must make a new one.
    fn job_patch(&self, spec: &Value) -> Value {
        if JOB_UID_LABELS.iter().all(|key| self.pod.label(key).is_none()) {
            return json!({"spec": {"template": {"spec": spec}}});
        }
        let labels = Value::from_iter(JOB_UID_LABELS.map(|key| (key, Value::Null)));
        json!({
            "metadata": {"labels": labels},
            "spec": {"selector": null, "template": {"metadata": {"labels": labels}, "spec": spec}},
        })
    }

    pub fn risks(&self) -> Vec<String> {
        let mut risks = Vec::new();
        if let Route::RecreateJob(job, _) = &self.route {
            risks.push(format!("Every pod of {job} stops, and the Job starts over"));
        }
        if let Some((owner, _)) = &self.template
            && let Some(workload) = self.cluster.workload(owner)
        {
            if let Some(above) = workload.metadata.controller() {
                risks.push(format!("The {} {} may undo the patch", above.kind, above.name));
            }
            if workload.spec.strategy.kind == StrategyKind::Recreate {
                risks.push(format!("{owner} stops all of its pods before it starts new ones"));
            }
        }
        risks
    }

    /// The pod that the scheduler then sees, under the old one's name, and any new owner of it.
    /// `None` if the API server would refuse it.
    pub fn outcome(&self, fixer: &Fixer<'_>, changed: &Pod) -> Option<(Pod, Option<Object>)> {
        if matches!(self.route, Route::InPlace(_)) {
            return Some((changed.clone(), None));
        }
        let submit = |pod: &Pod| {
            let pod = Pod { spec: Shared::new(pod.spec.as_written()), ..pod.unplaced() };
            let mut admitted = (fixer.admit)(self.cluster, pod.clone())?;
            // Its claims are made again as they were.
            admitted.status = pod.status;
            Some(admitted)
        };
        // Where the pod as it exists is refused too, the data is partial and admission says nothing.
        if submit(self.pod).is_none() {
            return Some((changed.unplaced(), None));
        }
        let mut pod = changed.clone();
        let replica_set = self.template.as_ref().and_then(|_| self.revise(&mut pod));
        Some((submit(&pod)?, replica_set))
    }

    /// A new template is a new revision, which rules with `matchLabelKeys` count apart, and under a
    /// Deployment a new ReplicaSet, which default spreading does.
    fn revise(&self, pod: &mut Pod) -> Option<Object> {
        let key = Text::from(labels::REVISIONS.into_iter().find(|key| pod.label(key).is_some())?);
        edit(&mut pod.metadata.labels, |own| own.insert(key.clone(), NEW_REVISION.into()));
        let old = self.cluster.controllers(pod).next()?;
        let stored = self.cluster.workload(&old).filter(|_| old.is(Kind::ReplicaSet))?;
        let name = Text::from(format!("{}-{NEW_REVISION}", old.key.name));
        let mut spec = stored.spec.clone();
        spec.selector.as_mut()?.match_labels.insert(key, NEW_REVISION.into());
        edit(&mut pod.metadata.owner_references, |owners| {
            owners.iter_mut().filter(|it| it.controller).for_each(|it| it.name = name.clone());
        });
        let metadata = Meta { name, ..stored.metadata.clone() };
        Some(Object::ReplicaSet(Workload { metadata, spec }.into()))
    }
}

/// Whether a live pod can take the change: more tolerations, or fewer gates.
fn is_mutable(old: &PodSpec, new: &PodSpec) -> bool {
    let (tolerations, scheduling_gates) = (new.tolerations.clone(), new.scheduling_gates.clone());
    old.tolerations.iter().all(|it| new.tolerations.contains(it))
        && PodSpec { tolerations, scheduling_gates, ..old.clone() } == *new
}

/// Below its partition, a StatefulSet makes a pod from the old template.
fn is_held_back(cluster: &Cluster, set: &Controller, pod: &Pod) -> bool {
    let ordinal = pod.name().rsplit('-').next().and_then(|it| it.parse::<i64>().ok());
    cluster.workload(set).zip(ordinal).is_some_and(|(set, ordinal)| {
        let partition = i64::from(set.spec.strategy.rolling_update.partition);
        ordinal < i64::from(set.spec.ordinals.start) + partition
    })
}

/// The owner's template. Where that is not loaded, the pod without what admission always adds.
fn template_of(cluster: &Cluster, owner: &Controller, pod: &Pod) -> PodSpec {
    // An object that merely has the owner's name is not the owner.
    let is_namesake = |meta: &Meta| {
        pod.metadata.controller().is_some_and(|direct| {
            (&direct.kind, &direct.name) == (&owner.kind, &meta.name)
                && !(direct.uid.is_empty() || meta.uid.is_empty() || direct.uid == meta.uid)
        })
    };
    let stored = match owner.known_kind() {
        Some(Kind::ReplicationController) => {
            cluster.get::<ReplicationController>(&owner.key).map(|it| &it.spec.template)
        }
        _ => cluster
            .workload(owner)
            .filter(|it| !is_namesake(&it.metadata))
            .map(|it| &it.spec.job_template.as_deref().unwrap_or(it).spec.template),
    };
    stored.filter(|it| !it.spec.containers.is_empty()).map(|it| it.spec.clone()).unwrap_or_else(
        || {
            let mut spec =
                PodSpec { priority: None, preemption_policy: None, ..pod.spec.as_written() };
            edit(&mut spec.tolerations, |all| all.retain(|it| !is_default_toleration(it)));
            spec
        },
    )
}

fn is_default_toleration(toleration: &Toleration) -> bool {
    const SECONDS: i64 = 300;
    matches!(toleration.key.strip_prefix("node.kubernetes.io/"), Some("not-ready" | "unreachable"))
        && (toleration.effect, toleration.toleration_seconds) == (Effect::NoExecute, Some(SECONDS))
}
