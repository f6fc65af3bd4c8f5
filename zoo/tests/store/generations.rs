//! Finding a store, and reading the editor's state without touching it.

use std::fs;
use std::path::Path;

use batonlog_zoo::{Error, Extension, Store, discover};
use rusqlite::Connection;
use serde_json::json;

use crate::zoo_fixture::{Fixture, chain, contents, item, write};

const ROO: &str = "rooveterinaryinc.roo-cline";

/// An editor's open database, in which Roo Code has a dead chain.
fn editor_state(storage: &Path, journal_mode: &str) -> Connection {
    fs::create_dir_all(storage).unwrap();
    let database = Connection::open(storage.join("state.vscdb")).unwrap();
    database.pragma_update(None, "journal_mode", journal_mode).unwrap();
    database
        .execute_batch("CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        .unwrap();
    let state = json!({ "taskHistory": chain(&["P", "C", "G"], "interrupted") }).to_string();
    database.execute("INSERT INTO ItemTable VALUES ('RooVeterinaryInc.roo-cline', ?1)", [state]).unwrap();
    database
}

fn tasks_at(path: impl AsRef<Path>) -> usize {
    Store::open(path).unwrap().read().unwrap().diagnose().tasks
}

#[test]
fn the_editors_database_is_read_and_left_untouched_open_or_closed() {
    for (journal_mode, keep_open) in [("delete", false), ("wal", false), ("wal", true)] {
        let root = tempfile::tempdir().unwrap();
        let storage = root.path().join("odd ?#% name");
        let _editor = Some(editor_state(&storage, journal_mode)).filter(|_| keep_open);
        assert_eq!(storage.join("state.vscdb-wal").exists(), keep_open);
        let before = contents(root.path());
        for path in [storage.clone(), storage.join("state.vscdb"), storage.join(ROO)] {
            assert_eq!(tasks_at(path), 3, "{journal_mode}");
        }
        let repair = Store::open(&storage).unwrap().read().unwrap().plan_repair();
        assert_eq!((repair.edits().len(), repair.skipped().len()), (0, 1));
        assert_eq!(contents(root.path()), before, "{journal_mode}");
    }
}

#[test]
fn a_file_wins_over_the_index_and_the_index_over_the_clients_state() {
    let store = Fixture::new();
    let titled = |id, title| item(id, json!({ "task": title }));
    store.put("a", json!({"task": "file"}));
    store.write("b/ui_messages.json", "[]");
    store.write("c/ui_messages.json", "[]");
    store.index(&[titled("a", "index"), titled("b", "index")]);
    let state = json!({ "taskHistory": (["a", "b", "c", "deleted"].map(|id| titled(id, "state"))) });
    store.write("../global-state.json", state.to_string());
    let titles: Vec<_> = store.plan().commands.iter().map(|task| task.title.clone().unwrap()).collect();
    assert_eq!(titles, ["file", "index", "state"]);
}

#[test]
fn a_store_is_named_by_either_folder_and_nothing_else_is_taken_for_one() {
    let store = Fixture::dead_chain();
    assert_eq!(tasks_at(store.tasks().parent().unwrap()), 3);
    fs::rename(store.tasks(), store.root.path().join("copy")).unwrap();
    assert_eq!(tasks_at(store.root.path().join("copy")), 3);
    assert!(matches!(Store::open(store.root.path().join("store")), Err(Error::NotAStore { .. })));
    assert!(matches!(Store::open(store.tasks()), Err(Error::Io { .. })));

    editor_state(store.root.path(), "delete");
    fs::create_dir_all(store.root.path().join("kilocode.kilo-code/tasks")).unwrap();
    assert!(matches!(Store::open(store.root.path()), Err(Error::SeveralStores { .. })));
}

#[test]
fn discovery_follows_editors_servers_the_client_and_custom_paths() {
    let root = tempfile::tempdir().unwrap();
    let home = root.path();
    let expected = [
        "moved/tasks",
        ".config/VSCodium/User/globalStorage/zoocodeorganization.zoo-code/tasks",
        ".config/Windsurf/User/globalStorage/rooveterinaryinc.roo-code-nightly/tasks",
        ".vscode-server/data/User/globalStorage/kilocode.kilo-code/tasks",
        ".local/share/code-server/User/globalStorage/zoocodeorganization.zoo-code/tasks",
        ".vscode-mock/global-storage/tasks",
        ".kilocode/cli/global/tasks",
    ];
    expected.iter().for_each(|tasks| fs::create_dir_all(home.join(tasks)).unwrap());
    editor_state(&home.join(".config/Code/User/globalStorage"), "delete");
    let settings = format!(
        "\u{feff}{{\n  // mine\n  \"roo-cline.customStoragePath\": {},\n  \"zoo-code.customStoragePath\": \"\",\n}}",
        json!(home.join("moved"))
    );
    write(&home.join(".config/Code/User/settings.json"), &settings);
    write(&home.join(".config/Cursor/User/settings.json"), &settings);

    let stores = discover(home, &home.join(".config"));
    assert_eq!(stores.iter().map(Store::path).collect::<Vec<_>>(), expected.map(|tasks| home.join(tasks)));
    assert_eq!(stores[0].read().unwrap().diagnose().tasks, 3, "the editor's state goes with the moved store");
    use Extension::{Kilo, Roo, Zoo};
    assert_eq!(
        stores.iter().map(|store| store.read().unwrap().diagnose().extension).collect::<Vec<_>>(),
        [Some(Roo), Some(Zoo), Some(Roo), Some(Kilo), Some(Zoo), None, Some(Kilo)]
    );
}
