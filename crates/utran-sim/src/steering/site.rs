//! A place in a model at which draws are made, and the values that they can have.

use super::Dice;

/// A time that has no bound is tried up to this many times its mean, beyond its least.
const FAR: f64 = 4.0;
/// The most that a process can draw to go first in a tie, or to go last.
const MAX_PRECEDENCE: f64 = 4.0;

/// What the draws of a site are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The time that some work takes. Mostly, the longer the worse.
    Work,
    /// The time up to the first event of a train.
    Offset,
    /// A time until more work comes. Mostly, the shorter the worse.
    Gap,
    /// The number of an alternative.
    Choice,
    /// The rank of a process in a tie.
    Precedence,
    /// An exponential wait, as a multiple of its mean.
    Pace,
}

/// A place at which draws are made.
#[derive(Debug, Clone)]
pub struct Site {
    pub kind: Kind,
    /// A draw lies in one of these windows, which are in order and include their ends.
    windows: Vec<[f64; 2]>,
    /// The train whose events or work the draws belong to.
    pub train: Option<usize>,
    /// An ordinary value.
    pub usual: f64,
    /// The value that mostly does the most harm.
    pub harsh: f64,
    /// The value that mostly does the least.
    pub mild: f64,
    /// Values between those two are tried in these steps.
    step: f64,
    /// These alternatives are tried more often than the others.
    favourites: Vec<f64>,
}

impl Site {
    /// Makes the site of a time. The last of its windows, of which it has at least one, may have no end.
    pub fn time(kind: Kind, windows: Vec<[f64; 2]>, mean: f64, tick: f64) -> Self {
        let mut site = Self { step: tick, ..Self::of(kind, windows, 0.0) };
        let [low, high] = [site.low(), site.high()];
        let on_ticks = |time: f64| site.nearest((time / tick).round() * tick);
        let usual = on_ticks(mean);
        let longest = if high.is_finite() { high } else { on_ticks(low + FAR * (mean - low)) };
        // A stream with no gaps at all would stop time.
        let shortest = if low == 0.0 && high.is_infinite() && kind == Kind::Gap { on_ticks(mean / FAR) } else { low };
        site.usual = usual;
        [site.harsh, site.mild] = if kind == Kind::Work { [longest, shortest] } else { [shortest, longest] };
        site
    }

    pub fn choice(favourites: Vec<f64>) -> Self {
        Self { favourites, ..Self::of(Kind::Choice, Vec::new(), 0.0) }
    }

    pub(super) fn precedence() -> Self {
        Self::of(Kind::Precedence, Vec::new(), 0.0)
    }

    pub(super) fn pace() -> Self {
        Self { mild: FAR, step: 0.125, ..Self::of(Kind::Pace, vec![[0.0, f64::INFINITY]], 1.0) }
    }

    fn of(kind: Kind, windows: Vec<[f64; 2]>, usual: f64) -> Self {
        Self { kind, windows, train: None, usual, harsh: usual, mild: usual, step: 1.0, favourites: Vec::new() }
    }

    pub fn low(&self) -> f64 {
        self.windows.first().map_or(0.0, |[low, _]| *low)
    }

    pub fn high(&self) -> f64 {
        self.windows.last().map_or(f64::INFINITY, |[_, high]| *high)
    }

    pub fn is_time(&self) -> bool {
        match self.kind {
            Kind::Work | Kind::Offset | Kind::Gap => true,
            Kind::Choice | Kind::Precedence | Kind::Pace => false,
        }
    }

    /// Says whether there is only one value to draw.
    pub fn is_fixed(&self) -> bool {
        self.low() == self.high()
    }

    /// Returns the time in the windows that is nearest to this one.
    pub fn nearest(&self, time: f64) -> f64 {
        let clamped = self.windows.iter().map(|&[low, high]| time.clamp(low, high));
        clamped.min_by(|a, b| (a - time).abs().total_cmp(&(b - time).abs())).unwrap_or(time)
    }

    /// Returns the legal value that is nearest to this one, where a choice has `count` alternatives.
    pub fn legal(&self, value: f64, count: usize) -> f64 {
        match self.kind {
            Kind::Work | Kind::Offset | Kind::Gap | Kind::Pace => self.nearest(value),
            Kind::Choice => value.floor().clamp(0.0, count.saturating_sub(1) as f64),
            Kind::Precedence => value,
        }
    }

    /// Draws a value to try. The ends of a range come up far more often than chance would have them.
    pub fn any(&self, dice: &mut Dice, count: usize) -> f64 {
        match self.kind {
            Kind::Work | Kind::Offset | Kind::Gap | Kind::Pace => {
                let between = self.harsh + (self.mild - self.harsh) * dice.share();
                let between = (between / self.step).round() * self.step;
                dice.one_of([self.harsh, self.mild, self.low(), self.harsh.max(self.mild), between, between])
            }
            Kind::Choice => {
                let among = dice.one_of([2, 3, count, count]).min(count);
                let favourite = dice.among(&self.favourites).filter(|_| dice.chance(0.5));
                favourite.unwrap_or_else(|| dice.below(among) as f64)
            }
            Kind::Precedence => (MAX_PRECEDENCE * (2.0 * dice.share() - 1.0)).round() + 0.0,
        }
    }
}
