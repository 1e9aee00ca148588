//! One attempt to make a NodeClaim of one pool for a pod.
//!
//! Karpenter checks the limits first. Here they come last, so that a limit is blamed only where
//! raising it would help. The verdict is the same.

#![expect(clippy::result_large_err, reason = "a refusal is an answer, made a few times a pool")]

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    demand::{Demand, Rules},
    existing::clashing,
    inventory::{Inventory, Pool},
    offer::{Reading, Source},
    refusal::{Doubt, Overrun, Refusal},
    requirements::{Requirements, ValueSet},
    topology::TopologyRule,
};
use crate::model::{Amounts, Resource, Text, catalogue::TypeId, labels};

/// Above this many outcomes of Karpenter's draws, the rest are not tried.
const MOST_DRAWS: usize = 32;

#[derive(Clone, Debug)]
pub enum Verdict {
    Fits(Plan),
    Unknown(Doubt),
    Refuses(Refusal),
}

/// The NodeClaim that Karpenter would write.
#[derive(Clone, Debug)]
pub struct Plan {
    pub requirements: Requirements,
    /// Never empty.
    pub types: Vec<TypeId>,
    /// Whether it takes a lucky draw between tied domains. Karpenter draws again in each round.
    pub needs_luck: bool,
}

impl Verdict {
    /// Of several attempts, the highest tells most.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Refuses(refusal) => refusal.nearness(),
            Self::Unknown(_) => u8::MAX - 2,
            Self::Fits(plan) => u8::MAX - u8::from(plan.needs_luck),
        }
    }

    pub fn is_certain_fit(&self) -> bool {
        matches!(self, Self::Fits(plan) if !plan.needs_luck)
    }

    /// The highest, and of equals the last. It stops at a certain fit.
    pub fn best(verdicts: impl Iterator<Item = Self>) -> Option<Self> {
        verdicts.take_while_inclusive(|it| !it.is_certain_fit()).max_by_key(Self::rank)
    }
}

pub struct Attempt<'a> {
    pub inventory: &'a Inventory<'a>,
    pub pool: &'a Pool<'a>,
    pub demand: &'a Demand<'a>,
    pub rules: &'a Rules<'a>,
    pub topology: &'a [TopologyRule<'a>],
}

