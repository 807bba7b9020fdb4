//! Why a property is violated, in the terms of the spec. Times are in seconds, or in the spec's own unit.

mod age;
mod anomaly;
mod budget;
mod claim;
mod forbid;
mod lateness;
mod recovery;
mod remedy;
mod rivals;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use serde::Serialize;
use utran_graph::{Actor, Event, Graph, Recovery, Transaction, as_f64};
use utran_sim::{Replay, Sighting};
use utran_source::{Code, Diagnostic, Span};
use utran_zones::Ending;

use crate::history::{Attempt, History};
use crate::narrator::{Narrator, Rerun, Source, replay_of};
use crate::outcome::Instance;
use crate::plan::Aim;
use crate::proof::{BUDGET, Searchable};
use crate::quantity;
use crate::timeline::{Selection, Timeline};
use crate::{Check, Error, Outcome, Report, Spec, Verdict};

/// With a heading, a remedy and the command that replays it, that is 15 lines.
const MAX_STEPS: usize = 11;
/// Of the events that an account's timeline has before its own.
const MAX_ENTRIES: usize = 6_000;
const BYTES_OF_ENTRY: u64 = 1_500;
/// Accounts are made for this long even once their check has been cancelled.
const GRACE: Duration = Duration::from_secs(1);

/// One violation, cut down to what caused it. Its wording may change from release to release.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The id of the property.
    pub property: String,
    /// When its event happens. Of the simulated runs of the check, none has it sooner.
    pub time: f64,
    /// What goes wrong, in one sentence.
    pub summary: String,
    /// How it comes to that.
    pub steps: Vec<Step>,
    /// For an anomaly or a deadlock, the cycle that it is.
    pub cycle: Vec<Edge>,
    /// What the cause suggests.
    pub remedy: Option<Remedy>,
    /// For each actor with `copies any`, how many there are in its run.
    #[serde(skip)]
    pub copies: Vec<(String, usize)>,
    /// From and to when a [`Simulation`](crate::Simulation) shows the causes and the event.
    pub window: [String; 2],
    /// Everything that happens around it, and which run that is.
    pub timeline: Timeline,
}

/// One line of an account.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// When it happens or starts, unless it only goes on from the line before.
    pub time: Option<f64>,
    /// A sentence.
    pub text: String,
    /// In [`Spec::to_text`], from 1.
    pub line: Option<usize>,
}

/// One transaction has to come after another, or waits for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// The earlier one, or the one that waits.
    pub from: String,
    /// The later one, or the one that is waited for.
    pub to: String,
    /// `write-write`, `write-read`, `read-write` or `waits`.
    pub kind: &'static str,
    /// What it is about.
    pub item: String,
}

/// Something to try. Nothing says that it is enough.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// In words.
    pub advice: String,
    /// What [`Loader::set`](crate::Loader::set) takes to try it. There is none if the spec has to be edited.
    pub settings: BTreeMap<String, String>,
}

/// An account while it is written.
struct Teller<'a> {
    spec: &'a Spec,
    /// Up to the step in which the event happens.
    past: &'a History<'a>,
    /// A little further. Its jobs, attempts and versions have the same numbers.
    future: &'a History<'a>,
    now: f64,
    ending: Ending,
    steps: Vec<Step>,
    cycle: Vec<Edge>,
    remedy: Option<Remedy>,
}

impl Spec {
    /// An account of each property that the report calls violated, in its order. The report must be of this spec.
    ///
    /// There is none for an event that comes only after millions of others, even in the run that has it soonest.
    pub fn explain(&self, report: &Report) -> Result<Vec<Account>, Error> {
        self.explain_within(report, &mut Check::new())
    }

    /// Does [`Self::check`] and then [`Self::explain`], with the check's limits on both.
    ///
    /// An account that needs more memory than that is left out. Once the check is cancelled, accounts are made for a
    /// second at most, so that a check which was stopped can still say why something is violated.
    pub fn check_and_explain(&self, mut check: Check) -> Result<(Report, Vec<Account>), Error> {
        let mut report = self.check_for(Aim::Report, BUDGET, &mut check)?;
        let accounts = self.explain_within(&report, &mut check)?;
        report.warnings.extend(crate::Diagnostic::all(check.take_warnings(), &self.sources));
        Ok((report, accounts))
    }

