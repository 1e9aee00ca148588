//! Changes by which a node group that refuses a pod would take it.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    groups::{NodeGroup, NodeGroups},
    limits::{Overrun, Total},
    template::{Daemons, NodeMaker},
    verdict::required_labels,
    view::{new_name, room},
};
use crate::{
    advisors::{
        autoscaling::{nodes_for_pods, tolerating, waiting_replicas},
        repair::{Repair, RepairStep},
    },
    cluster::{Change, Cluster},
    framework::{Context, Harm, Probe, RemedyKind, Scheduler},
    model::{
        Kind, Object, Pod, Taint, Text,
        autoscaler_flags::AutoscalerFlags,
        autoscaler_status::{AutoscalerStatus, GroupHost},
        well_known::TaintPurpose,
    },
    words,
};

/// A raised maximum is sized for at most this many new nodes.
const MOST_NODES: usize = 100;

/// Raises the group's maximum and the cluster's totals by the nodes that the waiting replicas need.
pub fn make_room(
    cluster: &Cluster,
    scheduler: &Scheduler,
    pod: &Arc<Pod>,
    name: &Text,
) -> Option<Repair> {
    let all = NodeGroups::assumed(cluster);
    let group = all.groups.iter().find(|it| it.name == *name)?;
    let waiting = waiting_replicas(cluster, pod);
    let (nodes, placed) = pack(cluster, scheduler, &all, group, &waiting)?;
    let (mut flags, mut changes) = (all.flags.clone(), Vec::new());
    let (mut raised, mut steps) = (Vec::new(), Vec::new());

    // A maximum of 0 is how a group is switched off.
    let size = group.size.filter(|it| it.max > 0)?;
    let max = size.target.saturating_add(nodes);
    if max > size.max {
        raised.push(format!("the maximum of node group {name} to {max}"));
        steps.push(how_to_resize(group, max));
        if let Some(listed) = flags.listed_groups.iter_mut().find(|it| it.name == group.id) {
            listed.max = max.try_into().ok()?;
            steps.push(format!(
                "Give cluster-autoscaler the same maximum in its flag --nodes={}:{max}:…",
                listed.min
            ));
        }
        changes.extend(all.status.as_ref().map(|status| {
            let mut status = AutoscalerStatus::clone(status);
            let own = status.data.status.node_groups.iter_mut().filter(|it| it.name == group.id);
            own.for_each(|it| it.health.max_size = max);
            Change::Put(status.into())
        }));
    }
    for overrun in all.overruns(cluster, group, nodes) {
        let (total, value) = (&overrun.total, raise(&mut flags, &overrun, nodes)?);
        raised.push(format!("{} to {value}", total.flag()));
        steps.push(format!(
            "Set {}={value} in the Deployment {}",
            total.flag(),
            all.deployment.as_ref()?
        ));
    }
    if flags != all.flags {
        let mut deployment: Object =
            cluster.object(Kind::Deployment, all.deployment.as_ref()?)?.clone();
        deployment.workload_mut()?.autoscaler_flags = Some(Box::new(flags));
        changes.push(Change::Put(deployment));
    }
    (!raised.is_empty()).then(|| Repair {
        summary: format!(
            "Raise {}, for {}",
            words::list(raised, 4),
            nodes_for_pods(nodes, placed, waiting.len())
        ),
        kind: RemedyKind::AddNode,
        harm: Harm::AddsRoom,
        risk: None,
        steps: steps
            .into_iter()
            .map(|summary| RepairStep::Manual { summary, patch: None })
            .collect(),
        changes,
    })
}

/// How many new nodes the scheduler fills with the `waiting` pods, and with how many of them.
fn pack(
    cluster: &Cluster,
    scheduler: &Scheduler,
    all: &NodeGroups,
    group: &NodeGroup,
    waiting: &[Arc<Pod>],
) -> Option<(usize, usize)> {
    let (pod, maker) = (waiting.first()?, NodeMaker::new(cluster, &all.flags));
    let profile = scheduler.profile(pod).or(scheduler.profiles.first())?;
    let (mut grown, mut nodes, mut placed) = (cluster.clone(), 0, 0);
    while nodes < MOST_NODES && placed < waiting.len() {
        let (name, left) = (new_name(&grown, group), &waiting[placed..]);
        // A group that spans zones grows in whichever has the fewest nodes.
        let templates = group.templates.iter().cycle().skip(nodes).take(group.templates.len());
        let mut tries = templates.map(|template| {
            let mut cluster = grown.clone();
            maker.add(&mut cluster, template, &name, Daemons::All);
            let probe = Probe::new(profile, Context { pod, cluster: &cluster });
            let node = cluster.node_named(&name);
            let taken = node.map_or(0, |node| room(&probe, pod, &cluster, node, left.len()));
            drop(probe);
            (taken, cluster)
        });
        let Some((taken, cluster)) = tries.find(|it| it.0 > 0) else { break };
        grown = cluster;
        left[..taken].iter().for_each(|it| grown.put(it.placed_on(&name)));
        (nodes, placed) = (nodes + 1, placed + taken);
    }
    (nodes > 0).then_some((nodes, placed))
}

