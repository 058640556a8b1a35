//! Finds the definition that a name stands for, by scope and by import. No types are inferred.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::parse::outline::{GLOB, Kind, Mention, ROOT, Role, Via};
use crate::parse::project::{FileId, Project, Resolution, Vertex};

/// How many re-exports and glob imports one look-up may follow. They can form loops.
const MAX_HOPS: u32 = 32;

pub struct Mentioned {
    pub vertex: Vertex,
    /// Found through a shared namespace, so no import yet joins the two files.
    pub is_implicit: bool,
}

pub struct Symbols<'a> {
    project: &'a Project<'a>,
    resolutions: &'a [Vec<Resolution>],
    tables: Vec<OnceCell<Table<'a>>>,
}

#[derive(Default)]
struct Table<'a> {
    members: HashMap<(u32, &'a str), u32>,
    exportations: HashMap<&'a str, u32>,
    imports: HashMap<&'a str, &'a Resolution>,
    globs: Vec<&'a Resolution>,
}

impl<'a> Symbols<'a> {
    pub fn new(project: &'a Project<'a>, resolutions: &'a [Vec<Resolution>]) -> Self {
        Self { project, resolutions, tables: project.files().map(|_| OnceCell::new()).collect() }
    }

    fn table(&self, file: FileId) -> &Table<'a> {
        self.tables[file as usize].get_or_init(|| {
            let outline = self.project.outline(file);
            let mut table = Table::default();
            let nodes = || (0..).zip(&outline.nodes).skip(1);
            // A definition is preferred to a prototype or an `impl` of the same name.
            for (index, node) in
                nodes().filter(|it| !it.1.is_secondary()).chain(nodes().filter(|it| it.1.is_secondary()))
            {
                if node.kind == Kind::Exportation {
                    table.exportations.entry(&node.name).or_insert(index);
                } else if !node.kind.is_pointer() {
                    table.members.entry((node.parent, &node.name)).or_insert(index);
                }
            }
            // The methods of an `impl` also belong to its type.
            for (index, node) in nodes().filter(|(_, node)| outline.node(node.parent).is_secondary()) {
                let block = outline.node(node.parent);
                if let Some(&owner) = table.members.get(&(block.parent, &*block.name)) {
                    table.members.entry((owner, &node.name)).or_insert(index);
                }
            }
            for (reference, resolution) in outline.references.iter().zip(&self.resolutions[file as usize]) {
                match reference.alias.as_deref() {
                    Some(GLOB) => table.globs.push(resolution),
                    Some(alias) if reference.via != Via::Path => {
                        table.imports.entry(alias).or_insert(resolution);
                    }
                    _ => {}
                }
            }
            table
        })
    }

    /// The definition that an import names, past any re-exports.
    pub fn imported(&self, resolution: &Resolution) -> Option<Vertex> {
        self.follow(resolution, &mut { MAX_HOPS })
    }

    fn follow(&self, resolution: &Resolution, hops: &mut u32) -> Option<Vertex> {
        let Resolution::Found { targets, member } = resolution else { return None };
        let &[target] = targets.as_slice() else { return None };
        *hops = hops.checked_sub(1)?;
        member.as_deref().map_or(Some(target), |name| self.member(target, name, hops))
    }

    fn child(&self, scope: Vertex, name: &str) -> Option<Vertex> {
        self.table(scope.file).members.get(&(scope.node, name)).map(|&node| Vertex { node, ..scope })
    }

    /// What `scope.name` means to another file.
    fn member(&self, scope: Vertex, name: &str, hops: &mut u32) -> Option<Vertex> {
        if self.project.node(scope).kind != Kind::Module {
            return self.child(scope, name);
        }
        let named = self.named(scope, name, hops).or_else(|| self.exported(scope.file, name, hops));
        named.or_else(|| self.globbed(scope.file, name, hops))
    }

    /// An import comes first: `const a = require("a")` and `mod a;` also define a node called `a`.
    fn named(&self, module: Vertex, name: &str, hops: &mut u32) -> Option<Vertex> {
        let import = self.table(module.file).imports.get(name);
        let own = self.child(module, name);
        let is_stand_in =
            |own: &Vertex| matches!(self.project.node(*own).kind, Kind::Variable | Kind::Module);
        own.filter(|own| !is_stand_in(own)).or_else(|| self.follow(import?, hops)).or(own)
    }

    /// Follows `export default x` and `export { x as y }`.
    fn exported(&self, file: FileId, name: &str, hops: &mut u32) -> Option<Vertex> {
        let index = *self.table(file).exportations.get(name)?;
        let outline = self.project.outline(file);
        let local = outline.mentions.iter().find(|mention| mention.from == index);
        let is_declaration = |&node: &u32| matches!(outline.node(node).kind, Kind::Function | Kind::Class);
        let declared = outline.subtree(index).nth(1).filter(is_declaration).map(|node| Vertex { file, node });
        declared.or_else(|| self.named(Vertex::root(file), &local?.name, hops))
    }

    fn globbed(&self, file: FileId, name: &str, hops: &mut u32) -> Option<Vertex> {
        let globs = &self.table(file).globs;
        let direct =
            globs.iter().find_map(|glob| glob.targets().iter().find_map(|&scope| self.child(scope, name)));
        direct.or_else(|| {
            globs.iter().find_map(|glob| {
                let scope = self.follow(glob, hops).filter(|scope| scope.file != file)?;
                self.member(scope, name, hops)
            })
        })
    }

    pub fn mentioned(&self, from: Vertex, mention: &Mention) -> Option<Mentioned> {
        let outline = self.project.outline(from.file);
        let mut scopes = outline.lineage(from.node).map(|node| Vertex { node, ..from });
        let is_class = |scope: &Vertex| self.project.node(*scope).kind.has_methods();
        let hops = &mut { MAX_HOPS };
        let explicit = |vertex| Mentioned { vertex, is_implicit: false };
        let head = match mention.qualifier.as_deref() {
            Some(qualifier) if Mention::is_receiver(qualifier) => {
                let class = scopes.find(is_class)?;
                let node = self.project.node(class);
                let owner = self.child(Vertex { node: node.parent, ..class }, &node.name);
                return self
                    .child(class, &mention.name)
                    .or_else(|| self.child(owner?, &mention.name))
                    .map(explicit);
            }
            qualifier => qualifier.unwrap_or(&mention.name),
        };
        let is_visible =
            |scope: &Vertex| scope.node != ROOT && (mention.role == Role::Member || !is_class(scope));
        let local = scopes.filter(is_visible).find_map(|scope| self.child(scope, head));
        let in_namespace = || {
            let key = format!("{}{head}", outline.namespace_at(self.project.node(from).bytes.start)?);
            let is_imported = self.table(from.file).imports.contains_key(head);
            let vertex = self.project.nearest_declared(from.file, &key).filter(|_| !is_imported)?;
            Some(Mentioned { vertex, is_implicit: true })
        };
        let found = local.or_else(|| self.named(Vertex::root(from.file), head, hops)).map(explicit);
        let found =
            found.or_else(in_namespace).or_else(|| self.globbed(from.file, head, hops).map(explicit))?;
        let member = mention.qualifier.as_ref().and_then(|_| self.member(found.vertex, &mention.name, hops));
        Some(Mentioned { vertex: member.unwrap_or(found.vertex), ..found })
    }
}
