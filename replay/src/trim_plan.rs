//! Plans a trim, and makes its remnants. A remnant is a dropped commit reduced to its events about the trees that stay.
//!
//! Remnants hold ordinary events, so a trimmed ledger is replayed, erased and verified like any other. They take the
//! positions just before the first commit that is kept. The last of those positions is called the base.

use std::collections::{BTreeSet, HashMap, HashSet};

use batonlog_core::rules::Decision;
use batonlog_core::{
    Commit, Digest, Event, HostId, Lookup, Position, Reply, Settings, Task, TaskId, Unavailable, View,
};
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
    /// The first commit that is about a task which stays.
    first_kept: Option<Position>,
}

/// Whether these events change a tree that a trim under way will drop. Such a command must wait for the trim, or a
/// stream of them would spoil every plan.
///
/// `trim` returns that trim's `before`, if there is one. It may ask a database, so it is called only for a finished task.
pub fn changes_trimmable_tree<E: From<Unavailable>>(
    view: &impl View,
    events: &[Event],
    mut trim: impl FnMut() -> Result<Option<Position>, E>,
) -> Result<bool, E> {
    // The events of one command are all about one tree.
    for id in events.iter().flat_map(changed_by) {
        let task = match view.task(id)? {
            Some(task) => task,
            None => match view.handoff(id)? {
                Some(handoff) => view.linked(&handoff.parent)?,
                None => continue,
            },
        };
        if !task.is_at_rest() {
            return Ok(false);
        }
        let root = view.linked(task.root())?;
        let Some(before) = root.is_at_rest().then(&mut trim).transpose()?.flatten() else { return Ok(false) };
        let stays = |task: &Task| !task.is_at_rest() || task.changed.position >= before;
        for task in [Ok(task), Ok(root.clone())].into_iter().chain(view.descendants(&root)) {
            if stays(&*task?) {
                return Ok(false);
            }
        }
        return Ok(true);
    }
    Ok(false)
}

/// The tasks and handoffs that must exist for an event to be folded.
fn changed_by(event: &Event) -> impl Iterator<Item = &TaskId> {
    let ids = match event {
        Event::Refused { .. } | Event::Erased { .. } | Event::Discarded { .. } => [None, None],
        Event::Imported { task, parent, .. } => [Some(task), parent.as_ref()],
        // Looking up an id that is new would slow down the commonest commands.
        Event::Started { .. } => [None, None],
        Event::Delegated { parent, .. } | Event::Prepared { parent, .. } => [Some(parent), None],
        event => [event.task(), None],
    };
    ids.into_iter().flatten()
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
            first_kept: None,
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
            plan.first_kept.get_or_insert(commit.position);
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
        commit.events.iter().any(|event| {
            matches!(event, Event::Trimmed { .. }) || changed_by(event).any(|task| self.selection.drops(task))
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
        match commit.keyed.as_ref().map(|keyed| &keyed.task) {
            None => false,
            Some(Some(task)) => self.selection.keeps(task),
            // The key may be that of any task which is older than its commit.
            Some(None) if hides_its_task(commit) => {
                self.first_kept.is_some_and(|first| first < commit.position)
            }
            Some(None) => commit.events.iter().any(|event| self.keeps(event)),
        }
    }
}

/// Whether a keyed commit that names no task was about one all the same. Format 1 did not record the task of a command
/// that changed nothing. A remnant does not show its commit's format, so this goes by what the commit holds.
fn hides_its_task(commit: &Commit) -> bool {
    let is_of_the_command = |event: &Event| match event {
        Event::HostJoined { .. } | Event::Remnant { .. } => false,
        // The last remnant restates the settings. No remnant keeps the key of a `configure`.
        Event::Configured { .. } => commit.remnant().is_none(),
        _ => true,
    };
    !matches!(commit.reply, Some(Reply::Claimed(_) | Reply::Trimmed(_)))
        && !commit.events.iter().any(is_of_the_command)
}
