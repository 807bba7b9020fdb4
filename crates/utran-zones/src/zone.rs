//! Convex sets of clock values, as difference bound matrices in canonical form.

mod difference;
mod extrapolation;

pub use self::difference::{is_satisfiable, subtract};
pub use self::extrapolation::{Ceiling, Fate};
use crate::constraint::{Bound, Clock, Constraint, UNBOUNDED, ZERO, at_most, sum, value_of};

/// A clock that it does not list is beyond every constant that matters, and stands for infinity.
#[derive(Debug, Clone, Default)]
pub struct Zone {
    /// In the order of their clocks, without [`ZERO`], which has the row 0.
    seats: Vec<Seat>,
    /// By clock, its position in `seats`. It is never cleared, so that seat may be another's.
    positions: Vec<u16>,
    size: usize,
    /// By rows: each bounds its value less that of each of the others.
    bounds: Vec<Bound>,
}

/// A clock reads the value of a row and an offset. Clocks that keep a fixed distance can share a row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Seat {
    pub clock: Clock,
    pub row: usize,
    pub offset: i32,
}

impl Zone {
    /// Any values of these clocks.
    pub fn unbounded(clocks: impl Iterator<Item = Clock>) -> Self {
        let mut clocks = Vec::from_iter(clocks.filter(|clock| *clock != ZERO));
        clocks.sort_unstable();
        clocks.dedup();
        let size = clocks.len() + 1;
        let bounds =
            (0..size * size).map(|cell| if cell < size || cell % (size + 1) == 0 { at_most(0) } else { UNBOUNDED });
        let mut zone = Self::default();
        zone.load((1..).zip(clocks).map(|(row, clock)| Seat { clock, row, offset: 0 }), &Vec::from_iter(bounds));
        zone
    }

    /// From what [`Self::seats`] and [`Self::bounds`] gave.
    pub fn load(&mut self, seats: impl Iterator<Item = Seat>, bounds: &[Bound]) {
        self.seats.clear();
        self.seats.extend(seats);
        self.index_seats();
        self.bounds.clear();
        self.bounds.extend(bounds);
        self.bounds.extend(bounds.is_empty().then_some(at_most(0)));
        self.size = self.bounds.len().isqrt();
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.seats.clone_from(&other.seats);
        self.index_seats();
        self.bounds.clone_from(&other.bounds);
        self.size = other.size;
    }

    pub fn seats(&self) -> &[Seat] {
        &self.seats
    }

    /// None if it has no clocks.
    pub fn bounds(&self) -> &[Bound] {
        if self.size == 1 { &[] } else { &self.bounds }
    }

    /// On `plus - minus`, if it lists both.
    pub fn bound(&self, plus: Clock, minus: Clock) -> Option<Bound> {
        Some(self.between(self.seat(plus)?, self.seat(minus)?))
    }

    /// Whether any of its points satisfies the constraint.
    pub fn allows(&self, Constraint { plus, minus, bound }: Constraint) -> bool {
        match (self.seat(plus), self.seat(minus)) {
            (Some(plus), Some(minus)) => sum(self.between(minus, plus), bound) >= at_most(0),
            (None, None) => bound >= at_most(0),
            (plus, _) => plus.is_some(),
        }
    }

    /// False if nothing is left, and then it is good for nothing.
    #[must_use]
    pub fn keep(&mut self, constraints: &[Constraint]) -> bool {
        constraints.iter().all(|&constraint| match (self.seat(constraint.plus), self.seat(constraint.minus)) {
            (Some(plus), Some(minus)) => {
                self.tighten(plus.row, minus.row, shifted(constraint.bound, minus.offset - plus.offset))
            }
            _ => self.allows(constraint),
        })
    }

