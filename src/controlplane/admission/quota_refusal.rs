//! Why a ResourceQuota refuses an object. It displays in the API server's own words.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use itertools::Itertools;

use crate::model::{Quantity, Text};

/// One resource of one quota, and what a new object asks of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaLine {
    pub quota: Text,
    pub resource: Text,
    pub asked: Quantity,
    pub used: Quantity,
    pub hard: Quantity,
}

impl QuotaLine {
    /// How many such objects fit.
    pub fn room(&self) -> usize {
        let free = (self.hard - self.used).nanos().max(0);
        free.checked_div(self.asked.nanos()).and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QuotaRefusal {
    /// The containers that do not state a resource which the quota limits, by resource.
    Unspecified {
        quota: Text,
        containers: BTreeMap<Text, BTreeSet<Text>>,
    },
    Exceeded {
        quota: Text,
        lines: Vec<QuotaLine>,
    },
}

impl QuotaRefusal {
    /// By the first quota that has no room.
    pub fn exceeded(lines: &[QuotaLine]) -> Option<Self> {
        let full = lines.iter().filter(|line| line.room() == 0);
        let quota = full.clone().next()?.quota.clone();
        let lines = full.filter(|line| line.quota == quota).cloned().collect();
        Some(Self::Exceeded { quota, lines })
    }

    pub fn quota(&self) -> &Text {
        let (Self::Unspecified { quota, .. } | Self::Exceeded { quota, .. }) = self;
        quota
    }
}

impl fmt::Display for QuotaRefusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unspecified { quota, containers } => {
                let mut parts = containers
                    .iter()
                    .map(|(resource, names)| format!("{resource} for: {}", names.iter().join(",")));
                write!(out, "failed quota: {quota}: must specify {}", parts.join("; "))
            }
            Self::Exceeded { quota, lines } => {
                let list = |amount: fn(&QuotaLine) -> Quantity| {
                    lines
                        .iter()
                        .map(|it| format!("{}={}", it.resource, amount(it).canonical()))
                        .join(",")
                };
                let (asked, used, hard) =
                    (list(|it| it.asked), list(|it| it.used), list(|it| it.hard));
                write!(
                    out,
                    "exceeded quota: {quota}, requested: {asked}, used: {used}, limited: {hard}"
                )
            }
        }
    }
}
