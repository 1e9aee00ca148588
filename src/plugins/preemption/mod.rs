//! DefaultPreemption: looks for a node where evicting less important pods makes room.

mod budgets;
mod choice;
#[cfg(test)]
mod tests;
mod victims;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    cluster::NodeId,
    framework::{
        ArgError, ArgSpec, Attempt, Code, Context, Evidence, Obstacle, Plugin, Point, PostFilter,
        Preemption, Registration, Status, fit_error,
    },
    model::{ConditionKind, Kind, Pod, PreemptionPolicy, Text, Truth},
    release::Behaviour,
    words,
};

const NO_VICTIMS: &str = "No preemption victims found for incoming pod";
const NOT_HELPFUL: &str = "Preemption is not helpful for scheduling";
/// Below this many nodes a second thread costs more than it saves.
const NODES_PER_TASK: usize = 128;

pub fn registration() -> Registration {
    Registration::new("DefaultPreemption", DefaultPreemption::validated)
        .stock()
        .at([Point::PreEnqueue, Point::PostFilter])
        .described("Preempt", "Evicts pods of lower priority where that makes room.")
        .arg(ArgSpec::integer(
            "minCandidateNodesPercentage",
            0..=100,
            "the share of nodes after which the search stops",
        ))
        .arg(ArgSpec::integer(
            "minCandidateNodesAbsolute",
            0..=i32::MAX.into(),
            "the fewest candidates at which the search stops",
        ))
        .reads([Kind::Pod, Kind::PodDisruptionBudget])
}

#[derive(Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DefaultPreemption {
    min_candidate_nodes_percentage: usize,
    min_candidate_nodes_absolute: usize,
}

impl Default for DefaultPreemption {
    fn default() -> Self {
        Self { min_candidate_nodes_percentage: 10, min_candidate_nodes_absolute: 100 }
    }
}

impl DefaultPreemption {
    fn validated(self) -> Result<Self, ArgError> {
        if self.min_candidate_nodes_percentage == 0 && self.min_candidate_nodes_absolute == 0 {
            return Err(ArgError::invalid(
                "minCandidateNodesPercentage",
                0,
                "cannot be zero at the same time as minCandidateNodesAbsolute",
            ));
        }
        Ok(self)
    }
}

impl Plugin for DefaultPreemption {
    fn post_filter(&self, attempt: &Attempt<'_>) -> PostFilter {
        if let Some((reason, sentence)) = ineligibility(attempt) {
            let preemption =
                Preemption { evidence: Evidence::new(sentence), ..Preemption::default() };
            return PostFilter {
                status: Status::unschedulable(format!("preemption: {reason}")),
                preemption: Some(preemption),
            };
        }
        let cx = attempt.cx;
        let potential =
            (0..cx.cluster.nodes().len()).filter(|&node| might_help(attempt, node)).collect_vec();
        if let Some(group) = grouped_victim(cx, &potential) {
            return Status::unknown(format!("the pod group {group} may be evicted as a whole"))
                .into();
        }
        let budgets = budgets::Ledger::of(cx.cluster);
        let examine = |&node: &NodeId| {
            let found = victims::on_node(attempt, budgets.as_deref(), node);
            found.map(|it| (choice::Cost::of(&it), it)).map_err(|obstacle| (node, obstacle))
        };
        let has_victims =
            |&&node: &&NodeId| cx.cluster.node(node).lowest_priority < cx.pod.priority();
        let (candidates, obstacles): (Vec<_>, Vec<_>) =
            if potential.iter().filter(has_victims).nth(NODES_PER_TASK).is_some() {
                let results = potential.par_iter().with_min_len(NODES_PER_TASK).map(examine);
                results.collect::<Vec<_>>().into_iter().partition_result()
            } else {
                potential.iter().map(examine).partition_result()
            };

        let enough = (potential.len() * self.min_candidate_nodes_percentage / 100)
            .max(self.min_candidate_nodes_absolute);
        let sample = (candidates.len() > enough).then_some(enough);
        let (status, found) = match choice::rank(cx, candidates) {
            Some(found) => (success(cx, &found), found),
            None => (
                failure(cx, &obstacles),
                Preemption { evidence: why_none(cx, &obstacles), ..Preemption::default() },
            ),
        };
        let is_fruitless = status.code() == Code::Unschedulable;
        let found = Preemption { obstacles, sample, is_fruitless, ..found };
        PostFilter { status, preemption: Some(found) }
    }

    fn needs(&self, kind: Kind, point: Point, cx: Context<'_>) -> bool {
        let has_victims = || cx.cluster.nodes().any(|it| it.lowest_priority < cx.pod.priority());
        point == Point::PostFilter
            && cx.pod.spec.preemption_policy != Some(PreemptionPolicy::Never)
            && (kind == Kind::Pod || has_victims())
    }
}

