//! Times as people read them: in the local time zone, and in a form that `--at` takes back.

use std::{env, fs, path::Path, sync::LazyLock};

use jiff::{RoundMode, TimestampRound, Unit, Zoned, tz::TimeZone};

use crate::model::Time;

static ZONE: LazyLock<TimeZone> =
    LazyLock::new(|| system_zone().filter(|_| !cfg!(test)).unwrap_or(TimeZone::UTC));

/// That of `$TZ`, else of `/etc/localtime`, else UTC.
pub fn zone() -> TimeZone {
    ZONE.clone()
}

/// `$TZ` is a zone's name, a path or a rule.
fn system_zone() -> Option<TimeZone> {
    let name = env::var("TZ").unwrap_or_else(|_| "/etc/localtime".to_owned());
    let name = name.trim_start_matches(':');
    let folder = env::var_os("TZDIR").unwrap_or_else(|| "/usr/share/zoneinfo".into());
    let file = Some(Path::new(&folder).join(name)).filter(|it| it.is_file());
    let from_file = file.and_then(|it| TimeZone::tzif(name, &fs::read(it).ok()?).ok());
    from_file.or_else(|| TimeZone::posix(name).ok())
}

fn local(time: Time) -> Zoned {
    time.to_zoned(zone())
}

/// `2026-03-01 03:10:05 +01:00`, or with `UTC`.
pub fn full(time: Time) -> String {
    let time = local(time);
    let format = if time.offset().is_zero() { "%F %T UTC" } else { "%F %T %:z" };
    time.strftime(format).to_string()
}

/// `03:10:05`, after its date if that is not the day of `beside`.
pub fn short(time: Time, beside: Time) -> String {
    with_day(time, beside, "%T")
}

/// `03:10:05.412`. It is rounded up, so that it includes what happened at `time`.
pub fn fine(time: Time, beside: Time) -> String {
    let up = TimestampRound::new().smallest(Unit::Millisecond).mode(RoundMode::Ceil);
    with_day(time.round(up).unwrap_or(time), beside, "%T%.3f")
}

fn with_day(time: Time, beside: Time, format: &str) -> String {
    let time = local(time);
    let day = if time.date() == local(beside).date() { "" } else { "%F " };
    time.strftime(&format!("{day}{format}")).to_string()
}

/// `from 2026-03-01 03:10:05 UTC to 04:00:00`.
pub fn span(from: Time, to: Time) -> String {
    format!("from {} to {}", full(from), short(to, from))
}
