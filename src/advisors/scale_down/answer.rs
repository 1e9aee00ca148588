//! What an autoscaler makes of a node that is up.

use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    keeper::{Keeper, NewNodeNeed},
    moves::Move,
};
use crate::{
    advisors::{cause::Basis, provisioning::Autoscaler},
    cluster::{Cluster, NodeInfo},
    model::{Event, Kind, Meta, Pod, Text, Time},
};

/// One autoscaler's rules, with what they read once for all nodes.
pub trait ScaleDownRules {
    fn by(&self) -> Autoscaler;

    /// The checks that move no pod. `None` for a node that is not its own.
    fn screen(&self, node: &NodeInfo) -> Option<ScaleDown>;

    /// Finds a place for each of the answer's `pods`, which takes a cycle each.
    fn move_pods(&self, node: &NodeInfo, answer: &mut ScaleDown);
}

#[derive(Clone, Debug)]
pub struct ScaleDown {
    pub by: Autoscaler,
    /// The NodePool or the node group.
    pub pool: Text,
    /// In the order in which the autoscaler checks.
    pub keepers: Vec<Keeper>,
    /// The pods that need another node.
    pub pods: Vec<Arc<Pod>>,
    pub removal: Removal,
    /// Whether it differs from its pool's present spec, and is to be replaced for that.
    pub has_drifted: bool,
    /// When the autoscaler starts to drain it for its age.
    pub expires: Option<Time>,
    /// How many seconds it must be unneeded before it goes.
    pub delay: Option<i64>,
    /// Whether the autoscaler's flags could not be read.
    pub assumes_defaults: bool,
    /// Whether the autoscaler itself has marked it as unneeded.
    pub is_marked: bool,
    /// The autoscaler's last event of each reason, oldest first.
    pub events: Vec<Event>,
}

/// How the node would go, were there nothing to keep it.
#[derive(Clone, Debug)]
pub enum Removal {
    /// Its pods were not tried elsewhere, or not all found a place.
    Open,
    UnderWay,
    /// Its pods move to nodes that exist.
    Deletion(Vec<Move>),
    Replacement(NewNodeNeed),
}

/// More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ScaleDownOutcome {
    /// Something keeps the node.
    Stays,
    /// The autoscaler can delete it, or replace it.
    Removable,
    /// It is being removed.
    Leaving,
    /// It belongs to no pool of an autoscaler that whynode can see.
    Unmanaged,
    /// whynode cannot tell.
    Unknown,
}

impl ScaleDown {
    pub fn new(by: Autoscaler, pool: &Text, pods: Vec<Arc<Pod>>) -> Self {
        Self {
            by,
            pool: pool.clone(),
            keepers: Vec::new(),
            removal: if pods.is_empty() { Removal::Deletion(Vec::new()) } else { Removal::Open },
            pods,
            has_drifted: false,
            expires: None,
            delay: None,
            assumes_defaults: false,
            is_marked: false,
            events: Vec::new(),
        }
    }

    pub fn outcome(&self) -> ScaleDownOutcome {
        match self.removal {
            Removal::UnderWay => ScaleDownOutcome::Leaving,
            _ if self.keepers.iter().any(|it| it.basis() != Basis::Unknown) => {
                ScaleDownOutcome::Stays
            }
            Removal::Open => ScaleDownOutcome::Unknown,
            _ if self.keepers.is_empty() => ScaleDownOutcome::Removable,
            _ => ScaleDownOutcome::Unknown,
        }
    }
}

/// The autoscaler's last event of each reason about these cluster-wide objects.
pub fn last_events<'a>(
    cluster: &Cluster,
    objects: impl IntoIterator<Item = (Kind, &'a Meta)>,
    by: Autoscaler,
) -> Vec<Event> {
    let events = objects.into_iter().flat_map(|(kind, object)| {
        // Events about cluster-wide objects are kept in this namespace.
        let (namespace, name, uid) = ("default".into(), object.name.clone(), object.uid.clone());
        cluster.events_about(kind, &Meta { namespace, name, uid, ..Meta::default() })
    });
    let own = events.filter(|it| by.is_reporter(it));
    let newest_first = own.sorted_by_key(|it| it.last_seen()).rev();
    let last = newest_first.unique_by(|it| (&it.reason, it.involved_object.kind == "NodePool"));
    last.cloned().sorted_by_key(Event::last_seen).collect()
}
