//! `Debug` for handles, whose fields are locks, closures and files that say nothing to a reader.

/// Implements `Debug` with only the named values, each computed from `this`.
macro_rules! debug_summary {
    ($type:ident, |$this:ident| $($name:ident: $value:expr),*) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                f.debug_struct(stringify!($type))$(.field(stringify!($name), &$value))*.finish_non_exhaustive()
            }
        }
    };
}

pub(crate) use debug_summary;
