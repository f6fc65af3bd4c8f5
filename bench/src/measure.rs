//! Takes timing samples of the sides being compared, in alternating order, and reduces them to medians and rates.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;

use crate::syncs;

/// The timings of one side of a comparison in one round.
#[derive(Clone)]
pub struct Sample {
    /// The duration of each operation, or just their mean if they were timed as a whole.
    pub seconds: Vec<f64>,
    /// The mean number of syncs for an operation.
    pub syncs: f64,
}

impl Sample {
    /// Times each operation. The inputs are made beforehand, so that making them is not timed.
    pub fn each<T, R>(inputs: Vec<T>, mut operation: impl FnMut(T) -> Result<R>) -> Result<Self> {
        let (mut seconds, before) = (Vec::with_capacity(inputs.len()), syncs::count()?);
        for input in inputs {
            let began = Instant::now();
            black_box(operation(input)?);
            seconds.push(began.elapsed().as_secs_f64());
        }
        Ok(Self { syncs: (syncs::count()? - before) as f64 / seconds.len() as f64, seconds })
    }

    /// Times `work` as a whole, and divides by the number of `operations` in it.
    pub fn whole(operations: usize, work: impl FnOnce() -> Result<()>) -> Result<Self> {
        Ok(Self::with_result(operations, work)?.0)
    }

    /// Like [`Self::whole`], but also returns the work's result, so that checking and dropping that are not timed.
    pub fn with_result<R>(operations: usize, work: impl FnOnce() -> Result<R>) -> Result<(Self, R)> {
        let (before, began) = (syncs::count()?, Instant::now());
        let made = work()?;
        let seconds = vec![began.elapsed().as_secs_f64() / operations as f64];
        Ok((Self { seconds, syncs: (syncs::count()? - before) as f64 / operations as f64 }, made))
    }

    /// Adds up consecutive operations into one.
    pub fn sum(parts: &[Self]) -> Self {
        let seconds = vec![parts.iter().flat_map(|part| &part.seconds).sum()];
        Self { seconds, syncs: parts.iter().map(|part| part.syncs).sum() }
    }
}

/// Gives each side a turn in each round. Every other round goes backwards, so that drift favours none.
pub fn alternate<T, const SIDES: usize>(
    rounds: usize,
    sides: [&dyn Fn() -> Result<T>; SIDES],
) -> Result<[Vec<T>; SIDES]> {
    let mut samples = std::array::from_fn(|_| Vec::new());
    for round in 0..rounds {
        for turn in 0..SIDES {
            let side = if round % 2 == 0 { turn } else { SIDES - 1 - turn };
            samples[side].push(sides[side]()?);
        }
    }
    Ok(samples)
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    PerSecond,
    Bytes,
    /// A fraction of one core.
    Share,
}

/// A measured quantity, with one value from each round.
#[derive(Clone)]
pub struct Series {
    pub unit: Unit,
    pub values: Vec<f64>,
    pub syncs: Option<f64>,
}

impl Series {
    pub fn plain(unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        Self { unit, values: values.into_iter().collect(), syncs: None }
    }

    pub fn medians<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        Self::of(Unit::Seconds, samples, median)
    }

    pub fn p99s(samples: &[Sample]) -> Self {
        Self::of(Unit::Seconds, samples, |seconds| quantile(seconds, 0.99))
    }

    pub fn rates<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        Self::of(Unit::PerSecond, samples, |seconds| seconds.len() as f64 / seconds.iter().sum::<f64>())
    }

    fn of<'a>(unit: Unit, samples: impl IntoIterator<Item = &'a Sample>, figure: fn(&[f64]) -> f64) -> Self {
        let (values, syncs): (_, Vec<_>) =
            samples.into_iter().map(|sample| (figure(&sample.seconds), sample.syncs)).unzip();
        Self { unit, values, syncs: Some(median(&syncs)) }
    }

    pub fn median(&self) -> f64 {
        median(&self.values)
    }
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// Interpolates between the two nearest values.
fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn quantiles() {
        assert_eq!([median(&[7.0]), median(&[9.0, 1.0, 2.0]), median(&[4.0, 1.0])], [7.0, 2.0, 2.5]);
        assert_eq!(quantile(&(0..=100).rev().map(f64::from).collect::<Vec<_>>(), 0.99), 99.0);
    }

    #[test]
    fn sides_take_turns_at_going_first() {
        let clock = Cell::new(0);
        let side = || Ok(clock.replace(clock.get() + 1));
        assert_eq!(alternate(3, [&side, &side]).unwrap(), [[0, 3, 4], [1, 2, 5]]);
    }
}
