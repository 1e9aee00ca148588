//! NodeResourcesFit: its args, and what they make of a pod.

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::{
    notices,
    room::Room,
    strategy::{AllocationScorer, Strategy},
    usage::{Demand, WeightedResources},
};
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgError, ArgKind, ArgSpec, Args, Context, Plugin, Point, PreFilter, PreScore,
        Registration, Sight, Status,
    },
    model::{Kind, RequestRules, Resource, Text, is_extended_resource, labels, or_default},
    plugins::utilization_shape::UtilizationShape,
    release::{Behaviour, Gate, Release},
};

const TYPE: &str = "scoringStrategy.type";
const RATIO: &str = "scoringStrategy.requestedToCapacityRatio";
const SHAPE: &str = "scoringStrategy.requestedToCapacityRatio.shape";

pub fn registration() -> Registration {
    registered(false)
}

/// As Kubernetes 1.22 ran it for a Policy.
pub fn policy_registration() -> Registration {
    registered(true)
}

fn registered(checks_unrequested: bool) -> Registration {
    let build = move |fit, release: &Release| Fit { checks_unrequested, ..fit }.validated(release);
    Registration::for_release("NodeResourcesFit", build)
        .stock()
        .at([Point::PreFilter, Point::Filter, Point::PreScore, Point::Score])
        .described("Fit", "Rejects nodes without room for the pod's requests, and scores the rest by how full they are.")
        .arg(ArgSpec::choice(TYPE, StrategyKind::VARIANTS, "spread pods out, pack them, or follow the shape"))
        .arg(ArgSpec::new("scoringStrategy.resources", ArgKind::Weights(1..=100), "the resources that the score weighs"))
        .arg(ArgSpec::new(SHAPE, ArgKind::Shape, "the score at each utilization, for RequestedToCapacityRatio"))
        .arg(ArgSpec::list("ignoredResources", "extended resources that the filter does not check"))
        .arg(ArgSpec::list("ignoredResourceGroups", "prefixes of extended resources that the filter does not check"))
        .about_topic("capacity")
        .reversed_by(reversed)
        .amended_by(amended)
        .reads([Kind::Pod])
        .counts_only_residents()
        .wakes_on(["a pod is deleted or scaled down", "a node is added", "a node's allocatable changes"])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fit {
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    ignored_resources: Vec<Text>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    ignored_resource_groups: Vec<Text>,
    #[serde(deserialize_with = "or_default")]
    scoring_strategy: ScoringStrategy,
    /// Whether a pod that requests anything is kept off a node that is overcommitted in something else.
    #[serde(skip)]
    checks_unrequested: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScoringStrategy {
    // Upstream defaults an absent strategy, but not a strategy's absent type.
    #[serde(rename = "type")]
    kind: StrategyKind,
    #[serde(default)]
    resources: WeightedResources,
    #[serde(skip_serializing_if = "Option::is_none")]
    requested_to_capacity_ratio: Option<Ratio>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, VariantNames)]
enum StrategyKind {
    #[default]
    LeastAllocated,
    MostAllocated,
    RequestedToCapacityRatio,
}

#[derive(Serialize, Deserialize)]
struct Ratio {
    #[serde(default)]
    shape: UtilizationShape,
}

fn reversed(args: &Args) -> Result<Args, ArgError> {
    let mut fit: Fit = args.parse()?;
    let strategy = &mut fit.scoring_strategy;
    match strategy.kind {
        StrategyKind::LeastAllocated => strategy.kind = StrategyKind::MostAllocated,
        StrategyKind::MostAllocated => strategy.kind = StrategyKind::LeastAllocated,
        StrategyKind::RequestedToCapacityRatio => {
            strategy.requested_to_capacity_ratio.iter_mut().for_each(|it| it.shape.mirror())
        }
    }
    Ok(Args::of(&fit))
}

/// The type and the shape go together, and an edit sets only one of them.
fn amended(args: &Args, edited: &str) -> Option<Args> {
    let mut fit: Fit = args.parse().ok()?;
    let strategy = &mut fit.scoring_strategy;
    if edited.starts_with(RATIO) {
        strategy.kind = StrategyKind::RequestedToCapacityRatio;
    } else if edited == TYPE && strategy.kind == StrategyKind::RequestedToCapacityRatio {
        strategy
            .requested_to_capacity_ratio
            .get_or_insert_with(|| Ratio { shape: UtilizationShape::through([(0, 0), (100, 10)]) });
    } else if edited == TYPE {
        strategy.requested_to_capacity_ratio = None;
    }
    Some(Args::of(&fit))
}

impl Fit {
    fn validated(self, release: &Release) -> Result<Self, ArgError> {
        for (field, names) in [
            ("ignoredResources", &self.ignored_resources),
            ("ignoredResourceGroups", &self.ignored_resource_groups),
        ] {
            if let Some(index) = names.iter().position(|name| !labels::is_qualified_name(name)) {
                return Err(ArgError::invalid(
                    format!("{field}[{index}]"),
                    &names[index],
                    "must be a qualified name",
                ));
            }
        }
        if let Some((index, group)) =
            self.ignored_resource_groups.iter().enumerate().find(|(_, group)| group.contains('/'))
        {
            return Err(ArgError::invalid(
                format!("ignoredResourceGroups[{index}]"),
                group,
                "resource group name can't contain '/'",
            ));
        }
        let strategy = &self.scoring_strategy;
        if let Some((index, it)) =
            strategy.resources.0.iter().enumerate().find(|(_, it)| !(1..=100).contains(&it.weight))
        {
            let allowed = format!("resource weight of {} not in valid range (0, 100]", it.name);
            return Err(ArgError::invalid(
                format!("scoringStrategy.resources[{index}].weight"),
                it.weight,
                allowed,
            ));
        }
        match (
            &strategy.requested_to_capacity_ratio,
            strategy.kind == StrategyKind::RequestedToCapacityRatio,
        ) {
            (None, true) => {
                return Err(ArgError::required(
                    RATIO,
                    "must be specified when type is RequestedToCapacityRatio",
                ));
            }
            (Some(_), false) if release.has(Behaviour::ShapeNeedsRatioStrategy) => {
                return Err(ArgError::new(
                    RATIO,
                    "Forbidden: must be nil when type is not RequestedToCapacityRatio",
                ));
            }
            (Some(ratio), _) => ratio.shape.validate(SHAPE)?,
            (None, false) => {}
        }
        Ok(self)
    }

    fn ignores(&self, resource: &Resource) -> bool {
        let Resource::Scalar(name) = resource else { return false };
        let group = name.split('/').next().unwrap_or_default();
        is_extended_resource(name)
            && (self.ignored_resources.contains(name)
                || self.ignored_resource_groups.iter().any(|it| it == group))
    }
}

impl Plugin for Fit {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        if !cx.release().gate(Gate::SidecarContainers) && cx.pod.spec.sidecars().next().is_some() {
            return Status::unresolvable("Pod has a restartable init container and the SidecarContainers feature is disabled").into();
        }
        let request = RequestRules::incoming(cx.release()).amounts(cx.pod);
        let mut needs: Vec<_> = request.iter().collect();
        if self.checks_unrequested && !needs.is_empty() {
            let always = [Resource::Cpu, Resource::Memory, Resource::EphemeralStorage];
            needs.extend(always.into_iter().filter(|it| request.get(it) == 0).map(|it| (it, 0)));
        }
        let needs = needs.into_iter().filter(|(resource, _)| !self.ignores(resource));
        let room = Room::new(cx, needs);
        PreFilter { needs: room.plain_needs(), ..PreFilter::filter(room).seeing(Sight::Sums) }
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let configured = &self.scoring_strategy;
        let strategy = match (configured.kind, &configured.requested_to_capacity_ratio) {
            (StrategyKind::RequestedToCapacityRatio, Some(ratio)) => Strategy::Ratio(&ratio.shape),
            (StrategyKind::MostAllocated, _) => Strategy::MostAllocated,
            _ => Strategy::LeastAllocated,
        };
        let request = RequestRules::scored(cx.release()).amounts(cx.pod);
        Ok(Box::new(AllocationScorer {
            strategy,
            demand: Demand::new(&configured.resources.0, &request, true).with_devices(cx.cluster),
        }))
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        notices::of(cx, |resource| self.ignores(resource))
    }
}
