//! Walks a closed journal with none of the product's checks, for the baselines that need its very bytes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;

const HEADER_BYTES: u64 = 16;
const FRAME_HEADER_BYTES: usize = 24;

/// Visits each frame's bytes, and the records in them. Callers check the number of records against the ledger's.
pub fn walk(folder: &Path, mut visit: impl FnMut(&[u8], &[&[u8]])) -> Result<()> {
    let mut file = BufReader::with_capacity(256 << 10, File::open(folder.join("journal"))?);
    file.seek(SeekFrom::Start(HEADER_BYTES))?;
    let mut frame = Vec::new();
    // Zeros follow the last frame.
    while file.fill_buf()?.first().is_some_and(|byte| *byte != 0) {
        frame.resize(FRAME_HEADER_BYTES, 0);
        file.read_exact(&mut frame)?;
        let payload_bytes = u32::from_le_bytes(frame[4..8].try_into()?) as usize;
        file.by_ref().take(payload_bytes as u64).read_to_end(&mut frame)?;
        visit(&frame, &batonlog_core::stored::decode::<Vec<&[u8]>>(&frame[FRAME_HEADER_BYTES..])?);
    }
    Ok(())
}
