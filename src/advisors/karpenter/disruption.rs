//! Whether Karpenter may disrupt a node, before it looks for a place for its pods.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{consolidation, cron::Schedule, inventory::is_starting, keys};
use crate::{
    advisors::{
        advisor::AdvisorContext,
        cause::Basis,
        provisioning::Autoscaler,
        scale_down::{
            answer::{Removal, ScaleDown, ScaleDownRules, last_events},
            keeper::{Keeper, PodKeeper},
        },
    },
    cluster::NodeInfo,
    controlplane::eviction::{Budget, lacks_budgets},
    model::{
        Effect, Kind, NodeConditionKind, Pod, Taint, Text, Time, Truth,
        karpenter::{
            DO_NOT_DISRUPT, DisruptionBudget, DisruptionReason, KarpenterConditionKind as Step,
            NodeClaim, NodePool,
        },
        labels,
        workload::{CountOrShare, UnhealthyPodEviction},
    },
    words::parse_go_duration,
};

const DISRUPTED: &str = "karpenter.sh/disrupted";

pub struct Disruption<'a> {
    cx: AdvisorContext<'a>,
    /// By their nodes' names and by their provider IDs.
    claims: HashMap<&'a Text, &'a NodeClaim>,
    /// The budgets that allow nothing now.
    spent: HashMap<(&'a Text, DisruptionReason), Keeper>,
}

impl<'a> Disruption<'a> {
    pub fn of(cx: AdvisorContext<'a>) -> Self {
        let claims = cx.cluster.all::<NodeClaim>().flat_map(|claim| {
            let names = [&claim.status.node_name, &claim.status.provider_id];
            names.into_iter().filter_map(Text::if_set).map(|it| (it, &**claim))
        });
        let mut rules = Self { cx, claims: claims.collect(), spent: HashMap::default() };
        let mut sizes = HashMap::<&Text, (i32, i64)>::default();
        for node in cx.cluster.nodes().filter(|it| rules.is_initialized(it)) {
            let Some(pool) = node.labels.get(&keys::NODE_POOL) else { continue };
            let ready = node.node.condition(NodeConditionKind::Ready);
            let is_busy =
                ready.is_some_and(|it| it.status != Truth::True) || rules.is_leaving(node);
            let (nodes, busy) = sizes.entry(pool).or_default();
            (*nodes, *busy) = (*nodes + 1, *busy + i64::from(is_busy));
        }
        for pool in cx.cluster.all::<NodePool>() {
            let name = &pool.metadata.name;
            let size = sizes.get(name).copied().unwrap_or_default();
            use DisruptionReason::{Drifted, Empty, Underutilized};
            for reason in [Empty, Underutilized, Drifted] {
                let keeper = spent_budget(pool, reason, size, cx.now);
                rules.spent.extend(keeper.map(|it| ((name, reason), it)));
            }
        }
        rules
    }

