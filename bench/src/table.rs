//! Judges figures against their targets, and writes them as Markdown.

use std::fmt::{self, Display};

use crate::measure::{Series, Unit, median};

pub const HEADER: &str = "\
| row | measure | batonlog | syncs | beside | its figure | its syncs | ratio | target | result |
| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |";

pub const MIB: f64 = (1 << 20) as f64;

/// A bound on a metric's ratio to its baseline, or on its own figure if it has no baseline.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    Under(f64),
    AtLeast(f64),
}

/// A metric with its baseline and target. It is displayed as a line of the table, without the first cell.
pub struct Metric {
    measure: String,
    ours: Series,
    beside: Option<(String, Series)>,
    target: Option<Target>,
}

impl Metric {
    pub fn new(measure: impl Into<String>, ours: Series) -> Self {
        Self { measure: measure.into(), ours, beside: None, target: None }
    }

    pub fn beside(self, name: impl Into<String>, theirs: Series) -> Self {
        Self { beside: Some((name.into(), theirs)), ..self }
    }

    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// The ratio to the baseline in each round, so that a ratio compares samples that were taken close together.
    fn ratios(&self) -> Option<Vec<f64>> {
        let (_, theirs) = self.beside.as_ref()?;
        Some(self.ours.values.iter().zip(&theirs.values).map(|(ours, theirs)| ours / theirs).collect())
    }

    fn verdict(&self, target: Target) -> [String; 2] {
        let figure = self.ratios().map_or_else(|| self.ours.median(), |ratios| median(&ratios));
        let (words, bound, met) = match target {
            Target::AtMost(bound) => ("at most", bound, figure <= bound),
            Target::Under(bound) => ("under", bound, figure < bound),
            Target::AtLeast(bound) => ("at least", bound, figure >= bound),
        };
        let (scale, suffix) = if self.beside.is_some() { RATIO } else { scale(self.ours.unit, bound) };
        [
            format!("{words} {}{suffix}", (bound * scale * 1000.0).round() / 1000.0),
            if met { "met" } else { "**missed**" }.into(),
        ]
    }
}

impl Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = |series: &Series| {
            let figure = spread(&series.values, scale(series.unit, series.median()));
            [figure, series.syncs.map(number).unwrap_or_default()]
        };
        let ([ours, syncs], measure) = (cells(&self.ours), &self.measure);
        let (beside, [theirs, their_syncs]) =
            self.beside.as_ref().map(|(name, theirs)| (name.as_str(), cells(theirs))).unwrap_or_default();
        let ratio = self.ratios().map(|ratios| spread(&ratios, RATIO)).unwrap_or_default();
        let [target, result] = self.target.map(|target| self.verdict(target)).unwrap_or_default();
        write!(
            f,
            "| {measure} | {ours} | {syncs} | {beside} | {theirs} | {their_syncs} | {ratio} | {target} | {result} |"
        )
    }
}

/// What to multiply a figure by, and what to write after it.
type Scale = (f64, &'static str);

const RATIO: Scale = (1.0, "×");

fn scale(unit: Unit, value: f64) -> Scale {
    match unit {
        Unit::Seconds if value < 1e-3 => (1e6, " µs"),
        Unit::Seconds if value < 1.0 => (1e3, " ms"),
        Unit::Seconds => (1.0, " s"),
        Unit::PerSecond => (1.0, "/s"),
        Unit::Bytes if value < MIB => (1.0, " B"),
        Unit::Bytes => (1.0 / MIB, " MiB"),
        Unit::Share => (100.0, "%"),
    }
}

/// The median, and then the least and the greatest.
fn spread(values: &[f64], (scale, suffix): Scale) -> String {
    let middle = format!("{}{suffix}", number(median(values) * scale));
    let [least, greatest] =
        [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick) * scale);
    if least == greatest { middle } else { format!("{middle} ({}–{})", number(least), number(greatest)) }
}

/// Formats a number with three significant digits, or with its whole part if that is longer.
fn number(value: f64) -> String {
    if value == 0.0 || value >= 99.5 {
        return count(value.round() as usize);
    }
    format!("{value:.*}", (2.0 - value.log10().floor()).min(4.0) as usize)
}

/// Formats a count with commas between the thousands.
pub fn count(count: usize) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_judged_round_by_round() {
        let ours = Series { syncs: Some(1.0), ..Series::plain(Unit::Seconds, [0.002, 0.003, 0.008]) };
        let line = Metric::new("a", ours).beside("b", Series::plain(Unit::Seconds, [0.001, 0.003, 0.002]));
        assert_eq!(
            line.target(Target::AtMost(1.5)).to_string(),
            "| a | 3.00 ms (2.00–8.00) | 1.00 | b | 2.00 ms (1.00–3.00) |  | 2.00× (1.00–4.00) | at most 1.5× | **missed** |"
        );
    }

    #[test]
    fn a_lone_figure_is_judged_in_its_unit() {
        let line =
            Metric::new("a", Series::plain(Unit::PerSecond, [12_345.0])).target(Target::AtLeast(100.0));
        assert_eq!(line.to_string(), "| a | 12,345/s |  |  |  |  |  | at least 100/s | met |");
    }
}
