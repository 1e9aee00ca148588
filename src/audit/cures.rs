//! Fixes for findings. Each is tried by running a what-if again on a fork that has it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    finding::{Cure, Finding, Proof},
    rehearsal::Failure,
    root_cause::RootCause,
};
use crate::{
    advisors::Domain,
    cluster::{Cluster, Controller},
    explain::{Explanation, Question, Scenarios},
    fixes::{Fix, FixStep, scratch_risk},
    framework::{Decisions, Harm, Outcome, RemedyKind},
    model::{
        InclusionPolicy, Key, Kind, Object, Pod, SpreadConstraint, Taint, Text, Toleration,
        TolerationOperator, WhenUnsatisfiable, edit, labels,
        storage::{AccessMode, PersistentVolumeClaim},
        workload::{
            BudgetStatus, CountOrShare, PodDisruptionBudget, StrategyKind, UnhealthyPodEviction,
            Workload, WorkloadSpec,
        },
    },
    scenario::{Batch, NewNodes, NodeChoice, NodeCount, Placing, Replicas, Scenario, WhatIf},
    words,
};

const MOST_FIXES: usize = 3;

impl Finding {
    /// From least to most harmful. It takes up to a few hundred cycles.
    pub fn fixes(&self, scenario: &Scenario) -> Vec<Fix> {
        let mut fixes = match &self.cure {
            Cure::None => Vec::new(),
            Cure::OfPod(owner) => {
                let fixes = of_pod(scenario, &self.proof, owner).into_iter().flatten();
                fixes.filter_map(|fix| self.for_all_pods(fix, scenario)).collect()
            }
            Cure::Budget { budget, covers, drain } => {
                of_budget(scenario, budget, covers, drain).unwrap_or_default()
            }
            Cure::Recreate(owner) => Vec::from_iter(recreate(scenario, owner)),
            Cure::Spread(owner, domain) => Vec::from_iter(spread(scenario, owner, domain)),
            Cure::Tolerate(owner, taint) => Vec::from_iter(tolerate(scenario, owner, taint)),
            Cure::Room { node, like } => room(scenario, node, like).unwrap_or_default(),
        };
        fixes.truncate(MOST_FIXES);
        fixes
    }

    /// One more node lets one pod in. Where many pods move, it takes the fewest that let in all.
    fn for_all_pods(&self, fix: Fix, scenario: &Scenario) -> Option<Fix> {
        let Proof::WhatIf(what_ifs) = &self.proof else { return Some(fix) };
        let moves_many = matches!(what_ifs[0], WhatIf::Drain(_) | WhatIf::RemoveNode(_));
        if !moves_many || self.extent == 1 || fix.kind != RemedyKind::AddNode {
            return Some(fix);
        }
        let RootCause::Room { pool: Some(pool), .. } = &self.cause else {
            return Some(fix.with_risks(["It was tried for one of the pods only.".to_owned()]));
        };
        let grow = WhatIf::AddNode(NewNodes {
            like: NodeChoice::Pool(pool.clone()),
            count: NodeCount::Auto,
        });
        let after = scenario.trying(&[&what_ifs[..], &[grow]].concat(), Placing::Scored).ok()?;
        let tallies = after.what_if.findings.growth?.nodes;
        let tallies = tallies.iter().filter(|it| it.pool.as_deref() == Some(pool.as_str()));
        let count = Some(tallies.clone().map(|it| it.count).sum()).filter(|&it| it > 0)?;
        let places = tallies.map(|it| {
            let zone = it.zone.as_ref().map(|zone| format!(" in {zone}")).unwrap_or_default();
            format!("{}{zone}", words::count(it.count, "node"))
        });
        let step = format!("Grow it by {}, with your provider's tools", words::list(places, 6));
        let summary = format!("Add {} to the pool {pool}", words::count(count, "node"));
        Some(Fix::new(
            summary,
            RemedyKind::AddNode,
            Harm::AddsRoom,
            vec![FixStep::manual(step, None)],
        ))
    }
}

