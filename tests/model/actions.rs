//! All that can happen next. Commands are offered whether or not they should be accepted: the rules say which.

use std::fmt;
use std::sync::LazyLock;

use batonlog_core::command::*;
use batonlog_core::rules::HostEnd;
use batonlog_core::{
    Catalog, Ending, Handoff, HandoffState, Intent, Join, LimitName, MirrorReport, Name, Task, TaskId,
};
use serde_json::json;

use crate::bounds::{Bounds, Verb};
use crate::store::{self, Tampering, Write};
use crate::world::{WINDOWS, World};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The host in this window sends a command.
    Send(usize, Box<Command>),
    /// The host in this window reads the store, and reconciles the handoff to this child.
    Reconcile(usize, TaskId, Tampering),
    /// The host reconciles as the library's recovery does: it takes no child, and reports a late write.
    Recover(usize, TaskId),
    /// The host dies, which ends its writes, or it closes, which waits for them to end.
    End(usize, HostEnd),
    /// The host is taken for dead, and its writes go on.
    CutOff(usize),
    /// Time passes, until the first limit that can expire does.
    Expire,
    /// The write of the handoff to this child lands.
    Land(TaskId),
}

/// The model's profiles. A profile's configuration is its name.
pub static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::new([("big", "big"), ("fast", "fast")]).unwrap());
static WITHOUT_FAST: LazyLock<Catalog> = LazyLock::new(|| Catalog::new([("big", "big")]).unwrap());

/// The names of a task's questions.
pub const QUESTIONS: [&str; 2] = ["q", "r"];

pub fn offer(bounds: &Bounds, world: &World, actions: &mut Vec<Action>) {
    let mut menu = Menu { bounds, room: world.ids_used() < bounds.tasks, commands: Vec::new() };
    for task in &world.tasks {
        menu.children_of(task);
        menu.lifecycle_of(task);
        menu.waits_and_limits_of(task);
        menu.questions_of(task, world);
        menu.job_of(task);
        menu.earlier_run_of(task);
        menu.profile_of(task);
        menu.imports_of(task, world);
    }
    world.handoffs.iter().for_each(|handoff| menu.steps_of(handoff));
    menu.shared(world);
    for window in 0..bounds.windows {
        actions.extend(menu.commands.iter().map(|command| Action::Send(window, Box::new(command.clone()))));
        for handoff in &world.handoffs {
            // What is read matters only to a handoff in doubt; two readings show that it does not to the rest.
            let readings = &Tampering::ALL[..if handoff.state == HandoffState::InDoubt { 6 } else { 2 }];
            actions.extend(readings.iter().map(|&how| Action::Reconcile(window, handoff.child.clone(), how)));
            actions
                .extend(bounds.allow(Verb::Recover).then(|| Action::Recover(window, handoff.child.clone())));
        }
        actions.extend(bounds.allow(Verb::CutOff).then_some(Action::CutOff(window)));
        if bounds.allow(Verb::End) {
            actions.extend([HostEnd::Died, HostEnd::Left].map(|end| Action::End(window, end)));
        }
    }
    actions.extend(bounds.allow(Verb::Expire).then_some(Action::Expire));
    let in_flight = world.writes.iter().filter(|(_, write)| matches!(write, Write::InFlight | Write::Adrift));
    actions.extend(in_flight.map(|(child, _)| Action::Land(child.clone())));
}

struct Menu<'a> {
    bounds: &'a Bounds,
    /// Whether another id may be used.
    room: bool,
    commands: Vec<Command>,
}

