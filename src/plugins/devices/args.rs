//! The plugin's two timeouts.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    framework::ArgError,
    release::{Behaviour, Gate, Release},
};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceArgs {
    #[serde(skip_serializing_if = "Option::is_none")]
    filter_timeout: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    binding_timeout: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// `None` for a search that may go on for ever.
    pub filter: Option<Duration>,
    pub binding: Duration,
}

impl DeviceArgs {
    pub const FILTER_TIMEOUT: &str = "filterTimeout";
    pub const BINDING_TIMEOUT: &str = "bindingTimeout";

    pub fn validate(&self, release: &Release) -> Result<Timeouts, ArgError> {
        let times_out = release.has(Behaviour::DeviceSearchTimesOut);
        if self.filter_timeout.is_some() && !times_out {
            return Err(ArgError::new(Self::FILTER_TIMEOUT, "unknown field"));
        }
        if self.binding_timeout.is_some() && !release.has(Behaviour::DevicesAreScored) {
            return Err(ArgError::new(Self::BINDING_TIMEOUT, "unknown field"));
        }
        if self.binding_timeout.is_some() && !release.gate(Gate::DRADeviceBindingConditions) {
            let problem = format!("Forbidden: needs the gate {}", Gate::DRADeviceBindingConditions);
            return Err(ArgError::new(Self::BINDING_TIMEOUT, problem));
        }
        let filter = self.filter_timeout.as_deref().unwrap_or("10s");
        let filter =
            at_least(Duration::ZERO, Self::FILTER_TIMEOUT, filter, "must be zero or positive")?;
        let binding = self.binding_timeout.as_deref().unwrap_or("10m");
        let binding = at_least(
            Duration::from_secs(1),
            Self::BINDING_TIMEOUT,
            binding,
            "must be at least 1 second",
        )?;
        Ok(Timeouts { filter: (times_out && !filter.is_zero()).then_some(filter), binding })
    }
}

fn at_least(least: Duration, field: &str, text: &str, rule: &str) -> Result<Duration, ArgError> {
    let signed = crate::words::parse_go_duration(text)
        .ok_or_else(|| ArgError::invalid(field, text, "must be a duration such as 10s"))?;
    let duration = Duration::try_from(signed).ok();
    duration.filter(|it| *it >= least).ok_or_else(|| ArgError::invalid(field, text, rule))
}
