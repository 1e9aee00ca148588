//! Why a NodePool adds no node for a pod, or why whynode cannot tell.

use std::fmt;

use itertools::Itertools;

use super::{
    aws::TABLE_DATE,
    inventory::Closed,
    offer::Source,
    requirements::{Conflict, ValueSet},
    topology::RuleKind,
};
use crate::model::{Key, Resource, Taint, Text};

const MOST_NAMED: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Requirement(Conflict),
    Taint(Taint),
    HostPort {
        port: i32,
        daemon: Key,
    },
    Volume(Conflict),
    /// `admitted` are the domains that the rule leaves, in any pool.
    Topology {
        rule: RuleKind,
        key: Text,
        admitted: Vec<Text>,
    },
    /// Two rules that each leave a domain pick different ones.
    RulesClash {
        key: Text,
    },
    /// No type has these values, among those that meet the other requirements.
    NoType {
        key: Text,
        set: ValueSet,
        source: Source,
    },
    NotOnSale,
    /// The `nearest` type, with how much it has.
    TooSmall {
        resource: Resource,
        request: i64,
        daemons: i64,
        nearest: Option<Text>,
        room: i64,
        source: Source,
    },
    MinValues {
        key: Text,
        wanted: usize,
        found: usize,
    },
    Closed(Closed),
    Limit(Overrun),
}

/// A limit that a node for the pod would pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overrun {
    /// `nodes` and `pods` count as scalars.
    pub resource: Resource,
    pub limit: i64,
    pub used: i64,
    /// The capacity of the smallest type that would do. Where none is known, the pod's own request.
    pub needed: i64,
    pub smallest: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// No known type will do, and the pool may have others.
    OtherTypes(Source),
    /// This type will do if what is not known about it turns out well.
    Unsure(Text),
    OtherDomains(Text),
}

impl Refusal {
    /// How near the pool comes to taking the pod. The nearest pool is the one that was meant.
    pub fn nearness(&self) -> u8 {
        match self {
            Self::Requirement(_) => 0,
            Self::Taint(_) => 1,
            Self::Closed(Closed::Static | Closed::Deleting) => 2,
            Self::HostPort { .. } | Self::Volume(_) => 3,
            Self::Topology { .. } | Self::RulesClash { .. } => 4,
            Self::NoType { .. } | Self::NotOnSale => 5,
            Self::TooSmall { .. } | Self::MinValues { .. } => 6,
            Self::Closed(Closed::NotReady(_)) => 7,
            Self::Limit(_) => 8,
        }
    }

    /// Its code for scripts, and its word or two for a table.
    pub fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Requirement(_) => ("pool-requirements", "pool labels"),
            Self::Taint(_) => ("pool-taint", "pool taint"),
            Self::HostPort { .. } => ("pool-host-port", "host port"),
            Self::Volume(_) => ("pool-volume-zone", "volume zone"),
            Self::Topology { .. } | Self::RulesClash { .. } => ("pool-topology", "topology"),
            Self::NoType { .. } | Self::NotOnSale => ("pool-no-instance-type", "no type"),
            Self::TooSmall { .. } => ("pool-too-small", "too large"),
            Self::MinValues { .. } => ("pool-min-values", "minValues"),
            Self::Closed(Closed::NotReady(_)) => ("pool-not-ready", "pool not ready"),
            Self::Closed(_) => ("pool-closed", "pool closed"),
            Self::Limit(_) => ("pool-at-limit", "pool limit"),
        }
    }
}

/// `1,000` for whole cores and for counts, where a quantity would read `1k`.
pub fn figure(resource: &Resource, amount: i64) -> String {
    let whole = match resource {
        Resource::Cpu if amount % 1000 == 0 => amount / 1000,
        Resource::Scalar(_) if !resource.is_bytes() => amount,
        _ => return resource.show(amount),
    };
    crate::words::thousands(whole)
}

fn as_of(source: Source) -> String {
    if source == Source::AwsTable {
        format!(" (AWS's types as of {TABLE_DATE})")
    } else {
        String::new()
    }
}

