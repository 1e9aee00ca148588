//! An owner whose controller asks for no pod, or of which nothing says that it was refused one.

use std::sync::Arc;

use serde_json::json;

use super::failed_create::FailedCreate;
use crate::{
    advisors::{
        cause::{Basis, Cause, ObjectName, Stage},
        repair::{Repair, RepairStep},
        shortfall::Shortfall,
    },
    cluster::{Change, Cluster, Controller},
    framework::{Harm, RemedyKind, Scheduler},
    model::{
        Key, Kind, Object, Pod,
        workload::{StrategyKind, Workload},
    },
    words,
};

/// A suspended Job with this label waits for Kueue, and is not for people to resume.
const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

#[derive(Debug)]
pub struct Idle {
    owner: Controller,
    state: State,
}

#[derive(Debug)]
enum State {
    Paused,
    /// With the program that suspended it, if it is not people who did.
    Suspended(Option<String>),
    /// Its last refusal, which no longer holds.
    Retrying(String),
    /// An old pod that must be gone first.
    Terminating(Key),
    /// With the kinds that could show a cause and were not read.
    Unknown(Vec<Kind>),
}

impl Idle {
    /// A paused Deployment still scales the ReplicaSet that it has, which `is_refused` shows.
    pub fn held(cluster: &Cluster, shortfall: &Shortfall, is_refused: bool) -> Option<Self> {
        let (owner, workload) = (shortfall.owner.clone(), cluster.workload(&shortfall.owner)?);
        let state = if workload.spec.suspend {
            let above = Controller::of(&workload.metadata).filter(|it| !it.is(Kind::CronJob));
            let queue = workload.metadata.labels.find(QUEUE_LABEL).map(|_| "Kueue".to_owned());
            State::Suspended(queue.or(above.map(|it| it.to_string())))
        } else if workload.spec.paused && workload.status.replicas == 0 && !is_refused {
            State::Paused
        } else {
            return None;
        };
        Some(Self { owner, state })
    }

    /// `report` is a refusal that the cluster shows to be over.
    pub fn unexplained(
        cluster: &Cluster,
        shortfall: &Shortfall,
        report: Option<FailedCreate>,
    ) -> Option<Self> {
        let owner = shortfall.owner.clone();
        let waits_for_old = !owner.is(Kind::Deployment)
            || cluster.workload(&owner)?.spec.strategy.kind == StrategyKind::Recreate;
        let terminating = || {
            let mut pods = cluster.in_namespace::<Pod>(&owner.key.namespace);
            let is_own = |pod: &Pod| cluster.controllers(pod).any(|it| it == owner);
            pods.find(|pod| pod.metadata.is_terminating() && is_own(pod)).map(|pod| pod.key())
        };
        let state = (report.map(|it| State::Retrying(it.message)))
            .or_else(|| waits_for_old.then(terminating).flatten().map(State::Terminating));
        let is_unread = |&kind: &Kind| cluster.gap(kind).is_some() || cluster.may_lack(kind);
        let unread =
            [Kind::Event, Kind::ResourceQuota, Kind::LimitRange].into_iter().filter(is_unread);
        Some(Self { state: state.unwrap_or_else(|| State::Unknown(unread.collect())), owner })
    }
}

impl Cause for Idle {
    fn stage(&self) -> Stage {
        Stage::Create
    }

    fn code(&self) -> String {
        let code = match self.state {
            State::Paused => "paused",
            State::Suspended(_) => "suspended",
            State::Retrying(_) => "retrying",
            State::Terminating(_) => "terminating",
            State::Unknown(_) => "unknown",
        };
        code.into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(match &self.state {
            State::Terminating(pod) => ObjectName::new(Kind::Pod, pod.clone()),
            _ => ObjectName { kind: self.owner.kind.clone(), key: self.owner.key.clone() },
        })
    }

    fn basis(&self) -> Basis {
        match self.state {
            State::Paused | State::Suspended(_) => Basis::Computed,
            _ => Basis::Unknown,
        }
    }

    fn topic(&self) -> String {
        if let State::Unknown(_) = self.state { "no cause found".into() } else { self.code() }
    }

    fn summary(&self) -> String {
        match &self.state {
            State::Paused => "It is paused, and makes no pods until it is resumed.".into(),
            State::Suspended(None) => "It is suspended, and makes no pods until it is resumed.".into(),
            State::Suspended(Some(by)) => format!("It is suspended, and makes no pods until {by} resumes it."),
            State::Retrying(_) => {
                "Its last refusal no longer holds. Its controller tries again after a back-off of up to 17 minutes, or at once if the workload gets a new annotation.".into()
            }
            State::Terminating(pod) => format!("Its controller may be waiting for {pod}, which is still terminating."),
            State::Unknown(_) => {
                "No cause found: whynode sees nothing that refuses its pods. If this lasts, read its events, and check that kube-controller-manager runs.".into()
            }
        }
    }

    fn details(&self) -> Vec<String> {
        match &self.state {
            State::Retrying(message) => vec![format!("The API server said: {message}")],
            State::Unknown(unread) if !unread.is_empty() => {
                let kinds = words::list(unread.iter().map(|kind| kind.plural()), 3);
                vec![format!("The {kinds} were not read, and may show the cause.")]
            }
            _ => Vec::new(),
        }
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let Some(mut resumed) = cluster.workload(&self.owner).map(|it| Workload::clone(it)) else {
            return Vec::new();
        };
        (resumed.spec.paused, resumed.spec.suspend) = (false, false);
        let (field, resumed) = match self.state {
            State::Paused => ("paused", Object::Deployment(Arc::new(resumed))),
            State::Suspended(None) => ("suspend", Object::Job(Arc::new(resumed))),
            _ => return Vec::new(),
        };
        vec![Repair {
            summary: format!("Resume it, by setting spec.{field} to false"),
            kind: RemedyKind::Pod,
            harm: Harm::None,
            risk: Some("Someone may have stopped it on purpose.".into()),
            steps: vec![RepairStep::Patch {
                target: self.owner.clone(),
                patch: json!({"spec": {field: false}}),
            }],
            changes: vec![Change::Put(resumed)],
        }]
    }
}
