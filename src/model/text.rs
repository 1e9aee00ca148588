//! Values stored once however many objects hold them, and freed with the last holder.

use std::{cmp::Ordering, fmt, hash::Hash, ops::Deref};

use internment::ArcIntern;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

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
pub struct Text(Option<Shared<String>>);

impl Text {
    pub const EMPTY: Self = Self(None);

    pub fn as_str(&self) -> &str {
        self.0.as_deref().map_or("", String::as_str)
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
        Self((!text.is_empty()).then(|| Shared::new(text)))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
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
        super::or_default::<String, D>(input).map(Self::from)
    }
}
