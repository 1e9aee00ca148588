//! The names and strings inside a device selector.

use super::pseudonyms::Pseudonyms;

/// Words of the language, and the fields of `device`.
const RESERVED: &[&str] = &[
    "device",
    "driver",
    "attributes",
    "capacity",
    "allowMultipleAllocations",
    "cel",
    "optional",
    "sets",
    "in",
    "true",
    "false",
    "null",
    "int",
    "uint",
    "double",
    "bool",
    "string",
];
/// Their strings are numbers.
const PARSERS: [&str; 4] = ["quantity", "isQuantity", "semver", "isSemver"];
/// These look inside a string, so it cannot be replaced.
const INSPECTORS: &[&str] = &[
    "charAt",
    "contains",
    "endsWith",
    "find",
    "findAll",
    "indexOf",
    "lastIndexOf",
    "lowerAscii",
    "matches",
    "replace",
    "size",
    "split",
    "startsWith",
    "substring",
    "trim",
    "upperAscii",
    "int",
    "double",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    /// A variable, a field or an attribute.
    Name(&'a str),
    Function(&'a str),
    /// In `[...]`, where it names a domain or an attribute.
    Index(&'a str),
    /// A string with its quotes.
    Literal(&'a str),
    /// A quantity or a version with its quotes, a number, or punctuation.
    Plain(&'a str),
    Comment,
}

/// The attributes whose values the expression may look inside, with `driver` for the driver's name.
pub fn inspected(expression: &str) -> Vec<&str> {
    let tokens = tokens(expression);
    let names = tokens.iter().filter_map(|token| match *token {
        Token::Name(name) => Some(name),
        Token::Index(quoted) => Some(unquoted(quoted)),
        _ => None,
    });
    if inspects(&tokens) { names.collect() } else { Vec::new() }
}

pub fn rewrite(expression: &str, names: &mut Pseudonyms) -> String {
    let tokens = tokens(expression);
    let inspects = inspects(&tokens);
    let rewritten = tokens.into_iter().map(|token| match token {
        Token::Name(name) if !RESERVED.contains(&name) => names.key(name),
        Token::Literal(quoted) if inspects => {
            names.keep(unquoted(quoted));
            quoted.to_owned()
        }
        Token::Index(quoted) | Token::Literal(quoted) => {
            format!("{:?}", names.key(unquoted(quoted)))
        }
        Token::Name(text) | Token::Function(text) | Token::Plain(text) => text.to_owned(),
        Token::Comment => String::new(),
    });
    rewritten.collect()
}

/// Also true for a parser that is given an attribute rather than a literal.
fn inspects(tokens: &[Token<'_>]) -> bool {
    tokens.windows(3).any(|tokens| match *tokens {
        [Token::Function(name), _, Token::Name(_)] if PARSERS.contains(&name) => true,
        [Token::Function(name), ..] => INSPECTORS.contains(&name),
        _ => false,
    })
}

fn unquoted(quoted: &str) -> &str {
    quoted.trim_start_matches(['r', 'R']).trim_matches(['"', '\''])
}

fn tokens(expression: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut parser) = (Vec::new(), 0, "");
    while let Some(first) = expression[start..].chars().next() {
        let (before, rest) = expression.split_at(start);
        let word =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let string = string_length(rest);
        let length = match string {
            Some(length) => length,
            None if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            None => word.max(first.len_utf8()),
        };
        let (text, after) = rest.split_at(length);
        tokens.push(match string {
            Some(_) if PARSERS.contains(&parser) && before.trim_end().ends_with('(') => {
                Token::Plain(text)
            }
            Some(_) if is_index(before) => Token::Index(text),
            Some(_) => Token::Literal(text),
            None if text.starts_with("//") => Token::Comment,
            None if word == 0 || first.is_ascii_digit() => Token::Plain(text),
            None if after.trim_start().starts_with('(') => {
                parser = text;
                Token::Function(text)
            }
            None => Token::Name(text),
        });
        start += length;
    }
    tokens
}

/// Whether a string that follows this is an index, and not the first of a list.
fn is_index(before: &str) -> bool {
    let operand = before.trim_end().trim_end_matches('?').strip_suffix('[').map(str::trim_end);
    operand.is_some_and(|it| {
        it.ends_with(|c: char| c.is_ascii_alphanumeric() || "_])".contains(c))
            && !it.ends_with(" in")
    })
}

/// Of the string that `text` starts with. One that never ends takes the rest.
fn string_length(text: &str) -> Option<usize> {
    let body = text.strip_prefix(['r', 'R']).unwrap_or(text);
    let is_raw = body.len() < text.len();
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| body.starts_with(quote))?;
    let opening = text.len() - body.len() + quote.len();
    let mut is_escaped = false;
    let end = text[opening..].char_indices().find(|&(index, c)| {
        let closes = !is_escaped && text[opening + index..].starts_with(quote);
        is_escaped = !is_raw && !is_escaped && c == '\\';
        closes
    });
    Some(end.map_or(text.len(), |(index, _)| opening + index + quote.len()))
}
