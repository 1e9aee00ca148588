//! Requests that are valid, and unlikely to mean what their author meant.

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    framework::Context,
    model::{Pod, Quantity, RequestRules, Resource, Text},
    words,
};

/// Each looks at every resource of every node, and a pod can ask for thousands.
const MOST_NOTICES: usize = 20;

pub fn of(cx: Context<'_>, is_ignored: impl Fn(&Resource) -> bool) -> Vec<String> {
    let mut notices = Vec::new();
    for container in cx.pod.spec.all_containers() {
        for (name, &quantity) in container.resources.requests.iter() {
            let slip = Resource::named(name)
                .and_then(|resource| unit_slip(cx.cluster, &resource, quantity));
            notices.extend(slip.map(|Slip { meant, meaning }| {
                format!(
                    "{} asks for {name}: {quantity}, {meaning}. Was {meant} meant?",
                    container.name
                )
            }));
        }
    }
    for (resource, _) in RequestRules::incoming(cx.release()).amounts(cx.pod).iter() {
        if cx.cluster.nodes().len() > 0
            && notices.len() < MOST_NOTICES
            && !is_ignored(&resource)
            && !is_offered(cx.cluster, &resource)
        {
            let nearest = nearest_resource(cx.cluster, &resource)
                .map(|name| format!(" The nearest that exists is {name}."));
            notices.push(format!("No node offers {resource}.{}", nearest.unwrap_or_default()));
        }
    }
    notices
}

fn is_offered(cluster: &Cluster, resource: &Resource) -> bool {
    cluster.delegation(resource).is_some()
        || cluster.nodes().any(|node| node.allocatable.get(resource) > 0)
}

/// An offered resource whose name is like that of one that no node offers.
pub fn nearest_resource(cluster: &Cluster, resource: &Resource) -> Option<Text> {
    if is_offered(cluster, resource) {
        return None;
    }
    let offered = cluster
        .nodes()
        .flat_map(|node| node.allocatable.scalars.iter())
        .filter(|(_, amount)| **amount > 0);
    let names = offered.map(|(name, _)| name).unique().map(Text::as_str);
    words::nearest(resource.name(), names).map(Text::from)
}

/// Whether the pod seems to ask for whole cores where thousandths were meant.
pub fn has_cpu_slip(cluster: &Cluster, pod: &Pod) -> bool {
    let mut requests = pod.spec.all_containers().filter_map(|it| it.resources.requests.find("cpu"));
    requests.any(|&it| unit_slip(cluster, &Resource::Cpu, it).is_some())
}

pub struct Slip {
    pub meant: Quantity,
    meaning: String,
}

/// The same digits under the unit that was probably meant.
pub fn unit_slip(cluster: &Cluster, resource: &Resource, quantity: Quantity) -> Option<Slip> {
    const FEWEST_MILLIS_MEANT: i64 = 50;
    let (millis, units, written) = (quantity.millis(), quantity.units(), quantity.to_string());
    if resource.is_bytes() && (1..1_000_000).contains(&millis) && written.ends_with('m') {
        let meaning = "which is in thousandths of a byte".to_owned();
        return Some(Slip { meant: Quantity::from_units(millis << 20), meaning });
    }
    let exceeds_all = || cluster.nodes().all(|node| millis > node.allocatable.cpu);
    if *resource != Resource::Cpu
        || millis % 1000 != 0
        || units < FEWEST_MILLIS_MEANT
        || !exceeds_all()
    {
        return None;
    }
    let digits = written
        .trim_end_matches(char::is_alphabetic)
        .parse()
        .ok()
        .filter(|_| !written.ends_with('k'));
    Some(Slip {
        meant: Quantity::from_millis(digits.unwrap_or(units)),
        meaning: format!("which is {units} whole cores"),
    })
}
