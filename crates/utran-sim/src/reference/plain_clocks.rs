//! The mode of the reference interpreter in which clocks are plain doubles, as UPPAAL's are.
//!
//! No time is rounded to a grid, and each delay is added to each clock. So two clocks that should reach their limits
//! together may do so a rounding error apart. A model keeps a clock as the time at which it read 0. Here the present is
//! always time 0, so that is the clock's value with a minus sign.

use utran_automata::Fault;
use utran_automata::model::Evaluate;
use utran_exec::Grid;

use super::State;

impl State<'_> {
    /// Makes the clocks plain doubles, for [`Self::simulate`]. Their rates must be constant during each delay, and a
    /// clock that ends a delay must have the rate 1.
    pub fn with_plain_clocks(self) -> Self {
        let has_every_double = Grid::open(f64::MIN_POSITIVE / f64::EPSILON);
        Self { grid: has_every_double, elapsed: Some(0.0), ..self }
    }

    pub(super) fn add_to_clocks(&mut self, delay: f64) -> Result<(), Fault> {
        let mut rates = Vec::new();
        for process in 0..self.locations.len() {
            let location = self.location(process);
            rates.extend(location.stopped.iter().map(|clock| (clock.base, 0.0)));
            for flow in &location.flows {
                if self.holds(&flow.condition)? {
                    rates.push((flow.clock.base, self.real(&flow.rate)?));
                }
            }
        }
        for &clock in &self.model.clocks {
            let rate = rates.iter().find(|(slot, _)| *slot == clock.into()).map_or(1.0, |(_, rate)| *rate);
            let word = &mut self.memory[clock as usize];
            *word = (f64::from_bits(*word as u64) - rate * delay).to_bits() as i64;
        }
        self.elapsed = self.elapsed.map(|elapsed| elapsed + delay);
        Ok(())
    }
}
