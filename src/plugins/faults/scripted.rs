//! Plugins that return the status in their args, each at one point.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::codes::CODES;
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgError, ArgKind, ArgSpec, Context, Permit, Plugin, Point, PreFilter, Registration,
        Reservation, Status,
    },
};

pub fn registrations() -> [Registration; 4] {
    let declared = |plugin: Registration, point, about| {
        let heading = plugin.name.clone();
        plugin
            .at([point])
            .described(&heading, about)
            .arg(ArgSpec::choice("status.code", CODES, "the code that it returns"))
            .arg(ArgSpec::list("status.reasons", "the reasons that it gives"))
            .ignores_pod_name()
    };
    let scripted =
        |name, point, about| declared(Registration::new(name, |it: Scripted| Ok(it)), point, about);
    let permit = Registration::new("FakePermit", FakePermit::new);
    [
        scripted(
            "FakePreFilter",
            Point::PreFilter,
            "Returns a status of your choice at PreFilter.",
        ),
        scripted("FakeReserve", Point::Reserve, "Returns a status of your choice at Reserve."),
        declared(permit, Point::Permit, "Allows, rejects or holds the pod at Permit.")
            .arg(ArgSpec::new("timeout", ArgKind::Duration, "how long a Wait lasts")),
        scripted("FakePreBind", Point::PreBind, "Returns a status of your choice at PreBind."),
    ]
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Scripted {
    status: Status,
}

/// A failure needs a reason, or the scheduler's message would have a hole in it.
fn with_reason(status: &Status) -> Status {
    let is_mute = status.code().stops() && status.reasons().next().is_none();
    if is_mute { status.clone().and("injected status") } else { status.clone() }
}

impl Plugin for Scripted {
    fn pre_filter<'a>(&'a self, _: Context<'a>) -> PreFilter<'a> {
        with_reason(&self.status).into()
    }

    fn reserve(&self, _: Context<'_>, _: &NodeInfo) -> Reservation {
        with_reason(&self.status).into()
    }

    fn pre_bind(&self, _: Context<'_>, _: &NodeInfo) -> Status {
        with_reason(&self.status)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct PermitArgs {
    status: Status,
    timeout: String,
}

impl Default for PermitArgs {
    fn default() -> Self {
        Self { status: Status::SUCCESS, timeout: "10s".into() }
    }
}

struct FakePermit {
    status: Status,
    timeout: Duration,
}

impl FakePermit {
    fn new(PermitArgs { status, timeout }: PermitArgs) -> Result<Self, ArgError> {
        let length = crate::words::parse_go_duration(&timeout).and_then(|it| it.try_into().ok());
        let refused = || ArgError::invalid("timeout", &timeout, "must be a duration such as 10s");
        Ok(Self { status, timeout: length.ok_or_else(refused)? })
    }
}

impl Plugin for FakePermit {
    fn permit(&self, _: Context<'_>, _: &NodeInfo) -> Permit {
        Permit { status: with_reason(&self.status), timeout: self.timeout }
    }
}
