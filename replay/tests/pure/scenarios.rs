//! Defines a test for each scenario file.

macro_rules! files {
    ($folder:literal: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            crate::player::play(concat!($folder, stringify!($name), ".txt"));
        }
    )*};
}

files!("../tests/conformance/": budgets handoffs hosts lifecycle limits profiles queries questions reports steps waiting workers);
files!("tests/pure/scenarios/": commits expiry imports jobs lookups recovery refusals surveys suspension why);
