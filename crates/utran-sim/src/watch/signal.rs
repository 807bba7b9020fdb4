//! One term of a query, and how it can change while time passes.

use utran_automata::model::{Place, Storage, Term};
use utran_automata::{Math, Model, Operator};
use utran_exec::Grid;

use crate::flows::Lowered;
use crate::flows::build::{load, math, plus, snapped, store, when};

#[derive(Debug, Clone, Copy)]
pub struct Signal {
    /// The probe that evaluates the term.
    pub probe: usize,
    /// Whether the term reads clocks.
    pub is_timed: bool,
    /// The probe that gives the next instant, from now on, at which a clock reaches a bound in it. That is
    /// `f64::MAX` if there is none.
    pub crossing: Option<usize>,
    /// Whether the term is anything but linear between those instants, and so has to be sampled.
    pub is_curved: bool,
}

impl Signal {
    pub fn new(original: &Term, lowered: &mut Lowered) -> Self {
        let term = lowered.watched(original);
        let is_timed = lowered.model.reads_clocks(&term);
        let is_curved = is_curved(&lowered.model, &term);
        let crossing = term.contains(&mut |part| matches!(part, Term::Bound { .. })).then(|| {
            let soonest = lowered.allocate("the next crossing", Storage::Scratch, 0);
            let mut noting = term.clone();
            note_crossings(&mut noting, &soonest, lowered.grid());
            lowered.probe(Term::Sequence(vec![store(&soonest, Term::Real(f64::MAX)), noting, load(&soonest)]))
        });
        Self { probe: lowered.probe(term), is_timed, crossing, is_curved }
    }
}

/// Makes each bound in the term note in `soonest` when it will be crossed. A bound that is not evaluated cannot matter
/// before one that is has been crossed.
fn note_crossings(term: &mut Term, soonest: &Place, grid: Grid) {
    term.parts_mut().into_iter().for_each(|part| note_crossings(part, soonest, grid));
    if let Term::Bound { clock, limit, .. } = term {
        let reached = plus(load(clock), snapped(Term::clone(limit), grid));
        let is_ahead = Term::Bound { clock: clock.clone(), op: Operator::AtMost, limit: limit.clone() };
        let note = when(is_ahead, [store(soonest, math(Math::Minimum, load(soonest), reached))]);
        *term = Term::Sequence(vec![note, term.clone()]);
    }
}

fn is_curved(model: &Model, term: &Term) -> bool {
    let is_timed = |term: &Term| model.reads_clocks(term);
    term.contains(&mut |part| match part {
        Term::Math(Math::Add | Math::Subtract, _) => false,
        Term::Math(Math::Multiply, factors) => factors.iter().all(is_timed),
        Term::Math(Math::Divide, pair) => is_timed(&pair[1]),
        Term::Math(..) | Term::CompareReals(..) | Term::Truncate(_) | Term::Call(..) => is_timed(part),
        Term::Int(_) | Term::Real(_) | Term::Load(_) | Term::Address(_) | Term::Clock(_) | Term::At { .. } => false,
        Term::Within { .. } | Term::ToReal(_) | Term::Integer(..) | Term::Bound { .. } | Term::Not(_) => false,
        Term::And(_) | Term::Or(_) | Term::Conditional(_) | Term::Quantified(..) | Term::Sequence(_) => false,
        Term::Store(..) | Term::SetClock(..) | Term::Copy { .. } | Term::Record(_) => false,
    })
}
