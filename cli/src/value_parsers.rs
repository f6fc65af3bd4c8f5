//! Value parsers for flags that take one of the protocol's words, so that clap handles help, completions and typos.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};

pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|value| word(*value)))
        .try_map(move |typed| all.iter().copied().find(|value| word(*value) == typed).ok_or("unknown word"))
}

/// Wraps a parser with a function that suggests what to type in place of a refused word.
#[derive(Clone)]
pub struct WithSuggestion<P>(pub P, pub fn(&str) -> Option<String>);

impl<P: TypedValueParser> TypedValueParser for WithSuggestion<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        typed: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        self.0.parse_ref(command, arg, typed).map_err(|mut error| {
            if let Some(word) = typed.to_str().and_then(self.1) {
                error.remove(ContextKind::SuggestedValue);
                error.insert(
                    ContextKind::Suggested,
                    ContextValue::StyledStrs(vec![format!("use '{word}'").into()]),
                );
            }
            error
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}
