//! How near each time comes to its limit: the tables of bounds and margins, with the tightest first.

use std::collections::HashMap;

use anstyle::Style;
use indexmap::IndexMap;
use utran::bounds::{Bound, BoundKind};
use utran::margins::ActorMargins;
use utran::proof::{Accuracy, WorstResponse};
use utran::worst_case::Bracket;
use utran::{Outcome, Report, Verdict};

use crate::bounds::reached_time;
use crate::columns::Align::{Left, Right};
use crate::columns::{Align, Cell, Table, plain};
use crate::margins::{self, late, seen_time};
use crate::number::{grouped, rounded_time, signed_time, time};
use crate::terminal::verdict_cell;
use crate::verdicts::prover;
use crate::{gravity, is_proved};

const ROUNDING: f64 = Bracket::ROUNDING;
const EXACT_SEARCH: &str = "search, exact";

/// All that a check knows of one time.
#[derive(Default)]
pub struct Row<'a> {
    /// This is the actor's name for a response time, and the property's id for any other.
    name: &'a str,
    pub actor: &'a str,
    outcome: Option<&'a Outcome>,
    worst: Worst,
    /// The worst-case search has found a run with this time.
    reached: Option<f64>,
    /// No random run has had a longer time than this.
    seen: Option<f64>,
    limit: Option<f64>,
    pub statistics: Option<&'a ActorMargins>,
}

/// What is proved of the worst case of a time.
#[derive(Default, Clone, Copy)]
enum Worst {
    /// No method has tried to bound it.
    #[default]
    Unknown,
    /// Analysis has no bound.
    Unbounded,
    /// It is at most this, by the method that is named.
    AtMost(f64, &'static str),
    /// The method that is named has proved the property, and has not said with how much room.
    WithinLimit(&'static str),
    /// A search has found a longer time than this.
    MoreThan(f64),
}

/// The limit less the time.
#[derive(Clone, Copy)]
struct Margin {
    time: f64,
    /// The margin as a share of the limit.
    share: f64,
    /// Whether it is taken from a bound. If not, the worst case leaves no more than this.
    is_proved: bool,
}

/// Lists the response time of each actor of which anything is known.
pub fn responses(report: &Report) -> Vec<Row<'_>> {
    let mut rows = IndexMap::<&str, Row>::new();
    for bound in report.bounds().iter().filter(|bound| bound.kind == BoundKind::Response) {
        rows.insert(&bound.actor, Row { worst: Worst::of(bound), limit: bound.limit, ..Row::default() });
    }
    for actor in &report.margins().actors {
        let row = rows.entry(&actor.name).or_default();
        row.limit = actor.deadline;
        row.seen = actor.response.map(|times| times.max);
        row.statistics = Some(actor);
    }
    for bracket in report.brackets().iter().filter(|bracket| bracket.kind == BoundKind::Response) {
        rows.entry(&bracket.actor).or_default().reached = Some(bracket.reached);
    }
    let has_any_number = has_any_number(report);
    for searched in searched(report) {
        let row = rows.entry(&searched.actor).or_default();
        row.limit = searched.deadline;
        row.worst = match row.worst.or_lower(searched) {
            Worst::AtMost(time, _) if has_any_number => Worst::AtMost(time, "search, fixed copies"),
            worst => worst,
        };
    }
    let deadlines = report.outcomes().iter().filter_map(|it| Some((it.actor_with_deadline()?, it)));
    let deadlines = HashMap::<_, _>::from_iter(deadlines);
    tightest_first(rows.into_iter().map(|(name, row)| Row {
        name,
        actor: name,
        outcome: deadlines.get(name).copied(),
        ..row
    }))
}

/// Lists the other times that a property limits: ages, skews, recoveries, budgets, chains, and transactions within sequences.
pub fn others(report: &Report) -> Vec<Row<'_>> {
    let outcomes = HashMap::<_, _>::from_iter(report.outcomes().iter().map(|outcome| (outcome.id(), outcome)));
    let reached = report.brackets().iter().filter_map(|it| Some((it.property.as_deref()?, it.reached)));
    let reached = HashMap::<_, _>::from_iter(reached);
    let rows = report.bounds().iter().filter(|bound| bound.kind != BoundKind::Response).filter_map(|bound| {
        let outcome = *outcomes.get(bound.property.as_deref()?)?;
        let reads = report.margins().actor(&bound.actor).filter(|_| bound.kind == BoundKind::Age);
        let oldest = reads.and_then(|it| it.oldest_reads.iter().find(|it| Some(&it.data) == bound.subject.as_ref()));
        Some(Row {
            name: outcome.id(),
            actor: &bound.actor,
            outcome: Some(outcome),
            worst: Worst::of(bound),
            reached: reached.get(outcome.id()).copied(),
            seen: oldest.map(|read| read.age),
            limit: bound.limit,
            statistics: None,
        })
    });
    tightest_first(rows)
}

