//! Reads, sets and compares clocks that have rates.

use utran_automata::model::{Place, Storage, Term};
use utran_automata::{Math, Operator};

use super::Lowered;
use super::build::{all, any, choose, compare, load, math, minus, plus, size, snapped, store, times, when};

// The words after a clock's origin.
pub const VALUE: i64 = 1;
pub const RATE: i64 = 2;
/// The word that says how far rounding may have taken the clock's value from a bound that it had just reached.
const SLACK: i64 = 3;

/// A linear function of time, `start + slope * anchor`, where the anchor is a plain clock.
struct Line {
    start: Term,
    slope: Term,
    slack: Term,
}

pub fn part(clock: &Place, word: i64) -> Place {
    Place { base: clock.base + word, ..clock.clone() }
}

impl Lowered {
    /// Returns a term of the stretched model as it is in the lowered one.
    pub(super) fn term(&mut self, original: &Term) -> Term {
        let mut term = original.clone();
        self.lower(&mut term);
        term
    }

    pub(super) fn lower(&mut self, term: &mut Term) {
        if let Some((a, op, b)) = comparison(term) {
            match self.crossing(&a, op, &b).filter(|_| !self.model.changes_state(term)) {
                Some(bounds) => return *term = bounds,
                None => *term = Term::CompareReals(op, [a, b].into()),
            }
        }
        term.parts_mut().into_iter().for_each(|part| self.lower(part));
        match term {
            Term::Clock(clock) if self.is_rated(clock) => *term = self.pinned(clock, |clock| vec![value(clock)]),
            Term::SetClock(clock, new) if self.is_rated(clock) => {
                let new = Term::clone(new);
                *term = self.pinned(clock, |clock| {
                    vec![store(&part(clock, VALUE), new), store(&part(clock, SLACK), Term::Real(0.0)), restart(clock)]
                });
            }
            Term::SetClock(clock, new) if !matches!(**new, Term::Real(0.0..)) => *term = self.set_freely(clock, new),
            Term::Clock(_) | Term::SetClock(..) | Term::Bound { .. } | without_own_clock!() => {}
        }
    }

    /// Sets a clock to a value that may be negative. The engine refuses such a value, as a proof must, but UPPAAL's
    /// simulator takes it and its demos rely on that.
    fn set_freely(&mut self, clock: &Place, new: &Term) -> Term {
        let kept = self.allocate("the new value of a clock", Storage::Scratch, 0);
        let grid = self.grid();
        self.pinned(clock, |clock| {
            let ahead = snapped(size(load(&kept)), grid);
            let is_negative = compare(load(&kept), Operator::Less, Term::Real(0.0));
            vec![
                store(&kept, new.clone()),
                Term::SetClock(clock.clone(), math(Math::Maximum, load(&kept), Term::Real(0.0)).into()),
                when(is_negative, [store(clock, plus(load(clock), ahead))]),
            ]
        })
    }

    /// Starts a clock's line anew from where the clock is now, so that its rate can be changed.
    pub(super) fn rebase(&self, clock: &Place) -> [Term; 4] {
        let [kept, rate, slack] = [VALUE, RATE, SLACK].map(|word| part(clock, word));
        // A crossing is rounded to the nearest instant, and a strict bound is a whole instant further.
        let mut early_or_late = Term::Real(0.75 * self.grid().step());
        if self.grid().is_open() {
            early_or_late = math(Math::Maximum, early_or_late, times(load(clock), Term::Real(f64::EPSILON)));
        }
        let rounding = times(size(load(&kept)), Term::Real(2.0 * f64::EPSILON));
        let error = plus(times(size(load(&rate)), early_or_late), rounding);
        let widen = |error| store(&slack, math(Math::Maximum, load(&slack), error));
        let travelled = times(size(times(load(&rate), Term::Clock(clock.clone()))), Term::Real(2.0 * f64::EPSILON));
        [store(&kept, value(clock)), widen(travelled), restart(clock), widen(error)]
    }

