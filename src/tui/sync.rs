//! The one place that asks for what is derived from the state, and takes in the results.

use std::{sync::Arc, time::Instant};

use super::{
    answer::AnswerAtStep,
    app::App,
    command::{Command, SnapshotFile},
    derived::{
        audit, comparison, fixes::FixRows, listing::Listing, matrix::Matrix,
        plugin_rows::PluginRows, pod_rows::PodRows, preemption::Preemption, ranking::Ranking,
        table::Table, usage::Usage, usage_rows::UsageRows,
    },
    overlay::{self, Overlay},
    panel::{Panel, Tab},
    premise::Obstacles,
    state::State,
    theme::Tone,
    views::View,
    waiting::{self, Wait},
    widgets::Page,
    worker::{ByAddress, Lane},
};
use crate::{
    advisors::{Shortfall, Stage},
    explain::{Explanation, Question},
    framework::Outcome,
    model::{Pod, Text, Time},
    scenario::{Traced, WhatIf},
    source::{Origin, snapshot},
    words,
};

fn is_scored(at_step: &AnswerAtStep) -> bool {
    !at_step.cycle().scores.nodes.is_empty()
}

fn preempts(at_step: &AnswerAtStep) -> bool {
    Preemption::why_none(at_step).is_none()
}

/// The time, while the screen follows a cluster that keeps changing.
fn live_time(state: &State) -> Option<Time> {
    let is_live = matches!(state.data.as_ref()?.origin, Origin::Live { .. });
    (is_live && state.stepper().is_none()).then_some(state.now)
}

/// The step on screen.
fn step(state: &State) -> Option<(ByAddress<Traced>, usize)> {
    state.stepper().map(|it| (ByAddress::of(it.traced()), it.position()))
}

/// Whether the stepper still runs on the scenario before the one on screen.
fn is_behind(state: &State) -> bool {
    state.stepping.as_ref().zip(state.scenarios.as_ref()).is_some_and(|(it, now)| it.is_behind(now))
}

impl App {
    /// Call it after every event. It costs little where nothing has changed.
    pub fn sync(&mut self) {
        self.alarm = None;
        self.toast.take_if(|(.., until)| *until <= Instant::now());
        self.sync_picker();
        self.sync_moment();
        self.sync_scenarios();
        self.sync_arrival();
        self.sync_history();
        self.sync_stepping();
        self.sync_pod_list();
        self.sync_shortfall();
        self.sync_recalled_bind();
        self.sync_answer();
        self.choose_tab();
        self.drop_stale_results();
        self.sync_fixes();
        if self.sync_view().is_none() {
            self.state.results.page.clear();
        }
        self.sync_meter();
        self.sync_share();
        self.sync_snapshot();
        self.announce_new_nodes();

        let now = Instant::now();
        let alarms =
            [Wait::of(&self.state, self.tab).map(|wait| wait.alarm(now)), self.worker.alarm.take()];
        alarms.into_iter().flatten().for_each(|alarm| self.wake_at(alarm));
        // Evidence that is on its way keeps the focus and its place.
        if self.page().is_none() && waiting::patience(&self.state).is_some() {
            return;
        }
        let title = self.page().map(|page| page.title.clone());
        if title.is_none() && self.focus == Panel::Evidence {
            self.focus = Panel::View;
        }
        if title != self.last_page_title {
            self.last_page_title = title;
            *self.geometry.viewport(Panel::Evidence, self.tab) = Default::default();
        }
    }

    pub(super) fn wake_at(&mut self, instant: Instant) {
        self.alarm = Some(self.alarm.map_or(instant, |alarm| alarm.min(instant)));
    }

    fn sync_picker(&mut self) {
        let matches = &mut self.state.results.matches;
        let Some(Overlay::Picker(picker)) = &mut self.overlay else { return matches.clear() };
        let (items, query) = (picker.menu.items.clone(), picker.field.text().trim().to_owned());
        matches.request(&self.worker, Lane::Urgent, query, move |it| overlay::rank(&it, &items));
        if let Some(command) = matches.fresh().and_then(|matches| picker.take_pick(matches)) {
            self.update(Command::CloseOverlay.then(command));
            self.wake_at(Instant::now());
        }
    }

