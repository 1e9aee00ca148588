//! A pod as text to edit, and the pod that the edited text stands for.

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    controlplane::admission::{Refusal, admit_anyway, resubmitted},
    model::{Caveat, Meta, Object, Pod, PodStatus},
    source::files::{FileError, parse_documents},
    words,
};

const HEADING: &str =
    "# A local copy, with only the fields that affect scheduling. It is never applied.\n";
const ERROR_MARK: &str = "# Error: ";

/// An edited pod.
#[derive(Debug)]
pub struct EditedPod {
    pub pod: Pod,
    pub warnings: Vec<Caveat>,
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("expected one Pod, with the name and namespace that it had")]
    AnotherObject,
    #[error("the API server would refuse it: {0}")]
    Refused(#[from] Refusal),
}

impl EditedPod {
    pub fn text_of(pod: &Pod) -> String {
        let yaml = serde_saphyr::to_string(&Object::from(editable(pod))).unwrap_or_default();
        format!("{HEADING}{yaml}")
    }

    /// The error goes last, so that the line which it names stays where it is.
    pub fn with_error(text: &str, error: &EditError) -> String {
        let lines = text.lines().filter(|line| !line.starts_with(ERROR_MARK)).format("\n");
        format!("{lines}\n{ERROR_MARK}{}\n", words::printable(&error.to_string()))
    }

    /// `None` if the text is empty, or still says what `original` does.
    pub fn read(text: &str, original: &Pod, cluster: &Cluster) -> Result<Option<Self>, EditError> {
        let documents = parse_documents("the edit", text)?;
        let document = match documents.as_slice() {
            [] => return Ok(None),
            [only] => only,
            _ => return Err(EditError::AnotherObject),
        };
        let warnings = document.misspellings();
        let edited = match document.decode()? {
            Some(Object::Pod(pod)) if pod.is(original) => pod,
            _ => return Err(EditError::AnotherObject),
        };
        if *edited == editable(original) && warnings.is_empty() {
            return Ok(None);
        }
        let mut pod = Pod { spec: edited.spec.clone(), ..resubmitted(original) };
        pod.metadata.labels = edited.metadata.labels.clone();
        pod.metadata.annotations.clone_from(&edited.metadata.annotations);
        let (mut pod, refusal) = admit_anyway(cluster, pod);
        // What the pod is refused for even unedited comes of partial data, such as a missing class.
        let (_, excused) = admit_anyway(cluster, resubmitted(original));
        if let Some(refusal) = refusal.filter(|refusal| Some(refusal) != excused.as_ref()) {
            return Err(refusal.into());
        }
        if pod.spec.priority_class_name == original.spec.priority_class_name {
            let old = &original.spec;
            pod = pod.with_spec(|it| {
                (it.priority, it.preemption_policy) = (old.priority, old.preemption_policy)
            });
        }
        Ok(Some(Self { pod, warnings }))
    }
}

fn editable(pod: &Pod) -> Pod {
    let Meta { name, namespace, labels, annotations, .. } = pod.metadata.clone();
    let metadata = Meta { name, namespace, labels, annotations, ..Meta::default() };
    Pod { metadata, status: PodStatus::default(), ..resubmitted(pod) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cluster, pod};

    #[test]
    fn an_edit_is_admitted_and_a_bad_one_says_why() {
        let cluster = cluster(
            "1.34",
            "
             - kind: Pod
               metadata: {name: p, uid: u}
               spec: {nodeName: a, priority: 7, priorityClassName: unloaded,
                      containers: [{name: main, image: app, resources: {requests: {cpu: 2}, limits: {cpu: 3}}}]}",
        );
        let original = pod(&cluster, "p");
        let read = |from, to| {
            EditedPod::read(&EditedPod::text_of(&original).replace(from, to), &original, &cluster)
        };
        assert!(read("never", "ever").unwrap().is_none());

        let edited = read("\"2\"", "500m").unwrap().unwrap().pod;
        assert_eq!(edited.spec.containers[0].resources.requests.to_string(), "cpu=500m");
        assert_eq!(
            (edited.priority(), edited.is_placed(), edited.metadata.uid.as_str()),
            (7, false, "u")
        );

        let error = |from, to| read(from, to).unwrap_err().to_string();
        assert!(error("\"2\"", "4").contains("must be less than or equal to cpu limit of 3"));
        assert_eq!(error("name: p", "name: q"), EditError::AnotherObject.to_string());
    }
}
