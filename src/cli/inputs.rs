//! Flags, resolved to a cluster, a scheduler and the pods in question.

use std::{path::PathBuf, sync::Arc};

use itertools::Itertools;

use super::{
    exit::Failure,
    flags::{Flags, OutputFlags},
    output::{show_progress, with_progress},
    past::Past,
    scheduler_flags::choose_config,
    what_if_flags::TargetChange,
};
use crate::{
    explain::{Scenarios, Subjects, Target, TargetError},
    framework::Registry,
    model::Text,
    release::ReleaseChoice,
    report::Extent,
    scenario::{Choices, PendingPods, Scenario, Scope, WhatIf},
    source::{ClusterData, demo, files, live::Connection, recording},
    tui::Settings,
};

const TRYING: &str = "Trying the what-ifs";

/// Where the cluster comes from. A live one has been logged in to, and not yet read.
pub enum Source {
    Demo,
    Files(Vec<PathBuf>),
    Recording(Past),
    Live(Box<Connection>),
}

impl Source {
    /// Adds the config that the settings give for a live cluster's context, unless one was chosen.
    pub fn with_saved_config(&self, mut choices: Choices) -> Result<Choices, Failure> {
        if let (Self::Live(connection), None) = (self, &choices.config)
            && let Some(own) =
                Settings::load().map_err(Failure::Usage)?.contexts.get(&connection.context())
        {
            choices.config = choose_config(
                own.scheduler_config.as_deref(),
                own.preset.as_deref(),
                &choices.registry,
            )?;
        }
        Ok(choices)
    }

    pub fn load_with_progress(&self, choices: &Choices) -> Result<ClusterData, Failure> {
        match self {
            // It has a line of its own, which names the kinds.
            Self::Live(_) => self.load(choices),
            _ => with_progress("Reading", || self.load(choices)),
        }
    }

