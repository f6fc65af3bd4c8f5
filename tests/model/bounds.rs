//! The configurations. One with every action and four tasks would be too large, so each has a subject.

use self::Verb::*;

/// A kind of action that a configuration allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    /// Another root.
    Start,
    /// An exclusive `delegate`.
    Delegate,
    Parallel,
    Background,
    Complete,
    Kill,
    Interrupt,
    Cancel,
    /// `interrupt` and `cancel` with `all`.
    All,
    /// With and without `take`.
    Resume,
    Reopen,
    Abandon,
    Ack,
    /// `annotate` and `charge`.
    Note,
    /// A host dies or leaves, and another opens in its window.
    End,
    /// A host is taken for dead while its process, and so its write, goes on.
    CutOff,
    /// What the library sends where nobody waits to start the child: its `reconcile`, and `decline`.
    Recover,
    /// Commands from a task's previous run.
    Stale,
    /// Every step of a handoff, and all that can befall its write.
    Handoff,
    Discard,
    Import,
    /// `delegate` and `prepare` with a key.
    Key,
    /// Unknown, taken and malformed ids.
    Misuse,
    /// `max_depth` and `max_tree`.
    Limit,
    /// `max_children`.
    Crowd,
    /// A reopening that makes the parent wait again.
    Rejoin,
    Release,
    Suspend,
    /// `send`, and the `ack` of all that a task has.
    Message,
    Claim,
    /// A child with a label, and a claim for it.
    Label,
    /// Deadlines, idle times, `progress`, and their expiry.
    Expire,
    /// A budget is set, spent or lifted.
    Budget,
    Switch,
    Mirror,
    /// A child or a switch asks for another mode.
    Mode,
    /// A child or a switch gives an intent.
    Intend,
    /// The shared settings lock, or map the mode.
    Configure,
    /// The shared settings also go back, and change the current profile.
    Reconfigure,
    /// `ask`, `answer`, and `suspend` for the question.
    Ask,
    /// A local question.
    Local,
    /// A second question of the same task.
    AskAnother,
    /// A step is done, begun, or begun again.
    Step,
    /// `claim` with `roots`.
    Job,
    /// Another root with no owner, with and without a label.
    Queue,
    /// A failure, and `retry`.
    Retry,
    /// Adds no action, but tells worlds apart by their tasks' `crashes`.
    CountCrashes,
    /// A budget of tokens is set, spent or lifted.
    Tokens,
    /// `cancel` with a reason, and `complete` with `leave_unread`.
    LastWords,
}

#[derive(Clone, Copy)]
pub enum Size {
    /// For a build with no optimisation.
    Small,
    Standard,
    Deep,
}

#[derive(Clone)]
pub struct Bounds {
    pub name: &'static str,
    /// Ids in all: of tasks, and of handoffs that made none.
    pub tasks: usize,
    /// Hosts alive at once.
    pub windows: usize,
    pub verbs: &'static [Verb],
}

/// A name, the tasks at each [`Size`], the windows, and the verbs. The small ones come first, since a landmark costs
/// time at every step until it is reached.
#[rustfmt::skip]
const CONFIGURATIONS: &[(&str, [usize; 3], usize, &[Verb])] = &[
    ("cutoffs", [3, 3, 4], 2,
        &[Complete, Resume, End, CutOff, Handoff, Recover]),
    ("crash loops", [1, 2, 2], 1,
        &[Delegate, Kill, Interrupt, Resume, Job, Retry, CountCrashes]),
    ("tokens", [2, 2, 3], 1,
        &[Delegate, Complete, Reopen, Retry, Tokens]),
    ("steps", [1, 2, 3], 2,
        &[Delegate, Complete, Kill, Cancel, Resume, Reopen, Abandon, End, Step, Retry]),
    ("answers", [1, 1, 2], 2,
        &[Complete, Resume, Reopen, End, Suspend, Message, Claim, Ask, Local, AskAnother]),
    ("last words", [2, 2, 3], 1,
        &[Delegate, Background, Complete, Resume, Suspend, Message, LastWords]),
    ("approvals", [2, 2, 3], 1,
        &[Delegate, Complete, Resume, Release, Ask, Job]),
    ("questions", [1, 2, 3], 2,
        &[Delegate, Complete, Kill, Cancel, Resume, Abandon, End, Ask, Local]),
    ("queues", [2, 2, 3], 2,
        &[Complete, Interrupt, Release, Claim, Job, Queue, Retry]),
    ("jobs", [2, 3, 3], 2,
        &[Parallel, Background, Resume, End, Release, Claim, Job, Retry]),
    ("parking", [2, 3, 3], 1,
        &[Parallel, Background, Complete, Resume, Abandon, Release, Suspend, Job]),
    ("lifecycle", [3, 4, 4], 2,
        &[Delegate, Parallel, Background, Complete, Kill, Interrupt, Cancel, All, Resume, Reopen, Abandon, End]),
    ("handoffs", [3, 3, 4], 2,
        &[Delegate, Parallel, Complete, Kill, Interrupt, Cancel, Resume, Abandon, End, Handoff]),
    ("crashes", [2, 4, 4], 2,
        &[Delegate, Parallel, Kill, Resume, End, Handoff]),
    ("runs", [2, 3, 3], 2,
        &[Delegate, Parallel, Complete, Kill, Resume, Reopen, Abandon, Ack, End, Stale]),
    ("requests", [2, 3, 3], 2,
        &[Start, Delegate, Complete, Kill, Resume, Note, End, Handoff, Discard, Key, Misuse, Limit]),
    ("imports", [3, 3, 4], 2,
        &[Delegate, Complete, Kill, Cancel, Resume, Reopen, Abandon, End, Import]),
    ("profiles", [1, 2, 2], 1,
        &[Delegate, Switch, Mirror, Mode, Intend, Configure, Reconfigure]),
    ("mirrors", [2, 2, 3], 2,
        &[Delegate, Complete, Kill, Resume, Abandon, End, Handoff, Mirror, Mode, Configure]),
    ("suspension", [2, 3, 3], 1,
        &[Delegate, Parallel, Complete, Kill, Interrupt, Resume, Abandon, Suspend, Message, Claim]),
    ("holds", [2, 3, 4], 1,
        &[Delegate, Parallel, Complete, Kill, Resume, Abandon, Handoff, Suspend]),
    ("claims", [2, 3, 4], 2,
        &[Start, Parallel, Complete, Interrupt, Resume, End, Release, Claim, Label]),
    ("expiry", [2, 3, 3], 1,
        &[Delegate, Background, Complete, Resume, Suspend, Expire]),
    ("budgets", [2, 3, 3], 1,
        &[Delegate, Parallel, Complete, Kill, Reopen, Rejoin, Budget, Crowd]),
    ("everything", [1, 1, 2], 2,
        &[Start, Delegate, Parallel, Background, Complete, Kill, Interrupt, Cancel, All, Resume, Reopen, Abandon,
          Ack, Note, End, Stale, CutOff, Handoff, Recover, Discard, Import, Misuse, Switch, Mirror, Mode, Configure]),
];

impl Bounds {
    pub fn all(size: Size) -> impl Iterator<Item = Self> {
        CONFIGURATIONS.iter().map(move |&(name, tasks, windows, verbs)| Self {
            name,
            tasks: tasks[size as usize],
            windows,
            verbs,
        })
    }

    pub fn allow(&self, verb: Verb) -> bool {
        self.verbs.contains(&verb)
    }
}
