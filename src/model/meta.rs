//! What identifies an object.

use std::{collections::BTreeMap, fmt};

use super::{Labels, Shared, Text};

pub type Time = k8s_openapi::jiff::Timestamp;

api_structs! {
    pub struct Meta {
        name: Text,
        namespace: Text,
        uid: Text,
        labels: Labels,
        // Sources drop every key that nothing declares it reads.
        annotations: BTreeMap<String, String>,
        owner_references: Shared<Vec<Owner>>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
    }

    pub struct Owner {
        api_version: Text as ApiName,
        kind: Text as ApiName,
        name: Text,
        uid: Text,
        controller: bool,
    }
}

impl Meta {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }
}

/// An object's name within its kind. The namespace is empty for cluster-wide kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Text,
    pub name: Text,
}

impl Key {
    pub fn new(namespace: &Text, name: &Text) -> Self {
        Self { namespace: namespace.clone(), name: name.clone() }
    }

    pub fn global(name: &Text) -> Self {
        Self::new(&Text::EMPTY, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.if_set() {
            Some(namespace) => write!(out, "{namespace}/{}", self.name),
            None => write!(out, "{}", self.name),
        }
    }
}
