//! An answer as a few lines of Markdown, to paste into a chat, a ticket or a pull request.

use std::{fmt, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    audit::Audit,
    explain::{Brief, Explanation, Question, Scenarios, Subjects, Title},
    fixes::Fix,
    insight::{Group, Triage, Verdict},
    model::{CaveatCode, Time},
    scenario::{Findings, Scenario},
    source::timeline::clock,
    words::{self, printable},
};

/// Above this many groups of pods, each root cause gets one line.
const FEW_GROUPS: usize = 3;

/// Paragraphs, each a bold line and its items.
#[derive(Default)]
pub struct Markdown {
    lines: Vec<String>,
}

impl fmt::Display for Markdown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}

impl Markdown {
    pub fn explain(
        &mut self,
        scenarios: &Arc<Scenarios>,
        subjects: &Subjects,
        top: usize,
    ) -> Verdict {
        let scenario = &scenarios.edited;
        self.findings(scenario);
        for it in subjects.nodes.iter().chain(&subjects.overviews) {
            self.head(scenario, it.verdict, &it.object.to_string(), &it.summary);
            let stays = it.scale_down.iter().map(|it| &it.summary);
            stays.chain(&it.details).take(4).for_each(|it| self.item(it));
        }
        for it in &subjects.pools {
            self.head(scenario, it.verdict, &format!("Pool {}", it.pool), &it.summary);
            it.details.iter().take(4).for_each(|it| self.item(it));
        }
        let groups =
            Triage::of(scenario.context(), subjects.pods.iter().cloned(), &subjects.workloads)
                .groups;
        let explain = |group| {
            Explanation::of(scenarios.clone(), &subjects.at_its_bind(Question::about(group)))
        };
        let mut verdicts = groups.iter().map(|it| it.verdict).collect_vec();
        if groups.len() <= FEW_GROUPS {
            for group in &groups {
                let it = explain(group);
                let fix = it.wants_fix().then(|| it.fixes().first()).flatten();
                self.pod(&it, Some(group), fix, scenario.taken);
                verdicts.push(it.assessment.verdict);
            }
        } else {
            // The triage runs no cycle for a placed pod.
            let placed = groups.par_iter().filter(|it| it.pods[0].is_placed());
            verdicts.par_extend(placed.map(|it| explain(it).assessment.verdict));
            self.root_causes(scenario, &groups, Verdict::worst(verdicts.iter().copied()), top);
        }
        let verdict = subjects.verdict(scenario, verdicts);
        if self.lines.is_empty() {
            let text = if verdict == Verdict::Ok {
                "No pod waits"
            } else {
                "Cannot tell whether a pod waits"
            };
            self.head(scenario, verdict, text, "");
            subjects.caveats.iter().for_each(|it| self.item(&it.text));
        }
        verdict
    }

    /// At most five lines: who and since when, what, why, the fix, and its command.
    pub fn pod(
        &mut self,
        it: &Explanation,
        group: Option<&Group>,
        fix: Option<&Fix>,
        now: Option<Time>,
    ) {
        let (Title { name, standing, since }, brief) = (it.title(group), it.brief());
        let age =
            since.zip(now).map(|(since, now)| words::age(now.as_second() - since.as_second()));
        let age = age.map(|age| format!(" ({age})")).unwrap_or_default();
        let since = since.map(|it| format!("Waiting since {}{age}.", clock::full(it)));
        let name = standing.iter().fold(name, |name, standing| format!("{name} · {standing}"));
        self.head(&it.scenarios.edited, it.assessment.verdict, &name, &since.unwrap_or_default());
        self.item(&brief.what);
        self.item(&brief.why.iter().chain(brief.doubts.first()).join(" "));
        if it.wants_fix() {
            let risk = fix.and_then(|it| it.risk.clone());
            self.item(&std::iter::once(Brief::advice(fix)).chain(risk).join(" "));
        }
        // A part of a fix could do harm, so a command is given only if it is the whole.
        if let Some([step]) = fix.map(|it| it.steps.as_slice())
            && let Some(command) = step.command.as_ref().filter(|it| it.lines().count() == 1)
        {
            self.lines.push(format!("- {}", code(&printable(command.trim_end()))));
        }
    }

    /// What the what-ifs came to.
    pub fn findings(&mut self, scenario: &Scenario) {
        let Findings { batches, objections, growth, with_autoscale, .. } =
            &scenario.what_if.findings;
        let Some(worst) = batches.iter().map(|it| it.outcome).min() else { return };
        self.head(scenario, worst.into(), "What-if", "");
        for batch in batches {
            self.item(&batch.summary);
            batch.stopped_by.iter().for_each(|it| self.item(it));
        }
        self.item(&objections.iter().filter(|it| it.blocks).map(|it| &it.summary).join(" "));
        growth.iter().for_each(|it| self.item(&it.summary));
        with_autoscale.iter().for_each(|it| self.item(&it.summary));
    }

