//! Plugins made of one or two closures.

use std::sync::Arc;

use super::{Context, NoArgs, Plugin, Point, PreFilter, PreScore, Registration, Scorer, Status};
use crate::cluster::NodeInfo;

impl Registration {
    /// A filter that asks `check` about each node.
    pub fn filter(
        name: impl Into<String>,
        check: impl Fn(Context<'_>, &NodeInfo) -> Status + Send + Sync + 'static,
    ) -> Self {
        let check = Arc::new(check);
        Self::new(name, move |_: NoArgs| Ok(Check(check.clone()))).at([Point::Filter])
    }

    /// A scorer that asks `score` for 0 to 100 for each node.
    pub fn scorer(
        name: impl Into<String>,
        score: impl Fn(Context<'_>, &NodeInfo) -> i64 + Send + Sync + 'static,
    ) -> Self {
        Self::map_reduce(name, score, |_, _, _| ())
    }

    /// A scorer whose `map` gives each node any raw score, and whose `reduce` then brings the scores
    /// of all feasible nodes to 0..=100.
    pub fn map_reduce(
        name: impl Into<String>,
        map: impl Fn(Context<'_>, &NodeInfo) -> i64 + Send + Sync + 'static,
        reduce: impl Fn(Context<'_>, &[&NodeInfo], &mut [i64]) + Send + Sync + 'static,
    ) -> Self {
        let plugin = MapReduce { map: Arc::new(map), reduce: Arc::new(reduce) };
        Self::new(name, move |_: NoArgs| Ok(plugin.clone())).at([Point::Score])
    }
}

type PerNode<T> = dyn Fn(Context<'_>, &NodeInfo) -> T + Send + Sync;
type Reduce = dyn Fn(Context<'_>, &[&NodeInfo], &mut [i64]) + Send + Sync;

struct Check(Arc<PerNode<Status>>);

impl Plugin for Check {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        PreFilter::filter(move |node: &NodeInfo| (self.0)(cx, node))
    }
}

#[derive(Clone)]
struct MapReduce {
    map: Arc<PerNode<i64>>,
    reduce: Arc<Reduce>,
}

impl Plugin for MapReduce {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        Ok(Box::new(ForPod(self, cx)))
    }
}

struct ForPod<'a>(&'a MapReduce, Context<'a>);

impl Scorer for ForPod<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        (self.0.map)(self.1, node)
    }

    fn normalize(&self, nodes: &[&NodeInfo], scores: &mut [i64]) {
        (self.0.reduce)(self.1, nodes, scores);
    }
}
