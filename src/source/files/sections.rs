//! Cuts text at `---` lines, as kubectl does before it parses, so that each part can be streamed
//! as JSON or as YAML. Drops the logs that `kubectl cluster-info dump` writes between its lists.

use std::{
    cell::Cell,
    io::{
        BufRead, Read, {self},
    },
    sync::LazyLock,
};

use memchr::memmem;
use regex::bytes::Regex;

use super::{Problem, input::Input, limits::LARGEST_OBJECT};

/// A longer line comes in several pieces, so that a whole file on one line is still streamed.
const LONGEST_PIECE: u64 = 1 << 16;
const SEPARATOR: &[u8] = b"---";
const FIRST_KEY: &[u8] = b"apiVersion:";
const LOG_START: &[u8] = b"==== START logs for container ";
const LOG_END: &[u8] = b"==== END logs for container ";
/// The last line that some releases of `kubectl cluster-info dump` write.
const DUMP_END: &[u8] = b"Cluster info dumped to ";
const NOTABLE_STARTS: [&[u8]; 4] = [SEPARATOR, FIRST_KEY, LOG_START, DUMP_END];
const MOST_TEMPLATE_LINES: usize = 10_000;
const TEMPLATE: &[u8] = b"{{";

/// Finds each line that needs a look of its own. Those between them are passed on in bulk.
static NOTABLE: LazyLock<Regex> = LazyLock::new(|| {
    let escape = |text: &[u8]| regex::escape(&String::from_utf8_lossy(text));
    let starts = NOTABLE_STARTS.map(escape).join("|");
    Regex::new(&format!("\n(?:{starts})|{}", escape(TEMPLATE))).expect("it is made of escaped text")
});

/// Reads as the current section, and ends where that does.
pub struct Sections<'a> {
    input: Input<'a>,
    piece: Vec<u8>,
    /// How much of `piece` has been handed out.
    taken: usize,
    /// The line that the end of `piece` is part of.
    line: u64,
    ended: bool,
    /// kubectl starts its YAML with `apiVersion`, so a second one is the next output, added by `>>`.
    starts_with_first_key: bool,
    /// Bytes read since the reader's owner last finished an object and set this to zero.
    unfinished: &'a Cell<usize>,
    template_lines: Vec<u64>,
    failure: Option<Problem>,
}

impl<'a> Sections<'a> {
    pub fn new(input: Input<'a>, unfinished: &'a Cell<usize>) -> Self {
        Self {
            input,
            piece: Vec::new(),
            taken: 0,
            line: 0,
            ended: true,
            starts_with_first_key: false,
            unfinished,
            template_lines: Vec::new(),
            failure: None,
        }
    }

    /// Moves to the next section that has content, and gives the line where that starts.
    pub fn advance(&mut self) -> Result<Option<u64>, Problem> {
        let mut in_comment = false;
        loop {
            if is_separator(&self.piece) && !in_comment {
                self.piece[..SEPARATOR.len()].fill(b' ');
            }
            let content = self.piece[self.taken..].trim_ascii_start();
            in_comment |= matches!(content, [b'#' | b'%', ..]);
            if in_comment && content.trim_ascii_end().contains(&b'\r') {
                return Err(Problem::Mangled(
                    "lines end in a bare carriage return; save the file with LF or CRLF",
                ));
            }
            if !content.is_empty() && !in_comment {
                self.ended = false;
                self.starts_with_first_key = self.piece.starts_with(FIRST_KEY);
                return Ok(Some(self.line));
            }
            in_comment &= !self.piece.ends_with(b"\n");
            self.next_piece()?;
            if self.piece.is_empty() {
                return Ok(None);
            }
        }
    }

    /// Why reading failed, which a parser would only pass on in its own words.
    pub fn take_failure(&mut self) -> Option<Problem> {
        self.failure.take()
    }

    /// Whether there is a `{{` on this line or just before it.
    pub fn has_template_near(&self, line: u64) -> bool {
        self.template_lines.iter().any(|&found| (found..found + 3).contains(&line))
    }

    fn extend_piece(&mut self) -> io::Result<usize> {
        self.input.by_ref().take(LONGEST_PIECE).read_until(b'\n', &mut self.piece)
    }

    /// A log may lack its last newline, so `end` need not start a line.
    fn skip_log(&mut self, end: &[u8]) -> Result<(), Problem> {
        loop {
            if self.piece.ends_with(b"\n") {
                self.line += 1;
                self.piece.clear();
            }
            // Of a long line, only as much is kept as could be the start of `end`.
            self.piece.drain(..self.piece.len().saturating_sub(end.len()));
            if self.extend_piece()? == 0 {
                return Err(Problem::CutOffInLog);
            }
            if self.piece.trim_ascii_end().ends_with(end) {
                return Ok(());
            }
        }
    }

    fn next_piece(&mut self) -> Result<(), Problem> {
        let starts_line = self.piece.last().is_none_or(|&byte| byte == b'\n');
        self.taken = 0;
        self.line += u64::from(starts_line);
        let size = loop {
            self.piece.clear();
            let size = self.extend_piece()?;
            if starts_line && let Some(container) = self.piece.strip_prefix(LOG_START) {
                self.skip_log(&[LOG_END, container.trim_ascii_end()].concat())?;
            } else if !(starts_line && self.piece.starts_with(DUMP_END)) {
                break size;
            }
            self.line += 1;
        };
        self.count_piece()?;
        let is_next_output = self.starts_with_first_key && self.piece.starts_with(FIRST_KEY);
        self.ended |= size == 0 || starts_line && (is_separator(&self.piece) || is_next_output);
        if self.template_lines.len() < MOST_TEMPLATE_LINES
            && memmem::find(&self.piece, TEMPLATE).is_some()
        {
            self.template_lines.push(self.line);
        }
        Ok(())
    }

    /// Makes the piece as many whole lines as are at hand and not notable, or else the next line.
    fn next_lines(&mut self) -> Result<(), Problem> {
        let buffered = self.input.fill_buf()?;
        let starts_notable = NOTABLE_STARTS.iter().any(|it| buffered.starts_with(it));
        if starts_notable || !self.piece.ends_with(b"\n") {
            return self.next_piece();
        }
        let plain = NOTABLE.find(buffered).map_or(buffered, |it| &buffered[..=it.start()]);
        let Some(last) = memchr::memrchr(b'\n', plain) else { return self.next_piece() };
        plain[..=last].clone_into(&mut self.piece);
        self.input.consume(self.piece.len());
        self.taken = 0;
        self.line += memchr::memchr_iter(b'\n', &self.piece).count() as u64;
        self.count_piece()
    }

    fn count_piece(&self) -> Result<(), Problem> {
        self.unfinished.set(self.unfinished.get() + self.piece.len());
        if self.unfinished.get() > LARGEST_OBJECT {
            return Err(Problem::TooLarge("an object", LARGEST_OBJECT));
        }
        Ok(())
    }
}

impl BufRead for Sections<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken == self.piece.len()
            && !self.ended
            && let Err(problem) = self.next_lines()
        {
            self.failure = Some(problem);
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(if self.ended { &[] } else { &self.piece[self.taken..] })
    }

    fn consume(&mut self, count: usize) {
        self.taken += count;
    }
}

impl Read for Sections<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

fn is_separator(line: &[u8]) -> bool {
    line.strip_prefix(SEPARATOR)
        .is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}
