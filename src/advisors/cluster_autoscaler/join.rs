//! Which nodes are in which node group. Only the cloud knows, so it is inferred from names and labels.

use std::{collections::BTreeMap, sync::LazyLock};

use foldhash::HashMap;
use itertools::Itertools;
use regex::Regex;

use crate::{
    cluster::{Cluster, NodeInfo},
    model::{
        Text,
        autoscaler_status::{GroupHost, GroupIdentity, GroupStatus},
        labels,
    },
};

/// The annotations that name a node's Machine, whose name starts with its group's.
pub const MACHINES: [&str; 2] = ["cluster.x-k8s.io/machine", "machine.openshift.io/machine"];

/// The forms of group names, with the parts that they give away. A `stem` starts the names of the
/// group's machines.
const FORMS: [(GroupHost, &str); 6] = [
    (GroupHost::Gke, r"/zones/(?<zone>[^/]+)/instanceGroups/(?<stem>[^/]+?)(-grp|-group)?$"),
    (GroupHost::Aks, r"(?i)^(?<stem>aks-(?<pool>[a-z0-9]+)-\d+-vmss)$"),
    (GroupHost::Eks, r"^eks-((?<pool>.+)-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"),
    (GroupHost::Aws, r"^eksctl-.+?-nodegroup-(?<pool>.+)-NodeGroup-\w+$"),
    (GroupHost::ClusterApi, r"^Machine(Deployment|Set|Pool)/[^/]+/(?<stem>.+)$"),
    (GroupHost::Unknown, r"^(?<stem>.*)$"),
];

struct Clues<'a> {
    name: &'a str,
    host: GroupHost,
    pool: Option<&'a str>,
    zone: Option<&'a str>,
    stem: Option<String>,
    registered: usize,
    /// False where its status proves that it has no node.
    may_have_nodes: bool,
}

impl<'a> Clues<'a> {
    fn of(group: &'a GroupStatus) -> Self {
        static PATTERNS: LazyLock<Vec<(GroupHost, Regex)>> = LazyLock::new(|| {
            FORMS.iter().filter_map(|(host, it)| Some((*host, Regex::new(it).ok()?))).collect()
        });
        let name = group.name.as_str();
        let found = PATTERNS.iter().find_map(|(host, it)| Some((*host, it.captures(name)?)));
        let part = |part| Some(found.as_ref()?.1.name(part)?.as_str());
        let registered = group.health.node_counts.registered.total;
        Self {
            name,
            host: found.as_ref().map_or(GroupHost::Unknown, |it| it.0),
            pool: part("pool"),
            zone: part("zone"),
            stem: part("stem").map(str::to_lowercase),
            registered,
            may_have_nodes: registered > 0 || group.health.cloud_provider_target > 0,
        }
    }

    /// How much of the group's name the machine's name starts with.
    fn stem_length(&self, machine: &str, zone: Option<&Text>) -> Option<usize> {
        let stem = self.stem.as_ref()?;
        let rest = machine.strip_prefix(stem.as_str())?;
        let is_in_zone = self.zone.zip(zone).is_none_or(|(own, zone)| *zone == own);
        (is_in_zone && (rest.starts_with(['-', '/']) || stem.ends_with("vmss")))
            .then_some(stem.len())
    }

    /// The higher, the surer that this is a group of the pool.
    fn affinity(&self, pool: &str) -> Option<u8> {
        match self.pool {
            _ if self.name == pool => Some(3),
            Some(own) if own == pool => Some(3),
            // A long name is cut.
            Some(own) => (own.len() >= 20 && pool.starts_with(own)).then_some(2),
            None => {
                let is_named = self.zone.is_none() && has_words(self.name, pool);
                (is_named && self.may_have_nodes).then_some(1)
            }
        }
    }
}

/// Whether `part` stands in `name` between punctuation.
fn has_words(name: &str, part: &str) -> bool {
    name.match_indices(part).any(|(at, _)| {
        !name[..at].ends_with(char::is_alphanumeric)
            && !name[at + part.len()..].starts_with(char::is_alphanumeric)
    })
}

/// The value of the label by which a cloud or an installer names the node's pool.
pub fn pool_of(node: &NodeInfo) -> Option<&Text> {
    pool_label(node).map(|it| it.1)
}

pub fn pool_label(node: &NodeInfo) -> Option<(&'static Text, &Text)> {
    static KEYS: LazyLock<Vec<Text>> =
        LazyLock::new(|| labels::NODE_GROUPS.iter().map(|&it| it.into()).collect());
    KEYS.iter().find_map(|key| Some((key, node.labels.get(key)?.if_set()?)))
}