    pub fn load(&self, choices: &Choices) -> Result<ClusterData, Failure> {
        let (wanted, release) = (choices.wanted(), &choices.release);
        Ok(match self {
            Self::Demo => demo::load(&wanted, release)?,
            Self::Files(paths) => files::load(paths, &wanted, release)?,
            Self::Recording(past) => past.data()?,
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
        let instance_types = self.source.instance_types.as_deref().map(files::read_instance_types);
        Ok(Choices {
            release,
            config: self.scheduler.config(registry)?,
            instance_types: instance_types.transpose()?.map(Arc::new),
            edits: self.scheduler.edits(),
            kubectl_flags: self.cluster.for_kubectl(),
            arguments: self.arguments(),
            ..Choices::new(registry.clone())
        })
    }

    /// What gives another command the same files and the same scheduler.
    fn arguments(&self) -> Vec<String> {
        let path = |path: &PathBuf| path.display().to_string();
        let gates =
            self.release.feature_gates.iter().map(|it| ("--feature-gates", Some(it.to_string())));
        let single = [
            ("--instance-types", self.source.instance_types.as_ref().map(path)),
            ("--kube-version", self.release.kube_version.map(|it| it.to_string())),
        ];
        let files = self.source.from.iter().map(|it| ("--from", Some(path(it))));
        let flags = files.chain(single).chain(gates).chain(self.scheduler.arguments());
        flags.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
    }

    /// `is_bare` is true for a plain `whynode`, which opens the demo where there is no cluster to reach.
    pub fn source(&self, is_bare: bool, choices: &Choices) -> Result<Source, Failure> {
        let options = self.cluster.options(self.scope.namespace.as_deref());
        let is_offline = self.source.demo || !self.source.from.is_empty();
        if is_offline && self.cluster.any() {
            return Err(Failure::Usage("--from and --demo read no cluster, so kubeconfig flags such as --context do not apply".to_owned()));
        }
        if let [path] = &self.source.from[..]
            && recording::is_recording(path)
        {
            let timeline = recording::open(path, &choices.wanted(), &choices.release)?;
            let at = self.source.at.as_ref().map(|when| timeline.resolve(when)).transpose()?;
            return Ok(Source::Recording(Past { timeline, at, tells_histories: false }));
        }
        if self.source.at.is_some() {
            return Err(Failure::Usage(
                "--at needs a recording as the only --from. `whynode record FILE` makes one"
                    .to_owned(),
            ));
        }
        Ok(if !self.source.from.is_empty() {
            Source::Files(self.source.from.clone())
        } else if self.source.demo || is_bare && !self.cluster.any() && !options.has_credentials() {
            Source::Demo
        } else {
            Source::Live(Box::new(Connection::open(&options)?))
        })
    }

    /// A manifest's objects go to the namespace that kubectl would choose.
    pub fn what_ifs(&self, source: &Source) -> Result<Vec<WhatIf>, Failure> {
        let namespace = match source {
            Source::Live(connection) => connection.namespace(),
            _ => self.scope.namespace.as_deref().unwrap_or("default"),
        };
        self.scheduler.what_if.read(namespace, &self.source.from)
    }

    /// As in kubectl, `-A` wins over `-n`.
    pub fn scope(&self, default_namespace: Option<&str>) -> Scope {
        let namespace = self
            .scope
            .namespace
            .as_deref()
            .filter(|name| !name.is_empty())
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
    /// Set where the data is a moment of a recording.
    pub past: Option<Past>,
    change: Option<TargetChange>,
}

impl Inputs {
    /// For a command, whose scope on a live cluster is the context's namespace.
    pub fn load(flags: &Flags, registry: &Arc<Registry>) -> Result<Self, Failure> {
        let choices = flags.choices(registry)?;
        let source = flags.source(false, &choices)?;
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
        let pending = PendingPods::InScope(scope.clone());
        let choices = Choices {
            what_ifs: flags.what_ifs(source)?,
            pending,
            ..source.with_saved_config(choices)?
        };
        let data = source.load_with_progress(&choices)?;
        // The process ends with the command, and freeing a large cluster takes a tenth of its time.
        std::mem::forget(data.cluster.clone());
        let scenario = with_progress(TRYING, || choices.scenario(&data))?;
        Ok(Self {
            choices,
            data,
            scenario,
            scope,
            past: if let Source::Recording(past) = source { Some(past.clone()) } else { None },
            change: flags.scheduler.what_if.of_target(),
        })
    }

    pub fn extent(&self, output: &OutputFlags) -> Result<Extent, Failure> {
        let node =
            output.node.as_deref().map(|name| self.scenario.cluster.find_node(name)).transpose();
        let node = node.map_err(|error| Failure::Usage(format!("--node: {error}")))?;
        Ok(Extent {
            top: output.top,
            node: node.map(|it| it.name.clone()),
            timings: output.timings,
        })
    }

    /// For a command that places the pending pods itself, unless they decide how many nodes come.
    pub fn leave_pods_pending(&mut self) -> Result<(), Failure> {
        let what_ifs = &self.choices.what_ifs;
        if what_ifs.iter().any(WhatIf::adds_nodes) && !what_ifs.iter().any(WhatIf::grows) {
            self.choices.pending = PendingPods::None;
            self.scenario = with_progress(TRYING, || self.choices.scenario(&self.data))?;
        }
        Ok(())
    }

    /// What is in question. `--replicas`, `--evict` and `--restart` turn their target into a what-if.
    pub fn ask(self, targets: &[Target]) -> Result<(Arc<Scenarios>, Subjects), Failure> {
        let doing = if self.change.is_some() { TRYING } else { "Explaining" };
        let asked = with_progress(doing, || self.resolve(targets))?;
        // As with the cluster: a what-if leaves many forks of it.
        std::mem::forget(asked.0.clone());
        Ok(asked)
    }

    fn resolve(mut self, targets: &[Target]) -> Result<(Arc<Scenarios>, Subjects), Failure> {
        let mut targets = Target::with_leading_type(targets);
        if let Some(change) = self.change {
            let usage = match change {
                TargetChange::Scale(_) => "--replicas needs -f, or one pod or workload",
                TargetChange::Evict => "--evict needs one pod, or a workload for its first pod",
                TargetChange::Restart => "--restart needs one workload",
            };
            let target = targets.drain(..).exactly_one();
            let target = target.map_err(|_| Failure::Usage(usage.to_owned()))?;
            let (cluster, scope) = (&self.data.cluster, &self.scope);
            let workload = || target.workload(&self.scenario.cluster, scope);
            self.choices.what_ifs.push(match change {
                TargetChange::Scale(replicas) => WhatIf::Scale { workload: workload()?, replicas },
                TargetChange::Evict => WhatIf::Evict(target.pods(cluster, scope)?[0].key()),
                TargetChange::Restart => WhatIf::Restart(workload()?),
            });
            self.scenario = self.choices.scenario(&self.data)?;
        } else if !targets.is_empty()
            && self.choices.pending != PendingPods::None
            && self.choices.what_ifs.iter().any(WhatIf::adds_nodes)
        {
            let pods = targets.iter().flat_map(|it| it.pods(&self.data.cluster, &self.scope));
            self.choices.pending = PendingPods::Named(pods.flatten().map(|it| it.key()).collect());
            self.scenario = self.choices.scenario(&self.data)?;
        }
        let mut subjects = match (Subjects::of(&self.scenario, &self.scope, &targets), &self.past) {
            (Err(TargetError::NotFound(error)), Some(past)) => {
                self.data = past.look_for(&targets, &self.data, &self.scope, error)?;
                self.scenario = self.choices.scenario(&self.data)?;
                Subjects::of(&self.scenario, &self.scope, &targets)?
            }
            (subjects, _) => subjects?,
        };
        if let Some(past) = &self.past {
            past.add_histories(&mut subjects, &self.choices, &self.data)?;
        }
        self.scenario.caveats.append(&mut subjects.caveats);
        Ok((Arc::new(Scenarios::alone(self.scenario)), subjects))
    }
}
