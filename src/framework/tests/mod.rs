//! The framework's rules, reached through the fault plugins.

mod binding;
mod pre_filter;
mod trace;

use std::sync::Arc;

use itertools::Itertools;

use super::*;
use crate::{
    cluster::{Cluster, NodeInfo},
    model::Kind,
    testing,
};

const THREE_NODES: &str = "
- {kind: Node, metadata: {name: a}}
- {kind: Node, metadata: {name: b}}
- {kind: Node, metadata: {name: c}}
- {kind: Pod, metadata: {name: web}}
";

/// Does what no fault plugin can: narrows, binds, scores, and stands twice at one point.
#[derive(Clone, Default)]
struct Double {
    status: Status,
    only: Option<&'static [&'static str]>,
    wait_seconds: u64,
    score: i64,
}

impl Plugin for Double {
    fn pre_filter<'a>(&'a self, _: Context<'a>) -> PreFilter<'a> {
        match self.only {
            Some(nodes) => {
                PreFilter::filter(|_: &NodeInfo| Status::SUCCESS).only(nodes.iter().copied())
            }
            None => self.status.clone().into(),
        }
    }

    fn pre_score<'a>(&'a self, _: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        match self.status.code() {
            Code::Success => Ok(Box::new(|_: &NodeInfo| self.score)),
            _ => Err(self.status.clone()),
        }
    }

    fn permit(&self, _: Context<'_>, _: &NodeInfo) -> Permit {
        Permit::wait(std::time::Duration::from_secs(self.wait_seconds))
    }

    fn bind(&self, _: Context<'_>, _: &NodeInfo) -> Status {
        self.status.clone()
    }
}

impl Double {
    fn saying(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    fn narrowing(only: &'static [&'static str]) -> Self {
        Self { only: Some(only), ..Self::default() }
    }
}

struct Bench {
    cluster: Cluster,
    profile: Profile,
}

impl Bench {
    fn new(version: &str, plugins: &[(&str, &str)]) -> Self {
        Self::of(testing::cluster(version, THREE_NODES), plugins)
    }

    fn of(cluster: Cluster, plugins: &[(&str, &str)]) -> Self {
        Self {
            profile: Profile::clone(&testing::scheduler(&cluster, plugins).profiles[0]),
            cluster,
        }
    }

    fn with(mut self, name: &str, points: &[Point], double: Double) -> Self {
        let registration = Registration::new(name, move |_: NoArgs| Ok(double.clone()));
        let registration = Arc::new(registration.at(points.iter().copied()).reads([Kind::Service]));
        let instance = registration.build(&Args::default(), self.cluster.release()).unwrap();
        for &point in points {
            let slot = Slot { instance: instance.clone(), weight: 1, mirrored: false };
            self.profile.points.entry(point).or_default().push(slot);
        }
        self
    }

    fn nominated(mut self, node: &str) -> Self {
        let mut pod = crate::model::Pod::clone(&testing::pod(&self.cluster, "web"));
        pod.status.nominated_node_name = node.into();
        self.cluster.put(pod);
        self
    }

    fn run(&self) -> Cycle {
        self.answering(WaitAnswer::default())
    }

    fn answering(&self, wait: WaitAnswer) -> Cycle {
        let scheduler =
            Scheduler { profiles: vec![Arc::new(self.profile.clone())], estimates: Vec::new() };
        let pod = testing::pod(&self.cluster, "web");
        scheduler.run(&self.cluster, &pod, &Decisions { node: None, wait })
    }
}

/// The args of a fault plugin that answers `code`, for the reason `no`.
fn saying(code: Code) -> String {
    format!("{{status: {{code: {code}, reasons: ['no']}}}}")
}

fn ending(cycle: &Cycle) -> (Outcome, &str) {
    (cycle.outcome(), cycle.message.as_deref().unwrap_or("none"))
}

fn calls(calls: &[Call]) -> Vec<String> {
    calls
        .iter()
        .map(|it| format!("{} {} {}", it.point, it.slot.name(), it.status.code()))
        .collect_vec()
}
