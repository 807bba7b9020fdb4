//! Durations and arrival patterns in MARTE's value notation, such as `(best=1,worst=2,unit=ms)`.

use std::fmt::{self, Display};

use utran_graph::{Unit, as_f64, numeral};
use utran_syntax::is_word_character;

use crate::profile::is_spelling;

const MAX_DEPTH: usize = 8;
/// The names that MARTE models have for units, where a spec has another. The first for a unit is the one that is
/// written.
const OWN_NAMES: [(&str, Unit); 4] =
    [("s", Unit::Second), ("sec", Unit::Second), ("hrs", Unit::Hour), ("hr", Unit::Hour)];

/// A result whose error says what is wrong, as the end of a sentence.
type Parsed<T> = Result<T, String>;

/// A duration that has been read from MARTE. It displays as a spec would write it.
#[derive(Debug, Clone)]
pub struct Duration {
    text: String,
    /// The length in seconds, if the duration is one known time.
    pub seconds: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub enum Arrivals {
    Periodic { period: Option<Duration>, phase: Option<Duration>, jitter: Option<Duration> },
    Sporadic { least: Option<Duration>, greatest: Option<Duration> },
    Aperiodic(Duration),
}

/// A value of the form `name(key=value, value, …)`, whose fields are still text.
struct Tuple<'a> {
    name: &'a str,
    fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Tuple<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (name, inside) = text.trim().strip_suffix(')')?.split_once('(')?;
        let mut depth = 0;
        let mut is_quoted = false;
        let mut is_balanced = true;
        let parts = inside.split(|char| {
            is_quoted ^= char == '"';
            depth += i32::from(!is_quoted) * (i32::from("([".contains(char)) - i32::from(")]".contains(char)));
            is_balanced &= depth >= 0;
            char == ',' && depth == 0 && !is_quoted
        });
        let fields = parts.map(str::trim).filter(|part| !part.is_empty()).map(|part| match part.split_once('=') {
            Some((key, value)) if key.trim().chars().all(char::is_alphabetic) => (key.trim(), value.trim()),
            _ => ("", part),
        });
        let fields = fields.collect();
        let name = name.trim().trim_end_matches('=').trim();
        // In `2 * (a + b)` and `(a) * (b)` the brackets are those of arithmetic.
        (is_balanced && name.chars().all(|it| is_word_character(it) || it == ':')).then_some(Self { name, fields })
    }

    /// Takes the field out, so that those that are left at the end are unknown. An empty key stands for none.
    fn take(&mut self, keys: &[&str]) -> Option<&'a str> {
        let position =
            keys.iter().find_map(|key| self.fields.iter().position(|(written, _)| is_spelling(written, key)))?;
        Some(self.fields.remove(position).1).filter(|value| !value.is_empty() && *value != "null")
    }

    fn take_unit(&mut self) -> Option<&'a str> {
        let is_unit = |(key, value): &(&str, &str)| key.is_empty() && value.chars().all(char::is_alphabetic);
        self.take(&["unit"]).or_else(|| Some(self.fields.remove(self.fields.iter().rposition(is_unit)?).1))
    }

    fn finish<T>(mut self, value: T) -> Parsed<T> {
        // These say where a figure is from, or that it is the worst one.
        let is_remark = |key: &str, value: &str| {
            matches!((key, value), ("source" | "precision" | "dir", _) | ("statQ", "max") | (_, "" | "null"))
        };
        self.fields.retain(|(key, value)| !is_remark(key, value));
        match self.fields.first() {
            Some(("", extra)) => Err(format!("`{extra}` is one value too many")),
            Some((key, value)) => Err(format!("`{key}={value}` has no meaning here")),
            None => Ok(value),
        }
    }
}

impl Duration {
    pub fn parse(text: &str) -> Parsed<Self> {
        Self::within(text, None, 0)
    }

