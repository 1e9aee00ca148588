//! Node rules that are valid, and unlikely to mean what their author meant.

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    framework::Context,
    model::{LabelSelector, NodeSelectorTerm, Operator, Requirement, Text},
    words,
};

pub fn of(cx: Context<'_>) -> Vec<String> {
    let affinity = cx.pod.spec.affinity.node_affinity.as_ref();
    let required =
        affinity.and_then(|it| it.required.as_ref()).map_or(&[][..], |it| &it.node_selector_terms);
    let preferred = affinity.iter().flat_map(|it| &it.preferred).map(|it| &it.preference);
    let selector = LabelSelector::from(cx.pod.spec.node_selector.clone());
    let wanted =
        required.iter().chain(preferred).flat_map(|term| term.match_expressions.iter().cloned());

    let mut notices =
        selector.requirements().chain(wanted).filter_map(|it| unmet(cx.cluster, &it)).collect_vec();
    if required.iter().any(NodeSelectorTerm::is_empty) {
        notices.push("An empty node selector term matches no node, not every node.".to_owned());
    }
    let keys = required
        .iter()
        .filter_map(|term| term.match_expressions.iter().exactly_one().ok())
        .map(|it| &it.key);
    if required.len() > 1 && keys.unique().count() == required.len() {
        let terms = required.iter().format(" or ");
        notices.push(format!(
            "Node selector terms are ORed: {terms} is enough. To need both, put them in one term."
        ));
    }
    notices
}

fn unmet(cluster: &Cluster, wanted: &Requirement) -> Option<String> {
    if matches!(wanted.operator, Operator::Gt | Operator::Lt) && !wanted.is_valid() {
        return Some(format!(
            "{wanted} matches no node: Gt and Lt take one whole number that is not negative."
        ));
    }
    if cluster.nodes().len() == 0 || cluster.nodes().any(|node| wanted.matches(&node.labels)) {
        return None;
    }
    Some(match nearest_requirement(cluster, wanted) {
        Some(nearest) => format!("No node has {wanted}. The nearest that exists is {nearest}."),
        None => format!("No node has {wanted}."),
    })
}

/// The same requirement with its key or value spelt as the nodes spell it.
pub fn nearest_requirement(cluster: &Cluster, wanted: &Requirement) -> Option<Requirement> {
    let is_positive = matches!(wanted.operator, Operator::In | Operator::Exists);
    if !is_positive || cluster.nodes().any(|node| wanted.matches(&node.labels)) {
        return None;
    }
    let values =
        cluster.nodes().filter_map(|node| node.labels.get(&wanted.key)).unique().collect_vec();
    if values.is_empty() {
        let pairs = cluster.nodes().flat_map(|node| node.labels.iter());
        let keys =
            pairs.filter(|(_, value)| wanted.accepts(Some(value))).map(|(key, _)| key).unique();
        return Some(Requirement {
            key: words::nearest(&wanted.key, keys.map(Text::as_str))?.into(),
            ..wanted.clone()
        });
    }
    let value = wanted
        .values
        .iter()
        .find_map(|value| words::nearest(value, values.iter().map(|it| it.as_str())))?;
    Some(Requirement { values: vec![value.into()], ..wanted.clone() })
}
