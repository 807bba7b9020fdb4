//! The hook by which an engine makes the draws of a run itself, in place of the random numbers.

use std::any::Any;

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

/// Makes the draws of a run. Only bytecode asks it.
pub trait Driver: Any + Send {
    /// Returns a whole number below `count` or, if that is 0, any number that suits the occasion.
    fn draw(&mut self, occasion: Occasion, count: usize, now: f64) -> f64;
}
