//! A sentence or two for each thing that keeps a node.

use foldhash::HashSet;
use itertools::Itertools;

use super::funnel::{ranking, steps};
use crate::{
    advisors::{Homeless, Keeper, PodKeeper, ReplacementObstacle, ScaleDown},
    framework::Inspector,
    model::Key,
    words,
};

pub fn sentence(keeper: &Keeper, answer: &ScaleDown) -> String {
    let (by, pool) = (answer.by, &answer.pool);
    match keeper {
        Keeper::NotInitialized => "It is not initialized yet.".to_owned(),
        Keeper::NoClaim => "No NodeClaim stands for it.".to_owned(),
        Keeper::NoPool => format!("Its NodePool {pool} does not exist."),
        Keeper::MissingLabel(key) => format!("It lacks the label {key}, so it has no price."),
        Keeper::NodeAnnotation(it) => format!("The node has the annotation {it}."),
        Keeper::StaticPool => format!("NodePool {pool} is static: its replicas set its size."),
        Keeper::ConsolidationOff => format!("NodePool {pool} has consolidateAfter: Never."),
        Keeper::OnlyWhenEmpty => format!(
            "NodePool {pool} has consolidationPolicy: WhenEmpty, and the node runs {}.",
            words::list(answer.pods.iter().map(|it| it.key()), 2)
        ),
        Keeper::Settling { after, since } => {
            let last = since.map(|it| format!(" The last did at {it:.0}.")).unwrap_or_default();
            format!("NodePool {pool} waits until no pod has come or gone for {after}.{last}")
        }
        Keeper::PoolBudget { budget, reason, busy, is_sure } => {
            let size = budget.nodes.iter().join("");
            let when = budget.schedule.if_set().map_or_else(String::new, |schedule| {
                format!(" for {} from \"{schedule}\" (UTC)", budget.duration)
            });
            let used = match busy {
                0 => String::new(),
                1 => ", and 1 node is leaving or not ready".to_owned(),
                _ => format!(", and {busy} nodes are leaving or not ready"),
            };
            let doubt = if *is_sure { "" } else { " It is not known whether that is now." };
            format!(
                "The disruption budget of NodePool {pool} for {reason} nodes is {size}{when}{used}.{doubt}"
            )
        }
        Keeper::AtMinimum { size, minimum } => {
            format!(
                "The node group {pool} has {}, and its minimum is {minimum}.",
                words::count(*size, "node")
            )
        }
        Keeper::UnknownMinimum => {
            format!("Nothing shows the minimum of {pool}, or whether it is autoscaled.")
        }
        Keeper::ClusterMinimum { resource, least } => {
            format!(
                "Without it the cluster would fall below its minimum of {} {resource}.",
                resource.show_sum(*least)
            )
        }
        Keeper::Down(key) => format!("Its Deployment {key} runs no pod."),
        Keeper::ClusterUnhealthy => "Too many nodes are not ready, so it removes none.".to_owned(),
        Keeper::ScalingUp { delay } => {
            format!(
                "A scale-up is under way, and no node goes for {} after one starts.",
                words::age(*delay)
            )
        }
        Keeper::Utilized { resource, used, total, threshold } => format!(
            "Its pods request {} of its {} {resource}, which is {:.1}% and above the threshold of {:.0}%.",
            resource.show(*used),
            resource.show(*total),
            *used as f64 * 100.0 / *total as f64,
            threshold * 100.0
        ),
        Keeper::Disabled(flag) => format!("{by} runs with {flag}."),
        Keeper::Pod(pod, why) => of_pod(pod, why),
        Keeper::NoPlace(homeless, None) => fits_nowhere(homeless),
        Keeper::NoPlace(homeless, Some((pool, refusal))) => {
            format!("{} Nor would a new node do: {pool} {refusal}.", fits_nowhere(homeless))
        }
        Keeper::Starting { pod, node } => {
            format!("{pod} would go to {node}, which is not initialized yet.")
        }
        Keeper::NoReplacement(need, obstacle) => {
            let why = match obstacle {
                ReplacementObstacle::SeveralNodes => {
                    format!(
                        "Its pods would need {} new nodes, and {by} adds at most one.",
                        need.nodes
                    )
                }
                ReplacementObstacle::SpotToSpot => format!(
                    "{by} swaps one spot node for another only under its SpotToSpotConsolidation gate, which is off by default."
                ),
                ReplacementObstacle::NotCheaper => {
                    "By the prices given, no cheaper node would do.".to_owned()
                }
                ReplacementObstacle::ReportedNotCheaper => {
                    format!("{by} reports that no cheaper node would do.")
                }
                ReplacementObstacle::NoPrices => {
                    let smallest = need.smallest.iter().map(|it| format!(", {it} at the least,"));
                    format!(
                        "A new node{} takes its place only if that is cheaper, and whynode has no prices.",
                        smallest.format("")
                    )
                }
            };
            format!("{} {why}", fits_nowhere(&need.homeless))
        }
        Keeper::Unread(kind) => format!("The {} were not read.", kind.plural()),
        Keeper::UnreadFlags(flags) => {
            let flags = flags.iter().map(|it| format!("--{it}")).collect_vec();
            format!("The value of {} could not be read.", words::list(flags, 3))
        }
        Keeper::StaleStatus(age) => format!("The status of {by} is {age} old, so it may be gone."),
        Keeper::UnknownPolicy(policy) => {
            format!("NodePool {pool} has the policy {policy}, which whynode does not model.")
        }
    }
}

