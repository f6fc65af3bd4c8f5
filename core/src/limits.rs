//! Every bound on a request.

/// An id, a key, or the name of a host, a mode or a profile.
pub const NAME_BYTES_MAX: usize = 256;
/// A title, an error, `data`, or one field of a host's record.
pub const TEXT_BYTES_MAX: usize = 64 << 10;
/// A result.
pub const RESULT_BYTES_MAX: usize = 1 << 20;
/// A line of the protocol.
pub const LINE_BYTES_MAX: usize = 8 << 20;
/// Nesting in `data`. It leaves room to wrap the value and still stay within a JSON parser's usual 128.
pub const DATA_DEPTH_MAX: usize = 100;
/// Modes that one `configure` may change.
pub const MODES_MAX: usize = 10_000;
/// Dollars in one charge.
pub const USD_MAX: f64 = 1e12;
