//! Reads a call's arguments.

use fumehood_policy::ToolRules;
use fumehood_types::{Message, ToolFailure, ToolFailureKind, msg};
use serde_json::Value;

/// Leaves room for the records that hold them, which parsers read to 128 levels.
const MAX_DEPTH: usize = 64;

pub(crate) fn parse_arguments(text: &str, rules: &ToolRules) -> Result<Value, ToolFailure> {
    let invalid =
        |why: Message| ToolFailureKind::InvalidArguments.because(msg!("tool-bad-arguments", why));
    if text.len() > rules.max_argument_kib as usize * 1024 {
        return Err(ToolFailureKind::Limit
            .because(msg!("tool-arguments-size", kib = rules.max_argument_kib)));
    }
    match serde_json::from_str(text) {
        Ok(value) if depth(&value) > MAX_DEPTH => {
            Err(invalid(msg!("tool-too-deep", max = MAX_DEPTH)))
        }
        Ok(_) if has_oversized_integer(text) => Err(invalid(msg!("tool-large-integer"))),
        Ok(value @ Value::Object(_)) => Ok(value),
        Ok(_) => Err(invalid(msg!("tool-not-an-object"))),
        Err(error) => Err(invalid(msg!("tool-not-json", error))),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// `json` is valid.
fn has_oversized_integer(json: &str) -> bool {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    let mut words = unescaped.split('"').step_by(2).flat_map(|outside| {
        outside.split(|character: char| "[]{},:".contains(character) || character.is_whitespace())
    });
    words.any(|word| {
        word.len() > 18
            && !word.contains(['.', 'e', 'E'])
            && word.parse::<i64>().is_err()
            && word.parse::<u64>().is_err()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_is_exact_or_refused() {
        let accepts = |text| parse_arguments(text, &ToolRules::default()).is_ok();
        assert!(accepts(
            r#"{"a": [18446744073709551615, -9223372036854775808, 1.2345678901234567890123e30]}"#
        ));
        assert!(accepts(r#"{"a\\": "\" 123456789012345678901234567890 "}"#));
        assert!(!accepts(r#"{"a\\":18446744073709551616}"#));
        assert!(!accepts(r#"{"a": [-9223372036854775809]}"#));
    }
}
