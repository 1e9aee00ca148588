//! The claims that have no devices yet, laid out for the search.

use std::{fmt, ops::Range, sync::Arc};

use itertools::Itertools;

use super::claims::{
    Refusal, {self},
};
use crate::{
    cel::{Selector, Selectors},
    framework::Context,
    model::{
        Key, Text,
        device::{AllocationMode, DeviceRequest, QualifiedName, ResourceClaim},
    },
    release::{Behaviour, Gate, Release},
};

/// Claims that are allocated together. Each list is in the order of the search.
#[derive(Default)]
pub struct Demand {
    pub claims: Vec<Arc<ResourceClaim>>,
    pub requests: Vec<Request>,
    pub choices: Vec<Choice>,
    pub constraints: Vec<Constraint>,
    /// The Error for a feature whose gate is off.
    pub defect: Option<String>,
}

pub struct Request {
    pub claim: usize,
    pub name: Text,
    pub choices: Range<usize>,
}

/// One way to meet a request.
pub struct Choice {
    pub request: usize,
    /// `request`, or `request/alternative`.
    pub name: Text,
    pub spec: DeviceRequest,
    /// The class's, then its own.
    pub selectors: Vec<Arc<Selector>>,
    pub class_selectors: usize,
    pub constraints: Vec<usize>,
}

pub struct Constraint {
    pub attribute: QualifiedName,
    pub is_distinct: bool,
}

impl Choice {
    pub fn wants_all(&self) -> bool {
        self.spec.allocation_mode == AllocationMode::All
    }

    /// `Selector #0` or `Class selector #0`, numbered as in the scheduler's errors.
    pub fn selector_label(&self, index: usize) -> String {
        match index.checked_sub(self.class_selectors) {
            Some(own) => format!("Selector #{own}"),
            None => format!("Class selector #{index}"),
        }
    }

    /// The name without its request's, as the allocator's errors have it.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = if self.is_distinct { "distinctAttribute" } else { "matchAttribute" };
        write!(out, "{field} {}", self.attribute.whole)
    }
}

impl Demand {
    pub fn new(
        claims: impl IntoIterator<Item = Arc<ResourceClaim>>,
        selectors: &mut Selectors,
        cx: Context<'_>,
    ) -> Result<Self, Box<Refusal>> {
        let mut demand = Self::default();
        for claim in claims {
            let first_choice = demand.choices.len();
            for request in &claim.spec.devices.requests {
                demand.add_request(&claim, request, selectors, cx)?;
            }
            demand.add_constraints(&claim, first_choice, cx.release());
            demand.claims.push(claim);
        }
        Ok(demand)
    }

    pub fn claim_of(&self, choice: usize) -> usize {
        self.requests[self.choices[choice].request].claim
    }

    pub fn claim_key(&self, choice: usize) -> Key {
        self.claims[self.claim_of(choice)].metadata.key()
    }

    /// The `All` alternatives that this release confuses with the first of their list.
    pub fn mixed_up(&self, release: &Release) -> impl Iterator<Item = &Choice> {
        let lists =
            self.requests.iter().filter(|_| release.has(Behaviour::LaterAllAlternativeIsMixedUp));
        lists
            .flat_map(|request| &self.choices[request.choices.clone()][1..])
            .filter(|it| it.wants_all())
    }

    fn add_request(
        &mut self,
        claim: &ResourceClaim,
        request: &DeviceRequest,
        selectors: &mut Selectors,
        cx: Context<'_>,
    ) -> Result<(), Box<Refusal>> {
        let first = self.choices.len();
        for (name, spec, class) in claims::alternatives(claim, request, cx)? {
            let all = class.spec.selectors.iter().chain(&spec.selectors);
            let choice = Choice {
                request: self.requests.len(),
                name,
                spec: spec.clone(),
                selectors: all.map(|selector| selectors.get(&selector.cel.expression)).collect(),
                class_selectors: class.spec.selectors.len(),
                constraints: Vec::new(),
            };
            if let Some(problem) = gated_feature(spec, cx.release()) {
                let (key, name) = (claim.metadata.key(), choice.short_name());
                self.defect.get_or_insert(format!("claim {key}, request {name}: {problem}"));
            }
            self.choices.push(choice);
        }
        if let [first, second, ..] = &mut self.choices[first..]
            && first.wants_all()
            && second.wants_all()
            && cx.release().has(Behaviour::LaterAllAlternativeIsMixedUp)
        {
            (second.selectors, second.class_selectors) =
                (first.selectors.clone(), first.class_selectors);
        }
        let choices = first..self.choices.len();
        self.requests.push(Request {
            claim: self.claims.len(),
            name: request.name.clone(),
            choices,
        });
        Ok(())
    }

    fn add_constraints(&mut self, claim: &ResourceClaim, first_choice: usize, release: &Release) {
        for (index, constraint) in claim.spec.devices.constraints.iter().enumerate() {
            let is_distinct = constraint.match_attribute.is_empty();
            let attribute = if is_distinct {
                &constraint.distinct_attribute
            } else {
                &constraint.match_attribute
            };
            if attribute.is_empty() || is_distinct && !release.gate(Gate::DRAConsumableCapacity) {
                self.defect.get_or_insert(format!(
                    "claim {}, constraint #{index}: empty constraint (unsupported constraint type?)",
                    claim.metadata.key()
                ));
            }
            for choice in &mut self.choices[first_choice..] {
                let names = [&choice.name, &self.requests[choice.request].name];
                if constraint.requests.is_empty()
                    || constraint.requests.iter().any(|it| names.iter().contains(&it))
                {
                    choice.constraints.push(self.constraints.len());
                }
            }
            self.constraints
                .push(Constraint { attribute: QualifiedName::new(attribute), is_distinct });
        }
    }
}

fn gated_feature(spec: &DeviceRequest, release: &Release) -> Option<&'static str> {
    if !spec.capacity.requests.is_empty() && !release.gate(Gate::DRAConsumableCapacity) {
        Some("has capacity requests, but the DRAConsumableCapacity feature is disabled")
    } else if spec.admin_access && !release.gate(Gate::DRAAdminAccess) {
        Some("admin access is requested, but the feature is disabled")
    } else if spec.allocation_mode == AllocationMode::Other {
        Some("unsupported count mode")
    } else {
        None
    }
}
