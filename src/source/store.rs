//! The one store of a cluster. Every source fills it with timed updates, and in no other way, so
//! the same updates in the same order always give the same [`ClusterData`].

use std::sync::Arc;

use super::cluster_data::{ClusterData, ConfigClue, Origin, Wanted};
use crate::{
    cluster::Cluster,
    model::{Caveat, Key, Kind, Node, Object, Time},
    release::{GateError, GateSetting, ReleaseChoice, Version},
};

#[derive(Clone, Debug)]
pub enum Update {
    Put(Object),
    Delete(Kind, Key),
    /// Why a kind is incomplete, or with `None` that it is whole again.
    Gap(Kind, Option<String>),
    /// Whether a dump holds nothing of the kind, and may not have been asked for it.
    MayLack(Kind, bool),
    /// Whether the objects hold only what the scheduler reads, as in the first release's snapshots.
    Abridged(bool),
    /// The cluster's release, and the gates that it is known to set.
    Release(Option<Version>, Vec<GateSetting>),
    Config(Option<ConfigClue>),
    /// These replace the earlier ones.
    Caveats(Vec<Caveat>),
}

impl Update {
    /// The object that it is about, as `cluster` has it and as it will be.
    pub fn old_and_new<'a>(
        &'a self,
        cluster: &'a Cluster,
    ) -> (Option<&'a Object>, Option<&'a Object>) {
        match self {
            Self::Put(new) => (cluster.object(new.kind(), &new.key()), Some(new)),
            Self::Delete(kind, key) => (cluster.object(*kind, key), None),
            _ => (None, None),
        }
    }
}

/// A clone is a checkpoint, which shares all that has not changed since.
#[derive(Clone)]
pub struct Store {
    data: ClusterData,
    wanted: Wanted,
    choice: ReleaseChoice,
    /// Set while the chosen gates do not exist in the cluster's release.
    gate_error: Option<GateError>,
}

impl Store {
    pub fn new(origin: Origin, wanted: &Wanted, choice: &ReleaseChoice) -> Self {
        let cluster = Cluster::new(choice.resolve(None).unwrap_or_default());
        let (version, taken, config, caveats) = Default::default();
        let data = ClusterData { cluster, origin, version, taken, config, caveats };
        let mut wanted = wanted.clone();
        wanted.kinds.extend([Kind::Node, Kind::Pod]);
        Self { data, wanted, choice: choice.clone(), gate_error: None }
    }

    /// `at` is when the update was seen. A dump does not say.
    pub fn apply(&mut self, at: Option<Time>, update: Update) {
        let data = &mut self.data;
        data.taken = data.taken.max(at);
        match update {
            Update::Put(object) if !self.wanted.kinds.contains(&object.kind()) => {}
            Update::Put(mut object) => {
                self.wanted.trim(&mut object);
                data.cluster.put(object);
            }
            Update::Delete(kind, key) => data.cluster.delete(kind, &key),
            Update::Gap(kind, cause) => data.cluster.set_gap(kind, cause.as_deref()),
            Update::MayLack(kind, may_lack) => data.cluster.set_may_lack(kind, may_lack),
            Update::Abridged(is_abridged) => data.cluster.set_abridged(is_abridged),
            Update::Release(version, mut gates) => {
                // The cluster's gates hold unless another release is chosen, and the flags go on top.
                gates.retain(|_| self.choice.version.is_none_or(|chosen| Some(chosen) == version));
                gates.extend(&self.choice.gates);
                let release =
                    ReleaseChoice { version: self.choice.version, gates }.resolve(version);
                data.version = version;
                self.gate_error =
                    release.map(|it| data.cluster = data.cluster.with_release(it)).err();
            }
            Update::Config(config) => data.config = config,
            Update::Caveats(caveats) => data.caveats = caveats,
        }
    }

    /// Most updates touch only fields that are not kept.
    pub fn is_changed_by(&self, update: &Update) -> bool {
        let (old, new) = update.old_and_new(self.cluster());
        match update {
            Update::Put(Object::Pod(pod)) if pod.is_finished() => {
                old.is_some() || pod.is_rejected()
            }
            Update::Put(_) => old != new,
            // A rejected pod is kept apart from the objects.
            Update::Delete(kind, _) => old.is_some() || *kind == Kind::Pod,
            Update::Gap(kind, cause) => self.cluster().gap(*kind) != cause.as_deref(),
            Update::Caveats(caveats) => self.data.caveats != *caveats,
            _ => true,
        }
    }

    pub fn data(&self) -> &ClusterData {
        &self.data
    }

    pub fn cluster(&self) -> &Cluster {
        &self.data.cluster
    }

    pub fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    pub fn take_gate_error(&mut self) -> Option<GateError> {
        self.gate_error.take()
    }

    pub fn finish(self) -> Result<ClusterData, GateError> {
        self.gate_error.map_or(Ok(self.data), Err)
    }
}

/// Stands in where a source does not tell its release. No kubelet may be newer than its control plane.
pub fn newest_kubelet<'a>(nodes: impl IntoIterator<Item = &'a Arc<Node>>) -> Option<Version> {
    nodes.into_iter().filter_map(|node| node.status.node_info.kubelet_version.parse().ok()).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaying_the_first_updates_gives_the_cluster_of_that_moment() {
        let node = serde_json::json!({"metadata": {"name": "n", "annotations": {"unread": "x"}}});
        let node =
            Object::decode(Kind::Node, &mut serde_json::Deserializer::from_str(&node.to_string()))
                .unwrap();
        let updates = [
            Update::Gap(Kind::Node, Some("loading".into())),
            Update::Put(node.clone()),
            Update::Release(Some(Version::new(31, 2)), Vec::new()),
            Update::Gap(Kind::Node, None),
            Update::Delete(Kind::Node, node.key()),
        ];
        let at = |second: usize| Time::from_second(second as i64).ok();
        let expected = [(0, true), (1, true), (1, true), (1, false), (0, false)];
        for (last, (nodes, has_gap)) in expected.into_iter().enumerate() {
            let mut store = Store::new(Origin::Demo, &Wanted::default(), &ReleaseChoice::default());
            (0..=last).for_each(|index| store.apply(at(index), updates[index].clone()));
            let ClusterData { cluster, taken, .. } = store.finish().unwrap();
            assert_eq!(
                (cluster.count(Kind::Node), cluster.gap(Kind::Node).is_some()),
                (nodes, has_gap)
            );
            assert_eq!((taken, cluster.release().version().minor == 31), (at(last), last >= 2));
            assert!(cluster.objects().all(|it| it.meta().annotations.is_empty()));
        }
    }
}
