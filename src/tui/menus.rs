//! The menus and prompts that keys open, with the command behind each item.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    command::{Command, MenuItem, Purpose},
    pages,
    state::State,
    stepping::Move,
    theme::Tone,
};
use crate::{
    cluster::Cluster,
    config::Export,
    explain::gone_pods,
    framework::{Cycle, Point, WaitAnswer},
    model::{Node, Pod, Text},
    scenario::{Goal, Scenario},
    source::timeline::clock,
    words,
};

fn cluster(state: &State) -> Cluster {
    state.scenario().map(|scenario| scenario.cluster.clone()).unwrap_or_default()
}

fn node_names(cluster: &Cluster) -> impl Iterator<Item = &Text> {
    cluster.all::<Node>().map(|node| &node.metadata.name)
}

pub fn find(state: &State) -> Command {
    let (cluster, timeline) = (cluster(state), state.source.timeline.clone());
    Command::long_menu("Find a pod or a node", move || {
        let pod =
            |pod: &Pod, note: &str| MenuItem::new(pod.key(), note, Command::ShowPod(pod.key()));
        let nodes =
            node_names(&cluster).map(|it| MenuItem::new(it, "node", Command::ShowNode(it.clone())));
        let placed =
            cluster.all::<Pod>().filter(|it| it.is_placed()).map(|it| pod(it, &it.node_name));
        let gone = timeline.iter().flat_map(|timeline| {
            let gone = gone_pods(timeline, "").unwrap_or_default().into_iter();
            gone.filter(|(key, _)| cluster.get::<Pod>(key).is_none()).map(|(key, at)| {
                let note = format!("gone at {}", clock::short(at, timeline.end()));
                MenuItem::new(&key, note, Command::GoToTime(at, Some(key.clone())))
            })
        });
        cluster
            .pending()
            .map(|it| pod(it, "pending"))
            .chain(nodes)
            .chain(placed)
            .chain(gone)
            .collect()
    })
}

pub fn namespaces(state: &State) -> Command {
    let cluster = cluster(state);
    Command::long_menu("Namespace", move || {
        let waiting = cluster.pending().counts_by(|pod| &pod.metadata.namespace);
        let names = cluster.inhabited_namespaces().chain(waiting.keys().copied()).sorted().dedup();
        let items = names.map(|name| {
            let note =
                waiting.get(name).map(|count| format!("{count} pending")).unwrap_or_default();
            MenuItem::new(name, note, Command::SelectNamespace(Some(name.clone())))
        });
        let note = format!("{} pending", cluster.pending().len());
        let all = MenuItem::new("all namespaces", note, Command::SelectNamespace(None));
        std::iter::once(all).chain(items).collect()
    })
}

pub fn snapshot(state: &State) -> Command {
    if state.source.is_loading() {
        return Command::say(Tone::Warning, "The cluster has not loaded yet.");
    }
    let prompt = |redacts: bool, help| {
        let (time, suffix) =
            (state.now.strftime("%Y%m%d-%H%M%S"), if redacts { "-redacted" } else { "" });
        let name = format!("whynode-{time}{suffix}.json.gz");
        Command::prompt(Purpose::SnapshotPath { redacts }, "Save a snapshot as", help, name)
    };
    let redacted = prompt(true, "Its names are replaced. It holds nothing hypothetical.");
    let whole = prompt(false, "It holds the cluster's real names, and nothing hypothetical.");
    let items = [
        ('r', MenuItem::new("Redacted", "with its names replaced, to share", redacted)),
        ('s', MenuItem::new("As it is", "with the cluster's real names", whole)),
    ];
    Command::key_menu("Save a snapshot", items)
}

/// Offers the edits as a KubeSchedulerConfiguration, or as flags.
pub fn export(state: &State) -> Result<Command, String> {
    let (Some(scenario), choices) = (state.scenario(), state.choices()) else {
        return Ok(Command::None);
    };
    let export = |with_extras| {
        let (config, release) = (&scenario.config, scenario.cluster.release());
        let export = config.export(&choices.registry, release, &choices.edits, with_extras);
        export.map_err(|error| error.to_string())
    };
    let save = |export: &Export| {
        let help = "kube-scheduler reads it with --config, and whynode with --scheduler-config.";
        let purpose = Purpose::ConfigPath(export.clone());
        Command::prompt(purpose, "Save the config as", help, "scheduler-config.yaml")
    };
    let (stock, whole) = (export(false)?, export(true)?);
    let left_out = stock.notices.first().map_or("a KubeSchedulerConfiguration", String::as_str);
    let read = Command::OpenPage(pages::config("KubeSchedulerConfiguration", &stock).into());
    let mut items = vec![
        MenuItem::new("Save the config", left_out, save(&stock)),
        MenuItem::new("Read the config", "and copy it from there", read),
    ];
    if whole.yaml != stock.yaml {
        let warning = whole.notices.last().map_or("", String::as_str);
        items.push(MenuItem::new("Save with every plugin", warning, save(&whole)));
    }
    if !choices.edits.is_empty() {
        let flags = choices.edits.iter().join(" ");
        items.push(MenuItem::new("Copy as flags", flags.clone(), Command::copy(flags)));
    }
    Ok(Command::menu("Export", items))
}

/// Asks which of the tied nodes is drawn at the step at `position`.
pub fn tie(cycle: &Cycle, position: usize) -> Command {
    let items = cycle.best.iter().map(|&node| {
        let name = cycle.node_name(node);
        let pick =
            Command::Step(Move::GoTo(position)).then(Command::Step(Move::Pick(name.clone())));
        MenuItem::new(name, if Some(node) == cycle.chosen { "taken now" } else { "" }, pick)
    });
    let nodes = words::count(cycle.best.len(), "node");
    Command::menu(format!("{nodes} tie. Which one does the scheduler draw?"), items)
}

/// Asks how a wait at Permit ends.
pub fn permit(note: &str) -> Command {
    let answers = [
        (WaitAnswer::Allow, "Allow", "the pod goes on to PreBind"),
        (WaitAnswer::Reject, "Reject", "every Reserve is rolled back"),
        (WaitAnswer::TimeOut, "Time out", "the simulated clock runs to the end"),
    ];
    let item =
        |(answer, label, note)| MenuItem::new(label, note, Command::Step(Move::Answer(answer)));
    Command::menu(format!("Permit {note}"), answers.map(item))
}

pub fn run_until(scenario: Arc<Scenario>) -> Command {
    Command::long_menu("Run until", move || {
        use Point::{Filter, Permit, PreBind, PreEnqueue, PreFilter, Reserve};
        let item =
            |name: &str, note, goal| MenuItem::new(name, note, Command::Step(Move::RunUntil(goal)));
        let points = [Filter, PreEnqueue, PreFilter, Reserve, Permit, PreBind];
        let slots = scenario.scheduler.profiles.iter().cartesian_product(points);
        let names = slots.flat_map(|(it, point)| it.at(point)).map(|slot| slot.name()).unique();
        let plugins =
            names.map(|it| item(it, "rejects a node or the pod", Goal::PluginRejects(it.into())));
        let nodes = node_names(&scenario.cluster);
        plugins
            .chain(nodes.map(|it| item(it, "is dropped", Goal::NodeDropped(it.clone()))))
            .collect()
    })
}
