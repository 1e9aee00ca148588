//! A ResourceQuota that refuses an owner's next pod, and who holds it.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::quota_repairs;
use crate::{
    advisors::{
        cause::{Basis, Cause, ObjectName, Quote, Stage},
        repair::Repair,
        shortfall::Shortfall,
    },
    cluster::{Cluster, Controller},
    controlplane::{
        admission::{
            QuotaLine, QuotaRefusal,
            quota::{self, Charged},
            with_limit_defaults,
        },
        workload::{PodFactory, missing_claims},
    },
    framework::Scheduler,
    model::{
        Key, Kind, Pod, Quantity, Resource, Text,
        admission::{LimitKind, LimitRange},
        quota::ResourceQuota,
    },
    words,
};

#[derive(Debug)]
pub struct OverQuota {
    refusal: QuotaRefusal,
    /// Whether it is the pod's volume claim that is refused.
    pub is_of_claim: bool,
    /// What one pod and its claims ask of every quota.
    demand: Vec<QuotaLine>,
    basis: Basis,
    shortfall: Shortfall,
    cluster: Cluster,
}

pub fn computed(cluster: &Cluster, shortfall: &Shortfall) -> Option<OverQuota> {
    cluster.in_namespace::<ResourceQuota>(&shortfall.owner.key.namespace).next()?;
    let pod = with_limit_defaults(cluster, &shortfall.pod);
    let (of_claims, of_pod) =
        (claim_lines(cluster, &pod), quota::lines(cluster, Charged::Pod(&pod)));
    let by_claim = QuotaRefusal::exceeded(&of_claims);
    let is_of_claim = by_claim.is_some();
    let refusal = by_claim
        .or_else(|| quota::unspecified(cluster, &pod))
        .or_else(|| QuotaRefusal::exceeded(&of_pod))?;
    let (shortfall, cluster) = (shortfall.clone(), cluster.clone());
    let demand = [of_claims, of_pod].concat();
    Some(OverQuota { refusal, is_of_claim, demand, basis: Basis::Computed, shortfall, cluster })
}

/// The API server saw the pod after its webhooks, so what it says that the pod asks stands. The
/// rest is taken from the quota as it is now. `None` if the pod would pass.
pub fn reported(
    cluster: &Cluster,
    shortfall: &Shortfall,
    report: &QuotaRefusal,
) -> Option<OverQuota> {
    let namespace = &shortfall.owner.key.namespace;
    let stored = cluster.get::<ResourceQuota>(&Key::new(namespace, report.quota()));
    let is_unread =
        cluster.count(Kind::ResourceQuota) == 0 || cluster.gap(Kind::ResourceQuota).is_some();
    let (refusal, demand) = match (report, stored) {
        (_, None) => (is_unread.then(|| report.clone())?, Vec::new()),
        (QuotaRefusal::Exceeded { lines, .. }, Some(stored)) => {
            let now =
                lines.iter().filter_map(|it| quota::line(cluster, stored, &it.resource, it.asked));
            let own = quota::lines(cluster, Charged::Pod(&shortfall.pod));
            let demand = now
                .chain(own)
                .unique_by(|it| (it.quota.clone(), it.resource.clone()))
                .collect_vec();
            (QuotaRefusal::exceeded(&demand)?, demand)
        }
        (QuotaRefusal::Unspecified { quota: name, containers }, Some(stored)) => {
            let mut containers = containers.clone();
            containers.retain(|resource, names| {
                names.retain(|name| shortfall.pod.spec.all_containers().all(|it| it.name != *name));
                !names.is_empty()
                    && quota::hard(stored).contains(resource)
                    && !has_default(cluster, namespace, resource)
            });
            containers.first_key_value()?;
            (QuotaRefusal::Unspecified { quota: name.clone(), containers }, Vec::new())
        }
    };
    let (shortfall, cluster) = (shortfall.clone(), cluster.clone());
    Some(OverQuota {
        refusal,
        is_of_claim: false,
        demand,
        basis: Basis::Reported,
        shortfall,
        cluster,
    })
}

