//! Decodes JSON lists an item at a time, from the API server and from files.
//!
//! It walks the brackets itself and hands each value to serde_json as a slice, which is several times
//! faster than serde_json's own reader. Memory follows the largest item, not the list.

mod compact;
mod size;

use std::{io::Read, mem};

use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Deserializer, de::StrRead, value::RawValue};

pub use self::size::{TooManyValues, limit_values, may_have_too_many_values};

/// A value that a batch cuts in two is decoded twice, so a batch holds many.
const BATCH: usize = 512 << 10;

pub trait Input {
    type Error;
    /// Appends some bytes, or says that there are no more.
    async fn read_into(&mut self, bytes: &mut Vec<u8>) -> Result<bool, Self::Error>;
}

impl Input for &mut dyn Read {
    type Error = std::io::Error;

    async fn read_into(&mut self, bytes: &mut Vec<u8>) -> std::io::Result<bool> {
        Ok(self.take(1 << 16).read_to_end(bytes)? > 0)
    }
}

#[derive(Debug)]
pub enum Error<E> {
    Input(E),
    /// The value that starts here is larger than the limit.
    TooLarge {
        line: u64,
        column: u64,
        limit: usize,
    },
    /// `is_cut` if the input ends in the middle of a value.
    Syntax {
        line: u64,
        column: u64,
        cause: String,
        is_cut: bool,
    },
}

pub struct Decoder<I: Input> {
    input: I,
    largest_value: usize,
    text: String,
    /// How much of `text` has been decoded.
    done: usize,
    /// The line where `text` starts, and how many bytes of that line came before.
    start: (u64, u64),
    /// What follows `text` and is not UTF-8, or not yet.
    tail: Vec<u8>,
    /// How the input ended. A failure waits here until what came before it has been decoded.
    end: Option<Result<(), I::Error>>,
    is_after_bracket: bool,
}

impl<I: Input> Decoder<I> {
    pub fn new(input: I, largest_value: usize) -> Self {
        let (text, tail) = Default::default();
        Self {
            input,
            largest_value,
            text,
            done: 0,
            start: (1, 0),
            tail,
            end: None,
            is_after_bracket: false,
        }
    }

    /// The next byte that is not white space, or `None` at the end.
    pub async fn peek(&mut self) -> Result<Option<u8>, Error<I::Error>> {
        loop {
            let rest = self.text.as_bytes()[self.done..].trim_ascii_start();
            self.done = self.text.len() - rest.len();
            let next = rest.first().copied();
            if next.is_some() || !self.refill().await? {
                return Ok(next);
            }
        }
    }

    /// Passes over a bracket, a comma or a colon.
    pub async fn expect(&mut self, sign: u8) -> Result<(), Error<I::Error>> {
        let next = self.peek().await?;
        if next != Some(sign) {
            let cause =
                next.map_or("it ends early".into(), |_| format!("expected `{}`", char::from(sign)));
            return Err(self.error_at(1, 1, cause, next.is_none()));
        }
        self.done += 1;
        self.is_after_bracket = matches!(sign, b'[' | b'{');
        Ok(())
    }

    /// Whether the array or object goes on. If not, its `closing` bracket is passed over.
    pub async fn has_next(&mut self, closing: u8) -> Result<bool, Error<I::Error>> {
        if self.peek().await? == Some(closing) {
            return self.expect(closing).await.map(|()| false);
        }
        if !mem::take(&mut self.is_after_bracket) {
            self.expect(b',').await?;
        }
        Ok(true)
    }

    /// The next key of an object, or `None` after the last.
    pub async fn key(&mut self) -> Result<Option<String>, Error<I::Error>> {
        if !self.has_next(b'}').await? {
            return Ok(None);
        }
        let key = self.next().await?;
        self.expect(b':').await.map(|()| Some(key))
    }

