//! Why a node stays, in words.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::keepers::{fits_nowhere, sentence};
use crate::{
    advisors::{
        AdvisorContext, Autoscaler, Basis, Removal, ScaleDown, ScaleDownOutcome, ScaleDownRules,
        fullness, most_moves, scale_down_rules,
    },
    cluster::NodeInfo,
    model::{Event, Text, Time},
    words,
};

/// This many pods are named for one kind of reason.
const NAMED_PODS: usize = 3;

/// What the cluster's autoscaler makes of a node.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ScaleDownReport {
    pub by: Autoscaler,
    /// The NodePool or the node group.
    pub pool: Option<String>,
    pub outcome: ScaleDownOutcome,
    /// For people; it may be reworded.
    pub summary: String,
    /// What keeps the node, the root cause first.
    pub reasons: Vec<ScaleDownReason>,
    /// What else is worth knowing, such as when the node expires.
    pub details: Vec<String>,
    /// The autoscaler's own last words.
    pub events: Vec<ScaleDownEvent>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ScaleDownReason {
    /// Such as `pod-budget`. A code never changes.
    pub code: &'static str,
    /// The object to look at.
    pub object: Option<String>,
    pub basis: Basis,
    /// For people; it may be reworded.
    pub summary: String,
    #[serde(skip)]
    pub topic: &'static str,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ScaleDownEvent {
    pub reason: String,
    pub message: String,
    #[schemars(with = "Option<String>")]
    pub time: Option<Time>,
}

impl ScaleDownReport {
    /// Everything that keeps the node. `None` in a cluster without an autoscaler.
    pub fn of(cx: AdvisorContext<'_>, node: &NodeInfo) -> Option<Self> {
        let all = scale_down_rules(cx);
        let Some((rules, mut answer)) = screen(&all, node) else {
            return all.first().map(|first| Self::unmanaged(first.by(), &all));
        };
        if matches!(answer.removal, Removal::Open) {
            rules.move_pods(node, &mut answer);
        }
        Some(Self::new(&node.name, &answer))
    }

