//! Nodes as parsers find them, and their arrangement into a tree with stable ids.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Kind, Node, ROOT, Status};
use crate::parse::text::{self, LineIndex};

/// Longer names are cut: a name must not become a way to carry a body.
const MAX_NAME_BYTES: usize = 200;

pub struct Draft {
    pub(super) kind: Kind,
    name: String,
    label: String,
    pub(super) range: Range<usize>,
    identity: String,
    status: Option<Status>,
    exported: bool,
    pub(super) is_detail: bool,
}

impl Draft {
    pub fn new(kind: Kind, name: &str, range: Range<usize>) -> Self {
        Self {
            kind,
            name: tidy(name),
            label: String::new(),
            range,
            identity: String::new(),
            status: None,
            exported: false,
            is_detail: false,
        }
    }

    /// A node with no name of its own. It is numbered for display and identified by its content.
    pub fn unnamed(kind: Kind, range: Range<usize>) -> Self {
        Self::new(kind, "", range)
    }

    pub fn label(self, label: &str) -> Self {
        Self { label: tidy(label), ..self }
    }

    /// Tells the node from siblings of the same name, as parameters tell overloads apart. Only hashed.
    pub fn identity(self, identity: &str) -> Self {
        Self { identity: identity.split_whitespace().collect(), ..self }
    }

    pub fn status(self, status: Option<Status>) -> Self {
        Self { status, ..self }
    }

    pub fn exported(self, exported: bool) -> Self {
        Self { exported, ..self }
    }

    fn can_hold(&self, inner: &Self) -> bool {
        // Details never hold structure, so a node has the same parent and id with or without them.
        let is_barred = self.kind.is_pointer()
            || (self.is_detail && (!inner.is_detail || self.kind == Kind::Condition))
            || (self.kind == inner.kind && (self.kind == Kind::Variable || self.range == inner.range));
        !is_barred && inner.range.end <= self.range.end
    }
}

fn tidy(name: &str) -> String {
    text::prefix(name.trim(), MAX_NAME_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A file's nodes in order of position.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The nodes that the index keeps, which alone can own a reference.
    structure: Vec<u32>,
}

impl Tree {
    /// Nests drafts by their ranges. The first draft stands for the file.
    pub fn arrange(mut drafts: Vec<Draft>, text: &str, lines: &LineIndex, max_depth: usize) -> (Self, bool) {
        drafts[0].range = 0..text.len();
        for draft in &mut drafts[1..] {
            let start = text.floor_char_boundary(draft.range.start);
            let end = text.floor_char_boundary(draft.range.end).max(start);
            draft.range = start..start + text[start..end].trim_end().len();
        }
        drafts[1..]
            .sort_by_key(|draft| (draft.range.start, Reverse(draft.range.end), !draft.kind.is_pointer()));

        let mut tree = Self { nodes: Vec::with_capacity(drafts.len()), structure: Vec::new() };
        let mut ids = Ids::default();
        let mut ordinals: HashMap<String, usize> = HashMap::new();
        let mut open: Vec<(&Draft, u32)> = Vec::new();
        let mut too_deep = false;
        for draft in &drafts {
            // Not a plain stack: sentences and lines overlap without nesting.
            open.retain(|&(outer, index)| index == ROOT || outer.range.end > draft.range.start);
            if open.len() > max_depth {
                too_deep = true;
                continue;
            }
            let parent =
                open.iter().rev().find(|(outer, _)| outer.can_hold(draft)).map_or(ROOT, |open| open.1);
            let label = if draft.label.is_empty() { draft.kind.name() } else { draft.label.clone() };
            let (name, seed) = if draft.name.is_empty() {
                let ordinal = ordinals.entry(label.clone()).or_default();
                *ordinal += 1;
                (format!("{label} {ordinal}"), &text[draft.range.clone()])
            } else {
                (draft.name.clone(), draft.name.as_str())
            };
            let index = tree.nodes.len() as u32;
            tree.nodes.push(Node {
                id: tree.nodes.get(parent as usize).map_or(0, |parent| ids.next(parent.id, draft, seed)),
                parent,
                kind: draft.kind,
                name: name.into(),
                label: label.into(),
                bytes: draft.range.start as u32..draft.range.end as u32,
                line_start: lines.line_of(draft.range.start),
                line_end: lines.line_of(draft.range.end.saturating_sub(1).max(draft.range.start)),
                status: draft.status,
                exported: draft.exported,
            });
            if !draft.is_detail {
                tree.structure.push(index);
            }
            // One statement may define many names, which are all at the same depth.
            let is_twin = |(last, _): &(&Draft, u32)| (last.kind, &last.range) == (draft.kind, &draft.range);
            if !draft.kind.is_pointer() && (open.len() < 2 || !open.last().is_some_and(is_twin)) {
                open.push((draft, index));
            }
        }
        (tree, too_deep)
    }

    /// The innermost structural node around an offset.
    pub fn owner(&self, offset: usize) -> u32 {
        let started =
            self.structure.partition_point(|&index| self.nodes[index as usize].range().start <= offset);
        let mut index = self.structure[started.saturating_sub(1)];
        while index != ROOT && self.nodes[index as usize].range().end <= offset {
            index = self.nodes[index as usize].parent;
        }
        index
    }
}

#[derive(Default)]
struct Ids {
    repeats: HashMap<blake3::Hash, u32>,
    taken: HashSet<u32>,
}

impl Ids {
    /// Hashes a node's place in the tree. Twins, and the rare collision, are told apart by their order.
    fn next(&mut self, parent: u32, draft: &Draft, seed: &str) -> u32 {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&parent.to_le_bytes()).update(draft.kind.name().as_bytes()).update(&[0]);
        hasher.update(seed.as_bytes()).update(&[0]).update(draft.identity.as_bytes());
        let repeat = self.repeats.entry(hasher.finalize()).or_default();
        loop {
            *repeat += 1;
            let [a, b, c, d, ..] = *hasher.clone().update(&repeat.to_le_bytes()).finalize().as_bytes();
            let id = u32::from_le_bytes([a, b, c, d]);
            if id != 0 && self.taken.insert(id) {
                return id;
            }
        }
    }
}
