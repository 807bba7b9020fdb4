//! Evaluates constants and initial values, before any run.

use super::{Resolved, Resolver, ensure};
use crate::model::{Evaluate, Function, Place, Storage, Term};
use crate::{Expr, Fault};

/// The most terms that are evaluated for all the constants and initial values of a model.
const MAX_WORK: u64 = 100_000_000;

impl Resolver {
    /// Returns the word that a term always gives, if it is a constant expression. `resolve` makes the term.
    pub(super) fn known(&mut self, resolve: impl FnOnce(&mut Self) -> Resolved<Term>) -> Resolved<Option<i64>> {
        let first_own = self.model.variables.len();
        let term = resolve(self)?;
        // Selects and locals are no part of the state, and still vary.
        let varies = |place: &Place| {
            self.storage_of(place) != Some(Storage::Constant) && place.variable.is_none_or(|number| number < first_own)
        };
        let is_constant =
            self.effects_of(&term).ignores_state() && !term.any_access(|access| access.place().is_some_and(varies));
        is_constant.then(|| self.evaluate(&term)).transpose()
    }

    pub(super) fn constant(&mut self, expr: &Expr) -> Resolved<i64> {
        let value = self.known(|this| Ok(this.integer(expr)?.term))?;
        value.ok_or_else(|| format!("`{expr}` is not a constant").into())
    }

    /// Carries out an initialisation before time 0.
    pub(super) fn preset(&mut self, assignment: &Term) -> Resolved<()> {
        match assignment {
            Term::Sequence(parts) => parts.iter().try_for_each(|part| self.preset(part)),
            Term::Store(place, value) | Term::SetClock(place, value) if let Some(slot) = place.slot() => {
                let is_allowed = !self.is_portable() || matches!(**value, Term::Int(_) | Term::Real(_));
                ensure(is_allowed, "an initial value must be a constant within the variable's range")?;
                let word = self.evaluate(&self.pure(Term::clone(value))?)?;
                let origin = (0.0 - f64::from_bits(word as u64)).to_bits() as i64;
                self.model.memory[slot as usize] = if matches!(assignment, Term::Store(..)) { word } else { origin };
                Ok(())
            }
            Term::Copy { from, .. } => {
                self.pure(Term::Address(from.clone()))?;
                self.evaluate(assignment).map(drop)
            }
            other => self.evaluate(other).map(drop),
        }
    }

    /// Evaluates a term with every variable at its initial value.
    pub(super) fn evaluate(&mut self, term: &Term) -> Resolved<i64> {
        let mut start =
            InitialState { functions: &self.model.functions, memory: &mut self.model.memory, work: &mut self.work };
        start.word(term).map_err(|fault| fault.to_string().into())
    }
}

/// The state before a run.
struct InitialState<'a> {
    functions: &'a [Function],
    memory: &'a mut [i64],
    work: &'a mut u64,
}

impl<'a> Evaluate<'a> for InitialState<'a> {
    fn functions(&self) -> &'a [Function] {
        self.functions
    }

    fn memory(&mut self) -> &mut [i64] {
        self.memory
    }

    fn is_at(&self, _process: usize, location: usize) -> bool {
        location == 0
    }

    fn spend(&mut self) -> Result<(), Fault> {
        *self.work += 1;
        if *self.work > MAX_WORK { Err(Fault::EndlessLoop) } else { Ok(()) }
    }
}
