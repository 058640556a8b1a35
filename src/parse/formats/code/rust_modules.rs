//! Follows Rust paths through the module tree and across the crates of a workspace.

use std::collections::HashMap;

use crate::parse::outline::{GLOB, Kind, ROOT, Reference, Via};
use crate::parse::paths;
use crate::parse::project::{FileId, Project, Resolution, Vertex};

/// Bounds a climb through `#[path]` modules, which may form a loop.
const MAX_MODULE_DEPTH: usize = 64;

pub fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    if is_module_item(reference) {
        return Resolution::file(load(project, file, reference));
    }
    let here = enclosing_module(project, Vertex { file, node: reference.from });
    let mut segments = reference.target.split("::").filter(|segment| !segment.is_empty()).peekable();
    let first = segments.peek().copied().unwrap_or_default();
    let is_local = matches!(first, "self" | "super") || submodule(project, here, first).is_some();
    // After `use time::time;`, the path `time::Duration` still starts at the crate.
    let is_from_elsewhere = |path: &str| path.split_once("::").is_some_and(|(start, _)| start != first);
    let mut module = if first == "crate" {
        segments.next();
        let lineage = std::iter::successors(Some(here), |&module| parent(project, module));
        lineage.take(MAX_MODULE_DEPTH).last().unwrap_or(here)
    } else if is_local {
        here
    } else if let Some(library) = library(project, file, first) {
        segments.next();
        Vertex::root(library)
    } else if reference.target.contains("::") && binds(project, here, first, is_from_elsewhere) {
        return Resolution::member(here, Some(first));
    } else {
        return Resolution::External(first.into());
    };
    while let Some(&segment) = segments.peek() {
        let next = match segment {
            "self" => Some(module),
            "super" => parent(project, module),
            _ => submodule(project, module, segment),
        };
        let Some(next) = next else { break };
        module = next;
        segments.next();
    }
    match (segments.next(), segments.next()) {
        (Some("super"), _) => Resolution::Missing,
        // A last segment may be an item that a macro defines. A module on the way must be there.
        (Some(name), Some(_)) if !binds(project, module, name, |_| true) && !has_glob(project, module) => {
            Resolution::Missing
        }
        (member, _) => Resolution::member(module, member),
    }
}

fn is_module_item(reference: &Reference) -> bool {
    matches!(reference.via, Via::Submodule | Via::Include)
}

/// Whether the module's file defines a type called `name`, or has an import of that name that `counts`.
fn binds(project: &Project, module: Vertex, name: &str, counts: impl Fn(&str) -> bool) -> bool {
    let outline = project.outline(module.file);
    let is_type = |kind: Kind| kind.has_methods() || kind == Kind::Type;
    let imports = |import: &Reference| import.via == Via::Import && import.alias.as_deref() == Some(name);
    outline.nodes.iter().any(|node| &*node.name == name && is_type(node.kind))
        || outline.references.iter().any(|import| imports(import) && counts(&import.target))
}

fn has_glob(project: &Project, module: Vertex) -> bool {
    project.outline(module.file).references.iter().any(|reference| reference.alias.as_deref() == Some(GLOB))
}

fn enclosing_module(project: &Project, vertex: Vertex) -> Vertex {
    let outline = project.outline(vertex.file);
    let node = outline.lineage(vertex.node).find(|&node| outline.node(node).kind == Kind::Module);
    Vertex { node: node.unwrap_or(ROOT), ..vertex }
}

/// Crate roots and `mod.rs` keep their submodules beside them; `a.rs` keeps them in `a/`.
fn owns_directory(path: &str) -> bool {
    matches!(paths::file_name(path), "mod.rs" | "lib.rs" | "main.rs" | "build.rs")
}

