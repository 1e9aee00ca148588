//! Where evicting pods would make room, and why not elsewhere.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{
    layout::{Position, Rect},
    style::Style,
    text::Line,
};

use super::{
    Hint, View,
    cursor::{Cursor, NodeTable},
    name_width,
};
use crate::{
    cluster::NodeId,
    framework::{Candidate, Decisions, Evidence, Obstacle, Point},
    model::{Footprint, Key, Text},
    tui::{
        action::Action,
        answer::AnswerAtStep,
        state::State,
        theme::{Theme, Tone},
        widgets::{Canvas, Column, Page, host, plain, shorten, span, width_of},
        worker::{ByAddress, Memo},
    },
    words,
};

/// So many of a node's victims are tried elsewhere.
const FOLLOWED: usize = 10;

#[derive(Default)]
pub struct PreemptView {
    cursor: Cursor,
    table: Memo<AnswerAtStep, Table>,
    page: Memo<(ByAddress<Table>, usize), Page>,
}

/// The candidates, best first, and then the other nodes by obstacle.
struct Table {
    at_step: AnswerAtStep,
    obstacles: Vec<(String, Vec<NodeId>)>,
    longest_name: u16,
}

impl Table {
    fn of(at_step: AnswerAtStep) -> Self {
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
        let ranked = at_step
            .answer
            .diagnosis
            .ranking
            .iter()
            .filter_map(|&node| Some((causes[node].take()?, node)));
        let obstacles = ranked
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(cause, nodes)| (nodes.len(), cause.clone()))
            .collect();
        let longest_name =
            cycle.cluster.nodes().map(|node| width_of(host(&node.name))).max().unwrap_or(0);
        Self { at_step, obstacles, longest_name }
    }

    fn candidates(&self) -> &[Candidate] {
        self.at_step.cycle().preemption.as_ref().map_or(&[], |found| &found.candidates)
    }

    fn obstacle(&self, row: usize) -> Option<&(String, Vec<NodeId>)> {
        self.obstacles.get(row.checked_sub(self.candidates().len())?)
    }

    fn cells(&self, row: usize, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        let cycle = self.at_step.cycle();
        let name = |node| shorten(host(cycle.node_name(node)), width.saturating_sub(2));
        if let Some((cause, nodes)) = self.obstacle(row) {
            let label =
                if nodes.len() == 1 { name(nodes[0]) } else { words::count(nodes.len(), "node") };
            let dash = || span("·", theme.muted).into();
            return vec![
                span(format!("  {label}"), theme.muted).into(),
                dash(),
                dash(),
                dash(),
                span(format!(" {cause}"), theme.muted).into(),
            ];
        }
        let candidate = &self.candidates()[row];
        let (mark, style) = if cycle.best.contains(&candidate.node) {
            ("⚑", theme.warning.bold())
        } else {
            (" ", Style::new())
        };
        let victims = candidate.victims.iter().map(|victim| &victim.pod);
        let violations = candidate.pdb_violations();
        let workloads = victims.clone().map(|pod| cycle.cluster.workload_of(pod).key);
        let workloads = workloads.sorted().dedup_with_count().map(|(count, key)| match count {
            1 => key.to_string(),
            _ => format!("{key} ×{count}"),
        });
        vec![
            span(format!("{mark} {}", name(candidate.node)), style).into(),
            plain(victims.len().to_string()).into(),
            plain(victims.map(|pod| pod.priority()).max().unwrap_or(0).to_string()).into(),
            span(violations.to_string(), if violations > 0 { theme.bad } else { theme.muted })
                .into(),
            plain(format!(" {}", words::list(workloads, 4))).into(),
        ]
    }

    fn page(&self, row: usize) -> Page {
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
            words::count(candidate.victims.len(), "victim"),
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

    /// Each victim, and where its replacement would go once the pod has taken its room.
    fn victims(&self, candidate: &Candidate) -> Evidence {
        let (cycle, scheduler) =
            (self.at_step.cycle(), &self.at_step.answer.scenarios.edited.scheduler);
        let mut after = cycle.cluster.clone();
        candidate.victims.iter().for_each(|victim| after.evict(&victim.pod.key()));
        after.put(cycle.pod.placed_on(cycle.node_name(candidate.node)));
        let mut facts = Evidence::default();
        for (index, victim) in candidate.victims.iter().enumerate() {
            let request = Footprint::of(&victim.pod, after.release()).request;
            let mut clauses = vec![format!("priority {}", victim.pod.priority())];
            clauses.extend(
                request
                    .iter()
                    .map(|(resource, amount)| format!("{} {resource}", resource.show(amount))),
            );
            clauses.extend(
                victim
                    .violates
                    .as_ref()
                    .map(|budget| format!("overdraws the PodDisruptionBudget {budget}")),
            );
            match cycle.cluster.owner(&victim.pod) {
                _ if victim.pod.metadata.is_terminating() => {
                    clauses.push("already terminating".to_owned())
                }
                None => clauses.push("no owner replaces it".to_owned()),
                Some(owner) if index >= FOLLOWED => clauses.push(owner.to_string()),
                Some(owner) => {
                    let replacement = scheduler.run(&after, &victim.pod, &Decisions::default());
                    clauses.push(match replacement.landing() {
                        Some(node) => {
                            after.put(victim.pod.placed_on(node));
                            format!("{owner} finds room on {node}")
                        }
                        None => format!("{owner} finds no free room elsewhere"),
                    });
                }
            }
            facts.fact(victim.pod.key().to_string(), clauses.join(" · "));
        }
        facts
    }
}

