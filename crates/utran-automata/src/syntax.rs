//! The abstract syntax of the declaration and expression language.

use std::ops::Not;

use utran_source::Span;

use crate::{Name, Operator};

/// An expression as it is written, with its names unresolved.
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Int(i64),
    Real(f64),
    Bool(bool),
    Name(Name),
    Index(Box<Expr>, Box<Expr>),
    /// A field of a struct or, in a query, a variable or location of a process.
    Field(Box<Expr>, Name),
    Call(Name, Vec<Expr>),
    /// A call of a process's function, which only a query can make.
    Method(Box<Expr>, Name, Vec<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// A power, written `a ** b`.
    Power(Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    /// An assignment `a = b`, or a compound assignment such as `a += b`.
    Assign(Option<Operator>, Box<Expr>, Box<Expr>),
    /// A postfix increment or decrement. The prefix forms are read as `a += 1` and `a -= 1`.
    Postfix(Operator, Box<Expr>),
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
    /// An initialiser list, written `{a, b}`.
    List(Vec<Expr>),
    /// A range that gives the indices of an array, written `int[low, high]`.
    Range(Box<[Expr; 2]>),
    /// The rate of a clock, written `x'` in an invariant.
    Rate(Box<Expr>),
    /// A temporal operator in a query. Its parts are the ends of its window, if it has one, and then its operands.
    Temporal(Temporal, Vec<Expr>),
}

/// A temporal operator. `<>` and `[]` are read as `true U` and `false R`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Temporal {
    Next,
    Until,
    Release,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    Sum,
}

/// A name with its type.
#[derive(Debug, Clone, PartialEq)]
pub struct Binder {
    pub name: Name,
    pub ty: Type,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    Void,
    Bool,
    Int(Option<Box<[Expr; 2]>>),
    Double,
    Clock,
    Channel {
        broadcast: bool,
        urgent: bool,
    },
    Named(Name),
    Struct(Vec<Binder>),
    /// An array of elements. Its size is a number, a range, or the name of a range type.
    Array(Box<Type>, Box<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Declaration {
    /// The lines of the comment that is printed above the declaration.
    pub comment: Vec<String>,
    pub declared: Declared,
    /// Where the declaration is written, if a user has written it.
    pub written: Option<Span>,
    /// Whether the declaration is `meta` or `hybrid`, and so no part of the states of a search.
    pub is_auxiliary: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Declared {
    Type(Binder),
    Variable { binder: Binder, constant: bool, initial: Option<Expr> },
    Function(Function),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Function {
    pub name: Name,
    pub returns: Type,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    pub binder: Binder,
    pub constant: bool,
    pub by_reference: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Declare(Declaration),
    Evaluate(Vec<Expr>),
    Block(Vec<Statement>),
    If { condition: Expr, then: Vec<Statement>, otherwise: Vec<Statement> },
    While { condition: Expr, body: Vec<Statement> },
    DoWhile { body: Vec<Statement>, condition: Expr },
    For { start: Vec<Expr>, condition: Expr, step: Vec<Expr>, body: Vec<Statement> },
    Each { binder: Binder, body: Vec<Statement> },
    Return(Option<Expr>),
}

impl Expr {
    pub fn name(name: impl Into<Name>) -> Self {
        Self::Name(name.into())
    }

    pub fn call(function: impl Into<Name>, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Call(function.into(), arguments.into())
    }

    pub fn at(self, index: Self) -> Self {
        Self::Index(self.into(), index.into())
    }

    pub fn field(self, name: impl Into<Name>) -> Self {
        Self::Field(self.into(), name.into())
    }

    pub fn assign(self, value: Self) -> Self {
        Self::Assign(None, self.into(), value.into())
    }

    /// Returns `self op right`, simplified where an operand is a literal. The operands must be free of side effects.
    pub fn binary(self, op: Operator, right: Self) -> Self {
        use Operator::{Add, And, BitOr, Multiply, Or, Subtract};
        match (self, op, right) {
            (Self::Bool(true), And, kept) | (kept, And, Self::Bool(true)) => kept,
            (Self::Bool(false), Or, kept) | (kept, Or, Self::Bool(false)) => kept,
            (Self::Bool(false), And, _) | (_, And, Self::Bool(false)) => Self::Bool(false),
            (Self::Bool(true), Or, _) | (_, Or, Self::Bool(true)) => Self::Bool(true),
            (Self::Int(0), Add | BitOr, kept) | (kept, Add | Subtract | BitOr, Self::Int(0)) => kept,
            (Self::Int(1), Multiply, kept) | (kept, Multiply, Self::Int(1)) => kept,
            (Self::Int(a), op, Self::Int(b)) if let Ok(value) = op.on_integers(a, b) => {
                if op.gives_truth() {
                    Self::Bool(value != 0)
                } else {
                    Self::Int(value)
                }
            }
            (left, op, right) => Self::Binary(op, left.into(), right.into()),
        }
    }

    /// Simplifies the outermost operator, where its operands allow that.
    pub fn simplified(self) -> Self {
        match self {
            Self::Binary(op, left, right) => left.binary(op, *right),
            Self::Not(operand) => !*operand,
            Self::Negate(operand) if let Self::Int(value) = *operand => Self::Int(-value),
            Self::Conditional(parts) => {
                let [condition, then, otherwise] = *parts;
                condition.choose(then, otherwise)
            }
            other => other,
        }
    }

    pub fn and(self, other: Self) -> Self {
        self.binary(Operator::And, other)
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        match self {
            Self::Bool(true) => then,
            Self::Bool(false) => otherwise,
            condition => Self::Conditional([condition, then, otherwise].into()),
        }
    }

    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        join(terms.into_iter().collect(), &Self::and).unwrap_or(Self::Bool(true))
    }

    pub fn any(terms: impl IntoIterator<Item = Self>) -> Self {
        join(terms.into_iter().collect(), &|a: Self, b| a.binary(Operator::Or, b)).unwrap_or(Self::Bool(false))
    }

    /// Returns whether `test` holds for this expression or for one inside it. It does not look into types.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        let any = |exprs: &[Self]| exprs.iter().any(|expr| expr.contains(test));
        test(self)
            || match self {
                Self::Int(_) | Self::Real(_) | Self::Bool(_) | Self::Name(_) => false,
                Self::Field(a, _) | Self::Not(a) | Self::Negate(a) | Self::Postfix(_, a) => a.contains(test),
                Self::Quantified(_, _, a) | Self::Rate(a) => a.contains(test),
                Self::Index(a, b) | Self::Binary(_, a, b) | Self::Assign(_, a, b) => {
                    a.contains(test) || b.contains(test)
                }
                Self::Call(_, exprs) | Self::List(exprs) | Self::Temporal(_, exprs) => any(exprs),
                Self::Method(process, _, arguments) => process.contains(test) || any(arguments),
                Self::Power(pair) | Self::Range(pair) => any(&**pair),
                Self::Conditional(parts) => any(&**parts),
            }
    }

    /// Returns the name of the variable, if the expression is a variable or an element or field of one.
    pub fn root(&self) -> Option<&Name> {
        match self {
            Self::Name(name) => Some(name),
            Self::Index(whole, _) | Self::Field(whole, _) => whole.root(),
            _ => None,
        }
    }
}

/// Joins terms in pairs. A long list becomes a balanced tree, so that no pass, ours or UPPAAL's, recurses deeply.
pub(crate) fn join<T>(mut terms: Vec<T>, pair: &impl Fn(T, T) -> T) -> Option<T> {
    if terms.len() <= 32 {
        return terms.into_iter().reduce(pair);
    }
    let second_half = terms.split_off(terms.len() / 2);
    Some(pair(join(terms, pair)?, join(second_half, pair)?))
}

impl Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Bool(value) => Self::Bool(!value),
            operand => Self::Not(operand.into()),
        }
    }
}

