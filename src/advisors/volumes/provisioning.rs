//! A claim whose volume is not made.

use crate::{
    advisors::{
        addons::Addon,
        advisor::AdvisorContext,
        cause::{Basis, Cause, ObjectName, Stage},
    },
    cluster::Cluster,
    model::{
        ConditionKind, Key, Kind, Pod, Text,
        storage::{
            BindingMode, CsiDriver, CsiNode, PROVISIONER, PersistentVolumeClaim, StorageClass,
        },
    },
};

#[derive(Debug)]
pub struct Unprovisioned {
    claim: Key,
    provisioner: Text,
    /// Whether the volume controller has handed the claim to the provisioner.
    pub is_asked_for: bool,
    why: Why,
}

#[derive(Debug)]
enum Why {
    Fails {
        message: Text,
    },
    NotInstalled,
    /// With the workload that seems to be the provisioner.
    Silent(Option<Addon>),
}

impl Unprovisioned {
    pub fn of(cx: AdvisorContext<'_>, claim: &PersistentVolumeClaim, pod: &Pod) -> Option<Self> {
        let (cluster, meta) = (cx.cluster, &claim.metadata);
        if !claim.spec.volume_name.is_empty() {
            return None;
        }
        let class = cluster.named::<StorageClass>(&claim.class())?;
        let provisioner =
            meta.annotation(PROVISIONER).map_or_else(|| class.provisioner.clone(), Text::from);
        let events = cluster.events_about(Kind::PersistentVolumeClaim, meta);
        let last = |reason: &str| events.iter().rfind(|it| it.reason == reason);
        let (waiting, failure) = (last("ExternalProvisioning"), last("ProvisioningFailed"));
        let is_asked_for = meta.annotation(PROVISIONER).is_some() || waiting.or(failure).is_some();
        let is_overdue = || {
            let span = waiting.and_then(|it| {
                Some(it.last_seen()?.as_second() - it.metadata.creation_timestamp?.as_second())
            });
            let is_immediate = class.volume_binding_mode == BindingMode::Immediate;
            let age = cx.since(meta.creation_timestamp).filter(|_| is_immediate);
            let has_timed_out = pod
                .condition(ConditionKind::PodScheduled)
                .is_some_and(|it| it.reason == "SchedulerError");
            has_timed_out || span.max(age).is_some_and(|seconds| seconds > AdvisorContext::PATIENCE)
        };
        let is_absent = || is_absent_driver(cluster, &provisioner);
        let why = match failure {
            Some(event) => Why::Fails { message: event.message.clone() },
            None if !is_asked_for => is_absent().then_some(Why::NotInstalled)?,
            None => match Addon::provisioner(cx, &provisioner) {
                None if is_absent() => Why::NotInstalled,
                Some(program) if !program.runs() => Why::Silent(Some(program)),
                program => is_overdue().then_some(Why::Silent(program))?,
            },
        };
        Some(Self { claim: meta.key(), provisioner, is_asked_for, why })
    }
}

/// Only a CSI driver registers itself, and only the CSINodes show that it has not.
fn is_absent_driver(cluster: &Cluster, name: &Text) -> bool {
    name.contains("csi")
        && cluster.named::<CsiDriver>(name).is_none()
        && cluster.count(Kind::CsiNode) > 0
        && [Kind::CsiNode, Kind::CsiDriver].iter().all(|&kind| cluster.gap(kind).is_none())
        && cluster.all::<CsiNode>().all(|node| node.spec.drivers.iter().all(|it| it.name != *name))
}

impl Cause for Unprovisioned {
    fn stage(&self) -> Stage {
        Stage::Start
    }

    fn code(&self) -> String {
        match self.why {
            Why::Fails { .. } => "provisioning-failed",
            Why::NotInstalled => "no-storage-driver",
            Why::Silent(_) => "not-provisioned",
        }
        .into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::PersistentVolumeClaim, self.claim.clone()))
    }

    fn basis(&self) -> Basis {
        if matches!(self.why, Why::NotInstalled) { Basis::Computed } else { Basis::Reported }
    }

    fn topic(&self) -> String {
        if matches!(self.why, Why::NotInstalled) { "storage driver" } else { "provisioner" }.into()
    }

    fn headline(&self) -> Option<String> {
        let name = &self.provisioner;
        Some(match self.why {
            Why::Fails { .. } => format!("The provisioner {name} fails"),
            Why::NotInstalled => format!("The storage driver {name} is not installed"),
            Why::Silent(_) => format!("The provisioner {name} makes no volumes"),
        })
    }

    fn summary(&self) -> String {
        let (claim, name) = (&self.claim.name, &self.provisioner);
        match &self.why {
            Why::Fails { message } => {
                format!("The claim {claim} gets no volume. Its provisioner {name} says: {message}")
            }
            Why::NotInstalled => format!(
                "The claim {claim} needs the CSI driver {name}, which is not installed: no node has registered it. Install it, or use another StorageClass."
            ),
            Why::Silent(Some(program)) => {
                format!("The claim {claim} waits for the provisioner {name}, and {program}.")
            }
            Why::Silent(None) => format!(
                "The claim {claim} has waited minutes for the provisioner {name}, which has made no volume. No workload is named like it: check that it is installed and running."
            ),
        }
    }
}
