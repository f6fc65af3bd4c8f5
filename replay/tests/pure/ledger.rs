//! A ledger in memory: the real rules and fold, with every way to store a commit or a state checked on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::rules::{Decision, HostEnd};
use batonlog_core::{Command, Commit, Host, HostId, Moment, Position, Reply, TaskId, Time, View, stored};
use batonlog_projections::{Checkpoint, Glance, State};
use batonlog_replay::{commit_of, decide, end_of, expiry_of, replay, replay_with_changes};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::archive::{Layers, Log};
use crate::cuts::Cutter;

/// What becomes of the state after each commit. No answer may depend on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keeping {
    /// The whole state stays in memory.
    InMemory,
    /// A checkpoint is filed at once, so finished rows leave memory.
    Filed,
    /// The state rests on a checkpoint only once it is a commit past it.
    FiledLate,
    /// A checkpoint is filed, and the state is read back from it.
    Restored,
}

pub struct Ledger {
    pub state: State,
    pub log: Vec<Commit>,
    shared_log: Arc<Log>,
    /// A checkpoint for each commit.
    layers: Layers,
    keeping: Keeping,
    /// The state that `log` folds to with no archive.
    plain: State,
    /// The state that `log` folds to when starting from the last checkpoint.
    writer: State,
    cutter: Cutter,
    /// The time of the next commit, once the test has taken the clock in hand.
    pub clock: Option<Time>,
}

pub fn host(number: u8, name: &str) -> Host {
    Host::new(HostId::from_bytes([number; 16]), name.into(), number.into())
}

/// Commit N is made N seconds into 1970.
pub fn next(state: &State) -> Moment {
    let position = state.now().position + 1;
    Moment { position, time: Time::from_micros(position as i64 * 1_000_000) }
}

pub fn through_bincode<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let mut bytes = Vec::new();
    stored::encode(value, &mut bytes);
    stored::decode(&bytes).unwrap()
}

pub fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

impl Ledger {
    pub fn new(keeping: Keeping) -> Self {
        let (shared_log, layers) = (Arc::<Log>::default(), Layers::default());
        let state = State::default().with_log(shared_log.clone());
        Self {
            writer: state.clone(),
            cutter: Cutter::new(1),
            state,
            log: Vec::new(),
            shared_log,
            layers,
            keeping,
            plain: State::default(),
            clock: None,
        }
    }

    pub fn next(&self) -> Moment {
        let next = next(&self.state);
        Moment { time: self.clock.unwrap_or(next.time), ..next }
    }

    /// Records all that is due.
    pub fn expire(&mut self) {
        while let Some(commit) = expiry_of(&self.state, self.next()).unwrap() {
            self.append(commit);
        }
    }

    pub fn send(&mut self, caller: &Host, command: &Command) -> Decision {
        let at = self.next();
        let mut decision =
            decide(&self.state, caller, command, &|| format!("t{}", at.position).into()).unwrap();
        if let Some(commit) = commit_of(&mut decision, at, caller.id, at.position) {
            assert_eq!(
                (commit.request, commit.reply.as_ref()),
                (at.position, decision.outcome.as_ref().ok())
            );
            self.append(commit);
        }
        decision
    }

    /// Sends a command that must be accepted.
    pub fn accept(&mut self, command: impl Into<Command>) -> Reply {
        self.send(&host(1, "a"), &command.into()).outcome.unwrap()
    }

    pub fn end(&mut self, host: HostId, end: HostEnd) {
        if let Some(commit) = end_of(&self.state, host, end, self.next()).unwrap() {
            self.append(commit);
        }
        assert!(self.state.hosts().all(|joined| joined.id != host));
    }

    pub fn as_of(&self, position: Position) -> Option<State> {
        let mut state = State::default();
        self.log.get(..position as usize)?.iter().for_each(|commit| replay(&mut state, commit).unwrap());
        Some(state)
    }

    fn append(&mut self, commit: Commit) {
        let (body, texts) = stored::pack(&commit);
        assert_eq!(stored::unpack(&body, &texts).unwrap(), commit);
        assert_eq!(through_json(&commit), commit);

        let before: BTreeMap<_, _> = glances(&self.plain).into_iter().collect();
        replay(&mut self.plain, &commit).unwrap();
        let changes: Vec<_> = glances(&self.plain)
            .into_iter()
            .map(|(task, after)| (before.get(&task).cloned(), task, after))
            .filter(|(before, _, after)| before.as_ref() != Some(after))
            .collect();
        self.shared_log.push(&commit);
        let told = replay_with_changes(&mut self.state, &commit).unwrap().into_iter();
        assert_eq!(
            told.map(|change| (change.before, change.task, change.after)).collect::<Vec<_>>(),
            changes
        );
        self.log.push(commit);

        self.cutter.follow(&self.log);
        self.keep();
        assert_eq!(
            self.answers(&self.state),
            self.answers(&self.plain),
            "{:?} differs from a plain fold",
            self.keeping
        );
    }

    fn keep(&mut self) {
        let Some(commit) = self.log.last().filter(|_| self.keeping != Keeping::InMemory) else { return };
        let earlier = Arc::new(self.layers.clone());
        replay(&mut self.writer, commit).unwrap();
        let Checkpoint { unfinished, rows } = self.writer.checkpoint_data().checkpoint();
        self.layers.push(rows);
        let archive = Arc::new(self.layers.clone());
        let empty = State::default().with_log(self.shared_log.clone());
        self.writer = empty.restore(archive.clone(), &unfinished, self.writer.replay_cost()).unwrap();
        match self.keeping {
            Keeping::FiledLate => self.state.evict_to(earlier, commit.position - 1),
            Keeping::Restored => self.state = self.writer.clone(),
            _ => self.state.evict_to(archive, commit.position),
        }
    }

    /// All that a state can say.
    fn answers(&self, state: &State) -> String {
        let (tasks, handoffs) = (state.all_tasks().unwrap(), state.all_handoffs().unwrap());
        let infos: Vec<_> = tasks.iter().map(|task| state.task_info(&task.id).unwrap()).collect();
        let owned: Vec<_> = state.hosts().map(|host| (host, state.owned_by(host.id))).collect();
        let keys = self.log.iter().filter_map(|commit| commit.keyed.as_ref());
        let receipts: Vec<_> = keys.map(|keyed| state.receipt(&keyed.key).unwrap()).collect();
        let (unread, ids) = (state.tasks_with_an_inbox().unwrap(), state.ids_starting("").unwrap());
        format!(
            "{:?}",
            (
                state.now(),
                state.replay_cost(),
                state.settings(),
                tasks,
                infos,
                handoffs,
                owned,
                receipts,
                unread,
                ids,
                (state.ready(&Default::default()).collect::<Vec<_>>(), state.first_due())
            )
        )
    }
}

fn glances(state: &State) -> Vec<(TaskId, Glance)> {
    state.all_tasks().unwrap().iter().map(|task| (task.id.clone(), Glance::from(&**task))).collect()
}
