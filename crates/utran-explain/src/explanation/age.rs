//! Explains a read of data that is too old, and why no newer version came.

use utran_graph::{Action, Actor, ActorId, Cause, Item, Operation, Releases, as_f64};
use utran_patterns::{Mechanism, TraceEvent};

use super::ExplanationBuilder;
use crate::history::{Entry, Job, Read, Version};

/// Derived data is followed back through this many inputs.
const MAX_DEPTH: usize = 3;

impl<'a> ExplanationBuilder<'a> {
    pub(super) fn stale_read(&mut self) -> Option<String> {
        let entry = self.history.last(TraceEvent::IsStale)?;
        let reader = entry.attempt?;
        let history = self.history;
        let reads = &history.attempts[reader].reads;
        let last = reads.last()?.entry;
        let of_last = reads.iter().filter(|read| read.entry == last && history.is_dated(read));
        let read = *of_last.min_by(|a, b| history.dates_from(a).total_cmp(&history.dates_from(b)))?;
        self.provenance(reader, read, 0);
        self.suggest(
            format!("refresh {} more often, or lengthen its `valid_for`", self.history.cell_name(read.cell())),
            &[],
        );
        let name = self.history.attempt_name(reader);
        let item = self.history.cell_name(read.cell());
        let [age, limit] = [read.time - self.history.dates_from(&read), entry.detail].map(|time| self.time(time));
        self.add_step(read.time, format!("{name} reads {item}, which is {age} old"), read.origin);
        Some(format!("{name} reads {item} when it is {age} old, and it is valid for {limit}"))
    }

    pub(super) fn inconsistent_reads(&mut self, items: [Item; 2]) -> Option<String> {
        let history = self.history;
        let entry = self.history.last(TraceEvent::IsInconsistent)?;
        let reader = entry.attempt?;
        let [Some(first), Some(second)] = items.map(|item| {
            history.attempts[reader].reads.iter().rfind(|read| read.item == item && history.is_dated(read))
        }) else {
            return None;
        };
        let dates = |read: &Read| history.dates_from(read);
        let [old, new] = if dates(first) < dates(second) { [*first, *second] } else { [*second, *first] };
        let is_anothers = new.version.is_some_and(|version| history.versions[version].writer != reader);
        if old.time < dates(&new) && is_anothers {
            let mechanism = Some(self.lock_free_reads()).filter(|it| *it != Mechanism::CommittedReads);
            let advice = "let an attempt read all its items as of one instant";
            self.suggest_protocol(advice, mechanism.unwrap_or(Mechanism::Snapshots));
        }
        self.provenance(reader, old, 1);
        self.version_of(new);
        let name = history.attempt_name(reader);
        for read in [old, new] {
            let text = format!(
                "{name} reads the {} that dates from {}",
                history.cell_name(read.cell()),
                self.instant(dates(&read))
            );
            self.add_step(read.time, text, read.origin);
        }
        self.sort_steps();
        self.suggest("write the two closer together, or lengthen the `within`", &[]);
        let [apart, limit] = [dates(&new) - dates(&old), entry.detail].map(|time| self.time(time));
        let [old, new] = [old, new].map(|read| history.cell_name(read.cell()));
        Some(format!("{name} uses versions of {old} and {new} that are {apart} apart, and {limit} is allowed"))
    }

    /// Adds steps for where the version that was read came from, and for why there was no newer one.
    fn provenance(&mut self, reader: usize, read: Read, depth: usize) {
        let version = read.version.map(|version| &self.history.versions[version]);
        let is_followed = depth < MAX_DEPTH && read.confirmation.is_none();
        if let Some((writer, input)) =
            version.and_then(|version| Some((version.writer, version.input?))).filter(|_| is_followed)
        {
            self.provenance(writer, input, depth + 1);
        }
        self.version_of(read);
        let since = version.map_or(0.0, |version| version.written);
        let since = read.confirmation.map_or(since, |entry| self.history.entries[entry].time);
        // In a chain of derived data, only a link that adds a fair part of the age is to blame.
        if depth == 0 || read.time - since > (self.now - self.history.dates_from(&read)) / 5.0 {
            self.no_newer_version(reader, read, since);
        }
    }

