//! The what-ifs as a whole: what is run beforehand to settle their new nodes, and the run that counts.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    batch::Batch,
    change::{NewNodes, NodeChoice, NodeCount, PendingPods, Replicas, WhatIf, WhatIfError},
    dry_run::{DryRun, Placing},
    growth::{
        autoscalers::Autoscalers,
        fewest::{Fewest, Setup, Trial},
        pool::Pool,
        request::NoNode,
        template::{Origin, TEMPLATE_NODE, Template},
    },
    steps::{Steps, lost_zones},
};
use crate::{
    advisors::karpenter::growth::{self as karpenter, Launch},
    cluster::Cluster,
    framework::{Outcome, Scheduler},
    model::{Pod, Shared, Text, Time, Toleration, TolerationOperator, WirePod},
};

pub(super) struct Plan<'a> {
    scheduler: &'a Scheduler,
    cluster: &'a Cluster,
    what_ifs: &'a [WhatIf],
    /// Those that are in question, if nodes are added.
    pending: Option<&'a PendingPods>,
    now: Option<Time>,
    /// Those of `:auto`, and those of which no size is known.
    pools: Vec<Pool>,
    /// Where those add no node: the zones that are lost, drained or cordoned.
    closed_zones: Vec<Text>,
    /// The nodes of NodePools that have none to copy.
    sized: Vec<Arc<Template>>,
    unsized_pools: Vec<Text>,
    pub fewest: Option<Fewest>,
    pub placing: Placing,
}

impl<'a> Plan<'a> {
    pub fn new(
        scheduler: &'a Scheduler,
        cluster: &'a Cluster,
        what_ifs: &'a [WhatIf],
        pending: &'a PendingPods,
        now: Option<Time>,
    ) -> Result<Self, WhatIfError> {
        let is_scope = matches!(pending, PendingPods::InScope(_));
        let closed = what_ifs.iter().flat_map(|it| match it {
            WhatIf::RemoveNode(it) | WhatIf::Drain(it) | WhatIf::Cordon(it) => it.zones(cluster),
            _ => Vec::new(),
        });
        let mut plan = Self {
            scheduler,
            cluster,
            what_ifs,
            pending: Some(pending).filter(|_| !(is_scope && what_ifs.iter().any(WhatIf::has_pods))),
            now,
            pools: Vec::new(),
            closed_zones: closed.collect(),
            sized: Vec::new(),
            unsized_pools: Vec::new(),
            fewest: None,
            placing: Placing::default(),
        };
        let mut pools = Vec::new();
        for what_if in what_ifs {
            match what_if {
                WhatIf::AddNode(NewNodes { like, count: NodeCount::Auto }) => {
                    pools.push(Pool::of(like, cluster)?.outside(&plan.closed_zones));
                }
                WhatIf::AddNode(NewNodes {
                    like: like @ NodeChoice::Pool(_),
                    count: NodeCount::Exactly(count),
                }) => {
                    let pool = Pool::of(like, cluster)?;
                    if pool.templates.is_empty() && !plan.size(&pool, *count)? {
                        plan.unsized_pools.push(pool.name.clone());
                        pools.push(Pool { karpenter: None, ..pool });
                    }
                }
                _ => {}
            }
        }
        plan.pools = pools;
        plan.pending = plan
            .pending
            .filter(|it| **it != PendingPods::None && what_ifs.iter().any(WhatIf::adds_nodes));
        if plan.pools.len() > plan.unsized_pools.len() {
            if what_ifs.iter().any(is_endless) {
                return Err(WhatIfError::Endless);
            }
            let trial = |setup: Setup<'_>| plan.trial(&plan.pools, setup);
            plan.fewest = Some(Fewest::find(scheduler, &plan.pools, &trial)?);
        }
        Ok(plan)
    }

