//! What-ifs run within an allowance of work, and what their pods ran into.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{
    finding::{Check, Cure, Finding, Proof},
    outcome::Audit,
    root_cause::RootCause,
    survey::is_expendable,
};
use crate::{
    advisors::{ObjectName, ProvisioningOutcome, RESOURCES, is_only_obstacle},
    cluster::{Cluster, Controller},
    explain::{Explanation, Question, Scenarios},
    framework::{Cycle, Outcome},
    insight::Verdict,
    model::{Footprint, Key, Pod},
    progress::{self, Count},
    scenario::{Placing, Scenario, Scope, WhatIf, has_autoscaler},
};

pub const TOO_MUCH_WORK: &str =
    "They were left out to save time. --thorough takes them in, and so may a narrower scope.";

#[derive(Clone, Debug, PartialEq)]
pub struct AuditOptions {
    pub scope: Scope,
    /// How many new nodes the replacement of a pool keeps ahead.
    pub surge: usize,
    /// Whether every what-if is run, however long that takes.
    pub is_thorough: bool,
}

impl AuditOptions {
    pub fn new(scope: Scope) -> Self {
        Self { scope, surge: WhatIf::DEFAULT_SURGE, is_thorough: false }
    }
}

/// An audit under way.
pub struct Auditor<'a> {
    pub scenario: &'a Scenario,
    pub cluster: &'a Cluster,
    pub options: &'a AuditOptions,
    pub audit: Audit,
    pub has_autoscaler: bool,
    /// The what-ifs of the check that has begun.
    rehearsed: Option<Arc<Count>>,
    /// The work that is left, in about microseconds. It is counted, and not timed, so that the same
    /// input gives the same answer.
    allowance: usize,
    placing: Placing,
}

/// How a what-if ended.
pub enum Ending {
    Fine,
    Fails(Failure),
    Unknown(String),
}

pub struct Failure {
    pub what_ifs: Vec<WhatIf>,
    pub after: Arc<Scenarios>,
}

/// A workload's pods that a what-if leaves without a node, or that are not made at all.
#[derive(Clone)]
pub struct Stranded {
    pub owner: Controller,
    pub pod: Key,
    pub count: usize,
    pub cause: RootCause,
    pub why: String,
    /// Whether some node would take them if it had the room.
    pub lacks_room: bool,
    /// False where they get no replacement at all.
    pub is_made: bool,
    pub is_certain: bool,
}

impl<'a> Auditor<'a> {
    pub fn new(scenario: &'a Scenario, options: &'a AuditOptions) -> Self {
        Self {
            scenario,
            cluster: &scenario.cluster,
            options,
            audit: Audit::default(),
            has_autoscaler: has_autoscaler(&scenario.cluster),
            rehearsed: None,
            allowance: 0,
            placing: Placing::Scored,
        }
    }

    /// Begins a check of so many what-ifs, which place `pods` in all. It may use what earlier checks
    /// have left, and `seconds` more.
    pub fn begin(&mut self, topic: &'static str, what_ifs: usize, pods: usize, seconds: usize) {
        // The last check's count would stand in the way of this one.
        self.rehearsed = None;
        self.rehearsed = Some(progress::count(topic, what_ifs));
        self.allowance += seconds * 1_000_000;
        self.placing = if self.affords(pods) { Placing::Scored } else { Placing::Sampled };
    }

    /// Whether so many pods can be placed by whole cycles.
    pub fn affords(&self, pods: usize) -> bool {
        self.options.is_thorough || pods * self.cycle_cost() <= self.allowance
    }

    pub fn is_hurried(&self) -> bool {
        self.placing == Placing::Sampled
    }

    fn cycle_cost(&self) -> usize {
        50 + self.cluster.nodes().len() / 2
    }

    fn spend(&mut self, work: usize) -> bool {
        let left = self.allowance.checked_sub(work);
        self.allowance = left.unwrap_or(self.allowance);
        left.is_some() || self.options.is_thorough
    }

    /// Runs a what-if that places `pods`. In a hurry they are placed on samples of the nodes, and only a
    /// failure is run again as its command would run it.
    pub fn rehearse(&mut self, mut what_ifs: Vec<WhatIf>, pods: usize) -> Ending {
        const SAMPLE_COST: usize = 150;
        self.rehearsed.iter().for_each(|count| count.add(1));
        let (cycle, scenario) = (self.cycle_cost(), self.scenario);
        // A rollout begins by reading its namespace.
        let start = if matches!(what_ifs[0], WhatIf::Restart(_)) { cycle } else { cycle / 10 };
        if self.is_hurried() {
            if !self.spend(start + pods * SAMPLE_COST) {
                return Ending::Unknown(TOO_MUCH_WORK.into());
            }
            let Ok(after) = scenario.trying(&what_ifs, Placing::Sampled) else {
                return Ending::Fine;
            };
            if passes(&after) {
                return Ending::Fine;
            }
            let failed = after.what_if.findings.batches.iter().map(|it| it.stranded.len());
            self.spend((1 + failed.sum::<usize>()) * 3 * cycle);
        }
        if !self.spend(start + pods * cycle) {
            return Ending::Unknown(TOO_MUCH_WORK.into());
        }
        what_ifs.extend(self.has_autoscaler.then_some(WhatIf::Autoscale));
        match scenario.trying(&what_ifs, Placing::Scored) {
            Err(error) => Ending::Unknown(format!("{error}.")),
            Ok(after) if passes(&after) => Ending::Fine,
            Ok(after) => {
                Ending::Fails(Failure { what_ifs, after: Arc::new(Scenarios::alone(after)) })
            }
        }
    }

