//! The greatest sizes and values that a request may have.

/// The length of an id, a key, or the name of a host, a mode or a profile.
pub const NAME_BYTES_MAX: usize = 256;
/// The length of a title, a reason, a note, a message, an error, `data`, or one field of a host's record.
pub const TEXT_BYTES_MAX: usize = 64 << 10;
/// The length of a task's result.
pub const RESULT_BYTES_MAX: usize = 1 << 20;
/// The length of a line of the protocol.
pub const LINE_BYTES_MAX: usize = 8 << 20;
/// The depth of nesting in `data`. This leaves room to wrap the value and stay within a JSON parser's usual 128.
pub const DATA_DEPTH_MAX: usize = 100;
/// The number of modes that one `configure` may change.
pub const MODES_MAX: usize = 10_000;
/// The number of tasks on one page of `find`.
pub const ROWS_MAX: usize = 10_000;
/// The number of labels on a task.
pub const LABELS_MAX: usize = 32;
/// A timeout or an idle time: ten years of 365 days.
pub const DURATION_MS_MAX: u64 = 315_360_000_000;
/// Dollars in one charge or budget.
pub const USD_MAX: f64 = 1e12;
/// The most bytes in the value of a step or an answer, as compact JSON.
pub const VALUE_BYTES_MAX: usize = 4 << 20;
/// The most open questions of one task, and the most that one `suspend` or `wait` may name.
pub const QUESTIONS_MAX: usize = 1_000;
/// The most charges of one step.
pub const CHARGES_MAX: usize = 100;
