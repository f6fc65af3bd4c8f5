use std::collections::VecDeque;

use batonlog::{Commit, Event, Position};

use crate::describe::event::{self, EventJson, HostNames};
use crate::failure::Failure;
use crate::point::Point;
use crate::reading::{Following, Reader};
use crate::scope::Scope;
use crate::ui::Output;
use crate::value_parsers::one_of;

/// List the events, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only events that affect this task
    #[arg(long, conflicts_with = "subtree")]
    task: Option<String>,
    /// Only events that affect this task or any beneath it
    #[arg(long, value_name = "TASK")]
    subtree: Option<String>,
    /// Only these kinds, separated by commas
    #[arg(long, value_delimiter = ',', hide_possible_values = true, value_parser = one_of(Event::KINDS, |kind| kind))]
    kind: Vec<&'static str>,
    /// Only commits of the hosts with this name, or the one with this id
    #[arg(long)]
    host: Option<String>,
    /// Start at this position, time or -N
    #[arg(long, value_name = "POINT", allow_negative_numbers = true)]
    since: Option<Point>,
    /// Stop after this position, time or -N
    #[arg(long, value_name = "POINT", allow_negative_numbers = true)]
    until: Option<Point>,
    /// Only the last N commits that match
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<usize>,
    /// Then wait, and print each event as it is committed
    #[arg(short, long, conflicts_with = "until")]
    follow: bool,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    if args.follow {
        reader.globals.refuse_at("log --follow")?;
        reader.follow();
    }
    let scope = match (&args.task, &args.subtree) {
        (Some(task), _) => Some(Scope::task(reader.task_named(task)?)),
        (_, Some(root)) => Some(Scope::subtree(reader.task_named(root)?)),
        _ => None,
    };
    let since = reader.start_of_list(args.since)?;
    let until = args.until.map(|point| reader.last_by(point)).transpose()?;
    // A subtree's members are learnt from the events, so with `--subtree` read from the start.
    let floor = if args.subtree.is_some() { 0 } else { since.saturating_sub(1) };
    let from = |start| {
        let scan = reader.scan_through(start, until)?.printing();
        let scope = scope.clone().map(|scope| scope.starting_at(scan.snapshot())).transpose()?;
        let filter = Filter { args: &args, scope, since, hosts: HostNames::of_joined(scan.snapshot()) };
        Ok::<_, Failure>((filter, scan.commits()))
    };
    let json = reader.globals.json;

    let (mut filter, mut commits) = match args.last {
        None => from(floor)?,
        Some(count) => {
            let end =
                reader.last_by(until.map(Point::Position).or(reader.globals.at).unwrap_or(Point::Back(0)))?;
            let mut lookback = if args.subtree.is_some() { end } else { count as u64 };
            // Start further and further back, until enough commits match.
            loop {
                let start = floor.max(end.saturating_sub(lookback));
                let ((mut filter, mut commits), mut last) = (from(start)?, VecDeque::new());
                for commit in &mut commits {
                    last.extend(filter.keep(commit?));
                    last.drain(..last.len().saturating_sub(count));
                }
                if last.len() == count || start == floor {
                    last.iter().try_for_each(|commit| print(commit, &filter.hosts, json, out))?;
                    break (filter, commits);
                }
                lookback = lookback.saturating_mul(16);
            }
        }
    };
    let mut show = |commit, out: &mut Output| {
        filter.keep(commit).map_or(Ok(()), |commit| print(&commit, &filter.hosts, json, out))
    };
    commits.try_for_each(|commit| show(commit?, out))?;
    if !args.follow || reader.is_damaged() {
        return Ok(());
    }
    let (mut entries, mut following) = (reader.history().read_after(commits.head()), Following::default());
    drop(commits);
    loop {
        let mut read = Ok(());
        for entry in &mut entries {
            match entry {
                Ok(entry) => show(entry.commit, out)?,
                Err(error) => read = Err(error),
            }
        }
        out.flush()?;
        let has_ended = read.is_err();
        if let Err(error) = following.pause_after(read) {
            reader.stop_at(error, entries.head().position);
            return Ok(());
        }
        if has_ended {
            entries = reader.history().read_after(entries.head());
        }
    }
}

struct Filter<'a> {
    args: &'a Args,
    scope: Option<Scope>,
    since: Position,
    hosts: HostNames,
}

impl Filter<'_> {
    /// The commit with only the events that match, if any do.
    fn keep(&mut self, mut commit: Commit) -> Option<Commit> {
        self.hosts.learn(&commit);
        let Args { kind: kinds, host, .. } = self.args;
        commit.events.retain(|event| {
            self.scope.as_mut().is_none_or(|scope| scope.admits(event))
                && (kinds.is_empty() || kinds.contains(&event.kind()))
        });
        let is_host = |host: &str| self.hosts.of(&commit) == host || host.parse() == Ok(commit.host);
        (commit.position >= self.since && !commit.events.is_empty() && host.as_deref().is_none_or(is_host))
            .then_some(commit)
    }
}

fn print(commit: &Commit, hosts: &HostNames, json: bool, out: &mut Output) -> Result<(), Failure> {
    if json {
        return commit.events.iter().try_for_each(|event| out.json(&EventJson::new(commit, event, hosts)));
    }
    let heading = event::heading(commit, hosts).padded(35).plain(" ");
    out.lines(commit.events.iter().map(|event| heading.clone().then(&event::line(event))))
}