impl Menu<'_> {
    fn add<C: Into<Command>>(&mut self, needs: &[Verb], command: impl FnOnce() -> C) {
        if needs.iter().all(|verb| self.bounds.allow(*verb)) {
            self.commands.push(command().into());
        }
    }

    /// The context fields that a command may carry.
    fn asks(&self) -> Vec<(Option<Name>, Option<Intent>, Option<Catalog>)> {
        let mut asks = vec![(None, None, None)];
        if self.bounds.allow(Verb::Mode) {
            asks.push((Some("code".into()), None, Some(CATALOG.clone())));
        }
        if self.bounds.allow(Verb::Intend) {
            asks.extend([
                (Some("code".into()), None, Some(WITHOUT_FAST.clone())),
                (None, Some(Intent::set("fast")), Some(WITHOUT_FAST.clone())),
                (None, Some(Intent::set("fast")), None),
                (None, Some(Intent::Clear), None),
            ]);
        }
        asks
    }

    fn children_of(&mut self, parent: &Task) {
        let (delegate, prepare) =
            (Delegate::new(&parent.id), Prepare::new(&parent.id, store::record_of(parent)));
        self.add(&[Verb::Misuse], || delegate.clone().child(&parent.id));
        // The keyed commands are offered even with no room left, to be replayed; a world past the bound is dropped.
        self.add(&[Verb::Key], || delegate.clone().key("k"));
        self.add(&[Verb::Key, Verb::Handoff], || prepare.clone().key("k"));
        if !self.room {
            return;
        }
        for ask in self.asks() {
            let (mut delegate, mut prepare) = (delegate.clone(), prepare.clone());
            (delegate.mode, delegate.profile, delegate.catalog) = ask.clone();
            (prepare.mode, prepare.profile, prepare.catalog) = ask;
            self.add(&[Verb::Delegate], || delegate);
            self.add(&[Verb::Handoff], || prepare);
        }
        self.add(&[Verb::Parallel], || delegate.clone().join(Join::Parallel));
        self.add(&[Verb::Label], || delegate.clone().join(Join::Parallel).label("queue", "gpu"));
        self.add(&[Verb::Background], || delegate.join(Join::Background));
    }

    fn lifecycle_of(&mut self, task: &Task) {
        let id = &task.id;
        self.add(&[Verb::Complete], || Complete::new(id).result(id.as_str()));
        self.add(&[Verb::Complete, Verb::Ack], || Complete::new(id).outcome(Ending::Failure));
        self.add(&[Verb::Kill], || Kill::new(id));
        self.add(&[Verb::Recover], || Decline::new(id));
        self.add(&[Verb::Interrupt], || Interrupt::new(id));
        self.add(&[Verb::Interrupt, Verb::All], || Interrupt::new(id).all(true));
        self.add(&[Verb::Cancel], || Cancel::new(id));
        self.add(&[Verb::Cancel, Verb::All], || Cancel::new(id).all(true));
        self.add(&[Verb::Resume], || Resume::new(id));
        self.add(&[Verb::Resume], || Resume::new(id).take(true));
        self.add(&[Verb::Reopen], || Resume::new(id).reopen(true));
        self.add(&[Verb::Abandon], || Abandon::new(id));
        self.add(&[Verb::Ack], || Ack::new(id, task.inbox.last.min(task.inbox.acknowledged + 1)));
        self.add(&[Verb::Ack], || Ack::new(id, task.inbox.last));
        self.add(&[Verb::Note], || Annotate::new(id).title("title"));
        self.add(&[Verb::Note], || Charge::new(id).tokens_in(1));
    }

    fn waits_and_limits_of(&mut self, task: &Task) {
        let id = &task.id;
        self.add(&[Verb::Rejoin], || Resume::new(id).reopen(true).join(Join::Exclusive));
        self.add(&[Verb::Rejoin], || Resume::new(id).reopen(true).join(Join::Parallel));
        self.add(&[Verb::Release], || Release::new(id));
        self.add(&[Verb::Suspend], || Suspend::new(id));
        self.add(&[Verb::Message], || SendMessage::new(id, "yes"));
        self.add(&[Verb::Message], || Ack::new(id, task.inbox.last).messages(task.messages.last));
        self.add(&[Verb::Expire], || Limit::new(id).timeout_ms(2));
        self.add(&[Verb::Expire], || Limit::new(id).idle_ms(1));
        self.add(&[Verb::Expire], || Progress::new(id));
        self.add(&[Verb::Budget], || Limit::new(id).max_usd(1.0));
        self.add(&[Verb::Budget], || Limit::new(id).lift([LimitName::MaxUsd]));
        self.add(&[Verb::Budget], || Charge::new(id).usd(1.0));
    }

    fn questions_of(&mut self, task: &Task, world: &World) {
        let (id, [first, second]) = (&task.id, QUESTIONS);
        // No rule reads a first answer but to compare it, so the other value only ever comes second.
        if self.bounds.allow(Verb::Ask) && world.promises.answer(id, &first.into()).is_some() {
            self.add(&[], || Answer::new(id, first).value(json!(false)));
        }
        for (verb, question) in [(Verb::Ask, first), (Verb::AskAnother, second)] {
            self.add(&[verb], || Ask::new(id, question));
            self.add(&[verb, Verb::Local], || Ask::new(id, question).local(true));
            self.add(&[verb], || Answer::new(id, question).value(json!(true)));
            self.add(&[verb], || Suspend::new(id).questions(vec![question.into()]));
        }
        self.add(&[Verb::AskAnother], || Suspend::new(id).questions(QUESTIONS.map(Name::from).into()));
    }

    fn job_of(&mut self, task: &Task) {
        let id = &task.id;
        self.add(&[Verb::Step], || Step::new(id, "s").begun(true));
        self.add(&[Verb::Step], || Step::new(id, "s").begun(true).again(true));
        self.add(&[Verb::Step], || Step::new(id, "s"));
        self.add(&[Verb::Retry], || Complete::new(id).outcome(Ending::Failure));
        self.add(&[Verb::Retry], || Retry::new(id));
        self.add(&[Verb::Retry, Verb::Tokens], || Retry::new(id).max_tokens(2));
        self.add(&[Verb::Tokens], || Limit::new(id).max_tokens(1));
        self.add(&[Verb::Tokens], || Limit::new(id).lift([LimitName::MaxTokens]));
        self.add(&[Verb::Tokens], || Charge::new(id).tokens_out(1));
        self.add(&[Verb::LastWords], || Cancel::new(id).reason("looping"));
        self.add(&[Verb::LastWords], || Complete::new(id).leave_unread(true));
    }

    fn earlier_run_of(&mut self, task: &Task) {
        let (id, Some(run @ 1..)) = (&task.id, task.run.checked_sub(1)) else { return };
        self.add(&[Verb::Stale], || Complete::new(id).run(run));
        self.add(&[Verb::Stale], || Delegate::new(id).run(run));
        self.add(&[Verb::Stale], || Prepare::new(id, store::record_of(task)).run(run));
        self.add(&[Verb::Stale], || Switch::new(id).mode("code").run(run));
        self.add(&[Verb::Stale], || Ack::new(id, task.inbox.last).run(run));
        self.add(&[Verb::Stale], || Interrupt::new(id).run(run));
        self.add(&[Verb::Stale], || Kill::new(id).run(run));
        self.add(&[Verb::Stale], || Abandon::new(id).run(run));
        self.add(&[Verb::Stale], || Cancel::new(id).run(run));
    }

    fn profile_of(&mut self, task: &Task) {
        for ask in self.asks() {
            let mut switch = Switch::new(&task.id);
            (switch.mode, switch.profile, switch.catalog) = ask;
            self.add(&[Verb::Switch], || switch);
        }
        for report in MirrorReport::ALL {
            self.add(&[Verb::Mirror], || Mirrored::new(&task.id, *report));
        }
    }

    /// The other tool's record of this task, and of a new child of it.
    fn imports_of(&mut self, task: &Task, world: &World) {
        for (awaited, completed) in [(false, false), (true, false), (false, true)] {
            let import = |id: TaskId| Import::new(id).awaited(awaited).completed(completed);
            self.add(&[Verb::Import], || import(task.id.clone()));
            if self.room {
                self.add(&[Verb::Import], || import(world.fresh_id()).parent(&task.id));
            }
        }
    }

    /// A host may report anything of its write, whatever became of it.
    fn steps_of(&mut self, handoff: &Handoff) {
        self.add(&[], || CommitHandoff::new(&handoff.child));
        self.add(&[], || CommitFailed::new(&handoff.child, "EIO"));
        self.add(&[], || Abort::new(&handoff.child));
        self.add(&[Verb::Discard], || Discarded::new(&handoff.child));
    }

    fn shared(&mut self, world: &World) {
        if self.room {
            self.add(&[Verb::Start], Start::new);
            self.add(&[Verb::Queue], || Start::new().own(false));
            self.add(&[Verb::Queue], || Start::new().own(false).label("queue", "gpu"));
            self.add(&[Verb::Import], || Import::new(world.fresh_id()));
        }
        self.add(&[Verb::Misuse], || Kill::new("nobody"));
        self.add(&[Verb::Misuse], || Abort::new("nobody"));
        self.add(&[Verb::Misuse], || Kill::new(""));
        self.add(&[Verb::Claim], Claim::new);
        self.add(&[Verb::Claim, Verb::Label], || Claim::new().label("queue", "gpu"));
        self.add(&[Verb::Job], || Claim::new().roots(true));
        self.add(&[Verb::Job, Verb::Queue], || Claim::new().roots(true).label("queue", "gpu"));
        self.add(&[Verb::Crowd], || Configure::new().max_children(1));
        self.add(&[Verb::Limit], || Configure::new().max_depth(1).max_tree(2));
        self.add(&[Verb::Configure], || Configure::new().locked(true));
        self.add(&[Verb::Configure], || Configure::new().map_mode("code", "fast"));
        self.add(&[Verb::Reconfigure], || Configure::new().locked(false));
        self.add(&[Verb::Reconfigure], || Configure::new().forget_mode("code"));
        self.add(&[Verb::Reconfigure], || Configure::new().current(Intent::set("big")));
        self.add(&[Verb::Reconfigure], || Configure::new().current(Intent::Clear));
    }
}

/// Much as a scenario file has it.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send(window, command) => {
                write!(f, "{} {}", WINDOWS[*window], command.op())?;
                let tagged = json!(command);
                let fields =
                    tagged.as_object().into_iter().flatten().filter_map(|(_, fields)| fields.as_object());
                fields.flatten().filter(|(_, value)| !value.is_null()).try_for_each(|(name, value)| {
                    write!(f, " {name}={}", value.as_str().map_or(value.to_string(), str::to_owned))
                })
            }
            Self::Reconcile(window, child, how) => {
                write!(f, "{} reconcile child={child} (tampering: {how:?})", WINDOWS[*window])
            }
            Self::Recover(window, child) => write!(f, "{} recovers {child}", WINDOWS[*window]),
            Self::CutOff(window) => write!(f, "{} is cut off", WINDOWS[*window]),
            Self::End(window, HostEnd::Died) => write!(f, "kill {}", WINDOWS[*window]),
            Self::End(window, HostEnd::Left) => write!(f, "close {}", WINDOWS[*window]),
            Self::Expire => write!(f, "time passes"),
            Self::Land(child) => write!(f, "the write for {child} lands"),
        }
    }
}
