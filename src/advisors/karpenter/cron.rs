//! The schedules of disruption budgets: five fields or a macro, in UTC.

use jiff::tz::Offset;

use crate::model::Time;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

pub struct Schedule {
    minutes: Field,
    hours: Field,
    days: Field,
    months: Field,
    weekdays: Field,
}

#[derive(Default)]
struct Field {
    bits: u64,
    is_star: bool,
}

impl Field {
    /// `names` stand for the values from `least` on.
    fn parse(text: &str, least: usize, most: usize, names: &[&str]) -> Option<Self> {
        let value = |word: &str| {
            let named = names.iter().position(|it| it.eq_ignore_ascii_case(word));
            named.map(|it| it + least).or_else(|| word.parse().ok())
        };
        let mut field = Self::default();
        for part in text.split(',') {
            let (range, step) = part.split_once('/').map_or((part, None), |(a, b)| (a, Some(b)));
            let is_star = matches!(range, "*" | "?");
            let (first, last) = match range.split_once('-') {
                _ if is_star => (least, most),
                Some((first, last)) => (value(first)?, value(last)?),
                None => (value(range)?, if step.is_some() { most } else { value(range)? }),
            };
            let step: usize = step.map_or(Some(1), |it| it.parse().ok())?;
            (least <= first && first <= last && last <= most && step > 0).then_some(())?;
            field.is_star |= is_star && step == 1;
            (first..=last).step_by(step).for_each(|it| field.bits |= 1 << it);
        }
        Some(field)
    }

    fn has(&self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }
}

impl Schedule {
    pub fn parse(text: &str) -> Option<Self> {
        let text = match text.trim() {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            fields => fields,
        };
        let [minutes, hours, days, months, weekdays] =
            text.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
        Some(Self {
            minutes: Field::parse(minutes, 0, 59, &[])?,
            hours: Field::parse(hours, 0, 23, &[])?,
            days: Field::parse(days, 1, 31, &[])?,
            months: Field::parse(months, 1, 12, &MONTHS)?,
            weekdays: Field::parse(weekdays, 0, 6, &WEEKDAYS)?,
        })
    }

    /// Whether it has come round in the `seconds` up to `now`.
    pub fn is_within(&self, seconds: i64, now: Time) -> bool {
        const YEAR: i64 = 366 * 86_400;
        let (now, seconds) = (now.as_second(), seconds.clamp(0, YEAR));
        let minutes = (now - seconds).div_euclid(60) + 1..=now.div_euclid(60);
        minutes.rev().filter_map(|it| Time::from_second(it * 60).ok()).any(|it| self.hits(it))
    }

    fn hits(&self, time: Time) -> bool {
        let time = Offset::UTC.to_datetime(time);
        let day = self.days.has(time.day());
        let weekday = self.weekdays.has(time.weekday().to_sunday_zero_offset());
        // Where both are restricted, either will do.
        let is_either = !self.days.is_star && !self.weekdays.is_star;
        self.minutes.has(time.minute())
            && self.hours.has(time.hour())
            && self.months.has(time.month())
            && if is_either { day || weekday } else { day && weekday }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_active_for_its_duration_after_each_hit() {
        // The 12th is a Thursday.
        for (schedule, hours, now, is_active) in [
            ("0 9 * * mon-fri", 8, "12T09:00:00", true),
            ("0 9 * * mon-fri", 8, "12T16:59:59", true),
            ("0 9 * * mon-fri", 8, "12T17:00:00", false),
            ("0 9 * * mon-fri", 8, "14T10:00:00", false),
            ("0 22 * * FRI", 60, "15T23:00:00", true),
            ("@daily", 1, "12T00:30:00", true),
            ("0 */6 * * *", 1, "12T13:30:00", false),
            ("0 1/6 * mar *", 1, "12T13:30:00", true),
            ("0 0 1 * thu", 1, "12T00:30:00", true),
            ("0 0 1,15 * *", 1, "12T00:30:00", false),
        ] {
            let now = format!("2026-03-{now}Z").parse().unwrap();
            let found = Schedule::parse(schedule).unwrap().is_within(hours * 3600, now);
            assert_eq!(found, is_active, "{schedule} at {now}");
        }
        for bad in ["", "0 9 * *", "60 * * * *", "*/0 * * * *", "0 0 * * 5-1", "0 0 0 * *"] {
            assert!(Schedule::parse(bad).is_none(), "{bad}");
        }
    }
}
