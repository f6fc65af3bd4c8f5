//! Finds the stores of Zoo Code, Roo Code and Kilo Code in the places that editors use.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::extension::{ELSEWHERE, IN_EDITORS};
use crate::{Store, disk, json};

/// The data folders of desktop editors, relative to the configuration folder.
const EDITORS: [&str; 6] = ["Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf"];
/// The data folders of editor servers, relative to the home folder.
const SERVERS: [&str; 7] = [
    ".vscode-server/data",
    ".vscode-server-insiders/data",
    ".vscodium-server/data",
    ".cursor-server/data",
    ".windsurf-server/data",
    ".local/share/code-server",
    "AppData/Local/code-server/Data",
];

/// Finds every store of the user whose home folder is `home`, without duplicates. Writes nothing.
///
/// `config` is where editors keep their data: `$XDG_CONFIG_HOME` or `~/.config` on Linux,
/// `~/Library/Application Support` on macOS, `%APPDATA%` on Windows.
pub fn discover(home: &Path, config: &Path) -> Vec<Store> {
    discover_with_data(home, config, None)
}

/// Like [`discover`], for a user who has set `$XDG_DATA_HOME`, which moves code-server's stores to `data`.
pub fn discover_with_data(home: &Path, config: &Path, data: Option<&Path>) -> Vec<Store> {
    let editors = EDITORS.iter().map(|editor| config.join(editor));
    let servers =
        SERVERS.iter().map(|server| home.join(server)).chain(data.map(|data| data.join("code-server")));
    let mut stores: Vec<Store> = editors.chain(servers).flat_map(|data| stores_of_editor(&data)).collect();
    stores.extend(ELSEWHERE.iter().map(|(host, _)| Store::below(&home.join(host))));

    let mut seen = HashSet::new();
    stores.retain(|store| {
        (store.tasks.is_dir() || store.lists_tasks())
            && seen.insert(fs::canonicalize(&store.tasks).unwrap_or_else(|_| store.tasks.clone()))
    });
    stores
}

fn stores_of_editor(data: &Path) -> Vec<Store> {
    let profiles = fs::read_dir(data.join("User/profiles")).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = profiles.map(|profile| profile.path()).collect();
    folders.sort();
    folders.extend([data.join("User"), data.join("Machine")]);
    let settings: Vec<String> = folders
        .iter()
        .filter_map(|folder| disk::read_file(&folder.join("settings.json")).ok()?)
        .map(|bytes| json::decode(&bytes).into_owned())
        .collect();

    let mut stores = Vec::new();
    for (extension, _) in IN_EDITORS {
        let mut usual = Store::below(&data.join("User").join("globalStorage").join(extension));
        let moved = settings.iter().filter_map(|settings| custom_tasks(settings, extension));
        let moved: Vec<Store> = moved.map(|tasks| Store { tasks, ..usual.clone() }).collect();
        if !moved.is_empty() && !usual.tasks.is_dir() {
            // The editor's state describes the moved store, not a second one.
            usual.global_state = None;
        }
        stores.extend(moved);
        stores.push(usual);
    }
    stores
}

/// The folder that the editor's settings move an extension's tasks to, if any. The settings may have comments.
fn custom_tasks(settings: &str, extension: &str) -> Option<PathBuf> {
    let (_publisher, name) = extension.split_once('.')?;
    let jsonc_parser::JsonValue::Object(settings) =
        jsonc_parser::parse_to_value(settings, &Default::default()).ok()??
    else {
        return None;
    };
    let tasks = Path::new(&**settings.get_string(&format!("{name}.customStoragePath"))?).join("tasks");
    (tasks.is_absolute() && tasks.is_dir()).then_some(tasks)
}
