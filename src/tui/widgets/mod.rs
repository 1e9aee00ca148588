//! What views draw with.

mod bar;
mod canvas;
mod geometry;
mod grid;
mod list;
mod names;
mod page;
mod text;

pub use self::{
    bar::{balance, cells, gauge, stack},
    canvas::{Canvas, below, inset},
    geometry::{Cursor, Geometry, Target, Viewport},
    grid::{Column, name_width},
    names::{Names, abridge, brief, padded, shorten, widest_brief},
    page::Page,
    text::{age, bold, clip, filled, hang, plain, span, width_of, wrap},
};
