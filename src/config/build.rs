//! From a document to profiles that can run.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    Body, Config, ConfigError, Edit,
    document::{Document, Extender, ProfileSpec, key, without_nulls},
    merge::Catalog,
    stand_in,
    tuning::{
        Tuned, {self},
    },
    validate,
};
use crate::{
    framework::{
        ArgError, Args, Instance, MAX_SCORE, Point, Profile, Registration, Registry, Scheduler,
        Slot,
    },
    model::{Caveat, CaveatCode},
    release::Release,
    words,
};

/// A scheduler, and what there is to say about its config.
#[derive(Clone, Debug)]
pub struct Built {
    pub scheduler: Scheduler,
    pub caveats: Vec<Caveat>,
}

impl Config {
    pub fn build(
        &self,
        registry: &Registry,
        release: &Release,
        edits: &[Edit],
    ) -> Result<Built, ConfigError> {
        let catalog = Catalog { registry: &self.registry(registry), release };
        let (tuned, mut scheduler) = self.resolve(catalog, edits)?;
        if let Body::Legacy(legacy) = &self.body {
            for profile in &mut scheduler.profiles {
                Arc::make_mut(profile).runs_all_filters = legacy.runs_all_filters;
            }
        }
        scheduler.estimates = Self::estimates(&scheduler, catalog, edits);
        let caveats = [
            (CaveatCode::Config, self.notices.clone()),
            (CaveatCode::Config, idle_misspellings(&tuned.document, catalog)),
            (CaveatCode::NotEvaluated, not_evaluated(&scheduler, catalog)),
            (CaveatCode::Tuning, tuned.notices),
        ];
        let caveats = caveats.into_iter().flat_map(|(code, texts)| {
            texts.into_iter().unique().map(move |text| Caveat::new(code, text))
        });
        Ok(Built { scheduler, caveats: caveats.collect() })
    }

    /// Profiles for GKE's packing scheduler and, where the config is another scheduler's, for the
    /// default one.
    fn estimates(scheduler: &Scheduler, catalog: Catalog<'_>, edits: &[Edit]) -> Vec<Arc<Profile>> {
        let config = Self::well_known();
        let resolved = config.resolve(catalog, edits).or_else(|_| config.resolve(catalog, &[]));
        let profiles = resolved.into_iter().flat_map(|(_, it)| it.profiles);
        let undescribed =
            profiles.filter(|it| scheduler.profiles.iter().all(|own| own.name != it.name));
        undescribed
            .map(|it| Arc::new(Profile { is_estimate: true, ..Arc::unwrap_or_clone(it) }))
            .collect()
    }

    /// Blames a failure on the config if it fails alone, and else on the edits.
    pub(super) fn resolve(
        &self,
        catalog: Catalog<'_>,
        edits: &[Edit],
    ) -> Result<(Tuned, Scheduler), ConfigError> {
        let untouched = Tuned::from(self.document(catalog)?);
        let scheduler = catalog.scheduler(&untouched).map_err(|it| self.invalid(vec![it]))?;
        if edits.is_empty() {
            return Ok((untouched, scheduler));
        }
        let tuned = tuning::apply(untouched, edits, catalog)?;
        let refused = |problem| ConfigError::Edit { flags: edits.iter().join(" "), problem };
        let scheduler = catalog.scheduler(&tuned).map_err(refused)?;
        Ok((tuned, scheduler))
    }

    fn document(&self, catalog: Catalog<'_>) -> Result<Document, ConfigError> {
        match &self.body {
            Body::Preset(document) => Ok(document(catalog.release).completed()),
            Body::Legacy(legacy) => Ok(legacy.document.clone()),
            Body::Document(document) => {
                let document = document.clone().completed();
                let problems = validate::problems(&document, catalog);
                if problems.is_empty() { Ok(document) } else { Err(self.invalid(problems)) }
            }
        }
    }
}

