//! A time as people type it.

use std::{str::FromStr, sync::LazyLock};

use itertools::Itertools;
use jiff::{
    SignedDuration, Span, SpanRelativeTo,
    civil::{self, Date},
    tz::{Offset, TimeZone},
};
use regex::Regex;

use crate::model::Time;

static CLOCK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^(?:(?<date>[0-9]{4}-[0-9]{2}-[0-9]{2})(?:t| +))?",
        r"(?<hour>[0-9]{1,2})(?:(?<minute>:[0-9]{2})(?<second>:[0-9]{2}(?:[.,][0-9]{1,9})?)?)?",
        r" *(?<half>am|pm)? *(?<zone>z|utc|gmt|(?<hours>[+-][0-9]{2})(?::?(?<minutes>[0-5][0-9]))?)?$",
    ))
    .ok()
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum When {
    AfterStart(SignedDuration),
    BeforeEnd(SignedDuration),
    Clock {
        date: Option<Date>,
        time: civil::Time,
        /// `None` for the local time zone.
        offset: Option<Offset>,
        /// How long the clock shows it: a minute for `03:10`.
        lasts: SignedDuration,
    },
}

/// Such as `90s`, `1h30m` or `2d`. A sign or `ago` makes it negative.
pub fn duration(text: &str) -> Option<SignedDuration> {
    text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let is_relative = !text.contains(':');
        let relative = duration(&text).filter(|_| is_relative).map(SignedDuration::abs);
        match (text.as_str(), relative) {
            ("start", _) => Ok(Self::AfterStart(SignedDuration::ZERO)),
            ("end" | "now", _) => Ok(Self::BeforeEnd(SignedDuration::ZERO)),
            (_, Some(span)) if text.starts_with('+') => Ok(Self::AfterStart(span)),
            (_, Some(span)) if text.starts_with('-') || text.ends_with("ago") => {
                Ok(Self::BeforeEnd(span))
            }
            (_, Some(_)) => {
                Err(format!("write -{text} for before the end, or +{text} for after the start"))
            }
            _ => Self::clock(&text).ok_or_else(|| {
                "expected a time such as 03:10, 03:10:05+01:00, 2026-03-01T03:10:05Z, -10m, +10m, start or end".to_owned()
            }),
        }
    }
}

impl When {
    fn clock(text: &str) -> Option<Self> {
        let found = CLOCK.as_ref()?.captures(text)?;
        let part = |name| found.name(name).map(|it| it.as_str());
        let hour = match (part("hour")?.parse::<i8>().ok()?, part("half")) {
            (hour, None) => hour,
            (hour @ 1..=12, Some(half)) => hour % 12 + if half == "pm" { 12 } else { 0 },
            _ => return None,
        };
        // A bare number could be anything.
        let minute = part("minute").or(part("half").map(|_| ":00"))?;
        let time = format!("{hour:02}{minute}{}", part("second").unwrap_or_default());
        let number = |name| part(name).and_then(|it| it.parse::<i32>().ok()).unwrap_or(0);
        let sign = if part("hours").is_some_and(|it| it.starts_with('-')) { -60 } else { 60 };
        let offset =
            Offset::from_seconds(number("hours") * 3600 + number("minutes") * sign).ok()?;
        Some(Self::Clock {
            date: part("date").map(str::parse).transpose().ok()?,
            time: time.parse().ok()?,
            offset: part("zone").map(|_| offset),
            lasts: SignedDuration::from_secs(if part("second").is_some() { 1 } else { 60 }),
        })
    }

    /// The times from `start` to `end` that it can mean, in order. With none, the nearest outside.
    pub fn meanings(&self, start: Time, end: Time, local: &TimeZone) -> Vec<Time> {
        let (date, time, offset, lasts) = match *self {
            Self::AfterStart(span) => return vec![start.checked_add(span).unwrap_or(Time::MAX)],
            Self::BeforeEnd(span) => return vec![end.checked_sub(span).unwrap_or(Time::MIN)],
            Self::Clock { date, time, offset, lasts } => (date, time, offset, lasts),
        };
        let zone = offset.map_or_else(|| local.clone(), TimeZone::fixed);
        let [first, last] = [start, end].map(|it| date.unwrap_or(zone.to_datetime(it).date()));
        let days = first.series(Span::new().days(1)).take_while(|&day| day <= last);
        // A clock shows a time twice on the night that it is put back.
        let all = days.flat_map(|day| {
            let shown = zone.to_ambiguous_timestamp(day.to_datetime(time));
            [shown.earlier().ok(), shown.later().ok()]
        });
        let is_showing = |it: Time| it < start && start.duration_since(it) < lasts;
        let all = all.flatten().map(|it| if is_showing(it) { start } else { it });
        let (inside, outside): (Vec<_>, Vec<_>) =
            all.dedup().partition(|it| (start..=end).contains(it));
        let distance = |it: &Time| it.duration_since(*it.clamp(&start, &end)).abs();
        match inside.is_empty() {
            true => vec![outside.into_iter().min_by_key(distance).unwrap_or(Time::MAX)],
            false => inside,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meanings(text: &str, start: &str, end: &str) -> String {
        let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let when: When = text.parse().unwrap();
        when.meanings(start.parse().unwrap(), end.parse().unwrap(), &berlin).iter().join(" ")
    }

    #[test]
    fn a_time_is_local_unless_it_names_its_zone_and_finds_its_day() {
        for (text, meant) in [
            ("03:10", "03-02T02:10:00"),
            (" 3:10 AM", "03-02T02:10:00"),
            ("3am", "03-02T02:00:00"),
            ("11 PM utc", "03-01T23:00:00"),
            ("now", "03-02T04:00:00"),
            ("11:30pm", "03-01T22:30:00"),
            ("03:10:05.25Z", "03-02T03:10:05.25"),
            ("03:10 UTC", "03-02T03:10:00"),
            ("23:10-03:30", "03-02T02:40:00"),
            ("2026-03-02 03:10:05 +01:00", "03-02T02:10:05"),
            ("2026-03-02T03:10:05Z", "03-02T03:10:05"),
            ("-10m", "03-02T03:50:00"),
            ("1h30m ago", "03-02T02:30:00"),
            ("+90s", "03-01T22:01:50"),
            ("end", "03-02T04:00:00"),
            ("start", "03-01T22:00:20"),
            // The recording began within that minute.
            ("23:00", "03-01T22:00:20"),
            ("06:00", "03-02T05:00:00"),
            ("-1d", "03-01T04:00:00"),
        ] {
            let found = meanings(text, "2026-03-01T22:00:20Z", "2026-03-02T04:00:00Z");
            assert_eq!(found, format!("2026-{meant}Z"), "{text}");
        }
    }

    #[test]
    fn a_time_that_comes_twice_has_both_meanings() {
        let days = meanings("03:10Z", "2026-03-01T00:00:00Z", "2026-03-02T04:00:00Z");
        assert_eq!(days, "2026-03-01T03:10:00Z 2026-03-02T03:10:00Z");
        let night = meanings("02:30", "2026-10-25T00:00:00Z", "2026-10-25T04:00:00Z");
        assert_eq!(night, "2026-10-25T00:30:00Z 2026-10-25T01:30:00Z");
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in ["", "10m", "25:00", "13:00pm", "03:10 CET", "2026-02-30 03:10", "-03:10", "3"]
        {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
    }
}
