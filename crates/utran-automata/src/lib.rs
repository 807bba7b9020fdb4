//! Networks of stochastic timed automata, in UPPAAL's declaration and expression language.
//!
//! A [`Network`] is syntax: names and trees, which passes rewrite and exporters print. [`Model::resolve`] checks its
//! types and lays its variables out in one flat memory, and that [`Model`] is what engines run. A [`System`]
//! is the syntax of a model that someone wrote in UPPAAL, with templates, and a [`Resolver`] makes a model of that.
//!
//! This crate is internal to utran and has no stable API.

mod fault;
mod fingerprint;
mod interval;
mod math;
pub mod model;
mod name;
mod network;
mod operator;
mod parse;
mod print;
pub mod question;
mod resolve;
mod syntax;
mod system;
mod temporal;
mod visit;

pub use fault::Fault;
pub use fingerprint::{Fingerprint, Fingerprinted};
pub use interval::Interval;
pub use math::Math;
pub use model::Model;
pub use name::Name;
pub use network::{
    Argument, Automaton, Direction, Edge, Family, Formula, Label, Location, LocationKind, Network, Query, RECORD,
    STEERED_DRAW, Stage, Sync,
};
pub use operator::Operator;
pub use parse::{Parser, RESERVED_WORDS};
pub use print::Listed;
pub use resolve::{Resolver, TypeError};
pub use syntax::{Binder, Declaration, Declared, Expr, Function, Parameter, Quantifier, Statement, Temporal, Type};
pub use system::{Instance, Item, Member, System, Template};
pub use temporal::{TemporalFormula, Window};
pub use visit::{Names, Rename, Visit, Visitor};
