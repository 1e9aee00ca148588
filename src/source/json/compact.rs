//! Finds the end of a JSON value and drops its white space, in one pass.
//!
//! Two thirds of what kubectl writes is indentation, which serde_json reads a byte at a time on each
//! of its passes. This accepts only valid JSON, and leaves it to serde_json to say what is wrong.

use serde::de::IgnoredAny;

/// serde_json decodes nothing deeper.
const DEEPEST: usize = 128;
/// Room for a usual pod.
const USUAL_SIZE: usize = 4096;
/// A word with this byte in each place is `ONES * byte`.
const ONES: u64 = u64::MAX / 0xff;

/// The object or array that `text` starts with, and its length there. `None` if it is anything
/// else, cut off or invalid.
pub fn compact(text: &str) -> Option<(String, usize)> {
    let mut scan = Scan { text, at: 0, copied: 0, out: String::with_capacity(USUAL_SIZE) };
    scan.peek().filter(|first| matches!(first, b'{' | b'['))?;
    scan.value(0)?;
    scan.out.push_str(&text[scan.copied..scan.at]);
    scan.out.shrink_to_fit();
    Some((scan.out, scan.at))
}

struct Scan<'a> {
    text: &'a str,
    at: usize,
    /// How much of `text` has gone to `out`, or has been dropped.
    copied: usize,
    out: String,
}

impl<'a> Scan<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        match *self.rest().first()? {
            ..=b' ' => self.drop_space(),
            byte => Some(byte),
        }
    }

    #[inline(never)]
    fn drop_space(&mut self) -> Option<u8> {
        self.out.push_str(&self.text[self.copied..self.at]);
        let mut rest = self.rest();
        while let [b' ' | b'\n' | b'\r' | b'\t', following @ ..] = rest {
            rest = from_first(following, |word| word ^ (ONES * u64::from(b' ')));
        }
        self.at = self.text.len() - rest.len();
        self.copied = self.at;
        rest.first().copied()
    }

    #[inline]
    fn take(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        let closing = match self.take()? {
            b'"' => return self.rest_of_string(),
            b'{' if depth < DEEPEST => b'}',
            b'[' if depth < DEEPEST => b']',
            _ => return self.rest_of_word(),
        };
        if self.peek()? == closing {
            return self.take().map(drop);
        }
        loop {
            if closing == b'}' {
                self.take().filter(|&it| it == b'"')?;
                self.rest_of_string()?;
                self.take().filter(|&it| it == b':')?;
            }
            self.value(depth + 1)?;
            match self.take()? {
                b',' => {}
                other => return (other == closing).then_some(()),
            }
        }
    }

    #[inline]
    fn rest_of_string(&mut self) -> Option<()> {
        // Exact for the first such byte of a word, which is the only one that is used.
        let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let marks = |it| (equal(it, b'"') | equal(it, b'\\') | below(it, b' ')) & (ONES << 7);
        let mut rest = self.rest();
        loop {
            rest = match from_first(rest, marks) {
                [b'"', following @ ..] => {
                    self.at = self.text.len() - following.len();
                    return Some(());
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => {
                    rest
                }
                [] | [b'\\' | ..b' ', ..] => return None,
                [_, rest @ ..] => rest,
            };
        }
    }

    /// A number, `true`, `false` or `null`.
    fn rest_of_word(&mut self) -> Option<()> {
        let start = self.at - 1;
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        self.at += self.rest().iter().position(|byte| !is_part(byte))?;
        match &self.text.as_bytes()[start..self.at] {
            b"true" | b"false" | b"null" | b"0" => Some(()),
            [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => Some(()),
            word => serde_json::from_slice::<IgnoredAny>(word).ok().map(drop),
        }
    }
}

/// What is left from the first byte in which `marks` sets a bit, found eight bytes at a time. It may
/// start earlier within the last eight.
#[inline]
fn from_first(mut bytes: &[u8], marks: impl Fn(u64) -> u64) -> &[u8] {
    while let Some((&word, following)) = bytes.split_first_chunk() {
        match marks(u64::from_le_bytes(word)) {
            0 => bytes = following,
            found => return &bytes[found.trailing_zeros() as usize / 8..],
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json, value::RawValue};

    use super::*;
    use crate::source::json::leading;

    #[test]
    fn it_accepts_what_serde_json_does_and_keeps_the_value() {
        let sample = json!({"a b": ["é \"x\" \\", "\u{1}\n", -1.5e3, 10, 0, true, null, {}, [[]]],
            "a long key with spaces": {"b": false, "c": "a text of more than eight bytes"}});
        let slips = [
            " ", "\n", "\t", "\r", "\u{c}", "\"", "\\", "\\u12", ",", ":", "{", "}", "[", "]", "0",
            "-", ".", "e", "é", "x", "\0", "",
        ];
        let (mut chance, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..20_000 {
            let mut text = if round % 2 == 0 { format!("{sample:#}") } else { sample.to_string() };
            for _ in 0..chance.usize(0..3) {
                let from = text.floor_char_boundary(chance.usize(1..text.len()));
                let to = text.floor_char_boundary(from + chance.usize(0..2));
                text.replace_range(from..to, slips[chance.usize(..slips.len())]);
            }
            let (own, peer) = (compact(&text), leading::<&RawValue>(&text).ok());
            assert_eq!(own.as_ref().map(|it| it.1), peer.map(|it| it.1), "{text}");
            if let Some(((own, _), (peer, _))) = own.zip(peer) {
                let value = |json: &str| serde_json::from_str::<Value>(json).ok();
                assert_eq!(value(&own), value(peer.get()), "{text}");
                accepted += 1;
            }
        }
        assert!((8000..16_000).contains(&accepted), "{accepted}");
        assert_eq!(compact(&format!(" {sample:#} 1")).unwrap().0, sample.to_string());
    }
}
