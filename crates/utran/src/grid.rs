//! The ranges of values that a sweep or a search goes through.

use utran_design::quantity::{Quantity, falling_powers_of_ten};
use utran_graph::Number;
use utran_source::Code;

use crate::Error;

/// A grid has evenly spaced values, and both ends of their range.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    pub low: Quantity,
    high: Number,
    /// The steps count from here, which is not above `low`.
    origin: Number,
    pub step: Number,
}

impl Grid {
    /// Reads a range like `1ms..9ms:2ms`. Without a step, it has the multiples of the power of ten that makes a hundred
    /// to a thousand of them, but no whole number is left out of a range with no unit.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let misuse =
            |problem: &str| Error::plain(Code::Usage, format!("`{text}` {problem}"), "write it like `1ms..9ms:2ms`");
        let (ends, step) = text.split_once(':').map_or((text, None), |(ends, step)| (ends, Some(step)));
        let (low, high) = ends.split_once("..").ok_or_else(|| misuse("is no range"))?;
        let unit = &high[high.trim_end_matches(char::is_alphabetic).len()..];
        // As in a spec, the unit of the upper end covers the others.
        let with_unit = |part: &str| {
            Quantity::parse(&if part.ends_with(char::is_alphabetic) { part.into() } else { format!("{part}{unit}") })
        };
        let [low, high] = [with_unit(low.trim())?, with_unit(high.trim())?];
        let width = high.value - low.value;
        let usual = || falling_powers_of_ten().find(|step| step * 100 <= width).unwrap_or_default();
        let given = step.map(|step| with_unit(step.trim())).transpose()?.map(|step| step.value);
        let step = given.unwrap_or_else(|| if low.has_unit { usual() } else { usual().min(1.into()) });
        if low.has_unit != high.has_unit || width <= 0.into() || step <= 0.into() {
            return Err(misuse("does not lead upwards from one end to the other"));
        }
        let origin = if given.is_some() { low.value } else { (low.value / step).floor() * step };
        Ok(Self { low, high: high.value, origin, step })
    }

    /// Returns the position of the upper end.
    pub fn last(self) -> i128 {
        ((self.high - self.origin) / self.step).ceil().to_integer()
    }

    /// Returns the position of the last value that is a whole number of steps from the origin.
    pub fn last_whole(self) -> i128 {
        ((self.high - self.origin) / self.step).to_integer()
    }

    pub fn at(self, position: i128) -> Quantity {
        Quantity { value: (self.origin + self.step * position).clamp(self.low.value, self.high), ..self.low }
    }
}
