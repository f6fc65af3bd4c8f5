//! Opens the ledger for a read-only command, and finds the points and tasks that it names.

use std::cell::OnceCell;
use std::path::Path;

use batonlog::{Error, History, Place, Position, Refusal, Snapshot, TaskId};

use super::damage::Damage;
use super::scan::{self, Scan};
use crate::failure::{Failure, hint_for};
use crate::globals::Globals;
use crate::point::Point;
use crate::shell::quoted;
use crate::ui::{self, Output};
use crate::view::LedgerView;

pub struct Reader<'a> {
    pub globals: &'a Globals,
    place: Place,
    history: History,
    /// The ledger as the command first read it, so that its passes agree, and no trim disturbs them.
    fixed: OnceCell<Option<History>>,
    at: Option<Position>,
    damage: Damage,
}

impl<'a> Reader<'a> {
    /// Runs a read-only command. If the command meets damage, its answer up to there is printed, and then it fails.
    pub fn answer<Args>(
        globals: &'a Globals,
        out: &mut Output,
        command: fn(Args, &Reader, &mut Output) -> Result<(), Failure>,
        args: Args,
    ) -> Result<(), Failure> {
        let place = Place::from(globals.place()?);
        let history = History::open(&place)?;
        let mut reader =
            Self { globals, place, history, fixed: OnceCell::new(), at: None, damage: Damage::default() };
        let result = globals.at.map(|point| reader.last_by(point)).transpose().and_then(|at| {
            reader.at = at;
            at.into_iter().try_for_each(|at| reader.refuse_trimmed(at))?;
            command(args, &reader, out)
        });
        let Some((damage, sound)) = reader.damage.get() else { return result };
        if let Err(failure) = result.and(out.flush()) {
            ui::report(failure);
        }
        Err(Failure::problem(format!("{damage}; this answer goes only up to #{sound}"))
            .hint(hint_for(damage, globals.place()?)))
    }

