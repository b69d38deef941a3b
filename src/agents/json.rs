//! Reading an agent's lines without copying what is not wanted.

use serde::Deserialize;
use serde_json::value::RawValue;

pub fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Option<T> {
    serde_json::from_slice(line).ok()
}

/// Reads a field whose shape varies, or that the model wrote and may have got wrong.
pub fn field<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Whether a string field holds anything. It stays encoded, so that reasoning is never even copied.
pub fn has_text(raw: Option<&RawValue>) -> bool {
    raw.is_some_and(|text| text.get() != r#""""#)
}
