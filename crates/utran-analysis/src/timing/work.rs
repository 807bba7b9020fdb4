//! What a part of a job asks for when nobody is in its way.

use std::ops::{Add, Mul};

use super::ticks::{Count, ONCE, Ticks};

/// Upper bounds over all paths through a part of a job. Each field is the greatest on its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Work {
    pub cpu: Ticks,
    /// The time in delays, and in waits for a device with its queue.
    pub off_cpu: Ticks,
    /// The time on a CPU and off it together.
    pub length: Ticks,
    /// How often a CPU is asked for.
    pub operations: Count,
    /// How often the job leaves the line for a CPU of its own accord.
    pub suspensions: Count,
}

impl Work {
    pub fn on_cpu(time: Ticks) -> Self {
        Self { cpu: time, length: time, operations: ONCE, ..Self::default() }
    }

    pub fn suspension(time: Ticks) -> Self {
        Self { off_cpu: time, length: time, suspensions: ONCE, ..Self::default() }
    }

    pub fn suspends(self) -> bool {
        self.suspensions.0 > 0
    }

    /// Returns the work that covers either of the two.
    pub fn or(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.max(other.cpu),
            off_cpu: self.off_cpu.max(other.off_cpu),
            length: self.length.max(other.length),
            operations: self.operations.max(other.operations),
            suspensions: self.suspensions.max(other.suspensions),
        }
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cpu: self.cpu + other.cpu,
            off_cpu: self.off_cpu + other.off_cpu,
            length: self.length + other.length,
            operations: self.operations + other.operations,
            suspensions: self.suspensions + other.suspensions,
        }
    }
}

impl Mul<Count> for Work {
    type Output = Self;

    fn mul(self, times: Count) -> Self {
        Self {
            cpu: self.cpu * times,
            off_cpu: self.off_cpu * times,
            length: self.length * times,
            operations: self.operations * times,
            suspensions: self.suspensions * times,
        }
    }
}
