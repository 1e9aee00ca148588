//! One node group's verdict on a pod: the filters on its template nodes, and its room to grow.

use std::cmp::Ordering;

use itertools::Itertools;

use super::{
    groups::{NodeGroup, NodeGroups},
    join::pool_label,
    limits::Closed,
};
use crate::{
    advisors::provisioning::{PoolReport, PoolVerdict},
    cluster::{Cluster, NodeInfo},
    framework::{Code, Probe},
    model::{Operator, Pod, Text, autoscaler_status::GroupHost},
    words,
};

/// What a filter holds against a new node, from the furthest miss to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Labels,
    Taint,
    HostPort,
    Volume,
    Topology,
    Other,
    Size,
}

impl Rule {
    fn of(plugin: &str) -> Self {
        match plugin {
            "NodeAffinity" | "NodeName" => Self::Labels,
            "TaintToleration" => Self::Taint,
            "NodePorts" => Self::HostPort,
            "VolumeBinding" | "VolumeZone" => Self::Volume,
            "PodTopologySpread" | "InterPodAffinity" => Self::Topology,
            "NodeResourcesFit" => Self::Size,
            _ => Self::Other,
        }
    }

    /// Its code for scripts, and its word or two for a table.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Labels => ("pool-requirements", "pool labels"),
            Self::Taint => ("pool-taint", "pool taint"),
            Self::HostPort => ("pool-host-port", "host port"),
            Self::Volume => ("pool-volume-zone", "volume zone"),
            Self::Topology => ("pool-topology", "topology"),
            Self::Other => ("pool-filter", "pool filter"),
            Self::Size => ("pool-too-small", "too large"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub rule: Rule,
    pub headline: String,
    distance: f64,
}

impl Miss {
    /// The nearer miss is the lesser.
    pub fn order(&self, other: &Self) -> Ordering {
        other.rule.cmp(&self.rule).then(self.distance.total_cmp(&other.distance))
    }
}

/// What the filters say of a group's next node.
#[derive(Clone, Debug, PartialEq)]
pub enum Fit {
    Passes,
    Fails(Miss),
    /// Its nodes differ. A copy of `good` passes, and one of `bad` does not.
    Depends {
        good: Text,
        bad: Text,
        miss: Miss,
    },
    /// A filter cannot tell, for this reason.
    Doubtful(String),
    NoTemplate,
}

pub struct Judged<'a> {
    pub group: &'a NodeGroup,
    pub fit: Fit,
    /// The places of the templates that pass.
    pub passing: Vec<usize>,
    pub closed: Option<Closed>,
}

pub struct Judge<'a> {
    pub all: &'a NodeGroups,
    pub pod: &'a Pod,
    pub real: &'a Cluster,
    /// With the templates' nodes.
    pub simulated: &'a Cluster,
    pub probe: &'a Probe<'a>,
}

impl<'a> Judge<'a> {
    /// `new_nodes` are the names of the nodes of the group's templates.
    pub fn judge(&self, group: &'a NodeGroup, new_nodes: &[Text]) -> Judged<'a> {
        let nodes = new_nodes.iter().filter_map(|it| self.simulated.node_named(it));
        let fits = nodes.map(|it| self.fit(it)).collect_vec();
        let passing = fits.iter().positions(|it| *it == Fit::Passes).collect_vec();
        let misses = fits.iter().enumerate().filter_map(|(place, fit)| match fit {
            Fit::Fails(miss) => Some((place, miss)),
            _ => None,
        });
        let doubt = fits.iter().find(|it| matches!(it, Fit::Doubtful(_)));
        let like = |place: usize| group.templates[place].like.clone();
        let fit = match (passing.first(), misses.min_by(|a, b| a.1.order(b.1)), doubt) {
            (_, _, Some(doubt)) => doubt.clone(),
            (Some(_), None, _) => Fit::Passes,
            (None, Some((_, miss)), _) => Fit::Fails(miss.clone()),
            (Some(&good), Some((bad, miss)), _) => {
                Fit::Depends { good: like(good), bad: like(bad), miss: miss.clone() }
            }
            (None, None, _) => self.miss_of_any_node(group).map_or(Fit::NoTemplate, Fit::Fails),
        };
        Judged { group, fit, passing, closed: self.all.closed(self.real, group) }
    }

    fn fit(&self, node: &NodeInfo) -> Fit {
        let (doubts, rejections): (Vec<_>, Vec<_>) =
            self.probe.objections(node).partition(|it| it.status.code() == Code::Unknown);
        // The furthest miss says most: a node that is not selected need not be tolerated.
        match (rejections.iter().min_by_key(|it| Rule::of(&it.plugin)), doubts.first()) {
            (Some(it), _) => Fit::Fails(Miss {
                rule: Rule::of(&it.plugin),
                distance: self.probe.distance(it, node),
                headline: self.probe.headline(it, node),
            }),
            (None, Some(doubt)) => Fit::Doubtful(doubt.status.message()),
            (None, None) => Fit::Passes,
        }
    }

    /// What rules out a group whatever its nodes are like.
    fn miss_of_any_node(&self, group: &NodeGroup) -> Option<Miss> {
        if self.probe.rules_out_new_nodes() {
            let headline = "The pod's own rules leave no new node that would do.".into();
            return Some(Miss { rule: Rule::Labels, headline, distance: 1.0 });
        }
        // A pool's label is on no other pool's nodes.
        let is_other_pool = |key: &Text, value: &Text| {
            let is_own = |it: &&NodeGroup| it.identity.pool == *value;
            let owner = self.all.groups.iter().find(is_own).and_then(|it| it.templates.first());
            let label = owner.and_then(|it| pool_label(self.real.node_named(&it.like)?));
            let is_managed = |host| matches!(host, GroupHost::Eks | GroupHost::Aks);
            label.is_some_and(|it| it.0 == key && key.contains('/'))
                && group.identity.pool != *value
                && (!group.identity.pool.is_empty() || is_managed(group.identity.host))
        };
        let (key, values) = required_labels(self.pod)
            .find(|(key, values)| values.iter().all(|value| is_other_pool(key, value)))?;
        let headline =
            format!("The pod selects {key}={}, another pool.", values.iter().join(" or "));
        Some(Miss { rule: Rule::Labels, headline, distance: 1.0 })
    }
}

/// Each label that a node must have for the pod, with the values that will do.
pub fn required_labels(pod: &Pod) -> impl Iterator<Item = (&Text, &[Text])> {
    let terms = pod.spec.affinity.required_nodes().map(|it| &it.node_selector_terms[..]);
    let rules = terms.filter(|it| it.len() == 1).into_iter().flatten();
    let rules = rules.flat_map(|it| &it.match_expressions).filter(|it| it.operator == Operator::In);
    let selected = pod.spec.node_selector.iter().map(|(key, it)| (key, std::slice::from_ref(it)));
    selected.chain(rules.map(|it| (&it.key, &it.values[..])))
}

impl Judged<'_> {
    /// Whether a node that is on its way takes the pod.
    pub fn is_under_way(&self) -> bool {
        self.group.upcoming() > 0 && self.fit == Fit::Passes
    }

