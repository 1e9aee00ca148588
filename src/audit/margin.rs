//! How many nodes would take a pod again, as far as that can be shown without placing it.
//!
//! A pod that is placed uses up at most one node for the others. So where more nodes take each pod
//! than there are pods to place, all find one, whichever nodes the scheduler picks.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;

use super::shapes::{Shape, common_spec};
use crate::{
    cluster::{Cluster, NodeId, NodeInfo},
    controlplane::{
        Claims,
        admission::quota,
        drain::{NoReplacement, replacement},
        renew_claims,
        workload::PodFactory,
    },
    framework::{Filters, Scheduler},
    model::{
        InclusionPolicy, Map, NodeRule, NodeSelector, Pod, PodSpec, SpreadConstraint, Text,
        WhenUnsatisfiable, labels,
    },
};

const SPREAD: &str = "PodTopologySpread";

/// What is proved of a shape. Zero and false prove nothing, and leave it to a what-if.
#[derive(Clone, Debug, Default)]
pub struct Margin {
    /// How many nodes take one more replica, whatever its siblings do on the others.
    pub extra: usize,
    /// Whether a pod on one node bears on no other node.
    pub is_local: bool,
    /// One for each pod of the shape.
    pub pods: Vec<PodMargin>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PodMargin {
    /// Whether its replacement finds a node, if it alone is evicted.
    pub returns: bool,
    /// Whether its own node would take it again. It is asked only where few others would.
    pub fits_in_place: bool,
    /// How many nodes take its replacement in a drain. Its own may be among them.
    pub nodes: usize,
}

type DomainsKey = (Text, Option<(Map<Text>, Option<NodeSelector>)>);

pub struct Prover<'a> {
    pub cluster: &'a Cluster,
    pub scheduler: &'a Scheduler,
    domains: Mutex<HashMap<DomainsKey, usize>>,
}

fn hard_spread(spec: &PodSpec) -> impl Iterator<Item = &SpreadConstraint> + Clone {
    let all = spec.topology_spread_constraints.iter();
    all.filter(|it| it.when_unsatisfiable != WhenUnsatisfiable::ScheduleAnyway)
}

fn is_wide(key: &&Text) -> bool {
    **key != *labels::HOSTNAME
}

impl<'a> Prover<'a> {
    pub fn new(cluster: &'a Cluster, scheduler: &'a Scheduler) -> Self {
        Self { cluster, scheduler, domains: Mutex::default() }
    }

    /// It stops counting at `enough` nodes.
    pub fn margin(&self, shape: &Shape, enough: usize) -> Margin {
        let for_all = |pod| Margin { pods: vec![pod; shape.pods.len()], ..Margin::default() };
        let (sample, mut after) = (shape.sample(), self.cluster.clone());
        quota::release(&mut after, sample);
        // Where the template has changed, it is the next pod that needs a node.
        let next = match replacement(self.cluster, &mut after, sample) {
            Err(NoReplacement::ReturnsToNode) => {
                return for_all(PodMargin {
                    returns: true,
                    fits_in_place: true,
                    nodes: usize::MAX,
                });
            }
            Err(_) => return for_all(PodMargin::default()),
            Ok(next) => next,
        };
        let affinity = &next.spec.affinity;
        let is_entangled = shape.is_exclusive
            || !affinity.attraction().required.is_empty()
            || affinity.repulsion().required.iter().any(|term| is_wide(&&term.topology_key));
        let as_extra = match hard_spread(&next.spec).next() {
            _ if sample.is_daemon() => return self.daemon_margin(shape, &next),
            _ if is_entangled => None,
            Some(_) => self.spread_margin(shape, &next, enough),
            None => self.local_margin(shape, &next, enough),
        };
        as_extra.unwrap_or_else(|| self.margin_by_domain(shape, &next, enough))
    }

    fn daemon_margin(&self, shape: &Shape, next: &Pod) -> Margin {
        let affinity = common_spec(next).affinity.clone();
        let probe = next.with_spec(|spec| spec.affinity = affinity);
        let filters = Filters::new(self.scheduler, self.cluster, &probe);
        let pods = shape.pods.iter().map(|pod| {
            let fits = filters.as_ref().is_some_and(|it| it.passes_in_place_of(pod));
            PodMargin { returns: fits, fits_in_place: fits, nodes: 0 }
        });
        Margin { pods: pods.collect(), ..Margin::default() }
    }

    fn local_margin(&self, shape: &Shape, next: &Pod, enough: usize) -> Option<Margin> {
        let filters =
            Filters::new(self.scheduler, self.cluster, next).filter(|it| !it.runs(SPREAD))?;
        let extra = passing(&filters, shape, |_| true).take(enough).count();
        let pods = shape.pods.iter().map(|pod| {
            let fits_in_place = extra < enough && filters.passes_in_place_of(pod);
            PodMargin { returns: extra > 0 || fits_in_place, fits_in_place, nodes: extra }
        });
        Some(Margin { extra, is_local: true, pods: pods.collect() })
    }

