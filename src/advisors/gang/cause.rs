//! Why a gang does not start, in words.

use std::sync::Arc;

use super::{group::Gang, placement::Placement};
use crate::{
    advisors::cause::{Basis, Cause, ObjectName, Quote, Stage},
    model::{
        Kind, Quantity, Text, Truth,
        gang::{VolcanoConditionKind, VolcanoPodGroup, VolcanoQueue, VolcanoQueueState},
    },
    words,
};

#[derive(Debug)]
pub struct GangCause {
    pub gang: Gang,
    pub minimum: usize,
    pub state: GangState,
    /// What Volcano has written on its PodGroup.
    pub reported: Option<Text>,
}

#[derive(Debug)]
pub enum GangState {
    /// With the reason why the groups are not known.
    Unread(String),
    NoGroup,
    TooFew {
        present: usize,
        gated: usize,
    },
    Short(Arc<Placement>),
    /// Enough members fit by kube-scheduler's rules.
    Fits,
    /// Volcano has not let the group into its queue. `queue` is `None` if that is not known.
    NotEnqueued {
        group: Arc<VolcanoPodGroup>,
        queue: Option<Arc<VolcanoQueue>>,
        is_missing: bool,
    },
}

/// The message of a Volcano PodGroup, unless it has been scheduled since.
pub fn volcano_message(group: &VolcanoPodGroup) -> Option<Text> {
    let holding = group.status.conditions.iter().filter(|it| it.status == Truth::True);
    let last = holding.max_by_key(|it| it.last_transition_time)?;
    (last.kind == Some(VolcanoConditionKind::Unschedulable)).then(|| last.message.clone())
}

pub fn volcano_queue(group: &VolcanoPodGroup) -> Text {
    group.spec.queue.if_set().cloned().unwrap_or_else(|| "default".into())
}

impl Cause for GangCause {
    fn stage(&self) -> Stage {
        Stage::Queue
    }

    fn code(&self) -> String {
        "gang".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(self.gang.name())
    }

    fn basis(&self) -> Basis {
        match self.state {
            GangState::Unread(_) => Basis::Unknown,
            GangState::Fits | GangState::NotEnqueued { .. } => Basis::Reported,
            _ => Basis::Computed,
        }
    }

    fn topic(&self) -> String {
        match &self.state {
            GangState::Unread(_) | GangState::Fits => "gang".into(),
            GangState::NoGroup => "no group".into(),
            GangState::TooFew { .. } => "too few pods".into(),
            GangState::Short(it) => {
                format!("{} of {} fit", it.placed, self.minimum.max(it.placed + 1))
            }
            GangState::NotEnqueued { .. } => "Volcano queue".into(),
        }
    }

    fn summary(&self) -> String {
        let (Gang { kind, key, .. }, minimum) = (&self.gang, self.minimum);
        let rule = format!(
            "{kind} {key} starts only with {} at once ({})",
            words::count(minimum, "pod"),
            self.gang.minimum_field()
        );
        match &self.state {
            GangState::Unread(why) => format!(
                "It is in the gang of {kind} {key}. Cannot tell whether that can start: {why}."
            ),
            GangState::NoGroup => format!("It waits for its {kind} {key}, which does not exist."),
            GangState::TooFew { present, gated: 0 } => {
                format!("Its gang is too small: {rule}, and has {present}.")
            }
            GangState::TooFew { present, gated } => {
                format!(
                    "Its gang is too small: {rule}, and scheduling gates hold {gated} of the {present} that it has."
                )
            }
            GangState::Short(it) => {
                let culprit = it.stop.as_ref().map_or("", |it| &it.culprit);
                // The filter's sentence would name members as holders, which have no node yet.
                let next = match it.stop.as_ref().and_then(|it| it.lacking.as_ref()) {
                    Some((resource, _)) => {
                        format!("No node has enough {resource} left for the next.")
                    }
                    None => format!("No node takes the next. {culprit}"),
                };
                match it.placed {
                    placed if minimum <= 1 || placed >= minimum => {
                        format!("No node takes the next pod of {kind} {key}. {culprit}")
                    }
                    0 => format!("None of its gang fits, and {rule}. {culprit}"),
                    placed => {
                        format!("Only {placed} of {minimum} fit together, and {rule}. {next}")
                    }
                }
            }
            GangState::Fits if self.reported.is_some() => format!(
                "Volcano does not place {kind} {key}, although the nodes have room for it by kube-scheduler's rules. Volcano's own, such as a queue's share, are not modelled."
            ),
            GangState::Fits => {
                format!("{rule}, and that many fit together by kube-scheduler's rules.")
            }
            GangState::NotEnqueued { group, queue, is_missing } => {
                let why = match queue.as_deref() {
                    None if *is_missing => ", which does not exist".to_owned(),
                    Some(it) if it.status.state != VolcanoQueueState::Open => {
                        format!(", which is {}", it.status.state)
                    }
                    Some(it) => over_capability(group, it).unwrap_or_default(),
                    None => String::new(),
                };
                format!(
                    "Volcano has not let {kind} {key} into its Queue {}{why}.",
                    volcano_queue(group)
                )
            }
        }
    }