    fn sync_stepping(&mut self) {
        let (state, now) = (&mut self.state, Instant::now());
        let moved = &mut state.results.moved;
        let (Some(stepping), Some(scenarios)) = (&mut state.stepping, &state.scenarios) else {
            return moved.clear();
        };
        let next_step = stepping.play(now);
        if let Some(task) = stepping.task(scenarios) {
            moved.request(&self.worker, Lane::Urgent, task, |task| task.run());
            if let Some(moved) = moved.fresh().cloned() {
                stepping.finish(&moved);
                state.stepping.take_if(|it| it.stepper.is_none());
                moved.remark.into_iter().for_each(|remark| self.say(Tone::Muted, remark));
                // More moves may be waiting.
                self.wake_at(now);
            }
        }
        next_step.into_iter().for_each(|instant| self.wake_at(instant));
    }

    fn sync_pod_list(&mut self) -> Option<()> {
        let state = &mut self.state;
        let (scenario, is_current) = (state.scenario()?.clone(), state.is_current());
        let (key, listing) =
            ((ByAddress::of(&scenario), state.scope.clone()), &mut state.results.listing);
        if self.last_scope.replace(state.scope.clone()).as_ref() != Some(&state.scope) {
            listing.clear();
        }
        listing.outdate_unless(Obstacles(state.premise.clone()?, scenario.scheduler.clone()));
        let is_new = listing
            .request(&self.worker, Lane::Cluster, key, |(it, scope)| Listing::of(&it, &scope));
        if is_new && !self.has_picked_pod {
            (state.pod, self.has_picked_pod) = (None, is_current && listing.fresh().is_some());
        }
        let listing = ByAddress::of(listing.latest()?);
        let shown = state.shown_pod().cloned();
        let now = state.data_time();
        let key = (
            listing,
            self.views.pods.folds.clone(),
            (shown.as_ref().map(|pod| pod.key()), now.as_second() / 60),
        );
        state.results.pod_rows.compute(key, |(listing, folds, _)| {
            let (source, scope) = (&state.source, &state.scope);
            PodRows::of(listing.0.clone(), folds, shown, source, &scenario.cluster, scope, now)
        });
        let command = self.views.pods.follow(state);
        self.update(command);
        Some(())
    }

    /// Follows the selected owner through the listings, and lets go once it lacks no pod.
    fn sync_shortfall(&mut self) {
        let state = &mut self.state;
        let is_selected =
            |it: &&Arc<Shortfall>| state.pod.as_ref().is_some_and(|pod| pod.is(&it.pod));
        let listing = &state.results.listing;
        let groups = listing.latest().into_iter().flat_map(|it| &it.groups);
        let listed = groups.filter_map(|group| group.shortfall.as_ref()).find(is_selected).cloned();
        let known = state.shortfall.as_ref().filter(is_selected).cloned();
        if listed.is_none() && known.is_some() && listing.fresh().is_some() {
            (state.pod, state.shortfall) = (None, None);
            return self.wake_at(Instant::now());
        }
        state.shortfall = listed.or(known);
    }

    fn sync_answer(&mut self) {
        let state = &mut self.state;
        let stepped = state.stepper().map(|stepper| stepper.cycle().clone());
        let (is_behind, answer) = (is_behind(state), &mut state.results.answer);
        let (Some(scenarios), Some(pod)) = (&state.scenarios, &mut state.pod) else {
            self.last_answer = None;
            return answer.clear();
        };
        answer.set_subject((state.premise.clone(), pod.key(), stepped.clone().map(ByAddress)));
        if is_behind {
            return answer.clear();
        }
        if let Some(newer) = scenarios.edited.cluster.get::<Pod>(&pod.key()) {
            *pod = newer.clone();
        }
        let question = match (stepped, state.source.placement_of(pod)) {
            (Some(cycle), _) => Question::Cycle(cycle),
            (None, Some(bind)) if !scenarios.has_what_ifs() => Question::Bind(bind.clone()),
            (None, _) => state
                .shortfall
                .clone()
                .map_or_else(|| Question::Pod(pod.clone()), Question::Workload),
        };
        // The node that ranked first while kinds were still loading must not stay selected.
        let subject = |it: &Arc<Explanation>| (it.cycle.pod.key(), it.cycle.cluster.gaps().count());
        let (key, earlier) = ((ByAddress::of(scenarios), question), self.last_answer.clone());
        let lane = answer.urgent_or(Lane::Scenario);
        let is_new = answer.request(&self.worker, lane, key, move |(it, question)| {
            Explanation::after(earlier.as_deref(), it.0, &question)
        });
        if is_new {
            if self.last_answer.as_ref().map(subject) != answer.latest().map(subject) {
                state.node = None;
            }
            self.worker.discard(std::mem::replace(&mut self.last_answer, answer.latest().cloned()));
            // Newer data may have been waiting for it.
            self.wake_at(Instant::now());
        }
    }

