//! A host's own thread: it opens the ledger, and hands each call to the library's lane, in order.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, OnceLock};

use crate::Ledger;
use crate::protocol::Lane;
use serde_json::Value;

use super::call::Call;
use super::host::{Extra, Host};
use super::ops;
use super::questions::Questions;
use crate::threads::catch_panic;

pub enum Sent {
    Call(Call),
    /// It comes this way, so that it cannot overtake its call.
    Cancel(i64),
}

pub fn serve(
    sent: &Receiver<Sent>,
    questions: Arc<Questions>,
    opened: &OnceLock<Ledger>,
    beside: Option<Ledger>,
    extra: Extra,
) {
    let Ok(Sent::Call(call)) = sent.recv() else { return };
    let host = match Host::open(&call, beside, questions, ops::run, extra) {
        Ok(host) => host,
        Err(failure) => return call.reply(Err(failure)),
    };
    opened.get_or_init(|| host.ledger.clone());
    call.reply(Ok(serde_json::json!(host.ledger.host())));
    let mut lane = Lane::new(host.runner.clone());
    while let Ok(first) = sent.recv() {
        for sent in [first].into_iter().chain(sent.try_iter()) {
            // The calls that a panic drops on its way answer for themselves.
            let _ = catch_panic(|| match sent {
                Sent::Call(call) => take(&mut lane, &host, call),
                Sent::Cancel(id) => host.runner.cancel(id as u64),
            });
        }
        let _ = catch_panic(|| lane.flush());
    }
}

fn take(lane: &mut Lane<Call>, host: &Host, call: Call) {
    if ops::own(host, &call).is_none() {
        return call.with_op(|op, call| lane.take(op, call));
    }
    lane.flush();
    let fields = matches!(call.op.as_str(), "hand_off" | "serialized").then(|| call.fields());
    match fields.and_then(Result::ok).and_then(|mut fields| fields.remove("parent")) {
        Some(Value::String(parent)) => {
            let host = host.clone();
            lane.step_aside(parent.into(), move || ops::run(&host, call));
        }
        _ if call.op == "recover" => host.apart(call, ops::run),
        _ => ops::run(host, call),
    }
}
