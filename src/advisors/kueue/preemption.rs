//! Kueue's search for victims, without fair sharing.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    quota::{Amount, FlavorResource, Ledger, MemberId},
    workloads::{Holder, Workloads, queued_at},
};
use crate::model::{
    Truth,
    kueue::{
        ClusterQueue, KueueConditionKind as Condition, KueueWorkload, StopPolicy, VictimPolicy,
    },
};

pub type Usage = BTreeMap<FlavorResource, Amount>;

/// In the order in which they are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ground {
    /// Its queue borrows what is within the quota of the newcomer's side of the tree.
    Owed,
    /// Its queue borrows, and the newcomer's would too.
    Borrowed,
    SameQueue,
}

#[derive(Clone, Debug)]
pub struct Victim {
    pub holder: Arc<Holder>,
    pub ground: Ground,
    queue: MemberId,
    /// The lowest cohort that holds both queues.
    shared: MemberId,
}

impl Victim {
    /// Adds its usage to the ledger, or with a `sign` of -1 takes it away.
    pub fn count(&self, ledger: &mut Ledger<'_>, sign: Amount) {
        self.holder.usage.iter().for_each(|(at, amount)| ledger.add(self.queue, at, sign * amount));
    }
}

/// A Workload at its turn in its queue.
#[derive(Clone, Copy)]
pub struct Newcomer<'a> {
    pub workload: &'a KueueWorkload,
    pub queue: &'a ClusterQueue,
    pub id: MemberId,
    pub ledger: &'a Ledger<'a>,
    pub workloads: &'a Workloads,
}

impl Newcomer<'_> {
    pub fn preempts_while_borrowing(&self) -> bool {
        self.queue.spec.preemption.borrow_within_cohort.policy != VictimPolicy::Never
    }

    /// Those whose quota makes `usage` fit, or none if no choice does. `short` is what does not fit.
    pub fn victims(&self, usage: &Usage, short: &[FlavorResource]) -> Vec<Victim> {
        if self.ledger.is_idle || self.queue.status.fair_sharing.is_some() {
            return Vec::new();
        }
        let candidates = self.candidates(usage, short);
        let has = |ground| candidates.iter().any(|it| it.ground == ground);
        let is_at_nominal = short
            .iter()
            .any(|at| self.ledger.used(self.id, at) >= self.ledger.quota(self.id, at).nominal);
        let may_borrow: &[bool] = match self.preempts_while_borrowing() {
            _ if !has(Ground::Owed) && !has(Ground::Borrowed) => &[true],
            false if is_at_nominal => &[true],
            false if !has(Ground::Owed) => &[false, true],
            _ => &[true, false],
        };
        let found = may_borrow.iter().find_map(|&it| self.pass(&candidates, usage, short, it));
        found.unwrap_or_default()
    }

    fn candidates(&self, usage: &Usage, short: &[FlavorResource]) -> Vec<Victim> {
        let (ledger, tree) = (self.ledger, self.ledger.tree);
        let policy = &self.queue.spec.preemption;
        let mut found = Vec::new();
        let mut take = |queue: MemberId, shared, ground, policy| {
            let running = tree.members[queue].queue.as_ref();
            let Some(name) = running
                .filter(|it| it.spec.stop_policy == StopPolicy::None)
                .map(|it| &it.metadata.name)
            else {
                return;
            };
            for holders in short.iter().filter_map(|at| self.workloads.holders(name, at)) {
                let allowed = holders.all.iter().take_while(|it| self.outranks(it, policy));
                found.extend(allowed.map(|it| Victim {
                    holder: it.clone(),
                    ground,
                    queue,
                    shared,
                }));
            }
        };
        take(self.id, self.id, Ground::SameQueue, policy.within_cluster_queue);
        let (mut rest, mut ground) = (usage.clone(), Ground::Borrowed);
        let reclaims = policy.reclaim_within_cohort != VictimPolicy::Never;
        for (below, cohort) in tree.path(self.id).filter(|_| reclaims).tuple_windows() {
            if rest.iter().all(|(at, &amount)| !ledger.borrows(below, at, amount)) {
                ground = Ground::Owed;
            }
            rest.iter_mut().for_each(|(at, it)| *it = ledger.passed_up(below, at, *it));
            let mut others = tree.members[cohort].children.clone();
            while let Some(other) = others.pop() {
                if other != below && is_over(ledger, other, short) {
                    others.extend(&tree.members[other].children);
                    take(other, cohort, ground, policy.reclaim_within_cohort);
                }
            }
        }
        found.sort_by_cached_key(|it| {
            let workload = &it.holder.workload;
            let reserved = workload.condition(Condition::QuotaReserved, Truth::True);
            (
                !workload.is(Condition::Evicted),
                it.ground,
                workload.spec.priority,
                Reverse(reserved.and_then(|it| it.last_transition_time)),
                workload.metadata.uid.clone(),
                workload.metadata.key(),
            )
        });
        found.dedup_by(|a, b| Arc::ptr_eq(&a.holder, &b.holder));
        found
    }

    fn outranks(&self, holder: &Holder, policy: VictimPolicy) -> bool {
        let (own, other) = (self.workload, &holder.workload);
        match policy {
            VictimPolicy::Any => true,
            VictimPolicy::LowerPriority => other.spec.priority < own.spec.priority,
            VictimPolicy::LowerOrNewerEqualPriority => {
                (other.spec.priority, queued_at(own)) < (own.spec.priority, queued_at(other))
            }
            VictimPolicy::Never | VictimPolicy::Other => false,
        }
    }

    /// Takes candidates until the usage fits, and then puts back those that it can do without.
    fn pass(
        &self,
        candidates: &[Victim],
        usage: &Usage,
        short: &[FlavorResource],
        may_borrow: bool,
    ) -> Option<Vec<Victim>> {
        let fits = |ledger: &Ledger<'_>| {
            usage.iter().all(|(at, &amount)| {
                (may_borrow || !ledger.borrows(self.id, at, amount))
                    && amount <= ledger.free(self.id, at).max(0)
            })
        };
        let threshold = self.queue.spec.preemption.borrow_within_cohort.max_priority_threshold;
        let yields_to_borrower = |priority| {
            self.preempts_while_borrowing()
                && priority < self.workload.spec.priority
                && threshold.is_none_or(|most| priority <= most)
        };
        let (mut ledger, mut victims) = (self.ledger.clone(), Vec::<Victim>::new());
        for candidate in candidates {
            let mut its_side =
                self.ledger.tree.path(candidate.queue).take_while(|&it| it != candidate.shared);
            let is_spared = may_borrow
                && candidate.ground == Ground::Borrowed
                && !yields_to_borrower(candidate.holder.workload.spec.priority);
            if is_spared || !its_side.all(|it| is_over(&ledger, it, short)) {
                continue;
            }
            candidate.count(&mut ledger, -1);
            if fits(&ledger) {
                victims.reverse();
                victims.retain(|victim| {
                    victim.count(&mut ledger, 1);
                    let is_needed = !fits(&ledger);
                    if is_needed {
                        victim.count(&mut ledger, -1);
                    }
                    is_needed
                });
                victims.push(candidate.clone());
                return Some(victims);
            }
            victims.push(candidate.clone());
        }
        None
    }
}

fn is_over(ledger: &Ledger<'_>, id: MemberId, short: &[FlavorResource]) -> bool {
    short.iter().any(|at| ledger.borrows(id, at, 0))
}
