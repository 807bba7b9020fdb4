//! Attributes, clauses and the settings whose values are words.

use indexmap::IndexMap;
use utran_graph::machines::Deferral;
use utran_graph::{Isolation, OnDeadline, OnDeadlock, Preemption, ReadLocks, Scheduling, Word, limits};
use utran_source::{Code, Diagnostic, Span, Spanned, one_of};

use super::Lowering;
use super::value::Value;
use crate::ast::{Expr, ExprKind, Name, Setting};

const UNLIMITED: &str = "unlimited";

/// By keyword: where that stands, and the value.
pub struct Settings<'a>(IndexMap<&'a str, (Span, &'a Expr)>);

impl<'a> Settings<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Expr> {
        self.0.get(key).map(|(_, value)| *value)
    }

    pub fn replace(&mut self, key: &'a str, value: &'a Expr) {
        self.0.insert(key, (value.span, value));
    }

    /// Of the whole setting.
    pub fn span(&self, key: &str) -> Option<Span> {
        self.0.get(key).map(|(key, value)| key.to(value.span))
    }

    pub fn names(&self, key: &str) -> &'a [Name] {
        if let Some(Expr { value: ExprKind::Names(names), .. }) = self.get(key) { names } else { &[] }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn settings(&mut self, written: &'a [Setting]) -> Settings<'a> {
        let mut settings = IndexMap::new();
        for setting in written {
            if settings.insert(setting.key.value, (setting.key.span, &setting.value)).is_some() {
                self.report(
                    Code::Duplicate,
                    setting.key.span,
                    format!("`{}` is given twice", setting.key.value),
                    "keep one",
                );
            }
        }
        Settings(settings)
    }

    /// Refuses the settings that are not `allowed` on `what`.
    pub(super) fn allow(&mut self, settings: &Settings, allowed: &[&str], what: &str, hint: &str) {
        for (key, (span, _)) in settings.0.iter().filter(|(key, _)| !allowed.contains(key)) {
            let written = if *key == "for" { "deadline … for" } else { key };
            self.report(Code::Misplaced, *span, format!("{what} cannot have `{written}`"), hint);
        }
    }

    /// Every word that a constant may hold.
    pub(super) fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let database =
            [Scheduling::WORDS, Preemption::WORDS, self.surroundings.protocols, Isolation::WORDS, OnDeadlock::WORDS];
        database
            .into_iter()
            .chain([ReadLocks::WORDS, OnDeadline::WORDS, Deferral::WORDS, &[UNLIMITED]])
            .flatten()
            .copied()
    }

    pub(super) fn word_or_default<W: Word>(&mut self, settings: &Settings<'a>, key: &str) -> W {
        settings.get(key).and_then(|expr| self.word(expr, key)).unwrap_or_default()
    }

    pub(super) fn word<W: Word>(&mut self, expr: &'a Expr, key: &str) -> Option<W> {
        self.choice(expr, key, W::WORDS, "").map(|position| W::VALUES[position])
    }

    pub(super) fn protocol(&mut self, expr: &'a Expr) -> Option<Spanned<String>> {
        let or_else = ", or a file of yours with a `concurrency_control`";
        let position = self.choice(expr, "concurrency", self.surroundings.protocols, or_else)?;
        Some(Spanned { value: self.surroundings.protocols[position].into(), span: expr.span })
    }

    /// Which of the words it is. `or_else` ends the hint that lists them.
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

    /// `None` if they are unlimited.
    pub(super) fn cpus(&mut self, expr: &'a Expr) -> Option<i64> {
        match self.evaluate(expr)? {
            Value::Word(word) if *word == *UNLIMITED => None,
            _ => self.integer(expr, "the number of CPUs", 1..=limits::INTEGER),
        }
    }
}
