//! The syntax tree of a net.

use std::sync::Arc;

use utran_automata::Operator;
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
    /// Each parameter is a type and a name.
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
    /// The transition has this priority class, or with `None` a class of its own.
    Priority(Option<i64>),
}

/// A variable with its type and perhaps a condition, written `T x (condition)`.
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
    Word(Word),
    Name(Name),
    Call(Name, Vec<Expression>),
    OfType(OfType, Name),
    Prefix(Prefix, Expression),
    Infix(Infix, Expression, Expression),
    Select(Expression, Vec<Expression>),
    Cast(Name, Expression),

    Braces(Vec<(Option<Name>, Expression)>),
    Member(Expression, Name),
    WithMember(Expression, Name, Expression),
    Item(Expression, Expression),
    WithItem(Expression, Expression, Expression),
    /// `member = value` makes a union.
    Tagged(Name, Expression),
    Holds(Expression, Name),

    /// `T x! (condition)` chooses any value. If the text gives no name, the binder's name is empty.
    Choice(Binder),
    Quantified(Quantifier, Binder, Expression),
    /// `.x` or `:x` is an indexed variable. The second name is that of its iterator, if that is not the innermost.
    Indexed(Index, Name, Option<Name>),

    List(Vec<Expression>),
    Place(Name),
    /// A comprehension evaluates its body for each token of a multiset.
    Each {
        how: Comprehension,
        count: Option<Name>,
        token: Name,
        bag: Expression,
        body: Expression,
    },

    Enabled(Name),
    /// `trans t: condition` picks bindings, in a set of bindings.
    Bindings(Name, Option<Expression>),
}

/// A keyword that is an expression by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Undefined,
    Fatal,
    Empty,
    Deadlock,
}

/// An operator whose operand is the name of a type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OfType {
    /// `#T` is the number of the type's values.
    Count,
    /// `<T` is the type's least value.
    Least,
    /// `>T` is the type's greatest value.
    Greatest,
}

/// An operator that stands before its operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Eventually,
    Always,
    Next,
    Successor,
    Predecessor,
    /// `-` negates a number, or removes an item from a buffer.
    Minus,
    /// `~` inverts the bits of a number.
    Complement,
    /// `*` reads an item of a buffer.
    Peek,
    /// `/` is the number of items in a buffer.
    Length,
    /// `%` is the number of items that a buffer still has room for.
    Room,
    Measure(Measure),
}

/// An operator that makes a number of a multiset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Cardinality,
    /// `min` is the least multiplicity of a token.
    Min,
    /// `max` is the greatest multiplicity of a token.
    Max,
}

/// An operator that stands between its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Infix {
    /// `count#tokens` multiplies a multiset.
    Multiple,
    Bags(BagOperator),
    Logic(Connective),
    Comparison(Operator),
    Arithmetic(Arithmetic),
}

/// An operator on two multisets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BagOperator {
    Union,
    Minus,
    Intersect,
    Equals,
    Subset,
}

/// An operator on two truth values or temporal formulas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connective {
    And,
    Or,
    Xor,
    Implies,
    Equivalent,
    Until,
    Release,
}

/// An operator on two numbers. `+` and `-` also add to and remove from a buffer, and the shifts also rotate an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
}

/// How the values of a body are joined, over all values of a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantifier {
    /// `T x: body` is a sum of multisets.
    Sum,
    /// `T x && body` is a conjunction.
    ForAll,
    /// `T x || body` is a disjunction.
    Exists,
}

/// The value of an iterator by which a variable is indexed.
#[derive(Debug, Clone, Copy)]
pub enum Index {
    /// `.x` is the variable for the iterator's present value.
    Current,
    /// `:x` is the variable for the value before that.
    Previous,
}

/// An operator that goes through the tokens of a multiset.
#[derive(Debug, Clone, Copy)]
pub enum Comprehension {
    /// `subset` keeps the tokens that meet a condition.
    Subset,
    /// `map` replaces each token.
    Map,
}

#[derive(Debug)]
pub struct Formula {
    /// This is true if `E<>` stands before the body.
    pub is_possibility: bool,
    pub body: Expression,
}