    pub fn audit(&mut self, audit: &Audit, scenario: &Scenario, top: usize) {
        self.head(scenario, audit.verdict(), "Audit", &audit.summary());
        for group in audit.groups().take(top) {
            let objects = group.iter().map(|it| format!("{} ({})", it.object, it.check));
            let cause = group[0].cause.to_string();
            self.item(&format!("{}: {}.", cause.trim_end_matches('.'), words::list(objects, 3)));
        }
        self.more(audit.groups().count(), top);
        audit.unjudged.iter().for_each(|it| self.item(&format!("Not judged: {}", it.summary())));
    }

    fn root_causes(&mut self, scenario: &Scenario, groups: &[Group], verdict: Verdict, top: usize) {
        let pods = words::count(groups.iter().map(Group::size).sum(), "pod");
        self.head(scenario, verdict, &format!("{pods}, by cause"), "");
        let mut causes = IndexMap::<_, IndexMap<_, usize>>::new();
        for group in groups {
            let workload = (group.pods[0].namespace(), group.name());
            *causes.entry(&group.heading).or_default().entry(workload).or_default() += group.size();
        }
        for (heading, workloads) in causes.iter().take(top) {
            let names = workloads
                .iter()
                .map(|((namespace, name), pods)| format!("{namespace}/{name} ×{pods}"));
            self.item(&format!("{heading}: {}", words::list(names, 3)));
        }
        self.more(causes.len(), top);
    }

    fn more(&mut self, causes: usize, top: usize) {
        if causes > top {
            self.item(&format!("And {}.", words::count(causes - top, "more cause")));
        }
    }

    /// A pasted answer has lost its screen, so it says itself if it is not about the real cluster.
    fn head(&mut self, scenario: &Scenario, verdict: Verdict, title: &str, rest: &str) {
        let mark = match verdict {
            Verdict::Ok => "✓",
            Verdict::Unknown => "?",
            Verdict::Stuck => "✗",
        };
        let is_grave = |code| {
            matches!(code, CaveatCode::Demo | CaveatCode::Recording | CaveatCode::SchedulerSilent)
        };
        let caveats = scenario.caveats.iter().filter(|it| is_grave(it.code));
        let flags = Some(scenario.hypothetical.join(" ")).filter(|it| !it.is_empty());
        let flags = flags.map(|it| format!("Hypothetical: {}", code(&printable(&it))));
        let rest = std::iter::once(rest).chain(caveats.map(|it| it.text.as_str())).join(" ");
        let rest = Some(prose(&rest)).filter(|it| !it.is_empty()).into_iter().chain(flags);
        self.lines.extend((!self.lines.is_empty()).then(String::new));
        self.lines
            .push(std::iter::once(format!("{mark} **{}**", prose(title))).chain(rest).join(" "));
    }

    fn item(&mut self, text: &str) {
        self.lines.extend((!text.is_empty()).then(|| format!("- {}", prose(text))));
    }
}

/// Puts into a code span each word that a chat or a forge could take for markup, a link or a
/// mention. Backslashes would not do: they show in Slack, and do not stop GitHub's mentions.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let start = word.len() - word.trim_start_matches('(').len();
        let core = word[start..].trim_end_matches([')', ',', '.', ';', ':', '?']);
        let is_number = core.starts_with(|c: char| c.is_ascii_digit())
            && core.chars().all(|c| c.is_ascii_digit() || ".,:".contains(c));
        let is_word = !core.starts_with('-')
            && core.chars().all(|c| c.is_alphanumeric() || "-'%×·".contains(c));
        match is_number || is_word {
            true => word.to_owned(),
            false => format!("{}{}{}", &word[..start], code(core), &word[start + core.len()..]),
        }
    };
    printable(text).split_whitespace().map(word).join(" ")
}

/// The fence is longer than any run of backticks inside.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_the_cluster_stays_text() {
        for (text, shown) in [
            ("It's 1,000.5 cpu (96%), on node-1.", "It's 1,000.5 cpu (96%), on node-1."),
            ("Was 200m meant?", "Was 200m meant?"),
            ("(shop/web), a=b: www.example.com.", "(`shop/web`), `a=b`: `www.example.com`."),
            ("@here #12 **a** <b> :tada:", "`@here` `#12` `**a**` `<b>` `:tada`:"),
            ("[a](http://b) ``c`", "`[a](http://b`) ``` ``c` ```"),
            ("a\n# b\x1b", r"`a\n#` `b\u{1b}`"),
        ] {
            assert_eq!(prose(text), shown);
        }
    }
}
