//! A host tool's JSON Schema, written as the Python signature that models read best.

use serde_json::Value;

use crate::vendors::{plain_object, referent};

/// Also ends a schema that refers to itself.
const MAX_DEPTH: usize = 4;
/// References can multiply, so the work is bounded as well as the depth.
const MAX_TYPES: usize = 500;

/// Such as `find(name: str, limit: int = 10)`, followed by a line for each described argument.
pub(crate) fn signature(name: &str, schema: &Value) -> (String, Vec<String>) {
    let top = Value::from(plain_object(schema));
    let mut writer = Writer {
        root: schema,
        types_left: MAX_TYPES,
    };
    let (mut arguments, mut notes) = (Vec::new(), Vec::new());
    for (name, property, is_required) in members(&top) {
        let default = match property.get("default") {
            _ if is_required => String::new(),
            Some(default) => format!(" = {}", literal(default)),
            None => " = ...".to_owned(),
        };
        arguments.push(format!("{name}: {}{default}", writer.name(property, 0)));
        notes.extend(
            property["description"]
                .as_str()
                .map(|text| format!("{name}: {text}")),
        );
    }
    (format!("{name}({})", arguments.join(", ")), notes)
}

/// The required ones first, in the order that the schema lists them.
fn members(object: &Value) -> Vec<(&str, &Value, bool)> {
    let required = object["required"].as_array().map_or(&[][..], Vec::as_slice);
    let place = |name: &str| required.iter().position(|other| other == name);
    let properties = object["properties"].as_object().into_iter().flatten();
    let mut members: Vec<_> = properties
        .map(|(name, property)| (name.as_str(), property, place(name).is_some()))
        .collect();
    members.sort_by_cached_key(|(name, ..)| place(name).unwrap_or(usize::MAX));
    members
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        other => other.to_string(),
    }
}

struct Writer<'a> {
    root: &'a Value,
    types_left: usize,
}

impl Writer<'_> {
    fn name(&mut self, schema: &Value, depth: usize) -> String {
        if depth > MAX_DEPTH || self.types_left == 0 {
            return "Any".to_owned();
        }
        self.types_left -= 1;
        let schema = referent(self.root, &schema["$ref"]).unwrap_or(schema);
        let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let choices: Vec<_> = match (schema.get("const"), &schema["enum"], branches) {
            (Some(only), ..) => vec![literal(only)],
            (_, Value::Array(values), _) => values.iter().map(literal).collect(),
            (.., Some(branches)) => branches
                .iter()
                .map(|branch| self.name(branch, depth + 1))
                .collect(),
            _ => match &schema["type"] {
                Value::Array(kinds) => kinds
                    .iter()
                    .map(|kind| self.of_kind(kind, schema, depth))
                    .collect(),
                kind => vec![self.of_kind(kind, schema, depth)],
            },
        };
        choices.join(" | ")
    }

    fn of_kind(&mut self, kind: &Value, schema: &Value, depth: usize) -> String {
        match kind.as_str().unwrap_or_default() {
            "string" => "str".to_owned(),
            "integer" => "int".to_owned(),
            "number" => "float".to_owned(),
            "boolean" => "bool".to_owned(),
            "null" => "None".to_owned(),
            "array" => format!("list[{}]", self.name(&schema["items"], depth + 1)),
            "object" if members(schema).is_empty() => "dict".to_owned(),
            "object" => {
                let members: Vec<_> = members(schema)
                    .into_iter()
                    .map(|(name, member, is_required)| {
                        let mark = if is_required { "" } else { "?" };
                        format!("{name}{mark}: {}", self.name(member, depth + 1))
                    })
                    .collect();
                format!("{{{}}}", members.join(", "))
            }
            _ => "Any".to_owned(),
        }
    }
}