fn of_pod(pod: &Key, why: &PodKeeper) -> String {
    match why {
        PodKeeper::Annotation(it) => format!("{pod} has the annotation {it}."),
        PodKeeper::Budget(budget) => {
            let health = budget.health.filter(|it| it.desired > 0);
            let health = health.map(|it| format!(": {} ready, {} needed", it.current, it.desired));
            let (key, health) = (&budget.key, health.unwrap_or_default());
            format!("The PodDisruptionBudget {key} allows no eviction of {}{health}.", pod.name)
        }
        PodKeeper::SeveralBudgets(all) => {
            format!(
                "{pod} cannot be evicted, since it has several budgets: {}.",
                words::list(all, 3)
            )
        }
        PodKeeper::NoController => format!("{pod} has no controller to make it again."),
        PodKeeper::ControllerGone(owner) => format!("The controller of {pod}, {owner}, is gone."),
        PodKeeper::CustomController(kind) => {
            format!("{pod} belongs to a {kind}, which is not known to make it again.")
        }
        PodKeeper::FewReplicas { replicas, least } => {
            format!("The ReplicaSet of {pod} wants {replicas}, and --min-replica-count is {least}.")
        }
        PodKeeper::System(end) => {
            let until = end.map(|it| format!(" That holds until {it:.0}.")).unwrap_or_default();
            format!("{pod} is a system pod without a PodDisruptionBudget.{until}")
        }
        PodKeeper::LocalStorage(volume) => {
            format!("{pod} keeps data on the node, in its volume {volume}.")
        }
        PodKeeper::Until(end) => {
            format!("{pod} keeps it until {end:.0}, and the data does not say when it was taken.")
        }
    }
}

/// The pod, and the rule that rejects the nodes that come nearest.
pub fn fits_nowhere(Homeless { cycle, among, is_in_doubt }: &Homeless) -> String {
    let (pod, inspector) = (cycle.pod.key(), Inspector::new(cycle));
    if *is_in_doubt {
        let why = cycle.unmodelled.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        return format!("whynode cannot tell whether {pod} fits on another node{why}.");
    } else if let Some(&id) = among.iter().find(|&&id| cycle.filtering.rejection(id).is_none()) {
        return format!(
            "{pod} passes the scheduler's filters on {}, but not the autoscaler's own, which also count preferences and DaemonSets yet to come.",
            cycle.node_name(id)
        );
    }
    let among: HashSet<_> = among.iter().copied().collect();
    let nodes = ranking(cycle, &inspector).0.into_iter().filter(|it| among.contains(it));
    let funnel = steps(cycle, nodes.collect());
    let Some((last, earlier)) = funnel.split_last() else {
        return format!("{pod} has no other node to go to.");
    };
    let columns = earlier.iter().filter_map(|it| cycle.filtering.column(&it.plugin));
    let topics = columns.map(|it| it.slot.registration().topic()).unique().collect_vec();
    let checks =
        format!("{} check{}", words::list(&topics, 4), if topics.len() == 1 { "" } else { "s" });
    let narrowed = match &last.dropped[..] {
        _ if topics.is_empty() => String::new(),
        &[only] => format!("Only {} passes the {checks}. ", cycle.node_name(only)),
        several => format!("{} nodes pass the {checks}. ", several.len()),
    };
    let culprit = inspector.culprit(&last.plugin, &last.dropped).unwrap_or_default();
    format!("{pod} fits on no other node. {narrowed}{culprit}")
}
