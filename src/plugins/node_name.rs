//! NodeName: a pod that names a node fits only that one.

use crate::{
    cluster::NodeInfo,
    framework::{Context, NoArgs, Plugin, Point, PreFilter, Registration, Status},
};

pub fn registration() -> Registration {
    Registration::new("NodeName", |_: NoArgs| Ok(NodeName))
        .stock()
        .at([Point::PreFilter, Point::Filter])
        .described(
            "Name",
            "Rejects every node but spec.nodeName. Such pods normally bypass the scheduler.",
        )
        .states_intent()
        .wakes_on(["a node is added"])
}

struct NodeName;

impl Plugin for NodeName {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let Some(wanted) = cx.pod.node_name.if_set() else { return Status::SUCCESS.into() };
        PreFilter::filter(move |node: &NodeInfo| {
            if node.name == *wanted {
                Status::SUCCESS
            } else {
                Status::unresolvable("node(s) didn't match the requested node name")
            }
        })
    }
}
