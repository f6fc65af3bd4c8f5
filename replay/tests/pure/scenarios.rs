//! Defines a test for each scenario file.

macro_rules! files {
    ($folder:literal: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            crate::player::play(concat!($folder, stringify!($name), ".txt"));
        }
    )*};
}

files!("../tests/conformance/": handoffs hosts lifecycle limits profiles queries reports waiting);
files!("tests/pure/scenarios/": commits expiry imports lookups recovery refusals surveys suspension why);
