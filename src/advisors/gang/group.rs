//! Which gang a pod is in, who else is, and how many must start.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    advisors::cause::ObjectName,
    cluster::Cluster,
    model::{
        Key, Kind, Pod, Text,
        gang::{
            COSCHEDULING_GROUP, CoschedulingPodGroup, GroupPolicy, PodGroup, SchedulingWorkload,
            VOLCANO_GROUP, VolcanoPodGroup,
        },
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gang {
    pub kind: Kind,
    pub key: Key,
    /// The group and the replica, where one object holds several gangs.
    part: (Text, Text),
}

struct Members(HashMap<Gang, Arc<Vec<Arc<Pod>>>>);

impl Gang {
    pub fn new(kind: Kind, key: Key) -> Self {
        Self { kind, key, part: Default::default() }
    }

    pub fn of(pod: &Pod) -> Option<Self> {
        let named =
            |kind, name: &str| Self::new(kind, Key::new(&pod.metadata.namespace, &name.into()));
        if let Some(group) = &pod.spec.scheduling_group {
            return Some(named(Kind::PodGroup, &group.pod_group_name));
        }
        if let Some(it) = &pod.spec.workload_ref {
            let part = (it.pod_group.clone(), it.pod_group_replica_key.clone());
            return Some(Self { part, ..named(Kind::SchedulingWorkload, &it.name) });
        }
        let volcano = pod.annotation(VOLCANO_GROUP).map(|it| named(Kind::VolcanoPodGroup, it));
        volcano.or_else(|| Some(named(Kind::CoschedulingPodGroup, pod.label(COSCHEDULING_GROUP)?)))
    }

    pub fn name(&self) -> ObjectName {
        ObjectName::new(self.kind, self.key.clone())
    }

    /// The field that holds [`Gang::minimum`].
    pub fn minimum_field(&self) -> &'static str {
        if self.kind.is_custom() { "minMember" } else { "minCount" }
    }

    /// How many members must be placed at once. `None` if the group does not exist.
    pub fn minimum(&self, cluster: &Cluster) -> Option<usize> {
        let of_policy = |policy: &GroupPolicy| policy.gang.as_ref().map_or(0, |it| it.min_count);
        let count = match self.kind {
            Kind::PodGroup => {
                of_policy(&cluster.get::<PodGroup>(&self.key)?.spec.scheduling_policy)
            }
            Kind::SchedulingWorkload => {
                let groups = &cluster.get::<SchedulingWorkload>(&self.key)?.spec.pod_groups;
                of_policy(&groups.iter().find(|it| it.name == self.part.0)?.policy)
            }
            Kind::VolcanoPodGroup => cluster.get::<VolcanoPodGroup>(&self.key)?.spec.min_member,
            _ => cluster.get::<CoschedulingPodGroup>(&self.key)?.spec.min_member,
        };
        Some(usize::try_from(count).unwrap_or(0))
    }

    /// Placed or not, apart from those that are being deleted.
    pub fn members(&self, cluster: &Cluster) -> Arc<Vec<Arc<Pod>>> {
        let all = cluster.derived(&[Kind::Pod], || {
            let mut all = HashMap::<_, Arc<Vec<_>>>::default();
            for pod in cluster.all::<Pod>().filter(|it| !it.metadata.is_terminating()) {
                if let Some(gang) = Self::of(pod) {
                    Arc::make_mut(all.entry(gang).or_default()).push(pod.clone());
                }
            }
            Members(all)
        });
        all.0.get(self).cloned().unwrap_or_default()
    }
}