impl NodeTable for Table {
    fn pod(&self) -> Key {
        self.at_step.cycle().pod.key()
    }

    fn rows(&self) -> usize {
        self.candidates().len() + self.obstacles.len()
    }

    fn columns(&self) -> usize {
        1
    }

    fn node(&self, row: usize) -> Option<&Text> {
        let node = self
            .candidates()
            .get(row)
            .map(|it| it.node)
            .or_else(|| Some(self.obstacle(row)?.1[0]))?;
        Some(self.at_step.cycle().node_name(node))
    }

    fn row_of(&self, node: &Text) -> Option<usize> {
        let node = self.at_step.cycle().cluster.node_id(node)?;
        let others = self.obstacles.iter().map(|(_, nodes)| nodes.contains(&node));
        self.candidates().iter().map(|it| it.node == node).chain(others).position(|holds| holds)
    }

    fn plugin(&self, _: usize) -> Option<&str> {
        None
    }
}

/// Why there is no table.
fn absence(at_step: &AnswerAtStep) -> Option<String> {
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

impl View for PreemptView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        let Some(at_step) =
            state.at_step().filter(|at_step| is_shown && absence(at_step).is_none())
        else {
            self.table.clear();
            return self.page.clear();
        };
        self.table.sync(&state.worker, at_step, Table::of);
        let Some(table) = self.table.fresh() else { return };
        self.cursor.locate(&**table, state);
        self.page.sync(
            &state.worker,
            (ByAddress::of(table), self.cursor.grid.row),
            |(table, row)| table.page(row),
        );
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        self.table.latest().is_some_and(|table| self.cursor.act(action, &**table, state))
    }

    fn click(&mut self, at: Position, state: &mut State) {
        if let Some(table) = self.table.latest() {
            self.cursor.click(at, &**table, state);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        if let Some(text) = state.at_step().as_ref().and_then(absence) {
            return canvas.placeholder(area, &text);
        }
        let Some(table) = self.table.latest() else { return };
        let (theme, width) = (canvas.theme, name_width(table.longest_name.max(10) + 2, area.width));
        let columns = [
            Column::left("  NODE", width),
            Column::right("Evicts", 7),
            Column::right("Priority", 9),
            Column::right("PDBs", 5),
            Column::rest(""),
        ];
        self.cursor
            .grid
            .draw(canvas, area, &columns, table.rows(), |row| table.cells(row, width, theme));
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.page.latest().cloned()
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        vec![(Action::Fixes, "fixes"), (Action::StepForward, "step"), (Action::EditPod, "edit pod")]
    }

    fn height(&self) -> usize {
        self.table.latest().map_or(usize::MAX, |table| table.rows() + 1)
    }
}
