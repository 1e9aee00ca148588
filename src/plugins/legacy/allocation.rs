//! The resource scorers from before NodeResourcesFit took them over. A Policy may combine them.

use serde::{Deserialize, Serialize};

use crate::{
    cluster::NodeInfo,
    framework::{ArgError, ArgKind, ArgSpec, Args, Context, Plugin, Point, PreScore, Registration},
    model::{Amounts, Kind, Pod, Quantity, RequestRules, edit},
    plugins::{
        resources::{
            AllocationScorer, BalanceScorer, Demand, Strategy, WeightedResource, WeightedResources,
            balanced_allocation,
        },
        utilization_shape::UtilizationShape,
    },
};

pub fn registrations() -> [Registration; 3] {
    let linear = |name, strategy: Strategy<'static>| {
        Registration::new(name, move |Weighed { resources }| {
            check_weights(&resources.0, 100)?;
            Ok(Linear { strategy, resources })
        })
        .arg(ArgSpec::new(
            "resources",
            ArgKind::Weights(1..=100),
            "the resources that it weighs",
        ))
    };
    let ratio = Registration::new("RequestedToCapacityRatio", Ratio::validated)
        .described("Ratio", "Scores a node by a shape over how full it would be.")
        .arg(ArgSpec::new("shape", ArgKind::Shape, "the score at each utilization"))
        .arg(ArgSpec::new(
            "resources",
            ArgKind::Weights(1..=i64::MAX),
            "the resources that it weighs",
        ))
        .reversed_by(mirrored);
    [
        linear("NodeResourcesLeastAllocated", Strategy::LeastAllocated)
            .described("Least", "Favours the nodes with the most room left."),
        linear("NodeResourcesMostAllocated", Strategy::MostAllocated)
            .described("Most", "Favours the fullest nodes."),
        ratio,
    ]
    .map(|plugin| plugin.at([Point::Score]).reads([Kind::Pod]))
}

/// BalancedAllocation as a Policy runs it, whatever later releases made of it.
pub fn policy_balance() -> Registration {
    let modern = balanced_allocation();
    let mut plugin = Registration::new(modern.name(), |args: Weighed| Ok(Balance(args.resources)))
        .stock()
        .described(&modern.heading, modern.about)
        .at(modern.points)
        .reads(modern.kinds);
    plugin.args = modern.args;
    plugin
}

fn check_weights(resources: &[WeightedResource], most: i64) -> Result<(), ArgError> {
    resources.iter().enumerate().try_for_each(|(index, resource)| {
        ArgError::check_range(format!("resources[{index}].weight"), resource.weight, 1..=most)
    })
}

/// The pod as these scorers add it up: there are no sidecars, and cpu overhead is rounded up to
/// whole cores and then counted as millicores.
fn as_added_up(pod: &Pod) -> Pod {
    pod.with_spec(|spec| {
        spec.resources = None;
        edit(&mut spec.init_containers, |all| {
            all.iter_mut().for_each(|it| it.restart_policy = None)
        });
        if let Some(cores) = spec.overhead.find("cpu").map(|cpu| cpu.units()) {
            spec.overhead.insert("cpu".into(), Quantity::from_millis(cores));
        }
    })
}

fn scorer<'a>(
    strategy: Strategy<'a>,
    resources: &[WeightedResource],
    cx: Context<'_>,
) -> PreScore<'a> {
    let request: Amounts = RequestRules::scored(cx.release()).amounts(&as_added_up(cx.pod));
    Ok(Box::new(AllocationScorer { strategy, demand: Demand::new(resources, &request, true) }))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Weighed {
    resources: WeightedResources,
}

struct Linear {
    strategy: Strategy<'static>,
    resources: WeightedResources,
}

impl Plugin for Linear {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        scorer(self.strategy, &self.resources.0, cx)
    }
}

struct Balance(WeightedResources);

impl Plugin for Balance {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let request = RequestRules::incoming(cx.release()).amounts(&as_added_up(cx.pod));
        let demand = Demand::new(&self.0.0, &request, false);
        Ok(Box::new(BalanceScorer { demand, scores_change: false }))
    }
}

/// An empty list of resources stays empty, and then every node scores 0.
#[derive(Serialize, Deserialize)]
#[serde(default)]
struct Ratio {
    shape: UtilizationShape,
    resources: Vec<WeightedResource>,
}

impl Default for Ratio {
    fn default() -> Self {
        Self {
            shape: UtilizationShape::through([(0, 0), (100, 10)]),
            resources: WeightedResources::default().0,
        }
    }
}

impl Ratio {
    fn validated(self) -> Result<Self, ArgError> {
        self.shape.validate("shape")?;
        check_weights(&self.resources, i64::MAX)?;
        Ok(self)
    }
}

fn mirrored(args: &Args) -> Result<Args, ArgError> {
    let mut ratio: Ratio = args.parse()?;
    ratio.shape.mirror();
    Ok(Args::of(&ratio))
}

impl Plugin for Ratio {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        scorer(Strategy::Ratio(&self.shape), &self.resources, cx)
    }
}
