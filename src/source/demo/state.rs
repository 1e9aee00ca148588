//! What the scheduler, the autoscaler and the kubelets have written about the demo's pods.

use serde::Deserialize;

use super::basics::{add, ago, named};
use crate::{
    cluster::Cluster,
    model::{
        Condition, ConditionKind, ContainerState, ContainerStatus, Event, Kind, Meta, Pod,
        PodPhase, PodSpec, Shared, Subject, Text, Truth, {self},
    },
};

/// The replicas of a workload that have no node.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Waiting {
    pub pods: usize,
    age: i64,
    /// Whether they are of a newer revision than those that run.
    pub rollout: bool,
    /// The node that it is tied to, by its number in the pool.
    pub home: Option<usize>,
    /// Its failure message, if it has tried them.
    scheduler: Option<Text>,
    /// The reason and the message of Karpenter's last event.
    karpenter: Option<(Text, Text)>,
}

impl Default for Waiting {
    fn default() -> Self {
        Self { pods: 1, age: 0, rollout: false, home: None, scheduler: None, karpenter: None }
    }
}

impl Waiting {
    pub fn add_to(&self, cluster: &mut Cluster, mut pod: Pod) {
        pod.metadata.creation_timestamp = ago(self.age);
        let held = |reason: &str, message: Text| Condition {
            kind: Some(ConditionKind::PodScheduled),
            status: Truth::False,
            reason: reason.into(),
            message,
            last_transition_time: ago(self.age),
        };
        if !pod.spec.scheduling_gates.is_empty() {
            let message = "Scheduling is blocked due to non-empty scheduling gates";
            pod.status.conditions.push(held("SchedulingGated", message.into()));
        }
        if let Some(message) = &self.scheduler {
            pod.status.conditions.push(held("Unschedulable", message.clone()));
            add(
                cluster,
                self.event(&pod, PodSpec::DEFAULT_SCHEDULER, "FailedScheduling", message, 300),
            );
        }
        if let Some((reason, message)) = &self.karpenter {
            add(cluster, self.event(&pod, "karpenter", reason, message, 120));
        }
        cluster.put(pod);
    }

    /// One that has been repeated every `period` seconds since the pod was created.
    fn event(&self, pod: &Pod, reporter: &str, reason: &str, message: &Text, period: i64) -> Event {
        let Meta { namespace, name, uid, .. } = pod.metadata.clone();
        let own_name = format!("{name}.{reporter}");
        Event {
            metadata: Meta { creation_timestamp: ago(self.age), ..named(&namespace, own_name) },
            involved_object: Subject { kind: Kind::Pod.name().into(), namespace, name, uid },
            reason: reason.into(),
            message: message.clone(),
            reporting_component: reporter.into(),
            count: 1 + self.age / period,
            last_timestamp: ago(self.age % period),
            ..Event::default()
        }
    }
}

/// Starts a placed pod, or leaves its containers waiting for the reason `stuck`.
pub fn run(pod: &mut Pod, age: i64, stuck: Option<&Text>) {
    (pod.metadata.creation_timestamp, pod.status.start_time) = (ago(age), ago(age));
    let Some(reason) = stuck else {
        pod.status.phase = PodPhase::Running;
        return;
    };
    let statuses = pod.spec.containers.iter().map(|container| ContainerStatus {
        name: container.name.clone(),
        state: ContainerState {
            waiting: Some(model::Waiting { reason: reason.clone(), message: Text::EMPTY }),
        },
        ..ContainerStatus::default()
    });
    pod.status.container_statuses = Shared::new(statuses.collect());
}