/// Makes room in `flags`, and gives the flag's new value.
fn raise(flags: &mut AutoscalerFlags, overrun: &Overrun, nodes: usize) -> Option<String> {
    let Overrun { total, used, per_node, .. } = overrun;
    let max = total.figure(used.saturating_add(per_node.saturating_mul(nodes as i64)));
    let range = match total {
        Total::Nodes => {
            flags.max_nodes_total = max.try_into().ok()?;
            return Some(max.to_string());
        }
        Total::Cores => flags.cores_total.as_mut()?,
        Total::Memory => flags.memory_total.as_mut()?,
        Total::Gpus(kind) => flags.gpu_total.iter_mut().find(|it| it.name == *kind)?,
    };
    range.max = max;
    let kind = range.name.if_set().map(|it| format!("{it}:")).unwrap_or_default();
    Some(format!("{kind}{}:{max}", range.min))
}

fn how_to_resize(group: &NodeGroup, max: usize) -> String {
    let (id, pool) = (&group.id, group.identity.pool.if_set().unwrap_or(&group.name));
    match group.identity.host {
        GroupHost::Eks => format!("In EKS, set maxSize of the managed node group {pool} to {max}"),
        GroupHost::Aws => format!("In AWS, set MaxSize of the Auto Scaling group {id} to {max}"),
        GroupHost::Gke => {
            format!("In GKE, let the node pool {pool} have {max} nodes in each zone (--max-nodes)")
        }
        GroupHost::Aks => format!("In AKS, set --max-count of the node pool {pool} to {max}"),
        GroupHost::ClusterApi => format!(
            "On {id}, set the annotation that ends in cluster-api-autoscaler-node-group-max-size to {max}"
        ),
        GroupHost::Unknown | GroupHost::Other => {
            format!("At the cloud provider, set the maximum size of {id} to {max}")
        }
    }
}

/// Only taints that reserve the group's nodes, and only where the pod singles the group out.
pub fn tolerate(cluster: &Cluster, pod: &Pod, name: &Text) -> Option<Repair> {
    let all = NodeGroups::assumed(cluster);
    let group = all.groups.iter().find(|it| it.name == *name)?;
    let sample = cluster.node_named(&group.templates.first()?.like)?;
    let is_reserving =
        |it: &&Taint| matches!(it.purpose(), TaintPurpose::Dedicated | TaintPurpose::Accelerator);
    let selects_group = required_labels(pod).any(|(key, _)| !is_general(key));
    let taints = sample.taints.iter().filter(is_reserving);
    tolerating(cluster, pod, &format!("node group {name}"), taints, selects_group)
}

/// Whether the autoscaler knows the label of any new node, and nodes of many groups have it.
fn is_general(key: &str) -> bool {
    let domains = [
        "kubernetes.io/",
        "beta.kubernetes.io/",
        "topology.",
        "failure-domain.",
        "node.kubernetes.io/",
    ];
    domains.iter().any(|it| key.starts_with(it))
}

/// Tells the autoscaler the labels of a group that has no node. Only the cloud could try it.
pub fn describe(pod: &Pod, group: &NodeGroup) -> Option<Repair> {
    let labels = required_labels(pod).filter(|(key, _)| !is_general(key));
    let labels = labels.filter_map(|(key, values)| Some((key, values.first()?))).collect_vec();
    let id = &group.id;
    let step = match group.identity.host {
        _ if labels.is_empty() => return None,
        GroupHost::Aws | GroupHost::Eks => {
            let tags = labels.iter().map(|(key, value)| {
                format!("k8s.io/cluster-autoscaler/node-template/label/{key}={value}")
            });
            format!("Tag the Auto Scaling group {id} with {}", tags.format(" and "))
        }
        GroupHost::ClusterApi => {
            let pairs = labels.iter().map(|(key, value)| format!("{key}={value}")).join(",");
            format!(
                "On {id}, add {pairs} to the annotation capacity.cluster-autoscaler.kubernetes.io/labels"
            )
        }
        _ => return None,
    };
    Some(Repair {
        summary: format!("Tell cluster-autoscaler the labels of node group {}", group.name),
        kind: RemedyKind::AddNode,
        harm: Harm::AddsRoom,
        risk: Some("Do so only if the group's nodes do get these labels.".into()),
        steps: vec![RepairStep::Manual { summary: step, patch: None }],
        changes: Vec::new(),
    })
}
