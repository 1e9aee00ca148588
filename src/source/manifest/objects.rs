//! The objects of a manifest, and what applying them does.

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;
use serde_json::Value;

use super::{
    autoscaling,
    custom::{self, Reading},
    validation,
};
use crate::{
    cluster::{Cluster, Controller},
    controlplane::{
        Claims,
        admission::{
            Refusal, RefusalCause, SecurityViolations, immutable_change, resubmitted, with_defaults,
        },
        workload::{CustomWorkload, PodFactory, workload_kind},
    },
    model::{Caveat, Key, Kind, Meta, Object, Text, edit},
    source::files::{self, Document, FileError},
};

/// API versions that are no longer served, each with the first minor release that lacks it.
const REMOVED_APIS: [(&str, u16); 9] = [
    ("apps/v1beta1", 16),
    ("apps/v1beta2", 16),
    ("extensions/v1beta1", 22),
    ("networking.k8s.io/v1beta1", 22),
    ("rbac.authorization.k8s.io/v1beta1", 22),
    ("autoscaling/v2beta1", 25),
    ("batch/v1beta1", 25),
    ("policy/v1beta1", 25),
    ("autoscaling/v2beta2", 26),
];

/// What `-f` was given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// As it was typed.
    pub name: String,
    pub objects: Vec<Object>,
    pub custom_workloads: Vec<CustomWorkload>,
    /// The custom resources without a pod template for which an operator may make pods.
    pub operated: Vec<Controller>,
    /// The fewest replicas that its autoscalers leave each workload.
    pub min_replicas: BTreeMap<Controller, usize>,
    /// Every kind in it.
    pub kinds: Vec<String>,
    /// Fields that whynode does not know, in objects that were copied from a cluster.
    pub warnings: Vec<Caveat>,
    security: BTreeMap<Controller, SecurityViolations>,
    old_apis: BTreeMap<Controller, (&'static str, u16)>,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0} is a dump of a cluster, not a manifest to try on one: pass it with --from")]
    Dump(String),
    #[error("{0} holds no objects")]
    Empty(String),
}

impl Manifest {
    /// Objects that name no namespace go to `namespace`.
    pub fn read(path: &Path, namespace: &Text) -> Result<Self, ManifestError> {
        Self::of(path.display().to_string(), &files::read_documents(path)?, namespace)
    }

    pub fn of(
        name: String,
        documents: &[Document],
        namespace: &Text,
    ) -> Result<Self, ManifestError> {
        let title = if name == "-" { "standard input" } else { &name }.to_owned();
        let of_kind = |kind| documents.iter().filter(move |it| it.known_kind() == Some(kind));
        if of_kind(Kind::Node).count() > 0
            || of_kind(Kind::Pod).filter(|it| it.is_stored()).count() > 1
        {
            return Err(ManifestError::Dump(title));
        }
        if documents.is_empty() {
            return Err(ManifestError::Empty(title));
        }
        let mut manifest = Self { name, ..Self::default() };
        for document in documents {
            manifest.add(document, namespace)?;
        }
        Ok(manifest)
    }

    fn add(&mut self, document: &Document, namespace: &Text) -> Result<(), FileError> {
        let object = document.decode()?;
        document.validate_fields()?;
        self.warnings.extend(document.misspellings());
        self.kinds.push(document.kind.clone());
        let written: Value = serde_json::from_str(&document.json).unwrap_or_default();
        let text =
            |key| written["metadata"][key].as_str().filter(|it| !it.is_empty()).map(Text::from);
        let name = object.as_ref().map(|it| it.meta().name.clone());
        let name = name.or_else(|| text("name")).or_else(|| text("generateName"));
        let reference = Controller {
            group: document.api_version.split_once('/').map_or("", |(group, _)| group).into(),
            kind: document.kind.as_str().into(),
            key: Key::new(
                &text("namespace").unwrap_or(namespace.clone()),
                &name.unwrap_or_default(),
            ),
        };
        let old_api = REMOVED_APIS.into_iter().find(|(api, _)| *api == document.api_version);
        self.old_apis.extend(old_api.map(|it| (reference.clone(), it)));
        let refuse = |causes| {
            Refusal::of(causes).map_or(Ok(()), |it| {
                Err(document.invalid(format!("the API server would refuse it: {it}")))
            })
        };

        self.min_replicas.extend(autoscaling::minimum(&reference, &written));
        let Some(mut object) = object else {
            match custom::read(&reference, &written) {
                Reading::Workloads(workloads) => {
                    for (workload, template) in workloads {
                        refuse(validation::template_problems(template))?;
                        self.custom_workloads.push(workload);
                    }
                }
                Reading::Unknown => self.operated.push(reference),
                Reading::NoPods => {}
            }
            return Ok(());
        };
        let kind = object.kind();
        if workload_kind(kind).is_some() {
            let api = kind.api_version();
            let is_served = document.api_version == api || old_api.is_some();
            refuse(Vec::from_iter(
                (!is_served).then(|| RefusalCause::invalid("apiVersion", format!("must be {api}"))),
            ))?;
            let violations = SecurityViolations::of(validation::pod_spec(kind, &written));
            self.security.insert(reference.clone(), violations);
        }
        refuse(validation::problems(kind, &written))?;
        object.hash_template(&document.json);
        if let (Object::Pod(pod), true) = (&object, document.is_stored()) {
            object = resubmitted(pod).into();
        }
        if kind.is_namespaced() {
            object.meta_mut().namespace = reference.key.namespace;
        }
        self.objects.push(object);
        Ok(())
    }

