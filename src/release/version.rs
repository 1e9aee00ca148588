//! Version numbers as servers and users write them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The newest known patch of each modelled minor.
pub const MODELLED: [Version; 8] = [
    Version::new(30, 3),
    Version::new(31, 4),
    Version::new(32, 3),
    Version::new(33, 4),
    Version::new(34, 3),
    Version::new(35, 6),
    Version::new(36, 3),
    Version::new(37, 3),
];

/// A Kubernetes 1.x version, without any vendor suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Version {
    pub minor: u16,
    pub patch: u16,
}

impl Version {
    pub const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch }
    }

    pub(super) fn nearest_modelled(self) -> Self {
        let [oldest, .., newest] = MODELLED;
        match self.minor {
            minor if minor < oldest.minor => oldest,
            minor if minor > newest.minor => newest,
            _ => self,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a Kubernetes version such as 1.34 or v1.34.3")]
pub(crate) struct VersionError(String);

impl FromStr for Version {
    type Err = VersionError;

    /// A minor alone means its newest known patch.
    fn from_str(text: &str) -> Result<Self, VersionError> {
        let numbers =
            text.trim().trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let parts: Result<Vec<u16>, _> = numbers.split('.').map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[1, minor, patch]) => Ok(Self::new(minor, patch)),
            Ok(&[1, minor]) => Ok(MODELLED
                .into_iter()
                .find(|known| known.minor == minor)
                .unwrap_or(Self::new(minor, 0))),
            _ => Err(VersionError(text.to_owned())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "1.{}.{}", self.minor, self.patch)
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendor_versions_parse() {
        for (text, expected) in [
            ("v1.33.5-eks-113cf36", "1.33.5"),
            ("v1.34.1+k3s1", "1.34.1"),
            ("1.32.4-gke.100", "1.32.4"),
            ("1.34", "1.34.3"),
            ("1.22", "1.22.0"),
        ] {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "1", "2.1", "1.x", "1.34.3.1", "latest"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
