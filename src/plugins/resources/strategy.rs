//! NodeResourcesFit's three ways to score a node.

use itertools::Itertools;

use super::usage::{Demand, Usage};
use crate::{
    cluster::NodeInfo,
    framework::{Evidence, MAX_SCORE, Scorer},
    model::Resource,
    plugins::utilization_shape::UtilizationShape,
    words,
};

#[derive(Clone, Copy)]
pub enum Strategy<'a> {
    LeastAllocated,
    MostAllocated,
    Ratio(&'a UtilizationShape),
}

pub struct AllocationScorer<'a> {
    pub strategy: Strategy<'a>,
    pub demand: Demand,
}

impl AllocationScorer<'_> {
    fn resource_score(&self, usage: &Usage<'_>) -> i64 {
        let (requested, capacity) = (usage.requested().min(usage.capacity), usage.capacity);
        match self.strategy {
            Strategy::LeastAllocated => {
                capacity.wrapping_sub(requested).wrapping_mul(MAX_SCORE) / capacity
            }
            Strategy::MostAllocated => requested.wrapping_mul(MAX_SCORE) / capacity,
            Strategy::Ratio(shape) => shape.score(usage.requested(), capacity),
        }
    }
}

impl Scorer for AllocationScorer<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        let is_ratio = matches!(self.strategy, Strategy::Ratio(_));
        let scores = self.demand.on(node).map(|usage| (self.resource_score(&usage), usage.weight));
        let counted = scores.filter(|&(score, _)| !is_ratio || score > 0);
        match counted.fold((0i64, 0i64), |(sum, all), (score, weight)| {
            (sum.wrapping_add(score.wrapping_mul(weight)), all.saturating_add(weight))
        }) {
            (_, ..=0) => 0,
            (sum, weights) if is_ratio => (sum as f64 / weights as f64).round() as i64,
            (sum, weights) => sum / weights,
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let (name, rule) = match self.strategy {
            Strategy::LeastAllocated => {
                ("LeastAllocated", "the weighted mean of the percentages left free".to_owned())
            }
            Strategy::MostAllocated => {
                ("MostAllocated", "the weighted mean of the percentages requested".to_owned())
            }
            Strategy::Ratio(shape) => (
                "RequestedToCapacityRatio",
                format!("the weighted mean of the scores above 0 on {shape}, × 10"),
            ),
        };
        let usages = self.demand.on(node).collect_vec();
        let has_stand_ins = usages.iter().any(|usage| {
            !matches!(usage.resource, Resource::Scalar(_))
                && usage.used != node.requested.get(usage.resource)
        });
        let stand_ins = if has_stand_ins {
            ", counting 100m cpu and 200Mi for each container that asks for none"
        } else {
            ""
        };
        let mut evidence =
            Evidence::new(match words::list(usages.iter().map(Usage::percentage), 4) {
                full if full.is_empty() => {
                    format!("{} has none of the resources that {name} weighs.", node.name)
                }
                full => format!("{} would be at {full} requested{stand_ins} ({name}).", node.name),
            });
        for usage in &usages {
            let text = format!(
                "{} → {} × weight {}",
                usage.arithmetic(),
                self.resource_score(usage),
                usage.weight
            );
            evidence.gauge(usage.resource.name(), usage.gauge(), text);
        }
        evidence.fact("Rule", rule);
        Some(evidence)
    }
}
