//! The `commands!` macro, which turns the table of commands into types, builders, checks and the dispatch.
//!
//! One entry of the table reads:
//!
//! ```text
//! TypeName op about(field) -> ReplyType { required fields } + optional { optional fields }
//! ```
//!
//! - `op` is the command's name in the protocol, and the name of the method of `Rules` that decides it.
//! - `about` lists the fields that may name the task which the command is about. The first one given counts.
//! - `IGNORES_KEY` after `about` marks a command that is safe to repeat by itself, and must never be replayed.
//! - A field is `name: into Type` if its builder takes anything that converts, and `name: just Type` otherwise.
//! - Marks in square brackets after a type are the methods of [`Field`](super::field::Field).

/// A builder's parameter: `into` takes anything that converts, and `just` lets a literal infer its type.
macro_rules! parameter {
    (into $type:ty) => { impl Into<$type> };
    (just $type:ty) => { $type };
}

macro_rules! commands {
    ($(
        $(#[$doc:meta])*
        $name:ident $op:ident about($($about:ident),*) $($ignores_key:ident)? -> $reply:ty {$(
            $(#[$required_doc:meta])* $required:ident: $required_by:ident $required_type:ty $([$($required_mark:tt)*])?,
        )*} $(+ optional {$(
            $(#[$optional_doc:meta])* $optional:ident: $optional_by:ident $optional_type:ty $([$($optional_mark:tt)*])?,
        )*})?
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
            #[serde(deny_unknown_fields)]
            #[non_exhaustive]
            #[must_use = "a command does nothing until it is sent"]
            pub struct $name {
                $($(#[$required_doc])* pub $required: $required_type,)*
                $($($(#[$optional_doc])* pub $optional: Option<$optional_type>,)*)?
                /// Makes a retry harmless: the same key and content gets the first reply again.
                pub key: Option<Name>,
            }

            impl $name {
                #[doc = concat!("A `", stringify!($op), "` with every optional field left out.")]
                #[allow(clippy::new_without_default)]
                pub fn new($($required: parameter!($required_by $required_type)),*) -> Self {
                    Self { $($required: $required.into(),)* $($($optional: None,)*)? key: None }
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

        /// Calls the method of `rules` that is named after the command's op, and gives its reply.
        macro_rules! dispatch {
            ($rules:expr, $command:expr) => {
                match $command {
                    $(Command::$name(command) => Reply::from($rules.$op(command)?),)*
                }
            };
        }

        impl Command {
            /// Every `op` that names a command.
            pub const OPS: &[&str] = &[$(stringify!($op)),*];

            /// The request and the reply of each command.
            #[cfg(feature = "schema")]
            #[doc(hidden)]
            pub fn shapes() -> Vec<crate::schema::Shape> {
                vec![$(crate::schema::Shape::of::<$name, $reply>(stringify!($op))),*]
            }

            /// The command's name in the protocol.
            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($op),)*
                }
            }

            /// The command's key, unless its op ignores keys.
            pub fn key(&self) -> Option<&Name> {
                match self {
                    $(Self::$name(command) => command.key.as_ref()$(.filter(|_| !$ignores_key))?,)*
                }
            }

            /// The task that the command is about. For a delegation that is the parent.
            pub fn task(&self) -> Option<&TaskId> {
                match self {
                    $(Self::$name(_command) => None$(.or((&_command.$about).into()))*,)*
                }
            }

            /// Reads the fields of a request whose `op` is one of [`Self::OPS`].
            #[doc(hidden)]
            pub fn from_fields<'a>(op: &str, fields: impl Into<Fields<'a>>) -> Result<Self, Refusal> {
                let fields = fields.into();
                let enough = require_one_of(op, &fields);
                let command = match op {
                    $(stringify!($op) => fields.read(op).map(Self::$name),)*
                    _ => Err(Refusal::bad_request(format!("unknown op `{op}`"), "docs/rules.md lists the ops.")),
                }?;
                enough.map(|()| command)
            }

            /// Shows `visitor` each field that is given, with its marks.
            fn visit_fields(&self, visitor: &mut impl FieldVisitor) -> Result<(), Refusal> {
                match self {$(
                    Self::$name(command) => {
                        $(visitor.visit(Field::new(stringify!($required))$(.$($required_mark)*)?, &command.$required)?;)*
                        $($(if let Some(value) = &command.$optional {
                            visitor.visit(Field::new(stringify!($optional))$(.$($optional_mark)*)?, value)?;
                        })*)?
                    }
                )*}
                self.key().map_or(Ok(()), |key| visitor.visit(Field::new("key").may_differ_on_retry(), key))
            }
        }
    };
}
