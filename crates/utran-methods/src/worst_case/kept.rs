//! A run in the terms of the spec, which outlasts its check and can be made again on an edited design.

mod text;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use utran_design::quantity::{self, Quantity};
use utran_graph::as_f64;
use utran_sim::steering::{Draw, Kind, Script, Site};
use utran_source::Code;
use utran_source::public::Error;

use super::labels::{as_text, place};
use super::{SteeredModel, SteeredRun};

/// A time is written with this many digits more than people are shown, which is enough to name any tick.
const MORE_DIGITS: i32 = 10;

/// What is wrong with a line, and a hint.
type Fault = (Code, String, &'static str);

/// A run that can be stored as text, and replayed at once.
///
/// It lists the draws that the run cannot do without: some times, picks, choices and ties. Each other draw has an
/// ordinary value. So it stands for a real run of the design even after that has been edited. `to_string` gives the
/// text, and [`Self::from_bytes`] reads it.
#[derive(Debug, Clone, PartialEq)]
pub struct KeptRun {
    shows: String,
    until: Amount,
    lines: Vec<Line>,
}

/// What a kept run says of the draws at one site.
#[derive(Debug, Clone, PartialEq)]
struct Line {
    label: String,
    /// Some draws, by their numbers from 1, each with their value.
    draws: Vec<(RangeInclusive<usize>, Value)>,
    /// The value of the other draws.
    rule: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Value {
    Longest,
    Shortest,
    Exactly(Amount),
}

/// A number or a time, which may be some instants off a round one.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Amount {
    /// This is in seconds if it has a unit.
    number: f64,
    has_unit: bool,
    instants: i32,
}

/// A kept run, as a script for one design.
pub struct Fitted {
    pub script: Arc<Script>,
    /// The run has shown what it was kept for by this time, as the clocks count.
    pub until: f64,
    /// Each sentence names something that the run says and the design does not allow.
    pub misfits: Vec<String>,
    /// Whether the design has each place that the run names.
    pub has_all_places: bool,
}

impl KeptRun {
    /// Returns the id of the property or of the bracket that the run was kept for.
    pub fn shows(&self) -> &str {
        &self.shows
    }

    /// Says whether the run was kept for this id. Its text may have the blanks and the slashes of a name otherwise.
    #[doc(hidden)]
    pub fn is_for(&self, id: &str) -> bool {
        self.shows == as_text(id)
    }
}

impl SteeredModel<'_> {
    /// Puts a run that is [spelt out](Self::shorten) into the terms of the spec.
    pub fn keep(&self, shows: &str, run: &SteeredRun) -> KeptRun {
        let labels = self.labels();
        let mut lines = BTreeMap::<usize, Line>::new();
        let blank = |site: usize| Line { label: labels[site].clone(), draws: Vec::new(), rule: None };
        for (&(site, nth), &value) in &run.script.values {
            let value = self.value(&self.course.sites()[site], value);
            let draws = &mut lines.entry(site).or_insert_with(|| blank(site)).draws;
            match draws.last_mut() {
                Some((numbers, known)) if *known == value && *numbers.end() == nth => {
                    *numbers = *numbers.start()..=nth + 1;
                }
                _ => draws.push((nth + 1..=nth + 1, value)),
            }
        }
        for (&site, &value) in &run.script.rules {
            lines.entry(site).or_insert_with(|| blank(site)).rule = Some(self.value(&self.course.sites()[site], value));
        }
        KeptRun { shows: as_text(shows), until: self.amount(run.until), lines: lines.into_values().collect() }
    }

    /// Makes a script of all that the design allows of a kept run. A time that it does not allow becomes the nearest
    /// that it does.
    pub fn fit(&self, run: &KeptRun) -> Result<Fitted, Error> {
        let labels = self.labels();
        let sites = HashMap::<_, _>::from_iter(labels.iter().map(|label| place(label)).zip(0..));
        let in_run = |error: Fault| {
            let (code, what, hint) = error;
            Error::plain(code, format!("the run for `{}` has {what}", run.shows), hint)
        };
        let mut script = Script::default();
        let (mut misfits, mut has_all_places) = (Vec::new(), true);
        for Line { label, draws, rule } in &run.lines {
            let number = sites.get(&place(label)).copied();
            let found = number.map(|number: usize| &labels[number]);
            if found != Some(label) {
                let instead = found.map(|found| format!(", and `{found}` is taken for it")).unwrap_or_default();
                misfits.push(format!("the design has no `{label}`{instead}"));
                has_all_places = false;
            }
            let Some(number) = number else { continue };
            let site: &Site = &self.course.sites()[number];
            let mut draw = |value: Value| {
                let wish = self.draw(site, label, value).map_err(in_run)?;
                let legal = if site.is_time() { site.nearest(wish) } else { wish };
                let misfit = || format!("`{label}` cannot be {value}, and is {} instead", self.amount(legal));
                misfits.extend((legal != wish).then(misfit));
                Ok::<_, Error>(legal)
            };
            for (numbers, value) in draws {
                let value = draw(*value)?;
                script.values.extend(numbers.clone().map(|nth| ((number, nth - 1), value)));
            }
            script.rules.extend(rule.map(draw).transpose()?.map(|value| (number, value)));
        }
        misfits.dedup();
        let until = self.time("until", run.until).map_err(in_run)?;
        Ok(Fitted { script: script.into(), until, misfits, has_all_places })
    }

    /// Names each choice at which the run of a script had fewer alternatives than the script has asked for.
    pub fn misfits_in(&self, script: &Script, draws: &[Draw]) -> Vec<String> {
        let overruled = draws.iter().filter(|draw| draw.count > 0).filter_map(|draw| {
            let wish = script.named(draw.site, draw.nth).filter(|wish| *wish != draw.value)?;
            Some((draw.site, [wish + 1.0, draw.value + 1.0]))
        });
        let overruled = BTreeMap::from_iter(overruled);
        let labels = if overruled.is_empty() { Vec::new() } else { self.labels() };
        let misfit = |(site, [wish, taken]): (usize, [f64; 2])| {
            format!("`{}` cannot be {wish}, and is {taken} instead", labels[site])
        };
        overruled.into_iter().map(misfit).collect()
    }

    fn value(&self, site: &Site, draw: f64) -> Value {
        let plain = |number| Value::Exactly(Amount { number, has_unit: false, instants: 0 });
        match site.kind {
            Kind::Work | Kind::Offset | Kind::Gap if draw >= site.high() => Value::Longest,
            Kind::Work | Kind::Offset | Kind::Gap if draw <= site.low() => Value::Shortest,
            Kind::Work | Kind::Offset | Kind::Gap => Value::Exactly(self.amount(draw)),
            Kind::Choice => plain(draw + 1.0),
            Kind::Precedence | Kind::Pace => plain(draw),
        }
    }

    fn draw(&self, site: &Site, label: &str, value: Value) -> Result<f64, Fault> {
        match (site.kind, value) {
            (Kind::Work | Kind::Offset | Kind::Gap, Value::Longest) => Ok(site.harsh.max(site.mild)),
            (Kind::Work | Kind::Offset | Kind::Gap, Value::Shortest) => Ok(site.low()),
            (Kind::Work | Kind::Offset | Kind::Gap, Value::Exactly(amount)) => self.time(label, amount),
            (kind @ (Kind::Choice | Kind::Precedence | Kind::Pace), Value::Exactly(amount))
                if !amount.has_unit && amount.instants == 0 =>
            {
                Ok(amount.number - if kind == Kind::Choice { 1.0 } else { 0.0 })
            }
            (Kind::Choice | Kind::Precedence | Kind::Pace, _) => {
                Err((Code::WrongKind, format!("a time for `{label}`"), "that takes a plain number"))
            }
        }
    }

    /// Converts a time from the clocks. It is rounded as its text is, so that a run equals the one that is read back.
    fn amount(&self, time: f64) -> Amount {
        let round = self.course.on_ticks(time);
        let text =
            quantity::with_more_digits(round / self.horizon.clock_rate, self.design.graph.has_units, MORE_DIGITS);
        let instants = ((time - round) / self.course.instant).round() as i32;
        let (number, has_unit) = match Quantity::parse(&text) {
            Ok(Quantity { value, has_unit }) => (as_f64(value), has_unit),
            Err(_) => (round / self.horizon.clock_rate, self.design.graph.has_units),
        };
        Amount { number, has_unit, instants }
    }

    fn time(&self, label: &str, Amount { number, has_unit, instants }: Amount) -> Result<f64, Fault> {
        if has_unit != self.design.graph.has_units && number != 0.0 {
            let message = format!("{} unit for `{label}`", if has_unit { "a" } else { "no" });
            let hint = if has_unit { "the spec's times have none" } else { "the spec's times have one, like `5ms`" };
            return Err((Code::Unit, message, hint));
        }
        Ok((self.on_clocks(number) + f64::from(instants) * self.course.instant).max(0.0))
    }
}
