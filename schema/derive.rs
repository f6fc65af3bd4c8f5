//! Derives `protocol.json` from the Rust types, and fails if the file differs. `schema/update` rewrites it.

#![expect(dead_code, reason = "the structs here only describe JSON")]

use std::collections::BTreeSet;
use std::path::Path;

use batonlog::*;
use batonlog_core::schema::Shape;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

/// The protocol reads most queries, and writes some answers, with no struct. These are checked against it.
macro_rules! queries {
    ($(#[doc = $doc:literal] $op:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* } -> $reply:ty;)*) => {
        vec![$({
            #[doc = $doc]
            #[derive(JsonSchema)]
            struct Request {
                $($(#[$meta])* $field: $type,)*
                /// Answers as of this commit.
                at: Option<Position>,
            }
            Shape::of::<Request, $reply>(stringify!($op))
        }),*]
    };
}

fn queries() -> Vec<Shape> {
    queries! {
        /// This host's name and id, and the ledger's versions.
        hello {} -> Greeting;
        /// All that is known of a task.
        task { task: TaskId } -> TaskInfo;
        /// Ids in order of creation.
        tasks { status: Option<Status> } -> TaskIds;
        /// What a task waits on, and the way on.
        why { task: TaskId } -> Why;
        /// All that is known of a handoff.
        handoff { child: TaskId } -> HandoffInfo;
        /// Child ids in order of preparation.
        handoffs { state: Option<HandoffState> } -> HandoffIds;
        /// What `delegate` would choose.
        resolve { #[serde(flatten)] fields: Resolve } -> Choice;
        /// The shared settings.
        profiles {} -> Settings;
        /// Events in the order of the log.
        events { #[serde(flatten)] fields: EventFilter } -> EventPage;
        /// What is in doubt, idle or unheard. It settles nothing.
        recovery {} -> Recovery;
        /// A page of the tasks that match.
        find { #[serde(flatten)] fields: Find } -> Found;
        /// What was spent, in groups, dearest first.
        spend { #[serde(flatten)] fields: Spend } -> SpendRows;
        /// The live hosts.
        hosts {} -> Hosts;
        /// What needs someone's attention.
        stuck { #[serde(flatten)] fields: Stuck } -> Problems;
        /// A page of a task's steps, in order.
        steps { #[serde(flatten)] fields: Steps } -> StepPage;
    }
}

/// A host, and the ledger's versions.
#[derive(JsonSchema)]
struct Greeting {
    protocol: u32,
    format: u32,
    name: Name,
    host: HostId,
}

/// Tasks, in order of creation.
#[derive(JsonSchema)]
struct TaskIds {
    tasks: Vec<TaskId>,
}

/// The children of handoffs, in order of preparation.
#[derive(JsonSchema)]
struct HandoffIds {
    handoffs: Vec<TaskId>,
}

/// Spending, dearest first.
#[derive(JsonSchema)]
struct SpendRows {
    rows: Vec<SpendRow>,
}

/// The live hosts that have joined.
#[derive(JsonSchema)]
struct Hosts {
    hosts: Vec<HostInfo>,
}

/// What needs attention, by kind and then oldest first.
#[derive(JsonSchema)]
struct Problems {
    problems: Vec<Problem>,
}

/// A profile's configuration, of whatever type the host gave.
#[derive(JsonSchema)]
#[schemars(inline, title = "Configuration")]
struct Configuration(Value);

/// A request may leave out what a reply gives as null, so each way has definitions of its own.
fn schema() -> Value {
    let generator = |settings: SchemaSettings, path: &'static str| {
        settings.with(|settings| settings.definitions_path = path.into()).into_generator()
    };
    let mut requests = generator(SchemaSettings::draft2020_12().for_deserialize(), "/given");
    let mut replies = generator(SchemaSettings::draft2020_12().for_serialize(), "/$defs");
    let mut ops = |shapes: Vec<Shape>| -> Vec<Value> {
        let op = |Shape { op, request, reply }| json!({"op": op, "request": request(&mut requests), "reply": reply(&mut replies)});
        shapes.into_iter().map(op).collect()
    };
    let (commands, queries) = (ops(Command::shapes()), ops(queries()));
    // What only the bindings' other calls use.
    replies.subschema_for::<(Refusal, Host, Wake, Event, Mirroring, Delegation, HandedOff<Configuration>)>();
    replies.subschema_for::<(ParentRecord, Observation, WakeOn)>();
    requests.subschema_for::<TaskRecord>();
    json!({"commands": commands, "queries": queries, "$defs": replies.definitions(), "given": requests.definitions()})
}

fn names(object: &Value) -> BTreeSet<&str> {
    object.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
}

#[test]
fn every_query_is_listed_with_the_fields_that_it_takes_and_gives() {
    let (schema, ledger) = (schema(), Ledger::in_memory());
    assert_eq!(Vec::from_iter(queries().iter().map(|shape| shape.op)), protocol::QUERIES);
    for query in schema["queries"].as_array().unwrap() {
        let (op, request) = (&query["op"], &query["request"]);
        let refusal = protocol::answer(&ledger, json!({"op": op, "?": 1}));
        let (_, expected) = refusal["message"].as_str().unwrap().split_once("unknown field `?`").unwrap();
        let taken: BTreeSet<_> = expected.split('`').skip(1).step_by(2).chain(["at"]).collect();
        assert_eq!(names(&request["properties"]), taken, "the fields of {op}");
        if request.get("required").is_none() {
            let reply = schema.pointer(&query["reply"]["$ref"].as_str().unwrap()[1..]).unwrap();
            let listed = &names(&reply["properties"]) | &["ok", "position"].into();
            assert_eq!(listed, names(&protocol::answer(&ledger, json!({"op": op}))), "the answer to {op}");
        }
    }
}

#[test]
fn the_schema_is_that_of_the_rust_types() {
    let (path, derived) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../schema/protocol.json"), schema());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, format!("{derived:#}\n")).unwrap();
    }
    let kept: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert!(kept == derived, "schema/protocol.json is stale: run schema/update");
}
