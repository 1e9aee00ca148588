//! Which candidate node loses the least.

use std::cmp::Reverse;

use crate::{
    framework::{Candidate, Context, Evidence, Preemption},
    model::Time,
    words,
};

/// The scheduler's rules in order. Lower wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    violations: usize,
    first_priority: i32,
    /// Shifted so that every victim adds to it.
    priority_sum: i64,
    victims: usize,
    oldest_of_the_highest: Reverse<Option<Time>>,
}

impl Cost {
    pub fn of(candidate: &Candidate) -> Self {
        let pods = candidate.victims().map(|victim| victim.importance);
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
pub fn rank(cx: Context<'_>, mut costed: Vec<(Cost, Candidate)>) -> Option<Preemption> {
    let name = |candidate: &Candidate| &cx.cluster.node(candidate.node).name;
    costed.sort_by_cached_key(|(cost, it)| (*cost, cx.cluster.name_order(it.node)));
    let candidates: Vec<_> = costed.into_iter().map(|(_, candidate)| candidate).collect();
    let (least, winner) = (&Cost::of(candidates.first()?), name(candidates.first()?));
    let tied = candidates.partition_point(|it| Cost::of(it) == *least);
    let mut evidence = Evidence::new(match candidates.get(1).map(|it| (Cost::of(it), it)) {
        None => format!("{winner} is the only node where evicting helps."),
        Some((cost, runner_up)) => {
            match (least.advantage(&cost), runner_up.victims().find_map(|it| it.violates)) {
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
            }
        }
    });
    evidence.fact("Order", "fewest broken budgets, lowest top priority, lowest sum of priorities, fewest victims, latest start");
    Some(Preemption { candidates, tied, evidence, ..Preemption::default() })
}
