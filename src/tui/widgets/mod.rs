//! What views draw with.

mod bar;
mod canvas;
mod geometry;
mod grid;
mod page;
mod text;

pub use self::{
    bar::{balance, cells, gauge, stack},
    canvas::{Canvas, below, inset},
    geometry::{Cursor, Geometry, Target, Viewport},
    grid::{Column, name_width},
    page::Page,
    text::{
        age, bold, clip, hang, host, padded, plain, shorten, span, tail, widest_host, width_of,
        wrap,
    },
};
