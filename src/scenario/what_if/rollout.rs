//! A controller's plan carried out: its pods are made and placed one after another.
//!
//! A new pod counts as ready once it has a node, and its volumes can be attached there.

use std::sync::Arc;

use itertools::Itertools;

use super::{batch::Batch, change::Replicas, dry_run::DryRun};
use crate::{
    advisors::Shortfall,
    cluster::Cluster,
    controlplane::{
        admission::{
            Doubt, Refusal,
            quota::{self, Charged},
        },
        attachment::single_node_claims,
        workload::{Obstacle, PodFactory, RolloutPlan, Slot},
    },
    framework::Outcome,
    model::{Key, Kind, Pod},
    words,
};

/// Of a workload's pods that find no node, how many are made.
const MOST_WAITING: usize = 100;
/// Of those that are yet to be made, how many ask for new nodes in one round.
const MOST_EXPECTED: usize = 10_000;

/// A pod that has been made and has no node.
struct Waiting {
    pod: Arc<Pod>,
    /// The outdated pod that stays until this one has a node.
    replaces: Option<Arc<Pod>>,
}

pub(super) struct Rollout {
    factory: PodFactory,
    plan: RolloutPlan,
    waiting: Vec<Waiting>,
    /// The new pods that have a node, each with a claim whose volume attaches to one node.
    attaching: Vec<(Key, Key)>,
    /// The pod that the API server refused last. It is tried again, since a quota may get room.
    refused: Option<(Slot, Refusal)>,
    /// Whether no more pods are made: the API server refuses the workload, or they have been counted.
    is_over: bool,
    /// Whether the rest may be counted without being placed, which leaves their room to others.
    may_count: bool,
    batch: Batch,
}

impl Rollout {
    pub fn start(factory: PodFactory, replicas: Option<Replicas>, run: &mut DryRun<'_>) -> Self {
        let wanted = match replicas {
            Some(Replicas::Max) => None,
            Some(Replicas::Count(count)) => Some(count),
            None => Some(factory.wanted(&run.cluster)),
        };
        let (workload, plan) = (factory.workload(), factory.plan(wanted, &run.cluster));
        let batch =
            Batch::new(format!("{}/{}", workload.key.namespace, factory.title()), plan.wanted);
        let mut rollout = Self {
            factory,
            plan,
            waiting: Vec::new(),
            attaching: Vec::new(),
            refused: None,
            is_over: false,
            may_count: false,
            batch,
        };
        match rollout.factory.refusal().cloned() {
            Some(refusal) => {
                rollout.plan = RolloutPlan::empty(wanted);
                rollout.refuse("it", &refusal, &run.cluster);
            }
            None => rollout.begin(run),
        }
        rollout
    }

    fn begin(&mut self, run: &mut DryRun<'_>) {
        self.factory.store(&mut run.cluster);
        self.plan.surplus.iter().for_each(|pod| remove(pod, run));
        for pod in std::mem::take(&mut self.plan.deleted_first) {
            self.delete(&pod, run);
        }
        for pod in std::mem::take(&mut self.plan.kept) {
            if pod.is_placed() {
                self.batch.count(&run.cluster, &pod.node_name, 1);
                self.batch.kept += 1;
            } else {
                self.waiting.push(Waiting { pod, replaces: None });
            }
        }
    }

    pub fn priority(&self, cluster: &Cluster) -> i32 {
        self.factory.next_pod(cluster).map_or(0, |pod| pod.priority())
    }

    /// For the rollout after which no other needs room.
    pub fn allow_counting(&mut self) {
        self.may_count = self.factory.kind().has_alike_pods();
    }

    /// Whether it takes all the room there is.
    pub fn is_unbounded(&self) -> bool {
        self.batch.wanted.is_none()
    }

    fn wanted(&self) -> usize {
        self.batch.wanted.unwrap_or(usize::MAX)
    }

    /// Goes as far as it can, and says whether that was anywhere.
    pub fn advance(&mut self, run: &mut DryRun<'_>) -> bool {
        let before = (self.batch.placed, self.batch.replaced);
        let made = crate::progress::count("pods", (!self.is_unbounded()).then(|| self.wanted()));
        loop {
            self.retry(run);
            while self.may_create(run)
                && let Some(new) = self.create(run)
            {
                made.add(1);
                let is_unseen = run.is_past_listing() && self.plan.scaled_down.is_empty();
                let rest = self.wanted().saturating_sub(self.batch.placed);
                let may_count =
                    is_unseen && rest > MOST_WAITING && std::mem::take(&mut self.may_count);
                if !(may_count && self.count_rest(&new.pod, rest, run)) {
                    self.place(new, run);
                }
            }
            let held = self.held_volumes(&run.cluster).map(|(pod, ..)| pod).dedup().count();
            let old = &mut self.plan.scaled_down;
            let spare =
                (old.len() + self.batch.placed - held).saturating_sub(self.plan.min_available);
            if spare.min(old.len()) == 0 {
                return before != (self.batch.placed, self.batch.replaced);
            }
            for pod in old.split_off(old.len().saturating_sub(spare)) {
                self.delete(&pod, run);
            }
        }
    }

