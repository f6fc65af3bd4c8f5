//! Round trips through duroxide. Each line of input is a number of them to make, and is echoed when they are done.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use duroxide::providers::sqlite::SqliteProvider;
use duroxide::runtime::registry::ActivityRegistry;
use duroxide::runtime::{Runtime, RuntimeOptions};
use duroxide::{Client, OrchestrationContext, OrchestrationRegistry, OrchestrationStatus};

const POLL: Duration = Duration::from_millis(1);

/// As shipped it does not sync each commit, and only holding every connection at once reaches them all.
async fn durable_store(path: &str) -> Result<SqliteProvider> {
    let store = SqliteProvider::new(&format!("sqlite:{path}?mode=rwc"), None).await?;
    let mut held = Vec::new();
    for _ in 0..store.get_pool().options().get_max_connections() {
        let mut connection = store.get_pool().acquire().await?;
        sqlx::query("PRAGMA synchronous = FULL").execute(&mut *connection).await?;
        // The default, so that a short warm-up leaves the log at its full length.
        sqlx::query("PRAGMA wal_autocheckpoint = 1000").execute(&mut *connection).await?;
        held.push(connection);
    }
    Ok(store)
}

/// The client's own wait backs off from 5 ms, which would be most of what is measured.
async fn output_of(client: &Client, instance: &str) -> Result<String> {
    loop {
        match client.get_orchestration_status(instance).await? {
            OrchestrationStatus::Completed { output, .. } => return Ok(output),
            OrchestrationStatus::Failed { details, .. } => bail!(details.display_message()),
            _ => tokio::time::sleep(POLL).await,
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (path, result) = arguments.next().zip(arguments.next()).context("give a database and a result")?;
    let store = Arc::new(durable_store(&path).await?);

    let answer = result.clone();
    let orchestrations = OrchestrationRegistry::builder()
        .register("child", move |_: OrchestrationContext, _: String| std::future::ready(Ok(answer.clone())))
        .register("parent", |context: OrchestrationContext, input: String| async move {
            context.schedule_sub_orchestration("child", input).await
        })
        .build();
    // Dispatchers that meet on SQLite's lock back off for 200 ms, so there is one, and none for activities.
    let options = RuntimeOptions {
        dispatcher_min_poll_interval: POLL,
        orchestration_concurrency: 1,
        worker_concurrency: 0,
        ..RuntimeOptions::default()
    };
    let activities = ActivityRegistry::builder().build();
    let runtime = Runtime::start_with_options(store.clone(), activities, orchestrations, options).await;

    let (client, mut numbers) = (Client::new(store), 0_u64..);
    for line in std::io::stdin().lines() {
        let trips = line?.parse()?;
        for number in numbers.by_ref().take(trips) {
            let instance = format!("parent-{number}");
            client.start_orchestration(&instance, "parent", "").await?;
            ensure!(output_of(&client, &instance).await? == result, "{instance} gave another result");
        }
        println!("{trips}");
    }
    runtime.shutdown(Some(0)).await;
    Ok(())
}
