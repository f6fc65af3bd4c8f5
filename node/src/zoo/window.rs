//! `batonlog/zoo`: each call is one of [`Window`]'s.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use batonlog::protocol::port::{Call, CallError, CallResult};
use batonlog::{Ledger, Refusal, Spent, Usd};
use batonlog_zoo::{Profiles, Window, WindowError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure;

/// A window's calls share one thread, so `lib/zoo.ts` does any longer waiting for a record's lock.
const LOCK_TIMEOUT: Duration = Duration::from_millis(60);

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
        opened.get_or_init(|| window.with_lock_timeout(LOCK_TIMEOUT));
        return Ok(Value::Null);
    };
    match op {
        "recover" => to_json(window.recover()),
        "start" => {
            let (start, profiles) = with_profiles(call)?;
            to_json(window.start_with(start, profiles.as_ref()))
        }
        "delegate" => {
            let (delegate, profiles) = with_profiles(call)?;
            to_json(window.delegate_with(delegate, profiles.as_ref()).map(|it| {
                json!({"task": it.task, "run": it.run, "severed": it.severed, "context": it.context, "source": it.source, "intent": it.intent})
            }))
        }
        "switch" => {
            let (switch, profiles) = with_profiles(call)?;
            let lacking =
                || Refusal::bad_request("`switch` has no `profiles`", "Pass the extension's profiles.");
            to_json(window.switch(switch, &profiles.ok_or_else(lacking)?))
        }
        "untaken" => to_json(window.untaken(&task(call)?)),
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

/// Reads a command, and the `profiles` that may come with it.
fn with_profiles<T: DeserializeOwned>(call: &Call) -> Result<(T, Option<Profiles>), Refusal> {
    let mut fields = call.fields_unlimited()?;
    let profiles = fields.take::<Value>("zoo", "profiles")?;
    Ok((fields.read("zoo")?, profiles.as_ref().map(Profiles::from_json).transpose()?))
}

fn task(call: &Call) -> Result<String, CallError> {
    fields!(call => task: String);
    Ok(task)
}

fn to_json(done: Result<impl Serialize, WindowError>) -> CallResult {
    done.map(|reply| json!(reply)).map_err(failure::of_window)
}
