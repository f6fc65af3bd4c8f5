//! The cost of an operator's usual queries, on a ledger with many finished tasks and few unfinished ones.

use std::path::Path;

use anyhow::{Result, ensure};
use batonlog::command::{Charge, Kill, Start};
use batonlog::{Command, Ending, History, Ledger};
use rusqlite::{Connection, params};

use crate::bench::Bench;
use crate::measure::{Sample, Series, alternate};
use crate::table::{Metric, Target, count};
use crate::workload::{self, RoundTrip};
use crate::{process, replay};

const CUSTOMERS: usize = 50;
const MODELS: [&str; 3] = ["small", "medium", "large"];
/// A child fails in one tree out of this many.
const FAILING: usize = 19;
const ACTIVE: usize = 20;
const LEFT: usize = 5;

const SCHEMA: &str = "
    CREATE TABLE tasks (id TEXT, title TEXT, status TEXT, outcome TEXT, customer TEXT, owner TEXT);
    CREATE TABLE charges (task TEXT, model TEXT, usd REAL);
    CREATE INDEX by_id ON tasks (id, customer);
    CREATE INDEX by_status ON tasks (status, owner);
    CREATE INDEX by_customer ON tasks (customer, outcome);
    CREATE INDEX by_model ON charges (model, usd);";

struct Question {
    arguments: &'static str,
    sql: &'static str,
    rows: usize,
    share_max: f64,
}

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let (folder, trees) = (bench.folder()?, bench.events / 10);
    let (place, database) = (folder.join("ledger"), folder.join("tasks.db"));
    let (_host, last) = build(&place, &database, trees)?;
    bench.flush()?;
    let failed = (0..trees).filter(|tree| tree % FAILING == 0 && tree % CUSTOMERS == 7).count();
    let question = |arguments, sql, rows, share_max| Question { arguments, sql, rows, share_max };
    let questions = [
        question("stuck", "SELECT * FROM tasks WHERE status = 'interrupted'", LEFT, 0.02),
        question("hosts", "SELECT owner, count(*) FROM tasks WHERE status = 'active' GROUP BY 1", 1, 0.02),
        question("tasks --status active", "SELECT * FROM tasks WHERE status = 'active'", ACTIVE, 0.02),
        question(
            "tasks --label customer=7 --outcome failure",
            "SELECT * FROM tasks WHERE customer = '7' AND outcome = 'failure'",
            failed,
            0.1,
        ),
        question("spend --by model", "SELECT model, sum(usd) FROM charges GROUP BY 1", MODELS.len(), 0.1),
        question(
            "spend --by label:customer",
            "SELECT customer, sum(usd) FROM charges JOIN tasks ON id = task GROUP BY 1",
            CUSTOMERS.min(trees),
            0.1,
        ),
    ];
    let history = History::open(&place)?;
    let [ours, theirs, replayed] = alternate(
        bench.rounds(5),
        [
            &|| questions.iter().map(|question| question.ask(bench, &place)).collect(),
            &|| questions.iter().map(|question| question.ask_sqlite(&database)).collect(),
            &|| Ok(vec![replay::through(&history, &last)?]),
        ],
    )?;
    let series = |turns: &[Vec<Sample>], case: usize| Series::medians(turns.iter().map(|turn| &turn[case]));
    let lines = questions.iter().enumerate().flat_map(|(case, Question { arguments, share_max, .. })| {
        let line = || {
            Metric::new(format!("`batonlog {arguments}` at {} tasks", count(2 * trees)), series(&ours, case))
        };
        [
            line().beside("a full replay", series(&replayed, 0)).target(Target::AtMost(*share_max)),
            line().beside("an indexed SQLite table, in process", series(&theirs, case)),
        ]
    });
    Ok(lines.collect())
}

impl Question {
    fn ask(&self, bench: &Bench, place: &Path) -> Result<Sample> {
        let mut command = bench.cli();
        command.args(self.arguments.split(' ')).arg("--json").arg("--ledger").arg(place);
        let status = (self.arguments == "stuck").into();
        let (sample, answer) = Sample::with_result(1, || process::output_with_status(&mut command, status))?;
        let answer: serde_json::Value = serde_json::from_str(&answer)?;
        let rows = ["problems", "hosts", "rows"].iter().find_map(|list| answer[list].as_array());
        ensure!(rows.map(Vec::len) == Some(self.rows), "`{}` answered {answer}", self.arguments);
        Ok(sample)
    }

    fn ask_sqlite(&self, database: &Path) -> Result<Sample> {
        Sample::whole(1, || {
            let sqlite = Connection::open(database)?;
            let rows = sqlite
                .prepare(self.sql)?
                .query_map([], |row| row.get::<_, String>(0))?
                .collect::<Result<Vec<_>, _>>()?;
            ensure!(rows.len() == self.rows, "`{}` gave {} rows", self.sql, rows.len());
            Ok(())
        })
    }
}

/// Writes the same tasks to the ledger and to SQLite. Returns the host that owns the active tasks, and the id of the
/// last completed task.
fn build(place: &Path, database: &Path, trees: usize) -> Result<(Ledger, String)> {
    let (ledger, sqlite) = (Ledger::open(place)?, Connection::open(database)?);
    sqlite.execute_batch(&format!("BEGIN; {SCHEMA}"))?;
    let mut add_task = sqlite.prepare("INSERT INTO tasks VALUES (?, 'Run the tests', ?, ?, ?, ?)")?;
    let mut add_charge = sqlite.prepare("INSERT INTO charges VALUES (?, ?, 0.25)")?;
    let (mut commands, mut last) = (Vec::<Command>::new(), String::new());
    for (tree, number) in workload::reserve(trees).enumerate() {
        let (trip, customer, model) =
            (RoundTrip::new(number), (tree % CUSTOMERS).to_string(), MODELS[tree % MODELS.len()]);
        let (parent, child) = (trip.parent.clone(), trip.child.clone());
        let ending = if tree % FAILING == 0 { Ending::Failure } else { Ending::Success };
        let charge = |task: &String| {
            Command::from(Charge::new(task).usd(0.25).tokens_in(9000).tokens_out(400).model(model))
        };
        for command in trip.commands() {
            commands.extend(match command {
                Command::Start(start) => vec![start.label("customer", &customer).into(), charge(&parent)],
                Command::Delegate(_) => vec![command, charge(&child)],
                Command::Complete(end) if end.task == child.as_str() => vec![end.outcome(ending).into()],
                command => vec![command],
            });
        }
        for (task, ending) in [(&parent, Ending::Success), (&child, ending)] {
            add_task.execute(params![task, "completed", ending.as_str(), customer, None::<&str>])?;
            add_charge.execute([task, model])?;
        }
        last = parent;
    }
    for number in 0..ACTIVE + LEFT {
        let (task, is_left) = (format!("unfinished-{number}"), number < LEFT);
        commands.push(Start::new().task(&task).title("Run the tests").into());
        commands.extend(is_left.then(|| Kill::new(&task).into()));
        let (status, owner) = if is_left { ("interrupted", None) } else { ("active", Some("host")) };
        add_task.execute(params![task, status, None::<&str>, None::<&str>, owner])?;
    }
    sqlite.execute_batch("COMMIT; ANALYZE")?;
    let unfinished = commands.split_off(commands.len() - ACTIVE - 2 * LEFT);
    workload::send_all(&ledger, commands)?;
    // Closing ends the work on checkpoints, which would share the cores with what is timed.
    ledger.close()?;
    let host = Ledger::open(place)?;
    workload::send_all(&host, unfinished)?;
    Ok((host, last))
}
