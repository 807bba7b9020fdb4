//! The expressions of a process, with their names looked up and their sorts checked.

use foldhash::HashMap;
use utran_automata::{Expr, Name, Operator};
use utran_source::{Diagnostic, Span};

use super::{Owner, wrong};
use crate::read::Parsed;

#[derive(Clone, PartialEq, Eq)]
pub enum Sort {
    Truth,
    Number,
    /// The value is one of these symbols.
    Symbol(Vec<i64>),
}

pub enum Meaning {
    Constant(i64, Sort),
    Variable { first: usize, items: Option<i64>, sort: Sort, owner: Owner },
}

pub enum Term {
    Constant(i64),
    Read(Place),
    Binary(Operator, Box<[Term; 2]>),
    If(Box<[Term; 3]>),
}

pub struct Place {
    first: usize,
    /// An item of an array has its index here, with the number of items.
    index: Option<(Box<Term>, i64)>,
}

type Names = HashMap<Name, Meaning>;

impl Sort {
    /// Returns whether two sorts have a value in common. Comparing two that have none is surely a mistake.
    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Symbol(ours), Self::Symbol(theirs)) => ours.iter().any(|symbol| theirs.contains(symbol)),
            _ => self == other,
        }
    }
}

impl Place {
    pub fn resolve(expr: &Expr, names: &Names, span: Span) -> Parsed<(Self, Sort, Owner)> {
        let (whole, index) = if let Expr::Index(whole, index) = expr { (&**whole, Some(index)) } else { (expr, None) };
        let Expr::Name(name) = whole else { return Err(wrong(span, "a variable is needed here", "name one")) };
        match names.get(name) {
            Some(Meaning::Variable { first, items, sort, owner }) if items.is_some() == index.is_some() => {
                let index =
                    index.map(|index| Term::of_sort(index, &Sort::Number, names, span).map(Box::new)).transpose()?;
                Ok((Self { first: *first, index: index.zip(*items) }, sort.clone(), *owner))
            }
            Some(Meaning::Variable { .. }) => {
                Err(wrong(span, &format!("`{name}` needs an index just if it is an array"), "add one, or remove it"))
            }
            Some(Meaning::Constant(..)) => Err(wrong(span, &format!("`{name}` is no variable"), "name one")),
            None => Err(Diagnostic::unknown("name", name, span, names.keys().map(Name::as_str), "declare it above")),
        }
    }

    /// Returns the position of this variable or item among all variables.
    pub fn position(&self, values: &[i64]) -> Result<usize, String> {
        let Some((index, items)) = &self.index else { return Ok(self.first) };
        match index.value(values)? {
            index if (0..*items).contains(&index) => Ok(self.first + index as usize),
            index => Err(format!("the index {index} is outside 0 to {}", items - 1)),
        }
    }
}

impl Term {
    pub fn of_sort(expr: &Expr, wanted: &Sort, names: &Names, span: Span) -> Parsed<Self> {
        match Self::resolve(expr, names, span)? {
            (term, sort) if sort.meets(wanted) => Ok(term),
            _ => Err(wrong(
                span,
                &format!("`{expr}` can never have a value that fits here"),
                "check which values each side has",
            )),
        }
    }

    fn resolve(expr: &Expr, names: &Names, span: Span) -> Parsed<(Self, Sort)> {
        let of = |expr, sort: &Sort| Self::of_sort(expr, sort, names, span);
        let choice = |condition, then, otherwise| Self::If([condition, then, otherwise].into());
        Ok(match expr {
            Expr::Int(value) => (Self::Constant(*value), Sort::Number),
            Expr::Bool(truth) => (Self::Constant((*truth).into()), Sort::Truth),
            Expr::Name(name) if let Some(Meaning::Constant(value, sort)) = names.get(name) => {
                (Self::Constant(*value), sort.clone())
            }
            Expr::Name(_) | Expr::Index(..) => {
                Place::resolve(expr, names, span).map(|(place, sort, _)| (Self::Read(place), sort))?
            }
            Expr::Not(inner) => (choice(of(inner, &Sort::Truth)?, Self::Constant(0), Self::Constant(1)), Sort::Truth),
            Expr::Negate(inner) => {
                (Self::Binary(Operator::Subtract, [Self::Constant(0), of(inner, &Sort::Number)?].into()), Sort::Number)
            }
            Expr::Binary(op @ (Operator::And | Operator::Or | Operator::Imply), a, b) => {
                let a = of(a, &Sort::Truth)?;
                let b = of(b, &Sort::Truth)?;
                let settled = Self::Constant((*op != Operator::And).into());
                (if *op == Operator::Or { choice(a, settled, b) } else { choice(a, b, settled) }, Sort::Truth)
            }
            Expr::Binary(op @ (Operator::Equal | Operator::NotEqual), a, b) => {
                let (a, sort) = Self::resolve(a, names, span)?;
                (Self::Binary(*op, [a, of(b, &sort)?].into()), Sort::Truth)
            }
            Expr::Binary(op, a, b) => {
                let sort = if op.is_comparison() { Sort::Truth } else { Sort::Number };
                (Self::Binary(*op, [of(a, &Sort::Number)?, of(b, &Sort::Number)?].into()), sort)
            }
            Expr::Conditional(parts) => match (
                of(&parts[0], &Sort::Truth)?,
                Self::resolve(&parts[1], names, span)?,
                Self::resolve(&parts[2], names, span)?,
            ) {
                (condition, (a, Sort::Symbol(ours)), (b, Sort::Symbol(theirs))) => {
                    (choice(condition, a, b), Sort::Symbol([ours, theirs].concat()))
                }
                (condition, (a, sort), (b, other)) if sort == other => (choice(condition, a, b), sort),
                _ => return Err(wrong(span, "the branches of this `?:` are of different kinds", "make them alike")),
            },
            _ => {
                return Err(wrong(
                    span,
                    &format!("`{expr}` cannot stand here"),
                    "compare with `==`; assignments come after `do`",
                ));
            }
        })
    }

    /// Returns the value of the term, or the reason why it has none.
    pub fn value(&self, values: &[i64]) -> Result<i64, String> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Read(place) => values.get(place.position(values)?).copied().ok_or_else(String::new),
            Self::Binary(op, operands) => {
                op.on_integers(operands[0].value(values)?, operands[1].value(values)?).map_err(|it| it.to_string())
            }
            Self::If(parts) => parts[if parts[0].value(values)? == 0 { 2 } else { 1 }].value(values),
        }
    }
}
