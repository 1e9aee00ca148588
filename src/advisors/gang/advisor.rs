//! The advice on a gang's pending members, and on a Volcano job that has none yet.

use std::sync::Arc;

use super::{
    cause::{GangCause, GangState, volcano_message, volcano_queue},
    group::Gang,
    placement::Placement,
};
use crate::{
    advisors::{
        advisor::{Advice, Advisor, AdvisorContext},
        shortfall::Shortfall,
    },
    cluster::{Cluster, Controller},
    framework::Cycle,
    model::{
        Kind, Meta, Pod, PodSpec, Text, WirePod,
        gang::{VOLCANO_GROUP, VolcanoPhase, VolcanoPodGroup, VolcanoQueue},
    },
};

pub struct Gangs;

impl Advisor for Gangs {
    /// A Volcano job makes its pods only once its group is in the queue.
    fn shortfalls(
        &self,
        cx: AdvisorContext<'_>,
        namespace: Option<&Text>,
        found: &mut Vec<Shortfall>,
    ) {
        for group in cx.cluster.all::<VolcanoPodGroup>() {
            let meta = &group.metadata;
            let owner = Controller::of(meta).filter(|it| it.known_kind().is_none());
            if let Some(owner) = owner
                && group.status.phase == VolcanoPhase::Pending
                && namespace.is_none_or(|it| *it == meta.namespace)
                && Gang::new(Kind::VolcanoPodGroup, meta.key()).members(cx.cluster).is_empty()
                && cx.cluster.gap(Kind::Pod).is_none()
            {
                let annotations = [(VOLCANO_GROUP.to_owned(), meta.name.to_string())].into();
                let spec = PodSpec { scheduler_name: "volcano".into(), ..PodSpec::default() };
                let pod = Arc::new(Pod::from(WirePod {
                    metadata: Meta { annotations, ..meta.clone() },
                    spec,
                    ..WirePod::default()
                }));
                let wanted = usize::try_from(group.spec.min_member).unwrap_or(0).max(1);
                found.push(Shortfall { owner, wanted, missing: wanted, pod, refusal: None });
            }
        }
    }

    fn workload(&self, cx: AdvisorContext<'_>, shortfall: &Shortfall, advice: &mut Advice) {
        let Some(gang) =
            Gang::of(&shortfall.pod).filter(|_| shortfall.owner.known_kind().is_none())
        else {
            return;
        };
        if let Some(state) = not_enqueued(cx.cluster, &gang) {
            advice.add(cause(cx.cluster, gang, state));
        }
    }

    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        let (cluster, pod) = (cx.cluster, &cycle.pod);
        let is_waiting =
            || pod.spec.scheduling_gates.is_empty() && cluster.get::<Pod>(&pod.key()).is_some();
        let Some(gang) = Gang::of(pod).filter(|_| is_waiting()) else { return };
        // kube-scheduler ignores the other programs' groups, unless it was built with their plugin.
        let is_plain = gang.kind.is_custom() && pod.spec.scheduler() == PodSpec::DEFAULT_SCHEDULER;
        let state = match gang.minimum(cluster) {
            Some(minimum) => not_enqueued(cluster, &gang).or_else(|| state(cx, &gang, minimum)),
            None if is_plain => None,
            None => {
                Some(cluster.why_unknown(gang.kind).map_or(GangState::NoGroup, GangState::Unread))
            }
        };
        let Some(cause) = state.map(|state| cause(cluster, gang, state)) else { return };
        match cause.state {
            GangState::Fits if cause.reported.is_none() && cause.minimum <= 1 => {}
            GangState::Fits if cause.reported.is_none() => advice.notes.push(Arc::new(cause)),
            _ => advice.add(cause),
        }
    }
}

fn volcano_group<'a>(cluster: &'a Cluster, gang: &Gang) -> Option<&'a Arc<VolcanoPodGroup>> {
    cluster.get(&gang.key).filter(|_| gang.kind == Kind::VolcanoPodGroup)
}

fn cause(cluster: &Cluster, gang: Gang, state: GangState) -> GangCause {
    let reported = volcano_group(cluster, &gang).and_then(|it| volcano_message(it));
    GangCause { minimum: gang.minimum(cluster).unwrap_or(0), gang, state, reported }
}

fn not_enqueued(cluster: &Cluster, gang: &Gang) -> Option<GangState> {
    let group =
        volcano_group(cluster, gang).filter(|it| it.status.phase == VolcanoPhase::Pending)?.clone();
    let queue = cluster.named::<VolcanoQueue>(&volcano_queue(&group)).cloned();
    let is_missing = queue.is_none() && cluster.why_unknown(Kind::VolcanoQueue).is_none();
    Some(GangState::NotEnqueued { group, queue, is_missing })
}

fn state(cx: AdvisorContext<'_>, gang: &Gang, minimum: usize) -> Option<GangState> {
    let members = gang.members(cx.cluster);
    let (present, gated) =
        (members.len(), members.iter().filter(|it| !it.spec.scheduling_gates.is_empty()).count());
    if present - gated < minimum {
        let unread = cx.cluster.gap(Kind::Pod).map(|it| GangState::Unread(it.to_owned()));
        return Some(unread.unwrap_or(GangState::TooFew { present, gated }));
    }
    let placement = Placement::of(cx, gang, minimum)?;
    if placement.placed >= minimum.max(placement.running + 1) {
        return Some(GangState::Fits);
    }
    // Past its minimum a gang's pods are placed one by one, which their own cycles show.
    let is_judged_alone =
        placement.running >= minimum && !placement.is_stand_in && gang.kind.is_custom();
    (!is_judged_alone).then_some(GangState::Short(placement))
}
