//! The fewest new nodes on which the scheduler places every pod that any can take.
//!
//! An answer must hold with all its nodes there from the start, when the scheduler spreads pods over
//! them, and whichever way its ties fall.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    lower_bound::least_nodes,
    pool::Pool,
    template::{NewNode, Origin, Template},
};
use crate::{
    advisors::karpenter::growth as karpenter, cluster::Cluster, framework::Scheduler, model::Pod,
};

/// In checks of a node, which take about half a microsecond.
const MOST_WORK: usize = 4_000_000;
const MOST_DRAWS: usize = 48;

/// One run of the what-ifs.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// They are added before any pod is placed.
    pub nodes: &'a [Arc<Template>],
    /// Whether more are added for the pods that find none.
    pub grows: bool,
    /// Seeds the ties. With 0 they fall by name.
    pub draw: usize,
}

/// What came of it.
pub struct Trial {
    pub cluster: Cluster,
    pub placed: Vec<Arc<Pod>>,
    pub added: Vec<NewNode>,
    /// How many pods have no node.
    pub missing: usize,
    pub work: usize,
}

impl Trial {
    pub fn nodes(&self) -> Vec<Arc<Template>> {
        let own = self.added.iter().filter(|it| it.origin == Origin::Auto);
        own.map(|it| it.template.clone()).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Fewest {
    pub nodes: Vec<Arc<Template>>,
    /// No fewer will do.
    pub at_least: usize,
    /// The fewest that were seen to hold the pods, in any order of arrival or by luck.
    pub tightest: usize,
    /// Whether a pod was left without a node in some draw, which no further node would mend.
    pub is_fragile: bool,
}

struct Search<'a, E> {
    run: &'a dyn Fn(Setup<'_>) -> Result<Trial, E>,
    work_left: usize,
    draws: usize,
    /// How many pods may be left without a node.
    missing: usize,
    best: Fewest,
}

impl Fewest {
    pub fn find<E>(
        scheduler: &Scheduler,
        pools: &[Pool],
        run: &dyn Fn(Setup<'_>) -> Result<Trial, E>,
    ) -> Result<Self, E> {
        let first = run(Setup { nodes: &[], grows: true, draw: 0 })?;
        let (nodes, cost) = (first.nodes(), first.work.max(1));
        let mut search = Search {
            run,
            work_left: MOST_WORK.saturating_sub(cost),
            draws: (MOST_WORK / 16 / cost).clamp(1, MOST_DRAWS),
            missing: first.missing,
            best: Self { tightest: nodes.len(), nodes, ..Self::default() },
        };
        search.top_up()?;
        let sized = pools.iter().filter(|it| it.karpenter.is_some());
        let larger = sized.map(|it| karpenter::largest(&first.cluster, &it.name)).collect_vec();
        let listed = pools.iter().filter(|it| it.karpenter.is_none()).flat_map(|it| &it.templates);
        let mut kinds = Vec::<Arc<Template>>::new();
        for template in listed.chain(&search.best.nodes) {
            if kinds.iter().all(|it| !it.is_same_kind(template)) {
                kinds.push(template.clone());
            }
        }
        let own = first.added.iter().filter(|it| it.origin == Origin::Auto).cloned().collect_vec();
        let bound =
            |larger| least_nodes(scheduler, &first.cluster, &first.placed, &own, &kinds, larger);
        // The first run showed that some pod needs one.
        let floor = usize::from(!search.best.nodes.is_empty());
        let least = bound(&[]).max(floor);
        search.trim(least)?;
        let least = search.try_all(&kinds, least, cost)?;
        // The search has tried only the sizes that Karpenter chose.
        let at_least = if larger.is_empty() { least } else { bound(&larger).max(floor) };
        let nodes = search.best.nodes.len();
        let tightest = search.best.tightest.min(nodes);
        Ok(Self { at_least: at_least.min(nodes), tightest, ..search.best })
    }
}

impl<E> Search<'_, E> {
    fn trial(&mut self, setup: Setup<'_>) -> Result<Trial, E> {
        let trial = (self.run)(setup)?;
        self.work_left = self.work_left.saturating_sub(trial.work);
        Ok(trial)
    }

    /// Adds nodes until no draw needs another.
    fn top_up(&mut self) -> Result<(), E> {
        let mut draw = 0;
        while draw < self.draws && self.work_left > 0 {
            let nodes = self.best.nodes.clone();
            let trial = self.trial(Setup { nodes: &nodes, grows: true, draw })?;
            if trial.nodes().len() > nodes.len() {
                (self.best.nodes, self.best.is_fragile, draw) = (trial.nodes(), false, 0);
                continue;
            }
            self.best.is_fragile |=
                trial.missing > self.missing || draw > 0 && trial.missing < self.missing;
            self.missing = self.missing.min(trial.missing);
            draw += 1;
        }
        Ok(())
    }

    /// Takes `nodes` for the best answer, if they do in every draw.
    fn holds(&mut self, nodes: Vec<Arc<Template>>) -> Result<bool, E> {
        for draw in 0..self.draws {
            if self.trial(Setup { nodes: &nodes, grows: false, draw })?.missing > self.missing {
                return Ok(false);
            }
            self.best.tightest = self.best.tightest.min(nodes.len());
        }
        (self.best.nodes, self.best.is_fragile) = (nodes, false);
        Ok(true)
    }

    /// Drops one node after another, for as long as the rest will do.
    fn trim(&mut self, least: usize) -> Result<(), E> {
        let mut needed = Vec::<Arc<Template>>::new();
        while self.best.nodes.len() > least && self.work_left > MOST_WORK / 2 {
            let mut nodes = self.best.nodes.clone();
            let is_untried = |it: &Arc<Template>| needed.iter().all(|own| !own.is_same_kind(it));
            let Some(last) = nodes.iter().rposition(is_untried) else { break };
            let dropped = nodes.remove(last);
            if !self.holds(nodes)? {
                needed.push(dropped);
            }
        }
        Ok(())
    }

    /// Tries every smaller answer, the smallest and evenest first, while the work allows. Gives the
    /// size below which none will do.
    fn try_all(&mut self, kinds: &[Arc<Template>], least: usize, cost: usize) -> Result<usize, E> {
        for size in least..self.best.nodes.len() {
            let most = self.work_left / cost;
            let answers = (0..kinds.len()).combinations_with_replacement(size).take(most + 1);
            let mut answers = answers.collect_vec();
            if answers.len() > most {
                return Ok(size);
            }
            answers.sort_by_cached_key(|answer| {
                let counts = answer.iter().dedup_with_count();
                counts
                    .map(|(count, &kind)| count * (count + 2 * kinds[kind].present))
                    .sum::<usize>()
            });
            for answer in answers {
                let nodes = answer.into_iter().map(|kind| kinds[kind].clone()).collect();
                if self.work_left == 0 || self.holds(nodes)? {
                    return Ok(size);
                }
            }
        }
        Ok(self.best.nodes.len())
    }
}
