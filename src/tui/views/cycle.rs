//! Not built yet.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::{Hint, View};
use crate::tui::{
    action::Action,
    desk::Desk,
    widgets::{Canvas, Page},
};

#[derive(Default)]
pub struct CycleView;

impl View for CycleView {
    fn sync(&mut self, _: &mut Desk, _: bool) {}
    fn act(&mut self, _: Action, _: &mut Desk) -> bool {
        false
    }
    fn click(&mut self, _: Position, _: &mut Desk) {}
    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: &Desk) {
        canvas.placeholder(area, "This view is not built yet.");
    }
    fn page(&self) -> Option<Arc<Page>> {
        None
    }
    fn hints(&self, _: &Desk) -> Vec<Hint> {
        Vec::new()
    }
}
