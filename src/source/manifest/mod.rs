//! Objects that have not been applied: the files of `-f`, and a pod edited in the UI.

mod autoscaling;
mod custom;
mod edited_pod;
mod objects;
mod validation;

pub use self::{edited_pod::EditedPod, objects::Manifest};
