//! Whether cluster-autoscaler removes a node.

use std::{cell::OnceCell, sync::Arc};

use itertools::Itertools;

use super::{
    drainability::pod_keeper,
    groups::{NodeGroup, NodeGroups},
    standing,
    template::{TO_BE_DELETED, is_leaving},
    utilization::Utilization,
    view::{expendable, is_expendable},
};
use crate::{
    advisors::autoscaling::{Clock, Down},
    advisors::{
        advisor::AdvisorContext,
        provisioning::Autoscaler,
        scale_down::{
            answer::{Removal, ScaleDown, ScaleDownRules, last_events},
            keeper::{Keeper, PodKeeper},
            moves::{rehouse, remove_node},
        },
    },
    cluster::{Cluster, NodeInfo},
    config::Config,
    controlplane::eviction::lacks_budgets,
    framework::{Registry, Scheduler},
    model::{
        Event, Key, Kind, NodeConditionKind, Pod, Resource, Text, Truth,
        autoscaler_status::{HealthState, SCALE_DOWN_DISABLED, ScaleUpState},
    },
};

/// On a node that it has found unneeded.
const CANDIDATE: &str = "DeletionCandidateOfClusterAutoscaler";

pub struct Shrinking<'a> {
    cx: AdvisorContext<'a>,
    all: Arc<NodeGroups>,
    /// Its Deployment, if that runs no pod.
    down: Option<Key>,
    /// Why whynode cannot tell that any node goes.
    doubts: Vec<Keeper>,
    utilization: Utilization<'a>,
    /// The cpu and memory capacity of the nodes that are not leaving.
    totals: [i64; 2],
    /// The cluster without its expendable pods, and the scheduler that the autoscaler runs on it.
    simulated: OnceCell<(Cluster, Scheduler)>,
}

impl<'a> Shrinking<'a> {
    pub fn of(cx: AdvisorContext<'a>) -> Option<Self> {
        let cluster = cx.cluster;
        let shows_itself = || {
            let mut taints = cluster.nodes().flat_map(|it| it.taints.iter());
            taints.any(|it| it.key == CANDIDATE || it.key == TO_BE_DELETED)
                || cluster.all::<Event>().any(|it| Autoscaler::ClusterAutoscaler.is_reporter(it))
        };
        let all = NodeGroups::of(cluster)
            .or_else(|| shows_itself().then(|| NodeGroups::assumed(cluster)))?;
        let staying = cx.cluster.nodes().filter(|it| !is_leaving(it)).map(capacity);
        let totals = staying
            .fold([0; 2], |[a, b]: [i64; 2], [c, d]| [a.saturating_add(c), b.saturating_add(d)]);
        let utilization = Utilization::new(cx, all.flags.clone());
        let down = all
            .deployment
            .clone()
            .filter(|it| Down::of("cluster-autoscaler", cluster, it).is_some());
        let stale = standing::abandoned_for(&all, || Clock::of_cluster(cx.now, cluster));
        let unread = Some(standing::unread_for_scale_down(&all)).filter(|it| !it.is_empty());
        let doubts = stale
            .map(Keeper::StaleStatus)
            .into_iter()
            .chain(unread.map(Keeper::UnreadFlags))
            .collect();
        Some(Self { cx, all, down, doubts, utilization, totals, simulated: OnceCell::new() })
    }

    /// Whether a flag with this in its name could not be read.
    fn is_unread(&self, part: &str) -> bool {
        self.all.flags.unread.iter().any(|it| it.contains(part))
    }

    /// Whether it rests on the default of a flag that could not be read.
    fn is_guess(&self, keeper: &Keeper) -> bool {
        self.is_unread(match keeper {
            Keeper::Utilized { .. } => "utilization",
            Keeper::Pod(_, PodKeeper::System(_)) => "system-pod",
            Keeper::Pod(_, PodKeeper::LocalStorage(_)) => "local-storage",
            Keeper::Pod(_, PodKeeper::CustomController(_)) => "custom-controller",
            _ => return false,
        })
    }

    fn group_keeper(&self, group: &NodeGroup) -> Option<Keeper> {
        let Some(size) = group.size else { return Some(Keeper::UnknownMinimum) };
        let nodes = group.identity.nodes.iter().filter_map(|it| self.cx.cluster.node_named(it));
        let staying = size.target.saturating_sub(nodes.filter(|it| is_leaving(it)).count());
        (staying <= size.min).then_some(Keeper::AtMinimum { size: staying, minimum: size.min })
    }

