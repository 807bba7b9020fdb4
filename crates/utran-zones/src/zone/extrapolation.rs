//! LU extrapolation, which makes the zones finitely many. It is `Extra+LU` of Behrmann, Bouyer, Larsen and Pelánek,
//! "Lower and upper bounds in zone-based abstractions of timed automata" (2006).

use super::Zone;
use crate::constraint::{Bound, Clock, UNBOUNDED, at_most, less_than, sum};

/// The LU bounds of a clock: the largest constants that it can still be compared with before it is next set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LuBounds {
    pub clock: Clock,
    /// The largest `c` in a lower bound such as `clock > c`.
    pub lower: i32,
    /// The largest `c` in an upper bound such as `clock < c`.
    pub upper: i32,
    /// Whether the clock is in a diagonal constraint, and so stays in the zone however large it gets.
    pub is_pinned: bool,
}

/// What extrapolation does to one row.
#[derive(Debug, Clone, Copy)]
pub struct RowPlan {
    lower: i32,
    upper: i32,
    /// Bounds from above are kept up to this, if any is higher.
    highest: Option<Bound>,
    /// The only bound from below that is left, if the row is beyond its upper constant.
    floor: Option<Bound>,
}

impl LuBounds {
    /// This constant means that no such comparison can follow.
    pub const NONE: i32 = -1;

    pub fn none(clock: Clock) -> Self {
        Self { clock, lower: Self::NONE, upper: Self::NONE, is_pinned: false }
    }

    pub fn raise(&mut self, other: Self) {
        self.lower = self.lower.max(other.lower);
        self.upper = self.upper.max(other.upper);
        self.is_pinned |= other.is_pinned;
        if self.is_pinned {
            self.equalise();
        }
    }

    /// Raises both bounds to the greater, as in extrapolation by maximal constants. Then each point that is added can
    /// do just the same as one that is there.
    pub fn equalise(&mut self) {
        self.lower = self.highest();
        self.upper = self.lower;
    }

    pub fn highest(self) -> i32 {
        self.lower.max(self.upper)
    }
}

impl Zone {
    /// Adds points that are simulated by some point of the zone. Returns how many bounds it has worked out anew, which
    /// can be the cube of the number of clocks.
    pub fn extrapolate(&mut self, lu_bounds: &[LuBounds], plans: &mut Vec<RowPlan>) -> usize {
        let size = self.size;
        self.plan_extrapolation(lu_bounds, plans);
        // Only a row that has lost a bound has to be closed again, and no path leads through one with a new floor.
        let loosened = || plans.iter().enumerate().filter_map(|(i, plan)| Some((i, plan.highest?)));
        for (i, highest) in loosened() {
            self.bounds[i * size..][..size]
                .iter_mut()
                .filter(|bound| **bound > highest)
                .for_each(|bound| *bound = UNBOUNDED);
            self.bounds[i * size + i] = at_most(0);
        }
        for k in (0..size).filter(|k| plans[*k].floor.is_none()) {
            loosened().for_each(|(i, _)| self.relax(i, self.bounds[i * size + k], k));
        }
        for (j, floor) in plans.iter().enumerate().filter_map(|(j, plan)| Some((j, plan.floor?))) {
            (0..size).filter(|i| *i != j).for_each(|i| self.bounds[i * size + j] = sum(self.bounds[i * size], floor));
        }
        loosened().count() * size * size
    }

    fn plan_extrapolation(&self, lu_bounds: &[LuBounds], plans: &mut Vec<RowPlan>) {
        plans.clear();
        plans.resize(self.size, RowPlan { lower: LuBounds::NONE, upper: LuBounds::NONE, highest: None, floor: None });
        let mut lu_bounds = lu_bounds.iter();
        for (placement, lu) in self
            .placements
            .iter()
            .filter_map(|placement| Some((placement, lu_bounds.find(|it| it.clock == placement.clock)?)))
        {
            // A clock that is behind its row must not seem to be below 0 either.
            let plan = &mut plans[placement.row];
            let upper = if placement.offset < 0 { lu.upper.max(0) } else { lu.upper };
            plan.lower = plan.lower.max(lu.lower - placement.offset);
            plan.upper = plan.upper.max(upper - placement.offset);
        }
        for ((i, row), plan) in self.bounds.chunks_exact(self.size).enumerate().zip(plans).skip(1) {
            let highest = if self.bounds[i] < at_most(-plan.lower) { -UNBOUNDED } else { at_most(plan.lower) };
            let loses = |(j, bound): (usize, &Bound)| j != i && *bound > highest && *bound != UNBOUNDED;
            plan.highest = row.iter().enumerate().any(loses).then_some(highest);
            plan.floor = (self.bounds[i] < at_most(-plan.upper)).then(|| less_than(-plan.upper).min(at_most(0)));
        }
    }
}
