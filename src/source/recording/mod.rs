//! A cluster over time, in one file: a snapshot, and then timed changes. docs/formats.md has
//! the format.

mod frame;
mod index;
mod lines;
mod reader;
mod segments;
#[cfg(test)]
mod tests;
mod writer;

pub use self::{
    frame::is_recording,
    lines::KIND,
    reader::open,
    segments::{Limits, size},
    writer::Recorder,
};
