//! NodeResourcesFit's filter: is there room, and if not, who has it?

use std::cmp::Reverse;

use itertools::Itertools;

use super::{need::Need, remedies, request};
use crate::{
    cluster::NodeInfo,
    framework::{Code, Context, Evidence, Filter, Remedy, Status},
    model::Resource,
    release::Behaviour,
    words,
};

/// A shortage's details take a look at every container, and a pod can have thousands of both.
const MOST_DETAILED: usize = 20;

pub struct Room<'a> {
    pub cx: Context<'a>,
    needs: Vec<Need>,
    oversized_is_unresolvable: bool,
}

impl<'a> Room<'a> {
    pub fn new(cx: Context<'a>, request: impl Iterator<Item = (Resource, i64)>) -> Self {
        let needs = request.map(|(resource, amount)| {
            let reason = match &resource {
                Resource::Cpu => "Insufficient cpu".into(),
                Resource::Memory => "Insufficient memory".into(),
                other => format!("Insufficient {other}").into(),
            };
            Need { delegation: cx.cluster.delegation(&resource), resource, amount, reason }
        });
        Self {
            cx,
            needs: needs.collect(),
            oversized_is_unresolvable: cx.release().has(Behaviour::OversizedIsUnresolvable),
        }
    }

    /// The amounts that it checks, if they are the same on every node.
    pub fn plain_needs(&self) -> Option<Vec<(Resource, i64)>> {
        let plain = |it: &Need| it.delegation.is_none().then(|| (it.resource.clone(), it.amount));
        self.needs.iter().map(plain).collect()
    }

    pub fn short<'s>(&'s self, node: &'s NodeInfo) -> impl Iterator<Item = &'s Need> {
        self.needs.iter().filter(move |need| need.shortfall(node) > 0)
    }

    fn short_on_all(&self, nodes: &[&NodeInfo]) -> Option<&Need> {
        self.needs.iter().find(|need| nodes.iter().all(|node| need.shortfall(node) > 0))
    }

    /// The nearest node's shortage, and what the others lack instead.
    fn mixed_shortages(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let (nearest, others) = nodes.split_first()?;
        let need = self.short(nearest).next()?;
        let counts = self.needs.iter().filter_map(|it| {
            let count = others.iter().filter(|node| it.shortfall(node) > 0).count();
            let verb = if count == 1 { "lacks" } else { "lack" };
            (count > 0).then(|| format!("{count} {verb} {}", it.resource))
        });
        let counts = Some(words::list(counts, 3)).filter(|it| !it.is_empty())?;
        Some(format!("{} Of the other nodes, {counts}.", self.shortage_sentence(need, nearest)))
    }

    /// How many pods would have to go for one more to have a slot.
    pub fn slots_short(node: &NodeInfo) -> i64 {
        (node.pod_count + 1).saturating_sub(node.pod_slots)
    }

    fn slots_sentence(node: &NodeInfo) -> String {
        let leaving =
            node.pods().filter(|pod| pod.metadata.is_terminating()).map(|pod| pod.key()).sorted();
        let leaving = match words::list(leaving, 2) {
            pods if pods.is_empty() => pods,
            pods => format!(", counting {pods}, still terminating"),
        };
        format!(
            "{} has no pod slot left: {} of {} are taken{leaving}.",
            node.name,
            node.residents().len(),
            node.pod_slots
        )
    }

    /// `2 cpu`, with how that adds up where it is not one container's own figure.
    fn wanted(&self, need: &Need) -> String {
        let parts = request::parts(self.cx, &need.resource).filter(|parts| parts.is_surprising);
        format!(
            "{} {}{}",
            need.show(need.amount),
            need.resource,
            parts.map_or_else(String::new, |it| format!(" ({})", it.text))
        )
    }

    fn shortage_sentence(&self, need: &Need, node: &NodeInfo) -> String {
        let (name, allocatable, wanted) =
            (&node.name, node.allocatable.get(&need.resource), self.wanted(need));
        if allocatable == 0 {
            return format!("The pod needs {wanted}, and {name} has none.");
        }
        if need.is_oversized(node) {
            return format!(
                "The pod needs {wanted}, more than all {} that {name} has.",
                need.show(allocatable)
            );
        }
        let (free, short) =
            (need.show(node.free(&need.resource).max(0)), need.show(need.shortfall(node)));
        let holders = words::list(need.holders(node), 2);
        format!(
            "The pod needs {wanted}, and {name} has {free} of {} free, {short} short; held by {holders}.",
            need.show(allocatable)
        )
    }
}

/// Free devices of the same vendor, which look like room and are not.
fn other_devices(wanted: &Resource, nodes: &[&NodeInfo]) -> Option<String> {
    let (vendor, _) = wanted.name().split_once('/')?;
    let is_sibling = |name: &str| name != wanted.name() && name.split('/').next() == Some(vendor);
    let free = nodes.iter().flat_map(|node| {
        let names = node.allocatable.scalars.keys().filter(|name| is_sibling(name));
        names.filter(|&name| node.free(&Resource::Scalar(name.clone())) > 0)
    });
    let names = words::list(free.unique().sorted(), 3);
    (!names.is_empty()).then(|| format!(" What is free there counts as other resources: {names}."))
}

