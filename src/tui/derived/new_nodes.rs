//! The rows of the filter matrix for nodes that do not exist yet: one on its way, and each pool's next.

use itertools::Itertools;

use crate::{
    advisors::{PoolReport, PoolVerdict, Provisioning, ProvisioningOutcome},
    explain::Explanation,
    framework::{Code, Evidence},
    tui::{
        glyphs::{self, Glyph},
        theme::Tone,
        widgets::Page,
    },
    words,
};

#[derive(Clone)]
pub enum NewNodeRow {
    Coming,
    /// Several are a fold. Never empty.
    Pools(Vec<PoolReport>),
}

impl NewNodeRow {
    /// No more than `most` rows, or than two. The pools that the verdict rests on come first.
    pub fn all(provisioning: &Provisioning, most: usize) -> Vec<Self> {
        let blamed = provisioning.cause.as_ref().and_then(|it| it.object()).map(|it| it.key.name);
        let pools = provisioning.pools.iter().sorted_by_key(|pool| {
            let is_blamed = blamed.as_deref() == Some(&pool.name);
            let is_best = provisioning.best.contains(&pool.name);
            (!is_blamed && !is_best, pool.verdict == PoolVerdict::Refuses)
        });
        let is_coming = provisioning.outcome == ProvisioningOutcome::UnderWay;
        let (mut pools, room) =
            (pools.cloned().collect_vec(), most.max(2) - usize::from(is_coming));
        let folded = (pools.len() > room).then(|| Self::Pools(pools.split_off(room - 1)));
        let single = pools.into_iter().map(|it| Self::Pools(vec![it]));
        is_coming.then_some(Self::Coming).into_iter().chain(single).chain(folded).collect()
    }

    pub fn is_fold(&self) -> bool {
        matches!(self, Self::Pools(pools) if pools.len() > 1)
    }

    /// What tells it from the other rows. No pool has an empty name.
    pub fn id(&self) -> &str {
        match self {
            Self::Coming => "",
            Self::Pools(pools) => &pools[0].name,
        }
    }

    /// No row gets a tick, since a pod that waits for a node is not running.
    pub fn verdict(&self, provisioning: &Provisioning) -> (Glyph, String) {
        match self {
            Self::Coming => {
                let code =
                    if provisioning.cause.is_some() { Code::Unschedulable } else { Code::Wait };
                (glyphs::of_code(code), provisioning.summary.clone())
            }
            Self::Pools(pools) if pools.len() == 1 => (mark(&pools[0]), pools[0].summary.clone()),
            Self::Pools(pools) => {
                (mark(&pools[0]), words::list(pools.iter().map(|it| &it.name), 4))
            }
        }
    }

    pub fn page(&self, answer: &Explanation, provisioning: &Provisioning) -> Page {
        let page = match self {
            Self::Coming => {
                let mut facts = Evidence::new(&provisioning.summary);
                let details = provisioning.cause.iter().flat_map(|it| it.details());
                details.for_each(|it| _ = facts.note(it));
                Page::new("A node on its way").evidence(facts)
            }
            Self::Pools(pools) if pools.len() == 1 => {
                let (pool, cluster) = (&pools[0], &answer.cycle.cluster);
                let nodes =
                    cluster.nodes().filter(|it| it.node.pool().is_some_and(|it| *it == *pool.name));
                let mut facts = Evidence::new(&pool.summary);
                if let Some(names) = Some(words::list(nodes.map(|it| &it.name).sorted(), 4))
                    .filter(|it| !it.is_empty())
                {
                    facts.fact("Its nodes", names);
                }
                Page::new(format!("A new node of {}", pool.name)).evidence(facts)
            }
            Self::Pools(pools) => {
                let mut facts = Evidence::default();
                for pool in pools {
                    facts.fact(format!("{} {}", mark(pool).0, pool.name), &pool.summary);
                }
                Page::new(words::count(pools.len(), "more pool")).evidence(facts)
            }
        };
        match answer.autoscaler_event() {
            Some(event) => {
                page.text(Tone::Muted, format!("{} said: {}", provisioning.by, event.message))
            }
            None => page,
        }
    }
}

fn mark(pool: &PoolReport) -> Glyph {
    match pool.verdict {
        PoolVerdict::Fits => ("+", Tone::Good),
        PoolVerdict::Refuses => glyphs::of_code(Code::Unschedulable),
        PoolVerdict::Unknown => glyphs::of_code(Code::Unknown),
    }
}