    /// Counts `pod` and those after it, `rest` in all. Where a quota ends the count, the next pod
    /// is still made, to be refused.
    fn count_rest(&mut self, pod: &Arc<Pod>, rest: usize, run: &mut DryRun<'_>) -> bool {
        let room = quota::room(&run.cluster, pod).map_or(rest, |(_, more)| more.saturating_add(1));
        let (most, before) = (rest.min(room), self.batch.placed);
        let is_counted = run.count_rest(pod, most, &mut self.batch);
        if is_counted && most < rest && self.batch.placed - before == most {
            quota::charge(&mut run.cluster, Charged::Pod(pod), most - 1);
        } else {
            self.is_over = is_counted;
        }
        is_counted
    }

    /// How many more pods the controller may have at this moment.
    fn headroom(&self) -> usize {
        let total = self.plan.scaled_down.len() + self.batch.placed + self.waiting.len();
        self.plan.max_total.saturating_sub(total)
    }

    fn may_create(&self, run: &DryRun<'_>) -> bool {
        let (kind, plan) = (self.factory.kind(), &self.plan);
        let by_controller =
            if self.batch.replaced > 0 { plan.max_waiting_in_update } else { plan.max_waiting };
        // Where one pod's failure holds for the rest, or ends the count, no other is worth trying.
        let worth_trying = match kind.is_scalable() {
            true if kind.has_alike_pods() || self.is_unbounded() => 1,
            true => MOST_WAITING,
            false => usize::MAX,
        };
        !self.is_over
            && !run.is_at_limit()
            && self.waiting.len() < by_controller.min(worth_trying)
            && self.headroom() > 0
    }

    fn retry(&mut self, run: &mut DryRun<'_>) {
        for waiting in std::mem::take(&mut self.waiting) {
            let must_fail = self.factory.kind().has_alike_pods() && !self.waiting.is_empty();
            if must_fail || run.is_at_limit() {
                self.waiting.push(waiting);
            } else {
                self.place(waiting, run);
            }
        }
    }

    /// The pods that wait, with how many more like each its controller would make by now.
    pub fn backlog(&self, cluster: &Cluster) -> Vec<(Arc<Pod>, usize)> {
        let mut pods = self.waiting.iter().map(|it| (it.pod.clone(), 1)).collect_vec();
        if let Some((pod, count)) = pods.last_mut().filter(|_| self.factory.kind().has_alike_pods())
        {
            *count += self.unmade(pod, cluster).min(MOST_EXPECTED);
        }
        pods
    }

    fn unmade(&self, like: &Pod, cluster: &Cluster) -> usize {
        let unmade = self.wanted().saturating_sub(self.batch.placed + self.waiting.len());
        let allowed = quota::room(cluster, like).map_or(usize::MAX, |(_, more)| more);
        unmade.min(self.headroom()).min(allowed)
    }

    fn place(&mut self, new: Waiting, run: &mut DryRun<'_>) {
        run.spend_turn();
        if !run.place(&new.pod, &mut self.batch) {
            return self.waiting.push(new);
        }
        if !self.plan.scaled_down.is_empty() {
            let claims = single_node_claims(&run.cluster, &new.pod);
            self.attaching.extend(claims.map(|claim| (new.pod.key(), claim)));
        }
        new.replaces.into_iter().for_each(|old| self.delete(&old, run));
    }

