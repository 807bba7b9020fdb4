//! What a term may read and write, and its value if that is known before a run.

use super::{Mistake, Resolved, Resolver, ensure};
use crate::model::{Evaluate, Function, Place, Statement, Storage, Term};
use crate::{Expr, Fault};

/// The most terms that are evaluated for all the constants and initial values of a model.
const MAX_WORK: u64 = 100_000_000;
/// Of the statements and terms along a chain of calls, all of which are on the stack at once.
const MAX_CALL_DEPTH: usize = 1000;
/// What a call itself counts as.
const CALL: usize = 8;

/// Finer than [`Function::changes_state`]: a function may write to its caller's locals and still be fit for a guard.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    reads_state: bool,
    /// Or draws a number.
    writes_state: bool,
    writes_references: bool,
    call_depth: usize,
}

impl Resolver {
    pub(super) fn effects_of_body(&self, body: &mut [Statement]) -> Resolved<Effects> {
        let mut effects = Effects::default();
        body.iter().for_each(|statement| statement.walk(|term| self.note(term, &mut effects)));
        let deepest_term = body.iter_mut().flat_map(Statement::terms_mut).map(height).max();
        effects.call_depth += CALL + nesting(body) + deepest_term.unwrap_or(0);
        if effects.call_depth > MAX_CALL_DEPTH {
            return Err(Mistake::limit("calls are nested too deeply"));
        }
        Ok(effects)
    }

    fn effects_of(&self, term: &Term) -> Effects {
        let mut effects = Effects::default();
        term.walk(|term| self.note(term, &mut effects));
        effects
    }

    fn note(&self, term: &Term, effects: &mut Effects) {
        let is_state = |place: &Place| matches!(self.storage_of(place), Some(Storage::Global | Storage::Local(_)));
        let write = |place: &Place, effects: &mut Effects| {
            effects.writes_state |= is_state(place);
            effects.writes_references |= place.variable.is_none();
        };
        effects.reads_state |= read_by(term).is_some_and(is_state);
        match term {
            Term::At { .. } => effects.reads_state = true,
            Term::Store(place, _) | Term::SetClock(place, _) | Term::Copy { to: place, .. } => write(place, effects),
            Term::Math(function, _) => effects.writes_state |= function.is_random(),
            Term::Record(_) => effects.writes_state = true,
            Term::Call(function, arguments) => {
                let called = self.effects[*function];
                effects.reads_state |= called.reads_state;
                effects.writes_state |= called.writes_state;
                effects.call_depth = effects.call_depth.max(called.call_depth);
                for (_, argument) in arguments.iter().filter(|_| called.writes_references) {
                    if let Term::Address(place) = argument {
                        write(place, effects);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn storage_of(&self, place: &Place) -> Option<Storage> {
        place.variable.map(|variable| self.model.variables[variable].storage)
    }

    pub(super) fn pure(&self, term: Term) -> Resolved<Term> {
        let effects = self.effects_of(&term);
        let is_pure = !effects.writes_state && !effects.writes_references;
        ensure(is_pure, "only an update may change a variable or draw a number").map(|()| term)
    }

    pub(super) fn steady(&self, term: Term) -> Resolved<Term> {
        ensure(!self.model.reads_clocks(&term), "this cannot depend on a clock")?;
        self.pure(term)
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Resolved<Term> {
        let term = self.integer(expr)?.term;
        self.pure(term)
    }

    /// The word that a term always gives, if there is one. `resolve` makes the term.
    pub(super) fn known(&mut self, resolve: impl FnOnce(&mut Self) -> Resolved<Term>) -> Resolved<Option<i64>> {
        let first_own = self.model.variables.len();
        let term = resolve(self)?;
        // Selects and locals are no part of the state, and still vary.
        let varies = |place: &Place| {
            self.storage_of(place) != Some(Storage::Constant) && place.variable.is_none_or(|number| number < first_own)
        };
        let mut uses_others = |term: &Term| match term {
            Term::Store(place, _) => varies(place),
            other => read_by(other).is_some_and(varies),
        };
        let effects = self.effects_of(&term);
        let is_constant = !effects.reads_state && !effects.writes_state && !term.contains(&mut uses_others);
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

    /// With every variable at its initial value.
    pub(super) fn evaluate(&mut self, term: &Term) -> Resolved<i64> {
        let mut start =
            Start { functions: &self.model.functions, memory: &mut self.model.memory, work: &mut self.work };
        start.word(term).map_err(|fault| fault.to_string().into())
    }
}

fn height(term: &mut Term) -> usize {
    1 + term.parts_mut().into_iter().map(height).max().unwrap_or(0)
}

fn nesting(statements: &[Statement]) -> usize {
    let of = |statement: &Statement| match statement {
        Statement::If(_, then, otherwise) => 1 + nesting(then).max(nesting(otherwise)),
        Statement::Loop { body, .. } => 1 + nesting(body),
        Statement::Evaluate(_) | Statement::Clear { .. } | Statement::Return(_) | Statement::NoReturn => 0,
    };
    statements.iter().map(of).max().unwrap_or(0)
}

fn read_by(term: &Term) -> Option<&Place> {
    match term {
        Term::Load(place) | Term::Address(place) | Term::Clock(place) => Some(place),
        Term::Bound { clock: place, .. } | Term::Copy { from: place, .. } => Some(place),
        _ => None,
    }
}

/// The state before a run.
struct Start<'a> {
    functions: &'a [Function],
    memory: &'a mut [i64],
    work: &'a mut u64,
}

impl<'a> Evaluate<'a> for Start<'a> {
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
