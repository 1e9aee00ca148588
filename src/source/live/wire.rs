//! Decodes lists and watches piece by piece, so memory follows the store and not the response.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Deserializer, de::StrRead, value::RawValue};

use super::error::{Fault, Status};
use crate::model::{Key, Kind, Object, Text};

/// etcd holds no object above 1.5 MiB by default.
pub(super) const LARGEST_OBJECT: usize = 32 << 20;

/// An object that does not fit the model. It costs only itself.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Undecodable {
    pub key: Key,
    pub cause: String,
}

pub(super) type Item = Result<Object, Undecodable>;

/// The metadata that paging and watching need, of a list or of an object.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Position {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub next_page: String,
    namespace: Text,
    name: Text,
}

impl Position {
    fn of(object: &RawValue) -> Self {
        #[derive(Deserialize)]
        struct Identified {
            metadata: Position,
        }
        serde_json::from_str(object.get()).map(|it: Identified| it.metadata).unwrap_or_default()
    }

    fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    Fields,
    Items,
    End,
}

/// One page of a list. The bytes that it holds always start between two values.
pub(super) struct Page {
    kind: Kind,
    place: Place,
    unread: Vec<u8>,
    position: Option<Position>,
}

impl Page {
    /// An object that a batch cuts in two is decoded twice, so a batch holds many.
    const BATCH: usize = 512 << 10;

    pub fn new(kind: Kind) -> Self {
        Self { kind, place: Place::Start, unread: Vec::new(), position: None }
    }

    /// The objects that are ready once these bytes have come.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Item>, Fault> {
        let batches = self.unread.len() / Self::BATCH;
        self.unread.extend_from_slice(bytes);
        if self.unread.len() / Self::BATCH > batches { self.drain() } else { Ok(Vec::new()) }
    }

    pub fn finish(mut self) -> Result<(Vec<Item>, Position), Fault> {
        let items = self.drain()?;
        match (self.place, self.position) {
            (Place::End, Some(position)) => Ok((items, position)),
            (Place::End, None) => Err(Fault::Garbled("a list has no metadata".to_owned())),
            _ => Err(Fault::Broken("the list ends in the middle".to_owned())),
        }
    }

    fn drain(&mut self) -> Result<Vec<Item>, Fault> {
        let mut unread = std::mem::take(&mut self.unread);
        let text = match str::from_utf8(&unread) {
            Err(cut) if cut.error_len().is_none() => str::from_utf8(&unread[..cut.valid_up_to()]),
            whole => whole,
        };
        let text = text.map_err(|_| Fault::Garbled("it is not UTF-8".to_owned()))?;
        let (mut rest, mut items) = (text, Vec::new());
        while !rest.is_empty() {
            match self.step(rest, &mut items) {
                Ok(after) => rest = after,
                Err(error) if is_cut(&error, rest) && rest.len() <= LARGEST_OBJECT => break,
                Err(error) => return Err(Fault::Garbled(without_place(&error))),
            }
        }
        unread.drain(..text.len() - rest.len());
        self.unread = unread;
        Ok(items)
    }

    /// Reads one sign, field or item, and gives what follows it.
    fn step<'a>(&mut self, input: &'a str, items: &mut Vec<Item>) -> serde_json::Result<&'a str> {
        let mut chars = input.chars();
        let (sign, rest) = (chars.next().unwrap_or(' '), chars.as_str());
        let (place, rest) = match (self.place, sign) {
            (place, ' ' | '\n' | '\r' | '\t' | ',') => (place, rest),
            (Place::Start, '{') | (Place::Items, ']') => (Place::Fields, rest),
            (Place::Fields, '}') => (Place::End, rest),
            (Place::Fields, _) => self.field(input)?,
            (Place::Items, _) => {
                let (item, rest) = decode(self.kind, input)?;
                items.push(item);
                (Place::Items, rest)
            }
            (Place::Start | Place::End, _) => {
                return Err(serde::de::Error::custom("expected a JSON list"));
            }
        };
        self.place = place;
        Ok(rest)
    }

    fn field<'a>(&mut self, input: &'a str) -> serde_json::Result<(Place, &'a str)> {
        let (name, rest) = leading::<String>(input)?;
        let value = rest.trim_start().trim_start_matches(':').trim_start();
        match (name.as_str(), value.strip_prefix('[')) {
            ("items", Some(rest)) => Ok((Place::Items, rest)),
            ("metadata", _) => {
                let (position, rest) = leading(value)?;
                self.position = Some(position);
                Ok((Place::Fields, rest))
            }
            _ => Ok((Place::Fields, leading::<IgnoredAny>(value)?.1)),
        }
    }
}

/// The value that `input` starts with, and what follows it.
fn leading<'a, T: Deserialize<'a>>(input: &'a str) -> serde_json::Result<(T, &'a str)> {
    let mut reader = Deserializer::from_str(input);
    Ok((T::deserialize(&mut reader)?, unread(input, reader)))
}

