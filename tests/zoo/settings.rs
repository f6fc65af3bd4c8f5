//! `zoo settings`: an intent goes through a handoff, a mirror, a reopening, an export and an import.

use serde_json::{Value, json};

use crate::support::folders::contents;
use crate::zoo::Scene;
use crate::zoo_fixture::write;

const SECRET: &str = "sk-planted-8f3a";

fn settings() -> Value {
    let profile =
        |id| json!({"id": id, "apiProvider": "anthropic", "apiKey": SECRET, "openAiBaseUrl": SECRET});
    json!({
        "providerProfiles": {
            "currentApiConfigName": "work",
            "apiConfigs": {"home": profile("p1"), "work": profile("p2")},
            "modeApiConfigs": {"code": "p1"},
        },
        "globalSettings": {"openRouterImageApiKey": SECRET},
    })
}

#[test]
fn each_intent_survives_the_round_trip_and_only_names_reach_a_ledger() {
    for (start, intent, current, written) in [
        (None, json!("preserve"), Some("work"), "work"),
        (Some("clear"), json!("preserve"), None, "work"),
        (None, json!({"set": "home"}), Some("home"), "home"),
        (Some("clear"), json!({"set": "home"}), Some("home"), "home"),
        (None, json!("clear"), None, "work"),
    ] {
        let mut scene = Scene::empty();
        let mut file = settings();
        if start.is_some() {
            file["providerProfiles"]["currentApiConfigCleared"] = true.into();
        }
        write(&scene.path("in.json"), format!("{file:#}"));
        let mut said =
            scene.transcript(&["zoo settings import in.json", "zoo settings import in.json --json"]);

        let catalog = &file["providerProfiles"]["apiConfigs"];
        for request in [
            json!({"op": "start", "task": "P", "catalog": catalog}),
            json!({"op": "prepare", "parent": "P", "child": "C", "before": {}, "profile": intent, "catalog": catalog}),
            json!({"op": "commit", "child": "C"}),
            json!({"op": "mirrored", "task": "C", "state": "synchronized"}),
            json!({"op": "configure", "modes": {"ask": "work"}}),
        ] {
            said += &scene.send("first", request).to_string();
        }
        scene.kill("first");
        assert_eq!(scene.send("second", json!({"op": "task", "task": "C"}))["intent"], intent);
        scene.close("second");

        let exported = scene.text("zoo settings export in.json");
        let mut expected = settings();
        let profiles = &mut expected["providerProfiles"];
        (profiles["currentApiConfigName"], profiles["modeApiConfigs"]["ask"]) = (written.into(), "p2".into());
        if current.is_none() {
            profiles["currentApiConfigCleared"] = true.into();
        }
        assert_eq!(serde_json::from_str::<Value>(&exported).unwrap(), expected, "{intent}");

        write(&scene.path("out.json"), exported);
        said += &scene.text("zoo settings import out.json --ledger other");
        for ledger in ["ledger", "other"] {
            let profiles = scene.json(&format!("profiles --ledger {ledger}"));
            assert_eq!(
                json!([profiles["current"], profiles["cleared"], profiles["modes"]]),
                json!([current, current.is_none(), {"ask": "work", "code": "home"}]),
                "{intent} in {ledger}"
            );
            let files = contents(&scene.path(ledger)).into_values().flatten();
            said.extend(files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        }
        assert!(!said.contains(SECRET));
    }
}

#[test]
fn a_file_as_people_save_it_comes_back_as_sound_json() {
    let scene = Scene::empty();
    let mut file = settings();
    file["globalSettings"]["customInstructions"] = "café \u{9b}2J\ttab".into();
    let text = format!("{file:#}").replace("  ", "\t").replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        write(&scene.path("in.json"), bytes);
        scene.text("zoo settings import in.json");
        let exported = scene.text("zoo settings export in.json");
        assert_eq!(serde_json::from_str::<Value>(&exported).unwrap(), file);
        assert!(!exported.contains('\u{9b}'));
    }
}

#[test]
fn what_does_not_fit_is_said_and_an_export_writes_nothing() {
    let mut scene = Scene::empty();
    let file =
        json!({"providerProfiles": {"apiConfigs": {"home": {"id": "p1"}}, "modeApiConfigs": {"ask": "p9"}}});
    write(&scene.path("in.json"), file.to_string());
    write(&scene.path("cut.json"), &settings().to_string()[..120]);
    let mut transcript = scene.transcript(&["zoo settings export in.json", "zoo settings import cut.json"]);
    assert!(!scene.path("ledger").exists());

    transcript += &scene.transcript(&["zoo settings import in.json"]);
    scene.send("window", json!({"op": "configure", "current": {"set": "gone"}}));
    scene.close("window");
    let before = contents(&scene.path("ledger"));
    transcript += &scene.transcript(&["zoo settings export in.json", "zoo settings export in.json --at 1"]);
    assert_eq!(contents(&scene.path("ledger")), before);
    insta::assert_snapshot!(transcript);
}

#[test]
fn an_export_to_a_file_is_private_and_may_replace_its_input_but_never_the_ledger() {
    use std::os::unix::fs::PermissionsExt;
    let mut scene = Scene::empty();
    write(&scene.path("in.json"), settings().to_string());
    scene.send("window", json!({"op": "configure", "current": {"set": "home"}}));
    scene.close("window");
    let mut expected = settings();
    expected["providerProfiles"]["currentApiConfigName"] = "home".into();
    for name in ["new.json", "in.json"] {
        assert!(!scene.text(&format!("zoo settings export in.json -o {name}")).contains(SECRET));
        assert_eq!(std::fs::read_to_string(scene.path(name)).unwrap(), expected.to_string());
        assert_eq!(scene.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(scene.run("zoo settings export in.json -o ledger/journal").status.code(), Some(2));
}
