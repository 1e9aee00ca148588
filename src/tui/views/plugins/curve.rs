//! A shape, drawn and edited as a curve of score over utilization.

use itertools::Itertools;
use ratatui::{
    layout::Rect,
    symbols::Marker,
    widgets::{Axis, Chart, Dataset, GraphType, Widget},
};
use serde_json::json;

use crate::tui::{
    action::Action,
    command::Command,
    derived::plugin_rows::{PluginRow, Points, points},
    state::State,
    tuning,
    views::view::Hint,
    widgets::{Canvas, bold, span},
};

const TOP_SCORE: i64 = 10;
/// The cursor stops at every point, and at each multiple of this.
const STRIDE: usize = 10;

pub const HINTS: [Hint; 6] = [
    (Action::Right, "along"),
    (Action::Up, "raise"),
    (Action::Down, "lower"),
    (Action::Toggle, "point"),
    (Action::Back, "done"),
    (Action::Open, "type"),
];

/// The height of the line as it is drawn. It is flat beyond the outer points.
fn height(points: &Points, utilization: i64) -> f64 {
    match (points.range(..=utilization).next_back(), points.range(utilization..).next()) {
        (Some((&x0, &y0)), Some((&x1, &y1))) if x0 < x1 => {
            y0 as f64 + ((y1 - y0) * (utilization - x0)) as f64 / (x1 - x0) as f64
        }
        (before, after) => before.or(after).map_or(0.0, |(_, &score)| score as f64),
    }
}

pub fn thumbnail(points: &Points) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let level =
        |utilization| (height(points, utilization) / TOP_SCORE as f64 * 7.0).round() as usize;
    (0..=100).step_by(STRIDE).map(|utilization| LEVELS[level(utilization).min(7)]).collect()
}

/// An unset shape starts as a straight line, which packs.
fn points_or_line(row: &PluginRow) -> Points {
    Some(points(row.value()))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| [(0, 0), (100, TOP_SCORE)].into())
}

#[derive(Default)]
pub struct Curve {
    utilization: i64,
}

impl Curve {
    pub fn act(&mut self, action: Action, row: &PluginRow, state: &State) -> Option<Command> {
        let (mut points, here) = (points_or_line(row), self.utilization);
        let score = height(&points, here).round() as i64;
        let stops = (0..=100).step_by(STRIDE).chain(points.keys().copied()).sorted().collect_vec();
        match action {
            Action::Left => {
                self.utilization = stops.into_iter().rfind(|&it| it < here).unwrap_or(here)
            }
            Action::Right => {
                self.utilization = stops.into_iter().find(|&it| it > here).unwrap_or(here)
            }
            Action::Up | Action::WeightUp => _ = points.insert(here, score + 1),
            Action::Down | Action::WeightDown => _ = points.insert(here, score - 1),
            Action::Toggle if points.remove(&here).is_none() => _ = points.insert(here, score),
            Action::Toggle => {}
            _ => return None,
        }
        if matches!(action, Action::Left | Action::Right) {
            return Some(Command::None);
        }
        let shape = points.iter().map(|(at, score)| json!({"utilization": at, "score": score}));
        Some(tuning::set_arg(state, row, shape.collect()).into())
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, row: &PluginRow) {
        let (theme, points, here) = (canvas.theme, points_or_line(row), self.utilization);
        let kind = match (row.value(), points.contains_key(&here)) {
            (None, _) => "not in use until you change it",
            (_, true) => "a point",
            (_, false) => "between points",
        };
        let reading = format!("at {here}% full, score {:.1}", height(&points, here));
        let title = [
            bold(format!("{}: ", row.name())),
            span(reading, theme.accent),
            span(format!(" · {kind}"), theme.muted),
        ];
        canvas.line(area, title.to_vec());

        let place = |utilization: i64| (utilization as f64, height(&points, utilization));
        let line = (0..=100).map(place).collect_vec();
        let corners = points.keys().copied().map(place).collect_vec();
        let (cursor, plumb) =
            ([place(here)], [(here as f64, 0.0), (here as f64, TOP_SCORE as f64)]);
        let joined = || Dataset::default().marker(Marker::Braille).graph_type(GraphType::Line);
        let datasets = vec![
            joined().style(theme.border).data(&plumb),
            joined().style(theme.accent).data(&line),
            Dataset::default().marker(Marker::Dot).style(theme.good).data(&corners),
            Dataset::default().marker(Marker::HalfBlock).style(theme.warning).data(&cursor),
        ];
        let axis = |most: i64, labels: [&'static str; 3]| {
            Axis::default().bounds([0.0, most as f64]).labels(labels).style(theme.muted)
        };
        let chart = Chart::new(datasets)
            .x_axis(axis(100, ["0%", "50%", "100%"]))
            .y_axis(axis(TOP_SCORE, ["0", "5", "10"]));
        let below = Rect { y: area.y + 1, height: area.height.saturating_sub(1).min(23), ..area };
        chart.style(theme.text).render(below.intersection(area), canvas.buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_flat_beyond_its_points() {
        let hill = Points::from([(20, 0), (50, 10), (80, 4)]);
        assert_eq!([0, 35, 50, 65, 100].map(|it| height(&hill, it)), [0.0, 5.0, 10.0, 7.0, 4.0]);
        assert_eq!(thumbnail(&hill), "▁▁▁▃▆█▇▅▄▄▄");
    }
}
