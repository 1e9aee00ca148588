//! The checks in their order.

use itertools::Itertools;

use super::{
    daemons, domains, drains, evictions, losses,
    outcome::{Audit, Unjudged},
    pools,
    rehearsal::{AuditOptions, Auditor},
    rollouts,
    survey::Survey,
};
use crate::{
    advisors::ObjectName,
    cluster::Cluster,
    controlplane::eviction::lacks_budgets,
    model::{Caveat, CaveatCode, Kind, Pod},
    scenario::Scenario,
    words,
};

/// Without all of these, a pod that seems safe may not be.
const NEEDED: [Kind; 11] = [
    Kind::Node,
    Kind::Pod,
    Kind::PodDisruptionBudget,
    Kind::ResourceQuota,
    Kind::LimitRange,
    Kind::PriorityClass,
    Kind::RuntimeClass,
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::StatefulSet,
    Kind::DaemonSet,
];

impl Audit {
    pub fn of(scenario: &Scenario, options: &AuditOptions) -> Self {
        let (cluster, scope) = (&scenario.cluster, &options.scope);
        let (placed, waiting): (Vec<_>, Vec<_>) =
            cluster.all::<Pod>().filter(|pod| scope.has(pod)).partition(|pod| pod.is_placed());
        let mut auditor = Auditor::new(scenario, options);
        let survey = Survey::of(scenario, scope);
        let doomed = evictions::check(&mut auditor, &survey);
        let unproved = drains::check(&mut auditor, &survey, &doomed);
        rollouts::check(&mut auditor, &survey, &doomed);
        losses::check(&mut auditor, &survey, &unproved);
        pools::check(&mut auditor, &unproved);
        domains::check(&mut auditor, &survey);
        daemons::check(&mut auditor);

        let mut audit = Self {
            pods: placed.len(),
            workloads: survey.workloads().count(),
            nodes: placed.iter().map(|pod| &pod.node_name).unique().count(),
            waiting: waiting.len(),
            caveats: caveats(cluster, &survey),
            ..auditor.audit
        };
        let void = placed.is_empty().then(|| "The scope holds no running pod.".to_owned());
        let general = void.into_iter().chain(blind_spots(cluster, &survey));
        audit
            .unjudged
            .splice(..0, general.map(|why| Unjudged { check: None, objects: Vec::new(), why }));
        audit.rank();
        audit
    }
}

/// What the data lacks for any all-clear.
fn blind_spots(cluster: &Cluster, survey: &Survey) -> Vec<String> {
    let unread = NEEDED.iter().filter(|&&kind| cluster.gap(kind).is_some());
    let unread = Some(words::list(unread.map(|kind| kind.plural()), NEEDED.len()))
        .filter(|it| !it.is_empty());
    let rolled = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet];
    let absent = survey.workloads().map(|it| it.owner()).filter(|owner| {
        let kind = owner.known_kind().filter(|kind| rolled.contains(kind));
        kind.is_some_and(|kind| cluster.count(kind) == 0 && cluster.gap(kind).is_none())
    });
    let absent = Some(words::list(absent.map(|it| &it.key), 3)).filter(|it| !it.is_empty());
    let lacks_budgets = lacks_budgets(cluster) && cluster.gap(Kind::PodDisruptionBudget).is_none();
    let sentences = [
        unread.map(|kinds| format!("whynode did not get all of the {kinds}.")),
        absent.map(|names| {
            format!("The data lacks the workloads {names}, so their rollouts are unknown.")
        }),
        lacks_budgets
            .then(|| "The dump has no poddisruptionbudgets, so any drain may hang.".to_owned()),
        cluster
            .is_abridged()
            .then(|| "This snapshot is too old to hold readiness and emptyDir volumes.".to_owned()),
    ];
    sentences.into_iter().flatten().collect()
}

fn caveats(cluster: &Cluster, survey: &Survey) -> Vec<Caveat> {
    let unlisted = [Kind::PodDisruptionBudget, Kind::ResourceQuota, Kind::LimitRange];
    // A blind spot is not told twice.
    let is_told = |kind| {
        cluster.gap(kind).is_some() || kind == Kind::PodDisruptionBudget && lacks_budgets(cluster)
    };
    let unlisted = unlisted.into_iter().filter(|&kind| cluster.may_lack(kind) && !is_told(kind));
    let kinds = unlisted.map(|kind| kind.plural()).join(", ");
    let unlisted = (!kinds.is_empty()).then(|| {
        let text = format!(
            "The dump has nothing of these kinds, and cannot show whether the cluster has: {kinds}. \
             Any that exist may stop a drain or a rollout."
        );
        Caveat::new(CaveatCode::PartialDump, text)
    });
    let custom = survey.workloads().map(|it| it.owner()).filter(|it| it.known_kind().is_none());
    let names = words::list(custom.map(ObjectName::of), 3);
    let custom = (!names.is_empty()).then(|| {
        let text = format!("The rollouts of custom workloads are not checked: {names}.");
        Caveat::new(CaveatCode::NotEvaluated, text)
    });
    unlisted.into_iter().chain(custom).collect()
}
