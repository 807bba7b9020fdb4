//! The split job of a cycle: what it keeps the others from doing, and the ways in which a chain can come back to it.
//!
//! It has read a version that the second job overwrites. The second is the first of the cycle to commit, so every other
//! commits after the split job has done what comes before its read.

use utran_graph::{AccessKind, Anomaly};
use utran_patterns::{Mode, Validation, Versions};

use super::program::{Conflict, Op, Place, Program, Programs};

pub struct Split<'p, 'a> {
    programs: &'p Programs<'a>,
    anomaly: Anomaly,
    pub program: &'p Program<'a>,
    /// The read that misses the second job's write.
    pub read: Place,
    /// The operations before this position are done when the second job commits.
    point: usize,
    /// These operations keep others from the rows that they are on, by locks or by validation.
    pub guards: Vec<&'p Op<'a>>,
}

/// When another job of the cycle commits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    BeforeTheSplitJob,
    AtAnyTime,
}

/// The kind of an edge of the cycle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edge {
    /// This follows the order of the commits.
    Dependency,
    AntiDependency,
}

impl<'p, 'a> Split<'p, 'a> {
    /// Returns the split at this operation, if that can miss the write of a job that commits before its own.
    pub fn at(programs: &'p Programs<'a>, anomaly: Anomaly, read: Place) -> Option<Self> {
        let program = &programs.list[read.program];
        let is_exposed = |op: &Op| !op.kind().is_exclusive() && op.lock.is_none_or(|lock| !lock.is_long);
        if !is_exposed(programs.op(read)) {
            return None;
        }
        let point = match program.treatment.versions {
            Versions::InPlace | Versions::LatestCommitted => read.op,
            Versions::Snapshot => program.ops.iter().position(is_exposed)?,
        };
        let mut split = Self { programs, anomaly, program, read, point, guards: Vec::new() };
        let is_a_guard = |(position, op): &(usize, &Op)| match split.is_validated() {
            true => op.kind().is_exclusive(),
            false => *position < point && op.lock.is_some_and(|lock| lock.is_long),
        };
        split.guards = program.certain_with([read.op; 2]).filter(is_a_guard).map(|(_, op)| op).collect();
        Some(split)
    }

    /// Returns whether the job fails if another has committed a write of one of its rows since its snapshot.
    fn is_validated(&self) -> bool {
        match self.program.treatment.validation {
            Validation::FirstCommitterWins | Validation::Pivots => true,
            Validation::None | Validation::AbortsReaders | Validation::Unknown => false,
        }
    }

    /// Lists the operations that are on other rows than the read, since that would otherwise see the latest version.
    pub fn own_writes(&self) -> impl Iterator<Item = &'p Op<'a>> {
        let earlier = self.program.certain_with([self.read.op; 2]).filter(|(position, _)| *position < self.read.op);
        earlier.map(|(_, op)| op).filter(|op| op.kind().writes() && op.data() == self.programs.op(self.read).data())
    }

    /// Returns whether an anti-dependency of this conflict counts for the anomaly.
    pub fn counts_anti(&self, conflict: Conflict) -> bool {
        let counts_ranges = self.programs.graph.database.isolation.counts_ranges_in(self.anomaly);
        conflict.anti_on_item || conflict.anti_on_range && counts_ranges
    }

    /// Returns whether the cycle may have one more anti-dependency, after an edge of this kind.
    fn allows_anti_after(&self, before: Edge) -> bool {
        match self.anomaly {
            Anomaly::G2Item | Anomaly::G2 => true,
            Anomaly::GNonadjacent => before == Edge::Dependency,
            Anomaly::GSingle | Anomaly::G0 | Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => false,
        }
    }

    /// Returns the edge that a conflict can make between two jobs of the chain. A dependency is never the worse.
    pub fn edge(&self, conflict: Conflict, before: Edge) -> Option<Edge> {
        if conflict.write_write || conflict.write_read {
            return Some(Edge::Dependency);
        }
        (self.counts_anti(conflict) && self.allows_anti_after(before)).then_some(Edge::AntiDependency)
    }

    /// Returns when the jobs after the second commit.
    pub fn commit_of_the_others(&self) -> Commit {
        if self.allows_anti_after(Edge::Dependency) { Commit::AtAnyTime } else { Commit::BeforeTheSplitJob }
    }

    /// Returns whether an operation of another job of a shortest cycle must be on another row than this guard.
    /// `is_late` says that it comes after the split job's read.
    pub fn keeps_off(&self, guard: &Op, other: &Op, is_late: bool, commit: Commit) -> bool {
        let must_follow = match (guard.lock, other.lock) {
            _ if self.is_validated() => {
                other.kind().writes() || other.kind().is_exclusive() && !self.programs.summary.writes_lock
            }
            (Some(held), Some(wanted)) => {
                (held.mode == Mode::Exclusive || wanted.mode == Mode::Exclusive) && (wanted.is_long || is_late)
            }
            (None, _) | (_, None) => false,
        };
        // If it follows the split job and depends on it, that is a shorter cycle.
        let conflict = guard.conflict_with(other);
        let is_shortcut = conflict.write_write
            || conflict.write_read && other.lock.is_some()
            || !self.is_validated() && self.counts_anti(conflict) && self.allows_anti_after(Edge::AntiDependency);
        must_follow && (commit == Commit::BeforeTheSplitJob || is_shortcut)
    }

    /// Returns whether the operation at this position can see or overwrite what a job of the chain has committed.
    pub fn can_depend_at(&self, position: usize, conflict: Conflict) -> bool {
        let op = &self.program.ops[position];
        let columns = op.operation.access.columns;
        // A job that has written some columns of a row sees the latest version of the others.
        let has_own_row = self.program.ops[..position].iter().any(|own| {
            let is_of_other_values = !own.operation.access.columns.includes(columns) || op.kind() == AccessKind::Scan;
            own.kind().writes() && own.operation.access.overlaps(&op.operation.access) && is_of_other_values
        });
        let sees_latest =
            self.program.treatment.versions != Versions::Snapshot || op.kind().is_exclusive() || has_own_row;
        !self.is_validated() && position > self.point && (conflict.write_write || conflict.write_read && sees_latest)
    }

    /// Returns whether the last edge of the cycle can be an anti-dependency of this conflict.
    pub fn can_be_missed(&self, conflict: Conflict) -> bool {
        self.counts_anti(conflict) && self.allows_anti_after(Edge::AntiDependency)
    }
}
