//! The fold, which applies recorded events to the state. No rule runs here, so a later change to a rule cannot change
//! the past.

mod jobs;
mod questions;
mod spending;
mod steps;
mod tasks;

use std::borrow::Cow;
use std::sync::Arc;

use batonlog_core::{
    Awaited, Cause, Commit, Crashes, Delivery, Event, Handoff, HandoffState, Host, HostId, Intent, Link,
    Lookup, Mirror, MirrorReport, Moment, OpenQuestion, Outcome, Parent, Settings, Standing, TaskId,
    TextField, TextRef, Tree, Unavailable, View,
};

use self::tasks::{NewTask, TextRefs, fresh_mirror, set_allowance};
use crate::state::{State, StoredDelivery, StoredMessage};

/// Reading and hashing this much text takes about as long as folding an event.
const TEXT_BYTES_PER_EVENT: usize = 4 << 10;

impl State {
    /// Folds in the next commit of the log. After an error the state is partly changed, and must be thrown away.
    pub fn apply(&mut self, commit: &Commit) -> Lookup<()> {
        let is_referred_to = |event: &Event| {
            matches!(event, Event::Refused { .. })
                || TextField::ALL.iter().any(|field| event.text(*field).is_some())
        };
        let has_key = commit.keyed.is_some() && !self.skips_keys;
        if self.log.is_none()
            && (has_key || !commit.erased.is_empty() || commit.events.iter().any(is_referred_to))
        {
            self.unlogged.push(Arc::new(commit.clone()));
        }
        self.fold(commit)
    }

    /// Folds in a commit that the log does not have: one that is about to be appended, or one that only a reader or a
    /// dry run assumes. The state keeps the commit, so that its texts can be read.
    pub fn apply_unlogged(&mut self, commit: Commit) -> Lookup<()> {
        self.fold(&commit)?;
        self.unlogged.push(Arc::new(commit));
        Ok(())
    }

    /// Drops the commits kept by [`apply_unlogged`](Self::apply_unlogged), once the log has them all.
    pub fn mark_logged(&mut self) {
        if self.log.is_some() {
            self.unlogged.clear();
        }
    }

    fn fold(&mut self, commit: &Commit) -> Lookup<()> {
        let position = commit.position;
        self.globals.now = Moment { position, time: commit.time };
        self.made = Moment { position: commit.made_at(), time: commit.time };
        self.globals.erasures.follow(commit);
        for (index, event) in commit.events.iter().enumerate() {
            let had = |field| event.text(field).is_some() || commit.erased.contains(&(index, field));
            let text = |field| had(field).then_some(TextRef { position, event: index, field });
            self.evolve(commit.host, event, &text)?;
            self.subject_of(event)?.map_or(Ok(()), |task| self.record_sign_of_life(commit.host, &task))?;
            let bytes: usize =
                TextField::ALL.iter().filter_map(|field| event.text(*field)).map(|text| text.len()).sum();
            self.replay_cost += 1 + (bytes / TEXT_BYTES_PER_EVENT) as u64;
        }
        self.settle_due_roots()?;
        self.replay_cost += 1;
        if let (Some(keyed), Some(_), false) = (&commit.keyed, &commit.reply, self.skips_keys) {
            self.keys.insert(keyed.key.clone(), position, position);
        }
        self.track_commit(commit);
        Ok(())
    }

