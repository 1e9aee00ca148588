//! A pod that the kubelet has admitted and not started.

use crate::{
    advisors::{
        addons::Addon,
        advisor::AdvisorContext,
        cause::{Basis, Cause, ObjectName, Stage},
        repair::Repair,
    },
    cluster::Cluster,
    framework::Scheduler,
    model::{Event, Kind, Pod, Text},
    words,
};

/// The kubelet repeats a warning that still holds more often than this.
const STALE_SECONDS: i64 = 15 * 60;
/// How the common network plugins say that they have no address to give.
const NO_ADDRESS: [&str; 5] = [
    "failed to assign an IP",
    "no IP addresses available",
    "no IPs available",
    "no more free",
    "failed to allocate",
];

#[derive(Debug)]
pub struct NotStarted {
    node: Text,
    /// The container's, or the warning's.
    reason: Text,
    why: Why,
}

#[derive(Debug)]
enum Why {
    /// A container's own state, such as an image that is not pulled.
    Container {
        message: Text,
    },
    Warning {
        by: Text,
        message: Text,
    },
    Sandbox {
        message: Text,
        lacks_address: bool,
        plugin: Option<Addon>,
    },
    /// Nothing warns. With the seconds that it has taken so far.
    UnderWay(Option<i64>),
}

impl NotStarted {
    pub fn of(cx: AdvisorContext<'_>, pod: &Pod) -> Option<Self> {
        // A pod stays Running while a container that has run before cannot start again.
        let waiting =
            pod.waiting().filter(|it| pod.starting_reason().is_some() || !it.is_usual())?;
        let (reason, why) = match last_warning(cx, pod) {
            _ if !waiting.is_usual() => {
                (&waiting.reason, Why::Container { message: waiting.message.clone() })
            }
            Some(event) => (&event.reason, Why::warned(cx, pod, event)),
            None => {
                let started = pod.status.start_time.or(pod.metadata.creation_timestamp);
                (&waiting.reason, Why::UnderWay(cx.since(started)))
            }
        };
        Some(Self { node: pod.node_name.clone(), reason: reason.clone(), why })
    }

    pub fn is_on_time(&self) -> bool {
        matches!(self.why, Why::UnderWay(Some(seconds)) if seconds < AdvisorContext::PATIENCE)
    }
}

impl Why {
    fn warned(cx: AdvisorContext<'_>, pod: &Pod, event: &Event) -> Self {
        let message = event.message.clone();
        if !matches!(event.reason.as_str(), "FailedCreatePodSandBox" | "NetworkNotReady") {
            return Self::Warning { by: event.reporter().clone(), message };
        }
        let node = cx.cluster.node_named(&pod.node_name).filter(|_| message.contains("network"));
        let plugin = node.and_then(|it| Addon::network_plugin(cx, it)).filter(|it| !it.runs());
        Self::Sandbox {
            lacks_address: NO_ADDRESS.iter().any(|it| message.contains(it)),
            message,
            plugin,
        }
    }
}

/// The newest warning, unless the kubelet has got further since.
fn last_warning<'a>(cx: AdvisorContext<'a>, pod: &Pod) -> Option<&'a Event> {
    const PROGRESS: [&str; 4] = ["Pulling", "Pulled", "Created", "Started"];
    let events = cx.cluster.events_about(Kind::Pod, &pod.metadata).into_iter().rev();
    let since_progress = events.take_while(|it| !PROGRESS.contains(&it.reason.as_str()));
    let warnings = since_progress.filter(|it| {
        Event::START_FAILURES.contains(&it.reason.as_str())
            && cx.since(it.last_seen()).is_none_or(|seconds| seconds < STALE_SECONDS)
    });
    // This one follows every failure of a volume, and names no cause.
    warnings.min_by_key(|it| it.message.starts_with("Unable to attach or mount volumes"))
}

impl Cause for NotStarted {
    fn stage(&self) -> Stage {
        Stage::Start
    }

    fn code(&self) -> String {
        match self.why {
            Why::Sandbox { lacks_address: true, .. } => "no-pod-address",
            Why::Sandbox { .. } => "no-sandbox",
            _ => "not-started",
        }
        .into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::node(&self.node))
    }

    fn basis(&self) -> Basis {
        if matches!(self.why, Why::UnderWay(_)) { Basis::Unknown } else { Basis::Reported }
    }

    fn topic(&self) -> String {
        match self.why {
            Why::Sandbox { lacks_address: true, .. } => "no address".into(),
            _ => self.reason.to_string(),
        }
    }

    fn headline(&self) -> Option<String> {
        match &self.why {
            Why::Sandbox { plugin: Some(plugin), .. } => {
                Some(format!("The network plugin {} does not run", plugin.owner))
            }
            Why::Sandbox { lacks_address: true, .. } => {
                Some("The network plugin gives pods no IP address".into())
            }
            _ => None,
        }
    }

    fn summary(&self) -> String {
        let Self { node, reason, why } = self;
        match why {
            Why::Container { .. } => {
                format!(
                    "Bound, not started: {reason}. That is up to the kubelet, not the scheduler."
                )
            }
            Why::Warning { .. } => format!("Bound to {node}, not started: {reason}."),
            Why::Sandbox { plugin: Some(plugin), .. } => {
                format!("Its sandbox on {node} gets no network. The network plugin {plugin}.")
            }
            Why::Sandbox { lacks_address: true, .. } => format!(
                "The network plugin on {node} gives its sandbox no IP address. The node's range or its subnet may be used up, which the scheduler does not see."
            ),
            Why::Sandbox { .. } => format!("The kubelet of {node} cannot make its sandbox."),
            Why::UnderWay(Some(seconds)) if self.is_on_time() => {
                format!(
                    "It has been starting on {node} for {}, with no warning.",
                    words::age(*seconds)
                )
            }
            Why::UnderWay(Some(seconds)) => format!(
                "Bound, not started: {reason} for {}. No warning was seen, so whynode cannot tell why.",
                words::age(*seconds)
            ),
            Why::UnderWay(None) => format!(
                "Bound, not started: {reason}. The data has no warning, and does not say for how long, so whynode cannot tell whether it is stuck."
            ),
        }
    }

    /// The message is all that is known, so it comes next to the summary.
    fn details(&self) -> Vec<String> {
        let (by, message) = match &self.why {
            Why::Warning { by, message } if !by.is_empty() => (by.as_str(), message),
            Why::Container { message }
            | Why::Sandbox { message, .. }
            | Why::Warning { message, .. } => ("kubelet", message),
            Why::UnderWay(_) => return Vec::new(),
        };
        Vec::from_iter(message.if_set().map(|message| format!("The {by} says: {message}")))
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let Why::Sandbox { plugin: Some(plugin), .. } = &self.why else { return Vec::new() };
        Vec::from_iter(plugin.repair(cluster))
    }
}
