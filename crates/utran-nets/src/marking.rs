//! Encodes markings as strings of bits, with exactly one string for each. A successor is its parent's string with a few
//! bits replaced.
//!
//! A string starts with a head of fixed layout, in which most changes only flip bits. Lists of tokens follow, place by
//! place. Each entry of a list is a 1, a token and its count, and a 0 ends the list. Graphs on disk hold these strings,
//! so the layout is a stored format.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::bag::MAX_COUNT;
use crate::bits::{Bits, Scratch, Writer};
use crate::net::Place;

/// A place may have a bit for each value only if its type has at most this many values.
const MAX_DENSE: i64 = 63;
const MAX_BITS_OF_ENTRY: usize = 1 + 62 + 65;

/// An edit is a place, a token, and the change in that token's count.
pub type Edit = [i64; 3];

pub struct Marking<'a> {
    places: &'a [Place],
    bits: Bits,
    head: usize,
    length: usize,
    pub entries: Vec<Entry>,
    pub extents: Vec<Extent>,
}

/// The tokens of one value in one place.
#[derive(Clone, Copy)]
pub struct Entry {
    pub place: usize,
    pub token: i64,
    pub count: i64,
    /// The place's list goes on at this bit after the entry.
    end: usize,
}

/// The part of a loaded marking that belongs to one place.
pub struct Extent {
    /// These positions of [`Marking::entries`] hold the place's entries, in the order of their tokens.
    pub entries: Range<usize>,
    pub total: i64,
    /// The place's list starts at this bit.
    start: usize,
    scheme: Scheme,
    /// This is true if the place is dense and holds no token twice.
    is_set: bool,
}

/// The encoding of one place.
#[derive(Clone, Copy)]
struct Scheme {
    form: Form,
    /// The place's field in the head starts at this bit.
    field: usize,
    field_bits: usize,
    token_bits: usize,
    /// This is true if the place can hold more than one token.
    is_counted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The head has a bit for each value. If the place is counted, its list has the copies beyond the first of each
    /// value.
    Dense,
    /// All tokens are in the place's list.
    Sparse,
    /// The head has the one token that the place always holds.
    Single,
    /// The place never changes, so nothing is written.
    Constant,
}

impl Scheme {
    fn of(place: &Place, field: usize) -> Self {
        let values = place.ty.count();
        let capacity = place.capacity.as_ref();
        let token_bits = (i64::BITS - (values - 1).leading_zeros()) as usize;
        let (form, field_bits) = if place.is_constant {
            (Form::Constant, 0)
        } else if capacity.is_some_and(|capacity| capacity.ranges() == [(1, 1)]) {
            (Form::Single, token_bits)
        } else if values <= MAX_DENSE.min(1 + place.room().min(MAX_DENSE) * (token_bits as i64 + 1)) {
            (Form::Dense, values as usize)
        } else {
            (Form::Sparse, 0)
        };
        Self { form, field, field_bits, token_bits, is_counted: capacity.is_none_or(|capacity| capacity.high() > 1) }
    }

    fn has_list(self) -> bool {
        match self.form {
            Form::Sparse => true,
            Form::Dense => self.is_counted,
            Form::Single | Form::Constant => false,
        }
    }

    /// Reads the count of a list entry, which follows the 1 and the token.
    #[inline(always)]
    fn read_count(self, bits: &Bits, at: &mut usize) -> i64 {
        if self.is_counted { bits.take_count(at) as i64 } else { 1 }
    }

    /// Writes all that changes when the count of a token goes from `old` to `count`.
    #[inline(always)]
    fn write(self, bits: &mut Writer, token: i64, old: i64, mut count: i64) {
        match self.form {
            Form::Single => return bits.flip(self.field, token as u64),
            Form::Dense => {
                bits.flip(self.field, u64::from((old > 0) != (count > 0)) << token);
                count -= 1;
            }
            Form::Sparse | Form::Constant => {}
        }
        let head = (token as u64) << 1 | 1;
        let width = 1 + self.token_bits;
        if count > 1 {
            bits.put(head, width);
            return bits.put_count(count as u64);
        }
        // Whether a token comes or goes is a branch that cannot be predicted.
        let one = (head | u64::from(self.is_counted) << width, width + usize::from(self.is_counted));
        let (code, width) = select_unpredictable(count == 1, one, (0, 0));
        bits.put(code, width);
    }
}

