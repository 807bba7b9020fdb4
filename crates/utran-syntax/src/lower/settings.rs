//! Attributes, clauses and the settings whose values are words.

use indexmap::IndexMap;
use utran_graph::{Concurrency, Isolation, OnDeadline, OnDeadlock, Preemption, ReadLocks, Scheduling, Word, limits};
use utran_source::{Code, Diagnostic, Spanned, one_of};

use super::Lowering;
use super::value::Value;
use crate::ast::{Expr, ExprKind, Setting};

const UNLIMITED: &str = "unlimited";

/// Every word that a constant may hold.
pub fn words() -> impl Iterator<Item = &'static str> {
    let settings = [Scheduling::WORDS, Preemption::WORDS, Concurrency::WORDS, Isolation::WORDS, ReadLocks::WORDS];
    settings.into_iter().chain([OnDeadlock::WORDS, OnDeadline::WORDS, &[UNLIMITED]]).flatten().copied()
}

pub struct Settings<'a>(IndexMap<&'static str, &'a Setting>);

impl<'a> Settings<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Expr> {
        self.0.get(key).map(|setting| &setting.value)
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn settings(&mut self, written: &'a [Setting]) -> Settings<'a> {
        let mut settings = IndexMap::new();
        for setting in written {
            if settings.insert(setting.key.value, setting).is_some() {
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
        for (key, setting) in settings.0.iter().filter(|(key, _)| !allowed.contains(key)) {
            self.report(Code::Misplaced, setting.key.span, format!("{what} cannot have `{key}`"), hint);
        }
    }

    pub(super) fn word_or_default<W: Word>(&mut self, settings: &Settings<'a>, key: &str) -> Spanned<W> {
        let word = settings.get(key).and_then(|expr| Some(Spanned { value: self.word(expr, key)?, span: expr.span }));
        word.unwrap_or_default()
    }

    pub(super) fn word<W: Word>(&mut self, expr: &'a Expr, key: &str) -> Option<W> {
        let choices = || format!("`{key}` is {}", one_of(W::WORDS.iter().copied()));
        let value = match &expr.value {
            ExprKind::Name(name) if !self.is_defined(name) => {
                let unknown = || {
                    Diagnostic::unknown(
                        &format!("value of `{key}`"),
                        name,
                        expr.span,
                        W::WORDS.iter().copied(),
                        choices(),
                    )
                };
                return self.diagnostics.keep(W::from_word(name).ok_or_else(unknown));
            }
            _ => self.evaluate(expr)?,
        };
        match (&value, &expr.value) {
            (Value::Word(word), _) if let Some(value) = W::from_word(word) => Some(value),
            // A constant that is called `short` but holds a time does not hide the word.
            (_, ExprKind::Name(name)) if let Some(value) = W::from_word(name) => Some(value),
            _ => self.fail(Code::WrongKind, expr.span, format!("`{key}` cannot be {}", value.describe()), choices()),
        }
    }

    /// `None` if they are unlimited.
    pub(super) fn cpus(&mut self, expr: &'a Expr) -> Option<i64> {
        match self.evaluate(expr)? {
            Value::Word(UNLIMITED) => None,
            _ => self.integer(expr, "the number of CPUs", 1..=limits::INTEGER),
        }
    }
}