/// Karpenter's nodes, Fargate's and virtual ones are in no group.
pub fn can_be_in_group(node: &NodeInfo) -> bool {
    node.label("karpenter.sh/nodepool").is_none()
        && node.label("eks.amazonaws.com/compute-type") != Some("fargate")
        && node.label("type") != Some("virtual-kubelet")
}

fn machine_name(node: &NodeInfo) -> String {
    let id = node.node.spec.provider_id.to_lowercase();
    let of_cloud = match id.split_once("/virtualmachinescalesets/") {
        Some((_, scale_set)) => Some(scale_set),
        None => id.strip_prefix("gce://").and_then(|it| it.rsplit('/').next()),
    };
    let machine = MACHINES.iter().find_map(|key| node.annotation(key)?.rsplit('/').next());
    machine.or(of_cloud).unwrap_or(&node.name).to_lowercase()
}

/// An identity for each group, in order, with its nodes by name.
pub fn identify(cluster: &Cluster, groups: &[GroupStatus]) -> Vec<GroupIdentity> {
    let clues = groups.iter().map(Clues::of).collect_vec();
    let nodes = cluster.nodes().filter(|it| can_be_in_group(it)).collect_vec();
    let pinned = groups.iter().enumerate().flat_map(|(index, group)| {
        group.identity.iter().flat_map(|it| &it.nodes).map(move |node| (node, index))
    });
    let pinned: HashMap<_, _> = pinned.collect();
    let is_pinned = groups.iter().any(|it| it.identity.is_some());
    let pools = nodes.iter().filter_map(|it| pool_of(it)).unique().collect_vec();
    let mut by_label = HashMap::default();
    let mut members = vec![Vec::new(); groups.len()];
    let mut rest = Vec::new();
    for &node in &nodes {
        let (pool, zone) = (pool_of(node), node.node.zone());
        let named = || {
            let machine = machine_name(node);
            // A bare name says less than a label does.
            let eligible = clues.iter().enumerate().filter(|(_, it)| {
                it.host != GroupHost::Unknown || pool.is_none() || it.name.ends_with("vmss")
            });
            let lengths =
                eligible.filter_map(|(at, it)| Some((it.stem_length(&machine, zone)?, at)));
            lengths.max().map(|it| it.1)
        };
        let mut labelled = || {
            let pool = pool?;
            *by_label.entry((pool, zone)).or_insert_with(|| by_pool(&clues, &pools, pool, zone))
        };
        let group = if is_pinned {
            pinned.get(&node.name).copied()
        } else {
            named().or_else(&mut labelled)
        };
        group.map_or(&mut rest, |index| &mut members[index]).push(node);
    }
    let counted = if is_pinned { Vec::new() } else { by_count(&clues, &mut members, &mut rest) };

    let identity = |index: usize| {
        let (clues, sample) = (&clues[index], members[index].first());
        groups[index].identity.clone().unwrap_or_else(|| GroupIdentity {
            nodes: Vec::new(),
            pool: (sample.and_then(|it| pool_of(it)).cloned())
                .or_else(|| clues.pool.map(Text::from))
                .or_else(|| sibling_pool(clues, &nodes))
                .unwrap_or_default(),
            zone: clues.zone.unwrap_or_default().into(),
            host: match clues.host {
                GroupHost::Unknown => sample
                    .or(nodes.iter().min_by_key(|it| &it.name))
                    .map_or(GroupHost::Unknown, |it| host_of(it)),
                known => known,
            },
            priority: None,
            is_by_count: counted.contains(&index),
            is_auto_provisioned: clues.host == GroupHost::Gke
                && clues
                    .stem
                    .as_ref()
                    .is_some_and(|it| it.starts_with("gk3-") || it.contains("-nap-")),
        })
    };
    let mut identities = (0..groups.len()).map(identity).collect_vec();
    // A node that a what-if adds has no machine, and belongs with the nodes that it is like.
    for node in rest.into_iter().filter(|it| it.node.spec.provider_id.is_empty()) {
        let is_like = |&index: &usize| {
            let GroupIdentity { pool, zone, .. } = &identities[index];
            let is_twin = |it: &&NodeInfo| {
                it.node.pool() == node.node.pool() && it.node.zone() == node.node.zone()
            };
            members[index].iter().any(is_twin)
                || pool_of(node) == Some(pool) && node.node.zone() == Some(zone)
        };
        if let Some(index) = (0..groups.len()).find(is_like) {
            members[index].push(node);
        }
    }
    for (identity, members) in identities.iter_mut().zip(members) {
        identity.nodes = members.iter().map(|it| it.name.clone()).sorted().collect();
    }
    identities
}

