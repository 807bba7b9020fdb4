//! Lists the parts of a history as the events and stretches of a timeline.

use std::ops::{Range, RangeInclusive};

use utran_design::Design;
use utran_graph::{Cause, Item, as_f64};
use utran_patterns::TraceEvent;
use utran_source::Span;

use crate::history::{Entry, History, JobState, controller_events};
use crate::timeline::{Event, Stretch};

/// Says what a timeline keeps of a history.
pub struct Selection<'a> {
    pub window: RangeInclusive<f64>,
    pub has_job: &'a dyn Fn(usize) -> bool,
    pub has_object: &'a dyn Fn(&str) -> bool,
    pub has_item: &'a dyn Fn(Option<Item>) -> bool,
}

/// A stretch of a timeline comes from an interval of a job or from a lock, before it is cut to the window.
struct UncutStretch {
    job: usize,
    times: Range<f64>,
    item: Option<Item>,
    content: Content,
    origin: Option<Span>,
}

enum Content {
    State(JobState),
    ExclusiveLock,
    SharedLock,
}

pub struct TimelineBuilder<'a> {
    history: &'a History<'a>,
    design: &'a Design,
}

impl<'a> TimelineBuilder<'a> {
    pub fn new(history: &'a History<'a>, design: &'a Design) -> Self {
        Self { history, design }
    }

    /// Returns the selected events in their order. If the run is a lasso, `loop_start` is the first action of its loop.
    pub fn events(&self, selection: &Selection, loop_start: Option<usize>) -> Vec<Event> {
        let Selection { window, has_job, has_object, has_item } = selection;
        let History { entries, controllers, .. } = self.history;
        let mut events = Vec::new();
        let mut actions = controllers.actions.iter().enumerate().peekable();
        for position in 0..=entries.len() {
            while let Some((nth, action)) = actions.next_if(|(_, action)| action.entries_before <= position) {
                if loop_start == Some(nth) {
                    events.push(Event::new(action.time, "circle", "from here on, again and again".into()));
                }
                let receiver = controllers.describe(nth).receiver;
                if window.contains(&action.time)
                    && receiver.into_iter().chain([controllers.participant_name(action.participant)]).any(has_object)
                {
                    events.push(self.controller_event(nth));
                }
            }
            let is_selected = |it: &Entry| window.contains(&it.time) && has_job(it.job) && has_item(it.item);
            if entries.get(position).is_some_and(is_selected) {
                events.extend(self.job_event(position));
            }
        }
        events
    }

    fn controller_event(&self, nth: usize) -> Event {
        let controllers = &self.history.controllers;
        let action = &controllers.actions[nth];
        let description = controllers.describe(nth);
        let text = description.predicate();
        Event {
            actor: Some(controllers.participant_name(action.participant).into()),
            line: self.line(action.origin),
            file: self.file(action.origin),
            subject: Some(description.subject),
            to: description.receiver.map(String::from),
            ..Event::new(action.time, description.kind, text)
        }
    }

    fn job_event(&self, position: usize) -> Option<Event> {
        let entry = self.history.entries[position];
        let (kind, text) = self.kind_and_text(position)?;
        Some(Event {
            actor: Some(self.history.graph.actors[self.history.jobs[entry.job].actor].name.clone()),
            job: Some(self.history.job_name(entry.job)),
            item: entry.item.map(|item| self.history.item_name(item)),
            line: self.line(entry.origin),
            file: self.file(entry.origin),
            ..Event::new(entry.time, kind, text)
        })
    }

