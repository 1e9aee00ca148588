//! How a changed spec reaches the cluster. Little of a pod or a Job can change, and only some
//! controllers replace a Pending pod when their template does.
//!
//! | Owner | Steps |
//! |---|---|
//! | Deployment, DaemonSet | patch it, and resume it if it is paused |
//! | StatefulSet, ReplicaSet, ReplicationController, `OnDelete` DaemonSet | patch it, then delete the Pending pod |
//! | Job | change the pod in place, or re-create the Job while all its pods wait; patch its CronJob too |
//! | none | change the pod in place, or re-create it |
//! | any other kind, or a pod from `-f` or an edit | the patch to make at its source, and no command |
//!
//! In place, a pod takes a toleration, the removal of a gate and, from 1.33, other amounts of cpu
//! and memory, which needs kubectl 1.32 or later. A StatefulSet without a `rollingUpdate` block
//! gets one, and a pod below its partition is changed in place.

use serde_json::{Value, json};

use super::{
    fixer::Fixer,
    kubectl::{Dependents, as_pod, led_by_source},
    manager::Manager,
    patch::{self, InPlace, between},
    step::FixStep,
};
use crate::{
    cluster::{Cluster, Controller},
    controlplane::{
        admission,
        workload::{RunningPods, TemplateUpdate, WaitingPod, WorkloadKind, workload_kind},
    },
    model::{
        Kind, Meta, Object, Pod, PodSpec, Shared, Text, edit, labels,
        storage::PersistentVolumeClaim,
        workload::{ReplicationController, Workload},
    },
    words,
};

/// The labels that the API server gives a Job's template, and refuses if they name another Job.
const JOB_LABELS: [&str; 4] = [
    "batch.kubernetes.io/controller-uid",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "job-name",
];
/// A revision that no pod has.
const NEW_REVISION: &str = "fixed";

pub(super) struct Delivery<'a> {
    fixer: &'a Fixer<'a>,
    cluster: &'a Cluster,
    pod: &'a Pod,
    /// The object that people edit.
    owner: Controller,
    /// The change to the pod spec that `owner` holds.
    change: Value,
    source: Source,
    route: Route,
}

/// Where the change is made so that it lasts.
#[derive(PartialEq)]
enum Source {
    /// Nowhere but in the pod or its Job.
    Nowhere,
    /// In the owner's template, by a patch.
    Template,
    /// In a file that has not been applied.
    Manifest,
    /// Wherever an owner of an unknown kind takes its pods from.
    Unknown,
}

/// What becomes of the Pending pod itself.
enum Route {
    /// No command touches it. Its owner replaces it, or it is not in the cluster.
    Untouched,
    /// It takes this patch as it is.
    InPlace(InPlace, Value),
    /// It is deleted, and its owner makes another.
    Delete,
    /// It has no owner, and is created again with this patch.
    Recreate(Value),
    /// Its Job is created again with this patch to its template.
    RecreateJob(Controller, Value),
}

