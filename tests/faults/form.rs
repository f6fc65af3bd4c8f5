//! The quick form and the long one, and the seed that both start from.

/// `BATONLOG_FAULTS=long` asks for the long form.
pub fn size<T>(quick: T, long: T) -> T {
    match std::env::var("BATONLOG_FAULTS").ok().as_deref() {
        None | Some("" | "quick") => quick,
        Some("long") => long,
        Some(other) => panic!("BATONLOG_FAULTS is `quick` or `long`, and not `{other}`"),
    }
}

/// `BATONLOG_SEED` gives another run.
pub fn seed() -> u64 {
    std::env::var("BATONLOG_SEED").map_or(1, |seed| seed.parse().expect("BATONLOG_SEED is a whole number"))
}

/// Names the case that a test was in, if it fails while this is held.
pub struct Case(String);

impl Case {
    pub fn new(case: impl std::fmt::Debug) -> Self {
        Self(format!("{case:?}"))
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("with seed {}, in the case {}", seed(), self.0);
        }
    }
}