/// Lists the worst cases that a search has found, unless they are for fewer copies than the bounds of analysis are.
pub fn searched(report: &Report) -> &[WorstResponse] {
    let proof = report.proof().filter(|_| !has_any_number(report) || report.bounds().is_empty());
    proof.map_or(&[], |proof| &proof.worst_responses)
}

/// Makes the table of response times, with or without the percentiles and the misses of the runs.
pub fn response_table(rows: &[Row], report: &Report, has_statistics: bool) -> Table {
    let mut columns = Vec::from(columns("response time", "deadline"));
    columns.extend(margins::RESPONSE_TITLES.map(|title| (title, Right)));
    let cells = |row: &Row| {
        let statistics = row.statistics.filter(|_| has_statistics).map(|actor| margins::responses(actor, report));
        row.cells(report).into_iter().chain(statistics.unwrap_or_default()).collect()
    };
    Table { columns, rows: rows.iter().map(cells).collect() }
}

pub fn other_table(rows: &[Row], report: &Report) -> Table {
    Table {
        columns: columns("other times", "limit").into(),
        rows: rows.iter().map(|row| row.cells(report).into()).collect(),
    }
}

/// Formats the table of the other times. Of those that hold, only the `most` tightest get a row.
pub fn shortened_table(rows: &[Row], report: &Report, most: usize) -> String {
    let open = rows.iter().filter(|row| row.open_verdict().is_some()).count();
    let (shown, rest) = rows.split_at(open.saturating_add(most).min(rows.len()));
    let more = (!rest.is_empty()).then(|| format!("and {} more that hold\n", grouped(rest.len() as u64)));
    other_table(shown, report).text() + &more.unwrap_or_default()
}

/// Says whether the design has `copies any`, which a search takes as one number.
fn has_any_number(report: &Report) -> bool {
    report.warnings().iter().any(|warning| warning.code() == "copies")
}

fn columns(subject: &'static str, limit: &'static str) -> [(&'static str, Align); 9] {
    [
        (subject, Left),
        ("worst run", Right),
        ("bound", Right),
        ("by", Left),
        ("largest seen", Right),
        (limit, Right),
        ("margin", Right),
        ("", Right),
        ("", Left),
    ]
}

fn tightest_first<'a>(rows: impl Iterator<Item = Row<'a>>) -> Vec<Row<'a>> {
    let share = |row: &Row| match (row.margin(), row.worst) {
        (Some(margin), _) => (margin.share / ROUNDING).round(),
        _ if row.limit.is_none() => f64::INFINITY,
        (None, _) if row.open_verdict().is_some() => f64::NEG_INFINITY,
        (None, _) => 0.0,
    };
    let mut rows = Vec::from_iter(rows.map(Row::with_its_proof));
    rows.sort_by(|a, b| gravity(a.open_verdict()).cmp(&gravity(b.open_verdict())).then(share(a).total_cmp(&share(b))));
    rows
}

impl Worst {
    fn of(bound: &Bound) -> Self {
        bound.time.map_or(Self::Unbounded, |time| Self::AtMost(time, "analysis"))
    }

    /// Takes what the search has found, if that says more.
    fn or_lower(self, WorstResponse { time, accuracy, .. }: &WorstResponse) -> Self {
        match (self, accuracy) {
            (Self::AtMost(bound, _), _) if *time > bound * (1.0 + ROUNDING) => self,
            (_, Accuracy::Exact) => Self::AtMost(*time, EXACT_SEARCH),
            (_, Accuracy::AtMost) => Self::AtMost(*time, "search"),
            (Self::AtMost(..), _) => self,
            (_, _) => Self::MoreThan(*time),
        }
    }
}

