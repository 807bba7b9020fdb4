//! Attributes, clauses and the settings whose values are words.

use utran_graph::keywords::{self, Attribute, Keyword, Place, ValueKind};
use utran_graph::{Word, limits};
use utran_source::{Code, Diagnostic, Span, Spanned, one_of};

use super::Lowering;
use super::value::Value;
use crate::ast::{Expr, ExprKind, Setting};

const UNLIMITED: &str = "unlimited";

/// The attributes of one block, each at most once.
pub struct Settings<'a, A>(Vec<(Spanned<A>, &'a Expr)>);

impl<'a, A: Attribute> Settings<'a, A> {
    pub fn get(&self, key: A) -> Option<&'a Expr> {
        self.entry(key).map(|(_, value)| *value)
    }

    /// Returns the attributes that are given, in the order of the table of keywords.
    pub fn iter(&self) -> impl Iterator<Item = (A, &'a Expr)> {
        A::ALL.iter().filter_map(|key| Some((*key, self.get(*key)?)))
    }

    /// Sets an attribute, and returns whether it had a value already.
    pub fn set(&mut self, key: Spanned<A>, value: &'a Expr) -> bool {
        let had_value = self.entry(key.value).is_some();
        self.0.retain(|(old, _)| old.value != key.value);
        self.0.push((key, value));
        had_value
    }

    /// Returns the span from an attribute's keyword to the end of its value.
    pub fn span(&self, key: A) -> Option<Span> {
        self.entry(key).map(|(key, value)| key.span.to(value.span))
    }

    fn entry(&self, key: A) -> Option<&(Spanned<A>, &'a Expr)> {
        self.0.iter().find(|(given, _)| given.value == key)
    }
}

/// Returns every word that a constant may hold, since some attribute takes it as its value.
pub fn value_words<'a>(protocols: &'a [&'a str]) -> Vec<&'a str> {
    keywords::rows().filter_map(|row| row.value?.words(protocols)).flatten().copied().chain([UNLIMITED]).collect()
}

impl<'a> Lowering<'a> {
    /// Collects the attributes of a block, and reports each that is given twice.
    pub(super) fn settings<A: Attribute>(&mut self, written: &'a [Setting<A>]) -> Settings<'a, A> {
        let mut settings = Settings(Vec::new());
        for Setting { key, value } in written {
            if settings.set(*key, value) {
                self.report(Code::Duplicate, key.span, format!("`{}` is given twice", key.value.word()), "keep one");
            }
        }
        settings
    }

    /// Reports each attribute that cannot stand in `place`. The message calls that place `what`.
    pub(super) fn check_place<A: Attribute>(&mut self, settings: &Settings<A>, place: Place, what: &str, hint: &str) {
        for (key, _) in settings.0.iter().filter(|(key, _)| !key.value.places().contains(&place)) {
            let before = if key.value.value() == ValueKind::Tolerance { "deadline … " } else { "" };
            self.report(Code::Misplaced, key.span, format!("{what} cannot have `{before}{}`", key.value.word()), hint);
        }
    }

    /// Lowers the value of an attribute that takes one of the words of `W`.
    pub(super) fn word<W: Word>(&mut self, expr: &'a Expr, key: impl Keyword) -> Option<W> {
        self.choice(expr, key.word(), W::WORDS, "").map(|position| W::VALUES[position])
    }

    pub(super) fn protocol(&mut self, expr: &'a Expr, key: impl Keyword) -> Option<Spanned<String>> {
        let or_else = ", or a file of yours with a `concurrency_control`";
        let position = self.choice(expr, key.word(), self.surroundings.protocols, or_else)?;
        Some(Spanned { value: self.surroundings.protocols[position].into(), span: expr.span })
    }

    /// Returns which of the words an expression stands for. `or_else` ends the hint that lists them.
    fn choice(&mut self, expr: &'a Expr, key: &str, words: &[&str], or_else: &str) -> Option<usize> {
        let choices = || format!("`{key}` is {}{or_else}", one_of(words.iter().copied()));
        let position = |wanted: &str| words.iter().position(|word| *word == wanted);
        let value = match &expr.value {
            ExprKind::Name(name) if !self.is_defined(name) => {
                let what = format!("value of `{key}`");
                let unknown = || Diagnostic::unknown(&what, name, expr.span, words.iter().copied(), choices());
                return self.diagnostics.keep(position(name).ok_or_else(unknown));
            }
            _ => self.evaluate(expr)?,
        };
        match (&value, &expr.value) {
            (Value::Word(word), _) if let Some(position) = position(word) => Some(position),
            // A constant that is called `short` but holds a time does not hide the word.
            (_, ExprKind::Name(name)) if let Some(position) = position(name) => Some(position),
            _ => self.fail(Code::WrongKind, expr.span, format!("`{key}` cannot be {}", value.describe()), choices()),
        }
    }

    /// Lowers the number of CPUs, which is `None` if they are unlimited.
    pub(super) fn cpus(&mut self, expr: &'a Expr) -> Option<i64> {
        match self.evaluate(expr)? {
            Value::Word(word) if *word == *UNLIMITED => None,
            _ => self.integer(expr, "the number of CPUs", 1..=limits::INTEGER),
        }
    }
}
