//! What can go wrong while a net runs.

use utran_source::Span;

use crate::domain::Domain;
use crate::types::Type;

#[derive(Debug, Clone)]
pub struct Fault {
    pub problem: Problem,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Problem {
    Outside(Type),
    Overflow,
    DivisionByZero,
    Shift,
    NegativeCount,
    NoSuchItem,
    Full,
    OtherMember(String),
    NoCounterpart,
    Undefined,
    Fatal,
    Capacity(String, Domain),
    Constant(String),
    Derived(String),
    Limit(Limit),
}

/// A quantity of which a search can handle only so much.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    DifferentTokens,
    TokensOfOneValue,
    Bindings,
    Iterations,
    ProgramSteps,
    LocalMarkings,
}

impl Limit {
    fn describe(self) -> &'static str {
        match self {
            Self::DifferentTokens => "different tokens",
            Self::TokensOfOneValue => "tokens of one value",
            Self::Bindings => "bindings in one marking",
            Self::Iterations => "choices to try in one marking",
            Self::ProgramSteps => "steps in the net's program",
            Self::LocalMarkings => "markings between two meetings",
        }
    }
}

impl Problem {
    pub fn at(self, span: Span) -> Fault {
        Fault { problem: self, span }
    }

    /// Returns the message for this problem. `value` is the value that was refused, if there is one.
    pub fn describe(&self, value: i64) -> String {
        match self {
            Self::Outside(ty) => {
                format!("{} is outside {}", ty.show_code(value), ty.domain.describe(|code| ty.show_code(code)))
            }
            Self::Overflow if value < 0 && value >= i32::MIN.into() => format!("{value} is not `unsigned`"),
            Self::Overflow => "a result does not fit in 32 bits".into(),
            Self::DivisionByZero => "a division by zero".into(),
            Self::Shift => format!("a shift by {value} bits"),
            Self::NegativeCount => format!("there cannot be {value} tokens"),
            Self::NoSuchItem => "the buffer has too few items".into(),
            Self::Full => "the buffer is full".into(),
            Self::OtherMember(name) => format!("the union does not hold its member `{name}`"),
            Self::NoCounterpart => "the union holds a member that the other type lacks".into(),
            Self::Undefined => "`undefined` is reached".into(),
            Self::Fatal => "`fatal` is reached".into(),
            Self::Capacity(place, capacity) => {
                let capacity = capacity.describe(|count| count.to_string());
                format!(
                    "`{place}` would hold {value} token{}, and may hold {capacity}",
                    if value == 1 { "" } else { "s" }
                )
            }
            Self::Constant(place) => format!("the constant place `{place}` would change"),
            Self::Derived(place) => format!("`{place}` no longer holds what its definition says"),
            Self::Limit(limit) => format!("there are too many {}", limit.describe()),
        }
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Undefined | Self::Fatal => "the net says that this must not happen",
            Self::Capacity(..) => "a capacity is a claim, and does not block: widen it, or correct the arcs",
            Self::Constant(_) | Self::Derived(_) => "correct the arcs of that place",
            Self::Limit(Limit::DifferentTokens | Limit::TokensOfOneValue) => {
                "the net may be unbounded; if not, make it smaller"
            }
            Self::Limit(Limit::Bindings | Limit::Iterations | Limit::ProgramSteps | Limit::LocalMarkings) => {
                "make the net smaller; docs/reference/nets.md lists the limits"
            }
            Self::Outside(_)
            | Self::Overflow
            | Self::DivisionByZero
            | Self::Shift
            | Self::NegativeCount
            | Self::NoSuchItem
            | Self::Full
            | Self::OtherMember(_)
            | Self::NoCounterpart => "rule this case out with a condition, or widen the type",
        }
    }
}

/// Faults are equal wherever they are written, so that common subexpressions are computed once.
impl PartialEq for Fault {
    fn eq(&self, other: &Self) -> bool {
        self.problem == other.problem
    }
}

impl Eq for Fault {}

impl std::hash::Hash for Fault {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.problem).hash(state);
    }
}
