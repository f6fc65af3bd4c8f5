//! `batonlog zoo doctor`, `import` and `repair` on generated stores.

use std::borrow::Cow;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit, alternate};
use crate::table::{MIB, Metric, Target, count};
use crate::{process, system, workload};

const LARGE: usize = 10_000;
const SMALL: usize = 1000;
/// A tree is a root, one child, and that child's children.
const TASKS_PER_TREE: usize = 10;
const TREES_PER_DEAD_CHAIN: usize = 20;
const CONVERSATION_BYTES: usize = 1_000_000;
const RECORD: &str = "history_item.json";

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let (large, small) = (generate(bench, LARGE)?, generate(bench, SMALL)?);
    bench.flush()?;
    let mut lines = diagnose(bench, &large, &small)?;
    lines.extend([import_again(bench, &large, &small)?, rebuild(bench)?]);
    Ok(lines)
}

fn diagnose(bench: &Bench, large: &Path, small: &Path) -> Result<Vec<Metric>> {
    let cores = thread::available_parallelism()?.get();
    let doctor = |store: &Path, tasks: usize| {
        let mut command = bench.cli();
        command.args(["zoo", "doctor", "--json"]).arg(store);
        let (sample, report) = Sample::with_result(1, || process::output_with_status(&mut command, 1))?;
        let report: Value = serde_json::from_str(&report)?;
        let findings = report["findings"].as_array().into_iter().flatten();
        let found = findings.filter(|finding| finding["kind"] == "dead-chain").count();
        let planted = tasks / TASKS_PER_TREE / TREES_PER_DEAD_CHAIN;
        ensure!(found == planted, "the doctor found {found} dead chains of {planted}");
        Ok(sample)
    };
    let parse = |threads| Sample::whole(1, || read_and_parse(large, threads));
    let [parallel, large, small, serial] = alternate(
        bench.rounds(9),
        [&|| parse(cores), &|| doctor(large, LARGE), &|| doctor(small, SMALL), &|| parse(1)],
    )?;
    let line = || Metric::new(format!("`zoo doctor` on {} tasks", count(LARGE)), Series::medians(&large));
    Ok(vec![
        line()
            .beside("reading and parsing their files, on every core", Series::medians(&parallel))
            .target(Target::AtMost(2.0)),
        line().beside("the same on one core", Series::medians(&serial)),
        line().beside(format!("on {}", count(SMALL)), Series::medians(&small)).target(Target::AtMost(12.0)),
    ])
}

fn import_again(bench: &Bench, large: &Path, small: &Path) -> Result<Metric> {
    let import = |store: &Path, change: &str, tasks: usize| {
        let mut command = bench.cli();
        command
            .args(["zoo", "import", "--json"])
            .arg(store)
            .arg("--ledger")
            .arg(store.with_file_name("ledger"));
        let (sample, report) = Sample::with_result(1, || process::output(&mut command))?;
        let report: Value = serde_json::from_str(&report)?;
        ensure!(
            report[change].as_array().map(Vec::len) == Some(tasks),
            "not all {tasks} tasks were {change}"
        );
        Ok(sample)
    };
    import(large, "created", LARGE).and(import(small, "created", SMALL))?;
    let [large, small] = alternate(
        bench.rounds(5),
        [&|| import(large, "unchanged", LARGE), &|| import(small, "unchanged", SMALL)],
    )?;
    let line =
        Metric::new(format!("`zoo import` of {} unchanged tasks", count(LARGE)), Series::medians(&large));
    Ok(line.beside(format!("of {}", count(SMALL)), Series::medians(&small)).target(Target::AtMost(12.0)))
}

fn rebuild(bench: &Bench) -> Result<Metric> {
    let (store, usd) = generate_lost(bench)?;
    let mut command = bench.cli();
    command.args(["zoo", "repair", "--apply", "--yes"]).arg(&store).stdout(Stdio::null());
    let (mut repair, mut peak) = (command.spawn()?, None);
    // Poll the peak, which only rises and cannot be read once the process ends. The peak that `wait4` reports would
    // include this process's memory.
    while repair.try_wait()?.is_none() {
        peak = system::peak_bytes(repair.id()).ok().or(peak);
        thread::sleep(Duration::from_millis(1));
    }
    ensure!(repair.wait()?.success(), "the repair failed");
    for number in 0..SMALL {
        let record: Value =
            serde_json::from_slice(&fs::read(store.join(format!("t{number}")).join(RECORD))?)?;
        ensure!(record["totalCost"] == usd, "a record was rebuilt with a cost of {}", record["totalCost"]);
    }
    let peak =
        Series::plain(Unit::Bytes, [peak.ok_or_else(|| anyhow!("the repair's memory was never read"))?]);
    let measure = format!(
        "peak of memory of `zoo repair`, rebuilding {} records from their conversations",
        count(SMALL)
    );
    Ok(Metric::new(measure, peak).target(Target::Under(150.0 * MIB)))
}

