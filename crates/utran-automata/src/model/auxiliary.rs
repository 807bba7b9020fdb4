//! `meta` variables and `hybrid` clocks, which UPPAAL leaves out of the states of a search.
//!
//! Most are counters and costs that only a simulation reads. A search must not count them, nor fail when they leave
//! their range. A `meta` variable whose value does bear on a step or a question keeps the meaning that it has in a
//! simulation.

use std::collections::BTreeSet;

use super::{Access, Evaluation, Model, Place, Statement, Term};

impl Model {
    /// Removes the updates of those `auxiliary` variables that bear on no step and on no term that is `asked`.
    ///
    /// Returns the reduced model, and the auxiliary variables that had to stay.
    pub fn without_auxiliary(&self, auxiliary: &[usize], asked: &[&Term]) -> (Self, Vec<usize>) {
        let mut idle = BTreeSet::from_iter(auxiliary.iter().copied());
        loop {
            let model = self.without_updates_of(&idle);
            let before = idle.len();
            let mut keep_what_is_accessed = |term: &Term| {
                term.for_each_own_access(|access| {
                    if let Some(variable) = access.place().and_then(|place| place.variable) {
                        idle.remove(&variable);
                    }
                });
            };
            model.walk(&mut keep_what_is_accessed);
            asked.iter().for_each(|term| term.walk(&mut keep_what_is_accessed));
            if idle.len() == before {
                return (model, auxiliary.iter().copied().filter(|variable| !idle.contains(variable)).collect());
            }
        }
    }

    fn without_updates_of(&self, idle: &BTreeSet<usize>) -> Self {
        let mut model = self.clone();
        let is_idle = |place: &Place| place.variable.is_some_and(|variable| idle.contains(&variable));
        let mut erase = |update: &mut Term| self.erase(update, &is_idle);
        model.functions.iter_mut().for_each(|function| each_evaluated(&mut function.body, &mut erase));
        for process in &mut model.processes {
            process.edges.iter_mut().flat_map(|edge| &mut edge.updates).for_each(&mut erase);
            for location in &mut process.locations {
                location.flows.retain(|flow| !is_idle(&flow.clock));
                location.stopped.take_if(|clock| is_idle(clock));
            }
        }
        model
    }

    /// Takes the stores to idle places out of a term whose value is not used.
    fn erase(&self, term: &mut Term, is_idle: &impl Fn(&Place) -> bool) {
        match term {
            Term::Sequence(parts) => parts.iter_mut().for_each(|part| self.erase(part, is_idle)),
            Term::Conditional(parts) => parts[1..].iter_mut().for_each(|part| self.erase(part, is_idle)),
            _ => {
                let writes_idle_place = term.any_own_access(&mut |access| access.assigned().is_some_and(is_idle));
                if writes_idle_place && !term.parts().into_iter().any(|part| self.writes(part)) {
                    let checks = term.parts().into_iter().flat_map(|part| self.checks_in(part, is_idle));
                    *term = Term::Sequence(checks.chain([Term::Int(0)]).collect());
                }
            }
        }
    }

    /// Returns the parts of a term that can fail and that a search can still evaluate, such as an index into another
    /// array.
    fn checks_in(&self, term: &Term, is_idle: &impl Fn(&Place) -> bool) -> Vec<Term> {
        let is_beyond_a_search = self.changes_state(term)
            || self.reads_clocks(term)
            || term.any_access(|access| access.place().is_some_and(is_idle));
        if !is_beyond_a_search {
            return Vec::from_iter(term.contains(&mut is_check).then(|| term.clone()));
        }
        match term.evaluation() {
            Evaluation::Strict => term.parts().into_iter().flat_map(|part| self.checks_in(part, is_idle)).collect(),
            // A part that is evaluated on its own might fail where the whole term would not have reached it.
            Evaluation::ShortCircuit | Evaluation::Repeated => Vec::new(),
        }
    }

    /// Returns whether the term may write a variable. Unlike [`Self::changes_state`], it overlooks the drawing of a
    /// random number, since nothing will use that number.
    fn writes(&self, term: &Term) -> bool {
        term.any_access(|access| {
            access.assigned().is_some()
                || matches!(access, Access::Call(function, _) if self.functions[function].changes_state)
        })
    }
}

/// Visits each term that is evaluated only for its side effects.
fn each_evaluated(statements: &mut [Statement], visit: &mut impl FnMut(&mut Term)) {
    for statement in statements {
        match statement {
            Statement::Evaluate(term) => visit(term),
            Statement::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|body| each_evaluated(body, visit))
            }
            Statement::Loop { body, .. } => each_evaluated(body, visit),
            Statement::Clear { .. } | Statement::Return(_) | Statement::NoReturn => {}
        }
    }
}

/// Returns whether the term itself is one whose fault a search must still report.
fn is_check(term: &Term) -> bool {
    match term {
        Term::Within { .. } | Term::Integer(..) | Term::Call(..) => true,
        Term::Int(_) | Term::Real(_) | Term::Load(_) | Term::Address(_) | Term::Clock(_) | Term::At { .. } => false,
        Term::ToReal(_) | Term::Truncate(_) | Term::CompareReals(..) | Term::Math(..) | Term::Bound { .. } => false,
        Term::Not(_) | Term::And(_) | Term::Or(_) | Term::Conditional(_) | Term::Quantified(..) => false,
        Term::Store(..) | Term::SetClock(..) | Term::Copy { .. } | Term::Record(_) | Term::Sequence(_) => false,
    }
}
