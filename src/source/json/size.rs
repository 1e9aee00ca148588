//! Tells an object that no API server could hold, before decoding it takes the memory.

use crate::words::thousands;

/// An API server takes no request above 3 MiB, and etcd by default half of that. The smallest value
/// takes two bytes of it, in protobuf as in JSON.
pub const MOST_VALUES: usize = (3 << 20) / 2;

#[derive(Debug, thiserror::Error)]
#[error(
    "an object has more than {} values, which no API server would store",
    thousands(MOST_VALUES as i64)
)]
pub struct TooManyValues;

/// Whether the text is long enough to hold too many.
pub fn may_have_too_many_values(json: &str) -> bool {
    json.len() > 2 * MOST_VALUES
}

/// `json` is one valid value.
pub fn limit_values(json: &str) -> Result<(), TooManyValues> {
    let is_past = may_have_too_many_values(json) && inner_values(json) > MOST_VALUES;
    if is_past { Err(TooManyValues) } else { Ok(()) }
}

/// Each one is followed by a comma or a closing bracket.
fn inner_values(json: &str) -> usize {
    let (mut bytes, mut count, mut last) = (json.bytes(), 0, b'[');
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while bytes.find(|it| matches!(it, b'"' | b'\\')) == Some(b'\\') {
                    bytes.next();
                }
            }
            b',' | b']' | b'}' => count += usize::from(!matches!(last, b'[' | b'{')),
            ..=b' ' => continue,
            _ => {}
        }
        last = byte;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_counted_and_text_is_not() {
        assert_eq!(inner_values(r#"{"a,": ["\",]", "\\", [ ], {}], "b": {"c": 1}}"#), 7);
        let zeros = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
        assert!(limit_values(&zeros(MOST_VALUES)).is_ok());
        assert!(limit_values(&zeros(MOST_VALUES + 1)).is_err());
    }
}
