//! What the API server and the controllers do: admission, pods from templates, and new nodes.

pub mod admission;
mod claims;
mod new_node;
mod pod_maker;

pub use self::{
    claims::{Claims, renew_claims},
    pod_maker::{Identity, Maker},
};
