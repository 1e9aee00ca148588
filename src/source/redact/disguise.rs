//! Redacts a cluster's changes as they come, with the same pseudonyms from first to last.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{
    classes::ByClass,
    notes,
    pseudonyms::Pseudonyms,
    survey::{self, Survey},
};
use crate::{
    advisors::cluster_autoscaler::with_group_identities,
    cluster::Cluster,
    model::{Caveat, Key, Kind, Object, Pod, Redact, Typed},
    source::{ClusterData, ConfigClue, Wanted, store::Update},
};

pub struct Disguise<'a> {
    redactor: ByClass<'a>,
    survey: Survey,
    /// cluster-autoscaler's newest, with what the names of its node groups show written out.
    statuses: Vec<Object>,
}

impl<'a> Disguise<'a> {
    pub fn new(wanted: &'a Wanted) -> Self {
        Self {
            redactor: ByClass { names: Pseudonyms::hashed(), wanted },
            survey: Survey::default(),
            statuses: Vec::new(),
        }
    }

    pub fn kept(&self) -> impl Iterator<Item = &String> {
        self.redactor.names.kept()
    }

    /// Learns what `data` needs, and forgets what it does not, so that memory follows the cluster.
    pub fn start_over(&mut self, data: &ClusterData) {
        let cluster = &data.cluster;
        (self.survey, self.statuses) = (Survey::default(), statuses(cluster));
        self.note_rules(cluster.objects(), data);
        let names = &mut self.redactor.names;
        names.need(self.survey.needed(cluster));
        let claims = cluster.objects_of(Kind::PersistentVolumeClaim);
        let claims: BTreeSet<_> = claims.map(|it| it.meta().name.as_str()).collect();
        names.retain_joined(|name| claims.contains(name));
        survey::ephemeral_claims(cluster).for_each(|(pod, volume)| names.join(pod, volume));
    }

    /// Learns what `updates` need, which lead from `before` to `after`. That can change a pseudonym
    /// that is in use, as when a rule first compares a label. Returns what brings those up to date.
    pub fn learn<'b>(
        &mut self,
        before: &Cluster,
        updates: impl Iterator<Item = &'b Update>,
        after: &ClusterData,
    ) -> Vec<Update> {
        let objects =
            updates.filter_map(|it| if let Update::Put(it) = it { Some(it) } else { None });
        let objects = objects.collect_vec();
        if objects.iter().any(|it| it.kind() == Kind::AutoscalerStatus) {
            self.statuses = statuses(&after.cluster);
        }
        let known = self.survey.size();
        self.note_rules(objects.iter().copied(), after);
        // Most batches bring only pods, with no new rule, and need no look at every node.
        let is_routine = self.survey.size() == known
            && objects.iter().all(|it| matches!(it.kind(), Kind::Pod | Kind::Event));
        let needed = if is_routine { BTreeSet::new() } else { self.survey.needed(&after.cluster) };
        let names = &mut self.redactor.names;
        let pods = objects.iter().filter_map(|it| Pod::of(it));
        let claims = pods.flat_map(|pod| survey::ephemeral_claims_of(pod).map(move |it| (pod, it)));
        let claims = claims.collect_vec();
        let renames_a_claim = claims.iter().any(|(pod, (first, second))| {
            let key = Key::new(&pod.metadata.namespace, &format!("{first}-{second}").into());
            !names.is_joined(&key.name)
                && before.object(Kind::PersistentVolumeClaim, &key).is_some()
        });
        let earlier = (renames_a_claim || !names.needs_all(&needed)).then(|| names.clone());
        names.need(needed);
        claims.into_iter().for_each(|(_, (first, second))| names.join(first, second));

        let Some(names) = earlier else { return Vec::new() };
        let (mut earlier, mut renamed) =
            (ByClass { names, wanted: self.redactor.wanted }, Vec::new());
        for object in
            with_group_identities(before).objects().filter(|it| it.kind().row().survives_redaction)
        {
            let (old, new) = (object.redacted(&mut earlier), object.redacted(&mut self.redactor));
            renamed.extend((old.key() != new.key()).then(|| Update::Delete(old.kind(), old.key())));
            renamed.extend((old != new).then_some(Update::Put(new)));
        }
        renamed
    }

    /// `None` for what is left out.
    pub fn update(&mut self, update: Update) -> Option<Update> {
        match update {
            Update::Put(status) if status.kind() == Kind::AutoscalerStatus => {
                let pinned =
                    self.statuses.iter().find(|it| it.key() == status.key()).unwrap_or(&status);
                Some(Update::Put(pinned.redacted(&mut self.redactor)))
            }
            Update::Put(object) if object.kind().row().survives_redaction => {
                Some(Update::Put(object.redacted(&mut self.redactor)))
            }
            Update::Delete(kind, mut key) if kind.row().survives_redaction => {
                key.namespace.redact(None, &mut self.redactor);
                key.name.redact(None, &mut self.redactor);
                Some(Update::Delete(kind, key))
            }
            Update::Gap(kind, cause) => Some(Update::Gap(kind, cause.map(|_| notes::gap(kind)))),
            _ => None,
        }
    }

    /// A config that is not one JSON document is left out.
    pub fn config_and_caveats(&mut self, data: &ClusterData) -> (Option<ConfigClue>, Vec<Caveat>) {
        let config = notes::config_json(data).ok();
        (config.and_then(|it| notes::config(data, it, &mut self.redactor)), notes::caveats(data))
    }

    fn note_rules<'b>(&mut self, objects: impl Iterator<Item = &'b Object>, data: &ClusterData) {
        let objects = objects.filter(|it| it.kind().row().survives_redaction);
        let values = objects.map(serde_json::to_value).chain([notes::config_json(data)]);
        values.flatten().for_each(|value| self.survey.note_rules(&value));
    }
}

fn statuses(cluster: &Cluster) -> Vec<Object> {
    with_group_identities(cluster).objects_of(Kind::AutoscalerStatus).cloned().collect()
}
