//! Strings of bits, the least significant of each byte first.

use std::ops::Range;

/// As many as one load of a word has, wherever in a byte they start.
const WINDOW: usize = 56;
const SLACK: usize = 16;

#[derive(Default)]
pub struct Reader(Vec<u8>);

#[derive(Default)]
pub struct Writer {
    /// Longer than what has been written.
    bytes: Vec<u8>,
    length: usize,
    /// The bits of the last byte, if that is not full.
    tail: u64,
}

impl Reader {
    pub fn load(&mut self, bytes: &[u8]) {
        self.0.clear();
        self.0.extend_from_slice(bytes);
        self.0.extend_from_slice(&[0; SLACK]);
    }

    /// Of which the first [`WINDOW`] are right.
    #[inline]
    pub fn window(&self, position: usize) -> u64 {
        self.0[position / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word) >> (position % 8))
    }

    #[inline]
    pub fn take(&self, position: &mut usize, width: usize) -> u64 {
        let start = std::mem::replace(position, *position + width);
        let bits = if width > WINDOW {
            low(self.window(start), 32) | self.window(start + 32) << 32
        } else {
            self.window(start)
        };
        low(bits, width)
    }

    #[inline]
    pub fn take_count(&self, position: &mut usize) -> u64 {
        let width = self.window(*position).trailing_zeros() as usize;
        *position += width + 1;
        if width == 0 { 1 } else { 1 << width | self.take(position, width) }
    }
}

impl Writer {
    pub fn clear(&mut self) {
        (self.length, self.tail) = (0, 0);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.div_ceil(8)]
    }

    /// There are no more bits than `width`.
    #[inline]
    pub fn put(&mut self, bits: u64, width: usize) {
        if width > WINDOW {
            self.put_short(low(bits, 32), 32);
            self.put_short(bits >> 32, width - 32);
        } else {
            self.put_short(bits, width);
        }
    }

    #[inline]
    fn put_short(&mut self, bits: u64, width: usize) {
        let (byte, used) = (self.length / 8, self.length % 8);
        let word = self.tail | bits << used;
        match self.bytes.get_mut(byte..byte + 8) {
            Some(room) => room.copy_from_slice(&word.to_le_bytes()),
            None => self.extend(byte, word),
        }
        (self.length, self.tail) = (self.length + width, word >> ((used + width) / 8 * 8));
    }

    #[cold]
    fn extend(&mut self, byte: usize, word: u64) {
        self.bytes.truncate(byte);
        self.bytes.extend(word.to_le_bytes().into_iter().chain([0; SLACK]));
    }

    /// One that is at least 1, in Elias's gamma code, so that 1 takes one bit.
    #[inline]
    pub fn put_count(&mut self, count: u64) {
        let width = count.ilog2() as usize;
        self.put(1 << width, width + 1);
        if width > 0 {
            self.put(low(count, width), width);
        }
    }

    #[inline]
    pub fn copy(&mut self, from: &Reader, Range { mut start, end }: Range<usize>) {
        while end - start > WINDOW {
            self.put_short(low(from.window(start), WINDOW), WINDOW);
            start += WINDOW;
        }
        self.put_short(low(from.window(start), end - start), end - start);
    }
}

#[inline]
fn low(bits: u64, width: usize) -> u64 {
    bits & ((1 << width) - 1)
}