fn of_pod(scenario: &Scenario, proof: &Proof, owner: &Controller) -> Option<Vec<Fix>> {
    let (scenarios, question) = match proof {
        Proof::WhatIf(what_ifs) => {
            let after =
                Arc::new(Scenarios::alone(scenario.trying(what_ifs, Placing::Scored).ok()?));
            let failure = Failure { what_ifs: Vec::new(), after: after.clone() };
            (after, failure.questions().swap_remove(owner)?.0)
        }
        Proof::Target(_) => {
            let cluster = &scenario.cluster;
            let waiting = cluster.pending().find(|pod| cluster.workload_of(pod) == *owner).cloned();
            let mut lacking = scenario.shortfalls(Some(&owner.key.namespace)).into_iter();
            let lacking = lacking.find(|it| it.owner == *owner).map(Question::Workload);
            (Arc::new(Scenarios::alone(scenario.clone())), lacking.or(waiting.map(Question::Pod))?)
        }
    };
    // Room that is made by moving pods today is gone by the time that it is needed.
    let lasts = |fix: &&Fix| matches!(proof, Proof::Target(_)) || fix.kind != RemedyKind::MovePod;
    let explanation = Explanation::of(scenarios, &question);
    Some(explanation.fixes().iter().filter(|it| it.tried).filter(lasts).cloned().collect())
}

/// The moves that let one more such pod onto the node.
fn room(scenario: &Scenario, node: &Text, like: &Key) -> Option<Vec<Fix>> {
    let mut pod = scenario.cluster.get::<Pod>(like)?.unplaced().pinned_to(node);
    pod.metadata.name = format!("{}-next", like.name).into();
    let cycle = scenario.scheduler.run(&scenario.cluster, &Arc::new(pod), &Decisions::default());
    let mut fixes = scenario.fixer().fixes(&cycle);
    fixes.retain(|fix| fix.kind == RemedyKind::MovePod);
    Some(fixes)
}

fn patching(
    scenario: &Scenario,
    summary: String,
    harm: Harm,
    patched: &Object,
    patch: &Value,
) -> Fix {
    let target = Controller::new(patched.kind(), patched.key());
    let step = format!("Patch {target}");
    let steps = scenario.fixer().kubectl().edit(step, &target, Some(patched.meta()), patch);
    let restarts = patch["spec"].get("template").is_some();
    let risk = restarts.then(|| scratch_risk(&scenario.cluster, &target)).flatten();
    Fix::new(summary, RemedyKind::Pod, harm, steps).with_risks(risk)
}

fn with(scenario: &Scenario, object: impl Into<Object>) -> Scenario {
    let mut fork = scenario.clone();
    fork.cluster.put(object);
    fork
}

