//! Who owns and selects a pod.

use std::{fmt, sync::Arc};

use super::Cluster;
use crate::model::{
    Key, Kind, LabelSelector, Map, Meta, Pod, Text,
    workload::{ReplicationController, Service, Workload},
};

/// An object that controls pods. It need not be loaded, nor be of a kind that whynode reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Controller {
    pub kind: Text,
    pub key: Key,
}

impl Controller {
    fn of(meta: &Meta) -> Option<Self> {
        meta.controller().map(|owner| Self {
            kind: owner.kind.clone(),
            key: Key::new(&meta.namespace, &owner.name),
        })
    }

    pub fn known_kind(&self) -> Option<Kind> {
        Kind::named(&self.kind)
    }
}

/// As kubectl takes it: `deployment/web`.
impl fmt::Display for Controller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.kind.to_lowercase(), self.key.name)
    }
}

/// What it takes to count the pods of [`Cluster::sibling_selector`].
pub const SIBLING_KINDS: [Kind; 5] =
    [Kind::Pod, Kind::Service, Kind::ReplicationController, Kind::ReplicaSet, Kind::StatefulSet];

impl Cluster {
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
    let hash =
        pod.label("pod-template-hash").filter(|_| replica_set.kind == Kind::ReplicaSet.name())?;
    let name = replica_set.key.name.strip_suffix(hash)?.strip_suffix('-')?;
    Some(Controller {
        kind: Kind::Deployment.name().into(),
        key: Key::new(&pod.metadata.namespace, &name.into()),
    })
}
