//! The fewest replicas that a manifest's own autoscaler leaves a workload.

use serde_json::Value;

use crate::{cluster::Controller, model::Key};

/// For a HorizontalPodAutoscaler or KEDA's ScaledObject: its target, and that target's minimum.
pub fn minimum(autoscaler: &Controller, object: &Value) -> Option<(Controller, usize)> {
    let field = match (autoscaler.group.as_str(), autoscaler.kind.as_str()) {
        ("autoscaling", "HorizontalPodAutoscaler") => "minReplicas",
        ("keda.sh", "ScaledObject") => "minReplicaCount",
        _ => return None,
    };
    let (spec, target) = (&object["spec"], &object["spec"]["scaleTargetRef"]);
    let api_version = target["apiVersion"].as_str().unwrap_or("apps/v1");
    let workload = Controller {
        group: api_version.split_once('/').map_or("", |(group, _)| group).into(),
        kind: target["kind"].as_str().unwrap_or("Deployment").into(),
        key: Key::new(&autoscaler.key.namespace, &target["name"].as_str()?.into()),
    };
    Some((workload, spec[field].as_u64()?.try_into().ok()?))
}