/// What the claims that are still to be made for the pod ask together.
fn claim_lines(cluster: &Cluster, pod: &Pod) -> Vec<QuotaLine> {
    let claims = missing_claims(cluster, pod);
    let lines = claims.iter().flat_map(|claim| quota::lines(cluster, Charged::Claim(claim)));
    let name = |it: &QuotaLine| (it.quota.clone(), it.resource.clone());
    let by_name = lines.sorted_by_key(name).chunk_by(name);
    let merged = by_name
        .into_iter()
        .filter_map(|(_, same)| same.reduce(|a, b| QuotaLine { asked: a.asked + b.asked, ..a }));
    merged.collect()
}

fn has_default(cluster: &Cluster, namespace: &Text, resource: &str) -> bool {
    let limits = cluster.in_namespace::<LimitRange>(namespace).flat_map(|it| &it.spec.limits);
    limits.filter(|it| it.kind == LimitKind::Container).any(|it| {
        match resource.strip_prefix("limits.") {
            Some(name) => it.default.find(name).is_some(),
            None => it.default_request.find(resource.trim_start_matches("requests.")).is_some(),
        }
    })
}

/// An amount of a quota's resource, for people to read.
fn show(resource: &str, amount: Quantity) -> String {
    let is_bytes = resource.ends_with("memory")
        || resource.ends_with("storage")
        || resource.contains("hugepages-");
    if is_bytes { Resource::Memory.show(amount.units()) } else { amount.to_string() }
}

impl OverQuota {
    /// Takes over what a webhook was seen to add to the pod's requests.
    pub fn minding(mut self, report: Option<&QuotaRefusal>) -> Self {
        let is_running =
            self.cluster.workload(&self.shortfall.owner).is_some_and(|it| it.status.is_written());
        if let (
            Some(QuotaRefusal::Exceeded { lines, .. }),
            QuotaRefusal::Exceeded { lines: own, .. },
            true,
        ) = (report, &mut self.refusal, is_running)
        {
            for line in own.iter_mut().chain(&mut self.demand) {
                let seen =
                    lines.iter().find(|it| it.resource == line.resource && it.asked > line.asked);
                line.asked = seen.map_or(line.asked, |it| it.asked);
            }
        }
        self
    }

    fn key(&self) -> Key {
        Key::new(&self.shortfall.owner.key.namespace, self.refusal.quota())
    }

    /// The owner's pods that a rollout has yet to replace.
    fn outdated(&self) -> Vec<Arc<Pod>> {
        let factory = PodFactory::of(&self.cluster, &self.shortfall.owner);
        factory.map(|it| it.outdated().to_vec()).unwrap_or_default()
    }

    fn holders(&self, line: &QuotaLine) -> Option<String> {
        let (cluster, resource) = (&self.cluster, &line.resource);
        let mut held = BTreeMap::<_, Quantity>::new();
        for object in quota::holders(cluster, cluster.get::<ResourceQuota>(&self.key())?) {
            let Some(&amount) = object.usage(cluster.release()).get(resource) else { continue };
            let holder = match object {
                Charged::Pod(pod) => cluster.workload_of(pod),
                Charged::Claim(claim) => {
                    Controller::new(Kind::PersistentVolumeClaim, claim.metadata.key())
                }
            };
            let sum = held.entry(holder).or_default();
            *sum = *sum + amount;
        }
        let rest = held.values().fold(line.used, |rest, &it| rest - it);
        let largest = held.into_iter().sorted_by_key(|(_, amount)| Reverse(*amount));
        let names =
            largest.map(|(holder, amount)| format!("{holder} ({})", show(resource, amount)));
        let names = Some(words::list(names, 4)).filter(|it| !it.is_empty());
        let others = if *resource == "count/pods" { "finished pods" } else { "others" };
        let rest = (rest > Quantity::ZERO).then(|| format!("{others} ({})", show(resource, rest)));
        let all = names.into_iter().chain(rest).join(", and by ");
        let verb = if resource.ends_with('s') { "are" } else { "is" };
        (!all.is_empty()).then(|| format!("Its {resource} {verb} held by {all}."))
    }

