//! Settings as a JSON tree: read from TOML, and turned into a type with errors that name the key.

use std::fs::File;
use std::io;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub type Table = Map<String, Value>;

/// A file's text, whichever byte-order mark an editor saved it with.
pub fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytes::new(File::open(path)?))
}

/// The error is one line that says where the mistake is.
pub fn from_toml(text: &str) -> Result<Table, String> {
    let table: toml::Table = toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        format!("line {line} is not valid TOML: {}", error.message().replace('\n', "; "))
    })?;
    Ok(table.into_iter().map(|(key, value)| (key, to_json(value))).collect())
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}

/// Tables merge key by key; any other value replaces the one beneath it.
pub fn merge(base: &mut Table, overlay: Table) {
    for (key, value) in overlay {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(beneath)), Value::Object(table)) => merge(beneath, table),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// The error is the dotted key and what is wrong with its value.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, (String, String)> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| (error.path().to_string(), error.inner().to_string()))
}
