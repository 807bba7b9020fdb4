//! The updates and the probes that keep each clock's rate as its flows say.

use utran_automata::model::{Place, Storage, Subject, Term};
use utran_automata::{Math, Operator};

use super::build::{all, any, choose, compare, load, math, minus, not, plus, size, store, times, when, word};
use super::constraint::Sampled;
use super::dynamics::{SMALL, Stages};
use super::reading::{RATE, VALUE, part};
use super::{Lowered, Source};

/// A rate below this is taken for 0, since a distance divided by it could overflow.
const NEGLIGIBLE: f64 = 1e-200;

/// A clock that follows a differential equation, and what a step of Runge and Kutta's method keeps of it.
struct Curve {
    clock: Place,
    derivative: Term,
    slope: Place,
    first_slope: Place,
    middle_slope: Place,
    weighted_slopes: Place,
}

impl Source {
    fn applies(&self) -> Term {
        all([Term::At { process: self.process, location: self.location }, self.flow.condition.clone()])
    }
}

impl Lowered {
    pub(super) fn set_rates(&mut self, clocks: &[Vec<Source>], sampled: Sampled) {
        let mut curves = Vec::new();
        let mut reasons_to_tick = sampled.locations;
        for sources in clocks {
            let clock = sources[0].flow.clock.clone();
            if let Some(rates) = self.rates_by_location(sources) {
                self.set_on_edges(&clock, sources[0].process, &rates);
                continue;
            }
            // An engine expects a process's own variables to change only when that moves.
            clock.variable.into_iter().for_each(|variable| self.model.variables[variable].storage = Storage::Global);
            let derivative = self.derivative(sources);
            let curved = sources.iter().filter(|source| self.model.reads_clocks(&source.flow.rate));
            let curved: Vec<_> = curved.map(Source::applies).collect();
            if curved.is_empty() {
                self.set_by_probe(&clock, derivative);
            } else {
                let [slope, first_slope, middle_slope, weighted_slopes] =
                    [0; 4].map(|_| self.allocate("a slope", Storage::Global, 0));
                curves.push(Curve { clock, derivative, slope, first_slope, middle_slope, weighted_slopes });
                reasons_to_tick.extend(curved);
            }
        }
        self.dynamics.curves = curves.iter().map(|curve| self.quoted(&curve.clock)).collect();
        self.dynamics.curves.dedup();
        self.dynamics.stages = (!curves.is_empty()).then(|| self.stages(&curves));
        self.dynamics.must_tick = (!reasons_to_tick.is_empty()).then(|| self.probe(any(reasons_to_tick)));
        self.dynamics.ring = sampled.alarm.filter(|_| self.dynamics.must_tick.is_some()).map(|alarm| {
            self.probe(store(&alarm, Term::Integer(Operator::BitXor, [load(&alarm), Term::Int(2)].into())))
        });
    }

    /// The rate in each location of one process, if nothing else has a say.
    fn rates_by_location(&self, sources: &[Source]) -> Option<Vec<f64>> {
        let mut rates = vec![None; self.model.processes[sources[0].process].locations.len()];
        for Source { process, location, flow } in sources {
            let (Term::Int(1), &Term::Real(rate)) = (&flow.condition, &flow.rate) else { return None };
            if *process != sources[0].process || rates[*location].replace(rate).is_some() {
                return None;
            }
        }
        Some(rates.into_iter().map(|rate| rate.unwrap_or(1.0)).collect())
    }

    fn set_on_edges(&mut self, clock: &Place, process: usize, rates: &[f64]) {
        let rebase = self.rebase(clock);
        let rate = part(clock, RATE);
        self.model.memory[rate.base as usize] = word(rates[0]);
        for edge in &mut self.model.processes[process].edges {
            if rates[edge.source] != rates[edge.target] {
                edge.updates.extend(rebase.iter().cloned().chain([store(&rate, Term::Real(rates[edge.target]))]));
            }
        }
    }

