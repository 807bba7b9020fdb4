//! How a search treats durations with gaps, which are measured times and some histograms.
//!
//! A proof over-approximates by filling the gaps, so what it rules out cannot happen. A counterexample
//! under-approximates by keeping out of them, so what it finds can happen.

use utran_graph::{Bin, Duration, Number, Time, as_f64};

use crate::purpose::Purpose;

/// A proof keeps this many digits of the longest of some measured times.
const DIGITS_IN_PROOFS: i32 = 4;
/// A counterexample takes a duration from at most this many windows, since each multiplies the states.
const MAX_WINDOWS: usize = 8;

/// Returns whether some time between the shortest and the longest can never be drawn.
pub fn has_gaps(duration: &Duration) -> bool {
    match duration {
        Duration::Uniform { .. } | Duration::Exponential { .. } | Duration::Triangular { .. } => false,
        Duration::Histogram(bins) => {
            let is_whole = |bin: &Bin| bin.low == duration.shortest() && Some(bin.high) == duration.longest();
            !matches!(&merged(bins)[..], [only] if is_whole(only))
        }
        Duration::Measured { .. } => true,
    }
}

/// Returns the duration that stands for this one in a network with that purpose.
pub fn suited(duration: &Duration, purpose: Purpose) -> Duration {
    match (duration, duration.longest()) {
        _ if purpose.is_simulated() => duration.clone(),
        (Duration::Histogram(bins), _) if purpose == Purpose::Counterexample => {
            Duration::Histogram(spread(&merged(bins)).cloned().collect())
        }
        (Duration::Measured { values, shift, step }, _) if purpose == Purpose::Counterexample => {
            let times = spread(values.cumulative_in_parts())
                .map(|(value, _)| shift + step * i128::from(*value) / values.parts());
            Duration::Histogram(times.map(|time| Bin { weight: 1, low: time, high: time }).collect())
        }
        // The ends are rounded outwards, to keep the step of time coarse.
        (Duration::Measured { .. }, Some(high)) => {
            let step = Number::from(10).pow(libm::log10(as_f64(high)).floor() as i32 + 1 - DIGITS_IN_PROOFS);
            Duration::Uniform { low: (duration.shortest() / step).floor() * step, high: (high / step).ceil() * step }
        }
        (
            Duration::Uniform { .. }
            | Duration::Exponential { .. }
            | Duration::Triangular { .. }
            | Duration::Histogram(_)
            | Duration::Measured { .. },
            _,
        ) => duration.clone(),
    }
}

/// Returns windows in which each time can be drawn, with the shortest and the longest among them. The last has no end
/// if the duration has no bound.
pub fn windows(duration: &Duration) -> Vec<(Time, Option<Time>)> {
    match suited(duration, Purpose::Counterexample) {
        Duration::Histogram(bins) => bins.iter().map(|bin| (bin.low, Some(bin.high))).collect(),
        whole @ (Duration::Uniform { .. }
        | Duration::Exponential { .. }
        | Duration::Triangular { .. }
        | Duration::Measured { .. }) => vec![(whole.shortest(), whole.longest())],
    }
}

/// Returns the bins that can be drawn, in order, with bins that touch merged into one.
fn merged(bins: &[Bin]) -> Vec<Bin> {
    let mut merged = Vec::from_iter(bins.iter().filter(|bin| bin.weight > 0).cloned());
    merged.sort_by_key(|bin| bin.low);
    merged.dedup_by(|next, kept| {
        let touches = next.low <= kept.high;
        kept.high = if touches { kept.high.max(next.high) } else { kept.high };
        touches
    });
    merged
}

/// Returns all of a short list, or else its first, its last, and some that lie evenly between them.
fn spread<T>(all: &[T]) -> impl Iterator<Item = &T> {
    let count = all.len().min(MAX_WINDOWS);
    (0..count).map(move |nth| &all[nth * (all.len() - 1) / (count - 1).max(1)])
}
