//! The `events!` macro, which turns the table of events into the `Event` type and its accessors.
//!
//! One entry of the table reads:
//!
//! ```text
//! VariantName "kind" about(field) { name: Type [marks], ... }
//! ```
//!
//! - `about` names the field with the task that the event affects. An event that affects no task has none.
//! - A field that holds users' text is marked with its [`TextField`](crate::TextField), as in `[Title]`, or
//!   `[Result in result]` for a text inside a struct. `erase` removes the marked texts, and a field that may
//!   hold a text does not compile without a mark.

/// Compiles only for a field that is marked, or whose type holds no text.
macro_rules! require_mark {
    ($type:ty) => {
        const _: () = <$type as HasNoText>::PROOF;
    };
    ($type:ty, $($mark:ident)+) => {};
}

macro_rules! events {
    ($(
        $(#[$doc:meta])* $name:ident $kind:literal $(about($about:ident))? {
            $($(#[$meta:meta])* $field:ident: $type:ty $([$($mark:ident $(in $inner:ident)?),+])?,)*
        }
    )*) => {
        /// Something that happened. `task` is the one affected, and `docs/events.md` describes each field.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(tag = "kind")]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "fields are named as in the commands that cause them")]
        pub enum Event {
            $($(#[$doc])* #[serde(rename = $kind)] #[non_exhaustive] $name { $($(#[$meta])* $field: $type,)* },)*
        }

        $($(require_mark!($type $(, $($mark)+)?);)*)*

        impl Event {
            /// Every kind that this version writes.
            pub const KINDS: &[&str] = &[$($kind),*];

            /// The event's `kind` in JSON.
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $kind,)*
                }
            }

            /// The task affected: for a delegation or a handoff the child, and for a delivery the parent.
            pub fn task(&self) -> Option<&TaskId> {
                match self {
                    $(Self::$name { $($about,)? .. } => None$(.or($about.into()))?,)*
                }
            }

            /// The users' text in one of the event's fields.
            #[doc(hidden)]
            pub fn text(&self, field: TextField) -> Option<&Text> {
                match (self, field) {
                    $($($($((Self::$name { $field, .. }, TextField::$mark) => $field$(.$inner)?.text(),)+)?)*)*
                    _ => None,
                }
            }

            /// Takes the text out of one of the event's fields. Returns whether there was one.
            pub(crate) fn blank(&mut self, field: TextField) -> bool {
                match (self, field) {
                    $($($($((Self::$name { $field, .. }, TextField::$mark) => $field$(.$inner)?.blank(),)+)?)*)*
                    _ => false,
                }
            }
        }
    };
}
