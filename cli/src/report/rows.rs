//! Fits the tasks into the page: first as many as can be, and then as much of their past.

use std::collections::{BTreeMap, BTreeSet};

use batonlog::{Position, TaskRow};
use serde::Serialize;

use super::lane::{ENTRIES_MAX, Lane};
use super::room::{Room, bytes};
use super::timeline::Timeline;
use crate::ids::Ids;
use crate::ui::text::dollars;
use crate::ui::visible;

/// For the tasks without their past.
const ROWS_BYTES_MAX: usize = 6_500_000;
const LEDGER_EVENTS_BYTES_MAX: usize = 500_000;
/// Every task gets its last few events before any gets more.
const ROUNDS: [usize; 3] = [8, 50, ENTRIES_MAX];

#[derive(Serialize)]
struct Row {
    id: String,
    short: String,
    parent: Option<String>,
    made: Position,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<Costs>,
    #[serde(flatten)]
    lane: Lane,
}

#[derive(Serialize)]
struct Costs {
    own: (f64, String),
    tree: (f64, String),
}

/// A commit's position, its time in milliseconds, and its host.
type Stamp = (Position, i64, String);

#[derive(Serialize)]
pub struct Rows {
    tasks: Vec<Row>,
    ledger: Lane,
    commits: Vec<Stamp>,
}

impl Rows {
    /// `ranked` has the most wanted first.
    pub fn fit(ranked: &[TaskRow], timeline: &Timeline, ids: &Ids, room: &mut Room) -> Self {
        let mut stamps = Stamps { timeline, kept: BTreeMap::new() };
        stamps.kept.extend(stamps.of(timeline.first).map(|stamp| (timeline.first, stamp)));
        let mut ledger = Lane::default();
        room.share(LEDGER_EVENTS_BYTES_MAX, |room| {
            ROUNDS.map(|entries| stamps.grow(&mut ledger, timeline.ledger.last(entries), room))
        });

        let mut tasks = Vec::new();
        room.share(ROWS_BYTES_MAX, |room| {
            for task in ranked {
                let (mut row, lane) = (Row::bare(task, ids), timeline.lanes[task.id()].last(0));
                if !(room.take(bytes(&row)) && stamps.grow(&mut row.lane, lane, room)) {
                    break;
                }
                tasks.push(row);
            }
        });
        for entries in ROUNDS {
            for (row, task) in tasks.iter_mut().zip(ranked).filter(|(row, _)| row.lane.is_cut()) {
                stamps.grow(&mut row.lane, timeline.lanes[task.id()].last(entries), room);
            }
        }
        Self { tasks, ledger, commits: stamps.kept.into_values().collect() }
    }

    pub fn count(&self) -> usize {
        self.tasks.len()
    }

    /// How many tasks lack some of their past.
    pub fn cut(&self) -> usize {
        self.tasks.iter().filter(|row| row.lane.is_cut()).count()
    }

    pub fn lacks_events_of_hosts(&self) -> bool {
        self.ledger.is_cut()
    }
}

impl Row {
    fn bare(task: &TaskRow, ids: &Ids) -> Self {
        let [own, tree] =
            [task.spent(), task.spent_tree()].map(|spent| (spent.usd.to_f64(), dollars(spent.usd)));
        Self {
            id: visible(task.id()),
            short: visible(ids.short(task.id())),
            parent: task.parent().map(|parent| visible(parent)),
            made: task.created().position,
            erased: task.is_erased(),
            spent: (tree.0 > 0.0).then_some(Costs { own, tree }),
            lane: Lane::default(),
        }
    }
}

/// The page has the stamp of each commit that it names, and no other.
struct Stamps<'a> {
    timeline: &'a Timeline,
    kept: BTreeMap<Position, Stamp>,
}

impl Stamps<'_> {
    fn of(&self, position: Position) -> Option<Stamp> {
        let (time, host) = self.timeline.stamps.get(&position)?;
        Some((position, time.micros() / 1000, visible(host)))
    }

    /// Replaces a lane with a longer one, if there is room for that and its stamps.
    fn grow(&mut self, lane: &mut Lane, longer: Lane, room: &mut Room) -> bool {
        let new: BTreeSet<_> =
            longer.positions().filter(|position| !self.kept.contains_key(position)).collect();
        let new: Vec<_> = new.into_iter().filter_map(|position| self.of(position)).collect();
        let fits =
            room.take((bytes(&longer) + new.iter().map(bytes).sum::<usize>()).saturating_sub(bytes(lane)));
        if fits {
            *lane = longer;
            self.kept.extend(new.into_iter().map(|stamp| (stamp.0, stamp)));
        }
        fits
    }
}
