//! The parts of a history as events and stretches.

use std::collections::HashMap;

use utran_graph::{Cause, as_f64};
use utran_patterns::TraceEvent;
use utran_source::Span;

use super::Selection;
use crate::history::{Doing, Entry, History, Job};
use crate::timeline::{Event, Stretch};
use utran_design::Design;

pub(crate) struct Chronicle<'a> {
    history: &'a History<'a>,
    design: &'a Design,
    lines: HashMap<Span, Option<usize>>,
}

impl<'a> Chronicle<'a> {
    pub fn new(history: &'a History<'a>, design: &'a Design) -> Self {
        Self { history, design, lines: HashMap::new() }
    }

    /// In their order. The controllers' doings go round in a circle from `circle` on.
    pub fn events(&mut self, selection: &Selection, circle: Option<usize>) -> Vec<Event> {
        let Selection { window, has_job, has_object, has_item } = selection;
        let History { entries, scene, .. } = self.history;
        let mut events = Vec::new();
        let mut doings = scene.doings.iter().enumerate().peekable();
        for position in 0..=entries.len() {
            while let Some((nth, doing)) = doings.next_if(|(_, doing)| doing.entries_before <= position) {
                if circle == Some(nth) {
                    events.push(Event::new(doing.time, "circle", "from here on, again and again".into()));
                }
                let (_, _, _, receiver) = scene.describe(nth);
                if window.contains(&doing.time)
                    && receiver.into_iter().chain([scene.party_name(doing.party)]).any(has_object)
                {
                    events.push(self.doing(nth));
                }
            }
            let entry =
                entries.get(position).filter(|it| window.contains(&it.time) && has_job(it.job) && has_item(it.item));
            events.extend(entry.and_then(|_| self.event(position)));
        }
        events
    }

    pub fn doing(&mut self, nth: usize) -> Event {
        let scene = &self.history.scene;
        let doing = &self.history.scene.doings[nth];
        let (kind, _, subject, to) = scene.describe(nth);
        Event {
            actor: Some(scene.party_name(doing.party).into()),
            line: self.line(doing.origin),
            subject: Some(subject),
            to: to.map(String::from),
            ..Event::new(doing.time, kind, scene.predicate(nth))
        }
    }

    fn event(&mut self, position: usize) -> Option<Event> {
        let entry = self.history.entries[position];
        let (kind, text) = self.words(position)?;
        Some(Event {
            actor: Some(self.history.graph.actors[self.history.jobs[entry.job].actor].name.clone()),
            job: Some(self.history.job_name(entry.job)),
            item: entry.item.map(|item| self.history.item_name(item)),
            line: self.line(entry.origin),
            ..Event::new(entry.time, kind, text)
        })
    }

    pub fn stretches(&mut self, Selection { window, has_job, has_item, .. }: &Selection) -> Vec<Stretch> {
        let history = self.history;
        let spells = history.jobs.iter().enumerate().flat_map(|(job, Job { spells, .. })| {
            spells.iter().map(move |spell| {
                let item = if let Doing::Blocked(item) = spell.doing { Some(item) } else { None };
                (job, spell.from..spell.to, item, Ok(spell.doing), spell.origin)
            })
        });
        let locks = history
            .locks
            .iter()
            .map(|lock| (lock.job, lock.from..lock.to, Some(lock.item), Err(lock.is_exclusive), None));
        let stretches = spells.chain(locks).filter_map(|(job, times, item, what, origin)| {
            let from = times.start.max(*window.start());
            let to = times.end.min(*window.end()).min(history.end);
            (from < to && has_job(job) && has_item(item)).then(|| {
                let actor = &history.graph.actors[history.jobs[job].actor];
                let name = item.map(|item| history.item_name(item));
                let (kind, text) = match what {
                    Ok(Doing::Running) => ("running", self.design.excerpt(origin)),
                    Ok(doing) => (kind_of(doing), history.doing(doing)),
                    Err(true) => ("exclusive_lock", "holds it alone".into()),
                    Err(false) => ("shared_lock", "shares it".into()),
                };
                Stretch {
                    from,
                    to,
                    kind,
                    actor: actor.name.clone(),
                    job: history.job_name(job),
                    deadline: actor.deadline.map(|limit| history.jobs[job].nominal + as_f64(limit)),
                    cpu: actor.cpu,
                    item: name,
                    text,
                    line: self.line(origin),
                }
            })
        });
        stretches.collect()
    }

