//! The benchmark's command. `bench/run` builds and starts it.

fn main() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    return batonlog_bench::run();
    #[cfg(not(target_os = "linux"))]
    anyhow::bail!("the benchmark counts syncs and memory in ways that need Linux");
}
