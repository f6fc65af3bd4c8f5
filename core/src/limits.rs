//! Every bound on a request.

/// An id, a key, or the name of a host, a mode or a profile.
pub const NAME_BYTES_MAX: usize = 256;
/// A title, a reason, a note, a message, an error, `data`, or one field of a host's record.
pub const TEXT_BYTES_MAX: usize = 64 << 10;
/// A result.
pub const RESULT_BYTES_MAX: usize = 1 << 20;
/// A line of the protocol.
pub const LINE_BYTES_MAX: usize = 8 << 20;
/// Nesting in `data`. It leaves room to wrap the value and still stay within a JSON parser's usual 128.
pub const DATA_DEPTH_MAX: usize = 100;
/// Modes that one `configure` may change.
pub const MODES_MAX: usize = 10_000;
/// Tasks on one page of `find`.
pub const ROWS_MAX: usize = 10_000;
/// Labels on a task.
pub const LABELS_MAX: usize = 32;
/// A timeout or an idle time: ten years of 365 days.
pub const DURATION_MS_MAX: u64 = 315_360_000_000;
/// Dollars in one charge or budget.
pub const USD_MAX: f64 = 1e12;