fn of_budget(
    scenario: &Scenario,
    key: &Key,
    covers: &Controller,
    drain: &[WhatIf],
) -> Option<Vec<Fix>> {
    let budget = PodDisruptionBudget::clone(scenario.cluster.get(key)?);
    let lets_drain = |fork: Scenario| {
        fork.trying(drain, Placing::Scored).is_ok_and(|after| {
            let mut objections = after.what_if.findings.objections.iter();
            !objections.any(|it| it.blocks && it.budget == key.to_string())
        })
    };
    // Without a status, its pods are counted again.
    let recounted = PodDisruptionBudget { status: BudgetStatus::default(), ..budget.clone() };
    let workload = scenario.cluster.workload(covers);
    let replicas = workload.and_then(|it| it.spec.replicas);
    let mut fixes = Vec::new();

    let mut lenient = budget.clone();
    lenient.spec.unhealthy_pod_eviction_policy = UnhealthyPodEviction::AlwaysAllow;
    if lets_drain(with(scenario, lenient.clone())) {
        let summary = "Let pods that are not ready be evicted".to_owned();
        let patch = json!({"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}});
        fixes.push(patching(scenario, summary, Harm::None, &lenient.into(), &patch));
    }
    // Its controller counts against an owner's replicas. Where that count is not whynode's, a trial shows nothing.
    if replicas.is_none() || lets_drain(with(scenario, recounted.clone())) {
        return Some(fixes);
    }
    // Another replica of a StatefulSet means another member, which is for its application to say.
    let can_grow = covers.is(Kind::Deployment) && !has_unshared_data(&scenario.cluster, covers);
    if let Some(more) = replicas.filter(|_| can_grow).and_then(|it| it.checked_add(1)) {
        let replicas = Replicas::Count(usize::try_from(more).ok()?);
        let scale = [WhatIf::Scale { workload: covers.clone(), replicas }];
        let scaled = scenario.trying(&scale, Placing::Scored).ok();
        let scaled = scaled.filter(|it| it.what_if.outcome() == Some(Outcome::Schedulable));
        if scaled.is_some_and(|it| lets_drain(with(&it, recounted.clone()))) {
            let patched = changed(scenario, covers, |spec| spec.replicas = Some(more))?;
            let summary =
                format!("Scale {covers} to {more} replicas, so that the budget can spare one");
            let patch = json!({"spec": {"replicas": more}});
            let risk = (more == 2)
                .then(|| format!("Make sure that two pods of {covers} can run at once."));
            fixes.push(
                patching(scenario, summary, Harm::AddsRoom, &patched, &patch).with_risks(risk),
            );
        }
    }
    let mut looser = recounted;
    (looser.spec.min_available, looser.spec.max_unavailable) = (None, Some(CountOrShare::Count(1)));
    if looser.spec != budget.spec && lets_drain(with(scenario, looser.clone())) {
        let summary = format!("Give the budget {key} maxUnavailable: 1");
        let patch = json!({"spec": {"minAvailable": null, "maxUnavailable": 1}});
        let risk = match replicas {
            Some(1) => format!("A drain then takes the only pod of {covers} down for a while."),
            _ => format!("During a drain, {covers} then runs one pod short."),
        };
        fixes.push(
            patching(scenario, summary, Harm::Weakens, &looser.into(), &patch).with_risks([risk]),
        );
    }
    Some(fixes)
}

/// Whether its pods have a volume that another replica would wait for, corrupt, or find empty.
fn has_unshared_data(cluster: &Cluster, owner: &Controller) -> bool {
    let namespace = &owner.key.namespace;
    let is_shared = |name: &Text| {
        let claim = cluster.get::<PersistentVolumeClaim>(&Key::new(namespace, name));
        let mut modes = claim.into_iter().flat_map(|it| it.spec.access_modes.iter());
        modes.any(|it| matches!(it, AccessMode::ReadWriteMany | AccessMode::ReadOnlyMany))
    };
    let has_data = |pod: &Pod| {
        pod.disk_volumes.iter().any(|it| it.host_path.is_some())
            || pod.spec.volumes.iter().any(|it| match &it.persistent_volume_claim {
                Some(source) => !is_shared(&source.claim_name),
                None => it.ephemeral.is_none() && it.image.is_none(),
            })
    };
    cluster
        .in_namespace::<Pod>(namespace)
        .any(|pod| has_data(pod) && cluster.workload_of(pod) == *owner)
}

fn changed(
    scenario: &Scenario,
    owner: &Controller,
    change: impl FnOnce(&mut WorkloadSpec),
) -> Option<Object> {
    let mut workload = Workload::clone(scenario.cluster.workload(owner)?);
    change(&mut workload.spec);
    match owner.known_kind()? {
        Kind::Deployment => Some(Object::Deployment(workload.into())),
        Kind::StatefulSet => Some(Object::StatefulSet(workload.into())),
        Kind::DaemonSet => Some(Object::DaemonSet(workload.into())),
        _ => None,
    }
}

/// The rollout of the patched workload, if it finishes.
fn rolled_out(scenario: &Scenario, patched: &Object, placing: Placing) -> Option<Batch> {
    let restart = [WhatIf::Restart(Controller::new(patched.kind(), patched.key()))];
    let is_automatic = patched
        .workload()
        .is_some_and(|it| !it.spec.paused && it.spec.strategy.kind != StrategyKind::OnDelete);
    let mut after = with(scenario, patched.clone()).trying(&restart, placing).ok()?;
    after
        .what_if
        .findings
        .batches
        .pop()
        .filter(|it| it.outcome == Outcome::Schedulable && is_automatic)
}

fn recreate(scenario: &Scenario, owner: &Controller) -> Option<Fix> {
    let patched = changed(scenario, owner, |spec| spec.strategy.kind = StrategyKind::Recreate)?;
    // Several replicas would spread over nodes, and still want the one volume.
    rolled_out(scenario, &patched, Placing::Scored).filter(|it| it.nodes.len() == 1)?;
    let patch = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
    let summary = format!("Give {owner} the strategy Recreate");
    let risk = "At every rollout, the old pod stops before the new one starts.".to_owned();
    Some(patching(scenario, summary, Harm::Restarts, &patched, &patch).with_risks([risk]))
}

fn spread(scenario: &Scenario, owner: &Controller, domain: &Domain) -> Option<Fix> {
    let (key, noun) = match domain {
        Domain::Node(_) => (&*labels::HOSTNAME, "nodes"),
        Domain::Zone(_) => (&*labels::ZONE, "zones"),
    };
    let revision = owner.is(Kind::Deployment).then(|| Text::from(labels::REVISIONS[0]));
    let rule = SpreadConstraint {
        max_skew: 1,
        topology_key: key.clone(),
        when_unsatisfiable: WhenUnsatisfiable::DoNotSchedule,
        label_selector: scenario.cluster.workload(owner)?.spec.selector.clone(),
        node_taints_policy: Some(InclusionPolicy::Honor),
        match_label_keys: Vec::from_iter(revision),
        ..SpreadConstraint::default()
    };
    let patch = json!({"spec": {"template": {"spec": {"topologySpreadConstraints": [rule]}}}});
    let patched = changed(scenario, owner, |spec| {
        let rules = &mut spec.template.spec.topology_spread_constraints;
        rules.retain(|own| own.topology_key != *key);
        rules.push(rule);
    })?;
    let batch = rolled_out(scenario, &patched, Placing::Scored)?;
    let used =
        if matches!(domain, Domain::Node(_)) { batch.nodes.len() } else { batch.zones.len() };
    let summary =
        format!("Add a topologySpreadConstraint, which rolls {owner} out over {used} {noun}");
    let risk = format!("A replica then waits while only {noun} that have more replicas have room.");
    (used > 1)
        .then(|| patching(scenario, summary, Harm::Restarts, &patched, &patch).with_risks([risk]))
}

fn tolerate(scenario: &Scenario, owner: &Controller, taint: &Taint) -> Option<Fix> {
    let Taint { key, value, effect } = taint.clone();
    let operator = TolerationOperator::Equal;
    let toleration = Toleration { key, operator, value, effect, toleration_seconds: None };
    let patched = changed(scenario, owner, |spec| {
        edit(&mut spec.template.spec.tolerations, |own| own.push(toleration));
    })?;
    // Each of its pods has one node, so a sample misses nothing.
    rolled_out(scenario, &patched, Placing::Sampled)?;
    let tolerations = &patched.workload()?.spec.template.spec.tolerations;
    let patch = json!({"spec": {"template": {"spec": {"tolerations": tolerations}}}});
    let summary = format!("Have {owner} tolerate {taint}, which rolls out all of its pods");
    let risk = "Make sure that it is wanted on those nodes.".to_owned();
    Some(patching(scenario, summary, Harm::Restarts, &patched, &patch).with_risks([risk]))
}
