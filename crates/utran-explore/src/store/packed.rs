//! A store for states without bounds, which keeps each in memory at about a dozen bytes more than its key.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::ops::Range;

use foldhash::quality::FixedState;

use super::{Id, Origin, Store, StoreError};
use crate::{State, States};

/// The offset of one record in this many is noted as a landmark.
const STRETCH: usize = 32;
/// This many lookups are prefetched together, so that they wait for memory at the same time.
const GROUP: usize = 32;
const BITS_OF_BUCKET: u32 = 40;

#[derive(Default)]
pub struct Packed {
    /// For each state, this has the length of its key, the key, how much later its parent is than that of the state
    /// before, and its step.
    records: Vec<u8>,
    landmarks: Vec<Cursor>,
    last_parent: Id,
    count: Id,
    /// A hash table of the records, with linear probing.
    buckets: Vec<Bucket>,
    /// The number of bits of a bucket that the offsets leave for a part of the hash.
    tag_bits: u32,
}

/// A bucket holds one more than the offset of a record, and some bits of its hash. A free bucket is all zeros.
type Bucket = [u8; 5];

#[derive(Clone, Copy)]
struct Cursor {
    offset: usize,
    /// One more than the parent of the record before.
    parent: Id,
}

impl Packed {
    fn home(&self, hash: u64) -> usize {
        ((u128::from(hash) * self.buckets.len() as u128) >> 64) as usize
    }

    fn tag(&self, hash: u64) -> u64 {
        hash & ((1 << self.tag_bits) - 1)
    }

    /// Returns the offset of the key's record, if it has one.
    #[inline]
    fn look_up(&self, key: &[u8], hash: u64) -> Option<usize> {
        let mut position = self.home(hash);
        loop {
            let [a, b, c, d, e] = self.buckets[position];
            let word = u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]);
            let offset = (word >> self.tag_bits).checked_sub(1)? as usize;
            if self.tag(word ^ hash) == 0 && self.key(&mut { offset }) == key {
                return Some(offset);
            }
            position = self.after(position);
        }
    }

    /// Puts a record into the table ahead of those that collide with it, since a search mostly meets again what it has
    /// just found.
    fn enter(&mut self, offset: usize, hash: u64) {
        let [mut bucket @ .., _, _, _] = ((offset as u64 + 1) << self.tag_bits | self.tag(hash)).to_le_bytes();
        let mut position = self.home(hash);
        while bucket != Bucket::default() {
            std::mem::swap(&mut bucket, &mut self.buckets[position]);
            position = self.after(position);
        }
    }

    fn after(&self, position: usize) -> usize {
        if position + 1 == self.buckets.len() { 0 } else { position + 1 }
    }

    /// Prefetches the buckets of these hashes. Reads that depend on nothing overlap, and leave the buckets in the
    /// cache.
    fn fetch(&self, hashes: impl Iterator<Item = u64>) {
        black_box(hashes.fold(0, |all, hash| all ^ self.buckets[self.home(hash)][0]));
    }

    fn append(&mut self, key: &[u8], Origin { parent, step }: Origin) {
        if (self.count as usize).is_multiple_of(STRETCH) {
            self.landmarks.push(Cursor { offset: self.records.len(), parent: self.last_parent });
        }
        let parent = parent.map_or(0, |parent| parent + 1);
        write_number(&mut self.records, key.len() as u32);
        self.records.extend_from_slice(key);
        write_number(&mut self.records, parent.wrapping_sub(self.last_parent));
        write_number(&mut self.records, step);
        self.last_parent = parent;
        self.count += 1;
    }

    /// Makes a table of this size from the records. It needs nothing else, so the old table is freed first.
    fn rebuild(&mut self, size: usize) {
        self.buckets = Vec::new();
        self.buckets = vec![Bucket::default(); size];
        self.tag_bits = BITS_OF_BUCKET.saturating_sub((self.records.len() + 1).ilog2() + 3);
        let mut cursor = Cursor { offset: 0, parent: 0 };
        let mut group = Vec::new();
        while cursor.offset < self.records.len() {
            let next = || (cursor.offset < self.records.len()).then(|| (cursor.offset, hash(self.read(&mut cursor).0)));
            group.extend(std::iter::from_fn(next).take(GROUP));
            self.fetch(group.iter().map(|(_, hash)| *hash));
            group.drain(..).for_each(|(offset, hash)| self.enter(offset, hash));
        }
    }

    #[inline]
    fn key(&self, offset: &mut usize) -> &[u8] {
        let length = read_number(&self.records, offset) as usize;
        *offset += length;
        &self.records[*offset - length..*offset]
    }

    fn read(&self, cursor: &mut Cursor) -> (&[u8], Origin) {
        let key = self.key(&mut cursor.offset);
        cursor.parent = cursor.parent.wrapping_add(read_number(&self.records, &mut cursor.offset));
        (key, Origin { parent: cursor.parent.checked_sub(1), step: read_number(&self.records, &mut cursor.offset) })
    }

    fn seek(&self, state: Id) -> Result<Cursor, StoreError> {
        let landmark = self.landmarks.get(state as usize / STRETCH).filter(|_| state < self.count);
        let mut cursor = *landmark.ok_or(StoreError::Damaged)?;
        (0..state as usize % STRETCH).for_each(|_| _ = self.read(&mut cursor));
        Ok(cursor)
    }
}

