//! Reads and writes strings of bits. The least significant bit of each byte comes first.

use std::ops::Range;

type Word = [u8; 8];

/// A string of bits that is being read. Zeros follow its end.
#[derive(Default)]
pub struct Bits(Vec<Word>);

/// A buffer that is reused for one string after the other.
#[derive(Default)]
pub struct Scratch {
    words: Vec<Word>,
    /// These bits are inverted when a string is finished. Between two strings they are all 0.
    flips: Vec<u64>,
}

/// Writes one string into a [`Scratch`]. The writer holds its own position, so that the position can stay in a
/// register.
pub struct Writer<'a> {
    words: &'a mut [Word],
    flips: &'a mut [u64],
    length: usize,
    /// This is the last word, which is not full yet.
    tail: u64,
}

impl Bits {
    pub fn load(&mut self, bytes: &[u8]) {
        self.0.clear();
        self.0.resize(bytes.len() / 8 + 2, Word::default());
        self.0.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> bool {
        self.0.as_flattened()[position / 8] >> (position % 8) & 1 == 1
    }

    /// Returns the 64 bits that start at `position`.
    #[inline(always)]
    pub fn window(&self, position: usize) -> u64 {
        let pair = self.0.get(position / 64..position / 64 + 2).and_then(|pair| pair.as_flattened().first_chunk());
        pair.map_or(0, |pair| (u128::from_le_bytes(*pair) >> (position % 64)) as u64)
    }

    /// Reads `width` bits, which must be fewer than 64, and advances `position`.
    #[inline(always)]
    pub fn take(&self, position: &mut usize, width: usize) -> u64 {
        low(self.window(std::mem::replace(position, *position + width)), width)
    }

    /// Reads a count that [`Writer::put_count`] has written, and advances `position`.
    #[inline(always)]
    pub fn take_count(&self, position: &mut usize) -> u64 {
        let window = self.window(*position);
        if window & 1 == 1 {
            *position += 1;
            return 1;
        }
        let width = window.trailing_zeros() as usize;
        *position += width + 1;
        1 << width | self.take(position, width)
    }
}

impl Scratch {
    /// Starts a string of at most `room` bits, of which the first `head` can be flipped. The caller must finish the
    /// writer.
    #[inline(always)]
    pub fn writer(&mut self, head: usize, room: usize) -> Writer<'_> {
        if self.words.len() < room / 64 + 2 {
            self.words.resize(room / 64 + 2, Word::default());
            self.flips.resize(room / 64 + 2, 0);
        }
        Writer { words: &mut self.words, flips: &mut self.flips[..head.div_ceil(64)], length: 0, tail: 0 }
    }
}

impl<'a> Writer<'a> {
    #[inline(always)]
    pub fn finish(self) -> &'a [u8] {
        self.words[self.length / 64] = self.tail.to_le_bytes();
        for (word, flips) in self.words.iter_mut().zip(self.flips) {
            *word = (u64::from_le_bytes(*word) ^ std::mem::take(flips)).to_le_bytes();
        }
        &self.words.as_flattened()[..self.length.div_ceil(8)]
    }

    #[inline(always)]
    pub fn flip_one(&mut self, position: usize) {
        self.flips[position / 64] ^= 1 << (position % 64);
    }

    /// Inverts the bits that are set in `bits`, from `position` on, whether or not they have been written yet.
    #[inline(always)]
    pub fn flip(&mut self, position: usize, bits: u64) {
        for (nth, part) in [bits << (position % 64), bits >> 1 >> (63 - position % 64)].into_iter().enumerate() {
            if let Some(flips) = self.flips.get_mut(position / 64 + nth) {
                *flips ^= part;
            }
        }
    }

    /// Appends `width` bits, at most 64. `bits` must have none set beyond those.
    #[inline(always)]
    pub fn put(&mut self, bits: u64, width: usize) {
        let used = self.length % 64;
        let word = self.tail | bits << used;
        let overflow = bits >> 1 >> (63 - used);
        self.words[self.length / 64] = word.to_le_bytes();
        self.tail = std::hint::select_unpredictable(used + width < 64, word, overflow);
        self.length += width;
    }

    /// Appends a count of at least 1 in Elias's gamma code, in which 1 takes one bit.
    #[inline(always)]
    pub fn put_count(&mut self, count: u64) {
        let width = count.ilog2() as usize;
        self.put(1 << width, width + 1);
        self.put(low(count, width), width);
    }

    #[inline(always)]
    pub fn copy(&mut self, from: &Bits, Range { mut start, end }: Range<usize>) {
        while end - start >= 64 {
            self.put(from.window(start), 64);
            start += 64;
        }
        self.put(low(from.window(start), end - start), end - start);
    }
}

#[inline(always)]
fn low(bits: u64, width: usize) -> u64 {
    bits & ((1 << width) - 1)
}
