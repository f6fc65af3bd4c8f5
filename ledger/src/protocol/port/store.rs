//! The calls that use the host's store, whose functions this thread waits for.

use crate::command::Delegate;
use crate::{Delegation, HandedOff, HostStore, Observed, TaskId, TaskRecord};
use batonlog_core::json::from_fields;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Call;
use super::failure::Answer;
use super::host::Host;
use super::questions::GONE;

struct Functions<'a>(&'a Host, &'a Call);

impl Functions<'_> {
    fn run(&self, name: &str, input: Value) -> Result<Value, String> {
        match self.0.ask(self.1.id, name, input) {
            // Unwinding leaves a handoff that has lost its store in doubt, where an error would judge it unreadable.
            Err(error) if error == GONE => std::panic::resume_unwind(Box::new(error)),
            answer => answer,
        }
    }
}

impl HostStore for Functions<'_> {
    type Error = String;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        match self.run("read", json!(task)) {
            Ok(Value::Object(record)) => {
                from_fields("read", record).map_or(Observed::Unreadable, Observed::Record)
            }
            Ok(word) if word == "missing" => Observed::Missing,
            _ => Observed::Unreadable,
        }
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), String> {
        self.run("write_delegation", json!(delegation)).map(drop)
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), String> {
        self.run("discard_child", json!({"parent": parent, "child": child})).map(drop)
    }
}

pub fn hand_off(host: &Host, call: &Call) -> Answer {
    let (delegate, store): (Delegate, _) = (call.read()?, Functions(host, call));
    Ok(match call.fields()?.get("catalog") {
        Some(Value::Object(catalog)) => handed_off(host.ledger.hand_off_with(&store, delegate, catalog)?),
        _ => handed_off(host.ledger.hand_off(&store, delegate)?),
    })
}

fn handed_off(done: HandedOff<impl serde::Serialize>) -> Value {
    let HandedOff { task, run, severed, context, source, intent, execution, verdict, replayed, .. } = done;
    let execution = execution
        .map(|it| json!({"mode": it.mode, "profile": it.profile, "configuration": it.configuration}));
    json!({
        "task": task, "run": run, "severed": severed, "context": context, "source": source, "intent": intent,
        "execution": execution, "verdict": verdict, "replayed": replayed,
    })
}

pub fn recover(host: &Host, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Recover {
        #[serde(default)]
        dry_run: bool,
    }
    let (Recover { dry_run }, store) = (call.read()?, Functions(host, call));
    Ok(json!(if dry_run { host.ledger.recover_dry_run(&store) } else { host.ledger.recover(&store) }?))
}

/// The binding keeps what the work returns or throws.
pub fn serialized(host: &Host, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Serialized {
        parent: TaskId,
    }
    let Serialized { parent } = call.read()?;
    let _ = host.ledger.serialized(parent, || Functions(host, call).run("work", Value::Null));
    Ok(Value::Null)
}
