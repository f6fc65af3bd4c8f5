//! Turns a format's table into the code that writes and reads it.
//!
//! `+ { field }` names a field that the Rust type has and the format lacks. Such a field is not written, and reads as
//! its default.

/// Structs, stored as their fields in the order given.
macro_rules! stored_structs {
    ($format:ty: $($name:path { $($field:tt: $type:ty),* } $(+ { $($later:ident),* })?)*) => {$(
        #[allow(unused_variables)]
        impl Stored<$format> for $name {
            fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
                $(<$type as Stored<$format>>::put(&self.$field, to)?;)*
                Ok(())
            }
            fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
                Ok(Self {
                    $($field: <$type as Stored<$format>>::take(from)?,)*
                    $($($later: Default::default(),)*)?
                })
            }
        }
    )*};
}

/// Enums, stored as a tag and then that variant's fields in the order given.
macro_rules! stored_enums {
    ($format:ty: $($name:ty {$(
        $tag:literal $variant:ident $(($inner:ident: $inner_type:ty))?
        $({ $($field:ident: $type:ty),* } $(+ { $($later:ident),* })?)?
    ),* $(,)?})*) => {$(
        impl Stored<$format> for $name {
            fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
                match self {
                    $(Self::$variant $(($inner))? $({ $($field,)* $($($later: _,)*)? })? => {
                        to.put_number($tag);
                        $(<$inner_type as Stored<$format>>::put($inner, to)?;)?
                        $($(<$type as Stored<$format>>::put($field, to)?;)*)?
                        Ok(())
                    })*
                    #[allow(unreachable_patterns)]
                    _ => Err(Unreadable::Malformed(format!("its format has no such {}", stringify!($name)))),
                }
            }
            #[deny(unreachable_patterns, reason = "a tag must name one variant")]
            fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
                Ok(match from.take_number()? {
                    $($tag => Self::$variant $((<$inner_type as Stored<$format>>::take(from)?))? $({
                        $($field: <$type as Stored<$format>>::take(from)?,)*
                        $($($later: Default::default(),)*)?
                    })?,)*
                    tag => return Err(Unreadable::Newer(format!("{} {tag}", stringify!($name)))),
                })
            }
        }
    )*};
}