    /// Each new pod and claim whose volume an old pod holds on another node, with that pod.
    fn held_volumes<'a>(
        &'a self,
        cluster: &'a Cluster,
    ) -> impl Iterator<Item = (&'a Key, &'a Key, &'a Arc<Pod>)> {
        self.attaching.iter().filter_map(|(pod, claim)| {
            let node = &cluster.get::<Pod>(pod)?.node_name;
            let is_old = |user: &Pod| self.plan.scaled_down.iter().any(|old| old.is(user));
            let mut users = cluster.claim_users(claim);
            Some((pod, claim, users.find(|user| user.node_name != *node && is_old(user))?))
        })
    }

    fn create(&mut self, run: &mut DryRun<'_>) -> Option<Waiting> {
        let again = self.refused.take().map(|(slot, _)| slot);
        let Slot { id, mut replaces } = again.or_else(|| self.plan.slots.next())?;
        if let Some(old) = replaces.take_if(|_| !self.plan.surges) {
            self.delete(&old, run);
        }
        let pod = match self.factory.create(&mut run.cluster, &id, &mut run.claims) {
            Ok(pod) => pod,
            Err(refusal) => {
                self.refused = Some((Slot { id, replaces }, refusal));
                return None;
            }
        };
        if let Some(old) = replaces.take_if(|old| old.is(&pod)) {
            self.delete(&old, run);
        }
        self.batch.first_pod.get_or_insert_with(|| pod.clone());
        Some(Waiting { pod: Arc::new(pod), replaces })
    }

    fn delete(&mut self, outdated: &Pod, run: &mut DryRun<'_>) {
        remove(outdated, run);
        self.batch.replaced += 1;
    }

    fn refuse(&mut self, object: &str, refusal: &Refusal, cluster: &Cluster) {
        self.is_over = true;
        if refusal.0.iter().all(|cause| cause.is_doubtful(cluster)) {
            self.batch.record(Outcome::Unknown);
            let cause =
                format!("Cannot tell: whynode may not have all classes, and in those {refusal}");
            self.batch.stopped_by = Some(cause);
            return;
        }
        self.batch.record(Outcome::Unschedulable);
        self.batch.stopped_by = Some(format!("The API server would refuse {object}: {refusal}"));
    }

    /// The pods that the controller asks for and does not get, if it wants a certain number.
    fn shortfall(&self, refused: &Slot, cluster: &Cluster) -> Option<Shortfall> {
        let wanted = self.batch.wanted.filter(|_| self.batch.outcome != Outcome::Unknown)?;
        let is_there = |old: &&Arc<Pod>| cluster.get::<Pod>(&old.key()) == Some(old);
        let old = self.factory.outdated().iter().filter(is_there).count();
        let made = self.batch.placed + self.waiting.len();
        let filled = made + old.saturating_sub(self.plan.scaled_down.len());
        let missing = wanted.saturating_sub(filled).min(self.headroom()).max(1);
        Some(Shortfall::new(cluster, &self.factory, &refused.id, wanted, missing))
    }

    pub fn finish(mut self, run: &mut DryRun<'_>) -> (Batch, Option<Shortfall>) {
        let is_short = self.batch.placed < self.wanted() && !self.is_over && self.refused.is_none();
        let held = self.held_volumes(&run.cluster).next().map(|(_, claim, old)| {
            let (name, node) = (&claim.name, &old.node_name);
            let why = format!(
                "The volume of the claim {name} is ReadWriteOnce. The new pod lands on another node, and {} keeps the volume on {node} until that one is ready.",
                old.name()
            );
            (claim.clone(), why)
        });
        self.batch.cut_short = is_short && self.waiting.is_empty() && held.is_none();
        // Their controller would make the other replicas too, and they would wait as well.
        if self.factory.kind().has_alike_pods() && !self.is_unbounded() {
            while (1..MOST_WAITING).contains(&self.waiting.len())
                && self.headroom() > 0
                && let Some(new) = self.create(run)
            {
                self.waiting.push(new);
            }
            let last = self.waiting.get(MOST_WAITING - 1);
            self.batch.untried = last.map_or(0, |it| self.unmade(&it.pod, &run.cluster));
        }
        let pods = self.waiting.iter().map(|it| it.pod.clone()).collect_vec();
        run.leave_pending(&pods, &mut self.batch);
        let refused = self.refused.take();
        let shortfall = refused.as_ref().and_then(|(slot, refusal)| {
            self.refuse("the pod", refusal, &run.cluster);
            self.shortfall(slot, &run.cluster)
        });

        let Self { mut batch, plan, factory, .. } = self;
        match batch.wanted {
            None if batch.placed > 0 => {
                batch.cut_short |= batch.outcome == Outcome::Unknown && run.grower.can_grow();
                batch.outcome = Outcome::Schedulable;
            }
            _ if batch.cut_short => batch.record(Outcome::Unknown),
            _ => {}
        }
        let (mut headline, mut remarks) = (None, Vec::new());
        if let Some((claim, why)) = held {
            batch.record(Outcome::Unschedulable);
            (batch.held_claim, batch.stopped_by) = (Some(claim), Some(why));
            headline = Some("The rollout is stuck on a volume that attaches to one node.".into());
        }
        for obstacle in &plan.obstacles {
            match describe(obstacle) {
                (sentence, true) => {
                    batch.record(Outcome::Unschedulable);
                    headline = Some(sentence);
                }
                (sentence, false) => remarks.push(sentence),
            }
        }
        if let Some(node) = batch.first_pod.as_ref().and_then(|pod| pod.node_name.if_set()) {
            remarks.push(format!(
                "With nodeName, its pods never meet the scheduler: only the kubelet of {node} decides."
            ));
        }
        if !plan.scaled_down.is_empty() && !pods.is_empty() {
            remarks.push(format!(
                "The rollout is stuck: maxUnavailable keeps {} running until a new one has a node.",
                words::count(plan.scaled_down.len(), "old pod")
            ));
        }
        if !plan.scaled_down.is_empty() && pods.is_empty() && refused.is_some() {
            remarks.push(format!(
                "The rollout is stuck: maxUnavailable keeps {} running until a new one is created.",
                words::count(plan.scaled_down.len(), "old pod")
            ));
        }
        let last = batch.first_pod.as_ref().filter(|_| refused.is_none() && run.unlisted == 0);
        if let Some((name, more)) = last.and_then(|pod| quota::room(&run.cluster, pod)) {
            remarks.push(format!("The quota {name} then has room for {more} more."));
        }
        remarks.extend(admission_remark(&factory, &batch, run));
        if let Some(cause) = doubt(&factory, &batch, run) {
            batch.outcome = Outcome::Unknown;
            headline = Some(format!("Cannot tell, since {cause}. By what is known:"));
        }
        if !factory.kind().is_scalable() && batch.wanted == Some(0) {
            batch.record(Outcome::Unknown);
            headline = headline.or(Some(
                "No node matches its selector and tolerations, so nothing was judged.".into(),
            ));
        } else if batch.outcome == Outcome::Unknown && !batch.stranded.is_empty() {
            headline = headline.or(Some("Cannot tell. For certain:".into()));
        }
        batch.summarize(headline, "", run.new_nodes_of(&batch), remarks);
        (batch, shortfall)
    }
}

