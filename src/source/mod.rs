//! Where clusters come from: an API server, files, snapshots, recordings and the demo.

mod cluster_data;
pub mod demo;
pub mod files;
mod json;
pub mod live;
pub mod manifest;
pub mod recording;
pub mod redact;
pub mod snapshot;
mod store;
pub mod timeline;

pub use self::{
    cluster_data::{ClusterData, ConfigClue, Origin, Wanted},
    store::{Store, Update},
};
