//! Accounts of reads of data that is too old, and of why no newer version came.

use utran_graph::{Actor, Item, as_f64};
use utran_patterns::Happening;

use super::Teller;
use crate::history::{Job, Read};

/// Derived data is followed back through this many inputs.
const MAX_DEPTH: usize = 3;

impl Teller<'_> {
    pub(super) fn stale_read(&mut self) -> Option<String> {
        let entry = self.past.last(Happening::IsStale)?;
        let (reader, read) = (entry.attempt?, *self.past.attempts[entry.attempt?].reads.last()?);
        self.provenance(reader, read, 0);
        let (name, item) = (self.past.attempt_name(reader), self.past.item_name(read.item));
        let [age, limit] = [read.time - self.past.dates_from(read.version), entry.detail].map(|time| self.time(time));
        self.say(read.time, format!("{name} reads {item}, which is {age} old"), read.origin);
        Some(format!("{name} reads {item} when it is {age} old, and it is valid for {limit}"))
    }

    pub(super) fn inconsistent_reads(&mut self, items: [Item; 2]) -> Option<String> {
        let (past, entry) = (self.past, self.past.last(Happening::IsInconsistent)?);
        let reader = entry.attempt?;
        let [Some(first), Some(second)] =
            items.map(|item| past.attempts[reader].reads.iter().rfind(|read| read.item == item))
        else {
            return None;
        };
        let dates = |read: &Read| past.dates_from(read.version);
        let [old, new] = if dates(first) < dates(second) { [*first, *second] } else { [*second, *first] };
        if old.time < dates(&new) {
            self.suggest("let an attempt read all its items as of one instant", &[("concurrency", "snapshot")]);
        }
        self.provenance(reader, old, 1);
        self.version_of(new);
        let name = past.attempt_name(reader);
        for read in [old, new] {
            let text =
                format!("{name} reads the {} that dates from {}", past.item_name(read.item), self.time(dates(&read)));
            self.say(read.time, text, read.origin);
        }
        self.put_in_order();
        let [apart, limit] = [dates(&new) - dates(&old), entry.detail].map(|time| self.time(time));
        let [old, new] = [old, new].map(|read| past.item_name(read.item));
        Some(format!("{name} uses versions of {old} and {new} that are {apart} apart, and {limit} is allowed"))
    }

    /// Where the version that was read came from, and why there was no newer one.
    fn provenance(&mut self, reader: usize, read: Read, depth: usize) {
        let version = read.version.map(|version| &self.past.versions[version]);
        if let Some((writer, input)) =
            version.and_then(|version| Some((version.writer, version.input?))).filter(|_| depth < MAX_DEPTH)
        {
            self.provenance(writer, input, depth + 1);
        }
        self.version_of(read);
        let since = version.map_or(0.0, |version| version.written);
        // Of derived data, only a link that takes some of the time is to blame.
        if depth == 0 || read.time - since > (self.now - self.past.dates_from(read.version)) / 5.0 {
            self.no_newer_version(reader, read, since);
        }
    }

    fn version_of(&mut self, read: Read) {
        let item = self.past.item_name(read.item);
        let Some(version) = read.version.map(|version| &self.past.versions[version]) else {
            return self.say(
                0.0,
                format!("{item} has its initial version"),
                Some(self.spec.graph.data[read.item.data].span),
            );
        };
        let source = version.input.map(|input| {
            format!(
                " from the {} that it has read, so it dates from {}",
                self.past.item_name(input.item),
                self.time(version.dates_from)
            )
        });
        let text = format!("{} writes {item}{}", self.past.attempt_name(version.writer), source.unwrap_or_default());
        self.say(version.written, text, version.origin);
    }

    fn no_newer_version(&mut self, reader: usize, read: Read, since: f64) {
        let (past, item) = (self.past, self.past.item_name(read.item));
        let newer = &past.versions[read.version.map_or(0, |version| version + 1)..];
        if let Some(version) = newer.iter().rfind(|version| version.item == read.item && version.written <= read.time) {
            let (writer, name) = (&past.attempts[version.writer], past.attempt_name(version.writer));
            let fate = if writer.abort.is_some() {
                let undone = if version.undone.is_some() {
                    "the undo brings the old version back"
                } else {
                    "the write is discarded"
                };
                format!("is aborted {}, and {undone}", past.why_aborted(version.writer))
            } else if writer.ended.is_some_and(|committed| committed <= read.time) && past.legend.has_snapshots {
                self.suggest("let each read see the latest committed version", &[("concurrency", "multiversion")]);
                format!(
                    "{} reads from its snapshot, taken when it began at {}",
                    past.attempt_name(reader),
                    self.time(past.attempts[reader].began)
                )
            } else {
                "has not committed, and until then its write is private".into()
            };
            return self.say(version.written, format!("{name} writes a newer {item}, but {fate}"), version.origin);
        }
        let may_write =
            |actor: &Actor| actor.work_units().flat_map(|unit| unit.writes()).any(|write| write.may_touch(read.item));
        let writers: Vec<_> = self.spec.graph.actors.iter().enumerate().filter(|(_, actor)| may_write(actor)).collect();
        if writers.is_empty() {
            self.say(None, format!("nothing ever writes {item}"), None);
        }
        for (position, actor) in writers.into_iter().take(2) {
            self.idle_writer(position, actor, read, since);
        }
        self.suggest(format!("refresh {item} more often, or lengthen its `valid_for`"), &[]);
    }

    /// What an actor that could have refreshed the item did instead.
    fn idle_writer(&mut self, position: usize, actor: &Actor, read: Read, since: f64) {
        let (past, item) = (self.past, self.past.item_name(read.item));
        let author = read.version.map(|version| past.attempts[past.versions[version].writer].job);
        let is_later = |(job, later): &(usize, &Job)| {
            later.actor == position
                && Some(*job) != author
                && later.nominal <= read.time
                && later.ended.is_none_or(|(time, _)| time > since)
        };
        let later: Vec<_> = past.jobs.iter().enumerate().filter(is_later).collect();
        if let Some((job, late)) = later.iter().find(|(_, job)| job.ended.is_none_or(|(time, _)| time > read.time)) {
            self.say(
                late.nominal,
                format!("{} is released, but does not get as far as writing {item} in time", past.job_name(*job)),
                Some(actor.span),
            );
            return self.budget(*job, late.nominal..read.time, 1);
        }
        let text = match later.last() {
            Some((job, Job { ended: Some((_, how)), attempts, .. })) => {
                let aborted = attempts.last().filter(|attempt| past.attempts[**attempt].abort.is_some());
                let fate = match (how, aborted) {
                    (Happening::IsSkipped, _) => "is skipped in this mode".into(),
                    (Happening::IsDropped, _) => "is dropped".into(),
                    (Happening::Expires, _) => "expires in the queue".into(),
                    (_, Some(attempt)) => format!("is aborted first, {}", past.why_aborted(*attempt)),
                    _ => "writes other rows, or takes another branch".into(),
                };
                format!(
                    "{} could have written {item}, but {fate} ({} such job(s) in all)",
                    past.job_name(*job),
                    later.len()
                )
            }
            _ => {
                let mut coming = self.future.jobs.iter().filter(|job| job.actor == position && job.nominal > read.time);
                let next = coming.next().map(|job| format!(" until {}", self.time(job.nominal)));
                let how = match (actor.leader(), actor.gap()) {
                    (Some(leader), _) => format!("only after a commit of {}", self.spec.graph.actors[leader].name),
                    (_, Some(gap)) if gap.longest() == Some(gap.shortest()) => {
                        format!("every {}", self.time(as_f64(gap.shortest())))
                    }
                    (_, Some(gap)) => format!("every {} on average", self.time(gap.mean(as_f64))),
                    (None, None) => "only once".into(),
                };
                format!(
                    "{} writes {item} {how}, and is not released{}",
                    actor.name,
                    next.unwrap_or(" in between".into())
                )
            }
        };
        self.say(None, text, Some(actor.span));
    }
}
