//! A score as a broken line over utilization, which several plugins take as an arg.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::framework::{ArgError, MAX_SCORE};

/// The highest score of a point. Scores are scaled from this to 100.
const MAX_POINT: i64 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShapePoint {
    pub utilization: i64,
    pub score: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UtilizationShape(Vec<ShapePoint>);

impl UtilizationShape {
    /// From `(utilization, score)` pairs.
    pub fn through(points: impl IntoIterator<Item = (i64, i64)>) -> Self {
        Self(
            points
                .into_iter()
                .map(|(utilization, score)| ShapePoint { utilization, score })
                .collect(),
        )
    }

    pub fn validate(&self, field: &str) -> Result<(), ArgError> {
        if self.0.is_empty() {
            return Err(ArgError::required(field, "at least one point must be specified"));
        }
        for (index, point) in self.0.iter().enumerate() {
            let utilization = format!("{field}[{index}].utilization");
            if index > 0 && self.0[index - 1].utilization >= point.utilization {
                return Err(ArgError::invalid(
                    utilization,
                    point.utilization,
                    "values must be sorted in increasing order",
                ));
            }
            ArgError::check_range(utilization, point.utilization, 0..=100)?;
            ArgError::check_range(format!("{field}[{index}].score"), point.score, 0..=MAX_POINT)?;
        }
        Ok(())
    }

    /// The score, 0 to 100, for `requested` out of `capacity`. Falling segments round up.
    pub fn score(&self, requested: i64, capacity: i64) -> i64 {
        let utilization = if capacity <= 0 || requested > capacity {
            100
        } else {
            requested.wrapping_mul(100) / capacity
        };
        let scaled = |point: &ShapePoint| point.score * (MAX_SCORE / MAX_POINT);
        match self.0.iter().position(|point| utilization <= point.utilization) {
            None => self.0.last().map_or(0, scaled),
            Some(0) => scaled(&self.0[0]),
            Some(index) => {
                let (from, to) = (&self.0[index - 1], &self.0[index]);
                scaled(from)
                    + (scaled(to) - scaled(from)) * (utilization - from.utilization)
                        / (to.utilization - from.utilization)
            }
        }
    }

    pub fn mirror(&mut self) {
        self.0.iter_mut().for_each(|point| point.score = MAX_POINT - point.score);
    }
}

impl std::fmt::Display for UtilizationShape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{}",
            self.0
                .iter()
                .map(|point| format!("{}% → {}", point.utilization, point.score))
                .format(", ")
        )
    }
}
