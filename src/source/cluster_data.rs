//! What every source is asked for, and what it gives back.

use std::collections::BTreeSet;

use crate::{
    cluster::Cluster,
    model::{Caveat, Kind, Object, Time},
    release::Version,
};

/// The kinds and the annotations that something reads. No others are loaded or saved.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub kinds: BTreeSet<Kind>,
    pub annotations: BTreeSet<&'static str>,
}

impl Wanted {
    /// Every kind, with the annotations that the rows declare and these.
    pub fn all_kinds(annotations: impl IntoIterator<Item = &'static str>) -> Self {
        let of_rows = Kind::ALL.iter().flat_map(|kind| kind.row().annotations).map(|it| it.0);
        Self {
            kinds: Kind::ALL.iter().copied().collect(),
            annotations: of_rows.chain(annotations).collect(),
        }
    }

    pub fn trim(&self, object: &mut Object) {
        let annotations = &mut object.meta_mut().annotations;
        annotations.retain(|key, _| self.annotations.contains(key.as_str()));
        // An emptied map keeps its first node, which is larger than a pod.
        if annotations.is_empty() {
            annotations.clear();
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Demo,
    /// The files' names, as the UI's header shows them.
    Files(String),
    Live {
        context: String,
    },
}

/// A scheduler config that came with the cluster, not yet parsed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ConfigClue {
    /// The config itself, and where it was read.
    Read { text: String, place: String },
    /// The name of the preset that the platform is known to run, and how the platform was recognized.
    Inferred { preset: String, reason: String },
    /// The preset that the maker of a snapshot chose.
    Chosen { preset: String },
}

/// A cluster, and what its source knows about it.
#[derive(Clone, Debug)]
pub struct ClusterData {
    /// Already under the release that was asked for, else `version`'s, else the default.
    pub cluster: Cluster,
    pub origin: Origin,
    /// The server's or the snapshot's, else the kubelets'.
    pub version: Option<Version>,
    /// When the data was current, where that is known.
    pub taken: Option<Time>,
    pub config: Option<ConfigClue>,
    pub caveats: Vec<Caveat>,
}
