//! Puts back a prompt or usage that the extension has overwritten in a record.

use crate::item::{Item, JsonString, Usage};
use crate::json::Object;

/// The values that one task's record has lost.
#[derive(Clone, Debug)]
pub(super) struct Refill {
    pub title: Option<JsonString>,
    pub usage: Option<Usage>,
    pub in_index: bool,
}

impl Refill {
    /// Fills the gaps that the record still has, so a value that was written since the plan stays.
    pub(super) fn applied_to(&self, text: &str) -> Option<String> {
        let (item, mut record) = (Item::parse(text).ok()?, Object::parse(text).ok()?);
        if let Some(title) = self.title.as_ref().filter(|_| item.lacks_title()) {
            record.set("task", title.json());
        }
        if let Some(usage) = self.usage.filter(|_| item.usage.is_zero()) {
            record.set("totalCost", usage.usd.to_string());
            let counts = [
                ("tokensIn", Some(usage.tokens_in)),
                ("tokensOut", Some(usage.tokens_out)),
                ("cacheWrites", usage.cache_writes),
                ("cacheReads", usage.cache_reads),
            ];
            for (key, count) in counts {
                count.into_iter().for_each(|count| record.set(key, count.to_string()));
            }
        }
        record.is_changed().then(|| record.render())
    }
}
