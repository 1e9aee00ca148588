//! Flags, resolved to a cluster, a scheduler and the pods in question.

use std::{path::PathBuf, sync::Arc};

use itertools::Itertools;

use super::{Failure, flags::Flags, output::show_progress, target::Target};
use crate::{
    framework::Registry,
    model::{Caveat, CaveatCode, Kind, Pod, Text},
    release::ReleaseChoice,
    scenario::{Choices, Replicas, Scenario, Scope, WhatIf},
    source::{ClusterData, demo, files, live::Connection},
    words,
};

/// Where the cluster comes from. A live one has been logged in to, and not yet read.
pub enum Source {
    Demo,
    Files(Vec<PathBuf>),
    Live(Box<Connection>),
}

impl Source {
    pub fn load(&self, choices: &Choices) -> Result<ClusterData, Failure> {
        let (wanted, release) = (choices.wanted(), &choices.release);
        Ok(match self {
            Self::Demo => demo::load(&wanted, release)?,
            Self::Files(paths) => files::load(paths, &wanted, release)?,
            Self::Live(connection) => {
                let data = connection.load(&wanted, release, |progress| show_progress(progress));
                show_progress("");
                data?
            }
        })
    }
}

impl Flags {
    pub fn choices(&self, registry: &Arc<Registry>) -> Result<Choices, Failure> {
        let release = ReleaseChoice {
            version: self.release.kube_version,
            gates: self.release.feature_gates.clone(),
        };
        Ok(Choices {
            release,
            config: self.scheduler.config(registry)?,
            edits: self.scheduler.edits(),
            kubectl_flags: self.cluster.for_kubectl(),
            ..Choices::new(registry.clone())
        })
    }

    /// `is_bare` is true for a plain `whynode`, which opens the demo where there is no cluster to reach.
    pub fn source(&self, is_bare: bool) -> Result<Source, Failure> {
        let options = self.cluster.options(self.scope.namespace.as_deref());
        let is_offline = self.source.demo || !self.source.from.is_empty();
        if is_offline && self.cluster.any() {
            return Err(Failure::Usage("--from and --demo read no cluster, so kubeconfig flags such as --context do not apply".to_owned()));
        }
        Ok(if !self.source.from.is_empty() {
            Source::Files(self.source.from.clone())
        } else if self.source.demo || is_bare && !self.cluster.any() && !options.has_credentials() {
            Source::Demo
        } else {
            Source::Live(Box::new(Connection::open(&options)?))
        })
    }

    /// As in kubectl, `-A` wins over `-n`.
    pub fn scope(&self, default_namespace: Option<&str>) -> Scope {
        let namespace = self
            .scope
            .namespace
            .as_deref()
            .or(default_namespace)
            .filter(|_| !self.scope.all_namespaces);
        Scope { namespace: namespace.map(Text::from), selector: self.scope.selector.clone() }
    }
}

/// What a command works on.
pub struct Inputs {
    pub choices: Choices,
    pub data: ClusterData,
    pub scenario: Scenario,
    pub scope: Scope,
    /// What `--replicas` asks of the target.
    replicas: Option<Replicas>,
}

impl Inputs {
    /// For a command, whose scope on a live cluster is the context's namespace.
    pub fn load(flags: &Flags, registry: &Arc<Registry>) -> Result<Self, Failure> {
        let (choices, source) = (flags.choices(registry)?, flags.source(false)?);
        let namespace = if let Source::Live(connection) = &source {
            Some(connection.namespace())
        } else {
            None
        };
        Self::new(flags, choices, &source, flags.scope(namespace))
    }

    pub fn new(
        flags: &Flags,
        choices: Choices,
        source: &Source,
        scope: Scope,
    ) -> Result<Self, Failure> {
        let choices = Choices { what_ifs: flags.what_ifs(source)?, ..choices };
        let data = source.load(&choices)?;
        let scenario = choices.scenario(&data)?;
        if let Some(name) = flags
            .output
            .node
            .as_deref()
            .filter(|&name| scenario.cluster.node_id(&name.into()).is_none())
        {
            let nearest = words::nearest(name, scenario.cluster.nodes().map(|node| node.name()));
            let hint =
                nearest.map_or_else(String::new, |nearest| format!("; the nearest is {nearest}"));
            return Err(Failure::Usage(format!("--node: there is no node {name:?}{hint}")));
        }
        Ok(Self {
            choices,
            data,
            scenario,
            scope,
            replicas: flags.scheduler.what_if.target_replicas(),
        })
    }

    /// The pods of the targets or, with none, every pending pod in scope. An empty scope gets a caveat.
    /// What-if pods take the scope's place.
    pub fn pods(&mut self, targets: &[Target]) -> Result<Vec<Arc<Pod>>, Failure> {
        let targets = &Target::with_leading_type(targets)[..];
        if let Some(replicas) = self.replicas.take() {
            let [target] = targets else {
                return Err(Failure::Usage(
                    "--replicas needs -f, or one pod or workload".to_owned(),
                ));
            };
            let workload = target.workload(&self.scenario.cluster, &self.scope)?;
            self.choices.what_ifs.push(WhatIf::Scale { workload, replicas });
            self.scenario = self.choices.scenario(&self.data)?;
            return Ok(Vec::new());
        }
        let cluster = &self.scenario.cluster;
        if !targets.is_empty() || self.scenario.what_if.outcome().is_some() {
            let named: Vec<_> = targets
                .iter()
                .map(|target| target.pods(cluster, &self.scope))
                .flatten_ok()
                .try_collect()?;
            return Ok(named.into_iter().unique_by(|pod| pod.key()).collect());
        }
        let pods = cluster.pending().filter(|pod| self.scope.has(pod)).cloned().collect_vec();
        if let Some(name) = &self.scope.namespace
            && cluster.gap(Kind::Pod).is_none()
            && cluster.in_namespace::<Pod>(name).next().is_none()
        {
            let nearest = words::nearest(name, cluster.inhabited_namespaces().map(Text::as_str));
            let hint = nearest.map(|it| format!(" Did you mean {it}?")).unwrap_or_default();
            let text = format!("No pod at all is in a namespace called {name}.{hint}");
            self.scenario.caveats.push(Caveat::new(CaveatCode::EmptyScope, text));
        }
        if pods.is_empty() && cluster.pending().len() > 0 {
            let elsewhere = words::count(cluster.pending().len(), "pending pod");
            let namespaces = words::list(cluster.pending().map(|pod| pod.namespace()).dedup(), 3);
            let text = format!(
                "The scope leaves out {elsewhere}, in {namespaces}. Use -A, without -l, to see all."
            );
            self.scenario.caveats.push(Caveat::new(CaveatCode::EmptyScope, text));
        }
        Ok(pods)
    }
}
