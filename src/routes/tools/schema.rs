//! The tools as a model reads them: compact schemas, with descriptions in either language.

use std::collections::HashMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::registry::{TOOLS, Tool};
use crate::config::LocaleSetting;
use crate::tree::Table;

static ENGLISH: LazyLock<Vec<Listing>> = LazyLock::new(|| list(|wording| wording.en));
static CHINESE: LazyLock<Vec<Listing>> = LazyLock::new(|| list(|wording| wording.zh));

#[derive(Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ToolListing)]
pub struct Listing {
    pub name: &'static str,
    pub description: String,
    #[schema(value_type = Object)]
    pub input_schema: Table,
    pub read_only: bool,
}

#[derive(Deserialize)]
struct Wording {
    en: Words,
    zh: Words,
}

#[derive(Default, Deserialize)]
struct Words {
    description: String,
    /// These replace the arguments' doc comments.
    #[serde(default)]
    arguments: HashMap<String, String>,
}

/// `auto` is English: a list that followed each reader would not be stable.
pub fn listings(locale: LocaleSetting) -> &'static [Listing] {
    if locale == LocaleSetting::Chinese { &CHINESE } else { &ENGLISH }
}

/// The schema of a tool's arguments, without the keywords that cost tokens and tell a model nothing.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let properties = schema["properties"].as_object_mut().into_iter().flat_map(Table::values_mut);
    for property in properties.filter_map(Value::as_object_mut) {
        property.retain(|keyword, _| ["type", "enum", "description"].contains(&keyword.as_str()));
        if let Some(Value::Array(kinds)) = property.get("type") {
            property["type"] = kinds.iter().find(|kind| *kind != "null").cloned().unwrap_or_default();
        }
        if let Some(Value::Array(choices)) = property.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
    }
    if let Some(schema) = schema.as_object_mut() {
        schema.retain(|keyword, _| ["type", "properties", "required"].contains(&keyword.as_str()));
    }
    schema
}

fn list(language: fn(Wording) -> Words) -> Vec<Listing> {
    let mut wordings: HashMap<String, Wording> =
        toml::from_str(include_str!("descriptions.toml")).expect("the built-in descriptions are valid");
    let listing = |tool: &Tool| {
        let Words { description, arguments } = wordings.remove(tool.name).map(language).unwrap_or_default();
        let mut schema = (tool.schema)();
        for (name, text) in arguments {
            if let Some(property) = schema["properties"].get_mut(&name) {
                property["description"] = text.into();
            }
        }
        let input_schema = schema.as_object().cloned().unwrap_or_default();
        Listing { name: tool.name, description, input_schema, read_only: tool.is_read_only }
    };
    TOOLS.iter().map(listing).collect()
}
