//! TaintToleration: hard taints reject, soft ones cost points.

use itertools::Itertools;

use crate::{
    cluster::NodeInfo,
    framework::{
        Action, Context, Evidence, Filter, MAX_SCORE, NoArgs, Plugin, Point, PreFilter, PreScore,
        Registration, Remedy, Scorer, Sight, Status, normalize_to_highest,
    },
    model::{Effect, NodeRule, Taint, Toleration, edit, well_known::TaintPurpose},
    release::Behaviour,
    words,
};

pub fn registration() -> Registration {
    Registration::new("TaintToleration", |_: NoArgs| Ok(TaintToleration))
        .stock()
        .at([Point::Filter, Point::PreScore, Point::Score])
        .weight(3)
        .described("Taint", "Rejects nodes with a taint that the pod does not tolerate, and avoids PreferNoSchedule ones.")
        .needs_cycle_state()
        .wakes_on(["a node is added", "a node's taints change", "the pod's tolerations change"])
}

const MOST_TOLERATIONS_SHOWN: usize = 3;

/// Why a careful operator would not add the toleration.
fn warning(purpose: TaintPurpose) -> Option<&'static str> {
    Some(match purpose {
        TaintPurpose::Condition => {
            "Do not tolerate it: the node is unhealthy, starting or leaving."
        }
        TaintPurpose::Maintenance => "Do not tolerate it: someone took the node out of service.",
        TaintPurpose::System => {
            "Tolerate it only for a system add-on: the node is not for ordinary pods."
        }
        TaintPurpose::Accelerator => "Tolerate it only for a pod that uses the node's devices.",
        TaintPurpose::Dedicated => return None,
    })
}

struct TaintToleration;

impl Plugin for TaintToleration {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        PreFilter::filter(Tolerations(cx)).seeing(Sight::Node)
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        Ok(Box::new(Tolerations(cx)))
    }
}

struct Tolerations<'a>(Context<'a>);

impl Tolerations<'_> {
    /// Whether the pod seems meant for this node, and merely lacks the toleration: it asks for a
    /// device that the node has, or its own rule selects only nodes that it does not tolerate.
    fn asks_for(&self, node: &NodeInfo) -> bool {
        let (spec, rule) = (&self.0.pod.spec, NodeRule::of(&self.0.pod.spec));
        let mut requests = spec.all_containers().flat_map(|it| it.resources.requests.keys());
        let is_selected = |node: &NodeInfo| rule.matches(&node.name, &node.labels);
        let mut selected = self.0.cluster.nodes().filter(|node| is_selected(node));
        let has_gpu = || node.taints.iter().any(|it| it.purpose() == TaintPurpose::Accelerator);
        requests.any(|name| name.contains('/') && node.allocatable.scalars.contains(name))
            || !spec.resource_claims.is_empty() && has_gpu()
            || !rule.is_empty()
                && is_selected(node)
                && selected.all(|node| self.blocking(node).next().is_some())
    }

    fn untolerated<'n>(&self, node: &'n NodeInfo) -> impl Iterator<Item = &'n Taint> {
        Taint::untolerated(&node.taints, &self.0.pod.spec.tolerations, self.0.release())
    }

    fn blocking<'n>(&self, node: &'n NodeInfo) -> impl Iterator<Item = &'n Taint> {
        self.untolerated(node).filter(|taint| taint.blocks_scheduling())
    }

    fn discouraging<'n>(&self, node: &'n NodeInfo) -> impl Iterator<Item = &'n Taint> {
        self.untolerated(node).filter(|taint| taint.effect == Effect::PreferNoSchedule)
    }

    /// A toleration for the same key that differs in value or effect.
    fn near_miss(&self, taint: &Taint) -> Option<&Toleration> {
        let is_default = |it: &Toleration| it.toleration_seconds.is_some();
        self.0.pod.spec.tolerations.iter().find(|it| it.key == taint.key && !is_default(it))
    }

    fn near_miss_clause(&self, taint: &Taint) -> String {
        self.near_miss(taint)
            .map_or_else(String::new, |toleration| format!("; it tolerates only {toleration}"))
    }
}

