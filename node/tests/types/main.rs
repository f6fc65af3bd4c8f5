//! Derives `lib/protocol.ts` from the Rust types, and fails if the file differs in anything but comments.
//!
//! `UPDATE_TYPES=1 cargo test -p batonlog-node` rewrites it. The package's own tests then check that real
//! replies have these types.

mod source;
mod typescript;

use std::path::Path;

use batonlog::{Command, Ledger, protocol};
use serde_json::json;
use syn::parse_quote;

use crate::source::{Field, Op, Source};

/// Types that no op reaches, and that the package's other calls use.
const ROOTS: &[&str] =
    &["Refusal", "Host", "Wake", "TaskRecord", "Delegation", "HandedOff", "Mirroring", "ImportNote"];

/// The protocol reads queries with no struct of their own, so they are listed here and checked against it.
fn queries(source: &Source) -> Vec<Op> {
    let query = |name: &str, doc: &str, fields: syn::FieldsNamed, reply: &str| {
        let mut fields = Field::all(&fields);
        fields.extend(Field::all(&parse_quote!({
            /// Answers as of this commit.
            at: Option<Position>
        })));
        Op { name: name.into(), doc: doc.into(), fields, reply: reply.into() }
    };
    let with = |op: Op, name| Op { fields: [source.fields(name), op.fields].concat(), ..op };
    let hello = "{ protocol: number; format: number; name: string; host: string }";
    vec![
        query("hello", "This host's name and id, and the ledger's versions.", parse_quote!({}), hello),
        query("task", "All that is known of a task.", parse_quote!({ task: TaskId }), "TaskInfo"),
        query(
            "tasks",
            "Ids in order of creation.",
            parse_quote!({ status: Option<Status> }),
            "{ tasks: string[] }",
        ),
        query("why", "What a task waits on, and the way on.", parse_quote!({ task: TaskId }), "Why"),
        query("handoff", "All that is known of a handoff.", parse_quote!({ child: TaskId }), "HandoffInfo"),
        query(
            "handoffs",
            "Child ids in order of preparation.",
            parse_quote!({ state: Option<HandoffState> }),
            "{ handoffs: string[] }",
        ),
        with(query("resolve", "What `delegate` would choose.", parse_quote!({}), "Choice"), "Resolve"),
        query("profiles", "The shared settings.", parse_quote!({}), "Settings"),
        Op {
            fields: source.fields("EventFilter"),
            ..query(
                "events",
                "Events in the order of the log.",
                parse_quote!({}),
                "{ events: Logged[]; next: number }",
            )
        },
        query(
            "recovery",
            "What is in doubt, idle or unheard. It settles nothing.",
            parse_quote!({}),
            "Recovery",
        ),
        with(query("find", "A page of the tasks that pass some filters.", parse_quote!({}), "Found"), "Find"),
        with(
            query("spend", "What was spent, dearest first.", parse_quote!({}), "{ rows: SpendRow[] }"),
            "Spend",
        ),
        query("hosts", "The live hosts that have joined.", parse_quote!({}), "{ hosts: HostInfo[] }"),
        with(
            query("stuck", "All that is stuck, worst first.", parse_quote!({}), "{ problems: Problem[] }"),
            "Stuck",
        ),
    ]
}

#[test]
fn every_op_is_listed_with_the_fields_that_it_takes() {
    let (source, ledger) = (Source::read(), Ledger::in_memory());
    let queries = queries(&source);
    assert_eq!(Vec::from_iter(source.commands.iter().map(|op| op.name.as_str())), Command::OPS);
    assert_eq!(Vec::from_iter(queries.iter().map(|op| op.name.as_str())), protocol::QUERIES);
    for op in source.commands.iter().chain(&queries) {
        let reply = protocol::answer(&ledger, json!({"op": op.name, "?": 1}));
        let (_, expected) = reply["message"].as_str().unwrap().split_once("unknown field `?`").unwrap();
        let taken = expected.split('`').skip(1).step_by(2).filter(|name| *name != "at");
        let listed = op.fields.iter().map(|field| field.name.as_str()).filter(|name| *name != "at");
        assert_eq!(Vec::from_iter(listed), Vec::from_iter(taken), "the fields of `{}`", op.name);
    }
}

#[test]
fn the_typescript_types_are_the_rust_ones() {
    let source = Source::read();
    let derived = typescript::module(&source, &queries(&source), ROOTS);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("lib/protocol.ts");
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(&path, &derived).unwrap();
    }
    let code = |text: &str| -> Vec<String> {
        text.lines()
            .filter(|line| !line.trim().starts_with("/**"))
            .map(String::from)
            .chain(["".into()])
            .collect()
    };
    for (derived, kept) in code(&derived).iter().zip(code(&std::fs::read_to_string(&path).unwrap())) {
        assert_eq!(
            *derived, kept,
            "the types have drifted: run `UPDATE_TYPES=1 cargo test -p batonlog-node`"
        );
    }
}