    fn choose_tab(&mut self) {
        let Some(cycle) = self.state.answer().map(|answer| &answer.cycle) else { return };
        let last = self.last_outcome.replace((cycle.pod.key(), cycle.outcome()));
        let is_new = last.is_none_or(|(pod, outcome)| {
            let may_switch = self.focus == Panel::Pods
                || self.state.source.wanted.is_some()
                || outcome == Outcome::Unknown;
            pod != cycle.pod.key() || outcome != cycle.outcome() && may_switch
        });
        if is_new && !self.has_picked_tab {
            let mut causes =
                self.state.answer().into_iter().flat_map(|it| &it.assessment.advice.causes);
            let is_advised =
                causes.any(|it| !matches!(it.stage(), Stage::Schedule | Stage::Provision));
            self.tab = match cycle.outcome() {
                // The scheduler's tables do not explain what something else holds up.
                _ if is_advised => Tab::Fixes,
                Outcome::Schedulable => Tab::Scores,
                Outcome::Preempts => Tab::Preempt,
                _ => Tab::Filters,
            };
        }
    }

    /// After a live update a result stays up until its successor comes. It goes at once when its
    /// subject changes, since it would then be read as the answer to something else.
    fn drop_stale_results(&mut self) {
        let (state, tab) = (&mut self.state, self.tab);
        let (at_step, premise, step) = (state.at_step(), state.premise.clone(), step(state));
        let (pod, results) = (state.shown_pod().map(|pod| pod.key()), &mut state.results);
        results.matrix.set_subject((tab, at_step.is_some()));
        results.ranking.set_subject((tab, at_step.as_ref().is_some_and(is_scored)));
        results.preemption.set_subject((tab, at_step.as_ref().is_some_and(preempts)));
        results.steps.set_subject((tab, at_step.is_some()));
        results.usage.outdate_unless((premise.clone(), step.clone()));
        results.usage_rows.set_subject(tab);
        results.scale_down.set_subject((tab, premise.clone(), step.clone()));
        results.queue_diff.set_subject((tab, premise.clone()));
        results.packings.set_subject((tab, premise.clone()));
        let cycle = step.map(|(traced, _)| traced);
        if results.fixes.set_subject((pod, premise, cycle)) {
            self.views.fixes = Default::default();
        }
        if std::mem::replace(&mut self.last_tab, tab) != tab {
            self.views.plugins.curve = None;
            results.usage.clear();
            results.tried_page.cancel();
            results.fixes.cancel();
            results.audit.cancel();
        }
    }

    /// The verdict names the best fix. Outside the Fixes view, a live update that leaves the
    /// verdict's words as they are starts no new search.
    fn sync_fixes(&mut self) -> Option<()> {
        let (state, is_open) = (&mut self.state, self.tab == Tab::Fixes);
        let answer = state.answer()?.clone();
        let is_named = answer.wants_fix() && state.is_loaded && state.stepping.is_none();
        if is_open || is_named || self.is_sharing {
            let key = (answer.diagnosis.summary.clone(), is_open.then(|| ByAddress::of(&answer)));
            state
                .results
                .fixes
                .request(&self.worker, Lane::Pod, key, move |_| FixRows::of(&answer));
        }
        Some(())
    }

