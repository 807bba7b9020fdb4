//! The text of a kept run, which is a stored format.
//!
//! ```text
//! utran run 1
//! shows deadline/Control
//! until 31ms + 1 instant
//!
//! Logger: offset = 12ms - 1 instant
//! Logger: write level = longest
//! Sensor: gap = 1..4: longest, 5: 13ms, shortest
//! ```

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use utran_design::quantity::{self, Quantity};
use utran_graph::{as_f64, limits};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, Sources, Span, decode, is_garbled, normalized};

use super::{Amount, Fault, KeptRun, Line, MORE_DIGITS, Value};

const VERSION: &str = "1";
/// A run names at most this many single draws.
const MAX_DRAWS: usize = 2_000_000;
const VALUES: &str = "a value is `longest`, `shortest`, a number, or a time like `5ms` or `5ms - 1 instant`";

/// What has been read so far.
#[derive(Default)]
struct Reader {
    has_version: bool,
    shows: Option<String>,
    until: Option<Amount>,
    lines: Vec<Line>,
    labels: HashSet<String>,
    draws: usize,
}

impl KeptRun {
    /// The text of a kept run begins with these words, and then has the version of its format.
    #[doc(hidden)]
    pub const MARK: &str = "utran run ";

    /// Reads the text of a run, in UTF-8 or in UTF-16 with a byte-order mark. Diagnostics call it by this name.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        let hint = "`utran check --keep` writes such files";
        if bytes.as_ref().len() > limits::SOURCE_BYTES {
            let message = format!("`{name}` is larger than {} MiB, and so no kept run", limits::SOURCE_BYTES >> 20);
            return Err(Error::plain(Code::Limit, message, hint));
        }
        let mut sources = Sources::default();
        let source = sources.add(name, &decode(bytes.as_ref()));
        let mut reader = Reader::default();
        let mut start = 0;
        for whole in sources.text(source).split_inclusive(['\n', '\r']) {
            let line = whole.split("//").next().unwrap_or_default().trim_end();
            let span = Span::new(source, start..start + line.len());
            start += whole.len();
            let fault = match reader.read(&normalized(&Vec::from_iter(line.split_whitespace()).join(" "))) {
                _ if is_garbled(line) => Diagnostic::garbled(span),
                Err((code, message, hint)) => Diagnostic::error(code, span, message, hint),
                Ok(()) => continue,
            };
            return Err(Error::new(vec![fault], &sources.clone().into()));
        }
        match reader {
            Reader { shows: Some(shows), until: Some(until), lines, .. } => Ok(Self { shows, until, lines }),
            _ => Err(Error::plain(Code::Syntax, format!("`{name}` lacks its `shows` or its `until`"), hint)),
        }
    }
}

impl Reader {
    /// Reads a line that has single spaces between its words.
    fn read(&mut self, line: &str) -> Result<(), Fault> {
        let twice = |what: &str| Err((Code::Duplicate, format!("the run has `{what}` twice"), "keep one of them"));
        if line.is_empty() {
            return Ok(());
        } else if !std::mem::replace(&mut self.has_version, true) {
            return ensure_version(line);
        }
        match (line.rsplit_once('='), line.split_once(' ')) {
            // An id may look like a draw, and an actor may have the name of either word.
            (_, Some(("shows", id))) if self.shows.is_none() => self.shows = Some(id.into()),
            (_, Some(("until", time))) if self.until.is_none() => self.until = Some(amount(time)?),
            (Some((label, values)), _) if label.contains(':') => {
                let label = label.trim_end();
                if !self.labels.insert(label.into()) {
                    return twice(label);
                }
                let line = self.values(label, values)?;
                self.lines.push(line);
            }
            (_, Some((word @ ("shows" | "until"), _))) => return twice(word),
            _ => {
                let hint = "a line is `shows ID`, `until TIME`, or a draw like `T: compute = longest`";
                return Err((Code::Syntax, "this is no line of a kept run".into(), hint));
            }
        }
        Ok(())
    }