    /// Whether some kind of the group's nodes takes the pod.
    pub fn may_fit(&self) -> bool {
        matches!(self.fit, Fit::Passes | Fit::Depends { .. })
    }

    pub fn verdict(&self) -> PoolVerdict {
        match &self.fit {
            Fit::Fails(_) => PoolVerdict::Refuses,
            _ if self.is_under_way() => PoolVerdict::Fits,
            _ if self.closed.is_some() && self.group.upcoming() == 0 => PoolVerdict::Refuses,
            Fit::Passes if self.group.size.is_some() => PoolVerdict::Fits,
            _ => PoolVerdict::Unknown,
        }
    }

    /// Why whynode cannot tell, as what follows the group's name.
    pub fn doubt(&self) -> String {
        let registered = self.group.status.health.node_counts.registered.total;
        match &self.fit {
            Fit::Depends { good, bad, miss } => format!(
                "has nodes that differ, and the autoscaler copies any one: a copy of {good} takes the pod, and one of {bad} does not. {}{}",
                miss.headline.trim_end_matches('.'),
                if miss.rule == Rule::Volume { ". A group for each zone avoids that" } else { "" }
            ),
            Fit::Doubtful(why) => format!("cannot be judged: {why}"),
            Fit::NoTemplate if registered > 0 => format!(
                "has {}, which no name or label tells from the others",
                words::count(registered, "node")
            ),
            Fit::NoTemplate => format!(
                "has 0 nodes to copy, so the autoscaler goes by {}, which the cluster does not show",
                description(self.group.identity.host)
            ),
            Fit::Passes | Fit::Fails(_) => "takes the pod, if it is autoscaled and below its maximum, which only the ConfigMap cluster-autoscaler-status shows".into(),
        }
    }

    pub fn report(&self) -> PoolReport {
        let (group, verdict) = (self.group, self.verdict());
        let size = group
            .size
            .map(|it| format!("{} of at most {}", it.target, words::count(it.max, "node")));
        let size = size.unwrap_or_default();
        let mut summary = match (&self.fit, &self.closed) {
            (Fit::Fails(miss), Some(closed)) => format!("{} Besides, it {closed}.", miss.headline),
            (Fit::Fails(miss), None) => miss.headline.clone(),
            _ if self.is_under_way() => {
                format!("It is growing to {size}, and a new one takes the pod.")
            }
            _ if verdict == PoolVerdict::Fits => {
                format!("It has {size}, and a new one takes the pod.")
            }
            (Fit::Passes, Some(closed)) => {
                format!("A new node would take the pod, but it {closed}.")
            }
            (_, Some(closed)) if verdict == PoolVerdict::Refuses => format!("It {closed}."),
            _ => format!("It {}.", self.doubt()),
        };
        if group.identity.is_by_count {
            summary.push_str(" Only their number ties its nodes to it.");
        }
        PoolReport { name: group.name.to_string(), verdict, summary }
    }
}

/// From where the autoscaler knows a group that has no node.
pub fn description(host: GroupHost) -> &'static str {
    match host {
        GroupHost::Aws => "its node-template tags",
        GroupHost::Eks => "the node group's settings and node-template tags",
        GroupHost::ClusterApi => "its capacity annotations",
        GroupHost::Gke | GroupHost::Aks => "the pool's settings",
        GroupHost::Unknown | GroupHost::Other => {
            "the cloud's description of it, such as node-template tags"
        }
    }
}
