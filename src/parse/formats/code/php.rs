//! PHP: namespaces, `use`, and includes with a literal path.

use tree_sitter::Node;

use super::{Definition, Language, add_importation};
use crate::parse::formats::syntax::{Grammar, NodeExt};
use crate::parse::formats::{Format, Reader};
use crate::parse::outline::{Builder, Kind, Reference, Via};
use crate::parse::paths;
use crate::parse::project::{FileId, Project, Resolution};

pub static FORMAT: Format = Format {
    name: "php",
    files: &[".php", ".phtml"],
    root: Kind::Module,
    reader: Reader::Text(read),
    resolve,
};

static LANGUAGE: Language = Language {
    grammar: Grammar::new(|| tree_sitter_php::LANGUAGE_PHP.into(), &[include_str!("queries/php.scm")]),
    import,
    refine,
};

fn read(text: &str, out: &mut Builder) {
    out.enter_namespace(0, "php:");
    LANGUAGE.read(text, out);
}

fn refine(definition: &mut Definition, node: Node, text: &str) {
    let is_hidden = node.part("visibility_modifier").is_some_and(|modifier| modifier.text(text) != "public");
    definition.exported = definition.kind != Kind::Module && !is_hidden;
}

fn import(statement: Node, text: &str, out: &mut Builder) {
    let at = statement.start_byte();
    match statement.kind() {
        "namespace_definition" => {
            let prefix = statement.field("name").map(|name| format!("{}\\", name.text(text)));
            out.enter_namespace(at, &format!("php:{}", prefix.unwrap_or_default()));
        }
        "namespace_use_declaration" => {
            let prefix = statement.part("namespace_name").map_or("", |prefix| prefix.text(text));
            let clauses = statement.field("body").unwrap_or(statement).parts();
            for clause in clauses.into_iter().filter(|clause| clause.kind() == "namespace_use_clause") {
                let Some(name) = clause.named_child(0) else { continue };
                let name = format!("{prefix}\\{}", name.text(text));
                let name = name.trim_start_matches('\\');
                let alias = clause.field("alias").map(|alias| alias.text(text)).or(name.rsplit('\\').next());
                add_importation(out, statement, name, "use");
                out.refer(at, Reference::new(Via::Import, name).alias(alias.unwrap_or(name)));
            }
        }
        kind => {
            let path = statement.named_child(0).and_then(|argument| literal_path(argument, text));
            add_importation(
                out,
                statement,
                path.as_deref().unwrap_or(""),
                kind.trim_end_matches("_expression"),
            );
            if let Some(path) = path {
                out.refer(at, Reference::new(Via::Include, &path));
            }
        }
    }
}

/// The path in `'a.php'` or `__DIR__ . '/a.php'`. Anything else is only known when the program runs.
fn literal_path(argument: Node, text: &str) -> Option<String> {
    let argument =
        if argument.kind() == "parenthesized_expression" { argument.named_child(0)? } else { argument };
    let literal = |node: Node| {
        let is_constant = node.kind().ends_with("string") && !node.text(text).contains('$');
        is_constant.then(|| node.unquoted(text).to_owned())
    };
    match argument.field("left").map(|left| left.text(text)) {
        Some("__DIR__" | "dirname(__FILE__)") => Some(format!(".{}", literal(argument.field("right")?)?)),
        Some("dirname(__DIR__)") => Some(format!("..{}", literal(argument.field("right")?)?)),
        _ => literal(argument),
    }
}

fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    let name = &*reference.target;
    if reference.via == Via::Include {
        let places = if name.starts_with('.') { 1 } else { usize::MAX };
        let mut around = paths::ancestors(project.path(file)).take(places);
        return Resolution::file(around.find_map(|directory| project.file_in(directory, name)));
    }
    if let Some(found) = project.nearest_declared(file, &format!("php:{name}")) {
        return Resolution::member(found, None);
    }
    let namespace_files = |namespace: &str| project.declared(&format!("php:{namespace}\\"));
    match name.rsplit_once('\\') {
        _ if !namespace_files(name).is_empty() => Resolution::all(namespace_files(name).to_vec()),
        Some((namespace, _)) if !namespace_files(namespace).is_empty() => Resolution::Missing,
        Some((namespace, _)) => Resolution::External(namespace.into()),
        None => Resolution::External(name.into()),
    }
}
