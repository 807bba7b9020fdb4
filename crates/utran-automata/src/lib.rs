//! Networks of stochastic timed automata, in UPPAAL's declaration and expression language.
//!
//! A [`Network`] is syntax: names and trees, which passes rewrite and exporters print. [`Model::resolve`] checks its
//! types and lays its variables out in one flat memory, and that [`Model`] is what engines run.
//!
//! This crate is internal to utran and has no stable API.

pub mod model;
mod network;
mod operator;
mod parse;
mod print;
mod resolve;
mod syntax;
mod visit;

pub use model::Model;
pub use network::{Automaton, Direction, Edge, Formula, Location, LocationKind, Network, Query, RECORD, Stage, Sync};
pub use operator::{Fault, Math, Operator};
pub use parse::{Parser, RESERVED_WORDS};
pub use print::Listed;
pub use resolve::TypeError;
pub use syntax::{Binder, Declaration, Declared, Expr, Function, Name, Parameter, Quantifier, Statement, Type};
pub use visit::{Names, Rename, Visit, Visitor};
