//! A model as it is written in UPPAAL: templates, and the processes that are made from them.

use utran_source::{Span, Spanned};

use crate::{Automaton, Declaration, Expr, Name, Parameter};

/// The syntax of a model that has templates and a `system` line.
#[derive(Debug, Clone, Default)]
pub struct System {
    pub global: Vec<Item>,
    pub templates: Vec<Template>,
    /// The declarations that stand before the `system` line. Templates do not see them.
    pub private: Vec<Item>,
    pub members: Vec<Member>,
}

#[derive(Debug, Clone)]
pub enum Item {
    Declaration(Declaration),
    Instance(Instance),
    /// The levels of a `chan priority` declaration, from the lowest up. `None` stands for `default`.
    Priorities(Spanned<Vec<Vec<Option<Expr>>>>),
}

#[derive(Debug, Clone)]
pub struct Template {
    pub parameters: Vec<Spanned<Parameter>>,
    pub automaton: Automaton,
}

/// A full or partial instantiation, written `name(parameters) = of(arguments);`.
#[derive(Debug, Clone)]
pub struct Instance {
    pub name: Name,
    pub parameters: Vec<Spanned<Parameter>>,
    /// The name of a template, or of an instance that is declared earlier.
    pub of: Name,
    pub arguments: Vec<Expr>,
    pub written: Span,
}

/// A name on the `system` line. It makes one process for each way to bind the parameters that it still has.
#[derive(Debug, Clone)]
pub struct Member {
    pub name: Name,
    /// The number of `<` that stand before the name on the line.
    pub priority: u32,
    pub written: Span,
}
