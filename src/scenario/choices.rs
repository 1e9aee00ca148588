//! The user's choices, and the cluster and scheduler that they make of a source's data.

use std::sync::Arc;

use super::{PendingPods, Placing, WhatIf, WhatIfError, WhatIfResult, has_autoscaler};
use crate::{
    advisors::{AdvisorContext, Cause, SchedulerDown, Shortfall, shortfalls},
    cluster::Cluster,
    config::{Config, ConfigError, Edit},
    controlplane::admission,
    fixes::{Fixer, Reality},
    framework::{Registry, Scheduler},
    model::{Caveat, CaveatCode, Kind, Text, Time, catalogue::Catalogue},
    release::ReleaseChoice,
    source::{ClusterData, ConfigClue, Origin, Wanted},
};

/// Everything that the user has chosen, by flag or by key.
#[derive(Clone, Debug)]
pub struct Choices {
    pub registry: Arc<Registry>,
    pub release: ReleaseChoice,
    /// `None` takes what the source found, else the defaults.
    pub config: Option<Config>,
    /// `None` works the sizes of new nodes out from the cluster.
    pub instance_types: Option<Arc<Catalogue>>,
    pub edits: Vec<Edit>,
    pub what_ifs: Vec<WhatIf>,
    pub pending: PendingPods,
    /// What aims a suggested command at the cluster, but for its context.
    pub kubectl_flags: Vec<String>,
    /// What gives a suggested whynode command the same files, release and config.
    pub arguments: Vec<String>,
}

/// What the engine runs on.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub cluster: Cluster,
    pub scheduler: Scheduler,
    pub config: Config,
    /// The flags that make this differ from the real cluster.
    pub hypothetical: Vec<String>,
    /// Those that hold for every pod.
    pub caveats: Vec<Caveat>,
    pub what_if: WhatIfResult,
    /// When the data was current, where that is known.
    pub taken: Option<Time>,
    /// What gives another whynode command this scenario.
    pub arguments: Vec<String>,
    reality: Reality,
}

impl Scenario {
    pub fn context(&self) -> AdvisorContext<'_> {
        AdvisorContext {
            cluster: &self.cluster,
            scheduler: &self.scheduler,
            now: self.taken,
            is_real: self.hypothetical.is_empty(),
        }
    }

    /// The owners that lack pods: those of the what-ifs, and then the others in `namespace`.
    pub fn shortfalls(&self, namespace: Option<&Text>) -> Vec<Arc<Shortfall>> {
        let WhatIfResult { shortfalls: refused, scaled, .. } = &self.what_if;
        let others = shortfalls(self.context(), namespace).into_iter().filter(|it| {
            !scaled.contains(&it.owner) && refused.iter().all(|own| own.owner != it.owner)
        });
        refused.iter().cloned().chain(others).map(Arc::new).collect()
    }

    pub fn is_of_recording(&self) -> bool {
        self.caveats.iter().any(|it| it.code == CaveatCode::Recording)
    }

    /// With further what-ifs on top, which alone make its `what_if`.
    pub fn trying(&self, what_ifs: &[WhatIf], placing: Placing) -> Result<Self, WhatIfError> {
        let what_if =
            WhatIfResult::placing(placing, &self.scheduler, &self.cluster, what_ifs, self.taken)?;
        let mut after = Self { cluster: what_if.cluster.clone(), what_if, ..self.clone() };
        after.hypothetical.extend(what_ifs.iter().map(WhatIf::to_string));
        Ok(after)
    }

    pub fn fixer(&self) -> Fixer<'_> {
        Fixer { scheduler: &self.scheduler, reality: &self.reality }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ScenarioError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    WhatIf(#[from] WhatIfError),
}

impl Choices {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self {
            registry,
            release: ReleaseChoice::default(),
            config: None,
            instance_types: None,
            edits: Vec::new(),
            what_ifs: Vec::new(),
            pending: PendingPods::default(),
            kubectl_flags: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// The same without anything hypothetical.
    pub fn baseline(&self) -> Self {
        Self {
            release: self.release.clone(),
            config: self.config.clone(),
            instance_types: self.instance_types.clone(),
            kubectl_flags: self.kubectl_flags.clone(),
            arguments: self.arguments.clone(),
            ..Self::new(self.registry.clone())
        }
    }

    pub fn is_hypothetical(&self) -> bool {
        !self.edits.is_empty() || !self.what_ifs.is_empty()
    }

    /// What every registered plugin reads, since any can be turned on later.
    pub fn wanted(&self) -> Wanted {
        let annotations = self
            .registry
            .plugins()
            .flat_map(|plugin| &plugin.annotations)
            .chain(&admission::ANNOTATIONS);
        let annotations = annotations.copied().chain(Fixer::annotations());
        Wanted::all_kinds(annotations.chain(crate::advisors::annotations()))
    }

    pub fn scenario(&self, data: &ClusterData) -> Result<Scenario, ScenarioError> {
        self.scenario_after(None, data)
    }

