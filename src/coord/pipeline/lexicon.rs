//! Look-ups in lexicon.toml.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::parse::terms::{Term, Word, words};

pub static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let source: Source = toml::from_str(include_str!("lexicon.toml")).expect("lexicon.toml is valid");
    let phrases = |phrases: Vec<String>| phrases.iter().map(|phrase| phrase_terms(phrase)).collect();
    let entry = |(chinese, english): (String, String)| [chinese, english].map(|it| (phrase_terms(&it), it));
    Lexicon {
        filler: phrase_terms(&source.filler).into_iter().collect(),
        particles: source.particles,
        cues: source.cues.into_iter().map(|(cue, list)| (cue, phrases(list))).collect(),
        glossary: source.glossary.into_iter().map(entry).collect(),
    }
});

/// What a step of a plan does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cue {
    Create,
    Change,
    Verify,
    Outline,
    Revise,
    Shell,
    Web,
}

#[derive(Deserialize)]
struct Source {
    filler: String,
    particles: String,
    cues: BTreeMap<Cue, Vec<String>>,
    glossary: BTreeMap<String, String>,
}

pub struct Lexicon {
    filler: HashSet<Term>,
    particles: String,
    cues: BTreeMap<Cue, Vec<Vec<Term>>>,
    /// Each entry in both languages, as terms and as text.
    glossary: Vec<[(Vec<Term>, String); 2]>,
}

/// The terms of a text, in no order.
#[derive(Clone, Debug, Default)]
pub struct Bag(HashSet<Term>);

fn phrase_terms(phrase: &str) -> Vec<Term> {
    words(phrase).iter().map(Word::term).collect()
}

impl Lexicon {
    pub fn is_filler(&self, word: &Word) -> bool {
        let is_particle = |c| self.particles.contains(c);
        word.text.chars().all(char::is_numeric)
            || word.text.contains(is_particle)
            || self.filler.contains(&word.term())
    }
}

impl Bag {
    pub fn of(text: &str) -> Self {
        Self(phrase_terms(text).into_iter().collect())
    }

    pub fn has(&self, term: Term) -> bool {
        self.0.contains(&term)
    }

    fn has_all(&self, terms: &[Term]) -> bool {
        terms.iter().all(|&term| self.has(term))
    }

    pub fn shows(&self, cue: Cue) -> bool {
        LEXICON.cues.get(&cue).is_some_and(|phrases| phrases.iter().any(|phrase| self.has_all(phrase)))
    }

    /// The glossary's words for these in the other language, separated by commas.
    pub fn translations(&self) -> String {
        let both_ways = LEXICON.glossary.iter().flat_map(|[one, other]| [(one, other), (other, one)]);
        let found = both_ways.filter(|((terms, _), _)| self.has_all(terms));
        found.map(|(_, (_, text))| text.as_str()).collect::<Vec<_>>().join(",")
    }

    /// The share of either's terms that both have.
    pub fn likeness(&self, other: &Self) -> f64 {
        self.0.intersection(&other.0).count() as f64 / self.0.union(&other.0).count().max(1) as f64
    }
}
