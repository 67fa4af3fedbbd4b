//! The JSON Schema of the case file, for editors.
//! It is derived from the types that the parser fills, so the two cannot drift apart.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::scalar::{At, Whole};
use crate::syntax::File;

/// The schema, in draft 7, which is what TOML editors read.
pub fn schema() -> Schema {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(drop_null));
    settings.into_generator().into_root_schema_for::<File>()
}

/// An optional key may be left out, but TOML has no null to give it.
fn drop_null(schema: &mut Schema) {
    for key in ["type", "anyOf"] {
        if let Some(choices) = schema.get_mut(key).and_then(|choices| choices.as_array_mut()) {
            choices.retain(|choice| choice != "null" && choice["type"] != "null");
        }
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl JsonSchema for Whole {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Whole".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer" })
    }
}
