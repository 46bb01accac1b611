//! The part of a result that the model is shown, which is also all that can support its answer.

use fumehood_types::text::shortened;
use serde_json::{Map, Value};

pub(crate) const MAX_SHOWN_ITEMS: usize = 40;
const MAX_TEXT_CHARACTERS: usize = 500;
const MAX_KEY_CHARACTERS: usize = 100;
const CUT: &str = "…";

/// The first items of each list and object, until about `characters` are used.
pub(crate) fn abridged(value: &Value, mut characters: usize) -> Value {
    within(value, &mut characters)
}

fn within(value: &Value, room: &mut usize) -> Value {
    match value {
        Value::Array(items) => {
            let mut kept = Vec::new();
            for item in items {
                if is_full(kept.len(), room) {
                    kept.push(CUT.into());
                    break;
                }
                kept.push(within(item, room));
            }
            kept.into()
        }
        Value::Object(fields) => {
            let mut kept = Map::new();
            for (key, field) in fields {
                if is_full(kept.len(), room) {
                    kept.insert(CUT.to_owned(), Value::Null);
                    break;
                }
                kept.insert(
                    spent(shortened(key, MAX_KEY_CHARACTERS), room),
                    within(field, room),
                );
            }
            kept.into()
        }
        Value::String(text) => spent(shortened(text, MAX_TEXT_CHARACTERS), room).into(),
        other => {
            spent(other.to_string(), room);
            other.clone()
        }
    }
}

/// Also charges for the next item's punctuation, so that empty ones are not free.
fn is_full(count: usize, room: &mut usize) -> bool {
    *room = room.saturating_sub(3);
    count == MAX_SHOWN_ITEMS || *room == 0
}

fn spent(text: String, room: &mut usize) -> String {
    *room = room.saturating_sub(text.chars().count());
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_shape_gets_far_past_the_limit() {
        for value in [
            json!({"k".repeat(500_000): "1 ".repeat(250_000)}),
            json!(vec![vec![vec![[0; 0]; 40]; 40]; 40]),
            json!(vec![vec!["x".repeat(400); 40]; 40]),
        ] {
            assert!(abridged(&value, 1000).to_string().len() < 2000);
        }
        let small = json!({"a": [1, "b", null]});
        assert_eq!(abridged(&small, 1000), small);
    }
}
