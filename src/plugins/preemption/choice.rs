//! Which candidate node loses the least.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    framework::{Candidate, Context, Evidence, Preemption},
    model::Time,
    words,
};

/// The scheduler's rules in order. Lower wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    violations: usize,
    first_priority: i32,
    /// Shifted so that every victim adds to it.
    priority_sum: i64,
    victims: usize,
    oldest_of_the_highest: Reverse<Option<Time>>,
}

impl Cost {
    fn of(candidate: &Candidate) -> Self {
        let pods = candidate.victims.iter().map(|victim| victim.importance);
        Self {
            violations: candidate.pdb_violations(),
            first_priority: pods.clone().next().map_or(0, |pod| pod.priority()),
            priority_sum: pods
                .clone()
                .map(|pod| i64::from(pod.priority()) - i64::from(i32::MIN))
                .sum(),
            victims: pods.len(),
            oldest_of_the_highest: Reverse(pods.min().map(|pod| pod.start_time)),
        }
    }

    /// The first rule by which this cost beats `other`.
    fn advantage(&self, other: &Self) -> Option<String> {
        Some(if self.violations != other.violations {
            format!(
                "it breaks fewer disruption budgets ({} against {})",
                self.violations, other.violations
            )
        } else if self.first_priority != other.first_priority {
            format!(
                "its most important victim has a lower priority ({} against {})",
                self.first_priority, other.first_priority
            )
        } else if self.victims < other.victims {
            format!("it has fewer victims ({} against {})", self.victims, other.victims)
        } else if self.priority_sum != other.priority_sum {
            "its victims' priorities add up to less".to_owned()
        } else {
            (self != other).then(|| "its victims started more recently".to_owned())?
        })
    }
}

/// The candidates in order, and why the first wins. `None` if there are none.
pub fn rank(cx: Context<'_>, candidates: Vec<Candidate>) -> Option<Preemption> {
    let name = |candidate: &Candidate| &cx.cluster.node(candidate.node).name;
    let place = |candidate: &Candidate| cx.cluster.name_order(candidate.node);
    let costed = candidates.into_iter().map(|candidate| (Cost::of(&candidate), candidate));
    let (costs, candidates): (Vec<_>, Vec<_>) =
        costed.sorted_unstable_by(|a, b| (&a.0, place(&a.1)).cmp(&(&b.0, place(&b.1)))).unzip();
    let (least, winner) = (costs.first()?, name(candidates.first()?));
    let tied = costs.iter().take_while(|cost| *cost == least).count();
    let mut evidence = Evidence::new(match costs.get(1).zip(candidates.get(1)) {
        None => format!("{winner} is the only node where evicting helps."),
        Some((cost, runner_up)) => match (
            least.advantage(cost),
            runner_up.victims.iter().find_map(|it| it.violates.as_ref()),
        ) {
            (Some(_), Some(budget)) if least.violations < cost.violations => {
                format!(
                    "{winner} is chosen over {}, where evicting would break the PodDisruptionBudget {budget}.",
                    name(runner_up)
                )
            }
            (Some(advantage), _) => {
                format!("{winner} is chosen over {} because {advantage}.", name(runner_up))
            }
            (None, _) => format!(
                "{} tie, and the scheduler picks any one.",
                words::list(candidates[..tied].iter().map(name), 3)
            ),
        },
    });
    evidence.fact("Order", "fewest broken budgets, lowest top priority, lowest sum of priorities, fewest victims, latest start");
    Some(Preemption { candidates, tied, evidence, ..Preemption::default() })
}
