//! The terminal UI. Data flows one way:
//!
//! 1. `input` turns a key or a click into a `Command`. Views help with that, and only read the `State`.
//! 2. `update` applies the command.
//! 3. `sync` asks the worker for everything that is derived from the state, and takes in the results.
//! 4. `screen` draws the state and changes nothing.
//!
//! `run` connects these to a terminal and to a source.

mod action;
mod answer;
mod app;
mod command;
mod console;
mod derived;
mod editor;
mod glyphs;
mod header;
#[cfg(any(test, feature = "bench"))]
pub mod headless;
mod input;
mod keymap;
mod menus;
mod overlay;
mod pages;
mod panel;
mod premise;
mod prompts;
mod recent;
mod run;
mod scenarios;
mod screen;
mod settings;
mod share;
mod signals;
mod source_state;
mod state;
mod stepping;
mod sync;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod time_travel;
mod timeline_bar;
mod tuning;
mod typeahead;
mod update;
mod verdict;
mod views;
mod waiting;
mod what_if_menu;
mod widgets;
mod worker;

/// What it takes to stand in for the terminal and for a live cluster.
#[cfg(feature = "bench")]
pub mod stand_ins {
    pub(crate) use super::{
        console::{Console, Frames, Input},
        keymap::Chord,
        run::{Changes, run_on},
        signals::Signal,
        worker::Wake,
    };
}

pub use self::{
    run::{Contexts, Failure, Session, Source, run},
    settings::Settings,
    theme::Theme,
};
