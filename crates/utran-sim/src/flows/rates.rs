//! The updates and the probes that keep each clock's rate as its flows say.

use utran_automata::model::{Place, Storage, Subject, Term};
use utran_automata::{Math, Operator};

use super::build::{all, any, choose, compare, load, math, minus, not, plus, size, store, times, when, word};
use super::constraint::Sampled;
use super::dynamics::{SMALL, Stages};
use super::reading::{RATE, VALUE, part};
use super::{FlowSite, Lowered};

/// A rate below this is taken for 0, since a distance divided by it could overflow.
const NEGLIGIBLE: f64 = 1e-200;

/// A clock that follows an ordinary differential equation, and the slopes that a Runge–Kutta step keeps of it.
struct Ode {
    clock: Place,
    derivative: Term,
    slope: Place,
    first_slope: Place,
    middle_slope: Place,
    weighted_slopes: Place,
}

impl FlowSite {
    fn applies(&self) -> Term {
        all([Term::At { process: self.process, location: self.location }, self.flow.condition.clone()])
    }
}

impl Lowered {
    pub(super) fn set_rates(&mut self, clocks: &[Vec<FlowSite>], sampled: Sampled) {
        let mut odes = Vec::new();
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
            let curved: Vec<_> = curved.map(FlowSite::applies).collect();
            if curved.is_empty() {
                self.set_by_probe(&clock, derivative);
            } else {
                let [slope, first_slope, middle_slope, weighted_slopes] =
                    [0; 4].map(|_| self.allocate("a slope", Storage::Global, 0));
                odes.push(Ode { clock, derivative, slope, first_slope, middle_slope, weighted_slopes });
                reasons_to_tick.extend(curved);
            }
        }
        self.dynamics.odes = odes.iter().map(|ode| self.quoted(&ode.clock)).collect();
        self.dynamics.odes.dedup();
        self.dynamics.stages = (!odes.is_empty()).then(|| self.stages(&odes));
        self.dynamics.must_tick = (!reasons_to_tick.is_empty()).then(|| self.probe(any(reasons_to_tick)));
        self.dynamics.wake_guards = sampled.trigger.filter(|_| self.dynamics.must_tick.is_some()).map(|trigger| {
            self.probe(store(&trigger, Term::Integer(Operator::BitXor, [load(&trigger), Term::Int(2)].into())))
        });
    }

    /// Returns the clock's rate in each location of one process, if it depends on nothing else.
    fn rates_by_location(&self, sources: &[FlowSite]) -> Option<Vec<f64>> {
        let mut rates = vec![None; self.model.processes[sources[0].process].locations.len()];
        for FlowSite { process, location, flow } in sources {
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

    /// Returns a term for the rate that the flows give now. It is a fault if two of them disagree.
    fn derivative(&mut self, sources: &[FlowSite]) -> Term {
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

    /// Makes the probes of a Runge–Kutta step. Each stage leaves its slopes as the rates, so the next finds its point
    /// by being evaluated at a later time.
    fn stages(&mut self, odes: &[Ode]) -> Stages {
        let each = |steps: &dyn Fn(&Ode) -> Vec<Term>| odes.iter().flat_map(steps).collect::<Vec<_>>();
        let measure = each(&|ode| vec![store(&ode.slope, ode.derivative.clone())]);
        let set_rate = |ode: &Ode, rate| store(&part(&ode.clock, RATE), rate);
        let follow = each(&|ode| vec![set_rate(ode, unless_negligible(&ode.slope))]);
        let add = |weight| {
            each(&|Ode { slope, weighted_slopes: sum, .. }| {
                vec![store(sum, plus(load(sum), times(load(slope), Term::Real(weight))))]
            })
        };
        let rebase = each(&|ode| self.rebase(&ode.clock).into());
        let keep = each(&|it| [&it.first_slope, &it.weighted_slopes].map(|kept| store(kept, load(&it.slope))).into());
        let curvature = self.allocate("the bend", Storage::Scratch, 0);
        let small = Term::Real(SMALL * self.resolution.stretch);
        let keep_middle = each(&|ode| vec![store(&ode.middle_slope, load(&ode.slope))]);
        let conclude = each(&|Ode { clock, slope, first_slope, middle_slope, weighted_slopes, .. }| {
            let scale = math(Math::Maximum, size(load(&part(clock, VALUE))), small.clone());
            // The change is measured by way of the middle, since a slope can come back to where it started.
            let [there, back] = [first_slope, slope].map(|end| size(minus(load(end), load(middle_slope))));
            let own = math(Math::Divide, plus(there, back), scale);
            let mean = math(Math::Divide, load(weighted_slopes), Term::Real(6.0));
            vec![store(&curvature, math(Math::Maximum, load(&curvature), own)), store(slope, mean)]
        });
        let reset = vec![store(&curvature, Term::Real(0.0))];
        let result = vec![load(&curvature)];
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
