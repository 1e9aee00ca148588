//! Adds a node when a pod finds none, in rounds: first all pods take the room there is.

use std::{cmp::Reverse, iter::repeat_n, sync::Arc};

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    autoscalers::Autoscalers,
    pool::Pool,
    request::{NoNode, Offer, Request},
    template::{NewNode, Origin, TEMPLATE_NODE, Template},
};
use crate::{
    advisors::karpenter::growth as karpenter,
    cluster::Cluster,
    framework::Scheduler,
    model::{Pod, PodSpec, Shared, Text},
    scenario::what_if::change::MOST_NEW_NODES,
};

/// A node is sized for at most so many pods, of so many kinds.
const MOST_PODS: usize = 300;
const MOST_KINDS: usize = 64;

/// The same for replicas, whatever their names and revisions.
type PodKind = (Text, Shared<PodSpec>);

fn kind_of(pod: &Pod) -> PodKind {
    (pod.metadata.namespace.clone(), pod.spec.clone())
}

#[derive(Default)]
pub struct Grower {
    /// Those of `:auto`, which come first and know no limits.
    pub pools: Vec<Pool>,
    /// Where those pools add no node.
    pub closed_zones: Vec<Text>,
    pub autoscalers: Option<Autoscalers>,
    pub added: Vec<NewNode>,
    /// How many nodes that were on their way have been brought up.
    pub arrived: usize,
    /// The pods of this round that have no node yet, with their numbers.
    backlog: IndexMap<PodKind, (Arc<Pod>, usize), foldhash::fast::RandomState>,
    refusals: HashMap<PodKind, NoNode>,
}

impl Grower {
    pub fn can_grow(&self) -> bool {
        !self.pools.is_empty() || self.autoscalers.is_some()
    }

    pub fn add(&mut self, cluster: &mut Cluster, template: &Arc<Template>, origin: Origin) {
        let name = template.next_name(cluster, &self.added);
        template.add_to(cluster, &name);
        self.added.push(NewNode { name, template: template.clone(), origin });
    }

    /// Starts a round, in which these pods get new nodes.
    pub fn expect(&mut self, pods: impl IntoIterator<Item = (Arc<Pod>, usize)>) {
        self.backlog.clear();
        for (pod, count) in pods {
            if pod.belongs_to_node() {
                let sentence = "It runs only on its own node.".into();
                self.refusals.insert(kind_of(&pod), NoNode::certain(sentence));
            } else if !pod.is_placed() {
                self.refusals.remove(&kind_of(&pod));
                self.backlog.entry(kind_of(&pod)).or_insert((pod, 0)).1 += count;
            }
        }
    }

    pub fn note_placed(&mut self, pod: &Pod) {
        if let Some((_, count)) = self.backlog.get_mut(&kind_of(pod)) {
            *count = count.saturating_sub(1);
        }
    }

    pub fn refusal(&self, pod: &Pod) -> Option<&NoNode> {
        self.refusals.get(&kind_of(pod))
    }

    /// Whether a node was added for the pod.
    pub fn grow(&mut self, scheduler: &Scheduler, cluster: &mut Cluster, pod: &Arc<Pod>) -> bool {
        let kind = kind_of(pod);
        let Some((index, _, &(_, replicas @ 1..))) = self.backlog.get_full(&kind) else {
            return false;
        };
        if self.refusals.contains_key(&kind) {
            return false;
        }
        let others = self.backlog[index + 1..].iter();
        let others = others.filter(|(kind, it)| it.1 > 0 && !self.refusals.contains_key(kind));
        let others = others.take(MOST_KINDS).flat_map(|(_, (pod, count))| repeat_n(pod, *count));
        let waiting = repeat_n(pod, replicas).chain(others).take(MOST_PODS).cloned().collect_vec();
        let (waiting, added) = (&waiting[..], &self.added[..]);
        let request = Request { scheduler, cluster, pod, replicas, waiting, added };
        let answer = if added.len() >= MOST_NEW_NODES {
            Err(vec![NoNode::doubtful(format!("whynode adds at most {MOST_NEW_NODES} nodes."))])
        } else {
            from_pools(&self.pools, &self.closed_zones, &request).or_else(|refusals| {
                let Some(autoscalers) = &mut self.autoscalers else { return Err(refusals) };
                autoscalers.answers(&request).map_err(|more| [refusals, more].concat())
            })
        };
        match answer {
            Ok(offer) => {
                *cluster = offer.cluster;
                self.arrived += usize::from(offer.node.is_none());
                self.added.extend(offer.node);
                true
            }
            Err(refusals) => {
                let sentence = refusals.iter().map(|it| &it.sentence).unique().join(" ");
                let is_certain = refusals.iter().all(|it| it.is_certain);
                self.refusals.insert(kind, NoNode { sentence, is_certain });
                false
            }
        }
    }
}

/// The kind that holds the most such pods, in the zone that has the fewest.
fn from_pools(pools: &[Pool], zones: &[Text], request: &Request<'_>) -> Result<Offer, Vec<NoNode>> {
    let (mut refusals, Request { cluster, pod, waiting, .. }) = (Vec::new(), request);
    let kinds = pools.iter().filter(|it| it.karpenter.is_none()).flat_map(|it| &it.templates);
    let kinds =
        kinds.sorted_by_cached_key(|it| (Reverse(it.holds(cluster, pod)), request.count(it)));
    for template in kinds {
        match request.offer(template, Origin::Auto) {
            Ok(offer) => return Ok(offer),
            Err(misfit) if refusals.is_empty() => refusals.push(misfit.of(template)),
            Err(_) => {}
        }
    }
    for pool in pools {
        match &pool.karpenter {
            Some(own) => {
                let launch = karpenter::of_pool(cluster, own, zones, waiting, &TEMPLATE_NODE);
                match request.launch(launch, Origin::Auto) {
                    Ok(offer) => return Ok(offer),
                    Err(refusal) => refusals.push(refusal),
                }
            }
            None if pool.templates.is_empty() => refusals.push(NoNode::unknown_size(&pool.name)),
            None => {}
        }
    }
    Err(refusals)
}
