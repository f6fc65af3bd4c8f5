//! How a store is named on the command line, and in the commands that are printed.

use std::path::Path;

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

pub fn read(store: &Store) -> Result<History, Failure> {
    Ok(progress::during("Reading the store", || store.read())?)
}

/// A store's path as one word of a command, which cannot be taken for a flag.
pub fn argument(store: &Path) -> String {
    let path = store.to_string_lossy();
    quoted(&if path.starts_with('-') { format!("./{path}") } else { path.into() })
}
