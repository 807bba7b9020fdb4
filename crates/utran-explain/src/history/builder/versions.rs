//! Works out which versions the writes of a run make, and which of them each read sees.

use utran_graph::{AccessKind, Item};

use super::HistoryBuilder;
use crate::history::{Entry, History, Read, Version};

/// A part of a row, and one of its versions or else its initial one.
pub(super) type CellVersion = ((Item, usize), Option<usize>);

impl HistoryBuilder<'_> {
    /// Adds a read of each part of the row that the entry's step depends on or dates.
    pub(super) fn read(&mut self, attempt: usize, Entry { time, item, operation, origin, .. }: Entry) -> Option<()> {
        let (item, graph) = (item?, self.history.graph);
        let data = graph.data.get(item.data)?;
        let (kind, columns) = operation.unwrap_or((AccessKind::Read, data.all_columns()));
        let has_snapshot =
            !self.reading_latest.remove(&attempt) && self.history.legend.protocol.summary.has_snapshots();
        let depended_on = Vec::from_iter(data.parts_read(kind, columns));
        let dated = data.values(columns).filter(|part| !depended_on.contains(part));
        for (part, is_only_dated) in dated.map(|part| (part, true)).chain(depended_on.iter().map(|part| (*part, false)))
        {
            let version = self.version_seen(attempt, (item, part), has_snapshot);
            let entry = self.history.entries.len();
            let confirmation = self.confirmation_seen(attempt, ((item, part), version), has_snapshot);
            let read = Read { item, part, is_only_dated, entry, time, version, confirmation, origin };
            self.history.attempts[attempt].reads.push(read);
        }
        Some(())
    }

    fn version_seen(&self, attempt: usize, cell: (Item, usize), has_snapshot: bool) -> Option<usize> {
        let History { legend, attempts, versions, .. } = &self.history;
        let own = attempts[attempt].writes.iter().copied().rfind(|own| versions[*own].cell() == cell);
        let is_too_new =
            |version: usize| versions[version].published.filter(|(nth, _)| *nth >= attempts[attempt].snapshot);
        let mut seen = self.current.get(&cell).copied();
        while let Some((_, replaced)) = seen.filter(|_| has_snapshot).and_then(is_too_new) {
            seen = replaced;
        }
        own.filter(|_| legend.protocol.summary.has_private_writes()).or(seen)
    }

    fn confirmation_seen(&self, attempt: usize, version: CellVersion, has_snapshot: bool) -> Option<usize> {
        let History { attempts, entries, .. } = &self.history;
        let is_in_time = |entry: &usize| !has_snapshot || entries[*entry].time <= attempts[attempt].began;
        self.confirmations.get(&version)?.iter().copied().rfind(is_in_time)
    }

    /// Notes that the current version of each part of the entry's item is fresh again.
    pub(super) fn confirm(&mut self, item: Item) -> Option<()> {
        for part in 0..self.history.graph.data.get(item.data)?.parts.len() {
            let version = ((item, part), self.current.get(&(item, part)).copied());
            self.confirmations.entry(version).or_default().push(self.history.entries.len());
        }
        Some(())
    }

    /// Adds a version of each part of the row that the entry's step writes.
    pub(super) fn write(&mut self, writer: usize, Entry { time, item, operation, origin, .. }: Entry) -> Option<()> {
        let (item, history) = (item?, &self.history);
        let data = history.graph.data.get(item.data)?;
        let (kind, columns) = operation.unwrap_or((AccessKind::Write, data.all_columns()));
        let is_input = |read: &&Read| history.is_dated(read) && data.inputs.iter().any(|it| it.may_touch(read.item));
        let inputs = history.attempts[writer].reads.iter().filter(is_input);
        let input = inputs.min_by(|a, b| history.dates_from(a).total_cmp(&history.dates_from(b))).copied();
        let dates_from = input.map_or(time, |input| history.dates_from(&input));
        let entry = history.entries.len();
        for part in data.parts_written(kind, columns) {
            let version = self.history.versions.len();
            self.history.attempts[writer].writes.push(version);
            let (published, undone) = (None, None);
            let written =
                Version { item, part, writer, written: time, entry, origin, input, dates_from, published, undone };
            self.history.versions.push(written);
            if !self.history.legend.protocol.summary.has_private_writes() {
                self.publish(version);
            }
        }
        Some(())
    }

    pub(super) fn publish(&mut self, version: usize) {
        let History { versions, published, .. } = &mut self.history;
        versions[version].published = Some((published.len(), self.current.insert(versions[version].cell(), version)));
        published.push(version);
    }

    /// Undoes all versions of the attempt's newest write that still stands.
    pub(super) fn undo(&mut self, attempt: usize, time: f64) -> Option<()> {
        let History { attempts, versions, .. } = &mut self.history;
        let writes = &attempts[attempt].writes;
        let newest = versions[*writes.iter().rfind(|version| versions[**version].undone.is_none())?].entry;
        for version in writes.iter().rev() {
            let version = &mut versions[*version];
            if version.entry == newest {
                version.undone = Some(time);
                match version.published?.1 {
                    Some(replaced) => self.current.insert(version.cell(), replaced),
                    None => self.current.remove(&version.cell()),
                };
            }
        }
        Some(())
    }
}
