//! The matrix's driver for Rust. See interfaces.py. Only the typed call is timed, and none of the JSON around it.

use std::error::Error;
use std::time::Duration;

use batonlog::{Command, Ledger};
use batonlog_core::Fields;
use serde_json::{Map, Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let ledger = Ledger::open(std::env::args().nth(1).ok_or("name a place")?)?;
    for line in std::io::stdin().lines() {
        let requests: Vec<Map<String, Value>> = serde_json::from_str(&line?)?;
        let done: Result<Value> = requests.into_iter().map(|request| run(&ledger, request)).collect();
        println!("{}", serde_json::to_string(&done?)?);
    }
    Ok(())
}

fn run(ledger: &Ledger, mut request: Map<String, Value>) -> Result<Value> {
    let op: String = serde_json::from_value(request.remove("op").unwrap_or_default())?;
    let task = request.get("task").and_then(Value::as_str).unwrap_or_default().to_owned();
    let run = request.get("run").and_then(Value::as_u64).unwrap_or_default();
    let fields = Fields::from(request);
    match op.as_str() {
        "task" => time(&task, |task| ledger.task(task), |info| json!(info)),
        "why" => time(&task, |task| ledger.why(task), |why| json!(why)),
        "wait" => time(&task, |task| ledger.wait(task, run, Duration::MAX), |wake| json!(wake)),
        "recovery" => time((), |()| ledger.recovery(), |report| json!(report)),
        "steps" => time(fields.read(&op)?, |steps| ledger.steps(steps), |page| json!(page)),
        "find" => time(fields.read(&op)?, |find| ledger.find(find), |page| json!(page)),
        "spend" => time(fields.read(&op)?, |spend| ledger.spend(spend), |rows| json!({"rows": rows})),
        "stuck" => time(fields.read(&op)?, |stuck| ledger.stuck(stuck), |all| json!({"problems": all})),
        "events" => time(fields.read(&op)?, |filter| ledger.events(filter), |all| json!({"events": all})),
        _ => time(
            Command::from_fields(&op, fields)?,
            |command| ledger.send(command),
            |done| done.reply.to_json(),
        ),
    }
}

fn time<I, T>(
    input: I,
    call: impl FnOnce(I) -> batonlog::Result<T>,
    to_json: fn(T) -> Value,
) -> Result<Value> {
    let (began, reply, ended) = (monotonic_ns(), call(input)?, monotonic_ns());
    Ok(json!([began, ended, to_json(reply)]))
}

#[expect(unsafe_code, reason = "an `Instant` cannot be compared with another process's")]
fn monotonic_ns() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}
