//! The required half of NodeAffinity.

use itertools::Itertools;

use super::notices::nearest_requirement;
use crate::{
    cluster::NodeInfo,
    framework::{Context, Evidence, Filter, Remedy, Status},
    model::{
        LabelSelector, NodeMatcher, NodeRule, NodeSelectorTerm, Operator, PodSpec, PreferredNodes,
        Requirement, Text,
        admission::RuntimeClass,
        labels,
        well_known::{is_hardware_key, is_unknown_platform, says_spot},
    },
    words,
};

const OTHER_NODES: &str = "The pod may then run on another kind of node than it asked for.";

pub struct Required<'a> {
    pub cx: Context<'a>,
    pub own: NodeRule<'a>,
    pub added: Option<NodeMatcher<'a>>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Origin {
    #[strum(to_string = "the profile's addedAffinity")]
    Profile,
    #[strum(to_string = "its nodeSelector")]
    Selector,
    #[strum(to_string = "its required node affinity")]
    Affinity,
}

/// A requirement that a node fails, with the node's own value.
struct Miss {
    origin: Origin,
    wanted: Requirement,
    actual: Option<Text>,
}

impl Miss {
    fn is_name(&self) -> bool {
        self.wanted.key == NodeSelectorTerm::NAME_FIELD
    }

    fn actual(&self) -> String {
        match &self.actual {
            Some(_) if self.is_name() => "is another node".to_owned(),
            Some(value) => format!("has {}={value}", self.wanted.key),
            None => format!("has no label {}", self.wanted.key),
        }
    }
}

impl Required<'_> {
    /// What the node fails. Of ORed terms, the one that it comes closest to counts.
    fn misses(&self, node: &NodeInfo) -> Vec<Miss> {
        let closest = |matcher: &Option<NodeMatcher<'_>>, origin| {
            let terms = matcher.iter().flat_map(NodeMatcher::terms);
            let term = terms.min_by_key(|term| term.misses(Some(&node.name), &node.labels).count());
            let misses =
                term.into_iter().flat_map(|term| term.misses(Some(&node.name), &node.labels));
            misses
                .map(|(wanted, actual)| Miss {
                    origin,
                    wanted: wanted.clone(),
                    actual: actual.cloned(),
                })
                .collect_vec()
        };
        let unmet =
            self.own.selector.iter().filter(|(key, value)| node.labels.get(key) != Some(value));
        let selector = unmet.map(|(key, value)| Miss {
            origin: Origin::Selector,
            wanted: Requirement::new(key, Operator::In, [value.clone()]),
            actual: node.labels.get(key).cloned(),
        });
        closest(&self.added, Origin::Profile)
            .into_iter()
            .chain(selector)
            .chain(closest(&self.own.affinity, Origin::Affinity))
            .collect()
    }

    fn has_no_usable_term(&self) -> bool {
        self.own.affinity.as_ref().is_some_and(|matcher| matcher.terms().is_empty())
    }

    /// The RuntimeClass, where that and not the pod's author set the selector.
    fn runtime_class(&self, miss: &Miss) -> Option<&RuntimeClass> {
        let class = self.cx.cluster.named::<RuntimeClass>(&self.cx.pod.spec.runtime_class_name)?;
        let is_its = class.scheduling.node_selector.contains(&miss.wanted.key);
        (miss.origin == Origin::Selector && is_its).then_some(class)
    }

    fn origin(&self, miss: &Miss) -> String {
        match self.runtime_class(miss) {
            Some(class) => format!("its RuntimeClass {}", class.metadata.name),
            None => miss.origin.to_string(),
        }
    }

    fn respell(&self, miss: &Miss) -> Option<Remedy> {
        let (old, new) = (&miss.wanted, nearest_requirement(self.cx.cluster, &miss.wanted)?);
        let is_slip = if old.key == new.key {
            old.values.iter().any(|value| {
                is_unknown_platform(&old.key, value)
                    || new.values.iter().all(|it| words::is_misspelling(value, it))
            })
        } else {
            // A key without its domain, or under an older one of Kubernetes.
            let is_vague = !old.key.contains('/') || old.key.contains("kubernetes.io/");
            is_vague || words::is_misspelling(&old.key, &new.key)
        };
        if !is_slip {
            return None;
        }
        Some(Remedy::edit_pod(format!("Ask for {new} in place of {old}"), self.cx.pod, |spec| {
            if miss.origin == Origin::Selector {
                spec.node_selector.retain(|key, _| *key != old.key);
                spec.node_selector
                    .insert(new.key.clone(), new.values.first().cloned().unwrap_or_default());
            } else {
                requirements(spec).filter(|it| *it == old).for_each(|it| *it = new.clone());
            }
        }))
    }

    /// Lets one more value through, which keeps the rule.
    fn widen(&self, miss: &Miss) -> Option<Remedy> {
        let actual = miss
            .actual
            .as_ref()
            .filter(|_| miss.origin == Origin::Affinity && miss.wanted.operator == Operator::In)?;
        Some(
            Remedy::edit_pod(
                format!("Also allow {}={actual}", miss.wanted.key),
                self.cx.pod,
                |spec| {
                    requirements(spec)
                        .filter(|it| **it == miss.wanted)
                        .for_each(|it| it.values.push(actual.clone()));
                },
            )
            .weakening(OTHER_NODES),
        )
    }

    fn reselect(&self, miss: &Miss) -> Option<Remedy> {
        let (key, actual) =
            (&miss.wanted.key, miss.actual.as_ref().filter(|_| miss.origin == Origin::Selector)?);
        let summary = format!("Select {key}={actual} in place of {}", miss.wanted);
        let remedy = Remedy::edit_pod(summary, self.cx.pod, |spec| {
            spec.node_selector.insert(key.clone(), actual.clone())
        });
        Some(remedy.weakening(OTHER_NODES))
    }

    fn soften(&self, miss: &Miss) -> Remedy {
        Remedy::drop_rule(
            format!("Prefer {} and do not require it", miss.wanted),
            OTHER_NODES,
            self.cx.pod,
            |spec| {
                let affinity = spec.affinity.node_affinity.get_or_insert_default();
                let preference = NodeSelectorTerm {
                    match_expressions: vec![miss.wanted.clone()],
                    match_fields: Vec::new(),
                };
                affinity.preferred.push(PreferredNodes { weight: 100, preference });
                if miss.origin == Origin::Selector {
                    spec.node_selector.retain(|key, _| *key != miss.wanted.key);
                } else {
                    let mut terms =
                        affinity.required.iter_mut().flat_map(|it| &mut it.node_selector_terms);
                    let emptied = terms.any(|term| {
                        let had = !term.is_empty();
                        term.match_expressions.retain(|it| *it != miss.wanted);
                        had && term.is_empty()
                    });
                    if emptied {
                        affinity.required = None;
                    }
                }
            },
        )
    }
}