impl Filter for Room<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        let mut status = Status::SUCCESS;
        if Self::slots_short(node) > 0 {
            status.reject(Code::Unschedulable, "Too many pods".into());
        }
        let mut code = Code::Unschedulable;
        for need in self.short(node) {
            if self.oversized_is_unresolvable && need.is_oversized(node) {
                code = Code::UnschedulableAndUnresolvable;
            }
            status.reject(code, need.reason.clone());
        }
        status
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match self.short(node).next() {
            Some(need) => self.shortage_sentence(need, node),
            None if Self::slots_short(node) > 0 => Self::slots_sentence(node),
            None => format!("{} has room for the pod.", node.name),
        });
        let by_urgency = self.needs.iter().sorted_by_key(|need| need.shortfall(node) <= 0);
        for (rank, need) in by_urgency.enumerate() {
            if need.is_delegated(node) {
                evidence.fact(
                    need.resource.name(),
                    "left to DynamicResources, as a DeviceClass provides it",
                );
                continue;
            }
            let amounts = [
                node.requested.get(&need.resource),
                need.amount,
                node.allocatable.get(&need.resource),
            ];
            let [requested, wanted, allocatable] = amounts.map(|amount| need.show(amount));
            let free = need.show(node.free(&need.resource));
            let text = format!(
                "{allocatable} allocatable − {requested} requested = {free} free; needs {wanted}"
            );
            evidence.gauge(need.resource.name(), amounts, text);
            if need.shortfall(node) > 0 && rank < MOST_DETAILED {
                request::parts(self.cx, &need.resource)
                    .map(|parts| evidence.fact("Needs", parts.text));
                if amounts[0] > 0 {
                    evidence.fact("Held by", words::list(need.holders(node), 4));
                }
            }
        }
        let pods = node.residents().len() as i64;
        evidence.gauge(
            "pods",
            [pods, 1, node.pod_slots],
            format!("{pods} of {} slots taken", node.pod_slots),
        );
        if self.short(node).next().is_some() {
            evidence.note("The scheduler counts requests, not usage.");
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        let share = |need: &Need| {
            let beyond_reach = u8::from(need.is_oversized(node))
                + u8::from(node.allocatable.get(&need.resource) == 0);
            // Room that is only promised to a nominated pod makes for the nearest miss. Those come last.
            let nominees = node.residents().iter().rev().take_while(|it| !it.is_placed);
            let promised: f64 =
                nominees.map(|it| it.footprint.request.get(&need.resource) as f64).sum();
            (need.shortfall(node) as f64 - promised).max(0.0) / need.amount.max(1) as f64
                + f64::from(beyond_reach)
        };
        self.short(node).map(share).sum::<f64>()
            + if Self::slots_short(node) > 0 { 0.1 } else { 0.0 }
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first().filter(|_| nodes.len() > 1)?;
        let Some(need) = self.short_on_all(nodes) else { return self.mixed_shortages(nodes) };
        let (resource, wanted) = (&need.resource, self.wanted(need));
        let largest = nodes
            .iter()
            .min_by_key(|node| (Reverse(node.allocatable.get(resource)), &node.name))?;
        if need.is_oversized(largest) {
            return Some(match largest.allocatable.get(resource) {
                0 => format!("The pod needs {wanted}, which none of them offers."),
                most => format!(
                    "The pod is too large: it needs {wanted}, and the largest, {}, has {} in all.",
                    largest.name,
                    need.show(most)
                ),
            });
        }
        let free = need.free_on(nodes);
        let state = if free >= need.amount {
            let exact = Some(need.show(free)).filter(|it| it.len() <= "9999Mi".len());
            format!(
                ", although together they have {}",
                exact.unwrap_or_else(|| resource.show_sum(free))
            )
        } else {
            String::new()
        };
        let (short, holders) =
            (need.show(need.shortfall(nearest)), words::list(need.holders(nearest), 1));
        let holders = if holders.is_empty() { holders } else { format!(", held by {holders}") };
        let others = other_devices(resource, nodes).unwrap_or_default();
        Some(format!(
            "None has {wanted} free{state}. Closest: {}, {short} short{holders}.{others}",
            nearest.name
        ))
    }

    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first()?;
        let shared = self.short_on_all(nodes);
        let need = shared.or_else(|| self.short(nearest).next())?;
        if shared.is_some() && nodes.iter().all(|node| need.is_oversized(node)) {
            return None;
        }
        let (name, short) = (&nearest.name, need.show(need.shortfall(nearest)));
        let wanted = format!("{} {}", need.show(need.amount), need.resource);
        let free = || need.free_on(nodes);
        Some(match shared {
            _ if nodes.len() == 1 => {
                format!("The pod needs {wanted}, and {name} is {short} short.")
            }
            Some(_) if matches!(need.resource, Resource::Scalar(_)) && free() >= need.amount => {
                let (free, most) =
                    (need.show(free()), nodes.iter().map(|it| it.free(&need.resource)).max()?);
                format!(
                    "No eligible node has {wanted} free: {free} in all, at most {} on one.",
                    need.show(most)
                )
            }
            Some(_) => {
                format!("No eligible node has {wanted} free. Closest: {name}, {short} short.")
            }
            None => format!(
                "No eligible node has room. Closest: {name}, {short} {} short.",
                need.resource
            ),
        })
    }

    fn shortfall(&self, node: &NodeInfo) -> Option<String> {
        let Some(need) = self.short(node).next() else {
            let slots = usize::try_from(Self::slots_short(node)).ok().filter(|&it| it > 0)?;
            return Some(words::count(slots, "pod slot"));
        };
        let resource = need.resource.name().rsplit('/').next()?;
        Some(format!("{} {resource}", need.show(need.shortfall(node))))
    }

    fn lacking(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let need = self.short_on_all(nodes).or_else(|| self.short(nodes.first()?).next())?;
        need.resource.name().rsplit('/').next().map(str::to_owned)
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        remedies::for_node(self.cx, &self.short(node).collect_vec(), Self::slots_short(node), node)
    }
}
