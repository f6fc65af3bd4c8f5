//! Answers "what did it cost?".

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use batonlog_core::limits::{LABELS_MAX, NAME_BYTES_MAX};
use batonlog_core::rules::RuleResult;
use batonlog_core::{Name, Spent, TaskId, Time, Usd};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{at_most, check_labels, is_between};
use crate::State;
use crate::archive::decode;

const DAY_MICROS: i64 = 86_400_000_000;

batonlog_core::query_fields! {
    /// Which charges to add up, and how to group them. The default is one total of them all.
    Spend {
        /// Groups the charges, with a row for each combination of these values.
        by: set By,
        /// Counts only this task and its descendants.
        under: into TaskId,
        /// Counts only charges made at this time or later.
        since: just Time,
        /// Counts only charges made at this time or earlier.
        until: just Time,
    } + { labels: BTreeMap<Name, Name> }
}

impl Spend {
    /// Counts only tasks that now have this label, as well as any labels given before.
    pub fn label(mut self, name: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }
}

/// What charges can be grouped by. In JSON it is `model`, `mode`, `profile`, `root`, `day` or `label:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum By {
    /// The charge's model.
    Model,
    /// The task's mode when it was charged.
    Mode,
    /// The task's profile when it was charged.
    Profile,
    /// The root of the task's tree.
    Root,
    /// The charge's date in UTC.
    Day,
    /// The task's present label of this name.
    Label(Name),
}

impl fmt::Display for By {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Model => "model",
            Self::Mode => "mode",
            Self::Profile => "profile",
            Self::Root => "root",
            Self::Day => "day",
            Self::Label(name) => return write!(f, "label:{name}"),
        })
    }
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let label = word.strip_prefix("label:").filter(|name| (1..=NAME_BYTES_MAX).contains(&name.len()));
        let plain = [Self::Model, Self::Mode, Self::Profile, Self::Root, Self::Day];
        (label.map(|name| Self::Label(name.into())))
            .or_else(|| plain.into_iter().find(|by| by.to_string() == word))
            .ok_or("expected model, mode, profile, root, day or label:NAME")
    }
}

impl TryFrom<String> for By {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        word.parse()
    }
}

impl From<By> for String {
    fn from(by: By) -> Self {
        by.to_string()
    }
}

/// The total of one group of charges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SpendRow {
    /// The group's value for each of `by`. In JSON each is a field of the row.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(with = "batonlog_core::schema::Group"))]
    pub by: BTreeMap<By, Option<Name>>,
    /// Dollars.
    pub usd: Usd,
    /// Tokens sent to the model, including `tokens_cached`.
    pub tokens_in: u64,
    /// Tokens that the model wrote.
    pub tokens_out: u64,
    /// Tokens read from the provider's cache.
    pub tokens_cached: u64,
    /// How many charges had no price. With any, `usd` is only the part that is known.
    #[serde(default, skip_serializing_if = "batonlog_core::json::is_default")]
    pub unpriced: u64,
}

impl SpendRow {
    /// The row's dollars and tokens, in the form that a task has.
    pub fn spent(&self) -> Spent {
        let mut spent = Spent::default();
        (spent.usd, spent.tokens_in, spent.tokens_out, spent.unpriced) =
            (self.usd, self.tokens_in, self.tokens_out, self.unpriced);
        spent
    }
}

/// Keeps one copy of each distinct name, so that grouping a charge allocates nothing.
#[derive(Default)]
struct NameInterner(HashSet<Name>);

impl NameInterner {
    fn of(&mut self, name: &str) -> Name {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name = Name::from(name);
            self.0.insert(name.clone());
            name
        })
    }
}

impl State {
    /// Answers `spend`, with the most expensive group first.
    pub fn spending(&self, spend: &Spend) -> RuleResult<Vec<SpendRow>> {
        check_labels(&spend.labels)?;
        at_most("by", spend.by.len(), LABELS_MAX, "entries")?;
        let under = spend.under.as_ref().map(|top| self.ids_under(top)).transpose()?;
        let has_labels = !spend.labels.is_empty() || spend.by.iter().any(|by| matches!(by, By::Label(_)));
        let (mut names, mut days, mut group) = (NameInterner::default(), HashMap::default(), Vec::new());
        let mut totals = HashMap::<Vec<Option<Name>>, (Spent, u64)>::default();
        totals.extend(spend.by.is_empty().then(Default::default));
        self.charges.each(&self.archive, |charge| {
            let labels: Vec<(&str, &str)> = if has_labels { decode(charge.labels)? } else { Vec::new() };
            let label =
                |wanted: &str| labels.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
            if !is_between(charge.time, spend.since, spend.until)
                || under.as_ref().is_some_and(|tasks| !tasks.contains(charge.task))
                || spend.labels.iter().any(|(name, value)| label(name) != Some(value))
            {
                return Ok(());
            }
            group.clear();
            group.extend(spend.by.iter().map(|by| match by {
                By::Model => charge.model.map(|name| names.of(name)),
                By::Mode => charge.mode.map(|name| names.of(name)),
                By::Profile => charge.profile.map(|name| names.of(name)),
                By::Root => Some(names.of(charge.root.unwrap_or(charge.task))),
                By::Day => {
                    let day = days.entry(charge.time.micros() / DAY_MICROS);
                    Some(day.or_insert_with(|| Name::from(format!("{:.10}", charge.time))).clone())
                }
                By::Label(name) => label(name).map(|value| names.of(value)),
            }));
            let (spent, cached) = match totals.get_mut(&group) {
                Some(total) => total,
                None => totals.entry(group.clone()).or_default(),
            };
            (*spent, *cached) = (spent.plus(charge.spent), cached.saturating_add(charge.tokens_cached));
            Ok(())
        })?;
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_unstable_by(|(a, (of_a, _)), (b, (of_b, _))| {
            of_b.usd.cmp(&of_a.usd).then_with(|| a.cmp(b))
        });
        let row = |(group, (spent, tokens_cached)): (Vec<_>, (Spent, _))| SpendRow {
            by: spend.by.iter().cloned().zip(group).collect(),
            usd: spent.usd,
            tokens_in: spent.tokens_in,
            tokens_out: spent.tokens_out,
            tokens_cached,
            unpriced: spent.unpriced,
        };
        Ok(totals.into_iter().map(row).collect())
    }

    fn ids_under(&self, top: &TaskId) -> RuleResult<HashSet<TaskId>> {
        let mut tasks = HashSet::default();
        self.each_under(Some(top), &BTreeMap::new(), |task| {
            tasks.insert(task.id.clone());
            Ok(())
        })?;
        Ok(tasks)
    }
}
