//! What the API server and the controllers do: admission, pods from templates, rollouts, eviction
//! and new nodes. Nothing here knows how a pod gets its node.

pub mod admission;
pub mod attachment;
mod claims;
pub mod drain;
pub mod eviction;
pub mod kubelet;
pub(crate) mod new_node;
pub mod workload;

pub use self::claims::{Claims, renew_claims};
