//! What is left of the commits that a trim drops: their remnants, which fold to the trees that stay.
//!
//! They are still events, so a trimmed ledger is replayed, erased and checked as any other. They stand at the
//! positions just before the first commit that is kept. The last of those is the base.

use std::collections::{BTreeSet, HashMap, HashSet};

use batonlog_core::rules::Decision;
use batonlog_core::{Commit, Digest, Event, HostId, Lookup, Position, Settings, TaskId, View};
use batonlog_projections::{Fates, State};

/// A trim's first pass over the commits up to its base, which finds those that leave a remnant.
pub struct Survey {
    trimming: Trimming,
    /// Where each host joined, and where it ended.
    lives: HashMap<HostId, (Position, Option<Position>)>,
    positions: BTreeSet<Position>,
}

/// One trim, as it was planned.
pub struct Trimming {
    base: Position,
    /// The head that it was planned at.
    planned: Position,
    fates: Fates,
    settings: Settings,
    /// The hosts whose joining and end are kept.
    hosts: HashSet<HostId>,
    /// The commits that leave a remnant, in order.
    positions: Vec<Position>,
}

impl Survey {
    /// From the ledger as it is now, and as it was at the last commit that is to go.
    pub fn new(present: &State, base: &State) -> Lookup<Self> {
        let trimming = Trimming {
            base: base.now().position,
            planned: present.now().position,
            fates: present.fates(base.now().position + 1)?,
            settings: base.settings().clone(),
            hosts: base.hosts().map(|host| host.id).collect(),
            positions: Vec::new(),
        };
        Ok(Self { positions: [trimming.base].into(), trimming, lives: HashMap::new() })
    }

    /// Takes each commit up to the base.
    pub fn look_at(&mut self, commit: &Commit) {
        for event in &commit.events {
            match event {
                Event::HostJoined { .. } => _ = self.lives.insert(commit.host, (commit.position, None)),
                Event::HostLeft { .. } | Event::HostDied { .. } => {
                    self.lives.entry(commit.host).and_modify(|life| life.1 = Some(commit.position));
                }
                _ => {}
            }
        }
        let trimming = &mut self.trimming;
        if commit.events.iter().any(|event| trimming.keeps(event)) || trimming.keeps_key(commit) {
            self.positions.insert(commit.position);
            trimming.hosts.insert(commit.host);
        }
    }

    /// The plan.
    pub fn finish(self) -> Trimming {
        let Self { trimming, lives, mut positions } = self;
        let lives = trimming.hosts.iter().filter_map(|host| lives.get(host));
        positions.extend(lives.flat_map(|(joined, ended)| [Some(*joined), *ended]).flatten());
        Trimming { positions: positions.into_iter().collect(), ..trimming }
    }
}

impl Trimming {
    /// Where the remnant of the commit at this position will stand, if it leaves one.
    pub fn place_of(&self, position: Position) -> Option<Position> {
        let index = self.positions.binary_search(&position).ok()?;
        Some(self.base + 1 - (self.positions.len() - index) as u64)
    }

    /// What is left of a commit, at that place. It has all of its texts or none, since they are one task's.
    pub fn remnant(&self, mut commit: Commit, place: Position) -> Commit {
        let made = commit.made_at();
        if !self.keeps_key(&commit) {
            (commit.keyed, commit.reply) = (None, None);
        }
        let of_a_host = |event: &Event| {
            matches!(event, Event::HostJoined { .. } | Event::HostLeft { .. } | Event::HostDied { .. })
        };
        commit
            .events
            .retain(|event| self.keeps(event) || of_a_host(event) && self.hosts.contains(&commit.host));
        commit.events.extend((place == self.base).then(|| Event::restating(&self.settings)));
        commit.events.push(Event::remnant(made, self.base, self.planned));
        commit.position = place;
        commit
    }

    /// Whether a commit that came after the planning has changed what the trim would drop.
    pub fn is_spoiled_by(&self, commit: &Commit) -> bool {
        commit.events.iter().any(|event| match event {
            Event::Refused { .. } | Event::Erased { .. } | Event::Discarded { .. } => false,
            Event::Imported { parent: Some(parent), .. } if self.fates.drops(parent) => true,
            Event::Trimmed { .. } => true,
            event => event.task().is_some_and(|task| self.fates.drops(task)),
        })
    }

    /// Fills in the decision of its command. `base` is the digest of the remnants' own chain.
    pub fn complete(&self, decision: &mut Decision, base: Digest) {
        decision.count_trimmed(self.fates.tasks, base);
    }

    fn keeps(&self, event: &Event) -> bool {
        event.task().is_some_and(|task| self.fates.keeps(task))
    }

    fn keeps_key(&self, commit: &Commit) -> bool {
        let keeps = |task: &TaskId| self.fates.keeps(task);
        commit.keyed.as_ref().is_some_and(|keyed| {
            keyed.task.as_ref().is_some_and(keeps) || commit.events.iter().any(|event| self.keeps(event))
        })
    }
}
