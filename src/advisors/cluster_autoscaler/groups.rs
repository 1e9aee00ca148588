//! The cluster's node groups, and the autoscaler that runs them.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use regex::Regex;

use super::{
    join::{self, can_be_in_group, pool_of},
    template::{self, Daemons, NodeMaker, Template},
};
use crate::{
    cluster::{Change, Cluster, NodeInfo},
    model::{
        Key, Kind, Text,
        autoscaler_flags::AutoscalerFlags,
        autoscaler_status::{
            AutoscalerStatus, ExpanderPriorities, GroupHost, GroupIdentity, GroupStatus,
            ScaleUpState, StatusReport,
        },
    },
};

pub struct NodeGroups {
    /// Upstream's defaults where `deployment` is `None`, as on GKE and AKS.
    pub flags: AutoscalerFlags,
    pub deployment: Option<Key>,
    /// Without it, the groups are the pools that the nodes' labels show, and there may be others.
    pub status: Option<Arc<AutoscalerStatus>>,
    /// By name.
    pub groups: Vec<NodeGroup>,
}

#[derive(Clone, Debug)]
pub struct NodeGroup {
    /// As the autoscaler calls it, which can be a URL.
    pub id: Text,
    /// As people call it: its pool, with the zone where the pool has several groups.
    pub name: Text,
    /// Its nodes by name, its pool's label and more.
    pub identity: GroupIdentity,
    /// `None` where nothing shows it. The pool may then not be autoscaled at all.
    pub size: Option<GroupSize>,
    /// Its health, back-off and counts, as the autoscaler reports them.
    pub status: GroupStatus,
    /// One for each kind of node that the autoscaler may copy. Empty where the cluster shows none:
    /// the group is at zero, or its nodes cannot be told from the others.
    pub templates: Vec<Template>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupSize {
    pub min: usize,
    pub max: usize,
    /// What the cloud was asked for, and the nodes that a what-if has added.
    pub target: usize,
}

impl NodeGroup {
    /// The nodes that the autoscaler has asked for, and counts on.
    pub fn upcoming(&self) -> usize {
        let (health, counts) = (&self.status.health, &self.status.health.node_counts);
        let ready = &counts.registered;
        let settled = [ready.ready, ready.unready.total, ready.suspended, counts.long_unregistered];
        match self.status.scale_up.status {
            ScaleUpState::InProgress => {
                settled.into_iter().fold(health.cloud_provider_target, usize::saturating_sub)
            }
            _ => 0,
        }
    }
}

impl NodeGroups {
    /// `None` where nothing shows that cluster-autoscaler is installed.
    pub fn of(cluster: &Cluster) -> Option<Arc<Self>> {
        struct IsInstalled(bool);
        let has_deployment = cluster
            .derived(&[Kind::Deployment], || IsInstalled(deployments(cluster).next().is_some()));
        (has_deployment.0 || cluster.count(Kind::AutoscalerStatus) > 0)
            .then(|| Self::assumed(cluster))
    }

    /// For when something else shows that it runs.
    pub fn assumed(cluster: &Cluster) -> Arc<Self> {
        const KINDS: &[Kind] =
            &[Kind::Node, Kind::Deployment, Kind::AutoscalerStatus, Kind::ExpanderPriorities];
        cluster.derived(KINDS, || Self::read(cluster))
    }

    pub fn report(&self) -> Option<&StatusReport> {
        self.status.as_ref().map(|it| &it.data.status)
    }

    pub fn group_of(&self, node: &Text) -> Option<&NodeGroup> {
        self.groups.iter().find(|it| it.identity.nodes.binary_search(node).is_ok())
    }

    /// The group with this name, or the groups of the pool with this name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &NodeGroup> {
        let groups = self.groups.iter();
        groups.filter(move |it| it.id == name || it.name == name || it.identity.pool == name)
    }

    /// What adds a ready node called `name`, with a pod of each DaemonSet that matches it.
    pub fn new_node(&self, cluster: &Cluster, template: &Template, name: &Text) -> Vec<Change> {
        NodeMaker::new(cluster, &self.flags).changes(template, name, Daemons::All)
    }

