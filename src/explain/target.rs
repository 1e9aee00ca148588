//! Pods and workloads, named as kubectl names them.

use std::{str::FromStr, sync::Arc};

use itertools::Itertools;

use crate::{
    advisors::cluster_autoscaler::NodeGroups,
    cluster::{Cluster, Controller, NodeInfo, UnknownNode},
    model::{Key, Kind, Pod, Text},
    scenario::Scope,
    words,
};

/// Built-in resources that own no pods, beside the kinds that whynode reads.
const OTHER_RESOURCES: [&str; 6] =
    ["cm", "configmap", "configmaps", "secret", "secrets", "ingress"];

/// Any autoscaler's pool goes by these, and by the names of Karpenter's kind.
const POOL_WORDS: [&str; 2] = ["pool", "nodegroup"];

const FILE_HINT: &str = "For a file, use -f to try a manifest or --from to open a cluster";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    namespace: Option<Text>,
    kind: Kind,
    name: Text,
}

#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("{0}")]
    NotFound(String),
    #[error(transparent)]
    UnknownNode(#[from] UnknownNode),
    #[error(
        "only `whynode explain` takes a node or a pool as its target. To ask why a pod is not on a node, use --node"
    )]
    Node,
    #[error("{target} could be {names}")]
    SeveralNames { target: Target, names: String },
    #[error("{target} is in several namespaces: {namespaces}. Choose one with -n")]
    SeveralNamespaces { target: Target, namespaces: String },
}

/// `Ok(None)` for a word that is no resource's name.
fn kind_of(word: &str) -> Result<Option<Kind>, String> {
    let word = word.to_lowercase();
    let resource = word.split('.').next().unwrap_or_default();
    let target =
        Kind::spelled(&word).filter(|it| it.row().is_target).min_by_key(|it| it.is_custom());
    // A custom resource's name, such as `queue`, may well be a namespace's.
    let is_built_in = Kind::spelled(resource).any(|kind| !kind.is_optional());
    let node = Kind::spelled(&word).find(|it| matches!(it, Kind::Node | Kind::NodePool));
    let node = node.or(POOL_WORDS.contains(&word.as_str()).then_some(Kind::NodePool));
    match target.or(node) {
        Some(kind) => Ok(Some(kind)),
        None if is_built_in || OTHER_RESOURCES.contains(&resource) => Err(format!(
            "{word} is not a pod, a workload or a node. For a namespace of that name write {word}/pod/NAME"
        )),
        None => Ok(None),
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.starts_with(['/', '.']) {
            return Err(format!("this is a path. {FILE_HINT}"));
        }
        let (namespace, kind, name) = match text.split('/').collect_vec()[..] {
            ref parts if parts.contains(&"") => None,
            [name] => Some((None, Kind::Pod, name)),
            [first, name] => Some(
                kind_of(first)?.map_or((Some(first), Kind::Pod, name), |kind| (None, kind, name)),
            ),
            [namespace, kind, name] => Some((
                Some(namespace),
                kind_of(kind)?.ok_or(format!("{kind} is not a pod or a workload"))?,
                name,
            )),
            _ => None,
        }
        .ok_or("expected NAME, TYPE/NAME, NAMESPACE/NAME or NAMESPACE/TYPE/NAME")?;
        Ok(Self { namespace: namespace.map(Text::from), kind, name: name.into() })
    }
}

impl Target {
    /// The name, if nothing else was typed.
    pub fn bare_name(&self) -> Option<&str> {
        (self.namespace.is_none() && self.kind == Kind::Pod).then_some(&self.name)
    }