impl<'a> Delivery<'a> {
    /// `None` if no safe change to the pod's source gives `new`.
    pub fn plan(
        fixer: &'a Fixer<'a>,
        cluster: &'a Cluster,
        pod: &'a Pod,
        new: &PodSpec,
    ) -> Option<Self> {
        let old = &*pod.spec;
        let mut written = new.as_written();
        if written.priority_class_name != old.priority_class_name {
            (written.priority, written.preemption_policy) = (None, None);
        }
        let change_for = |owner: &Controller| {
            between(&template_of(cluster, owner, pod), &old.as_written(), &written)
        };
        let (owner, is_waiting) = (cluster.workload_of(pod), fixer.is_waiting(pod));
        let in_place = || {
            let how = patch::in_place(old, new, cluster.release()).filter(|_| is_waiting)?;
            Some(Route::InPlace(how, between(old, old, new)?))
        };
        let deliver = |owner: Controller, source, route| {
            let change = match &route {
                Route::InPlace(_, change) if source == Source::Nowhere => change.clone(),
                _ => change_for(&owner)?,
            };
            Some(Self { fixer, cluster, pod, owner, change, source, route })
        };

        // A gate is seldom in a template: a webhook adds it.
        if old.scheduling_gates != new.scheduling_gates {
            return deliver(as_pod(&pod.key()), Source::Nowhere, in_place()?);
        }
        if pod.is_daemon() && old.affinity.required_nodes() != new.affinity.required_nodes() {
            return None;
        }
        if fixer.is_unapplied(cluster, pod) {
            return deliver(owner, Source::Manifest, Route::Untouched);
        }
        let Some(direct) = Controller::of(&pod.metadata) else {
            let recreate = || between(old, old, &written).map(Route::Recreate);
            return match is_waiting {
                true => deliver(owner, Source::Nowhere, in_place().or_else(recreate)?),
                false => deliver(owner, Source::Manifest, Route::Untouched),
            };
        };
        let Some(update) = update_of(cluster, &owner, pod) else {
            return deliver(owner, Source::Unknown, Route::Untouched);
        };
        let route = match update.waiting {
            WaitingPod::ReplacedIfDeleted if is_waiting => Route::Delete,
            WaitingPod::ReplacedIfDeleted | WaitingPod::Replaced => Route::Untouched,
            WaitingPod::HeldBack => in_place()?,
            WaitingPod::InImmutableJob => {
                let recreate = || {
                    let change = change_for(&direct).filter(|_| is_waiting)?;
                    has_not_started(cluster, &direct)
                        .then(|| Route::RecreateJob(direct.clone(), change))
                };
                // A patch to one pod does nothing for the Job's other and later pods.
                let is_single = cluster.workload(&direct).is_none_or(|it| pods_wanted(it) == 1);
                let route = in_place().filter(|_| is_single).or_else(recreate).or_else(in_place)?;
                if owner == direct {
                    return deliver(owner, Source::Nowhere, route);
                }
                route
            }
        };
        deliver(owner, Source::Template, route)
    }

    /// Whether another replica needs other steps.
    pub fn is_per_pod(&self) -> bool {
        !matches!(self.route, Route::RecreateJob(..))
    }

    pub fn steps(&self) -> Vec<FixStep> {
        let (kubectl, owner, patch) = (self.fixer.kubectl(), &self.owner, self.owner_patch());
        let mut commands = Vec::new();
        match self.source {
            Source::Manifest => {
                let summary = format!("Make this change in the manifest of {owner}");
                return vec![FixStep::manual(summary, Some(&patch))];
            }
            Source::Unknown => {
                let summary = if owner.is(Kind::Pod) {
                    format!(
                        "Make this change in the settings of the program in {owner}, which makes the pod"
                    )
                } else {
                    format!("Make this change where {owner} describes its pods")
                };
                return vec![FixStep::manual(summary, Some(&patch))];
            }
            Source::Template => {
                let (effect, live_patch) = self.rollout(patch.clone());
                commands.push(kubectl.patch(format!("Patch {owner}{effect}"), owner, &live_patch));
                commands.extend(self.is_paused().then(|| kubectl.resume(owner)));
            }
            Source::Nowhere => {}
        }
        commands.extend(self.pod_step());
        led_by_source(self.manager().as_ref(), owner, &patch, commands)
    }

