//! Shortens texts to the ledger's limits. A store allows prompts and results of any length, but a ledger does not.

/// As much of the start of `text` as fits in `bytes_max`.
pub(crate) fn truncate(text: &str, bytes_max: usize) -> &str {
    &text[..(0..=bytes_max.min(text.len())).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0)]
}
