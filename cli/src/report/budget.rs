//! The page's size. Whatever grows with the ledger must find room here.

use serde::Serialize;

/// As it goes into the page. With no `<` in it, it cannot end its element or open a comment.
pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the page's maps have words for keys").replace('<', "\\u003c")
}

/// With the comma that follows it.
pub fn bytes(value: &impl Serialize) -> usize {
    json(value).len() + 1
}

/// A number of bytes that are still free.
pub struct ByteBudget(usize);

impl ByteBudget {
    /// All the data. The rest of 10 MB is for the scripts and the few fields of a fixed number.
    pub fn of_page() -> Self {
        Self(9_700_000)
    }

    /// Says whether there was room.
    pub fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).inspect(|left| self.0 = *left).is_some()
    }

    /// Lends at most so many bytes, and takes back those that are not used.
    pub fn share<T>(&mut self, bytes: usize, fill: impl FnOnce(&mut Self) -> T) -> T {
        let lent = bytes.min(self.0);
        let mut share = Self(lent);
        let filled = fill(&mut share);
        self.0 -= lent - share.0;
        filled
    }

    /// The first items, as many as fit in so many bytes. No more are made.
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
