//! The Rust side of `commands.mjs`. For each line of input, which is a count, it times that many trips of
//! delegate, complete and ack, and prints each command's microseconds as a JSON list.

use std::error::Error;
use std::time::Instant;

use batonlog::command::{Ack, Complete, Delegate, Start};
use batonlog::{Command, Ledger};

fn main() -> Result<(), Box<dyn Error>> {
    let ledger = Ledger::open(std::env::args().nth(1).ok_or("name a folder")?)?;
    for line in std::io::stdin().lines() {
        let (parent, mut times) = (ledger.send(Start::new())?.reply.task, Vec::new());
        for n in 1..=line?.parse()? {
            let child = format!("{parent}/{n}");
            let trip: [Command; 3] = [
                Delegate::new(&parent).child(&child).title("Run the tests").mode("code").into(),
                Complete::new(&child).result("All tests pass").into(),
                Ack::new(&parent, n).into(),
            ];
            for command in trip {
                let began = Instant::now();
                ledger.send(command)?;
                times.push(began.elapsed().as_secs_f64() * 1e6);
            }
        }
        ledger.send(Complete::new(&parent))?;
        println!("{times:?}");
    }
    Ok(())
}
