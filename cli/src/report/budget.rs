//! Limits the page's size. Everything that grows with the ledger must take its bytes from a [`ByteBudget`].

use std::io::{self, Write};

use serde::Serialize;

/// Writes a value's JSON for the page. `<` is escaped, so that the JSON cannot end its script element or open a comment.
pub fn write_json(to: impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(to, InScript))?)
}

struct InScript;

impl serde_json::ser::Formatter for InScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, to: &mut W, fragment: &str) -> io::Result<()> {
        let mut parts = fragment.split('<');
        to.write_all(parts.next().unwrap_or_default().as_bytes())?;
        parts.try_for_each(|part| write!(to, "\\u003c{part}"))
    }
}

/// The size of a value's JSON, with the comma that follows it.
pub fn bytes(value: &impl Serialize) -> usize {
    let mut json = Vec::new();
    write_json(&mut json, value).expect("the page's maps have words for keys");
    json.len() + 1
}

/// A number of bytes that are still free.
#[derive(Clone, Copy)]
pub struct ByteBudget(usize);

impl ByteBudget {
    /// The budget for all the page's data. The rest of 10 MB is for the scripts and the few fields that do not grow.
    pub fn of_page() -> Self {
        Self(9_700_000)
    }

    /// Takes `bytes` from the budget. Returns false, and takes nothing, if there are too few left.
    pub fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).inspect(|left| self.0 = *left).is_some()
    }

    /// Returns bytes that were taken.
    pub fn refund(&mut self, bytes: usize) {
        self.0 += bytes;
    }

    pub fn left(self) -> usize {
        self.0
    }

    /// Gives `fill` a budget of at most `bytes` out of this one, and takes back what `fill` does not use.
    pub fn share<T>(&mut self, bytes: usize, fill: impl FnOnce(&mut Self) -> T) -> T {
        let lent = bytes.min(self.0);
        let mut share = Self(lent);
        let filled = fill(&mut share);
        self.0 -= lent - share.0;
        filled
    }

    /// Collects the first items that fit in `bytes_max`, and then stops the iterator.
    pub fn first<T: Serialize, E>(
        &mut self,
        bytes_max: usize,
        items: impl Iterator<Item = Result<T, E>>,
    ) -> Result<Vec<T>, E> {
        self.share(bytes_max, |budget| {
            items.take_while(|item| item.as_ref().map_or(true, |item| budget.take(bytes(item)))).collect()
        })
    }
}
