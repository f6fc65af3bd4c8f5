//! Amounts, times and long text, as people read them.

use batonlog::{Spent, Time, Usd};
use unicode_width::UnicodeWidthChar;

use super::line::needs_escaping;

/// The text on one line of at most `width` columns, with an ellipsis if that is not all of it.
pub fn clipped(text: &str, width: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let (mut line, mut used, mut before_ellipsis) = (String::new(), 0, 0);
    for char in words.skip(1) {
        used += if needs_escaping(char) { char.escape_default().len() } else { char.width().unwrap_or(0) };
        // Combining marks have no width, so the length needs a bound of its own.
        if used > width || line.len() > 16 * width {
            return format!("{}…", line[..before_ellipsis].trim_end());
        }
        line.push(char);
        if used < width {
            before_ellipsis = line.len();
        }
    }
    line
}

/// Formats dollars to the cent. A smaller amount shows as `<$0.01` rather than as zero.
pub fn dollars(usd: Usd) -> String {
    match usd.to_f64() {
        amount if amount > 0.0 && amount < 0.005 => "<$0.01".into(),
        amount => format!("${amount:.2}"),
    }
}

/// Formats what was spent. Charges with no price are counted beside the dollars, so that they never pass for free.
pub fn cost(spent: Spent) -> String {
    match spent.unpriced {
        0 => dollars(spent.usd),
        unpriced if spent.usd == Usd::default() => format!("{unpriced} unpriced"),
        unpriced => format!("{} + {unpriced} unpriced", dollars(spent.usd)),
    }
}

/// The [`cost`], unless that is known to be nothing.
pub fn any_cost(spent: Spent) -> Option<String> {
    (spent.usd != Usd::default() || spent.unpriced > 0).then(|| cost(spent))
}

/// Formats a time to the second, in UTC, in a form that `--at` takes.
pub fn clock(time: Time) -> String {
    format!("{time:.19}Z")
}

/// The time from `then` to `now`, in its largest unit.
pub fn age(then: Time, now: Time) -> String {
    let seconds = (now.micros() - then.micros()).max(0) / 1_000_000;
    let units = [(365 * 86_400, 'y'), (86_400, 'd'), (3_600, 'h'), (60, 'm')];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}

pub const LISTED_MAX: usize = 10;

/// Lists the first few items, and how many more there are.
pub fn listed<T: ToString>(items: impl ExactSizeIterator<Item = T>) -> String {
    let more = items.len().saturating_sub(LISTED_MAX);
    let first = items.take(LISTED_MAX).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{first} and {more} more") } else { first }
}

pub const QUOTED_WIDTH_MAX: usize = 60;

/// The start of a text, in quotes.
pub fn quote(text: Option<&batonlog::Text>) -> String {
    text.map(|text| format!("\"{}\"", clipped(text, QUOTED_WIDTH_MAX))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_the_columns_that_will_be_printed() {
        assert_eq!(clipped(" two\r\n lines ", 9), "two lines");
        assert_eq!(clipped("two lines", 8), "two lin…");
        assert_eq!(clipped("日本語の題", 6), "日本…");
        assert_eq!(clipped("a\x1b[2J", 6), "a…");
        assert!(clipped(&"\u{301}".repeat(10_000), 10).len() < 200);
    }

    #[test]
    fn an_age_is_in_its_largest_unit() {
        let at = |seconds: i64| Time::from_micros(seconds * 1_000_000);
        let ages = [0, 69, 70, 7_210, 90_000, 40_000_000].map(|now| age(at(10), at(now)));
        assert_eq!(ages, ["0s", "59s", "1m", "2h", "1d", "1y"]);
    }
}
