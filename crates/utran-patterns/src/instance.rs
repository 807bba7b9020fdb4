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
    /// What the automaton that the pattern makes stands for, in the user's words. If the pattern only declares,
    /// this may be the heading of its declarations.
    pub role: String,
    pub kin: Kin,
}

/// The automata with which the one that an instance makes may share a template in an export.
#[derive(Debug, Clone, Default)]
pub enum Kin {
    /// Those of the same pattern.
    #[default]
    Pattern,
    /// Those of the same pattern, which any actor may have.
    AnyActor,
    /// Those that stand for the same part of the spec. This has a name for their template, and that part in words.
    Part(Name, String),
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

impl Delay {
    /// Returns the expressions that the delay is made of.
    pub fn terms(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Window { low, high } => [low].into_iter().chain(high).collect(),
            Self::Windows(windows) => windows.iter_mut().flatten().collect(),
            Self::Drawn(time) => vec![time],
            Self::Steered(_) => Vec::new(),
        }
    }
}

impl Instance {
    pub fn new(pattern: &'static str) -> Self {
        Self { pattern, arguments: Vec::new(), origin: None, role: String::new(), kin: Kin::default() }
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

    pub fn akin_to(self, kin: Kin) -> Self {
        Self { kin, ..self }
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
