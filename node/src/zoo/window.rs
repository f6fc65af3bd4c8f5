//! `batonlog/zoo`: each call is one of [`Window`]'s.

use std::path::PathBuf;
use std::sync::OnceLock;

use batonlog::protocol::port::{Call, CallError, CallResult};
use batonlog::{Ledger, Refusal, Spent, Usd};
use batonlog_zoo::{Window, WindowError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure;

/// Reads a call's fields, which must be these, into variables. A text may have any length.
macro_rules! fields {
    ($call:ident => $($name:ident: $type:ty),*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields { $($name: $type),* }
        let Fields { $($name),* } = $call.read_unlimited()?;
    };
}

pub fn run(opened: &OnceLock<Window>, op: &str, ledger: &Ledger, call: &Call) -> CallResult {
    let Some(window) = opened.get() else {
        fields!(call => storage: PathBuf);
        let window = Window::new(storage, ledger.clone()).map_err(failure::of_store)?;
        opened.get_or_init(|| window);
        return Ok(Value::Null);
    };
    match op {
        "recover" => to_json(window.recover()),
        "start" => to_json(window.start(call.read_unlimited()?)),
        "delegate" => {
            let handed = window.delegate(call.read_unlimited()?);
            to_json(handed.map(
                |it| json!({"task": it.task, "run": it.run, "severed": it.severed, "context": it.context}),
            ))
        }
        "complete" => {
            fields!(call => task: String, result: Option<String>);
            to_json(window.complete(&task, result.as_deref()))
        }
        "await_approval" => {
            fields!(call => task: String, reason: Option<String>);
            to_json(window.await_approval(&task, reason.as_deref()))
        }
        "spent" => {
            fields!(call => task: String, usd: Option<Usd>, tokens_in: Option<f64>, tokens_out: Option<f64>);
            // Some providers estimate fractions of a token.
            let count = |tokens: Option<f64>| tokens.unwrap_or_default().round() as u64;
            let mut total = Spent::default();
            (total.usd, total.tokens_in, total.tokens_out) =
                (usd.unwrap_or_default(), count(tokens_in), count(tokens_out));
            to_json(window.spent(&task, total))
        }
        "delete" => {
            fields!(call => task: String, all: Option<bool>);
            to_json(window.delete(&task, all == Some(true)).map(|deleted| json!({"deleted": deleted})))
        }
        "take" => to_json(window.take(&task(call)?)),
        "stop" => to_json(window.stop(&task(call)?)),
        "abandon" => to_json(window.abandon(&task(call)?).map(|severed| json!({"severed": severed}))),
        "leave" => to_json(window.leave()),
        "written" => Ok(json!(window.written())),
        _ => Err(Refusal::bad_request(format!("a window has no `{op}`"), "Use its methods.").into()),
    }
}

fn task(call: &Call) -> Result<String, CallError> {
    fields!(call => task: String);
    Ok(task)
}

fn to_json(done: Result<impl Serialize, WindowError>) -> CallResult {
    done.map(|reply| json!(reply)).map_err(failure::of_window)
}