fn requirements(spec: &mut PodSpec) -> impl Iterator<Item = &mut Requirement> {
    let required = spec.affinity.node_affinity.iter_mut().flat_map(|it| &mut it.required);
    required.flat_map(|it| &mut it.node_selector_terms).flat_map(|term| &mut term.match_expressions)
}

/// Only for a label that no node has and that someone forgot: changing a label takes the node from
/// other pods, and a managed pool sets its nodes' labels itself.
fn relabel(cx: Context<'_>, miss: &Miss, node: &NodeInfo) -> Option<Remedy> {
    let key = &miss.wanted.key;
    let value = match miss.wanted.operator {
        Operator::In => miss.wanted.values.first()?.as_str(),
        Operator::Exists => "true",
        _ => return None,
    };
    let is_forgotten = miss.actual.is_none()
        && !is_hardware_key(key)
        && !node.node.is_in_managed_pool()
        && node.node.is_ordinary_worker()
        && !cx.cluster.nodes().any(|other| miss.wanted.matches(&other.labels));
    let risk = "Check that the label is true of the node.";
    is_forgotten.then(|| Remedy::label_node(node, key, Some(value)).with_risk(risk))
}

impl Filter for Required<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        if self.added.as_ref().is_some_and(|added| !added.matches(Some(&node.name), &node.labels)) {
            Status::unresolvable("node(s) didn't match scheduler-enforced node affinity")
        } else if !self.own.matches(&node.name, &node.labels) {
            Status::unresolvable("node(s) didn't match Pod's node affinity/selector")
        } else {
            Status::SUCCESS
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match self.misses(node).first() {
            _ if self.has_no_usable_term() => {
                "The pod's required node affinity has only empty or unparsable terms, and those match no node.".to_owned()
            }
            Some(miss) => format!("The pod needs {} ({}), and {} {}.", miss.wanted, self.origin(miss), node.name, miss.actual()),
            None => format!("{} has the labels that the pod asks for.", node.name),
        });
        let mut show = |label: String, wanted: &Requirement, actual: Option<&Text>| {
            let found = actual.map_or("no such label".to_owned(), |value| format!("is {value}"));
            evidence.rule(wanted.accepts(actual), label, format!("{wanted}  ({found})"));
        };
        for wanted in LabelSelector::from(self.own.selector.clone()).requirements() {
            show("Selector".to_owned(), &wanted, node.labels.get(&wanted.key));
        }
        for (matcher, label) in [(&self.own.affinity, "Term"), (&self.added, "Profile")] {
            for (index, term) in matcher.iter().flat_map(NodeMatcher::terms).enumerate() {
                let label = format!("{}{label} {}", if index > 0 { "or " } else { "" }, index + 1);
                term.match_expressions
                    .iter()
                    .for_each(|it| show(label.clone(), it, node.labels.get(&it.key)));
                term.match_fields.iter().for_each(|it| show(label.clone(), it, Some(&node.name)));
            }
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        self.misses(node).len().max(1) as f64
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first().filter(|_| nodes.len() > 1 && !self.has_no_usable_term())?;
        let miss = self.misses(nearest).into_iter().next()?;
        let (wanted, origin) = (&miss.wanted, self.origin(&miss));
        if miss.is_name() && wanted.operator == Operator::In {
            let gone = wanted.values.iter().all(|name| self.cx.cluster.node_id(name).is_none());
            let remark = if gone { ", which does not exist" } else { "" };
            return Some(format!(
                "The pod is tied to the node {}{remark}.",
                words::list(&wanted.values, 2)
            ));
        }
        let values = nodes.iter().map(|node| node.labels.get(&wanted.key));
        nodes.iter().all(|node| !wanted.matches(&node.labels)).then(|| {
            match words::list(values.flatten().unique().sorted(), 3) {
                found
                    if found.is_empty()
                        && self.cx.cluster.nodes().any(|it| wanted.matches(&it.labels)) =>
                {
                    format!("The pod needs {wanted} ({origin}), and these nodes lack that label.")
                }
                found if found.is_empty() => {
                    format!("The pod needs {wanted} ({origin}), and none has that label.")
                }
                found => {
                    let all_have = nodes.iter().all(|node| node.labels.contains(&wanted.key));
                    let rest = if all_have { "" } else { ", or lack the label" };
                    format!("The pod needs {wanted} ({origin}), and the nodes have {found}{rest}.")
                }
            }
        })
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        if self.has_no_usable_term() {
            return vec![Remedy::drop_rule(
                "Remove the required node affinity, whose terms match no node",
                "The pod may then run on any node. Check what the terms were meant to say.",
                self.cx.pod,
                |spec| {
                    spec.affinity
                        .node_affinity
                        .iter_mut()
                        .for_each(|affinity| affinity.required = None);
                },
            )];
        }
        let Some(miss) = self.misses(node).into_iter().next().filter(|miss| !miss.is_name()) else {
            return Vec::new();
        };
        if miss.origin == Origin::Profile {
            return Vec::from_iter(relabel(self.cx, &miss, node));
        }
        if self.runtime_class(&miss).is_some() {
            return Vec::new();
        }
        if let Some(respelt) = self.respell(&miss) {
            return vec![respelt];
        }
        // A pod needs its hardware, one that is pinned to a node usually has data there, and one
        // that keeps off spot nodes must not be interrupted.
        let key = &miss.wanted.key;
        let shuns_spot = miss.actual.as_ref().is_some_and(|actual| says_spot(key, actual));
        if is_hardware_key(key) || *key == *labels::HOSTNAME || shuns_spot {
            return Vec::new();
        }
        // While some node is what the pod asks for, it should go on preferring that.
        let is_unmet = !self.cx.cluster.nodes().any(|node| miss.wanted.matches(&node.labels));
        let on_pod = self.widen(&miss).or_else(|| self.reselect(&miss).filter(|_| is_unmet));
        let on_pod = on_pod.unwrap_or_else(|| self.soften(&miss));
        relabel(self.cx, &miss, node).into_iter().chain([on_pod]).collect()
    }
}
