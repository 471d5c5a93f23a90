//! JSON Schemas from the tools' types. Agents pay for each word of them on every turn, so
//! whatever says nothing is taken out.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

pub(super) fn input<T: JsonSchema>() -> Map<String, Value> {
    generate::<T>(|schema| {
        if schema.get("minimum") == Some(&json!(0)) {
            schema.remove("minimum");
        }
        // Leaving an argument out says the same as null.
        for key in ["type", "enum"] {
            if let Some(Value::Array(choices)) = schema.get_mut(key) {
                choices.retain(|choice| !choice.is_null() && choice != "null");
            }
        }
        if let Some(kind) = schema.get_mut("type")
            && let Some([only]) = kind.as_array().map(Vec::as_slice)
        {
            *kind = only.clone();
        }
    })
}

/// Clients check a failed call's content against this too, so nothing in it is required.
pub(super) fn output<T: JsonSchema>() -> Map<String, Value> {
    let mut schema = generate::<T>(|schema| {
        for key in ["required", "description", "minimum"] {
            schema.remove(key);
        }
    });
    schema["properties"]["error"] = json!({"type": "object"});
    schema
}

fn generate<T: JsonSchema>(trim: fn(&mut Schema)) -> Map<String, Value> {
    let trim_each = move |schema: &mut Schema| {
        schema.remove("format");
        trim(schema);
    };
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(trim_each));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    std::mem::take(schema.ensure_object())
}
