//! Explains jobs that are late or dropped.

use utran_graph::{ActorId, OnDeadline, Releases, Tolerance, as_f64};
use utran_patterns::TraceEvent;

use super::ExplanationBuilder;
use crate::history::{Entry, Job, JobState};

const MAX_COMPONENTS: usize = 4;

impl ExplanationBuilder<'_> {
    pub(super) fn missed_deadline(&mut self, id: ActorId) -> Option<String> {
        let history = self.history;
        let actor = &self.design.graph.actors[id];
        let is_miss = |entry: &&Entry| entry.event == TraceEvent::Misses && history.jobs[entry.job].actor == id;
        let job = history.entries.iter().rfind(is_miss)?.job;
        let limit = as_f64(actor.deadline?);
        let name = history.copy_name(job);
        let peers =
            history.jobs.iter().enumerate().filter(|(_, peer)| (peer.actor, peer.copy) == (id, history.jobs[job].copy));
        let judged =
            peers.filter(|(_, peer)| peer.released.is_some_and(|time| time >= as_f64(self.design.graph.warmup())));
        match actor.tolerance {
            None => self.late_job(job, MAX_COMPONENTS),
            Some(Tolerance::Window { met, jobs }) => {
                let judged: Vec<_> = judged.collect();
                let missed: Vec<_> = (0..judged.len()).filter(|nth| judged[*nth].1.missed.is_some()).collect();
                let close = missed
                    .windows((jobs - met) as usize + 1)
                    .find(|run| run[run.len() - 1] - run[0] < jobs as usize)?;
                let numbers = Vec::from_iter(close.iter().take(12).map(|nth| format!("#{}", judged[*nth].1.number)));
                let example = self.late_job(job, MAX_COMPONENTS - 1)?;
                self.add_step(None, format!("so {example}"), None);
                let late = close.len();
                let numbers = numbers.join(", ");
                Some(format!(
                    "{name} misses {late} within {jobs} jobs in a row ({numbers}), where {} would be tolerated",
                    late - 1
                ))
            }
            Some(Tolerance::Share(share)) => {
                let due: Vec<_> = judged.filter(|(_, peer)| peer.nominal + limit <= self.now * (1.0 + 1e-12)).collect();
                let late: Vec<_> = due.iter().filter(|(_, peer)| peer.missed.is_some()).collect();
                let example = self.late_job(late.first()?.0, MAX_COMPONENTS - 1)?;
                self.add_step(None, format!("that is the first miss: {example}"), None);
                let met = due.len() - late.len();
                let due = due.len();
                let share = as_f64(share * 100);
                Some(format!("{name} meets only {met} of its {due} deadlines, which is under {share}%"))
            }
        }
    }

    pub(super) fn overrun(&mut self) -> Option<String> {
        let entry = self.history.last(TraceEvent::Overruns)?;
        let attempts = self.history.jobs[entry.job].attempts.iter().copied();
        let member = attempts.rev().find(|attempt| !self.history.attempts[*attempt].unit.is_compensation)?;
        let start = self.now - entry.detail;
        let name = self.history.attempt_name(member);
        self.add_step(start, format!("{name} starts, with a deadline of its own"), None);
        self.break_down_with_aborts(entry.job, start..self.now, MAX_COMPONENTS);
        self.add_step(self.now, "it is still not done", None);
        Some(format!("{name} is not done {} after it first started", self.time(entry.detail)))
    }

    pub(super) fn overrun_budget(&mut self) -> Option<String> {
        let Entry { job, time, detail, .. } = self.extended.entries.iter().copied().rfind(|entry| {
            entry.event == TraceEvent::OverrunsBudget && entry.time <= self.now && entry.job < self.history.jobs.len()
        })?;
        let (name, budget) = (self.history.job_name(job), self.time(detail));
        let Job { nominal, intervals, .. } = &self.history.jobs[job];
        self.add_step(
            *nominal,
            format!("{name} is released, and may use a CPU for {budget}. Of that:"),
            self.actor_span(job),
        );
        let on_cpu = intervals.iter().filter(|interval| interval.state.has_a_cpu());
        self.break_down_times(job, &Vec::from_iter(on_cpu.map(|it| it.from..it.to.min(time))), MAX_COMPONENTS);
        self.add_step(time, "it is still running", None);
        self.remedy = None;
        self.suggest("shorten that work, or raise its `budget`", &[]);
        Some(format!("{name} needs a CPU for more than its budget of {budget}"))
    }

    pub(super) fn overflow(&mut self) -> Option<String> {
        self.dropped_job(self.history.last(TraceEvent::IsDropped)?.job)
    }

    fn late_job(&mut self, job: usize, max_components: usize) -> Option<String> {
        let Job { actor, nominal, missed, ended, .. } = self.extended.jobs[job];
        if ended.is_some_and(|(time, how)| how == TraceEvent::IsDropped && Some(time) == missed) {
            return self.dropped_job(job).map(|dropped| dropped + ", and that is a missed deadline");
        }
        if self.history.overrun_of(job).is_some_and(|time| Some(time) == missed) {
            return self.overrun_budget().map(|overrun| overrun + ", and so is aborted before its deadline");
        }
        let actor = &self.design.graph.actors[actor];
        let name = self.history.job_name(job);
        let missed = missed?;
        let limit = as_f64(actor.deadline?);
        let how = if matches!(actor.releases, Releases::Activated(_)) { "an `activate` in" } else { "a commit of" };
        let cause = actor.leader().map(|leader| format!(" by {how} {}", self.design.graph.actors[leader].name));
        let verb = if actor.jitter.is_some() { "is due for release" } else { "is released" };
        let text = format!(
            "{name} {verb}{}, and must be done by {}. Until then:",
            cause.unwrap_or_default(),
            self.instant(nominal + limit)
        );
        self.add_step(nominal, text, Some(actor.span));
        self.break_down_with_aborts(job, nominal..missed, max_components);
        match ended {
            _ if actor.on_deadline == OnDeadline::AbortEarly && missed < nominal + limit => {
                self.add_step(missed, "it is aborted early, to leave time for undoing its writes", None)
            }
            _ if actor.on_deadline != OnDeadline::Continue => {
                self.add_step(missed, "the deadline is firm, so the job ends unfinished", None)
            }
            Some((ended, _)) => self.add_step(ended, format!("it ends, {} late", self.time(ended - missed)), None),
            None => self.add_step(missed, "it is still not done", None),
        }
        let start = if actor.jitter.is_some() { "it was due for release" } else { "its release" };
        Some(format!("{name} is not done {} after {start}", self.time(limit)))
    }

    fn dropped_job(&mut self, job: usize) -> Option<String> {
        let history = self.history;
        let Job { actor, copy, ended, .. } = &self.history.jobs[job];
        let now = ended.as_ref()?.0;
        let declared = &self.design.graph.actors[*actor];
        let is_running = |peer: &Job| {
            peer.started.is_some_and(|(time, _)| time <= now) && peer.ended.is_none_or(|(time, _)| time >= now)
        };
        let oldest =
            history.jobs.iter().position(|peer| (peer.actor, peer.copy) == (*actor, *copy) && is_running(peer))?;
        let start = history.jobs[oldest].started?.0;
        self.add_step(start, format!("{} is given a worker", history.job_name(oldest)), Some(declared.span));
        let largest = self.break_down_with_aborts(oldest, start..now, MAX_COMPONENTS - 1);
        // More workers are no help to a job that cannot get a CPU.
        let lacks_a_cpu = matches!(largest, Some(JobState::Ready | JobState::Preempted));
        self.remedy.take_if(|remedy| remedy.settings.is_empty() && !lacks_a_cpu);
        self.suggest(format!("shorten that time, or give {} more `workers` or a longer `queue`", declared.name), &[]);
        let busy = if declared.workers == 1 {
            format!("{} is still not done", history.job_name(oldest))
        } else {
            format!("all {} workers are busy", declared.workers)
        };
        let queue = if declared.queue == 0 {
            "there is no queue".into()
        } else {
            format!("the queue of {} is full", declared.queue)
        };
        let text = format!("{} comes, but {busy}, and {queue}", history.job_name(job));
        self.add_step(now, text, Some(declared.span));
        let why = if declared.queue == 0 { "there is no queue" } else { "the queue is full" };
        Some(format!("{} is dropped, since {why}", history.job_name(job)))
    }
}
