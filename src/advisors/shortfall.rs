//! An owner that has fewer pods than it wants.

use std::sync::Arc;

use super::cause::ObjectName;
use crate::{cluster::Controller, model::Pod};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub owner: Controller,
    pub wanted: usize,
    pub missing: usize,
    /// The next pod that it would make, admitted as far as it can be. It is not in the cluster.
    pub pod: Arc<Pod>,
}

impl Shortfall {
    pub fn name(&self) -> ObjectName {
        ObjectName { kind: self.owner.kind.clone(), key: self.owner.key.clone() }
    }
}
