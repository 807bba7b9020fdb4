//! What names mean at one point of a text. A later definition hides an earlier one, and changes no older scope.

use std::sync::Arc;

use super::ast::Function;
use crate::types::{Shape, Type};
use crate::value::Value;

#[derive(Debug, Clone, Default)]
pub struct Scope(Option<Arc<Entry>>);

#[derive(Debug)]
struct Entry {
    name: String,
    meaning: Meaning,
    outer: Scope,
}

#[derive(Debug, Clone)]
pub enum Meaning {
    Type(Type),
    Function(Macro),
    /// A constant is a function without parameters whose value is known.
    Constant(Value),
    /// A parameter belongs to a function, to `map` or to `subset`.
    Parameter(Value),
    /// An iterator belongs to a quantifier, and has the ordinal of the value that is being expanded.
    Iterator(Type, i64),
}

/// A function, which is expanded wherever it is called.
#[derive(Debug, Clone)]
pub struct Macro {
    pub function: Arc<Function>,
    pub scope: Scope,
    /// A function that is defined in a transition has its subnet here, and the number of functions before it in that
    /// transition.
    pub local: Option<(usize, usize)>,
}

impl Scope {
    pub fn built_in() -> Self {
        [("bool", Shape::Truth), ("int", Shape::Signed), ("unsigned", Shape::Unsigned), ("char", Shape::Character)]
            .iter()
            .fold(Self::default(), |scope, (name, shape)| scope.with(name, Meaning::Type(Type::whole(shape))))
    }

    pub fn with(&self, name: &str, meaning: Meaning) -> Self {
        Self(Some(Entry { name: name.into(), meaning, outer: self.clone() }.into()))
    }

    /// Returns all definitions, the innermost first.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Meaning)> {
        std::iter::successors(self.0.as_deref(), |entry| entry.outer.0.as_deref()).map(|it| (&*it.name, &it.meaning))
    }

    pub fn ty(&self, name: &str) -> Option<&Type> {
        self.entries().find_map(|(known, meaning)| match meaning {
            Meaning::Type(ty) if known == name => Some(ty),
            _ => None,
        })
    }

    /// Returns what a name means in an expression. Types have a namespace of their own, and are passed over.
    pub fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.entries().find(|(known, meaning)| *known == name && !matches!(meaning, Meaning::Type(_))).map(|it| it.1)
    }
}

/// A scope is dropped in a loop, since a net may have more definitions than the stack has room for.
impl Drop for Scope {
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(Entry { meaning, mut outer, .. }) = next.and_then(Arc::into_inner) {
            drop(meaning);
            next = outer.0.take();
        }
    }
}