impl Attempt<'_> {
    pub fn judge(&self) -> Verdict {
        let (pool, wanted) = (self.pool, &self.rules.requirements);
        let is_open = |key: &Text| pool.offer.sets(key);
        if let Some(conflict) = pool.requirements.conflict(wanted, is_open) {
            return Verdict::Refuses(Refusal::Requirement(conflict));
        }
        if let Some(taint) = self.rules.untolerated(pool.taints()) {
            return Verdict::Refuses(Refusal::Taint(taint.clone()));
        }
        let mut claim = pool.requirements.intersection(wanted);
        // No node has a name with a space.
        claim.add(&labels::HOSTNAME, &ValueSet::of(["new node".into()]));
        let alternatives = self.demand.volumes.iter().map(|place| {
            match (claim.conflict(place, is_open), pool.closed()) {
                (Some(conflict), _) => Verdict::Refuses(Refusal::Volume(conflict)),
                (None, Some(closed)) => Verdict::Refuses(Refusal::Closed(closed)),
                (None, None) => self.within_topology(&claim.intersection(place)),
            }
        });
        Verdict::best(alternatives).unwrap_or(Verdict::Refuses(Refusal::NotOnSale))
    }

    /// Each rule picks its domains by itself, and the picks are then intersected.
    fn within_topology(&self, claim: &Requirements) -> Verdict {
        let (offer, mut draws) = (&self.pool.offer, vec![claim.clone()]);
        for rule in self.topology {
            let (key, within) = (rule.key, claim.get(rule.key).cloned().unwrap_or(ValueSet::ANY));
            let choices = rule.choices(&within);
            let is_open_ended = offer.may_have_other_values(key)
                && within.finite().is_none_or(|all| !all.iter().all(|it| rule.knows(it)));
            if choices.is_empty() && is_open_ended && !rule.needs_company() {
                let if_domain_exists = self.sized(claim);
                let is_refused = matches!(if_domain_exists, Verdict::Refuses(_));
                return if is_refused {
                    if_domain_exists
                } else {
                    Verdict::Unknown(Doubt::OtherDomains(key.clone()))
                };
            } else if choices.is_empty() {
                let admitted =
                    rule.admitted().into_iter().filter(|_| !rule.is_by_host()).cloned().collect();
                return Verdict::Refuses(Refusal::Topology {
                    rule: rule.kind,
                    key: key.clone(),
                    admitted,
                });
            }
            let pinned = draws.iter().cartesian_product(&choices).map(|(draw, choice)| {
                let mut draw = draw.clone();
                draw.add(key, choice);
                draw
            });
            draws = pinned.dedup().take(MOST_DRAWS).collect();
        }
        let judge = |draw: &Requirements| {
            let is_emptied = |key: &&Text| draw.get(key).is_some_and(|it| it.finite() == Some(&[]));
            let clash = self.topology.iter().map(|it| it.key).find(is_emptied);
            let verdict = match claim.conflict(draw, |key| offer.sets(key)) {
                Some(conflict) => {
                    let rule = self.topology.iter().find(|it| *it.key == conflict.key);
                    let unset = rule.map(|it| Refusal::Topology {
                        rule: it.kind,
                        key: conflict.key.clone(),
                        admitted: Vec::new(),
                    });
                    Verdict::Refuses(unset.unwrap_or(Refusal::Requirement(conflict)))
                }
                None => self.sized(draw),
            };
            match (verdict, clash) {
                (Verdict::Refuses(_), Some(key)) => {
                    Verdict::Refuses(Refusal::RulesClash { key: key.clone() })
                }
                (verdict, _) => verdict,
            }
        };
        let verdicts = draws.iter().map(judge).collect_vec();
        let needs_luck = !verdicts.iter().all(Verdict::is_certain_fit);
        match Verdict::best(verdicts.into_iter()).unwrap_or(Verdict::Refuses(Refusal::NotOnSale)) {
            Verdict::Fits(plan) => Verdict::Fits(Plan { needs_luck, ..plan }),
            verdict => verdict,
        }
    }

    fn sized(&self, claim: &Requirements) -> Verdict {
        let (offer, request) = (&self.pool.offer, &self.demand.request);
        let strict = match self.types(claim, request, Reading::Strict) {
            Ok(types) => {
                return Verdict::Fits(Plan {
                    requirements: claim.clone(),
                    types,
                    needs_luck: false,
                });
            }
            Err(refusal) if offer.is_exact() => return Verdict::Refuses(refusal),
            Err(refusal) => refusal,
        };
        let hopeful = match self.types(claim, request, Reading::Hopeful) {
            Ok(types) => {
                let smallest =
                    self.pool.smallest(&types).map(|id| offer.catalogue.types[id].name.clone());
                return Verdict::Unknown(Doubt::Unsure(smallest.unwrap_or_default()));
            }
            Err(refusal) => refusal,
        };
        let proof = match offer.may_have_other_types(claim) {
            true => self.beyond_any_type(claim),
            false => Some(hopeful),
        };
        // The strict reading has the numbers that Karpenter works with.
        match proof {
            Some(proof) if proof.names() == strict.names() => Verdict::Refuses(strict),
            Some(proof) => Verdict::Refuses(proof),
            None => Verdict::Unknown(Doubt::OtherTypes(offer.source)),
        }
    }

    /// A refusal that holds for types that whynode does not know.
    fn beyond_any_type(&self, claim: &Requirements) -> Option<Refusal> {
        let request = &self.demand.request;
        let size_keys = self.pool.offer.provider.size_keys().into_iter().flatten();
        let mut sizes = size_keys.zip([(Resource::Cpu, 1000), (Resource::Memory, 1 << 20)]);
        let too_small = sizes.find_map(|(key, (resource, unit))| {
            let (room, request) =
                (claim.get(&key.into())?.greatest()?.saturating_mul(unit), request.get(&resource));
            (request > room).then_some(Refusal::TooSmall {
                resource,
                request,
                daemons: 0,
                nearest: None,
                room,
                source: Source::Seen,
            })
        });
        // Every node has some of these.
        let least =
            Amounts { cpu: request.cpu.max(1), memory: request.memory.max(1), ..request.clone() };
        too_small.or_else(|| self.pool.overrun(&least).map(Refusal::Limit))
    }

    /// The types that meet the claim and hold `request`, within the pool's limits.
    pub fn types(
        &self,
        claim: &Requirements,
        request: &Amounts,
        reading: Reading,
    ) -> Result<Vec<TypeId>, Refusal> {
        let (offer, source) = (&self.pool.offer, self.pool.offer.source);
        let mut ids = offer.launchable.clone();
        // The keys that the pod narrowed come last, so that they are blamed before the pool's own.
        for (key, set) in
            claim.iter().sorted_by_key(|&(key, set)| self.pool.requirements.get(key) != Some(set))
        {
            offer.narrow(&mut ids, key, set, reading);
            if ids.is_empty() {
                return Err(Refusal::NoType { key: key.clone(), set: set.clone(), source });
            }
        }
        offer.keep_offered(&mut ids, claim);
        let first = *ids.first().ok_or(Refusal::NotOnSale)?;

        let (overheads, daemons) = (self.inventory.overheads(self.pool), &self.inventory.daemons);
        let clashes = overheads.kinds.iter().map(|kind| {
            kind.daemons.iter().map(|&it| &daemons[it]).find_map(|daemon| {
                let port = clashing(&self.demand.ports, &daemon.ports)?.host_port;
                Some(Refusal::HostPort { port, daemon: daemon.key.clone() })
            })
        });
        let mut clashes = clashes.collect_vec();
        ids.retain(|&id| clashes[overheads.kind_of(id)].is_none());
        if let Some(clash) =
            clashes.swap_remove(overheads.kind_of(first)).filter(|_| ids.is_empty())
        {
            return Err(clash);
        }

        let taken = overheads.kinds.iter().flat_map(|it| it.request.iter());
        // Devices first: "no type has a GPU" tells more than any shortfall.
        let resources = request.iter().chain(taken).map(|(resource, _)| resource).unique();
        for resource in resources.sorted_by_key(|it| !it.name().contains('/')) {
            let (request, taken) = (
                request.get(&resource),
                overheads.kinds.iter().map(|it| it.request.get(&resource)).collect_vec(),
            );
            let spare = |id: TypeId| {
                offer.room(id, &resource, reading).saturating_sub(taken[overheads.kind_of(id)])
            };
            if !ids.iter().any(|&id| spare(id) >= request) {
                let nearest =
                    ids.iter().copied().rev().max_by_key(|&id| spare(id)).unwrap_or(first);
                let (daemons, room) = (
                    taken[overheads.kind_of(nearest)],
                    offer.room(nearest, &resource, Reading::Strict),
                );
                let nearest = Some(offer.catalogue.types[nearest].name.clone());
                return Err(Refusal::TooSmall {
                    resource,
                    request,
                    daemons,
                    nearest,
                    room,
                    source,
                });
            }
            ids.retain(|&id| spare(id) >= request);
        }
        self.too_few_values(claim, &ids, reading).map_or(Ok(()), Err)?;
        self.within_limits(claim, ids, reading)
    }

    fn too_few_values(
        &self,
        claim: &Requirements,
        ids: &[TypeId],
        reading: Reading,
    ) -> Option<Refusal> {
        let offer = &self.pool.offer;
        let mut keys = claim.iter().filter(|(key, set)| {
            set.min_values > 0 && (reading == Reading::Strict || !offer.may_have_other_values(key))
        });
        keys.find_map(|(key, set)| {
            let (column, mut values) = (offer.catalogue.labels.get(key), HashSet::default());
            for value in ids.iter().filter_map(|&id| column?.get(id)).flatten() {
                values.insert(value);
                if values.len() >= set.min_values {
                    return None;
                }
            }
            Some(Refusal::MinValues {
                key: key.clone(),
                wanted: set.min_values,
                found: values.len(),
            })
        })
    }

    fn within_limits(
        &self,
        claim: &Requirements,
        mut ids: Vec<TypeId>,
        reading: Reading,
    ) -> Result<Vec<TypeId>, Refusal> {
        let (pool, types) = (self.pool, &self.pool.offer.catalogue.types);
        let will_do =
            |ids: &[TypeId]| !ids.is_empty() && self.too_few_values(claim, ids, reading).is_none();
        let mut within = ids.clone();
        for limit in pool.limits() {
            within.retain(|&id| !limit.is_passed_by(&types[id].capacity));
        }
        if will_do(&within) {
            return Ok(within);
        }
        // The fewest and smallest types that would do say how much is lacking.
        if claim.iter().any(|(_, set)| set.min_values > 0) {
            ids.sort_by_key(|&id| pool.size_order(id));
            let enough =
                (1..ids.len()).collect_vec().partition_point(|&count| !will_do(&ids[..count]));
            ids.truncate(enough + 1);
        } else {
            ids = pool.smallest(&ids).into_iter().collect();
        }
        let overrun = ids.iter().rev().find_map(|&id| {
            Some(Overrun {
                smallest: Some(types[id].name.clone()),
                ..pool.overrun(&types[id].capacity)?
            })
        });
        overrun.map_or(Ok(ids), |it| Err(Refusal::Limit(it)))
    }
}

