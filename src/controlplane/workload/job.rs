//! Jobs, and CronJobs, which are judged by their next run.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    kind::WorkloadKind,
    owned::Owned,
    plan::{Obstacle, RolloutPlan},
    state::{JOB_LABELS, PodId, TemplateChange, WorkloadState, set_label},
    update::{RunningPods, TemplateUpdate, WaitingPod},
};
use crate::{
    cluster::Cluster,
    model::{
        Kind, Object, Pod,
        storage::PersistentVolumeClaim,
        workload::{CompletionMode, Workload, WorkloadSpec, WorkloadStatus},
    },
};

#[derive(Debug)]
pub struct Job {
    pub is_cron: bool,
}

impl WorkloadKind for Job {
    fn template_patch(&self, template: Value) -> Value {
        let job = json!({"spec": {"template": template}});
        if self.is_cron { json!({"spec": {"jobTemplate": job}}) } else { job }
    }

    fn template_update(&self, _: Option<&WorkloadSpec>, _: &Pod) -> TemplateUpdate {
        TemplateUpdate { running: RunningPods::Kept, waiting: WaitingPod::InImmutableJob }
    }

    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        if self.is_cron {
            let next = Workload::new(state.child(Kind::Job, "next"), state.spec.clone());
            state.delegate_to(Object::Job(Arc::new(next)));
        } else {
            state.sort_by_change(&owned.pods);
        }
        if state.change != TemplateChange::Same {
            state.status = WorkloadStatus::default();
        }
        let pod = &mut state.prototype.metadata;
        let Some(job) = pod.controller().filter(|_| !state.spec.manual_selector).cloned() else {
            return;
        };
        for (key, value) in JOB_LABELS.into_iter().zip([&job.name, &job.uid]) {
            set_label(pod, key, value);
            set_label(pod, &format!("batch.kubernetes.io/{key}"), value);
        }
    }

    fn wanted(&self, state: &WorkloadState, _: &Cluster) -> usize {
        let (spec, status) = (&state.spec, &state.status);
        let parallelism = spec.parallelism.unwrap_or(1);
        let count = match spec.completions {
            _ if spec.suspend || status.is_finished() => 0,
            Some(completions) => parallelism.min(completions.saturating_sub(status.succeeded)),
            // Without a number of completions, the first success ends the making of pods.
            None if status.succeeded > 0 => return state.current.len(),
            None => parallelism,
        };
        usize::try_from(count).unwrap_or(0)
    }

    fn individualize(
        &self,
        state: &WorkloadState,
        id: &PodId,
        pod: &mut Pod,
    ) -> Vec<PersistentVolumeClaim> {
        if let (PodId::Index(index), CompletionMode::Indexed) = (id, state.spec.completion_mode) {
            let key = "batch.kubernetes.io/job-completion-index";
            set_label(&mut pod.metadata, key, &index.to_string());
        }
        Vec::new()
    }

    fn plan(&self, state: &WorkloadState, wanted: Option<usize>, cluster: &Cluster) -> RolloutPlan {
        let is_changed = state.change == TemplateChange::Changed && !self.is_cron;
        let obstacles = Vec::from_iter(is_changed.then_some(Obstacle::MustBeRecreated));
        RolloutPlan { obstacles, ..RolloutPlan::by_count(state, wanted, cluster) }
    }
}
