//! The baseline for the disk alone: a write and an `fdatasync` of the bytes that the ledger wrote for each command.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use batonlog::Ledger;

use crate::bench::Bench;
use crate::journal;
use crate::measure::{Sample, Series, alternate};
use crate::workload::{self, COMMANDS_PER_TRIP};

const PAGE_BYTES: usize = 4096;

/// A way to write. Which is the fastest depends on the disk.
#[derive(Clone, Copy)]
enum WriteMode {
    Buffered,
    /// Bypasses the page cache, and writes whole blocks of this size.
    Direct(usize),
}

pub struct BareWriter {
    frames: Vec<Vec<u8>>,
    form: WriteMode,
}

impl BareWriter {
    /// Takes the frames of this many round trips from a real journal, and finds the fastest way to write them.
    pub fn new(bench: &Bench, trips: usize) -> Result<Self> {
        let folder = bench.folder()?;
        let ledger = Ledger::open(&folder)?;
        workload::time_each(&ledger, trips)?;
        ledger.close()?;
        let mut frames = Vec::new();
        journal::walk(&folder, |frame, _| frames.push(frame.to_vec()))?;
        ensure!(frames.len() >= trips * COMMANDS_PER_TRIP, "the journal has too few frames");
        frames.truncate(trips * COMMANDS_PER_TRIP);

        let forms = [WriteMode::Buffered, WriteMode::Direct(512), WriteMode::Direct(PAGE_BYTES)];
        let trial = |form| match write(&bench.folder()?, &frames[..frames.len().min(200)], form) {
            // Not every disk takes direct writes, or such small ones.
            Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::InvalidInput) => {
                Ok(None)
            }
            sample => sample.map(Some),
        };
        let trials = alternate(5, [&|| trial(forms[0]), &|| trial(forms[1]), &|| trial(forms[2])])?;
        let timed = forms.into_iter().zip(trials).filter_map(|(form, samples)| {
            Some((form, Series::medians(&samples.into_iter().collect::<Option<Vec<_>>>()?).median()))
        });
        let (form, _) = timed.min_by(|a, b| a.1.total_cmp(&b.1)).context("the disk takes no writes")?;
        Ok(Self { frames, form })
    }

    pub fn name(&self) -> String {
        match self.form {
            WriteMode::Buffered => "a bare write and `fdatasync`, buffered".into(),
            WriteMode::Direct(block) => {
                format!("a bare write and `fdatasync`, `O_DIRECT` in {block}-byte blocks")
            }
        }
    }

    pub fn sample(&self, bench: &Bench) -> Result<Sample> {
        write(&bench.folder()?, &self.frames, self.form)
    }

    /// Times writes through the page cache, which is how the ledger and SQLite write.
    pub fn buffered(&self, folder: &Path) -> Result<Sample> {
        write(folder, &self.frames, WriteMode::Buffered)
    }
}

fn write(folder: &Path, frames: &[Vec<u8>], form: WriteMode) -> Result<Sample> {
    let (flags, block) = match form {
        WriteMode::Buffered => (0, 1),
        WriteMode::Direct(block) => (libc::O_DIRECT, block),
    };
    let file = File::options().write(true).create_new(true).custom_flags(flags).open(folder.join("bare"))?;
    let length = frames.iter().map(Vec::len).sum::<usize>().next_multiple_of(PAGE_BYTES);
    let mut buffer = vec![0; length + PAGE_BYTES];
    let aligned = buffer.as_ptr().align_offset(PAGE_BYTES);
    let image = &mut buffer[aligned..][..length];

    // With the blocks written beforehand, no sync has metadata to write. One large write could be cached as one
    // large page, which makes each small write to it slower.
    for (number, page) in image.chunks(PAGE_BYTES).enumerate() {
        file.write_all_at(page, (number * PAGE_BYTES) as u64)?;
    }
    file.sync_all()?;

    let mut end = 0;
    Sample::each(frames.iter().collect(), |frame| {
        image[end..][..frame.len()].copy_from_slice(frame);
        let start = end - end % block;
        end += frame.len();
        file.write_all_at(&image[start..end.next_multiple_of(block)], start as u64)?;
        Ok(file.sync_data()?)
    })
}