    /// Both as one, as a repeated `-f` gives them.
    pub fn and(mut self, other: Self) -> Self {
        self.name = format!("{} -f {}", self.name, other.name);
        self.objects.extend(other.objects);
        self.custom_workloads.extend(other.custom_workloads);
        self.operated.extend(other.operated);
        self.min_replicas.extend(other.min_replicas);
        self.kinds.extend(other.kinds);
        self.warnings.extend(other.warnings);
        self.security.extend(other.security);
        self.old_apis.extend(other.old_apis);
        self
    }

    /// A factory for each workload, or the custom resource whose template was not found.
    pub fn factories(&self, cluster: &Cluster) -> Vec<Result<PodFactory, &CustomWorkload>> {
        // Of two objects with one name, the later is what stays.
        let latest = self.objects.iter().rev().unique_by(|it| (it.kind(), it.key())).collect_vec();
        let built_in = latest.iter().rev().filter_map(|object| {
            let mut factory = PodFactory::applying(cluster, object)?;
            let workload = factory.workload().clone();
            let violations = self.security.get(&workload);
            factory.refuse(self.removed_api(&workload, cluster));
            factory.refuse_pods(
                violations.and_then(|it| it.refusal(cluster, &workload.key.namespace)),
            );
            Some(Ok(factory))
        });
        let custom = self.custom_workloads.iter().enumerate().map(|(index, custom)| {
            let source = custom.template_from.as_ref().map(|from| {
                let own = latest.iter().find(|it| from.is(it.kind()) && it.key() == from.key);
                own.and_then(|it| it.workload()).or(cluster.workload(from)).ok_or(custom)
            });
            let mut resolved = custom.clone();
            if let Some(source) = source.transpose()? {
                resolved.spec.template = source.spec.template.clone();
            }
            let is_first =
                index == 0 || self.custom_workloads[index - 1].resource != custom.resource;
            Ok(PodFactory::custom(cluster, resolved, is_first))
        });
        built_in.chain(custom).collect()
    }

    fn removed_api(&self, object: &Controller, cluster: &Cluster) -> Option<RefusalCause> {
        let &(api, removed_in) = self.old_apis.get(object)?;
        let rule = format!("{api} is not served from Kubernetes 1.{removed_in} on");
        (cluster.release().version().minor >= removed_in)
            .then(|| RefusalCause::invalid("apiVersion", rule))
    }

    /// Applies what makes no pods: namespaces, classes, Services, claims and the like. It gives the
    /// objects that this cluster's API server would refuse.
    pub fn apply_others(
        &self,
        cluster: &mut Cluster,
        claims: &mut Claims,
    ) -> Vec<(Controller, Refusal)> {
        let old =
            self.old_apis.keys().filter(|it| it.known_kind().and_then(workload_kind).is_none());
        let removed =
            old.filter_map(|it| Some((it.clone(), Refusal(vec![self.removed_api(it, cluster)?]))));
        let mut refused = removed.collect_vec();
        // Classes and volumes come before the claims that need them.
        let others = self.objects.iter().filter(|object| workload_kind(object.kind()).is_none());
        for object in others.sorted_by_key(|object| object.kind() == Kind::PersistentVolumeClaim) {
            let mut object = with_defaults(object);
            let stored = cluster.object(object.kind(), &object.key()).cloned();
            if let Some(cause) = stored.as_ref().and_then(|old| immutable_change(old, &object)) {
                refused.push((Controller::new(object.kind(), object.key()), Refusal(vec![cause])));
                continue;
            }
            match (&object, &stored) {
                (Object::PersistentVolumeClaim(claim), _) => {
                    claims.create(cluster, claim.as_ref().clone())
                }
                // Applying one of these again keeps the state that a controller gave it.
                (
                    Object::PersistentVolume(_)
                    | Object::ResourceClaim(_)
                    | Object::PodDisruptionBudget(_),
                    Some(_),
                ) => {}
                _ => {
                    stored.iter().for_each(|old| keep_unmentioned(old.meta(), object.meta_mut()));
                    cluster.put(object);
                }
            }
        }
        refused
    }
}

/// `kubectl apply` leaves the labels and annotations that a manifest does not mention.
fn keep_unmentioned(old: &Meta, new: &mut Meta) {
    let mut merged = old.clone();
    edit(&mut merged.labels, |labels| {
        new.labels.iter().for_each(|(key, value)| labels.insert(key.clone(), value.clone()));
    });
    merged.annotations.append(&mut new.annotations);
    *new = merged;
}
