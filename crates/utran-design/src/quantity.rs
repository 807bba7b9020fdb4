//! Numbers and times as a spec writes them, outside a spec.

use std::ops::RangeInclusive;

use utran_graph::{Number, Unit, as_f64};
use utran_source::Code;
use utran_source::public::Error;

const DIGITS: i32 = 4;

/// An exact number or time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quantity {
    /// The value is in seconds if it has a unit.
    pub value: Number,
    pub has_unit: bool,
}

impl Quantity {
    /// Reads a number such as `3`, or a time such as `2.5ms`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let misuse =
            || Error::plain(Code::Usage, format!("`{text}` is no number or time"), "write it like `3` or `2.5ms`");
        utran_syntax::quantity(text).map(|(value, has_unit)| Self { value, has_unit }).ok_or_else(misuse)
    }
}

/// Writes every digit. The value must be a decimal fraction, as any sum of parsed ones is.
impl std::fmt::Display for Quantity {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (unit, parts) = fitting_unit(as_f64(self.value), self.has_unit);
        write!(f, "{}{unit}", as_f64(self.value * parts))
    }
}

/// Returns two round times that enclose the range.
pub fn around(times: RangeInclusive<f64>, has_unit: bool) -> [Quantity; 2] {
    let width = (times.end() - times.start()).max(times.end() * 1e-6);
    let step = falling_powers_of_ten().find(|step| as_f64(*step) * 10.0 <= width).unwrap_or(Number::new(1, 1_000));
    // The slack keeps an end inside, whichever way its double has been rounded.
    let [low, high] =
        [(times.start() / as_f64(step) - 1e-9).floor().max(0.0), (times.end() / as_f64(step) + 1e-9).ceil()];
    [low, high].map(|count| Quantity { value: step * count as i128, has_unit })
}

/// Returns the time as an exact number, rounded down to three significant digits.
pub fn rounded_down(time: f64) -> Number {
    let step = falling_powers_of_ten().find(|step| as_f64(*step) * 100.0 <= time).unwrap_or_default();
    step * (time / as_f64(step) + 1e-9) as i128
}

/// Writes a time with four significant digits, or with all the digits before the point if those are more.
pub fn approximately(time: f64, in_seconds: bool) -> String {
    with_more_digits(time, in_seconds, 0)
}

/// Writes a time as [`approximately`] does, with `more` further digits.
pub fn with_more_digits(time: f64, in_seconds: bool, more: i32) -> String {
    let (unit, parts) = fitting_unit(time, in_seconds);
    let count = time * as_f64(parts);
    let decimals =
        (0..).find(|decimals| count <= 0.0 || count * 10_f64.powi(*decimals) >= 10_f64.powi(DIGITS + more - 1));
    let text = format!("{count:.*}", decimals.unwrap_or(0) as usize);
    format!("{}{unit}", if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text })
}

/// Lists the powers of ten from 10^15 down to 10^-12.
pub fn falling_powers_of_ten() -> impl Iterator<Item = Number> {
    (-12..=15).rev().map(|power| Number::from(10).pow(power))
}

/// Returns the name of the unit in which to write the time, and how many of it make a second.
fn fitting_unit(time: f64, in_seconds: bool) -> (&'static str, Number) {
    let unit = Unit::fitting(time);
    if in_seconds && time != 0.0 { (unit.name(), unit.per_second()) } else { ("", 1.into()) }
}
