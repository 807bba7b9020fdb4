//! Warnings about a design whose verdicts would lead to a wrong conclusion.

mod horizon;
mod overload;
mod refresh;

use utran_source::{Code, Diagnostic, Diagnostics};

use crate::demand::Visits;
use crate::{Actor, ActorId, Graph, Step, TiSlice, TiVec, Transaction, as_f64};

/// The steady state of the system in one mode, with the mean rate of each actor.
struct SteadyState<'a> {
    graph: &'a Graph,
    mode: usize,
    rates: TiVec<ActorId, f64>,
    visits: &'a TiSlice<ActorId, Visits<'a>>,
}

impl Graph {
    pub(crate) fn warn_of_pitfalls(&self, diagnostics: &mut Diagnostics) {
        let horizon = self.horizon(as_f64);
        let mut warnings = Vec::from_iter(self.actors.iter().filter_map(|actor| self.short_horizon(actor, horizon?)));
        warnings.extend(
            self.actors.iter().filter_map(fixed_jitter).chain(self.unrefreshed()).chain(self.written_before_inputs()),
        );
        let visits: TiVec<_, _> = self.actors.iter().map(Actor::visits).collect();
        for mode in 0..self.modes.len().max(1) {
            if let Some(warning) = self.unreachable(mode) {
                warnings.push(warning);
                continue;
            }
            let steady_state = SteadyState { graph: self, mode, rates: self.release_rates(mode), visits: &visits };
            warnings.extend(steady_state.overloads().into_iter().chain(steady_state.seldom_refreshed()));
        }
        warnings.into_iter().for_each(|warning| diagnostics.push(warning));
    }

    fn work_units(&self) -> impl Iterator<Item = &Transaction> {
        self.actors.iter().flat_map(Actor::work_units)
    }

    fn unreachable(&self, mode: usize) -> Option<Diagnostic> {
        let name = self.modes.get(mode).filter(|_| mode > 0)?;
        let mut steps = self.work_units().flat_map(Transaction::all_steps);
        let message = format!("nothing enters `{}`, so what happens in it is not checked", name.value);
        (!steps.any(|step| step.value.entered_mode() == Some(mode))).then(|| {
            Diagnostic::warning(Code::Unused, name.span, message, "add a step `enter`, or list this mode first")
        })
    }
}

impl<'a> SteadyState<'a> {
    /// Returns each step with its actor, and how often it is taken in one unit of time.
    fn steps(&self) -> impl Iterator<Item = (&'a Step, &'a Actor, f64)> {
        let actors = self.graph.actors.iter().zip(self.visits).zip(&self.rates);
        actors.flat_map(|((actor, visits), rate)| visits.iter().map(move |&(step, times)| (step, actor, times * rate)))
    }

    fn in_this_mode(&self) -> String {
        self.graph.modes.get(self.mode).map(|mode| format!("in the mode `{}`, ", mode.value)).unwrap_or_default()
    }
}

fn fixed_jitter(actor: &Actor) -> Option<Diagnostic> {
    let jitter = actor.jitter.as_ref().filter(|_| actor.gap().is_some())?;
    let message =
        format!("the jitter of `{}` is the same each time, so its releases are as regular as without", actor.name);
    jitter.fixed_time().is_some().then(|| {
        Diagnostic::warning(Code::BadValue, actor.span, message, "for up to that time, write it like `0..4ms`")
    })
}

/// Returns whether an amount is above a limit by more than rounding can explain.
fn exceeds(amount: f64, limit: f64) -> bool {
    amount > limit * (1.0 + 1e-12)
}
