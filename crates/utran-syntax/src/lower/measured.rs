//! A duration that draws one of the times in a column of measurements.

use num_integer::Integer;
use utran_graph::{Duration, Measurements, Number, limits};
use utran_source::{Code, Diagnostic, Span};

use super::Lowering;
use super::value::exact;
use crate::ast::Column;
use crate::column;
use crate::sheet::ColumnError;

/// The step gives the median this many digits. More would only make the design's tick finer.
const DIGITS_IN_STEPS: i32 = 6;
/// The greatest time keeps this many digits, as in a spreadsheet. Any more are the noise of binary fractions.
const DIGITS_KEPT: i32 = 15;
/// Doubles keep whole numbers of this size exact.
const MAX_VALUE: f64 = 1e15;

impl<'a> Lowering<'a> {
    pub(super) fn measured(&mut self, column: &'a Column, span: Span) -> Option<Duration> {
        if let Some(known) = self.columns.get(column) {
            return known.clone();
        }
        let duration = self.unit_of(column, span).and_then(|scale| self.read(column, scale, span));
        self.columns.insert(column, duration.clone());
        duration
    }

    fn unit_of(&mut self, Column { unit, .. }: &Column, span: Span) -> Option<Number> {
        match (unit, self.file.has_units) {
            (Some(unit), true) => Some(unit.seconds()),
            (None, false) => Some(1.into()),
            (Some(_), false) => {
                self.fail(Code::Unit, span, "this has a unit, but the spec's times have none", "leave it out")
            }
            (None, true) => {
                self.fail(Code::Unit, span, "these times have no unit", "add it after the heading, like `, us)`")
            }
        }
    }

    fn read(&mut self, Column { path, heading, unit }: &Column, scale: Number, span: Span) -> Option<Duration> {
        let bytes = match (self.surroundings.files)(path) {
            Ok(bytes) => bytes,
            Err(cause) => {
                let hint = "the path leads from the folder of this file, with `/` between its parts";
                return self.fail(Code::Reference, span, format!("cannot read `{path}`: {cause}"), hint);
            }
        };
        if bytes.len() > limits::MEASUREMENTS_BYTES {
            let message = format!("`{path}` is larger than {} MiB", limits::MEASUREMENTS_BYTES >> 20);
            return self.fail(Code::Limit, span, message, "leave out the columns that are not used");
        }
        self.count_work(bytes.len() / 256, span)?;
        match column::read(&bytes, heading, *unit) {
            Ok((times, doubt)) => {
                if let Some(ColumnError { code, problem, hint }) = doubt {
                    self.diagnostics.push(Diagnostic::warning(code, span, format!("`{path}` {problem}"), hint));
                }
                duration_of(heading, times, scale).or_else(|| {
                    let message =
                        format!("the times in `{path}` are too large, too fine or too far apart to keep exactly");
                    self.fail(Code::Limit, span, message, "check the unit, and look for a value that is no time")
                })
            }
            Err(ColumnError { code, problem, hint }) => self.fail(code, span, format!("`{path}` {problem}"), hint),
        }
    }
}

/// Returns the empirical distribution of the times. It keeps every digit that a double can be trusted with.
fn duration_of(heading: &str, mut times: Vec<f64>, unit: Number) -> Option<Duration> {
    times.sort_unstable_by(f64::total_cmp);
    let positive = &times[times.partition_point(|time| *time == 0.0)..];
    let (Some(median), Some(greatest)) = (positive.get(positive.len() / 2), positive.last()) else {
        return Some(Duration::default());
    };
    let is_whole = times.iter().all(|time| time.fract() == 0.0);
    let decimals = |time: &f64, digits: i32| match is_whole {
        true => 0,
        false => (digits - 1 - libm::log10(*time).floor() as i32).max(0) as u32,
    };
    // In one unit there are at most this many steps, and in one of those at most this many parts.
    let steps = i128::from(10_i64.checked_pow(decimals(median, DIGITS_IN_STEPS))?);
    let parts = 10_i128.pow(decimals(greatest, DIGITS_KEPT).saturating_sub(steps.ilog10()));
    let scale = steps * parts;

    let scaled = |time: &f64| Some((time * scale as f64).round()).filter(|it| *it <= MAX_VALUE).map(|it| it as i128);
    let values = times.iter().map(scaled).collect::<Option<Vec<_>>>()?;
    let part = values.iter().fold(scale, |common, value| value.gcd(&common));
    let step = part.lcm(&parts);
    let in_parts = values.into_iter().map(|value| (value / part) as i64).collect();
    let values = Measurements::new(heading.into(), in_parts, (step / part) as i64)?;
    let step = exact(unit * Number::new(step, scale))?;
    exact(step * values.greatest())?;
    Some(Duration::Measured { values: values.into(), shift: Number::default(), step })
}