    fn set_by_probe(&mut self, clock: &Place, derivative: Term) {
        let new = self.allocate("a new rate", Storage::Scratch, 0);
        let rate = part(clock, RATE);
        let differs = compare(store(&new, derivative), Operator::NotEqual, load(&rate));
        let probe = self.probe(when(differs, self.rebase(clock).into_iter().chain([store(&rate, load(&new))])));
        self.dynamics.setters.push((probe, self.quoted(clock)));
    }

    /// The rate that the flows give now. It is a fault if two of them disagree.
    fn derivative(&mut self, sources: &[Source]) -> Term {
        let [rate, next, count] = [0; 3].map(|_| self.allocate("a rate", Storage::Scratch, 0));
        let mut steps = vec![store(&rate, Term::Real(1.0)), store(&count, Term::Int(0))];
        for source in sources {
            let is_new = any([not(load(&count)), compare(load(&next), Operator::NotEqual, load(&rate))]);
            let counted = store(&count, Term::Integer(Operator::Add, [load(&count), is_new].into()));
            let evaluated = store(&next, self.term(&source.flow.rate));
            steps.push(when(source.applies(), [evaluated, counted, store(&rate, load(&next))]));
        }
        let subject = Subject::Described("the number of different rates that invariants give it".into());
        steps.extend([Term::Within { value: load(&count).into(), low: 0, high: 1, subject }, load(&rate)]);
        Term::Sequence(steps)
    }

    fn quoted(&self, clock: &Place) -> String {
        format!("`{}`", clock.variable.map_or("", |variable| &self.model.variables[variable].name))
    }

    /// Each stage leaves its slopes as the rates, so the next finds its point by being evaluated at a later time.
    fn stages(&mut self, curves: &[Curve]) -> Stages {
        let each = |steps: &dyn Fn(&Curve) -> Vec<Term>| curves.iter().flat_map(steps).collect::<Vec<_>>();
        let measure = each(&|curve| vec![store(&curve.slope, curve.derivative.clone())]);
        let set_rate = |curve: &Curve, rate| store(&part(&curve.clock, RATE), rate);
        let follow = each(&|curve| vec![set_rate(curve, unless_negligible(&curve.slope))]);
        let add = |weight| {
            each(&|Curve { slope, weighted_slopes: sum, .. }| {
                vec![store(sum, plus(load(sum), times(load(slope), Term::Real(weight))))]
            })
        };
        let rebase = each(&|curve| self.rebase(&curve.clock).into());
        let keep = each(&|it| [&it.first_slope, &it.weighted_slopes].map(|kept| store(kept, load(&it.slope))).into());
        let bend = self.allocate("the bend", Storage::Scratch, 0);
        let small = Term::Real(SMALL * self.resolution.stretch);
        let keep_middle = each(&|curve| vec![store(&curve.middle_slope, load(&curve.slope))]);
        let conclude = each(&|Curve { clock, slope, first_slope, middle_slope, weighted_slopes, .. }| {
            let scale = math(Math::Maximum, size(load(&part(clock, VALUE))), small.clone());
            // By way of the middle, since a slope can come back to where it started.
            let [there, back] = [first_slope, slope].map(|end| size(minus(load(end), load(middle_slope))));
            let own = math(Math::Divide, plus(there, back), scale);
            let mean = math(Math::Divide, load(weighted_slopes), Term::Real(6.0));
            vec![store(&bend, math(Math::Maximum, load(&bend), own)), store(slope, mean)]
        });
        let reset = vec![store(&bend, Term::Real(0.0))];
        let result = vec![load(&bend)];
        let mut probe = |parts: &[&[Term]]| self.probe(Term::Sequence(parts.concat()));
        Stages {
            start: probe(&[&rebase, &measure, &keep, &follow]),
            middle: probe(&[&measure, &keep_middle, &add(2.0), &follow]),
            end: probe(&[&measure, &add(1.0), &reset, &conclude, &follow, &result]),
        }
    }
}

fn unless_negligible(slope: &Place) -> Term {
    choose(compare(size(load(slope)), Operator::Less, Term::Real(NEGLIGIBLE)), Term::Real(0.0), load(slope))
}
