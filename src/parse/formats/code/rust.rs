//! Rust: items, `mod` and `use`. Macros are not expanded.

use tree_sitter::Node;

use super::{Definition, Language, add_importation, rust_modules};
use crate::parse::formats::syntax::{Grammar, NodeExt};
use crate::parse::formats::{Format, Reader};
use crate::parse::outline::{Builder, GLOB, Kind, Reference, Via};

pub static FORMAT: Format = Format {
    name: "rust",
    files: &[".rs"],
    root: Kind::Module,
    reader: Reader::Text(|text, out| LANGUAGE.read(text, out)),
    resolve: rust_modules::resolve,
};

static LANGUAGE: Language = Language {
    grammar: Grammar::new(|| tree_sitter_rust::LANGUAGE.into(), &[include_str!("queries/rust.scm")]),
    import,
    refine,
};

/// No real path is longer, and a `use` tree repeats its prefix for each of its leaves.
const MAX_PATH_BYTES: usize = 512;

fn is_public(item: Node) -> bool {
    item.child(0).is_some_and(|first| first.kind() == "visibility_modifier")
}

fn refine(definition: &mut Definition, item: Node, _: &str) {
    definition.exported = is_public(item);
    if item.kind() == "impl_item" {
        // `impl<T> Trait for &a::Name<T>` is named `Name`.
        let mut name = item;
        while let Some(next) = name.field("type").or(name.field("name")) {
            name = next;
        }
        definition.name = name.byte_range();
        definition.identity = item.start_byte()..item.field("type").unwrap_or(name).end_byte();
    }
}

fn import(node: Node, text: &str, out: &mut Builder) {
    let at = node.start_byte();
    let name = node.field("name").map_or("", |name| name.text(text));
    match node.kind() {
        "use_declaration" => {
            if let Some(tree) = node.field("argument") {
                let named = if tree.kind() == "scoped_identifier" { None } else { tree.field("path") };
                add_importation(out, node, named.unwrap_or(tree).text(text), "use");
                use_tree(tree, at, text, out);
            }
        }
        "extern_crate_declaration" => {
            add_importation(out, node, name, "extern crate");
            let alias = node.field("alias").map_or(name, |alias| alias.text(text));
            out.refer(at, Reference::new(Via::Import, name).alias(alias));
        }
        "mod_item" => {
            let reference = match path_attribute(node, text) {
                Some(path) => Reference::new(Via::Include, path),
                None => Reference::new(Via::Submodule, name.trim_start_matches("r#")),
            };
            out.refer(at, reference.alias(name));
        }
        _ => {
            let path = node.text(text);
            if (path.starts_with("crate::") || path.starts_with("super::")) && !path.contains('<') {
                out.refer(at, Reference::new(Via::Path, path));
            }
        }
    }
}

/// The file named by `#[path = "..."]` above a `mod` item.
fn path_attribute<'a>(item: Node, text: &'a str) -> Option<&'a str> {
    std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|node| node.kind() == "attribute_item" || node.is_extra())
        .filter_map(|node| node.part("attribute"))
        .find(|attribute| attribute.named_child(0).is_some_and(|name| name.text(text) == "path"))
        .and_then(|attribute| Some(attribute.field("value")?.unquoted(text)))
}

/// Flattens `a::{b, c::d as e, f::*}` into one reference per leaf.
fn use_tree(tree: Node, at: usize, text: &str, out: &mut Builder) {
    let join = |prefix: &str, node: Option<Node>| {
        let path: String = node.map_or("", |node| node.text(text)).split_whitespace().collect();
        match (prefix, path.as_str()) {
            ("", _) => path,
            (_, "" | "self") => prefix.to_owned(),
            _ => format!("{prefix}::{path}"),
        }
    };
    let mut pending = vec![(String::new(), tree)];
    while let Some((prefix, node)) = pending.pop() {
        let (path, alias) = match node.kind() {
            _ if prefix.len() > MAX_PATH_BYTES => continue,
            "use_list" => {
                pending.extend(node.parts().into_iter().rev().map(|part| (prefix.clone(), part)));
                continue;
            }
            "scoped_use_list" => {
                pending.extend(node.field("list").map(|list| (join(&prefix, node.field("path")), list)));
                continue;
            }
            "use_wildcard" => (join(&prefix, node.named_child(0)), Some(GLOB)),
            "use_as_clause" => {
                (join(&prefix, node.field("path")), node.field("alias").map(|it| it.text(text)))
            }
            _ => (join(&prefix, Some(node)), None),
        };
        let alias = alias.or(path.rsplit("::").next()).unwrap_or_default();
        out.refer(at, Reference::new(Via::Import, &path).alias(alias));
    }
}
