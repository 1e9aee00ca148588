//! Takes text apart into objects, and holds one of them at a time.

use std::{
    cell::Cell,
    fmt,
    io::{BufRead, BufReader, BufWriter, Cursor, Read, Seek, Write},
    marker::PhantomData,
};

use serde::{
    Deserializer,
    de::{
        DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor, {self},
    },
};
use serde_json::{Value, value::RawValue};
use serde_saphyr::Spanned;
use tempfile::SpooledTempFile;

use super::{
    Document, FileError, Place, Problem,
    error::json_cause,
    head::{is_json, output_for_people},
    input::Input,
    layout::kind_called,
    limits::LARGEST_OBJECT,
    sections::Sections,
    yaml,
};
use crate::model::Kind;

/// Enough of a section to tell what it is.
const HEAD: u64 = 1024;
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

/// One value as JSON text, from either format.
trait Fragment: DeserializeOwned {
    /// With its line in the section, where the parser tells.
    fn into_json(self) -> (String, Option<u64>);
}

impl Fragment for Box<RawValue> {
    fn into_json(self) -> (String, Option<u64>) {
        (Box::<str>::from(self).into(), None)
    }
}

impl Fragment for Spanned<yaml::Json> {
    fn into_json(self) -> (String, Option<u64>) {
        (self.value.0, Some(self.referenced.line()))
    }
}

/// The state of reading one section.
struct Walk<'a> {
    sink: Sink<'a>,
    unfinished: &'a Cell<usize>,
    start: Place,
    lines_before: u64,
    depth: usize,
    /// The real cause, when the parser was stopped by us.
    stopped: Option<FileError>,
}

impl Walk<'_> {
    fn section(&mut self, sections: &mut Sections<'_>) -> Result<(), FileError> {
        let mut head = Vec::new();
        sections.by_ref().take(HEAD).read_to_end(&mut head).map_err(|it| self.start.error(it))?;
        let (whole, head) =
            (Cursor::new(&head).chain(&mut *sections), String::from_utf8_lossy(&head));
        if let Some(problem) = output_for_people(&head) {
            return Err(self.start.error(problem));
        }
        let failure = if is_json(&head) { self.json(whole) } else { self.yaml(whole) };
        let Err((line, column, problem)) = failure else { return Ok(()) };
        let line = self.lines_before + line.max(1);
        let problem = if sections.has_template_near(line) { Problem::Template } else { problem };
        let mut error =
            self.stopped.take().unwrap_or(self.start.at_column(line, column.max(1)).error(problem));
        if matches!(error.problem, Problem::NotObjects | Problem::NoKind | Problem::Syntax { .. })
            && let Some(cause) = crate::words::damage_from_pasting(&head)
        {
            error.problem = Problem::Mangled(cause);
        }
        Err(error)
    }

    fn json(&mut self, text: impl Read) -> Result<(), (u64, u64, Problem)> {
        let mut parser = serde_json::Deserializer::from_reader(BufReader::new(text));
        let mut is_first = true;
        // There may be several values in a row, and `end` fails until the last has been read.
        while parser.end().is_err() {
            if !std::mem::take(&mut is_first) {
                self.start = self.start.without_position();
            }
            Root::<Box<RawValue>>(self, PhantomData).deserialize(&mut parser).map_err(|error| {
                let problem = Problem::Syntax { format: "JSON", cause: json_cause(&error) };
                (error.line() as u64, error.column() as u64, problem)
            })?;
        }
        Ok(())
    }

    fn yaml(&mut self, text: impl Read) -> Result<(), (u64, u64, Problem)> {
        yaml::parse(text, Root::<Spanned<yaml::Json>>(self, PhantomData)).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
            (line, column, Problem::Syntax { format: "YAML", cause: yaml::cause(&error) })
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
        let mut parser = serde_json::Deserializer::from_str(&document.json);
        let outcome = Root::<Box<RawValue>>(self, PhantomData).deserialize(&mut parser);
        self.depth -= 1;
        outcome.map_err(|_| {
            self.stopped.take().unwrap_or_else(|| document.place.error(Problem::NotObjects))
        })
    }

    fn item(
        &mut self,
        list: &mut List,
        (json, line): (String, Option<u64>),
    ) -> Result<(), FileError> {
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
            self.item(list, (json.map_err(|error| start.error(error))?, None))?;
        }
        Ok(())
    }
}

