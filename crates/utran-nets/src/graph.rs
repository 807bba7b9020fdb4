//! The reachability graph of a net. A search stores only the markings, so the arcs are computed again when they are
//! asked for.

use std::io::{self, Write};

use utran_explore::store::{Id, Store, StoreError};
use utran_explore::{Size, States};

use crate::walk::{Firing, Tokens, Trace, Walk};

/// A complete reachability graph. Its states are numbered from 0, in breadth-first order.
pub struct Graph<'a> {
    walk: Walk<'a>,
    size: Size,
    store: Box<dyn Store>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(walk: Walk<'a>, size: Size, store: Box<dyn Store>) -> Self {
        Self { walk, size, store }
    }

    pub fn states(&self) -> Id {
        self.store.end()
    }

    /// Returns the tokens of a state, for the shown places that have any.
    pub fn tokens(&mut self, state: Id) -> Result<Tokens, StoreError> {
        self.go_to(state).map(|()| self.walk.tokens())
    }

    /// Returns the firings that are enabled in a state, each with the state to which it leads.
    pub fn successors(&mut self, state: Id) -> Result<Vec<(Firing, Id)>, StoreError> {
        let ends = self.ends(state)?;
        Ok(ends.into_iter().enumerate().map(|(nth, end)| (self.walk.label(nth), end)).collect())
    }

    /// Returns the firings that lead to a state, each with the state from which it comes. This expands every state of
    /// the graph.
    pub fn predecessors(&mut self, state: Id) -> Result<Vec<(Firing, Id)>, StoreError> {
        let mut found = Vec::new();
        for start in 0..self.states() {
            let arriving = self.ends(start)?.into_iter().enumerate().filter(|(_, end)| *end == state);
            found.extend(arriving.map(|(nth, _)| (self.walk.label(nth), start)));
        }
        Ok(found)
    }

    /// Returns a shortest run from the initial marking to a state.
    pub fn run_to(&mut self, state: Id) -> Result<Trace, StoreError> {
        let path = self.store.path_to(state)?;
        self.walk.restart();
        Ok(self.walk.replay(&path, &[]))
    }

    /// Writes the graph in the DOT language of Graphviz.
    pub fn write_dot(&mut self, to: &mut impl Write) -> io::Result<()> {
        let quoted = |lines: &[String]| {
            let escaped = |line: &String| {
                line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
            };
            format!("\"{}\"", Vec::from_iter(lines.iter().map(escaped)).join(r"\n"))
        };
        writeln!(to, "digraph markings {{\n  node [shape=box];\n  0 [peripheries=2];")?;
        for state in 0..self.states() {
            let places = self
                .tokens(state)
                .map_err(io::Error::other)?
                .into_iter()
                .map(|(place, tokens)| format!("{place}: {tokens}"));
            writeln!(
                to,
                "  {state} [label={}];",
                quoted(&Vec::from_iter([format!("@{state}")].into_iter().chain(places)))
            )?;
            for (firing, end) in self.successors(state).map_err(io::Error::other)? {
                writeln!(to, "  {state} -> {end} [label={}];", quoted(&[firing.to_string()]))?;
            }
        }
        writeln!(to, "}}")
    }

    /// Writes the graph as a labelled transition system in the Aldebaran format, in which `i` is the hidden action and
    /// a label cannot hold a quote.
    pub fn write_aut(&mut self, to: &mut impl Write) -> io::Result<()> {
        writeln!(to, "des (0, {}, {})", self.size.arcs, self.states())?;
        for state in 0..self.states() {
            for (firing, end) in self.successors(state).map_err(io::Error::other)? {
                match firing.to_string().replace('"', "'").replace(char::is_control, " ") {
                    _ if firing.is_hidden => writeln!(to, "({state}, i, {end})"),
                    label if label == "i" || label == "tau" => writeln!(to, "({state}, \"{label} ()\", {end})"),
                    label => writeln!(to, "({state}, \"{label}\", {end})"),
                }?;
            }
        }
        Ok(())
    }

    fn go_to(&mut self, state: Id) -> Result<(), StoreError> {
        let mut states = States::default();
        self.store.load(state..state + 1, &mut states, &mut Vec::new())?;
        states.iter().next().map(|state| self.walk.jump(state.key)).ok_or(StoreError::Damaged)
    }

    fn ends(&mut self, state: Id) -> Result<Vec<Id>, StoreError> {
        self.go_to(state)?;
        let successors = self.walk.successors().map_err(|_| StoreError::Damaged)?;
        successors.iter().map(|key| self.store.find(key)?.ok_or(StoreError::Damaged)).collect()
    }
}
