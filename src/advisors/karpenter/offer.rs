//! The instance types that a NodeClass can launch, and how well whynode knows them.
//!
//! `--instance-types` is taken to be complete. The table of AWS's types takes each to be on offer
//! in every zone that has a subnet. Where no known type holds the pod and there may be others, the
//! answer is "cannot tell", unless a limit or a requirement rules out any type. A redacted snapshot
//! hides the types' names, so it has only the cluster's own nodes to go by.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    aws,
    keys::{self, Provider},
    requirements::{Requirements, ValueSet},
};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{
        Amounts, Resource, Text,
        catalogue::{Catalogue, InstanceType, LabelValues, Offering, TypeId},
        karpenter::{Ec2NodeClass, NodeClaim, NodeClassRef, NodeOverlay},
        labels,
    },
};

/// Where the types come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// `--instance-types`, which is taken to be whole and exact.
    Given,
    /// The built-in table, and the cluster's nodes.
    AwsTable,
    /// The cluster's nodes alone. The cloud has other types too.
    Seen,
}

/// How to settle what is not known. A node is promised only by `Strict`, and refused only by `Hopeful`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Strict,
    Hopeful,
}

/// A node that stands for its instance type.
pub struct Sample<'a> {
    pub node: &'a NodeInfo,
    pub claim: Option<&'a NodeClaim>,
}

pub struct Offer {
    pub class: NodeClassRef,
    pub provider: Provider,
    pub source: Source,
    pub catalogue: Arc<Catalogue>,
    /// The types that the class has a machine image for.
    pub launchable: Vec<TypeId>,
    pub knows_zones: bool,
    knows_disk: bool,
    /// The resources that a NodeOverlay may add to a type.
    overlaid: Vec<Text>,
}

