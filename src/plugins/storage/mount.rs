//! The way from a pod's volume to its claim, which every storage plugin takes.

use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeInfo},
    framework::{Context, Evidence, PreFilter, Remedy, Status},
    model::{
        Key, Kind, NodeRule, Pod, Text,
        storage::{PersistentVolumeClaim, Volume},
    },
    words,
};

/// A volume of a pod that goes through a claim.
pub struct Mount<'a> {
    pub volume: &'a Volume,
    pub key: Key,
    pub claim: Option<&'a PersistentVolumeClaim>,
}

impl<'a> Mount<'a> {
    pub fn of(cluster: &'a Cluster, pod: &Pod, volume: &'a Volume) -> Option<Self> {
        let name = match (&volume.persistent_volume_claim, &volume.ephemeral) {
            (Some(source), _) => source.claim_name.clone(),
            (None, Some(_)) => format!("{}-{}", pod.name(), volume.name).into(),
            (None, None) => return None,
        };
        let key = Key::new(&pod.metadata.namespace, &name);
        let claim = cluster.get::<PersistentVolumeClaim>(&key).map(AsRef::as_ref);
        Some(Self { volume, key, claim })
    }

    /// In the pod's order.
    pub fn all(cx: Context<'a>) -> impl Iterator<Item = Self> {
        cx.pod.spec.volumes.iter().filter_map(move |volume| Self::of(cx.cluster, cx.pod, volume))
    }

    /// Those that name their claim, which leaves out generic ephemeral volumes.
    pub fn named(cx: Context<'a>) -> impl Iterator<Item = Self> {
        Self::all(cx).filter(|mount| !mount.is_ephemeral())
    }

    pub fn is_ephemeral(&self) -> bool {
        self.volume.persistent_volume_claim.is_none()
    }

    /// The scheduler's complaint about an ephemeral volume whose claim is not the pod's own.
    pub fn foreign_owner(&self, pod: &Pod) -> Option<String> {
        let owner = self.claim.filter(|_| self.is_ephemeral())?.metadata.controller();
        owner.is_none_or(|owner| owner.uid != pod.metadata.uid).then(|| {
            format!("PVC {} was not created for pod {} (pod is not owner)", self.key, pod.key())
        })
    }

    pub fn not_found(&self) -> String {
        format!("persistentvolumeclaim {:?} not found", self.key.name)
    }

    /// Rejects the pod with `reason`, because this claim does not exist.
    pub fn reject_missing(&self, cx: Context<'_>, reason: String) -> PreFilter<'static> {
        let (Key { namespace, name }, volume) = (&self.key, &self.volume.name);
        let rejection = PreFilter::from(Status::unresolvable(reason));
        if self.is_ephemeral() {
            let mut evidence = Evidence::new(format!(
                "Claim {name} for the ephemeral volume {volume} has not been created yet."
            ));
            evidence.note(
                "kube-controller-manager creates it. If that takes more than moments, the pod's \
                 events say why, such as a quota.",
            );
            return rejection.because(evidence);
        }
        let meant = self.likely_meant(cx);
        let hint = meant.as_ref().map(|it| format!(" The nearest name is {it}."));
        let mut evidence = Evidence::new(format!(
            "Claim {name} does not exist in namespace {namespace}.{}",
            hint.unwrap_or_default()
        ));
        evidence.rule(false, "Volume", format!("{volume} names the claim {name}"));
        let remedy = meant.filter(|meant| words::is_misspelling(name, meant)).map(|meant| {
            Remedy::edit_pod(format!("Use the claim {meant} for {volume}"), cx.pod, |spec| {
                let volumes = spec.volumes.iter_mut().filter(|it| it.name == *volume);
                for source in volumes.filter_map(|it| it.persistent_volume_claim.as_mut()) {
                    source.claim_name = meant.clone();
                }
            })
            .with_risk(format!("The pod will read and write whatever {meant} holds."))
        });
        rejection.because(evidence).lifted_by(remedy.into_iter().collect())
    }

    /// An idle claim of a similar name. A StatefulSet's similar claims belong to other replicas.
    fn likely_meant(&self, cx: Context<'_>) -> Option<Text> {
        if cx.pod.metadata.controller().is_some_and(|it| it.is(Kind::StatefulSet)) {
            return None;
        }
        let claims = cx.cluster.in_namespace::<PersistentVolumeClaim>(&self.key.namespace);
        let idle = claims.filter(|it| cx.cluster.claim_users(&it.metadata.key()).next().is_none());
        words::nearest(&self.key.name, idle.map(|it| it.metadata.name.as_str())).map(Text::from)
    }
}

/// `10Gi of class fast`.
pub fn describe_request(claim: &PersistentVolumeClaim) -> String {
    let size = claim.request().map_or("a volume".to_owned(), |size| size.to_string());
    match claim.class().if_set() {
        Some(class) => format!("{size} of class {class}"),
        None => format!("{size} without a class"),
    }
}

/// `has zone=b`, or `has no label zone`.
pub fn describe_label(key: &Text, value: Option<&Text>) -> String {
    value.map_or_else(|| format!("has no label {key}"), |value| format!("has {key}={value}"))
}

/// Names the nodes that a volume can reach and the pod asks for, as the end of a sentence.
pub fn describe_reach(cx: Context<'_>, reaches: impl Fn(&NodeInfo) -> bool) -> String {
    let rule = NodeRule::of(&cx.pod.spec);
    let there = cx.cluster.nodes().filter(|node| reaches(node)).collect_vec();
    let selected = there.iter().filter(|node| rule.matches(&node.name, &node.labels));
    let selected = selected.sorted_by_key(|node| &node.name).collect_vec();
    let names = selected
        .iter()
        .map(|node| format!("{}{}", node.name, if node.is_cordoned { " (cordoned)" } else { "" }));
    let names = words::list(names, 3);
    let count = words::count(there.len(), "node");
    match (there.len(), selected.len()) {
        (0, _) => "no node is there".to_owned(),
        (_, 0) => format!("the pod's own node selection rules out the {count} there"),
        (1, _) => format!("only {names} is there"),
        (all, some) if all == some => format!("{names} are there"),
        _ => format!("of the {count} there, the pod selects only {names}"),
    }
}
