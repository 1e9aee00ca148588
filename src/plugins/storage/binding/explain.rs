//! VolumeBinding as a filter, with the chain from claim to volume to node in words.

use itertools::Itertools;

use super::{
    bound::Bound,
    claims::{Claims, Delayed},
    fate::Fate,
    plan::Plan,
    remedies,
};
use crate::{
    cluster::NodeInfo,
    framework::{Code, Evidence, Filter, Remedy, Status},
    model::storage::{CsiStorageCapacity, PersistentVolume, SELECTED_NODE, StorageClass},
    plugins::storage::mount::{describe_label, describe_reach, describe_request},
    words,
};

const VOLUMES_SHOWN: usize = 5;
const VOLUMES_IN_A_SENTENCE: usize = 3;

impl Filter for Claims<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        self.plan(node).status(self.cx.release())
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let plan = self.plan(node);
        if plan.status(self.cx.release()).code() == Code::Error {
            return None;
        }
        let mut evidence = Evidence::new(match (plan.stranded, plan.unmet()) {
            (Some(bound), _) => {
                format!("Claim {} {}.", bound.claim.metadata.name, chain(bound, node))
            }
            (None, Some((delayed, fate))) => self.sentence(delayed, fate, node),
            (None, None) => format!("Every claim has, or can get, a volume on {}.", node.name),
        });
        for bound in &self.bound {
            let text = format!("{} {}", bound.claim.metadata.name, chain(bound, node));
            evidence.rule(bound.reaches(node), "Claim", text);
            if bound.translated_on(node).is_some() {
                evidence.note(
                    "This node hands the disk to its CSI driver, whose zone label then counts.",
                );
            }
        }
        for &(delayed, fate) in &plan.fates {
            let text =
                format!("{} {}", delayed.claim.metadata.name, self.clause(delayed, fate, node));
            evidence.rule(fate.is_met(), "Claim", text);
            if !fate.is_met() && !matches!(fate, Fate::SelectedElsewhere) {
                passed_over(delayed, &plan, node, &mut evidence);
            }
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        let plan = self.plan(node);
        match plan.unmet().filter(|_| plan.stranded.is_none()) {
            Some((Delayed { provisioner, .. }, Fate::NoCapacity)) => {
                let room = provisioner.roomiest(node).and_then(CsiStorageCapacity::limit);
                let [room, size] =
                    [room, provisioner.checked_size].map(|it| it.unwrap_or_default().units());
                1.0 - room as f64 / size.max(1) as f64
            }
            Some((delayed, Fate::NoProvisioner))
                if delayed.supply.near_misses(node).next().is_some() =>
            {
                0.5
            }
            _ => 1.0,
        }
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first()?;
        let plan = self.plan(nearest);
        if plan.stranded.is_some_and(|bound| bound.fault_on(nearest).is_none()) {
            let sentence = |bound: &Bound<'_>| {
                let (claim, volume) = (&bound.claim.metadata.name, &bound.claim.spec.volume_name);
                Some(format!(
                    "Claim {claim} is bound to volume {volume}, which needs {}: {}.",
                    bound.affinity_on(nearest)?,
                    describe_reach(self.cx, |node| bound.reaches(node))
                ))
            };
            let mut sentences = self.stranding(nodes).into_iter().map(sentence);
            let first = sentences.next()??;
            return Some(std::iter::once(first).chain(sentences.flatten().take(2)).join(" "));
        }
        let (delayed, fate) = plan.unmet()?;
        let need = need(delayed);
        match fate {
            Fate::NoProvisioner => Some(self.no_volume(delayed, nodes)),
            Fate::NoCapacity if nodes.len() > 1 => Some(format!(
                "{need}, which none of the {} nodes has room for. Closest: {}.",
                nodes.len(),
                shortage(delayed, nearest)
            )),
            _ => None,
        }
    }

    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first()?;
        let claims = self.stranding(nodes);
        let is_whole_cause = claims.iter().all(|it| it.fault_on(nearest).is_none())
            && (self.delayed.is_empty()
                || nodes.iter().all(|node| claims.iter().any(|it| !it.reaches(node))));
        let tie = |bound: &Bound<'_>| {
            let term = bound.affinity_on(nearest)?.node_selector_terms.iter().exactly_one().ok()?;
            let (key, values) = term.match_expressions.iter().exactly_one().ok()?.anchor()?;
            let (kind, place) = (key.rsplit('/').next()?, values.iter().join(" or "));
            // The fault may be in the key, as where a driver has not labelled its nodes.
            Some(match self.cx.cluster.nodes().any(|node| bound.reaches(node)) {
                true => format!("to the {kind} {place}"),
                false => format!("to {key}={place}, which no node has"),
            })
        };
        let name = |bound: &Bound<'_>| bound.claim.metadata.name.clone();
        match *claims.as_slice() {
            _ if !is_whole_cause => None,
            [only] => Some(format!("Claim {} is tied {}.", name(only), tie(only)?)),
            [a, b] => {
                Some(format!("Claim {} is tied {}, but {} {}.", name(a), tie(a)?, name(b), tie(b)?))
            }
            _ => None,
        }
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let plan = self.plan(node);
        let remedy = plan.unmet().and_then(|(delayed, _)| {
            let volumes = delayed.supply.near_misses(node);
            remedies::unpin(self.cx, delayed.claim)
                .or_else(|| remedies::suit(self.cx, delayed.claim, volumes))
        });
        Vec::from_iter(remedy)
    }
}

