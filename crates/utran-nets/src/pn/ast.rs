//! A net as it is written. Operators are kept as they are spelt.

use std::sync::Arc;

use utran_source::Span;

use crate::net::ClassKind;

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Component {
    Type(Name, TypeDefinition),
    Function(Arc<Function>),
    Place(Place),
    Transition { name: Name, is_callee: bool, clauses: Vec<Clause> },
    Reject(Expression),
    Deadlock(Expression),
    Classes(ClassKind, Vec<Expression>),
    Proposition(Name, Expression),
    Subnet(Option<Name>, Vec<Component>),
}

#[derive(Debug)]
pub struct TypeDefinition {
    pub base: Base,
    pub suffixes: Vec<Suffix>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Base {
    Named(Name),
    Enum(Vec<(Name, Option<Expression>)>),
    Struct(Vec<(TypeDefinition, Name)>),
    Union(Vec<(TypeDefinition, Name)>),
    Id(Expression),
}

#[derive(Debug)]
pub enum Suffix {
    Constraint(Constraint),
    Array(TypeDefinition),
    Buffer { is_stack: bool, capacity: Expression },
}

#[derive(Debug)]
pub struct Constraint {
    pub ranges: Vec<Range>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Range {
    Only(Expression),
    Between(Option<Expression>, Option<Expression>),
}

#[derive(Debug)]
pub struct Function {
    pub ty: Name,
    pub name: Name,
    /// Each with its type first.
    pub parameters: Vec<(Name, Name)>,
    pub body: Expression,
}

#[derive(Debug)]
pub struct Place {
    pub name: Name,
    pub capacity: Vec<Constraint>,
    pub ty: TypeDefinition,
    pub is_constant: bool,
    pub marking: Option<Expression>,
}

#[derive(Debug)]
pub enum Clause {
    Variable {
        binder: Binder,
        is_hidden: bool,
    },
    Function(Arc<Function>),
    Input(Name, Expression),
    Output(Name, Expression),
    Gate(Expression),
    Hide(Expression),
    Classes(ClassKind, Expression),
    Call(Name),
    /// `None` is a class of its own.
    Priority(Option<i64>),
}

/// `T x (condition)`
#[derive(Debug)]
pub struct Binder {
    pub ty: Name,
    pub name: Name,
    pub condition: Option<Expression>,
}

#[derive(Debug)]
pub struct Expression {
    pub form: Box<Form>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Form {
    Truth(bool),
    Number(i64),
    Character(u8),
    /// `undefined`, `fatal`, `empty` or `deadlock`.
    Word(&'static str),
    Name(Name),
    Call(Name, Vec<Expression>),
    /// `#T`, `<T` or `>T`.
    OfType(&'static str, Name),
    Prefix(&'static str, Expression),
    Infix(&'static str, Expression, Expression),
    Select(Expression, Vec<Expression>),
    Cast(Name, Expression),

    Braces(Vec<(Option<Name>, Expression)>),
    Member(Expression, Name),
    WithMember(Expression, Name, Expression),
    Item(Expression, Expression),
    WithItem(Expression, Expression, Expression),
    /// `member = value`
    Tagged(Name, Expression),
    Holds(Expression, Name),

    /// `T x! (condition)`. Without a name, the name is empty.
    Choice(Binder),
    /// By `:`, `&&` or `||`.
    Quantified(&'static str, Binder, Expression),
    /// `.x` or `:x`, and the iterator if it is not the innermost.
    Indexed(&'static str, Name, Option<Name>),

    List(Vec<Expression>),
    Place(Name),
    /// `subset` or `map`.
    Each {
        how: &'static str,
        count: Option<Name>,
        token: Name,
        bag: Expression,
        body: Expression,
    },

    Enabled(Name),
    /// `trans t: condition`, in a set of bindings.
    Bindings(Name, Option<Expression>),
}

#[derive(Debug)]
pub struct Formula {
    /// With `E<>` before it.
    pub is_possibility: bool,
    pub body: Expression,
}
