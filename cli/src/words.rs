//! Flags that take one of the protocol's words, so that help, completions and typos are clap's to handle.

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|value| word(*value)))
        .try_map(move |typed| all.iter().copied().find(|value| word(*value) == typed).ok_or("unknown word"))
}