impl Filter for Tolerations<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        match self.blocking(node).next() {
            None => Status::SUCCESS,
            Some(Taint { key, value, .. })
                if self.0.release().has(Behaviour::TaintReasonNamesTaint) =>
            {
                Status::unresolvable(
                    ["node(s) had untolerated taint {", key, ": ", value, "}"].concat(),
                )
            }
            Some(_) => Status::unresolvable("node(s) had untolerated taint(s)"),
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let (name, blocking) = (&node.name, self.blocking(node).collect_vec());
        let hard = node.taints.iter().filter(|taint| taint.blocks_scheduling()).collect_vec();
        let mut evidence = Evidence::new(match blocking.first() {
            Some(taint) => {
                format!(
                    "{name} has the taint {taint}, which the pod does not tolerate{}.",
                    self.near_miss_clause(taint)
                )
            }
            None if hard.is_empty() => format!("{name} has no NoSchedule or NoExecute taint."),
            None => format!("The pod tolerates every taint of {name}."),
        });
        let untolerated: foldhash::HashSet<_> = blocking.iter().collect();
        for taint in &hard {
            evidence.rule(!untolerated.contains(taint), "Taint", taint.to_string());
        }
        if !hard.is_empty() && !self.0.pod.spec.tolerations.is_empty() {
            evidence.fact("Tolerates", self.0.pod.spec.tolerations.iter().join(" · "));
        }
        let shown = &blocking[..blocking.len().min(MOST_TOLERATIONS_SHOWN)];
        for toleration in shown.iter().flat_map(|it| serde_json::to_string(&Toleration::of(it))) {
            evidence.fact("It needs", toleration);
        }
        for warning in shown.iter().filter_map(|it| warning(it.purpose())).unique() {
            evidence.note(warning);
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        let cost = |taint| {
            if self.near_miss(taint).is_some() {
                0.1
            } else if taint.purpose() != TaintPurpose::Dedicated {
                1.5
            } else {
                1.0
            }
        };
        self.blocking(node).map(cost).sum()
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let taints =
            nodes.iter().filter_map(|node| self.blocking(node).next()).unique().collect_vec();
        let (first, names) =
            (taints.first()?, words::list(nodes.iter().map(|node| node.name()), 2));
        let (taints, near_miss) = (words::list(&taints, 2), self.near_miss_clause(first));
        Some(format!("The pod does not tolerate {taints} on {names}{near_miss}."))
    }

    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let taints = nodes.iter().filter_map(|node| self.blocking(node).next()).unique();
        let near_miss = self.near_miss_clause(self.blocking(nodes.first()?).next()?);
        Some(format!("The pod does not tolerate {}{near_miss}.", words::list(taints, 2)))
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let (pod, blocking) = (self.0.pod, self.blocking(node).collect_vec());
        let is_for = |purpose| blocking.iter().copied().find(|taint| taint.purpose() == purpose);
        if is_for(TaintPurpose::Condition).or(is_for(TaintPurpose::System)).is_some() {
            return Vec::new();
        }
        if let Some(taint) = is_for(TaintPurpose::Maintenance) {
            let action = Action::Untaint { node: node.name.clone(), taint: taint.clone() };
            let untaint = Remedy::new(format!("Take the taint {taint} off {}", node.name), action);
            return vec![
                untaint
                    .with_risk("Someone took the node out of service. Check that they are done."),
            ];
        }
        let is_meant = self.asks_for(node);
        if !is_meant && is_for(TaintPurpose::Accelerator).is_some() {
            return Vec::new();
        }
        let tolerate = |taint: &&Taint| Toleration::of(taint);
        let toleration = Remedy::edit_pod(
            format!("Tolerate {}", words::list(&blocking, blocking.len())),
            pod,
            |spec| {
                edit(&mut spec.tolerations, |all| all.extend(blocking.iter().map(tolerate)));
            },
        );
        let risk = "The taint keeps those nodes for other workloads.";
        vec![if is_meant { toleration } else { toleration.weakening(risk) }]
    }
}

