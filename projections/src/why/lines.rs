//! Describes a task in one line of text, for `why` and `stuck`.

use batonlog_core::{Cause, Lookup, Moment, Standing, Task, Text, Time, View};

use crate::State;

/// A line quotes this much of a reason or a note. `task` has the rest.
const QUOTE_CHARS_MAX: usize = 200;

impl State {
    pub(crate) fn describe(&self, task: &Task, now: Time) -> Lookup<String> {
        let (id, status) = (&task.id, task.status());
        let mut parts = vec![match task.awaiting.values().next() {
            Some(first) => {
                let (others, since) =
                    (and_more(task.awaiting.len() - 1), self.when(self.linked(first)?.created));
                format!("{id} is {status}: it waits on {first}{others}, since {since}")
            }
            None if task.cause().is_some() => {
                format!("{id} is {status} and not running: {}", self.standing(task))
            }
            None => format!("{id} is {status}: {}", self.standing(task)),
        }];
        if task.is_suspended() && !task.awaiting.is_empty() {
            parts.push(self.standing(task));
        }
        parts.extend(self.text(task.reason())?.map(|reason| format!("its reason is {}", quote(&reason))));
        if task.is_woken() {
            parts.push("it has been answered, and waits for a host to claim or resume it".into());
        }
        parts.extend(task.is_stopped().then(|| "it was then stopped".to_owned()));
        if let [first, others @ ..] = &task.questions[..] {
            let text = self.text(first.text)?.map(|text| format!(", {}", quote(&text))).unwrap_or_default();
            let place = if first.local { ", on its host's own screen" } else { "" };
            parts.push(format!("it asks {}{text}{place}{}", first.name, and_more(others.len())));
        }
        if let Some((first, _)) = task.steps_in_doubt().next() {
            let others = task.steps_in_doubt().count() - 1;
            parts.push(format!(
                "its step {first}{} {} in doubt",
                and_more(others),
                if others > 0 { "are" } else { "is" }
            ));
        }
        parts.extend(
            task.is_crashing().then(|| format!("{} of its runs in a row have crashed", task.crashes.count)),
        );
        parts.extend(task.is_over_budget().then(|| format!("it has {}", spent_budget(task))));
        if let Some(handoff) = self.open_handoff(task)? {
            parts.push(format!("its handoff to {} is {}", handoff.child, handoff.state));
        }
        if let Some(seen) = task.seen
            && self.is_running(task)?
        {
            parts.push(format!("it last showed life {} ago", span(seen, now)));
            parts.extend(self.text(task.note)?.map(|note| format!("its last note is {}", quote(&note))));
        }
        parts.extend(task.stalls().map(|stalls| format!("it stalls in {}", span(now, stalls))));
        parts.extend(
            task.allowance().deadline.map(|deadline| format!("it times out in {}", span(now, deadline))),
        );
        Ok(parts.join("; "))
    }

    fn standing(&self, task: &Task) -> String {
        let since = self.when(task.since);
        match &task.standing {
            Standing::Owned { host, .. } => format!("host {} has had it since {since}", host.name),
            // An imported task's time is the one that the other tool gave, not the time of the commit.
            Standing::Idle { cause: Cause::Imported, .. } => {
                format!(
                    "it was imported at #{}, and last changed {:.19}Z",
                    task.since.position, task.since.time
                )
            }
            Standing::Idle { cause, former, .. } => {
                let host =
                    former.as_ref().map_or("its host".to_owned(), |host| format!("its host, {},", host.name));
                format!("{} at {since}", idle_because(*cause, &host, task.parent.is_none()))
            }
            Standing::Ended { outcome, .. } => format!("its outcome is {outcome}, since {since}"),
        }
    }

    fn when(&self, moment: Moment) -> String {
        // A reader dates an assumed commit, such as an unrecorded death, with the time of reading, not of the event.
        if self.is_unlogged(moment.position) {
            return "a time that nobody has recorded".into();
        }
        format!("#{} ({:.19}Z)", moment.position, moment.time)
    }
}

fn idle_because(cause: Cause, host: &str, is_root: bool) -> String {
    match cause {
        Cause::HostDied => format!("{host} died"),
        Cause::HostLeft => format!("{host} left"),
        Cause::Released | Cause::Suspended => format!("{host} {cause} it"),
        Cause::Stalled => "it stalled, after too long with no sign of life,".into(),
        Cause::ChainDead => "its dead chain was severed".into(),
        Cause::NotStarted if is_root => "it was queued for a worker".into(),
        Cause::NotStarted => "its handoff was rolled forward, with nobody to start it,".into(),
        Cause::Degraded => "its handoff was degraded".into(),
        _ => format!("it was {cause}"),
    }
}

/// How much of its budget a task that is over it has spent.
pub(super) fn spent_budget(task: &Task) -> String {
    let (spent, allowance) = (task.spent_tree, task.allowance());
    let usd = allowance.max_usd.filter(|max| spent.usd >= *max).map(|max| {
        let unpriced =
            if spent.unpriced > 0 { format!(", and {} unpriced,", spent.unpriced) } else { String::new() };
        format!("spent ${}{unpriced} of its ${max}", spent.usd)
    });
    let tokens = allowance.max_tokens.filter(|max| spent.tokens() >= *max);
    let tokens = tokens.map(|max| format!("used {} of its {max} tokens", spent.tokens()));
    Vec::from_iter(usd.into_iter().chain(tokens)).join(" and ")
}

pub(crate) fn results(count: u64) -> String {
    if count == 1 { "a result".into() } else { format!("{count} results") }
}

pub(super) fn and_more(others: usize) -> String {
    if others > 0 { format!(" and {others} more") } else { String::new() }
}

/// Formats the time between two moments in its two largest units, such as `2h 5m`.
fn span(from: Time, to: Time) -> String {
    let seconds = to.since(from).as_secs();
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    match (days, hours, minutes) {
        (1.., _, _) => format!("{days}d {}h", hours % 24),
        (_, 1.., _) => format!("{hours}h {}m", minutes % 60),
        (_, _, 1..) => format!("{minutes}m {}s", seconds % 60),
        _ => format!("{seconds}s"),
    }
}

/// Quotes a user's text on one line: control characters become spaces, and a long text is shortened.
pub(super) fn quote(text: &Text) -> String {
    let mut chars = text.chars().map(|char| if char.is_control() { ' ' } else { char });
    let start: String = chars.by_ref().take(QUOTE_CHARS_MAX).collect();
    format!("\"{start}{}\"", if chars.next().is_some() { "…" } else { "" })
}
