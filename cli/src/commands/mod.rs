//! The subcommands, one to a file. A file has an `Args`, whose doc comment is the subcommand's help, and a `run`.

mod abandon;
mod answer;
mod bisect;
mod cancel;
mod completions;
mod copy;
mod diff;
mod erase;
mod export;
mod handoffs;
mod host;
mod hosts;
mod kill;
mod licences;
mod limit;
mod log;
mod profiles;
mod recover;
mod replay;
mod report;
mod retry;
mod send;
mod show;
mod spend;
mod stuck;
mod tasks;
mod tree;
mod trim;
mod upgrade;
mod verify;
mod why;
mod zoo;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::reading::Reader;
use crate::ui::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    Stuck(stuck::Args),
    Tree(tree::Args),
    Why(why::Args),
    Show(show::Args),
    Tasks(tasks::Args),
    Hosts(hosts::Args),
    Spend(spend::Args),
    Handoffs(handoffs::Args),
    Profiles(profiles::Args),
    Log(log::Args),
    Replay(replay::Args),
    Diff(diff::Args),
    Bisect(bisect::Args),
    Report(report::Args),
    Verify(verify::Args),
    Export(export::Args),
    Copy(copy::Args),
    Recover(recover::Args),
    Upgrade(upgrade::Args),
    Answer(answer::Args),
    Retry(retry::Args),
    Abandon(abandon::Args),
    Cancel(cancel::Args),
    Kill(kill::Args),
    Send(send::Args),
    Limit(limit::Args),
    Erase(erase::Args),
    Trim(trim::Args),
    Zoo(zoo::Args),
    Host(host::Args),
    Completions(completions::Args),
    #[command(alias = "licenses")]
    Licences(licences::Args),
}

impl Command {
    pub fn run(self, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
        match self {
            Self::Stuck(args) => Reader::answer(globals, out, stuck::run, args),
            Self::Tree(args) => Reader::answer(globals, out, tree::run, args),
            Self::Why(args) => why::run(args, globals, out),
            Self::Show(args) => Reader::answer(globals, out, show::run, args),
            Self::Tasks(args) => Reader::answer(globals, out, tasks::run, args),
            Self::Hosts(args) => Reader::answer(globals, out, hosts::run, args),
            Self::Spend(args) => Reader::answer(globals, out, spend::run, args),
            Self::Handoffs(args) => Reader::answer(globals, out, handoffs::run, args),
            Self::Profiles(args) => Reader::answer(globals, out, profiles::run, args),
            Self::Log(args) => Reader::answer(globals, out, log::run, args),
            Self::Replay(args) => Reader::answer(globals, out, replay::run, args),
            Self::Diff(args) => Reader::answer(globals, out, diff::run, args),
            Self::Bisect(args) => Reader::answer(globals, out, bisect::run, args),
            Self::Report(args) => Reader::answer(globals, out, report::run, args),
            Self::Verify(args) => verify::run(args, globals, out),
            Self::Export(args) => export::run(args, globals, out),
            Self::Copy(args) => copy::run(args, globals, out),
            Self::Recover(args) => recover::run(args, globals, out),
            Self::Upgrade(args) => upgrade::run(args, globals, out),
            Self::Answer(args) => answer::run(args, globals, out),
            Self::Retry(args) => retry::run(args, globals, out),
            Self::Abandon(args) => abandon::run(args, globals, out),
            Self::Cancel(args) => cancel::run(args, globals, out),
            Self::Kill(args) => kill::run(args, globals, out),
            Self::Send(args) => send::run(args, globals, out),
            Self::Limit(args) => limit::run(args, globals, out),
            Self::Erase(args) => Reader::answer(globals, out, erase::run, args),
            Self::Trim(args) => Reader::answer(globals, out, trim::run, args),
            Self::Zoo(args) => zoo::run(args, globals, out),
            Self::Host(args) => host::run(args, globals, out),
            Self::Completions(args) => completions::run(args, globals, out),
            Self::Licences(args) => licences::run(args),
        }
    }
}
