//! Brings guards and invariants into the convex shape from which the engine computes when they hold.

use utran_automata::model::{Access, Edge, Place, Process, Storage, Term};
use utran_automata::{LocationKind, Operator, Quantifier};

use super::build::{all, any, load, not, word};
use super::reading::comparison;
use super::{Approximation, FlowSite, Lowered};
use crate::Unsupported;

/// The share of an integration step for which an urgent edge rests, if its guard follows a differential equation.
const REST: f64 = 0.1;

/// The guards that have no convex shape, and so are evaluated again after each step of integration.
#[derive(Default)]
pub struct Sampled {
    /// A variable that they all read, so that writing it wakes their processes. Its lowest bit is always set.
    pub trigger: Option<Place>,
    /// The tests for the locations in which a process waits for such a guard.
    pub locations: Vec<Term>,
}

impl Lowered {
    pub(super) fn lower_constraints(&mut self, clocks: &[Vec<FlowSite>]) -> Result<Sampled, Unsupported> {
        let odes = clocks.iter().flatten().filter(|source| self.model.reads_clocks(&source.flow.rate));
        let odes: Vec<_> = odes.map(|source| source.flow.clock.variable).collect();
        let mut processes = std::mem::take(&mut self.model.processes);
        let mut sampled = Sampled::default();
        let follows_ode = |term: &Term| {
            term.any_access(|access| matches!(access, Access::ReadClock(clock) if odes.contains(&clock.variable)))
        };
        for (process, Process { name, locations, edges, .. }) in processes.iter_mut().enumerate() {
            for edge in edges.iter().filter(|edge| !edge.receives()) {
                let [ends, openings] = [&locations[edge.source].invariant, &edge.guard].map(compared);
                let opens_at_an_end = openings.iter().any(|sides| ends.contains(sides));
                if ends.iter().flatten().any(follows_ode) && !opens_at_an_end && !self.is_urgent(edge) {
                    self.approximations.push(Approximation::CurvedWindow(edge.origin));
                }
            }
            for location in locations.iter_mut() {
                let Some(invariant) = &location.invariant else { continue };
                let refusal =
                    || Unsupported::Invariant { process: name.to_string(), location: location.name.to_string() };
                location.invariant = Some(self.convex(invariant, true, &mut |_, _| None).ok_or_else(refusal)?);
            }
            for edge in edges {
                let Some(guard) = edge.guard.take() else { continue };
                let is_awaited = locations[edge.source].kind == LocationKind::Normal && !edge.receives();
                let at = Term::At { process, location: edge.source };
                let lowered = self.convex(&guard, true, &mut |this, part| {
                    if is_awaited {
                        let is_equality = |term: &Term| matches!(comparison(term), Some((_, Operator::Equal, _)));
                        if part.contains(&mut |term| is_equality(term) && this.model.reads_clocks(term)) {
                            return None;
                        }
                        sampled.locations.push(at.clone());
                        this.approximations.push(Approximation::SampledGuard(edge.origin));
                    }
                    let trigger = sampled.trigger.get_or_insert_with(|| this.allocate("the alarm", Storage::Global, 1));
                    Some(Term::Integer(Operator::BitAnd, [load(trigger), not(not(this.term(&part)))].into()))
                });
                edge.guard = Some(lowered.ok_or(Unsupported::SampledEquality(edge.origin))?);
                if is_awaited && self.is_urgent(edge) && follows_ode(&guard) {
                    self.make_rest(edge);
                }
            }
        }
        self.model.processes = processes;
        Ok(sampled)
    }

    fn is_urgent(&self, edge: &Edge) -> bool {
        edge.sync.as_ref().is_some_and(|sync| self.model.channels[sync.declaration].urgent)
    }

    /// Keeps an urgent edge from being taken again at once. A ball bounces without end in a finite time, and UPPAAL
    /// gets past such Zeno behaviour because it looks only after each step of integration.
    fn make_rest(&mut self, edge: &mut Edge) {
        let rest = self.grid().snap(REST * self.dynamics.longest_step);
        let clock = self.allocate("the rest of an urgent edge", Storage::Global, word(0.0 - rest));
        let has_rested = Term::Bound { clock: clock.clone(), op: Operator::AtLeast, limit: Term::Real(rest).into() };
        edge.guard = Some(all(edge.guard.take().into_iter().chain([has_rested])));
        edge.updates.push(Term::SetClock(clock, Term::Real(0.0).into()));
    }

    /// Returns the convex form of `term` if `is_affirmed`, and otherwise that of its negation. `replace` is given each
    /// part that is not convex.
    fn convex(
        &mut self,
        term: &Term,
        is_affirmed: bool,
        replace: &mut impl FnMut(&mut Self, Term) -> Option<Term>,
    ) -> Option<Term> {
        let is_clock_free = |term: &Term| !self.model.reads_clocks(term);
        let whole = || if is_affirmed { term.clone() } else { not(term.clone()) };
        match term {
            clock_free if is_clock_free(clock_free) => Some(whole()),
            Term::Not(operand) => self.convex(operand, !is_affirmed, replace),
            Term::And(pair) | Term::Or(pair) => {
                let needs_both = matches!(term, Term::And(_)) == is_affirmed;
                if !needs_both && !pair.iter().any(is_clock_free) {
                    return replace(self, whole());
                }
                let pair = [self.convex(&pair[0], is_affirmed, replace)?, self.convex(&pair[1], is_affirmed, replace)?];
                Some(if needs_both { all(pair) } else { any(pair) })
            }
            Term::Conditional(parts) if is_clock_free(&parts[0]) => {
                let then = any([not(parts[0].clone()), self.convex(&parts[1], is_affirmed, replace)?]);
                Some(all([then, any([parts[0].clone(), self.convex(&parts[2], is_affirmed, replace)?])]))
            }
            Term::Quantified(quantifier, counter, body)
                if *quantifier == if is_affirmed { Quantifier::Forall } else { Quantifier::Exists } =>
            {
                Some(Term::Quantified(Quantifier::Forall, *counter, self.convex(body, is_affirmed, replace)?.into()))
            }
            _ => {
                let sides = comparison(term).map(|(a, op, b)| (a, if is_affirmed { op } else { op.negated() }, b));
                let sides = sides.filter(|(_, op, _)| *op != Operator::NotEqual);
                sides.and_then(|(a, op, b)| self.crossing(&a, op, &b)).or_else(|| replace(self, whole()))
            }
        }
    }
}

/// Returns the two sides of each comparison of doubles in the constraint.
fn compared(constraint: &Option<Term>) -> Vec<[Term; 2]> {
    let mut pairs = Vec::new();
    constraint.iter().for_each(|it| it.walk(|term| pairs.extend(comparison(term).map(|(a, _, b)| [a, b]))));
    pairs
}
