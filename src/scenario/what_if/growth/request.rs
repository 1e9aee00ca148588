//! One pod's request for a new node, and the answers that it can get.

use std::sync::Arc;

use super::template::{NewNode, Origin, Template};
use crate::{
    advisors::karpenter::growth::Launch,
    cluster::Cluster,
    framework::{Filters, Rejection, Scheduler},
    model::{Pod, Text},
};

/// What there is to try for one pod, and the nodes that were added before it.
pub struct Request<'a> {
    pub scheduler: &'a Scheduler,
    pub cluster: &'a Cluster,
    pub pod: &'a Arc<Pod>,
    /// How many such pods wait.
    pub replicas: usize,
    /// The pod, and then others that wait, for a node that is sized for its pods.
    pub waiting: &'a [Arc<Pod>],
    pub added: &'a [NewNode],
}

/// A node that takes the pod, and the cluster with it.
pub struct Offer {
    pub cluster: Cluster,
    /// `None` for a node that was on its way already.
    pub node: Option<NewNode>,
}

/// Why no new node takes a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NoNode {
    pub sentence: String,
    /// False where one might, for all that whynode can tell.
    pub is_certain: bool,
}

impl NoNode {
    pub fn certain(sentence: String) -> Self {
        Self { sentence, is_certain: true }
    }

    pub fn doubtful(sentence: String) -> Self {
        Self { sentence, is_certain: false }
    }

    pub fn unknown_size(pool: &Text) -> Self {
        Self::doubtful(format!("Cannot tell: no node of {pool} shows what a new one is like."))
    }
}

impl Request<'_> {
    /// One more node, if the scheduler's filters pass the pod on it.
    pub fn offer(&self, template: &Arc<Template>, origin: Origin) -> Result<Offer, Misfit> {
        let (name, mut cluster) =
            (template.next_name(self.cluster, self.added), self.cluster.clone());
        template.add_to(&mut cluster, &name);
        let filters = Filters::new(self.scheduler, &cluster, self.pod).ok_or(Misfit::NotJudged)?;
        match filters.objection(cluster.node_id(&name).ok_or(Misfit::NotJudged)?) {
            None => {
                let node = Some(NewNode { name, template: template.clone(), origin });
                Ok(Offer { cluster: cluster.clone(), node })
            }
            Some((plugin, status)) if status.code().is_rejection() => {
                Err(Misfit::Rejected(Rejection::new(plugin, status)))
            }
            Some(_) => Err(Misfit::NotJudged),
        }
    }

    /// Holds Karpenter's answer to the filters.
    pub fn launch(&self, launch: Launch, origin: Origin) -> Result<Offer, NoNode> {
        match launch {
            Launch::Node(pool, changes) => {
                let template = Template::new(self.cluster, Some(&pool), changes).map(Arc::new);
                let template = template.ok_or_else(|| NoNode::unknown_size(&pool))?;
                self.offer(&template, origin).map_err(|misfit| misfit.of(&template))
            }
            Launch::Arrival(changes) => {
                let mut cluster = self.cluster.clone();
                changes.into_iter().for_each(|change| cluster.apply(change));
                Ok(Offer { cluster, node: None })
            }
            Launch::Refused(sentence) => Err(NoNode::certain(sentence)),
            Launch::Unknown(sentence) => Err(NoNode::doubtful(sentence)),
        }
    }

    /// How many nodes of the kind there are by now.
    pub fn count(&self, template: &Arc<Template>) -> usize {
        template.present
            + self.added.iter().filter(|it| Arc::ptr_eq(&it.template, template)).count()
    }
}

/// Why a template's node does not take a pod.
pub enum Misfit {
    Rejected(Rejection),
    NotJudged,
}

impl Misfit {
    pub fn of(self, template: &Template) -> NoNode {
        let node = format!("new node {}", template.title());
        match self {
            Self::Rejected(it) => {
                NoNode::certain(format!("{} rejects a {node}: {}.", it.plugin, it.status.message()))
            }
            Self::NotJudged => NoNode::doubtful(format!(
                "It is held back or cannot be judged, so no {node} is counted for it."
            )),
        }
    }
}
