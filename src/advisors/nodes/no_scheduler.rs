//! A pod that names a scheduler of which the cluster shows no sign.

use foldhash::HashSet;

use crate::{
    advisors::{
        addons::Addon,
        advisor::AdvisorContext,
        cause::{Cause, ObjectName, Stage},
        repair::{Repair, RepairStep},
    },
    cluster::Cluster,
    framework::{Harm, RemedyKind, Scheduler},
    model::{ConditionKind, Kind, Pod, PodPhase, PodSpec, Shared, Text},
    words,
};

#[derive(Debug)]
pub struct NoScheduler {
    name: Text,
    /// The workload that seems to be that scheduler.
    program: Option<Addon>,
    spec: Shared<PodSpec>,
}

impl NoScheduler {
    pub fn of(cx: AdvisorContext<'_>, pod: &Pod, name: &Text) -> Option<Self> {
        let cluster = cx.cluster;
        let created = pod.metadata.creation_timestamp;
        if created.is_none()
            || cx.is_recent(created)
            || is_handled(pod)
            || *name == PodSpec::DEFAULT_SCHEDULER
            || cluster.gap(Kind::Pod).is_some()
            || !cluster.events_about(Kind::Pod, &pod.metadata).is_empty()
        {
            return None;
        }
        let program = Addon::scheduler(cx, name);
        let is_absent = match &program {
            Some(program) => !program.runs(),
            None => cluster.derived(&[Kind::Pod], || Signs::of(cluster)).rule_out(name),
        };
        is_absent.then(|| Self { name: name.clone(), program, spec: pod.spec.clone() })
    }
}

/// What the pods show of schedulers that are no workload: one outside the cluster, a profile of
/// kube-scheduler, or a static pod.
struct Signs {
    is_running: bool,
    /// Those that have placed or rejected a pod.
    active: HashSet<Text>,
    pod_names: Vec<Text>,
}

impl Signs {
    fn of(cluster: &Cluster) -> Self {
        let pods = || cluster.all::<Pod>();
        let loose =
            pods().filter(|it| it.is_placed() && (it.is_static() || it.name().contains("schedul")));
        Self {
            is_running: pods().any(|it| it.status.phase == PodPhase::Running),
            active: pods()
                .filter(|it| is_handled(it))
                .map(|it| it.spec.scheduler_name.clone())
                .collect(),
            pod_names: loose.map(|it| it.metadata.name.clone()).collect(),
        }
    }

    /// A cluster in which nothing runs shows too little.
    fn rule_out(&self, name: &Text) -> bool {
        self.is_running
            && !self.active.contains(name)
            && !self.pod_names.iter().any(|it| it.starts_with(name.as_str()))
    }
}

fn is_handled(pod: &Pod) -> bool {
    pod.is_placed() || pod.condition(ConditionKind::PodScheduled).is_some()
}

impl Cause for NoScheduler {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "no-scheduler".into()
    }

    fn object(&self) -> Option<ObjectName> {
        self.program.as_ref().map(|it| ObjectName::of(&it.owner))
    }

    fn topic(&self) -> String {
        "no scheduler".into()
    }

    fn headline(&self) -> Option<String> {
        Some(format!("No scheduler answers to the name {}", self.name))
    }

    fn summary(&self) -> String {
        let why = match &self.program {
            Some(program) => program.to_string(),
            None => "No such scheduler seems to exist: no workload is named like it, and it has handled no other pod".into(),
        };
        format!("Its schedulerName is {}, and no scheduler has looked at it. {why}.", self.name)
    }

    fn repairs(&self, _: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let is_slip = words::is_misspelling(&self.name, PodSpec::DEFAULT_SCHEDULER);
        let spec = PodSpec {
            scheduler_name: PodSpec::DEFAULT_SCHEDULER.into(),
            ..PodSpec::clone(&self.spec)
        };
        Vec::from_iter(self.program.is_none().then(|| {
            Repair {
                summary: format!("Set schedulerName to {}", PodSpec::DEFAULT_SCHEDULER),
                kind: RemedyKind::Pod,
                harm: if is_slip { Harm::None } else { Harm::Weakens },
                risk: (!is_slip)
                    .then(|| format!("It loses whatever {} was meant to do for it.", self.name)),
                steps: vec![RepairStep::SetSpec(Shared::new(spec))],
                changes: Vec::new(),
            }
        }))
    }
}
