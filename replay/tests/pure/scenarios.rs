//! One test for each scenario file.

macro_rules! files {
    ($folder:literal: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            crate::player::play(concat!($folder, stringify!($name), ".txt"));
        }
    )*};
}

files!("../tests/conformance/": handoffs hosts lifecycle profiles reports);
files!("tests/pure/scenarios/": commits imports queries recovery refusals why);
