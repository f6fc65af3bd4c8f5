//! The shapes that most of the vocabulary takes: one word out of a few, a shared string, and a query's fields.

/// Defines an enum whose variants are words of the protocol.
#[doc(hidden)]
#[macro_export]
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word that the protocol uses.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

/// Defines a string type that is cheap to clone.
macro_rules! shared_string {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        #[serde(transparent)]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            /// The string itself.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_str($crate::macros::SharedString).map(Self)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, f)
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                &*self.0 == *other
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl From<&String> for $name {
            fn from(text: &String) -> Self {
                text.as_str().into()
            }
        }

        impl From<&$name> for $name {
            fn from(text: &$name) -> Self {
                text.clone()
            }
        }
    };
}

/// Reads a string with one allocation, where serde's own `Arc<str>` takes two.
pub(crate) struct SharedString;

impl serde::de::Visitor<'_> for SharedString {
    type Value = std::sync::Arc<str>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.into())
    }
}

/// A query's optional fields: a struct that JSON can fill, with `new` and a builder for each field.
///
/// A field is `into Type` if its builder takes anything that converts, `just Type` if not, and `set Type` if it takes
/// several. Fields after `+` get no builder here.
#[doc(hidden)]
#[macro_export]
macro_rules! query_fields {
    (
        $(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $by:ident $type:ty,)* }
        $(+ { $($other:ident: $other_type:ty),* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields)]
        #[must_use]
        pub struct $name {
            $($(#[$field_doc])* $field: $crate::query_fields!(@field $by $type),)*
            $($($other: $other_type,)*)?
        }

        impl $name {
            /// The query with every field left out.
            pub fn new() -> Self {
                Self::default()
            }

            $($(#[$field_doc])* pub fn $field(mut self, $field: $crate::query_fields!(@parameter $by $type)) -> Self {
                self.$field = $crate::query_fields!(@value $by $field);
                self
            })*
        }
    };
    (@field set $type:ty) => { std::collections::BTreeSet<$type> };
    (@field $by:ident $type:ty) => { Option<$type> };
    (@parameter set $type:ty) => { impl IntoIterator<Item = $type> };
    (@parameter into $type:ty) => { impl Into<$type> };
    (@parameter just $type:ty) => { $type };
    (@value set $value:ident) => { $value.into_iter().collect() };
    (@value $by:ident $value:ident) => { Some($value.into()) };
}
