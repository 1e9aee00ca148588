//! The real binary, as its users run it. A module per topic, so that there is one link.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod audit;
mod cases;
mod cluster_autoscaler;
mod config;
mod creation;
mod dumps;
mod explain;
mod import_circles;
mod incidents;
mod karpenter;
mod layers;
#[cfg(unix)]
mod lifecycle;
mod limits;
mod manual;
mod old_files;
mod past;
mod progress;
mod queues;
mod recordings;
mod scale_down;
mod simulate;
mod snapshots;
mod start;
mod stepping;
mod support;
mod terminal;
mod verdict;
mod volumes;
mod what_if;
