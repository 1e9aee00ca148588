//! Moves along the timeline, and opens a pod's history.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{
    action::Action,
    app::App,
    command::{Command, MenuItem, Purpose},
    state::State,
    theme::Tone,
    worker::{ByAddress, Lane},
};
use crate::{
    explain::{Happening, PodHistory},
    model::{Key, Pod, Time},
    source::timeline::{Timeline, When, clock},
};

/// A key moves by the shortest of these that crosses the timeline in at most `MOST_STRIDES`.
const STRIDE_SECONDS: [i64; 9] = [1, 5, 10, 30, 60, 300, 900, 3600, 21_600];
const MOST_STRIDES: i64 = 60;

fn timeline(state: &State) -> Result<&Timeline, String> {
    state.source.timeline.as_ref().ok_or_else(|| match state.source.is_loading() {
        true => "The cluster has not loaded yet.".to_owned(),
        false => {
            "Only a live cluster and a recording have a past. `whynode record FILE` makes one."
                .to_owned()
        }
    })
}

/// `None` if the action is not about time.
pub fn act(state: &State, action: Action) -> Option<Command> {
    let command = match action {
        Action::Earlier | Action::Later | Action::ChangeBack | Action::ChangeForward => {
            step(state, action)
        }
        Action::GoToTime => timeline(state).map(|it| {
            let help = format!(
                "Such as 03:10, -10m, +10m, start or end. The timeline runs {}.",
                clock::span(it.start(), it.end())
            );
            Command::prompt(
                Purpose::Time,
                "Go to",
                &help,
                clock::short(state.source.moment(it), it.end()),
            )
        }),
        Action::History => timeline(state).map(|_| Command::OpenHistory),
        _ => return None,
    };
    Some(command.unwrap_or_else(|problem| Command::Say(Tone::Warning, problem)))
}

fn step(state: &State, action: Action) -> Result<Command, String> {
    let timeline = timeline(state)?;
    let (from, start, end) = (state.source.moment(timeline), timeline.start(), timeline.end());
    let least = end.duration_since(start).as_secs() / MOST_STRIDES;
    let stride = STRIDE_SECONDS.into_iter().find(|&it| it >= least).unwrap_or(least);
    let stride = SignedDuration::from_secs(stride);
    let to = match action {
        Action::Earlier => Ok(from.checked_sub(stride).ok()),
        Action::Later => Ok(from.checked_add(stride).ok()),
        Action::ChangeBack => timeline.change_before(from),
        _ => timeline.between(from, end).next().transpose().map(|it| it.map(|it| it.at)),
    };
    let is_forward = matches!(action, Action::Later | Action::ChangeForward);
    let to = to.map_err(|it| it.to_string())?.unwrap_or(if is_forward { end } else { start });
    let skipped = timeline.gap_at(to).map(|gap| {
        Command::Say(Tone::Warning, format!("Nothing is known {}.", gap.describe(from)))
    });
    Ok(match timeline.nearest(to, is_forward) {
        to if to == end && is_forward && state.source.health().is_some() => {
            Command::ReturnToPresent
        }
        to if to == from && is_forward => Command::say(Tone::Muted, "The timeline ends here."),
        to if to == from => Command::say(Tone::Muted, "The timeline starts here."),
        to => Command::GoToTime(to, None).then(skipped.unwrap_or_default()),
    })
}

pub fn go_to_typed(state: &State, text: &str) -> Result<Command, String> {
    let at = timeline(state)?.resolve(&text.parse::<When>()?).map_err(|it| it.to_string())?;
    Ok(Command::GoToTime(at, None))
}

/// Each entry leads to its moment.
fn history_menu(history: &PodHistory, timeline: &Timeline) -> Command {
    let items = history.entries.iter().map(|entry| {
        let at = match entry.happening {
            Happening::Gone(_) => timeline.nearest(
                entry.at.checked_sub(SignedDuration::from_micros(1)).unwrap_or(entry.at),
                false,
            ),
            _ => timeline.nearest(entry.at, true),
        };
        let label = format!("{}  {}", clock::fine(entry.at, timeline.end()), entry.title());
        let remark = Command::Say(Tone::Plain, format!("{label}. {}", entry.summary()));
        MenuItem::new(
            label,
            entry.summary(),
            Command::GoToTime(at, Some(history.pod.clone())).then(remark),
        )
    });
    Command::menu(format!("History of {}", history.pod), items)
}

impl App {
    pub(super) fn go_to_time(&mut self, at: Time, pod: Option<Key>) {
        let state = &mut self.state;
        (state.source.wanted, state.stepping, self.awaited_pod) = (Some(at), None, pod);
    }

