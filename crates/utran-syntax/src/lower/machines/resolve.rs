//! What a name stands for in a controller, by the rules in [`crate::scope`].

use std::ops::RangeInclusive;

use utran_graph::machines::{Cell, Sort, Term};

use super::{ControllerLowering, Declared};
use crate::scope::{BuiltIn, Context, Scope};

/// What a name or an attribute stands for before it has an index.
pub enum Meaning {
    Single((Term, Sort)),
    Objects { class: usize, first: i64, indices: RangeInclusive<i64> },
    Rows { cell: Cell, sort: Sort, rows: RangeInclusive<i64> },
}

/// What a name has been found to be.
pub enum Resolved {
    Term(Meaning),
    /// A constant or a local, which has yet to be evaluated.
    Value,
    /// A literal that each of these enumerations has, with its position there.
    Literal(Vec<(usize, usize)>),
    Class(usize),
    Enumeration(usize),
}

impl ControllerLowering<'_, '_> {
    /// Looks a name up. The `expected` sort settles what `none` is, and a literal that several enumerations have.
    pub(super) fn resolve(&self, context: Context, name: &str, expected: Option<&Sort>) -> Option<Resolved> {
        context.resolve(|scope| self.find(scope, name, expected))
    }

    fn find(&self, scope: Scope, name: &str, expected: Option<&Sort>) -> Option<Resolved> {
        let single = |term, sort| Resolved::Term(Meaning::Single((term, sort)));
        match scope {
            Scope::Variable => self.variables.find(name).cloned().map(|(term, sort)| single(term, sort)),
            Scope::Attribute => {
                let class = self.this?;
                let attribute = self.built.classes[class].attributes.iter().position(|it| it.name == name)?;
                Some(Resolved::Term(self.cell(class, Term::This, attribute)))
            }
            Scope::ExpectedLiteral => {
                let &Sort::Literal(enumeration) = expected? else { return None };
                Some(Resolved::Literal(vec![(enumeration, self.enumerations[enumeration].get_index_of(name)?)]))
            }
            Scope::Object => Some(match self.objects.get(name)?.clone() {
                Declared { class, first, indices: None } => single(Term::Value(first), Sort::Object(class)),
                Declared { class, first, indices: Some(indices) } => {
                    Resolved::Term(Meaning::Objects { class, first, indices })
                }
            }),
            Scope::Local | Scope::Constant => self.find_value(scope, name).map(|_| Resolved::Value),
            Scope::BuiltIn => {
                let expected_class = if let Some(Sort::Object(class)) = expected { Some(*class) } else { None };
                Some(match BuiltIn::named(name, self.this, expected_class)? {
                    BuiltIn::Truth(is_true) => single(Term::Value(is_true.into()), Sort::Truth),
                    BuiltIn::This(class) => single(Term::This, Sort::Object(class)),
                    BuiltIn::NoObject(class) => single(Term::Value(0), Sort::Object(class)),
                })
            }
            Scope::Literal => {
                let owners = self.enumerations.values().enumerate();
                let found =
                    Vec::from_iter(owners.filter_map(|(nth, literals)| Some((nth, literals.get_index_of(name)?))));
                (!found.is_empty()).then_some(Resolved::Literal(found))
            }
            Scope::Class => self.classes.get_index_of(name).map(Resolved::Class),
            Scope::Enumeration => self.enumerations.get_index_of(name).map(Resolved::Enumeration),
        }
    }

    /// Returns an attribute of an object as a single value, or as an array that needs an index.
    pub(super) fn cell(&self, class: usize, object: Term, attribute: usize) -> Meaning {
        let declared = &self.built.classes[class].attributes[attribute];
        let cell = Cell { class, object, attribute, row: None };
        match declared.rows.clone() {
            Some(rows) => Meaning::Rows { cell, sort: declared.sort.clone(), rows },
            None => Meaning::Single((Term::Read(cell.into()), declared.sort.clone())),
        }
    }
}
