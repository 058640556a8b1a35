//! Finds the files that a request is about: by BM25F over their names, then along their edges.

use std::collections::HashMap;

use super::{Direction, Graph};
use crate::parse::outline::{Counts, ROOT};
use crate::parse::project::{FileId, Vertex};
use crate::parse::terms::Term;

// These weights were tuned on Scrapy's history; bench/graph/retrieval.py measures them on others.

/// What one occurrence of a term counts for in each part of a file's description.
const IN_FILE_NAME: f32 = 6.0;
const IN_DIRECTORY: f32 = 1.0;
const DEFINED: f32 = 0.4;
const USED: f32 = 0.3;
/// BM25's `b`: how far a file's size discounts its counts.
const LENGTH_DISCOUNT: f32 = 0.35;
/// Work is likelier to concern a large file, by this power of its size.
const SIZE_PRIOR: f32 = 0.1;
/// The share of a hit's score that an only neighbour gains. It halves with each search.
const EDGE_SHARE: f32 = 0.2;

// These are not tuned.

/// How much more a matching file counts once an agent has worked on it.
const FAMILIARITY: f32 = 1.5;
/// A hit below this share of the best is noise.
const FLOOR: f32 = 0.1;

/// A file's relevance to a request, and what each of the request's terms is worth.
pub struct Relevance {
    files: Vec<f32>,
    pub worths: HashMap<Term, f32>,
}

#[derive(Debug, Clone, Copy)]
pub struct Hit {
    pub file: FileId,
    pub score: f32,
    /// From 1.
    pub search: usize,
    /// For a later search: the earlier hit that led here, and which way the edge points from it.
    pub via: Option<(FileId, Direction)>,
}

impl Relevance {
    pub fn of(graph: &Graph, terms: &[(Term, f32)]) -> Self {
        let vocabularies: Vec<_> = graph.files.iter().map(|file| &file.outline.vocabulary).collect();
        let population = vocabularies.len() as f32;
        let mean_size = vocabularies.iter().map(|it| it.size() as f32).sum::<f32>() / population;
        let mut holders: Vec<Vec<(usize, Counts)>> = vec![Vec::new(); terms.len()];
        for (file, vocabulary) in vocabularies.iter().enumerate() {
            for ((term, _), holders) in terms.iter().zip(&mut holders) {
                holders.extend(vocabulary.get(*term).map(|counts| (file, counts)));
            }
        }
        let mut relevance = Self { files: vec![0.0; vocabularies.len()], worths: HashMap::new() };
        for (&(term, weight), holders) in terms.iter().zip(holders) {
            let held = holders.len() as f32;
            let worth = weight * (1.0 + (population - held + 0.5) / (held + 0.5)).ln();
            relevance.worths.insert(term, worth);
            for (file, counts) in holders {
                let size = vocabularies[file].size() as f32;
                let frequency = frequency(counts, size / mean_size);
                relevance.files[file] += worth * frequency / (frequency + 1.0) * size.powf(SIZE_PRIOR);
            }
        }
        relevance
    }

    pub fn favour(&mut self, familiar: impl Iterator<Item = FileId>) {
        familiar.for_each(|file| self.files[file as usize] *= FAMILIARITY);
    }

    /// Puts files that the request names outright ahead of all others.
    pub fn promote(&mut self, named: impl Iterator<Item = FileId>) {
        let lead = self.files.iter().copied().fold(1.0, f32::max);
        named.for_each(|file| self.files[file as usize] += lead);
    }

    /// The first search takes the most relevant files, and each later one the best neighbours of the last's.
    pub fn search(&self, graph: &Graph, searches: usize, results: usize) -> Vec<Hit> {
        let mut scores = self.files.clone();
        let floor = FLOOR * scores.iter().copied().fold(0.0, f32::max);
        let mut candidates: HashMap<FileId, _> =
            (0..).zip(&scores).filter(|(_, score)| **score > floor).map(|(file, _)| (file, None)).collect();
        let mut hits: Vec<Hit> = Vec::new();
        for search in 1..=searches {
            let hit = |(&file, &via)| Hit { file, score: scores[file as usize], search, via };
            let mut found: Vec<Hit> = candidates.iter().map(hit).filter(|hit| hit.score > floor).collect();
            found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.file.cmp(&b.file)));
            found.truncate(results);
            hits.extend(&found);
            if search == searches {
                break;
            }
            candidates.retain(|_, via| via.is_some());
            let share = EDGE_SHARE * 0.5_f32.powi(search as i32 - 1);
            for hit in found {
                for direction in [Direction::Outgoing, Direction::Incoming] {
                    let neighbours = graph.linked_files(hit.file, direction);
                    let gift = share * hit.score / (neighbours.len() as f32).sqrt();
                    for file in neighbours {
                        scores[file as usize] += gift;
                        candidates.entry(file).or_insert(Some((hit.file, direction)));
                    }
                }
            }
            candidates.retain(|file, _| hits.iter().all(|hit| hit.file != *file));
        }
        hits.into_iter().map(|hit| Hit { score: scores[hit.file as usize], ..hit }).collect()
    }
}

/// A term's weighted count. `length` is the file's size as a multiple of the mean.
fn frequency(counts: Counts, length: f32) -> f32 {
    let in_path = IN_FILE_NAME * f32::from(counts.file_name) + IN_DIRECTORY * f32::from(counts.directory);
    let in_names = DEFINED * f32::from(counts.defined) + USED * f32::from(counts.used);
    in_path + in_names / (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * length)
}

impl Graph {
    /// The files that a file needs, or that need it.
    pub fn linked_files(&self, file: FileId, direction: Direction) -> Vec<FileId> {
        let ends = self.neighbours(self.id(Vertex::root(file)), direction).into_iter();
        ends.filter_map(|(end, _)| self.vertex(end))
            .filter(|end| end.node == ROOT)
            .map(|end| end.file)
            .collect()
    }
}
