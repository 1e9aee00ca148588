//! What an audit comes to.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;

use super::finding::{Check, Finding};
use crate::{advisors::ObjectName, insight::Verdict, model::Caveat, words};

#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// The worst root cause first. Those that share one are neighbours.
    pub findings: Vec<Finding>,
    pub unjudged: Vec<Unjudged>,
    /// What it could not check, where nothing suggests a fault.
    pub caveats: Vec<Caveat>,
    /// How many were in question.
    pub pods: usize,
    pub workloads: usize,
    pub nodes: usize,
    /// How many pods in scope have no node now, which is for `explain`.
    pub waiting: usize,
}

/// What was in question, and could not be judged for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unjudged {
    /// `None` where it limits every check.
    pub check: Option<Check>,
    pub objects: Vec<ObjectName>,
    pub why: String,
}

impl Unjudged {
    pub fn summary(&self) -> String {
        match self.check {
            Some(check) => format!("{check}, for {}: {}", words::list(&self.objects, 3), self.why),
            None => self.why.clone(),
        }
    }
}

impl Audit {
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), self.unjudged.is_empty()) {
            (false, _) => Verdict::Stuck,
            (true, false) => Verdict::Unknown,
            (true, true) => Verdict::Ok,
        }
    }

    /// The findings of each root cause. None is empty.
    pub fn groups(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|a, b| a.cause == b.cause)
    }

    pub fn summary(&self) -> String {
        let among = format!(
            "{} of {} on {}",
            words::count(self.pods, "pod"),
            words::count(self.workloads, "workload"),
            words::count(self.nodes, "node")
        );
        match self.verdict() {
            Verdict::Stuck => format!(
                "{} from {}, among {among}.",
                words::count(self.findings.len(), "finding"),
                words::count(self.groups().count(), "root cause")
            ),
            Verdict::Unknown => format!("No finding among {among}, but not everything was judged."),
            Verdict::Ok => format!("No finding among {among}."),
        }
    }

    pub(super) fn leave_unjudged(&mut self, check: Check, object: ObjectName, why: &str) {
        match self.unjudged.iter_mut().rfind(|it| it.check == Some(check) && it.why == why) {
            Some(known) if known.objects.last() == Some(&object) => {}
            Some(known) => known.objects.push(object),
            None => self.unjudged.push(Unjudged {
                check: Some(check),
                objects: vec![object],
                why: why.into(),
            }),
        }
    }

    /// By the worst kind of harm that a cause does, and then by how many pods it does that to.
    pub(super) fn rank(&mut self) {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for finding in self.findings.drain(..).sorted_by_key(|it| (it.rank(), Reverse(it.extent))) {
            groups.entry(finding.cause.clone()).or_default().push(finding);
        }
        let ranked = groups.into_values().sorted_by_cached_key(|group| {
            let worst = group.iter().filter(|it| it.rank() == group[0].rank());
            (group[0].rank(), Reverse(worst.map(|it| it.extent).sum::<usize>()))
        });
        self.findings = ranked.flatten().collect();
    }
}