    /// The task for which this event counts as a sign of life, if its owner made the commit. A delivery does not count
    /// for the parent, since the command was about the child.
    fn subject_of<'a>(&self, event: &'a Event) -> Lookup<Option<Cow<'a, TaskId>>> {
        Ok(match event {
            Event::Resumed { task, .. }
            | Event::Sent { task, .. }
            | Event::Acknowledged { task, .. }
            | Event::Annotated { task, .. }
            | Event::Charged { task, .. }
            | Event::Limited { task, .. }
            | Event::Progressed { task, .. }
            | Event::Asked { task, .. }
            | Event::StepBegun { task, .. }
            | Event::StepDone { task, .. }
            | Event::Switched { task, .. }
            | Event::Mirrored { task, .. }
            | Event::Delegated { parent: task, .. }
            | Event::Prepared { parent: task, .. } => Some(Cow::Borrowed(task)),
            Event::CommitFailed { task, .. }
            | Event::Aborted { task, .. }
            | Event::Reconciled { task, .. }
            | Event::Discarded { task, .. } => {
                self.handoff(task)?.map(|handoff| Cow::Owned(handoff.parent.clone()))
            }
            _ => None,
        })
    }

    #[warn(clippy::wildcard_enum_match_arm)]
    fn evolve(&mut self, host: HostId, event: &Event, text: TextRefs<'_>) -> Lookup<()> {
        match event {
            Event::HostJoined { name, pid, machine, .. } => {
                let mut joiner = Host::new(host, name.clone(), *pid);
                (joiner.machine, joiner.joined) = (machine.clone(), Some(self.now().time));
                self.globals.hosts.insert(host, Arc::new(joiner));
                Ok(())
            }
            Event::HostLeft { .. } | Event::HostDied { .. } => {
                self.globals.hosts.remove(&host);
                Ok(())
            }

            Event::Started { task, choice, labels, limits, queued, .. } => {
                let standing = self.first_standing(host, !queued, &choice.intent)?;
                self.create(NewTask {
                    task,
                    parent: None,
                    text,
                    choice: Some(choice),
                    standing,
                    labels,
                    limits,
                })
            }
            Event::Delegated { task, parent, link, owned, choice, labels, limits, .. } => {
                let standing = self.first_standing(host, *owned, &choice.intent)?;
                let parent = Some(Parent { task: parent.clone(), link: *link });
                self.create(NewTask { task, parent, text, choice: Some(choice), standing, labels, limits })
            }
            Event::Kept { task, parent, choice, labels, limits, .. } => {
                let standing = Standing::idle(Cause::Degraded);
                let parent = Some(Parent { task: parent.clone(), link: Link::Detached });
                self.create(NewTask { task, parent, text, choice: Some(choice), standing, labels, limits })
            }
            Event::Imported { .. } => self.import(event, text),
            Event::Resumed { task, run, reopened, awaited, by, .. } => {
                let standing = self.owned_by_host(host, None)?;
                self.change(task, |task, now| {
                    if task.owner().is_some() {
                        task.crashes = Crashes::default();
                    }
                    (task.standing, task.since, task.run, task.taken_by) = (standing, now, *run, *by);
                    if let Tree::Root { has_news, .. } = &mut task.tree {
                        *has_news = false;
                    }
                    if let Some(tie) =
                        task.parent.as_mut().filter(|tie| *reopened && tie.link != Link::Detached)
                    {
                        tie.link = if *awaited { Link::Awaited } else { Link::Background };
                    }
                })
            }
            Event::Completed { task, outcome, .. } => {
                let (result, reason) = (text(TextField::Result), text(TextField::Reason));
                self.change(task, |task, now| {
                    (task.standing, task.since) = (Standing::Ended { outcome: *outcome, result, reason }, now)
                })?;
                if *outcome == Outcome::Success { self.clear_crashes(task) } else { Ok(()) }
            }
            Event::Retried { task, limits, .. } => {
                self.change(task, |task, now| {
                    (task.standing, task.since) = (Standing::idle(Cause::NotStarted), now);
                    set_allowance(task, task.allowance().with(*limits, now.time));
                })?;
                self.clear_crashes(task)
            }
            Event::Severed { task, cause, .. } => {
                self.change(task, |task, _| {
                    task.parent.iter_mut().for_each(|parent| parent.link = Link::Detached)
                })?;
                cause.map_or(Ok(()), |cause| self.disown(task, cause, None, Awaited::Mail))
            }
            Event::Interrupted { task, cause, .. } | Event::Killed { task, cause, .. } => {
                self.disown(task, *cause, None, Awaited::Mail)
            }
            Event::Released { task, .. } => self.disown(task, Cause::Released, None, Awaited::Mail),
            Event::Suspended { task, questions, .. } => {
                self.disown(task, Cause::Suspended, text(TextField::Reason), self.awaited(task, questions)?)
            }
            Event::Stopped { task, .. } => self.change(task, |task, _| {
                if let Standing::Idle { stopped, .. } = &mut task.standing {
                    *stopped = true;
                }
            }),
            Event::Sent { task, message, .. } => {
                let stored =
                    StoredMessage { n: message.n, from: message.from.clone(), text: text(TextField::Text) };
                self.messages.push(task, self.now().position, stored);
                self.change(task, |task, _| task.messages.last = message.n)
            }
            Event::Delivered { task, delivery, .. } => {
                self.deliver(task, delivery, text(TextField::Result), host)
            }
            Event::Acknowledged { task, through, messages, .. } => {
                let (inbox, messages) = self.change(task, |task, _| {
                    task.inbox.acknowledged = *through;
                    task.messages.acknowledged = messages.unwrap_or(task.messages.acknowledged);
                    (task.inbox, task.messages)
                })?;
                self.inboxes.keep_last(task, inbox.len());
                self.messages.keep_last(task, messages.len());
                Ok(())
            }
            Event::Annotated { task, labels, .. } => {
                self.change(task, |task, _| {
                    task.labels = task.labels.merged(labels);
                    task.title = text(TextField::Title).or(task.title);
                    task.data = text(TextField::Data).or(task.data);
                })?;
                if labels.is_empty() { Ok(()) } else { self.relabel_charges(task) }
            }
            Event::Charged { task, spent, tokens_cached, model, .. } => {
                self.charge(task, *spent, *tokens_cached, model.as_ref())
            }
            Event::Limited { task, limits, lift, .. } => self.change(task, |task, now| {
                set_allowance(task, task.allowance().without(lift).with(*limits, now.time))
            }),
            Event::Progressed { task, .. } => {
                self.edit_row(task, |task, _| task.note = text(TextField::Note).or(task.note))
            }

            Event::Asked { task, question, local, .. } => {
                let (name, asked) = (question.clone(), self.made.time);
                let (text, data) = (text(TextField::Text), text(TextField::Data));
                self.open_question(task, OpenQuestion { name, text, data, local: *local, asked })
            }
            Event::Answered { task, question, by, .. } => {
                self.record_answer(task, question, text(TextField::Value), by.clone())
            }
            Event::StepBegun { task, name, .. } => self.record_step(task, name, false, None),
            Event::StepDone { task, name, .. } => self.record_step(task, name, true, text(TextField::Value)),

            Event::Switched { task, choice, .. } => self.change(task, |task, _| {
                task.context = choice.context.clone();
                (task.source, task.intent) = (Some(choice.source), Some(choice.intent.clone()));
                set_mirror(&mut task.standing, fresh_mirror(&choice.intent));
            }),
            Event::Mapped { mode, profile, .. } => {
                self.globals.settings.modes.insert(mode.clone(), profile.clone());
                Ok(())
            }
            Event::Mirrored { task, state, intent, .. } => {
                let mut mirror = Mirror::Stale;
                if *state == MirrorReport::Synchronized {
                    mirror = Mirror::Synchronized;
                    select_profile(&mut self.globals.settings, intent);
                }
                self.change(task, |task, _| set_mirror(&mut task.standing, Some(mirror)))
            }
            Event::Configured { current, locked, modes, max_depth, max_tree, max_children, .. } => {
                let settings = &mut self.globals.settings;
                current.iter().for_each(|intent| select_profile(settings, intent));
                settings.locked = locked.unwrap_or(settings.locked);
                settings.max_depth = max_depth.unwrap_or(settings.max_depth);
                settings.max_tree = max_tree.unwrap_or(settings.max_tree);
                settings.max_children = max_children.or(settings.max_children);
                for (mode, profile) in modes {
                    match profile {
                        Some(profile) => settings.modes.insert(mode.clone(), profile.clone()),
                        None => settings.modes.remove(mode),
                    };
                }
                Ok(())
            }

            Event::Prepared { task, parent, before, choice, labels, limits, .. } => {
                self.globals.handoffs_made += 1;
                let handoff = Handoff {
                    child: task.clone(),
                    parent: parent.clone(),
                    serial: self.globals.handoffs_made,
                    prepared: self.made,
                    host,
                    state: HandoffState::Prepared,
                    title: text(TextField::Title),
                    data: text(TextField::Data),
                    choice: choice.clone(),
                    limits: *limits,
                    labels: labels.clone(),
                    before: (**before).clone(),
                    error: None,
                    finding: None,
                    discarded: false,
                };
                self.handoffs.insert(task.clone(), self.now().position, Arc::new(handoff));
                self.prepared.push(parent, self.now().position, task.clone());
                self.change(parent, |parent, _| {
                    (parent.handoff, parent.handoffs) = (Some(task.clone()), parent.handoffs + 1)
                })
            }
            Event::Committed { task, .. } => self.advance_handoff(task, HandoffState::Committed, |_| {}),
            Event::CommitFailed { task, .. } => {
                self.advance_handoff(task, HandoffState::InDoubt, |handoff| {
                    handoff.error = text(TextField::Error)
                })
            }
            Event::Doubted { task, .. } => self.advance_handoff(task, HandoffState::InDoubt, |_| {}),
            Event::Aborted { task, .. } => self.advance_handoff(task, HandoffState::Aborted, |_| {}),
            Event::Reconciled { task, verdict, state, observation, .. } => {
                self.advance_handoff(task, *state, |handoff| {
                    handoff.finding = Some((*verdict, (**observation).clone()))
                })
            }
            // `Discarded` and `Erased` do not keep a tree from being trimmed, so what they name may be gone.
            Event::Discarded { task, .. } if self.handoff(task)?.is_none() => Ok(()),
            Event::Erased { task, .. } if self.task(task)?.is_none() => Ok(()),
            Event::Discarded { task, .. } => {
                self.handoffs.update(&self.archive, task, self.globals.now.position, |handoff| {
                    handoff.discarded = true
                })
            }

            Event::Refused { task: Some(task), .. } if self.task(task)?.is_some() => {
                let position = self.now().position;
                self.edit_row(task, |task, _| task.refused = Some(position))
            }
            Event::Erased { task, .. } => self.edit_row(task, |task, _| task.erased = true),
            Event::Purged { .. } => {
                self.log.iter().for_each(|log| log.forget());
                Ok(())
            }
            Event::Remnant { base, .. } => {
                self.globals.base = *base;
                Ok(())
            }
            Event::Trimmed { before, .. } if *before > self.globals.base + 1 => Err(Unavailable(format!(
                "the history before position {before} was trimmed since it was read"
            ))),

            Event::Trimmed { .. }
            | Event::Refused { .. }
            | Event::AppendFailed { .. }
            | Event::AppendClassified { .. } => Ok(()),
            _ => Err(Unavailable(format!("this fold does not know `{}` events", event.kind()))),
        }
    }

    fn first_standing(&self, host: HostId, owned: bool, intent: &Intent) -> Lookup<Standing> {
        if owned {
            self.owned_by_host(host, fresh_mirror(intent))
        } else {
            Ok(Standing::idle(Cause::NotStarted))
        }
    }

    fn owned_by_host(&self, host: HostId, mirror: Option<Mirror>) -> Lookup<Standing> {
        let host =
            self.host(host).ok_or_else(|| Unavailable(format!("host {host} acts without having joined")))?;
        Ok(Standing::Owned { host: host.clone(), mirror })
    }

    fn disown(
        &mut self,
        task: &TaskId,
        cause: Cause,
        reason: Option<TextRef>,
        awaited: Awaited,
    ) -> Lookup<()> {
        self.change(task, |task, now| {
            task.crashes = match (cause, task.crashes) {
                (
                    Cause::HostDied | Cause::HostLeft | Cause::Killed | Cause::Stalled,
                    Crashes { count, since },
                ) => Crashes { count: count + 1, since: if count == 0 { now.time } else { since } },
                _ => Crashes::default(),
            };
            let former = task.owner().cloned();
            (task.standing, task.since) =
                (Standing::Idle { cause, former, reason, stopped: false, awaited }, now);
        })
    }

    /// A delivery with no result refers to the child's own reason and last note, so erasing the child removes them.
    fn deliver(
        &mut self,
        parent: &TaskId,
        delivery: &Delivery,
        result: Option<TextRef>,
        host: HostId,
    ) -> Lookup<()> {
        let Delivery { n, child, outcome, unread, .. } = delivery.clone();
        let has_no_result = matches!(outcome, Outcome::Cancelled | Outcome::TimedOut | Outcome::Abandoned);
        let row = has_no_result.then(|| self.linked(&child)).transpose()?;
        let (reason, note) = row.map(|child| (child.reason(), child.note)).unwrap_or_default();
        let stored = StoredDelivery { n, child, outcome, result, unread, reason, note, time: self.made.time };
        self.inboxes.push(parent, self.now().position, stored);
        self.change(parent, |parent, _| parent.inbox.last = n)?;
        if has_no_result { self.note_news(parent, outcome, host) } else { Ok(()) }
    }

    /// Sets a handoff's state, and frees its parent if the handoff is now settled.
    fn advance_handoff(
        &mut self,
        child: &TaskId,
        state: HandoffState,
        note: impl FnOnce(&mut Handoff),
    ) -> Lookup<()> {
        let parent = self.handoffs.update(&self.archive, child, self.globals.now.position, |handoff| {
            handoff.state = state;
            note(handoff);
            handoff.parent.clone()
        })?;
        if state.is_open() {
            return Ok(());
        }
        // By the time that a rollback is amended, the parent may have another handoff.
        self.change(&parent, |parent, _| _ = parent.handoff.take_if(|open| open == child))
    }
}

fn set_mirror(standing: &mut Standing, to: Option<Mirror>) {
    if let Standing::Owned { mirror, .. } = standing {
        *mirror = to;
    }
}

fn select_profile(settings: &mut Settings, intent: &Intent) {
    match intent {
        Intent::Set(profile) => (settings.current, settings.cleared) = (Some(profile.clone()), false),
        Intent::Clear => (settings.current, settings.cleared) = (None, true),
        _ => {}
    }
}
