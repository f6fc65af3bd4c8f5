//! Turns the table of a format version into stored types and their conversions.

/// Types that are stored as they are.
macro_rules! stored_as_is {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            type Form = Self;
            fn pack(&self, _: &mut Vec<Text>) -> Self {
                self.clone()
            }
            fn unpack(form: Self, _: &[Text]) -> Result<Self, Malformed> {
                Ok(form)
            }
        }
    )*};
}

/// Structs, stored as their fields in the order given.
macro_rules! stored_structs {
    ($($name:path { $($field:tt as $local:ident: $type:ty),* })*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl Stored for $name {
            type Form = ($(<$type as Stored>::Form,)*);
            fn pack(&self, texts: &mut Vec<Text>) -> Self::Form {
                ($(self.$field.pack(texts),)*)
            }
            fn unpack(($($local,)*): Self::Form, texts: &[Text]) -> Result<Self, Malformed> {
                Ok(Self { $($field: Stored::unpack($local, texts)?),* })
            }
        }
    )*};
    ($($name:path { $($field:ident: $type:ty),* })*) => {
        stored_structs!($($name { $($field as $field: $type),* })*);
    };
}

/// Enums, stored as the index of the variant in the order given, and then its fields.
macro_rules! stored_enums {
    ($($name:ty as $form:ident {
        $($variant:ident $(($inner:ident: $inner_type:ty))? $({ $($field:ident: $type:ty),* })?),* $(,)?
    })*) => {$(
        #[derive(Serialize, Deserialize)]
        pub(super) enum $form {
            $($variant $((<$inner_type as Stored>::Form))? $({ $($field: <$type as Stored>::Form),* })?),*
        }

        #[allow(unused_variables)]
        impl Stored for $name {
            type Form = $form;
            fn pack(&self, texts: &mut Vec<Text>) -> $form {
                match self {
                    $(Self::$variant $(($inner))? $({ $($field),* })? =>
                        $form::$variant $(($inner.pack(texts)))? $({ $($field: $field.pack(texts)),* })?,)*
                }
            }
            fn unpack(form: $form, texts: &[Text]) -> Result<Self, Malformed> {
                Ok(match form {
                    $($form::$variant $(($inner))? $({ $($field),* })? => Self::$variant
                        $((Stored::unpack($inner, texts)?))? $({ $($field: Stored::unpack($field, texts)?),* })?,)*
                })
            }
        }
    )*};
}
