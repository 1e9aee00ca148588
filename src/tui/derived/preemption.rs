//! Where evicting pods would make room, where the victims would go, and why other nodes are no help.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    places::{PlaceColumns, place},
    table::{NodeTable, Table},
};
use crate::{
    cluster::NodeId,
    framework::{Candidate, Evidence, Obstacle, Point},
    model::{Footprint, Key, Pod, Text},
    simulation::Simulation,
    tui::{
        answer::AnswerAtStep,
        theme::Tone,
        widgets::{Cursor, Page, widest_brief},
    },
    words,
};

/// At most this many of a node's victims are tried elsewhere.
const FOLLOWED: usize = 10;

/// The candidates, best first, and then the other nodes by obstacle.
pub struct Preemption {
    pub at_step: AnswerAtStep,
    obstacles: Vec<(String, Vec<NodeId>)>,
    pub longest_name: u16,
    pub places: PlaceColumns,
}

impl Preemption {
    /// Why this answer has no such table, if it has none.
    pub fn why_none(at_step: &AnswerAtStep) -> Option<String> {
        let cycle = at_step.cycle();
        if !cycle.scores.nodes.is_empty() {
            Some("The pod fits without evicting anyone.".to_owned())
        } else if at_step.as_of().is_some_and(|as_of| !as_of.has_reached(Point::PostFilter)) {
            Some("Not reached at this step.".to_owned())
        } else if cycle.preemption.is_none() {
            let reasons = cycle.post_filters.iter().map(|call| call.status.message()).join("\n");
            Some(format!("Preemption is not tried for this pod.\n{reasons}"))
        } else {
            None
        }
    }

    pub fn of(at_step: AnswerAtStep) -> Self {
        let cycle = at_step.cycle();
        let mut causes = vec![Some("evicting cannot help".to_owned()); cycle.cluster.nodes().len()];
        if let Some(found) = &cycle.preemption {
            found.candidates.iter().for_each(|candidate| causes[candidate.node] = None);
            for (node, obstacle) in &found.obstacles {
                causes[*node] = Some(match obstacle {
                    Obstacle::NoVictims => {
                        format!("no pod has a priority below {}", cycle.pod.priority())
                    }
                    Obstacle::StillRejected(it) => {
                        format!("with every lower-priority pod gone: {}", it.status.message())
                    }
                    Obstacle::Error(error) => format!("a plugin fails: {error}"),
                });
            }
        }
        let ranking = at_step.answer.diagnosis.ranking.iter();
        let by_cause = ranking.filter_map(|&node| Some((causes[node].take()?, node)));
        let mut obstacles = Vec::from_iter(by_cause.into_group_map());
        obstacles.sort_by_key(|(cause, nodes)| (nodes.len(), cause.clone()));
        let longest_name = widest_brief(cycle.cluster.nodes().map(|node| node.name()));
        let candidates = cycle.preemption.iter().flat_map(|found| &found.candidates);
        let places = candidates.map(|it| place(cycle.cluster.node(it.node)));
        let places = PlaceColumns::of(&cycle.cluster, places);
        Self { at_step, obstacles, longest_name, places }
    }

    pub fn candidates(&self) -> &[Candidate] {
        self.at_step.cycle().preemption.as_ref().map_or(&[], |found| &found.candidates)
    }

    pub fn obstacle(&self, row: usize) -> Option<&(String, Vec<NodeId>)> {
        self.obstacles.get(row.checked_sub(self.candidates().len())?)
    }

