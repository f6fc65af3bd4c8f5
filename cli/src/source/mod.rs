//! The ledger as read-only commands see it: its commits up to `--at`, or up to any damage.

mod commits;
mod points;

use std::cell::OnceCell;
use std::path::Path;

use batonlog::{History, Place};
use batonlog_core::{Position, TaskId};
use batonlog_projections::State;
use batonlog_replay::replay;

pub use self::commits::Commits;
use crate::failure::{Failure, way_out};
use crate::globals::Globals;
use crate::ids::Ids;
use crate::snapshot::Snapshot;
use crate::ui::Output;

pub struct Source<'a> {
    pub globals: &'a Globals,
    place: Place,
    history: History,
    at: Option<Position>,
    /// What first stopped a read, and the last position before it.
    damage: OnceCell<(batonlog::Error, Position)>,
}

impl<'a> Source<'a> {
    /// Runs a read-only command. If it met damage, its answer stands, and the damage is its failure.
    pub fn answer<Args>(
        globals: &'a Globals,
        out: &mut Output,
        command: fn(Args, &Source, &mut Output) -> Result<(), Failure>,
        args: Args,
    ) -> Result<(), Failure> {
        let place = Place::from(globals.place()?);
        let history = History::open(&place)?;
        let mut source = Self { globals, place, history, at: None, damage: OnceCell::new() };
        let result = globals.at.map(|point| source.last_by(point)).transpose().and_then(|at| {
            source.at = at;
            command(args, &source, out)
        });
        let Some((damage, sound)) = source.damage.into_inner() else { return result };
        if let Err(failure) = result.and(out.flush()) {
            failure.report();
        }
        Err(Failure::problem(format!("{damage}; this answer goes only up to #{sound}"))
            .hint(way_out(&damage, globals.place()?)))
    }

    /// From the first, up to `--at`.
    pub fn commits(&self) -> Commits<'_> {
        Commits::new(self).through(self.at)
    }

    pub fn snapshot(&self) -> Result<Snapshot, Failure> {
        let (mut commits, mut state) = (self.commits(), State::for_queries());
        for commit in &mut commits {
            replay(&mut state, &commit?)?;
        }
        commits.into_snapshot(state)
    }

    /// Resolves an id or a prefix, for commands that need it before they read the log.
    pub fn task_named(&self, typed: &str) -> Result<TaskId, Failure> {
        let mut ids = Ids::default();
        for commit in self.commits() {
            for event in &commit?.events {
                let Some(id) = event.task().filter(|id| id.starts_with(typed)) else { continue };
                // A refusal may name what is no task, such as a prefix that a host sent.
                if !matches!(event, batonlog_core::Event::Refused { .. }) {
                    if *id == typed {
                        return Ok(id.clone());
                    }
                    ids.insert(id);
                }
            }
        }
        ids.resolve(typed)
    }

    /// The place, without any password.
    pub fn name(&self) -> String {
        self.place.to_string()
    }

    /// How a command that changes this ledger starts. None where the answer is not about the present.
    pub fn program(&self) -> Option<String> {
        let is_export = self.place.path().is_some_and(Path::is_file);
        (self.is_present() && !is_export).then(|| self.globals.program())
    }

    pub fn damage(&self) -> Option<String> {
        self.damage.get().map(|(damage, _)| {
            format!("{damage}. This page goes only up to there; `batonlog verify` says more.")
        })
    }

    pub fn is_damaged(&self) -> bool {
        self.damage.get().is_some()
    }

    fn is_present(&self) -> bool {
        self.at.is_none() && !self.is_damaged()
    }
}