    /// Parses a duration at this depth of tuples. `unit` is the unit of a tuple around it.
    fn within(text: &str, unit: Option<&str>, depth: usize) -> Parsed<Self> {
        let Some(mut tuple) = Tuple::parse(text).filter(|_| depth < MAX_DEPTH) else {
            return if text.contains('$') {
                Self::expression(text.trim(), unit)
            } else {
                Self::number(text.trim(), unit)
            };
        };
        let unit = tuple.take_unit().or(unit);
        let mut field = |keys: &[&str]| tuple.take(keys).map(|text| Self::within(text, unit, depth + 1)).transpose();
        let missing = || "it lacks a value".to_owned();
        let name = text.trim().split(['(', '=', ' ']).next().unwrap_or_default();
        let duration = match name {
            "exp" | "exponential" => {
                Self::formula(format!("exponential({})", field(&["mean", ""])?.ok_or_else(missing)?))
            }
            "triangular" => {
                let [low, mode, high] = [field(&["min", ""])?, field(&["mode", ""])?, field(&["max", ""])?]
                    .map(|point| point.ok_or_else(missing));
                Self::formula(format!("triangular({}, {}, {})", low?, mode?, high?))
            }
            "uniform" => Self::range(
                field(&["min", "a", ""])?.ok_or_else(missing)?,
                field(&["max", "b", ""])?.ok_or_else(missing)?,
            ),
            "" | "NFP_Duration" => {
                match (field(&["best", "min"])?, field(&["value", ""])?, field(&["worst", "max"])?) {
                    (
                        Some(Self { seconds: Some(low), .. }),
                        Some(Self { seconds: Some(value), .. }),
                        Some(Self { seconds: Some(high), .. }),
                    ) if !(low..=high).contains(&value) => {
                        return Err("its value is not between its best and its worst case".into());
                    }
                    (Some(low), _, Some(high)) | (Some(low), Some(high), None) | (None, Some(low), Some(high)) => {
                        Self::range(low, high)
                    }
                    (None, Some(only), None) | (None, None, Some(only)) => only,
                    (Some(_), None, None) => return Err("it has a best case and no worst".into()),
                    (None, None, None) => Self::expression(tuple.take(&["expr"]).ok_or_else(missing)?, unit)?,
                }
            }
            other => return Err(format!("`{other}` is none of `exp`, `uniform` and `triangular`")),
        };
        tuple.finish(duration)
    }

    fn number(text: &str, unit: Option<&str>) -> Parsed<Self> {
        let digits = text.trim_end_matches(char::is_alphabetic).trim_end();
        let own_unit = text[digits.len()..].trim();
        let digits = &if numeral::value(digits).is_some() { digits.replace('_', "") } else { digits.into() };
        let value = digits
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())
            .ok_or_else(|| format!("`{text}` is no number"))?;
        let (unit, length) = unit_of(Some(own_unit).filter(|own| !own.is_empty()).or(unit))?;
        // A double would round a long decimal.
        let digits = match digits.split_once('.') {
            _ if !digits.starts_with(|first: char| first.is_ascii_digit()) || digits.contains(['e', 'E']) => {
                value.to_string()
            }
            Some(_) => digits.trim_end_matches('0').trim_end_matches('.').into(),
            None => digits.into(),
        };
        Ok(Self { text: format!("{digits}{unit}"), seconds: Some(value * length) })
    }

    /// Takes an expression of our language, in which a constant or a parameter may have MARTE's mark of a variable.
    fn expression(text: &str, unit: Option<&str>) -> Parsed<Self> {
        let plain = without_variable_marks(text);
        let is_arithmetic = plain != text && !plain.chars().all(is_word_character);
        Ok(Self::formula(match unit_of(unit)? {
            // It may become one end of a range.
            ("", _) if is_arithmetic => format!("({plain})"),
            ("", _) => plain,
            (unit, _) => format!("({plain}) * 1{unit}"),
        }))
    }

    pub fn formula(text: String) -> Self {
        Self { text, seconds: None }
    }

    pub fn range(low: Self, high: Self) -> Self {
        if low == high { high } else { Self::formula(format!("{low}..{high}")) }
    }

    pub fn is_zero(&self) -> bool {
        self.seconds == Some(0.0)
    }

    /// Writes `5ms` as `(value=5,unit=ms)`, and a range likewise. Anything else becomes an `expr`, and so does a zero,
    /// which would be read as a tag that is not set.
    pub fn write(text: &str) -> String {
        fn literal(text: &str) -> Option<(&str, String)> {
            let digits = text.trim_end_matches(char::is_alphabetic);
            let unit = match &text[digits.len()..] {
                "" => String::new(),
                own => format!(",unit={}", marte_name(Unit::ALL.into_iter().find(|unit| unit.name() == own)?)),
            };
            (!digits.is_empty() && digits.chars().all(|char| char.is_ascii_digit() || char == '.'))
                .then_some((digits, unit))
        }
        let is_zero = |digits: &str| digits.chars().all(|char| "0.".contains(char));
        match text.split_once("..").map(|(low, high)| (literal(low), literal(high))) {
            Some((Some((low, unit)), Some((high, same)))) if unit == same && !is_zero(high) => {
                format!("(best={low},worst={high}{unit})")
            }
            None if let Some((value, unit)) = literal(text).filter(|(value, _)| !is_zero(value)) => {
                format!("(value={value}{unit})")
            }
            _ => format!("(expr={text})"),
        }
    }
}

impl PartialEq for Duration {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
            || self.seconds.zip(other.seconds).is_some_and(|(a, b)| (a - b).abs() <= 1e-15 * a.abs())
    }
}

