//! Erases texts where they lie, in the journal or in its second copy.

use std::io;
use std::ops::Range;

use super::disk::DiskFile;
use crate::log::record::ERASED_MARK;

/// Erases each of these ranges, which hold a record's texts and its mark. It is safe to repeat after a crash at any point.
///
/// The marks are durable before any text changes, so a half-zeroed text is never taken for damage. Everything is
/// written even if it reads as erased already, since a page that reads back may never have reached the disk.
pub(super) fn zero(file: &mut dyn DiskFile, texts: &[Range<u64>]) -> io::Result<()> {
    let mark_of = |texts: &Range<u64>| texts.end - ERASED_MARK.len() as u64;
    if texts.is_empty() {
        return Ok(());
    }
    texts.iter().try_for_each(|texts| file.write_at(mark_of(texts), &ERASED_MARK))?;
    file.sync()?;
    texts
        .iter()
        .try_for_each(|texts| file.write_zeros(texts.start, (mark_of(texts) - texts.start) as usize))?;
    file.sync()
}