    /// Returns `None` if the open view has no table, and so no evidence.
    fn sync_view(&mut self) -> Option<()> {
        // Following the cursor may unfold its row, which takes a second table.
        for _ in 0..2 {
            self.request_table()?;
            let command = self.views.get_mut(Panel::View, self.tab).follow(&self.state);
            self.update(command);
        }
        let (view, state) = (self.views.get_mut(Panel::View, self.tab), &mut self.state);
        let key = (ByAddress(view.table(state)?), *view.cursor());
        let (answer, choices) = (state.answer().map(ByAddress::of), state.premise.clone()?.choices);
        let (premise, pod) = (state.premise.clone(), state.shown_pod().map(|pod| pod.key()));
        let (live_time, step, results) = (live_time(state), step(state), &mut state.results);
        let is_outdated = results.usage.is_outdated();
        results.page.set_subject((
            self.tab,
            premise.clone(),
            pod,
            step.clone(),
            key.1,
            is_outdated,
        ));
        match self.tab {
            // These pages cost nothing, and what is copied from them must match the cursor.
            Tab::Fixes | Tab::WhatIf => {
                _ = results.page.compute(key, |(table, cursor)| table.page(*cursor))
            }
            Tab::Plugins => {
                let diff = results.queue_diff.latest().map(ByAddress::of);
                results.page.compute((key, answer, diff), |((table, cursor), answer, diff)| {
                    let cycle = answer.as_ref().and_then(|it| it.diff.as_ref());
                    comparison::add_to(table.page(*cursor), cycle, diff.as_deref(), &choices.edits)
                });
            }
            // These try a node's or a pool's pods elsewhere, which must not hold up a key.
            Tab::Nodes => {
                let (rows, cursor) = (results.usage_rows.latest()?.clone(), key.1);
                let (key, slow) = ((ByAddress::of(&rows), cursor), &mut results.tried_page);
                slow.set_subject((rows.subject(cursor), premise, step, is_outdated));
                let version = rows.usage.version(live_time);
                slow.request(&self.worker, Lane::Pod, version, move |_| rows.tried_page(cursor));
                let key = (key, slow.latest().map(ByAddress::of));
                results.page.request(&self.worker, Lane::Urgent, key, |((it, at), tried)| {
                    tried.map_or_else(|| it.page(at), |it| Page::clone(&it))
                });
            }
            Tab::Audit => {
                let fixes = results.audit.fixes(&self.worker, key.1.row);
                results.page.compute((key, fixes), |((table, cursor), fixes)| {
                    audit::with_fixes(
                        table.page(*cursor),
                        fixes.as_deref().map_or(&[], Vec::as_slice),
                    )
                });
            }
            _ => _ = results.page.request(&self.worker, Lane::Urgent, key, |(it, at)| it.page(at)),
        }
        Some(())
    }

    /// `None` if the open view has no table. Those that only arrange the answer are made on the spot.
    fn request_table(&mut self) -> Option<()> {
        let (state, views, worker) = (&mut self.state, &mut self.views, &self.worker);
        let (at_step, stepper) = (state.at_step(), state.stepper().cloned());
        let (step, is_behind) = (step(state), is_behind(state));
        let (live_time, results, room) = (live_time(state), &mut state.results, self.geometry.room);
        match self.tab {
            Tab::Filters => {
                let key = (at_step?, views.filters.arrangement(state.node.is_some()), room);
                results.matrix.compute(key, |(at, it, room)| Matrix::of(at.clone(), it, *room));
                Some(())
            }
            Tab::Scores => {
                let at_step = at_step.filter(is_scored)?;
                let key = (at_step, views.scores.arrangement(state.node.is_some()));
                results.ranking.compute(key, |(at, it)| Ranking::of(at.clone(), it));
                Some(())
            }
            Tab::Preempt => {
                let at_step = at_step.filter(preempts)?;
                results.preemption.compute(at_step, |at| Preemption::of(at.clone()));
                Some(())
            }
            Tab::Cycle if stepper.is_some() => (!is_behind).then_some(()),
            Tab::Cycle => {
                let cycle = ByAddress::of(&at_step?.answer.cycle);
                results.steps.compute(cycle, |cycle| Traced::new(cycle.0.clone()));
                Some(())
            }
            Tab::Fixes => {
                at_step?;
                results.fixes.latest().map(drop)
            }
            Tab::WhatIf => {
                let scenario = ByAddress::of(&state.scenarios.as_ref()?.edited);
                results.findings.compute(scenario, |it| FixRows::of_what_ifs(&it.what_if.findings));
                Some(())
            }
            Tab::Plugins => {
                let (scenarios, pod) =
                    (ByAddress::of(state.scenarios.as_ref()?), state.pod.as_deref());
                if scenarios.is_hypothetical() {
                    let (diff, packings) = (&mut results.queue_diff, &mut results.packings);
                    diff.request(worker, Lane::Pod, scenarios.clone(), |it| {
                        comparison::each_alone(&it)
                    });
                    packings.request(worker, Lane::Pod, scenarios.clone(), |it| {
                        comparison::one_by_one(&it)
                    });
                }
                let profile: Option<Text> = pod.map(|pod| pod.spec.scheduler().into());
                let key = (scenarios, views.plugins.is_folded, profile);
                let choices = &state.premise.as_ref()?.choices;
                results.plugin_rows.compute(key, |(scenarios, is_folded, _)| {
                    PluginRows::of(scenarios, choices, pod, *is_folded)
                });
                Some(())
            }
            Tab::Audit => {
                let scenario = &state.scenarios.as_ref().filter(|_| state.is_loaded)?.edited;
                let alarm = results.audit.request(worker, scenario, &state.scope);
                alarm.into_iter().for_each(|instant| self.wake_at(instant));
                self.state.results.audit.rows().map(drop)
            }
            Tab::Nodes => {
                let scenario = ByAddress::of(&state.scenarios.as_ref()?.edited);
                let key = (scenario, step, views.nodes.fullest_by);
                let lane = results.usage.urgent_or(Lane::Pod);
                if !is_behind {
                    results.usage.request(worker, lane, key, |(scenario, _, by)| {
                        let cluster =
                            stepper.map_or_else(|| scenario.cluster.clone(), |it| it.cluster());
                        Usage::of(scenario.0, cluster, by)
                    });
                }
                let usage = ByAddress::of(results.usage.latest()?);
                let (version, own) = (usage.0.version(live_time), usage.0.clone());
                if !results.usage.is_outdated() {
                    results
                        .scale_down
                        .request(worker, Lane::Cluster, version, move |_| own.scale_down());
                }
                let key = (usage, views.nodes.is_open.clone(), room);
                results.usage_rows.compute(key, |(it, is_open, room)| {
                    UsageRows::of(it.0.clone(), is_open, *room)
                });
                Some(())
            }
        }
    }

