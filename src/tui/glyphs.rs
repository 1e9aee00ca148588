//! The marks that carry meaning without colour, and their ASCII stand-ins.

use ratatui::buffer::Buffer;

use super::theme::Tone;
use crate::{
    framework::{Code, Outcome},
    insight::Verdict,
};

/// A mark and its colour.
pub type Glyph = (&'static str, Tone);

/// A plugin that stepping has not come to yet.
pub const NOT_REACHED: Glyph = ("○", Tone::Muted);

pub fn of_code(code: Code) -> Glyph {
    match code {
        Code::Success => ("✓", Tone::Good),
        Code::Unschedulable | Code::Pending => ("✗", Tone::Bad),
        Code::UnschedulableAndUnresolvable => ("⊘", Tone::Blocked),
        Code::Skip => ("·", Tone::Muted),
        Code::Error => ("!", Tone::Bad),
        Code::Wait => ("◷", Tone::Warning),
        Code::Unknown => ("?", Tone::Warning),
    }
}

pub const STARTING: Glyph = ("●", Tone::Warning);

pub fn of_verdict(verdict: Verdict) -> Glyph {
    of_outcome(match verdict {
        Verdict::Ok => Outcome::Schedulable,
        Verdict::Unknown => Outcome::Unknown,
        Verdict::Stuck => Outcome::Unschedulable,
    })
}

pub fn of_outcome(outcome: Outcome) -> Glyph {
    match outcome {
        Outcome::Schedulable => of_code(Code::Success),
        Outcome::Unschedulable => of_code(Code::Unschedulable),
        Outcome::Preempts => ("⚑", Tone::Warning),
        Outcome::Gated => of_code(Code::Wait),
        Outcome::Error => of_code(Code::Error),
        Outcome::Unknown => of_code(Code::Unknown),
    }
}

pub fn legend() -> [(Glyph, &'static str); 9] {
    [
        (of_code(Code::Success), "passed"),
        (of_code(Code::Unschedulable), "rejected"),
        (of_code(Code::UnschedulableAndUnresolvable), "rejected; evicting cannot help"),
        (("[✗]", Tone::Bad), "what kube-scheduler reports"),
        (of_code(Code::Skip), "skipped: nothing to check"),
        (NOT_REACHED, "not reached yet"),
        (of_code(Code::Unknown), "cannot tell"),
        (of_code(Code::Error), "the plugin failed"),
        (("⇄", Tone::Hypothetical), "the score is reversed"),
    ]
}

/// Rewrites a finished frame cell by cell, so no view has to know of the ASCII mode.
pub fn to_ascii(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        let glyph = cell.symbol().chars().next().unwrap_or(' ');
        cell.set_char(stand_in(glyph));
    }
}

fn stand_in(glyph: char) -> char {
    match glyph {
        '✓' | '╭' | '╮' | '╰' | '╯' | '┌' | '┐' | '└' | '┘' | '├' | '┤' | '┬' | '┴' | '┼' | '▒' => {
            '+'
        }
        '✗' | '×' => 'x',
        '⊘' => 'X',
        '·' | '░' => '.',
        '○' => 'o',
        '◷' => 'w',
        '⚑' => 'P',
        '⚠' => '!',
        '●' | '•' | '◆' | '★' => '*',
        '─' | '−' | '–' | '—' => '-',
        '│' => '|',
        '▸' | '▶' | '▌' | '→' | '›' | '≥' => '>',
        '◂' | '←' | '‹' | '≤' => '<',
        '▲' | '↑' => '^',
        '▼' | '▾' | '↓' => 'v',
        '▓' | '━' => '=',
        '…' | '≈' => '~',
        '⇄' => 'R',
        '÷' => '/',
        '┃' | '▀'..='▐' => '#',
        '⠀'..='⣿' => '*',
        _ if glyph.is_ascii() => glyph,
        _ => '?',
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_states_of_a_cell_differ_without_colour_and_in_ascii() {
        let marks = legend().map(|((mark, _), _)| mark.chars().map(stand_in).collect::<String>());
        assert!(marks.iter().all_unique(), "{marks:?}");
    }
}
