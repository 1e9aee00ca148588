//! Times as people read them: in the local time zone, and in a form that `--at` takes back.

use jiff::{RoundMode, TimestampRound, Unit, Zoned, tz::TimeZone};

use crate::model::Time;

/// The system's, or UTC.
pub fn zone() -> TimeZone {
    if cfg!(test) { TimeZone::UTC } else { TimeZone::try_system().unwrap_or(TimeZone::UTC) }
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
