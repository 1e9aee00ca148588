//! The terminal UI.
//!
//! [`app::App`] turns keys into state and state into a frame, and knows no terminal. `run` connects
//! it to one, and to a source. What is derived from the cluster is derived on the worker.

mod action;
mod answer;
mod app;
mod derived;
mod editor;
mod glyphs;
mod header;
#[cfg(any(test, feature = "bench"))]
pub mod headless;
mod keymap;
mod overlay;
mod pages;
mod pods;
mod run;
mod screen;
mod settings;
mod signals;
mod source_state;
mod state;
mod stepping;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod tuning;
mod typeahead;
mod update;
mod verdict;
mod views;
mod widgets;
mod worker;

pub use self::{
    run::{Contexts, Failure, Session, Source, run},
    settings::Settings,
    theme::Theme,
};
