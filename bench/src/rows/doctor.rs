//! `batonlog zoo doctor` on generated stores.

use std::borrow::Cow;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::measure::{Sample, Series, alternate};
use crate::table::{Line, Target, count};
use crate::{process, workload};

const LARGE: usize = 10_000;
const SMALL: usize = 1000;
/// A root, its child, and that one's children.
const TASKS_PER_TREE: usize = 10;
const TREES_PER_DEAD_CHAIN: usize = 20;
const RECORD: &str = "history_item.json";

pub fn run(bench: &Bench) -> Result<Vec<Line>> {
    let (large, small) = (generate(bench, LARGE)?, generate(bench, SMALL)?);
    bench.flush()?;
    let cores = thread::available_parallelism()?.get();
    let doctor = |store: &Path, tasks: usize| {
        let mut command = bench.cli();
        command.args(["zoo", "doctor", "--json"]).arg(store);
        let (sample, report) = Sample::keeping(1, || process::output_with_status(&mut command, 1))?;
        let report: Value = serde_json::from_str(&report)?;
        let findings = report["findings"].as_array().into_iter().flatten();
        let found = findings.filter(|finding| finding["kind"] == "dead-chain").count();
        let planted = tasks / TASKS_PER_TREE / TREES_PER_DEAD_CHAIN;
        ensure!(found == planted, "the doctor found {found} dead chains of {planted}");
        Ok(sample)
    };
    let parse = |threads| Sample::whole(1, || read_and_parse(&large, threads));
    let [parallel, large, small, serial] = alternate(
        bench.rounds(9),
        [&|| parse(cores), &|| doctor(&large, LARGE), &|| doctor(&small, SMALL), &|| parse(1)],
    )?;
    let line = || Line::new(format!("`zoo doctor` on {} tasks", count(LARGE)), Series::medians(&large));
    Ok(vec![
        line()
            .beside("reading and parsing their files, on every core", Series::medians(&parallel))
            .target(Target::AtMost(2.0)),
        line().beside("the same on one core", Series::medians(&serial)),
        line().beside(format!("on {}", count(SMALL)), Series::medians(&small)).target(Target::AtMost(12.0)),
    ])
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

/// About 2 kB, with the line breaks and quotes that JSON must escape.
fn prose(rng: &mut Rng) -> String {
    let line = |_| format!("Make \"{}\" pass: {}\n", workload::text(12, rng), workload::text(54, rng));
    (0..25).map(line).collect()
}

/// What a diagnosis cannot do without. The parser checks the rest, and keeps none of it.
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
