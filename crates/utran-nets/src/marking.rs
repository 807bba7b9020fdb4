//! Markings as strings of bits, with one code for each. A successor is its parent's string with a few bits replaced.

use std::ops::Range;

use crate::bag::MAX_COUNT;
use crate::bits::{Reader, Writer};
use crate::fault::Problem;
use crate::net::Place;

/// Of the types for which a place may have a bit for each value.
const MAX_DENSE: i64 = 48;

pub struct Marking<'a> {
    places: &'a [Place],
    schemes: Vec<Scheme>,
    bits: Reader,
    length: usize,
    pub entries: Vec<Entry>,
    pub extents: Vec<Extent>,
}

/// The tokens of one value in one place.
#[derive(Clone, Copy)]
pub struct Entry {
    pub token: i64,
    pub count: i64,
    /// Of its bits.
    end: usize,
}

#[derive(Clone, Default)]
pub struct Extent {
    /// In the order of their tokens.
    pub entries: Range<usize>,
    pub total: i64,
    /// Of its bits.
    start: usize,
}

#[derive(Clone, Copy)]
pub struct Edit {
    pub place: usize,
    pub token: i64,
    pub change: i64,
}

/// How the tokens of a place are written.
#[derive(Clone, Copy)]
struct Scheme {
    form: Form,
    /// Of a token.
    width: usize,
    /// Whether a count follows each token.
    is_counted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// For each of so many values, whether it is there.
    Dense(i64),
    /// A 1 before each token, and then a 0.
    Sparse,
    /// The one token that it always has.
    Single,
    /// Nothing.
    Constant,
}

impl Scheme {
    fn of(place: &Place) -> Self {
        let (values, capacity) = (place.ty.count(), place.capacity.as_ref());
        let width = i64::BITS - (values - 1).leading_zeros();
        let form = if place.is_constant {
            Form::Constant
        } else if capacity.is_some_and(|capacity| capacity.ranges() == [(1, 1)]) {
            Form::Single
        } else if values <= MAX_DENSE.min(1 + place.room().min(MAX_DENSE) * i64::from(width + 1)) {
            Form::Dense(values)
        } else {
            Form::Sparse
        };
        Self { form, width: width as usize, is_counted: capacity.is_none_or(|capacity| capacity.high() > 1) }
    }

    #[inline]
    fn write(self, bits: &mut Writer, token: i64, count: i64) {
        match self.form {
            Form::Dense(_) => bits.put((count > 0).into(), 1),
            Form::Sparse if count > 0 => bits.put((token as u64) << 1 | 1, self.width + 1),
            Form::Single if count > 0 => bits.put(token as u64, self.width),
            _ => {}
        }
        if self.is_counted && count > 0 {
            bits.put_count(count as u64);
        }
    }
}

impl<'a> Marking<'a> {
    /// It has to be loaded before it is read.
    pub fn new(places: &'a [Place]) -> Self {
        let (schemes, extents) = (places.iter().map(Scheme::of).collect(), vec![Extent::default(); places.len()]);
        Self { places, schemes, bits: Reader::default(), length: 0, entries: Vec::new(), extents }
    }

    pub fn initial(&self) -> Vec<u8> {
        let mut bits = Writer::default();
        for (Place { initial, .. }, scheme) in self.places.iter().zip(&self.schemes) {
            let count = |value| initial.iter().find(|(token, _)| *token == value).map_or(0, |(_, count)| *count);
            match scheme.form {
                Form::Constant => {}
                Form::Dense(values) => (0..values).for_each(|value| scheme.write(&mut bits, value, count(value))),
                _ => initial.iter().for_each(|&(token, count)| scheme.write(&mut bits, token, count)),
            }
            bits.put(0, (scheme.form == Form::Sparse).into());
        }
        bits.bytes().into()
    }

    pub fn load(&mut self, key: &[u8]) {
        let Self { places, schemes, bits, entries, extents, .. } = self;
        bits.load(key);
        entries.clear();
        let at = &mut 0;
        for ((scheme, extent), place) in schemes.iter().zip(extents).zip(*places) {
            let (first, start, mut total) = (entries.len(), *at, 0);
            let mut found = |token: i64, at: &mut usize| {
                let count = if scheme.is_counted { bits.take_count(at) as i64 } else { 1 };
                total += count;
                entries.push(Entry { token, count, end: *at });
            };
            match scheme.form {
                Form::Dense(values) => {
                    let mut value = 0;
                    loop {
                        let absent = i64::from(bits.window(*at).trailing_zeros()).min(values - value);
                        (*at, value) = (*at + absent as usize, value + absent);
                        if value == values {
                            break;
                        }
                        *at += 1;
                        found(value, at);
                        value += 1;
                    }
                }
                Form::Sparse => {
                    while bits.take(at, 1) == 1 {
                        found(bits.take(at, scheme.width) as i64, at);
                    }
                }
                Form::Single => found(bits.take(at, scheme.width) as i64, at),
                Form::Constant => {
                    entries.extend(place.initial.iter().map(|&(token, count)| Entry { token, count, end: start }));
                    total = place.initial.iter().map(|(_, count)| count).sum();
                }
            }
            *extent = Extent { entries: first..entries.len(), total, start };
        }
        self.length = *at;
    }

    pub fn tokens(&self, place: usize) -> &[Entry] {
        &self.entries[self.extents[place].entries.clone()]
    }

    /// The edits are in order, each is for another token and changes something, and none takes more than is there.
    /// An error has its place, and the number that was refused.
    #[inline]
    pub fn edited(&self, edits: &[Edit], bits: &mut Writer) -> Result<(), (usize, Problem, i64)> {
        bits.clear();
        let mut copied = 0;
        for edits in edits.chunk_by(|a, b| a.place == b.place) {
            let number = edits[0].place;
            let (place, scheme, extent) = (&self.places[number], self.schemes[number], &self.extents[number]);
            let total = extent.total + edits.iter().map(|edit| edit.change).sum::<i64>();
            if let Some(capacity) = place.capacity.as_ref().filter(|capacity| !capacity.contains(total)) {
                return Err((number, Problem::Capacity(place.name.clone(), capacity.clone()), total));
            } else if place.is_constant {
                return Err((number, Problem::Constant(place.name.clone()), 0));
            }
            let absent = usize::from(matches!(scheme.form, Form::Dense(_)));
            let (mut later, mut position, mut value) = (self.tokens(number), extent.start, 0);
            for &Edit { token, change, .. } in edits {
                while let [entry, rest @ ..] = later
                    && entry.token < token
                {
                    (later, position, value) = (rest, entry.end, entry.token + 1);
                }
                let start = position + absent * (token - value) as usize;
                let (count, end) = match later.first() {
                    Some(entry) if entry.token == token => (entry.count + change, entry.end),
                    _ => (change, start + absent),
                };
                if count > MAX_COUNT {
                    return Err((number, Problem::Limit("tokens of one value"), count));
                }
                bits.copy(&self.bits, copied..start);
                scheme.write(bits, token, count);
                copied = end;
            }
        }
        bits.copy(&self.bits, copied..self.length);
        Ok(())
    }
}