    /// Those of `names` that the owner's template does not have.
    fn injected<'a>(&self, names: impl Iterator<Item = &'a Text>) -> Vec<&'a Text> {
        let workload = self.cluster.workload(&self.shortfall.owner);
        let spec = workload.map_or(&*self.shortfall.pod.spec, |it| {
            &it.spec.job_template.as_deref().unwrap_or(it).spec.template.spec
        });
        names.filter(|name| spec.all_containers().all(|it| it.name != **name)).collect()
    }
}

impl Cause for OverQuota {
    fn stage(&self) -> Stage {
        Stage::Create
    }

    fn code(&self) -> String {
        "quota".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::ResourceQuota, self.key()))
    }

    fn basis(&self) -> Basis {
        self.basis
    }

    fn topic(&self) -> String {
        "quota".into()
    }

    fn summary(&self) -> String {
        let key = self.key();
        match &self.refusal {
            QuotaRefusal::Exceeded { lines, .. } => {
                let asker = if self.is_of_claim { "its volume claim" } else { "one pod" };
                let mut parts =
                    lines.iter().map(|QuotaLine { resource, asked, used, hard, .. }| {
                        let [asked, used, hard] = [asked, used, hard].map(|&it| show(resource, it));
                        format!("{resource} is at {used} of {hard}, and {asker} asks {asked}")
                    });
                format!("The quota {key} has room for no more: {}.", parts.join("; "))
            }
            QuotaRefusal::Unspecified { containers, .. } => {
                let names = containers.values().flatten().unique().collect_vec();
                let injected = match &self.injected(names.iter().copied())[..] {
                    [] => String::new(),
                    names => format!(
                        " A webhook injects {}, which the template does not have.",
                        words::list(names, 3)
                    ),
                };
                format!(
                    "The quota {key} makes every container state {}, and {} {} not.{injected}",
                    words::list(containers.keys(), 6),
                    words::list(&names, 3),
                    if names.len() == 1 { "does" } else { "do" }
                )
            }
        }
    }

    fn headline(&self) -> Option<String> {
        Some(match self.refusal {
            QuotaRefusal::Exceeded { .. } => format!("Quota {} is used up", self.key()),
            QuotaRefusal::Unspecified { .. } => {
                format!("Quota {} demands requests or limits", self.key())
            }
        })
    }

    fn details(&self) -> Vec<String> {
        let QuotaRefusal::Exceeded { lines, .. } = &self.refusal else { return Vec::new() };
        let outdated =
            if self.shortfall.owner.is(Kind::Deployment) { self.outdated().len() } else { 0 };
        let rollout = (outdated > 0).then(|| {
            format!(
                "Its rollout is stuck: maxUnavailable keeps {} running, and the quota leaves no room for a surge.",
                words::count(outdated, "old pod")
            )
        });
        let names = self.shortfall.pod.spec.all_containers().map(|it| &it.name);
        let injected = Some(self.injected(names)).filter(|it| !it.is_empty() && !self.is_of_claim);
        let injected = injected
            .map(|it| format!("That includes {}, which a webhook injects.", words::list(it, 3)));
        let others =
            self.demand.iter().filter(|it| it.room() == 0 && it.quota != *self.refusal.quota());
        let others =
            Some(words::list(others.map(|it| &it.quota).unique(), 3)).filter(|it| !it.is_empty());
        let others = others.map(|names| format!("Nor is there room in the quota {names}."));
        let holders = lines.first().and_then(|line| self.holders(line));
        [injected, rollout, holders, others].into_iter().flatten().collect()
    }

    fn quote(&self) -> Option<Quote> {
        Some(Quote { by: "the API server".into(), message: self.refusal.to_string() })
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let shortfall = &self.shortfall;
        match &self.refusal {
            QuotaRefusal::Unspecified { containers, .. } => Vec::from_iter(
                quota_repairs::default_resources(cluster, shortfall, containers.keys()),
            ),
            QuotaRefusal::Exceeded { .. } => {
                let outdated = self.outdated();
                let raise = quota_repairs::raise(cluster, shortfall, &self.demand, &outdated);
                raise
                    .into_iter()
                    .chain(quota_repairs::delete_first(cluster, shortfall, &outdated))
                    .collect()
            }
        }
    }
}
