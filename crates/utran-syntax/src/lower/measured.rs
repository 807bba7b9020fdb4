//! A duration that draws one of the times in a column of measurements.

use num_integer::Integer;
use utran_graph::{Duration, Measurements, Number, limits};
use utran_source::{Code, Span};

use super::Lowering;
use super::value::exact;
use crate::ast::Column;
use crate::{column, parse};

/// Of the median. Any more are noise, and would only make the design's step of time finer.
const SIGNIFICANT_DIGITS: i32 = 6;
/// Doubles keep whole numbers of this size exact.
const MAX_STEPS: f64 = 1e15;

impl<'a> Lowering<'a> {
    pub(super) fn measured(&mut self, column: &'a Column, span: Span) -> Option<Duration> {
        if let Some(known) = self.columns.get(column) {
            return known.clone();
        }
        let duration = self.unit_of(column, span).and_then(|unit| self.read(column, unit, span));
        self.columns.insert(column, duration.clone());
        duration
    }

    fn unit_of(&mut self, Column { heading, unit, .. }: &Column, span: Span) -> Option<Number> {
        match (unit, self.file.has_units) {
            (Some(unit), true)
                if let Some(other) = unit_in(heading).filter(|word| parse::unit(word) != Some(*unit)) =>
            {
                let message = format!("the heading `{heading}` says that the times are in `{other}`");
                self.fail(Code::Unit, span, message, "give that unit, or correct the heading")
            }
            (Some(unit), true) => Some(*unit),
            (None, false) => Some(1.into()),
            (Some(_), false) => {
                self.fail(Code::Unit, span, "this has a unit, but the spec's times have none", "leave it out")
            }
            (None, true) => {
                self.fail(Code::Unit, span, "these times have no unit", "add it after the heading, like `, us)`")
            }
        }
    }

    fn read(&mut self, Column { path, heading, .. }: &Column, unit: Number, span: Span) -> Option<Duration> {
        let bytes = match (self.surroundings.files)(path) {
            Ok(bytes) => bytes,
            Err(cause) => {
                let hint = "the path leads from the folder of the spec, with `/` between its parts";
                return self.fail(Code::Reference, span, format!("cannot read `{path}`: {cause}"), hint);
            }
        };
        if bytes.len() > limits::MEASUREMENTS_BYTES {
            let message = format!("`{path}` is larger than {} MiB", limits::MEASUREMENTS_BYTES >> 20);
            return self.fail(Code::Limit, span, message, "leave out the columns that are not used");
        }
        self.work(bytes.len() / 256, span)?;
        match column::read(&bytes, heading) {
            Ok(times) => in_whole_steps(heading, times, unit).or_else(|| {
                let message = format!("the times in `{path}` are too large, too fine or too far apart to keep exactly");
                self.fail(Code::Limit, span, message, "check the unit, and look for a value that is no time")
            }),
            Err(column::Flaw { problem, hint }) => {
                self.fail(Code::Measurements, span, format!("`{path}` {problem}"), hint)
            }
        }
    }
}

/// The one that it ends in, as a spec writes it. Minutes do not count: in `latency_min` that is none.
fn unit_in(heading: &str) -> Option<&'static str> {
    let heading = heading.to_lowercase();
    let (_, word) = heading.trim_end_matches([')', ']']).rsplit_once(|char: char| !char.is_alphanumeric())?;
    let prefix = ["seconds", "second", "secs", "sec", "s"].into_iter().find_map(|ending| word.strip_suffix(ending))?;
    match prefix {
        "" => Some("s"),
        "m" | "milli" => Some("ms"),
        "u" | "\u{b5}" | "\u{3bc}" | "micro" => Some("us"),
        "n" | "nano" => Some("ns"),
        _ => None,
    }
}

fn in_whole_steps(heading: &str, mut times: Vec<f64>, unit: Number) -> Option<Duration> {
    times.sort_unstable_by(f64::total_cmp);
    let positive = &times[times.partition_point(|time| *time == 0.0)..];
    let Some(median) = positive.get(positive.len() / 2) else { return Some(Duration::default()) };
    let is_whole = times.iter().all(|time| time.fract() == 0.0);
    let decimals = if is_whole { 0 } else { (SIGNIFICANT_DIGITS - 1 - libm::log10(*median).floor() as i32).max(0) };
    let parts = 10_i64.checked_pow(decimals as u32)?;
    let whole = times.iter().map(|time| Some((time * parts as f64).round()).filter(|steps| *steps <= MAX_STEPS));
    let whole: Vec<_> = whole.map(|steps| Some(steps? as i64)).collect::<Option<_>>()?;
    let common = whole.iter().fold(parts, |common, steps| steps.gcd(&common));
    let values = Measurements::new(heading.into(), whole.into_iter().map(|steps| steps / common).collect())?;
    let step = exact(unit * Number::new(common.into(), parts.into()))?;
    exact(step * values.greatest())?;
    Some(Duration::Measured { values: values.into(), shift: Number::default(), step })
}
