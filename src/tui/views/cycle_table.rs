//! The place in the queue, the row of extension points, and the table of steps.

use itertools::Itertools;
use ratatui::{
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use crate::{
    framework::{Code, Decision, Point, Step},
    insight::Fate,
    scenario::{Stepper, Traced},
    tui::{
        glyphs::{self, Glyph},
        theme::{Theme, Tone},
        widgets::{
            Canvas, Column, Cursor, abridge, below, bold, cells, inset, plain, shorten, span,
            width_of,
        },
    },
    words,
};

/// From this height on there is room for the pods before and after.
const TALL: u16 = 14;
/// From this width on there is room for the bar of remaining nodes, and then for the exact status.
const WIDE: [u16; 2] = [96, 136];
const BAR: u16 = 8;

pub struct CycleTable<'a> {
    pub traced: &'a Traced,
    pub stepper: Option<&'a Stepper>,
    pub cursor: Cursor,
    pub pace: Option<&'a str>,
}

impl CycleTable<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let (theme, room) = (canvas.theme, inset(area).width);
        let mut head = vec![self.title(theme)];
        head.extend(self.stepper.filter(|_| area.height >= TALL).map(|it| neighbours(it, theme)));
        head.push(self.points(theme, room));
        head.extend((area.height >= TALL).then(Line::default));
        let table = below(area, head.len());
        canvas.lines(inset(area), head);

        let steps = &self.traced.steps;
        let longest = steps.iter().filter_map(Step::plugin).map(width_of).max().unwrap_or(0);
        let (name_width, digits) =
            (longest.clamp(9, (room / 4).max(9)), self.nodes().to_string().len());
        let heading = |text| if area.height >= TALL { text } else { "" };
        let bar = if room >= WIDE[0] { BAR + 1 } else { 0 };
        let mut columns = vec![
            Column::left(heading("POINT"), 10),
            Column::left(heading("  PLUGIN"), name_width + 2),
            Column::left(heading("NODES"), 2 * digits as u16 + 3 + bar),
            Column::rest(heading("WHAT HAPPENS")),
        ];
        if room >= WIDE[1] {
            let codes = steps.iter().filter_map(Step::code).map(|code| width_of(&code.to_string()));
            columns.insert(2, Column::left(heading("STATUS"), codes.max().unwrap_or(0)));
        }
        canvas.table(table, self.cursor, &columns, steps.len(), |row| {
            let (step, code) = (&steps[row], self.code(row));
            let (mark, tone) = code.map_or(glyphs::NOT_REACHED, glyphs::of_code);
            let style =
                if matches!(code, None | Some(Code::Skip)) { theme.muted } else { Style::new() };
            let opens_point = row == 0 || steps[row - 1].point != step.point;
            let point_style = if opens_point { style.bold() } else { theme.muted };
            let name = shorten(step.plugin().unwrap_or("—"), name_width);
            let name = span(name, step.slot.as_ref().map_or(theme.muted, |_| style));
            let mut line = vec![
                span(label(step.point), point_style).into(),
                vec![span(format!("{mark} "), theme.tone(tone)), name].into(),
                code.map(|_| self.nodes_cell(step, digits, bar > 0, theme)).unwrap_or_default(),
                if self.is_ahead(row) { Line::default() } else { note_cell(step, style, theme) },
            ];
            if room >= WIDE[1] {
                let status = code.map(|code| span(code.to_string(), theme.tone(tone)).into());
                line.insert(2, status.unwrap_or_default());
            }
            line
        });
    }

    fn nodes(&self) -> usize {
        self.traced.cycle.cluster.nodes().len()
    }

    fn is_ahead(&self, row: usize) -> bool {
        self.stepper.is_some_and(|it| row > it.position() && !it.is_at_end_of_cycle())
    }

    fn code(&self, row: usize) -> Option<Code> {
        self.traced.steps[row].code().filter(|_| !self.is_ahead(row))
    }

    fn title(&self, theme: &Theme) -> Line<'static> {
        let cycle = &self.traced.cycle;
        let place = self.stepper.map_or("The whole cycle".to_owned(), |it| {
            let number = it.endings().len() + 1;
            format!("Cycle {number} of {}", number + it.queue().len())
        });
        let mut spans = vec![
            bold(place),
            span(" · ", theme.muted),
            plain(abridge(&cycle.pod.key().to_string())),
        ];
        if self.stepper.is_none_or(Stepper::is_at_end_of_cycle) {
            spans.push(plain(" "));
            spans.push(fate(&Fate::of(cycle), theme));
        }
        spans.extend(self.pace.map(|pace| span(format!(" · {pace}"), theme.hypothetical)));
        spans.into()
    }

    /// Every point has its mark, and as many around the cursor as fit have their name too.
    fn points(&self, theme: &Theme, room: u16) -> Line<'static> {
        let steps = &self.traced.steps;
        let chunks = (0..steps.len()).chunk_by(|&row| steps[row].point);
        let points =
            chunks.into_iter().map(|(point, rows)| (point, rows.collect_vec())).collect_vec();
        let current =
            points.iter().position(|(_, rows)| rows.contains(&self.cursor.row)).unwrap_or(0);
        let line = |reach: usize| {
            let parts = points.iter().enumerate().map(|(index, (point, rows))| {
                let (mark, tone) = self.point_glyph(rows);
                let (name, nth) = (label(*point), self.cursor.row.saturating_sub(rows[0]) + 1);
                let style = if tone == Tone::Muted { theme.muted } else { Style::new() };
                let name = match (2 * index).abs_diff(2 * current) - usize::from(index > current) {
                    0 => span(format!("[{name} {nth}/{}]", rows.len()), theme.accent.bold()),
                    far if far > reach => plain(""),
                    _ => span(format!(" {name}"), style),
                };
                vec![span(mark, theme.tone(tone)), name]
            });
            Line::from(Itertools::intersperse(parts, vec![span("─", theme.border)]).concat())
        };
        let fitting =
            (0..2 * points.len()).map(line).take_while(|line| line.width() <= room.into());
        fitting.last().unwrap_or_else(|| line(0))
    }

    /// A point is marked as failed only if the cycle cannot go on from it.
    fn point_glyph(&self, rows: &[usize]) -> Glyph {
        match rows.iter().rev().find_map(|&row| Some((&self.traced.steps[row], self.code(row)?))) {
            None => glyphs::NOT_REACHED,
            Some((step, code))
                if step.remaining == 0 || step.point != Point::Filter && code != Code::Skip =>
            {
                let gravest =
                    rows.iter().filter_map(|&row| self.code(row)).rfind(|code| *code != Code::Skip);
                glyphs::of_code(gravest.unwrap_or(code))
            }
            Some(_) if rows.iter().any(|&row| self.code(row) == Some(Code::Error)) => {
                glyphs::of_code(Code::Error)
            }
            Some(_) => glyphs::of_code(Code::Success),
        }
    }

    fn nodes_cell(&self, step: &Step, digits: usize, bar: bool, theme: &Theme) -> Line<'static> {
        let (before, after) = (step.remaining + step.dropped.len(), step.remaining);
        let mut spans = match before == after {
            true => vec![span(format!("{after:>0$}", 2 * digits + 3), theme.muted)],
            false => vec![
                span(format!("{before:>digits$} → "), theme.muted),
                bold(format!("{after:>digits$}")),
            ],
        };
        if bar {
            let length =
                |nodes: usize| cells(nodes as i64, self.nodes() as i64, BAR).max(nodes.min(1));
            let lost = if step.point == Point::Select { theme.border } else { theme.bad };
            spans.push(span(format!(" {}", "━".repeat(length(after))), theme.accent));
            spans.push(span("─".repeat(length(before) - length(after)), lost));
        }
        spans.into()
    }
}