    fn line(&mut self, origin: Option<Span>) -> Option<usize> {
        origin.and_then(|span| *self.lines.entry(span).or_insert_with(|| self.design.line_of(span)))
    }

    /// Nothing for what only keeps the books.
    fn words(&self, position: usize) -> Option<(&'static str, String)> {
        use TraceEvent::*;
        let history = self.history;
        let Entry { time, what, job, attempt, item, detail, origin } = history.entries[position];
        let item = item.map(|item| history.item_name(item)).unwrap_or_default();
        let unit = || attempt.map_or("", |attempt| &history.attempts[attempt].unit.call);
        let doing = |doing| format!("is {}", history.doing(doing));
        let device = (detail as usize).checked_sub(1);
        Some(match what {
            IsDue | Starts | IsCondemned | Compensates | Queues | IsServed | IsReady => return None,
            IsReleased => ("release", "is released".into()),
            IsSkipped => ("skip", "is skipped in this mode".into()),
            IsHeld => ("hold", "joins the queue".into()),
            IsDropped => ("drop", "is dropped: the queue is full".into()),
            Expires => ("expire", "expires before it has started".into()),
            Misses => ("miss", "misses its deadline".into()),
            Ends => ("end", format!("ends, {} after its release", history.time(time - history.jobs[job].nominal))),
            Begins => ("begin", format!("begins {}", unit())),
            Commits => ("commit", "commits".into()),
            Aborts if history.attempts[attempt?].abort.as_ref()?.0 == Cause::User => ("abort", "aborts".into()),
            Aborts => ("abort", format!("is aborted {}", history.why_aborted(attempt?))),
            Undoes => ("undo", "has undone a write".into()),
            Recovers => ("recover", "has recovered".into()),
            GivesUp => ("give_up", "is given up".into()),
            Enters => ("enter", format!("enters the mode {}", history.graph.modes.get(device?)?.value)),
            Reads => ("read", format!("reads {item}")),
            Writes => ("write", format!("writes {item}")),
            Shares => ("lock", format!("locks {item}, shared")),
            Locks => ("lock", format!("locks {item}")),
            Unlocks => ("unlock", format!("unlocks {item}")),
            IsBlocked => ("block", format!("waits for {item}")),
            IsDeadlocked => ("deadlock", "is in a deadlock".into()),
            Runs if history.attempts[attempt?].has_ended_before(position)
                && history.attempts[attempt?].abort.is_some() =>
            {
                ("run", "gets a CPU, to undo a write".into())
            }
            Runs => ("run", format!("gets a CPU for `{}`", self.design.excerpt(origin))),
            IsPreempted => ("preempt", doing(Doing::Preempted)),
            Delays => ("delay", "starts a delay".into()),
            AwaitsDevice => ("await_device", doing(Doing::AwaitingDevice(device?))),
            UsesDevice => ("use_device", doing(Doing::UsingDevice(device))),
            IsStale => ("stale", format!("has read a version that is older than {}", history.time(detail))),
            IsInconsistent => {
                ("inconsistent", format!("has read versions that are over {} apart", history.time(detail)))
            }
            IsUnrecovered => ("unrecovered", format!("has not recovered within {}", history.time(detail))),
            Overruns => ("overrun", format!("has not finished {} within {}", unit(), history.time(detail))),
            // Those of controllers make no entries.
            _ => return None,
        })
    }
}

fn kind_of(doing: Doing) -> &'static str {
    match doing {
        Doing::Jitter => "jitter",
        Doing::Held => "held",
        Doing::Ready => "ready",
        Doing::Preempted => "preempted",
        Doing::Running => "running",
        Doing::Undoing => "undoing",
        Doing::Blocked(_) => "blocked",
        Doing::Delayed => "delayed",
        Doing::AwaitingDevice(_) => "awaiting_device",
        Doing::UsingDevice(_) => "using_device",
        Doing::Waiting => "waiting",
    }
}
