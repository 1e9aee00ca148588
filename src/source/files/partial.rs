//! Finds what a dump leaves out of its cluster, which is then unknown and not missing.
//!
//! A hand-written cluster is complete. So is a dump that lists its namespaces and whose nodes no
//! kubelet runs. In any other dump, pods are unknown if none runs in kube-system or `openshift-*`,
//! or if only some namespaces were listed. Nodes are unknown if pods are on nodes that it lacks.
//! Another kind is unknown if objects refer to it and nothing shows that it was asked for.

use std::{collections::BTreeMap, fmt};

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    model::{
        Caveat, CaveatCode, ConditionKind, Key, Kind, Pod, PodPhase, Served, Text,
        storage::PersistentVolumeClaim, workload::Namespace,
    },
    source::{
        Wanted,
        store::{Store, Update},
    },
};

/// The command that saves a whole cluster.
pub struct DumpCommand;

impl fmt::Display for DumpCommand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&command(dumped(Served::Always)))
    }
}

/// kubectl fails on a kind that the server lacks, so one command cannot name them all.
fn dumped(served: Served) -> impl Iterator<Item = Kind> {
    Kind::ALL.iter().copied().filter(move |kind| {
        let row = kind.row();
        row.is_dumped && row.only.is_none() && row.served == served
    })
}

fn command(kinds: impl Iterator<Item = Kind>) -> String {
    format!("kubectl get {} -A -o json > cluster.json", kinds.map(|kind| kind.plural()).format(","))
}

/// Objects that came from an API server. A hand-written cluster is complete by definition.
pub struct Dump<'a> {
    pub cluster: Cluster,
    /// How many lists of just one kind it has, empty ones too.
    pub lists: &'a BTreeMap<Kind, usize>,
    pub has_stored_nodes: bool,
    /// Whether kubelets run its nodes, which is not so on a bare or simulated control plane.
    pub has_kubelets: bool,
}

impl Dump<'_> {
    /// Marks the kinds that are incomplete or may be, and says how to get a whole dump.
    pub fn mark_gaps(&self, store: &mut Store, wanted: &Wanted) -> Option<Caveat> {
        // A control plane without kubelets has no system pods, and may well have none of a kind.
        let has_all_namespaces = self.has(Kind::Namespace) && !self.has_kubelets;
        if has_all_namespaces && self.has_stored_nodes && self.missing_nodes().is_none() {
            return None;
        }
        let mut signs = Vec::new();
        for &kind in &wanted.kinds {
            store.apply(None, Update::MayLack(kind, self.may_lack(kind)));
            if let Some(sign) = self.sign_of_gap(kind) {
                store.apply(None, Update::Gap(kind, Some(format!("the dump has {sign}"))));
                signs.push(sign);
            }
        }
        let finding = if !signs.is_empty() {
            format!(
                "The dump is partial: it has {}. What depends on the rest is unknown.",
                signs.join("; ")
            )
        } else if self.is_of_two_namespaces() {
            "The dump lists the pods of two namespaces. If the cluster has more, its nodes have less room than shown.".to_owned()
        } else {
            return None;
        };
        let claims_devices = self.pods().any(claims_devices);
        let devices = dumped(Served::ByNewerReleases).filter(|_| claims_devices);
        let command = command(dumped(Served::Always).chain(devices));
        Some(Caveat::new(
            CaveatCode::PartialDump,
            format!("{finding} For all of it, run: {command}"),
        ))
    }

    fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.cluster.all::<Pod>().map(AsRef::as_ref)
    }

    /// Whether the kind was asked for: there is an object of it, or an empty list.
    fn has(&self, kind: Kind) -> bool {
        self.cluster.count(kind) > 0 || self.lists.contains_key(&kind)
    }

    /// `kubectl get a,b` writes nothing about a kind that has no objects. So an absent kind counts
    /// as asked for if the dump has kinds that hardly anyone asks for without it.
    fn may_lack(&self, kind: Kind) -> bool {
        let companions: &[Kind] = match kind {
            Kind::PersistentVolumeClaim => &[Kind::PersistentVolume, Kind::StorageClass],
            Kind::PersistentVolume | Kind::StorageClass => &[Kind::CsiDriver],
            Kind::ResourceClaim | Kind::ResourceSlice => &[Kind::DeviceClass],
            Kind::DeviceClass => &[Kind::ResourceSlice],
            _ => &[],
        };
        // Every cluster has these, and only a dump of everything has them all.
        let is_thorough = dumped(Served::Always).contains(&kind)
            && [Kind::Namespace, Kind::CsiNode, Kind::PriorityClass].iter().all(|&it| self.has(it));
        !(self.has(kind) || is_thorough || companions.iter().any(|&it| self.has(it)))
    }

    /// What shows that objects of the kind are left out, to follow "the dump has".
    fn sign_of_gap(&self, kind: Kind) -> Option<String> {
        let sign = match kind {
            Kind::Node => self.missing_nodes(),
            Kind::Pod => self.missing_pods(),
            Kind::PersistentVolumeClaim => self.missing_claims(),
            _ => None,
        };
        sign.map(str::to_owned).or_else(|| {
            (self.may_lack(kind) && self.refers_to(kind)).then(|| format!("no {}", kind.plural()))
        })
    }

    /// The pods of a deleted node outlast it briefly, while they terminate.
    fn missing_nodes(&self) -> Option<&'static str> {
        let is_elsewhere = |pod: &Pod| {
            pod.is_placed()
                && !pod.metadata.is_terminating()
                && self.cluster.node_id(&pod.node_name).is_none()
        };
        (self.has_stored_nodes && self.pods().any(is_elsewhere))
            .then_some("pods on nodes that it does not list")
    }

    fn missing_pods(&self) -> Option<&'static str> {
        if !self.has_stored_nodes {
            return None;
        }
        let namespaces = self.pods().map(Pod::namespace).dedup().collect_vec();
        let is_system = |name: &str| name == "kube-system" || name.starts_with("openshift-");
        let has_system_pods = self.pods().any(|pod| pod.is_placed() && is_system(pod.namespace()));
        let has_user_pods = namespaces.iter().any(|&name| !is_system(name) && name != "default");
        let lists_namespaces = self.has(Kind::Namespace);
        // must-gather and Insights collect chosen namespaces, and this is not one of them.
        let is_gathered = namespaces.iter().any(|name| name.starts_with("openshift-"))
            && self.cluster.named::<Namespace>(&Text::from("kube-node-lease")).is_none()
            && (lists_namespaces || !has_user_pods);
        if namespaces.is_empty() {
            Some("no pods")
        } else if self.has_kubelets && !has_system_pods {
            Some("no running pods of kube-system")
        } else if !lists_namespaces && namespaces.len() == 1 && !self.lists_many_namespaces() {
            Some("the pods of only one namespace")
        } else if is_gathered || self.is_of_two_namespaces() && !has_user_pods {
            Some("the pods of only some namespaces")
        } else {
            None
        }
    }

    /// As `kubectl cluster-info dump` without `-A`: kube-system and the current namespace.
    fn is_of_two_namespaces(&self) -> bool {
        self.lists.get(&Kind::Pod) == Some(&2) && !self.has(Kind::Namespace)
    }

    /// As `kubectl cluster-info dump -A`, which writes a list for each namespace.
    fn lists_many_namespaces(&self) -> bool {
        self.lists.get(&Kind::Pod).is_some_and(|&count| count > 2)
    }

    /// A claim cannot be deleted while a pod uses it.
    fn missing_claims(&self) -> Option<&'static str> {
        let lacks_claim = |pod: &Pod| {
            claim_names(pod).any(|name| {
                let key = Key::new(&pod.metadata.namespace, name);
                self.cluster.get::<PersistentVolumeClaim>(&key).is_none()
            })
        };
        let is_running =
            |pod: &&Pod| pod.status.phase == PodPhase::Running && !pod.metadata.is_terminating();
        (self.has_kubelets && self.pods().filter(is_running).any(lacks_claim))
            .then_some("running pods without their persistentvolumeclaims")
    }

    fn refers_to(&self, kind: Kind) -> bool {
        let mut claims = self.cluster.all::<PersistentVolumeClaim>();
        match kind {
            Kind::PersistentVolumeClaim => self.pods().any(|pod| {
                pod.spec.volumes.iter().any(|it| it.ephemeral.is_some())
                    || claim_names(pod).any(|name| !is_reported_missing(pod, name))
            }),
            Kind::PersistentVolume => claims.any(|claim| !claim.spec.volume_name.is_empty()),
            Kind::StorageClass => claims.any(|claim| {
                claim.spec.volume_name.is_empty()
                    && claim.spec.storage_class_name.as_ref().is_some_and(|name| !name.is_empty())
            }),
            Kind::ReplicaSet | Kind::StatefulSet | Kind::ReplicationController => {
                self.pods().any(|pod| pod.metadata.controller().is_some_and(|owner| owner.is(kind)))
            }
            Kind::Namespace => self.pods().any(selects_namespaces),
            Kind::DeviceClass | Kind::ResourceSlice | Kind::ResourceClaim => {
                self.pods().any(claims_devices)
            }
            _ => false,
        }
    }
}