    /// The namespace is `None` where any will do.
    pub fn namespace_and_name<'a>(&'a self, scope: &'a Scope) -> (Option<&'a Text>, &'a str) {
        (self.namespace.as_ref().or(scope.namespace.as_ref()), &self.name)
    }

    /// The name as it was typed, if this is a node.
    pub fn node(&self) -> Option<&str> {
        (self.kind == Kind::Node).then_some(&self.name)
    }

    /// The pool's name and nodes, if this is a pool.
    pub fn pool<'a>(
        &self,
        cluster: &'a Cluster,
    ) -> Option<Result<(&str, Vec<&'a NodeInfo>), TargetError>> {
        (self.kind == Kind::NodePool).then_some(())?;
        let all = NodeGroups::of(cluster);
        let groups = all.iter().flat_map(|it| it.named(&self.name)).collect_vec();
        let is_member = |node: &&NodeInfo| {
            node.node.pool() == Some(&self.name)
                || groups.iter().any(|it| it.identity.nodes.binary_search(&node.name).is_ok())
        };
        let nodes = cluster.nodes().filter(is_member).collect_vec();
        let is_declared =
            !groups.is_empty() || cluster.object(self.kind, &Key::global(&self.name)).is_some();
        if !nodes.is_empty() || is_declared {
            return Some(Ok((&self.name, nodes)));
        }
        let declared = cluster.objects_of(self.kind).map(|it| &it.meta().name);
        let declared = declared.chain(all.iter().flat_map(|it| &it.groups).map(|it| &it.name));
        let names = cluster.nodes().filter_map(|it| it.node.pool()).chain(declared);
        let hint = match words::list(names.unique().sorted(), 8) {
            names if names.is_empty() => "No node has a label that names one".to_owned(),
            names => format!("The cluster has {names}"),
        };
        Some(Err(TargetError::NotFound(format!("there is no pool {}. {hint}", self.name))))
    }

    /// The workload, if it is loaded and its name was typed in full.
    pub fn loaded_workload(&self, cluster: &Cluster, scope: &Scope) -> Option<Controller> {
        let objects = cluster.objects_of(self.kind).take_while(|it| it.workload().is_some());
        let owners = objects.map(|it| Controller::new(self.kind, it.key()));
        owners.filter(|it| self.is(cluster, it, scope)).exactly_one().ok()
    }

    pub fn is(&self, cluster: &Cluster, owner: &Controller, scope: &Scope) -> bool {
        let namespace = self.namespace.as_ref().or(scope.namespace.as_ref());
        (owner.is(self.kind) && owner.key.name == self.name || self.stands_for(cluster, owner))
            && namespace.is_none_or(|it| *it == owner.key.namespace)
    }

    /// Whether it is the Workload that Kueue has made for this owner or pod.
    fn stands_for(&self, cluster: &Cluster, owner: &Controller) -> bool {
        let key = Key::new(&owner.key.namespace, &self.name);
        let workload = cluster.object(self.kind, &key).filter(|_| self.kind == Kind::KueueWorkload);
        let mut owners = workload.into_iter().flat_map(|it| it.meta().owner_references.iter());
        owners.any(|it| it.kind == owner.kind && it.name == owner.key.name)
    }

    /// Reads `deploy web api` as kubectl does: a type, and then names.
    pub fn with_leading_type(targets: &[Self]) -> Vec<Self> {
        let is_bare = |it: &Self| it.bare_name().is_some();
        match targets {
            [first, names @ ..] if !names.is_empty() && targets.iter().all(is_bare) => {
                match kind_of(&first.name) {
                    Ok(Some(kind)) => names.iter().map(|it| Self { kind, ..it.clone() }).collect(),
                    _ => targets.to_vec(),
                }
            }
            _ => targets.to_vec(),
        }
    }

    /// A workload's pending pods or, if it has none, its placed ones. Never empty.
    pub fn pods(&self, cluster: &Cluster, scope: &Scope) -> Result<Vec<Arc<Pod>>, TargetError> {
        if matches!(self.kind, Kind::Node | Kind::NodePool) {
            return Err(TargetError::Node);
        }
        match self.pods_among(cluster.all::<Pod>(), cluster, scope) {
            // Nothing replaces these once a kubelet has rejected them.
            Err(TargetError::NotFound(_)) if matches!(self.kind, Kind::Pod | Kind::Job) => {
                self.pods_among(cluster.rejected(), cluster, scope)
            }
            found => found,
        }
    }

    fn pods_among<'a>(
        &self,
        pods: impl Iterator<Item = &'a Arc<Pod>>,
        cluster: &Cluster,
        scope: &Scope,
    ) -> Result<Vec<Arc<Pod>>, TargetError> {
        let namespace = self.namespace.as_ref().or(scope.namespace.as_ref());
        let in_reach = pods.filter(|pod| namespace.is_none_or(|it| *it == pod.metadata.namespace));
        let owned = in_reach
            .filter_map(|pod| Some((self.owner_or_self(cluster, pod)?.name, pod)))
            .collect_vec();
        let names = words::expand(&self.name, owned.iter().map(|(name, _)| name.as_str()));
        if names.len() > 1 {
            return Err(TargetError::SeveralNames {
                target: self.clone(),
                names: words::list(names, 4),
            });
        }
        let pods = owned
            .iter()
            .filter(|(name, _)| names.contains(&name.as_str()))
            .map(|&(_, pod)| pod.clone())
            .collect_vec();
        let namespaces = pods.iter().map(|pod| pod.namespace()).dedup().collect_vec();
        match namespaces[..] {
            [] => Err(TargetError::NotFound(self.not_found(cluster, namespace))),
            [_] if pods.iter().all(|pod| pod.is_placed()) => Ok(pods),
            [_] => Ok(pods.into_iter().filter(|pod| !pod.is_placed()).collect()),
            _ => Err(TargetError::SeveralNamespaces {
                target: self.clone(),
                namespaces: namespaces.join(", "),
            }),
        }
    }

    /// What `--replicas` scales. It need have no pods.
    pub fn workload(&self, cluster: &Cluster, scope: &Scope) -> Result<Controller, TargetError> {
        let namespace = self.namespace.as_ref().or(scope.namespace.as_ref());
        let keys = cluster.objects_of(self.kind).map(|object| object.key());
        let named = keys
            .filter(|key| key.name == self.name && namespace.is_none_or(|it| *it == key.namespace));
        match named
            .exactly_one()
            .ok()
            .filter(|_| !matches!(self.kind, Kind::Pod | Kind::Node | Kind::NodePool))
        {
            Some(key) => Ok(Controller::new(self.kind, key)),
            None => Ok(cluster.workload_of(&self.pods(cluster, scope)?[0])),
        }
    }

    /// The pod's own key, or that of its controller of the target's kind.
    fn owner_or_self(&self, cluster: &Cluster, pod: &Pod) -> Option<Key> {
        match self.kind {
            Kind::Pod => Some(pod.key()),
            Kind::KueueWorkload => {
                let mut owners =
                    cluster.controllers(pod).chain([Controller::new(Kind::Pod, pod.key())]);
                let owner = owners.find(|it| self.stands_for(cluster, it))?;
                Some(Key::new(&owner.key.namespace, &self.name))
            }
            kind => cluster.controllers(pod).find(|owner| owner.is(kind)).map(|owner| owner.key),
        }
    }

    fn not_found(&self, cluster: &Cluster, namespace: Option<&Text>) -> String {
        let place = namespace
            .map_or_else(String::new, |namespace| format!(" in the namespace {namespace}"));
        let exists =
            |key: Key| key.name == self.name && namespace.is_none_or(|it| *it == key.namespace);
        if cluster.objects_of(self.kind).any(|object| exists(object.key())) {
            return format!(
                "{self} has no pods{place}. Its events may say why, and -f tries its manifest"
            );
        }
        if [".yaml", ".yml", ".json", ".gz"].iter().any(|it| self.name.ends_with(it)) {
            return format!("there is no {self}{place}. {FILE_HINT}");
        }
        // A bare name may be meant for a workload.
        let owners = cluster.all::<Pod>().filter_map(|pod| cluster.owner(pod));
        let owners = owners.filter_map(|it| Some((it.known_kind()?, it.key)));
        let owners = owners.filter(|(kind, _)| kind.row().is_target);
        let own = cluster.all::<Pod>().filter_map(|pod| self.owner_or_self(cluster, pod));
        let keys = own.map(|key| (self.kind, key)).chain(owners).dedup().collect_vec();
        let names = keys.iter().map(|(_, key)| key.name.as_str());
        let nearest = words::nearest(&self.name, names.clone())
            .or_else(|| names.clone().find(|it| it.starts_with(&*self.name)));
        let hint = keys.iter().find(|it| Some(it.1.name.as_str()) == nearest).map(|(kind, key)| {
            format!(
                ". The nearest is {}/{}/{}",
                key.namespace,
                kind.name().to_lowercase(),
                key.name
            )
        });
        let gap = cluster.gap(Kind::Pod).map(|cause| format!(" ({cause})"));
        format!("there is no {self}{place}{}{}", gap.unwrap_or_default(), hint.unwrap_or_default())
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.kind.name().to_lowercase(), self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_spellings_parse() {
        for (text, namespace, shown) in [
            ("web-3", None, "pod/web-3"),
            ("po/web-3", None, "pod/web-3"),
            ("shop/web-3", Some("shop"), "pod/web-3"),
            ("no/a", None, "node/a"),
            ("pool/a", None, "nodepool/a"),
            ("nodepools.karpenter.sh/a", None, "nodepool/a"),
            ("deploy/web", None, "deployment/web"),
            ("statefulset.apps/db", None, "statefulset/db"),
            ("jobs/CronJobs.v1.batch/nightly", Some("jobs"), "cronjob/nightly"),
        ] {
            let target: Target = text.parse().unwrap();
            assert_eq!(
                (target.namespace.as_deref(), target.to_string().as_str()),
                (namespace, shown)
            );
        }
    }

    #[test]
    fn other_resources_and_odd_shapes_are_refused() {
        for text in ["svc/web", "shop/widget/a", "a/b/c/d", "shop/", ""] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
