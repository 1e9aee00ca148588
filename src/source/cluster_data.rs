//! What every source is asked for, and what it gives back.

use std::collections::BTreeSet;

use crate::{
    cluster::Cluster,
    model::{Caveat, Kind, Object, Time},
    release::Version,
};

/// What has a reader. Nothing else is loaded or saved.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub kinds: BTreeSet<Kind>,
    pub annotations: BTreeSet<&'static str>,
}

impl Wanted {
    pub fn trim(&self, object: &mut Object) {
        object.meta_mut().annotations.retain(|key, _| self.annotations.contains(key.as_str()));
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Demo,
    /// With the files' names, for a header.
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
