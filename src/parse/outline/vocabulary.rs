//! The terms of one file's path and names. Kept per file, so that an edit never rebuilds a shared table.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Node, Outline};
use crate::parse::paths;
use crate::parse::terms::{Term, terms};

/// How often a term occurs in each part of a file's description.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub file_name: u8,
    pub directory: u8,
    pub defined: u8,
    pub used: u8,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    /// Sorted.
    terms: Vec<Term>,
    counts: Vec<Counts>,
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.file_name = self.file_name.saturating_add(other.file_name);
        self.directory = self.directory.saturating_add(other.directory);
        self.defined = self.defined.saturating_add(other.defined);
        self.used = self.used.saturating_add(other.used);
    }
}

impl Node {
    /// False for what only points elsewhere, and for what is merely numbered, such as `code 3`.
    pub fn has_own_name(&self) -> bool {
        let ordinal = self.name.strip_prefix(&*self.label).and_then(|rest| rest.strip_prefix(' '));
        !self.kind.is_pointer() && ordinal.is_none_or(|ordinal| ordinal.parse::<u32>().is_err())
    }
}

impl Vocabulary {
    pub fn of(path: &str, outline: &Outline) -> Self {
        let (none, file_name) = (Counts::default(), paths::file_name(path));
        let stem = file_name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
        let own = [
            (stem.unwrap_or(file_name), Counts { file_name: 1, ..none }),
            (paths::parent(path), Counts { directory: 1, ..none }),
        ];
        let defined = outline.nodes.iter().skip(1).filter(|node| node.has_own_name());
        let defined = defined.map(|node| (&*node.name, Counts { defined: 1, ..none }));
        let imported = outline.references.iter().flat_map(|it| [Some(&*it.target), it.member.as_deref()]);
        let used = imported.flatten().chain(outline.mentions.iter().map(|mention| &*mention.name));

        // Most names repeat, and splitting one is the costly part.
        let mut names: HashMap<&str, Counts> = HashMap::new();
        for (name, counts) in
            own.into_iter().chain(defined).chain(used.map(|it| (it, Counts { used: 1, ..none })))
        {
            names.entry(name).or_default().add(counts);
        }
        let mut table: BTreeMap<Term, Counts> = BTreeMap::new();
        for (name, counts) in names {
            terms(name).into_iter().for_each(|term| table.entry(term).or_default().add(counts));
        }
        let (terms, counts) = table.into_iter().unzip();
        Self { terms, counts }
    }

    pub fn get(&self, term: Term) -> Option<Counts> {
        self.counts.get(self.terms.binary_search(&term).ok()?).copied()
    }

    pub fn size(&self) -> usize {
        self.terms.len()
    }
}