impl Offer {
    /// `zones` are those that the cluster's nodes are in.
    pub fn new(
        cluster: &Cluster,
        class: &NodeClassRef,
        samples: &[Sample<'_>],
        zones: &[Text],
    ) -> Self {
        let provider = Provider::of(class);
        let has_table = matches!(
            (provider, class.kind.as_str()),
            (Provider::Aws, "EC2NodeClass") | (Provider::EksAutoMode, "NodeClass")
        );
        let ec2 = cluster
            .named::<Ec2NodeClass>(&class.name)
            .filter(|_| has_table && provider == Provider::Aws);
        let overlays = cluster.all::<NodeOverlay>().flat_map(|it| it.spec.capacity.keys().cloned());
        let mut offer = Self {
            class: class.clone(),
            provider,
            source: Source::Given,
            catalogue: cluster.instance_types().cloned().unwrap_or_default(),
            launchable: Vec::new(),
            knows_zones: true,
            knows_disk: ec2.is_some_and(|it| {
                it.spec.instance_store_policy.is_empty() && it.spec.block_device_mappings.len() <= 1
            }),
            overlaid: overlays.collect(),
        };
        if cluster.instance_types().is_some() {
            offer.launchable = (0..offer.catalogue.types.len()).collect();
            return offer;
        }

        let mut catalogue = match has_table {
            true => aws::catalogue(provider, ec2.map(|it| &it.spec)),
            false => Catalogue::default(),
        };
        samples.iter().for_each(|sample| offer.learn(&mut catalogue, sample));
        let (subnets, images) =
            ec2.map_or((&[][..], &[][..]), |it| (&it.status.subnets, &it.status.amis));
        let images =
            images.iter().map(|it| Requirements::default().and(&it.requirements)).collect_vec();
        if has_table {
            let os = images.iter().find_map(|it| it.get(&keys::OS)?.finite());
            catalogue.label_all(&keys::OS, os.map_or_else(|| vec!["linux".into()], <[_]>::to_vec));
        }
        if provider == Provider::EksAutoMode && has_table {
            catalogue.label_all(&"eks.amazonaws.com/compute-type".into(), ["auto".into()]);
        }
        if let Some(region) = cluster.nodes().find_map(|it| it.labels.get(&labels::REGION)) {
            catalogue.label_all(&labels::REGION, [region.clone()]);
        }
        let zone_ids =
            subnets.iter().filter_map(|it| it.zone_id.if_set()).unique().cloned().collect_vec();
        if !zone_ids.is_empty() {
            catalogue.label_all(&keys::ZONE_ID, zone_ids);
        }
        offer.knows_zones = !subnets.is_empty();
        let own_zones = subnets.iter().map(|it| it.zone.clone()).unique().collect_vec();
        let zones = if offer.knows_zones { &own_zones } else { zones };
        if !zones.is_empty() {
            catalogue.label_all(&labels::ZONE, zones.iter().cloned());
        }
        catalogue.label_all(&keys::CAPACITY_TYPE, ["on-demand".into(), "spot".into()]);

        offer.source = if has_table { Source::AwsTable } else { Source::Seen };
        offer.launchable = (0..catalogue.types.len()).collect();
        offer.catalogue = Arc::new(catalogue);
        if !images.is_empty() {
            let served = images.iter().map(|image| offer.labelled(image, Reading::Hopeful));
            offer.launchable = served.kmerge().dedup().collect();
        }
        offer
    }

    /// A real node's numbers replace an estimate.
    fn learn(&self, catalogue: &mut Catalogue, Sample { node, claim }: &Sample<'_>) {
        let Some(name) = node.labels.get(&labels::INSTANCE_TYPE) else { return };
        let id = catalogue.types.iter().position(|it| it.name == *name).unwrap_or_else(|| {
            catalogue.types.push(InstanceType::default());
            catalogue.types.len() - 1
        });
        let [mut capacity, mut allocatable] =
            [&node.node.status.capacity, &node.node.status.allocatable]
                .map(|it| Amounts::of_node(it));
        if capacity.cpu == 0 {
            capacity = allocatable.clone();
        }
        // Karpenter knows a type's devices before a plugin advertises them, and no others.
        let known = &catalogue.types[id];
        let promised = claim.map(|it| &it.status.allocatable).filter(|it| !it.is_empty());
        let promised = promised.map(|it| Amounts::of_node(it));
        if let Some(promised) = promised.or(known.is_estimate.then(|| known.allocatable.clone())) {
            capacity.scalars = promised.clone().with_pods(capacity.pods()).scalars;
            allocatable.scalars = promised.with_pods(allocatable.pods()).scalars;
        }
        catalogue.types[id] =
            InstanceType { name: name.clone(), capacity, allocatable, is_estimate: false };
        for (key, value) in node.labels.iter().filter(|(key, _)| self.sets(key)) {
            let is_of_place = [&labels::ZONE, &keys::ZONE_ID].iter().any(|it| ***it == *key);
            if !is_of_place {
                catalogue.label(id, key, [value.clone()]);
            }
        }
    }

    /// Whether the label comes with the type or the launch, so that a pool need not name it.
    pub fn sets(&self, key: &Text) -> bool {
        self.provider.sets(&self.class, key) || self.catalogue.labels.contains(key)
    }

    pub fn is_exact(&self) -> bool {
        self.source == Source::Given && self.overlaid.is_empty()
    }

    /// Whether the label may have values that no known type shows.
    pub fn may_have_other_values(&self, key: &Text) -> bool {
        match self.source {
            Source::Given => false,
            _ if *key == *labels::ZONE => !self.knows_zones,
            _ if *key == *keys::CAPACITY_TYPE => false,
            Source::AwsTable => self.sets(key) && !self.catalogue.labels.contains(key),
            Source::Seen => self.sets(key),
        }
    }

    /// Keeps the types that can have one of these values.
    pub fn narrow(&self, ids: &mut Vec<TypeId>, key: &Text, set: &ValueSet, reading: Reading) {
        let is_hopeful = reading == Reading::Hopeful && self.source != Source::Given;
        let is_reserved = || set.finite().is_some_and(|it| it.iter().any(|it| it == "reserved"));
        if is_hopeful
            && (*key == *labels::ZONE && !self.knows_zones
                || *key == *keys::CAPACITY_TYPE && is_reserved())
        {
            return;
        }
        let keeps_unknown = is_hopeful || set.allows_absence();
        let passes = |values: &LabelValues| match values.is_empty() {
            true => set.allows_absence(),
            false => values.iter().any(|it| set.contains(it)),
        };
        match self.catalogue.labels.get(key) {
            Some(column) => column.retain(ids, keeps_unknown, passes),
            None if self.source != Source::Given && !keeps_unknown && self.sets(key) => ids.clear(),
            None => {}
        }
    }

    /// The types whose labels suit.
    pub fn labelled(&self, requirements: &Requirements, reading: Reading) -> Vec<TypeId> {
        let mut ids = self.launchable.clone();
        requirements.iter().for_each(|(key, set)| self.narrow(&mut ids, key, set, reading));
        ids
    }

    /// Keeps the types that are on sale in a zone and of a capacity type that suit.
    pub fn keep_offered(&self, ids: &mut Vec<TypeId>, requirements: &Requirements) {
        self.catalogue.offerings.retain(ids, true, |offerings| {
            offerings.iter().any(|Offering { zone, capacity_type }| {
                requirements.get(&labels::ZONE).is_none_or(|it| it.contains(zone))
                    && requirements
                        .get(&keys::CAPACITY_TYPE)
                        .is_none_or(|it| it.contains(capacity_type))
            })
        });
    }

    /// How much of a resource a node of the type has for pods.
    pub fn room(&self, id: TypeId, resource: &Resource, reading: Reading) -> i64 {
        /// How far the table's memory can be from Karpenter's own sum.
        const MARGIN_PERCENT: i64 = 2;
        let kind = &self.catalogue.types[id];
        let room = kind.allocatable.get(resource);
        match resource {
            _ if reading == Reading::Strict => room,
            Resource::Scalar(name) if self.overlaid.contains(name) => i64::MAX,
            _ if !kind.is_estimate => room,
            Resource::Memory => room.saturating_add(kind.capacity.memory / 100 * MARGIN_PERCENT),
            Resource::EphemeralStorage if !self.knows_disk => i64::MAX,
            Resource::Scalar(name) if name == "pods" => room.saturating_mul(2),
            Resource::Scalar(name) if name.starts_with("vpc.amazonaws.com/") => i64::MAX,
            Resource::Scalar(name) if name == "aws.amazon.com/neuroncore" => i64::MAX,
            _ => room,
        }
    }

    /// Whether a type that whynode does not know may meet the requirements.
    pub fn may_have_other_types(&self, requirements: &Requirements) -> bool {
        let names_unknown = |key: &Text| {
            let named = requirements.get(key).and_then(ValueSet::finite);
            named.map(|named| named.iter().any(|it| !self.catalogue.values(key).contains(it)))
        };
        if self.source == Source::Given || names_unknown(&labels::INSTANCE_TYPE) == Some(false) {
            return false;
        }
        let key = |name: &str| Text::from(format!("{}/instance-{name}", self.class.group));
        let is_newer = || {
            let key = key("generation");
            let newest = self.catalogue.values(&key).filter_map(|it| it.parse::<i64>().ok()).max();
            requirements.get(&key).is_some_and(|it| it.least() > newest)
        };
        let mut names = ["family", "generation", "gpu-name"]
            .map(key)
            .into_iter()
            .chain([labels::INSTANCE_TYPE.clone()]);
        self.source == Source::Seen
            || is_newer()
            || names.any(|key| names_unknown(&key) == Some(true))
    }
}
