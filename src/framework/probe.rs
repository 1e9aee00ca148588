//! A profile's filters on single nodes, where a whole cycle would cost too much.

use itertools::Itertools;

use super::{Code, Context, NodeTrial, Point, Profile, Rejection, Status, chain::Link};
use crate::cluster::NodeInfo;

/// Nominated pods do not count, and nothing is scored or preempted.
pub struct Probe<'a> {
    links: Vec<Link<'a>>,
}

impl<'a> Probe<'a> {
    pub fn new(profile: &'a Profile, cx: Context<'a>) -> Self {
        let slots = profile.at(Point::Filter).iter();
        let links = slots.map(|slot| Link::new(slot, profile, cx));
        Self { links: links.filter(|it| it.prepared.status.code() != Code::Skip).collect() }
    }

    /// Each filter that rejects the node or cannot tell, in their order.
    pub fn objections(&self, node: &NodeInfo) -> impl Iterator<Item = Rejection> {
        self.links.iter().filter_map(move |link| {
            let status = match (&link.prepared.only, link.filter()) {
                (Some(names), _) if !names.contains(&node.name) => {
                    Status::unresolvable(format!("only {} will do", crate::words::list(names, 3)))
                }
                (_, Some(filter)) => filter.check(node),
                (_, None) => link.prepared.status.clone(),
            };
            (!status.passes()).then(|| Rejection::new(link.slot.name(), status))
        })
    }

    /// Whether a PreFilter rules out every node, or all but some that it names.
    pub fn rules_out_new_nodes(&self) -> bool {
        self.links.iter().any(|it| it.prepared.status.code().stops() || it.prepared.only.is_some())
    }

    /// An objection as a sentence.
    pub fn headline(&self, objection: &Rejection, node: &NodeInfo) -> String {
        let Rejection { plugin, status } = objection;
        let evidence = self.links.iter().find(|it| it.slot.name() == plugin).and_then(|link| {
            let filter = link.filter().filter(|it| !it.check(node).passes());
            filter.and_then(|it| it.explain(node)).or_else(|| link.prepared.evidence.clone())
        });
        let plain = || format!("{plugin} rejects {}: {}.", node.name, status.message());
        evidence.map_or_else(plain, |it| it.headline)
    }

    /// How far the node is from passing; see [`super::Filter::distance`].
    pub fn distance(&self, objection: &Rejection, node: &NodeInfo) -> f64 {
        let link = self.links.iter().find(|it| it.slot.name() == objection.plugin);
        link.and_then(Link::filter).map_or(1.0, |filter| filter.distance(node))
    }

    pub fn trial(&self, node: &NodeInfo) -> NodeTrial<'_> {
        NodeTrial::new(self.links.iter().map(Link::as_prepared).collect_vec(), node, &[])
    }
}
