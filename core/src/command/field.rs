//! What the table of commands says about one field, beyond its type.

/// A field's name, and its marks in the table of commands.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub(super) name: &'static str,
    pub(super) max: Option<u64>,
    pub(super) default_json: &'static str,
    pub(super) may_differ_on_retry: bool,
}

impl Field {
    /// A field with no marks.
    pub const fn new(name: &'static str) -> Self {
        Self { name, max: None, default_json: "null", may_differ_on_retry: false }
    }

    /// The field's own limit, in place of its type's: bytes for a text, entries for a map or a list, or a duration.
    pub(super) const fn max(self, max: u64) -> Self {
        Self { max: Some(max), ..self }
    }

    /// The JSON that means the same as leaving the field out, so that a retry may spell it or not.
    pub(super) const fn default(self, json: &'static str) -> Self {
        Self { default_json: json, ..self }
    }

    /// Leaves the field out of a key's digest, because a restart of the host changes its value.
    pub(super) const fn may_differ_on_retry(self) -> Self {
        Self { may_differ_on_retry: true, ..self }
    }
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