    fn explain_within(&self, report: &Report, check: &mut Check) -> Result<Vec<Account>, Error> {
        let start = Instant::now();
        let violated =
            report.outcomes.iter().enumerate().filter(|(_, outcome)| outcome.verdict() == Some(Verdict::Violated));
        let properties = self.graph.properties();
        let mut rerun = None;
        let mut of_search = None;
        let mut accounts = Vec::new();
        if !properties.values().map(|it| it.id.as_str()).eq(report
            .outcomes
            .iter()
            .map(Outcome::id)
            .take(properties.len()))
        {
            return Err(Error::plain(
                Code::Usage,
                "the report is of another spec",
                "explain it with the one that was checked",
            ));
        }
        for (position, outcome) in violated {
            let is_full = accounts.iter().map(Account::bytes).sum::<u64>() > check.memory();
            if is_full || check.is_stopped_after(report.runs) && start.elapsed() > GRACE {
                let (code, limit) = if is_full { (Code::Limit, "memory") } else { (Code::Cancelled, "time") };
                let message = format!("there is no {limit} to explain `{}` and what is violated after it", outcome.id);
                check.warn(Diagnostic::warning(code, None, message, format!("give the check more {limit}")));
                break;
            }
            let event = properties.get_index(position).map(|(event, _)| event);
            match &outcome.instance {
                Some(Instance::Run { time, run }) => {
                    let known = rerun.take().map_or_else(|| Rerun::new(self), Ok)?;
                    let rerun = rerun.insert(known);
                    let replay = rerun.replay(report.seed, *run, with_aftermath(&self.graph, *time), check.memory())?;
                    let source = Source::Run { seed: report.seed, run: *run };
                    let seen = replay.sightings.get(position).copied().flatten();
                    accounts.extend(seen.map(|seen| account(&rerun.narrator, outcome, event, (&replay, seen), source)));
                }
                Some(Instance::Counterexample(run)) => {
                    let resized = (!outcome.copies.is_empty()).then(|| self.with_numbers(&outcome.copies));
                    let mut of_resized = None;
                    let narrator = match &resized {
                        Some(resized) => narrator_of_search(resized, &mut of_resized)?,
                        None => narrator_of_search(self, &mut of_search)?,
                    };
                    let seen = Sighting { time: run.shown.time, samples: run.shown.records };
                    accounts.push(account(
                        narrator,
                        outcome,
                        event,
                        (&replay_of(run), seen),
                        Source::Counterexample(&outcome.id, run),
                    ));
                }
                None => {}
            }
        }
        Ok(accounts)
    }
}

impl Account {
    /// Roughly the memory that it takes, with that of a report which draws it.
    fn bytes(&self) -> u64 {
        BYTES_OF_ENTRY * (self.timeline.events.len() + self.timeline.stretches.len()) as u64
    }
}

fn narrator_of_search<'a, 'k>(spec: &'a Spec, known: &'k mut Option<Narrator<'a>>) -> Result<&'k Narrator<'a>, Error> {
    let narrator =
        known.take().map_or_else(|| Searchable::for_examples(spec).map(|it| Narrator::new(spec, it.parts)), Ok)?;
    Ok(known.insert(narrator))
}

/// A little later, to see how late a job was.
pub(crate) fn with_aftermath(graph: &Graph, time: f64) -> f64 {
    let longest = graph.actors.iter().filter_map(|actor| actor.deadline).max().map_or(0.0, as_f64);
    time + (4.0 * longest).max(time / 4.0)
}

/// Without an event, it is of an abort that is never recovered from.
fn account(
    narrator: &Narrator,
    property: &Outcome,
    event: Option<&Event>,
    (replay, seen): (&Replay, Sighting),
    source: Source,
) -> Account {
    let spec = narrator.spec;
    let now = seen.time / narrator.horizon.clock_rate;
    let past = narrator.history(replay, Some(seen));
    let future = narrator.history(replay, None);
    let mut teller = Teller {
        spec,
        past: &past,
        future: &future,
        now,
        ending: source.ending(),
        steps: Vec::new(),
        cycle: Vec::new(),
        remedy: None,
    };
    let summary = match event {
        Some(event) => teller.tell(event),
        None => teller.endless_recovery(&property.id),
    };
    let summary = summary.unwrap_or_else(|| property.event.clone());
    if let Some(tolerance) = property.tolerance {
        let percent = (tolerance * 1e14).round() / 1e12;
        teller.say(None, format!("that happens in more than the {percent}% of runs that `require` tolerates"), None);
    }
    let Teller { mut steps, cycle, remedy, .. } = teller;
    if steps.len() > MAX_STEPS {
        let text = format!("… and {} more; the replay shows them", steps.len() + 1 - MAX_STEPS);
        steps.splice(MAX_STEPS - 2..steps.len() - 1, [Step { time: None, text, line: None }]);
    }
    let told = || steps.iter().filter_map(|step| step.time);
    let first = told().fold(now, f64::min);
    let last = told().reduce(f64::max).unwrap_or(now);
    // A diagram tells the whole way there, and nothing after it.
    let is_drawn = event.is_some_and(Event::is_of_controllers);
    let (shown, first, last) = if is_drawn { (&past, 0.0, now) } else { (&future, first, last) };
    let [from, to] = quantity::around(uncrowded(shown, first..=last, last.min(now)), spec.graph.has_units);
    let selection = Selection {
        window: as_f64(from.value)..=as_f64(to.value),
        has_job: &|_| true,
        has_object: &|_| true,
        has_item: &|_| true,
    };
    let timeline = narrator.timeline(shown, replay, source, &selection);
    // A share of jobs is judged at the horizon, long after the one that is told of.
    let to = if as_f64(to.value) < now { quantity::around(first..=now, to.has_unit)[1] } else { to };
    let window = [from, to].map(|end| end.to_string());
    let (property, copies) = (property.id.clone(), property.copies.clone());
    Account { property, time: now, summary, steps, cycle, remedy, copies, window, timeline }
}

