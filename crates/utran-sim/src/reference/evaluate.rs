//! Terms in a state of the reference interpreter, and the times at which they hold.

use utran_automata::model::{Evaluate, Function, Term};
use utran_automata::{Fault, Quantifier};
use utran_exec::Window;

use super::State;

type Evaluated<T> = Result<T, Fault>;

impl<'a> Evaluate<'a> for State<'a> {
    fn functions(&self) -> &'a [Function] {
        &self.model.functions
    }

    fn memory(&mut self) -> &mut [i64] {
        &mut self.memory
    }

    fn is_at(&self, process: usize, location: usize) -> bool {
        self.locations[process] == location
    }

    fn now(&self) -> f64 {
        self.now
    }

    fn snap(&self, time: f64) -> f64 {
        self.grid.snap(time)
    }

    fn draw(&mut self) -> f64 {
        self.key.uniform(&mut self.streams[self.acting])
    }

    fn steered_draw(&mut self, site: usize, count: f64) -> f64 {
        // Where there is no choice, no draw is made.
        let values = self.steered.get_mut(&site).filter(|_| count != 1.0);
        values.and_then(|values| values.pop_front()).unwrap_or(0.0)
    }

    fn spend(&mut self) -> Evaluated<()> {
        Ok(())
    }
}

impl State<'_> {
    /// Returns when, from now on, the constraint holds.
    pub(super) fn window(&mut self, constraint: Option<&Term>) -> Evaluated<Window> {
        self.narrow(Window::starting(self.now), constraint.unwrap_or(&Term::Int(1)))
    }

    fn narrow(&mut self, window: Window, constraint: &Term) -> Evaluated<Window> {
        let model = self.model;
        match constraint {
            _ if window == Window::NEVER => Ok(window),
            Term::Bound { clock, op, limit } => {
                let origin = f64::from_bits(self.load(clock)? as u64);
                let limit = self.real(limit)?;
                Ok(self.grid.narrow(window, origin, *op, limit))
            }
            Term::And(pair) => pair.iter().try_fold(window, |window, side| self.narrow(window, side)),
            Term::Or(pair) if let Some(timed) = pair.iter().position(|side| model.reads_clocks(side)) => {
                if self.holds(&pair[1 - timed])? { Ok(window) } else { self.narrow(window, &pair[timed]) }
            }
            Term::Quantified(Quantifier::Forall, counter, body) => {
                (counter.low..=counter.high).try_fold(window, |window, value| {
                    self.memory[counter.slot as usize] = value;
                    self.narrow(window, body)
                })
            }
            clock_free => Ok(if self.holds(clock_free)? { window } else { Window::NEVER }),
        }
    }
}