fn success(cx: Context<'_>, found: &Preemption) -> Status {
    let chosen =
        found.candidates.first().filter(|_| cx.release().has(Behaviour::PreemptionNamesItsNode));
    chosen.map_or(Status::SUCCESS, |chosen| {
        Status::SUCCESS.and(format!(
            "preemption: found a potential placement for pod on node {}, preempting {} victims",
            cx.cluster.node(chosen.node).name,
            chosen.victims().len()
        ))
    })
}

fn grouped_victim<'a>(cx: Context<'a>, nodes: &[NodeId]) -> Option<&'a Text> {
    let nodes = nodes.iter().take_while(|_| cx.release().has(Behaviour::GroupsArePreemptedWhole));
    let pods = nodes.flat_map(|&node| cx.cluster.node(node).pods());
    pods.filter(|it| it.priority() < cx.pod.priority()).filter_map(|it| it.spec.group()).min()
}

fn might_help(attempt: &Attempt<'_>, node: NodeId) -> bool {
    attempt.rejections[node].is_some_and(|it| it.status.code() == Code::Unschedulable)
}

/// The scheduler's reason not to try at all, and the same in plain words.
fn ineligibility(attempt: &Attempt<'_>) -> Option<(&'static str, String)> {
    let Context { pod, cluster } = attempt.cx;
    if pod.spec.preemption_policy == Some(PreemptionPolicy::Never) {
        let class = pod
            .spec
            .priority_class_name
            .if_set()
            .map_or_else(String::new, |name| format!(" (PriorityClass {name})"));
        let sentence = format!(
            "It evicts nothing despite priority {}: its preemptionPolicy is Never{class}.",
            pod.priority()
        );
        return Some(("not eligible due to preemptionPolicy=Never.", sentence));
    }
    let node = cluster.node_id(pod.nominated_node()?)?;
    if attempt.rejections[node]?.status.code() == Code::UnschedulableAndUnresolvable {
        return None;
    }
    let is_leaving_victim = |other: &&Pod| {
        let disruption = other.condition(ConditionKind::DisruptionTarget);
        let is_preempted = disruption
            .is_some_and(|it| it.status == Truth::True && it.reason == "PreemptionByScheduler");
        other.priority() < pod.priority() && other.metadata.is_terminating() && is_preempted
    };
    let leaving =
        words::list(cluster.node(node).pods().filter(is_leaving_victim).map(Pod::key).sorted(), 2);
    (!leaving.is_empty()).then(|| {
        let is_futile =
            matches!(victims::on_node(attempt, None, node), Err(Obstacle::StillRejected(_)));
        let sentence = format!(
            "It is nominated to {} and waits for its victim {leaving} to exit{}.",
            cluster.node(node).name,
            if is_futile { ", but will not fit there even then" } else { "" }
        );
        ("not eligible due to a terminating pod on the nominated node.", sentence)
    })
}

fn failure(cx: Context<'_>, obstacles: &[(NodeId, Obstacle)]) -> Status {
    let (no_victims, not_helpful) =
        (Status::unresolvable(NO_VICTIMS), Status::unresolvable(NOT_HELPFUL));
    let alike = obstacles.iter().map(|(_, obstacle)| obstacle).dedup_with_count();
    let (statuses, errors): (Vec<_>, Vec<_>) = alike
        .map(|(count, obstacle)| match obstacle {
            Obstacle::NoVictims => Ok((&no_victims, count)),
            Obstacle::StillRejected(rejection) => Ok((&rejection.status, count)),
            Obstacle::Error(error) => Err(error.as_str()),
        })
        .partition_result();
    let nodes = cx.cluster.nodes().len();
    let untried = Some((&not_helpful, nodes - obstacles.len())).filter(|(_, count)| *count > 0);
    match errors.into_iter().sorted().dedup().collect_vec().as_slice() {
        [] => Status::unschedulable(format!(
            "preemption: {}",
            fit_error(nodes, statuses.into_iter().chain(untried))
        )),
        [error] => Status::error(format!("preemption: {error}")),
        errors => Status::error(format!("preemption: [{}]", errors.join(", "))),
    }
}

fn why_none(cx: Context<'_>, obstacles: &[(NodeId, Obstacle)]) -> Evidence {
    let priority = cx.pod.priority();
    let still = obstacles.iter().filter_map(|(_, it)| {
        if let Obstacle::StillRejected(it) = it { Some(&it.plugin) } else { None }
    });
    let mut evidence = Evidence::new(match words::list(still.dedup().unique().sorted(), 3) {
        _ if obstacles.is_empty() => {
            "Preemption cannot help: no node is rejected for a reason that evicting pods removes."
                .to_owned()
        }
        plugins if plugins.is_empty() => {
            format!("Preemption cannot help: no pod in the way has a priority below {priority}.")
        }
        plugins => format!(
            "Preemption cannot help: with every pod below priority {priority} gone, {plugins} would still reject."
        ),
    });
    evidence.fact(
        "Tried",
        format!("{} of {}", obstacles.len(), words::count(cx.cluster.nodes().len(), "node")),
    );
    evidence
}