pub fn host_of(node: &NodeInfo) -> GroupHost {
    match pool_label(node).map(|it| it.0.as_str()) {
        Some("eks.amazonaws.com/nodegroup") => GroupHost::Eks,
        Some("cloud.google.com/gke-nodepool") => GroupHost::Gke,
        Some("kubernetes.azure.com/agentpool") => GroupHost::Aks,
        _ if node.node.spec.provider_id.starts_with("aws:") => GroupHost::Aws,
        _ => GroupHost::Unknown,
    }
}

/// The one group that is named after the pool, or after the pool and the zone.
fn by_pool(
    clues: &[Clues<'_>],
    pools: &[&Text],
    pool: &Text,
    zone: Option<&Text>,
) -> Option<usize> {
    let claims = clues.iter().enumerate().filter_map(|(index, it)| {
        let affinity = it.affinity(pool)?;
        let is_better =
            |other: &&Text| (it.affinity(other), other.len()) > (Some(affinity), pool.len());
        (!pools.iter().any(is_better)).then_some((affinity, index))
    });
    let best = claims.max_set_by_key(|it| it.0).into_iter().map(|it| it.1).collect_vec();
    let only = |keeps: &dyn Fn(&Clues<'_>) -> bool| {
        best.iter().copied().filter(|&it| keeps(&clues[it])).exactly_one().ok()
    };
    only(&|_| true)
        .or_else(|| only(&|it| zone.is_some_and(|zone| has_words(it.name, zone))))
        .or_else(|| only(&|it| it.may_have_nodes))
}

/// Gives a group that found none of its nodes the one set of nodes that is left and has its size.
fn by_count<'a>(
    clues: &[Clues<'_>],
    members: &mut [Vec<&'a NodeInfo>],
    rest: &mut Vec<&'a NodeInfo>,
) -> Vec<usize> {
    let lacking = (0..clues.len()).filter(|&it| clues[it].registered > 0 && members[it].is_empty());
    let lacking = lacking.collect_vec();
    let mut sets: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let is_worker = |it: &NodeInfo| it.label("node-role.kubernetes.io/control-plane").is_none();
    // Without the nodes that a what-if has added, where they can be told from real ones.
    let has_machines = rest.iter().any(|it| !it.node.spec.provider_id.is_empty());
    let is_real = |it: &NodeInfo| !has_machines || !it.node.spec.provider_id.is_empty();
    for &node in rest.iter().filter(|it| is_worker(it) && is_real(it)) {
        sets.entry(pool_of(node).or(node.node.pool())).or_default().push(node);
    }
    let mut sets = sets.into_values().collect_vec();
    if let ([only], true) = (&lacking[..], sets.len() > 1)
        && sets.iter().map(Vec::len).sum::<usize>() == clues[*only].registered
    {
        sets = vec![sets.concat()];
    }
    let mut counted = Vec::new();
    for &index in &lacking {
        let size = clues[index].registered;
        if lacking.iter().filter(|&&it| clues[it].registered == size).count() == 1
            && let Ok(set) = sets.iter().filter(|it| it.len() == size).exactly_one()
        {
            rest.retain(|node| !set.iter().any(|it| it.name == node.name));
            members[index].clone_from(set);
            counted.push(index);
        }
    }
    counted
}

/// A GKE pool has a group in each zone, named `gke-CLUSTER-POOL-HASH` with a hash of its own. Names
/// are cut, so it counts only where all nodes that match are of one pool.
fn sibling_pool(clues: &Clues<'_>, nodes: &[&NodeInfo]) -> Option<Text> {
    let (family, _) = clues.stem.as_ref().filter(|_| clues.zone.is_some())?.rsplit_once('-')?;
    let is_sibling = |node: &&&NodeInfo| node.name.rsplitn(3, '-').nth(2) == Some(family);
    let siblings = nodes.iter().filter(is_sibling).collect_vec();
    let is_taken = siblings.iter().any(|it| it.node.zone().map(Text::as_str) == clues.zone);
    let pool = siblings.iter().filter_map(|it| pool_of(it)).all_equal_value().ok()?;
    (!is_taken && family.ends_with(pool.as_str())).then(|| pool.clone())
}
