//! The rules of a handoff's commands, from `prepare` to `commit`, and of settling a handoff that is in doubt.

use std::sync::Arc;

use super::chains::{ChainStatus, with_below};
use super::limits::checked_label_changes;
use super::verdicts::classify;
use super::{RuleResult, Rules};
use crate::command::{Abort, CommitFailed, CommitHandoff, Discarded, Prepare, Reconcile};
use crate::reply::{Accepted, Prepared, Reconciled, Severed};
use crate::{Choice, Code, Data, Event, Handoff, HandoffState, Link, Lookup, Refusal, TaskId, Verdict, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn prepare(&mut self, command: &Prepare) -> RuleResult<Prepared> {
        let parent = self.free_to_delegate(&command.parent, command.run)?;
        let task = self.unused_id(command.child.as_ref())?;
        self.check_tree_limits(&parent)?;
        self.check_budget(&parent)?;
        let choice = self.choose(&parent.context, &command.mode, &command.profile, &command.catalog)?;
        let labels = checked_label_changes(&parent.labels, &command.labels)?;
        let replaced = self.dead_chain(&parent)?;
        self.check_max_children(&parent, &replaced)?;
        let severs = replaced.iter().map(|dead| dead.id.clone()).collect();
        self.events.push(Event::Prepared {
            task: task.clone(),
            parent: parent.id.clone(),
            title: command.title.clone(),
            data: Data::given(&command.data),
            before: Box::new((&command.before).into()),
            choice: choice.clone(),
            labels,
            limits: command.limits(),
        });
        let Choice { context, source, intent } = choice;
        Ok(Prepared { task, severs, context, source, intent })
    }

    pub(super) fn commit(&mut self, command: &CommitHandoff) -> RuleResult<Severed> {
        let handoff = self.own_handoff(&command.child, &[HandoffState::Prepared])?;
        self.events.push(Event::Committed { task: handoff.child.clone() });
        Ok(Severed { severed: self.roll_forward(&handoff, true)? })
    }

    pub(super) fn commit_failed(&mut self, command: &CommitFailed) -> RuleResult<Accepted> {
        let handoff = self.own_handoff(&command.child, &[HandoffState::Prepared, HandoffState::InDoubt])?;
        self.events.push(Event::CommitFailed { task: handoff.child.clone(), error: command.error.clone() });
        Ok(Accepted::PLAIN)
    }

    pub(super) fn abort(&mut self, command: &Abort) -> RuleResult<Accepted> {
        let handoff = self.own_handoff(&command.child, &[HandoffState::Prepared])?;
        self.events.push(Event::Aborted { task: handoff.child.clone() });
        Ok(Accepted::PLAIN)
    }

    pub(super) fn reconcile(&mut self, command: &Reconcile) -> RuleResult<Reconciled> {
        let handoff = self.find_handoff(&command.child)?;
        let observation = Box::new(command.observation());
        let verdict = classify(&handoff, &observation);
        // A host that is taken for dead may only be cut off, and its write may land after the rollback.
        let landed_late = handoff.state == HandoffState::RolledBack
            && command.amend == Some(true)
            && matches!(verdict, Verdict::Exact | Verdict::ContradictoryChild);
        if handoff.state.is_open() {
            self.require_state(&handoff, &[HandoffState::InDoubt])?;
        } else if !landed_late {
            let verdict = handoff.finding.as_ref().map(|(verdict, _)| *verdict);
            return Ok(Reconciled { verdict, state: handoff.state, severed: Vec::new() });
        }
        let state = match verdict {
            // The rollback freed the parent, which may have moved on, so the child cannot be attached now.
            _ if landed_late => HandoffState::Degraded,
            Verdict::Exact => HandoffState::Committed,
            Verdict::Unchanged if self.may_roll_back(&handoff, command) => HandoffState::RolledBack,
            _ => HandoffState::Degraded,
        };
        self.events.push(Event::Reconciled { task: handoff.child.clone(), verdict, state, observation });
        let mut severed = Vec::new();
        match state {
            HandoffState::Committed => severed = self.roll_forward(&handoff, command.own != Some(false))?,
            HandoffState::Degraded => self.keep_detached(&handoff)?,
            _ => {}
        }
        Ok(Reconciled { verdict: Some(verdict), state, severed })
    }

    pub(super) fn discarded(&mut self, command: &Discarded) -> RuleResult<Accepted> {
        let handoff = self.find_handoff(&command.child)?;
        self.require_state(&handoff, &[HandoffState::RolledBack])?;
        if !handoff.discarded {
            self.events.push(Event::Discarded { task: handoff.child.clone() });
        }
        Ok(Accepted::PLAIN)
    }

    /// A rollback is safe only if the write could no longer land by the time that the store was read.
    fn may_roll_back(&self, handoff: &Handoff, command: &Reconcile) -> bool {
        handoff.host == self.caller.id
            || (handoff.write_ended(self.view) && command.write_ended != Some(false))
    }

    /// Creates the handoff's child. No rule may refuse this, since the host's store already records the delegation.
    fn roll_forward(&mut self, handoff: &Handoff, own: bool) -> Lookup<Vec<TaskId>> {
        let parent = self.view.linked(&handoff.parent)?;
        let mut severed = Vec::new();
        for child in parent.awaiting.values() {
            if let ChainStatus::Dead(dead) =
                self.chain_status(with_below(self.view, self.view.linked(child)?, false))?
            {
                severed.extend(self.sever(&dead)?);
            }
        }
        let Handoff { child, choice, labels, limits, .. } = handoff.clone();
        let (title, data) = (self.view.text(handoff.title)?, self.view.data(handoff.data)?);
        let owned = own && parent.is_owned_by(self.caller.id);
        let parent = parent.id.clone();
        self.events.push(Event::Delegated {
            task: child,
            parent,
            link: Link::Awaited,
            owned,
            title,
            data,
            choice,
            labels,
            limits,
        });
        self.map_mode(&handoff.choice);
        Ok(severed)
    }

    fn keep_detached(&mut self, handoff: &Handoff) -> Lookup<()> {
        let Handoff { child, parent, choice, labels, limits, .. } = handoff.clone();
        let (title, data) = (self.view.text(handoff.title)?, self.view.data(handoff.data)?);
        self.events.push(Event::Kept { task: child, parent, title, data, choice, labels, limits });
        Ok(())
    }

    fn find_handoff(&self, child: &TaskId) -> RuleResult<Arc<Handoff>> {
        Ok(self.view.handoff(child)?.ok_or_else(|| Refusal::unknown_handoff(child))?)
    }

    /// Returns the handoff. Refuses unless the caller prepared it and it is in one of these states.
    fn own_handoff(&self, child: &TaskId, states: &[HandoffState]) -> RuleResult<Arc<Handoff>> {
        let handoff = self.find_handoff(child)?;
        if handoff.host != self.caller.id {
            let but =
                format!(", and another host prepared its handoff to {child}, which is {}", handoff.state);
            let hint = "Leave it to that host. Once it is in doubt, any host may reconcile it.";
            let parent = self.view.linked(&handoff.parent)?;
            return Err(Refusal::about(Code::NotOwner, &parent, but, hint).in_state(&handoff).into());
        }
        self.require_state(&handoff, states)?;
        Ok(handoff)
    }

    fn require_state(&self, handoff: &Handoff, states: &[HandoffState]) -> RuleResult<()> {
        if states.contains(&handoff.state) {
            return Ok(());
        }
        let but = format!(", and its handoff to {} is {}", handoff.child, handoff.state);
        let hint = match handoff.state {
            HandoffState::Prepared => "Its host must send `commit`, `commit_failed` or `abort`.",
            HandoffState::InDoubt => "Read the parent's record again, and send `reconcile`.",
            _ => "It is settled for good. Prepare a new handoff if the work is still wanted.",
        };
        let parent = self.view.linked(&handoff.parent)?;
        Err(Refusal::about(Code::HandoffState, &parent, but, hint).in_state(handoff).into())
    }
}
