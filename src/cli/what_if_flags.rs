//! The flags that change the cluster before anything is judged.

use std::{path::PathBuf, sync::Arc};

use itertools::Itertools;

use super::exit::Failure;
use crate::{
    controlplane::drain::DrainOptions,
    scenario::{NewNodes, NodeChoice, Replicas, WhatIf},
    source::manifest::Manifest,
};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "What if")]
pub struct WhatIfFlags {
    /// Try a manifest that has not been applied: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", global = true, value_name = "MANIFEST")]
    manifests: Vec<PathBuf>,

    /// Try this many replicas of the manifest's workload or of the target, or as many as fit
    #[arg(long, global = true, value_name = "N|max")]
    replicas: Option<Replicas>,

    /// Evict the target's pod, and see whether it comes back
    #[arg(long, global = true, conflicts_with_all = ["replicas", "restart"])]
    evict: bool,

    /// Roll the target out again, as kubectl rollout restart does
    #[arg(long, global = true, conflicts_with = "replicas")]
    restart: bool,

    /// Replace nodes one after another, as an upgrade of their pool does
    #[arg(long, global = true, value_name = "NODE")]
    replace: Vec<NodeChoice>,

    /// How many new nodes --replace, or an audit's replacement of a pool, keeps ahead [default: 1]
    #[arg(long, global = true, value_name = "N")]
    surge: Option<usize>,

    /// Cordon nodes, by name, label selector or pool/NAME
    #[arg(long, global = true, value_name = "NODE")]
    cordon: Vec<NodeChoice>,

    /// Drain nodes, by name, label selector or pool/NAME, and place their pods elsewhere
    #[arg(long, global = true, value_name = "NODE")]
    drain: Vec<NodeChoice>,

    /// As for kubectl drain: also delete pods that no controller would re-create
    #[arg(long, global = true)]
    force: bool,

    /// As for kubectl drain: also evict pods that have an emptyDir, whose data is lost
    #[arg(long, global = true)]
    delete_emptydir_data: bool,

    /// Add nodes like this one, or over the zones of a label selector or of pool/NAME, with their
    /// DaemonSets' pods. auto finds the fewest that place every pod
    #[arg(long, global = true, value_name = "LIKE[:COUNT|auto]")]
    add_node: Vec<NewNodes>,

    /// Lose nodes at once, with no eviction and no budget, and place their pods elsewhere
    #[arg(long, global = true, value_name = "NODE")]
    remove_node: Vec<NodeChoice>,

    /// Add the nodes that the cluster's autoscaler would, within its limits
    #[arg(long, global = true)]
    autoscale: bool,
}

impl WhatIfFlags {
    /// Reads the manifests, whose objects go to `namespace` unless they name one. `from` is `--from`.
    pub fn read(&self, namespace: &str, from: &[PathBuf]) -> Result<Vec<WhatIf>, Failure> {
        let WhatIfFlags {
            manifests,
            replicas,
            evict: _,
            restart: _,
            replace,
            surge: _,
            cordon,
            drain,
            force,
            delete_emptydir_data,
            add_node,
            remove_node,
            autoscale,
        } = self;
        if manifests.iter().chain(from).filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Failure::Usage(
                "standard input can be read only once, so give - only once".into(),
            ));
        }

        let manifests = manifests.iter().map(|path| Manifest::read(path, &namespace.into()));
        let manifests: Vec<_> =
            manifests.try_collect().map_err(|error| Failure::Usage(error.to_string()))?;
        let apply = manifests
            .into_iter()
            .reduce(Manifest::and)
            .map(|manifest| WhatIf::Apply { manifest: Arc::new(manifest), replicas: *replicas });
        let options = DrainOptions { force: *force, delete_emptydir_data: *delete_emptydir_data };
        let options = (options != DrainOptions::default()).then_some(WhatIf::DrainOptions(options));
        let what_ifs = (add_node.iter().cloned().map(WhatIf::AddNode))
            .chain(cordon.iter().cloned().map(WhatIf::Cordon))
            .chain(drain.iter().cloned().map(WhatIf::Drain))
            .chain(remove_node.iter().cloned().map(WhatIf::RemoveNode))
            .chain(
                replace.iter().cloned().map(|nodes| WhatIf::Replace { nodes, surge: self.surge() }),
            );
        let autoscale = autoscale.then_some(WhatIf::Autoscale);
        Ok(what_ifs.chain(options).chain(apply).chain(autoscale).collect())
    }

    pub fn surge(&self) -> usize {
        self.surge.unwrap_or(WhatIf::DEFAULT_SURGE)
    }

    /// Without a manifest, `--replicas` is for the target.
    pub fn of_target(&self) -> Option<TargetChange> {
        let replicas = self.replicas.filter(|_| self.manifests.is_empty());
        (replicas.map(TargetChange::Scale))
            .or(self.evict.then_some(TargetChange::Evict))
            .or(self.restart.then_some(TargetChange::Restart))
    }
}

/// What a flag asks of a command's one target.
#[derive(Clone, Copy, Debug)]
pub enum TargetChange {
    Scale(Replicas),
    Evict,
    Restart,
}
