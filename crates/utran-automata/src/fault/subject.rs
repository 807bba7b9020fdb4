//! What a range check is about, so that its fault can be told from others and explained.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use crate::Name;

/// The value that a [`Term::Within`](crate::model::Term::Within) checks. It displays as the subject of an English
/// sentence.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A value that is stored in the variable of this name, or in one of its elements or fields.
    Variable(Name),
    /// An index into the array of this name.
    Index(Name),
    /// An argument of a call. The names are those of the parameter and of its function, in that order.
    Parameter(Box<[Name; 2]>),
    /// The value that a function returns.
    Result,
    /// The value of a `sum` quantifier.
    Sum,
    /// The truth value of the `assert` whose condition has this text.
    Assertion(Name),
    /// The value of the expression with this text, which is an argument of a template or of `record`.
    Expression(Name),
    /// An argument by which a query chooses a process of the family of this name.
    ProcessArgument(Name),
    /// A value that no user has written and that is described by these words, such as a count that an engine keeps.
    Described(Name),
    /// One subject for each of the processes that share the code of the check. An engine picks the right one before
    /// it reports a fault, and no resolved model has this variant.
    Shared(Arc<[Subject]>),
}

impl Display for Subject {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Variable(text) | Self::Expression(text) => write!(f, "`{text}`"),
            Self::Index(array) => write!(f, "an index of `{array}`"),
            Self::Parameter(names) => write!(f, "`{}` of `{}`", names[0], names[1]),
            Self::Result => f.write_str("a function's result"),
            Self::Sum => f.write_str("a sum"),
            Self::Assertion(condition) => write!(f, "the assertion `{condition}`"),
            Self::ProcessArgument(family) => write!(f, "an argument of `{family}`"),
            Self::Described(words) => f.write_str(words),
            Self::Shared(subjects) => f.write_str(&Vec::from_iter(subjects.iter().map(Self::to_string)).join(" or ")),
        }
    }
}