/// What a mapping has said about its items so far.
#[derive(Default)]
struct List {
    kind: Option<String>,
    api_version: Option<String>,
    /// The kind that the list's key names.
    implied: Option<Kind>,
    count: usize,
    /// A typed list with sorted keys names its kind after its items, which may not fit in memory.
    held: Option<BufWriter<SpooledTempFile>>,
}

impl List {
    /// An array that is not a list object's `items`.
    fn bare(implied: Option<Kind>) -> Self {
        Self { kind: Some(String::new()), implied, ..Self::default() }
    }

    fn hold(&mut self, document: &Document) -> std::io::Result<()> {
        // No kind that is read has `data`, and a Secret must not reach the disk.
        if document.has_data {
            return Ok(());
        }
        let spool = || BufWriter::new(SpooledTempFile::new(LARGEST_OBJECT));
        writeln!(self.held.get_or_insert_with(spool), "{}", document.json.replace('\n', " "))
    }
}

/// A value at the top: an object, a `List`, a bare array of objects, or arrays under the names of
/// their kinds, as kube-scheduler-simulator exports them.
struct Root<'w, 'a, F>(&'w mut Walk<'a>, PhantomData<F>);

impl<'de, F: Fragment> DeserializeSeed<'de> for Root<'_, '_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de, F: Fragment> Visitor<'de> for Root<'_, '_, F> {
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
        Items::<F>(self.0, &mut list, PhantomData).visit_seq(items)?;
        self.0.end_list(list).map_err(|error| self.0.stop(error))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (walk, mut list, mut fields, mut is_list) =
            (self.0, List::default(), Vec::new(), false);
        while let Some(key) = entries.next_key::<String>()? {
            if key == "items" && list.kind.as_ref().is_none_or(|kind| kind.ends_with("List")) {
                is_list = true;
                entries.next_value_seed(Items::<F>(walk, &mut list, PhantomData))?;
                continue;
            }
            let may_be_export = fields.is_empty() && !is_list;
            if may_be_export
                && key.ends_with('s')
                && let Some(kind) = kind_called(&key)
            {
                let mut list = List::bare(Some(kind));
                entries.next_value_seed(Items::<F>(walk, &mut list, PhantomData))?;
                walk.end_list(list).map_err(|error| walk.stop::<A::Error>(error))?;
                continue;
            }
            let (json, _) = entries.next_value::<F>()?.into_json();
            if may_be_export && key == EXPORTED_CONFIG {
                walk.exported_config(&json).map_err(|error| walk.stop::<A::Error>(error))?;
                continue;
            }
            match key.as_str() {
                "kind" => list.kind = serde_json::from_str(&json).ok(),
                "apiVersion" => list.api_version = serde_json::from_str(&json).ok(),
                _ => {}
            }
            fields.push(format!("{}:{json}", Value::from(key)));
        }
        walk.unfinished.set(0);
        let outcome = if is_list {
            walk.end_list(list)
        } else if fields.is_empty() {
            Ok(())
        } else {
            let json = format!("{{{}}}", fields.join(","));
            Document::new(walk.start.clone(), json).and_then(|it| (walk.sink)(Found::Object(it)))
        };
        outcome.map_err(|error| walk.stop(error))
    }
}

struct Items<'w, 'a, F>(&'w mut Walk<'a>, &'w mut List, PhantomData<F>);

impl<'de, F: Fragment> DeserializeSeed<'de> for Items<'_, '_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de, F: Fragment> Visitor<'de> for Items<'_, '_, F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<F>()? {
            self.0
                .item(self.1, item.into_json())
                .map_err(|error| self.0.stop::<A::Error>(error))?;
        }
        Ok(())
    }
}
