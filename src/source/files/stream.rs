//! Takes text apart into objects, and holds one of them at a time.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufRead, BufReader, Cursor, Read, Seek},
};

use futures::FutureExt;
use serde::{
    Deserializer,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{
    Document, FileError, Place, Problem,
    head::{is_json, output_for_people},
    input::Input,
    limits::LARGEST_OBJECT,
    root::{List, Root},
    sections::Sections,
    yaml,
};
use crate::{
    model::Kind,
    source::json::{self, Decoder},
};

/// Enough of a section to tell what it is.
const HEAD: u64 = 1024;
/// A YAML document up to this size is read in one piece.
const SHORT: u64 = 1 << 18;
const DEEPEST_LIST: usize = 4;

/// The key of the scheduler's config in kube-scheduler-simulator's export.
const EXPORTED_CONFIG: &str = "schedulerConfig";
pub const CONFIG_KIND: &str = "KubeSchedulerConfiguration";

#[expect(clippy::large_enum_variant, reason = "nearly every value is an object")]
pub enum Found {
    Object(Document),
    /// The end of a list, with the kind of its items if it says. An empty list shows that there are none.
    List(Option<Kind>),
}

pub type Sink<'a> = &'a mut dyn FnMut(Found) -> Result<(), FileError>;

/// Gives `sink` every object in the text, in order.
pub fn read(name: &str, text: Input<'_>, sink: Sink<'_>) -> Result<(), FileError> {
    let (file, unfinished) = (Place::file(name), Cell::new(0));
    let mut sections = Sections::new(text, &unfinished);
    while let Some(line) = sections.advance().map_err(|problem| file.error(problem))? {
        let mut walk = Walk {
            sink: &mut *sink,
            unfinished: &unfinished,
            start: file.at_line(line),
            lines_before: line - 1,
            depth: 0,
            stopped: None,
        };
        walk.section(&mut sections).map_err(|error| match sections.take_failure() {
            Some(problem) => file.error(problem),
            None => error,
        })?;
    }
    Ok(())
}

/// Why a section was not read to its end.
enum Failure {
    /// A line and a column of the section.
    At(u64, u64, Problem),
    Placed(FileError),
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Placed(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::At(1, 1, error.into())
    }
}

impl From<json::Error<io::Error>> for Failure {
    fn from(error: json::Error<io::Error>) -> Self {
        match error {
            json::Error::Input(error) => error.into(),
            json::Error::TooLarge { line, column, limit } => {
                Self::At(line, column, Problem::TooLarge("an object", limit))
            }
            json::Error::Syntax { line, column, cause, .. } => {
                Self::At(line, column, Problem::Syntax { format: "JSON", cause })
            }
        }
    }
}

/// The state of reading one section.
struct Walk<'a> {
    sink: Sink<'a>,
    unfinished: &'a Cell<usize>,
    start: Place,
    lines_before: u64,
    depth: usize,
    /// The real cause, when we stopped the YAML parser.
    stopped: Option<FileError>,
}