    /// `earlier` is what these choices made of data with the same config. Its what-ifs are taken over if they still hold.
    pub fn scenario_after(
        &self,
        earlier: Option<&Scenario>,
        data: &ClusterData,
    ) -> Result<Scenario, ScenarioError> {
        let mut caveats = data.caveats.clone();
        caveats.extend(self.release_caveat(data));
        let config = self.config.clone().unwrap_or_else(|| self.found_config(data, &mut caveats));
        let built = config.build(&self.registry, data.cluster.release(), &self.edits)?;
        caveats.extend(built.caveats);
        caveats.extend(
            data.taken
                .and_then(|now| SchedulerDown::at(&data.cluster, now))
                .map(|down| Caveat::new(CaveatCode::SchedulerSilent, down.summary())),
        );
        let cluster = data.cluster.clone().with_instance_types(self.instance_types.as_ref());
        // An autoscaler's Events and the time tell which nodes it can add.
        let holds = |it: &&Scenario| {
            !self.what_ifs.is_empty()
                && it.reality.cluster.is_same_but_for_events(&data.cluster)
                && !has_autoscaler(&cluster)
        };
        let what_if = match earlier.filter(holds).map(|it| it.what_if.clone()) {
            Some(mut known) => {
                known.cluster = known.cluster.with_events_of(&cluster);
                known
            }
            None => WhatIfResult::asked(
                &built.scheduler,
                &cluster,
                &self.what_ifs,
                &self.pending,
                data.taken,
            )?,
        };
        caveats.extend(what_if.caveats.iter().cloned());
        let what_ifs = self.what_ifs.iter().map(WhatIf::to_string);
        let hypothetical = self.edits.iter().map(Edit::to_string).chain(what_ifs).collect();
        let mut kubectl_flags = self.kubectl_flags.clone();
        // Without a kubeconfig, the server's address stands in for the context's name.
        if let Origin::Live { context } = &data.origin
            && !context.contains("://")
        {
            kubectl_flags.extend(["--context".to_owned(), context.clone()]);
        }
        let edits = self.edits.iter().filter_map(|it| shlex::split(&it.to_string())).flatten();
        let moment =
            data.taken.filter(|_| caveats.iter().any(|it| it.code == CaveatCode::Recording));
        let arguments = ((data.origin == Origin::Demo).then(|| "--demo".to_owned()).into_iter())
            .chain(self.arguments.iter().chain(&kubectl_flags).cloned())
            .chain(moment.into_iter().flat_map(|at| ["--at".to_owned(), at.to_string()]))
            .chain(edits.chain(self.what_ifs.iter().flat_map(WhatIf::arguments)))
            .collect();
        let reality = self.reality(data, &what_if, kubectl_flags);
        Ok(Scenario {
            cluster: what_if.cluster.clone(),
            scheduler: built.scheduler,
            config,
            hypothetical,
            caveats,
            what_if,
            taken: data.taken,
            arguments,
            reality,
        })
    }

    fn reality(
        &self,
        data: &ClusterData,
        result: &WhatIfResult,
        kubectl_flags: Vec<String>,
    ) -> Reality {
        let (cluster, unapplied) = (data.cluster.clone(), result.unapplied().to_vec());
        let mut reality = Reality { cluster, kubectl_flags, unapplied, cordoned: Vec::new() };
        for what_if in &self.what_ifs {
            match what_if {
                WhatIf::Cordon(nodes) | WhatIf::Drain(nodes) => {
                    reality.cordoned.extend(nodes.resolve(&data.cluster).unwrap_or_default());
                }
                WhatIf::Edit(pod) => reality.unapplied.push(data.cluster.workload_of(pod)),
                _ => {}
            }
        }
        reality
    }

    /// A config that the user did not give must not stop the answer, so a bad one yields to the defaults.
    pub(super) fn found_config(&self, data: &ClusterData, caveats: &mut Vec<Caveat>) -> Config {
        let found = match &data.config {
            None => return Config::assumed(),
            Some(ConfigClue::Read { text, place }) => Config::parse(text, place, &self.registry),
            Some(ConfigClue::Chosen { preset }) => Config::preset(preset, &self.registry),
            Some(ConfigClue::Inferred { preset, reason }) => {
                Config::inferred(preset, reason, &self.registry)
            }
        };
        let usable = found.and_then(|config| {
            config.build(&self.registry, data.cluster.release(), &[]).map(|_| config)
        });
        usable.unwrap_or_else(|error| {
            caveats.push(Caveat::new(
                CaveatCode::Config,
                format!(
                    "The cluster's config cannot be used, so the defaults are assumed: {error}"
                ),
            ));
            Config::assumed()
        })
    }

    fn release_caveat(&self, data: &ClusterData) -> Option<Caveat> {
        let release = data.cluster.release();
        let (version, modelled) = (release.version(), release.modelled());
        if version != modelled {
            let text = format!(
                "Kubernetes {version} is not modelled, so it is judged by the rules of {modelled}."
            );
            return Some(Caveat::new(CaveatCode::UnmodelledRelease, text));
        }
        let is_assumed = self.release.version.or(data.version).is_none()
            && data.cluster.gap(Kind::Node).is_none();
        let text = format!(
            "The data names no Kubernetes version, so {version} is assumed. Set it with --kube-version."
        );
        is_assumed.then(|| Caveat::new(CaveatCode::AssumedRelease, text))
    }
}
