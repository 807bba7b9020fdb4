//! The hook by which an engine makes the draws of a run itself, in place of the random numbers.

use std::any::Any;

use crate::Program;
use crate::layout::Layout;

/// What a draw is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The model has called `steered_draw` with this site.
    Call(usize),
    /// Several edges out of this location are enabled, or several ways to bind the selects of one.
    Edges { process: usize, location: usize },
    /// The process begins an exponential wait. The value is the wait divided by its mean.
    Wait { process: usize },
    /// The process is due in the same instant as others. The one that has drawn the largest value goes first.
    Tie { process: usize },
}

/// Makes the draws of a run.
pub trait Driver: Any + Send {
    /// Forgets the draws so far, since a run begins.
    fn reset(&mut self);

    /// Returns a whole number below `count` or, if that is 0, any number that suits the occasion.
    fn draw(&mut self, occasion: Occasion, count: usize, now: f64) -> f64;
}

/// A driver, with what it takes to tell it the occasion of an instruction. Bytecode and machine code both ask it.
pub struct Hook {
    pub driver: Box<dyn Driver>,
    layout: Layout,
    first_locations: Box<[u32]>,
}

impl Hook {
    pub fn new(driver: Box<dyn Driver>, program: &Program) -> Self {
        Self { driver, layout: program.layout, first_locations: program.first_locations[..].into() }
    }

    pub fn call(&mut self, site: f64, count: f64, now: f64) -> f64 {
        self.driver.draw(Occasion::Call(site as usize), count as usize, now)
    }

    pub fn wait(&mut self, record: i64, now: f64) -> f64 {
        self.driver.draw(Occasion::Wait { process: self.layout.process(record) as usize }, 0, now)
    }

    /// Chooses among the edges of the process with this record. `location` counts those of all processes.
    pub fn edges(&mut self, record: i64, location: i64, count: i64, now: f64) -> f64 {
        let process = self.layout.process(record) as usize;
        let location = location as usize - self.first_locations[process] as usize;
        self.driver.draw(Occasion::Edges { process, location }, count as usize, now)
    }
}
