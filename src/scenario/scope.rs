//! Which pods are in question.

use crate::model::{LabelSelector, Map, Pod, Text};

/// The pods that `-n`, `-A` and `-l` choose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub namespace: Option<Text>,
    pub selector: Option<LabelSelector>,
}

impl Scope {
    pub fn has(&self, pod: &Pod) -> bool {
        self.has_labels(&pod.metadata.namespace, &pod.metadata.labels)
    }

    /// Whether it has the pods of this namespace that have these labels.
    pub fn has_labels(&self, namespace: &Text, labels: &Map<Text>) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(labels))
    }
}