/// A predicate whose subject is the pool.
impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Requirement(it) if it.key == *super::keys::NODE_POOL => {
                out.write_str("is not a pool that the pod asks for")
            }
            Self::Requirement(it) => {
                write!(out, "{it}, and the pod asks for {}", it.wanted.on(&it.key))
            }
            Self::Taint(taint) => {
                write!(out, "has the taint {taint}, which the pod does not tolerate")
            }
            Self::HostPort { port, daemon } => {
                write!(out, "runs the DaemonSet {daemon}, which takes the pod's host port {port}")
            }
            Self::Volume(it) if it.key == "kubernetes.io/hostname" => {
                write!(out, "cannot reach the pod's volume, which needs {}", it.wanted.on(&it.key))
            }
            Self::Volume(it) => write!(
                out,
                "{it} for this pod, and the pod's volume needs {}",
                it.wanted.on(&it.key)
            ),
            Self::Topology { rule: RuleKind::Affinity, key, .. }
                if key == "kubernetes.io/hostname" =>
            {
                out.write_str(
                    "cannot help: the pod's affinity needs a node that already runs a matching pod",
                )
            }
            Self::Topology { rule, key, admitted } if admitted.is_empty() => {
                write!(out, "has no {key} that {rule} allows")
            }
            Self::Topology { rule, key, admitted } => {
                write!(
                    out,
                    "cannot put the node in {}, and {rule} allows no other {key}",
                    admitted.iter().take(MOST_NAMED).format(" or ")
                )
            }
            Self::RulesClash { key } => write!(
                out,
                "has no {key} that the pod's topology rules agree on, since each picks its own"
            ),
            Self::NoType { key, set, .. } if set.finite() == Some(&[]) => {
                write!(
                    out,
                    "gives every node the label {key}, and the pod's rules leave no value for it"
                )
            }
            Self::NoType { key, set, source } => write!(
                out,
                "has no instance type with {} that meets the other requirements{}",
                set.on(key),
                as_of(*source)
            ),
            Self::NotOnSale => out.write_str(
                "has no instance type on offer in a zone and of a capacity type that suit the pod",
            ),
            Self::TooSmall { resource, room: ..=0, nearest: Some(_), source, .. } => {
                write!(out, "has no instance type with {resource}{}", as_of(*source))
            }
            Self::TooSmall { resource, request, daemons, nearest, room, source } => {
                let show = |amount: &i64| figure(resource, *amount);
                write!(
                    out,
                    "has no instance type large enough{}: the pod needs {} {resource}",
                    as_of(*source),
                    show(request)
                )?;
                if *daemons > 0 {
                    write!(out, " and DaemonSets {}", show(daemons))?;
                }
                match nearest {
                    Some(name) => write!(out, ", and the nearest, {name}, has {}", show(room)),
                    None => write!(out, ", and the requirements allow at most {}", show(room)),
                }
            }
            Self::MinValues { key, wanted, found } => write!(
                out,
                "needs {wanted} values of {key} (minValues), and the types that suit the pod have {found}"
            ),
            Self::Closed(Closed::Static) => {
                out.write_str("is static (spec.replicas), so it never grows for a pod")
            }
            Self::Closed(Closed::Deleting) => out.write_str("is being deleted"),
            Self::Closed(Closed::NotReady(condition)) => write!(out, "is not ready ({condition})"),
            Self::Limit(Overrun { resource, limit, used, needed, smallest }) => {
                let show = |amount: &i64| figure(resource, *amount);
                write!(out, "uses {} of its limit of {} {resource}", show(used), show(limit))?;
                match smallest {
                    _ if used >= limit => Ok(()),
                    Some(name) => write!(
                        out,
                        ", and the smallest node that would do, {name}, has {}",
                        show(needed)
                    ),
                    None => write!(out, ", and the pod alone needs {}", show(needed)),
                }
            }
        }
    }
}

/// A predicate whose subject is the pool.
impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherTypes(Source::AwsTable) => write!(out, "may have an instance type that is not among AWS's as of {TABLE_DATE}, and none of those will do"),
            Self::OtherTypes(_) => out.write_str("may have an instance type that holds the pod, but no node in the cluster shows one"),
            Self::Unsure(name) => write!(out, "may take the pod on {name}, but not all of that type's labels, zones and room are known"),
            Self::OtherDomains(key) => write!(out, "may have a {key} that no node shows, and the pod's rules allow none of the known ones"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_amounts_are_grouped_in_thousands() {
        let shown = [999_000, 1_000_000, 1_234_567_000, 1500].map(|it| figure(&Resource::Cpu, it));
        assert_eq!(shown, ["999", "1,000", "1,234,567", "1500m"]);
    }
}
