//! ImageLocality: favours nodes that already hold the pod's images.

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    cluster::NodeInfo,
    framework::{
        Context, Evidence, MAX_SCORE, NoArgs, Plugin, Point, PreScore, Registration, Scorer,
    },
    model::{Resource, Text},
    release::Behaviour,
    words,
};

const LEAST_BYTES: i64 = 23 << 20;
const MOST_BYTES_PER_CONTAINER: i64 = 1000 << 20;

pub fn registration() -> Registration {
    Registration::new("ImageLocality", |_: NoArgs| Ok(ImageLocality))
        .stock()
        .at([Point::Score])
        .described("Image", "Favours nodes that already hold the pod's images, by size and by how widely they are held.")
}

struct ImageLocality;

impl Plugin for ImageLocality {
    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let (spec, nodes) = (&cx.pod.spec, cx.cluster.nodes().len());
        let volumes =
            spec.volumes.iter().filter(|_| cx.release().has(Behaviour::ImageVolumesCount));
        let names = spec
            .all_containers()
            .map(|it| &it.image)
            .chain(volumes.filter_map(|it| Some(&it.image.as_ref()?.reference)));
        let images = names.map(with_tag).map(|name| {
            let holders = cx.cluster.image_holders(&name);
            // The scheduler keeps the size from the first node that it saw, and it lists them by name.
            let first = |all: &HashMap<Text, i64>| match all.values().all_equal_value() {
                Ok(&size) => Some(size),
                Err(_) => all.iter().min_by_key(|(node, _)| *node).map(|(_, &size)| size),
            };
            let size = holders.and_then(first).unwrap_or(0);
            let share = holders.map_or(0, HashMap::len) as f64 / nodes as f64;
            WantedImage { name, holders, size, worth: (size as f64 * share) as i64 }
        });
        let images: Vec<_> = images.collect();
        let counts_volumes = cx.release().has(Behaviour::ImageVolumesRaiseCeiling);
        let count = if counts_volumes { images.len() } else { spec.all_containers().count() };
        let most = MOST_BYTES_PER_CONTAINER * count.max(1) as i64;
        Ok(Box::new(WantedImages { images, most, nodes }))
    }
}

fn with_tag(image: &Text) -> Text {
    if image.rfind(':') > image.rfind('/') {
        image.clone()
    } else {
        format!("{image}:latest").into()
    }
}

struct WantedImage<'a> {
    name: Text,
    holders: Option<&'a HashMap<Text, i64>>,
    size: i64,
    worth: i64,
}

impl WantedImage<'_> {
    fn is_on(&self, node: &NodeInfo) -> bool {
        self.holders.is_some_and(|holders| holders.contains_key(&node.name))
    }
}

struct WantedImages<'a> {
    images: Vec<WantedImage<'a>>,
    most: i64,
    nodes: usize,
}

impl Scorer for WantedImages<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        let held = self
            .images
            .iter()
            .filter(|image| image.is_on(node))
            .fold(0, |sum: i64, image| sum.saturating_add(image.worth));
        MAX_SCORE * (held.clamp(LEAST_BYTES, self.most) - LEAST_BYTES) / (self.most - LEAST_BYTES)
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let bytes = |amount| Resource::Memory.show(amount);
        let held = self
            .images
            .iter()
            .filter(|image| image.is_on(node))
            .map(|it| format!("{} ({})", it.name, bytes(it.size)));
        let mut evidence = Evidence::new(match words::list(held.unique(), 2) {
            held if held.is_empty() => format!("{} holds none of the pod's images.", node.name),
            held => format!("{} already holds the image {held}.", node.name),
        });
        for image in &self.images {
            let text = if image.is_on(node) {
                let holders = image.holders.map_or(0, HashMap::len);
                format!(
                    "{}: {} × {holders} of {} nodes = {}",
                    image.name,
                    bytes(image.size),
                    self.nodes,
                    bytes(image.worth)
                )
            } else {
                format!("{}: the node lists no image under exactly this name", image.name)
            };
            evidence.rule(image.is_on(node), "Image", text);
        }
        evidence.fact(
            "Rule",
            format!("0 at {} or less, 100 at {} or more", bytes(LEAST_BYTES), bytes(self.most)),
        );
        Some(evidence)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_image_is_worth_its_size_times_its_spread() {
        let cluster = cluster(
            "1.33",
            "
            - {kind: Node, metadata: {name: a}, status: {images: [{names: ['r:5000/web:latest'], sizeBytes: 1048576000}]}}
            - {kind: Node, metadata: {name: b}, status: {images: [{names: ['r:5000/web:1'], sizeBytes: 1048576000}]}}
            - {kind: Pod, metadata: {name: p}, spec: {containers: [{image: 'r:5000/web'}]}}",
        );
        let cycle = judge(&cluster, "p", &[("ImageLocality", "{}")]);
        // 100 × (500Mi − 23Mi) / (1000Mi − 23Mi)
        assert_eq!(["a", "b"].map(|node| cycle.score("ImageLocality", node)), [(48, 48), (0, 0)]);
    }
}
