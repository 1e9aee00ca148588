//! The preference that a pod's node does not meet, and why no node that does was chosen.

use itertools::Itertools;

use super::{funnel::FunnelStep, margin::Margin};
use crate::{
    cluster::NodeId,
    framework::{Cycle, Inspector},
    words,
};

/// Which cluster a cycle was run on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tense {
    /// The pod has no node yet.
    Present,
    /// Today's, without the pod. It says nothing about the time when the pod was placed.
    Today,
    /// The one just before the bind.
    Past,
}

/// Such as `Prefers a spot node; none had room: too little cpu.`
pub fn missed(cycle: &Cycle, funnel: &[FunnelStep], node: NodeId, tense: Tense) -> Option<String> {
    let affinity = &cycle.pod.spec.affinity;
    let has_any = affinity.node_affinity.as_ref().is_some_and(|it| !it.preferred.is_empty())
        || !affinity.attraction().preferred.is_empty()
        || !affinity.repulsion().preferred.is_empty();
    let inspector = Inspector::new(cycle);
    let (wanted, meets) = has_any.then(|| inspector.missed_preference(node))??;
    let verb =
        |present: &str, past: &str| if tense == Tense::Past { past } else { present }.to_owned();
    let when = if tense == Tense::Today { " today" } else { "" };

    let scored = cycle.scores.nodes.iter().zip(&cycle.scores.totals).filter(|it| meets[*it.0]);
    let best = scored.min_by_key(|&(&it, total)| (-total, cycle.cluster.name_order(it)));
    let steps = funnel.iter().filter(|step| step.dropped.iter().any(|&it| meets[it])).collect_vec();
    let why = if let Some((&best, _)) = best {
        let fits = format!("{} {}{when}", cycle.node_name(best), verb("fits", "fitted"));
        match Margin::between(cycle, node, best).filter(|margin| margin.lead > 0) {
            Some(margin) => {
                let lead = words::count(margin.lead as usize, "point");
                format!("{fits}, but {} {lead} behind: {}", verb("is", "was"), margin.decision())
            }
            None => fits,
        }
    } else if let Some(last) = steps.last() {
        let dropped = last.dropped.iter().copied().filter(|&it| meets[it]).collect_vec();
        let columns = steps.iter().filter_map(|step| cycle.filtering.column(&step.plugin));
        let topics = columns.map(|it| it.slot.registration().topic()).unique().collect_vec();
        let (none, checks) =
            if steps.len() == 1 { ("none", "check") } else { ("none that it may use", "checks") };
        match inspector.lacking(&last.plugin, &dropped) {
            Some(lacking) => {
                format!("{none} {} room{when}: too little {lacking}", verb("has", "had"))
            }
            None => format!(
                "none {} the {} {checks}{when}",
                verb("passes", "passed"),
                words::list(topics, 4)
            ),
        }
    } else {
        format!("there {} none{when}", verb("is", "was"))
    };
    Some(format!("Prefers a {wanted}; {why}."))
}

#[cfg(test)]
mod tests {
    use crate::{insight::Diagnosis, testing};

    const SPOT: &str = "nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
        {weight: 9, preference: {matchExpressions: [{key: kind, operator: In, values: [spot]}]}},
        {weight: 1, preference: {matchExpressions: [{key: kind, operator: In, values: [old]}]}}]}";
    const APART: &str = "podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
        {weight: 9, podAffinityTerm: {topologyKey: kind, labelSelector: {matchLabels: {app: db}}}}]}";

    /// The pod is on `a`, beside a pod of `app=db`.
    fn summary(affinity: &str, kinds: [&str; 2], cpu_of_b: u8) -> String {
        let ([a, b], affinity) = (kinds, affinity.replace('\n', " "));
        let objects = format!(
            "
- {{kind: Node, metadata: {{name: a, labels: {{kind: {a}}}}}, status: {{allocatable: {{cpu: 4, pods: 9}}}}}}
- {{kind: Node, metadata: {{name: b, labels: {{kind: {b}}}}}, status: {{allocatable: {{cpu: {cpu_of_b}, pods: 9}}}}}}
- {{kind: Pod, metadata: {{name: db, labels: {{app: db}}}}, spec: {{nodeName: a}}}}
- {{kind: Pod, metadata: {{name: web}}, spec: {{nodeName: a, affinity: {{{affinity}}}, containers: [{{resources: {{requests: {{cpu: 2}}}}}}]}}}}"
        );
        let plugins =
            [("NodeResourcesFit", "{}"), ("NodeAffinity", "{}"), ("InterPodAffinity", "{}")];
        Diagnosis::of(&testing::judge(&testing::cluster("1.34", &objects), "web", &plugins)).summary
    }

    #[test]
    fn a_placed_pod_leads_with_what_it_did_not_get() {
        for (affinity, kinds, cpu, start) in [
            (
                SPOT,
                ["old", "spot"],
                1,
                "Prefers a spot node; none has room today: too little cpu. Placed",
            ),
            (SPOT, ["old", "spot"], 4, "Prefers a spot node; b fits today. Placed"),
            (SPOT, ["old", "old"], 4, "Prefers a spot node; there is none today. Placed"),
            (SPOT, ["spot", "old"], 4, "Placed on a"),
            (APART, ["p", "q"], 1, "Prefers a kind without pods of app=db; none has room today"),
        ] {
            let summary = summary(affinity, kinds, cpu);
            assert!(summary.starts_with(start), "{summary}");
        }
    }
}