    /// The emptiest domain always satisfies a spread rule. So the rule stops no pod while every
    /// domain has a node that passes the other filters and holds no pod that it counts.
    fn spread_margin(&self, shape: &Shape, sample: &Pod, enough: usize) -> Option<Margin> {
        let wide = hard_spread(&sample.spec).filter(|it| is_wide(&&it.topology_key));
        let wide = wide.at_most_one().ok()?;
        let domains = wide.map_or(1, |it| self.domains(sample, it));
        if wide.and_then(|it| it.min_domains).is_some_and(|it| it.unsigned_abs() as usize > domains)
        {
            return None;
        }
        let probe = sample.unplaced().with_spec(|spec| spec.topology_spread_constraints.clear());
        let filters =
            Filters::new(self.scheduler, self.cluster, &probe).filter(|it| !it.runs(SPREAD))?;
        let (taken, mut found) =
            (hosts_counted(self.cluster, sample), HashMap::<_, usize>::default());
        let is_open = |id| {
            let node = self.cluster.node(id);
            hard_spread(&sample.spec).all(|it| node.domain(&it.topology_key).is_some())
                && !taken.contains(&node.name)
        };
        let mut filled = 0;
        passing(&filters, shape, is_open).find(|&id| {
            let domain = wide.and_then(|it| self.cluster.node(id).domain(&it.topology_key));
            let count = found.entry(domain).or_default();
            *count += 1;
            filled += usize::from(*count == enough);
            filled == domains
        })?;
        let pod = PodMargin { returns: true, fits_in_place: false, nodes: enough };
        Some(Margin { extra: enough, is_local: false, pods: vec![pod; shape.pods.len()] })
    }

    /// At least as many as the rule has.
    fn domains(&self, pod: &Pod, rule: &SpreadConstraint) -> usize {
        let spec = &pod.spec;
        let own = (rule.node_affinity_policy != Some(InclusionPolicy::Ignore))
            .then(|| (spec.node_selector.clone(), spec.affinity.required_nodes().cloned()));
        let mut known = self.domains.lock();
        *known.entry((rule.topology_key.clone(), own)).or_insert_with_key(|(key, own)| {
            let rule = NodeRule::of(spec);
            let nodes = self.cluster.nodes();
            let counted = nodes.filter(|it| own.is_none() || rule.matches(&it.name, &it.labels));
            counted.filter_map(|node| node.domain(key)).unique().count()
        })
    }

    /// Takes one pod out of each domain, such as a zone, and counts the nodes there that take it
    /// back. The pods that a drain moves with it were in that domain already.
    fn margin_by_domain(&self, shape: &Shape, next: &Pod, enough: usize) -> Margin {
        let spec = &next.spec;
        let (attraction, repulsion) = (spec.affinity.attraction(), spec.affinity.repulsion());
        let terms = attraction.required.iter().chain(&repulsion.required);
        let keys =
            terms.map(|it| &it.topology_key).chain(hard_spread(spec).map(|it| &it.topology_key));
        let keys = keys.filter(is_wide).collect_vec();
        let domain =
            |node: &NodeInfo| keys.iter().map(|key| node.domain(key).cloned()).collect_vec();
        let taken = hosts_counted(self.cluster, next);
        let mut counted = HashMap::<_, usize>::default();
        let pods = shape.pods.iter().map(|pod| {
            let own = self.cluster.node_named(&pod.node_name).map(domain).unwrap_or_default();
            let is_open = |id| {
                let node = self.cluster.node(id);
                keys.iter().zip(&own).all(|(key, own)| node.domain(key) == own.as_ref())
                    && (node.name == pod.node_name || !taken.contains(&node.name))
            };
            let nodes = match counted.get(&own) {
                // The node of the pod that was taken out is free only for that pod.
                Some(nodes) => nodes.saturating_sub(1),
                None => self.nodes_after_eviction(shape, pod, is_open, enough + 1),
            };
            counted.entry(own).or_insert(nodes);
            // The pods that it must be near may move too.
            let in_drain = if attraction.required.is_empty() { nodes } else { 0 };
            PodMargin { returns: nodes > 0, fits_in_place: false, nodes: in_drain }
        });
        Margin { pods: pods.collect(), ..Margin::default() }
    }

    fn nodes_after_eviction(
        &self,
        shape: &Shape,
        pod: &Arc<Pod>,
        is_open: impl Fn(NodeId) -> bool,
        most: usize,
    ) -> usize {
        let next = PodFactory::successor(self.cluster, pod).unwrap_or_else(|| Ok(pod.unplaced()));
        let Ok(mut probe) = next else { return 0 };
        let mut cluster = self.cluster.clone();
        cluster.evict(&pod.key());
        renew_claims(&mut cluster, &mut probe, &mut Claims::default());
        let filters = Filters::new(self.scheduler, &cluster, &probe);
        filters.map_or(0, |filters| passing(&filters, shape, is_open).take(most).count())
    }
}

fn passing<'a>(
    filters: &'a Filters<'a>,
    shape: &'a Shape,
    is_open: impl Fn(NodeId) -> bool + 'a,
) -> impl Iterator<Item = NodeId> + 'a {
    // Nodes of one zone are often neighbours by name, so every domain is reached sooner in strides.
    const STRIDE: usize = 31;
    let nodes = (0..STRIDE).flat_map(|first| shape.reachable.iter().skip(first).step_by(STRIDE));
    nodes.copied().filter(move |&id| is_open(id) && filters.objection(id).is_none())
}

/// The nodes with a pod that one of the pod's rules for spreading over hosts counts.
fn hosts_counted<'a>(cluster: &'a Cluster, pod: &Pod) -> HashSet<&'a Text> {
    let by_host = hard_spread(&pod.spec).filter(|it| !is_wide(&&it.topology_key));
    let groups = by_host.filter_map(|it| it.label_selector.as_ref()).flat_map(|selector| {
        let groups = cluster.pod_groups(&pod.metadata.namespace);
        groups.filter(move |group| selector.matches(&group.sample().metadata.labels))
    });
    groups.flat_map(|group| group.per_node().map(|(node, _)| node)).collect()
}