/// Where a module's submodules may be, likeliest first.
fn directories(project: &Project, module: Vertex) -> Vec<String> {
    let path = project.path(module.file);
    let beside = paths::parent(path);
    let mut bases = Vec::new();
    if !owns_directory(path) {
        bases.push(path.trim_end_matches(".rs"));
    }
    // Any other file may be a crate root too, unless it is a module of the directory's owner.
    let is_target = matches!(paths::file_name(beside), "bin" | "tests" | "examples" | "benches");
    if bases.is_empty() || is_target || directory_owner(project, beside).is_none() {
        bases.push(beside);
    }
    let outline = project.outline(module.file);
    let inline: Vec<&str> = outline
        .lineage(module.node)
        .filter(|&node| node != ROOT)
        .map(|node| &*outline.node(node).name)
        .collect();
    let descend =
        |base: &str| inline.iter().rev().fold(base.to_owned(), |path, name| paths::child(&path, name));
    bases.into_iter().map(descend).collect()
}

fn directory_owner(project: &Project, directory: &str) -> Option<FileId> {
    ["mod.rs", "lib.rs", "main.rs"]
        .iter()
        .find_map(|name| project.file(&paths::child(directory, name)))
        .or_else(|| project.file(&format!("{directory}.rs")))
}

fn module_file(project: &Project, module: Vertex, name: &str) -> Option<FileId> {
    directories(project, module).iter().find_map(|directory| {
        let stem = paths::child(directory, name);
        project.file(&format!("{stem}.rs")).or_else(|| project.file(&format!("{stem}/mod.rs")))
    })
}

/// The file that a `mod name;` item loads.
fn load(project: &Project, file: FileId, item: &Reference) -> Option<FileId> {
    let module =
        enclosing_module(project, Vertex { file, node: project.outline(file).node(item.from).parent });
    match item.via {
        Via::Submodule => module_file(project, module, &item.target),
        _ if module.node == ROOT => project.file_in(project.directory(file), &item.target),
        _ => {
            directories(project, module).iter().find_map(|directory| project.file_in(directory, &item.target))
        }
    }
}

fn submodule(project: &Project, module: Vertex, name: &str) -> Option<Vertex> {
    let outline = project.outline(module.file);
    let declared = outline.subtree(module.node).skip(1).find(|&index| {
        let node = outline.node(index);
        node.kind == Kind::Module && node.parent == module.node && &*node.name == name
    });
    let Some(node) = declared else {
        // A `mod` item inside a macro call is invisible, but its file is where it must be.
        let undeclared = |file: &FileId| !module_items(project).contains_key(file) && *file != module.file;
        return module_file(project, module, name).filter(undeclared).map(Vertex::root);
    };
    match outline.references.iter().find(|item| item.from == node && is_module_item(item)) {
        Some(item) => load(project, module.file, item).map(Vertex::root),
        None => Some(Vertex { node, ..module }),
    }
}

fn module_items<'a>(project: &'a Project) -> &'a HashMap<FileId, Vertex> {
    project.module_items.get_or_init(|| {
        let mut items = HashMap::new();
        for file in project.files().filter(|&file| project.path(file).ends_with(".rs")) {
            for item in project.outline(file).references.iter().filter(|item| is_module_item(item)) {
                if let Some(loaded) = load(project, file, item) {
                    items.entry(loaded).or_insert(Vertex { file, node: item.from });
                }
            }
        }
        items
    })
}

fn parent(project: &Project, module: Vertex) -> Option<Vertex> {
    let item =
        if module.node == ROOT { module_items(project).get(&module.file).copied() } else { Some(module) };
    if let Some(item) = item {
        return Some(enclosing_module(project, Vertex { node: project.node(item).parent, ..item }));
    }
    let path = project.path(module.file);
    let directory = match paths::file_name(path) {
        "mod.rs" => paths::parent(paths::parent(path)),
        _ if owns_directory(path) => return None,
        _ => paths::parent(path),
    };
    directory_owner(project, directory).filter(|&owner| owner != module.file).map(Vertex::root)
}

/// The root file of the workspace's library that `file` knows as `name`.
fn library(project: &Project, file: FileId, name: &str) -> Option<FileId> {
    let own = project.file_around(file, "Cargo.toml").map(|manifest| project.outline(manifest));
    let renamed =
        own.and_then(|manifest| manifest.option(&format!("rename:{name}")).next().map(str::to_owned));
    let manifest =
        project.nearest_declared(file, &format!("crate:{}", renamed.as_deref().unwrap_or(name)))?.file;
    let root = project.outline(manifest).option("lib").next().unwrap_or("src/lib.rs");
    project.file_in(project.directory(manifest), root)
}
