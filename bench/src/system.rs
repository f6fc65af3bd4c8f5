//! Reads figures about the machine, a process or a folder from Linux.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::{process, syncs};

/// The hardware, and the load before the benchmark adds its own.
pub fn describe(disk: &Path) -> Result<String> {
    let cpu = field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
    let cores = std::thread::available_parallelism()?;
    let memory = bytes("/proc/meminfo", "MemTotal")? / f64::from(1 << 30);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let filesystem = process::output(Command::new("df").arg("--output=fstype").arg(disk))?;
    let load = fs::read_to_string("/proc/loadavg")?;
    let slower =
        syncs::slower_us()?.map(|delay| format!(", each sync made {delay} µs slower")).unwrap_or_default();
    Ok(format!(
        "{cpu}, {cores} cores, {memory:.0} GiB; Linux {}, {}{slower}; SQLite {}; load {} at the start.",
        kernel.trim(),
        filesystem.lines().last().unwrap_or_default().trim(),
        rusqlite::version(),
        load.split(' ').next().unwrap_or_default(),
    ))
}

pub fn resident_bytes(pid: u32) -> Result<f64> {
    bytes(&format!("/proc/{pid}/status"), "VmRSS")
}

/// The bytes that this process has sent to the disk, in whole pages.
pub fn written_bytes() -> Result<f64> {
    Ok(field("/proc/self/io", "write_bytes")?.parse()?)
}

pub fn peak_bytes(pid: u32) -> Result<f64> {
    bytes(&format!("/proc/{pid}/status"), "VmHWM")
}

/// The CPU time of each of a process's threads. The process's own counter has ticks of 10 ms, too coarse for an idle
/// process.
fn cpu_seconds(pid: u32) -> Result<HashMap<OsString, f64>> {
    let mut threads = HashMap::new();
    for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
        let thread = thread?;
        let statistics = fs::read_to_string(thread.path().join("schedstat"))?;
        let nanoseconds: f64 = statistics.split(' ').next().unwrap_or_default().parse()?;
        threads.insert(thread.file_name(), nanoseconds / 1e9);
    }
    Ok(threads)
}

/// Sleeps for `period`, and returns the share of one core that each process used meanwhile.
pub fn cpu_shares(pids: &[u32], period: Duration) -> Result<Vec<f64>> {
    let read = || pids.iter().map(|pid| cpu_seconds(*pid)).collect::<Result<Vec<_>>>();
    let (before, began) = (read()?, Instant::now());
    std::thread::sleep(period);
    let (after, seconds) = (read()?, began.elapsed().as_secs_f64());
    // Subtract thread by thread: the time of a thread that has ended is missing from the second reading.
    let shares = before.iter().zip(after).map(|(before, after)| {
        after.iter().map(|(thread, ran)| ran - before.get(thread).unwrap_or(&0.0)).sum::<f64>() / seconds
    });
    Ok(shares.collect())
}

#[expect(unsafe_code, reason = "the standard library has no getrusage")]
pub fn usage(who: libc::c_int) -> libc::rusage {
    // SAFETY: zeros are a valid `rusage`, and the call writes only to that.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    }
}

/// The CPU time of this process, and of its children that have ended.
pub fn spent_seconds() -> f64 {
    let usages = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(usage);
    let times = usages.iter().flat_map(|usage| [usage.ru_utime, usage.ru_stime]);
    times.map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// The CPU time of another process's children that have ended, to a hundredth of a second.
pub fn ended_childrens_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // Read fields 16 and 17. Field 2 is a name in parentheses, which may have spaces, so count from its end.
    let ticks = stat.rsplit_once(") ").context("a process has no name")?.1.split(' ').skip(13).take(2);
    ticks.map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

/// The blocks that a file or a folder takes up.
pub fn bytes_on_disk(path: &Path) -> Result<u64> {
    let (mut blocks, mut paths) = (0, vec![path.to_owned()]);
    while let Some(path) = paths.pop() {
        let metadata = fs::symlink_metadata(&path)?;
        blocks += metadata.blocks();
        if metadata.is_dir() {
            fs::read_dir(path)?.try_for_each(|entry| entry.map(|entry| paths.push(entry.path())))?;
        }
    }
    Ok(blocks * 512)
}

fn bytes(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let found = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    Ok(found.with_context(|| format!("{file} has no {name}"))?.1.trim().to_owned())
}
