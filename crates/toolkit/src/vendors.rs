//! The shapes that model vendors give to tools, calls and their answers.

use fumehood_types::{err, msg};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{ModelCall, ModelTool, Reply};
use fumehood_service::Error;

const MAX_ID_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolFormat {
    /// Chat completions.
    #[default]
    Openai,
    OpenaiResponses,
    Anthropic,
}

impl ToolFormat {
    pub fn definition(self, tool: &ModelTool) -> Value {
        let (name, description, schema) = (&tool.name, &tool.description, &tool.parameters);
        match self {
            Self::Openai => json!({
                "type": "function",
                "function": {"name": name, "description": description, "parameters": schema},
            }),
            // Strict mode, the default there, would make every optional argument required.
            Self::OpenaiResponses => json!({
                "type": "function", "name": name, "description": description,
                "parameters": schema, "strict": false,
            }),
            Self::Anthropic => {
                json!({"name": name, "description": description, "input_schema": schema})
            }
        }
    }
}

/// A tool call in a vendor's format, which its answer then takes too.
pub struct VendorCall {
    format: ToolFormat,
    id: String,
    pub call: ModelCall,
}

/// Vendors add fields at will, so unknown ones are ignored.
#[derive(Deserialize)]
struct AnyCall {
    #[serde(rename = "type")]
    kind: Option<String>,
    id: Option<String>,
    call_id: Option<String>,
    function: Option<Box<Self>>,
    name: Option<String>,
    arguments: Option<Box<RawValue>>,
    input: Option<Box<RawValue>>,
}

impl VendorCall {
    pub fn parse(call: &RawValue) -> Result<Self, Error> {
        let unknown = || Error::Invalid(msg!("tool-not-a-call"));
        let call: AnyCall = serde_json::from_str(call.get()).map_err(|_| unknown())?;
        let (format, id, name, arguments) = match (call.kind.as_deref(), call.function) {
            (_, Some(function)) => (
                ToolFormat::Openai,
                call.id,
                function.name,
                function.arguments,
            ),
            (Some("function_call"), None) => (
                ToolFormat::OpenaiResponses,
                call.call_id,
                call.name,
                call.arguments,
            ),
            (Some("tool_use"), None) => (ToolFormat::Anthropic, call.id, call.name, call.input),
            _ => return Err(unknown()),
        };
        let id = id.ok_or_else(unknown)?;
        if id.len() > MAX_ID_BYTES {
            return err!(Invalid, "tool-call-id", max = MAX_ID_BYTES);
        }
        let call = ModelCall {
            name: name.unwrap_or_default(),
            arguments: arguments.map_or_else(String::new, |json| json.get().to_owned()),
        };
        Ok(Self { format, id, call })
    }

    pub fn message(&self, reply: &Reply) -> Value {
        let (id, text) = (&self.id, &reply.text);
        match self.format {
            ToolFormat::Openai => json!({"role": "tool", "tool_call_id": id, "content": text}),
            ToolFormat::OpenaiResponses => {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            }
            ToolFormat::Anthropic => json!({
                "type": "tool_result", "tool_use_id": id, "content": text,
                "is_error": reply.is_error,
            }),
        }
    }
}

/// Vendors want a plain object at the top of a schema, and refuse the whole request otherwise.
/// This only loosens what the model is told: a call is still checked against the tool's own schema.
pub(crate) fn plain_object(schema: &Value) -> Map<String, Value> {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    if let Some(Value::Object(target)) = top.remove("$ref").and_then(|to| referent(schema, &to)) {
        top.extend(target.clone());
    }
    let mut properties = match top.remove("properties") {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    };
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = top.remove(keyword) else {
            continue;
        };
        for branch in &branches {
            let branch = referent(schema, &branch["$ref"]).unwrap_or(branch);
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        }
    }
    for keyword in ["$ref", "$schema", "const", "enum", "not"] {
        top.remove(keyword);
    }
    properties.values_mut().for_each(give_arrays_items);
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), properties.into());
    top
}

/// What a `$ref` within `root` points to.
pub(crate) fn referent<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?)
}

fn give_arrays_items(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    if schema.get("type").is_some_and(|kind| kind == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(give_arrays_items),
            ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => {
                all.iter_mut().for_each(give_arrays_items);
            }
            ("items", inner) => give_arrays_items(inner),
            _ => {}
        }
    }
}
