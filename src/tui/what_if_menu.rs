//! The menu of what-ifs, and its pickers of nodes, pools and zones.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    command::{Command, MenuItem, Purpose},
    derived::places::describe,
    panel::Tab,
    state::State,
};
use crate::{
    cluster::Cluster,
    fixes::Fix,
    model::{Kind, Map, Text, labels},
    scenario::{NodeChoice, WhatIf, has_autoscaler, pool_names},
    words,
};

/// What a picker lists.
#[derive(Clone, Copy)]
enum Offer {
    Zones,
    Pools,
    /// The node in question.
    Own,
    /// The other nodes.
    Nodes,
}

type Verb = fn(NodeChoice) -> WhatIf;

/// `selected` is the fix under the cursor.
pub fn menu(state: &State, selected: Option<&Arc<Fix>>) -> Command {
    use Offer::{Nodes, Own, Pools, Zones};
    let cluster = state.scenario().map(|it| it.cluster.clone()).unwrap_or_default();
    let (answer, run) = (state.answer(), Command::what_if_with_result);
    let own = answer.and_then(|answer| {
        let nearest = answer.diagnosis.ranking.first().map(|&node| answer.cycle.node_name(node));
        answer.node.as_ref().or(nearest)
    });
    let places = Places { cluster, node: state.node.as_ref().or(own).cloned() };
    let has_zones = places.cluster.nodes().any(|it| it.node.zone().is_some());
    let pick = |title, offers, verb: Verb| {
        places.picker(title, offers, Some(verb), move |it| run(verb(it)))
    };
    let add = places.picker("Add nodes like", &[Pools, Own, Nodes], None, |like| {
        let (title, help) = (
            format!("Add to {like}"),
            "How many nodes, or auto for the fewest that place every pod.",
        );
        Command::prompt(Purpose::NodeCount(like), &title, help, "auto")
    });
    let mut items = Vec::new();
    let mut item = |key, label: &str, note: &str, command| {
        items.push((key, MenuItem::new(label, note, command)))
    };

    match selected {
        Some(fix) => {
            item('t', "Try the fix", &fix.summary, Command::what_if(WhatIf::Fix(fix.clone())))
        }
        None if answer.is_some_and(|it| it.wants_fix()) => item(
            't',
            "Try a fix",
            "one of those that let this pod in",
            Command::ShowTab(Tab::Fixes),
        ),
        None => {}
    }
    item(
        'd',
        "Drain a node or a pool",
        "where do its pods go?",
        pick("Drain", &[Own, Pools, Nodes], WhatIf::Drain),
    );
    if has_zones {
        item(
            'z',
            "Drain a zone",
            "where do its pods go?",
            pick("Drain a zone", &[Zones], WhatIf::Drain),
        );
    }
    let all = &[Zones, Own, Pools, Nodes];
    item(
        'l',
        "Lose a zone, pool or node",
        "at once, with no eviction",
        pick("Lose", all, WhatIf::RemoveNode),
    );
    item(
        'c',
        "Cordon nodes",
        "keep new pods off them",
        pick("Cordon", &[Own, Zones, Pools, Nodes], WhatIf::Cordon),
    );
    item('a', "Add nodes", "how few place every pod?", add);
    if !state.choices().what_ifs.contains(&WhatIf::Autoscale) && has_autoscaler(&places.cluster) {
        item('A', "Autoscale", "add the nodes that the autoscaler would", run(WhatIf::Autoscale));
    }
    if let Some(answer) = answer {
        let (pod, workload) =
            (&answer.cycle.pod, answer.cycle.cluster.workload_of(&answer.cycle.pod));
        let name = workload.to_string();
        if !pod.belongs_to_node() {
            let (title, help) = (format!("Scale {name}"), "The number of replicas in all, or max.");
            let prompt = Command::prompt(Purpose::Replicas(workload.clone()), &title, help, "max");
            item('s', "Scale", &format!("how many of {name} fit?"), prompt);
        }
        if [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].iter().any(|&it| workload.is(it))
        {
            item(
                'r',
                "Restart",
                &format!("does a rollout of {name} finish?"),
                run(WhatIf::Restart(workload)),
            );
        }
        if answer.node.is_some() {
            item('e', "Evict this pod", "would it come back?", run(WhatIf::Evict(pod.key())));
        }
    }
    let help = "A file or a folder. Nothing is applied.";
    item(
        'f',
        "Apply a manifest",
        "does it fit?",
        Command::prompt(Purpose::ManifestPath, "Apply a manifest", help, ""),
    );
    Command::key_menu("What if", items)
}

#[derive(Clone)]
struct Places {
    cluster: Cluster,
    /// The node in question, whose pool heads the pools.
    node: Option<Text>,
}

impl Places {
    /// With `verb`, the last item asks for a label selector.
    fn picker(
        &self,
        title: &'static str,
        offers: &'static [Offer],
        verb: Option<Verb>,
        command: impl Fn(NodeChoice) -> Command + Send + 'static,
    ) -> Command {
        let places = self.clone();
        Command::long_menu(title, move || {
            let choices = offers.iter().flat_map(|offer| match offer {
                Offer::Zones => places.zones(),
                Offer::Pools => places.pools(verb.is_none()),
                Offer::Own => places.nodes(true),
                Offer::Nodes => places.nodes(false),
            });
            let items =
                choices.map(|(label, note, choice)| MenuItem::new(label, note, command(choice)));
            let selector = verb.map(|verb| {
                let prompt = Command::prompt(
                    Purpose::Nodes(verb),
                    title,
                    "A label selector, such as tier=spot.",
                    "",
                );
                MenuItem::new("Selector", "type the labels", prompt)
            });
            items.chain(selector).collect()
        })
    }

    fn zones(&self) -> Vec<(String, String, NodeChoice)> {
        let mut zones = BTreeMap::<_, usize>::new();
        for node in self.cluster.nodes() {
            let keys = [&labels::ZONE, &labels::BETA_ZONE].map(|it| Text::clone(it));
            let zone = keys.into_iter().find_map(|key| Some((node.labels.get(&key)?.clone(), key)));
            zone.into_iter().for_each(|it| *zones.entry(it).or_default() += 1);
        }
        let zones = zones.into_iter().map(|((zone, key), nodes)| {
            let selector = Map::from_iter([(key, zone.clone())]).into();
            (format!("zone {zone}"), words::count(nodes, "node"), NodeChoice::Selector(selector))
        });
        zones.collect()
    }

    fn pools(&self, with_empty: bool) -> Vec<(String, String, NodeChoice)> {
        let own = self.node.as_ref().and_then(|it| self.cluster.node_named(it)?.node.pool());
        let names = pool_names(&self.cluster).into_iter().sorted_by_key(|it| Some(it) != own);
        let sizes = self.cluster.nodes().filter_map(|it| it.node.pool()).counts();
        let pools = names.filter(|it| with_empty || sizes.contains_key(it)).map(|name| {
            let note = sizes.get(&name).map(|&it| words::count(it, "node")).unwrap_or_default();
            (format!("pool {name}"), note, NodeChoice::Pool(name))
        });
        pools.collect()
    }

    fn nodes(&self, is_own: bool) -> Vec<(String, String, NodeChoice)> {
        let nodes =
            self.cluster.nodes().filter(|it| (Some(&it.name) == self.node.as_ref()) == is_own);
        let nodes = nodes.sorted_by_key(|it| &it.name);
        nodes
            .map(|it| (it.name.to_string(), describe(it), NodeChoice::Name(it.name.clone())))
            .collect()
    }
}