    fn version_of(&mut self, read: Read) {
        let item = self.history.cell_name(read.cell());
        if let Some(Entry { time, job, origin, .. }) = read.confirmation.map(|entry| self.history.entries[entry]) {
            return self.add_step(time, format!("{} confirms {item}", self.history.job_name(job)), origin);
        }
        let Some(version) = read.version.map(|version| &self.history.versions[version]) else {
            return self.add_step(
                0.0,
                format!("{item} has its initial version"),
                Some(self.design.graph.data[read.item.data].span),
            );
        };
        let source = version.input.map(|input| {
            format!(
                " from the {} that it has read, so it dates from {}",
                self.history.cell_name(input.cell()),
                self.instant(version.dates_from)
            )
        });
        let text = format!("{} writes {item}{}", self.history.attempt_name(version.writer), source.unwrap_or_default());
        let is_aborted = self.history.attempts[version.writer].abort.is_some();
        let is_left = is_aborted && version.published.is_some() && version.undone.is_none();
        self.add_step(
            version.written,
            text + if is_left { ", and is then aborted, but the write has not been undone" } else { "" },
            version.origin,
        );
    }

    fn no_newer_version(&mut self, reader: usize, read: Read, since: f64) {
        let history = self.history;
        let item = self.history.cell_name(read.cell());
        let newer = &history.versions[read.version.map_or(0, |version| version + 1)..];
        if let Some(version) = newer.iter().rfind(|version| version.cell() == read.cell() && version.entry < read.entry)
        {
            let name = history.attempt_name(version.writer);
            let fate = self.why_unseen(version, reader, read);
            return self.add_step(version.written, format!("{name} writes a newer {item}, but {fate}"), version.origin);
        }
        let writes_it = |it: &Operation| {
            let mut written = history.graph.data[it.access.data].parts_written(it.kind, it.access.columns);
            it.access.may_touch(read.item) && written.any(|part| part == read.part)
        };
        let renews_it = |action: &Action| {
            action.operation().is_some_and(writes_it) || action.confirmed().is_some_and(|it| it.may_touch(read.item))
        };
        let may_write =
            |actor: &Actor| actor.work_units().flat_map(|unit| unit.all_steps()).any(|step| renews_it(&step.value));
        let mut writers: Vec<_> =
            self.design.graph.actors.iter_enumerated().filter(|(_, actor)| may_write(actor)).collect();
        if writers.is_empty() {
            self.add_step(None, format!("nothing ever writes {item}"), None);
            self.suggest("add the transaction that refreshes it", &[]);
        }
        let own_job = history.attempts[reader].job;
        let is_under_way = |(job, alive): &(usize, &Job)| {
            let has_written = |attempt: &usize| {
                let mut written =
                    history.attempts[*attempt].writes.iter().map(|version| history.versions[*version].item);
                !history.graph.actors[alive.actor].is_sequence && written.any(|written| written.data == read.item.data)
            };
            let is_alive = alive.nominal <= read.time && alive.ended.is_none_or(|(time, _)| time > read.time);
            let may_still_write =
                || self.next_write(*job, read).is_some() || !alive.attempts.last().is_some_and(has_written);
            is_alive && *job != own_job && may_still_write()
        };
        let under_way = history
            .jobs
            .iter()
            .enumerate()
            .filter(is_under_way)
            .find(|(_, job)| may_write(&history.graph.actors[job.actor]));
        if let Some((job, late)) = under_way {
            let start = late.nominal.max(since);
            let name = history.job_name(job);
            self.add_step(
                start,
                format!("{name} is under way, but has not written {item} since"),
                self.actor_span(job),
            );
            self.break_down(job, start..read.time, 1);
            return;
        }
        if let Some(own) = self.next_write(own_job, read) {
            let name = history.job_name(own_job);
            let when = self.instant(own.written);
            self.add_step(
                None,
                format!("{name} itself writes {item} only after it has read it, at {when}"),
                own.origin,
            );
            writers.retain(|(id, _)| *id != history.jobs[own_job].actor);
            if writers.is_empty() {
                self.suggest(format!("write {item} before reading it, or refresh it more often"), &[]);
            }
        }
        writers.sort_by_key(|(_, actor)| !actor.repeats());
        for (id, actor) in writers.into_iter().take(2) {
            self.idle_writer(id, actor, reader, read, since);
        }
        self.suggest(format!("refresh {item} more often"), &[]);
    }