    fn sync_meter(&mut self) {
        let state = &mut self.state;
        // No real scheduler has seen the demo.
        let is_real = state.data.as_ref().is_some_and(|data| data.origin != Origin::Demo);
        let is_wanted = is_real && state.is_current() && state.source.wanted.is_none();
        let Some(key) = state.scenarios.clone().filter(|_| is_wanted).map(ByAddress) else {
            return;
        };
        let (checker, now, meter) =
            (state.source.checker.clone(), state.now, &mut state.results.meter);
        meter.request(&self.worker, Lane::Cluster, key, move |it| checker.check(&it.baseline, now));
    }

    fn sync_snapshot(&mut self) {
        let Some(request) = self.snapshot.clone() else { return };
        let (choices, saved) =
            (self.state.history.baseline().clone(), &mut self.state.results.saved);
        saved.request(&self.worker, Lane::Cluster, request, move |request| {
            let (SnapshotFile { path, redacts }, data) = &*request;
            let (mut data, mut notes) = (choices.for_snapshot(data), Vec::new());
            if *redacts {
                choices.redact(&mut data, &mut notes).map_err(|error| error.to_string())?;
            }
            snapshot::save(path, &data, &choices.wanted()).map_err(|error| error.to_string())?;
            let objects = words::count(data.cluster.objects().count(), "object");
            let how = if *redacts { ", redacted" } else { "" };
            notes.push(format!("Open them with whynode --from {}", path.display()));
            Ok(format!("Saved {objects}{how}. {}", notes.join(" ")))
        });
        if let Some(result) = saved.fresh().map(|it| it.as_ref().clone()) {
            self.snapshot = None;
            self.update(result.map(|report| Command::Say(Tone::Good, report)).into());
        }
    }

    fn announce_new_nodes(&mut self) {
        let what_ifs = &self.state.choices().what_ifs;
        if let Some(scenario) = self.state.scenario().filter(|_| self.state.is_current())
            && std::mem::replace(&mut self.last_what_if_count, what_ifs.len()) < what_ifs.len()
            && matches!(what_ifs.last(), Some(last @ WhatIf::AddNode(_)) if !last.grows())
        {
            let nodes = words::list(&scenario.what_if.findings.new_nodes, 3);
            self.say(Tone::Hypothetical, format!("Added {nodes}."));
        }
    }
}
