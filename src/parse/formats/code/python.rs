//! Python: modules, packages and namespace packages.

use tree_sitter::Node;

use super::{Definition, Language, add_importation};
use crate::parse::formats::syntax::{Grammar, NodeExt};
use crate::parse::formats::{Format, Reader};
use crate::parse::outline::{Builder, GLOB, Kind, Reference, Via};
use crate::parse::paths;
use crate::parse::project::{FileId, Project, Resolution, Vertex};

pub static FORMAT: Format = Format {
    name: "python",
    files: &[".py", ".pyi", ".pyw"],
    root: Kind::Module,
    reader: Reader::Text(|text, out| LANGUAGE.read(text, out)),
    resolve,
};

static LANGUAGE: Language = Language {
    grammar: Grammar::new(|| tree_sitter_python::LANGUAGE.into(), &[include_str!("queries/python.scm")]),
    import,
    refine,
};

fn refine(definition: &mut Definition, node: Node, text: &str) {
    definition.exported = text.as_bytes().get(definition.name.start) != Some(&b'_');
    if definition.kind != Kind::Variable {
        definition.range = node.code_range();
    }
}

fn import(statement: Node, text: &str, out: &mut Builder) {
    let at = statement.start_byte();
    let names = statement.children_by_field_name("name", &mut statement.walk()).collect::<Vec<_>>();
    let names = names.into_iter().map(|name| {
        let original = name.field("name").unwrap_or(name).text(text);
        (original, name.field("alias").map_or(original, |alias| alias.text(text)))
    });
    if statement.kind() == "import_statement" {
        for (module, alias) in names {
            add_importation(out, statement, module, "import");
            out.refer(at, Reference::new(Via::Import, module).alias(alias));
        }
        return;
    }
    let module = statement.field("module_name").map_or("__future__", |module| module.text(text));
    add_importation(out, statement, module, "from");
    if statement.part("wildcard_import").is_some() {
        out.refer(at, Reference::new(Via::Import, module).alias(GLOB));
    }
    for (name, alias) in names {
        out.refer(at, Reference::new(Via::Import, module).member(name).alias(alias));
    }
}

fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    let dotted = reference.target.trim_start_matches('.');
    let base = match reference.target.len() - dotted.len() {
        0 => {
            let top = dotted.split('.').next().unwrap_or(dotted);
            match import_root(project, file, top, reference) {
                Some(root) => root,
                None => return Resolution::External(top.into()),
            }
        }
        dots => match paths::ancestors(project.path(file)).nth(dots - 1) {
            Some(package) => package.to_owned(),
            None => return Resolution::Missing,
        },
    };
    resolve_in(project, &base, reference)
}

fn resolve_in(project: &Project, base: &str, reference: &Reference) -> Resolution {
    let dotted = reference.target.trim_start_matches('.');
    let module = paths::child(base, &dotted.replace('.', "/"));
    let member = reference.member.as_deref();
    if let Some(submodule) = member.and_then(|name| module_file(project, &paths::child(&module, name))) {
        return Resolution::file(Some(submodule));
    }
    let found =
        if dotted.is_empty() { package_file(project, &module) } else { module_file(project, &module) };
    match found {
        Some(file) => Resolution::member(Vertex::root(file), member),
        None if project.has_directory(&paths::child(&module, member.unwrap_or(""))) => {
            Resolution::all(Vec::new())
        }
        None => Resolution::Missing,
    }
}

fn package_file(project: &Project, directory: &str) -> Option<FileId> {
    ["__init__.py", "__init__.pyi"].iter().find_map(|name| project.file(&paths::child(directory, name)))
}

fn module_file(project: &Project, module: &str) -> Option<FileId> {
    package_file(project, module)
        .or_else(|| ["py", "pyi"].iter().find_map(|extension| project.file(&format!("{module}.{extension}"))))
}

/// The directory that `sys.path` would need for `top` to be the workspace's own module.
fn import_root(project: &Project, file: FileId, top: &str, reference: &Reference) -> Option<String> {
    // A package's own directory is not on the path: `import json` beside `json.py` means the library.
    let around =
        paths::ancestors(project.path(file)).filter(|directory| package_file(project, directory).is_none());
    let distributions = ["pyproject.toml", "setup.py"].into_iter().flat_map(|name| project.files_named(name));
    let roots: Vec<String> = around
        .chain(distributions.map(|&manifest| project.directory(manifest)))
        .flat_map(|directory| [directory.to_owned(), paths::child(directory, "src")])
        .collect();
    let has_module = |root: &&String| module_file(project, &paths::child(root, top)).is_some();
    // A directory without `__init__.py` counts only if it really holds the module asked for.
    let has_namespace_package = |root: &&String| !resolve_in(project, root, reference).targets().is_empty();
    roots.iter().find(has_module).or_else(|| roots.iter().find(has_namespace_package)).cloned()
}
