//! The small string-keyed maps of the API: labels, selectors and resource lists.

use std::{fmt, marker::PhantomData};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Shared, Text, text::TextVisitor};

pub type Labels = Shared<Map<Text>>;

/// Up to this size, comparing key pointers in a row beats any search.
const MOST_SCANNED: usize = 128;

/// Sorted by key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Map<V>(Vec<(Text, V)>);

impl<V> Map<V> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn get(&self, key: &Text) -> Option<&V> {
        if self.0.len() > MOST_SCANNED {
            return self.find(key);
        }
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// Slower than [`Map::get`], for keys that are not at hand as [`Text`].
    pub fn find(&self, key: &str) -> Option<&V> {
        self.position(key).ok().map(|index| &self.0[index].1)
    }

    pub fn contains(&self, key: &Text) -> bool {
        self.get(key).is_some()
    }

    pub fn insert(&mut self, key: Text, value: V) {
        match self.position(&key) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (key, value)),
        }
    }

    pub fn entry(&mut self, key: &Text) -> &mut V
    where
        V: Default,
    {
        let index = self.position(key).unwrap_or_else(|index| {
            self.0.insert(index, (key.clone(), V::default()));
            index
        });
        &mut self.0[index].1
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &V) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &V)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> + Clone {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.as_str().cmp(key))
    }
}

impl Map<Text> {
    /// Whether `labels` has every one of these pairs.
    pub fn is_subset_of(&self, labels: &Self) -> bool {
        self.iter().all(|(key, value)| labels.get(key) == Some(value))
    }
}

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self::new()
    }
}

/// Of two values for one key, the later stays.
impl<V> FromIterator<(Text, V)> for Map<V> {
    fn from_iter<I: IntoIterator<Item = (Text, V)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self(entries)
    }
}

impl<V: fmt::Display> fmt::Display for Map<V> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        use itertools::Itertools;
        write!(
            out,
            "{}",
            self.iter().format_with(",", |(key, value), put| put(&format_args!("{key}={value}")))
        )
    }
}

impl<V: Serialize> Serialize for Map<V> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);

        impl<'de, V: Deserialize<'de>> de::Visitor<'de> for Entries<V> {
            type Value = Map<V>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a mapping")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Map<V>, A::Error> {
                std::iter::from_fn(|| entries.next_entry_seed(TextVisitor, PhantomData).transpose())
                    .collect()
            }
        }

        input.deserialize_map(Entries(PhantomData))
    }
}
