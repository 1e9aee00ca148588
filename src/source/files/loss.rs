//! What a file that cannot be read may have held.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::{Problem, layout::Layout};
use crate::model::Kind;

/// Enough of a file to tell what it was meant to hold.
pub const HEAD: usize = 4096;

static FIRST_KIND: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"kind"?: *"?([A-Za-z]+)"#).ok());

/// A file of a folder or archive, as far as it was read.
pub struct BrokenFile<'a> {
    pub path: &'a str,
    pub layout: &'a Layout,
    pub head: &'a str,
    /// The kinds of the objects before the fault.
    pub seen: &'a BTreeSet<Kind>,
}

impl BrokenFile<'_> {
    /// The kinds that may be incomplete because of it. Empty for a file that is unrelated.
    pub fn lost_kinds(&self, problem: &Problem) -> BTreeSet<Kind> {
        let has = |keys: &[&str]| keys.iter().any(|key| self.head.contains(key));
        let layout = self.layout;
        if self.seen.is_empty() {
            let only = match problem {
                Problem::Template | Problem::NestedArchive => Some(None),
                // A manifest that lacks only its kind.
                Problem::NoKind if has(&["apiVersion:"]) && has(&["\nmetadata:"]) => None,
                // kubectl's error message reads as a YAML mapping.
                Problem::NoKind if self.head.to_lowercase().starts_with("error") => {
                    Some(layout.near_kind())
                }
                Problem::NoKind => Some(layout.own.filter(|_| has(&["metadata"]))),
                Problem::Io(_) => None,
                _ if has(&["apiVersion", "resourceVersion", "\"items\"", "kind:", "\"kind\""]) => {
                    None
                }
                _ => Some(layout.near_kind()),
            };
            if let Some(kind) = only {
                return layout.failed.or(kind).into_iter().collect();
            }
        }
        // The name is believed only while the content agrees with it.
        let named: BTreeSet<_> = layout.kind().into_iter().chain(layout.own).collect();
        if (!named.is_empty() || self.is_named_after_its_kind()) && self.seen.is_subset(&named) {
            named
        } else {
            Kind::ALL.iter().copied().collect()
        }
    }

    /// Such as `routes.yaml`, which starts with a Route: a kind that is not read.
    fn is_named_after_its_kind(&self) -> bool {
        let found = FIRST_KIND.as_ref().and_then(|pattern| pattern.captures(self.head));
        let kind = found.as_ref().map_or("", |it| it[1].trim_end_matches("List"));
        let (stem, path) = (kind.trim_end_matches('y').to_lowercase(), self.path.to_lowercase());
        !stem.is_empty() && Kind::named(kind).is_none() && path.replace('-', "").contains(&stem)
    }
}
