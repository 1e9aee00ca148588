//! Karpenter's decision for a pod, as the answer that is shown.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    causes::{NoNode, ignored},
    decision::{Choice, Decision},
    demand::{Demand, Ignored},
    disruption::Disruption,
    existing::times_within,
    incoming::{Progress, once_up},
    inventory::{Inventory, Pool, controller, pools_in_order},
    keys,
    offer::Source,
    pool::{Plan, Verdict},
    refusal::Refusal,
    requirements::Conflict,
    shortage::Shortage,
};
use crate::{
    advisors::{
        advisor::{Advice, Advisor, AdvisorContext},
        autoscaling::{Clock, Deadlock, Down},
        cause::Cause,
        provisioning::{
            Autoscaler, PoolReport, PoolVerdict, Provisioning, ProvisioningOutcome as Outcome,
            needs_node,
        },
        scale_down::answer::ScaleDownRules,
    },
    framework::Cycle,
    model::{
        Kind, NodeRule, Text, Truth,
        karpenter::{KarpenterConditionKind as Step, NodeClaim},
        labels,
        well_known::is_unknown_platform,
    },
    plugins::has_cpu_slip,
};

const BY: Autoscaler = Autoscaler::Karpenter;

pub struct Karpenter;

impl Advisor for Karpenter {
    fn scale_down<'a>(&self, cx: AdvisorContext<'a>) -> Option<Box<dyn ScaleDownRules + 'a>> {
        let is_there =
            cx.cluster.count(Kind::NodePool) > 0 || cx.cluster.has_node_label(&keys::NODE_POOL);
        is_there.then(|| Box::new(Disruption::of(cx)) as Box<_>)
    }

    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        if !needs_node(cycle) {
            return;
        }
        if cx.cluster.count(Kind::NodePool) > 0 {
            let down =
                controller(cx.cluster).and_then(|it| Down::of("Karpenter", cx.cluster, &it.key()));
            let mut answer = answer(cx, cycle);
            // A node that is launched joins the cluster, but only Karpenter takes its first taint off.
            if let Some(down) = down {
                answer = Provisioning { pools: answer.pools, ..caused(Outcome::Refused, down) };
            }
            // What rules out every node, such as a missing claim, would rule out a new one too.
            answer.cause.take_if(|_| cycle.filtering.barred.is_some());
            advice.provision(answer);
        } else if cx.cluster.nodes().any(|node| node.labels.contains(&keys::NODE_POOL)) {
            let why = cx.cluster.gap(Kind::NodePool).map_or_else(
                || "the data holds no NodePool".into(),
                |gap| format!("NodePools: {gap}"),
            );
            advice.provision(unknown(&why));
        }
    }
}

fn plain(outcome: Outcome, summary: String) -> Provisioning {
    Provisioning::new(BY, outcome, summary)
}

fn unknown(why: &str) -> Provisioning {
    Provisioning::unknown(BY, why)
}

fn caused(outcome: Outcome, cause: impl Cause + 'static) -> Provisioning {
    Provisioning::caused(BY, outcome, cause)
}

/// Whether the pod selects nodes that exist, and none of them is Karpenter's. Karpenter's refusal is
/// then not why it waits.
fn is_for_other_nodes(cycle: &Cycle) -> bool {
    let rule = NodeRule::of(&cycle.pod.spec);
    let mut selected =
        cycle.cluster.nodes().filter(|it| rule.matches(&it.name, &it.labels)).peekable();
    !rule.is_empty()
        && selected.peek().is_some()
        && selected.all(|it| !it.labels.contains(&keys::NODE_POOL))
}

fn passed_over(cx: AdvisorContext<'_>, cycle: &Cycle, why: Ignored) -> Provisioning {
    let pools = pools_in_order(cx.cluster).map(|pool| PoolReport {
        name: pool.metadata.name.to_string(),
        verdict: PoolVerdict::Refuses,
        summary: "It is never tried for this pod.".into(),
    });
    // The scheduler's own cause says more about a claim, or about a node that the pod names.
    let is_root =
        matches!(why, Ignored::CapacityType(_) | Ignored::Devices) && !is_for_other_nodes(cycle);
    let answer = caused(Outcome::Refused, NoNode::Ignored(why));
    Provisioning { pools: pools.collect(), cause: answer.cause.filter(|_| is_root), ..answer }
}