    /// Scans the log from just after `start` up to `--at`.
    pub fn scan(&self, start: Position) -> Result<Scan<'_>, Failure> {
        self.scan_through(start, None)
    }

    /// Like [`Self::scan`], but also stops at `last`.
    pub fn scan_through(&self, start: Position, last: Option<Position>) -> Result<Scan<'_>, Failure> {
        last.into_iter().try_for_each(|last| self.refuse_trimmed(last))?;
        Scan::new(self.fixed(), &self.damage, start, self.at.into_iter().chain(last).min())
    }

    /// The first position of a list that starts at `point`, or at the start of the log. Prints a note if earlier
    /// commits were trimmed.
    pub fn start_of_list(&self, point: Option<Point>) -> Result<Position, Failure> {
        if let Some(Point::Position(position)) = point {
            return self.refuse_trimmed(position).map(|()| position);
        }
        let (first, base) = (point.map_or(Ok(0), |point| self.first_from(point))?, self.fixed().base()?);
        if first <= base + 1 {
            self.note_trim()?;
        }
        Ok(first)
    }

    /// Prints a note if the history has been trimmed, since the answer then leaves something out.
    pub fn note_trim(&self) -> Result<(), Failure> {
        if let base @ 1.. = self.fixed().base()? {
            ui::note(format!("The history before #{} has been trimmed.", base + 1));
        }
        Ok(())
    }

    pub fn refuse_trimmed(&self, position: Position) -> Result<(), Failure> {
        match self.fixed().base()? {
            base if base > 0 && position <= base => Err(Failure::problem(Refusal::trimmed(base).message)
                .hint("Name a later point, or give an export made before the trim as `--ledger`.")),
            _ => Ok(()),
        }
    }

    /// The last position that a trim has dropped, or 0.
    pub fn base(&self) -> Result<Position, Failure> {
        Ok(self.fixed().base()?)
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// Has the command read the ledger as it grows. Call this before any read.
    pub fn follow(&self) {
        self.fixed.get_or_init(|| None);
    }

    /// A ledger that cannot be read to its end stays as it is, and the command's own pass meets the error.
    fn fixed(&self) -> &History {
        self.try_fixed().unwrap_or(&self.history)
    }

    fn try_fixed(&self) -> Option<&History> {
        let fix = || {
            let (history, _progress) = scan::with_progress(&self.history);
            // An export never changes, and has no checkpoints to spare it a second replay.
            (!self.is_export()).then(|| history.fixed().ok()).flatten()
        };
        self.fixed.get_or_init(fix).as_ref()
    }

    fn is_export(&self) -> bool {
        self.place.path().is_some_and(Path::is_file)
    }

    /// Ends the answer at an error in the log, which is reported afterwards.
    pub fn stop_at(&self, error: Error, sound: Position) {
        self.damage.note(error, sound);
    }

    pub fn view(&self) -> Result<LedgerView, Failure> {
        match self.try_fixed().filter(|_| self.is_present()) {
            Some(fixed) => Ok(scan::view_of_present(fixed.snapshot()?)),
            None => self.scan(Position::MAX)?.into_view(),
        }
    }

    /// Resolves an id or a prefix, for commands that need it before they read the log.
    pub fn task_named(&self, typed: &str) -> Result<TaskId, Failure> {
        let snapshot = self.readable_snapshot()?;
        // The first lookup ignores damage. If it fails, a second lookup records any damage, which may explain the
        // failure.
        LedgerView { now: snapshot.time(), snapshot }.id(typed).or_else(|_| self.view()?.id(typed))
    }

    /// A snapshot of as much of the ledger as can be read. Damage is not recorded, since the command may never need to
    /// read that far.
    pub fn readable_snapshot(&self) -> Result<Snapshot, Failure> {
        Ok(Scan::new(self.fixed(), &Damage::default(), Position::MAX, self.at)?.snapshot().clone())
    }

    /// The last commit that is no later than this point.
    pub fn last_by(&self, point: Point) -> Result<Position, Failure> {
        if let Some(at) = self.at.filter(|_| self.globals.at == Some(point)) {
            return Ok(at);
        }
        match point {
            Point::Position(position) => Ok(position),
            Point::Time { last, .. } => Ok(self.fixed().last_by(last)?),
            Point::Back(back) => {
                let last = self.last()?;
                last.checked_sub(back).ok_or_else(|| {
                    Failure::problem(format!(
                        "-{back} is before the start of the ledger (the last position is {last})"
                    ))
                    .hint("Position 0 is the empty ledger.")
                })
            }
        }
    }

    /// The first commit that is no earlier than this point.
    pub fn first_from(&self, point: Point) -> Result<Position, Failure> {
        match point {
            Point::Position(position) => Ok(position),
            Point::Time { first, .. } => Ok(self.fixed().first_from(first)?),
            Point::Back(back) => Ok(self.last()?.saturating_sub(back)),
        }
    }

    /// The last sound commit, whatever `--at` is.
    fn last(&self) -> Result<Position, Failure> {
        match self.fixed().head() {
            Err(Error::Damaged { .. } | Error::Incompatible(_)) => {
                Ok(Scan::new(self.fixed(), &self.damage, Position::MAX, None)?.snapshot().position())
            }
            head => Ok(head?.position),
        }
    }

    /// The place, without any password.
    pub fn name(&self) -> String {
        self.place.to_string()
    }

    /// The start of a suggested command for this ledger. Returns `None` for an export, or if the answer is not about
    /// the present.
    pub fn program(&self) -> Option<String> {
        (self.is_present() && !self.is_export()).then(|| self.globals.program())
    }

    /// Like [`Self::program`], but with an absolute `--ledger`, so that the command works in any folder and
    /// environment.
    pub fn program_anywhere(&self) -> Option<String> {
        let folder = self.place.path().and_then(|folder| std::path::absolute(folder).ok());
        let place = folder.map_or_else(|| self.name(), |folder| folder.display().to_string());
        self.program().map(|_| format!("batonlog --ledger {}", quoted(&place)))
    }

    pub fn damage(&self) -> Option<String> {
        self.damage.get().map(|(damage, _)| {
            format!("{damage}. This page goes only up to there; `batonlog verify` says more.")
        })
    }

    pub fn is_damaged(&self) -> bool {
        self.damage.is_found()
    }

    fn is_present(&self) -> bool {
        self.at.is_none() && !self.is_damaged()
    }
}
