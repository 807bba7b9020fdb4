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

use std::ops::RangeInclusive;
use std::sync::Arc;

use utran_design::{Design, quantity};
use utran_graph::{Actor, Event, Recovery, Transaction, as_f64};
use utran_methods::exhaustive::SearchedModel;
use utran_sim::{Replay, Sighting};
use utran_source::Span;
use utran_source::public::Error;
use utran_zones::{Ending, Run};

use crate::account::{Account, Edge, Remedy, Step};
use crate::history::{Attempt, History};
use crate::replay::{Narrator, Rerun, Selection, Source, replay_of};

/// With a heading, a remedy and the command that replays it, that is 15 lines.
const MAX_STEPS: usize = 11;
/// Of the events that an account's timeline has before its own.
const MAX_ENTRIES: usize = 6_000;
const BYTES_OF_ENTRY: u64 = 1_500;

/// A violated property, with a run that has its event.
pub struct Violation<'a> {
    /// The position of the property among those of the design. After those come the actors' recoveries.
    pub position: usize,
    pub id: &'a str,
    /// The bad event, in words.
    pub event: &'a str,
    /// The probability up to which a `require` tolerates the event.
    pub tolerance: Option<f64>,
    /// For each actor with `copies any`, this says how many copies the run has.
    pub copies: &'a [(String, usize)],
    pub witness: &'a Witness,
}

/// A run that has a property's event.
#[derive(Debug, Clone, PartialEq)]
pub enum Witness {
    /// A random run has the event at this time. Runs count from 1.
    Run { seed: u64, run: u64, time: f64 },
    /// A search has found this run.
    Counterexample(Arc<Run>),
}

/// Explains the violations of one design. It compiles each network that it needs only once.
pub struct Explainer<'a> {
    design: &'a Design,
    /// The bytes that the explanations may take.
    memory: u64,
    rerun: Option<Rerun<'a>>,
    of_search: Option<Narrator<'a>>,
    accounts: Vec<Account>,
}

/// An account while it is written.
struct Teller<'a> {
    design: &'a Design,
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

impl<'a> Explainer<'a> {
    pub fn new(design: &'a Design, memory: u64) -> Self {
        Self { design, memory, rerun: None, of_search: None, accounts: Vec::new() }
    }

    /// Says whether the explanations so far, with a report that draws them, take all the memory that they may.
    pub fn is_full(&self) -> bool {
        let entries = self.accounts.iter().map(|it| it.timeline.events.len() + it.timeline.stretches.len());
        BYTES_OF_ENTRY * entries.sum::<usize>() as u64 > self.memory
    }

    /// Adds the explanation of a violation, unless its run has too many events to keep.
    pub fn explain(&mut self, violation: &Violation) -> Result<(), Error> {
        let design = self.design;
        match violation.witness {
            &Witness::Run { seed, run, time } => {
                let known = self.rerun.take().map_or_else(|| Rerun::new(design), Ok)?;
                let rerun = self.rerun.insert(known);
                let replay = rerun.replay(seed, run, design.end_of_aftermath(time), self.memory)?;
                let seen = replay.sightings.get(violation.position).copied().flatten();
                let source = Source::Run { seed, run };
                self.accounts.extend(seen.map(|seen| account(&rerun.narrator, violation, (&replay, seen), source)));
            }
            Witness::Counterexample(run) => {
                let resized = (!violation.copies.is_empty()).then(|| design.with_copies_of(violation.copies));
                let mut of_resized = None;
                let narrator = match &resized {
                    Some(resized) => narrator_of_search(resized, &mut of_resized)?,
                    None => narrator_of_search(design, &mut self.of_search)?,
                };
                let seen = Sighting { time: run.shown.time, samples: run.shown.records };
                let source = Source::Counterexample(violation.id, run);
                self.accounts.push(account(narrator, violation, (&replay_of(run), seen), source));
            }
        }
        Ok(())
    }

    /// Returns the explanations, in the order in which they were asked for.
    pub fn finish(self) -> Vec<Account> {
        self.accounts
    }
}

fn narrator_of_search<'a, 'k>(
    design: &'a Design,
    known: &'k mut Option<Narrator<'a>>,
) -> Result<&'k Narrator<'a>, Error> {
    let narrator = known
        .take()
        .map_or_else(|| SearchedModel::for_examples(design).map(|it| Narrator::new(design, it.parts)), Ok)?;
    Ok(known.insert(narrator))
}

fn account(narrator: &Narrator, property: &Violation, (replay, seen): (&Replay, Sighting), source: Source) -> Account {
    let design = narrator.design;
    let event = narrator.properties.get_index(property.position).map(|(event, _)| event);
    let now = seen.time / narrator.horizon.clock_rate;
    let past = narrator.history(replay, Some(seen));
    let future = narrator.history(replay, None);
    let mut teller = Teller {
        design,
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
        None => teller.endless_recovery(property.position - narrator.properties.len()),
    };
    let summary = summary.unwrap_or_else(|| property.event.into());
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
    let [from, to] = quantity::around(uncrowded(shown, first..=last, last.min(now)), design.graph.has_units);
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
    let copies = property.copies.into();
    let property = property.id.into();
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
            line: origin.and_then(|span| self.design.line_of(span)),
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
        &self.design.graph.actors[self.past.jobs[job].actor]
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
