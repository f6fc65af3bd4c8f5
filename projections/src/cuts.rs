//! Takes a checkpoint's rows from a state as it passes that point, so that no commit need be folded twice.

use std::sync::Arc;

use batonlog_core::{Commit, Handoff, Name, Position, Task, TaskId, Time};

use crate::rows::Rows;
use crate::schedule::{Boundary, Due, Schedule};
use crate::state::{State, Summary};

/// What a stretch of the log came to. It shares its rows with the state, so it is quick to take, and another thread
/// can make the [checkpoint](Self::checkpoint).
#[derive(Clone)]
pub struct Cut {
    /// Where the stretch ends.
    pub end: Boundary,
    /// The time of each of its commits.
    pub times: Vec<Time>,
    pub(crate) summary: Summary,
    /// Those that are unfinished, and those that the stretch changed.
    pub(crate) tasks: Vec<(TaskId, Arc<Task>)>,
    pub(crate) handoffs: Vec<(TaskId, Arc<Handoff>)>,
    pub(crate) keys: Vec<(Name, Position)>,
    pub(crate) mentions: Vec<(Position, TaskId)>,
    /// What it added to each list.
    pub(crate) lists: Rows,
}

/// What a checkpoint says of its commits themselves, which the rules have no use for.
#[derive(Clone, Default)]
pub(crate) struct Trail {
    times: Vec<(Position, Time)>,
    mentions: Vec<(Position, TaskId)>,
    schedule: Option<Schedule>,
    cuts: Vec<(Due, Cut)>,
}

fn after<T>(entries: &[(Position, T)], position: Position) -> &[(Position, T)] {
    &entries[entries.partition_point(|(at, _)| *at <= position)..]
}

impl Trail {
    pub fn forget_through(&mut self, position: Position) {
        self.times.retain(|(at, _)| *at > position);
        self.mentions.retain(|(at, _)| *at > position);
    }
}

impl State {
    /// Readies a state that stands at the end of its archive for cuts. With a schedule, it takes each as that falls due.
    pub fn keep_trail(&mut self, schedule: Option<Schedule>) {
        self.trail = Some(Trail { schedule, ..Trail::default() });
    }

    /// The cuts that have fallen due since it was last asked, in order.
    pub fn take_cuts(&mut self) -> Vec<(Due, Cut)> {
        self.trail.as_mut().map(|trail| std::mem::take(&mut trail.cuts)).unwrap_or_default()
    }

    /// The stretch from the end of its archive up to now.
    pub fn cut(&self) -> Cut {
        self.cut_after(self.rested)
    }

    /// Takes the commit that has just been folded.
    pub(crate) fn extend_trail(&mut self, commit: &Commit) {
        let Some(trail) = &mut self.trail else { return };
        trail.times.push((commit.position, commit.time));
        let tasks = commit.events.iter().filter_map(|event| event.task());
        trail.mentions.extend(tasks.map(|task| (commit.position, task.clone())));

        let Some(due) = trail.schedule.and_then(|schedule| schedule.next(self.work)) else { return };
        // Rows that have left memory cannot be cut, so that checkpoint is folded from the log.
        let cut = (due.after >= self.rested).then(|| self.cut_after(due.after));
        let end = cut.as_ref().map_or_else(|| self.boundary(), |cut| cut.end);
        if let Some(Trail { schedule: Some(schedule), cuts, .. }) = &mut self.trail {
            schedule.last = end;
            if due.long {
                schedule.last_long = end;
            }
            cuts.extend(cut.map(|cut| (due, cut)));
        }
    }

    fn boundary(&self) -> Boundary {
        let unfinished = (self.tasks.live().count() + self.handoffs.live().count()) as u64;
        Boundary { position: self.now().position, work: self.work, unfinished }
    }

    fn cut_after(&self, start: Position) -> Cut {
        let mut lists = Rows::default();
        self.children.write_after(start, &mut lists);
        self.prepared.write_after(start, &mut lists);
        self.inboxes.write_after(start, &mut lists);
        self.messages.write_after(start, &mut lists);
        self.charges.write_after(start, &mut lists);
        let (times, mentions) = match &self.trail {
            Some(trail) => (after(&trail.times, start), after(&trail.mentions, start)),
            None => Default::default(),
        };
        Cut {
            end: self.boundary(),
            times: times.iter().map(|(_, time)| *time).collect(),
            summary: self.summary.clone(),
            tasks: self.tasks.cut_after(start),
            handoffs: self.handoffs.cut_after(start),
            keys: self.keys.cut_after(start),
            mentions: mentions.to_vec(),
            lists,
        }
    }
}
