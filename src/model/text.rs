//! Values stored once however many objects hold them, and freed with the last holder.

use std::{
    cell::RefCell,
    cmp::Ordering,
    fmt,
    hash::{BuildHasher, Hash},
    ops::Deref,
};

use compact_str::CompactString;
use internment::ArcIntern;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A shared value. Equality and hashing compare a pointer, so hash order must never reach output.
pub type Shared<T> = ArcIntern<T>;

/// Changes a copy of a shared value, and shares that instead.
pub fn edit<T: Clone + Eq + Hash + Send + Sync>(
    shared: &mut Shared<T>,
    change: impl FnOnce(&mut T),
) {
    let mut value = T::clone(shared);
    change(&mut value);
    *shared = Shared::new(value);
}

/// A shared string: one word wide, equal by pointer, ordered by content.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Text(Option<Shared<CompactString>>);

const RECENT_TEXTS: usize = 2048;
const LONGEST_RECENT: usize = 256;

thread_local! {
    /// Each in the place that its hash gives. Most text repeats, and is found here with no
    /// allocation and no lock.
    static RECENT: RefCell<Vec<Text>> = RefCell::new(vec![Text::EMPTY; RECENT_TEXTS]);
}

impl Text {
    pub const EMPTY: Self = Self(None);

    fn shared(text: CompactString) -> Self {
        Self((!text.is_empty()).then(|| Shared::new(text)))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_deref().map_or("", CompactString::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The API writes an unset string as an empty one.
    pub fn if_set(&self) -> Option<&Self> {
        self.0.is_some().then_some(self)
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::shared(text.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if text.is_empty() || text.len() > LONGEST_RECENT {
            return Self::shared(text.into());
        }
        let place = foldhash::fast::FixedState::default().hash_one(text) as usize % RECENT_TEXTS;
        RECENT.with_borrow_mut(|recent| {
            if recent[place] != text {
                recent[place] = Self::shared(text.into());
            }
            recent[place].clone()
        })
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other.as_str()) }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), out)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), out)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_option(TextVisitor)
    }
}

/// As a seed it reads a mapping's key, which not every decoder lets be null.
pub(super) struct TextVisitor;

impl<'de> de::DeserializeSeed<'de> for TextVisitor {
    type Value = Text;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Text, D::Error> {
        input.deserialize_str(self)
    }
}

impl<'de> de::Visitor<'de> for TextVisitor {
    type Value = Text;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(text.into())
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Text, D::Error> {
        input.deserialize_str(self)
    }

    fn visit_none<E>(self) -> Result<Text, E> {
        Ok(Text::EMPTY)
    }

    fn visit_unit<E>(self) -> Result<Text, E> {
        Ok(Text::EMPTY)
    }
}
