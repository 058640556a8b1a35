//! C and C++. The preprocessor is not run, so every branch of an `#if` is described.

use tree_sitter::Node;

use super::{Definition, Language, add_importation};
use crate::parse::formats::syntax::{Grammar, NodeExt};
use crate::parse::formats::{Format, Reader};
use crate::parse::outline::{Builder, GLOB, Kind, Reference, Via};
use crate::parse::paths;
use crate::parse::project::{FileId, Project, Resolution, Vertex};

pub static C: Format = Format {
    name: "c",
    files: &[".c"],
    root: Kind::Module,
    reader: Reader::Text(|text, out| C_LANGUAGE.read(text, out)),
    resolve,
};

/// A `.h` file may hold either language, and the C++ grammar reads both.
pub static CPP: Format = Format {
    name: "cpp",
    files: &[".cpp", ".cc", ".cxx", ".c++", ".h", ".hpp", ".hh", ".hxx", ".inl"],
    root: Kind::Module,
    reader: Reader::Text(|text, out| CPP_LANGUAGE.read(text, out)),
    resolve,
};

const SHARED: &str = include_str!("queries/c.scm");

static C_LANGUAGE: Language =
    Language { grammar: Grammar::new(|| tree_sitter_c::LANGUAGE.into(), &[SHARED]), import, refine };

static CPP_LANGUAGE: Language = Language {
    grammar: Grammar::new(|| tree_sitter_cpp::LANGUAGE.into(), &[SHARED, include_str!("queries/cpp.scm")]),
    import,
    refine,
};

/// Unwraps a declarator down to its name. What is nearest the name decides: `*f()` is a function, and
/// `(*f)()` a variable.
fn refine(definition: &mut Definition, node: Node, text: &str) {
    let is_static = |specifier: Node| specifier.text(text) == "static";
    definition.exported = !node.part("storage_class_specifier").is_some_and(is_static);
    let Some(mut name) = node.descendant_for_byte_range(definition.name.start, definition.name.end) else {
        return;
    };
    let (mut parameters, mut is_qualified) = (None, false);
    loop {
        let inner = match name.kind() {
            "operator_cast" => {
                definition.name = name.start_byte()..name.field("type").unwrap_or(name).end_byte();
                return;
            }
            "function_declarator" => {
                parameters = name.field("parameters");
                name.field("declarator")
            }
            "pointer_declarator" | "array_declarator" | "init_declarator" => {
                parameters = None;
                name.field("declarator")
            }
            "qualified_identifier" | "template_function" | "template_type" | "template_method" => {
                is_qualified |= name.field("scope").is_some();
                name.field("name")
            }
            "attributed_declarator" | "structured_binding_declarator" => name.named_child(0),
            "reference_declarator" | "parenthesized_declarator" => name.parts().pop(),
            _ => None,
        };
        let Some(inner) = inner else { break };
        name = inner;
    }
    let qualified_from = definition.name.start;
    definition.name = name.byte_range();
    let Some(parameters) = parameters else { return };
    definition.identity = qualified_from..parameters.end_byte();
    match definition.kind {
        // Inside a function, `Widget w(1);` looks like a prototype and is a local.
        Kind::Variable if node.parent().is_some_and(|parent| parent.kind() == "compound_statement") => {}
        Kind::Variable => (definition.kind, definition.label) = (Kind::Function, "declaration".to_owned()),
        Kind::Function if is_qualified => definition.kind = Kind::Method,
        _ => {}
    }
}

fn import(directive: Node, text: &str, out: &mut Builder) {
    let Some(path) = directive.field("path") else { return };
    add_importation(out, directive, path.unquoted(text), "include");
    let via = match path.kind() {
        "string_literal" => Via::Include,
        "system_lib_string" => Via::Import,
        _ => return,
    };
    out.refer(directive.start_byte(), Reference::new(via, path.unquoted(text)).alias(GLOB));
}

/// The compiler's search path is unknown, so the usual places stand in for it.
fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    let header = &*reference.target;
    let is_quoted = reference.via == Via::Include;
    let nearby =
        || paths::ancestors(project.path(file)).find_map(|directory| project.file_in(directory, header));
    let anywhere = || {
        let candidates = project.files_named(paths::file_name(header)).iter().filter(|&&candidate| {
            let Some(directory) = project.path(candidate).strip_suffix(header) else { return false };
            let is_searched = is_quoted || directory.is_empty() || directory.ends_with("include/");
            candidate != file && is_searched && (directory.is_empty() || directory.ends_with('/'))
        });
        project.nearest(file, candidates.map(|&candidate| Vertex::root(candidate))).map(|found| found.file)
    };
    match is_quoted.then(nearby).flatten().or_else(anywhere) {
        None if !is_quoted => Resolution::External(header.into()),
        found => Resolution::file(found),
    }
}