impl<'a> Marking<'a> {
    /// Lays out the markings of these places. A marking must be loaded before anything is read.
    pub fn new(places: &'a [Place]) -> Self {
        let mut head = 0;
        let extents = Vec::from_iter(places.iter().map(|place| {
            let scheme = Scheme::of(place, head);
            head += scheme.field_bits;
            Extent { entries: 0..0, total: 0, start: 0, scheme, is_set: false }
        }));
        Self { places, bits: Bits::default(), head, length: 0, entries: Vec::new(), extents }
    }

    pub fn initial(&self) -> Vec<u8> {
        let room = self.places.iter().map(|place| (1 + place.initial.len()) * MAX_BITS_OF_ENTRY).sum();
        let mut scratch = Scratch::default();
        let mut bits = scratch.writer(self.head, room);
        bits.copy(&Bits::default(), 0..self.head);
        for (place, Extent { scheme, .. }) in self.places.iter().zip(&self.extents).filter(|(it, _)| !it.is_constant) {
            place.initial.iter().for_each(|&(token, count)| scheme.write(&mut bits, token, 0, count));
            bits.put(0, scheme.has_list().into());
        }
        bits.finish().into()
    }

    pub fn load(&mut self, key: &[u8]) {
        self.bits.load(key);
        self.entries.clear();
        let bits = &self.bits;
        let entries = &mut self.entries;
        let mut at = self.head;
        for (place, extent) in self.extents.iter_mut().enumerate() {
            let scheme = extent.scheme;
            let first = entries.len();
            let mut total = 0;
            let mut add = |token, count, end| {
                total += count;
                entries.push(Entry { place, token, count, end });
            };
            extent.start = at;
            let mut field = bits.take(&mut { scheme.field }, scheme.field_bits);
            match scheme.form {
                Form::Dense => {
                    let has_surplus = scheme.is_counted && bits.get(at);
                    while field != 0 {
                        let token = u64::from(field.trailing_zeros());
                        let mut count = 1;
                        if has_surplus && bits.take(&mut { at }, 1 + scheme.token_bits) == token << 1 | 1 {
                            at += 1 + scheme.token_bits;
                            count += scheme.read_count(bits, &mut at);
                        }
                        add(token as i64, count, at);
                        field &= field - 1;
                    }
                }
                Form::Sparse => {
                    while bits.get(at) {
                        let token = bits.take(&mut at, 1 + scheme.token_bits) >> 1;
                        add(token as i64, scheme.read_count(bits, &mut at), at);
                    }
                }
                Form::Single => add(field as i64, 1, at),
                Form::Constant => self.places[place].initial.iter().for_each(|&(token, count)| add(token, count, at)),
            }
            at += usize::from(scheme.has_list());
            extent.entries = first..entries.len();
            extent.total = total;
            extent.is_set = scheme.form == Form::Dense && total == extent.entries.len() as i64;
        }
        self.length = at;
    }

    pub fn tokens(&self, place: usize) -> &[Entry] {
        &self.entries[self.extents[place].entries.clone()]
    }

    /// Returns the string of the marking after the edits, or else the place that would overflow or that is constant.
    ///
    /// The edits must be sorted, and each must change the count of a different token. None may take more than is there,
    /// and together they must respect the capacities.
    #[inline(always)]
    pub fn edited<'b>(&self, edits: &[Edit], scratch: &'b mut Scratch) -> Result<&'b [u8], usize> {
        let mut bits = scratch.writer(self.head, self.length + edits.len() * MAX_BITS_OF_ENTRY);
        let mut copied = 0;
        let mut refused = None;
        for &[place, token, change] in edits {
            let extent @ Extent { scheme, .. } = &self.extents[place as usize];
            if extent.is_set && i64::from(self.bits.get(scheme.field + token as usize)) + change <= 1 {
                bits.flip_one(scheme.field + token as usize);
                continue;
            }
            let entries = self.tokens(place as usize);
            let rank = entries.iter().filter(|entry| entry.token < token).count();
            let start = entries.get(rank.wrapping_sub(1)).map_or(extent.start, |entry| entry.end);
            let (old, end) =
                entries.get(rank).filter(|it| it.token == token).map_or((0, start), |it| (it.count, it.end));
            if old + change > MAX_COUNT || scheme.form == Form::Constant {
                refused = Some(place as usize);
                break;
            }
            bits.copy(&self.bits, copied..start);
            scheme.write(&mut bits, token, old, old + change);
            copied = end;
        }
        bits.copy(&self.bits, copied..self.length);
        let key = bits.finish();
        refused.map_or(Ok(key), Err)
    }
}
