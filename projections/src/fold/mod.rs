//! Applies recorded events. It never decides, so a later change to a rule cannot change the past.

mod tasks;

use std::sync::Arc;

use batonlog_core::{
    Cause, Commit, Event, Handoff, HandoffState, Host, HostId, Intent, Link, Lookup, Mirror, MirrorReport,
    Moment, Parent, Receipt, Settings, Standing, TaskId, Unavailable, View,
};

use self::tasks::{Newborn, fresh_mirror};
use crate::State;

impl State {
    /// Folds in the next commit. After an error the state is partly changed, and must be thrown away.
    pub fn apply(&mut self, commit: &Commit) -> Lookup<()> {
        self.summary.now = Moment { position: commit.position, time: commit.time };
        for event in &commit.events {
            self.evolve(commit.host, event)?;
        }
        if let (Some(keyed), Some(reply), false) = (&commit.keyed, &commit.reply, self.forgets_keys) {
            let receipt = Receipt { content: keyed.content, position: commit.position, reply: reply.clone() };
            self.receipts.insert(keyed.key.clone(), commit.position, receipt);
        }
        Ok(())
    }

    #[warn(clippy::wildcard_enum_match_arm)]
    fn evolve(&mut self, host: HostId, event: &Event) -> Lookup<()> {
        match event {
            Event::HostJoined { name, pid, .. } => {
                self.summary.hosts.insert(host, Arc::new(Host::new(host, name.clone(), *pid)));
                Ok(())
            }
            Event::HostLeft { .. } | Event::HostDied { .. } => {
                self.summary.hosts.remove(&host);
                Ok(())
            }

            Event::Started { task, title, data, choice, .. } => {
                let standing = self.owned_by_host(host, fresh_mirror(&choice.intent))?;
                self.create(Newborn { task, parent: None, title, data, choice: Some(choice), standing })
            }
            Event::Delegated { task, parent, link, owned, title, data, choice, .. } => {
                let standing = match owned {
                    true => self.owned_by_host(host, fresh_mirror(&choice.intent))?,
                    false => Standing::Idle { cause: Cause::NotStarted, former: None },
                };
                let parent = Some(Parent { task: parent.clone(), link: *link });
                self.create(Newborn { task, parent, title, data, choice: Some(choice), standing })
            }
            Event::Kept { task, parent, title, data, choice, .. } => {
                let standing = Standing::Idle { cause: Cause::Degraded, former: None };
                let parent = Some(Parent { task: parent.clone(), link: Link::Detached });
                self.create(Newborn { task, parent, title, data, choice: Some(choice), standing })
            }
            Event::Imported { .. } => self.import(event),
            Event::Resumed { task, run, reopened, .. } => {
                let standing = self.owned_by_host(host, None)?;
                self.change(task, |task, now| {
                    (task.standing, task.since, task.run) = (standing, now, *run);
                    if let Some(Parent { link: link @ Link::Awaited, .. }) =
                        task.parent.as_mut().filter(|_| *reopened)
                    {
                        *link = Link::Background;
                    }
                })
            }
            Event::Completed { task, outcome, result, .. } => self.change(task, |task, now| {
                (task.standing, task.since) =
                    (Standing::Ended { outcome: *outcome, result: result.clone() }, now);
            }),
            Event::Severed { task, cause, .. } => {
                self.change(task, |task, _| {
                    task.parent.iter_mut().for_each(|parent| parent.link = Link::Detached)
                })?;
                cause.map_or(Ok(()), |cause| self.disown(task, cause))
            }
            Event::Interrupted { task, cause, .. } | Event::Killed { task, cause, .. } => {
                self.disown(task, *cause)
            }
            Event::Delivered { task, delivery, .. } => self.change(task, |task, _| {
                task.deliveries = delivery.n;
                task.inbox.push_back(delivery.clone());
            }),
            Event::Acknowledged { task, through, .. } => self.change(task, |task, _| {
                task.inbox.drain(..task.inbox.partition_point(|delivery| delivery.n <= *through));
                task.inbox.shrink_to(4 * task.inbox.len());
            }),
            Event::Annotated { task, title, data, .. } => self.change(task, |task, _| {
                task.title = title.clone().or(task.title.take());
                task.data = data.clone().or(task.data.take());
            }),
            Event::Charged { task, spent, .. } => self.respend(task, |before| before.plus(*spent)),

            Event::Switched { task, choice, .. } => self.change(task, |task, _| {
                task.context = choice.context.clone();
                (task.source, task.intent) = (Some(choice.source), Some(choice.intent.clone()));
                set_mirror(&mut task.standing, fresh_mirror(&choice.intent));
            }),
            Event::Mapped { mode, profile, .. } => {
                self.summary.settings.modes.insert(mode.clone(), profile.clone());
                Ok(())
            }
            Event::Mirrored { task, state, intent, .. } => {
                let mut mirror = Mirror::Stale;
                if *state == MirrorReport::Synchronized {
                    mirror = Mirror::Synchronized;
                    select(&mut self.summary.settings, intent);
                }
                self.change(task, |task, _| set_mirror(&mut task.standing, Some(mirror)))
            }
            Event::Configured { current, locked, modes, max_depth, max_tree, .. } => {
                let settings = &mut self.summary.settings;
                current.iter().for_each(|intent| select(settings, intent));
                settings.locked = locked.unwrap_or(settings.locked);
                settings.max_depth = max_depth.unwrap_or(settings.max_depth);
                settings.max_tree = max_tree.unwrap_or(settings.max_tree);
                for (mode, profile) in modes {
                    match profile {
                        Some(profile) => settings.modes.insert(mode.clone(), profile.clone()),
                        None => settings.modes.remove(mode),
                    };
                }
                Ok(())
            }

            Event::Prepared { task, parent, title, data, before, choice, .. } => {
                self.summary.handoffs_made += 1;
                let handoff = Handoff {
                    child: task.clone(),
                    parent: parent.clone(),
                    serial: self.summary.handoffs_made,
                    prepared: self.now(),
                    host,
                    state: HandoffState::Prepared,
                    title: title.clone(),
                    data: data.clone(),
                    choice: choice.clone(),
                    before: (**before).clone(),
                    error: None,
                    finding: None,
                    discarded: false,
                };
                self.handoffs.insert(task.clone(), self.now().position, handoff);
                self.change(parent, |parent, _| parent.handoff = Some(task.clone()))
            }
            Event::Committed { task, .. } => self.advance(task, HandoffState::Committed, |_| {}),
            Event::CommitFailed { task, error, .. } => {
                self.advance(task, HandoffState::InDoubt, |handoff| handoff.error = Some(error.clone()))
            }
            Event::Doubted { task, .. } => self.advance(task, HandoffState::InDoubt, |_| {}),
            Event::Aborted { task, .. } => self.advance(task, HandoffState::Aborted, |_| {}),
            Event::Reconciled { task, verdict, state, observation, .. } => {
                self.advance(task, *state, |handoff| {
                    handoff.finding = Some((*verdict, (**observation).clone()))
                })
            }
            Event::Discarded { task, .. } => {
                self.handoffs.update(task, self.summary.now.position, |handoff| handoff.discarded = true)
            }

            Event::Refused { .. } | Event::AppendFailed { .. } | Event::AppendClassified { .. } => Ok(()),
            _ => Err(Unavailable(format!("this fold does not know `{}` events", event.kind()))),
        }
    }

    fn owned_by_host(&self, host: HostId, mirror: Option<Mirror>) -> Lookup<Standing> {
        let host =
            self.host(host).ok_or_else(|| Unavailable(format!("host {host} acts without having joined")))?;
        Ok(Standing::Owned { host: host.clone(), mirror })
    }

    fn disown(&mut self, task: &TaskId, cause: Cause) -> Lookup<()> {
        self.change(task, |task, now| {
            (task.standing, task.since) = (Standing::Idle { cause, former: task.owner().cloned() }, now);
        })
    }

    /// Moves a handoff on, and frees its parent once it is settled.
    fn advance(
        &mut self,
        child: &TaskId,
        state: HandoffState,
        note: impl FnOnce(&mut Handoff),
    ) -> Lookup<()> {
        let parent = self.handoffs.update(child, self.summary.now.position, |handoff| {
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

fn select(settings: &mut Settings, intent: &Intent) {
    match intent {
        Intent::Set(profile) => (settings.current, settings.cleared) = (Some(profile.clone()), false),
        Intent::Clear => (settings.current, settings.cleared) = (None, true),
        _ => {}
    }
}
