//! A ledger of each format version opens whole. The fixtures are never written again.

use std::path::Path;

use batonlog::command::Start;
use batonlog::{Event, EventFilter, FORMAT, Head, History, Ledger};

use crate::support::folders;

/// The head of each format's fixture.
const HEADS: [(u64, &str); FORMAT as usize] = [
    (33, "55c3a7fa1a2dd54e1e27f9691b97aa0f3edf2eebd262ffb8c68a61d7fae74c0a"),
    (54, "9aea8d8e45be4bbef9e5b9c6c607d6048064eb23177f702c7281a7387d4974f9"),
    (77, "1452057f1d9a095993ceb8b9d14c3ffb81e0b10090d0dc77aa75f1f6785c85c9"),
];

#[test]
fn every_format_opens_whole() {
    for (format, (position, hash)) in (1..).zip(HEADS) {
        let fixture =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/fixtures/format-{format}"));
        let head = Head { position, hash: hash.parse().unwrap() };
        let folder = tempfile::tempdir().unwrap();
        folders::copy(&fixture, folder.path());

        let ledger = Ledger::open(folder.path()).unwrap();
        assert_eq!(ledger.head(), Ok(head));
        let events = ledger.events(EventFilter::new()).unwrap();
        if format == FORMAT {
            // Only its export shows the remnants that it begins with.
            let absent: Vec<_> = Event::KINDS
                .iter()
                .filter(|kind| {
                    **kind != "remnant" && events.iter().all(|logged| logged.event.kind() != **kind)
                })
                .collect();
            assert!(absent.is_empty(), "the newest fixture lacks {absent:?}");
        }
        assert_eq!(ledger.task("P").unwrap().inbox[0].result.as_deref(), Some("Done: \"é\" 😀"));
        assert!(ledger.send(Start::new().task("P").title("The parent").key("first")).unwrap().replayed);
        assert_eq!(ledger.send(Start::new()).unwrap().position, position + 1);

        // An export carries the same commits by their JSON names, so it pins what each stored byte means.
        assert_eq!(History::open(fixture.with_extension("jsonl")).unwrap().verify().unwrap().head, head);
    }
}