impl<'a> Claims<'a> {
    /// The claims that it takes to rule out `nodes`, that of the first node first.
    fn stranding(&self, nodes: &[&NodeInfo]) -> Vec<&Bound<'a>> {
        let mut found: Vec<&Bound<'a>> = Vec::new();
        for node in nodes {
            if found.len() < self.bound.len() && found.iter().all(|it| it.reaches(node)) {
                found.extend(self.bound.iter().find(|it| !it.reaches(node)));
            }
        }
        found
    }

    fn sentence(&self, delayed: &Delayed<'_>, fate: Fate<'_>, node: &NodeInfo) -> String {
        match fate {
            Fate::NoProvisioner => self.no_volume(delayed, &[node]),
            _ => format!(
                "Claim {} {}.",
                delayed.claim.metadata.name,
                self.clause(delayed, fate, node)
            ),
        }
    }

    /// What becomes of the claim on the node, to follow its name.
    fn clause(&self, delayed: &Delayed<'_>, fate: Fate<'_>, node: &NodeInfo) -> String {
        let (request, class) = (describe_request(delayed.claim), delayed.provisioner.class);
        let by = &class.provisioner;
        match fate {
            Fate::Takes(volume) => {
                format!(
                    "needs {request}, and takes volume {} ({})",
                    volume.metadata.name,
                    volume.capacity()
                )
            }
            Fate::Provisioned(None) => format!("needs {request}, which {by} would provision"),
            Fate::Provisioned(Some(capacity)) => {
                format!(
                    "needs {request}, which {by} would provision: {} {}",
                    node.name,
                    room(capacity)
                )
            }
            Fate::SelectedElsewhere => {
                let selected = delayed.claim.selected_node().unwrap_or_default();
                let state = match self.cx.cluster.node_id(&selected.into()) {
                    Some(_) => "so no other node will do",
                    None => "a node that no longer exists",
                };
                format!("has no volume yet and is annotated {SELECTED_NODE}={selected}, {state}")
            }
            Fate::NoProvisioner => {
                format!("needs {request}, which has no provisioner and no suitable volume here")
            }
            Fate::OutsideTopologies => format!(
                "needs {request}, which allows only {}, and {} {}",
                allowed_topologies(class),
                node.name,
                topology_of(class, node)
            ),
            Fate::NoCapacity => format!("needs {request}, and {}", shortage(delayed, node)),
        }
    }

    /// Why a claim of a class without a provisioner finds nothing on any of `nodes`.
    fn no_volume(&self, delayed: &Delayed<'_>, nodes: &[&NodeInfo]) -> String {
        let (need, supply) = (need(delayed), &delayed.supply);
        let place = match nodes {
            [only] => only.name.to_string(),
            _ => format!("those {} nodes", nodes.len()),
        };
        if let Some(volume) = supply.reserved {
            return format!("{need}, and the volume reserved for it is {}.", self.located(volume));
        }
        let misses =
            nodes.iter().flat_map(|node| supply.near_misses(node).take(VOLUMES_IN_A_SENTENCE));
        let misses = misses.unique_by(|volume| &volume.metadata.name).take(VOLUMES_IN_A_SENTENCE);
        let misses =
            misses.map(|it| format!("{} {}", it.metadata.name, supply.why_not(it))).join("; ");
        let why = if misses.is_empty() {
            format!("which has no provisioner, and no free volume is left for it on {place}")
        } else {
            format!("and no volume on {place} suits it: {misses}")
        };
        let is_here = |volume: &PersistentVolume| {
            nodes.first().is_some_and(|node| supply.on(node).any(|it| std::ptr::eq(it, volume)))
        };
        let elsewhere = supply.anywhere().min_by_key(|it| it.capacity()).filter(|it| !is_here(it));
        let elsewhere =
            elsewhere.map(|volume| format!(" One that would is {}.", self.located(volume)));
        format!("{need}, {why}.{}", elsewhere.unwrap_or_default())
    }

    /// `pv-1, on node-1`.
    fn located(&self, volume: &PersistentVolume) -> String {
        let name = &volume.metadata.name;
        let Some(affinity) = volume.required_affinity() else { return name.to_string() };
        let matcher = affinity.matcher();
        let there = self.cx.cluster.nodes().filter(|node| matcher.matches(None, &node.labels));
        match words::list(there.map(|node| &node.name).sorted(), 2).as_str() {
            "" => format!("{name}, which needs {affinity}, where no node is"),
            nodes => format!("{name}, on {nodes}"),
        }
    }
}