    fn claim(&self, node: &NodeInfo) -> Option<&'a NodeClaim> {
        let claims = &self.claims;
        claims.get(&node.name).or_else(|| claims.get(&node.node.spec.provider_id)).copied()
    }

    fn is_initialized(&self, node: &NodeInfo) -> bool {
        node.labels.contains(&keys::INITIALIZED) || !self.claim(node).is_some_and(is_starting)
    }

    fn is_leaving(&self, node: &NodeInfo) -> bool {
        node.node.metadata.is_terminating()
            || self.claim(node).is_some_and(|it| it.metadata.is_terminating())
            || node.taints.iter().any(|it| it.key == DISRUPTED)
    }

    /// What holds against any kind of disruption.
    fn node_keepers(&self, node: &NodeInfo, pool: Option<&Arc<NodePool>>) -> Vec<Keeper> {
        let cluster = self.cx.cluster;
        let has_all = |kind| cluster.gap(kind).is_none() && cluster.count(kind) > 0;
        let is_orphan = self.claim(node).is_none()
            && has_all(Kind::NodeClaim)
            && !node.node.spec.provider_id.is_empty();
        let keepers = [
            is_orphan.then_some(Keeper::NoClaim),
            (!self.is_initialized(node)).then_some(Keeper::NotInitialized),
            (node.annotation(DO_NOT_DISRUPT) == Some("true"))
                .then(|| Keeper::NodeAnnotation(format!("{DO_NOT_DISRUPT}: true"))),
            pool.is_none().then(|| match has_all(Kind::NodePool) {
                true => Keeper::NoPool,
                false => Keeper::Unread(Kind::NodePool),
            }),
            cluster.gap(Kind::Pod).map(|_| Keeper::Unread(Kind::Pod)),
        ];
        keepers.into_iter().flatten().collect()
    }

    /// DaemonSets' pods count too.
    fn pod_keepers(&self, node: &NodeInfo) -> Vec<Keeper> {
        let pods = node.pods().filter(|it| !it.metadata.is_terminating()).collect_vec();
        let each = |check: fn(&Self, &Pod) -> Option<PodKeeper>| {
            pods.iter().filter_map(move |pod| Some(Keeper::Pod(pod.key(), check(self, pod)?)))
        };
        let is_unread = lacks_budgets(self.cx.cluster) && pods.iter().any(|it| is_evicted(it));
        let unread = is_unread.then_some(Keeper::Unread(Kind::PodDisruptionBudget));
        each(Self::annotation).chain(each(Self::budget)).chain(unread).collect()
    }

    fn annotation(&self, pod: &Pod) -> Option<PodKeeper> {
        let value = pod.annotation(DO_NOT_DISRUPT)?;
        if value != "true" {
            let span = parse_go_duration(value).filter(|it| it.is_positive())?;
            let end = pod.status.start_time.and_then(|it| it.checked_add(span).ok());
            match (end, self.cx.now) {
                (Some(end), Some(now)) if end <= now => return None,
                (Some(end), None) => return Some(PodKeeper::Until(end)),
                _ => {}
            }
        }
        Some(PodKeeper::Annotation(format!("{DO_NOT_DISRUPT}: {value}")))
    }

    fn budget(&self, pod: &Pod) -> Option<PodKeeper> {
        let cluster = self.cx.cluster;
        match *cluster.budgets_of(pod).collect_vec() {
            [] => None,
            _ if !is_evicted(pod) => None,
            [only] => {
                let is_exempt = pod.ready == Some(false)
                    && only.spec.unhealthy_pod_eviction_policy == UnhealthyPodEviction::AlwaysAllow;
                let budget = Budget::of(cluster, only);
                (budget.allowed == 0 && !is_exempt).then_some(PodKeeper::Budget(budget))
            }
            ref all => {
                Some(PodKeeper::SeveralBudgets(all.iter().map(|it| it.metadata.key()).collect()))
            }
        }
    }

    /// What holds against consolidation, and not against the replacement of a drifted node.
    fn policy_keepers(&self, node: &NodeInfo, pool: &NodePool, is_empty: bool) -> Vec<Keeper> {
        let policy = &pool.spec.disruption;
        if pool.spec.replicas.is_some() {
            return vec![Keeper::StaticPool];
        } else if policy.consolidate_after == "Never" {
            return vec![Keeper::ConsolidationOff];
        }
        let mut keepers = Vec::new();
        if !is_empty {
            let needed = [&*keys::CAPACITY_TYPE, &*labels::ZONE].into_iter();
            let missing = needed.filter(|key| !node.labels.contains(key));
            keepers.extend(missing.cloned().map(Keeper::MissingLabel));
            match policy.consolidation_policy.as_str() {
                "" | "WhenEmptyOrUnderutilized" => {}
                "WhenEmpty" => keepers.push(Keeper::OnlyWhenEmpty),
                other => keepers.push(Keeper::UnknownPolicy(other.into())),
            }
        }
        let reason =
            if is_empty { DisruptionReason::Empty } else { DisruptionReason::Underutilized };
        keepers.extend(self.settling(node, &policy.consolidate_after));
        keepers.extend(self.spent.get(&(&pool.metadata.name, reason)).cloned());
        keepers
    }

    fn settling(&self, node: &NodeInfo, after: &Text) -> Option<Keeper> {
        let seconds = parse_go_duration(after).filter(|it| it.is_positive())?.as_secs();
        let Some(claim) = self.claim(node) else { return Some(Keeper::Unread(Kind::NodeClaim)) };
        let initialized = || claim.condition(Step::Initialized)?.last_transition_time;
        let since = claim.status.last_pod_event_time.or_else(initialized);
        let is_settled = claim.has_reached(Step::Consolidatable)
            || self.cx.since(since).is_some_and(|it| it >= seconds);
        (!is_settled).then(|| Keeper::Settling { after: after.clone(), since })
    }
}

