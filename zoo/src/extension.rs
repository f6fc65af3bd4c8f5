//! The extensions that share these files, and the names of their storage folders.

use std::fmt;
use std::path::Path;

use serde::Serialize;

/// The extension that a store belongs to. A problem can need a different fix in each extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extension {
    /// Zoo Code, which trusts each task's own file. Its start-up releases a parent whose child is done or gone.
    Zoo,
    /// Roo Code. `_index.json` wins over the files, and start-up releases nothing.
    Roo,
    /// Kilo Code, which listed its tasks in the editor's state until it moved to a database in April 2026.
    Kilo,
}

/// The extensions' folders in an editor's `globalStorage`. An extension's key in the editor's database differs from its
/// folder's name only in letter case.
pub(crate) const IN_EDITORS: [(&str, Extension); 5] = [
    ("zoocodeorganization.zoo-code", Extension::Zoo),
    ("zoocodeorganization.zoo-code-nightly", Extension::Zoo),
    ("rooveterinaryinc.roo-cline", Extension::Roo),
    ("rooveterinaryinc.roo-code-nightly", Extension::Roo),
    ("kilocode.kilo-code", Extension::Kilo),
];

/// The storage folders of hosts other than editors, relative to the home folder. The command-line clients of Zoo Code
/// and Roo Code share the first.
pub(crate) const ELSEWHERE: [(&str, Option<Extension>); 3] = [
    (".vscode-mock/global-storage", None),
    (".zoo-code/globalStorage/wecode-ai.zoo-code", Some(Extension::Zoo)),
    (".kilocode/cli/global", Some(Extension::Kilo)),
];

pub(crate) const KILO_HAS_MOVED: &str =
    "Kilo Code left these files for a database in April 2026, so only its older history is read.";

/// Whether this is Cline's storage folder, by its publisher or by the file in which Cline lists its tasks.
pub(crate) fn is_clines(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with("saoudrizwan.") || folder.join("state/taskHistory.json").is_file()
}

impl Extension {
    /// The extension whose storage folder this is, if its name tells.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let name = folder.file_name()?;
        let in_editor = IN_EDITORS.into_iter().find(|(id, _)| name.eq_ignore_ascii_case(id));
        let elsewhere = || ELSEWHERE.into_iter().find(|(path, _)| folder.ends_with(path))?.1;
        in_editor.map(|(_, extension)| extension).or_else(elsewhere)
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Zoo => "Zoo Code",
            Self::Roo => "Roo Code",
            Self::Kilo => "Kilo Code",
        })
    }
}
