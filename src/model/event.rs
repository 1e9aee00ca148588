//! What the scheduler and the programs around it report about themselves.

use super::{Meta, Text, Time};

api_structs! {
    pub struct Event {
        metadata: Meta,
        involved_object: Subject,
        reason: Text as Public,
        message: Text as Message,
        source: EventSource,
        reporting_component: Text,
        count: i64,
        series: Option<EventSeries>,
        event_time: Option<Time>,
        last_timestamp: Option<Time>,
        related: Option<Subject>,
    }

    pub struct Subject {
        kind: Text as ApiName,
        namespace: Text,
        name: Text,
        uid: Text,
    }

    pub struct EventSource {
        component: Text,
    }

    pub struct EventSeries {
        count: i64,
        last_observed_time: Option<Time>,
    }

    pub struct Lease {
        metadata: Meta,
        spec: LeaseSpec,
    }

    pub struct LeaseSpec {
        holder_identity: Text,
        lease_duration_seconds: i64,
        renew_time: Option<Time>,
    }
}

impl LeaseSpec {
    /// How long renewals may pause before the holder is taken to be down.
    pub fn grace_seconds(&self) -> i64 {
        const USUAL_SECONDS: i64 = 15;
        // A standby takes over within one more term, and clocks differ.
        const TERMS: i64 = 3;
        let term = Some(self.lease_duration_seconds).filter(|&it| it > 0).unwrap_or(USUAL_SECONDS);
        term.min(i32::MAX.into()) * TERMS
    }
}

impl Event {
    /// The warnings about a pod that has a node and cannot start.
    pub const START_FAILURES: [&str; 6] = [
        "FailedAttachVolume",
        "FailedMount",
        "FailedMapVolume",
        "FailedCreatePodSandBox",
        "FailedPrepareDynamicResources",
        "NetworkNotReady",
    ];
    /// What is said of a claim while it waits for its volume.
    pub const PROVISIONING: [&str; 3] =
        ["ExternalProvisioning", "Provisioning", "ProvisioningFailed"];

    pub fn reporter(&self) -> &Text {
        self.reporting_component.if_set().unwrap_or(&self.source.component)
    }

    pub fn is_from_scheduler(&self) -> bool {
        self.reporter().contains("scheduler")
    }

    pub fn last_seen(&self) -> Option<Time> {
        let observed = self.series.as_ref().and_then(|series| series.last_observed_time);
        observed.or(self.last_timestamp).or(self.event_time).or(self.metadata.creation_timestamp)
    }

    pub fn times_seen(&self) -> i64 {
        self.series.as_ref().map_or(self.count, |series| series.count).max(1)
    }
}
