//! The tree of cohorts with ClusterQueues as its leaves, and what each member may still use.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    cluster::Cluster,
    model::{
        Quantity, Resource, Text,
        kueue::{ClusterQueue, Cohort, ResourceGroup},
    },
};

/// Millicores for cpu, and whole units for the rest. Sums of real quantities cannot overflow it.
pub type Amount = i128;
/// An index into [`QuotaTree::members`].
pub type MemberId = usize;

fn counted_as(resource: &Text) -> Resource {
    Resource::named(resource).unwrap_or_else(|| Resource::Scalar(resource.clone()))
}

fn clamped(amount: Amount) -> i64 {
    amount.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub fn amount(resource: &Text, quantity: Quantity) -> Amount {
    if *resource == "cpu" { quantity.millis() } else { quantity.units() }.into()
}

pub fn quantity(resource: &Text, amount: Amount) -> Quantity {
    counted_as(resource).quantity(clamped(amount))
}

/// For people; it may be rounded.
pub fn show(resource: &Text, amount: Amount) -> String {
    counted_as(resource).show(clamped(amount))
}

/// What a quota is set on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FlavorResource {
    pub flavor: Text,
    pub resource: Text,
}

impl FlavorResource {
    pub fn new(flavor: &Text, resource: &Text) -> Self {
        Self { flavor: flavor.clone(), resource: resource.clone() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Quota {
    pub nominal: Amount,
    pub borrowing_limit: Option<Amount>,
    lending_limit: Option<Amount>,
    /// The nominal quota, and what the children lend.
    subtree: Amount,
    /// What a queue has reserved, or a cohort's children use beyond what they keep.
    used: Amount,
}

impl Quota {
    /// The part that is never lent.
    fn kept(&self) -> Amount {
        self.lending_limit.map_or(0, |limit| (self.subtree - limit).max(0))
    }
}

/// A ClusterQueue or a cohort.
#[derive(Default)]
pub struct Member {
    pub queue: Option<Arc<ClusterQueue>>,
    pub parent: Option<MemberId>,
    pub children: Vec<MemberId>,
    /// Whether its cohorts' parents form a circle. It is then cut off from them.
    pub is_in_cycle: bool,
    height: usize,
    quotas: HashMap<FlavorResource, Quota>,
}

#[derive(Default)]
pub struct QuotaTree {
    pub members: Vec<Member>,
    queues: HashMap<Text, MemberId>,
    /// Under each root, the queues that are above their nominal quota and by how much, the most first.
    borrowers: HashMap<(MemberId, FlavorResource), Vec<(Text, Amount)>>,
}

impl QuotaTree {
    /// `held` gives what the known Workloads of a queue have reserved.
    pub fn of(cluster: &Cluster, held: impl Fn(&Text) -> Vec<(FlavorResource, Amount)>) -> Self {
        let (mut tree, mut cohorts) = (Self::default(), HashMap::default());
        let mut cohort = |tree: &mut Self, name: &Text| {
            *cohorts.entry(name.clone()).or_insert_with(|| {
                tree.members.push(Member::default());
                tree.members.len() - 1
            })
        };
        for it in cluster.all::<Cohort>() {
            let id = cohort(&mut tree, &it.metadata.name);
            let parent = it.spec.parent_name.if_set().map(|name| cohort(&mut tree, name));
            tree.members[id].parent = parent;
            tree.members[id].quotas = quotas(&it.spec.resource_groups);
        }
        for queue in cluster.all::<ClusterQueue>() {
            let mut quotas = quotas(&queue.spec.resource_groups);
            // The status also counts the Workloads that a partial dump leaves out.
            let reported = queue.status.flavors_reservation.iter().flat_map(|flavor| {
                flavor.resources.iter().map(|it| {
                    (FlavorResource::new(&flavor.name, &it.name), amount(&it.name, it.total))
                })
            });
            for (at, used) in held(&queue.metadata.name).into_iter().chain(reported) {
                let quota = quotas.entry(at).or_default();
                quota.used = quota.used.max(used);
            }
            let parent = queue.spec.cohort_name.if_set().map(|name| cohort(&mut tree, name));
            tree.queues.insert(queue.metadata.name.clone(), tree.members.len());
            let queue = Some(queue.clone());
            tree.members.push(Member { queue, parent, quotas, ..Member::default() });
        }
        tree.cut_cycles();
        tree.add_up();
        tree
    }

    fn cut_cycles(&mut self) {
        let count = self.members.len();
        for id in (0..count).filter(|&id| self.path(id).nth(count).is_some()).collect_vec() {
            (self.members[id].parent, self.members[id].is_in_cycle) = (None, true);
        }
    }

    fn add_up(&mut self) {
        let ids = 0..self.members.len();
        for id in ids.sorted_by_cached_key(|&id| Reverse(self.path(id).count())) {
            let (Some(parent), root) = (self.members[id].parent, self.root(id)) else { continue };
            let member = &self.members[id];
            let (height, quotas) = (member.height, member.quotas.clone());
            let name = member.queue.as_ref().map(|it| it.metadata.name.clone());
            let parent = &mut self.members[parent];
            parent.children.push(id);
            parent.height = parent.height.max(height + 1);
            for (at, quota) in quotas {
                let above = parent.quotas.entry(at.clone()).or_default();
                above.subtree += quota.subtree - quota.kept();
                above.used += (quota.used - quota.kept()).max(0);
                if let Some(name) = name.clone().filter(|_| quota.used > quota.nominal) {
                    let borrowed = (name, quota.used - quota.nominal);
                    self.borrowers.entry((root, at)).or_default().push(borrowed);
                }
            }
        }
        self.borrowers.values_mut().for_each(|all| all.sort_by_key(|it| Reverse(it.1)));
    }

    pub fn queue(&self, name: &Text) -> Option<MemberId> {
        self.queues.get(name).copied()
    }

    /// The member, and then each cohort above it.
    pub fn path(&self, id: MemberId) -> impl Iterator<Item = MemberId> {
        std::iter::successors(Some(id), |&id| self.members[id].parent)
    }

    pub fn root(&self, id: MemberId) -> MemberId {
        self.path(id).last().unwrap_or(id)
    }

    pub fn quota(&self, id: MemberId, at: &FlavorResource) -> Quota {
        self.members[id].quotas.get(at).copied().unwrap_or_default()
    }

    pub fn borrowers(&self, id: MemberId, at: &FlavorResource) -> &[(Text, Amount)] {
        self.borrowers.get(&(self.root(id), at.clone())).map_or(&[], Vec::as_slice)
    }

    /// What the member could use if nothing ran.
    pub fn most(&self, id: MemberId, at: &FlavorResource) -> Amount {
        Ledger::idle(self).free(id, at)
    }
}

fn quotas(groups: &[ResourceGroup]) -> HashMap<FlavorResource, Quota> {
    let flavors = groups.iter().flat_map(|group| &group.flavors);
    let each = flavors.flat_map(|flavor| flavor.resources.iter().map(move |it| (flavor, it)));
    each.map(|(flavor, it)| {
        let count = |quantity| amount(&it.name, quantity);
        let quota = Quota {
            nominal: count(it.nominal_quota),
            borrowing_limit: it.borrowing_limit.map(count),
            lending_limit: it.lending_limit.map(count),
            subtree: count(it.nominal_quota),
            used: 0,
        };
        (FlavorResource::new(&flavor.name, &it.name), quota)
    })
    .collect()
}

/// The tree's usage, with Workloads added or taken away in a dry run.
#[derive(Clone)]
pub struct Ledger<'a> {
    pub tree: &'a QuotaTree,
    /// Whether it starts from no usage at all.
    pub is_idle: bool,
    changed: HashMap<(MemberId, FlavorResource), Amount>,
}

impl<'a> Ledger<'a> {
    pub fn current(tree: &'a QuotaTree) -> Self {
        Self { tree, is_idle: false, changed: HashMap::default() }
    }

    pub fn idle(tree: &'a QuotaTree) -> Self {
        Self { is_idle: true, ..Self::current(tree) }
    }

    pub fn quota(&self, id: MemberId, at: &FlavorResource) -> Quota {
        let quota = self.tree.quota(id, at);
        let changed = self.changed.get(&(id, at.clone())).copied();
        Quota { used: changed.unwrap_or(if self.is_idle { 0 } else { quota.used }), ..quota }
    }

    pub fn used(&self, id: MemberId, at: &FlavorResource) -> Amount {
        self.quota(id, at).used
    }

    /// A negative amount frees quota.
    pub fn add(&mut self, id: MemberId, at: &FlavorResource, mut amount: Amount) {
        for id in self.tree.path(id) {
            let quota = self.quota(id, at);
            let beyond_kept = |used: Amount| (used - quota.kept()).max(0);
            self.changed.insert((id, at.clone()), quota.used + amount);
            amount = beyond_kept(quota.used + amount) - beyond_kept(quota.used);
        }
    }

    /// Negative where a quota was lowered below its usage.
    pub fn free(&self, id: MemberId, at: &FlavorResource) -> Amount {
        let quota = self.quota(id, at);
        let Some(parent) = self.tree.members[id].parent else { return quota.subtree - quota.used };
        let (kept, above) = (quota.kept(), self.free(parent, at));
        let cap = |limit| quota.subtree - kept - (quota.used - kept).max(0) + limit;
        (kept - quota.used).max(0) + quota.borrowing_limit.map_or(above, |it| above.min(cap(it)))
    }

    /// Whether `more` on top of its usage is beyond the member's own quota.
    pub fn borrows(&self, id: MemberId, at: &FlavorResource, more: Amount) -> bool {
        let quota = self.quota(id, at);
        quota.used + more > quota.subtree
    }

    /// The part of `amount` that the member's unused kept quota does not hold.
    pub fn passed_up(&self, id: MemberId, at: &FlavorResource, amount: Amount) -> Amount {
        let quota = self.quota(id, at);
        (amount - (quota.kept() - quota.used).max(0)).max(0)
    }

    /// The height of the lowest member whose own quota holds `amount` more, or else the root's, and
    /// whether that member is below the root.
    pub fn level(&self, id: MemberId, at: &FlavorResource, mut amount: Amount) -> (usize, bool) {
        let holder = self.tree.path(id).find_or_last(|&id| {
            let holds = !self.borrows(id, at, amount);
            amount = self.passed_up(id, at, amount);
            holds
        });
        let holder = &self.tree.members[holder.unwrap_or(id)];
        (holder.height, holder.parent.is_some())
    }
}
