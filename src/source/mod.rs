//! Where clusters come from: an API server, files, snapshots and the demo.

pub mod admission;
pub mod demo;
pub mod files;
pub mod live;
mod loaded;
pub mod manifest;
pub mod redact;
pub mod snapshot;

pub use loaded::*;
