//! Karpenter's round for one pod: existing nodes, then each pool, and again with one rule fewer.

use super::{
    demand::Demand,
    existing::Search,
    inventory::{Incoming, Inventory},
    pool::{Attempt, Verdict},
    topology,
};
use crate::{cluster::NodeId, framework::Cycle, model::Amounts};

pub struct Decision<'a> {
    pub choice: Choice<'a>,
    /// For each pool, as if it were the only one that could grow.
    pub verdicts: Vec<Verdict>,
}

pub enum Choice<'a> {
    /// It takes the pod to fit this node, which is up.
    Settled(NodeId),
    /// A node on its way, and the room that it has.
    Incoming(&'a Incoming<'a>, Amounts),
    /// A new node of one of these pools, by their places. A draw decides among several.
    Launch(Vec<usize>),
    Nothing,
}

impl<'a> Decision<'a> {
    pub fn of(inventory: &'a Inventory<'a>, demand: &Demand<'a>, cycle: &Cycle) -> Self {
        let attempts = demand.attempts(inventory.has_soft_taints());
        let topologies = topology::rules(inventory, demand.pod, &attempts);
        let mut verdicts: Vec<Option<Verdict>> = vec![None; inventory.pools.len()];
        let (mut choice, mut drawn) = (None, Vec::new());
        for (rules, topology) in attempts.iter().zip(&topologies) {
            if choice.is_none() && drawn.is_empty() {
                let search = Search { inventory, demand, rules, topology };
                let incoming = || {
                    search
                        .incoming_node()
                        .map(|(index, room)| Choice::Incoming(&inventory.incoming[index], room))
                };
                choice = search.settled_node(cycle).map(Choice::Settled).or_else(incoming);
            }
            for (index, (pool, best)) in inventory.pools.iter().zip(&mut verdicts).enumerate() {
                if best.as_ref().is_some_and(Verdict::is_certain_fit) {
                    continue;
                }
                let verdict = Attempt { inventory, pool, demand, rules, topology }.judge();
                if choice.is_none()
                    && matches!(verdict, Verdict::Fits(_))
                    && !drawn.contains(&index)
                {
                    drawn.push(index);
                }
                if choice.is_none() && verdict.is_certain_fit() {
                    choice = Some(Choice::Launch(drawn.clone()));
                }
                *best = Verdict::best(best.take().into_iter().chain([verdict]));
            }
        }
        let otherwise = if drawn.is_empty() { Choice::Nothing } else { Choice::Launch(drawn) };
        Self {
            choice: choice.unwrap_or(otherwise),
            verdicts: verdicts.into_iter().flatten().collect(),
        }
    }
}
