//! Tools' schemas in a form that providers take. One that an MCP server sends may hold anything.

use serde_json::{Map, Value, json};

use super::{items, text};

const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];

/// Returns the schema with an object at its root, and with the properties of its root's alternatives as its own.
pub fn rooted(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let mut properties = Map::new();
    for part in COMBINATORS.iter().flat_map(|name| items(&schema[name])).chain([schema]) {
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
    }
    root.retain(|name, _| {
        !COMBINATORS.contains(&name.as_str()) && !["not", "enum", "$schema"].contains(&name.as_str())
    });
    root.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    root.into()
}

/// Returns as much of a schema as every provider takes: types, descriptions, and what is required.
pub fn plain(schema: &Value) -> Value {
    let types = [&schema["type"]]
        .into_iter()
        .chain(items(&schema["type"]))
        .chain(items(&schema["anyOf"]).iter().map(|it| &it["type"]));
    let kind = types.map(text).find(|kind| TYPES.contains(kind));
    let kind = kind.unwrap_or(if schema["properties"].is_object() { "object" } else { "string" });
    let mut plain_schema = json!({"type": kind});
    if schema["description"].is_string() {
        plain_schema["description"] = schema["description"].clone();
    }
    if kind == "array" {
        plain_schema["items"] = plain(&schema["items"]);
    } else if kind == "object" {
        let properties = schema["properties"].as_object().into_iter().flatten();
        plain_schema["properties"] =
            properties.map(|(name, part)| (name.clone(), plain(part))).collect::<Map<_, _>>().into();
        let required: Vec<_> = items(&schema["required"])
            .iter()
            .filter(|name| !schema["properties"][text(name)].is_null())
            .collect();
        if !required.is_empty() {
            plain_schema["required"] = json!(required);
        }
    }
    plain_schema
}
