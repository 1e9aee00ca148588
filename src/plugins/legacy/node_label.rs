//! NodeLabel: label keys that every node must, or had better, have or lack.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    cluster::NodeInfo,
    framework::{
        ArgError, ArgSpec, Args, Context, Evidence, Filter, MAX_SCORE, Plugin, Point, PreFilter,
        PreScore, Registration, Remedy, Scorer, Status,
    },
    model::Text,
    words,
};

pub fn registration() -> Registration {
    Registration::new("NodeLabel", NodeLabel::validated)
        .at([Point::Filter, Point::Score])
        .described("Label", "Requires or prefers nodes that have, or lack, certain label keys.")
        .arg(ArgSpec::list("presentLabels", "keys that a node must have"))
        .arg(ArgSpec::list("absentLabels", "keys that a node must not have"))
        .arg(ArgSpec::list("presentLabelsPreference", "keys that a node scores for having"))
        .arg(ArgSpec::list("absentLabelsPreference", "keys that a node scores for lacking"))
        .reversed_by(reversed)
        .wakes_on(["a node is added", "a node's labels change"])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeLabel {
    present_labels: Vec<Text>,
    absent_labels: Vec<Text>,
    present_labels_preference: Vec<Text>,
    absent_labels_preference: Vec<Text>,
}

fn reversed(args: &Args) -> Result<Args, ArgError> {
    let mut plugin: NodeLabel = args.parse()?;
    std::mem::swap(&mut plugin.present_labels_preference, &mut plugin.absent_labels_preference);
    Ok(Args::of(&plugin))
}

impl NodeLabel {
    fn validated(self) -> Result<Self, ArgError> {
        self.required().check_conflicts("")?;
        self.preferred().check_conflicts("Preference")?;
        Ok(self)
    }

    fn required(&self) -> Keys<'_> {
        Keys { present: &self.present_labels, absent: &self.absent_labels }
    }

    fn preferred(&self) -> Keys<'_> {
        Keys { present: &self.present_labels_preference, absent: &self.absent_labels_preference }
    }
}

impl Plugin for NodeLabel {
    fn pre_filter<'a>(&'a self, _: Context<'a>) -> PreFilter<'a> {
        PreFilter::filter(self.required())
    }

    fn pre_score<'a>(&'a self, _: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        Ok(Box::new(self.preferred()))
    }
}

struct Keys<'a> {
    present: &'a [Text],
    absent: &'a [Text],
}

impl Keys<'_> {
    fn check_conflicts(&self, suffix: &str) -> Result<(), ArgError> {
        let mut pairs = self.present.iter().enumerate().cartesian_product(0..self.absent.len());
        pairs.find(|((_, key), other)| **key == self.absent[*other]).map_or(
            Ok(()),
            |((own, key), other)| {
                let conflict = format!("conflict with absentLabels{suffix}[{other}]");
                Err(ArgError::invalid(format!("presentLabels{suffix}[{own}]"), key, conflict))
            },
        )
    }

    /// Each key, and whether it should be there.
    fn all(&self) -> impl Iterator<Item = (&Text, bool)> {
        self.present.iter().map(|key| (key, true)).chain(self.absent.iter().map(|key| (key, false)))
    }

    fn misses(&self, node: &NodeInfo) -> impl Iterator<Item = (&Text, bool)> {
        self.all().filter(|&(key, wanted)| node.labels.contains(key) != wanted)
    }

    fn evidence(&self, node: &NodeInfo, verb: &str) -> Evidence {
        let misses = self.misses(node).map(|(key, wanted)| {
            format!("{} the label {key}", if wanted { "lacks" } else { "has" })
        });
        let mut evidence = Evidence::new(match words::list(misses, 3) {
            none if none.is_empty() => {
                format!("{} has the label keys that the config {verb}.", node.name)
            }
            misses => {
                format!("{} {misses}, against what the config {verb} for every pod.", node.name)
            }
        });
        for (key, wanted) in self.all() {
            let rule = if wanted { "should be present" } else { "should be absent" };
            evidence.rule(node.labels.contains(key) == wanted, key.as_str(), rule);
        }
        evidence
    }
}

impl Filter for Keys<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        match self.misses(node).next() {
            Some(_) => Status::unresolvable("node(s) didn't have the requested labels"),
            None => Status::SUCCESS,
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        Some(self.evidence(node, "requires"))
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let relabel =
            |(key, wanted): (&Text, bool)| Remedy::label_node(node, key, wanted.then_some("true"));
        self.misses(node).take(1).map(relabel).collect()
    }
}

impl Scorer for Keys<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        let (all, missed) = (self.all().count() as i64, self.misses(node).count() as i64);
        (MAX_SCORE * (all - missed)).checked_div(all).unwrap_or(0)
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = self.evidence(node, "prefers");
        evidence.fact("Rule", "the percentage of preferences that hold, or 0 if there are none");
        Some(evidence)
    }
}
