//! The manual's tables must not drift from the code.

use std::collections::{BTreeMap, BTreeSet};

use batonlog_core::{Code, Command, Event};

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("../docs/{name}")).unwrap()
}

/// The words in backticks in each cell, for each row of the tables whose heading starts so.
fn rows<'a>(page: &'a str, heading: &str) -> Vec<Vec<Vec<&'a str>>> {
    let words = |cell: &'a str| cell.split('`').skip(1).step_by(2).collect();
    let tables = page.split("\n\n").filter(|table| table.starts_with(heading));
    tables
        .flat_map(|table| table.lines().skip(2))
        .map(|row| row.split('|').skip(1).map(words).collect())
        .collect()
}

#[test]
fn it_lists_every_event_with_its_fields() {
    let (page, events) = (page("events.md"), crate::format::events());
    let listed: BTreeMap<_, BTreeSet<_>> =
        rows(&page, "| Kind |").iter().map(|row| (row[0][0], row[1].iter().copied().collect())).collect();
    assert_eq!(listed.keys().collect::<BTreeSet<_>>(), Event::KINDS.iter().collect());
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for event in &events {
        let fields = event.as_object().unwrap().keys().map(String::as_str).filter(|field| *field != "kind");
        found.entry(event["kind"].as_str().unwrap()).or_default().extend(fields);
    }
    listed.iter().for_each(|(kind, fields)| assert_eq!(fields, &found[kind], "{kind}"));
}

#[test]
fn it_lists_every_command_and_refusal() {
    let page = page("rules.md");
    let listed =
        |heading| rows(&page, heading).into_iter().flat_map(|row| row[0].clone()).collect::<BTreeSet<_>>();
    assert_eq!(listed("| `op` | Fields | Who |"), Command::OPS.iter().copied().collect());
    assert_eq!(listed("| `code` |"), Code::ALL.iter().map(|code| code.as_str()).collect());
}
