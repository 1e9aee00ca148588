//! Pods that exist and need a node: those of drained or lost nodes, and those that are pending.

use std::sync::Arc;

use foldhash::HashSet;

use super::{batch::Batch, dry_run::DryRun};
use crate::{
    cluster::Cluster,
    controlplane::{
        admission::quota,
        drain::{NoReplacement, replacement},
        renew_claims,
    },
    framework::Outcome,
    model::{Key, Pod},
    words,
};

pub(super) struct Displaced {
    /// Those that have no node yet. A replacement has the name of the pod that it replaces.
    pub waiting: Vec<Arc<Pod>>,
    pub unreplaced: Vec<(Key, NoReplacement)>,
    pub batch: Batch,
}

impl Displaced {
    pub fn pending(waiting: Vec<Arc<Pod>>) -> Self {
        let batch = Batch::new("pending pods".into(), Some(waiting.len()));
        Self { waiting, unreplaced: Vec::new(), batch }
    }

    /// Deletes the `pods`, and makes their replacements. `before` is the cluster that has them all.
    pub fn replacing(
        source: String,
        pods: &[Arc<Pod>],
        accepts_bare: bool,
        before: &Cluster,
        run: &mut DryRun<'_>,
    ) -> Self {
        for pod in pods {
            quota::release(&mut run.cluster, pod);
            run.cluster.evict(&pod.key());
        }
        let (mut waiting, mut unreplaced) = (Vec::new(), Vec::new());
        for old in pods.iter().filter(|pod| !pod.metadata.is_terminating()) {
            match replacement(before, &mut run.cluster, old) {
                Ok(mut pod) => {
                    renew_claims(&mut run.cluster, &mut pod, &mut run.claims);
                    waiting.push(Arc::new(pod));
                }
                Err(cause) => unreplaced.push((old.key(), cause)),
            }
        }
        let is_accepted = |it: &NoReplacement| accepts_bare && *it == NoReplacement::NoController;
        let lost = unreplaced.iter().filter(|(_, it)| !is_accepted(it)).count();
        let mut batch = Batch::new(source, Some(waiting.len() + lost));
        if lost > 0 {
            batch.record(Outcome::Unschedulable);
        }
        Self { waiting, unreplaced, batch }
    }

    /// Tries each pod that has no node yet, and says whether any found one.
    pub fn advance(&mut self, run: &mut DryRun<'_>) -> bool {
        let (before, scheduler) = (self.waiting.len(), run.scheduler);
        let mut failed_shapes = HashSet::default();
        let tried = crate::progress::count("pods", before);
        self.waiting.retain(|pod| {
            tried.add(1);
            let shape = scheduler.filter_shape(&run.cluster, pod);
            let is_placed = !failed_shapes.contains(&shape) && run.place(pod, &mut self.batch);
            failed_shapes.extend((!is_placed).then_some(shape));
            !is_placed
        });
        self.waiting.len() < before
    }

    /// For pods that no drain waits for. `place` follows the word "fit".
    pub fn finish(mut self, place: &str, run: &mut DryRun<'_>) -> Batch {
        run.leave_pending(&self.waiting, &mut self.batch);
        let remarks = self.remarks(true, "could start only on the lost node, which nodeName names");
        self.batch.summarize(None, place, run.new_nodes_of(&self.batch), remarks);
        self.batch
    }

    /// On the pods that do not run again. `of_named` is said of those whose template names the node.
    pub fn remarks(&self, names_bare: bool, of_named: &str) -> Vec<String> {
        const MOST: usize = 3;
        let stranded = (!self.batch.stranded.is_empty()).then(|| {
            let is_unknown = self.batch.outcome == Outcome::Unknown;
            let fate = if is_unknown { "could not be judged" } else { "would be stranded" };
            format!("{} {fate}.", self.batch.stranded.len())
        });
        let mut by_cause = Vec::<(&NoReplacement, Vec<&Key>)>::new();
        for (pod, cause) in &self.unreplaced {
            match by_cause.iter().position(|(known, _)| *known == cause) {
                Some(index) => by_cause[index].1.push(pod),
                None if by_cause.len() < MOST => by_cause.push((cause, vec![pod])),
                None => {}
            }
        }
        let remarks = by_cause.into_iter().filter_map(|(cause, pods)| {
            let pods = words::list(pods, MOST);
            Some(match cause {
                NoReplacement::NoController if !names_bare => return None,
                NoReplacement::NoController => format!("No controller would re-create {pods}."),
                NoReplacement::ReturnsToNode => format!("{pods} {of_named}."),
                NoReplacement::WaitsFor(earlier) => {
                    format!("{pods} would not be re-created until {earlier} is ready.")
                }
                NoReplacement::Refused(refusal) => {
                    format!("The API server would refuse to re-create {pods}: {refusal}.")
                }
            })
        });
        stranded.into_iter().chain(remarks).collect()
    }
}