impl Store for Packed {
    fn add(&mut self, states: &States, origins: &[Origin]) -> Result<(), StoreError> {
        for (first, origins) in (0..).step_by(GROUP).zip(origins.chunks(GROUP)) {
            if (self.count as usize + GROUP) * 4 > self.buckets.len() * 3 {
                self.rebuild((self.buckets.len() * 3 / 2).max(1024));
            }
            let mut group = [(&[][..], 0); GROUP];
            let group = &mut group[..origins.len()];
            for (member, key) in group.iter_mut().zip((first..).map(|position| states.get(position).key)) {
                *member = (key, hash(key));
            }
            self.fetch(group.iter().map(|(_, hash)| *hash));
            for (&(key, hash), origin) in group.iter().zip(origins) {
                if self.look_up(key, hash).is_none() {
                    if (self.records.len() as u64 + 1) >> (BITS_OF_BUCKET - self.tag_bits) > 0 {
                        self.rebuild(self.buckets.len());
                    }
                    self.enter(self.records.len(), hash);
                    self.append(key, *origin);
                }
            }
        }
        Ok(())
    }

    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError> {
        let mut cursor = self.seek(wanted.start)?;
        wanted.clone().for_each(|_| states.push(State { key: self.read(&mut cursor).0, bounds: &[] }));
        ids.extend(wanted.clone());
        Ok(wanted.end)
    }

    fn origin(&self, state: Id) -> Result<Origin, StoreError> {
        Ok(self.read(&mut self.seek(state)?).1)
    }

    fn find(&self, key: &[u8]) -> Result<Option<Id>, StoreError> {
        let Some(Some(offset)) = (self.count > 0).then(|| self.look_up(key, hash(key))) else { return Ok(None) };
        let stretch = self.landmarks.partition_point(|landmark| landmark.offset <= offset) - 1;
        let mut cursor = self.landmarks[stretch];
        let before = std::iter::from_fn(|| (cursor.offset < offset).then(|| self.read(&mut cursor))).count();
        Ok(Some((stretch * STRETCH + before) as Id))
    }

    fn end(&self) -> Id {
        self.count
    }

    fn states(&self) -> u64 {
        self.count.into()
    }

    fn bytes(&self) -> usize {
        self.records.len() + size_of_val(&*self.landmarks) + size_of_val(&*self.buckets)
    }
}

#[inline]
fn hash(key: &[u8]) -> u64 {
    FixedState::default().hash_one(key)
}

/// Appends a number as LEB128, with seven bits to a byte.
fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn read_number(bytes: &[u8], offset: &mut usize) -> u32 {
    let mut number = 0;
    let mut shift = 0;
    loop {
        let byte = bytes[*offset];
        number |= u32::from(byte & 0x7f) << shift;
        shift += 7;
        *offset += 1;
        if byte < 0x80 {
            return number;
        }
    }
}