    /// Returns `a op b` as bounds on one plain clock, if it reads clocks and is linear in time. The result repeats the
    /// parts of `a` and `b`.
    pub(super) fn crossing(&self, a: &Term, op: Operator, b: &Term) -> Option<Term> {
        let mut anchor = None;
        let a = self.line(a, &mut anchor)?;
        let b = self.line(b, &mut anchor)?;
        let clock = anchor?;
        let slope = minus(a.slope, b.slope);
        let gap = match (minus(b.start, a.start), plus(a.slack, b.slack)) {
            (gap, Term::Real(0.0)) => gap,
            (gap, slack) => choose(compare(size(gap.clone()), Operator::AtMost, slack), Term::Real(0.0), gap),
        };
        let unless = |test, then| any([compare(slope.clone(), test, Term::Real(0.0)), then]);
        let limit = math(Math::Divide, gap.clone(), slope.clone());
        let bound = |op| Term::Bound { clock: clock.clone(), op, limit: limit.clone().into() };
        Some(all([
            unless(Operator::AtMost, bound(op)),
            unless(Operator::AtLeast, bound(op.mirrored())),
            unless(Operator::NotEqual, compare(Term::Real(0.0), op, gap)),
        ]))
    }

    /// Returns the term as a linear function of time, if it is one. The first clock that is met becomes the anchor.
    fn line(&self, term: &Term, anchor: &mut Option<Place>) -> Option<Line> {
        let is_clock_free = |term: &Term| !self.model.reads_clocks(term);
        let zero = || Term::Real(0.0);
        match term {
            clock_free if is_clock_free(clock_free) => {
                Some(Line { start: clock_free.clone(), slope: zero(), slack: zero() })
            }
            Term::Clock(clock) if clock.index.as_deref().is_none_or(is_clock_free) => {
                let [start, slope, slack] = match self.is_rated(clock) {
                    true => [VALUE, RATE, SLACK].map(|word| load(&part(clock, word))),
                    false => [zero(), Term::Real(1.0), zero()],
                };
                let anchor = anchor.get_or_insert_with(|| clock.clone());
                let lead = if anchor == clock { zero() } else { minus(load(anchor), load(clock)) };
                Some(Line { start: plus(start, times(slope.clone(), lead)), slope, slack })
            }
            Term::Math(function @ (Math::Add | Math::Subtract), pair) => {
                let a = self.line(&pair[0], anchor)?;
                let b = self.line(&pair[1], anchor)?;
                let start = math(*function, a.start, b.start);
                let slope = math(*function, a.slope, b.slope);
                Some(Line { start, slope, slack: plus(a.slack, b.slack) })
            }
            Term::Math(function @ (Math::Multiply | Math::Divide), pair) => {
                let swaps = *function == Math::Multiply && is_clock_free(&pair[0]);
                let (timed, factor) = if swaps { (&pair[1], &pair[0]) } else { (&pair[0], &pair[1]) };
                let Line { start, slope, slack } = self.line(timed, anchor).filter(|_| is_clock_free(factor))?;
                let [start, slope, slack] = [start, slope, slack].map(|part| math(*function, part, factor.clone()));
                Some(Line { start, slope, slack: size(slack) })
            }
            _ => None,
        }
    }

    fn is_rated(&self, clock: &Place) -> bool {
        clock.variable.map_or(self.rates_references, |variable| self.rated.get(variable) == Some(&true))
    }

    /// Returns steps that use a clock several times, and evaluate its index only once.
    fn pinned(&mut self, clock: &Place, steps: impl FnOnce(&Place) -> Vec<Term>) -> Term {
        if clock.index.is_none() {
            return Term::Sequence(steps(clock));
        }
        let pointer = self.allocate("the address of a clock", Storage::Scratch, 0);
        let once = Place { variable: clock.variable, base: 0, index: Some(load(&pointer).into()) };
        Term::Sequence([vec![store(&pointer, Term::Address(clock.clone()))], steps(&once)].concat())
    }
}

/// Returns the operator and the two sides of a comparison of doubles.
pub fn comparison(term: &Term) -> Option<(Term, Operator, Term)> {
    match term {
        Term::Bound { clock, op, limit } => Some((Term::Clock(clock.clone()), *op, Term::clone(limit))),
        Term::CompareReals(op, pair) => Some((pair[0].clone(), *op, pair[1].clone())),
        _ => None,
    }
}

fn value(clock: &Place) -> Term {
    plus(load(&part(clock, VALUE)), times(load(&part(clock, RATE)), Term::Clock(clock.clone())))
}

fn restart(clock: &Place) -> Term {
    Term::SetClock(clock.clone(), Term::Real(0.0).into())
}
