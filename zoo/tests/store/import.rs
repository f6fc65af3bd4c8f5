//! What each record becomes in an `import` command.

use std::convert::Infallible;

use batonlog_zoo::ImportPlan;
use serde_json::{Value, json};

use crate::zoo_fixture::{Fixture, chain, child, item, pending, waits};

impl Fixture {
    /// The plan for an empty ledger.
    pub fn plan(&self) -> ImportPlan {
        self.history().plan_import(|_| Ok::<_, Infallible>(None::<batonlog::TaskInfo>)).unwrap()
    }
}

fn field(plan: &ImportPlan, name: &str) -> Value {
    plan.commands.iter().map(|command| json!(command)[name].clone()).collect()
}

#[test]
fn parents_come_first_and_siblings_as_the_parent_lists_them() {
    let store = Fixture::with(&chain(&["z", "m", "a"], "interrupted"));
    store.put(
        "m",
        json!({"parentTaskId": "z", "status": "delegated", "awaitingChildId": "a", "childIds": ["b", "a"]}),
    );
    store.put("b", child("m", "active"));
    let plan = store.plan();
    assert_eq!(field(&plan, "task"), json!(["z", "m", "b", "a"]));
    assert_eq!(field(&plan, "awaited"), json!([false, true, false, true]));
    assert_eq!(plan.notes, []);
}

#[test]
fn a_result_goes_to_the_task_that_gave_it() {
    let done = |parent: Option<&str>, by: Option<&str>, summary: Option<&str>, roo: bool| {
        json!({"parentTaskId": parent, "status": "completed", "completedByChildId": by,
               "completionResultSummary": summary, "delegatedToId": by.filter(|_| roo)})
    };
    for roo in [true, false] {
        let store = Fixture::new();
        store.put("P", done(None, Some("C"), Some("from C"), roo));
        store.put("C", done(Some("P"), Some("G"), Some(if roo { "from G" } else { "from C" }), roo));
        store.put("G", done(Some("C"), None, (!roo).then_some("from G"), roo));
        assert_eq!(field(&store.plan(), "result"), json!([null, "from C", "from G"]), "{roo}");
    }
}

#[test]
fn cycles_and_bad_records_are_named_and_the_rest_goes_in() {
    let store = Fixture::new();
    store.put("x", child("y", "active"));
    store.put("y", child("x", "active"));
    store.put("bell\u{7}", json!({}));
    store.put("z", child("bell\u{7}", "active"));
    store.write("cut/history_item.json", "{");
    let plan = store.plan();
    assert_eq!(
        (field(&plan, "task"), field(&plan, "parent")),
        (json!(["x", "y", "z"]), json!([null, "x", null]))
    );
    let notes: Vec<_> = plan.notes.iter().map(|note| (note.task.as_deref().unwrap(), note.problem)).collect();
    assert_eq!(notes, [("cut", true), ("bell\u{7}", true), ("x", true), ("z", false)]);
}

#[test]
fn what_is_over_a_limit_is_cut_or_dropped_and_said() {
    let store = Fixture::new();
    let long = |bytes: usize| "€".repeat(bytes / 3 + 1);
    let fields = json!({"task": long(64 << 10), "status": "completed", "completionResultSummary": long(1 << 20),
                        "mode": "a\nb", "totalCost": 1e300});
    store.put("a", fields);
    let plan = store.plan();
    let command = &plan.commands[0];
    assert_eq!(
        [&command.title, &command.result].map(|text| text.as_ref().unwrap().len()),
        [65_535, 1_048_575]
    );
    batonlog::Ledger::in_memory().send(command.clone()).unwrap();
    assert_eq!(plan.notes.len(), 4);
}

#[test]
fn a_task_was_made_when_its_id_says() {
    let store = Fixture::new();
    store.put("019fb786-503a-76ca-8708-000000000000", json!({}));
    let command = &store.plan().commands[0];
    assert_eq!(command.created.unwrap().micros(), 0x019f_b786_503a * 1000);
    assert_eq!(command.changed.unwrap().micros(), 1_786_000_000_000_000);
}

#[test]
fn a_pending_action_is_kept_in_data_for_as_long_as_it_is_pending() {
    let store = Fixture::with(&[item("P", waits(None, "C"))]);
    let (ledger, mut fields) = (batonlog::Ledger::in_memory(), pending("P", "finish_subtask"));
    let import = |fields: &Value| {
        store.put("C", fields.clone());
        let report = store.history().import(&ledger, |_, _| {}).unwrap();
        (
            report.updated.len(),
            ledger.task("C").unwrap().data.map(|data| data.to_value()["pendingAction"].take()),
        )
    };
    let whole = (0, Some(fields["pendingAction"].clone()));
    assert_eq!([import(&fields), import(&fields)], [whole.clone(), whole]);

    let brief = Some(json!({"kind": "finish_subtask", "actionId": "a1"}));
    fields["pendingAction"]["result"] = "x".repeat(64 << 10).into();
    assert_eq!(import(&fields), (1, brief.clone()));
    fields["pendingAction"]["result"] = (0..99).fold(json!(0), |inner, _| json!([inner]));
    assert_eq!(import(&fields), (0, brief));
    assert_eq!(import(&child("P", "interrupted")), (1, None));
}