/// As much of the time as has few enough events to draw, before and after `focus`.
fn uncrowded(history: &History, time: RangeInclusive<f64>, focus: f64) -> RangeInclusive<f64> {
    let of_jobs = history.entries.iter().map(|entry| entry.time);
    let mut times = Vec::from_iter(of_jobs.chain(history.scene.doings.iter().map(|doing| doing.time)));
    times.sort_by(f64::total_cmp);
    let (before, after) = times.split_at(times.partition_point(|time| *time <= focus));
    let from = before.iter().rev().nth(MAX_ENTRIES).map_or(0.0, |from| *from).max(*time.start());
    from..=after.get(MAX_ENTRIES / 2).map_or(*time.end(), |to| to.min(*time.end()))
}

/// "A, B and C", with at most four of them.
fn listed(names: impl ExactSizeIterator<Item = String>) -> String {
    let count = names.len();
    let mut names: Vec<_> = names.take(if count > 4 { 3 } else { 4 }).collect();
    let last = if count > 4 { format!("{} more", count - 3) } else { names.pop().unwrap_or_default() };
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

impl<'a> Teller<'a> {
    /// Returns the summary.
    fn tell(&mut self, event: &Event) -> Option<String> {
        match event {
            Event::Deadline(actor) => self.missed_deadline(*actor),
            Event::MemberDeadline(..) => self.overrun(),
            Event::Overflow(_) => self.overflow(),
            Event::Completion(_) => self.given_up(),
            Event::Atomicity(_) => self.late_recovery(),
            Event::Deadlock => self.deadlock(),
            Event::Freshness { .. } => self.stale_read(),
            Event::Consistency(_, items) => self.inconsistent_reads(*items),
            Event::Isolation { phenomenon } => self.forbidden(*phenomenon),
            Event::Anomaly(anomaly) => self.anomaly(*anomaly),
            Event::FullMailbox { class } => self.full_mailbox(*class),
            Event::Broken(claim) => self.broken_invariant(*claim),
            Event::BadRun(claim) => self.bad_run(*claim),
            Event::Aborts(_) | Event::Reached(_) | Event::Premise(_) => None,
        }
    }

    fn say(&mut self, time: impl Into<Option<f64>>, text: impl Into<String>, origin: Option<Span>) {
        self.steps.push(Step {
            time: time.into(),
            text: text.into(),
            line: origin.and_then(|span| self.spec.line_of(span)),
        });
    }

    /// A step with no time stays behind the one that it goes on from.
    fn put_in_order(&mut self) {
        let mut groups = Vec::from_iter(self.steps.chunk_by(|_, next| next.time.is_none()));
        groups.sort_by(|a, b| a[0].time.unwrap_or(0.0).total_cmp(&b[0].time.unwrap_or(0.0)));
        self.steps = groups.concat();
    }

    fn instant(&self, time: f64) -> String {
        self.past.instant(time)
    }

    fn time(&self, time: f64) -> String {
        self.past.time(time)
    }

    fn protocol(&self) -> &str {
        self.past.protocol()
    }

    fn actor_of(&self, job: usize) -> &'a Actor {
        &self.spec.graph.actors[self.past.jobs[job].actor]
    }

    fn transaction_of(&self, attempt: &Attempt) -> Option<&'a Transaction> {
        self.actor_of(attempt.job).work_units().find(|declared| declared.name == attempt.unit.name)
    }

    /// What the spec does about the abort of this attempt, if it has been aborted.
    fn recovery_of(&self, attempt: usize) -> Option<&'a Recovery> {
        let attempt = &self.past.attempts[attempt];
        self.transaction_of(attempt)?.recovery_from(attempt.abort.as_ref()?.0)
    }

    /// Whether the attempt has been aborted for a cause that the spec answers with a retry.
    fn is_retried(&self, attempt: usize) -> bool {
        matches!(self.recovery_of(attempt), Some(Recovery::Rollback(Some(_))))
    }

    fn actor_span(&self, job: usize) -> Option<Span> {
        Some(self.actor_of(job).span)
    }
}
