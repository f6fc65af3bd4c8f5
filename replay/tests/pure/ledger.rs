//! A ledger in memory: the real rules and fold, with every way to store a commit or a state checked on the way.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use batonlog_core::rules::{Decision, HostEnd};
use batonlog_core::{Command, Commit, Host, HostId, Lookup, Moment, Position, Reply, TaskId, Time, stored};
use batonlog_projections::{Archive, Checkpoint, Glance, Rows, State};
use batonlog_replay::{Change, commit_of, decide, end_of, replay, replay_with_changes};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An archive that can be written to while a state reads it.
#[derive(Default)]
pub struct Shelves(pub Mutex<Rows>);

impl Shelves {
    pub fn file(&self, checkpoint: &Checkpoint) {
        let mut rows = self.0.lock().unwrap();
        for (key, value) in checkpoint.writes() {
            match value {
                Some(value) => rows.insert(key, value),
                None => rows.remove(&key),
            };
        }
    }
}

impl Archive for Shelves {
    fn get(&self, key: &[u8]) -> Lookup<Option<Vec<u8>>> {
        Archive::get(&*self.0.lock().unwrap(), key)
    }

    fn scan(&self, shelf: u8, visit: &mut dyn FnMut(&[u8], &[u8]) -> Lookup<()>) -> Lookup<()> {
        self.0.lock().unwrap().scan(shelf, visit)
    }
}

/// What becomes of the state after each commit. No answer may depend on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keeping {
    /// It stays whole.
    InMemory,
    /// A checkpoint is filed at once, so finished rows leave memory.
    Filed,
    /// A checkpoint reaches the archive only as the next is taken.
    FiledLate,
    /// A checkpoint is filed, and the state is read back from it.
    Restored,
}

pub struct Ledger {
    pub state: State,
    pub log: Vec<Commit>,
    pub shelves: Arc<Shelves>,
    keeping: Keeping,
    /// The same commits, folded with no archive.
    plain: State,
    unfiled: Option<Checkpoint>,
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
        let shelves = Arc::new(Shelves::default());
        let state = State::restore(shelves.clone()).unwrap();
        Self { state, log: Vec::new(), shelves, keeping, plain: State::default(), unfiled: None }
    }

    pub fn send(&mut self, caller: &Host, command: &Command) -> Decision {
        let at = next(&self.state);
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
        if let Some(commit) = end_of(&self.state, host, end, next(&self.state)).unwrap() {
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
            .map(|(task, after)| Change { before: before.get(&task).cloned(), task, after })
            .filter(|change| change.before.as_ref() != Some(&change.after))
            .collect();
        assert_eq!(replay_with_changes(&mut self.state, &commit).unwrap(), changes);
        self.log.push(commit);

        self.keep();
        assert!(self.state.rows() == self.plain.rows(), "{:?} differs from a plain fold", self.keeping);
    }

    fn keep(&mut self) {
        if self.keeping == Keeping::InMemory {
            return;
        }
        self.unfiled.take().inspect(|checkpoint| self.shelves.file(checkpoint));
        let checkpoint = self.state.checkpoint(self.state.checkpointed());
        if self.keeping == Keeping::FiledLate {
            self.unfiled = Some(checkpoint);
            return;
        }
        self.shelves.file(&checkpoint);
        assert!(Ok(self.shelves.0.lock().unwrap().clone()) == self.plain.rows(), "the archive differs");
        match self.keeping {
            Keeping::Restored => self.state = State::restore(self.shelves.clone()).unwrap(),
            _ => drop(self.state.checkpoint(self.state.now().position)),
        }
        assert_eq!(self.state.checkpointed(), self.state.now().position);
    }
}

fn glances(state: &State) -> Vec<(TaskId, Glance)> {
    state.all_tasks().unwrap().iter().map(|task| (task.id.clone(), Glance::from(&**task))).collect()
}
