//! A point in a ledger's history, as people type it.

use std::str::FromStr;

use batonlog::{Position, Time};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    Position(Position),
    /// This many commits before the last.
    Back(u64),
    /// A time with no fraction covers its whole second, so that one copied from `log` includes its commit.
    Time {
        first: Time,
        last: Time,
    },
}

impl FromStr for Point {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let point = match text.strip_prefix('-') {
            Some(back) => back.parse().map(Self::Back),
            None => text.strip_prefix('#').unwrap_or(text).parse().map(Self::Position),
        };
        let span = if text.contains('.') { 0 } else { 999_999 };
        let time = |first: Time| Self::Time { first, last: Time::from_micros(first.micros() + span) };
        point.or_else(|_| parse_time(text).map(time)).map_err(|why| format!("{why}, a position, or -N"))
    }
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
        let time = |first: i64, span: i64| {
            Ok(Point::Time { first: Time::from_micros(first), last: Time::from_micros(first + span) })
        };
        let hours = |hours: i64| time(hours * 3_600_000_000, 999_999);
        for (text, point) in [
            ("12", Ok(Point::Position(12))),
            ("#12", Ok(Point::Position(12))),
            ("-3", Ok(Point::Back(3))),
            ("1970-01-02", hours(24)),
            ("1970-01-01 02:00", hours(2)),
            ("1970-01-01T00:00:01.000002Z", time(1_000_002, 0)),
            ("1970-01-01T05:00:00+02:00", hours(3)),
        ] {
            assert_eq!(text.parse(), point, "{text}");
        }
        for text in ["", "-", "soon", "1970-13-01", "99999999999999999999"] {
            assert!(text.parse::<Point>().is_err(), "{text}");
        }
    }
}
