//! A host process that stops at a chosen moment of its work, to be killed there.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use batonlog::command::{Delegate, Start};
use batonlog::{Delegation, HostStore, Intent, Ledger, Observed, TaskId, TaskRecord};

use crate::ExampleResult;
use crate::store::JsonStore;

pub const BEFORE_ITS_WRITE: &str = "before its write";
pub const AFTER_ITS_WRITE: &str = "after its write";
pub const WHILE_IT_WAITS: &str = "while it waits";
pub const WHILE_IT_WORKS: &str = "while it works";
pub const WHILE_IT_PAYS: &str = "while it pays";

/// Starts this program again as a host, and sends it SIGKILL at that moment.
pub fn start_and_kill(folder: &Path, name: &str, moment: &str, tasks: &[&str]) -> ExampleResult {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--host").arg(folder).args([name, moment]).args(tasks);
    let mut host = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let reached = host.stdout.take().and_then(|output| BufReader::new(output).lines().next());
    host.kill()?;
    host.wait()?;
    reached.map(drop).ok_or_else(|| format!("{name} ended before its time").into())
}

/// Starts the first task, and has each hand off to the next.
pub fn run(folder: &Path, name: &str, moment: &str, tasks: &[String]) -> ExampleResult {
    let ledger = Ledger::options().name(name).open(folder.join("ledger"))?;
    let store = PausingStore { store: JsonStore(folder.join("store")), moment };

    store.store.save(&tasks[0], &TaskRecord::with_status("active"))?;
    ledger.send(Start::new().task(&tasks[0]).mode("orchestrator").profile(Intent::set("large")))?;
    for pair in tasks.windows(2) {
        ledger.hand_off(&store, Delegate::new(&pair[0]).child(&pair[1]).mode("code"))?;
    }
    store.stop_if(WHILE_IT_WORKS);
    if moment == WHILE_IT_PAYS {
        return crate::refund::pay_once(&ledger, folder, &tasks[0], || store.stop_if(WHILE_IT_PAYS));
    }
    crate::approval::ask(&ledger, &tasks[0])?;
    store.stop_if(WHILE_IT_WAITS);
    Ok(())
}

struct PausingStore<'a> {
    store: JsonStore,
    moment: &'a str,
}

impl PausingStore<'_> {
    fn stop_if(&self, moment: &str) {
        if self.moment == moment {
            println!("{moment}");
            // Block until killed. Input ends only if the parent process has gone without killing this one.
            let _ = io::stdin().read_line(&mut String::new());
            std::process::exit(1);
        }
    }
}

impl HostStore for PausingStore<'_> {
    type Error = io::Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        self.store.read(task)
    }

    fn write_delegation(&self, delegation: &Delegation) -> io::Result<()> {
        self.stop_if(BEFORE_ITS_WRITE);
        self.store.write_delegation(delegation)?;
        self.stop_if(AFTER_ITS_WRITE);
        Ok(())
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> io::Result<()> {
        self.store.discard_child(parent, child)
    }
}