    /// The first thing that keeps each node, by its name. Pods are tried elsewhere only for the
    /// emptiest nodes that nothing else keeps, and the others of those are left out.
    pub fn survey<'a>(
        cx: AdvisorContext<'_>,
        nodes: impl Iterator<Item = &'a NodeInfo>,
    ) -> Vec<(Text, Self)> {
        let (all, mut moves_left) = (scale_down_rules(cx), most_moves(cx.cluster));
        let nodes = nodes.filter(|_| !all.is_empty());
        let emptiest_first = nodes.sorted_by_cached_key(|&it| (fullness(it), &it.name));
        let surveyed = crate::progress::count("nodes", emptiest_first.len());
        let reports = emptiest_first.filter_map(|node| {
            surveyed.add(1);
            let (rules, mut answer) = screen(&all, node)?;
            if matches!(answer.removal, Removal::Open)
                && answer.outcome() != ScaleDownOutcome::Stays
            {
                moves_left = moves_left.checked_sub(answer.pods.len())?;
                rules.move_pods(node, &mut answer);
            }
            answer.keepers.sort_by_key(|it| it.basis() == Basis::Unknown);
            answer.keepers.truncate(1);
            Some((node.name.clone(), Self::new(&node.name, &answer)))
        });
        reports.collect()
    }

    fn unmanaged(by: Autoscaler, all: &[Box<dyn ScaleDownRules + '_>]) -> Self {
        let names = all.iter().map(|it| it.by()).join(" or ");
        Self {
            by,
            pool: None,
            outcome: ScaleDownOutcome::Unmanaged,
            summary: format!(
                "It is in no pool of {names}, and whynode sees nothing else that removes nodes."
            ),
            reasons: Vec::new(),
            details: Vec::new(),
            events: Vec::new(),
        }
    }

    fn new(node: &Text, answer: &ScaleDown) -> Self {
        let (by, outcome) = (answer.by, answer.outcome());
        let keepers = answer.keepers.iter().sorted_by_key(|it| it.basis() == Basis::Unknown);
        let reasons = keepers.map(|keeper| ScaleDownReason {
            code: keeper.names().0,
            object: keeper.object(node, &answer.pool).map(|it| it.to_string()),
            basis: keeper.basis(),
            summary: sentence(keeper, answer),
            topic: keeper.names().1,
        });
        let reasons = reasons.unique_by(|it| (it.code, it.object.clone())).collect_vec();
        let root = reasons.first().map_or("Its pods were not tried elsewhere.", |it| &it.summary);
        let summary = match outcome {
            ScaleDownOutcome::Stays => format!("{by} keeps it. {root}"),
            ScaleDownOutcome::Leaving if reasons.is_empty() => format!("{by} is removing it."),
            ScaleDownOutcome::Leaving => {
                format!("{by} is removing it, and may have to wait. {root}")
            }
            ScaleDownOutcome::Removable => format!("{by} can remove it. {}", removal(answer)),
            _ => format!("Cannot tell whether {by} removes it. {root}"),
        };
        let is_held = matches!(outcome, ScaleDownOutcome::Stays | ScaleDownOutcome::Unknown);
        let has_way = is_held && !matches!(answer.removal, Removal::Open);
        let delay = answer.delay.filter(|_| outcome == ScaleDownOutcome::Removable);
        let details = [
            has_way.then(|| format!("Nothing else keeps it. {}", removal(answer))),
            answer.is_marked.then(|| format!("{by} has marked it as unneeded.")),
            answer
                .assumes_defaults
                .then(|| format!("The flags of {by} cannot be read, so its defaults are assumed.")),
            delay.map(|it| format!("It goes once it has been unneeded for {}.", words::age(it))),
            answer
                .expires
                .map(|it| format!("It expires at {it:.0}, when {by} starts to drain it.")),
        ];
        let event = |it: &Event| ScaleDownEvent {
            reason: it.reason.to_string(),
            message: it.message.trim().to_owned(),
            time: it.last_seen(),
        };
        Self {
            by,
            pool: Some(answer.pool.to_string()),
            outcome,
            summary,
            reasons,
            details: details.into_iter().flatten().collect(),
            events: answer.events.iter().map(event).collect(),
        }
    }

    /// A few words, for a row of a table.
    pub fn topic(&self) -> String {
        let root = self.reasons.first().map_or("", |it| it.topic);
        match self.outcome {
            ScaleDownOutcome::Stays => format!("stays: {root}"),
            ScaleDownOutcome::Removable => "removable".to_owned(),
            ScaleDownOutcome::Leaving => "leaving".to_owned(),
            ScaleDownOutcome::Unmanaged => "not autoscaled".to_owned(),
            ScaleDownOutcome::Unknown => format!("unsure: {root}"),
        }
    }

    /// What follows the summary: the other reasons, the details and the events.
    pub fn sentences(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (place, (_, alike)) in
            self.reasons.iter().chunk_by(|it| it.code).into_iter().enumerate()
        {
            let alike = alike.collect_vec();
            let named = alike.iter().take(NAMED_PODS).skip(usize::from(place == 0));
            lines.extend(named.map(|it| format!("Also: {}", it.summary)));
            let rest = alike.iter().skip(NAMED_PODS).filter_map(|it| it.object.as_ref());
            let rest = words::list(rest, NAMED_PODS);
            lines.extend((!rest.is_empty()).then(|| format!("The same holds for {rest}.")));
        }
        let events = self.events.iter().map(|event| {
            let time = event.time.map(|time| format!(" at {time:.0}")).unwrap_or_default();
            format!("{} said{time}: {}", self.by, event.message)
        });
        lines.into_iter().chain(self.details.iter().cloned()).chain(events).collect()
    }
}

fn screen<'a>(
    all: &'a [Box<dyn ScaleDownRules + 'a>],
    node: &NodeInfo,
) -> Option<(&'a dyn ScaleDownRules, ScaleDown)> {
    all.iter().find_map(|rules| Some((&**rules, rules.screen(node)?)))
}

fn removal(answer: &ScaleDown) -> String {
    let drift = if answer.has_drifted { "It has drifted from its NodePool. " } else { "" };
    let how = match &answer.removal {
        Removal::Deletion(moves) => {
            let nodes = words::list(moves.iter().map(|it| &it.node).unique(), 3);
            match &moves[..] {
                [] => "No pod on it needs another node.".to_owned(),
                [only] => format!("{} fits on {nodes}.", only.pod),
                _ => format!("Its {} pods fit on {nodes}.", moves.len()),
            }
        }
        Removal::Replacement(need) => {
            let nodes = match answer.has_drifted {
                true => words::count(need.nodes, "new node"),
                false => "a node that is cheaper by the prices given".to_owned(),
            };
            format!("It would be replaced by {nodes}. {}", fits_nowhere(&need.homeless))
        }
        Removal::Open | Removal::UnderWay => String::new(),
    };
    format!("{drift}{how}")
}
