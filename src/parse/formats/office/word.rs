//! Word documents.

use std::collections::HashMap;

use super::Content;
use super::flow::{self, Style};
use super::package::{OfficeError, Package};

pub fn read(mut package: Package, content: &mut Content) -> Result<(), OfficeError> {
    let document = package.main_part()?;
    let styles = match package.relationships(&document)?.into_values().find(|it| it.role == "styles") {
        Some(part) => styles(&mut package, &part.target)?,
        None => HashMap::new(),
    };
    let (blocks, outcome) = flow::read(&mut package, &document, &styles, content);
    content.blocks = blocks;
    outcome
}

/// Styles by id. Ids follow the author's language; names and outline levels do not.
fn styles(package: &mut Package, part: &str) -> Result<HashMap<String, Style>, OfficeError> {
    let mut styles = HashMap::new();
    let mut id = String::new();
    package.elements(part, |name, element| {
        let style = match name {
            "style" => return id = element.attribute("styleId").unwrap_or_default(),
            "name" => element.attribute("val").and_then(|name| named_style(&name.to_lowercase())),
            "outlineLvl" => Style::of_outline_level(element),
            _ => None,
        };
        if let Some(style) = style {
            styles.entry(id.clone()).or_insert(style);
        }
    })?;
    Ok(styles)
}

fn named_style(name: &str) -> Option<Style> {
    match name.split_once(' ') {
        None if name == "title" => Some(Style::Heading(0)),
        Some(("heading", level)) => level.parse().ok().map(Style::Heading),
        Some(("list", kind)) if kind.starts_with("bullet") || kind.starts_with("number") => {
            Some(Style::ListItem)
        }
        _ => None,
    }
}