    /// The workloads in scope that do not get their pods back.
    pub fn stranded(&mut self, failure: &Failure) -> Vec<Stranded> {
        const MOST_IN_A_HURRY: usize = 3;
        let mut questions = failure.questions();
        questions.retain(|_, (it, _)| self.options.scope.has(it.pod()) && !is_expendable(it.pod()));
        questions.truncate(if self.is_hurried() { MOST_IN_A_HURRY } else { usize::MAX });
        let stranded = questions.into_iter().map(|(owner, (question, count))| {
            self.spend(3 * self.cycle_cost());
            let explanation = Explanation::of(failure.after.clone(), &question);
            let (cycle, assessment) = (&explanation.cycle, &explanation.assessment);
            Stranded {
                pod: question.pod().key(),
                count,
                cause: RootCause::of(&explanation, &owner, self.cluster),
                why: why(&explanation),
                lacks_room: lacks_room(cycle),
                is_made: explanation.shortfall.is_none(),
                is_certain: assessment.verdict == Verdict::Stuck
                    && failure.after.edited.what_if.outcome() != Some(Outcome::Unknown)
                    && assessment
                        .advice
                        .provisioning
                        .as_ref()
                        .is_none_or(|it| it.outcome != ProvisioningOutcome::Unknown),
                owner,
            }
        });
        stranded.collect()
    }

    /// A finding, or else something that was not judged. `effect` is a whole sentence.
    pub fn report(
        &mut self,
        check: Check,
        object: ObjectName,
        effect: &str,
        stranded: &Stranded,
        what_ifs: &[WhatIf],
    ) {
        if !stranded.is_certain {
            return self.audit.leave_unjudged(check, object, &stranded.why);
        }
        self.audit.findings.push(Finding {
            check,
            object,
            cause: stranded.cause.clone(),
            summary: format!("{effect} {}", stranded.why),
            extent: stranded.count,
            proof: Proof::WhatIf(what_ifs.to_vec()),
            cure: Cure::OfPod(stranded.owner.clone()),
        });
    }
}

/// That budgets are missing from the data is said once, and not for each drain.
fn passes(after: &Scenario) -> bool {
    after.what_if.findings.batches.iter().all(|batch| match batch.outcome {
        Outcome::Unknown => batch.drain.is_some() && batch.wanted == Some(batch.placed),
        outcome => outcome == Outcome::Schedulable,
    })
}

/// Whether some node would take the pod if other pods left it the room.
fn lacks_room(cycle: &Cycle) -> bool {
    let request = Footprint::of(&cycle.pod, cycle.cluster.release()).request;
    cycle.cluster.nodes().enumerate().any(|(id, node)| {
        is_only_obstacle(cycle, RESOURCES, id)
            && request.iter().all(|(resource, asked)| asked <= node.allocatable.get(&resource))
    })
}

/// Why a pod does not run, and why no node comes for it.
pub fn why(explanation: &Explanation) -> String {
    let (own, advice) = (&explanation.diagnosis.summary, &explanation.assessment.advice);
    let autoscaler =
        advice.provisioning.iter().filter(|it| it.outcome > ProvisioningOutcome::Launches);
    let own = own.strip_prefix("Unschedulable. ").unwrap_or(own);
    itertools::join(std::iter::once(own).chain(autoscaler.map(|it| it.summary.as_str())), " ")
}

impl Failure {
    /// For each workload that is refused or has pods without a node: one of them, and how many.
    pub fn questions(&self) -> IndexMap<Controller, (Question, usize)> {
        let after = &self.after.edited;
        let refused = after.what_if.shortfalls.iter();
        let mut questions: IndexMap<_, _> = refused
            .map(|it| (it.owner.clone(), (Question::Workload(Arc::new(it.clone())), it.missing)))
            .collect();
        for (index, turn) in
            after.what_if.pods.iter().enumerate().filter(|(_, it)| it.node.is_none())
        {
            let first = (Question::WhatIfPod(index, turn.pod.clone()), 0);
            questions.entry(after.cluster.workload_of(&turn.pod)).or_insert(first).1 += 1;
        }
        questions
    }

    /// The pods that got a node by preemption, each with a victim that matters.
    pub fn preemptions(&self) -> impl Iterator<Item = (&Arc<Pod>, Key)> {
        let after = &self.after.edited;
        let preempts = after.what_if.findings.batches.iter().any(|it| !it.preempted.is_empty());
        after.what_if.pods.iter().filter(move |_| preempts).filter_map(|turn| {
            let mut pods = turn.before.node_named(turn.node.as_ref()?)?.pods();
            let is_victim = |pod: &&Pod| {
                (0..turn.pod.priority()).contains(&pod.priority())
                    && !pod.belongs_to_node()
                    && after.cluster.get::<Pod>(&pod.key()).is_none()
            };
            Some((&turn.pod, pods.find(is_victim)?.key()))
        })
    }

    /// Why the what-if could not be judged, if that is how it ended.
    pub fn doubt(&self) -> Option<&str> {
        let mut batches = self.after.edited.what_if.findings.batches.iter();
        let batch = batches.find(|it| it.outcome == Outcome::Unknown)?;
        Some(batch.summary.strip_prefix(&format!("{}: ", batch.source)).unwrap_or(&batch.summary))
    }
}
