//! The workload controllers and the API server's admission: why an owner has fewer pods than it wants.

mod advisor;
mod census;
mod failed_create;
mod idle;
mod quota;
mod quota_repairs;
mod refused;
mod webhook;

pub use self::advisor::Controllers;