impl Scorer for Tolerations<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        self.discouraging(node).count() as i64
    }

    fn normalize(&self, _: &[&NodeInfo], scores: &mut [i64]) {
        normalize_to_highest(scores);
        scores.iter_mut().for_each(|score| *score = MAX_SCORE - *score);
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match words::list(self.discouraging(node), 3) {
            taints if taints.is_empty() => {
                format!("{} has no PreferNoSchedule taint that the pod minds.", node.name)
            }
            taints => format!("{} has {taints}, which the pod does not tolerate.", node.name),
        });
        evidence.fact("Rule", "raw counts such taints; normalized = 100 − 100 × raw / highest raw");
        Some(evidence)
    }
}

#[cfg(test)]
mod tests {
    use crate::{framework::Status, testing::*};

    const ONLY: &[(&str, &str)] = &[("TaintToleration", "{}")];
    const CLUSTER: &str = "
        - {kind: Node, metadata: {name: clean}}
        - {kind: Node, metadata: {name: hard}, spec: {taints: [{key: ok, effect: NoSchedule}, {key: gpu, value: a, effect: NoExecute}]}}
        - {kind: Node, metadata: {name: soft-1}, spec: {taints: [{key: a, effect: PreferNoSchedule}, {key: ok, effect: PreferNoSchedule}]}}
        - kind: Node
          metadata: {name: soft-3}
          spec: {taints: [{key: a, effect: PreferNoSchedule}, {key: b, effect: PreferNoSchedule}, {key: c, effect: PreferNoSchedule}]}
        - {kind: Pod, metadata: {name: web}, spec: {tolerations: [{key: ok, operator: Exists}, {key: gpu, value: b}]}}";

    #[test]
    fn the_reason_names_the_first_untolerated_taint_until_1_34_2() {
        let cell = |version| {
            judge(&cluster(version, CLUSTER), "web", ONLY).cell("TaintToleration", "hard").clone()
        };
        assert_eq!(cell("1.34.1"), Status::unresolvable("node(s) had untolerated taint {gpu: a}"));
        assert_eq!(cell("1.34.2"), Status::unresolvable("node(s) had untolerated taint(s)"));
    }

    #[test]
    fn the_score_is_reversed_after_the_division() {
        let cycle = judge(&cluster("1.33", CLUSTER), "web", ONLY);
        assert_eq!(
            ["clean", "soft-1", "soft-3"].map(|node| cycle.score("TaintToleration", node)),
            [(0, 100), (1, 67), (3, 0)]
        );
    }

    #[test]
    fn the_evidence_points_at_a_toleration_that_nearly_fits() {
        assert_eq!(
            judge(&cluster("1.33", CLUSTER), "web", ONLY)
                .cell_evidence("TaintToleration", "hard")
                .headline,
            "hard has the taint gpu=a:NoExecute, which the pod does not tolerate; it tolerates only gpu=b."
        );
    }

    #[test]
    fn the_evidence_has_a_toleration_to_copy_and_warns_of_the_control_plane() {
        let objects =
            CLUSTER.replace("key: gpu, value: a", "key: node-role.kubernetes.io/control-plane");
        let cycle = judge(&cluster("1.33", &objects), "web", ONLY);
        let lines = format!("{:?}", cycle.cell_evidence("TaintToleration", "hard").lines);
        let toleration = r#"{"key":"node-role.kubernetes.io/control-plane","operator":"Exists","effect":"NoExecute"}"#;
        assert!(lines.contains(&format!("{toleration:?}")), "{lines}");
        assert!(lines.contains("Tolerate it only for a system add-on"), "{lines}");
    }
}
