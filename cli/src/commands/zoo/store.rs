//! How a store is found, and how it is named on the command line and in the commands that are printed.

use std::path::{Path, PathBuf};

use batonlog_zoo::{Extension, History, Store};

use crate::failure::Failure;
use crate::shell::quoted;
use crate::ui::progress;

#[derive(clap::Args)]
pub struct ExtensionArg {
    /// The extension that uses the store [default: what its folder's name or its records say]
    #[arg(long, value_name = "NAME")]
    extension: Option<Name>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Zoo,
    Roo,
    Kilo,
}

impl ExtensionArg {
    pub fn apply(&self, store: Store) -> Store {
        match self.extension {
            Some(Name::Zoo) => store.with_extension(Extension::Zoo),
            Some(Name::Roo) => store.with_extension(Extension::Roo),
            Some(Name::Kilo) => store.with_extension(Extension::Kilo),
            None => store,
        }
    }

    /// The store's path and this flag, for a command that must see the store as this one does.
    pub fn arguments(&self, store: &Path) -> String {
        let name = self.extension.as_ref().and_then(clap::ValueEnum::to_possible_value);
        argument(store) + &name.map(|name| format!(" --extension {}", name.get_name())).unwrap_or_default()
    }
}

/// Every store in the usual places.
pub fn discover() -> Vec<Store> {
    let data = named("XDG_DATA_HOME");
    let found = std::env::home_dir()
        .map(|home| batonlog_zoo::discover_with_data(&home, &editors_folder(&home), data.as_deref()));
    found.unwrap_or_default()
}

/// Every store in the usual places, for a `command` that was given none.
pub fn usual(command: &str) -> Result<Vec<Store>, Failure> {
    Some(discover()).filter(|stores| !stores.is_empty()).ok_or_else(|| {
        Failure::problem("no history of Zoo Code, Roo Code or Kilo Code is in the usual places")
            .hint(format!("Name its `tasks` folder: `batonlog zoo {command} STORE`."))
    })
}

fn named(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Where VS Code and its relatives keep their data.
fn editors_folder(home: &Path) -> PathBuf {
    match std::env::consts::OS {
        "macos" => home.join("Library/Application Support"),
        "windows" => named("APPDATA").unwrap_or_else(|| home.join("AppData/Roaming")),
        _ => named("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")),
    }
}

pub fn read(store: &Store) -> Result<History, Failure> {
    Ok(progress::during("Reading the store", || store.read())?)
}

/// A store's path as one word of a command, which cannot be taken for a flag.
pub fn argument(store: &Path) -> String {
    let path = store.to_string_lossy();
    quoted(&if path.starts_with('-') { format!("./{path}") } else { path.into() })
}