    pub fn stretches(&self, Selection { window, has_job, has_item, .. }: &Selection) -> Vec<Stretch> {
        let history = self.history;
        let intervals = history.jobs.iter().enumerate().flat_map(|(position, job)| {
            job.intervals.iter().map(move |interval| UncutStretch {
                job: position,
                times: interval.from..interval.to,
                item: interval.state.wanted(),
                content: Content::State(interval.state),
                origin: interval.origin,
            })
        });
        let locks = history.locks.iter().map(|lock| UncutStretch {
            job: lock.job,
            times: lock.from..lock.to,
            item: Some(lock.item),
            content: if lock.is_exclusive { Content::ExclusiveLock } else { Content::SharedLock },
            origin: None,
        });
        let stretches = intervals.chain(locks).filter_map(|UncutStretch { job, times, item, content, origin }| {
            let from = times.start.max(*window.start());
            let to = times.end.min(*window.end()).min(history.end);
            (from < to && has_job(job) && has_item(item)).then(|| {
                let actor = &history.graph.actors[history.jobs[job].actor];
                let name = item.map(|item| history.item_name(item));
                let (kind, text) = match content {
                    Content::State(JobState::Running) => ("running", self.design.excerpt(origin)),
                    Content::State(state) => (kind_of(state), history.describe_state(state)),
                    Content::ExclusiveLock => ("exclusive_lock", "holds it alone".into()),
                    Content::SharedLock => ("shared_lock", "shares it".into()),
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
                    file: self.file(origin),
                }
            })
        });
        stretches.collect()
    }

    fn line(&self, origin: Option<Span>) -> Option<usize> {
        Some(self.design.place_of(origin?)?.line)
    }

    fn file(&self, origin: Option<Span>) -> Option<String> {
        self.design.place_of(origin?)?.file.map(String::from)
    }

    /// Returns the kind and the text of an entry's event, unless the entry is mere bookkeeping.
    fn kind_and_text(&self, position: usize) -> Option<(&'static str, String)> {
        use TraceEvent::*;
        let history = self.history;
        let Entry { time, event, job, attempt, item, detail, origin, .. } = history.entries[position];
        let item = item.map(|item| history.item_name(item)).unwrap_or_default();
        let unit = || attempt.map_or("", |attempt| &history.attempts[attempt].unit.call);
        let is_in = |state| format!("is {}", history.describe_state(state));
        let device = (detail as usize).checked_sub(1);
        Some(match event {
            IsDue | Starts | IsCondemned | Compensates | Queues | IsServed | IsReady | Addresses | ReadsLatest => {
                return None;
            }
            TakesSnapshot => ("snapshot", "takes its snapshot".into()),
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
            Reads => ("read", history.describe_access(&history.entries[position])),
            Writes => ("write", history.describe_access(&history.entries[position])),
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
            IsPreempted => ("preempt", is_in(JobState::Preempted)),
            Delays => ("delay", "starts a delay".into()),
            AwaitsDevice => ("await_device", is_in(JobState::AwaitingDevice(device?))),
            UsesDevice => ("use_device", is_in(JobState::UsingDevice(device))),
            IsStale => ("stale", format!("has read a version that is older than {}", history.time(detail))),
            IsInconsistent => {
                ("inconsistent", format!("has read versions that are over {} apart", history.time(detail)))
            }
            IsUnrecovered => ("unrecovered", format!("has not recovered within {}", history.time(detail))),
            Overruns => ("overrun", format!("has not finished {} within {}", unit(), history.time(detail))),
            SwitchesIn => ("switch", "gets a CPU, which is switched to it".into()),
            Spins => ("spin", format!("spins for {item}")),
            OverrunsBudget => ("over_budget", format!("has used up its budget of {}", history.time(detail))),
            Confirms => ("confirm", format!("confirms {item}")),
            // These make no entries.
            DiesFor
            | IsWoundedBy
            | IsOutrankedBy
            | Samples
            | PassesStamp
            | IsTooOld
            | WaitsTooLong
            | controller_events!() => return None,
        })
    }
}

fn kind_of(state: JobState) -> &'static str {
    match state {
        JobState::Jitter => "jitter",
        JobState::Held => "held",
        JobState::Ready => "ready",
        JobState::Preempted => "preempted",
        JobState::Closed => "closed",
        JobState::Switching => "switching",
        JobState::Spinning(_) => "spinning",
        JobState::Running => "running",
        JobState::Undoing => "undoing",
        JobState::Blocked(_) => "blocked",
        JobState::Delayed => "delayed",
        JobState::AwaitingDevice(_) => "awaiting_device",
        JobState::UsingDevice(_) => "using_device",
        JobState::Waiting => "waiting",
    }
}