fn remove(pod: &Pod, run: &mut DryRun<'_>) {
    if run.cluster.get::<Pod>(&pod.key()).is_some() {
        quota::release(&mut run.cluster, pod);
        run.cluster.evict(&pod.key());
    }
}

/// Why the batch's outcome may be wrong.
fn doubt(factory: &PodFactory, batch: &Batch, run: &DryRun<'_>) -> Option<String> {
    let (pod, fits) = (batch.first_pod.as_ref()?, batch.outcome == Outcome::Schedulable);
    let mut doubts = factory.mutations(&run.cluster).into_iter().flat_map(|it| &it.doubts);
    let of_admission = doubts.find_map(|doubt| match doubt {
        Doubt::Sidecar(injector) if fits => Some(format!(
            "{} injects a sidecar, and no pod of the namespace shows its size",
            injector.name
        )),
        Doubt::Unread(kind) if fits => Some(format!("the {} could not be read", kind.plural())),
        Doubt::SelectorNotShown if !fits && !batch.stranded.is_empty() => {
            Some("the namespace has a node selector that its pods do not show".to_owned())
        }
        _ => None,
    });
    let of_volume = run.claims.class_of_unknown_zone(pod).map(|class| {
        format!("the StorageClass {class} makes a volume before its pod has a node, in any zone")
    });
    let of_operator = (!factory.is_complete()).then(|| {
        format!("the controller of a {} may make more or other pods", factory.workload().kind)
    });
    let of_quota = run
        .cluster
        .gap(Kind::ResourceQuota)
        .map(|_| "the resourcequotas could not be read".to_owned());
    of_admission.or(of_volume.or(of_operator).or(of_quota).filter(|_| fits))
}

/// What admission adds that the manifest does not show.
fn admission_remark(factory: &PodFactory, batch: &Batch, run: &DryRun<'_>) -> Option<String> {
    let added = factory.mutations(&run.cluster).filter(|_| batch.first_pod.is_some())?;
    let sidecars = added.sidecars().map(|it| format!("the sidecar {}", it.name));
    let labels = added.namespace_selector.iter().chain(added.node_selector.iter()).unique();
    let labels = labels.map(|(key, value)| format!("the node selector {key}={value}"));
    let tolerations = added.tolerations.iter().unique().map(|it| format!("a toleration of {it}"));
    let all = words::list(sidecars.chain(labels).chain(tolerations), 4);
    (!all.is_empty()).then(|| format!("Admission adds {all}."))
}

/// A sentence, and whether the obstacle is a failure rather than the workload's own setting.
fn describe(obstacle: &Obstacle) -> (String, bool) {
    match obstacle {
        Obstacle::Paused => ("It is paused, and rolls out only once it is resumed.".into(), false),
        Obstacle::OnDelete => {
            ("With OnDelete, each old pod stays until someone deletes it.".into(), false)
        }
        Obstacle::StuckPods(pods) => {
            let pods = words::list(pods, 3);
            let cause = "its controller never replaces an old pod that is not ready";
            (format!("Applying it is not enough, since {cause}: also delete {pods}. Then:"), true)
        }
        Obstacle::MustBeRecreated => {
            let cause = "The API server refuses this change to the one that exists";
            (format!("{cause}, which must be deleted first. Then:"), true)
        }
    }
}
