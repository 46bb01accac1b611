//! Adds the findings that a model's answer left out, so that no result is lost in the telling.

use std::fmt::Write;

use serde_json::Value;

use crate::claims::states_number;

/// A summary with more is a table, from which an answer is meant to choose.
const MAX_FINDINGS: usize = 12;
const MARKUP: &str = r"\`*_[]<>|~&";

pub(crate) fn completed(mut answer: String, summary: &Value, is_in_chinese: bool) -> String {
    let mut findings = Vec::new();
    gather(summary, "", &mut findings);
    if findings.len() > MAX_FINDINGS {
        return answer;
    }
    findings.retain(|(_, value)| !is_stated(value, &answer));
    if !findings.is_empty() {
        answer.push_str(if is_in_chinese {
            "\n\n计算结果还有：\n"
        } else {
            "\n\nAlso computed:\n"
        });
    }
    for (name, value) in findings {
        let value = value.as_str().map_or_else(|| value.to_string(), as_text);
        let separator = if name.is_empty() { "" } else { ": " };
        let _ = write!(answer, "\n- {}{separator}{value}", as_text(&name));
    }
    answer
}

fn gather<'a>(value: &'a Value, name: &str, findings: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                let name = format!("{name} {}", key.replace('_', " "));
                gather(field, name.trim(), findings);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| gather(item, name, findings)),
        Value::Number(_) | Value::String(_) => findings.push((name.to_owned(), value)),
        // Prose says these in words that no search would find.
        Value::Bool(_) | Value::Null => {}
    }
}

fn is_stated(value: &Value, answer: &str) -> bool {
    match (value.as_str(), value.as_f64()) {
        (Some(text), _) => answer.to_lowercase().contains(&text.to_lowercase()),
        (_, number) => number.is_none_or(|number| states_number(answer, number)),
    }
}

/// A cell's text stays text in the answer's Markdown.
fn as_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        escaped.extend(MARKUP.contains(character).then_some('\\'));
        escaped.push(if character.is_control() {
            ' '
        } else {
            character
        });
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_left_out_is_added() {
        let summary =
            json!({"best": "EMEA", "share": 0.6002, "by_year": {"last": 7.5}, "up": true});
        assert_eq!(
            completed("emea has 60%.".to_owned(), &summary, false),
            "emea has 60%.\n\nAlso computed:\n\n- by year last: 7.5"
        );
    }

    #[test]
    fn a_table_is_not_added_and_markup_is_escaped() {
        let table = json!((0..=MAX_FINDINGS).collect::<Vec<_>>());
        assert_eq!(completed("Many.".to_owned(), &table, false), "Many.");
        let added = completed(String::new(), &json!("![a](b)\n# c"), true);
        assert!(added.ends_with(r"- !\[a\](b) # c"), "{added}");
    }
}
