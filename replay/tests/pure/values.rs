//! The small types, and the builders that Rust hosts use.

use std::collections::BTreeMap;

use batonlog_core::command::{Configure, Start};
use batonlog_core::json::mend_surrogates;
use batonlog_core::{
    Catalog, ChildRecord, Data, Digest, Evidence, HostId, Intent, Observed, ParentRecord, Reply, TaskId,
    Time, Usd, stored,
};
use serde_json::{Value, from_value, json};

use crate::ledger::{Keeping, Ledger, through_bincode, through_json};

#[test]
fn only_lone_surrogates_are_replaced() {
    for (json, mended) in [
        (r#""\ud83d\ude00""#, r#""\ud83d\ude00""#),
        (r#""cut \ud83d""#, r#""cut \ufffd""#),
        (r#""\ude00\ud83d\ud83d\ude00""#, r#""\ufffd\ufffd\ud83d\ude00""#),
        (r#""\\ud83d é\é""#, r#""\\ud83d é\é""#),
        (r#""\n\ud83d\u0041""#, r#""\n\ufffd\u0041""#),
        (r#""pair \ud83d\ude00\ud83d""#, r#""pair \ud83d\ude00\ufffd""#),
    ] {
        assert_eq!(mend_surrogates(json), mended);
    }
}

#[test]
fn amounts_keep_their_decimal_value() {
    for (dollars, kept) in [
        (0.1, "0.1"),
        (-0.0, "0"),
        (0.087_283_039_999_999_99, "0.08728304"),
        (12_345.67, "12345.67"),
        (4e-13, "0"),
        (5e-13, "0.000000000001"),
    ] {
        let usd = Usd::new(dollars).unwrap();
        assert_eq!((usd.to_string(), through_json(&usd)), (kept.into(), usd));
    }
    assert_eq!([-1.0, f64::NAN, 2e12].map(Usd::new), [None; 3]);
}

#[test]
fn a_time_is_rfc_3339_and_held_to_the_years_that_it_can_write() {
    let time: Time = from_value(json!("2026-03-04T06:06:07.000008+01:00")).unwrap();
    assert_eq!(
        (time.micros(), format!("{time:?}")),
        (1_772_600_767_000_008, "2026-03-04T05:06:07.000008Z".into())
    );
    assert_eq!(Time::from_micros(-1).micros(), 0);
    assert_eq!(Time::from_micros(i64::MAX).to_string(), "9999-12-31T23:59:59.999999Z");
}

#[test]
fn ids_are_hex_of_an_exact_length() {
    let hex = "000102030405060708090a0b0c0d0eff";
    let id: HostId = hex.parse().unwrap();
    assert_eq!((id.as_bytes()[10], id.as_bytes()[15], format!("{id:?}")), (10, 255, hex.into()));
    for wrong in [&hex[1..], &format!("{hex}0"), &hex.replace('f', "g")] {
        assert_eq!(wrong.parse::<HostId>(), Err("expected 32 hex digits".into()));
    }
    assert!(from_value::<TaskId>(json!(7)).unwrap_err().to_string().ends_with("expected a string"));
}

#[test]
fn data_is_kept_as_sorted_json() {
    let data = Data::from(json!({"b": [1.5], "a": {"d": null, "c": "é"}}));
    assert_eq!(data.as_json(), r#"{"a":{"c":"é","d":null},"b":[1.5]}"#);
    assert_eq!(through_bincode(&data), data);
    assert!(stored::decode::<Data>(b"\x01{").is_err());

    let mut ledger = Ledger::new(Keeping::InMemory);
    ledger.accept(Start::new().task("P").data(Value::Null));
    assert_eq!(ledger.state.task_info(&"P".into()).unwrap().data, None);
}

#[test]
fn a_context_knows_its_configuration_by_digest() {
    let configuration = json!({"model": "m", "key": "secret"});
    let catalog = Catalog::new([("big", &configuration)]).unwrap();
    let start = Start::new().profile(Intent::set("big")).catalog(&catalog);
    let Reply::Started(root) = Ledger::new(Keeping::InMemory).accept(start) else { panic!() };
    assert_eq!(root.context.config, Some(blake3::hash(br#"{"key":"secret","model":"m"}"#).into()));
    assert!(root.context.was_given(&configuration) && !root.context.was_given(&json!({})));
    assert_eq!(Catalog::new([("odd", BTreeMap::from([((1, 2), 3)]))]), Err("odd".into()));
}

#[test]
fn builders_make_what_json_does() {
    let record = ParentRecord::with_status("delegated").awaiting("C").children(["B", "C"]).action("t1");
    let same = json!({"status": "delegated", "awaiting": "C", "children": ["B", "C"], "action": "t1"});
    assert_eq!(Observed::from(record), from_value(same).unwrap());
    assert_eq!(ChildRecord::new(Some("P".into())), from_value(json!({"parent": "P"})).unwrap());
    assert_eq!(
        Configure::new().map_mode("code", "fast").forget_mode("ask"),
        from_value(json!({"modes": {"code": "fast", "ask": null}})).unwrap()
    );
}

#[test]
fn evidence_lists_the_last_children_and_digests_the_rest() {
    let evidence = |children: &str| Evidence::from(&ParentRecord::default().children(children.chars()));
    assert_eq!(evidence("abcdefghijklmnop").earlier, None);
    let long = evidence("xyabcdefghijklmnop");
    let earlier = long.earlier.unwrap();
    assert_eq!(long.children.concat(), "abcdefghijklmnop");
    assert_eq!((earlier.count, earlier.digest), (2, Digest::from(blake3::hash(br#"["x","y"]"#))));
}

#[test]
fn a_request_is_read_as_hosts_really_write_it() {
    use batonlog_core::Command;
    let read = |op, json| Command::from_fields(op, batonlog_core::Fields::parse(json).unwrap());
    for (op, written, meant) in [
        (
            "start",
            r#"{"task": "first", "t\u0061sk": "last", "title": null, "unknown": null}"#,
            r#"{"task": "last"}"#,
        ),
        (
            "charge",
            r#"{"task": "P", "tokens_in": 1200.0, "tokens_out": 2e1}"#,
            r#"{"task": "P", "tokens_in": 1200, "tokens_out": 20}"#,
        ),
        (
            "start",
            r#"{"data": [100000000000000000000, 18446744073709551615, "18446744073709551617", 0.12345678901234567890123]}"#,
            r#"{"data": [1e20, 18446744073709551615, "18446744073709551617", 0.12345678901234568]}"#,
        ),
        ("charge", r#"{"task": "P", "tokens_in": -0.0}"#, r#"{"task": "P", "tokens_in": 0}"#),
        (
            "start",
            r#"{"title": "cut \ud83d", "data": ["\ud83d"]}"#,
            r#"{"title": "cut \ufffd", "data": ["\ufffd"]}"#,
        ),
    ] {
        assert_eq!(read(op, written).unwrap(), read(op, meant).unwrap(), "{op} {written}");
    }
    let Ok(Command::Start(start)) = read("start", r#"{"data": 1.0, "idle_ms": 5.0}"#) else { panic!() };
    assert_eq!((start.data.unwrap().as_json(), start.idle_ms), ("1.0", Some(5)));
    for (op, written, named) in [
        ("ack", r#"{"task": "P", "through": null}"#, "missing field `through`"),
        ("reconcile", r#"{"child": "C", "observed": null}"#, "`reconcile`: missing field `observed`"),
        ("charge", r#"{"task": "P", "tokens_in": 1.5}"#, "field `tokens_in`"),
        ("start", r#"{"data": {"id": 18446744073709551617}}"#, "field `data`: an integer of over 64 bits"),
        ("answer", r#"{"value": -9223372036854775809}"#, "field `value`: an integer of over 64 bits"),
        ("start", r#"{"title": 7.0}"#, "field `title`"),
        ("start", r#"{"titel": "x"}"#, "unknown field `titel`"),
        ("tasks", "{}", "unknown op"),
    ] {
        let message = read(op, written).unwrap_err().message;
        assert!(message.contains(named) && !message.contains("line"), "{message}");
    }
}
