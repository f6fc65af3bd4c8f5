//! Turns the table of commands into types, builders and their JSON form.

/// A builder's parameter: `into` takes anything that converts, and `just` lets a literal infer its type.
macro_rules! parameter {
    (into $type:ty) => { impl Into<$type> };
    (just $type:ty) => { $type };
}

macro_rules! commands {
    ($(
        $(#[$doc:meta])*
        $name:ident $op:literal -> $reply:ty {
            $($(#[$needed_doc:meta])* $needed:ident: $needed_by:ident $needed_type:ty,)*
        } $(+ optional {
            $($(#[$optional_doc:meta])* $optional:ident: $optional_by:ident $optional_type:ty,)*
        })?
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
            #[serde(deny_unknown_fields)]
            #[non_exhaustive]
            #[must_use = "a command does nothing until it is sent"]
            pub struct $name {
                $($(#[$needed_doc])* pub $needed: $needed_type,)*
                $($($(#[$optional_doc])* pub $optional: Option<$optional_type>,)*)?
                /// Makes a retry harmless: the same key and content gets the first reply again.
                pub key: Option<Name>,
            }

            impl $name {
                #[doc = concat!("A `", $op, "` with every optional field left out.")]
                #[allow(clippy::new_without_default)]
                pub fn new($($needed: parameter!($needed_by $needed_type)),*) -> Self {
                    Self { $($needed: $needed.into(),)* $($($optional: None,)*)? key: None }
                }

                $($(
                    $(#[$optional_doc])*
                    pub fn $optional(mut self, $optional: parameter!($optional_by $optional_type)) -> Self {
                        self.$optional = Some($optional.into());
                        self
                    }
                )*)?

                /// Makes a retry harmless: the same key and content gets the first reply again.
                pub fn key(mut self, key: impl Into<Name>) -> Self {
                    self.key = Some(key.into());
                    self
                }
            }

            impl Operation for $name {
                type Reply = $reply;
            }

            impl From<$name> for Command {
                fn from(command: $name) -> Self {
                    Self::$name(command)
                }
            }
        )*

        /// Any command.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Command {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)*
        }

        impl Command {
            /// Every `op` that names a command.
            pub const OPS: &[&str] = &[$($op),*];

            /// The request and the reply of each.
            #[cfg(feature = "schema")]
            #[doc(hidden)]
            pub fn shapes() -> Vec<crate::schema::Shape> {
                vec![$(crate::schema::Shape::of::<$name, $reply>($op)),*]
            }

            /// Its name in the protocol.
            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => $op,)*
                }
            }

            /// Its key.
            pub fn key(&self) -> Option<&Name> {
                match self {
                    $(Self::$name(command) => command.key.as_ref(),)*
                }
            }

            /// Reads the fields of a request whose `op` is one of [`Self::OPS`].
            #[doc(hidden)]
            pub fn from_fields(op: &str, fields: Map<String, Value>) -> Result<Self, Refusal> {
                let enough = bounded::enough(op, |name| fields.get(name).is_some_and(|value| !value.is_null()));
                let command = match op {
                    $($op => json::from_fields(op, fields).map(Self::$name),)*
                    _ => Err(Refusal::bad_request(format!("unknown op `{op}`"), "docs/rules.md lists the ops.")),
                }?;
                enough.map(|()| command)
            }

            /// The same, quickly. Where this gives none, [`Self::from_fields`] has the last word.
            #[doc(hidden)]
            pub fn from_raw_fields(op: &str, fields: json::RawFields<'_>) -> Option<Self> {
                bounded::enough(op, |name| fields.get(name).is_some_and(|value| value.get() != "null")).ok()?;
                match op {
                    $($op => json::from_raw_fields(fields).map(Self::$name),)*
                    _ => None,
                }
            }

            /// Those that are given, but for the key.
            fn add_fields(&self, content: &mut content::Content<'_>) {
                match self {
                    $(Self::$name(command) => {
                        $(content.add(stringify!($needed), &command.$needed);)*
                        $($(if let Some(value) = &command.$optional {
                            content.add(stringify!($optional), value);
                        })*)?
                    })*
                }
            }

            /// Checks each field against the limit for its type and name.
            #[doc(hidden)]
            pub fn check(&self) -> Result<(), Refusal> {
                match self {
                    $(Self::$name(command) => {
                        $(command.$needed.check(stringify!($needed))?;)*
                        $($(command.$optional.check(stringify!($optional))?;)*)?
                        command.key.check("key")
                    })*
                }
            }
        }
    };
}
