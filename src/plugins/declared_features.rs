//! NodeDeclaredFeatures: a node must declare the kubelet features that the pod uses.

use itertools::Itertools;

use crate::{
    cluster::NodeInfo,
    framework::{
        Context, Evidence, Filter, NoArgs, Plugin, Point, PreFilter, Registration, Sight, Status,
    },
    release::{Behaviour, Gate},
};

pub fn registration() -> Registration {
    Registration::new("NodeDeclaredFeatures", |_: NoArgs| Ok(NodeDeclaredFeatures))
        .stock()
        .only_in(|release| release.gate(Gate::NodeDeclaredFeatures))
        .at([Point::PreFilter, Point::Filter])
        .described(
            "Features",
            "Rejects nodes that do not declare a kubelet feature that the pod needs.",
        )
        .needs_cycle_state()
        .wakes_on(["a node is added", "a node's declared features change", "the pod changes"])
}

struct NodeDeclaredFeatures;

impl Plugin for NodeDeclaredFeatures {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let (spec, one_reason) =
            (&cx.pod.spec, cx.release().has(Behaviour::DeclaredFeaturesHaveOneReason));
        let mut features = Vec::new();
        if spec
            .all_containers()
            .flat_map(|it| &it.restart_policy_rules)
            .any(|rule| rule.action == "RestartAllContainers")
        {
            features.push(("RestartAllContainersOnContainerExits", "a RestartAllContainers rule"));
        }
        if one_reason && spec.host_network && spec.host_users == Some(false) {
            features
                .push(("UserNamespacesHostNetworkSupport", "hostNetwork with hostUsers: false"));
        }
        if spec.all_containers().any(|it| !it.volume_mounts.0.is_empty()) {
            features.push(("VolumeBindMountOptions", "a mount's bindMountOptions"));
        }
        if features.is_empty() {
            PreFilter::skip()
        } else {
            PreFilter::filter(Needed { features, one_reason }).seeing(Sight::Node)
        }
    }
}

struct Needed {
    /// Each feature, and the part of the pod that needs it.
    features: Vec<(&'static str, &'static str)>,
    one_reason: bool,
}

impl Needed {
    fn missing(&self, node: &NodeInfo) -> impl Iterator<Item = &(&'static str, &'static str)> {
        self.features.iter().filter(|(feature, _)| {
            !node.node.status.declared_features.iter().any(|it| it == feature)
        })
    }
}

impl Filter for Needed {
    fn check(&self, node: &NodeInfo) -> Status {
        match self.missing(node).map(|(feature, _)| feature).join(", ") {
            missing if missing.is_empty() => Status::SUCCESS,
            _ if self.one_reason => {
                Status::unresolvable("node(s) didn't match Pod's required features")
            }
            missing => Status::unresolvable(format!(
                "node declared features check failed - unsatisfied requirements: {missing}"
            )),
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let (feature, cause) = self.missing(node).next()?;
        Some(Evidence::new(format!(
            "{} does not declare {feature}, which the pod needs for {cause}.",
            node.name
        )))
    }
}

#[cfg(test)]
mod tests {
    use crate::{framework::Status, testing::*};

    #[test]
    fn a_node_must_declare_what_the_pod_needs() {
        let cluster = cluster(
            "1.36",
            "
            - {kind: Node, metadata: {name: old}}
            - {kind: Node, metadata: {name: new}, status: {declaredFeatures: [UserNamespacesHostNetworkSupport]}}
            - {kind: Pod, metadata: {name: plain}, spec: {hostNetwork: true}}
            - {kind: Pod, metadata: {name: isolated}, spec: {hostNetwork: true, hostUsers: false}}",
        );
        let cell = |pod, node| {
            judge(&cluster, pod, &[("NodeDeclaredFeatures", "{}")])
                .cell("NodeDeclaredFeatures", node)
                .clone()
        };
        assert_eq!(cell("plain", "old"), Status::SKIP);
        assert_eq!(cell("isolated", "new"), Status::SUCCESS);
        assert_eq!(
            cell("isolated", "old"),
            Status::unresolvable("node(s) didn't match Pod's required features")
        );
    }
}