    /// Plans the nodes that Karpenter would launch for the pods in question, or else its smallest.
    fn size(&mut self, pool: &Pool, count: usize) -> Result<bool, WhatIfError> {
        let Some(own) = &pool.karpenter else { return Ok(false) };
        let setup = Setup { nodes: &[], grows: true, draw: 0 };
        let mut kinds = self.trial(std::slice::from_ref(pool), setup)?.nodes();
        if kinds.is_empty() {
            let mut least = WirePod::default();
            least.spec.tolerations = Shared::new(vec![Toleration {
                operator: TolerationOperator::Exists,
                ..Default::default()
            }]);
            let pods = [Arc::new(Pod::from(least))];
            if let Launch::Node(name, changes) =
                karpenter::of_pool(self.cluster, own, &self.closed_zones, &pods, &TEMPLATE_NODE)
            {
                kinds.extend(Template::new(self.cluster, Some(&name), changes).map(Arc::new));
            }
        }
        self.sized.extend(kinds.iter().cycle().take(count).cloned());
        Ok(!kinds.is_empty())
    }

    fn steps(&self, pools: &[Pool], setup: Setup<'_>) -> Steps<'a> {
        let mut run = DryRun::new(self.scheduler, self.cluster.clone());
        run.place_by(self.placing);
        // A node is added so that no pod has to make room.
        run.may_preempt = pools.is_empty();
        run.grower.pools = if setup.grows { pools.to_vec() } else { Vec::new() };
        run.grower.closed_zones.clone_from(&self.closed_zones);
        if setup.draw > 0 {
            run.draw_lots(setup.draw as u64);
        }
        let sized = self.sized.iter().map(|it| (it.clone(), Origin::Count));
        let nodes = setup.nodes.iter().sorted_by_key(|it| (&it.pool, it.zone(), &it.like));
        Steps::new(run, sized.chain(nodes.map(|it| (it.clone(), Origin::Auto))).collect())
    }

    fn trial(&self, pools: &[Pool], setup: Setup<'_>) -> Result<Trial, WhatIfError> {
        /// What a run costs beside its pods.
        const OVERHEAD: usize = 500;
        let Steps { run, batches, .. } =
            self.steps(pools, setup).take(self.what_ifs, self.pending)?;
        let missing = batches.iter().map(|it| it.wanted.unwrap_or(0).saturating_sub(it.placed));
        let work = OVERHEAD + run.work + run.cluster.nodes().len();
        Ok(Trial {
            work,
            missing: missing.sum(),
            cluster: run.cluster,
            placed: run.placed,
            added: run.grower.added,
        })
    }

    pub fn carry_out(&self, autoscales: bool) -> Result<Steps<'a>, WhatIfError> {
        let nodes = self.fewest.as_ref().map_or(&[][..], |it| &it.nodes);
        let mut steps = self.steps(&self.pools, Setup { nodes, grows: true, draw: 0 });
        if autoscales {
            let lost = self.what_ifs.iter().flat_map(|it| match it {
                WhatIf::RemoveNode(nodes) => nodes.resolve(self.cluster).unwrap_or_default(),
                _ => Vec::new(),
            });
            let (lost, zones) =
                (lost.sorted().collect_vec(), lost_zones(self.what_ifs, self.cluster));
            steps.run.grower.autoscalers =
                Some(Autoscalers::of(self.cluster, &lost, &zones, self.now));
        }
        let mut steps = steps.take(self.what_ifs, self.pending)?;
        let unknown =
            |source, sentence: &str| Batch::without_pods(source, Outcome::Unknown, sentence);
        for pool in &self.unsized_pools {
            steps
                .batches
                .push(unknown(format!("pool/{pool}"), &NoNode::unknown_size(pool).sentence));
        }
        let groups = steps.run.grower.autoscalers.iter().flat_map(|it| &it.groups);
        for doubt in groups.flat_map(|it| &it.doubts).unique() {
            let sentence = format!("Cannot tell whether these nodes come: {doubt}.");
            let added = steps.run.grower.added.iter().filter(|it| it.origin == Origin::Autoscaler);
            for batch in &mut steps.batches {
                if added.clone().any(|it| batch.nodes.contains_key(it.name.as_str())) {
                    batch.record(Outcome::Unknown);
                }
            }
            steps.batches.push(unknown("--autoscale".into(), &sentence));
        }
        Ok(steps)
    }
}

fn is_endless(what_if: &WhatIf) -> bool {
    matches!(
        what_if,
        WhatIf::Apply { replicas: Some(Replicas::Max), .. }
            | WhatIf::Scale { replicas: Replicas::Max, .. }
    )
}
