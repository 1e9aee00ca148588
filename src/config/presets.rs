//! The configs that platforms are known to run.

use serde_json::json;

use super::{
    Body, Config, ConfigError, Provenance, Recipe,
    document::{ALL, Document, Entry, ProfileSpec, key},
    policy::Legacy,
};
use crate::{
    framework::{Point, Provider, Registry},
    model::{PodSpec, labels},
    release::{Behaviour, Release},
};

const FIT: &str = "NodeResourcesFit";
const GKE_SCHEDULER: &str = "gke.io/optimize-utilization-scheduler";

struct Preset {
    name: &'static str,
    document: fn(&Release) -> Document,
    notice: Option<&'static str>,
}

const PRESETS: [Preset; 7] = [
    Preset { name: "default", document: |_| Document::default(), notice: None },
    Preset { name: "most-allocated", document: |_| of([most_allocated()]), notice: None },
    Preset {
        name: "openshift-low-node-utilization",
        document: |_| Document::default(),
        notice: None,
    },
    Preset { name: "openshift-high-node-utilization", document: openshift_packing, notice: None },
    Preset { name: "openshift-no-scoring", document: openshift_no_scoring, notice: None },
    Preset { name: "aks", document: aks, notice: None },
    Preset {
        name: "gke-optimize-utilization",
        document: gke,
        notice: Some(
            "GKE publishes no weights for gke.io/optimize-utilization-scheduler. Its pods are scored \
             with MostAllocated, so which nodes fit is reliable and which one wins is an estimate.",
        ),
    },
];

impl Config {
    /// A platform's config or an algorithm provider, by name in any case.
    pub fn preset(name: &str, registry: &Registry) -> Result<Self, ConfigError> {
        Ok(Self { recipe: Recipe::Preset(name.to_owned()), ..Self::find_preset(name, registry)? })
    }

    /// Every scheduler that is known to filter as the default one does.
    pub(super) fn well_known() -> Self {
        Self::new(Provenance::Assumed, "the well-known schedulers", Body::Preset(gke))
    }

    fn find_preset(name: &str, registry: &Registry) -> Result<Self, ConfigError> {
        if let Some(provider) = registry.providers().find(|it| it.name().eq_ignore_ascii_case(name))
        {
            let legacy = Box::new(Legacy::from_provider(provider, registry));
            return Ok(Self::new(
                Provenance::Assumed,
                format!("the provider {}", provider.name()),
                Body::Legacy(legacy),
            ));
        }
        let Some(preset) = PRESETS.iter().find(|it| it.name.eq_ignore_ascii_case(name)) else {
            let names =
                PRESETS.iter().map(|it| it.name).chain(registry.providers().map(Provider::name));
            let known = names.map(str::to_owned).collect();
            return Err(ConfigError::UnknownPreset { name: name.to_owned(), known });
        };
        let place = format!("the preset {}", preset.name);
        let notices = preset.notice.map(str::to_owned).into_iter().collect();
        Ok(Self { notices, ..Self::new(Provenance::Assumed, place, Body::Preset(preset.document)) })
    }
}

fn of(profiles: impl Into<Vec<ProfileSpec>>) -> Document {
    Document { profiles: profiles.into(), ..Document::default() }
}

fn most_allocated() -> ProfileSpec {
    let mut profile = ProfileSpec::default();
    profile.set_arg(FIT, "scoringStrategy", json!({"type": "MostAllocated"}));
    profile
}

fn openshift_packing(_: &Release) -> Document {
    let mut profile = most_allocated();
    let score = profile.set_mut(&key(Point::Score));
    score.disabled.push(Entry::new("NodeResourcesBalancedAllocation", 0));
    score.enabled.push(Entry::new(FIT, 5));
    of([profile])
}

fn openshift_no_scoring(_: &Release) -> Document {
    let mut profile = ProfileSpec::default();
    for point in [Point::PreScore, Point::Score] {
        profile.set_mut(&key(point)).disabled.push(Entry::new(ALL, 0));
    }
    of([profile])
}

fn aks(release: &Release) -> Document {
    let mut profile = ProfileSpec::default();
    if release.has(Behaviour::AksSpreadsZonesEvenly) {
        let constraints = [(&labels::HOSTNAME, 3), (&labels::ZONE, 1)].map(|(key, skew)| {
            json!({"maxSkew": skew, "topologyKey": key.as_str(), "whenUnsatisfiable": "ScheduleAnyway"})
        });
        profile.set_arg("PodTopologySpread", "defaultingType", json!("List"));
        profile.set_arg("PodTopologySpread", "defaultConstraints", json!(constraints));
    }
    of([profile])
}

fn gke(_: &Release) -> Document {
    let named = |name: &str, profile| ProfileSpec { scheduler_name: Some(name.into()), ..profile };
    of([
        named(PodSpec::DEFAULT_SCHEDULER, ProfileSpec::default()),
        named(GKE_SCHEDULER, most_allocated()),
    ])
}
