//! Makes zones finitely many, by `Extra+LU` of Behrmann, Bouyer, Larsen and Pelánek.

use super::Zone;
use crate::constraint::{Bound, Clock, UNBOUNDED, at_most, less_than, sum};

/// The largest constants that a clock can still be compared with before it is next set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ceiling {
    pub clock: Clock,
    /// In `clock > c`.
    pub lower: i32,
    /// In `clock < c`.
    pub upper: i32,
    /// A difference with it is tested, so it matters however large it gets.
    pub is_pinned: bool,
}

/// What extrapolation does to one row.
#[derive(Debug, Clone, Copy)]
pub struct Fate {
    lower: i32,
    upper: i32,
    /// Bounds from above are kept up to this, if any is higher.
    highest: Option<Bound>,
    /// The only bound from below that is left, if the row is beyond its ceiling.
    floor: Option<Bound>,
}

impl Ceiling {
    /// No such comparison can follow.
    pub const NONE: i32 = -1;

    pub fn none(clock: Clock) -> Self {
        Self { clock, lower: Self::NONE, upper: Self::NONE, is_pinned: false }
    }

    pub fn raise(&mut self, other: Self) {
        (self.lower, self.upper) = (self.lower.max(other.lower), self.upper.max(other.upper));
        self.is_pinned |= other.is_pinned;
        if self.is_pinned {
            self.level();
        }
    }

    /// So that extrapolation adds only points that can do just the same as one that is there.
    pub fn level(&mut self) {
        (self.lower, self.upper) = (self.highest(), self.highest());
    }

    pub fn highest(self) -> i32 {
        self.lower.max(self.upper)
    }
}

impl Zone {
    /// Adds points that can do no more than some point that it has. It returns how many bounds it has worked out anew, which
    /// can be the cube of the clocks.
    pub fn extrapolate(&mut self, ceilings: &[Ceiling], fates: &mut Vec<Fate>) -> usize {
        let size = self.size;
        self.foresee(ceilings, fates);
        // Only a row that has lost a bound has to be closed again, and no path leads through one with a new floor.
        let loosened = || fates.iter().enumerate().filter_map(|(i, fate)| Some((i, fate.highest?)));
        for (i, highest) in loosened() {
            self.bounds[i * size..][..size]
                .iter_mut()
                .filter(|bound| **bound > highest)
                .for_each(|bound| *bound = UNBOUNDED);
            self.bounds[i * size + i] = at_most(0);
        }
        for k in (0..size).filter(|k| fates[*k].floor.is_none()) {
            loosened().for_each(|(i, _)| self.relax(i, self.bounds[i * size + k], k));
        }
        for (j, floor) in fates.iter().enumerate().filter_map(|(j, fate)| Some((j, fate.floor?))) {
            (0..size).filter(|i| *i != j).for_each(|i| self.bounds[i * size + j] = sum(self.bounds[i * size], floor));
        }
        loosened().count() * size * size
    }

    fn foresee(&self, ceilings: &[Ceiling], fates: &mut Vec<Fate>) {
        fates.clear();
        fates.resize(self.size, Fate { lower: Ceiling::NONE, upper: Ceiling::NONE, highest: None, floor: None });
        let mut ceilings = ceilings.iter();
        for (seat, ceiling) in
            self.seats.iter().filter_map(|seat| Some((seat, ceilings.find(|it| it.clock == seat.clock)?)))
        {
            // A clock that is behind its row must not seem to be below 0 either.
            let fate = &mut fates[seat.row];
            let upper = if seat.offset < 0 { ceiling.upper.max(0) } else { ceiling.upper };
            fate.lower = fate.lower.max(ceiling.lower - seat.offset);
            fate.upper = fate.upper.max(upper - seat.offset);
        }
        for ((i, row), fate) in self.bounds.chunks_exact(self.size).enumerate().zip(fates).skip(1) {
            let highest = if self.bounds[i] < at_most(-fate.lower) { -UNBOUNDED } else { at_most(fate.lower) };
            let loses = |(j, bound): (usize, &Bound)| j != i && *bound > highest && *bound != UNBOUNDED;
            fate.highest = row.iter().enumerate().any(loses).then_some(highest);
            fate.floor = (self.bounds[i] < at_most(-fate.upper)).then(|| less_than(-fate.upper).min(at_most(0)));
        }
    }
}
