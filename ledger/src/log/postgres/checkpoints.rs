//! Stores a ledger's checkpoints in `batonlog.checkpoint_files`: the same files as in a folder, split into parts.

use std::ops::Range;

use tokio_postgres::error::SqlState;

use super::database::Database;
use super::sql_error::SqlError;
use crate::Result;
use crate::log::traits::OpenedFile;
use crate::log::{CheckpointStore, StoredFile};

const PART_BYTES: u64 = 1 << 20;

impl CheckpointStore for Database {
    fn names(&self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM batonlog.checkpoint_files WHERE ledger = $1 AND part = 0";
        match self.shared.get()?.query(sql, &[&self.log.0]) {
            // No ledger of this database has been upgraded yet.
            Err(SqlError::Refused(SqlState::UNDEFINED_TABLE, _)) => Ok(Vec::new()),
            rows => Ok(rows?.iter().map(|row| row.get(0)).collect()),
        }
    }

    fn open(&self, name: &str) -> Result<Box<dyn StoredFile>> {
        Ok(Box::new((self.clone(), name.to_owned())))
    }

    fn open_all(&self, names: &[String], bytes: u64) -> Result<Vec<OpenedFile>> {
        let sql = "SELECT (SELECT substring(bytes FROM 1 FOR $3) FROM batonlog.checkpoint_files
                WHERE ledger = $1 AND name = wanted AND part = 0)
            FROM unnest($2::text[]) WITH ORDINALITY AS names (wanted, n) ORDER BY n";
        let rows = self.shared.get()?.query(sql, &[&self.log.0, &names, &(bytes as i32)])?;
        let starts = rows.iter().map(|row| row.get::<_, Option<Vec<u8>>>(0).unwrap_or_default());
        names.iter().zip(starts).map(|(name, start)| Ok((self.open(name)?, start))).collect()
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let sql = "INSERT INTO batonlog.checkpoint_files
            SELECT $1, $2, n - 1, bytes FROM unnest($3::bytea[]) WITH ORDINALITY AS parts (bytes, n)";
        let parts: Vec<_> = bytes.chunks(PART_BYTES as usize).collect();
        match self.shared.get()?.query(sql, &[&self.log.0, &name, &parts]) {
            // A duplicate key means that another host has written the same checkpoint.
            Ok(_) | Err(SqlError::Refused(SqlState::UNIQUE_VIOLATION, _)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn remove(&self, name: &str) -> Result<()> {
        let sql = "DELETE FROM batonlog.checkpoint_files WHERE ledger = $1 AND name = $2";
        Ok(self.shared.get()?.query(sql, &[&self.log.0, &name]).map(drop)?)
    }
}

impl StoredFile for (Database, String) {
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let ((Database { shared, log }, name), mut bytes) = (self, Vec::new());
        let sql = "SELECT substring(bytes FROM $4 FOR $5) FROM batonlog.checkpoint_files
            WHERE ledger = $1 AND name = $2 AND part = $3";
        loop {
            let offset = range.start + bytes.len() as u64;
            let (part, start) = ((offset / PART_BYTES) as i32, offset % PART_BYTES);
            let wanted = (PART_BYTES - start).min(range.end - offset) as usize;
            let found =
                shared.get()?.query(sql, &[&log.0, name, &part, &(start as i32 + 1), &(wanted as i32)])?;
            let slice: &[u8] = found.first().map_or(&[], |row| row.get(0));
            bytes.extend(slice);
            if slice.len() < wanted || offset + wanted as u64 == range.end {
                return Ok(bytes);
            }
        }
    }
}