    fn pod_step(&self) -> Option<FixStep> {
        let (kubectl, key) = (self.fixer.kubectl(), self.pod.key());
        let target = as_pod(&key);
        let ephemeral = self.pod.spec.volumes.iter().filter(|it| it.ephemeral.is_some());
        let claims = words::list(ephemeral.map(|it| format!("{}-{}", key.name, it.name)), 9);
        let with_claims =
            if claims.is_empty() { claims } else { format!(" and its unused claim {claims}") };
        Some(match &self.route {
            Route::Untouched => return None,
            Route::InPlace(InPlace::Patch, spec) => {
                kubectl.patch(format!("Patch {key}"), &target, &json!({"spec": spec}))
            }
            Route::InPlace(InPlace::Resize, spec) => {
                kubectl.resize(format!("Resize {key} in place"), &key, &json!({"spec": spec}))
            }
            Route::Delete => kubectl.delete_pod(
                format!("Delete {key}{with_claims}, and any replica that waits with it"),
                &key,
            ),
            Route::Recreate(spec) => {
                let mut patch = json!({"spec": spec});
                // `kubectl debug` adds them, and the API server refuses them in a new pod.
                patch["spec"]["ephemeralContainers"] = Value::Null;
                // Claims made for the old pod would keep the new one from getting its own.
                let mut entries = self.pod.spec.resource_claims.iter();
                let has_claims = !with_claims.is_empty()
                    || entries.any(|it| !it.resource_claim_template_name.is_empty());
                let dependents = if has_claims { Dependents::Deleted } else { Dependents::Kept };
                let summary = format!("Re-create {key}{with_claims}");
                kubectl.recreate(&summary, &target, &target, &patch, dependents)
            }
            Route::RecreateJob(job, spec) => {
                let summary = format!("Re-create {job} and its pods, none of which runs");
                kubectl.recreate(
                    &summary,
                    job,
                    &target,
                    &self.job_patch(job, spec),
                    Dependents::Deleted,
                )
            }
        })
    }

    /// The change as a patch to the owner.
    fn owner_patch(&self) -> Value {
        let pod = json!({"spec": self.change});
        match kind_of(&self.owner) {
            Some(kind) => kind.template_patch(pod),
            None => pod,
        }
    }

    fn running(&self) -> RunningPods {
        update_of(self.cluster, &self.owner, self.pod).map_or(RunningPods::Unknown, |it| it.running)
    }

    /// What the patch does to the owner's pods, and the patch with whatever that takes.
    fn rollout(&self, mut patch: Value) -> (String, Value) {
        const ALL: &str = ", which rolls out all of its pods";
        let effect = match self.running() {
            RunningPods::Unknown => String::new(),
            RunningPods::Kept => ", for the pods that it makes from now on".to_owned(),
            RunningPods::Rolled
            | RunningPods::Recreated
            | RunningPods::Restarted { partition: Some(0) } => ALL.to_owned(),
            RunningPods::Restarted { partition: Some(first) } => {
                format!(", which rolls out its pods from partition {first} up")
            }
            RunningPods::Restarted { partition: None } => {
                patch["spec"]["updateStrategy"] = json!({"rollingUpdate": {"partition": 0}});
                format!(" and give it the partition 0{ALL}")
            }
        };
        (effect, patch)
    }

    /// A generated selector holds the old Job's UID, so the API server must make a new one.
    fn job_patch(&self, job: &Controller, spec: &Value) -> Value {
        if self.cluster.workload(job).is_some_and(|it| it.spec.manual_selector) {
            return json!({"spec": {"template": {"spec": spec}}});
        }
        let labels = Value::from_iter(JOB_LABELS.map(|key| (key, Value::Null)));
        json!({
            "metadata": {"labels": labels},
            "spec": {"selector": null, "template": {"metadata": {"labels": labels}, "spec": spec}},
        })
    }

    fn stored(&self) -> Option<&Workload> {
        self.cluster.workload(&self.owner).map(AsRef::as_ref)
    }

    fn is_paused(&self) -> bool {
        self.stored().is_some_and(|it| it.spec.paused)
    }

    fn manager(&self) -> Option<Manager> {
        let object = self.cluster.object(self.owner.known_kind()?, &self.owner.key)?;
        // The labels of an owned pod are its template's.
        let is_owned_pod = self.owner.is(Kind::Pod) && object.meta().controller().is_some();
        Manager::of(object.meta()).filter(|_| !is_owned_pod)
    }