    fn values(&mut self, label: &str, values: &str) -> Result<Line, Fault> {
        let mut line = Line { label: label.into(), draws: Vec::new(), rule: None };
        for part in values.split(',') {
            let first = line.draws.last().map_or(1, |(numbers, _)| numbers.end() + 1);
            match part.split_once(':') {
                _ if line.rule.is_some() => {
                    let hint = "the value without numbers is for all other draws, and comes last";
                    return Err((Code::Misplaced, format!("`{}` follows the last value", part.trim()), hint));
                }
                Some((text, named)) => {
                    let hint = "draws count from 1 and come in order, as in `1..4: longest, 5: 3ms`";
                    let numbers = numbers(text).filter(|it| (first..=*it.end()).contains(it.start()));
                    let numbers =
                        numbers.ok_or((Code::BadValue, format!("there are no draws `{}`", text.trim()), hint))?;
                    self.draws += numbers.clone().count();
                    if self.draws > MAX_DRAWS {
                        let hint = "a value without numbers is for all other draws";
                        return Err((Code::Limit, format!("the run names more than {MAX_DRAWS} draws"), hint));
                    }
                    line.draws.push((numbers, value(named)?));
                }
                None => line.rule = Some(value(part)?),
            }
        }
        Ok(line)
    }
}

fn ensure_version(line: &str) -> Result<(), Fault> {
    match line.strip_prefix(KeptRun::MARK) {
        Some(VERSION) => Ok(()),
        Some(other) => {
            let message = format!("the run has format {other}, and this release reads format {VERSION}");
            Err((Code::Unsupported, message, "use the release that has written it, or a later one"))
        }
        None => Err((Code::Syntax, "this is no kept run".into(), "one begins with `utran run 1`")),
    }
}

fn numbers(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let [first, last] = [first, last].map(|number| number.trim().parse::<u32>().ok());
    Some(first? as usize..=last? as usize)
}

fn value(text: &str) -> Result<Value, Fault> {
    match text.trim() {
        "longest" => Ok(Value::Longest),
        "shortest" => Ok(Value::Shortest),
        other => amount(other).map(Value::Exactly),
    }
}

fn amount(text: &str) -> Result<Amount, Fault> {
    let read = || {
        let (round, instants) = match text.strip_suffix("instants").or(text.strip_suffix("instant")) {
            Some(sum) => {
                let (round, instants) = sum.split_at(sum.rfind(['+', '-'])?);
                (round, instants.replace(' ', "").parse().ok()?)
            }
            None => (text, 0),
        };
        let Quantity { value, has_unit } = Quantity::parse(round).ok()?;
        Some(Amount { number: as_f64(value), has_unit, instants })
    };
    read().ok_or((Code::BadValue, format!("`{text}` is no value"), VALUES))
}

impl Display for KeptRun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}{VERSION}\nshows {}\nuntil {}", Self::MARK, self.shows, self.until)?;
        if !self.lines.is_empty() {
            writeln!(f)?;
        }
        for Line { label, draws, rule } in &self.lines {
            let draws = draws.iter().map(|(numbers, value)| match numbers.clone().into_inner() {
                (first, last) if first == last => format!("{first}: {value}"),
                (first, last) => format!("{first}..{last}: {value}"),
            });
            writeln!(f, "{label} = {}", Vec::from_iter(draws.chain(rule.map(|it| it.to_string()))).join(", "))?;
        }
        Ok(())
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Longest => f.write_str("longest"),
            Self::Shortest => f.write_str("shortest"),
            Self::Exactly(amount) => amount.fmt(f),
        }
    }
}

impl Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let minus = if self.number < 0.0 { "-" } else { "" };
        write!(f, "{minus}{}", quantity::with_more_digits(self.number.abs(), self.has_unit, MORE_DIGITS))?;
        match (if self.instants < 0 { '-' } else { '+' }, self.instants.unsigned_abs()) {
            (_, 0) => Ok(()),
            (sign, 1) => write!(f, " {sign} 1 instant"),
            (sign, count) => write!(f, " {sign} {count} instants"),
        }
    }
}