impl Walk<'_> {
    fn section(&mut self, sections: &mut Sections<'_>) -> Result<(), FileError> {
        let mut head = Vec::new();
        sections.by_ref().take(HEAD).read_to_end(&mut head).map_err(|it| self.start.error(it))?;
        let (mut whole, head) =
            (Cursor::new(&head).chain(&mut *sections), String::from_utf8_lossy(&head));
        if let Some(problem) = output_for_people(&head) {
            return Err(self.start.error(problem));
        }
        let outcome = match yaml::Opening::of(&head) {
            Some(opening) => self.yaml_list(&opening, whole),
            None if is_json(&head) => self.json(&mut whole),
            None => self.yaml_document(whole),
        };
        let mut error = match outcome {
            Ok(()) => return Ok(()),
            Err(Failure::Placed(error)) => error,
            Err(Failure::At(line, column, problem)) => {
                let line = self.lines_before + line.max(1);
                let problem =
                    if sections.has_template_near(line) { Problem::Template } else { problem };
                self.start.at_column(line, column.max(1)).error(problem)
            }
        };
        if matches!(error.problem, Problem::NotObjects | Problem::NoKind | Problem::Syntax { .. })
            && let Some(cause) = crate::words::damage_from_pasting(&head)
        {
            error.problem = Problem::Mangled(cause);
        }
        Err(error)
    }

    /// Reads the values, of which there may be several in a row.
    fn json(&mut self, text: &mut dyn Read) -> Result<(), Failure> {
        let mut json = Decoder::new(text, LARGEST_OBJECT);
        let read = async {
            while let Some(bracket) = json.peek().await? {
                let mut root = Root::default();
                if bracket == b'{' {
                    json.expect(bracket).await?;
                    while let Some(key) = json.key().await? {
                        match root.list_under(&key) {
                            Some(list) => self.json_items(&mut json, &mut root, list).await?,
                            None => self.field(&mut root, key, &json.next_text().await?)?,
                        }
                    }
                } else {
                    self.json_items(&mut json, &mut root, List::bare(None)).await?;
                }
                self.end_root(root)?;
                if self.depth == 0 {
                    self.start = self.start.without_position();
                }
            }
            Ok(())
        };
        read.now_or_never().expect("reading a file blocks, and never yields")
    }

    async fn json_items(
        &mut self,
        json: &mut Decoder<&mut dyn Read>,
        root: &mut Root,
        mut list: List,
    ) -> Result<(), Failure> {
        let is_array = json.enter_array().await?;
        while is_array && json.has_next(b']').await? {
            self.item(&mut list, json.next_text().await?, None)?;
        }
        Ok(self.end_items(root, list)?)
    }

    /// Reads the first items, or all, without the full parser, which then goes on from there.
    fn yaml_list(
        &mut self,
        opening: &yaml::Opening<'_>,
        mut text: impl BufRead,
    ) -> Result<(), Failure> {
        let mut root = Root::default();
        for (key, json) in &opening.fields {
            self.field(&mut root, (*key).to_owned(), json)?;
        }
        let Some(mut list) = root.list_under("items") else {
            return self.yaml(Root::default(), text);
        };
        text.consume(opening.text.len());
        let (mut items, first) =
            (yaml::Items::new(opening, text), opening.text.lines().count() as u64 + 1);
        while let (line, Some(json)) = (first + items.lines, items.next()?) {
            self.item(&mut list, json, Some(line))?;
        }
        root.list = list;
        let mut start = opening.text.to_owned();
        if items.lines > 0 {
            start += &opening.stand_in();
            self.lines_before += items.lines - 1;
        }
        self.yaml(root, start.as_bytes().chain(items.into_rest()))
    }

    fn yaml_document(&mut self, mut text: impl Read) -> Result<(), Failure> {
        let mut start = Vec::new();
        let is_short = (text.by_ref().take(SHORT).read_to_end(&mut start)? as u64) < SHORT;
        // Neither a list nor an export, which are taken apart.
        let is_one_object = |text: &&str| {
            text.starts_with("apiVersion:")
                && !["\nitems", "\n\"", "\n'"].iter().any(|key| text.contains(key))
        };
        let object = str::from_utf8(&start).ok().filter(|it| is_short && is_one_object(it));
        let Some(json) = object.and_then(yaml::to_json) else {
            return self.yaml(Root::default(), start.as_slice().chain(text));
        };
        self.unfinished.set(0);
        Ok((self.sink)(Found::Object(Document::new(self.start.clone(), json)?))?)
    }

    fn yaml(&mut self, root: Root, text: impl Read) -> Result<(), Failure> {
        yaml::parse(text, YamlRoot(self, root)).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
            let failure = Failure::At(line, column, yaml::problem(&error));
            self.stopped.take().map_or(failure, Failure::Placed)
        })
    }

    /// Keeps the error, and gives one that makes the parser return.
    fn stop<E: de::Error>(&mut self, error: FileError) -> E {
        self.stopped.get_or_insert(error);
        E::custom("stopped")
    }

    fn emit(&mut self, document: Document) -> Result<(), FileError> {
        if !document.has_items {
            return (self.sink)(Found::Object(document));
        }
        if self.depth == DEEPEST_LIST {
            return Err(document.place.error(Problem::NestedTooDeep(DEEPEST_LIST)));
        }
        self.depth += 1;
        let outcome = self.json(&mut document.json.as_bytes());
        self.depth -= 1;
        outcome.map_err(|failure| match failure {
            Failure::Placed(error) => error,
            Failure::At(..) => document.place.error(Problem::NotObjects),
        })
    }

    fn field(&mut self, root: &mut Root, key: String, json: &str) -> Result<(), FileError> {
        match key.as_str() {
            EXPORTED_CONFIG if root.may_be_export() => return self.exported_config(json),
            "kind" => root.list.kind = serde_json::from_str(json).ok(),
            "apiVersion" => root.list.api_version = serde_json::from_str(json).ok(),
            _ => {}
        }
        root.fields.push(format!("{}:{json}", Value::from(key)));
        Ok(())
    }

    /// `line` is the item's line in the section, where the parser tells.
    fn item(&mut self, list: &mut List, json: String, line: Option<u64>) -> Result<(), FileError> {
        self.unfinished.set(0);
        list.count += 1;
        if json == "null" {
            return Ok(());
        }
        let place = match line {
            Some(line) => self.start.at_line(self.lines_before + line),
            None => self.start.at_item(list.count),
        };
        let mut document = Document::new(place, json)?;
        if let Some(kind) = list.implied.filter(|_| document.has_name()) {
            document.assume_kind(kind);
        }
        if document.kind.is_empty() {
            let Some(kind) = &list.kind else {
                return list.hold(&document).map_err(|error| document.place.error(error));
            };
            document.kind = kind.strip_suffix("List").unwrap_or_default().to_owned();
            document.api_version = list.api_version.clone().unwrap_or_default();
        }
        self.emit(document)
    }

    /// A list object goes on after its items, and may name their kind only then.
    fn end_items(&mut self, root: &mut Root, list: List) -> Result<(), FileError> {
        if list.is_bare {
            return self.end_list(list);
        }
        (root.list, root.is_list) = (list, true);
        Ok(())
    }

    fn end_root(&mut self, root: Root) -> Result<(), FileError> {
        self.unfinished.set(0);
        if root.is_list {
            self.end_list(root.list)
        } else if root.fields.is_empty() {
            Ok(())
        } else {
            let json = format!("{{{}}}", root.fields.join(","));
            (self.sink)(Found::Object(Document::new(self.start.clone(), json)?))
        }
    }

    fn end_list(&mut self, mut list: List) -> Result<(), FileError> {
        self.release(&mut list)?;
        let typed = list.kind.as_ref().and_then(|kind| kind.strip_suffix("List"));
        let group =
            list.api_version.as_ref().and_then(|it| it.split_once('/')).map_or("", |it| it.0);
        let typed = typed.and_then(|kind| Kind::in_group(group, kind));
        (self.sink)(Found::List(typed.or(list.implied)))
    }

    fn exported_config(&mut self, json: &str) -> Result<(), FileError> {
        let Ok(Value::Object(mut config)) = serde_json::from_str(json) else { return Ok(()) };
        config.entry("apiVersion").or_insert("kubescheduler.config.k8s.io/v1".into());
        config.entry("kind").or_insert(CONFIG_KIND.into());
        self.emit(Document::new(self.start.clone(), Value::Object(config).to_string())?)
    }

    /// Goes through the items that came before the list said what they are.
    fn release(&mut self, list: &mut List) -> Result<(), FileError> {
        if list.kind.is_none() && list.api_version.is_some() {
            return Err(self.start.error(Problem::CutOff));
        }
        let Some(held) = list.held.take() else { return Ok(()) };
        let (start, mut held) = (
            self.start.clone(),
            held.into_inner().map_err(|it| self.start.error(it.into_error()))?,
        );
        held.rewind().map_err(|error| start.error(error))?;
        list.kind.get_or_insert_default();
        list.count = 0;
        for json in BufReader::new(held).lines() {
            self.item(list, json.map_err(|error| start.error(error))?, None)?;
        }
        Ok(())
    }
}

