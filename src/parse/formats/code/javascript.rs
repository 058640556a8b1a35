//! JavaScript and TypeScript: ES modules and CommonJS.

use tree_sitter::Node;

use super::{Definition, Language, add_importation, node_modules};
use crate::parse::formats::syntax::{Grammar, NodeExt};
use crate::parse::formats::{Format, Reader};
use crate::parse::outline::{Builder, Draft, GLOB, Kind, Reference, Role, Via};

pub static JAVASCRIPT: Format =
    format("javascript", &[".js", ".jsx", ".mjs", ".cjs"], |text, out| JS.read(text, out));
pub static TYPESCRIPT: Format =
    format("typescript", &[".ts", ".mts", ".cts"], |text, out| TS.read(text, out));
pub static TSX: Format = format("tsx", &[".tsx"], |text, out| TS_WITH_JSX.read(text, out));

const SHARED: &str = include_str!("queries/ecmascript.scm");
const JSX: &str = include_str!("queries/jsx.scm");
const TYPES: &str = include_str!("queries/typescript.scm");

static JS: Language = language(
    || tree_sitter_javascript::LANGUAGE.into(),
    &[SHARED, JSX, include_str!("queries/javascript.scm")],
);
static TS: Language = language(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), &[SHARED, TYPES]);
static TS_WITH_JSX: Language =
    language(|| tree_sitter_typescript::LANGUAGE_TSX.into(), &[SHARED, JSX, TYPES]);

const fn format(name: &'static str, files: &'static [&'static str], read: fn(&str, &mut Builder)) -> Format {
    Format { name, files, root: Kind::Module, reader: Reader::Text(read), resolve: node_modules::resolve }
}

const fn language(grammar: fn() -> tree_sitter::Language, queries: &'static [&'static str]) -> Language {
    Language { grammar: Grammar::new(grammar, queries), import, refine }
}

/// A lone declarator takes in its `const`, so that reading its range gives a whole statement.
fn refine(definition: &mut Definition, node: Node, _: &str) {
    if node.kind() == "variable_declarator"
        && let Some(declaration) = node.parent().filter(|declaration| declaration.named_child_count() == 1)
    {
        definition.range = declaration.byte_range();
    }
}

fn import(node: Node, text: &str, out: &mut Builder) {
    match node.kind() {
        "import_statement" => import_statement(node, text, out),
        "export_statement" => export_statement(node, text, out),
        "call_expression" => import_call(node, text, out),
        _ => commonjs_export(node, text, out),
    };
}

/// The name and the alias of `a` or `a as b`.
fn specifier<'a>(node: Node, text: &'a str) -> Option<(&'a str, &'a str)> {
    let name = node.field("name")?.unquoted(text);
    Some((name, node.field("alias").map_or(name, |alias| alias.unquoted(text))))
}

fn import_statement(statement: Node, text: &str, out: &mut Builder) -> Option<()> {
    let require = statement.part("import_require_clause");
    let source = require.unwrap_or(statement).field("source")?.unquoted(text);
    add_importation(out, statement, source, if require.is_some() { "require" } else { "static" });
    let whole = || Reference::new(Via::Import, source);
    let mut references = Vec::new();
    for part in require.or(statement.part("import_clause")).map(NodeExt::parts).unwrap_or_default() {
        match part.kind() {
            "identifier" if require.is_some() => references.push(whole().alias(part.text(text))),
            "identifier" => references.push(whole().member("default").alias(part.text(text))),
            "namespace_import" => {
                references.extend(part.part("identifier").map(|name| whole().alias(name.text(text))))
            }
            _ => {
                let names = part.parts().into_iter().filter_map(|node| specifier(node, text));
                references.extend(names.map(|(name, alias)| whole().member(name).alias(alias)));
            }
        }
    }
    if references.is_empty() {
        references.push(whole());
    }
    references.into_iter().for_each(|reference| out.refer(statement.start_byte(), reference));
    Some(())
}