fn need(delayed: &Delayed<'_>) -> String {
    format!("Claim {} needs {}", delayed.claim.metadata.name, describe_request(delayed.claim))
}

/// From a bound claim to the node, to follow the claim's name.
fn chain(bound: &Bound<'_>, node: &NodeInfo) -> String {
    let end = match (bound.volume, bound.affinity_on(node)) {
        (None, _) => "which does not exist".to_owned(),
        (Some(_), None) => "which any node can reach".to_owned(),
        (Some(_), Some(affinity)) if bound.reaches(node) => format!("which needs {affinity}"),
        (Some(_), Some(affinity)) => {
            let misses =
                affinity.node_selector_terms.iter().flat_map(|it| it.misses(None, &node.labels));
            let labels = misses.map(|(rule, value)| describe_label(&rule.key, value)).unique();
            match words::list(labels, 2).as_str() {
                "" => format!("whose node affinity ({affinity}) matches no node"),
                labels => format!("which needs {affinity}, and {} {labels}", node.name),
            }
        }
    };
    format!("is bound to volume {}, {end}", bound.claim.spec.volume_name)
}

fn passed_over(
    delayed: &Delayed<'_>,
    plan: &Plan<'_, '_>,
    node: &NodeInfo,
    evidence: &mut Evidence,
) {
    let supply = &delayed.supply;
    let taken = supply.on(node).filter(|volume| plan.takes(volume));
    let taken = taken.map(|volume| (volume, "goes to another claim of this pod".to_owned()));
    let unsuitable = supply.near_misses(node).map(|volume| (volume, supply.why_not(volume)));
    for (volume, cause) in taken.chain(unsuitable).take(VOLUMES_SHOWN) {
        evidence.rule(false, "Volume", format!("{} {cause}", volume.metadata.name));
    }
    let elsewhere = supply.anywhere().count() - supply.on(node).count();
    if elsewhere > 0 {
        evidence.fact(
            "Elsewhere",
            format!("{} out of this node's reach", words::count(elsewhere, "suitable volume")),
        );
    }
    for capacity in delayed.provisioner.capacities_of(node).take(VOLUMES_SHOWN) {
        let text = format!("{} {}", capacity.metadata.key(), room(capacity));
        evidence.rule(delayed.provisioner.fits(capacity), "Capacity", text);
    }
}

fn shortage(delayed: &Delayed<'_>, node: &NodeInfo) -> String {
    match delayed.provisioner.roomiest(node) {
        Some(capacity) => format!("{} {}", node.name, room(capacity)),
        None => format!("{} has no CSIStorageCapacity of that class", node.name),
    }
}

/// To follow the name of a node or a capacity.
fn room(capacity: &CsiStorageCapacity) -> String {
    match (capacity.capacity, capacity.maximum_volume_size) {
        (Some(free), Some(most)) => format!("has {free} free and caps a volume at {most}"),
        (None, Some(most)) => format!("caps a volume at {most}"),
        (Some(free), None) => format!("has {free} free"),
        (None, None) => "reports no free storage".to_owned(),
    }
}

fn allowed_topologies(class: &StorageClass) -> String {
    let mut terms = class.allowed_topologies.iter().map(|term| {
        let rules = term.match_label_expressions.iter();
        rules
            .map(|rule| format!("{} in ({})", rule.key, rule.values.iter().format(",")))
            .join(" and ")
    });
    terms.join(" or ")
}

fn topology_of(class: &StorageClass, node: &NodeInfo) -> String {
    let rules = class.allowed_topologies.iter().flat_map(|term| &term.match_label_expressions);
    let keys = rules.map(|rule| &rule.key).unique();
    words::list(keys.map(|key| describe_label(key, node.labels.get(key))), 2)
}
