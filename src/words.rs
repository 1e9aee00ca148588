//! Small pieces of English that every layer's sentences share.

use std::{borrow::Cow, fmt::Display};

use itertools::Itertools;
use jiff::SignedDuration;

/// `1 node`, `3 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `18,506`.
pub fn thousands(number: i64) -> String {
    let mut text = number.to_string();
    for place in (1..number.unsigned_abs().to_string().len()).rev().skip(2).step_by(3) {
        text.insert(place + usize::from(number < 0), ',');
    }
    text
}

/// `a`, `a and b`, `a, b and c`, `a, b, c and 4 more`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown = items.by_ref().take(most).map(|item| item.to_string()).collect_vec();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// The candidate that `wanted` could be a misspelling of.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const SIMILAR: f64 = 0.6;
    let wanted = wanted.to_lowercase();
    let last_part = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    let similarity = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // The distance takes the product of the lengths, and these cannot be similar.
        let is_far_longer = wanted.len() > 2 * size_of::<char>() * candidate.len();
        let whole = match is_far_longer {
            true => 0.0,
            false => strsim::normalized_damerau_levenshtein(&wanted, &candidate),
        };
        if last_part(&wanted) == last_part(&candidate) { whole.max(0.9) } else { whole }
    };
    let scored = candidates
        .into_iter()
        .map(|it| (similarity(it), it))
        .filter(|(score, _)| *score >= SIMILAR);
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, candidate)| candidate)
}

/// The names that `typed` stands for: itself if it is among them, else all that a screen could
/// shorten to it, by dropping a domain or by putting `…` (`~` in ASCII) for a part.
pub fn expand<'a>(typed: &str, names: impl Iterator<Item = &'a str> + Clone) -> Vec<&'a str> {
    if let Some(exact) = names.clone().find(|name| *name == typed) {
        return vec![exact];
    }
    let is_meant = |name: &&str| {
        let host = name.split('.').next().unwrap_or(name);
        match typed.split_once(['…', '~']) {
            Some((head, tail)) => [name, host]
                .iter()
                .any(|it| it.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail))),
            None => host == typed,
        }
    };
    names.filter(is_meant).sorted().dedup().collect()
}

/// Whether two names differ only by case, punctuation or one slip in a word. `1a` is no slip for
/// `1b`, nor `amd64` for `arm64`.
pub fn is_misspelling(a: &str, b: &str) -> bool {
    let words = |name: &str| -> Vec<String> {
        name.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect()
    };
    let is_slip = |(a, b): (&String, &String)| {
        let is_word =
            a.len().max(b.len()) >= 4 && a.chars().chain(b.chars()).all(char::is_alphabetic);
        a == b || is_word && strsim::damerau_levenshtein(a, b) == 1
    };
    let (a, b) = (words(a), words(b));
    a.concat() == b.concat() || a.len() == b.len() && a.iter().zip(&b).all(is_slip)
}

/// Whether a terminal would act on the character: a control, or a change of text direction.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that a terminal would act on, so text from the cluster stays text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// One argument for a POSIX shell. shlex alone would quote `=` and `,`, which are plain there.
pub fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=,./_-:".contains(c);
    let word = printable(word);
    match shlex::try_quote(&word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted.into_owned(),
        _ => word.to_string(),
    }
}

/// The likely cause, for YAML or JSON that has already failed.
pub fn damage_from_pasting(head: &str) -> Option<&'static str> {
    if head.starts_with("```") {
        Some("this starts with a Markdown fence; remove the ``` lines")
    } else if head.trim_start().starts_with("//") {
        Some("this starts with a // comment, which neither JSON nor YAML has")
    } else if head.contains(":\u{a0}") || head.contains("\n\u{a0}") {
        Some(
            "this has no-break spaces (U+00A0), as text from a web page does; replace them with plain ones",
        )
    } else {
        None
    }
}

/// A Go duration such as `1m30s`. jiff reads more spellings than Go, so the units are checked first.
pub fn parse_go_duration(text: &str) -> Option<SignedDuration> {
    let mut units = text.split(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    let is_go = units.all(|unit| matches!(unit, "" | "ns" | "us" | "µs" | "ms" | "s" | "m" | "h"));
    if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok().filter(|_| is_go) }
}

/// A span of time as kubectl shows an age.
pub fn age(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_as_english() {
        assert_eq!(list(["a"], 3), "a");
        assert_eq!(list(["a", "b", "c"], 3), "a, b and c");
        assert_eq!(list(1..=6, 2), "1, 2 and 4 more");
    }

    #[test]
    fn only_a_similar_name_is_suggested() {
        assert_eq!(nearest("disktpye", ["disktype", "zone"]), Some("disktype"));
        assert_eq!(
            nearest("zone", ["topology.kubernetes.io/zone"]),
            Some("topology.kubernetes.io/zone")
        );
        assert_eq!(nearest("gpu", ["disktype", "zone"]), None);
    }

    #[test]
    fn a_shortened_name_stands_for_the_names_that_it_fits() {
        let names = ["ip-10-0-1-7.ec2.internal", "ip-10-0-1-70.ec2.internal", "web", "web.example"];
        let meant = |typed| expand(typed, names.into_iter());
        assert_eq!(meant("ip-10-0-1-7"), [names[0]]);
        assert_eq!(meant("…1-70"), [names[1]]);
        assert_eq!(meant("ip-1~1-7"), [names[0]]);
        assert_eq!(meant("ip-10…"), names[..2]);
        assert_eq!(meant("web"), ["web"]);
        assert_eq!(meant("ip-10-0-1"), [""; 0]);
    }

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}é"), r"a\u{1b}[2J\n\u{9b}é");
    }
}
