//! `pom.xml`: the project, its parent, its modules and its dependencies.

use std::ops::ControlFlow;

use super::xml::{Step, Walker};
use super::{Format, Reader, manifests};
use crate::parse::outline::{Builder, Draft, Kind, Reference, Via};
use crate::parse::project::{FileId, Project, Resolution};

pub static FORMAT: Format =
    Format { name: "maven", files: &["pom.xml"], root: Kind::File, reader: Reader::Text(read), resolve };

/// An open element, and what its children have said about it.
#[derive(Default)]
struct Element {
    name: String,
    start: usize,
    text: String,
    group: String,
    artifact: String,
    scope: String,
}

fn read(text: &str, out: &mut Builder) {
    let mut open: Vec<Element> = Vec::new();
    // Coordinates may use the project's group before the file gives it.
    let mut wanted: Vec<(Element, usize, String)> = Vec::new();
    let mut project = None;
    let walked = Walker::new(out).walk(text.as_bytes(), |step| {
        match step {
            Step::Open { name, start, .. } => {
                open.push(Element { name: name.to_owned(), start, ..Element::default() })
            }
            Step::Text(words) => open.last_mut().into_iter().for_each(|element| element.text.push_str(words)),
            Step::Close { name, end } => {
                let Some(element) = open.pop() else { return ControlFlow::Break(()) };
                let is_managed = open.iter().any(|outer| outer.name == "dependencyManagement");
                let value = element.text.trim().to_owned();
                match (name, open.last_mut()) {
                    ("project", None) => project = Some((element, end)),
                    ("groupId", Some(outer)) => outer.group = value,
                    ("artifactId", Some(outer)) => outer.artifact = value,
                    ("scope", Some(outer)) => outer.scope = value,
                    ("module", Some(outer)) if outer.name == "modules" => {
                        out.add(Draft::new(Kind::Module, &value, element.start..end));
                        out.refer(element.start, Reference::new(Via::Include, &value));
                    }
                    ("parent", Some(outer)) if outer.name == "project" => {
                        if outer.group.is_empty() {
                            outer.group.clone_from(&element.group);
                        }
                        wanted.push((element, end, "parent".to_owned()));
                    }
                    ("dependency", Some(outer)) if outer.name == "dependencies" => {
                        let label = if is_managed { "managed".to_owned() } else { element.scope.clone() };
                        wanted.push((element, end, label));
                    }
                    _ => {}
                }
            }
        }
        ControlFlow::Continue(())
    });
    if let Err(error) = walked {
        error.report(out);
    }

    let project = project.or_else(|| Some((open.into_iter().next()?, text.len())));
    let Some((project, end)) = project else { return };
    let coordinates = |element: &Element| {
        let is_own_group =
            matches!(element.group.as_str(), "${project.groupId}" | "${project.parent.groupId}");
        format!("{}:{}", if is_own_group { &project.group } else { &element.group }, element.artifact)
    };
    out.add(Draft::new(Kind::Project, &coordinates(&project), project.start..end));
    out.declare(project.start, format!("maven:{}", coordinates(&project)));
    for (element, end, label) in wanted {
        let name = coordinates(&element);
        out.add(Draft::new(Kind::Dependency, &name, element.start..end).label(&label).identity(&label));
        out.refer(element.start, Reference::new(Via::Dependency, &name));
    }
}

fn resolve(project: &Project, file: FileId, reference: &Reference) -> Resolution {
    if reference.via == Via::Dependency {
        return manifests::resolve_declared(project, file, "maven", &reference.target);
    }
    let module = |end| project.file_in(project.directory(file), &format!("{}{end}", reference.target));
    Resolution::file(module("/pom.xml").or_else(|| module("")))
}