    /// Enters an array. Go writes an empty one as `null`, which is passed over and gives `false`.
    pub async fn enter_array(&mut self) -> Result<bool, Error<I::Error>> {
        match self.peek().await? {
            Some(b'n') => self.next().await.map(|()| false),
            _ => self.expect(b'[').await.map(|()| true),
        }
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Error<I::Error>> {
        self.value(|text| leading(text)).await
    }

    /// The next value as text, without white space.
    pub async fn next_text(&mut self) -> Result<String, Error<I::Error>> {
        let as_written = |text: &str| {
            leading::<&RawValue>(text).map(|(raw, length)| (raw.get().to_owned(), length))
        };
        self.value(|text| compact::compact(text).map_or_else(|| as_written(text), Ok)).await
    }

    /// `parse` decodes the value that its text starts with, and says how long that was.
    pub async fn value<T>(
        &mut self,
        parse: impl Fn(&str) -> serde_json::Result<(T, usize)>,
    ) -> Result<T, Error<I::Error>> {
        loop {
            let rest = &self.text[self.done..];
            let outcome = parse(rest);
            // A number that ends with the text may go on, and one such as `1.` may not be wrong.
            let may_go_on = match &outcome {
                Ok((_, length)) => *length == rest.len(),
                Err(error) => error.is_eof() || rest.ends_with(['-', '+', '.', 'e', 'E']),
            };
            if !(may_go_on && self.refill().await?) {
                let (value, length) = outcome.map_err(|it| {
                    self.error_at(it.line() as u64, it.column() as u64, cause(&it), may_go_on)
                })?;
                self.done += length;
                return Ok(value);
            }
        }
    }

    /// Drops what has been decoded and reads on. `false` if there is nothing more.
    async fn refill(&mut self) -> Result<bool, Error<I::Error>> {
        let left = self.text.len() - self.done;
        if self.tail.len() >= size_of::<char>() || self.end.is_some() {
            return match self.end.replace(Ok(())) {
                Some(Err(error)) => Err(Error::Input(error)),
                _ if self.tail.is_empty() => Ok(false),
                _ => {
                    self.done = self.text.len();
                    Err(self.error_at(
                        1,
                        1,
                        "it is not UTF-8".into(),
                        self.tail.len() < size_of::<char>(),
                    ))
                }
            };
        }
        if left > self.largest_value {
            let (line, column) = self.position();
            return Err(Error::TooLarge { line, column: column + 1, limit: self.largest_value });
        }
        self.start = self.position();
        let mut bytes = mem::take(&mut self.text).into_bytes();
        bytes.drain(..mem::take(&mut self.done));
        bytes.append(&mut self.tail);
        // Doubling keeps the repeated attempts at one large value linear.
        let enough = (2 * left).min(self.largest_value).max(left + BATCH);
        while bytes.len() < enough && self.end.is_none() {
            match self.input.read_into(&mut bytes).await {
                Ok(true) => {}
                end => self.end = Some(end.map(drop)),
            }
        }
        self.text = String::from_utf8(bytes).unwrap_or_else(|error| {
            let (valid, tail) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            self.tail = tail.to_vec();
            String::from_utf8_lossy(valid).into_owned()
        });
        Ok(true)
    }

    fn position(&self) -> (u64, u64) {
        let done = &self.text.as_bytes()[..self.done];
        let lines = memchr::memchr_iter(b'\n', done).count() as u64;
        let column = memchr::memrchr(b'\n', done)
            .map_or(self.start.1 + done.len() as u64, |end| (done.len() - end - 1) as u64);
        (self.start.0 + lines, column)
    }

    /// `line` and `column` count from the first byte that has not been decoded.
    fn error_at(&self, line: u64, column: u64, cause: String, is_cut: bool) -> Error<I::Error> {
        let (own_line, own_column) = self.position();
        let column = if line > 1 { column } else { own_column + column };
        Error::Syntax { line: own_line + line.max(1) - 1, column, cause, is_cut }
    }
}

/// The value that `text` starts with, and its length.
pub fn leading<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<(T, usize)> {
    let mut reader = Deserializer::from_str(text);
    Ok((T::deserialize(&mut reader)?, consumed(reader)))
}

pub fn consumed(reader: Deserializer<StrRead<'_>>) -> usize {
    reader.into_iter::<IgnoredAny>().byte_offset()
}

/// An error without its position, which counts from the start of a fragment and would mislead.
pub fn cause(error: &serde_json::Error) -> String {
    let (text, position) =
        (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    text.strip_suffix(&position).unwrap_or(&text).to_owned()
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use serde_json::{Value, json};

    use super::*;

    /// The fields of an object, with the array under `items` taken apart.
    fn read(mut bytes: &[u8]) -> Result<Vec<Value>, (u64, u64, bool)> {
        let (mut json, mut found) =
            (Decoder::new(&mut bytes as &mut dyn Read, 4 * BATCH), Vec::new());
        let outcome = block_on(async {
            json.expect(b'{').await?;
            while let Some(key) = json.key().await? {
                if key != "items" {
                    found.push(json.next().await?);
                } else if json.enter_array().await? {
                    while json.has_next(b']').await? {
                        found.push(json.next().await?);
                    }
                }
            }
            Ok(found)
        });
        outcome.map_err(|error| match error {
            Error::Syntax { line, column, is_cut, .. } => (line, column, is_cut),
            Error::TooLarge { line, column, .. } => (line, column, false),
            Error::Input(error) => panic!("{error}"),
        })
    }

    const LIST: &str =
        r#"{"count": 12345, "items" : [{"é}]\"": [1.5e3, null]} , [] ], "items": null}"#;

    #[test]
    fn a_batch_may_end_at_any_byte() {
        for cut in 0..LIST.len() {
            let found = read((" ".repeat(BATCH - cut) + LIST).as_bytes());
            assert_eq!(found, Ok(vec![json!(12345), json!({"é}]\"": [1500.0, null]}), json!([])]));
        }
    }

    #[test]
    fn a_list_that_ends_early_is_never_taken_for_whole() {
        for cut in 0..LIST.len() {
            assert!(matches!(read(&LIST.as_bytes()[..cut]), Err((_, _, true))), "at {cut}");
        }
    }

    #[test]
    fn a_fault_is_placed_in_the_whole_input() {
        let long = format!("\"{}\"", "x".repeat(5 * BATCH));
        for (items, line, column) in [
            (&b"1 2"[..], 0, 14),
            (b"1,]", 0, 14),
            (b"{\n \"a\" 1}", 1, 6),
            (b"\"\xff\"    ", 0, 13),
            (long.as_bytes(), 0, 12),
        ] {
            let text = [&b"\n".repeat(BATCH - 12), &b"{\"items\": ["[..], items, b"]}"].concat();
            assert_eq!(read(&text), Err((BATCH as u64 - 11 + line, column, false)));
        }
    }
}
