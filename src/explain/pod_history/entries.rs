//! A pod's history, with the cause of each failed attempt as it was then.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    difference::Difference,
    let_in,
    placing::{self, Placing, View},
    sightings::{self, Life, Namesake, just_before},
};
use crate::{
    advisors::{AdvisorContext, Cause},
    framework::{Cycle, Decisions, Outcome},
    insight::{Assessment, Diagnosis},
    model::{Key, Pod, Text, Time},
    scenario::Scenario,
    source::{
        Store,
        files::FileError,
        timeline::{LAG, Outage, Placement, Timeline, clock},
    },
    words,
};

pub struct PodHistory {
    pub pod: Key,
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub namesakes: Vec<Namesake>,
}

pub struct Entry {
    /// When it was seen.
    pub at: Time,
    pub happening: Happening,
    /// Set if it happened at some time in this gap.
    pub gap: Option<Outage>,
}

pub struct PastCause {
    pub root: Arc<dyn Cause>,
    /// As the pod's explanation began then.
    pub summary: String,
}

pub enum Happening {
    /// It is older than the timeline. With its node, if it had one by then.
    Found(Option<Text>),
    /// With its node, if it came with one.
    Created(Option<Text>),
    Failed {
        /// `None` where it was not worked out, or the pod fits by the time the failure shows.
        cause: Option<PastCause>,
        /// The scheduler's.
        message: Text,
    },
    LetIn(Difference),
    Placed(Placing),
    /// With the pod that preempted it, if one did.
    Gone(Option<Key>),
}

impl PodHistory {
    /// Those of `pods` that the timeline knows. `baseline` gives the scheduler and the present moment.
    pub fn of(
        timeline: &Timeline,
        baseline: &Scenario,
        pods: &[Arc<Pod>],
    ) -> Result<Vec<Self>, FileError> {
        let lives = sightings::lives(timeline, pods)?.into_iter().flatten();
        // In the order of time, each seek starts from the last.
        let lives = lives.enumerate().sorted_by_key(|(_, life)| life.first.0);
        let told =
            lives.map(|(index, life)| Ok((index, Teller { timeline, baseline, life }.tell()?)));
        let told: Vec<_> = told.collect::<Result<_, FileError>>()?;
        Ok(told.into_iter().sorted_by_key(|it| it.0).map(|it| it.1).collect())
    }

    /// A sentence for each other pod of its name. Of many, those that failed and the latest are told.
    pub fn other_lives(&self) -> Vec<String> {
        const MOST: usize = 3;
        let told =
            self.namesakes.iter().k_largest_by_key(MOST, |it| (it.has_failed, it.first_seen));
        let told = told.sorted_by_key(|it| it.first_seen).map(|it| {
            let fate = if it.has_failed { ", and waited for a node" } else { "" };
            let (seen, moment) = (clock::full(it.first_seen), it.moment);
            format!(
                "Another pod named {} was first seen at {seen}{fate}. See it with --at {moment}",
                self.pod
            )
        });
        let rest = self.namesakes.len().saturating_sub(MOST);
        let rest = (rest > 0).then(|| format!("{} had that name.", words::count(rest, "more pod")));
        told.chain(rest).collect()
    }

    /// `None` also where the cycle cannot be reproduced.
    pub fn placement(&self) -> Option<&Arc<Placement>> {
        self.entries.iter().find_map(|entry| match &entry.happening {
            Happening::Placed(placing) if !placing.best.is_empty() => Some(&placing.placement),
            _ => None,
        })
    }
}

struct Teller<'a> {
    timeline: &'a Timeline,
    baseline: &'a Scenario,
    life: Life,
}

