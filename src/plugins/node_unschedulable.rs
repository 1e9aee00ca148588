//! NodeUnschedulable: cordoned nodes take no new pods.

use crate::{
    cluster::NodeInfo,
    framework::{
        Action, Context, Evidence, Filter, NoArgs, Plugin, Point, PreFilter, Registration, Remedy,
        Sight, Status,
    },
    model::{NodeRule, Taint, Toleration},
    words,
};

pub fn registration() -> Registration {
    Registration::new("NodeUnschedulable", |_: NoArgs| Ok(NodeUnschedulable))
        .stock()
        .at([Point::Filter])
        .described("Cordon", "Rejects cordoned nodes, unless the pod tolerates the cordon.")
        .wakes_on([
            "a node is added",
            "a node is uncordoned or its taints change",
            "the pod's tolerations change",
        ])
}

struct NodeUnschedulable;

impl Plugin for NodeUnschedulable {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        PreFilter::filter(Cordons { toleration: cordon_toleration(cx) }).seeing(Sight::Node)
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        let rule = NodeRule::of(&cx.pod.spec);
        let is_at_risk =
            |node: &&NodeInfo| node.is_cordoned && rule.matches(&node.name, &node.labels);
        let cordoned = cx.cluster.nodes().filter(is_at_risk).map(NodeInfo::name);
        let notice = cordon_toleration(cx).filter(|it| it.key.is_empty()).zip(cordoned.min()).map(|(_, node)| {
            format!("A toleration without a key tolerates every taint, cordons too: the pod can land on {node}, which is cordoned.")
        });
        notice.into_iter().collect()
    }
}

fn cordon_toleration(cx: Context<'_>) -> Option<&Toleration> {
    let cordon = Taint::cordon();
    cx.pod
        .spec
        .tolerations
        .iter()
        .find(|&it| cordon.is_tolerated(std::slice::from_ref(it), cx.release()))
}

struct Cordons<'a> {
    toleration: Option<&'a Toleration>,
}

impl Filter for Cordons<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        let is_barred = self.toleration.is_none() && node.is_cordoned;
        if is_barred { Status::unresolvable("node(s) were unschedulable") } else { Status::SUCCESS }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let name = &node.name;
        Some(Evidence::new(match (node.is_cordoned, self.toleration) {
            (false, _) => format!("{name} is not cordoned."),
            (true, None) => format!("{name} is cordoned: spec.unschedulable is true."),
            (true, Some(toleration)) => {
                format!("{name} is cordoned, but the pod tolerates {toleration}.")
            }
        }))
    }

    fn distance(&self, _: &NodeInfo) -> f64 {
        0.5
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let verb = if nodes.len() == 1 { "is" } else { "are" };
        Some(format!("{} {verb} cordoned.", words::list(nodes.iter().map(|node| node.name()), 3)))
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let uncordon = Remedy::new(
            format!("Uncordon {}", node.name),
            Action::Uncordon { node: node.name.clone() },
        );
        vec![uncordon.with_risk("Someone cordoned it, perhaps to drain or repair it.")]
    }
}

#[cfg(test)]
mod tests {
    use crate::{framework::Status, testing::*};

    #[test]
    fn only_a_toleration_of_the_cordon_passes_a_cordoned_node() {
        let cluster = cluster(
            "1.33",
            "
            - {kind: Node, metadata: {name: a}, spec: {unschedulable: true}}
            - {kind: Pod, metadata: {name: plain}}
            - {kind: Pod, metadata: {name: keyless}, spec: {tolerations: [{operator: Exists}]}}
            - {kind: Pod, metadata: {name: other-effect}, spec: {tolerations: [{operator: Exists, effect: NoExecute}]}}",
        );
        let cell = |pod| {
            judge(&cluster, pod, &[("NodeUnschedulable", "{}")])
                .cell("NodeUnschedulable", "a")
                .clone()
        };
        assert_eq!(cell("plain"), Status::unresolvable("node(s) were unschedulable"));
        assert_eq!(cell("keyless"), Status::SUCCESS);
        assert_eq!(cell("other-effect"), cell("plain"));
    }
}