pub struct Limit {
    pub resource: Resource,
    pub limit: i64,
    pub used: i64,
}

impl Limit {
    /// How much of the limit a node of this capacity takes.
    pub fn share(&self, capacity: &Amounts) -> i64 {
        if self.resource.name() == "nodes" { 1 } else { capacity.get(&self.resource) }
    }

    fn is_passed_by(&self, capacity: &Amounts) -> bool {
        self.share(capacity) > self.limit.saturating_sub(self.used)
    }
}

impl Pool<'_> {
    /// Limits count capacity, not requests.
    pub fn limits(&self) -> impl Iterator<Item = Limit> {
        self.object.spec.limits.iter().map(|(name, &limit)| {
            let resource = Resource::named(name).unwrap_or_else(|| Resource::Scalar(name.clone()));
            let used = if name == "nodes" { self.nodes } else { self.used.get(&resource) };
            Limit { limit: resource.count(limit), used, resource }
        })
    }

    fn overrun(&self, capacity: &Amounts) -> Option<Overrun> {
        let limit = self.limits().find(|it| it.is_passed_by(capacity))?;
        let needed = limit.share(capacity);
        Some(Overrun {
            resource: limit.resource,
            limit: limit.limit,
            used: limit.used,
            needed,
            smallest: None,
        })
    }

    fn size_order(&self, id: TypeId) -> impl Ord + use<> {
        let kind = &self.offer.catalogue.types[id];
        // Memory in steps, so that a type in use wins over its like in the table.
        (kind.capacity.cpu, kind.capacity.memory.max(1).ilog2(), kind.is_estimate, id)
    }

    pub fn smallest(&self, ids: &[TypeId]) -> Option<TypeId> {
        ids.iter().copied().min_by_key(|&id| self.size_order(id))
    }
}