    /// What stops the removal of any node, or of any of this size.
    fn cluster_keepers(&self, node: &NodeInfo) -> Vec<Keeper> {
        let (flags, status) = (&self.all.flags, self.all.report().map(|it| &it.cluster_wide));
        let floors = [
            (Resource::Cpu, flags.cores_total.as_ref().map(|it| it.min.saturating_mul(1000))),
            (
                Resource::Memory,
                flags.memory_total.as_ref().map(|it| it.min.saturating_mul(1 << 30)),
            ),
        ];
        let left =
            self.totals.into_iter().zip(capacity(node)).map(|(all, own)| all.saturating_sub(own));
        let floors = floors.into_iter().zip(left).filter_map(|((resource, least), left)| {
            Some(Keeper::ClusterMinimum { resource, least: least.filter(|&it| left < it)? })
        });
        let is_growing = status.is_some_and(|it| it.scale_up.status == ScaleUpState::InProgress);
        let is_unhealthy = status.is_some_and(|it| it.health.status == HealthState::Unhealthy);
        let delay = flags.scale_down.delay_after_add;
        let pauses = [
            is_unhealthy.then_some(Keeper::ClusterUnhealthy),
            (is_growing && delay > 0).then_some(Keeper::ScalingUp { delay }),
        ];
        floors.chain(pauses.into_iter().flatten()).collect()
    }
}

impl ScaleDownRules for Shrinking<'_> {
    fn by(&self) -> Autoscaler {
        Autoscaler::ClusterAutoscaler
    }

    fn screen(&self, node: &NodeInfo) -> Option<ScaleDown> {
        let (cluster, flags) = (self.cx.cluster, &self.all.flags.scale_down);
        let group = self.all.group_of(&node.name)?;
        let pods = node.residents().iter().map(|it| &it.pod);
        let pods =
            pods.filter(|it| !is_expendable(it, &self.all.flags) && !it.metadata.is_terminating());
        let movable = pods.clone().filter(|it| !it.belongs_to_node()).cloned().collect_vec();
        let ready = node.node.condition(NodeConditionKind::Ready);
        let is_ready = ready.is_none_or(|it| it.status == Truth::True);
        let (timer, delay) = match is_ready {
            true => ("unneeded-time", flags.unneeded_time),
            false => ("unready-time", flags.unready_time),
        };
        let mut answer = ScaleDown {
            delay: (!self.is_unread(timer)).then_some(delay),
            assumes_defaults: self.all.deployment.is_none(),
            is_marked: node.taints.iter().any(|it| it.key == CANDIDATE),
            events: last_events(cluster, [(Kind::Node, &node.node.metadata)], self.by()),
            ..ScaleDown::new(self.by(), &group.name, movable)
        };
        if is_leaving(node) {
            return Some(ScaleDown { removal: Removal::UnderWay, is_marked: false, ..answer });
        }
        let of_node = [
            self.down.clone().map(Keeper::Down),
            (!flags.is_enabled).then_some(Keeper::Disabled("--scale-down-enabled=false")),
            self.group_keeper(group),
            (node.annotation(SCALE_DOWN_DISABLED) == Some("true"))
                .then(|| Keeper::NodeAnnotation(format!("{SCALE_DOWN_DISABLED}: true"))),
            self.utilization.keeper(node),
        ];
        let of_pods =
            pods.filter_map(|pod| Some(Keeper::Pod(pod.key(), pod_keeper(self.cx, flags, pod)?)));
        let has_pods = !answer.pods.is_empty();
        let unread = [
            cluster.gap(Kind::Pod).map(|_| Keeper::Unread(Kind::Pod)),
            (has_pods && lacks_budgets(cluster))
                .then_some(Keeper::Unread(Kind::PodDisruptionBudget)),
        ];
        let keepers =
            of_node.into_iter().flatten().chain(of_pods).chain(self.cluster_keepers(node));
        let doubts = unread.into_iter().flatten().chain(self.doubts.iter().cloned());
        answer.keepers = keepers.filter(|it| !self.is_guess(it)).chain(doubts).collect();
        Some(answer)
    }

    fn move_pods(&self, node: &NodeInfo, answer: &mut ScaleDown) {
        let (simulated, scheduler) = self.simulated.get_or_init(|| {
            let (real, flags) = (self.cx.cluster, &self.all.flags);
            let mut cluster = real.clone();
            let gone = real.nodes().flat_map(|it| expendable(it, flags.expendable_cutoff));
            gone.for_each(|it| cluster.evict(&it.pod.key()));
            let default =
                || Config::assumed().build(&Registry::builtin(), real.release(), &[]).ok();
            let default = (!flags.has_scheduler_config).then(default).flatten();
            (cluster, default.map_or_else(|| self.cx.scheduler.clone(), |it| it.scheduler))
        });
        let mut cluster = simulated.clone();
        remove_node(&mut cluster, node);
        // It judges every pod by the default profile.
        let plain = |pod: &Arc<Pod>| Arc::new(pod.with_spec(|it| it.scheduler_name = Text::EMPTY));
        let pods = answer.pods.iter().map(plain).collect_vec();
        match rehouse(scheduler, &mut cluster, &pods, |it| !is_leaving(it)) {
            Ok(moves) => answer.removal = Removal::Deletion(moves),
            Err(pod) => answer.keepers.push(Keeper::NoPlace(pod, None)),
        }
    }
}

fn capacity(node: &NodeInfo) -> [i64; 2] {
    [Resource::Cpu, Resource::Memory]
        .map(|it| node.node.status.capacity.find(it.name()).map_or(0, |&amount| it.count(amount)))
}
