//! Exact time in floating point.

use utran_automata::Operator;

/// The instants of a run are multiples of one power of two, as small as the horizon allows. Sums and differences of
/// such instants are exact, so a deadline that is just met is never missed by rounding.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grid {
    /// The power of two above the horizon. Doubles from there to its double are one step apart.
    span: f64,
    /// Whether a run may go on beyond the span. Each double is then an instant, and sums are rounded.
    is_open: bool,
}

/// The instants from `earliest` to `latest`, both included. It is empty if `earliest` is the later one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Window {
    pub earliest: f64,
    pub latest: f64,
}

impl Grid {
    /// Whole numbers are on the grid of any horizon below this.
    pub const MAX_HORIZON: f64 = (1_u64 << 52) as f64;

    /// Returns the grid for runs up to a horizon, which is at least 0 and below [`Self::MAX_HORIZON`].
    pub fn new(horizon: f64) -> Self {
        Self { span: ((horizon as u64).min(1 << 62) + 1).next_power_of_two() as f64, is_open: false }
    }

    /// Returns a grid for runs that no time bounds. They are exact up to this time, at least.
    pub fn open(exact_until: f64) -> Self {
        Self { span: libm::exp2(libm::ceil(libm::log2(exact_until))), is_open: true }
    }

    pub fn span(self) -> f64 {
        self.span
    }

    pub fn is_open(self) -> bool {
        self.is_open
    }

    /// Returns the time from one instant to the next.
    #[inline]
    pub fn step(self) -> f64 {
        self.span * f64::EPSILON
    }

    /// Rounds a time to the nearest instant.
    #[inline]
    pub fn snap(self, time: f64) -> f64 {
        (time + self.span) - self.span
    }

    /// Returns the part of `window` in which `clock op limit` holds, for a clock that read 0 at `origin`.
    #[inline]
    pub fn narrow(self, window: Window, origin: f64, op: Operator, limit: f64) -> Window {
        let reached = origin + self.snap(limit);
        let step = self.step();
        let (earliest, latest) = match op {
            Operator::Less => (window.earliest, reached - step),
            Operator::AtMost => (window.earliest, reached),
            Operator::AtLeast => (reached, window.latest),
            Operator::Greater => (reached + step, window.latest),
            _ => (reached, reached),
        };
        Window { earliest: window.earliest.max(earliest), latest: window.latest.min(latest) }
    }
}

impl Window {
    pub const NEVER: Self = Self { earliest: f64::INFINITY, latest: f64::NEG_INFINITY };

    pub fn starting(now: f64) -> Self {
        Self { earliest: now, latest: f64::INFINITY }
    }
}
