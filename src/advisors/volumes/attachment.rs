//! A volume that attaches to one node at a time, and is attached to another.

use std::sync::Arc;

use serde_json::json;

use crate::{
    advisors::{
        advisor::AdvisorContext,
        cause::{Basis, Cause, ObjectName, Stage},
        repair::{Repair, RepairStep},
    },
    cluster::{Change, Cluster, Controller},
    framework::{Harm, RemedyKind, Scheduler},
    model::{
        Event, Key, Kind, NodeConditionKind, Pod, Text, Truth,
        storage::{AccessMode, PersistentVolume, PersistentVolumeClaim, VolumeAttachment},
        workload::StrategyKind,
    },
};

#[derive(Debug)]
pub struct AttachedElsewhere {
    claim: Key,
    /// The node that has the volume.
    node: Text,
    attachment: Option<Key>,
    holder: Option<Arc<Pod>>,
    is_reported: bool,
    why: Why,
}

/// Why the volume is not given up.
#[derive(Debug)]
enum Why {
    /// This Deployment keeps its old pod until the new one is ready.
    Rollout(Controller),
    /// The replicas of this workload share the claim.
    Replicas(Controller),
    NodeDown,
    InUse,
    Detaching,
}

impl AttachedElsewhere {
    pub fn of(
        cx: AdvisorContext<'_>,
        pod: &Pod,
        claim: &PersistentVolumeClaim,
        warnings: &[&Event],
    ) -> Option<Self> {
        let (cluster, name) = (cx.cluster, &claim.spec.volume_name);
        let modes = cluster
            .named::<PersistentVolume>(name)
            .map_or(&claim.spec.access_modes, |it| &it.spec.access_modes);
        let is_of_volume =
            |it: &&Arc<VolumeAttachment>| it.spec.source.persistent_volume_name == *name;
        let attachment_on = |node: &Text| cluster.attachments(node).iter().find(is_of_volume);
        if name.is_empty()
            || modes
                .iter()
                .any(|it| matches!(it, AccessMode::ReadWriteMany | AccessMode::ReadOnlyMany))
            || attachment_on(&pod.node_name).is_some()
        {
            return None;
        }
        let is_reported = warnings
            .iter()
            .any(|it| it.message.starts_with("Multi-Attach") && it.message.contains(name.as_str()));
        let others =
            cluster.claim_users(&claim.metadata.key()).filter(|it| it.node_name != pod.node_name);
        let holder = others
            .filter(|it| {
                attachment_on(&it.node_name).is_some()
                    || is_reported && it.starting_reason().is_none()
            })
            .min_by_key(|it| it.key());
        let attachment = match holder {
            Some(holder) => attachment_on(&holder.node_name),
            None if is_reported => cluster.all::<VolumeAttachment>().find(is_of_volume),
            None => None,
        };
        let node = holder.map(|it| &it.node_name).or(attachment.map(|it| &it.spec.node_name))?;
        let ready =
            cluster.node_named(node).and_then(|it| it.node.condition(NodeConditionKind::Ready));
        let why = match holder.filter(|it| !it.metadata.is_terminating()) {
            _ if ready.is_some_and(|it| it.status != Truth::True) => Why::NodeDown,
            Some(holder) => Why::kept_by(cluster, pod, holder),
            // Every pod that moves waits a moment for its volume.
            None if cx.is_recent(pod.metadata.creation_timestamp) => return None,
            None => Why::Detaching,
        };
        Some(Self {
            claim: claim.metadata.key(),
            node: node.clone(),
            attachment: attachment.map(|it| it.metadata.key()),
            holder: holder.cloned(),
            is_reported,
            why,
        })
    }
}

impl Why {
    fn kept_by(cluster: &Cluster, pod: &Pod, holder: &Pod) -> Self {
        let Some(owner) =
            cluster.owner(pod).filter(|it| cluster.owner(holder).as_ref() == Some(it))
        else {
            return Self::InUse;
        };
        let spec = cluster.workload(&owner).map(|it| &it.spec);
        if Controller::of(&pod.metadata) == Controller::of(&holder.metadata)
            || spec.is_some_and(|it| it.replicas > Some(1))
        {
            return Self::Replicas(owner);
        }
        let waits = spec.is_none_or(|it| {
            it.strategy.kind == StrategyKind::RollingUpdate
                && it.strategy.rolling_update.surge_and_unavailable(1).1 == 0
        });
        if waits && owner.is(Kind::Deployment) { Self::Rollout(owner) } else { Self::InUse }
    }
}

impl Cause for AttachedElsewhere {
    fn stage(&self) -> Stage {
        Stage::Start
    }

    fn code(&self) -> String {
        "multi-attach".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::PersistentVolumeClaim, self.claim.clone()))
    }

    fn basis(&self) -> Basis {
        if self.is_reported { Basis::Reported } else { Basis::Computed }
    }

    fn topic(&self) -> String {
        "Multi-Attach".into()
    }

    fn headline(&self) -> Option<String> {
        Some(match self.why {
            Why::NodeDown => format!("Volumes are attached to {}, which is NotReady", self.node),
            _ => format!("The volume of {} is attached to {}", self.claim, self.node),
        })
    }

    fn summary(&self) -> String {
        let holder = self
            .holder
            .as_ref()
            .map(|it| format!(" for the pod {}", it.name()))
            .unwrap_or_default();
        format!(
            "The volume of the claim {} is ReadWriteOnce, and is attached to {}{holder}.",
            self.claim.name, self.node
        )
    }

    fn details(&self) -> Vec<String> {
        vec![match &self.why {
            Why::Rollout(owner) => format!(
                "The rollout of {owner} is deadlocked: it keeps that old pod until the new one is ready. The strategy Recreate, or maxUnavailable: 1, ends that."
            ),
            Why::Replicas(owner) => format!(
                "The replicas of {owner} share the claim, so they run only on one node. Use a ReadWriteMany volume, or a StatefulSet with a claim for each."
            ),
            Why::NodeDown => format!(
                "{} is NotReady, so it cannot release the volume. If the machine is off for certain, the taint node.kubernetes.io/out-of-service has it detached.",
                self.node
            ),
            Why::InUse => {
                "It stays there while that pod runs. Pods that share it must be on one node."
                    .to_owned()
            }
            Why::Detaching => {
                "It is freed once no pod is left there and its driver has detached it.".to_owned()
            }
        }]
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let (Why::Rollout(owner), Some(holder)) = (&self.why, &self.holder) else {
            return Vec::new();
        };
        let detached =
            self.attachment.clone().map(|key| Change::Delete(Kind::VolumeAttachment, key));
        vec![Repair {
            summary: format!("Give {owner} the strategy Recreate"),
            kind: RemedyKind::MovePod,
            harm: Harm::Restarts,
            risk: Some(
                "The old pod stops before the new one starts, now and at every rollout.".to_owned(),
            ),
            steps: vec![RepairStep::Patch {
                target: owner.clone(),
                patch: json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}),
            }],
            changes: cluster.removal_of(holder).into_iter().chain(detached).collect(),
        }]
    }
}
