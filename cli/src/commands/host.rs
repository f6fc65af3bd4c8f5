use std::io::{ErrorKind, stdin, stdout};

use batonlog::Ledger;
use waitpid_any::WaitHandle;

use crate::failure::{Failure, is_closed_pipe};
use crate::globals::Globals;
use crate::ui::Output;

/// Be a host: read a JSON request from each line of input, and write a reply to each
///
/// The host makes the ledger if there is none, replies only once a commit is durable, and leaves at `leave` or at the
/// end of input.
///
/// For example: echo '{"op": "start", "task": "P"}' | batonlog host --ledger DIR
#[derive(clap::Args)]
pub struct Args {
    /// This host's name, for people
    #[arg(long, default_value = "host")]
    name: String,

    /// Also end when this process does, and count any end without `leave` as a death
    #[arg(long, value_name = "PID", value_parser = clap::value_parser!(i32).range(1..))]
    watch_pid: Option<i32>,
}

pub fn run(args: Args, globals: &Globals, _: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("host")?;
    let program = args.watch_pid.map(|pid| {
        WaitHandle::open(pid)
            .map_err(|error| Failure::problem(format!("cannot watch process {pid}: {error}")))
    });
    let program = program.transpose()?;
    let ledger = Ledger::options().name(args.name).open(globals.place()?)?;
    if let Some(program) = program {
        die_with(program, ledger.clone())?;
    }
    let served = ledger.serve(stdin(), stdout(), output_has_reader);
    if args.watch_pid.is_some() {
        ledger.die();
    }
    ledger.close()?;
    served.map_err(|error| match is_closed_pipe(&error) {
        true => Failure::output(error),
        false => Failure::problem(format!("cannot read a request or write a reply: {error}")),
    })
}

/// Starts a thread that exits this process when `program` ends. The main thread cannot notice that, because it may be
/// reading a pipe that the program's own children hold open.
fn die_with(mut program: WaitHandle, ledger: Ledger) -> Result<(), Failure> {
    let watch = move || {
        while program.wait().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {}
        ledger.die();
        std::process::exit(0)
    };
    let watching = std::thread::Builder::new().name("batonlog-watch-pid".into()).spawn(watch);
    watching.map(drop).map_err(|error| Failure::problem(format!("cannot start a thread: {error}")))
}

#[cfg(unix)]
fn output_has_reader() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdout = stdout();
    let mut output = [PollFd::new(&stdout, PollFlags::HUP)];
    poll(&mut output, Some(&Timespec::default())).is_err()
        || !output[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
}

/// Outside Unix, only a write would show that the reader has gone. `--watch-pid` detects that without a write.
#[cfg(not(unix))]
fn output_has_reader() -> bool {
    true
}