impl ScaleDownRules for Disruption<'_> {
    fn by(&self) -> Autoscaler {
        Autoscaler::Karpenter
    }

    fn screen(&self, node: &NodeInfo) -> Option<ScaleDown> {
        let (cluster, name) = (self.cx.cluster, node.labels.get(&keys::NODE_POOL)?);
        let (pool, claim) = (cluster.named::<NodePool>(name), self.claim(node));
        let pods = node.residents().iter().map(|it| &it.pod).filter(|it| is_rescheduled(it));
        let mut answer = ScaleDown::new(self.by(), name, pods.cloned().collect());
        let objects = [
            Some((Kind::Node, &node.node.metadata)),
            claim.map(|it| (Kind::NodeClaim, &it.metadata)),
            pool.map(|it| (Kind::NodePool, &it.metadata)),
        ];
        answer.events = last_events(cluster, objects.into_iter().flatten(), self.by());
        // A pool's other events are about its readiness.
        answer.events.retain(|it| {
            it.involved_object.kind != Kind::NodePool.name() || it.reason == "DisruptionBlocked"
        });
        answer.expires = claim.and_then(|it| {
            let life = parse_go_duration(&it.spec.expire_after)?;
            it.metadata.creation_timestamp?.checked_add(life).ok()
        });
        if self.is_leaving(node) {
            // What its pods object to now holds up the drain.
            return Some(ScaleDown {
                removal: Removal::UnderWay,
                keepers: self.pod_keepers(node),
                expires: None,
                ..answer
            });
        }

        let (own, of_pods) = (self.node_keepers(node, pool), self.pod_keepers(node));
        let mut against_drift = Vec::new();
        if let Some(claim) = claim.filter(|it| it.has_reached(Step::Drifted)) {
            let is_forced = !claim.spec.termination_grace_period.is_empty();
            let budget = self.spent.get(&(name, DisruptionReason::Drifted));
            let all = own.iter().chain(of_pods.iter().filter(|_| !is_forced)).chain(budget);
            let keepers = all.cloned().collect_vec();
            if keepers.iter().all(|it| it.basis() == Basis::Unknown) {
                return Some(ScaleDown { keepers, has_drifted: true, ..answer });
            }
            against_drift.extend(budget.cloned());
        }
        let of_policy = pool.map(|it| self.policy_keepers(node, it, answer.pods.is_empty()));
        answer.keepers = [own, of_pods, of_policy.unwrap_or_default()].concat();
        if !answer.keepers.is_empty() {
            answer.keepers.extend(against_drift);
        }
        Some(answer)
    }

    fn move_pods(&self, node: &NodeInfo, answer: &mut ScaleDown) {
        if self.cx.cluster.named::<NodePool>(&answer.pool).is_some() {
            consolidation::move_pods(self.cx, node, self.claim(node), answer);
        }
    }
}

/// A StatefulSet makes a pod's successor only once the pod is gone, so that one is still to come.
fn is_rescheduled(pod: &Pod) -> bool {
    let is_in_set = pod.metadata.controller().is_some_and(|it| it.is(Kind::StatefulSet));
    !pod.belongs_to_node() && (!pod.metadata.is_terminating() || is_in_set)
}

fn is_evicted(pod: &Pod) -> bool {
    let taint = Taint { key: DISRUPTED.into(), value: Text::EMPTY, effect: Effect::NoSchedule };
    !pod.is_static() && !pod.spec.tolerations.iter().any(|it| it.tolerates(&taint, true))
}

/// The budget that allows no further disruption, for a pool of so many `nodes` of which some are `busy`.
fn spent_budget(
    pool: &NodePool,
    reason: DisruptionReason,
    (nodes, busy): (i32, i64),
    now: Option<Time>,
) -> Option<Keeper> {
    let default = [DisruptionBudget::default()];
    let budgets = pool.spec.disruption.budgets.as_deref().unwrap_or(&default);
    let keepers = budgets.iter().filter_map(|budget| {
        let size = budget.nodes.clone().unwrap_or(CountOrShare::Share("10%".into()));
        let allowed = size.of(nodes, true).or_else(|| size.to_string().parse().ok());
        let applies = budget.reasons.is_empty() || budget.reasons.contains(&reason);
        (applies && allowed.unwrap_or(0) <= busy).then_some(())?;
        let is_active = match budget.schedule.if_set() {
            None => Some(true),
            Some(schedule) => Schedule::parse(schedule)
                .zip(parse_go_duration(&budget.duration))
                .zip(now)
                .map(|((schedule, span), now)| schedule.is_within(span.as_secs(), now)),
        };
        (is_active != Some(false)).then(|| Keeper::PoolBudget {
            budget: DisruptionBudget { nodes: Some(size), ..budget.clone() },
            reason,
            busy: if allowed > Some(0) { busy } else { 0 },
            is_sure: is_active.is_some(),
        })
    });
    keepers.min_by_key(|it| it.basis() == Basis::Unknown)
}
