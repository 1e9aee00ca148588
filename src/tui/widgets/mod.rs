//! What views draw with.

mod bar;
mod canvas;
mod grid;
mod page;
mod text;

pub use self::{bar::*, canvas::*, grid::*, page::*, text::*};