impl Catalog<'_> {
    /// The scheduler ignores any args of its own plugins that take none.
    pub(super) fn instance(
        self,
        profile: &ProfileSpec,
        plugin: &Arc<Registration>,
    ) -> Result<Arc<Instance>, ArgError> {
        let written = without_nulls(profile.args(&plugin.name).0.into());
        let args = written.as_object().filter(|_| !plugin.is_stock || !plugin.args.is_empty());
        plugin.build(&Args(args.cloned().unwrap_or_default()), self.release)
    }

    fn scheduler(self, tuned: &Tuned) -> Result<Scheduler, String> {
        let mut profiles: Vec<Arc<Profile>> = Vec::new();
        for spec in &tuned.document.profiles {
            let name = spec.name();
            let profile = self.profile(spec, tuned).map_err(|problem| {
                format!("creating profile for scheduler name {name}: {problem}")
            })?;
            let sorter =
                |profile: &Profile| profile.at(Point::QueueSort).iter().map(Slot::name).join("");
            let own = sorter(&profile);
            if let Some(first) = profiles.first().map(|it| sorter(it)).filter(|it| *it != own) {
                return Err(format!(
                    "different queue sort plugins for profile {name:?}: {own:?}, first: {first:?}"
                ));
            }
            profiles.push(Arc::new(profile));
        }
        Ok(Scheduler { profiles, estimates: Vec::new() })
    }

    fn profile(self, spec: &ProfileSpec, tuned: &Tuned) -> Result<Profile, String> {
        let document = &tuned.document;
        let spec = &ignoring_managed_resources(spec, &document.extenders);
        let percentage =
            spec.percentage_of_nodes_to_score.or(document.percentage_of_nodes_to_score);
        let mut profile = Profile {
            name: spec.name().into(),
            percentage_of_nodes_to_score: percentage.unwrap_or(0).try_into().unwrap_or(0),
            ..Profile::default()
        };
        let mut instances: BTreeMap<String, Arc<Instance>> = BTreeMap::new();
        for point in Point::CONFIGURABLE {
            for entry in self.at(spec, point) {
                let name = entry.name.as_str();
                if profile.slot(point, name).is_some() {
                    return Err(format!("plugin {name:?} already registered as \"{point}Plugin\""));
                }
                let instance = match instances.get(name) {
                    Some(instance) => instance.clone(),
                    None => self.initialize(spec, name, point)?,
                };
                if !self.runs_at(&instance.registration, point) {
                    return Err(format!("plugin {name:?} does not extend {point}Plugin plugin"));
                }
                instances.insert(name.to_owned(), instance.clone());
                let mirrored = point == Point::Score && tuned.mirrored.contains(name);
                let slot = Slot { instance, weight: entry.weight, mirrored };
                profile.points.entry(point).or_default().push(slot);
            }
        }
        check_complete(&profile)?;
        self.check_weights(spec)?;
        add_extenders(&mut profile, &document.extenders);
        Ok(profile)
    }

    /// The scheduler's own test for overflow, which a running sum below zero also fails.
    fn check_weights(self, spec: &ProfileSpec) -> Result<(), String> {
        let listed = spec.set(&key(Point::Score)).enabled.iter().cloned();
        let mut entries =
            listed.chain(self.multi_point(spec)).unique_by(|entry| entry.name.clone());
        let sum = entries.try_fold(0i64, |sum, entry| match entry.weight {
            _ if sum < 0 => {
                Err(", as the scheduler says where negative weights outweigh those before them")
            }
            0 => sum.checked_add(MAX_SCORE).ok_or(""),
            weight => weight.checked_mul(MAX_SCORE).and_then(|it| it.checked_add(sum)).ok_or(""),
        });
        sum.map(drop).map_err(|cause| format!("total score of Score plugins could overflow{cause}"))
    }

    fn initialize(
        self,
        spec: &ProfileSpec,
        name: &str,
        point: Point,
    ) -> Result<Arc<Instance>, String> {
        let Some(plugin) = self.find(name) else {
            if name.is_empty() || name == super::document::ALL {
                return Err(format!("{point}Plugin {name:?} does not exist"));
            }
            return Ok(stand_in::unknown_plugin(name, self.points_of(spec, name), spec.args(name)));
        };
        if !(plugin.exists_in)(self.release) {
            let version = self.release.modelled();
            return Err(format!("{point}Plugin {name:?} does not exist in Kubernetes {version}"));
        }
        self.instance(spec, plugin)
            .map_err(|error| format!("initializing plugin {name:?}: {error}"))
    }
}

