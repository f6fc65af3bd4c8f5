//! The macros that turn the table in `layout.rs` into the code that writes and reads every format.
//!
//! `[2]` after a field or a tag is the first format that has it. In an earlier format the field is not written, and
//! reads as its default. `+ { field }` names a field that no format stores.

/// The first format that has a field or a tag.
macro_rules! since {
    () => {
        1
    };
    ($format:literal) => {
        $format
    };
}

/// Structs, stored as their fields in the order given.
macro_rules! stored_structs {
    ($($name:path { $($field:tt: $type:ty $([$since:literal])?),* } $(+ { $($unstored:ident),* })?)*) => {$(
        #[allow(unused_variables)]
        impl Stored for $name {
            fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
                $(if to.format >= since!($($since)?) { <$type as Stored>::put(&self.$field, to)? })*
                Ok(())
            }
            fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
                Ok(Self {
                    $($field: $(if from.format < $since { Default::default() } else)? { <$type as Stored>::take(from)? },)*
                    $($($unstored: Default::default(),)*)?
                })
            }
        }
    )*};
}

/// Enums, stored as a tag and then that variant's fields in the order given.
macro_rules! stored_enums {
    ($($name:ty {$(
        $tag:literal $([$tag_since:literal])? $variant:ident $(($inner:ident: $inner_type:ty))?
        $({ $($field:ident: $type:ty $([$since:literal])?),* })?
    ),* $(,)?})*) => {$(
        impl Stored for $name {
            fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
                match self {$(
                    Self::$variant $(($inner))? $({ $($field,)* })? => {
                        to.put_tag($tag, since!($($tag_since)?))?;
                        $(<$inner_type as Stored>::put($inner, to)?;)?
                        $($(if to.format >= since!($($since)?) { <$type as Stored>::put($field, to)? })*)?
                    }
                )*}
                Ok(())
            }
            #[deny(unreachable_patterns, reason = "a tag must name one variant")]
            fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
                Ok(match from.take_number()? {
                    $($tag $(if from.format >= $tag_since)? => Self::$variant $((<$inner_type as Stored>::take(from)?))? $({
                        $($field: $(if from.format < $since { Default::default() } else)? { <$type as Stored>::take(from)? },)*
                    })?,)*
                    tag => return Err(Unreadable::Newer(format!("{} {tag}", stringify!($name)))),
                })
            }
        }
    )*};
}
