//! Captures a checkpoint's data from a running state as it passes the checkpoint's end, so that no commit need be
//! folded twice.

use batonlog_core::{Commit, Lookup, Position, TaskId, Unavailable};

use crate::checkpoint::mentions_in;
use crate::checkpoint_data::{CheckpointData, CheckpointTracker};
use crate::rows::Rows;
use crate::schedule::{Boundary, Due, Schedule};
use crate::state::State;

fn after<T>(entries: &[(Position, T)], position: Position) -> &[(Position, T)] {
    &entries[entries.partition_point(|(at, _)| *at <= position)..]
}

impl State {
    /// Starts collecting what checkpoints need. The state must be at the end of its archive. Given a schedule, the
    /// state also captures each checkpoint's data as it falls due.
    pub fn track_checkpoints(&mut self, schedule: Option<Schedule>) {
        self.tracker = Some(CheckpointTracker { schedule, ..CheckpointTracker::default() });
    }

    /// Returns the data of the checkpoints that have fallen due since the last call, in order.
    pub fn take_due_checkpoints(&mut self) -> Vec<(Due, CheckpointData)> {
        self.tracker.as_mut().map(|tracker| std::mem::take(&mut tracker.captured)).unwrap_or_default()
    }

    /// The data of a checkpoint that covers the commits from the end of the archive up to now.
    pub fn checkpoint_data(&self) -> CheckpointData {
        self.capture_after(self.archive_end)
    }

    /// The positions of all the commits that name any of these tasks, which are sorted. The state must be
    /// [tracking checkpoints](Self::track_checkpoints).
    pub fn commits_naming(&self, tasks: &[&TaskId]) -> Lookup<Vec<Position>> {
        let tracker =
            self.tracker.as_ref().ok_or_else(|| Unavailable("the checkpoints are not ready".into()))?;
        let recent = tracker.mentions.iter().filter(|(_, task)| tasks.binary_search(&task).is_ok());
        let mut positions = Vec::from_iter(recent.map(|(position, _)| *position));
        for task in tasks {
            positions.extend(mentions_in(&self.archive, task, 0)?);
        }
        Ok(positions)
    }

    /// Records the commit that has just been folded, and captures a checkpoint's data if one is now due.
    pub(crate) fn track_commit(&mut self, commit: &Commit) {
        let Some(tracker) = &mut self.tracker else { return };
        tracker.times.push((commit.position, commit.time));
        let tasks = commit.events.iter().filter_map(|event| event.task());
        let tasks = tasks.chain(commit.keyed.iter().filter_map(|keyed| keyed.task.as_ref()));
        tracker.mentions.extend(tasks.map(|task| (commit.position, task.clone())));

        let Some(due) = tracker.schedule.and_then(|schedule| schedule.next(self.replay_cost)) else { return };
        // Evicted rows cannot be captured. A checkpoint that needs them is built later, by replaying the log.
        let data = (due.after >= self.archive_end).then(|| self.capture_after(due.after));
        let end = data.as_ref().map_or_else(|| self.boundary(), |data| data.end);
        if let Some(CheckpointTracker { schedule: Some(schedule), captured, .. }) = &mut self.tracker {
            schedule.last = end;
            if due.long {
                schedule.last_long = end;
            }
            captured.extend(data.map(|data| (due, data)));
        }
    }

    fn boundary(&self) -> Boundary {
        let unfinished = (self.tasks.live().count() + self.handoffs.live().count()) as u64;
        Boundary { position: self.now().position, replay_cost: self.replay_cost, unfinished }
    }

    fn capture_after(&self, start: Position) -> CheckpointData {
        let mut lists = Rows::default();
        self.children.write_after(start, &mut lists);
        self.prepared.write_after(start, &mut lists);
        self.inboxes.write_after(start, &mut lists);
        self.messages.write_after(start, &mut lists);
        self.charges.write_after(start, &mut lists);
        self.questions.write_after(start, &mut lists);
        self.steps.write_after(start, &mut lists);
        self.step_numbers.write_after(start, &mut lists);
        let (times, mentions) = match &self.tracker {
            Some(tracker) => (after(&tracker.times, start), after(&tracker.mentions, start)),
            None => Default::default(),
        };
        CheckpointData {
            end: self.boundary(),
            times: times.iter().map(|(_, time)| *time).collect(),
            globals: self.globals.clone(),
            tasks: self.tasks.live_or_changed_after(start),
            handoffs: self.handoffs.live_or_changed_after(start),
            keys: self.keys.live_or_changed_after(start),
            mentions: mentions.to_vec(),
            lists,
        }
    }
}
