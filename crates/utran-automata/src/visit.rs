//! A mutable visitor of syntax trees, which every pass that rewrites them uses.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use crate::{
    Automaton, Binder, Declaration, Declared, Edge, Expr, Formula, Location, Name, Network, RESERVED_WORDS, Statement,
    Type,
};

/// What a pass does at each kind of node. A closure on expressions is a visitor too.
pub trait Visitor {
    /// This is called for each expression, after its operands have been visited.
    fn expr(&mut self, _expr: &mut Expr) {}

    /// This is called where a name is declared and where it is used, but not for fields or locations.
    fn name(&mut self, _name: &mut Name) {}

    /// This is called for each declaration, before its parts are visited.
    fn declaration(&mut self, _declaration: &mut Declaration) {}

    /// This is called for the binder of each variable, type, parameter and counter, before its parts are visited.
    fn binder(&mut self, _binder: &mut Binder) {}

    /// This is called for each type, before its parts are visited.
    fn ty(&mut self, _ty: &mut Type) {}
}

impl<F: FnMut(&mut Expr)> Visitor for F {
    fn expr(&mut self, expr: &mut Expr) {
        self(expr);
    }
}

/// A visitor that replaces each name in the map by its value.
pub struct Rename(pub HashMap<Name, Name>);

impl Visitor for Rename {
    fn name(&mut self, name: &mut Name) {
        if let Some(new) = self.0.get(name) {
            name.clone_from(new);
        }
    }
}

/// The identifiers that are in use, which new ones must avoid.
#[derive(Debug, Clone, Default)]
pub struct Names {
    taken: HashSet<Name>,
    last_suffix: HashMap<Name, usize>,
}

static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| RESERVED_WORDS.split_whitespace().collect());

impl Names {
    pub fn of(network: &mut Network) -> Self {
        let mut names = Self::default();
        network.visit(&mut names);
        network.automata.iter().for_each(|automaton| names.take_places(automaton));
        names
    }

    pub fn of_automaton(automaton: &mut Automaton) -> Self {
        let mut names = Self::default();
        automaton.visit(&mut names);
        names.take_places(automaton);
        names
    }

    fn take_places(&mut self, automaton: &Automaton) {
        self.taken.insert(automaton.name.clone());
        self.taken.extend(automaton.locations.iter().map(|location| location.name.clone()));
    }

    /// Takes and returns the first of `wish`, `wish_2`, `wish_3` and so on that is neither in use nor reserved.
    pub fn fresh(&mut self, wish: &str) -> Name {
        let mut name = Name::from(wish);
        while RESERVED.contains(name.as_str()) || !self.taken.insert(name.clone()) {
            let suffix = self.last_suffix.entry(wish.into()).or_insert(1);
            *suffix += 1;
            name = format!("{wish}_{suffix}").into();
        }
        name
    }
}

impl Visitor for Names {
    fn name(&mut self, name: &mut Name) {
        if !self.taken.contains(name) {
            self.taken.insert(name.clone());
        }
    }
}

/// A syntax tree that a [`Visitor`] can walk.
pub trait Visit {
    fn visit(&mut self, visitor: &mut impl Visitor);
}

/// Visits each of several trees.
macro_rules! visit {
    ($visitor:ident: $($tree:expr),+) => {{ $($tree.visit($visitor);)+ }};
}

impl<T: Visit> Visit for [T] {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        self.iter_mut().for_each(|tree| tree.visit(visitor));
    }
}

impl<T: Visit> Visit for Option<T> {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        self.as_mut_slice().visit(visitor);
    }
}

impl Visit for Name {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visitor.name(self);
    }
}

impl Visit for Expr {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        match self {
            Self::Int(_) | Self::Real(_) | Self::Bool(_) => {}
            Self::Name(name) => visit!(visitor: name),
            Self::Field(a, _) | Self::Not(a) | Self::Negate(a) | Self::Postfix(_, a) => visit!(visitor: a),
            Self::Index(a, b) | Self::Binary(_, a, b) | Self::Assign(_, a, b) => visit!(visitor: a, b),
            Self::Call(name, arguments) => visit!(visitor: name, arguments),
            Self::Method(process, _, arguments) => visit!(visitor: process, arguments),
            Self::Power(pair) | Self::Range(pair) => visit!(visitor: pair),
            Self::Rate(clock) => visit!(visitor: clock),
            Self::Conditional(parts) => visit!(visitor: parts),
            Self::Quantified(_, binder, body) => visit!(visitor: binder, body),
            Self::List(elements) | Self::Temporal(_, elements) => visit!(visitor: elements),
        }
        visitor.expr(self);
    }
}

impl Visit for Binder {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visitor.binder(self);
        visit!(visitor: self.name, self.ty);
    }
}

impl Visit for Type {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visitor.ty(self);
        match self {
            Self::Void | Self::Bool | Self::Int(None) | Self::Double | Self::Clock | Self::Channel { .. } => {}
            Self::Int(Some(range)) => visit!(visitor: range),
            Self::Named(name) => visit!(visitor: name),
            Self::Struct(fields) => fields.iter_mut().for_each(|field| visit!(visitor: field.ty)),
            Self::Array(element, size) => visit!(visitor: element, size),
        }
    }
}

impl Visit for Declaration {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visitor.declaration(self);
        match &mut self.declared {
            Declared::Type(binder) => visit!(visitor: binder),
            Declared::Variable { binder, initial, .. } => visit!(visitor: binder, initial),
            Declared::Function(function) => {
                function.parameters.iter_mut().for_each(|parameter| visit!(visitor: parameter.binder));
                visit!(visitor: function.name, function.returns, function.body);
            }
        }
    }
}

impl Visit for Statement {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        match self {
            Self::Declare(declaration) => visit!(visitor: declaration),
            Self::Evaluate(exprs) => visit!(visitor: exprs),
            Self::Block(body) => visit!(visitor: body),
            Self::If { condition, then, otherwise } => visit!(visitor: condition, then, otherwise),
            Self::While { condition, body } | Self::DoWhile { body, condition } => visit!(visitor: condition, body),
            Self::For { start, condition, step, body } => visit!(visitor: start, condition, step, body),
            Self::Each { binder, body } => visit!(visitor: binder, body),
            Self::Return(value) => visit!(visitor: value),
        }
    }
}

impl Visit for Location {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visit!(visitor: self.invariant, self.rate, self.stopped, self.at_horizon);
    }
}

impl Visit for Edge {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visit!(visitor: self.selects, self.guard, self.updates, self.weight);
        if let Some(sync) = &mut self.sync {
            visit!(visitor: sync.channel);
        }
    }
}

impl Visit for Automaton {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visit!(visitor: self.declarations, self.locations, self.edges);
    }
}

impl Visit for Formula<Expr> {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        match self {
            Self::Eventually(claim) | Self::Always(claim) => visit!(visitor: claim),
            Self::LeadsTo(cause, effect) => visit!(visitor: cause, effect),
        }
    }
}

impl Visit for Network {
    fn visit(&mut self, visitor: &mut impl Visitor) {
        visit!(visitor: self.declarations, self.automata);
        self.queries.iter_mut().for_each(|query| visit!(visitor: query.formula));
    }
}
