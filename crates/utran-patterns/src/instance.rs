//! A pattern with its arguments: what `plan` makes and `expand` reads.

use utran_automata::{Expr, Name};
use utran_source::Span;

use crate::steering::DrawnTime;

#[derive(Debug, Clone)]
pub struct Instance {
    pub pattern: &'static str,
    pub arguments: Vec<(&'static str, Argument)>,
    /// The place in the spec that the instance stands for. Without one, it has the place of the instance around it.
    pub origin: Option<Span>,
    /// What the automaton that the pattern makes stands for, in the user's words. It is empty if the pattern makes
    /// none.
    pub role: String,
}

#[derive(Debug, Clone)]
pub enum Argument {
    Value(Expr),
    Delay(Delay),
    /// A time that a pattern file declares. It serves as a value and as a duration.
    Time(Expr),
    /// The position of a property, if the design has it.
    Property(Option<usize>),
    /// Patterns in sequence, each of which starts where the one before it ends.
    Chain(Vec<Instance>),
    /// Patterns side by side, which all start at one place and end at one place.
    Alternatives(Vec<Instance>),
}

/// How long a location is stayed in.
#[derive(Debug, Clone)]
pub enum Delay {
    /// The stay lasts any time from `low` to `high`.
    Window { low: Expr, high: Option<Expr> },
    /// The stay lasts any time within one of these windows, which are in order and include their ends.
    Windows(Vec<[Expr; 2]>),
    /// The stay lasts exactly the value that this expression has when the location is entered.
    Drawn(Expr),
    /// Whoever steers the run says how long the stay lasts, when the location is entered.
    Steered(DrawnTime),
}

impl Instance {
    pub fn new(pattern: &'static str) -> Self {
        Self { pattern, arguments: Vec::new(), origin: None, role: String::new() }
    }

    /// Returns an instance of a pattern that makes an automaton.
    pub fn automaton(pattern: &'static str, name: Name, role: String, origin: Span) -> Self {
        Self { role, ..Self::new(pattern).at(origin).with("NAME", Expr::Name(name)) }
    }

    pub fn with(mut self, parameter: &'static str, argument: impl Into<Argument>) -> Self {
        self.arguments.push((parameter, argument.into()));
        self
    }

    /// Returns the name of the automaton that the instance makes, if it makes one.
    pub fn name(&self) -> Option<Name> {
        self.arguments.iter().find_map(|argument| match argument {
            ("NAME", Argument::Value(Expr::Name(name))) => Some(name.clone()),
            _ => None,
        })
    }

    pub fn at(self, origin: Span) -> Self {
        Self { origin: Some(origin), ..self }
    }
}

impl<T: Into<Expr>> From<T> for Argument {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

impl From<Delay> for Argument {
    fn from(delay: Delay) -> Self {
        Self::Delay(delay)
    }
}

pub fn chain(instances: impl IntoIterator<Item = Instance>) -> Argument {
    Argument::Chain(instances.into_iter().collect())
}

pub fn list<T: Into<Expr>>(values: impl IntoIterator<Item = T>) -> Expr {
    Expr::List(values.into_iter().map(Into::into).collect())
}
