//! The flags that narrow `tasks`, `spend`, `stuck` and `erase` alike.

use std::collections::BTreeMap;

use batonlog::{Name, TaskId, Time};

use crate::failure::Failure;
use crate::point::Point;
use crate::reading::Reader;
use crate::view::LedgerView;

#[derive(clap::Args)]
pub struct LabelFilter {
    /// Only tasks with this label; repeat it for several
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(Name, Name)>,
}

fn label(typed: &str) -> Result<(Name, Name), &'static str> {
    let (name, value) = typed.split_once('=').ok_or("expected NAME=VALUE, such as customer=acme")?;
    Ok((name.into(), value.into()))
}

impl LabelFilter {
    /// The query, with each label added.
    pub fn narrow<Q>(&self, query: Q, add: fn(Q, Name, Name) -> Q) -> Result<Q, Failure> {
        Ok(self.wanted()?.into_iter().fold(query, |query, (name, value)| add(query, name, value)))
    }

    pub fn wanted(&self) -> Result<BTreeMap<Name, Name>, Failure> {
        let differs = |(name, value): &&(Name, Name)| {
            self.labels.iter().any(|other| other.0 == *name && other.1 != *value)
        };
        if let Some((name, _)) = self.labels.iter().find(differs) {
            return Err(Failure::usage(format!("no task has two values for the label `{name}`"))
                .hint("Ask for one at a time."));
        }
        Ok(self.labels.iter().cloned().collect())
    }
}

#[derive(clap::Args)]
pub struct RangeFilter {
    /// Only this task and all beneath it
    #[arg(long, value_name = "TASK")]
    under: Option<String>,
    /// Only from this point on: an age such as 2h, `yesterday`, a time or a position
    #[arg(long, value_name = "POINT", allow_negative_numbers = true)]
    since: Option<Point>,
    /// Only up to this point
    #[arg(long, value_name = "POINT", allow_negative_numbers = true)]
    until: Option<Point>,
}

impl RangeFilter {
    pub fn under(&self, view: &LedgerView) -> Result<Option<TaskId>, Failure> {
        self.under.as_ref().map(|typed| Ok(view.task(typed)?.id().clone())).transpose()
    }

    pub fn since(&self, reader: &Reader) -> Result<Option<Time>, Failure> {
        self.since.map(|point| Ok(times(point, reader)?.0)).transpose()
    }

    pub fn until(&self, reader: &Reader) -> Result<Option<Time>, Failure> {
        self.until.map(|point| Ok(times(point, reader)?.1)).transpose()
    }
}

/// The first and the last time that a point covers. A position stands for the time of its commit.
fn times(point: Point, reader: &Reader) -> Result<(Time, Time), Failure> {
    if let Point::Time { first, last } = point {
        return Ok((first, last));
    }
    let position = reader.last_by(point)?;
    let time = reader.scan_through(position, Some(position))?.into_view()?.now;
    Ok((time, time))
}
