//! What settles or weakens cluster-autoscaler's answer before any group is judged.

use super::{causes::NoNode, groups::NodeGroups, view::is_expendable};
use crate::{
    advisors::{
        autoscaling::{Age, Clock, Down},
        cause::Cause,
        provisioning::{Autoscaler, PoolReport, PoolVerdict, Provisioning, ProvisioningOutcome},
    },
    cluster::Cluster,
    model::{
        Kind, Pod, Text,
        autoscaler_status::{
            AutoscalerState, GroupHost, HealthState, PROVISIONING_REQUESTS, SCALE_UP_DELAY,
        },
    },
    words,
};

const BY: Autoscaler = Autoscaler::ClusterAutoscaler;

/// The status is rewritten every ten seconds, but GKE's and AKS's can rest for hours.
fn stale_age(all: &NodeGroups, clock: Clock) -> Option<Age> {
    const STALE_SECONDS: i64 = 3600;
    clock.since(all.report()?.written()).filter(|it| it.seconds > STALE_SECONDS)
}

/// The age of a status that may be all that is left of the autoscaler.
pub fn abandoned_for(all: &NodeGroups, clock: impl FnOnce() -> Clock) -> Option<Age> {
    let mut hosts = all.groups.iter().map(|it| it.identity.host);
    let is_hosted = hosts.any(|it| matches!(it, GroupHost::Gke | GroupHost::Aks));
    if is_hosted || all.deployment.is_some() { None } else { stale_age(all, clock()) }
}

/// The answer where the autoscaler does not run, or may not.
pub fn absence(all: &NodeGroups, cluster: &Cluster, clock: Clock) -> Option<Provisioning> {
    let Some(key) = &all.deployment else {
        let age = abandoned_for(all, || clock)?;
        return Some(Provisioning::unknown(
            BY,
            &format!("its status is {age} old, so it may be gone"),
        ));
    };
    Down::of("cluster-autoscaler", cluster, key).map(|it| refusal(all, it))
}

/// The answer where the autoscaler never gets as far as its groups.
pub fn without_looking(all: &NodeGroups, pod: &Pod) -> Option<Provisioning> {
    let (flags, report) = (&all.flags, all.report());
    let request = PROVISIONING_REQUESTS.iter().find_map(|key| pod.annotation(key));
    if let Some(name) = request.filter(|_| flags.serves_provisioning_requests) {
        let why = format!(
            "it leaves the pod to the ProvisioningRequest {name}, which whynode does not read"
        );
        return Some(Provisioning::unknown(BY, &why));
    }
    let (priority, cutoff) = (pod.priority(), flags.expendable_cutoff);
    let (allowed, scheduler) = (&flags.allowed_schedulers, pod.spec.scheduler());
    let cause = if is_expendable(pod, flags) {
        NoNode::Expendable { priority, cutoff }
    } else if !allowed.is_empty() && allowed.iter().all(|it| it != scheduler) {
        NoNode::OtherScheduler(scheduler.into())
    } else if report?.autoscaler_status == AutoscalerState::Initializing {
        return Some(Provisioning::unknown(BY, "it is starting, and lists no node group yet"));
    } else if report?.cluster_wide.health.status == HealthState::Unhealthy {
        let counts = &report?.cluster_wide.health.node_counts.registered;
        NoNode::Halted { unready: counts.unready.total, nodes: counts.total }
    } else if report?.node_groups.is_empty() {
        NoNode::NoGroups
    } else {
        return None;
    };
    Some(refusal(all, cause))
}

fn refusal(all: &NodeGroups, cause: impl Cause + 'static) -> Provisioning {
    let pools = all.groups.iter().map(|group| PoolReport {
        name: group.name.to_string(),
        verdict: PoolVerdict::Refuses,
        summary: "It is not tried for this pod.".into(),
    });
    Provisioning {
        pools: pools.collect(),
        ..Provisioning::caused(BY, ProvisioningOutcome::Refused, cause)
    }
}

/// In seconds, the age that the pod has yet to reach before the autoscaler looks at it.
pub fn delay(all: &NodeGroups, pod: &Pod, clock: Clock) -> Option<i64> {
    let own = pod.annotation(SCALE_UP_DELAY).and_then(words::parse_go_duration);
    let delay = own.map_or(0, |it| it.as_secs()).max(all.flags.new_pod_delay);
    let age = clock.since(pod.metadata.creation_timestamp).map_or(0, |it| it.seconds);
    (age < delay).then_some(delay)
}

/// Why there may be groups beside those that were judged, as a clause.
pub fn other_groups(all: &NodeGroups, cluster: &Cluster) -> Option<String> {
    if all.status.is_none() {
        let gap = cluster.gap(Kind::AutoscalerStatus).unwrap_or("it is not in the data");
        return Some(format!(
            "only the ConfigMap cluster-autoscaler-status lists all its node groups, and {gap}"
        ));
    }
    let makes_groups = all.groups.iter().any(|it| it.identity.is_auto_provisioned);
    makes_groups.then(|| "no node group will do, but GKE may create one".into())
}

fn is_for_scale_down(flag: &str) -> bool {
    const PARTS: [&str; 5] =
        ["scale-down", "utilization", "skip-nodes", "blocking-system", "min-replica"];
    PARTS.iter().any(|it| flag.contains(it))
}

/// The flags that could not be read, and on which it depends whether a node goes, not only when.
pub fn unread_for_scale_down(all: &NodeGroups) -> Vec<Text> {
    const SHARED: [&str; 3] = ["cores-total", "memory-total", "expendable-pods-priority-cutoff"];
    let unread = all.flags.unread.iter().filter(|flag| {
        let is_timer = flag.ends_with("-time") || flag.contains("-delay-");
        is_for_scale_down(flag) && !is_timer || SHARED.contains(&flag.as_str())
    });
    unread.cloned().collect()
}

/// What the answer cannot vouch for, as a sentence.
pub fn doubt(all: &NodeGroups, clock: Clock) -> Option<String> {
    let unread = all.flags.unread.iter().filter(|it| !is_for_scale_down(it));
    let unread: Vec<_> = unread.map(|it| format!("--{it}")).collect();
    match stale_age(all, clock) {
        Some(age) => Some(format!("Its status is {age} old.")),
        None if unread.is_empty() => None,
        None => Some(format!("Its {} could not be read.", words::list(unread, 3))),
    }
}
