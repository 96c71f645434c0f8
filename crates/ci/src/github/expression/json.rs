//! Reads and writes values as JSON, keeping the order of keys and the marks on untrusted text.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{text::Text, value::Value};

pub(crate) fn read(json: &Text) -> Result<Value, String> {
    let value = serde_json::from_str(json.as_str()).map_err(|_| "fromJSON was not given JSON")?;
    Ok(if json.has_untrusted_part() { distrust(&value) } else { value })
}

fn distrust(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::Text(Text::untrusted(text.as_str())),
        Value::List(items) => Value::List(items.iter().map(distrust).collect()),
        // A key cannot carry a mark, so one that needs it is dropped.
        Value::Map(entries) => {
            let safe = entries.iter().filter(|(key, _)| !Text::untrusted(key).has_untrusted_part());
            Value::map(safe.map(|(key, value)| (key, distrust(value))))
        }
        _ => value.clone(),
    }
}

/// JSON with two spaces of indentation, as `toJSON` gives it.
pub(crate) fn write(value: &Value) -> Text {
    let mut json = Text::default();
    append(&mut json, value, 0);
    json
}

fn append(json: &mut Text, value: &Value, depth: usize) {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let (open, close) = match value {
        Value::List(_) => ("[", "]"),
        Value::Map(_) => ("{", "}"),
        Value::Text(text) if text.has_untrusted_part() => {
            let quoted = quoted(text.as_str());
            json.push_str("\"");
            json.push(&Text::untrusted(&quoted[1..quoted.len() - 1]));
            return json.push_str("\"");
        }
        Value::Text(text) => return json.push_str(&quoted(text.as_str())),
        Value::Number(number) if !number.is_finite() => return json.push_str("null"),
        Value::Null => return json.push_str("null"),
        Value::Bool(_) | Value::Number(_) => return json.push_str(&value.string()),
    };
    let new_line = |depth| format!("\n{}", "  ".repeat(depth));
    let children = value.children();
    json.push_str(open);
    for (index, child) in children.iter().enumerate() {
        json.push_str(if index == 0 { "" } else { "," });
        json.push_str(&new_line(depth + 1));
        if let Some((key, _)) = value.entries().get(index) {
            json.push_str(&format!("{}: ", quoted(key)));
        }
        append(json, child, depth + 1);
    }
    if !children.is_empty() {
        json.push_str(&new_line(depth));
    }
    json.push_str(close);
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| access.next_element().transpose());
        Ok(Value::List(items.collect::<Result<_, _>>()?))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| access.next_entry::<String, Value>().transpose());
        Ok(Value::map(entries.collect::<Result<Vec<_>, _>>()?))
    }
}