impl Row<'_> {
    /// Takes the limit for the bound, if the property is proved and the bound that is known is weaker than that.
    fn with_its_proof(self) -> Self {
        let is_too_weak = match self.worst {
            Worst::Unbounded => true,
            Worst::AtMost(time, _) => self.limit.is_some_and(|limit| time > limit * (1.0 + ROUNDING)),
            Worst::Unknown | Worst::WithinLimit(_) | Worst::MoreThan(_) => false,
        };
        match self.outcome.filter(|outcome| is_too_weak && is_proved(outcome) && !outcome.forgives_misses()) {
            Some(outcome) => Self { worst: Worst::WithinLimit(prover(outcome.method())), ..self },
            None => self,
        }
    }

    /// Returns the verdict on the limit, if that needs the user's attention.
    fn open_verdict(&self) -> Option<Verdict> {
        self.outcome?.verdict().filter(|verdict| *verdict != Verdict::Holds)
    }

    /// Returns the longest time of any run, whether steered or random.
    fn longest_run(&self) -> Option<f64> {
        self.reached.into_iter().chain(self.seen).reduce(f64::max)
    }

    /// Formats the lower end of the bracket, if there has been a worst-case search.
    fn worst_run(&self, report: &Report) -> Cell {
        let Some(longest) = self.reached.and(self.longest_run()) else { return plain("") };
        let (text, is_late) = (reached_time(longest, self.limit, report), self.limit.is_some_and(|it| longest > it));
        match self.worst {
            Worst::AtMost(bound, _) if longest >= bound * (1.0 - ROUNDING) => plain("exactly"),
            Worst::AtMost(_, EXACT_SEARCH) => plain("exactly"),
            _ => (text, if is_late { late() } else { Style::new() }),
        }
    }

    fn margin(&self) -> Option<Margin> {
        let limit = self.limit?;
        let (longest, is_proved) = match self.worst {
            Worst::AtMost(bound, _) => (bound, true),
            Worst::WithinLimit(_) => return None,
            Worst::MoreThan(time) => (time, false),
            Worst::Unknown | Worst::Unbounded => (self.longest_run()?, false),
        };
        let time = if (limit - longest).abs() <= limit * ROUNDING { 0.0 } else { limit - longest };
        // A job that is dropped, is cut off or never ends misses its deadline with no long response time to show.
        let misleads = self.open_verdict().is_some_and(|it| time >= 0.0 && (is_proved || it == Verdict::Violated));
        (!misleads).then_some(Margin { time, share: if time == 0.0 { 0.0 } else { time / limit }, is_proved })
    }

    fn cells(&self, report: &Report) -> [Cell; 9] {
        let in_seconds = report.is_in_seconds();
        let limit = self.limit.map(|limit| time(limit, in_seconds)).unwrap_or_default();
        let (bound, by) = match self.worst {
            Worst::Unknown => (String::new(), ""),
            Worst::Unbounded => ("none".into(), ""),
            Worst::AtMost(bound, by) => (time(bound, in_seconds), by),
            Worst::WithinLimit(by) => (limit.clone(), by),
            Worst::MoreThan(least) => (format!("more than {}", time(least, in_seconds)), "search"),
        };
        let seen = match self.seen {
            Some(seen) => seen_time(seen, self.limit, report),
            None => plain(if self.statistics.is_some() { "-" } else { "" }),
        };
        let [margin, share] = match (self.margin(), self.worst) {
            (Some(margin), _) => margin.cells(in_seconds),
            (None, Worst::WithinLimit(_)) => [plain("at least 0"), plain("")],
            (None, _) => Default::default(),
        };
        let verdict = self.open_verdict().map(|verdict| verdict_cell(Some(verdict))).unwrap_or_default();
        [plain(self.name), self.worst_run(report), plain(bound), plain(by), seen, plain(limit), margin, share, verdict]
    }
}

impl Margin {
    /// Formats the time and the share, each rounded so that it claims no more than was shown.
    fn cells(self, in_seconds: bool) -> [Cell; 2] {
        const NOISE: f64 = 1e-6;
        // A tight margin gets a decimal.
        let steps = if self.share.abs() < 0.1 { 10.0 } else { 1.0 };
        let percent = self.share * 100.0 * steps;
        let (time, percent) = match (self.is_proved, self.time < 0.0) {
            (true, _) => (signed_time(self.time, in_seconds), (percent + NOISE).floor()),
            (false, is_late) => {
                let time = match is_late {
                    true => format!("-{}", rounded_time(-self.time, in_seconds, |it| (it + NOISE).floor())),
                    false => rounded_time(self.time, in_seconds, |it| (it - NOISE).ceil() + 0.0),
                };
                (format!("at most {time}"), (percent - NOISE).ceil())
            }
        };
        let style = if self.time < 0.0 { late() } else { Style::new() };
        // Adding 0 turns -0 into 0. A limit of 0 has no shares.
        let share = if percent.is_finite() { format!("{}%", percent / steps + 0.0) } else { String::new() };
        [(time, style), (share, style)]
    }
}
