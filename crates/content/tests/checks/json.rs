use fumehood_content::{check_schema, validate_json};
use fumehood_types::{JsonType, Summary};
use serde_json::json;

use crate::{assert_held, check, file, table};

#[test]
fn records_and_columns_are_tables() {
    for (name, text) in [
        (
            "a.json",
            r#"[{"b": NaN}, {"b": -Infinity, "a": "NaN \" ["}]"#,
        ),
        ("a.json", "\u{feff}{\"b\": [1, Infinity], \"a\": [3, -4]}"),
        (
            "a.json",
            r#"{"b": {"0": 1, "1": 2}, "a": {"0": 3, "1": 4}}"#,
        ),
        ("a.json", "{\"b\": 1}\n{\"a\": 2}\n"),
        ("a.jsonl", "{\"b\": 1}\r\n\r\n{\"a\": 2}"),
    ] {
        assert_eq!(
            check(name, text).report.summary,
            Some(table(2, &["b", "a"], 0)),
            "{text}"
        );
    }
}

#[test]
fn other_values_give_their_outline() {
    for (text, top_level, length, keys) in [
        (
            r#"{"n": [1], "m": [1, 2]}"#,
            JsonType::Object,
            Some(2),
            vec!["n", "m"],
        ),
        (r#"[{"a": 1}, 2, 3]"#, JsonType::Array, Some(3), vec![]),
        (
            r#"{"columns": ["a"], "data": [[1]]}"#,
            JsonType::Object,
            Some(2),
            vec!["columns", "data"],
        ),
        ("[]", JsonType::Array, Some(0), vec![]),
        ("1.5", JsonType::Number, None, vec![]),
    ] {
        let keys = keys.into_iter().map(String::from).collect();
        assert_eq!(
            check("a.json", text).report.summary,
            Some(Summary::Json {
                top_level,
                length,
                keys
            })
        );
    }
}

#[test]
fn broken_json_and_notebooks_are_held() {
    assert_held("a.json", "{\n'a': 1}", "line 2");
    assert_held("a.json", "[Nan]", "JSON");
    assert_held("a.json", " ", "no JSON value");
    assert_held("a.json", b"[\"\xff\"]", "UTF-8");
    assert_held("a.json", "[".repeat(100_000), "100 deep");
    assert_held("a.json", r#"{"cells": [], "nbformat": 4}"#, "notebook");
}

#[test]
fn a_schema_must_be_valid_and_self_contained() {
    assert_eq!(
        check_schema(&json!({"$ref": "#/$defs/a", "$defs": {"a": true}})),
        Ok(())
    );
    assert_eq!(
        check_schema(&json!({"$schema": "http://json-schema.org/draft-07/schema#"})),
        Ok(())
    );
    assert!(
        check_schema(&json!({"type": "text"}))
            .unwrap_err()
            .to_string()
            .contains("/type")
    );
    assert!(check_schema(&json!({"pattern": "("})).is_err());
    assert!(check_schema(&json!({"title": "x".repeat(300_000)})).is_err());
    let usable = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&usable, "{}").unwrap();
    assert!(check_schema(&json!({"$ref": format!("file://{}", usable.path().display())})).is_err());
}

#[test]
fn a_schema_that_refers_to_itself_ends() {
    let schema = json!({"allOf": [{"$ref": "#"}], "type": "string"});
    assert!(validate_json(&schema, &mut file("1")).is_err());
}

#[test]
fn violations_name_their_paths_and_are_bounded() {
    let schema =
        json!({"required": ["total"], "properties": {"rows": {"items": {"type": "number"}}}});
    let validate = |text: &str| validate_json(&schema, &mut file(text));
    assert_eq!(validate(r#"{"total": NaN, "rows": [1]}"#), Ok(()));
    let message = validate(r#"{"rows": [1, NaN]}"#).unwrap_err().to_string();
    assert!(
        message.contains(r#"at /rows/1: null is not of type "number""#),
        "{message}"
    );
    assert!(
        message.contains(r#"at the top level: "total" is a required property"#),
        "{message}"
    );
    let message = validate(&json!({"rows": vec!["x".repeat(1000); 100]}).to_string())
        .unwrap_err()
        .to_string();
    assert!(message.len() < 2000 && message.contains("number") && message.ends_with("and more"));
    assert!(
        validate("{")
            .unwrap_err()
            .to_string()
            .contains("not valid JSON")
    );
    assert!(
        validate(&" ".repeat(5 << 20))
            .unwrap_err()
            .to_string()
            .contains("4 MiB")
    );
}
