//! Resolves TeX's references within the document, of one file or many, that makes them.

use std::collections::{HashMap, HashSet};

use crate::parse::outline::{Kind, Reference, Status, Via};
use crate::parse::paths;
use crate::parse::project::{FileId, Project, Resolution, Vertex};

pub fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    let target = &*reference.target;
    let found =
        |vertex: Option<Vertex>| vertex.map_or(Resolution::Missing, |it| Resolution::member(it, None));
    let load = |endings: &[&str]| {
        let mains = main_files(project, file).iter().map(|&main| project.directory(main));
        find_file(project, mains.chain(paths::ancestors(project.path(file))), target, endings)
    };
    match reference.via {
        Via::Proof if target.is_empty() => {
            found(statement_before(project, Vertex { file, node: reference.from }))
        }
        Via::Proof | Via::Label => found(in_document(project, file, &format!("tex:{target}"))),
        Via::Citation => found(in_document(project, file, &format!("cite:{target}"))),
        Via::Link => Resolution::file(load(&["", ".pdf", ".png", ".jpg", ".jpeg", ".eps"])),
        Via::Import => {
            load(&[".sty"]).map_or(Resolution::External(target.into()), |it| Resolution::file(Some(it)))
        }
        _ => Resolution::file(load(input_endings(project, file, reference))),
    }
}

fn input_endings(project: &Project, file: FileId, reference: &Reference) -> &'static [&'static str] {
    if &*project.outline(file).node(reference.from).label == "bibliography" {
        &[".bib", ""]
    } else {
        &[".tex", ""]
    }
}

fn find_file<'a>(
    project: &Project,
    mut directories: impl Iterator<Item = &'a str>,
    name: &str,
    endings: &[&str],
) -> Option<FileId> {
    directories.find_map(|directory| {
        endings.iter().find_map(|end| project.file_in(directory, &[name, end].concat()))
    })
}

/// A proof with no stated subject proves the last statement before it, at its own level.
fn statement_before(project: &Project, proof: Vertex) -> Option<Vertex> {
    let outline = project.outline(proof.file);
    let parent = outline.node(proof.node).parent;
    let is_statement =
        |index: u32| matches!(outline.node(index).status, Some(Status::Unproved | Status::Unknown));
    let siblings = (parent + 1..proof.node).rev().filter(|&index| outline.node(index).parent == parent);
    let mut candidates = siblings.take_while(|&index| outline.node(index).kind != Kind::Definition);
    let node =
        candidates.find(|&index| is_statement(index)).or(Some(parent).filter(|&it| is_statement(it)))?;
    Some(Vertex { node, ..proof })
}

/// Two papers in one workspace may use the same label, and neither may borrow the other's.
fn in_document(project: &Project, file: FileId, key: &str) -> Option<Vertex> {
    let own = main_files(project, file);
    let candidates = project.declared(key).iter().copied().filter(|candidate| {
        let theirs = main_files(project, candidate.file);
        (own.is_empty() && theirs.is_empty()) || own.iter().any(|main| theirs.contains(main))
    });
    project.nearest(file, candidates)
}

/// The files with a `\documentclass` that take in `file`, itself included.
fn main_files<'a>(project: &'a Project, file: FileId) -> &'a [FileId] {
    let by_file = project.main_files.get_or_init(|| {
        let mut by_file: HashMap<FileId, Vec<FileId>> = HashMap::new();
        for main in project.files().filter(|&file| project.outline(file).option("class").next().is_some()) {
            included_by(project, main)
                .into_iter()
                .for_each(|file| by_file.entry(file).or_default().push(main));
        }
        by_file
    });
    by_file.get(&file).map_or(&[], Vec::as_slice)
}

fn included_by(project: &Project, main: FileId) -> HashSet<FileId> {
    let mut included = HashSet::from([main]);
    let mut pending = vec![main];
    while let Some(file) = pending.pop() {
        for input in project.outline(file).references.iter().filter(|reference| reference.via == Via::Include)
        {
            let directories = [project.directory(main), project.directory(file)].into_iter();
            let found = find_file(project, directories, &input.target, input_endings(project, file, input));
            pending.extend(found.filter(|&found| included.insert(found)));
        }
    }
    included
}