/// Makes a store of conversations with no records. Also returns the cost of one conversation. Hard links save 2 GB.
fn generate_lost(bench: &Bench) -> Result<(PathBuf, f64)> {
    let (folder, mut rng) = (bench.folder()?, Rng::with_seed(0));
    let (mut shown, mut sent, mut bytes) = (Vec::new(), Vec::new(), 0);
    while bytes < CONVERSATION_BYTES {
        let (text, ts) = (prose(&mut rng), 1_786_000_000_000 + bytes);
        let request = json!({"tokensIn": 900, "tokensOut": 90, "cost": 0.25}).to_string();
        shown.push(json!({"ts": ts, "type": "say", "say": "text", "text": text}));
        shown.push(json!({"ts": ts, "type": "say", "say": "api_req_started", "text": request}));
        sent.push(json!({"ts": ts, "role": "user", "content": [{"type": "text", "text": text}]}));
        bytes += text.len();
    }
    let (store, usd) = (folder.join("tasks"), sent.len() as f64 * 0.25);
    for (name, messages) in [("ui_messages.json", shown), ("api_conversation_history.json", sent)] {
        fs::write(folder.join(name), Value::from(messages).to_string())?;
        for task in (0..SMALL).map(|number| store.join(format!("t{number}"))) {
            fs::create_dir_all(&task)?;
            fs::hard_link(folder.join(name), task.join(name))?;
        }
    }
    Ok((store, usd))
}

/// Makes a `tasks/` folder of finished trees, with a dead chain here and there.
fn generate(bench: &Bench, tasks: usize) -> Result<PathBuf> {
    let (store, mut rng) = (bench.folder()?.join("tasks"), Rng::with_seed(0));
    let ids: Vec<_> = (0..tasks).map(|number| workload::id(number, &mut rng)).collect();
    for (number, tree) in ids.chunks(TASKS_PER_TREE).enumerate() {
        for (at, id) in tree.iter().enumerate() {
            let mut item = json!({
                "id": id, "number": at + 1, "ts": 1_786_000_000_000 + number, "status": "completed",
                "task": prose(&mut rng), "completionResultSummary": prose(&mut rng),
                "tokensIn": rng.u32(1..1 << 20), "tokensOut": rng.u16(1..), "totalCost": rng.f64(),
                "size": rng.u32(..1 << 20), "workspace": "/project", "mode": "code", "apiConfigName": "default",
            });
            if at > 0 {
                item["rootTaskId"] = json!(tree[0]);
                item["parentTaskId"] = json!(tree[usize::from(at > 1)]);
            }
            if at < 2 {
                item["childIds"] = json!(if at == 0 { &tree[1..2] } else { &tree[2..] });
            }
            if number % TREES_PER_DEAD_CHAIN == 0 && at <= 2 {
                item["status"] = json!(if at < 2 { "delegated" } else { "interrupted" });
                if at < 2 {
                    item["awaitingChildId"] = json!(tree[at + 1]);
                    item["delegatedToId"] = json!(tree[at + 1]);
                }
            }
            fs::create_dir_all(store.join(id))?;
            fs::write(store.join(id).join(RECORD), item.to_string())?;
        }
    }
    Ok(store)
}

/// About 2 kB of text, with the line breaks and quotes that JSON must escape.
fn prose(rng: &mut Rng) -> String {
    let line = |_| format!("Make \"{}\" pass: {}\n", workload::text(12, rng), workload::text(54, rng));
    (0..25).map(line).collect()
}

/// The fields that any diagnosis needs. The parser checks the other fields, but does not keep them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "parsing them is the work")]
struct Item<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    status: Option<&'a str>,
    parent_task_id: Option<&'a str>,
    awaiting_child_id: Option<&'a str>,
    child_ids: Option<Vec<&'a str>>,
}

fn read_and_parse(store: &Path, threads: usize) -> Result<()> {
    let files =
        fs::read_dir(store)?.map(|entry| Ok(entry?.path().join(RECORD))).collect::<Result<Vec<_>>>()?;
    let parse = |file: &PathBuf| {
        black_box(serde_json::from_slice::<Item>(&fs::read(file)?)?);
        Ok(())
    };
    thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads));
        let threads: Vec<_> =
            shares.map(|share| scope.spawn(move || share.iter().try_for_each(parse))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
    })
}