fn answer(cx: AdvisorContext<'_>, cycle: &Cycle) -> Provisioning {
    let demand = match Demand::of(cx.cluster, &cycle.pod) {
        Ok(demand) => demand,
        Err(why @ Ignored::Unread(_)) => return unknown(&ignored(&why)),
        Err(why) => return passed_over(cx, cycle, why),
    };
    let inventory = Inventory::of(cx.cluster);
    let Decision { choice, verdicts } = Decision::of(&inventory, &demand, cycle);
    let progress = |claim: &NodeClaim| {
        let steps = claim.status.conditions.iter().map(|it| it.last_transition_time);
        Progress::of(claim, Clock::new(cx.now, cycle, steps))
    };
    let unlaunched = inventory.incoming.iter().filter(|it| !it.is_launched());
    let failing = unlaunched.map(|it| progress(it.claim)).find(Progress::is_stuck);
    let shortage = |pool: &Text| {
        Shortage::of(cx.cluster, pool, || Clock::new(cx.now, cycle, [])).map(NoNode::Shortage)
    };
    let judged = || inventory.pools.iter().zip(&verdicts);

    let answer = match (choice, failing) {
        (Choice::Settled(node), _) => {
            let node = cycle.node_name(node).clone();
            match Deadlock::on("Karpenter", cycle, &node) {
                Some(deadlock) => caused(Outcome::Refused, deadlock),
                None => unknown(&format!("it adds none if the pod fits {node}, as it seems to")),
            }
        }
        (Choice::Launch(_), Some(failing)) => caused(Outcome::Refused, NoNode::StuckClaim(failing)),
        (Choice::Incoming(incoming, _), Some(failing)) if !incoming.is_launched() => {
            caused(Outcome::Refused, NoNode::StuckClaim(failing))
        }
        (Choice::Incoming(incoming, room), _) => {
            let (progress, pool) =
                (progress(incoming.claim), incoming.labels.get(&keys::NODE_POOL));
            let objection =
                incoming.is_launched().then(|| once_up(cx, cycle, &inventory, incoming));
            let answer = match objection {
                _ if progress.is_stuck() => caused(Outcome::UnderWay, NoNode::StuckClaim(progress)),
                Some(Some(objection)) => {
                    caused(Outcome::UnderWay, NoNode::WrongNode { progress, objection })
                }
                Some(None) => {
                    let room = times_within(&demand.request, &room) as usize;
                    Provisioning::coming(BY, 1, &progress, &progress.in_brief(), Some(room))
                }
                None => match pool.and_then(shortage) {
                    Some(cause) => caused(Outcome::UnderWay, cause),
                    None => Provisioning::coming(BY, 1, &progress, &progress.in_brief(), None),
                },
            };
            Provisioning { best: pool.map(Text::to_string).into_iter().collect(), ..answer }
        }
        (Choice::Launch(best), None) => {
            let best = best.into_iter().map(|index| &inventory.pools[index]).collect_vec();
            let failing = best.first().and_then(|pool| {
                let condition = pool
                    .object
                    .condition(Step::NodeRegistrationHealthy)
                    .filter(|it| it.status == Truth::False)?;
                Some(NoNode::FailingPool {
                    pool: pool.name().clone(),
                    condition: condition.clone(),
                })
            });
            let failing = best.first().and_then(|it| shortage(it.name())).or(failing);
            let best = best.iter().map(|it| it.name().to_string()).collect_vec();
            let answer = match failing {
                Some(cause) => caused(Outcome::Launches, cause),
                None => plain(
                    Outcome::Launches,
                    format!(
                        "Karpenter would try to add a node from {}{}",
                        best.join(" or "),
                        BY.dissent(cx.is_real, cycle)
                    ),
                ),
            };
            Provisioning { best, ..answer }
        }
        (Choice::Nothing, _) => {
            let mut nearest = judged().sorted_by_key(|(_, verdict)| Reverse(verdict.rank()));
            match nearest.next() {
                Some((pool, Verdict::Refuses(refusal)))
                    if cx.cluster.gap(Kind::NodePool).is_none() =>
                {
                    let others = nearest.filter_map(|(pool, verdict)| match verdict {
                        Verdict::Refuses(refusal) => Some((pool.name().clone(), refusal.clone())),
                        _ => None,
                    });
                    let (pool, refusal, pod) =
                        (pool.name().clone(), refusal.clone(), cycle.pod.clone());
                    if matches!(refusal, Refusal::Requirement(_)) && is_for_other_nodes(cycle) {
                        plain(
                            Outcome::Refused,
                            "Karpenter adds none: the pod selects nodes that are not its own."
                                .into(),
                        )
                    } else {
                        let is_slip =
                            asks_for_no_platform(&refusal) || has_cpu_slip(cx.cluster, &pod);
                        let cause =
                            NoNode::Refused { pool, refusal, others: others.collect(), pod };
                        let mut answer = caused(Outcome::Refused, cause);
                        // No pool is to blame, or to be changed, for a slip in the pod.
                        answer.cause.take_if(|_| is_slip);
                        answer
                    }
                }
                Some((pool, Verdict::Unknown(doubt))) => {
                    unknown(&format!("{} {doubt}. --instance-types would settle it", pool.name()))
                }
                _ => unknown("not every NodePool could be read"),
            }
        }
    };
    let pools = judged().map(|(pool, verdict)| report(pool, verdict)).collect();
    let mut answer = Provisioning { pools, ..answer };
    if cx.cluster.gap(Kind::NodeClaim).is_some() {
        for text in std::iter::once(&mut answer.summary).chain(&mut answer.gist) {
            text.push_str(" NodeClaims were not read, so a node may be on its way.");
        }
    }
    answer
}

