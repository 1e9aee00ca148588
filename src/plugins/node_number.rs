//! NodeNumber, the sample plugin of kube-scheduler-simulator.

use serde::{Deserialize, Serialize};

use crate::{
    cluster::NodeInfo,
    framework::{ArgSpec, Context, Evidence, Plugin, Point, PreScore, Registration, Scorer},
};

const POINTS: i64 = 10;

pub fn registration() -> Registration {
    Registration::new("NodeNumber", |args: NodeNumber| Ok(args))
        .at([Point::PreScore, Point::Score])
        .described("Number", "Gives 10 to nodes whose name ends in the same digit as the pod's.")
        .arg(ArgSpec::switch("reverse", "favour nodes that end in a different digit"))
        .wakes_on(["a node is added"])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct NodeNumber {
    reverse: bool,
}

impl Plugin for NodeNumber {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        Ok(Box::new(LastDigits { pod: last_digit(cx.pod.name()), reverse: self.reverse }))
    }
}

fn last_digit(name: &str) -> Option<char> {
    name.chars().next_back().filter(char::is_ascii_digit)
}

struct LastDigits {
    pod: Option<char>,
    reverse: bool,
}

impl Scorer for LastDigits {
    fn score(&self, node: &NodeInfo) -> i64 {
        let digits = self.pod.zip(last_digit(&node.name));
        if digits.is_some_and(|(pod, node)| (pod == node) != self.reverse) { POINTS } else { 0 }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let name = &node.name;
        let mut evidence = Evidence::new(match (self.pod, last_digit(name)) {
            (None, _) => "The pod's name does not end in a digit, so every node gets 0 and reverse changes nothing.".to_owned(),
            (_, None) => format!("{name} does not end in a digit, so it gets 0, reversed or not."),
            (Some(pod), Some(node)) if pod == node => format!("{name} and the pod both end in {pod}."),
            (Some(pod), Some(node)) => format!("{name} ends in {node}, and the pod in {pod}."),
        });
        let favoured = if self.reverse {
            "a different last digit (reverse is on)"
        } else {
            "the same last digit"
        };
        evidence.fact("Rule", format!("{POINTS} for {favoured}, else 0"));
        Some(evidence)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_last_digits_count_and_reverse_swaps_them() {
        let cluster = cluster(
            "1.33",
            "
            - {kind: Node, metadata: {name: node-23}}
            - {kind: Node, metadata: {name: node-1}}
            - {kind: Node, metadata: {name: node-x}}
            - {kind: Pod, metadata: {name: web-13}}
            - {kind: Pod, metadata: {name: web-x}}",
        );
        let scores = |pod, args| {
            let cycle = judge(&cluster, pod, &[("NodeNumber", args)]);
            ["node-23", "node-1", "node-x"].map(|node| cycle.score("NodeNumber", node).1)
        };
        assert_eq!(scores("web-13", "{}"), [10, 0, 0]);
        assert_eq!(scores("web-13", "{reverse: true}"), [0, 10, 0]);
        assert_eq!(scores("web-x", "{reverse: true}"), [0, 0, 0]);
    }
}
