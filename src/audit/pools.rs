//! `drain-hangs` for whole pools, whose nodes are replaced one after another.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    drains::{report_failure, with_options},
    finding::{Check, Finding, Proof},
    rehearsal::{Auditor, Ending},
    root_cause::RootCause,
    survey::movable,
};
use crate::{
    advisors::ObjectName,
    cluster::NodeInfo,
    framework::Outcome,
    model::{Key, LabelSelector, Map, Text, labels},
    scenario::{NodeChoice, WhatIf},
};

/// `unproved` are the nodes whose pods may find no other.
pub fn check(auditor: &mut Auditor<'_>, unproved: &[&NodeInfo]) {
    let (cluster, options) = (auditor.cluster, auditor.options);
    let mut pools = BTreeMap::<(Text, Text), Vec<&NodeInfo>>::new();
    for node in cluster.nodes().filter(|_| cluster.nodes().len() > 1) {
        let label = labels::POOLS.iter().find_map(|&key| Some((key, node.labels.find(key)?)));
        if let Some((key, name)) = label {
            pools.entry((name.clone(), key.into())).or_default().push(node);
        }
    }
    pools.retain(|_, nodes| nodes.iter().flat_map(|it| it.pods()).any(|it| options.scope.has(it)));
    // A pod may go to a node that is replaced later, and so move more than once.
    let moves = |nodes: &[&NodeInfo]| 2 * nodes.iter().map(|it| movable(it) + 1).sum::<usize>();
    auditor.begin("pools", pools.len(), pools.values().map(|it| moves(it)).sum(), 1);
    let unproved: HashSet<_> = unproved.iter().map(|it| ObjectName::node(&it.name)).collect();
    let drains = auditor.audit.findings.iter().filter(|it| it.check == Check::DrainHangs);
    let drains = drains.cloned().into_group_map_by(|it| it.object.clone());
    for ((name, key), mut nodes) in pools {
        nodes.sort_by_key(|node| &node.name);
        let object = ObjectName { kind: "Pool".into(), key: Key::global(&name) };
        let action = format!("Replacing the pool {name} with a surge of {}", options.surge);
        let replace = |choice, nodes: &[&NodeInfo]| {
            with_options(
                WhatIf::Replace { nodes: choice, surge: options.surge },
                nodes.iter().copied(),
            )
        };
        let selector = LabelSelector::from(Map::from_iter([(key, name.clone())]));
        let whole = replace(NodeChoice::Selector(selector), &nodes);
        let own = nodes.iter().filter_map(|it| drains.get(&ObjectName::node(&it.name)));
        let own = own.flatten().collect_vec().into_iter();
        // A new node does nothing for a drain that a budget or kubectl holds up.
        let blocked = own.clone().find(|it| {
            use RootCause::{Budget, NoController, NodeName, SeveralBudgets, Unreachable};
            matches!(
                it.cause,
                Budget(_) | SeveralBudgets(_) | NoController | Unreachable(_) | NodeName(_)
            )
        });
        let stops_at = |blocked: &Finding, what_ifs: &[WhatIf]| Finding {
            object: object.clone(),
            summary: format!("{action} would not finish. {}", blocked.summary),
            proof: Proof::WhatIf(what_ifs.to_vec()),
            extent: 0,
            ..blocked.clone()
        };
        if let Some(blocked) = blocked {
            auditor.audit.findings.push(stops_at(blocked, &whole));
            continue;
        }
        let tries = if auditor.affords(moves(&nodes)) {
            vec![(whole.clone(), moves(&nodes))]
        } else {
            // A node's pods that have other nodes to go to still have them once a node is added.
            nodes.retain(|node| {
                let name = ObjectName::node(&node.name);
                drains.contains_key(&name) || options.surge == 0 && unproved.contains(&name)
            });
            let alone = |node: &NodeInfo| replace(NodeChoice::Name(node.name.clone()), &[node]);
            nodes.iter().map(|node| (alone(node), movable(node))).collect()
        };
        for (what_ifs, pods) in tries {
            match auditor.rehearse(what_ifs, pods) {
                Ending::Fine => continue,
                Ending::Unknown(why) => {
                    auditor.audit.leave_unjudged(Check::DrainHangs, object.clone(), &why)
                }
                Ending::Fails(failure) => {
                    let mut stranded = auditor.stranded(&failure);
                    // With no pod left waiting, it stopped at one that was not made again.
                    let is_unmade = failure.after.edited.what_if.outcome()
                        == Some(Outcome::Unschedulable)
                        && failure.questions().is_empty();
                    let unmade = own.clone().find(|it| {
                        is_unmade
                            && matches!(
                                it.cause,
                                RootCause::Advised { .. } | RootCause::NotReady(_)
                            )
                    });
                    auditor.audit.findings.extend(unmade.map(|it| stops_at(it, &failure.what_ifs)));
                    // The cause that a workload has on its own node names the fault best.
                    for it in &mut stranded {
                        let is_same = |known: &&Finding| known.cure.is_for(&it.owner);
                        it.cause =
                            own.clone().find(is_same).map_or(&it.cause, |it| &it.cause).clone();
                    }
                    report_failure(auditor, &object, &action, &failure, stranded);
                }
            }
            break;
        }
    }
}
