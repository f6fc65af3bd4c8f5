//! libpq's password file: lines of `host:port:database:user:password`, in no particular encoding.

use std::path::{Path, PathBuf};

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

pub(super) fn look_up(file: &Path, [host, port, database, user]: [&str; 4]) -> Option<Vec<u8>> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        tracing::warn!("the password file is ignored, since others may read it");
        return None;
    }
    let text = std::fs::read(file).ok()?;
    let find = |host| {
        let wanted = [host, port, database, user].map(str::as_bytes);
        text.split(|&byte| byte == b'\n').map(fields).find_map(|fields| {
            let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == b"*" || field == wanted);
            fields.into_iter().nth(wanted.len()).filter(|_| matches)
        })
    };
    // To libpq the socket folder that it was built with is `localhost`, and that may be any.
    find(host).or_else(|| host.starts_with('/').then(|| find("localhost"))?)
}

fn fields(line: &[u8]) -> Vec<Vec<u8>> {
    let mut bytes = line.strip_suffix(b"\r").unwrap_or(line).iter().copied();
    let (mut fields, mut field) = (Vec::new(), Vec::new());
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => fields.push(std::mem::take(&mut field)),
            b'\\' => field.push(bytes.next().unwrap_or(byte)),
            _ => field.push(byte),
        }
    }
    fields.push(field);
    fields
}
