//! The gated score: how full the storage that the pod would get ends up, class by class.

use std::collections::BTreeMap;

use super::{claims::Claims, fate::Fate};
use crate::{
    cluster::NodeInfo,
    framework::{ArgError, Evidence, PreScore, Scorer, Status},
    model::{Quantity, Text},
    plugins::utilization_shape::UtilizationShape,
    release::{Behaviour, Gate, Release},
};

pub struct Scoring {
    shape: UtilizationShape,
    /// Whether volumes that are yet to be provisioned count too.
    counts_provisioned: bool,
}

impl Scoring {
    /// `None` while the release's gate is off.
    pub fn new(
        shape: Option<UtilizationShape>,
        release: &Release,
    ) -> Result<Option<Self>, ArgError> {
        let counts_provisioned = release.has(Behaviour::VolumeScorePrefersRoom);
        let (gate, default) = if counts_provisioned {
            (Gate::StorageCapacityScoring, [(0, 10), (100, 0)])
        } else {
            (Gate::VolumeCapacityPriority, [(0, 0), (100, 10)])
        };
        if !release.gate(gate) {
            let refusal = format!(
                "Invalid value: unexpected field `shape`, remove it or turn on the feature gate {gate}"
            );
            return shape.map_or(Ok(None), |_| Err(ArgError::new("shape", refusal)));
        }
        let shape = shape
            .filter(|it| *it != UtilizationShape::default())
            .unwrap_or_else(|| UtilizationShape::through(default));
        shape.validate("shape")?;
        Ok(Some(Self { shape, counts_provisioned }))
    }

    pub fn prepare<'a>(&'a self, claims: Claims<'a>, nodes: &[&NodeInfo]) -> PreScore<'a> {
        let scorer = Fullness { scoring: self, claims };
        if self.counts_provisioned || nodes.iter().any(|node| !scorer.by_class(node).is_empty()) {
            Ok(Box::new(scorer))
        } else {
            Err(Status::SKIP)
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Share {
    requested: i64,
    capacity: i64,
}

struct Fullness<'a> {
    scoring: &'a Scoring,
    claims: Claims<'a>,
}

impl<'a> Fullness<'a> {
    fn by_class(&self, node: &NodeInfo) -> BTreeMap<&'a Text, Share> {
        let fates = self.claims.plan(node).fates;
        let has_static = fates.iter().any(|(_, fate)| matches!(fate, Fate::Takes(_)));
        let mut classes = BTreeMap::<_, Share>::new();
        for (delayed, fate) in fates {
            let class = &delayed.provisioner.class.metadata.name;
            let before = classes.get(class).copied().unwrap_or_default();
            let capacity = match fate {
                Fate::Takes(volume) => before.capacity.wrapping_add(volume.capacity().units()),
                Fate::Provisioned(Some(it)) if self.scoring.counts_provisioned && !has_static => {
                    it.capacity.unwrap_or_default().units()
                }
                _ => continue,
            };
            let request = delayed.claim.request().unwrap_or_default().units();
            classes.insert(
                class,
                Share { requested: before.requested.wrapping_add(request), capacity },
            );
        }
        classes
    }

    fn points(&self, share: Share) -> i64 {
        self.scoring.shape.score(share.requested, share.capacity)
    }
}

impl Scorer for Fullness<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        let classes = self.by_class(node);
        let sum: i64 = classes.values().map(|&share| self.points(share)).sum();
        (sum as f64 / classes.len().max(1) as f64).round() as i64
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let (classes, name) = (self.by_class(node), &node.name);
        if classes.is_empty() {
            return Some(Evidence::new(format!(
                "The pod takes no storage of a known size on {name}."
            )));
        }
        let mut evidence = Evidence::new(format!(
            "{name} scores {} for how full the pod leaves its storage, on average by class.",
            self.score(node)
        ));
        for (class, share) in classes {
            let [requested, capacity] = [share.requested, share.capacity].map(Quantity::from_units);
            let text = format!("{requested} of {capacity} → {}", self.points(share));
            evidence.gauge(class.as_str(), [0, share.requested, share.capacity], text);
        }
        evidence.fact("Shape", self.scoring.shape.to_string());
        Some(evidence)
    }
}
