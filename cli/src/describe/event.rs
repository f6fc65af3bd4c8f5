//! Describes an event as one line of text, or as JSON.

use std::collections::HashMap;

use anstyle::Style;
use batonlog::{
    Choice, Commit, Event, HostId, Intent, LabelChanges, Limits, Name, Position, Snapshot, TakenBy, Time,
    Verdict,
};
use serde::Serialize;

use super::{evidence, task};
use crate::ui::text::{clock, listed, quote};
use crate::ui::{Line, counted, style};

/// The names of hosts by id. Only a host's first commit has its name, so readers of the log must remember it.
#[derive(Default)]
pub struct HostNames(HashMap<HostId, Name>);

impl HostNames {
    /// The names of the hosts that have joined and not yet left, and so may make the next commit.
    pub fn of_joined(snapshot: &Snapshot) -> Self {
        Self(snapshot.joined().map(|host| (host.id, host.name.clone())).collect())
    }

    /// Remembers the name of a host that joins in this commit. Call this with every later commit, in order.
    pub fn learn(&mut self, commit: &Commit) {
        for event in &commit.events {
            if let Event::HostJoined { name, .. } = event {
                self.0.insert(commit.host, name.clone());
            }
        }
    }

    /// The name of the commit's host, or its id if the name is unknown. A purge or an expiry has no host.
    pub fn of(&self, commit: &Commit) -> Name {
        let host = commit.host;
        if host == HostId::default() {
            let purges = matches!(commit.events[..], [Event::Purged { .. }]);
            return if purges { "(purge)" } else { "(expiry)" }.into();
        }
        self.0.get(&host).cloned().unwrap_or_else(|| host.to_string().into())
    }
}

/// An event as the `events` query gives it, and its host's name.
#[derive(Serialize)]
pub struct EventJson<'a> {
    position: Position,
    time: Time,
    host: HostId,
    host_name: Name,
    #[serde(flatten)]
    event: &'a Event,
}

impl<'a> EventJson<'a> {
    pub fn new(commit: &Commit, event: &'a Event, hosts: &HostNames) -> Self {
        let Commit { position, time, host, .. } = *commit;
        Self { position, time, host, host_name: hosts.of(commit), event }
    }
}

/// A commit's position, time and host.
pub fn heading(commit: &Commit, hosts: &HostNames) -> Line {
    let position = Line::new().styled(style::STRONG, format!("#{}", commit.position)).padded(4);
    position.plain(" ").styled(style::FAINT, clock(commit.time)).plain(" ").plain(hosts.of(commit))
}

/// An event's kind, task and details.
pub fn line(event: &Event) -> Line {
    let mut line = Line::new().styled(colour(event), event.kind()).padded(13).plain(" ");
    if let Some(task) = event.task() {
        line = line.styled(style::NAME, task).plain("  ");
    }
    line.plain(details(event))
}

fn colour(event: &Event) -> Style {
    match event {
        Event::Killed { .. } | Event::HostDied { .. } => style::BAD,
        Event::CommitFailed { .. } | Event::AppendFailed { .. } => style::BAD,
        Event::Interrupted { .. } | Event::Severed { .. } | Event::Refused { .. } => style::WARNING,
        Event::Asked { .. } => style::WAITING,
        Event::Doubted { .. } | Event::Kept { .. } => style::WARNING,
        Event::Reconciled { .. } | Event::AppendClassified { .. } => style::STRONG,
        Event::Erased { .. } | Event::Trimmed { .. } => style::STRONG,
        Event::Completed { .. } => style::GOOD,
        _ => style::PLAIN,
    }
}

