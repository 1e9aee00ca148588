//! Who owns and selects a pod.

use std::{fmt, sync::Arc};

use super::Cluster;
use crate::model::{
    Key, Kind, LabelSelector, Map, Meta, NodeSelector, NodeSelectorTerm, Pod, Text,
    workload::{ReplicationController, Service, Workload},
};

/// An object that controls pods. It need not be loaded, nor be of a kind that whynode reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Controller {
    /// Empty for the core group.
    pub group: Text,
    pub kind: Text,
    pub key: Key,
}

impl Controller {
    pub fn new(kind: Kind, key: Key) -> Self {
        Self { group: kind.group().into(), kind: kind.name().into(), key }
    }

    /// The controller of the object that has this metadata.
    pub fn of(meta: &Meta) -> Option<Self> {
        meta.controller().map(|owner| Self {
            group: owner.group().into(),
            kind: owner.kind.clone(),
            key: Key::new(&meta.namespace, &owner.name),
        })
    }

    /// `None` also for a namesake in another API group, such as OpenKruise's StatefulSet.
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::in_group(&self.group, &self.kind)
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind.name() && self.group == kind.group()
    }
}

/// As kubectl takes it: `deployment/web`, or `statefulset.apps.kruise.io/db` for a custom kind.
impl fmt::Display for Controller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = (self.kind.to_lowercase(), &self.key.name);
        match self.group.if_set().filter(|_| self.known_kind().is_none()) {
            Some(group) => write!(out, "{kind}.{group}/{name}"),
            None => write!(out, "{kind}/{name}"),
        }
    }
}

/// What it takes to count the pods of [`Cluster::sibling_selector`].
pub const SIBLING_KINDS: [Kind; 5] =
    [Kind::Pod, Kind::Service, Kind::ReplicationController, Kind::ReplicaSet, Kind::StatefulSet];

impl Pod {
    pub(crate) fn is_daemon(&self) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.is(Kind::DaemonSet))
    }

    /// The API's mirror of a pod that a kubelet runs from a file.
    pub(crate) fn is_static(&self) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.is(Kind::Node))
    }

    /// Whether it has a volume claim, or belongs to a StatefulSet of any API group.
    pub(crate) fn is_stateful(&self) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.kind == Kind::StatefulSet.name())
            || self.spec.volumes.iter().any(|volume| volume.persistent_volume_claim.is_some())
    }

    /// A DaemonSet's or a static pod: it comes and goes with its node, and never moves.
    pub(crate) fn belongs_to_node(&self) -> bool {
        self.is_daemon() || self.is_static()
    }

    /// The node that a DaemonSet's pod is on or is meant for.
    pub(crate) fn daemon_node(&self) -> Option<&Text> {
        let pinned = || {
            let term = self.spec.affinity.required_nodes()?.node_selector_terms.first()?;
            term.match_fields.first()?.values.first()
        };
        self.node_name.if_set().or_else(pinned).filter(|_| self.is_daemon())
    }

    /// Replaces the required node affinity, as the DaemonSet controller does.
    pub(crate) fn pinned_to(&self, node: &Text) -> Self {
        self.with_spec(|spec| {
            let node_selector_terms = vec![NodeSelectorTerm::for_node(node)];
            spec.affinity.node_affinity.get_or_insert_default().required =
                Some(NodeSelector { node_selector_terms });
        })
    }
}

impl Cluster {
    /// What people edit to change the pod: its owner, or else the pod itself.
    pub(crate) fn workload_of(&self, pod: &Pod) -> Controller {
        self.owner(pod).unwrap_or_else(|| Controller::new(Kind::Pod, pod.key()))
    }

    pub(crate) fn workload(&self, controller: &Controller) -> Option<&Arc<Workload>> {
        self.object(controller.known_kind()?, &controller.key)?.workload()
    }

    /// The pod's controller, then that one's: a ReplicaSet and its Deployment, a Job and its CronJob.
    pub(crate) fn controllers(&self, pod: &Pod) -> impl Iterator<Item = Controller> + use<> {
        let direct = Controller::of(&pod.metadata);
        let above = direct.as_ref().and_then(|direct| match self.workload(direct) {
            Some(workload) => Controller::of(&workload.metadata),
            None => deployment_by_name(direct, pod),
        });
        direct.into_iter().chain(above)
    }

    /// The object that people edit to change this pod.
    pub(crate) fn owner(&self, pod: &Pod) -> Option<Controller> {
        self.controllers(pod).last()
    }

    /// The Services that select the pod, in name order, each with its selector.
    pub(crate) fn services_of<'a>(
        &'a self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = (&'a Service, &'a Map<Text>)> {
        let services = self.in_namespace::<Service>(&pod.metadata.namespace);
        let selecting = services
            .filter_map(|service| Some((service.as_ref(), service.spec.selector.as_ref()?)));
        selecting.filter(|(_, selector)| selector.is_subset_of(&pod.metadata.labels))
    }

    /// What default spreading counts as the pod's siblings: its Services' and its controller's selectors.
    pub(crate) fn sibling_selector(&self, pod: &Pod) -> LabelSelector {
        let pairs = self.services_of(pod).flat_map(|(_, selector)| selector.iter());
        let mut selector = LabelSelector::from(
            pairs.map(|(key, value)| (key.clone(), value.clone())).collect::<Map<_>>(),
        );
        let Some(owner) = pod.metadata.controller() else { return selector };
        let key = Key::new(&pod.metadata.namespace, &owner.name);
        match Kind::named(&owner.kind).filter(|kind| owner.api_version == kind.api_version()) {
            Some(Kind::ReplicationController) => {
                for (key, value) in self
                    .get::<ReplicationController>(&key)
                    .iter()
                    .flat_map(|it| it.spec.selector.iter())
                {
                    selector.match_labels.insert(key.clone(), value.clone());
                }
            }
            Some(kind @ (Kind::ReplicaSet | Kind::StatefulSet)) => {
                let own =
                    self.object(kind, &key).and_then(|it| it.workload()?.spec.selector.as_ref());
                selector
                    .match_expressions
                    .extend(own.into_iter().flat_map(LabelSelector::requirements));
            }
            _ => {}
        }
        selector
    }
}

/// A Deployment names its ReplicaSets `<name>-<hash>`, which finds it when they are not loaded.
fn deployment_by_name(replica_set: &Controller, pod: &Pod) -> Option<Controller> {
    let hash = pod.label("pod-template-hash").filter(|_| replica_set.is(Kind::ReplicaSet))?;
    let name = replica_set.key.name.strip_suffix(hash)?.strip_suffix('-')?;
    Some(Controller::new(Kind::Deployment, Key::new(&pod.metadata.namespace, &name.into())))
}
