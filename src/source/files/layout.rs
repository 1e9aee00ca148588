//! What a path says about the kind of the objects in a file.
//!
//! Support bundles, Insights archives, Velero backups and must-gather all name a file, or a folder
//! close above it, after the kind. Some of them write no `kind` into the objects.

use crate::model::Kind;

/// How many of a path's last parts can name the kind, as in `pod/NAMESPACE/NAME.json`.
const DEEPEST: usize = 3;

/// The kind that a file name, a folder name or a key stands for: `pod`, `storage-classes`, `pvcs`
/// or `deployments.apps`.
pub fn kind_called(name: &str) -> Option<Kind> {
    let (name, group) = name.split_once('.').map_or((name, None), |(it, rest)| (it, Some(rest)));
    let name = name.replace(['-', '_'], "");
    let is = |other: &str| name.eq_ignore_ascii_case(other);
    let is_called = |kind: Kind| {
        is(kind.plural())
            || is(kind.name())
            || match kind {
                Kind::PersistentVolume => is("pvs") || is("pv"),
                Kind::PersistentVolumeClaim => is("pvcs") || is("pvc"),
                Kind::PodDisruptionBudget => is("pdbs") || is("pdb"),
                _ => false,
            }
    };
    Kind::general().find(|&kind| is_called(kind) && group.is_none_or(|group| group == kind.group()))
}

/// What the path of a file within its folder or archive says.
#[derive(Default)]
pub struct Layout {
    /// The kind that the outermost telling part names, and how far that is above the file.
    named: Option<(Kind, usize)>,
    /// The kind that the file's own name gives.
    pub own: Option<Kind>,
    /// The kind that a support bundle's collector failed to list, for a file such as `pods-errors.json`.
    pub failed: Option<Kind>,
}

impl Layout {
    pub fn of(path: &str) -> Self {
        let path = path.trim_end_matches(".gz");
        let path = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        let mut parts: Vec<_> = path.split(['/', '\\']).collect();
        // In `namespaces/NAME/…` neither part says what the file holds.
        if let Some(at) = parts.iter().position(|it| *it == "namespaces")
            && at + 2 < parts.len()
        {
            parts.drain(at..at + 2);
        }
        let last = parts.iter().rev().take(DEEPEST).enumerate();
        let stem = parts.last().copied().unwrap_or_default();
        Self {
            named: last.filter_map(|(height, part)| Some((kind_called(part)?, height))).next_back(),
            own: kind_called(stem),
            failed: stem.strip_suffix("-errors").and_then(kind_called),
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.named.map(|(kind, _)| kind)
    }

    /// Only if the file or its own folder names it. Further down are also logs and a node's files.
    pub fn near_kind(&self) -> Option<Kind> {
        self.named.filter(|&(_, height)| height <= 1).map(|(kind, _)| kind).or(self.own)
    }
}
