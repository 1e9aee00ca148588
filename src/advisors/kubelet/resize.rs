//! A resize that the kubelet has deferred. The scheduler counts the larger of the two sizes.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use crate::{
    advisors::{
        cause::{Cause, ObjectName, Stage},
        filters::{RESOURCES, is_only_obstacle},
        repair::{Repair, RepairStep},
    },
    cluster::{Change, Cluster},
    framework::{Cycle, Harm, RemedyKind, Scheduler},
    model::{Amounts, ConditionKind, Container, Footprint, Kind, Pod, RequestRules, Text, edit},
    words,
};

#[derive(Debug)]
pub struct DeferredResize {
    pod: Arc<Pod>,
    /// The pod with the size that it has been given.
    reverted: Pod,
    counted: Amounts,
    given: Amounts,
}

impl DeferredResize {
    /// `None` if it holds no room that it has not been given.
    pub fn of(cluster: &Cluster, pod: &Arc<Pod>) -> Option<Self> {
        let revert = |containers: &mut Vec<Container>| {
            for container in containers {
                let status =
                    pod.status.container_statuses.iter().find(|it| it.name == container.name);
                if let Some(actual) = status.and_then(|it| it.resources.clone()) {
                    container.resources = actual;
                }
            }
        };
        let mut reverted = pod.with_spec(|spec| edit(&mut spec.containers, revert));
        reverted.status.conditions.retain(|it| it.kind != Some(ConditionKind::PodResizePending));
        reverted.status.resize = Text::EMPTY;
        let request = |pod: &Pod| Footprint::of(pod, cluster.release()).request;
        let (counted, given) = (request(pod), request(&reverted));
        (counted != given).then(|| Self { pod: pod.clone(), reverted, counted, given })
    }

    /// One without which the pod would fit.
    pub fn in_the_way(cycle: &Cycle) -> Option<Self> {
        let cluster = &cycle.cluster;
        cluster.resizing().find_map(|pod| {
            let id = cluster
                .node_id(&pod.node_name)
                .filter(|&it| is_only_obstacle(cycle, RESOURCES, it))?;
            let (node, resize) = (cluster.node(id), Self::of(cluster, pod)?);
            let request = RequestRules::incoming(cluster.release()).amounts(&cycle.pod);
            let fits = request.iter().all(|(it, amount)| {
                let held = resize.counted.get(&it).saturating_sub(resize.given.get(&it));
                amount <= node.free(&it).saturating_add(held)
            });
            (fits && node.requested("pods") < node.pod_slots).then_some(resize)
        })
    }
}

impl Cause for DeferredResize {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "deferred-resize".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::Pod, self.pod.key()))
    }

    fn topic(&self) -> String {
        "deferred resize".into()
    }

    fn headline(&self) -> Option<String> {
        Some(format!("The deferred resize of {} holds room", self.pod.key()))
    }

    fn summary(&self) -> String {
        let grown = self.counted.iter().filter(|(it, amount)| *amount > self.given.get(it));
        let growth = grown.map(|(it, amount)| {
            format!("from {} to {} {it}", it.show(self.given.get(&it)), it.show(amount))
        });
        format!(
            "A deferred resize holds room on {}: {} has asked to grow {}. The kubelet has not granted that, and the scheduler already counts it.",
            self.pod.node_name,
            self.pod.key(),
            words::list(growth, 2)
        )
    }

    fn repairs(&self, _: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let pairs = self.reverted.spec.containers.iter().zip(self.pod.spec.containers.iter());
        let changed = pairs
            .filter(|(old, new)| old != new)
            .map(|(old, _)| json!({"name": old.name, "resources": old.resources}));
        let key = self.pod.key();
        vec![Repair {
            summary: format!("Take back the resize of {key}"),
            kind: RemedyKind::MovePod,
            harm: Harm::Weakens,
            risk: Some("It keeps the size that it runs with, and nothing restarts. Whatever asked for more may ask again.".to_owned()),
            steps: vec![RepairStep::Resize { pod: key, patch: json!({"spec": {"containers": changed.collect_vec()}}) }],
            changes: vec![Change::Put(self.reverted.clone().into())],
        }]
    }
}
