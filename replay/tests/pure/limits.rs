//! Tests the limits on a request: the largest value passes, and the next is refused by name.

use batonlog_core::command::Charge;
use batonlog_core::{Code, Command, Refusal};
use serde_json::{Map, Value, json};

fn check(op: &str, field: &str, value: Value) -> Result<(), Refusal> {
    let needed = match op {
        "complete" | "charge" | "suspend" | "cancel" => json!({"task": "P"}),
        "ask" | "answer" => json!({"task": "P", "question": "q"}),
        "step" => json!({"task": "P", "name": "s"}),
        "prepare" => json!({"parent": "P", "before": {}}),
        "commit_failed" => json!({"child": "C"}),
        "reconcile" => json!({"child": "C", "observed": "missing"}),
        _ => json!({}),
    };
    let mut fields: Map<_, _> = serde_json::from_value(needed).unwrap();
    fields.insert(field.into(), value);
    Command::from_fields(op, fields)?.check()
}

fn text(bytes: usize) -> String {
    "x".repeat(bytes)
}

#[test]
fn a_field_passes_at_its_limit_and_not_beyond() {
    type Make = fn(usize) -> Value;
    let limits: &[(&str, &str, usize, Make)] = &[
        ("start", "task", 256, |n| json!(text(n))),
        ("start", "key", 256, |n| json!(text(n))),
        ("start", "profile", 256, |n| json!({"set": text(n)})),
        ("start", "title", 65_536, |n| json!(text(n))),
        ("start", "data", 65_536, |n| json!(text(n - 2))),
        ("start", "data", 100, |n| (0..n).fold(json!("]}\"[{\\"), |inner, _| json!([inner]))),
        ("start", "data", 100, |n| {
            (1..n).fold(json!({}), |inner, _| json!({"a": [], "b": "]]\"", "c": inner}))
        }),
        ("complete", "result", 1_048_576, |n| json!(text(n))),
        ("commit_failed", "error", 65_536, |n| json!(text(n))),
        ("configure", "modes", 256, |n| json!({text(n): "p"})),
        ("configure", "modes", 256, |n| json!({"m": text(n)})),
        ("configure", "modes", 10_000, |n| (0..n).map(|mode| (mode.to_string(), Value::Null)).collect()),
        ("prepare", "before", 65_536, |n| json!({"action": text(n)})),
        ("reconcile", "observed", 65_536, |n| json!({"children": [text(n)]})),
        ("reconcile", "observed_child", 65_536, |n| json!({"parent": text(n)})),
        ("ask", "question", 256, |n| json!(text(n))),
        ("ask", "text", 65_536, |n| json!(text(n))),
        ("ask", "data", 65_536, |n| json!(text(n - 2))),
        ("answer", "by", 256, |n| json!(text(n))),
        ("answer", "value", 4_194_304, |n| json!(text(n - 2))),
        ("step", "name", 256, |n| json!(text(n))),
        ("step", "value", 4_194_304, |n| json!(text(n - 2))),
        ("step", "value", 100, |n| (0..n).fold(json!(0), |inner, _| json!([inner]))),
        ("step", "charges", 100, |n| json!(vec![json!({"usd": 1}); n])),
        ("suspend", "questions", 1_000, |n| json!(vec!["q"; n])),
        ("suspend", "questions", 256, |n| json!([text(n)])),
        ("cancel", "reason", 65_536, |n| json!(text(n))),
        ("claim", "wait_ms", 315_360_000_000, |n| json!(n)),
        ("charge", "usd", 1_000_000_000_000, |n| json!(n)),
    ];
    for &(op, field, limit, make) in limits {
        assert_eq!(check(op, field, make(limit)), Ok(()), "{op} {field}");
        let refusal = check(op, field, make(limit + 1)).unwrap_err();
        assert_eq!(refusal.code, Code::BadRequest);
        assert!(refusal.message.starts_with(&format!("`{field}` ")), "{refusal}");
    }
    assert_eq!(batonlog_core::limits::LINE_BYTES_MAX, 8_388_608);
    assert!(Command::from(Charge::new("P").usd(f64::NAN)).check().is_err());
}

#[test]
fn a_message_never_quotes_much_or_a_configuration() {
    assert_eq!(check("complete", "outcome", json!(text(9_000))).unwrap_err().message.len(), 600);
    let refusal = check("start", "catalog", json!(["sk-secret"])).unwrap_err();
    assert!(refusal.message.contains("`catalog`") && !refusal.message.contains("secret"), "{refusal}");
}
