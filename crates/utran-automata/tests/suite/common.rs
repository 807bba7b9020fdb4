//! Models that consist of declarations alone, and the plain evaluation of their terms.

use utran_automata::model::{Evaluate, Function, Term};
use utran_automata::{Declaration, Fault, Model, Network, Parser};
use utran_source::SourceId;

pub fn declarations(text: &str) -> Result<Vec<Declaration>, String> {
    let mut parser = Parser::new(SourceId::default(), text);
    let mut all = Vec::new();
    while !parser.at_end() {
        all.extend(parser.declaration().map_err(|error| error.message)?);
    }
    Ok(all)
}

pub fn resolve(text: &str) -> Result<Model, String> {
    Model::resolve(&Network { declarations: declarations(text)?, ..Network::default() })
        .map_err(|error| error.to_string())
}

/// Returns a call of the model's last function, which must have no parameters.
pub fn last_call(model: &Model) -> Term {
    Term::Call(model.functions.len() - 1, Vec::new())
}

/// Evaluates a term at time 0 by walking it, and leaves what it writes in `memory`.
pub fn evaluate(model: &Model, term: &Term, memory: &mut [i64]) -> Result<i64, Fault> {
    State { model, memory }.word(term)
}

struct State<'a> {
    model: &'a Model,
    memory: &'a mut [i64],
}

impl<'a> Evaluate<'a> for State<'a> {
    fn functions(&self) -> &'a [Function] {
        &self.model.functions
    }

    fn memory(&mut self) -> &mut [i64] {
        self.memory
    }

    fn is_at(&self, _process: usize, location: usize) -> bool {
        location == 0
    }

    fn spend(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}
