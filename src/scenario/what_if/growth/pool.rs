//! What `--add-node` names, resolved to the kinds of node that it stands for.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::template::{TEMPLATE_NODE, Template};
use crate::{
    advisors::{
        cluster_autoscaler::{NodeGroup, NodeGroups},
        karpenter::growth as karpenter,
    },
    cluster::{Cluster, NodeInfo},
    controlplane::new_node::stray_labels,
    model::{Text, karpenter::NodePool, labels},
    scenario::what_if::change::{NodeChoice, WhatIfError},
};

#[derive(Clone, Debug)]
pub struct Pool {
    /// As it was typed, without `pool/`.
    pub name: Text,
    /// Empty where the cluster shows no node of it.
    pub templates: Vec<Arc<Template>>,
    /// Set where Karpenter sizes each node for its pods.
    pub karpenter: Option<Arc<NodePool>>,
}

impl Pool {
    pub fn of(choice: &NodeChoice, cluster: &Cluster) -> Result<Self, WhatIfError> {
        let names = choice.members(cluster)?;
        let nodes = names.iter().filter_map(|name| cluster.node_named(name)).collect_vec();
        let NodeChoice::Pool(name) = choice else {
            let templates = copies(cluster, None, &nodes);
            return Ok(Self { name: choice.to_string().into(), templates, karpenter: None });
        };
        let karpenter = cluster.named::<NodePool>(name).cloned();
        let groups = NodeGroups::of(cluster).filter(|_| karpenter.is_none());
        let of_groups = groups.iter().flat_map(|all| {
            all.named(name).flat_map(|group| {
                let own = group.identity.nodes.iter().filter_map(|it| cluster.node_named(it));
                as_launched(of_group(cluster, all, group, name), &own.collect_vec())
            })
        });
        let mut templates = of_groups.collect_vec();
        if templates.is_empty() {
            templates = copies(cluster, Some(name), &nodes);
            // Karpenter gives each node the labels that its pods ask for.
            if karpenter.is_none() {
                templates = as_launched(templates, &nodes);
            }
        }
        // The nodes of a static pool are not sized for pods.
        let karpenter = karpenter.filter(|it| it.spec.replicas.is_none() || templates.is_empty());
        Ok(Self { name: name.clone(), templates, karpenter })
    }

    /// Without its nodes in these zones, unless it has no others.
    pub fn outside(mut self, zones: &[Text]) -> Self {
        let is_outside = |it: &Arc<Template>| it.zone().is_none_or(|zone| !zones.contains(zone));
        if self.templates.iter().any(is_outside) {
            self.templates.retain(is_outside);
        }
        self
    }

    /// `count` nodes of each zone's commonest kind. They go to each zone in turn, starting with the
    /// one that has the fewest, as a node group grows.
    pub fn in_turn(&self, count: usize) -> Vec<Arc<Template>> {
        let zones = self.templates.iter().into_group_map_by(|it| it.zone().cloned());
        let zones = zones.into_iter().sorted_by_key(|(zone, kinds)| {
            (kinds.iter().map(|it| it.present).sum::<usize>(), zone.clone())
        });
        let commonest =
            zones.filter_map(|(_, kinds)| kinds.into_iter().min_by_key(|it| Reverse(it.present)));
        let turns = commonest.take(count).collect_vec();
        let shares = turns.iter().enumerate().map(|(turn, &template)| {
            std::iter::repeat_n(template.clone(), (count - turn).div_ceil(turns.len()))
        });
        shares.flatten().collect()
    }
}

/// One for each zone and size. The plainest node stands for its kind, since a label or a taint that
/// only some have was put there by hand.
fn copies(cluster: &Cluster, pool: Option<&Text>, nodes: &[&NodeInfo]) -> Vec<Arc<Template>> {
    let kinds = nodes.iter().into_group_map_by(|node| {
        let (room, kind) = (&node.allocatable, node.labels.get(&labels::INSTANCE_TYPE));
        // Machines of one type differ by a few MiB.
        (node.node.zone(), kind, room.cpu, room.memory >> 28, room.scalars.iter().collect_vec())
    });
    let templates = kinds.into_values().filter_map(|nodes| {
        let like = nodes.iter().min_by_key(|it| {
            (it.is_cordoned, it.taints.len(), it.labels.iter().count(), &it.name)
        })?;
        let template = Template::new(cluster, pool, cluster.twin_of(like, &TEMPLATE_NODE))?;
        Some(template.copying(&like.name, nodes.len()))
    });
    templates.sorted_by_key(|it| (it.zone().cloned(), it.like.clone())).map(Arc::new).collect()
}

/// The kinds of a pool's `nodes`, without the labels that were put on some by hand.
fn as_launched(templates: Vec<Arc<Template>>, nodes: &[&NodeInfo]) -> Vec<Arc<Template>> {
    let (mut plain, mut stripped) = (Vec::new(), Vec::new());
    for template in templates {
        let like = nodes.iter().find(|it| template.like.as_ref() == Some(&it.name));
        match like.map(|it| stray_labels(it, nodes)).filter(|it| !it.is_empty()) {
            Some(keys) => stripped.extend(template.without_labels(&keys)),
            None => plain.push(template),
        }
    }
    for template in stripped {
        let own = &template.node;
        let is_same = |it: &NodeInfo| {
            (&it.labels, &it.taints, it.allocatable.cpu)
                == (&own.labels, &own.taints, own.allocatable.cpu)
        };
        if !plain.iter().any(|it| is_same(&it.node)) {
            plain.push(Arc::new(template));
        }
    }
    plain
}

/// The nodes that cluster-autoscaler expects of a group, as nodes of `pool`.
pub fn of_group(
    cluster: &Cluster,
    all: &NodeGroups,
    group: &NodeGroup,
    pool: &Text,
) -> Vec<Arc<Template>> {
    let nodes = group.identity.nodes.iter().filter_map(|name| cluster.node_named(name));
    let templates = group.templates.iter().filter_map(|own| {
        let changes = all.new_node(cluster, own, &TEMPLATE_NODE);
        let template = Template::new(cluster, Some(pool), changes)?;
        let kind = (template.zone(), template.instance_type());
        let is_alike =
            |it: &&NodeInfo| (it.node.zone(), it.labels.get(&labels::INSTANCE_TYPE)) == kind;
        let present = nodes.clone().filter(is_alike).count();
        Some(Arc::new(template.copying(&own.like, present)))
    });
    templates.collect()
}

/// A sentence for each maximum or limit that the pool's nodes in `cluster` pass, and for a
/// group that fails to grow.
pub fn passed_limits(cluster: &Cluster, pool: &Text) -> Vec<String> {
    let all = NodeGroups::of(cluster);
    let groups =
        all.iter().flat_map(|all| all.named(pool).flat_map(|group| all.obstacles(cluster, group)));
    let is_karpenters = cluster.named::<NodePool>(pool).is_some();
    groups.chain(is_karpenters.then(|| karpenter::passed_limits(cluster, pool)).flatten()).collect()
}
