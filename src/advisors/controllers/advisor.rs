//! Chooses between what admission is computed to do and what the controller last reported.

use std::sync::Arc;

use super::{
    census,
    failed_create::{FailedCreate, Refuser},
    idle::Idle,
    quota,
    refused::Refused,
    webhook::WebhookDown,
};
use crate::{
    advisors::{
        advisor::{Advice, Advisor, AdvisorContext},
        cause::{Cause, Stage},
        shortfall::Shortfall,
    },
    cluster::Cluster,
    model::Text,
};

pub struct Controllers;

impl Advisor for Controllers {
    fn shortfalls(
        &self,
        cx: AdvisorContext<'_>,
        namespace: Option<&Text>,
        found: &mut Vec<Shortfall>,
    ) {
        found.extend(census::shortfalls(cx.cluster, namespace, found));
    }

    fn workload(&self, cx: AdvisorContext<'_>, shortfall: &Shortfall, advice: &mut Advice) {
        let (cluster, owner) = (cx.cluster, &shortfall.owner);
        // What a queue holds does not ask for pods yet.
        let is_queued = advice.causes.iter().any(|cause| cause.stage() == Stage::Queue);
        if is_queued || advice.queue.is_some() {
            return;
        }
        let is_unexplained = advice.causes.is_empty() && census::is_counted_short(cluster, owner);
        let report = FailedCreate::of(cluster, shortfall);
        let held = Idle::held(cluster, shortfall, report.is_some()).filter(|_| is_unexplained);
        advice.causes.extend(held.map(shared));
        let computed = computed(cluster, shortfall, report.as_ref());
        let reported = report.as_ref().and_then(|it| reported(cluster, shortfall, it));
        // The report is of the step that fails first, and a computed cause has today's numbers.
        let reported =
            reported.filter(|it| computed.as_ref().is_none_or(|own| own.code() != it.code()));
        advice.causes.extend(reported.into_iter().chain(computed));
        if advice.causes.is_empty() && (is_unexplained || report.is_some()) {
            advice.causes.extend(Idle::unexplained(cluster, shortfall, report).map(shared));
        }
    }
}

/// In the API server's order: a StatefulSet's claims come before its pod, and quota comes last.
fn computed(
    cluster: &Cluster,
    shortfall: &Shortfall,
    report: Option<&FailedCreate>,
) -> Option<Arc<dyn Cause>> {
    let reported = report.and_then(|it| match &it.refuser {
        Refuser::Quota(refusal) => Some(refusal),
        _ => None,
    });
    match (&shortfall.refusal, quota::computed(cluster, shortfall)) {
        (Some(refusal), by_quota) if by_quota.as_ref().is_none_or(|it| !it.is_of_claim) => {
            Refused::computed(cluster, shortfall, refusal).map(shared)
        }
        (_, by_quota) => by_quota.map(|it| shared(it.minding(reported))),
    }
}

/// `None` where the cluster shows that the refusal no longer holds.
fn reported(
    cluster: &Cluster,
    shortfall: &Shortfall,
    report: &FailedCreate,
) -> Option<Arc<dyn Cause>> {
    match &report.refuser {
        Refuser::Quota(refusal) => quota::reported(cluster, shortfall, refusal).map(shared),
        Refuser::WebhookCall { name, service } => {
            WebhookDown::of(cluster, shortfall, name, service.as_ref(), &report.message).map(shared)
        }
        _ => Refused::reported(cluster, shortfall, report).map(shared),
    }
}

fn shared(cause: impl Cause + 'static) -> Arc<dyn Cause> {
    Arc::new(cause)
}