    /// Says why a read has not seen a newer version that was written before it.
    fn why_unseen(&mut self, version: &Version, reader: usize, read: Read) -> String {
        let history = self.history;
        let writer = &history.attempts[version.writer];
        let name = history.attempt_name(version.writer);
        let has_ended = writer.has_ended_before(read.entry);
        let is_private = history.legend.protocol.summary.has_private_writes();
        let is_after_snapshot = version.published.is_some_and(|(nth, _)| nth >= history.attempts[reader].snapshot);
        match &writer.abort {
            Some((cause, _)) if has_ended && (is_private || version.undone.is_some()) => {
                if *cause == Cause::Conflict && !self.is_retried(version.writer) {
                    self.suggest(format!("retry {name} after an abort"), &[]);
                }
                let undone = if is_private { "the write is discarded" } else { "the undo brings the old version back" };
                format!("is aborted {}, and {undone}", history.why_aborted(version.writer))
            }
            _ if is_private && !has_ended => {
                self.suggest(format!("let {name} commit sooner after its write"), &[]);
                "has not committed, and until then its write is private".into()
            }
            _ if history.legend.protocol.summary.has_snapshots() && is_after_snapshot => {
                if self.lock_free_reads() == Mechanism::CommittedReads {
                    self.suggest_protocol("let each read see the latest committed version", Mechanism::CommittedReads);
                }
                format!(
                    "commits only at {}, and {} reads from the snapshot of its beginning, at {}",
                    self.instant(writer.ended.unwrap_or_default()),
                    history.attempt_name(reader),
                    self.instant(history.attempts[reader].began)
                )
            }
            _ if is_private => "a later commit replaces it with a version that was written earlier".into(),
            _ => "the undo of another write brings the old version back".into(),
        }
    }

    /// Returns the first version of the item that the job writes after the read, as far as the run is known.
    fn next_write(&self, job: usize, read: Read) -> Option<&'a Version> {
        let extended = self.extended;
        let writes = extended.jobs[job].attempts.iter().flat_map(|attempt| &extended.attempts[*attempt].writes);
        writes.map(|version| &extended.versions[*version]).find(|it| it.item == read.item && it.entry > read.entry)
    }

    /// Adds a step for what an actor that could have refreshed the item did instead.
    fn idle_writer(&mut self, id: ActorId, actor: &Actor, reader: usize, read: Read, since: f64) {
        let history = self.history;
        let item = self.history.cell_name(read.cell());
        let own_job = history.attempts[reader].job;
        let author = read.version.map(|version| history.attempts[history.versions[version].writer].job);
        let is_later = |(job, later): &(usize, &Job)| {
            let is_another = Some(*job) != author && *job != own_job;
            later.actor == id
                && is_another
                && later.nominal <= read.time
                && later.ended.is_none_or(|(time, _)| time > since)
        };
        let later: Vec<_> = history.jobs.iter().enumerate().filter(is_later).collect();
        let text = match later.last() {
            Some((job, Job { ended, attempts, .. })) => {
                let aborted = attempts.last().filter(|attempt| history.attempts[**attempt].abort.is_some());
                let fate = match (ended.map(|(_, how)| how), aborted) {
                    (Some(TraceEvent::IsSkipped), _) => "is skipped in this mode".into(),
                    (Some(TraceEvent::IsDropped), _) => "is dropped".into(),
                    (Some(TraceEvent::Expires), _) => "expires in the queue".into(),
                    (_, Some(attempt)) => format!("is aborted first, {}", history.why_aborted(*attempt)),
                    (None, _) => "has not done so yet".into(),
                    _ => "writes other rows, or takes another branch".into(),
                };
                format!(
                    "{} could have written {item}, but {fate} ({} such job(s) in all)",
                    history.job_name(*job),
                    later.len()
                )
            }
            None if id == history.jobs[own_job].actor => {
                let job = history.job_name(own_job);
                let pace = self.pace(actor);
                format!("{job} has not written a newer {item} before this read, and {} is released {pace}", actor.name)
            }
            None => {
                let mut coming = self.extended.jobs.iter().filter(|job| job.actor == id && job.nominal > read.time);
                let next = coming.next().map(|job| format!(", and not before {}", self.instant(job.nominal)));
                let name = &actor.name;
                let pace = self.pace(actor);
                format!("no newer {item} comes, since {name} is released {pace}{}", next.unwrap_or_default())
            }
        };
        self.add_step(None, text, Some(actor.span));
    }

    /// Returns the words that follow "is released".
    fn pace(&self, actor: &Actor) -> String {
        match &actor.releases {
            Releases::After(leader) => format!("only after a commit of {}", self.design.graph.actors[*leader].name),
            Releases::Activated(leader) => {
                format!("only by an `activate` in {}", self.design.graph.actors[*leader].name)
            }
            Releases::Requested => "only when a machine runs it".into(),
            Releases::Timed { gap: None, .. } => "only once".into(),
            Releases::Timed { gap: Some(gap), .. } if gap.fixed_time().is_some() => {
                format!("every {}", self.time(as_f64(gap.shortest())))
            }
            Releases::Timed { gap: Some(gap), .. } => format!("every {} on average", self.time(gap.mean(as_f64))),
        }
    }
}