    /// Becomes what is left of `source` once some clocks are set, and those that no longer matter are forgotten. Those
    /// that may do so share a row with the first of them, if their distance from it is fixed.
    pub fn follow(
        &mut self,
        source: &Self,
        resets: &[(Clock, i32)],
        ceilings: &[Ceiling],
        may_share: impl Fn(Clock) -> bool,
        origins: &mut Vec<Seat>,
    ) {
        let mut shared = None;
        self.seats.clear();
        origins.clear();
        origins.push(Seat::default());
        for ceiling @ &Ceiling { clock, .. } in ceilings {
            let reset = resets.iter().find(|(reset, _)| *reset == clock).map(|(_, value)| Seat {
                clock,
                row: 0,
                offset: *value,
            });
            let matters =
                |seat: &Seat| ceiling.is_pinned || source.between(origins[0], *seat) >= at_most(-ceiling.highest());
            let Some(origin) = reset.or_else(|| source.seat(clock)).filter(matters) else { continue };
            let row = (!ceiling.is_pinned && may_share(clock)).then(|| *shared.get_or_insert(origins.len()));
            match row.and_then(|row| Some((row, source.distance(origin, *origins.get(row)?)?))) {
                Some((row, offset)) => self.seats.push(Seat { clock, row, offset }),
                None => {
                    self.seats.push(Seat { clock, row: origins.len(), offset: 0 });
                    origins.push(origin);
                }
            }
        }
        self.index_seats();
        self.size = origins.len();
        self.bounds.clear();
        for plus in origins.iter() {
            self.bounds.extend(origins.iter().map(|minus| source.between(*plus, *minus)));
        }
    }

    /// If a clock is stopped, this may add points that no delay leads to. Such a clock shares no row.
    pub fn let_time_pass(&mut self, stopped: &[Clock]) {
        let Self { seats, size, bounds, .. } = self;
        let still =
            || seats.iter().filter(|seat| !stopped.is_empty() && stopped.contains(&seat.clock)).map(|seat| seat.row);
        for row in (1..*size).filter(|row| stopped.is_empty() || still().all(|still| still != *row)) {
            bounds[row * *size] = UNBOUNDED;
            still().take(stopped.len()).for_each(|column| bounds[row * *size + column] = UNBOUNDED);
        }
    }

    fn seat(&self, clock: Clock) -> Option<Seat> {
        match clock {
            ZERO => Some(Seat::default()),
            _ => self
                .seats
                .get(usize::from(*self.positions.get(clock as usize)?))
                .filter(|it| it.clock == clock)
                .copied(),
        }
    }

    fn index_seats(&mut self) {
        let needed = self.seats.last().map_or(0, |last| last.clock as usize + 1);
        self.positions.resize(needed.max(self.positions.len()), 0);
        (0..).zip(&self.seats).for_each(|(position, seat)| self.positions[seat.clock as usize] = position);
    }

    fn between(&self, plus: Seat, minus: Seat) -> Bound {
        shifted(self.bounds[plus.row * self.size + minus.row], plus.offset - minus.offset)
    }

    /// If it is the same in every point.
    fn distance(&self, plus: Seat, minus: Seat) -> Option<i32> {
        let most = self.between(plus, minus);
        (sum(most, self.between(minus, plus)) == at_most(0)).then(|| value_of(most))
    }

    fn tighten(&mut self, i: usize, j: usize, bound: Bound) -> bool {
        let size = self.size;
        if bound >= self.bounds[i * size + j] {
            return true;
        } else if sum(self.bounds[j * size + i], bound) < at_most(0) {
            return false;
        }
        for k in 0..size {
            let to_j = sum(self.bounds[k * size + i], bound);
            if to_j < self.bounds[k * size + j] {
                self.relax(k, to_j, j);
            }
        }
        true
    }

    /// Tightens a row by the paths through another, which is this far away.
    fn relax(&mut self, row: usize, distance: Bound, through: usize) {
        let size = self.size;
        if distance != UNBOUNDED
            && let Ok([row, through]) =
                self.bounds.get_disjoint_mut([row, through].map(|row| row * size..(row + 1) * size))
        {
            row.iter_mut().zip(through).for_each(|(bound, onward)| *bound = sum(distance, *onward).min(*bound));
        }
    }
}

fn shifted(bound: Bound, by: i32) -> Bound {
    if by == 0 || bound == UNBOUNDED {
        bound
    } else {
        (i64::from(bound) + 2 * i64::from(by)).clamp((-UNBOUNDED).into(), UNBOUNDED.into()) as Bound
    }
}
