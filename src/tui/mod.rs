//! The terminal UI.
//!
//! [`app::App`] turns keys into state and state into a frame, and knows no terminal. `run` connects
//! it to one, and to a source. What is derived from the cluster is derived on the worker.

mod action;
mod answer;
mod app;
mod chrome;
mod commands;
mod desk;
mod editor;
mod glyphs;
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
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod tuning;
mod typeahead;
mod verdict;
mod views;
mod watch;
mod widgets;
mod worker;

pub use self::{
    run::{Contexts, Failure, Session, Source, run},
    settings::Settings,
    theme::Theme,
};
