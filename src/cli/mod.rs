//! The command line: flags resolved to settings, and a file per command.

mod scheduler_flags;
mod what_if_flags;

pub use scheduler_flags::SchedulerFlags;
mod cluster_flags;
