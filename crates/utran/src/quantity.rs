//! Numbers and times as a spec writes them, outside a spec.

use std::ops::RangeInclusive;

use utran_graph::{Number, as_f64};
use utran_source::Code;

use crate::Error;

const UNITS: [(&str, i128); 4] = [("s", 1), ("ms", 1_000), ("us", 1_000_000), ("ns", 1_000_000_000)];
const DIGITS: i32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quantity {
    /// In seconds, if it has a unit.
    pub value: Number,
    pub has_unit: bool,
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let misuse =
            || Error::plain(Code::Usage, format!("`{text}` is no number or time"), "write it like `3` or `2.5ms`");
        utran_syntax::quantity(text).map(|(value, has_unit)| Self { value, has_unit }).ok_or_else(misuse)
    }
}

/// Evenly spaced values, and both ends of their range.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    pub low: Quantity,
    high: Number,
    /// The steps count from here, which is not above `low`.
    origin: Number,
    pub step: Number,
}

impl Grid {
    /// `1ms..9ms:2ms`. Without a step, it has the multiples of the power of ten that makes a hundred to a thousand of
    /// them, but no whole number is left out of a range with no unit.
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

    /// The position of the upper end.
    pub fn last(self) -> i128 {
        ((self.high - self.origin) / self.step).ceil().to_integer()
    }

    /// The position of the last that is a whole number of steps.
    pub fn last_whole(self) -> i128 {
        ((self.high - self.origin) / self.step).to_integer()
    }

    pub fn at(self, position: i128) -> Quantity {
        Quantity { value: (self.origin + self.step * position).clamp(self.low.value, self.high), ..self.low }
    }
}

/// With every digit. It must be a decimal fraction, as any sum of parsed ones is.
impl std::fmt::Display for Quantity {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (unit, parts) = fitting_unit(as_f64(self.value), self.has_unit);
        write!(f, "{}{unit}", as_f64(self.value * parts))
    }
}

/// Round times that enclose these.
pub fn around(times: RangeInclusive<f64>, has_unit: bool) -> [Quantity; 2] {
    let width = (times.end() - times.start()).max(times.end() * 1e-6);
    let step = falling_powers_of_ten().find(|step| as_f64(*step) * 10.0 <= width).unwrap_or(Number::new(1, 1_000));
    // The slack keeps an end inside, whichever way its double has been rounded.
    let [low, high] =
        [(times.start() / as_f64(step) - 1e-9).floor().max(0.0), (times.end() / as_f64(step) + 1e-9).ceil()];
    [low, high].map(|count| Quantity { value: step * count as i128, has_unit })
}

/// The time as an exact number, rounded down to three significant digits.
pub fn rounded_down(time: f64) -> Number {
    let step = falling_powers_of_ten().find(|step| as_f64(*step) * 100.0 <= time).unwrap_or_default();
    step * (time / as_f64(step) + 1e-9) as i128
}

/// With four significant digits, or with all those before the point.
pub fn approximately(time: f64, in_seconds: bool) -> String {
    with_more_digits(time, in_seconds, 0)
}

pub fn with_more_digits(time: f64, in_seconds: bool, more: i32) -> String {
    let (unit, parts) = fitting_unit(time, in_seconds);
    let count = time * parts as f64;
    let decimals =
        (0..).find(|decimals| count <= 0.0 || count * 10_f64.powi(*decimals) >= 10_f64.powi(DIGITS + more - 1));
    let text = format!("{count:.*}", decimals.unwrap_or(0) as usize);
    format!("{}{unit}", if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text })
}

fn falling_powers_of_ten() -> impl Iterator<Item = Number> {
    (-12..=15).rev().map(|power| Number::from(10).pow(power))
}

fn fitting_unit(time: f64, in_seconds: bool) -> (&'static str, i128) {
    let fitting = UNITS.into_iter().find(|(_, parts)| time.abs() * *parts as f64 >= 1.0 - 1e-9).unwrap_or(UNITS[3]);
    if in_seconds && time != 0.0 { fitting } else { ("", 1) }
}
