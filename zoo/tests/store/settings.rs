//! The shape of a settings export, in and out.

use std::collections::BTreeMap;

use batonlog_zoo::{Current, Error, Selection, Settings};
use serde_json::{Value, json};

const SECRET: &str = "sk-planted";

fn read(text: impl ToString) -> Result<Settings, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.to_string()).unwrap();
    Settings::read(&file)
}

fn export(fields: Value) -> Value {
    let mut profiles = json!({
        "currentApiConfigName": "work",
        "apiConfigs": {"home": {"id": "p1", "apiKey": SECRET}, "work": {"id": "p2", "apiKey": SECRET}},
        "modeApiConfigs": {"code": "p2"},
    });
    profiles.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"providerProfiles": profiles, "globalSettings": {"openRouterImageApiKey": SECRET}})
}

#[test]
fn the_marker_beats_a_name_and_an_unknown_name_falls_back() {
    for (fields, current, warnings) in [
        (json!({}), Current::Named("work".into()), 0),
        (json!({"currentApiConfigCleared": false}), Current::Named("work".into()), 0),
        (json!({"currentApiConfigCleared": true}), Current::Cleared, 0),
        (json!({"currentApiConfigCleared": true, "currentApiConfigName": null}), Current::Cleared, 0),
        (json!({"currentApiConfigName": "gone"}), Current::Named("home".into()), 1),
        (json!({"modeApiConfigs": {"code": "p2", "ask": "gone"}}), Current::Named("work".into()), 1),
    ] {
        let (selection, said) = read(export(fields)).unwrap().selection();
        let modes = BTreeMap::from([("code".into(), "work".into())]);
        assert_eq!((selection, said.len()), (Selection::new(current, modes), warnings));
    }
}

#[test]
fn a_selection_is_put_in_and_all_else_stays() {
    let with = |fields, current, modes: &[(&str, &str)]| {
        let modes = modes.iter().map(|&(mode, name)| (mode.into(), name.into())).collect();
        let (text, warnings) = read(export(fields)).unwrap().with(&Selection::new(current, modes));
        (serde_json::from_str::<Value>(&text).unwrap(), warnings.len())
    };
    assert_eq!(with(json!({}), Current::Unchosen, &[]), (export(json!({})), 0));
    assert_eq!(with(json!({}), Current::Named("gone".into()), &[("code", "gone")]), (export(json!({})), 2));
    assert_eq!(
        with(json!({"currentApiConfigName": "gone"}), Current::Cleared, &[]),
        (export(json!({"currentApiConfigName": "home", "currentApiConfigCleared": true})), 0)
    );
    assert_eq!(
        with(json!({"currentApiConfigCleared": true}), Current::Named("home".into()), &[("ask", "home")]),
        (export(json!({"currentApiConfigName": "home", "modeApiConfigs": {"code": "p2", "ask": "p1"}})), 0)
    );
}

#[test]
fn nothing_but_the_export_shows_a_secret() {
    let whole = export(json!({})).to_string();
    let wrong = ["apiConfigs", "modeApiConfigs", "currentApiConfigCleared"]
        .map(|key| export(json!({key: SECRET})).to_string());
    for text in wrong.iter().map(String::as_str).chain([&whole[..whole.len() - 3], SECRET, "\"sk-planted\""])
    {
        let error = read(text).unwrap_err();
        assert!(!format!("{error} {error:?}").contains(SECRET), "{error}");
    }
    let settings =
        read(export(json!({"currentApiConfigName": SECRET, "modeApiConfigs": {"code": SECRET}}))).unwrap();
    assert!(!format!("{settings:?} {:?}", settings.selection()).contains(SECRET));
}