    fn read(cluster: &Cluster) -> Self {
        // One that was uninstalled can leave its status behind.
        let status = cluster.all::<AutoscalerStatus>().max_by_key(|it| it.data.status.written());
        let home = status.map(|it| &it.metadata.namespace);
        let deployment = deployments(cluster).max_by_key(|it| Some(&it.0.namespace) == home);
        let flags = deployment.as_ref().map(|it| it.1.clone());
        let flags = flags.unwrap_or_else(|| hidden_flags(cluster));
        let mut groups = match status {
            Some(status) => reported(cluster, &status.data.status.node_groups),
            None => labelled(cluster, &flags),
        };
        let priorities =
            priorities(cluster, home.or(deployment.as_ref().map(|it| &it.0.namespace)));
        for group in &mut groups {
            let nodes = group.identity.nodes.iter().filter_map(|it| cluster.node_named(it));
            let nodes = nodes.collect_vec();
            group.templates = template::samples(&nodes, &flags);
            if let Some(size) = &mut group.size {
                let added = nodes.iter().filter(|it| it.node.spec.provider_id.is_empty()).count();
                let staying = nodes.iter().filter(|it| !template::is_leaving(it)).count();
                size.target = size.target.max(staying.min(size.target.saturating_add(added)));
            }
            let matching = priorities.iter().filter(|it| it.1.is_match(&group.id));
            group.identity.priority = matching.map(|it| it.0).max().or(group.identity.priority);
        }
        for index in 0..groups.len() {
            let GroupIdentity { pool, zone, .. } = &groups[index].identity;
            let of_pool = groups.iter().filter(|it| !pool.is_empty() && it.identity.pool == *pool);
            let name = match (of_pool.clone().count(), zone.if_set()) {
                (1, _) => pool.clone(),
                (2.., Some(zone)) => format!("{pool}/{zone}").into(),
                _ => groups[index].id.rsplit('/').next().unwrap_or_default().into(),
            };
            let mut siblings = of_pool.flat_map(|it| &it.templates);
            let borrowed = zone.if_set().zip(siblings.find(|it| it.moved_to.is_none()));
            let borrowed = borrowed
                .map(|(zone, it)| Template { like: it.like.clone(), moved_to: Some(zone.clone()) });
            let group = &mut groups[index];
            group.name = name;
            if group.templates.is_empty() {
                group.templates.extend(borrowed);
            }
        }
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        Self { flags, deployment: deployment.map(|it| it.0), status: status.cloned(), groups }
    }
}

fn deployments(cluster: &Cluster) -> impl Iterator<Item = (Key, &AutoscalerFlags)> {
    let all = cluster.objects_of(Kind::Deployment);
    all.filter_map(|it| it.workload()?.autoscaler_flags.as_deref().map(|flags| (it.key(), flags)))
}

/// A hosted autoscaler follows the cluster's release, and chooses among groups in a way of its own.
fn hidden_flags(cluster: &Cluster) -> AutoscalerFlags {
    let mut flags = AutoscalerFlags::defaults(Some(cluster.release().version().minor.into()));
    flags.expanders.clear();
    flags.serves_provisioning_requests = true;
    let is_hosted = |it: &NodeInfo| matches!(join::host_of(it), GroupHost::Gke | GroupHost::Aks);
    flags.scale_down.skips_local_storage = !cluster.nodes().any(is_hosted);
    flags
}

fn group(status: GroupStatus, identity: GroupIdentity, size: Option<GroupSize>) -> NodeGroup {
    let (id, name) = (status.name.clone(), Text::EMPTY);
    NodeGroup { id, name, identity, size, status, templates: Vec::new() }
}

fn reported(cluster: &Cluster, statuses: &[GroupStatus]) -> Vec<NodeGroup> {
    let identified = statuses.iter().zip(join::identify(cluster, statuses));
    let groups = identified.map(|(status, identity)| {
        let it = &status.health;
        let size =
            GroupSize { min: it.min_size, max: it.max_size, target: it.cloud_provider_target };
        group(status.clone(), identity, Some(size))
    });
    groups.collect()
}

/// The pools that the nodes' labels show, with the sizes that `--nodes` gives.
fn labelled(cluster: &Cluster, flags: &AutoscalerFlags) -> Vec<NodeGroup> {
    let mut pools: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in cluster.nodes().filter(|it| can_be_in_group(it)) {
        pool_of(node).into_iter().for_each(|pool| pools.entry(pool).or_default().push(node));
    }
    let groups = pools.into_iter().map(|(pool, nodes)| {
        let size = flags.listed_groups.iter().find(|it| it.name == *pool).and_then(|it| {
            let (min, max) = (it.min.try_into().ok()?, it.max.try_into().ok()?);
            Some(GroupSize { min, max, target: nodes.len() })
        });
        let identity = GroupIdentity {
            nodes: nodes.iter().map(|it| it.name.clone()).sorted().collect(),
            pool: pool.clone(),
            host: join::host_of(nodes[0]),
            ..GroupIdentity::default()
        };
        group(GroupStatus { name: pool.clone(), ..GroupStatus::default() }, identity, size)
    });
    groups.collect()
}

/// Empty where the autoscaler would reject them, and then prefers no group.
fn priorities(cluster: &Cluster, home: Option<&Text>) -> Vec<(i64, Regex)> {
    let read = || {
        let map =
            cluster.all::<ExpanderPriorities>().find(|it| Some(&it.metadata.namespace) == home)?;
        let lists: BTreeMap<i64, Vec<String>> =
            serde_saphyr::from_str(&map.data.priorities).ok()?;
        let pairs = lists.iter().flat_map(|(&rank, list)| list.iter().map(move |it| (rank, it)));
        pairs.map(|(rank, it)| Some((rank, Regex::new(it).ok()?))).collect::<Option<Vec<_>>>()
    };
    read().unwrap_or_default()
}

/// The cluster with what its groups' names show written out, so that the names can be replaced.
pub fn with_group_identities(cluster: &Cluster) -> Cluster {
    let mut pinned = cluster.clone();
    if let Some(all) = NodeGroups::of(cluster)
        && let Some(status) = &all.status
    {
        let mut status = AutoscalerStatus::clone(status);
        for own in &mut status.data.status.node_groups {
            own.identity =
                all.groups.iter().find(|it| it.id == own.name).map(|it| it.identity.clone());
        }
        pinned.put(status);
    }
    pinned
}
