//! Which pods are in question.

use crate::model::{LabelSelector, Pod, Text};

/// The pods that `-n`, `-A` and `-l` choose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub namespace: Option<Text>,
    pub selector: Option<LabelSelector>,
}

impl Scope {
    pub fn has(&self, pod: &Pod) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| *namespace == pod.metadata.namespace)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&pod.metadata.labels))
    }
}