    /// Where the replacements of the first victims would go, once the pod has taken their room.
    fn replacements(&self, candidate: &Candidate) -> BTreeMap<Key, Option<Text>> {
        let (cycle, mut landings) = (self.at_step.cycle(), BTreeMap::new());
        let victims = || candidate.victims().map(|victim| victim.pod);
        let is_replaced =
            |pod: &&Arc<Pod>| !pod.metadata.is_terminating() && cycle.cluster.owner(pod).is_some();
        let replaced = victims().take(FOLLOWED).filter(is_replaced).cloned().collect_vec();
        if replaced.is_empty() {
            return landings;
        }
        let (mut cluster, mut nominated) = (cycle.cluster.clone(), Pod::clone(&cycle.pod));
        victims().for_each(|victim| cluster.evict(&victim.key()));
        nominated.status.nominated_node_name = cycle.node_name(candidate.node).clone();
        let scheduler = self.at_step.answer.scenarios.edited.scheduler.clone();
        let queue = std::iter::once(Arc::new(nominated)).chain(replaced);
        // Only a first attempt finds free room; a later one follows another preemption.
        for attempt in Simulation::in_order(scheduler, cluster, queue) {
            landings.entry(attempt.pod.key()).or_insert_with(|| attempt.landing().cloned());
        }
        landings
    }

    fn victims(&self, candidate: &Candidate) -> Evidence {
        let (cycle, landings) = (self.at_step.cycle(), self.replacements(candidate));
        let mut facts = Evidence::default();
        for victim in candidate.victims() {
            let request = Footprint::of(victim.pod, cycle.cluster.release()).request;
            let mut clauses = vec![format!("priority {}", victim.pod.priority())];
            clauses.extend(request.iter().map(|(it, amount)| format!("{} {it}", it.show(amount))));
            let budget = victim.violates;
            clauses.extend(budget.map(|it| format!("overdraws the PodDisruptionBudget {it}")));
            clauses.push(
                match (cycle.cluster.owner(victim.pod), landings.get(&victim.pod.key())) {
                    _ if victim.pod.metadata.is_terminating() => "already terminating".to_owned(),
                    (None, _) => "no owner replaces it".to_owned(),
                    (Some(owner), None) => owner.to_string(),
                    (Some(owner), Some(Some(node))) => format!("{owner} finds room on {node}"),
                    (Some(owner), Some(None)) => format!("{owner} finds no free room elsewhere"),
                },
            );
            facts.fact(victim.pod.key().to_string(), clauses.join(" · "));
        }
        facts
    }
}

impl Table for Preemption {
    fn size(&self) -> (usize, usize) {
        (self.candidates().len() + self.obstacles.len(), 1)
    }

    fn page(&self, Cursor { row, .. }: Cursor) -> Page {
        let cycle = self.at_step.cycle();
        let reasoning =
            cycle.preemption.as_ref().map(|found| found.evidence.clone()).unwrap_or_default();
        let Some(candidate) = self.candidates().get(row) else {
            let Some((cause, nodes)) = self.obstacle(row) else { return Page::default() };
            let mut facts = Evidence::default();
            facts
                .fact("Obstacle", cause)
                .fact("Nodes", words::list(nodes.iter().map(|&node| cycle.node_name(node)), 12));
            let page = Page::new(format!("No help on {}", words::count(nodes.len(), "node")));
            return if self.candidates().is_empty() { page.evidence(reasoning) } else { page }
                .evidence(facts);
        };
        let page = Page::new(format!(
            "{} on {}",
            words::count(candidate.victims().len(), "victim"),
            cycle.node_name(candidate.node)
        ));
        let page = page.evidence(self.victims(candidate)).heading("The choice").evidence(reasoning);
        match cycle.preemption.as_ref().and_then(|found| found.sample) {
            Some(sample) => page.text(
                Tone::Warning,
                format!("kube-scheduler stops at {sample} candidates, so it may choose another."),
            ),
            None => page,
        }
    }
}

impl NodeTable for Preemption {
    fn pod(&self) -> Key {
        self.at_step.cycle().pod.key()
    }

    fn node(&self, row: usize) -> Option<&Text> {
        let candidate = self.candidates().get(row).map(|it| it.node);
        let node = candidate.or_else(|| Some(self.obstacle(row)?.1[0]))?;
        Some(self.at_step.cycle().node_name(node))
    }

    fn row_of(&self, node: &Text) -> Option<usize> {
        let node = self.at_step.cycle().cluster.node_id(node)?;
        let others = self.obstacles.iter().map(|(_, nodes)| nodes.contains(&node));
        self.candidates().iter().map(|it| it.node == node).chain(others).position(|holds| holds)
    }
}
