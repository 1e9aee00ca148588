//! Objects that have not been applied: the files of `-f`, and a pod edited in the UI.

mod edited_pod;

use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

pub use self::edited_pod::EditedPod;
use super::files::{
    Document, FileError, {self},
};
use crate::{
    cluster::Cluster,
    controlplane::{Claims, admission::with_defaults},
    model::{Caveat, Kind, Object, Pod, Shared, Text},
};

/// What `-f` was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// As it was typed.
    pub name: String,
    pub objects: Vec<Object>,
    /// The kinds in it that whynode does not read.
    pub passed_over: Vec<String>,
    /// The objects of those kinds that would make pods, such as `Rollout web`.
    pub unknown_workloads: Vec<String>,
    /// Fields and kinds that look misspelt.
    pub warnings: Vec<Caveat>,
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
        let (mut objects, mut stored_pods) = (Vec::new(), 0);
        for document in documents {
            let object = document.decode()?;
            document.validate_fields()?;
            let Some(mut object) = object else { continue };
            object.hash_template(&document.json);
            if let Some(field) = negative_count(&object) {
                return Err(document.invalid(format!("spec.{field} must not be negative")).into());
            }
            if let (Object::Pod(pod), true) = (&object, document.is_stored()) {
                stored_pods += 1;
                object = resubmitted(pod).into();
            }
            let (is_namespaced, meta) = (object.kind().is_namespaced(), object.meta_mut());
            if is_namespaced && meta.namespace.is_empty() {
                meta.namespace = namespace.clone();
            }
            objects.push(object);
        }
        if stored_pods > 1 || objects.iter().any(|object| object.kind() == Kind::Node) {
            return Err(ManifestError::Dump(title));
        }
        if documents.is_empty() {
            return Err(ManifestError::Empty(title));
        }
        let unread = documents.iter().filter(|document| document.known_kind().is_none());
        let passed_over = unread.clone().map(|it| it.kind.clone()).sorted().dedup().collect();
        let unknown_workloads = unread.filter(|it| holds_pods(it)).map(Document::title).collect();
        let warnings = documents.iter().flat_map(Document::misspellings).collect();
        Ok(Self { name, objects, passed_over, unknown_workloads, warnings })
    }

    /// Both as one, as a repeated `-f` gives them.
    pub fn and(mut self, other: Self) -> Self {
        self.name = format!("{} -f {}", self.name, other.name);
        self.objects.extend(other.objects);
        self.passed_over.extend(other.passed_over);
        self.unknown_workloads.extend(other.unknown_workloads);
        self.warnings.extend(other.warnings);
        self
    }

    /// The objects that are pods, or make them.
    pub fn workloads(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| makes_pods(object))
    }

    /// Applies everything else: classes, Services, claims and the like.
    pub fn apply_surroundings(&self, cluster: &mut Cluster) -> Vec<Caveat> {
        let mut claims = Claims::default();
        // Classes and volumes come before the claims that need them.
        let others = self.objects.iter().filter(|object| !makes_pods(object));
        for object in others.sorted_by_key(|object| object.kind() == Kind::PersistentVolumeClaim) {
            // Applying one of these again keeps the state that a controller gave it.
            let has_state = matches!(
                object.kind(),
                Kind::PersistentVolume | Kind::ResourceClaim | Kind::PodDisruptionBudget
            );
            match object {
                Object::PersistentVolumeClaim(claim) => {
                    claims.create(cluster, claim.as_ref().clone())
                }
                _ if has_state && cluster.object(object.kind(), &object.key()).is_some() => {}
                _ => cluster.put(with_defaults(object)),
            }
        }
        claims.caveats()
    }
}

fn makes_pods(object: &Object) -> bool {
    object.workload().is_some() || matches!(object.kind(), Kind::Pod | Kind::ReplicationController)
}

/// Whether an object of any kind is a pod, or has a template for some.
fn holds_pods(document: &Document) -> bool {
    fn is_pod(value: &Value) -> bool {
        value["spec"]["containers"].is_array()
    }
    fn has_template(value: &Value) -> bool {
        match value {
            Value::Object(fields) => {
                is_pod(&value["template"]) || fields.values().any(has_template)
            }
            Value::Array(items) => items.iter().any(has_template),
            _ => false,
        }
    }
    let object: Value = serde_json::from_str(&document.json).unwrap_or_default();
    is_pod(&object) || has_template(&object["spec"])
}

fn negative_count(object: &Object) -> Option<&'static str> {
    let counts = match (object, object.workload()) {
        (Object::ReplicationController(it), _) => [it.spec.replicas, None, None],
        (_, workload) => {
            let workload = workload?;
            let spec = &workload.spec.job_template.as_deref().unwrap_or(workload).spec;
            [spec.replicas, spec.parallelism, spec.completions]
        }
    };
    let mut fields = ["replicas", "parallelism", "completions"].into_iter().zip(counts);
    fields.find(|(_, count)| count.is_some_and(i32::is_negative)).map(|(field, _)| field)
}

/// A pod from a cluster, as it could be created again.
fn resubmitted(pod: &Pod) -> Pod {
    let mut spec = pod.spec.as_written();
    (spec.priority, spec.preemption_policy) = (None, None);
    let mut pod = Pod { spec: Shared::new(spec), ..pod.unplaced() };
    pod.metadata.deletion_timestamp = None;
    pod
}
