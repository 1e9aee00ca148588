//! What each piece of text in an object holds, so that redaction knows how to replace it.
//!
//! A field says so where it is declared, as in `image: Text as Image`. One that does not is a
//! private name. A class on a map is that of its keys, and one on a struct holds for all inside it.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::Hash,
};

use super::{Map, Quantity, Shared, Text, edit};

#[derive(Clone, Copy)]
pub enum TextClass {
    /// A name, a value or an identifier. Equal names get equal pseudonyms.
    Name,
    /// The key of a label or a taint, or the name of a resource. The default for a map's keys.
    Key,
    /// A value in a label selector. One that is invalid stays invalid.
    LabelValue,
    Image,
    /// A kind, a resource or an `apiVersion`. It stays if whynode has a row for it.
    ApiName,
    /// A version, whose vendor's suffix is dropped.
    Version,
    /// A CEL expression.
    Cel,
    /// Free text, which can hold any name. It is dropped.
    Message,
    /// The same in every cluster: a reason, a number, a duration. It stays.
    Public,
    /// Text of several parts, which the function hands to the redactor one by one.
    Parts(fn(&str, &mut dyn Redactor) -> String),
}

/// Gives the replacement for a piece of text.
pub trait Redactor {
    fn text(&mut self, class: TextClass, text: &str) -> String;
    fn annotation(&mut self, key: &str, value: &str) -> (String, String);
}

/// `api_structs!` and `api_enums!` implement this. A type of another shape implements it by hand.
pub trait Redact {
    /// `class` is the one that the enclosing field declares.
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor);
}

macro_rules! without_text {
    ($($kind:ty),*) => {$(
        impl Redact for $kind {
            fn redact(&mut self, _: Option<TextClass>, _: &mut dyn Redactor) {}
        }
    )*};
}

without_text!(bool, i32, i64, u32, u64, usize, Quantity, k8s_openapi::jiff::Timestamp);

impl Redact for String {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        if !self.is_empty() {
            *self = redactor.text(class.unwrap_or(TextClass::Name), self);
        }
    }
}

impl Redact for Text {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        if !self.is_empty() {
            *self = redactor.text(class.unwrap_or(TextClass::Name), self).into();
        }
    }
}

impl<T: Redact> Redact for Option<T> {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        self.iter_mut().for_each(|it| it.redact(class, redactor));
    }
}

impl<T: Redact> Redact for Vec<T> {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        self.iter_mut().for_each(|it| it.redact(class, redactor));
    }
}

impl<T: Redact> Redact for Box<T> {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        T::redact(self, class, redactor);
    }
}

impl<T: Redact + Clone + Eq + Hash + Send + Sync> Redact for Shared<T> {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        edit(self, |it| it.redact(class, redactor));
    }
}

impl<T: Redact + Ord> Redact for BTreeSet<T> {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        let mut items = Vec::from_iter(std::mem::take(self));
        items.redact(class, redactor);
        self.extend(items);
    }
}

impl<V: Redact + Clone> Redact for Map<V> {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        let entries = self.iter().map(|(key, value)| {
            let (mut key, mut value) = (key.clone(), value.clone());
            key.redact(class.or(Some(TextClass::Key)), redactor);
            value.redact(None, redactor);
            (key, value)
        });
        *self = entries.collect();
    }
}

/// Annotations.
impl Redact for BTreeMap<String, String> {
    fn redact(&mut self, _: Option<TextClass>, redactor: &mut dyn Redactor) {
        *self = self.iter().map(|(key, value)| redactor.annotation(key, value)).collect();
    }
}
