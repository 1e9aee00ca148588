//! The kubelet: a pod that has its node and does not start.

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    cause::{Basis, Cause, ObjectName, Stage},
};
use crate::model::{Pod, Text};

/// The reasons that every pod has for a while on its way up.
const UNDER_WAY: [&str; 2] = ["ContainerCreating", "PodInitializing"];

pub struct Kubelet;

impl Advisor for Kubelet {
    fn placed_pod(&self, _: AdvisorContext<'_>, pod: &Pod, advice: &mut Advice) {
        if let Some(reason) = pod.starting_reason() {
            advice.add(NotStarted { node: pod.node_name.clone(), reason: reason.into() });
        }
    }
}

#[derive(Debug)]
struct NotStarted {
    node: Text,
    reason: Text,
}

impl Cause for NotStarted {
    fn stage(&self) -> Stage {
        Stage::Start
    }

    fn code(&self) -> String {
        "not-started".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::node(&self.node))
    }

    fn basis(&self) -> Basis {
        if UNDER_WAY.contains(&self.reason.as_str()) { Basis::Unknown } else { Basis::Reported }
    }

    fn topic(&self) -> String {
        self.reason.to_string()
    }

    fn summary(&self) -> String {
        format!(
            "Bound, not started: {}. That is up to the kubelet, not the scheduler.",
            self.reason
        )
    }
}
