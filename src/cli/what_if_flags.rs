//! The flags that change the cluster before anything is judged.

use std::{path::PathBuf, sync::Arc};

use crate::{
    model::Text,
    source::manifest::{Manifest, ManifestError},
    workbench::{NewNodes, NodeChoice, Replicas, WhatIf},
};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "What if")]
pub struct WhatIfFlags {
    /// Try a manifest that has not been applied: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", global = true, value_name = "MANIFEST")]
    pub manifests: Vec<PathBuf>,

    /// Try this many replicas of the manifest's workload or of the target, or as many as fit
    #[arg(long, global = true, value_name = "N|max")]
    pub replicas: Option<Replicas>,

    /// Cordon nodes, by name or by label selector
    #[arg(long, global = true, value_name = "NODE")]
    cordon: Vec<NodeChoice>,

    /// Drain nodes, by name or by label selector, and place their pods elsewhere
    #[arg(long, global = true, value_name = "NODE")]
    drain: Vec<NodeChoice>,

    /// Add nodes like this one, by name or by label selector, with their DaemonSets' pods
    #[arg(long, global = true, value_name = "LIKE[:COUNT]")]
    add_node: Vec<NewNodes>,
}

impl WhatIfFlags {
    /// Reads the manifests, whose objects go to `namespace` unless they name one. Without a
    /// manifest, `--replicas` is for the target, and is left to the caller.
    pub fn resolve(&self, namespace: &Text) -> Result<Vec<WhatIf>, ManifestError> {
        let manifests = self.manifests.iter().map(|path| Manifest::read(path, namespace));
        let manifest = manifests.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(Manifest::and);
        let apply =
            manifest.map(|it| WhatIf::Apply { manifest: Arc::new(it), replicas: self.replicas });
        let what_ifs = (self.add_node.iter().cloned().map(WhatIf::AddNode))
            .chain(self.cordon.iter().cloned().map(WhatIf::Cordon))
            .chain(self.drain.iter().cloned().map(WhatIf::Drain));
        Ok(what_ifs.chain(apply).collect())
    }
}
