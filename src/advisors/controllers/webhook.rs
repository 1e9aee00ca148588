//! An admission webhook that does not answer, followed to its Service and the pods behind it.

use std::sync::Arc;

use serde_json::json;

use super::failed_create::condition_message;
use crate::{
    advisors::{
        cause::{Basis, Cause, ObjectName, Quote, Stage},
        repair::{Repair, RepairStep},
        shortfall::Shortfall,
    },
    cluster::{Cluster, Controller},
    framework::{Harm, RemedyKind, Scheduler},
    model::{Key, Kind, Pod, Text, workload::Service},
    words,
};

#[derive(Debug)]
pub struct WebhookDown {
    name: Text,
    service: Option<(Key, Backend)>,
    message: String,
}

/// What is behind the webhook's Service.
#[derive(Debug)]
enum Backend {
    Unknown,
    NoService,
    NoPods(Option<Controller>),
    ScaledToZero(Controller),
    /// The webhook is asked about its own pods, so they are never created.
    Deadlock(Controller),
    NotReady(Arc<Pod>),
    Ready(usize),
}

impl WebhookDown {
    /// `None` if the Service had no endpoints, and has a ready pod now.
    pub fn of(
        cluster: &Cluster,
        shortfall: &Shortfall,
        name: &Text,
        service: Option<&Key>,
        message: &str,
    ) -> Option<Self> {
        let service =
            service.map(|key| (key.clone(), backend(cluster, key, name, &shortfall.owner)));
        let is_back = matches!(service, Some((_, Backend::Ready(_))))
            && message.contains("no endpoints available");
        (!is_back).then(|| Self { name: name.clone(), service, message: message.to_owned() })
    }
}

fn backend(cluster: &Cluster, key: &Key, webhook: &Text, refused: &Controller) -> Backend {
    let is_whole = |kind| cluster.gap(kind).is_none() && !cluster.may_lack(kind);
    let selector = match cluster.get::<Service>(key) {
        None if is_whole(Kind::Service) && cluster.count(Kind::Service) > 0 => {
            return Backend::NoService;
        }
        service => service.and_then(|it| it.spec.selector.as_ref()),
    };
    let Some(selector) = selector else { return Backend::Unknown };
    let pods = cluster.in_namespace::<Pod>(&key.namespace);
    let pods = pods.filter(|pod| {
        selector.is_subset_of(&pod.metadata.labels) && !pod.metadata.is_terminating()
    });
    let (down, ready): (Vec<_>, Vec<_>) =
        pods.partition(|pod| pod.is_down() || pod.starting_reason().is_some());
    match (ready.len(), down.first()) {
        (0, Some(&pod)) => return Backend::NotReady(pod.clone()),
        (0, None) if is_whole(Kind::Pod) => {}
        (0, None) => return Backend::Unknown,
        (count, _) => return Backend::Ready(count),
    }
    let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter();
    let owner = kinds.flat_map(|kind| cluster.objects_of(kind)).find_map(|object| {
        let workload = object.workload().filter(|it| it.metadata.namespace == key.namespace)?;
        let is_selected = selector.is_subset_of(&workload.spec.template.metadata.labels);
        is_selected.then(|| (Controller::new(object.kind(), object.key()), workload))
    });
    let Some((owner, workload)) = owner else { return Backend::NoPods(None) };
    if workload.spec.replicas == Some(0) {
        Backend::ScaledToZero(owner)
    } else if owner == *refused
        || condition_message(&workload.status).is_some_and(|it| it.contains(webhook.as_str()))
    {
        Backend::Deadlock(owner)
    } else {
        Backend::NoPods(Some(owner))
    }
}

impl Cause for WebhookDown {
    fn stage(&self) -> Stage {
        Stage::Create
    }

    fn code(&self) -> String {
        "webhook".into()
    }

    fn object(&self) -> Option<ObjectName> {
        self.service.as_ref().map(|(key, _)| ObjectName::new(Kind::Service, key.clone()))
    }

    fn basis(&self) -> Basis {
        Basis::Reported
    }

    fn topic(&self) -> String {
        "webhook".into()
    }

    fn summary(&self) -> String {
        let head = format!(
            "The webhook {} does not answer, so the API server refuses the pods.",
            self.name
        );
        let Some((service, backend)) = &self.service else { return head };
        let state = match backend {
            Backend::Unknown => return format!("{head} Look at its Service {service}."),
            Backend::NoService => "does not exist".to_owned(),
            Backend::NoPods(None) => "selects no pod".to_owned(),
            Backend::NoPods(Some(owner)) => format!("selects no pod, since {owner} has none"),
            Backend::ScaledToZero(owner) => format!("selects no pod, since {owner} is scaled to 0"),
            Backend::Deadlock(owner) => {
                format!(
                    "selects no pod, and never will: the webhook must also admit its own pods, those of {owner}"
                )
            }
            Backend::NotReady(pod) => {
                let state = match pod.starting_reason() {
                    _ if !pod.is_placed() => "has no node".to_owned(),
                    Some(reason) => format!("has not started ({reason})"),
                    None => "is not ready".to_owned(),
                };
                format!("has no ready pod: {} {state}", pod.key())
            }
            Backend::Ready(count) => format!(
                "has {}, so look at its certificate and at the network from the API server",
                words::count(*count, "ready pod")
            ),
        };
        format!("{head} Its Service {service} {state}.")
    }

    fn headline(&self) -> Option<String> {
        Some(format!("Webhook {} does not answer", self.name))
    }

    fn quote(&self) -> Option<Quote> {
        Some(Quote { by: "the API server".into(), message: self.message.clone() })
    }

    fn repairs(&self, _: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let Some((service, backend)) = &self.service else { return Vec::new() };
        let manual = |summary| RepairStep::Manual { summary, patch: None };
        let (summary, step, risk) = match backend {
            Backend::ScaledToZero(owner) => (
                format!("Scale {owner} in {} up to 1", service.namespace),
                RepairStep::Patch {
                    target: owner.clone(),
                    patch: json!({"spec": {"replicas": 1}}),
                },
                "Someone may have stopped it on purpose.",
            ),
            Backend::Deadlock(_) => (
                "Exempt the webhook's own pods from it".to_owned(),
                manual(format!(
                    "In the configuration of the webhook {}, add a namespaceSelector that leaves out {}",
                    self.name, service.namespace
                )),
                "The webhook then sees no pod of that namespace.",
            ),
            Backend::NoService => (
                "Install the webhook again, or remove what is left of it".to_owned(),
                manual(format!(
                    "If it was uninstalled, delete the webhook configuration that names {}",
                    self.name
                )),
                "Without its configuration, pods are admitted without the webhook's checks and changes.",
            ),
            _ => return Vec::new(),
        };
        let (risk, steps) = (Some(risk.to_owned()), vec![step]);
        vec![Repair {
            summary,
            kind: RemedyKind::Pod,
            harm: Harm::None,
            risk,
            steps,
            changes: Vec::new(),
        }]
    }
}