/// Like [`leading`]. It fails only if the JSON itself is cut or broken.
fn decode(kind: Kind, input: &str) -> serde_json::Result<(Item, &str)> {
    let mut reader = Deserializer::from_str(input);
    match Object::decode(kind, &mut reader) {
        Ok(mut object) => {
            let rest = unread(input, reader);
            object.hash_template(&input[..input.len() - rest.len()]);
            Ok((Ok(object), rest))
        }
        Err(error) if error.is_eof() => Err(error),
        Err(error) => {
            let (raw, rest) = leading::<&RawValue>(input)?;
            Ok((
                Err(Undecodable { key: Position::of(raw).key(), cause: without_place(&error) }),
                rest,
            ))
        }
    }
}

fn unread<'a>(input: &'a str, reader: Deserializer<StrRead<'a>>) -> &'a str {
    input.get(reader.into_iter::<IgnoredAny>().byte_offset()..).unwrap_or_default()
}

/// serde_json takes a skipped number that ends with the input, such as `1.`, for a wrong one.
fn is_cut(error: &serde_json::Error, input: &str) -> bool {
    error.is_eof() || input.ends_with(['-', '+', '.', 'e', 'E'])
}

/// A line and column within a response help no one.
fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause).to_owned()
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Notice {
    Put(Item),
    Delete(Key),
    Bookmark,
}

/// One line of a watch, with the version that it brings the kind to.
pub(super) fn notice(kind: Kind, line: &[u8]) -> Result<(Notice, String), Fault> {
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(rename = "type")]
        verb: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let garbled = |error| Fault::Garbled(without_place(&error));
    let Line { verb, object } = serde_json::from_slice(line).map_err(garbled)?;
    let position = Position::of(object);
    let notice = match verb {
        "ADDED" | "MODIFIED" => Notice::Put(decode(kind, object.get()).map_err(garbled)?.0),
        "DELETED" => Notice::Delete(position.key()),
        "ERROR" => {
            let status: Status = serde_json::from_str(object.get()).map_err(garbled)?;
            return Err(status.fault(None));
        }
        _ => Notice::Bookmark,
    };
    Ok((notice, position.resource_version))
}

#[cfg(fuzzing)]
pub fn decode_every_way(kind: Kind, body: &[u8]) {
    drop(notice(kind, body));
    let (mut page, (first, second)) = (Page::new(kind), body.split_at(body.len() / 2));
    if page.push(first).and_then(|_| page.drain()).and_then(|_| page.push(second)).is_ok() {
        drop(page.finish());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = r#"{"kind": "NodeList", "items" : [
        {"metadata": {"name": "é}]\"", "future": [1.5e3, null]}, "spec": {"unschedulable": true}},
        {"metadata": {"name": "bad"}, "spec": {"taints": 12345}} , {"metadata": {"name": "c"}}
        ], "metadata": {"resourceVersion": "7", "continue": "next"}}
    "#;

    #[test]
    fn a_list_cut_at_any_byte_decodes_the_same() {
        for cut in 0..LIST.len() {
            let (mut page, (head, tail)) = (Page::new(Kind::Node), LIST.as_bytes().split_at(cut));
            page.push(head).unwrap();
            let mut items = page.drain().unwrap();
            page.push(tail).unwrap();
            let (rest, position) = page.finish().unwrap();
            items.extend(rest);
            let names: Vec<_> = items
                .iter()
                .map(|item| {
                    item.as_ref().map(|it| it.key().to_string()).map_err(|it| it.key.to_string())
                })
                .collect();
            assert_eq!(names, [Ok("é}]\"".into()), Err("bad".into()), Ok("c".into())], "at {cut}");
            assert_eq!((&*position.resource_version, &*position.next_page), ("7", "next"));
        }
    }

    #[test]
    fn a_list_that_ends_early_is_never_taken_for_whole() {
        for cut in 0..LIST.trim_end().len() {
            let mut page = Page::new(Kind::Node);
            page.push(&LIST.as_bytes()[..cut]).unwrap();
            assert!(matches!(page.finish(), Err(Fault::Broken(_))), "at {cut}");
        }
    }

    #[test]
    fn null_items_are_none_and_other_text_is_refused() {
        let read = |text: &str| {
            let mut page = Page::new(Kind::Pod);
            page.push(text.as_bytes()).and_then(|_| page.finish()).map(|(items, _)| items.len())
        };
        assert_eq!(read(r#"{"metadata": {}, "items": null}"#), Ok(0));
        assert_eq!(read("<html>"), Err(Fault::Garbled("expected a JSON list".into())));
        assert_eq!(read("{}"), Err(Fault::Garbled("a list has no metadata".into())));
    }
}
