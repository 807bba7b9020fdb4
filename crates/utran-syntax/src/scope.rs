//! The rules of scope: where a name is looked up, and in which order.
//!
//! The lowering and the editor's index of names keep different things under a name, a value or a definition. Both
//! resolve names through this module, so they agree on which declaration a name means.

/// One of the tables in which a name can be found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A parameter of the message that is being taken, or the variable of a machine's loop or of a quantifier.
    Variable,
    /// An attribute of the class whose machine the name is in.
    Attribute,
    /// A literal of the enumeration that is expected at this place.
    ExpectedLiteral,
    Object,
    /// A name that constant expressions can use: a routine's parameter, a pick, an object's index, or a loop variable
    /// that counts through numbers.
    Local,
    Constant,
    /// A [`BuiltIn`] value.
    BuiltIn,
    /// A literal of any enumeration.
    Literal,
    Class,
    Enumeration,
}

/// The kind of place where a name stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// An expression that is evaluated before a run.
    Expression,
    /// A term that a machine computes or a claim is about.
    Term,
    /// The type of an attribute or of a signal's parameter.
    Type,
    /// What a machine's loop or a quantifier goes through.
    Domain,
}

impl Context {
    /// Returns the scopes in the order in which they are searched. An earlier one shadows those after it.
    pub fn scopes(self) -> &'static [Scope] {
        use Scope::{
            Attribute, BuiltIn, Class, Constant, Enumeration, ExpectedLiteral, Literal, Local, Object, Variable,
        };
        match self {
            Self::Expression => &[Local, Constant],
            Self::Term => &[Variable, Attribute, ExpectedLiteral, Object, Local, Constant, BuiltIn, Literal],
            Self::Type => &[Class, Enumeration, Local, Constant],
            Self::Domain => &[Class, Enumeration, Local, Constant, Variable, Attribute, Object, BuiltIn, Literal],
        }
    }

    /// Returns what `find` gives for the first scope that has the name.
    pub fn resolve<T>(self, find: impl FnMut(Scope) -> Option<T>) -> Option<T> {
        self.scopes().iter().copied().find_map(find)
    }
}

/// A value that has a name without a declaration. `Class` is how the caller identifies a class.
pub enum BuiltIn<Class> {
    Truth(bool),
    /// `self`, which is an object of this class.
    This(Class),
    /// `none`, which is a link to no object of this class.
    NoObject(Class),
}

impl<Class> BuiltIn<Class> {
    /// Looks a name up. `self` exists only in a machine of the class `own`, and `none` only where an object is
    /// `expected`.
    pub fn named(name: &str, own: Option<Class>, expected: Option<Class>) -> Option<Self> {
        match name {
            "true" => Some(Self::Truth(true)),
            "false" => Some(Self::Truth(false)),
            "self" => own.map(Self::This),
            "none" => expected.map(Self::NoObject),
            _ => None,
        }
    }
}

/// The names that the enclosing blocks bind, each to a `T`. An inner binding shadows an outer one.
pub struct Bindings<'a, T>(Vec<(&'a str, T)>);

impl<'a, T> Bindings<'a, T> {
    pub fn bind(&mut self, name: &'a str, value: T) {
        self.0.push((name, value));
    }

    pub fn find(&self, name: &str) -> Option<&T> {
        self.0.iter().rfind(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    /// Returns the number of bindings. A block notes it at its start, and passes it to [`Self::leave`] at its end.
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Drops the bindings that were made since [`Self::depth`] returned this number.
    pub fn leave(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(name, _)| *name)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }
}

impl<T> Default for Bindings<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'a, T> FromIterator<(&'a str, T)> for Bindings<'a, T> {
    fn from_iter<I: IntoIterator<Item = (&'a str, T)>>(bindings: I) -> Self {
        Self(bindings.into_iter().collect())
    }
}
