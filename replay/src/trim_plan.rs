//! Plans a trim, and makes its remnants. A remnant is a dropped commit reduced to its events about the trees that stay.
//!
//! Remnants hold ordinary events, so a trimmed ledger is replayed, erased and verified like any other. They take the
//! positions just before the first commit that is kept. The last of those positions is called the base.

use std::collections::{BTreeSet, HashMap, HashSet};

use batonlog_core::rules::Decision;
use batonlog_core::{Commit, Digest, Event, HostId, Lookup, Position, Settings, TaskId, View};
use batonlog_projections::{State, TrimSelection};

/// A trim's first pass over the commits up to its base, which finds those that leave a remnant.
pub struct TrimPlanner {
    plan: TrimPlan,
    /// The position at which each host joined, and at which it ended.
    host_lifetimes: HashMap<HostId, (Position, Option<Position>)>,
    positions: BTreeSet<Position>,
}

/// The plan of one trim: what it drops, and which commits leave a remnant.
pub struct TrimPlan {
    base: Position,
    /// The log's last position when the trim was planned.
    planned: Position,
    selection: TrimSelection,
    settings: Settings,
    /// The hosts whose joining and end are kept.
    hosts: HashSet<HostId>,
    /// The commits that leave a remnant, in order.
    positions: Vec<Position>,
}

impl TrimPlanner {
    /// Starts planning, from the present state and the state at the last commit that is to be dropped.
    pub fn new(present: &State, base: &State) -> Lookup<Self> {
        let plan = TrimPlan {
            base: base.now().position,
            planned: present.now().position,
            selection: present.select_for_trim(base.now().position + 1)?,
            settings: base.settings().clone(),
            hosts: base.hosts().map(|host| host.id).collect(),
            positions: Vec::new(),
        };
        Ok(Self { positions: [plan.base].into(), plan, host_lifetimes: HashMap::new() })
    }

    /// Examines a commit. Call this for each commit up to the base.
    pub fn observe(&mut self, commit: &Commit) {
        for event in &commit.events {
            match event {
                Event::HostJoined { .. } => {
                    _ = self.host_lifetimes.insert(commit.host, (commit.position, None))
                }
                Event::HostLeft { .. } | Event::HostDied { .. } => {
                    self.host_lifetimes.entry(commit.host).and_modify(|life| life.1 = Some(commit.position));
                }
                _ => {}
            }
        }
        let plan = &mut self.plan;
        if commit.events.iter().any(|event| plan.keeps(event)) || plan.keeps_key(commit) {
            self.positions.insert(commit.position);
            plan.hosts.insert(commit.host);
        }
    }

    /// Returns the finished plan.
    pub fn finish(self) -> TrimPlan {
        let Self { plan, host_lifetimes, mut positions } = self;
        let host_lifetimes = plan.hosts.iter().filter_map(|host| host_lifetimes.get(host));
        positions.extend(host_lifetimes.flat_map(|(joined, ended)| [Some(*joined), *ended]).flatten());
        TrimPlan { positions: positions.into_iter().collect(), ..plan }
    }
}

impl TrimPlan {
    /// Where the remnant of the commit at this position will stand, if it leaves one.
    pub fn remnant_position(&self, position: Position) -> Option<Position> {
        let index = self.positions.binary_search(&position).ok()?;
        Some(self.base + 1 - (self.positions.len() - index) as u64)
    }

    /// Reduces a commit to its remnant, at the position `place`. A commit's texts all belong to one task, so the
    /// remnant keeps all of them or none.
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
    pub fn is_invalidated_by(&self, commit: &Commit) -> bool {
        commit.events.iter().any(|event| match event {
            Event::Refused { .. } | Event::Erased { .. } | Event::Discarded { .. } => false,
            Event::Imported { parent: Some(parent), .. } if self.selection.drops(parent) => true,
            Event::Trimmed { .. } => true,
            event => event.task().is_some_and(|task| self.selection.drops(task)),
        })
    }

    /// Fills in the `trim` command's decision with the count of dropped tasks, and `base`, the digest of the remnants'
    /// own chain.
    pub fn complete(&self, decision: &mut Decision, base: Digest) {
        decision.count_trimmed(self.selection.tasks, base);
    }

    fn keeps(&self, event: &Event) -> bool {
        event.task().is_some_and(|task| self.selection.keeps(task))
    }

    fn keeps_key(&self, commit: &Commit) -> bool {
        let keeps = |task: &TaskId| self.selection.keeps(task);
        commit.keyed.as_ref().is_some_and(|keyed| {
            keyed.task.as_ref().is_some_and(keeps) || commit.events.iter().any(|event| self.keeps(event))
        })
    }
}
