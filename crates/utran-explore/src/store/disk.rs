//! A store with subsumption that keeps every state in a file, which any machine can open. The file changes by
//! transactions, so a killed search loses only what it has found since the last of them.

use std::ops::Range;
use std::panic::catch_unwind;
use std::path::Path;
use std::time::{Duration, Instant};

use redb::{Database, ReadableTable, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::{Id, Origin, Store, StoreError};
use crate::system::subsumes;
use crate::{State, States};

const FORMAT: u32 = 1;
const SAVE_EVERY: Duration = Duration::from_secs(5);

/// This table has one [`Header`], under the number of its format.
const HEADERS: TableDefinition<u32, &[u8]> = TableDefinition::new("header");
const RECORDS: TableDefinition<Id, &[u8]> = TableDefinition::new("records");
/// For each key, this table has the states that have not been dropped.
const KEPT: TableDefinition<&[u8], &[u8]> = TableDefinition::new("kept");

type Kept = Vec<(Id, Vec<i32>)>;

pub struct OnDisk {
    /// The transaction comes first, since it has to be dropped before the database is.
    transaction: Option<WriteTransaction>,
    database: Database,
    header: Header,
    last_saved: Instant,
}

#[derive(Default, Serialize, Deserialize)]
struct Header {
    subject: Vec<u8>,
    end: Id,
    dropped: u64,
    note: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    origin: Origin,
    key: &'a [u8],
    has_bounds: bool,
}

impl OnDisk {
    /// Opens the file, or makes it. `subject` tells this search from all others, and `cache` is a number of bytes.
    pub fn open(path: &Path, subject: &[u8], cache: usize) -> Result<Self, StoreError> {
        let checked = || {
            let mut database = Database::builder().set_cache_size(cache).create(path).map_err(failed)?;
            // Reading alone checks no sums, and a damaged state could pass for one that has been seen.
            database.check_integrity().map(|_| database).map_err(failed)
        };
        // To open a file, redb reads a few pages before it can check any, and panics at some damage there.
        let database = catch_unwind(checked).unwrap_or(Err(StoreError::Damaged))?;
        let transaction = database.begin_write().map_err(failed)?;
        let is_new = transaction.list_tables().map_err(failed)?.next().is_none();
        let header = match transaction.open_table(HEADERS).map_err(failed)?.last().map_err(failed)? {
            Some((format, _)) if format.value() != FORMAT => return Err(StoreError::Later(format.value())),
            Some((_, header)) => decode(header.value())?,
            None if is_new => Header { subject: subject.into(), ..Header::default() },
            None => return Err(StoreError::Foreign),
        };
        if header.subject != subject {
            return Err(StoreError::Foreign);
        }
        Ok(Self { transaction: Some(transaction), database, header, last_saved: Instant::now() })
    }

    fn transaction(&self) -> Result<&WriteTransaction, StoreError> {
        self.transaction.as_ref().ok_or(StoreError::Damaged)
    }
}

impl Store for OnDisk {
    fn add(&mut self, states: &States, origins: &[Origin]) -> Result<(), StoreError> {
        let transaction = self.transaction.as_ref().ok_or(StoreError::Damaged)?;
        let header = &mut self.header;
        let mut records = transaction.open_table(RECORDS).map_err(failed)?;
        let mut table = transaction.open_table(KEPT).map_err(failed)?;
        for (State { key, bounds }, &origin) in states.iter().zip(origins) {
            let mut kept = kept_under(&table, key)?;
            if kept.iter().any(|(_, known)| subsumes(known, bounds)) {
                continue;
            }
            header.dropped += kept.extract_if(.., |(_, known)| subsumes(bounds, known)).count() as u64;
            kept.push((header.end, bounds.into()));
            table.insert(key, &*encode(&kept)?).map_err(failed)?;
            let record = Record { origin, key, has_bounds: !bounds.is_empty() };
            records.insert(header.end, &*encode(&record)?).map_err(failed)?;
            header.end += 1;
        }
        Ok(())
    }

    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError> {
        let records = self.transaction()?.open_table(RECORDS).map_err(failed)?;
        let table = self.transaction()?.open_table(KEPT).map_err(failed)?;
        for entry in records.range(wanted.clone()).map_err(failed)? {
            let (id, record) = entry.map_err(failed)?;
            let id = id.value();
            let Record { key, has_bounds, .. } = decode(record.value())?;
            let kept = if has_bounds { kept_under(&table, key)? } else { vec![(id, Vec::new())] };
            if let Some((_, bounds)) = kept.iter().find(|(kept, _)| *kept == id) {
                states.push(State { key, bounds });
                ids.push(id);
            }
        }
        Ok(wanted.end)
    }

    fn origin(&self, state: Id) -> Result<Origin, StoreError> {
        let records = self.transaction()?.open_table(RECORDS).map_err(failed)?;
        let record = records.get(state).map_err(failed)?.ok_or(StoreError::Damaged)?;
        decode(record.value()).map(|record: Record| record.origin)
    }

    fn find(&self, key: &[u8]) -> Result<Option<Id>, StoreError> {
        let table = self.transaction()?.open_table(KEPT).map_err(failed)?;
        Ok(kept_under(&table, key)?.first().map(|(id, _)| *id))
    }

    fn end(&self) -> Id {
        self.header.end
    }

    fn states(&self) -> u64 {
        u64::from(self.header.end) - self.header.dropped
    }

    fn bytes(&self) -> usize {
        0
    }

    fn is_due_for_saving(&self) -> bool {
        self.last_saved.elapsed() >= SAVE_EVERY
    }

    fn save(&mut self, note: &[u8]) -> Result<(), StoreError> {
        self.header.note = Some(note.into());
        let transaction = self.transaction.take().ok_or(StoreError::Damaged)?;
        transaction.open_table(HEADERS).map_err(failed)?.insert(FORMAT, &*encode(&self.header)?).map_err(failed)?;
        transaction.commit().map_err(failed)?;
        self.transaction = Some(self.database.begin_write().map_err(failed)?);
        self.last_saved = Instant::now();
        Ok(())
    }

    fn saved(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.header.note.clone())
    }
}

fn kept_under(table: &impl ReadableTable<&'static [u8], &'static [u8]>, key: &[u8]) -> Result<Kept, StoreError> {
    table.get(key).map_err(failed)?.map_or(Ok(Kept::new()), |kept| decode(kept.value()))
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    postcard::to_allocvec(value).map_err(|_| StoreError::Damaged)
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, StoreError> {
    postcard::from_bytes(bytes).map_err(|_| StoreError::Damaged)
}

fn failed(error: impl Into<redb::Error>) -> StoreError {
    StoreError::Database(error.into().to_string())
}
