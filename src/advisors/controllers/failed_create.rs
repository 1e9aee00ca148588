//! The API server's last refusal, as a controller reports it in a `FailedCreate` event or a condition.
//!
//! Only Deployments, ReplicaSets and ReplicationControllers have the condition, so other kinds need
//! events. A redacted snapshot keeps neither message.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::{
    advisors::shortfall::Shortfall,
    cluster::{Cluster, Controller},
    controlplane::admission::{QuotaLine, QuotaRefusal},
    model::{
        ConditionKind, Event, Key, Kind, Object, Pod, Quantity, Text, workload::WorkloadStatus,
    },
};

pub const REASON: &str = "FailedCreate";

#[derive(Clone, Debug)]
pub struct FailedCreate {
    /// Without the pod's name. It is empty in a redacted snapshot.
    pub message: String,
    pub refuser: Refuser,
}

/// What in the API server refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refuser {
    Quota(QuotaRefusal),
    LimitRange,
    PodSecurity,
    /// A webhook that did not answer, and its Service if it has one.
    WebhookCall {
        name: Text,
        service: Option<Key>,
    },
    WebhookDenial(Text),
    /// A ValidatingAdmissionPolicy.
    Policy(Text),
    NoServiceAccount(Text),
    NoPriorityClass(Text),
    NoRuntimeClass(Text),
    Other,
}

impl FailedCreate {
    /// A condition keeps its first message, so an event is preferred.
    pub fn of(cluster: &Cluster, shortfall: &Shortfall) -> Option<Self> {
        let owner = &shortfall.owner;
        let status = match cluster.object(owner.known_kind()?, &owner.key)? {
            Object::ReplicationController(it) => &it.status,
            object => &object.workload()?.status,
        };
        let maker = Controller::of(&shortfall.pod.metadata)?;
        let event = last_event(cluster, &maker).map(|event| &event.message);
        event.or_else(|| condition_message(status)).map(|message| Self::parse(message))
    }

    fn parse(text: &str) -> Self {
        let preambles = [" is forbidden: ", " is invalid: ", "failed error: ", "Error creating: "];
        let message = preambles.iter().find_map(|it| Some(text.split_once(it)?.1)).unwrap_or(text);
        Self { refuser: refuser(message).unwrap_or(Refuser::Other), message: message.to_owned() }
    }
}

pub fn condition_message(status: &WorkloadStatus) -> Option<&Text> {
    let failure = status.holding(ConditionKind::ReplicaFailure).filter(|it| it.reason == REASON);
    let no_set = || status.conditions.iter().find(|it| it.reason == "ReplicaSetCreateError");
    failure.or_else(no_set).map(|condition| &condition.message)
}

/// Unless the controller has made a pod since.
fn last_event<'a>(cluster: &'a Cluster, maker: &'a Controller) -> Option<&'a Event> {
    let Key { namespace, name } = &maker.key;
    let uid = cluster.workload(maker).and_then(|it| it.metadata.uid.if_set());
    let events = cluster.in_namespace::<Event>(namespace).filter(|event| {
        let subject = &event.involved_object;
        (&subject.name, &subject.kind) == (name, &maker.kind)
            && event.reason == REASON
            && subject.uid.if_set().zip(uid).is_none_or(|(own, uid)| own == uid)
    });
    let event = events.max_by_key(|event| event.last_seen())?;
    let is_later = |pod: &Pod| {
        pod.metadata.controller().is_some_and(|it| (&it.name, &it.kind) == (name, &maker.kind))
            && event.last_seen().is_some_and(|seen| pod.metadata.creation_timestamp > Some(seen))
    };
    // A DaemonSet's pods differ by node, so one that is made says nothing of the others.
    let is_over =
        !maker.is(Kind::DaemonSet) && cluster.in_namespace::<Pod>(namespace).any(|it| is_later(it));
    (!is_over).then_some(event.as_ref())
}

fn refuser(message: &str) -> Option<Refuser> {
    let between =
        |start: &str, end: &str| Some(Text::from(message.split_once(start)?.1.split_once(end)?.0));
    if let Some(name) = between("failed calling webhook \"", "\"") {
        let host = between("https://", ".svc");
        let service = host.as_ref().and_then(|it| it.split_once('.'));
        let service = service.map(|(name, namespace)| Key::new(&namespace.into(), &name.into()));
        return Some(Refuser::WebhookCall { name, service });
    }
    let first = message.trim_start_matches('[');
    let is_limit_range = ["minimum ", "maximum "].iter().any(|it| first.starts_with(it))
        && first.contains(" usage per ")
        || first.contains(" max limit to request ratio per ")
        || first.starts_with("spec.") && first.contains("resources.requests");
    (between("admission webhook \"", "\"").map(Refuser::WebhookDenial))
        .or_else(|| between("ValidatingAdmissionPolicy '", "'").map(Refuser::Policy))
        .or_else(|| exceeded(message).or_else(|| unspecified(message)).map(Refuser::Quota))
        .or_else(|| message.starts_with("violates PodSecurity").then_some(Refuser::PodSecurity))
        .or_else(|| between(": serviceaccount \"", "\" not found").map(Refuser::NoServiceAccount))
        .or_else(|| {
            between("no PriorityClass with name ", " was found").map(Refuser::NoPriorityClass)
        })
        .or_else(|| between("RuntimeClass \"", "\" not found").map(Refuser::NoRuntimeClass))
        .or_else(|| is_limit_range.then_some(Refuser::LimitRange))
}

fn exceeded(message: &str) -> Option<QuotaRefusal> {
    let (quota, rest) = message.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?;
    let (asked, rest) = rest.split_once(", used: ")?;
    let (used, hard) = rest.split_once(", limited: ")?;
    let [asked, used, hard] = [asked, used, hard].map(amounts);
    let lines = asked.into_iter().filter_map(|(resource, asked)| {
        let (used, hard) = (*used.get(resource)?, *hard.get(resource)?);
        Some(QuotaLine { quota: quota.into(), resource: resource.into(), asked, used, hard })
    });
    QuotaRefusal::exceeded(&lines.collect_vec())
}

fn amounts(list: &str) -> BTreeMap<&str, Quantity> {
    let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    pairs.filter_map(|(name, amount)| Some((name, amount.parse().ok()?))).collect()
}

fn unspecified(message: &str) -> Option<QuotaRefusal> {
    let (quota, rest) = message.strip_prefix("failed quota: ")?.split_once(": must specify ")?;
    let containers = rest.split("; ").map(|part| {
        let (resource, names) = part.split_once(" for: ")?;
        Some((resource.into(), names.split(',').map(Text::from).collect()))
    });
    Some(QuotaRefusal::Unspecified {
        quota: quota.into(),
        containers: containers.collect::<Option<_>>()?,
    })
}
