//! What views draw with.

mod bar;
mod canvas;
mod grid;
mod page;
mod text;

pub use self::{
    bar::{balance, cells, gauge, stack},
    canvas::{Canvas, inset},
    grid::{Column, Grid},
    page::{Page, Scroll},
    text::{clip, hang, host, padded, plain, shorten, span, tail, widest_host, width_of, wrap},
};