    fn headline(&self) -> Option<String> {
        let Gang { kind, key, .. } = &self.gang;
        Some(match &self.state {
            GangState::NoGroup => format!("{kind} {key} does not exist"),
            GangState::TooFew { .. } => format!("{kind} {key} has too few pods"),
            GangState::Short(it) if self.minimum > it.placed.max(1) => {
                format!("{kind} {key} does not fit as a whole")
            }
            GangState::NotEnqueued { group, .. } => {
                format!("Volcano's Queue {} does not let these in", volcano_queue(group))
            }
            _ => return None,
        })
    }

    fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match &self.state {
            GangState::Short(it) => {
                let lacking = it.stop.as_ref().and_then(|it| it.lacking.as_ref());
                if let Some((resource, held)) = lacking.filter(|it| !it.1.is_empty()) {
                    let each = held.iter().map(|(pod, amount)| format!("{pod} ({})", resource.show(*amount)));
                    lines.push(format!("Outside the gang, {resource} on those nodes is held by {}.", words::list(each, 3)));
                }
                if it.running > 0 {
                    lines.push(format!("Members that have a node already, and are counted: {}.", it.running));
                }
                if self.gang.kind == Kind::CoschedulingPodGroup && (it.running + 1..self.minimum).contains(&it.placed) {
                    lines.push("The members that fit hold their nodes until a time-out and then try again, so that room looks idle.".to_owned());
                }
                if it.is_stand_in {
                    lines.push("The members were placed by kube-scheduler's rules. Their own scheduler may have more.".to_owned());
                }
            }
            GangState::NotEnqueued { group, .. } if !group.spec.min_resources.is_empty() => lines.push(format!(
                "Volcano lets it in once the queue and the cluster have room for its minResources, {}. That rule is not modelled.",
                group.spec.min_resources
            )),
            _ => {}
        }
        let reported = self
            .reported
            .as_ref()
            .and_then(Text::if_set)
            .filter(|_| self.basis() == Basis::Computed);
        lines.extend(reported.map(|it| format!("Volcano says: {it}")));
        lines
    }

    fn quote(&self) -> Option<Quote> {
        let message =
            self.reported.as_ref()?.if_set().filter(|_| self.basis() == Basis::Reported)?;
        Some(Quote { by: "Volcano".to_owned(), message: message.to_string() })
    }

    fn keeps_scheduler_fixes(&self) -> bool {
        matches!(self.state, GangState::Short(_))
    }
}

/// The queue's own figures for the first resource of which it has too little left.
fn over_capability(group: &VolcanoPodGroup, queue: &VolcanoQueue) -> Option<String> {
    group.spec.min_resources.iter().find_map(|(resource, &wanted)| {
        let most = *queue.spec.capability.get(resource)?;
        let used = queue.status.allocated.get(resource).copied().unwrap_or(Quantity::ZERO);
        (used + wanted > most).then(|| {
            format!(": it needs {wanted} {resource}, and the queue has allocated {used} of its capability of {most}")
        })
    })
}