struct YamlRoot<'w, 'a>(&'w mut Walk<'a>, Root);

impl<'de> DeserializeSeed<'de> for YamlRoot<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for YamlRoot<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a Kubernetes object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(self.0.stop(self.0.start.error(Problem::NotObjects)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        let mut list = List::bare(None);
        YamlItems(self.0, &mut list).visit_seq(items)?;
        self.0.end_list(list).map_err(|error| self.0.stop(error))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self(walk, mut root) = self;
        while let Some(key) = entries.next_key::<String>()? {
            let outcome = match root.list_under(&key) {
                Some(mut list) => {
                    entries.next_value_seed(YamlItems(walk, &mut list))?;
                    walk.end_items(&mut root, list)
                }
                None => walk.field(
                    &mut root,
                    key,
                    &entries.next_value::<Spanned<yaml::Json>>()?.value.0,
                ),
            };
            outcome.map_err(|error| walk.stop::<A::Error>(error))?;
        }
        walk.end_root(root).map_err(|error| walk.stop(error))
    }
}

struct YamlItems<'w, 'a>(&'w mut Walk<'a>, &'w mut List);

impl<'de> DeserializeSeed<'de> for YamlItems<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for YamlItems<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Spanned<yaml::Json>>()? {
            let outcome = self.0.item(self.1, item.value.0, Some(item.referenced.line()));
            outcome.map_err(|error| self.0.stop::<A::Error>(error))?;
        }
        Ok(())
    }
}