fn label(point: Point) -> String {
    if point == Point::NormalizeScore { "Normalize".to_owned() } else { point.to_string() }
}

fn note_cell(step: &Step, style: Style, theme: &Theme) -> Line<'static> {
    let flag = step.question.map(|question| match question {
        Decision::Tie => "tie: ",
        Decision::Wait => "waits: ",
    });
    // The column of nodes already says how many a filter was called on.
    let note =
        step.filter_result.as_ref().map_or(step.note.clone(), |it| it.replace("node(s) ", ""));
    flag.map(|flag| span(flag, theme.warning))
        .into_iter()
        .chain([span(abridge(&note), style)])
        .collect()
}

fn fate(fate: &Fate, theme: &Theme) -> Span<'static> {
    let (mark, tone) = glyphs::of_outcome(fate.outcome);
    span(abridge(&format!("{mark} {fate}")), theme.tone(tone))
}

fn neighbours(stepper: &Stepper, theme: &Theme) -> Line<'static> {
    let mut spans = Vec::new();
    if let Some(ending) = stepper.endings().next_back() {
        let tie = if ending.was_tie { " (tie)" } else { "" };
        spans.extend([span("Before ", theme.muted), plain(abridge(&ending.pod.name) + " ")]);
        spans.extend([fate(&ending.fate, theme), span(format!("{tie}   "), theme.muted)]);
    }
    let is_retry = stepper.queue().next().is_some_and(|pod| pod.is(&stepper.cycle().pod));
    let waiting = stepper.queue().skip(is_retry.into()).map(|pod| pod.name());
    let again = (is_retry && stepper.is_at_end_of_cycle()).then_some("this pod again");
    let next = words::list(again.into_iter().chain(waiting), 2);
    let next = if next.is_empty() { "nothing" } else { &next };
    spans.extend([span("Next ", theme.muted), plain(abridge(next))]);
    spans.into()
}
