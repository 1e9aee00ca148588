//! Where clusters come from: an API server, files, snapshots and the demo.

mod loaded;

pub use loaded::*;
