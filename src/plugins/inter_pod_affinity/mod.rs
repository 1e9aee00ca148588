//! InterPodAffinity: pods that attract and repel each other.

mod culprits;
mod filter;
mod score;
mod terms;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::{filter::Neighbours, score::Pulls};
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgSpec, Context, Plugin, Point, PreFilter, PreScore, Registration, Sight, Status,
    },
    model::{Kind, Pod},
};

pub fn registration() -> Registration {
    Registration::new("InterPodAffinity", |args: InterPodAffinity| Ok(args))
        .stock()
        .at([Point::PreFilter, Point::Filter, Point::PreScore, Point::Score])
        .weight(2)
        .described("Pods", "Applies pod affinity and anti-affinity, the pod's own and that of the pods already placed.")
        .arg(ArgSpec::integer("hardPodAffinityWeight", 0..=100, "the score for each placed pod that requires this one nearby"))
        .arg(ArgSpec::switch("ignorePreferredTermsOfExistingPods", "skip scoring unless the pod has preferred terms of its own"))
        .about_topic("pod affinity")
        .needs_cycle_state()
        .reads([Kind::Pod, Kind::Namespace])
        .wakes_on(["a pod is added, deleted or relabelled", "a node is added", "a node's labels change"])
}

#[derive(Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InterPodAffinity {
    hard_pod_affinity_weight: i32,
    ignore_preferred_terms_of_existing_pods: bool,
}

impl Default for InterPodAffinity {
    fn default() -> Self {
        Self { hard_pod_affinity_weight: 1, ignore_preferred_terms_of_existing_pods: false }
    }
}

impl Plugin for InterPodAffinity {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        Neighbours::new(cx).map_or_else(PreFilter::skip, PreFilter::filter).seeing(Sight::Sums)
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let affinity = &cx.pod.spec.affinity;
        let prefers_nothing =
            affinity.attraction().preferred.is_empty() && affinity.repulsion().preferred.is_empty();
        if self.ignore_preferred_terms_of_existing_pods && prefers_nothing {
            return Err(Status::SKIP);
        }
        Ok(Box::new(Pulls::new(cx, self.hard_pod_affinity_weight).ok_or(Status::SKIP)?))
    }

    fn needs(&self, kind: Kind, _: Point, cx: Context<'_>) -> bool {
        let selects_namespaces = |pod: &Pod| {
            pod.spec.affinity.pod_terms().any(|term| {
                term.namespace_selector.as_ref().is_some_and(|selector| !selector.is_empty())
            })
        };
        kind == Kind::Pod
            || selects_namespaces(cx.pod)
            || cx.cluster.pod_groups_wanting(cx.pod).any(|it| selects_namespaces(it.sample()))
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        Neighbours::new(cx)
            .and_then(|neighbours| neighbours.rollout_deadlock())
            .into_iter()
            .collect()
    }
}
