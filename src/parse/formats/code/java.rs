//! Java: a class is found by its declared package, wherever its file lies.

use tree_sitter::Node;

use super::{Definition, Language, add_importation};
use crate::parse::formats::syntax::{Grammar, NodeExt};
use crate::parse::formats::{Format, Reader};
use crate::parse::outline::{Builder, Draft, GLOB, Kind, Reference, Via};
use crate::parse::project::{FileId, Project, Resolution};

pub static FORMAT: Format =
    Format { name: "java", files: &[".java"], root: Kind::Module, reader: Reader::Text(read), resolve };

static LANGUAGE: Language = Language {
    grammar: Grammar::new(|| tree_sitter_java::LANGUAGE.into(), &[include_str!("queries/java.scm")]),
    import,
    refine,
};

fn read(text: &str, out: &mut Builder) {
    out.enter_namespace(0, "java:");
    LANGUAGE.read(text, out);
}

fn refine(definition: &mut Definition, node: Node, _: &str) {
    definition.exported = node.part("modifiers").is_some_and(|modifiers| modifiers.part("public").is_some());
}

fn import(statement: Node, text: &str, out: &mut Builder) {
    let Some(name) = statement.part("scoped_identifier").or(statement.part("identifier")) else { return };
    let name = name.text(text);
    if statement.kind() == "package_declaration" {
        out.add(Draft::new(Kind::Module, name, statement.byte_range()).label("package"));
        return out.enter_namespace(0, &format!("java:{name}."));
    }
    add_importation(
        out,
        statement,
        name,
        if statement.part("static").is_some() { "static" } else { "import" },
    );
    let alias =
        if statement.part("asterisk").is_some() { GLOB } else { name.rsplit('.').next().unwrap_or(name) };
    out.refer(statement.start_byte(), Reference::new(Via::Import, name).alias(alias));
}

fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    let name = &*reference.target;
    let package_files = |package: &str| project.declared(&format!("java:{package}."));
    if !package_files(name).is_empty() {
        return Resolution::all(package_files(name).to_vec());
    }
    // Nested classes and static members follow the name of a top-level class.
    let mut splits = name.rmatch_indices('.').map(|(at, _)| (&name[..at], name[at + 1..].split('.').next()));
    let class = |name: &str| project.nearest_declared(file, &format!("java:{name}"));
    let found = class(name).map(|class| (class, None));
    if let Some((class, member)) =
        found.or_else(|| splits.find_map(|(outer, member)| Some((class(outer)?, member))))
    {
        return Resolution::member(class, member);
    }
    let package: Vec<_> = name.split('.').take_while(|part| !part.starts_with(char::is_uppercase)).collect();
    let package = package.join(".");
    if package_files(&package).is_empty() {
        Resolution::External(package.into())
    } else {
        Resolution::Missing
    }
}
