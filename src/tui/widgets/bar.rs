//! Bars.

use ratatui::{style::Style, text::Span};

use crate::tui::theme::Theme;

/// How many of `width` cells `amount` out of `whole` fills.
pub fn cells(amount: i64, whole: i64, width: u16) -> usize {
    let share = (amount as f64 / whole.max(1) as f64).clamp(0.0, 1.0);
    (share * f64::from(width)).round() as usize
}

fn run(glyph: &str, length: usize, style: Style) -> Span<'static> {
    Span::styled(glyph.repeat(length), style)
}

/// What is `used` of `total`, what more is `wanted`, and how far that overshoots.
pub fn gauge([used, wanted, total]: [i64; 3], width: u16, theme: &Theme) -> Vec<Span<'static>> {
    let demand = used.saturating_add(wanted);
    let (whole, width) = (total.max(demand), width.max(1));
    // The least shortfall decides the verdict, so it never rounds away.
    let over =
        if demand > total { cells(demand.saturating_sub(total), whole, width).max(1) } else { 0 };
    let inside = usize::from(width) - over;
    let taken = cells(used, whole, width).min(inside);
    let asked = if over > 0 {
        inside - taken
    } else {
        cells(wanted, whole, width).max((wanted > 0).into()).min(inside - taken)
    };
    vec![
        run("█", taken, theme.accent),
        run("▓", asked, if over > 0 { theme.warning } else { theme.good }),
        run("░", inside - taken - asked, theme.border),
        run("▒", over, theme.bad),
    ]
}

/// Parts side by side, each with its place in the theme's series.
pub fn stack(
    parts: impl Iterator<Item = (usize, i64)>,
    whole: i64,
    width: u16,
    theme: &Theme,
) -> Vec<Span<'static>> {
    let (mut sum, mut drawn) = (0i64, 0);
    let runs = parts.map(|(index, amount)| {
        sum = sum.saturating_add(amount);
        let length = cells(sum, whole, width).saturating_sub(drawn);
        drawn += length;
        run("━", length, theme.series(index))
    });
    runs.collect()
}

/// A bar that grows left of its axis for a loss and right of it for a gain. `range` holds the
/// points of every bar that shares the axis.
pub fn balance(points: i64, range: [i64; 2], half: u16, theme: &Theme) -> Vec<Span<'static>> {
    let largest = range[0].saturating_abs().max(range[1]);
    let length = |points: i64| cells(points.saturating_abs(), largest, half).max(1);
    let (left, right) = if points < 0 { (length(points), 0) } else { (0, length(points)) };
    let axis = if range[0] < 0 { length(range[0]) } else { 0 };
    vec![
        run(" ", axis.saturating_sub(left), Style::new()),
        run("█", left, theme.bad),
        run("│", 1, theme.border),
        run("█", right, theme.good),
    ]
}

#[cfg(test)]
mod tests {
    use ratatui::text::Line;

    use super::*;

    #[test]
    fn a_gauge_shows_the_least_shortfall() {
        let drawn = |amounts| Line::from(gauge(amounts, 10, &Theme::default())).to_string();
        assert_eq!(drawn([500, 200, 1000]), "█████▓▓░░░");
        assert_eq!(drawn([500, 501, 1000]), "█████▓▓▓▓▒");
        assert_eq!(drawn([i64::MAX, i64::MAX, 0]), "▒▒▒▒▒▒▒▒▒▒");
    }
}
