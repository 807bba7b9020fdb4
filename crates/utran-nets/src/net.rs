//! A net, with its expressions reduced to arithmetic.

use utran_explore::ltl::Tableau;
use utran_source::{Diagnostic, Span};

use crate::domain::Domain;
use crate::expr::{Expr, Var};
use crate::types::Type;

/// A net may have at most this many classes of bindings, since each takes a bit of a word.
pub const MAX_CLASSES: usize = 60;

#[derive(Debug, Default)]
pub struct Structure {
    pub places: Vec<Place>,
    /// The transitions are in the order of their definitions, which matters to priorities.
    pub transitions: Vec<Transition>,
    pub classes: Vec<Class>,
    pub assertions: Vec<Assertion>,
    /// For each subnet, this has the net that it is in. The first is the whole net.
    pub parents: Vec<Option<usize>>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Place {
    pub name: String,
    pub span: Span,
    pub ty: Type,
    /// The numbers of tokens that the place may hold.
    pub capacity: Option<Domain>,
    /// The initial tokens, as ordinals in ascending order with their counts.
    pub initial: Vec<(i64, i64)>,
    pub is_constant: bool,
    /// If the place is derived from others, this says whether it holds what it should.
    pub invariant: Option<Expr>,
}

#[derive(Debug)]
pub struct Transition {
    pub name: String,
    pub span: Span,
    pub variables: Vec<Variable>,
    pub inputs: Vec<Flow>,
    pub outputs: Vec<Flow>,
    /// The steps that find the enabled bindings.
    pub plan: Vec<Step>,
    /// The priority is 0 if the transition has none.
    pub priority: i64,
    /// Each class is listed once. A binding belongs to it if the condition holds.
    pub classes: Vec<(usize, Expr)>,
    pub is_hidden: Expr,
    /// The subnets that take part, starting with the outermost.
    pub subnets: Vec<usize>,
}

/// One step of the backtracking search for bindings. It goes on to the next step once for each way in
/// which it succeeds.
#[derive(Debug)]
pub enum Step {
    /// The gate must hold. A fault in it counts only for a binding that passes all other steps.
    Require(Expr),
    /// The variable gets the value of the expression.
    Define(Var, Expr),
    /// The variable gets each value below this bound in turn.
    Try(Var, i64),
    /// The variable `token` gets each value of which the place still has `count` copies, and those are taken.
    Match { place: usize, count: Expr, token: Var },
    /// The place must have these tokens, and they are taken.
    Take(Flow),
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// The variable of the expressions, which holds an ordinal.
    pub var: Var,
    pub is_hidden: bool,
}

/// Some equal tokens on an arc. The token is evaluated only if the count is not 0.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Flow {
    pub place: usize,
    pub count: Expr,
    pub token: Expr,
}

#[derive(Debug)]
pub struct Assertion {
    /// The keyword is `reject` or `deadlock`.
    pub keyword: &'static str,
    pub span: Span,
    pub is_broken: Expr,
}

/// A set of bindings.
#[derive(Debug)]
pub struct Class {
    pub kind: ClassKind,
    pub span: Span,
    /// The label tells the class from the others that are defined at the same span.
    pub label: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClassKind {
    WeaklyFair,
    StronglyFair,
    /// There is a warning if no binding of the class is ever enabled.
    Enabled,
}

#[derive(Debug)]
pub enum Claim {
    Never(Expr),
    Possibly(Expr),
    /// A formula of LTL holds on every run. The tableau is that of its negation, and the letter has a bit for each
    /// proposition.
    OnEveryRun {
        opposite: Tableau,
        letter: Expr,
    },
}

impl Structure {
    /// Returns the classes of this kind, as bits.
    pub fn classes_of(&self, kind: ClassKind) -> u64 {
        self.classes.iter().take(MAX_CLASSES).rfold(0, |bits, class| bits << 1 | u64::from(class.kind == kind))
    }
}

impl Place {
    /// Returns how many different tokens the place can hold at once.
    pub fn room(&self) -> i64 {
        self.ty.count().min(self.capacity.as_ref().map_or(i64::MAX, Domain::high))
    }

    /// Writes tokens of this place, as in `2#a, b`.
    pub fn show(&self, tokens: impl Iterator<Item = (i64, i64)>) -> String {
        let show = |(token, count)| match self.ty.show(token) {
            plain if plain == "{}" && self.ty.count() == 1 => format!("{count}"),
            token if count == 1 => token,
            token => format!("{count}#{token}"),
        };
        Vec::from_iter(tokens.map(show)).join(", ")
    }
}
