//! The menus and prompts that keys open, with the command behind each item.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    command::{Command, MenuItem, Purpose},
    pages,
    panel::Tab,
    state::State,
    stepping::Move,
    theme::Tone,
};
use crate::{
    cluster::Cluster,
    config::Export,
    explain::gone_pods,
    fixes::Fix,
    framework::{Cycle, Point, WaitAnswer},
    model::{Node, Pod, Text},
    scenario::{Goal, Scenario, WhatIf, has_autoscaler},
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
    let name = format!("whynode-{}.json.gz", state.now.strftime("%Y%m%d-%H%M%S"));
    let help = "It holds the cluster's real names, and nothing hypothetical. `whynode snapshot --redact` replaces them.";
    Command::prompt(Purpose::SnapshotPath, "Save a snapshot as", help, name)
}

pub fn what_if(state: &State, selected: Option<&Arc<Fix>>) -> Command {
    let cycle = state.answer().map(|answer| &answer.cycle);
    let fix = match selected {
        Some(fix) => {
            let command = Command::what_if(WhatIf::Fix(fix.clone()));
            Some(MenuItem::new(format!("Try: {}", fix.summary), "the selected fix", command))
        }
        None => cycle.filter(|cycle| Fix::is_needed(cycle)).map(|_| {
            let note = "one of those that let this pod in";
            MenuItem::new("Try a fix", note, Command::ShowTab(Tab::Fixes))
        }),
    };
    let scale = cycle.filter(|cycle| !cycle.pod.belongs_to_node()).map(|cycle| {
        let workload = cycle.cluster.workload_of(&cycle.pod);
        let (title, help) = (format!("Scale {workload}"), "The number of replicas in all, or max.");
        let prompt = Command::prompt(Purpose::Replicas(workload), &title, help, "max");
        MenuItem::new(title, "how many fit?", prompt)
    });

    let own = state.answer().and_then(|answer| {
        let nearest = answer.diagnosis.ranking.first().map(|&node| answer.cycle.node_name(node));
        answer.node.as_ref().or(nearest)
    });
    let node = state.node.as_ref().or(own).map_or("", Text::as_str);
    let help =
        "A node's name, pool/NAME, or a label selector such as topology.kubernetes.io/zone=a.";
    let drain = Command::prompt(Purpose::NodesToDrain, "Drain", help, node);
    let cordon = Command::prompt(Purpose::NodesToCordon, "Cordon", help, node);
    let lose = Command::prompt(Purpose::NodesToRemove, "Lose", help, node);
    let help_to_add =
        "A node's name, pool/NAME or a label selector, and after a colon how many, or auto.";
    let add =
        Command::prompt(Purpose::NodesToAdd, "Add nodes like", help_to_add, format!("{node}:1"));
    let help = "A file or a folder. Nothing is applied.";
    let apply = Command::prompt(Purpose::ManifestPath, "Apply a manifest", help, "");
    let always = [
        MenuItem::new("Drain nodes", "where do their pods go?", drain),
        MenuItem::new("Cordon nodes", "keep new pods off them", cordon),
        MenuItem::new("Add nodes", "like one that exists", add),
        MenuItem::new("Apply a manifest", "does it fit?", apply),
        MenuItem::new("Lose nodes", "at once, with no eviction", lose),
    ];
    let cluster = cluster(state);
    let pool = cluster.node_named(&node.into()).and_then(|it| it.node.pool());
    let fewest = pool.map(|pool| {
        let prompt =
            Command::prompt(Purpose::NodesToAdd, "Grow", help_to_add, format!("pool/{pool}:auto"));
        MenuItem::new("Grow a pool", "how few nodes place every pod?", prompt)
    });
    let is_off = !state.choices().what_ifs.contains(&WhatIf::Autoscale);
    let autoscale = (is_off && has_autoscaler(&cluster)).then(|| {
        let command = Command::ShowTab(Tab::Fixes).then(Command::what_if(WhatIf::Autoscale));
        MenuItem::new("Autoscale", "add the nodes that the autoscaler would", command)
    });
    let items = fix.into_iter().chain(scale).chain(always).chain(fewest).chain(autoscale);
    Command::menu("What if", items)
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
