//! The keywords that a statement can start with in one kind of block.

use utran_graph::keywords::Keyword;

/// The keywords of one kind of block, each with the value of type `K` that the parser matches on.
pub struct Vocabulary<K> {
    /// What an error says was expected, such as "a step".
    pub what: &'static str,
    /// The keywords as they are written, in the order in which a hint lists them.
    pub words: Vec<&'static str>,
    meanings: Vec<K>,
}

impl<K: Copy> Vocabulary<K> {
    pub fn new(what: &'static str) -> Self {
        Self { what, words: Vec::new(), meanings: Vec::new() }
    }

    /// Adds keywords of one kind, for a block that has several kinds.
    pub fn with<Part: Keyword>(mut self, keywords: &[Part], meaning: fn(Part) -> K) -> Self {
        self.words.extend(keywords.iter().map(|keyword| keyword.word()));
        self.meanings.extend(keywords.iter().copied().map(meaning));
        self
    }

    pub fn meaning(&self, word: &str) -> Option<K> {
        self.words.iter().position(|own| *own == word).map(|position| self.meanings[position])
    }
}

impl<K: Keyword> Vocabulary<K> {
    pub fn of(what: &'static str, keywords: &[K]) -> Self {
        Self::new(what).with(keywords, |keyword| keyword)
    }

    pub fn all(what: &'static str) -> Self {
        Self::of(what, K::ALL)
    }
}
