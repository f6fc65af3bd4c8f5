//! libpq's password file: lines of `host:port:database:user:password`.

use std::path::{Path, PathBuf};

use super::address::Parameters;

/// The folder of a user's certificates.
pub(super) fn settings_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(Path::new(&std::env::var_os("APPDATA")?).join("postgresql"));
    }
    Some(std::env::home_dir()?.join(".postgresql"))
}

pub(super) fn usual() -> Option<PathBuf> {
    if cfg!(windows) {
        Some(settings_folder()?.join("pgpass.conf"))
    } else {
        Some(std::env::home_dir()?.join(".pgpass"))
    }
}

/// The password for the first of the servers.
pub(super) fn look_up(file: &Path, parameters: &Parameters) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        tracing::warn!(file = %file.display(), "the password file is ignored, since others may read it");
        return None;
    }
    let get = |name| parameters.get(name).map(String::as_str);
    let first = |name| get(name)?.split(',').next().filter(|value| !value.is_empty());
    let host = first("host").filter(|host| !host.starts_with('/')).unwrap_or("localhost");
    let user = get("user").unwrap_or_default();
    let wanted = [host, first("port").unwrap_or("5432"), get("dbname").unwrap_or(user), user];
    std::fs::read_to_string(file).ok()?.lines().map(fields).find_map(|fields| {
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(wanted.len()).filter(|_| matches)
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}
