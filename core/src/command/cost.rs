//! What one model response cost, as `step` takes it and as `charge` has it.

use super::Charge;
use super::bounded::Bounded;
use super::field::Field;
use crate::{Event, Name, Refusal, Spent, TaskId, Usd};

crate::query_fields! {
    /// One charge of a [`Step`](super::Step), with the fields of [`Charge`].
    Cost {
        /// Dollars. Tokens with no dollars count as unpriced.
        usd: just f64,
        /// Tokens sent to the model, including those read from the provider's cache.
        tokens_in: just u64,
        /// Tokens that the model wrote.
        tokens_out: just u64,
        /// How many of `tokens_in` were read from the provider's cache.
        tokens_cached: just u64,
        /// The model that was paid for.
        model: into Name,
        /// Counts the charge as unpriced whatever else it gives, as for a response that was cut off.
        unpriced: just bool,
    }
}

impl Cost {
    pub(crate) fn of_totals(import: &super::Import) -> Self {
        let super::Import { usd, tokens_in, tokens_out, unpriced, .. } = *import;
        Self { usd, tokens_in, tokens_out, unpriced, ..Self::default() }
    }

    pub(crate) fn spent(&self) -> Spent {
        let has_tokens =
            [self.tokens_in, self.tokens_out, self.tokens_cached].iter().any(|count| *count > Some(0));
        Spent {
            usd: self.usd.and_then(Usd::new).unwrap_or_default(),
            tokens_in: self.tokens_in.unwrap_or(0),
            tokens_out: self.tokens_out.unwrap_or(0),
            unpriced: (self.unpriced == Some(true) || has_tokens && self.usd.is_none()).into(),
        }
    }

    /// The event that charges a task with this cost, unless it is nothing.
    pub(crate) fn event(&self, task: &TaskId) -> Option<Event> {
        let (spent, tokens_cached) = (self.spent(), self.tokens_cached.unwrap_or(0));
        (spent != Spent::default() || tokens_cached != 0).then(|| Event::Charged {
            task: task.clone(),
            spent,
            tokens_cached,
            model: self.model.clone(),
        })
    }
}

impl From<&Charge> for Cost {
    fn from(charge: &Charge) -> Self {
        let Charge { task: _, usd, tokens_in, tokens_out, tokens_cached, model, unpriced, key: _ } =
            charge.clone();
        Self { usd, tokens_in, tokens_out, tokens_cached, model, unpriced }
    }
}

impl Bounded for Cost {
    fn check_field(&self, _field: Field) -> Result<(), Refusal> {
        self.usd.check("charges.usd").and_then(|()| self.model.check("charges.model"))
    }
}
