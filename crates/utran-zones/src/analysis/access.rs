//! What terms and conditions read and write, which the model's [`Footprints`] find.

use utran_automata::Model;
pub use utran_automata::model::Footprint;
use utran_automata::model::{Footprints, Term};

use crate::condition::{Comparison, Condition};

/// Computes the footprints of a model's terms, and of the conditions that are made from them.
pub struct Accesses<'a> {
    footprints: Footprints<'a>,
    processes: usize,
}

impl<'a> Accesses<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { footprints: Footprints::new(model), processes: model.processes.len() }
    }

    /// Returns the footprint of evaluating the terms one after another.
    pub fn of<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Footprint {
        self.footprints.of(terms)
    }

    /// Extends `footprint` by a term that is evaluated after all that it covers so far.
    pub fn add(&self, term: &Term, footprint: &mut Footprint) {
        self.footprints.add(term, footprint);
    }

    /// Extends `footprint` by all that a condition reads. A test for deadlock depends on where every process is.
    pub fn add_condition(&self, condition: &Condition, footprint: &mut Footprint) {
        condition.contains(&mut |part| {
            match part {
                Condition::Plain(term) => self.add(term, footprint),
                Condition::Compare(Comparison { plus, minus, limit, op: _ }) => {
                    let clocks = [plus].into_iter().chain(minus);
                    clocks.for_each(|clock| self.add(&Term::Load(clock.clone()), footprint));
                    self.add(limit, footprint);
                }
                Condition::Stuck(_) => footprint.looks_at.extend(0..self.processes),
                Condition::And(_) | Condition::Or(_) | Condition::Quantified { .. } => {}
            }
            false
        });
    }
}
