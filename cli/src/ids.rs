//! Resolves the id prefixes that users type, and shortens the ids that are printed to unique prefixes.

use std::collections::BTreeSet;
use std::ops::Bound;

use batonlog::{Snapshot, TaskId};

use crate::failure::Failure;
use crate::ui::text::listed;

const AFTER_AN_ID: [char; 6] = ['\n', ' ', ',', '.', ':', ';'];

/// A sorted set of the ids of tasks and handoffs: all of them, or just the neighbours of the ids to be shortened.
#[derive(Default)]
pub struct Ids(BTreeSet<TaskId>);

impl Ids {
    /// Loads the ids that are needed to shorten `ids`.
    pub fn around<'a>(
        snapshot: &Snapshot,
        ids: impl IntoIterator<Item = &'a TaskId>,
    ) -> batonlog::Result<Self> {
        let long: Vec<_> = ids.into_iter().filter(|id| is_uuid(id)).cloned().collect();
        Ok(if long.is_empty() { Self::default() } else { Self(snapshot.ids_around(&long)?) })
    }

    /// Loads the ids that are needed to shorten every id in `text`.
    pub fn in_text(snapshot: &Snapshot, text: &str) -> batonlog::Result<Self> {
        let mut ids = Vec::new();
        for word in text.split(AFTER_AN_ID).filter(|word| is_uuid(word)) {
            ids.extend(snapshot.ids_starting(word)?.take(word));
        }
        Self::around(snapshot, &ids)
    }

    /// The id that equals `typed`, or else the only id that starts with `typed`.
    pub fn resolve(&self, typed: &str) -> Result<TaskId, Failure> {
        let from = self.0.range::<str, _>((Bound::Included(typed), Bound::Unbounded));
        // An empty prefix matches nothing, so that an unset shell variable cannot name the only task.
        let matches: Vec<_> = from.take_while(|id| !typed.is_empty() && id.starts_with(typed)).collect();
        match matches[..] {
            [] => Err(Failure::problem(format!("no task's id starts with `{typed}`"))
                .hint("`batonlog tasks` lists the ids.")),
            [id, ..] if *id == typed => Ok(id.clone()),
            [id] => Ok(id.clone()),
            _ => Err(Failure::problem(format!("`{typed}` could be any of {}", listed(matches.iter())))
                .hint("Give more of the id.")),
        }
    }

    /// A UUID is cut to a prefix that names it alone. An id that a person chose stays whole.
    pub fn short<'a>(&self, id: &'a TaskId) -> &'a str {
        const SHORT_MIN: usize = 8;
        if !is_uuid(id) {
            return id;
        }
        let before = self.0.range::<TaskId, _>(..id).next_back();
        let after = self.0.range::<TaskId, _>((Bound::Excluded(id), Bound::Unbounded)).next();
        let shared = |other: &TaskId| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let length =
            before.into_iter().chain(after).map(|other| shared(other) + 1).fold(SHORT_MIN, usize::max);
        id.get(..length).unwrap_or(id)
    }

    /// The sentences, with each id in them as [`Self::short`] gives it.
    pub fn shorten(&self, text: &str) -> String {
        let shorten = |piece: &str| {
            let word = piece.trim_end_matches(AFTER_AN_ID);
            self.0.get(word).map_or(word, |id| self.short(id)).to_owned() + &piece[word.len()..]
        };
        text.split_inclusive([' ', '\n']).map(shorten).collect()
    }
}

fn is_uuid(id: &str) -> bool {
    id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

impl FromIterator<TaskId> for Ids {
    fn from_iter<I: IntoIterator<Item = TaskId>>(ids: I) -> Self {
        Self(ids.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_id_resolves_to_its_own() {
        let all = [
            "019fb786-0000-7000-8000-000000000001",
            "019fb786-0a00-7000-8000-000000000002",
            "019fdcf5-0000-7000-8000-000000000003",
            "plan",
            "plan-the-release",
        ]
        .map(TaskId::from);
        let ids: Ids = all.iter().cloned().collect();
        let short = all.each_ref().map(|id| ids.short(id));
        assert_eq!(short, ["019fb786-00", "019fb786-0a", "019fdcf5", "plan", "plan-the-release"]);
        assert_eq!(short.map(|short| ids.resolve(short).unwrap()), all);
        assert_eq!(
            ids.shorten(&format!("plan waits on {0}.\n  {0}, too", all[2])),
            "plan waits on 019fdcf5.\n  019fdcf5, too"
        );
        assert!(ids.resolve("019f").is_err() && ids.resolve("").is_err());
    }
}
