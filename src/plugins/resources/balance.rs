//! NodeResourcesBalancedAllocation: favours nodes whose resources fill evenly.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::usage::{Demand, Usage, WeightedResources};
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgError, ArgKind, ArgSpec, Context, Evidence, MAX_SCORE, Plugin, Point, PreScore,
        Registration, Scorer, Status,
    },
    model::{Kind, RequestRules},
    release::Behaviour,
    words,
};

pub fn registration() -> Registration {
    Registration::new("NodeResourcesBalancedAllocation", BalancedAllocation::validated)
        .stock()
        .at([Point::PreScore, Point::Score])
        .described("Balance", "Favours nodes on which cpu and memory would be about equally full.")
        .arg(ArgSpec::new("resources", ArgKind::Weights(1..=1), "the resources to keep in balance"))
        .reads([Kind::Pod])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct BalancedAllocation {
    resources: WeightedResources,
}

impl BalancedAllocation {
    fn validated(self) -> Result<Self, ArgError> {
        for (index, resource) in self.resources.0.iter().enumerate() {
            if self.resources.0[..index].iter().any(|earlier| earlier.name == resource.name) {
                return Err(ArgError::duplicate(
                    format!("resources[{index}].name"),
                    &resource.name,
                ));
            }
            if resource.weight != 1 {
                return Err(ArgError::invalid(
                    format!("resources[{index}].weight"),
                    resource.weight,
                    "must be 1",
                ));
            }
        }
        Ok(self)
    }
}

impl Plugin for BalancedAllocation {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let demand = Demand::new(
            &self.resources.0,
            &RequestRules::incoming(cx.release()).amounts(cx.pod),
            false,
        )
        .with_devices(cx.cluster);
        if demand.selects_devices() {
            return Err(Status::unknown(
                "balancing the devices of a class with selectors is not modelled",
            ));
        }
        if demand.is_zero() && cx.release().has(Behaviour::BalanceSkipsEmptyRequests) {
            return Err(Status::SKIP);
        }
        Ok(Box::new(BalanceScorer {
            demand,
            scores_change: cx.release().has(Behaviour::BalanceScoresChange),
        }))
    }
}

pub struct BalanceScorer {
    pub demand: Demand,
    pub scores_change: bool,
}

impl BalanceScorer {
    /// The order of the float operations is upstream's, and shows in the result.
    fn balance(&self, node: &NodeInfo, amount: impl Fn(&Usage<'_>) -> i64) -> i64 {
        let fractions = self
            .demand
            .on(node)
            .map(|usage| (amount(&usage) as f64 / usage.capacity as f64).min(1.0));
        let mut first = fractions.clone();
        let deviation = match (first.next(), first.next(), first.next()) {
            (Some(a), Some(b), None) => ((a - b) / 2.0).abs(),
            (_, None, _) => 0.0,
            _ => {
                let count = fractions.clone().count() as f64;
                let mean = fractions.clone().sum::<f64>() / count;
                (fractions.map(|it| (it - mean) * (it - mean)).sum::<f64>() / count).sqrt()
            }
        };
        ((1.0 - deviation) * MAX_SCORE as f64) as i64
    }

    fn with_pod(&self, node: &NodeInfo) -> i64 {
        self.balance(node, |usage| usage.requested())
    }

    fn without_pod(&self, node: &NodeInfo) -> i64 {
        self.balance(node, |usage| usage.used)
    }
}

impl Scorer for BalanceScorer {
    fn score(&self, node: &NodeInfo) -> i64 {
        const HALF: i64 = MAX_SCORE / 2;
        let with_pod = self.with_pod(node);
        if self.scores_change {
            HALF + (HALF + with_pod - self.without_pod(node)) / 2
        } else {
            with_pod
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let (usages, with_pod) = (self.demand.on(node).collect_vec(), self.with_pod(node));
        let full = words::list(usages.iter().map(Usage::percentage), 4);
        let mut evidence = Evidence::new(format!(
            "{} would have a balance of {with_pod} out of 100: {full}.",
            node.name
        ));
        for usage in &usages {
            evidence.gauge(usage.resource.name(), usage.gauge(), usage.arithmetic());
        }
        evidence.fact("Balance", "100 × (1 − the standard deviation of these shares)");
        if self.scores_change {
            evidence.fact(
                "Change",
                format!(
                    "50 + (50 + {with_pod} with the pod − {} without) / 2",
                    self.without_pod(node)
                ),
            );
        }
        Some(evidence)
    }
}