impl From<bool> for Expr {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<usize> for Expr {
    fn from(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

impl Type {
    pub fn range(low: impl Into<Expr>, high: impl Into<Expr>) -> Self {
        Self::Int(Some([low.into(), high.into()].into()))
    }

    pub fn array(self, size: impl Into<Expr>) -> Self {
        Self::Array(self.into(), size.into().into())
    }

    /// Returns the type of the innermost elements, and the sizes from the outermost in.
    pub fn dimensions(&self) -> (&Self, Vec<&Expr>) {
        let mut element = self;
        let mut sizes = Vec::new();
        while let Self::Array(inner, size) = element {
            sizes.push(&**size);
            element = inner;
        }
        (element, sizes)
    }
}

impl Declaration {
    pub fn variable(name: impl Into<Name>, ty: Type, initial: Option<Expr>) -> Self {
        Declared::Variable { binder: Binder { name: name.into(), ty }, constant: false, initial }.into()
    }

    pub fn constant(name: impl Into<Name>, ty: Type, value: Expr) -> Self {
        Declared::Variable { binder: Binder { name: name.into(), ty }, constant: true, initial: Some(value) }.into()
    }

    pub fn commented(self, comment: impl Into<String>) -> Self {
        Self { comment: vec![comment.into()], ..self }
    }

    pub fn name_mut(&mut self) -> &mut Name {
        match &mut self.declared {
            Declared::Type(binder) | Declared::Variable { binder, .. } => &mut binder.name,
            Declared::Function(function) => &mut function.name,
        }
    }

    pub fn name(&self) -> &Name {
        match &self.declared {
            Declared::Type(binder) | Declared::Variable { binder, .. } => &binder.name,
            Declared::Function(function) => &function.name,
        }
    }
}

impl From<Declared> for Declaration {
    fn from(declared: Declared) -> Self {
        Self { comment: Vec::new(), declared, written: None, is_auxiliary: false }
    }
}