    pub fn risks(&self) -> Vec<String> {
        let (owner, mut risks) = (&self.owner, Vec::new());
        let Some(spec) = self.stored().map(|it| &it.spec) else { return risks };
        match self.source {
            Source::Template => {}
            Source::Nowhere if self.is_per_pod() => {
                return vec![format!("Other and later pods of {owner} do not get the change.")];
            }
            _ => return risks,
        }
        if spec.paused {
            risks.push(format!(
                "Resuming {owner} also rolls out whatever changed while it was paused."
            ));
        }
        if spec.replicas.is_some_and(|replicas| replicas > 1) {
            match self.running() {
                RunningPods::Recreated => {
                    risks.push(format!("All pods of {owner} stop before new ones start."));
                }
                RunningPods::Restarted { .. } => {
                    risks.push(format!("The running pods of {owner} restart, one at a time."));
                }
                _ => {}
            }
        }
        if !matches!(self.running(), RunningPods::Kept) {
            risks.extend(super::safety::scratch_risk(&self.fixer.reality.cluster, owner));
        }
        risks
    }

    /// The pod that the scheduler then sees, under the old one's name, and any new owner of it.
    /// `None` if the API server would refuse it.
    pub fn outcome(&self, changed: &Pod) -> Option<(Pod, Option<Object>)> {
        if matches!(self.route, Route::InPlace(InPlace::Patch, _)) {
            return Some((changed.clone(), None));
        }
        let submit = |pod: &Pod| {
            let pod = Pod { spec: Shared::new(pod.spec.as_written()), ..pod.unplaced() };
            let mut admitted = admission::admit(self.cluster, pod.clone()).ok()?;
            // Its claims are made again as they were.
            admitted.status = pod.status;
            Some(admitted)
        };
        // Where the pod as it exists is refused too, the data is partial and admission says nothing.
        if submit(self.pod).is_none() {
            return Some((changed.unplaced(), None));
        }
        let mut pod = changed.clone();
        let is_revised =
            self.source != Source::Nowhere && !matches!(self.route, Route::InPlace(..));
        let replica_set = is_revised.then(|| self.revise(&mut pod)).flatten();
        let pod = submit(&pod)?;
        admission::quota::admits_change(self.cluster, self.pod, &pod).then_some((pod, replica_set))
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
        Some(Object::ReplicaSet(Workload::new(metadata, spec).into()))
    }
}

/// `None` for an owner without a pod template that whynode knows, such as a pod or a custom resource.
fn kind_of(owner: &Controller) -> Option<&'static dyn WorkloadKind> {
    owner.known_kind().filter(|&kind| kind != Kind::Pod).and_then(workload_kind)
}

pub(super) fn update_of(
    cluster: &Cluster,
    owner: &Controller,
    pod: &Pod,
) -> Option<TemplateUpdate> {
    Some(kind_of(owner)?.template_update(cluster.workload(owner).map(|it| &it.spec), pod))
}

fn pods_wanted(job: &Workload) -> usize {
    usize::try_from(job.spec.completions.or(job.spec.parallelism).unwrap_or(1)).unwrap_or(0)
}

/// Whether deleting the Job loses nothing: every pod that it needs still waits, none has succeeded,
/// and it owns no claim.
fn has_not_started(cluster: &Cluster, job: &Controller) -> bool {
    let Some(stored) = cluster.workload(job) else { return false };
    let namespace = &job.key.namespace;
    let is_own = |meta: &Meta| {
        meta.owner_references.iter().any(|it| it.is(Kind::Job) && it.name == job.key.name)
    };
    let pods = cluster.in_namespace::<Pod>(namespace).filter(|pod| is_own(&pod.metadata));
    let waiting = pods.map(|pod| (!pod.is_placed()).then_some(1)).sum::<Option<usize>>();
    stored.status.succeeded == 0
        && waiting.is_some_and(|count| count >= pods_wanted(stored))
        && !cluster.in_namespace::<PersistentVolumeClaim>(namespace).any(|it| is_own(&it.metadata))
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
            edit(&mut spec.tolerations, |all| {
                all.retain(|it| !crate::controlplane::admission::default_tolerations().contains(it))
            });
            spec
        },
    )
}
