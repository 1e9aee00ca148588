//! Filters that pass or reject nodes by name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::codes::CODES;
use crate::{
    cluster::NodeInfo,
    framework::{ArgError, ArgSpec, Code, Context, Plugin, Point, PreFilter, Registration, Status},
};

const FAILED: &str = "Nodes failed the fake plugin";
const CODE_MAP: &str = "failedNodeReturnCodeMap";

pub fn registrations() -> [Registration; 4] {
    let same_name = |cx: Context<'_>, node: &NodeInfo| {
        if node.name() == cx.pod.name() { Status::SUCCESS } else { Status::unschedulable(FAILED) }
    };
    [
        Registration::filter("TrueFilter", |_, _| Status::SUCCESS)
            .described("True", "Passes every node.")
            .ignores_pod_name(),
        Registration::filter("FalseFilter", |_, _| Status::unschedulable(FAILED))
            .described("False", "Rejects every node.")
            .ignores_pod_name(),
        Registration::filter("MatchFilter", same_name)
            .described("Match", "Passes only the node that has the pod's name."),
        Registration::new("FakeFilter", FakeFilter::validated)
            .at([Point::Filter])
            .described("Fake", "Gives the listed nodes a status code of your choice.")
            .arg(ArgSpec::yaml(CODE_MAP, "node names and codes, such as {node-1: Unschedulable}")),
    ]
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FakeFilter {
    failed_node_return_code_map: BTreeMap<String, Code>,
}

impl FakeFilter {
    fn validated(self) -> Result<Self, ArgError> {
        match self.failed_node_return_code_map.iter().find(|(_, code)| **code == Code::Unknown) {
            Some((node, code)) => {
                Err(ArgError::unsupported(format!("{CODE_MAP}.{node}"), &code.to_string(), CODES))
            }
            None => Ok(self),
        }
    }
}

impl Plugin for FakeFilter {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        PreFilter::filter(move |node: &NodeInfo| {
            self.failed_node_return_code_map.get(node.name()).map_or(Status::SUCCESS, |&code| {
                Status::new(code, format!("injecting failure for pod {}", cx.pod.name()))
            })
        })
    }
}