fn check_complete(profile: &Profile) -> Result<(), String> {
    let (name, sorters) = (&profile.name, profile.at(Point::QueueSort).len());
    if sorters != 1 {
        return Err(format!(
            "only one queue sort plugin required for profile with scheduler name {name:?}, but got {sorters}"
        ));
    }
    if profile.at(Point::Bind).is_empty() {
        return Err(format!(
            "at least one bind plugin is needed for profile with scheduler name {name:?}"
        ));
    }
    Ok(())
}

/// What extenders take over replaces the resources that NodeResourcesFit was told to ignore.
fn ignoring_managed_resources(spec: &ProfileSpec, extenders: &[Extender]) -> ProfileSpec {
    let managed = extenders.iter().flat_map(|extender| &extender.managed_resources);
    let ignored =
        managed.filter(|it| it.ignored_by_scheduler).map(|it| it.name.as_str()).collect_vec();
    let mut spec = spec.clone();
    if !ignored.is_empty() {
        spec.set_arg("NodeResourcesFit", "ignoredResources", ignored.into());
    }
    spec
}

/// An extender filters and scores after the plugins. At PostFilter and Bind, a plugin that succeeds
/// ends the list, so there it comes first.
fn add_extenders(profile: &mut Profile, extenders: &[Extender]) {
    for (index, extender) in extenders.iter().enumerate() {
        let instance = stand_in::extender(extender, (extenders.len() > 1).then_some(index + 1));
        for &point in &instance.registration.points {
            let slots = profile.points.entry(point).or_default();
            let place = if matches!(point, Point::Filter | Point::Score) { slots.len() } else { 0 };
            let slot =
                Slot { instance: instance.clone(), weight: extender.weight, mirrored: false };
            slots.insert(place, slot);
        }
    }
}

/// A sentence for each stand-in, on which parts of an answer it could change.
fn not_evaluated(scheduler: &Scheduler, catalog: Catalog<'_>) -> Vec<String> {
    let slots = scheduler.profiles.iter().flat_map(|profile| profile.slots());
    let absent = slots.map(Slot::registration).filter(|it| catalog.find(&it.name).is_none());
    let sentence = |plugin: &Registration| {
        let parts = plugin.points.iter().filter_map(|point| match point {
            Point::PreEnqueue => Some("whether a pod is tried"),
            Point::QueueSort => Some("the order of the queue"),
            Point::PreFilter | Point::Filter => Some("which nodes fit"),
            Point::PostFilter => Some("preemption"),
            Point::PreScore | Point::Score => Some("which node wins"),
            Point::PostBind => None,
            _ => Some("whether the binding succeeds"),
        });
        let parts = words::list(parts.dedup(), usize::MAX);
        let effect = if parts.is_empty() {
            format!("at {} it changes no answer", key(Point::PostBind))
        } else {
            format!("it could change {parts}")
        };
        let misspelt = meant(&plugin.name, catalog).map(|it| format!(" Did you mean {it}?"));
        format!("{} is not evaluated; {effect}.{}", plugin.name, misspelt.unwrap_or_default())
    };
    absent.map(sentence).collect()
}

/// The scheduler says nothing when a plugin that it lacks is disabled or given args.
fn idle_misspellings(document: &Document, catalog: Catalog<'_>) -> Vec<String> {
    let names = document.profiles.iter().flat_map(|profile| {
        let disabled = profile.plugins.values().flatten().flat_map(|set| &set.disabled);
        disabled.map(|it| &it.name).chain(profile.plugin_config.iter().map(|it| &it.name))
    });
    let notice = |name: &String| {
        let meant = meant(name, catalog).filter(|_| catalog.find(name).is_none())?;
        Some(format!("The config names {name}, which has no effect on {meant}. Is it misspelt?"))
    };
    names.filter_map(notice).collect()
}

/// The plugin that `name` is at most two slips from.
fn meant<'a>(name: &str, catalog: Catalog<'a>) -> Option<&'a str> {
    words::nearest(name, catalog.registry.plugins().map(Registration::name))
        .filter(|it| strsim::damerau_levenshtein(&it.to_lowercase(), &name.to_lowercase()) <= 2)
}
