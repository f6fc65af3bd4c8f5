//! Keeps each line within what a collector reads. It would split a longer line, and lose every span on it.

use serde_json::{Value, json};

/// The collector's default limit on a line, less room for what surrounds the spans.
pub(super) const SPANS_BYTES_MAX: usize = (1 << 20) - (1 << 10);
/// No name is longer than this, so only users' texts are ever cut.
const NAME_BYTES_MAX: usize = batonlog_core::limits::NAME_BYTES_MAX;

/// A span's JSON, and the most bytes that it can take once a writer has escaped all that a terminal acts on.
pub(super) struct FittedSpan {
    pub json: String,
    pub bytes: usize,
}

impl FittedSpan {
    /// Cuts the span's longest texts, if it would not fit on a line of its own.
    pub fn of(whole: &Value) -> Self {
        let (mut fitted, mut text_bytes_max) = (Self::measure(whole), SPANS_BYTES_MAX);
        while fitted.bytes > SPANS_BYTES_MAX && text_bytes_max > NAME_BYTES_MAX {
            text_bytes_max = NAME_BYTES_MAX.max(text_bytes_max / 4 * 3);
            fitted = Self::measure(&cut(whole.clone(), text_bytes_max));
        }
        fitted
    }

    fn measure(span: &Value) -> Self {
        let json = span.to_string();
        // An escape has six bytes for each UTF-16 unit. Letters and digits are never escaped.
        let may_be_escaped = |c: &char| !c.is_alphanumeric() && !(' '..='~').contains(c);
        let more: usize = json.chars().filter(may_be_escaped).map(|c| 6 * c.len_utf16() - c.len_utf8()).sum();
        Self { bytes: json.len() + more, json }
    }
}

fn cut(mut span: Value, bytes_max: usize) -> Value {
    let cut_each = |attributes: &mut Value| {
        for attribute in attributes.as_array_mut().into_iter().flatten() {
            if let Some(Value::String(text)) = attribute["value"].get_mut("stringValue")
                && text.len() > bytes_max
            {
                let end = (0..=bytes_max).rfind(|end| text.is_char_boundary(*end)).unwrap_or(0);
                *text = format!("{}… [cut from {} bytes]", &text[..end], text.len());
            }
        }
    };
    span["events"].as_array_mut().into_iter().flatten().for_each(|event| cut_each(&mut event["attributes"]));
    cut_each(&mut span["attributes"]);
    let flag = json!({"key": "batonlog.cut", "value": {"boolValue": true}});
    span["attributes"].as_array_mut().into_iter().for_each(|attributes| attributes.push(flag.clone()));
    span
}
