//! NodePreferAvoidPods: a node's annotation asks to be spared the pods of certain controllers.

use serde_json::Value;

use crate::{
    cluster::NodeInfo,
    framework::{
        Context, Evidence, MAX_SCORE, NoArgs, Plugin, Point, PreScore, Registration, Scorer,
    },
    model::{Kind, Owner},
};

const ANNOTATION: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

pub fn registration() -> Registration {
    Registration::new("NodePreferAvoidPods", |_: NoArgs| Ok(NodePreferAvoidPods))
        .at([Point::Score])
        .described(
            "Avoid",
            "Gives 0 to a node whose annotation asks to avoid the pod's controller.",
        )
        .weight(10_000)
        .reads_annotations([ANNOTATION])
}

struct NodePreferAvoidPods;

impl Plugin for NodePreferAvoidPods {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let kinds = [Kind::ReplicationController, Kind::ReplicaSet].map(Kind::name);
        let controller = cx.pod.metadata.controller();
        Ok(Box::new(Avoidance(controller.filter(|owner| kinds.contains(&owner.kind.as_str())))))
    }
}

/// The pod's controller, if it is of a kind that can be avoided.
struct Avoidance<'a>(Option<&'a Owner>);

fn avoids(node: &NodeInfo, owner: &Owner) -> bool {
    let annotation =
        node.annotation(ANNOTATION).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let entries = annotation.iter().filter_map(|it| it["preferAvoidPods"].as_array()).flatten();
    entries.map(|entry| &entry["podSignature"]["podController"]).any(|avoided| {
        avoided["kind"] == owner.kind.as_str() && avoided["uid"] == owner.uid.as_str()
    })
}

impl Scorer for Avoidance<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        if self.0.is_some_and(|owner| avoids(node, owner)) { 0 } else { MAX_SCORE }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match self.0 {
            None => "Only the pods of a ReplicaSet or ReplicationController can be avoided.".into(),
            Some(owner) => {
                let asks = if avoids(node, owner) { "asks" } else { "does not ask" };
                format!(
                    "{} {asks} to avoid the pods of the {} {}.",
                    node.name, owner.kind, owner.name
                )
            }
        });
        evidence.fact("Rule", format!("0 if {ANNOTATION} lists the controller, else 100"));
        Some(evidence)
    }
}