impl Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Returns the text without each `$` that is outside the quotes of a name.
fn without_variable_marks(text: &str) -> String {
    let marks = utran_syntax::token_ranges(text).filter(|token| &text[token.clone()] == "$");
    let marks = Vec::from_iter(marks.map(|mark| mark.start));
    text.char_indices().filter(|(at, _)| marks.binary_search(at).is_err()).map(|(_, character)| character).collect()
}

fn marte_name(unit: Unit) -> &'static str {
    OWN_NAMES.into_iter().find(|(_, named)| *named == unit).map_or(unit.name(), |(name, _)| name)
}

/// Returns a spec's symbol for a MARTE unit, and its length in seconds. A `tick` is a bare number.
fn unit_of(written: Option<&str>) -> Parsed<(&'static str, f64)> {
    let unqualified = written.and_then(|qualified| qualified.rsplit("::").next());
    let Some(written) = unqualified.filter(|name| *name != "tick") else { return Ok(("", 1.0)) };
    let own = OWN_NAMES.into_iter().find(|(name, _)| *name == written).map(|(_, unit)| unit);
    let unit =
        own.or(Unit::named(written)).ok_or_else(|| format!("`{written}` is no unit of time from `ns` to `hrs`"))?;
    Ok((unit.name(), as_f64(unit.seconds())))
}

impl Arrivals {
    pub fn parse(text: &str) -> Parsed<Self> {
        let mut tuple = Tuple::parse(text).unwrap_or(Tuple { name: text, fields: Vec::new() });
        // Papyrus may wrap the choice in brackets of its own.
        if let ("", &[(name, inner)]) = (tuple.name, &tuple.fields[..]) {
            tuple = Tuple { name, ..Tuple::parse(inner).ok_or("it names no pattern")? };
        }
        let name = tuple.name.to_ascii_lowercase();
        let mut field = |keys: &[&str]| tuple.take(keys).map(Duration::parse).transpose();
        let arrivals = match name.as_str() {
            "periodic" => Self::Periodic {
                period: field(&["period", ""])?,
                phase: field(&["phase"])?.filter(|phase| !phase.is_zero()),
                jitter: field(&["jitter"])?.filter(|jitter| !jitter.is_zero()),
            },
            "sporadic" => Self::Sporadic {
                least: field(&["minInterarrival", "min", ""])?,
                greatest: field(&["maxInterarrival", "max", ""])?,
            },
            "aperiodic" => Self::Aperiodic(
                field(&["distribution", ""])?
                    .ok_or("it needs its distribution, as in `aperiodic(distribution=exp(10,ms))`")?,
            ),
            _ => return Err("it is none of `periodic`, `sporadic` and `aperiodic`".into()),
        };
        tuple.finish(arrivals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_in_each_spelling() {
        let spellings = [
            ("(value=5,unit=ms)", "5ms"),
            ("( 5.50 , ms )", "5.5ms"),
            ("5 ms", "5ms"),
            ("100", "100"),
            ("(9007199254740993,unit=TimeUnitKind::ns)", "9007199254740993ns"),
            ("(value=1.0E-3, unit=s, source=est)", "0.001s"),
            ("(best=1,worst=2,value=1.5,unit=hrs)", "1h..2h"),
            ("(min=(1,s),max=(1000,ms))", "1000ms"),
            ("(value=exp(10),unit=us)", "exponential(10us)"),
            ("(expr=$load,unit=s)", "(load) * 1s"),
            ("(expr=$a*$b,unit=ms)", "(a*b) * 1ms"),
            ("(expr=($a+1)*($b+1), ms)", "((a+1)*(b+1)) * 1ms"),
            ("(value=2*($a+$b),unit=ms)", "(2*(a+b)) * 1ms"),
            ("(best=$a,worst=$a+$b)", "a..(a+b)"),
            ("exp($mean, ms)", "exponential((mean) * 1ms)"),
            (r#"(expr=$a*"US$")"#, r#"(a*"US$")"#),
            ("(value=10_000,unit=us)", "10000us"),
            ("(expr=histogram(9 => 1..2, 1 => 2..3))", "histogram(9 => 1..2, 1 => 2..3)"),
        ];
        for (written, read) in spellings {
            assert_eq!(Duration::parse(written).map(|duration| duration.text).as_deref(), Ok(read));
        }
        for wrong in [
            "",
            "()",
            "1,5",
            "(1,5,ms)",
            "(5,weeks)",
            "(best=1)",
            "(value=9,best=1,worst=3)",
            "(value=5,statQ=mean)",
            "normal(1,2)",
            "inf",
            "(expr=$a*$b,unit=weeks)",
            "(value=1__0)",
            "(value=5",
        ] {
            assert!(Duration::parse(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn what_is_written_reads_back() {
        for text in ["5ms", "1.5h..2h", "0..10", "0", "1..10ms", "1ms..2s", "WORK * 2", "stay", "triangular(1, 2, 3)"] {
            assert_eq!(Duration::parse(&Duration::write(text)).unwrap().text, text);
        }
    }
}
