//! Kubernetes versions and feature gates, resolved to named behaviours.
//!
//! Plugins ask a [`Release`] for a [`Behaviour`] or a [`Gate`], and never compare versions.

mod table;
mod version;

use std::str::FromStr;

use itertools::Itertools;
use strum::IntoEnumIterator;

pub use table::{ASSUMED, Behaviour, Gate};
pub use version::MODELLED;
pub(crate) use version::Version;

/// How one build of kube-scheduler, with its gates, behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    version: Version,
    modelled: Version,
    behaviours: u128,
    gates: u64,
}

impl Release {
    pub fn new(version: Version) -> Self {
        let modelled = version.nearest_modelled();
        let behaviours =
            Behaviour::iter().filter(|it| it.holds_in(modelled)).map(|it| 1 << it as u8).sum();
        let gates =
            Gate::iter().filter(|it| it.is_default_in(modelled)).map(|it| 1 << it as u8).sum();
        Self { version, modelled, behaviours, gates }
    }

    /// Overrides a gate, as `--feature-gates` does.
    pub fn with(mut self, setting: GateSetting) -> Result<Self, GateError> {
        if !setting.gate.exists_in(self.modelled) {
            return Err(GateError::NotInRelease(setting.gate, self.modelled));
        }
        let bit = 1 << setting.gate as u8;
        self.gates = if setting.on { self.gates | bit } else { self.gates & !bit };
        Ok(self)
    }

    /// The version that was asked for.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The version whose rules apply: the nearest one that is modelled.
    pub fn modelled(&self) -> Version {
        self.modelled
    }

    pub fn has(&self, behaviour: Behaviour) -> bool {
        self.behaviours & (1 << behaviour as u8) != 0
    }

    pub fn gate(&self, gate: Gate) -> bool {
        self.gates & (1 << gate as u8) != 0
    }

    /// The gates that differ from the version's defaults.
    pub fn overrides(&self) -> impl Iterator<Item = GateSetting> {
        let changed =
            Gate::iter().filter(|&gate| self.gate(gate) != gate.is_default_in(self.modelled));
        changed.map(|gate| GateSetting { gate, on: self.gate(gate) })
    }
}

impl Default for Release {
    fn default() -> Self {
        Self::new(ASSUMED)
    }
}

/// What `--kube-version` and `--feature-gates` ask for.
#[derive(Clone, Debug, Default)]
pub struct ReleaseChoice {
    pub version: Option<Version>,
    pub gates: Vec<GateSetting>,
}

impl ReleaseChoice {
    /// The release, given the version that the cluster's source `found`.
    pub fn resolve(&self, found: Option<Version>) -> Result<Release, GateError> {
        let release = Release::new(self.version.or(found).unwrap_or(ASSUMED));
        self.gates.iter().try_fold(release, |release, &setting| release.with(setting))
    }
}

/// One `Name=bool` of `--feature-gates`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GateSetting {
    pub gate: Gate,
    pub on: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GateError {
    #[error("expected Name=true or Name=false, not {0:?}")]
    Syntax(String),
    #[error("{0:?} is not a gate that changes scheduling; did you mean {1}?")]
    Misspelt(String, Gate),
    #[error("{0:?} is not a gate that changes scheduling; those are {all}", all = Gate::iter().join(", "))]
    Unknown(String),
    #[error("Kubernetes {1} has no gate {0}")]
    NotInRelease(Gate, Version),
}

impl FromStr for GateSetting {
    type Err = GateError;

    fn from_str(text: &str) -> Result<Self, GateError> {
        let syntax = || GateError::Syntax(text.to_owned());
        let (name, on) = text.split_once('=').ok_or_else(syntax)?;
        let on = on.trim().to_lowercase().parse().map_err(|_| syntax())?;
        let name = name.trim();
        let nearest = Gate::iter()
            .min_by_key(|gate| strsim::levenshtein(name, gate.as_ref()))
            .ok_or_else(syntax)?;
        match strsim::levenshtein(name, nearest.as_ref()) {
            0 => Ok(Self { gate: nearest, on }),
            slips if slips <= name.len() / 3 => Err(GateError::Misspelt(name.to_owned(), nearest)),
            _ => Err(GateError::Unknown(name.to_owned())),
        }
    }
}

impl std::fmt::Display for GateSetting {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}={}", self.gate, self.on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release(text: &str) -> Release {
        Release::new(text.parse().unwrap())
    }

    #[test]
    fn every_row_has_a_bit() {
        assert!(Behaviour::iter().count() <= 128 && Gate::iter().count() <= 64);
    }

    #[test]
    fn a_patch_release_can_change_a_behaviour() {
        assert!(release("1.34.1").has(Behaviour::TaintReasonNamesTaint));
        assert!(!release("1.34.2").has(Behaviour::TaintReasonNamesTaint));
    }

    #[test]
    fn releases_out_of_range_take_the_nearest_rules() {
        assert_eq!(release("1.27.9").modelled().to_string(), "1.30.3");
        assert_eq!(release("1.40.0").modelled().to_string(), "1.37.3");
        assert_eq!(release("1.33.9").modelled().to_string(), "1.33.9");
    }

    #[test]
    fn a_gate_can_be_overridden_where_it_exists() {
        let setting: GateSetting = "PodLevelResources=True".parse().unwrap();
        let changed = release("1.33").with(setting).unwrap();
        assert!(changed.gate(Gate::PodLevelResources));
        assert_eq!(changed.overrides().collect::<Vec<_>>(), [setting]);
        assert_eq!(
            release("1.30").with(setting).unwrap_err().to_string(),
            "Kubernetes 1.30.3 has no gate PodLevelResources"
        );
    }

    #[test]
    fn a_misspelt_gate_gets_the_nearest_name() {
        let error = "PodLevelResource=true".parse::<GateSetting>().unwrap_err();
        assert_eq!(error, GateError::Misspelt("PodLevelResource".into(), Gate::PodLevelResources));
        assert_eq!("Swap=true".parse::<GateSetting>(), Err(GateError::Unknown("Swap".into())));
    }
}
