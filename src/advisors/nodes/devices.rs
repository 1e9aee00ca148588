//! An extended resource that no node advertises, and the device plugin that should.

use itertools::Itertools;

use crate::{
    advisors::{
        addons::{Addon, telling_words},
        advisor::AdvisorContext,
        cause::{Cause, ObjectName, Stage},
        repair::Repair,
    },
    cluster::{Cluster, NodeInfo},
    framework::Scheduler,
    model::{NodeRule, Pod, RequestRules, Resource, Text, is_extended_resource},
    words,
};

/// How many nodes are asked about their plugin.
const MOST_NODES: usize = 20;
/// Each is compared with every name that a node offers.
const MOST_RESOURCES: usize = 20;

#[derive(Debug)]
pub struct Unadvertised {
    resource: Text,
    /// One that should have it.
    node: Text,
    plugin: Option<Addon>,
    /// What should give the node the label that the plugin waits for, and does not run there.
    labeller: Option<Addon>,
}

impl Unadvertised {
    /// `None` also where no node seems to have the device, as when its pool is scaled to zero.
    pub fn of(cx: AdvisorContext<'_>, pod: &Pod) -> Option<Self> {
        let cluster = cx.cluster;
        let request = RequestRules::incoming(cluster.release()).amounts(pod);
        let is_offered =
            |name: &Text| cluster.nodes().any(|it| it.allocatable.scalars.get(name) > Some(&0));
        let lacking = request.scalars.iter().filter(|(name, amount)| {
            **amount > 0 && is_extended_resource(name) && !is_offered(name)
        });
        let (resource, _) = lacking.take(MOST_RESOURCES).find(|it| !has_namesake(cluster, it.0))?;
        let (rule, words) = (NodeRule::of(&pod.spec), telling_words(resource));
        let is_marked = |node: &NodeInfo| {
            let taints = node.taints.iter().map(|it| (&it.key, &it.value));
            let says = |text: &Text| {
                text.contains("accelerator")
                    || telling_words(text).iter().any(|it| words.contains(it))
            };
            node.node.status.capacity.contains(resource)
                || node
                    .labels
                    .iter()
                    .chain(taints)
                    .any(|(key, value)| *value != "false" && (says(key) || says(value)))
        };
        let usable = cluster.nodes().filter(|node| {
            rule.matches(&node.name, &node.labels)
                && !cx.is_recent(node.node.metadata.creation_timestamp)
        });
        let likeliest = usable
            .map(|node| (!is_marked(node), node))
            .k_smallest_by_key(MOST_NODES, |it| (it.0, it.1.name.clone()));
        likeliest.into_iter().find_map(|(is_unmarked, node)| {
            let plugin = Addon::device_plugin(cx, resource, node);
            let labeller =
                plugin.as_ref().and_then(|it| it.labeller(cx, node)).filter(|it| !it.runs());
            (!is_unmarked || plugin.as_ref().is_some_and(Addon::is_failing)).then(|| Self {
                resource: resource.clone(),
                node: node.name.clone(),
                plugin,
                labeller,
            })
        })
    }

    pub fn has_plugin(&self) -> bool {
        self.plugin.is_some()
    }
}

/// Whether the resource is offered, or one that it could be a slip for.
fn has_namesake(cluster: &Cluster, name: &Text) -> bool {
    let offered =
        cluster.nodes().flat_map(|node| node.allocatable.scalars.iter()).filter(|it| *it.1 > 0);
    cluster.delegation(&Resource::Scalar(name.clone())).is_some()
        || words::nearest(name, offered.map(|it| it.0).unique().map(Text::as_str)).is_some()
}

impl Cause for Unadvertised {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "device-plugin".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(
            self.plugin
                .as_ref()
                .map_or_else(|| ObjectName::node(&self.node), |it| ObjectName::of(&it.owner)),
        )
    }

    fn topic(&self) -> String {
        "device plugin".into()
    }

    fn headline(&self) -> Option<String> {
        Some(format!("No device plugin advertises {}", self.resource))
    }

    fn summary(&self) -> String {
        let Self { resource, node, plugin, labeller } = self;
        let behind = labeller
            .as_ref()
            .map(|it| {
                format!(" The label that it waits for comes from node-feature-discovery, and {it}.")
            })
            .unwrap_or_default();
        match plugin {
            Some(plugin) => {
                format!("No node advertises {resource}. Its device plugin {plugin}.{behind}")
            }
            None => format!(
                "{node} seems to have the device, and a device plugin must advertise {resource} there. No DaemonSet of one was found."
            ),
        }
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        Vec::from_iter(
            self.labeller.as_ref().or(self.plugin.as_ref()).and_then(|it| it.repair(cluster)),
        )
    }
}
