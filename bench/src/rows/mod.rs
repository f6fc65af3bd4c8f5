//! The rows of the table.

mod cpu;
mod crowd;
mod database;
mod doctor;
mod erasing;
mod fleet;
mod footprint;
mod history;
mod jobs;
mod limits;
pub mod open;
mod peers;
mod queries;
mod reads;
mod report;
mod shapes;
mod sharing;
mod texts;
mod waits;
mod writers;

use anyhow::Result;
use clap::ValueEnum;

use crate::bench::Bench;
use crate::table::Metric;

/// The benchmark's rows, which run in this order whatever their order on the command line.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Row {
    /// One writer, beside a bare sync and SQLite
    Writer,
    /// 64 threads, beside SQLite
    Threads,
    /// A stream piped to `batonlog host`
    Stream,
    /// A second process, through the keeper
    Second,
    /// The CPU time of a command, beside SQLite's
    Cpu,
    /// Commands among idle hosts, ready tasks and long answers; a host's own scans
    Crowd,
    /// From the keeper's end to another host's next command
    Takeover,
    /// Steps beside `complete`, and a waiting `claim`
    Steps,
    /// Round trips, beside DBOS
    Dbos,
    /// Round trips, beside LangGraph
    Langgraph,
    /// Round trips, beside duroxide
    Duroxide,
    /// Bytes on disk for each event
    Size,
    /// Replay of the long history
    Replay,
    /// Open and first answer, on the long history
    // Keep this row before any other that opens the long history, because the first opening has the most to do.
    Open,
    /// A command, `task` and `why`, on the long history and a short one
    Length,
    /// The memory and CPU of an idle host
    Idle,
    /// 10,000 idle waits, and commands beside them
    Waits,
    /// 100,000 deadlines, and a charge far beneath a budget
    Limits,
    /// Read-only commands on the long history, beside a full replay
    Cli,
    /// `stuck`, `hosts`, `tasks` and `spend` on 200,000 tasks, beside a full replay and SQLite
    Queries,
    /// The size of the report's page for the long history
    Report,
    /// A host that opens, asks once and closes
    Visit,
    /// Erasing one task and 1,000 in the long history, and commands beside that
    Erase,
    /// Trimming nine tenths of the long history, and what is left on disk
    Trim,
    /// The disk and the memory that large texts take
    Texts,
    /// `cli`, `visit` and large texts, on PostgreSQL
    Database,
    /// One host and sixteen on PostgreSQL, beside plain `INSERT`s
    Fleet,
    /// `task` on a task with 10,000 descendants
    Descendants,
    /// 10,000 children of one parent
    Wide,
    /// A chain 10,000 deep
    Deep,
    /// `zoo doctor` and `zoo import` on 10,000 tasks, and `zoo repair` on 1,000 lost records
    Doctor,
}

impl Row {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn run(self, bench: &mut Bench) -> Result<Vec<Metric>> {
        match self {
            Self::Writer => writers::one(bench),
            Self::Threads => writers::many(bench),
            Self::Stream => writers::stream(bench),
            Self::Second => sharing::second(bench),
            Self::Cpu => cpu::run(bench),
            Self::Crowd => crowd::run(bench),
            Self::Takeover => sharing::takeover(bench),
            Self::Steps => jobs::run(bench),
            Self::Dbos => peers::dbos(bench),
            Self::Langgraph => peers::langgraph(bench),
            Self::Duroxide => peers::duroxide(bench),
            Self::Size => footprint::size(bench),
            Self::Replay => history::replay(bench),
            Self::Open => open::run(bench),
            Self::Length => history::length(bench),
            Self::Idle => footprint::idle(bench),
            Self::Waits => waits::run(bench),
            Self::Limits => limits::run(bench),
            Self::Cli => reads::cli(bench),
            Self::Queries => queries::run(bench),
            Self::Report => report::run(bench),
            Self::Visit => reads::visit(bench),
            Self::Erase => erasing::erase(bench),
            Self::Trim => erasing::trim(bench),
            Self::Texts => texts::run(bench),
            Self::Database => database::run(bench),
            Self::Fleet => fleet::run(bench),
            Self::Descendants => shapes::descendants(bench),
            Self::Wide => shapes::wide(bench),
            Self::Deep => shapes::deep(bench),
            Self::Doctor => doctor::run(bench),
        }
    }
}