impl Teller<'_> {
    fn tell(&self) -> Result<PodHistory, FileError> {
        let (timeline, Life { first: (start, pod), failures, bound, ended, preemptor, namesakes }) =
            (self.timeline, &self.life);
        let (node, is_found) = (pod.node_name.if_set().cloned(), *start == timeline.start());
        let first = if is_found { Happening::Found(node) } else { Happening::Created(node) };
        let mut entries = vec![(*start, first)];
        let mut last_unfit = self.is_unfit_at(*start)?.then_some(*start);
        let judged = self.failures_to_judge();
        for (index, &(at, ref message)) in failures.iter().enumerate() {
            let mut cause = None;
            if judged.contains(&index) && timeline.gap_at(at).is_none() {
                let cycle = self.cycle(&timeline.store_at(at)?).filter(is_unfit);
                cause = cycle.as_ref().and_then(|it| self.cause(it, at));
                last_unfit = cycle.map_or(last_unfit, |_| Some(at));
            }
            entries.push((at, Happening::Failed { cause, message: message.clone() }));
        }

        let mut since = (*start, !is_found);
        let wait_end = bound.or(*ended).map_or(timeline.end(), just_before);
        if let Some(from) = last_unfit.filter(|&it| it < wait_end) {
            let fits = |store: &Store| self.cycle(store).is_some_and(|it| !is_unfit(&it));
            let (last, samples) = (timeline.store_at(wait_end)?, self.cycles());
            let found = match *bound {
                _ if fits(&last) => let_in::find(timeline, (from, wait_end), samples, fits)?,
                Some(bound) => let_in::find_late(timeline, last, bound, samples, fits)?
                    .map(|it| (wait_end, it)),
                None => None,
            };
            if let Some((at, change)) = found {
                self.backdate(&mut entries, at)?;
                entries.push((at, Happening::LetIn(change)));
                since = (at, false);
            }
        }
        if let Some(bound) = *bound {
            let (since, is_new) = (since.0.min(just_before(bound)), since.1 && failures.is_empty());
            let placing =
                placing::find(timeline, &self.baseline.scheduler, pod, (since, bound), is_new)?;
            entries.extend(placing.map(|it| (bound, Happening::Placed(it))));
        }
        entries.extend(ended.map(|at| (at, Happening::Gone(preemptor.clone()))));
        entries.sort_by_key(|it| it.0);
        let entry = |(at, happening)| Entry { at, happening, gap: timeline.gap_at(at).cloned() };
        let entries = entries.into_iter().map(entry).collect();
        Ok(PodHistory { pod: pod.key(), entries, namesakes: namesakes.clone() })
    }

    /// A failure that shows just after the pod was let in is of an attempt from before.
    fn backdate(&self, entries: &mut [(Time, Happening)], let_in: Time) -> Result<(), FileError> {
        for (at, happening) in
            entries.iter_mut().filter(|it| it.0 > let_in && it.0.duration_since(let_in) < LAG)
        {
            if let Happening::Failed { cause, .. } = happening {
                *at = just_before(let_in);
                *cause =
                    self.cycle(&self.timeline.store_at(*at)?).and_then(|it| self.cause(&it, *at));
            }
        }
        Ok(())
    }

    /// How many cycles one search may take.
    fn cycles(&self) -> usize {
        (100_000 / self.baseline.cluster.nodes().len().max(1)).clamp(24, 2000)
    }

    /// In a large cluster: the first, the last, and those nearest to the present moment.
    fn failures_to_judge(&self) -> Vec<usize> {
        let failures = &self.life.failures;
        let present = failures.partition_point(|it| Some(it.0) <= self.baseline.taken);
        let distance = |&it: &usize| it.min(failures.len() - 1 - it).min(it.abs_diff(present));
        (0..failures.len()).k_smallest_by_key(self.cycles(), distance).collect()
    }

    /// `None` unless the pod waits for a node.
    fn cycle(&self, store: &Store) -> Option<Cycle> {
        let pod =
            store.cluster().get::<Pod>(&self.life.first.1.key()).filter(|it| !it.is_placed())?;
        let cluster =
            store.cluster().clone().with_instance_types(self.baseline.cluster.instance_types());
        Some(self.baseline.scheduler.run(&cluster, pod, &Decisions::default()))
    }

    fn is_unfit_at(&self, at: Time) -> Result<bool, FileError> {
        Ok(!self.life.first.1.is_placed()
            && self.cycle(&self.timeline.store_at(at)?).as_ref().is_some_and(is_unfit))
    }

    fn cause(&self, cycle: &Cycle, at: Time) -> Option<PastCause> {
        let cx =
            AdvisorContext { cluster: &cycle.cluster, now: Some(at), ..self.baseline.context() };
        let diagnosis = Diagnosis::of(cycle);
        let assessment = Assessment::of(cx, &cycle.pod, Some(cycle), Some(&diagnosis.funnel));
        let summary = diagnosis.with_assessment(&assessment, cycle, true).summary;
        Some(PastCause { root: assessment.cause?, summary })
    }
}

fn is_unfit(cycle: &Cycle) -> bool {
    !matches!(cycle.outcome(), Outcome::Schedulable | Outcome::Unknown)
}

impl Entry {
    /// A word or two.
    pub fn title(&self) -> &'static str {
        match self.happening {
            Happening::Found(_) => "Already there",
            Happening::Created(_) => "Created",
            Happening::Failed { .. } => "Failed",
            Happening::LetIn(_) => "Let in",
            Happening::Placed(_) => "Placed",
            Happening::Gone(_) => "Gone",
        }
    }

    pub fn summary(&self) -> String {
        let text = match &self.happening {
            Happening::Found(Some(node)) => format!("It was on {node} before the start."),
            Happening::Found(None) => "It had been waiting since before the start.".to_owned(),
            Happening::Created(Some(node)) => format!("It was first seen on {node}."),
            Happening::Created(None) => String::new(),
            Happening::Failed { cause: Some(cause), .. } => cause.summary.clone(),
            Happening::Failed { message, .. } if message.is_empty() => {
                "The scheduler found no node.".to_owned()
            }
            Happening::Failed { message, .. } => format!("The scheduler said: {message}"),
            Happening::LetIn(change) => format!("{}.", change.summary()),
            Happening::Placed(placing) => placed(placing),
            Happening::Gone(Some(pod)) => format!("It was preempted to make room for {pod}."),
            Happening::Gone(None) => "It finished or was deleted.".to_owned(),
        };
        match &self.gap {
            Some(gap) => {
                format!("{text} That was at some time in the gap {}.", gap.describe(self.at))
                    .trim_start()
                    .to_owned()
            }
            None => text,
        }
    }
}

fn placed(Placing { placement, view, best, is_sampled }: &Placing) -> String {
    let node = &placement.node;
    let rank = match best.len() {
        0 => return format!("On {node}. whynode cannot reproduce that cycle."),
        _ if !best.contains(node) => {
            let doubt = match (is_sampled, placement.crowded) {
                (true, _) => " kube-scheduler scores only a sample of the nodes.",
                (_, true) => " The cluster was changing at the time.",
                _ => " Its config probably differs.",
            };
            return format!(
                "On {node}, where whynode ranks {} first.{doubt}",
                words::list(best, 2)
            );
        }
        1 => "which ranked first".to_owned(),
        tied => format!("one of {tied} that tied for first"),
    };
    let condition = match view {
        View::AsSeen => "",
        View::QueueOrder => ", with the binds around it taken in the order of the queue",
        View::Shifted => ", if the scheduler saw the changes around the bind in another order",
    };
    format!("On {node}, {rank}{condition}.")
}