/// Such as the architecture `amd46`.
fn asks_for_no_platform(refusal: &Refusal) -> bool {
    let Refusal::Requirement(Conflict { key, wanted, .. }) = refusal else { return false };
    let values = wanted.finite().unwrap_or_default();
    !values.is_empty() && values.iter().all(|value| is_unknown_platform(key, value))
}

fn report(pool: &Pool<'_>, verdict: &Verdict) -> PoolReport {
    let (verdict, summary) = match verdict {
        Verdict::Fits(plan) => (PoolVerdict::Fits, format!("It {}.", would_try(pool, plan))),
        Verdict::Unknown(doubt) => (PoolVerdict::Unknown, format!("It {doubt}.")),
        Verdict::Refuses(refusal) => (PoolVerdict::Refuses, format!("It {refusal}.")),
    };
    PoolReport { name: pool.name().to_string(), verdict, summary }
}

fn would_try(pool: &Pool<'_>, plan: &Plan) -> String {
    let smallest = pool
        .smallest(&plan.types)
        .map(|id| pool.offer.catalogue.types[id].name.clone())
        .unwrap_or_default();
    let types = match plan.types.len() {
        _ if pool.offer.source == Source::Seen => format!("{smallest}, for one"),
        1 => smallest.to_string(),
        count => format!("{count} instance types, of which {smallest} is the smallest"),
    };
    let zones = plan
        .requirements
        .get(&labels::ZONE)
        .filter(|&it| pool.requirements.get(&labels::ZONE) != Some(it));
    let place = match zones.and_then(|it| it.finite()) {
        Some(zones) if plan.needs_luck => {
            format!(", once Karpenter draws {} among tied zones", zones.iter().join(" or "))
        }
        _ if plan.needs_luck => ", once Karpenter draws a domain that suits".to_owned(),
        _ => String::new(),
    };
    format!("can take the pod on {types}{place}")
}