/// An event's details: everything but its kind and its task. Long text is clipped.
#[deny(clippy::wildcard_enum_match_arm)]
pub fn details(event: &Event) -> String {
    let parts = match event {
        Event::HostJoined { name, pid, .. } => vec![format!("{name}, process {pid}")],
        Event::HostLeft { name, .. } | Event::HostDied { name, .. } => vec![name.to_string()],
        Event::Started { title, choice, labels, limits, queued, .. } => {
            vec![
                when(*queued, "queued"),
                chosen(choice),
                labelled(labels),
                limited(limits),
                quote(title.as_ref()),
            ]
        }
        Event::Delegated { parent, link, owned, title, choice, labels, limits, .. } => vec![
            format!("{link} child of {parent}"),
            when(!owned, "not started"),
            chosen(choice),
            labelled(labels),
            limited(limits),
            quote(title.as_ref()),
        ],
        Event::Kept { parent, title, .. } => {
            vec![format!("detached child of {parent}"), quote(title.as_ref())]
        }
        Event::Imported { parent, link, title, context, completed, .. } => vec![
            some(parent.as_ref().zip(*link), |(parent, link)| format!("{link} child of {parent}")),
            when(*completed, "completed"),
            task::context(context),
            quote(title.as_ref()),
        ],
        Event::Resumed { run, reopened, awaited, by, .. } => {
            vec![
                format!("run {run}"),
                when(*by == TakenBy::RootClaim, "claimed as a job"),
                when(*reopened, "reopened"),
                when(*awaited, "awaited again"),
            ]
        }
        Event::Completed { outcome, result, reason, .. } => vec![
            outcome.to_string(),
            quote(result.as_ref()),
            some(reason.as_ref(), |reason| format!("reason {}", quote(Some(reason)))),
        ],
        Event::Severed { cause, .. } => vec![some(*cause, |cause| format!("cause {cause}"))],
        Event::Interrupted { cause, .. } | Event::Killed { cause, .. } => vec![format!("cause {cause}")],
        Event::Delivered { delivery, .. } => vec![task::delivery(delivery)],
        Event::Acknowledged { through, messages, .. } => vec![
            when(*through > 0, &format!("through {through}")),
            some(*messages, |n| format!("messages through {n}")),
        ],
        Event::Suspended { reason, questions, .. } => vec![
            when(!questions.is_empty(), &format!("for an answer to {}", listed(questions.iter()))),
            quote(reason.as_ref()),
        ],
        Event::Progressed { note, .. } => vec![quote(note.as_ref())],
        Event::Retried { limits, .. } => vec!["queued again".into(), limited(limits)],
        Event::Asked { question, text, data, local, .. } => vec![
            question.to_string(),
            when(*local, "local"),
            quote(text.as_ref()),
            some(data.as_ref(), |data| format!("data {}", task::value(data))),
        ],
        Event::Answered { question, value, by, .. } => vec![
            question.to_string(),
            some(value.as_ref(), task::value),
            some(by.as_ref(), |by| format!("by {by}")),
        ],
        Event::StepBegun { name, .. } => vec![name.to_string()],
        Event::StepDone { name, value, .. } => vec![name.to_string(), some(value.as_ref(), task::value)],
        Event::Sent { message, .. } => vec![task::message(message)],
        Event::Limited { limits, lift, .. } => {
            [limited(limits)].into_iter().chain(lift.iter().map(|name| format!("no {name}"))).collect()
        }
        Event::Annotated { title, data, labels, .. } => {
            vec![quote(title.as_ref()), labelled(labels), when(data.is_some(), "new data")]
        }
        Event::Charged { spent, tokens_cached, model, .. } => vec![
            task::spent(*spent),
            when(*tokens_cached > 0, &format!("{tokens_cached} cached")),
            some(model.as_ref(), |model| format!("model {model}")),
        ],
        Event::Switched { choice, .. } => vec![chosen(choice)],
        Event::Mapped { mode, profile, .. } => vec![format!("{mode} → {profile}")],
        Event::Mirrored { state, intent, .. } => vec![state.to_string(), intended(intent)],
        Event::Configured { current, locked, modes, max_depth, max_tree, max_children, .. } => {
            let settings = [
                some(current.as_ref(), |intent| format!("current: {}", intended(intent))),
                some(*locked, |locked| if locked { "locked" } else { "unlocked" }.into()),
                some(*max_depth, |depth| format!("max_depth {depth}")),
                some(*max_tree, |size| format!("max_tree {size}")),
                some(*max_children, |count| format!("max_children {count}")),
            ];
            let modes =
                modes.iter().map(|(mode, to)| format!("{mode} → {}", to.as_deref().unwrap_or("none")));
            settings.into_iter().chain(modes).collect()
        }
        Event::Prepared { parent, title, choice, labels, limits, .. } => {
            vec![
                format!("handoff from {parent}"),
                chosen(choice),
                labelled(labels),
                limited(limits),
                quote(title.as_ref()),
            ]
        }
        Event::CommitFailed { error, .. } => vec![when(!error.is_empty(), &quote(Some(error)))],
        Event::Doubted { .. } => vec!["its parent lost or changed its owner".into()],
        Event::Reconciled { verdict, state, .. } => vec![evidence::finding(*verdict, *state)],
        Event::Erased { .. } => vec!["its texts so far".into()],
        Event::Purged { through, .. } => vec![format!("what was erased by #{through} is no longer stored")],
        Event::Trimmed { before, tasks, .. } => {
            vec![format!("the commits before #{before}, and {}", counted(*tasks as usize, "task"))]
        }
        Event::Refused { op, code, .. } => vec![format!("{op}: {code}")],
        Event::AppendFailed { request, error, .. } => vec![format!("request {request}"), quote(Some(error))],
        Event::AppendClassified { request, verdict, seen, found, .. } => {
            let evidence = match (verdict, found) {
                (_, Some(found)) => format!("it is in the log, at #{found}"),
                (Verdict::Unchanged, _) => format!("it is not in the log after #{seen}"),
                (Verdict::Drifted, _) => format!("#{seen} is not the commit that the host saw"),
                _ => format!("the log no longer reaches #{seen}"),
            };
            vec![format!("request {request} is {verdict}: {evidence}")]
        }
        Event::Released { .. }
        | Event::Stopped { .. }
        | Event::Committed { .. }
        | Event::Aborted { .. }
        | Event::Discarded { .. }
        | Event::Remnant { .. } => Vec::new(),
        // `Event` is open to new kinds, so the compiler wants this arm. The lint above keeps it empty.
        _ => Vec::new(),
    };
    joined(parts)
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

pub fn intended(intent: &Intent) -> String {
    match intent {
        Intent::Set(profile) => format!("set {profile}"),
        Intent::Clear => "clear".into(),
        _ => "preserve".into(),
    }
}

fn labelled(labels: &LabelChanges) -> String {
    joined(labels.iter().map(|(name, value)| {
        value.as_ref().map_or(format!("no label {name}"), |value| format!("{name}={value}"))
    }))
}

fn limited(limits: &Limits) -> String {
    joined([
        some(limits.timeout_ms, |ms| format!("timeout_ms {ms}")),
        some(limits.idle_ms, |ms| format!("idle_ms {ms}")),
        some(limits.max_usd, |usd| format!("max_usd {usd}")),
        some(limits.max_tokens, |tokens| format!("max_tokens {tokens}")),
    ])
}

fn chosen(choice: &Choice) -> String {
    task::context(&choice.context) + &when(choice.context.profile.is_some(), &format!(" ({})", choice.source))
}

fn when(so: bool, words: &str) -> String {
    if so { words.into() } else { String::new() }
}

fn some<T>(value: Option<T>, words: impl FnOnce(T) -> String) -> String {
    value.map(words).unwrap_or_default()
}