/// `import("x")` and `require("x")`. A computed argument is a node with nothing to resolve.
fn import_call(call: Node, text: &str, out: &mut Builder) -> Option<()> {
    let label = if call.field("function")?.kind() == "import" { "dynamic" } else { "require" };
    let argument = *call.field("arguments")?.parts().first()?;
    if !matches!(argument.kind(), "string" | "template_string")
        || argument.part("template_substitution").is_some()
    {
        add_importation(out, call, "", label);
        return None;
    }
    let source = argument.unquoted(text);
    add_importation(out, call, source, label);
    let whole = || Reference::new(Via::Import, source);
    let binding =
        call.parent().filter(|parent| parent.kind() == "variable_declarator").and_then(|it| it.field("name"));
    let at = call.start_byte();
    match binding {
        Some(name) if name.kind() == "identifier" => out.refer(at, whole().alias(name.text(text))),
        Some(pattern) if pattern.kind() == "object_pattern" && pattern.named_child_count() > 0 => {
            for property in pattern.parts() {
                let [name, alias] = ["key", "value"].map(|field| property.field(field).unwrap_or(property));
                let is_plain = name.child_count() == 0 && alias.child_count() == 0;
                out.refer(
                    at,
                    if is_plain { whole().member(name.text(text)).alias(alias.text(text)) } else { whole() },
                );
            }
        }
        _ => out.refer(at, whole()),
    }
    Some(())
}

fn add_exportation(out: &mut Builder, node: Node, name: &str, label: &str) {
    out.add(Draft::new(Kind::Exportation, name, node.byte_range()).label(label).exported(true));
}

fn export_statement(statement: Node, text: &str, out: &mut Builder) -> Option<()> {
    let specifiers = statement.part("export_clause").map(NodeExt::parts);
    if let Some(source) = statement.field("source") {
        re_export(statement, source.unquoted(text), specifiers, text, out);
    } else if let Some(specifiers) = specifiers {
        for node in specifiers {
            add_exportation(out, node, specifier(node, text)?.1, "named");
            out.mention(Role::Plain, None, node.field("name")?.byte_range());
        }
    } else if statement.part("default").or(statement.part("=")).is_some() {
        add_exportation(out, statement, "default", "default");
        out.mention(Role::Plain, None, statement.part("identifier")?.byte_range());
    } else {
        let mut declaration = statement.field("declaration")?;
        if declaration.kind() == "ambient_declaration" {
            declaration = *declaration.parts().first()?;
        }
        let declared =
            if declaration.field("name").is_some() { vec![declaration] } else { declaration.parts() };
        for name in declared.into_iter().filter_map(|node| node.field("name")).flat_map(bound_names) {
            add_exportation(out, statement, name.unquoted(text), "named");
        }
    }
    Some(())
}

/// The names that a plain or destructuring declaration binds.
fn bound_names(pattern: Node) -> Vec<Node> {
    if !pattern.kind().ends_with("_pattern") {
        return vec![pattern];
    }
    let targets =
        pattern.parts().into_iter().map(|part| part.field("value").or(part.field("left")).unwrap_or(part));
    targets.filter(|target| target.child_count() == 0).collect()
}

fn re_export(statement: Node, source: &str, specifiers: Option<Vec<Node>>, text: &str, out: &mut Builder) {
    let at = statement.start_byte();
    let whole = || Reference::new(Via::Import, source);
    if let Some(specifiers) = specifiers {
        for node in specifiers {
            if let Some((name, alias)) = specifier(node, text) {
                add_exportation(out, node, alias, "re-export");
                out.refer(at, whole().member(name).alias(alias));
            }
        }
    } else {
        let namespace = statement.part("namespace_export").and_then(|clause| clause.parts().pop());
        let alias = namespace.map_or(GLOB, |name| name.unquoted(text));
        add_exportation(out, statement, alias, "re-export");
        out.refer(at, whole().alias(alias));
    }
    add_importation(out, statement, source, "re-export");
}

/// `module.exports = ...`, `module.exports.name = ...` and `exports.name = ...`.
fn commonjs_export(assignment: Node, text: &str, out: &mut Builder) -> Option<()> {
    let (left, right) = (assignment.field("left")?, assignment.field("right")?);
    let mut export = |node: Node, name: &str, value: Node| {
        add_exportation(out, node, name, "commonjs");
        if value.kind().ends_with("identifier") {
            out.mention(Role::Plain, None, value.byte_range());
        }
    };
    if matches!(left.field("object")?.text(text), "exports" | "module.exports") {
        export(assignment, left.field("property")?.text(text), right);
    } else if left.text(text) == "module.exports" && right.kind() == "object" {
        for property in right.parts() {
            let name = property.field("key").or(property.field("name")).unwrap_or(property);
            if name.kind().ends_with("identifier") {
                export(property, name.text(text), property.field("value").unwrap_or(property));
            }
        }
    } else if left.text(text) == "module.exports" {
        export(assignment, "default", right);
    }
    Some(())
}