fn claim_names(pod: &Pod) -> impl Iterator<Item = &Text> {
    pod.spec.volumes.iter().filter_map(|it| Some(&it.persistent_volume_claim.as_ref()?.claim_name))
}

/// Whether kube-scheduler itself did not find the claim.
fn is_reported_missing(pod: &Pod, claim: &Text) -> bool {
    let report = format!("persistentvolumeclaim \"{claim}\" not found");
    pod.condition(ConditionKind::PodScheduled).is_some_and(|it| it.message.contains(&report))
}

fn claims_devices(pod: &Pod) -> bool {
    !pod.spec.resource_claims.is_empty()
}

fn selects_namespaces(pod: &Pod) -> bool {
    let affinity = &pod.spec.affinity;
    [affinity.attraction(), affinity.repulsion()].into_iter().any(|terms| {
        let mut all = terms.required.iter().chain(terms.preferred.iter().map(|it| &it.term));
        all.any(|term| term.namespace_selector.as_ref().is_some_and(|it| !it.is_empty()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documented_commands_dump_the_rows() {
        let others = dumped(Served::ByNewerReleases).chain(dumped(Served::IfInstalled));
        let mut commands = format!(
            "{DumpCommand}\n# Kinds that a cluster may lack. kubectl names each that it does, which is harmless.\nfor kind in {}; do kubectl get $kind -A -o json; done >> cluster.json\n",
            others.map(Kind::resource).format(" ")
        );
        for row in Kind::ALL.iter().map(|kind| kind.row()).filter(|row| row.is_dumped) {
            commands.extend(row.only.map(|(namespace, name)| {
                let which = match row.is_in_any_namespace {
                    true => format!("-A --field-selector metadata.name={name}"),
                    false => format!("{name} -n {namespace} --ignore-not-found"),
                };
                format!("kubectl get {} {which} -o json >> cluster.json\n", row.resource)
            }));
        }
        let (start, end) = ("```sh\n", "whynode --from cluster.json");
        crate::testing::assert_generated("docs/files.md", start, &commands, end);
    }
}
