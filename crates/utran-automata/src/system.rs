//! A model as it is written in UPPAAL: templates, and the processes that are made from them.

use utran_source::{Span, Spanned};

use crate::{Automaton, Declaration, Expr, Name, Parameter};

#[derive(Debug, Clone, Default)]
pub struct System {
    pub global: Vec<Item>,
    pub templates: Vec<Template>,
    /// What stands before the `system` line. Templates do not see it.
    pub private: Vec<Item>,
    pub members: Vec<Member>,
}

#[derive(Debug, Clone)]
pub enum Item {
    Declaration(Declaration),
    Instance(Instance),
    /// `chan priority`: the levels from the lowest up. `default` is `None`.
    Priorities(Spanned<Vec<Vec<Option<Expr>>>>),
}

#[derive(Debug, Clone)]
pub struct Template {
    pub parameters: Vec<Spanned<Parameter>>,
    pub automaton: Automaton,
}

/// `name(parameters) = of(arguments);`
#[derive(Debug, Clone)]
pub struct Instance {
    pub name: Name,
    pub parameters: Vec<Spanned<Parameter>>,
    /// A template, or an instance that is declared earlier.
    pub of: Name,
    pub arguments: Vec<Expr>,
    pub written: Span,
}

/// A name on the `system` line. It makes one process for each way to bind the parameters that it still has.
#[derive(Debug, Clone)]
pub struct Member {
    pub name: Name,
    /// How many `<` stand before it.
    pub priority: u32,
    pub written: Span,
}