    /// Ends stepping, or else leaves the past. A recording's present is its end.
    pub(super) fn return_to_present(&mut self) {
        let (source, was_stepping) = (&mut self.state.source, self.state.stepping.take().is_some());
        let end = source
            .timeline
            .as_ref()
            .filter(|_| source.health().is_none())
            .map(|it| (it.end(), source.moment(it)));
        match end {
            _ if was_stepping => {}
            Some((end, moment)) if moment != end => self.go_to_time(end, None),
            None if source.wanted.is_some() => (source.wanted, source.past) = (None, None),
            _ => self.say(Tone::Muted, "Nothing is frozen."),
        }
    }

    pub(super) fn open_history(&mut self) {
        match self.state.pod.clone() {
            Some(pod) => self.awaited_history = Some(ByAddress(Arc::new(pod))),
            None => self.say(Tone::Muted, "Select a pod to see its history."),
        }
    }

    pub(super) fn sync_moment(&mut self) {
        let (source, moment) = (&mut self.state.source, &mut self.state.results.moment);
        let (Some(at), Some(timeline)) = (source.wanted, source.timeline.clone()) else {
            return moment.clear();
        };
        let seek = move |at| timeline.data_at(at).map(Arc::new).map_err(|it| it.to_string());
        let is_new = moment.request(&self.worker, Lane::Scenario, at, seek);
        match moment.latest().filter(|_| is_new).map(|it| it.as_ref().clone()) {
            Some(Ok(data)) => source.past = Some(data),
            Some(Err(cause)) => {
                (source.wanted, self.awaited_pod) =
                    (source.past.as_ref().and_then(|it| it.taken), None);
                self.say(Tone::Bad, cause);
            }
            None => {}
        }
    }

    /// Shows the pod that a move was for, once its moment is on screen.
    pub(super) fn sync_arrival(&mut self) {
        let state = &self.state;
        let has_arrived = state.is_current()
            && state.scenario().is_some_and(|it| it.taken == state.source.wanted);
        // A creation time is rounded down to the second.
        let is_yet_to_come = |pod: &Pod| {
            let created = pod.metadata.creation_timestamp.zip(state.source.wanted);
            created.is_some_and(|(created, now)| created.as_second() >= now.as_second())
                && state.scenario().is_some_and(|it| it.cluster.get::<Pod>(&pod.key()).is_none())
        };
        if has_arrived && state.pod.as_deref().is_some_and(is_yet_to_come) {
            (self.state.pod, self.has_picked_pod) = (None, false);
        }
        if let Some(pod) = self.awaited_pod.take_if(|_| has_arrived) {
            self.update(Command::ShowPod(pod));
        }
    }

    /// Looks in a recording for the selected pod's bind, so that it is judged as it was then.
    pub(super) fn sync_recalled_bind(&mut self) -> Option<()> {
        let (state, bind) = (&mut self.state.source, &mut self.state.results.bind);
        let timeline = state.timeline.clone().filter(|_| state.health().is_none())?;
        let baseline = self.state.scenarios.as_ref()?.baseline.clone();
        // One that was last seen waiting, and is gone now, may have been bound in between.
        let is_gone = |pod: &Pod| baseline.cluster.get::<Pod>(&pod.key()).is_none();
        let selected = self.state.pod.as_mut().filter(|it| it.is_placed() || is_gone(it));
        bind.set_subject(selected.as_ref().map(|it| (it.key(), it.metadata.uid.clone())));
        let (selected, now) = (selected?, baseline.taken);
        let pod = selected.clone();
        bind.request(&self.worker, Lane::Pod, (), move |()| {
            PodHistory::of(&timeline, &baseline, &[pod]).ok()?.pop()?.placement().cloned()
        });
        state.recalled = bind.fresh()?.as_ref().clone();
        let bind =
            state.recalled.as_ref().filter(|it| !selected.is_placed() && Some(it.at) <= now)?;
        *selected = Arc::new(selected.placed_on(&bind.node));
        Some(())
    }

    pub(super) fn sync_history(&mut self) -> Option<()> {
        let state = &mut self.state;
        // Its menu must not open over another pod.
        self.awaited_history.take_if(|it| state.pod.as_ref().is_none_or(|pod| !pod.is(it)));
        let Some(request) = self.awaited_history.clone() else {
            state.results.history.cancel();
            return None;
        };
        let (timeline, baseline) =
            (state.source.timeline.clone()?, state.scenarios.as_ref()?.baseline.clone());
        let (own, history) = (timeline.clone(), &mut state.results.history);
        history.request(&self.worker, Lane::Pod, request, move |pod| {
            let found = PodHistory::of(&own, &baseline, std::slice::from_ref(&*pod.0));
            let unknown = || format!("{} is not a pod of the real cluster.", pod.key());
            found.map_err(|it| it.to_string())?.pop().ok_or_else(unknown)
        });
        let history = history.fresh()?.clone();
        self.awaited_history = None;
        match &*history {
            Ok(history) => {
                state.source.recalled = history.placement().cloned();
                self.update(history_menu(history, &timeline));
            }
            Err(cause) => self.say(Tone::Warning, cause),
        }
        Some(())
    }
}
