//! Parses a point in a ledger's history: a position, `-N`, a time or an age.

use std::str::FromStr;

use batonlog::{Position, Time};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};

const DAY_MS: u64 = 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    Position(Position),
    /// This many commits before the last.
    Back(u64),
    /// A time with no fraction covers its whole second, so that one copied from `log` includes its commit.
    /// `yesterday` and `today` cover their whole day.
    Time {
        first: Time,
        last: Time,
    },
}

impl FromStr for Point {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, batonlog::now())
    }
}

/// The point before which history is to go. It is kept as it was typed, since an age must count from the ledger's clock: on
/// PostgreSQL, a wrong clock on this machine would otherwise make recent history look old.
#[derive(Clone, Debug)]
pub struct Cutoff(String);

impl FromStr for Cutoff {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<Point>().map(|_| Self(text.into()))
    }
}

impl Cutoff {
    /// The point, when the ledger's clock shows `now`.
    pub fn at(&self, now: Time) -> Point {
        Point::parse(&self.0, now).expect("it has been parsed once")
    }
}

impl Point {
    fn parse(text: &str, now: Time) -> Result<Self, String> {
        let ago = |ms: u64| Time::from_micros(now.micros().saturating_sub_unsigned(ms.saturating_mul(1000)));
        if let Ok(age) = parse_age(text) {
            return Ok(Self::Time { first: ago(age), last: ago(age) });
        }
        if let Some(days) = ["today", "yesterday"].iter().position(|day| *day == text) {
            let (then, day) = (ago(days as u64 * DAY_MS).micros(), DAY_MS as i64 * 1000);
            let first = then - then % day;
            return Ok(Self::Time {
                first: Time::from_micros(first),
                last: Time::from_micros(first + day - 1),
            });
        }
        let point = match text.strip_prefix('-') {
            Some(back) => back.parse().map(Self::Back),
            None => text.strip_prefix('#').unwrap_or(text).parse().map(Self::Position),
        };
        let span = if text.contains('.') { 0 } else { 999_999 };
        let time = |first: Time| Self::Time { first, last: Time::from_micros(first.micros() + span) };
        point
            .or_else(|_| parse_time(text).map(time))
            .map_err(|why| format!("{why}, an age such as 2h, yesterday, a position, or -N"))
    }
}

/// Parses a whole number and a unit, such as `90s`, into milliseconds.
pub fn parse_age(text: &str) -> Result<u64, &'static str> {
    let units = [
        ("ms", 1),
        ("s", 1000),
        ("m", 60_000),
        ("h", 3_600_000),
        ("d", DAY_MS),
        ("w", 7 * DAY_MS),
        ("y", 365 * DAY_MS),
    ];
    let in_unit = |(unit, ms): (&str, u64)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(ms);
    units.into_iter().find_map(in_unit).ok_or("expected an age such as 90s, 10m, 1h, 2d or 1w")
}

/// RFC 3339, or a date with or without a time of day, which is then UTC like all that we print.
fn parse_time(text: &str) -> Result<Time, String> {
    let plain = text.trim_end_matches('Z').replacen('T', " ", 1);
    let utc = NaiveDateTime::parse_from_str(&plain, "%F %T%.f")
        .or_else(|_| NaiveDateTime::parse_from_str(&plain, "%F %R"))
        .or_else(|_| NaiveDate::parse_from_str(&plain, "%F").map(NaiveDateTime::from));
    let time = utc.map(|time| time.and_utc()).or_else(|_| text.parse::<DateTime<Utc>>());
    time.map(Time::from).map_err(|_| "expected a time such as 2026-03-01T14:30:00Z".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_are_read_as_people_type_them() {
        const HOUR: i64 = 3_600_000_000;
        let time = |first: i64, span: i64| {
            Ok(Point::Time { first: Time::from_micros(first), last: Time::from_micros(first + span) })
        };
        let hours = |hours: i64| time(hours * HOUR, 999_999);
        for (text, point) in [
            ("12", Ok(Point::Position(12))),
            ("#12", Ok(Point::Position(12))),
            ("-3", Ok(Point::Back(3))),
            ("1970-01-02", hours(24)),
            ("1970-01-01 02:00", hours(2)),
            ("1970-01-01T00:00:01.000002Z", time(1_000_002, 0)),
            ("1970-01-01T05:00:00+02:00", hours(3)),
            ("90m", time(75 * HOUR - HOUR * 3 / 2, 0)),
            ("2d", time(27 * HOUR, 0)),
            ("99y", time(0, 0)),
            ("yesterday", time(48 * HOUR, 24 * HOUR - 1)),
            ("today", time(72 * HOUR, 24 * HOUR - 1)),
        ] {
            assert_eq!(Point::parse(text, Time::from_micros(75 * HOUR)), point, "{text}");
        }
        for text in
            ["", "-", "soon", "h", "-1h", "1.5h", "9999999999999y", "1970-13-01", "99999999999999999999"]
        {
            assert!(text.parse::<Point>().is_err(), "{text}");
        }
    }
}
