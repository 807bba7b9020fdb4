//! The smallest changes to the programs with which they are robust, so that no anomaly that the spec forbids is left.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use utran_analysis::robustness::{self, Conclusion};
use utran_design::Design;
use utran_graph::{AccessKind, Action, Actor, Graph, Level, Operation, Step, Transaction, Word};
use utran_source::{Span, Spanned};

/// At most this many sets of reads are tried for each kind of promotion, each with this much work.
const MAX_TRIALS: usize = 300;
const WORK_OF_TRIAL: u64 = 2_000_000;

/// One change to the programs. A read is given by its place in the spec.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Rewrite {
    /// These reads become of this kind, which takes the write's lock.
    Promote(BTreeSet<Span>, AccessKind),
    /// Each of these reads becomes one `update` with the write of its row that follows.
    Merge(BTreeSet<Span>),
    /// The transactions of these names get these levels.
    Levels(BTreeMap<String, Level>),
}

/// Lists the rewrites that make the design robust, of each kind the smallest.
pub fn rewrites(design: &Design, is_stopped: &dyn Fn() -> bool) -> Vec<Rewrite> {
    let rewriter = Rewriter { design, is_stopped };
    let locked = rewriter.fewest_reads(AccessKind::ReadForUpdate);
    let merged = locked.clone().map(Rewrite::Merge).filter(|merged| rewriter.is_enough(merged));
    // In PostgreSQL a mere lock does not make a later writer fail.
    let promoted = match locked {
        Some(reads) => Some(Rewrite::Promote(reads, AccessKind::ReadForUpdate)),
        None => rewriter.fewest_reads(AccessKind::Update).map(|reads| Rewrite::Promote(reads, AccessKind::Update)),
    };
    merged.into_iter().chain(promoted).chain(rewriter.lowest_levels().map(Rewrite::Levels)).collect()
}

struct Rewriter<'a> {
    design: &'a Design,
    is_stopped: &'a dyn Fn() -> bool,
}

impl Rewriter<'_> {
    /// Decides the widest of the anomalies that the spec forbids, which has all others among its cycles.
    fn decide<'g>(&self, graph: &'g Graph) -> Conclusion<'g> {
        match graph.forbidden_anomalies().last().filter(|_| !(self.is_stopped)()) {
            Some(widest) => robustness::decide(graph, self.design.library.protocol(graph), *widest, 1, WORK_OF_TRIAL),
            None => Conclusion::Open("there is nothing to decide"),
        }
    }

    fn is_enough(&self, rewrite: &Rewrite) -> bool {
        rewrite.apply(&self.design.graph).is_some_and(|graph| matches!(self.decide(&graph), Conclusion::Impossible))
    }

    /// Searches breadth first for a set of reads to promote. Whatever rules a schedule out changes one of its jobs.
    fn fewest_reads(&self, kind: AccessKind) -> Option<BTreeSet<Span>> {
        let writes = Vec::from_iter(work_units(&self.design.graph).flat_map(Transaction::writes));
        let can_miss = |it: &Operation| {
            it.kind == AccessKind::Read && writes.iter().any(|write| write.shares_a_value_with(&it.access))
        };
        let mut sets = IndexSet::from([BTreeSet::new()]);
        for next in 0..MAX_TRIALS {
            let reads = sets.get_index(next)?.clone();
            let graph = Rewrite::Promote(reads.clone(), kind).apply(&self.design.graph)?;
            let schedules = match self.decide(&graph) {
                Conclusion::Impossible => return Some(reads).filter(|reads| !reads.is_empty()),
                Conclusion::Conceivable(schedules) => schedules,
                Conclusion::Open(_) => continue,
            };
            // Of two that do, the one that leaves a mere reader alone is found first.
            let mut units = Vec::from_iter(schedules[0].members.iter().map(|member| member.transaction));
            units.sort_by_key(|unit| !unit.may_write());
            let steps = units.into_iter().flat_map(Transaction::all_steps);
            for read in steps.filter(|step| step.value.operation().is_some_and(can_miss)) {
                sets.insert(reads.iter().copied().chain([read.span]).collect());
            }
        }
        None
    }

    /// Starts with every transaction at the highest level, and lowers each as far as it can go.
    fn lowest_levels(&self) -> Option<BTreeMap<String, Level>> {
        let graph = &self.design.graph;
        self.design.library.protocol(graph).summary.levels?;
        let names = IndexSet::<_>::from_iter(work_units(graph).map(|unit| &unit.name));
        let mut levels = BTreeMap::from_iter(names.iter().map(|name| ((*name).clone(), Level::Serializable)));
        for name in names {
            let with = |level: &Level| levels.clone().into_iter().chain([(name.clone(), *level)]).collect();
            levels = Level::VALUES
                .iter()
                .map(with)
                .find(|it: &BTreeMap<_, _>| self.is_enough(&Rewrite::Levels(it.clone())))?;
        }
        Some(levels)
    }
}

impl Rewrite {
    /// Returns the graph with this change, unless a read that is to be merged has no write to go with it.
    pub fn apply(&self, graph: &Graph) -> Option<Graph> {
        let mut graph = graph.clone();
        let mut is_possible = true;
        let mut change = |unit: &mut Transaction| match self {
            Self::Promote(reads, kind) => {
                unit.change_steps(|step| match &mut step.value {
                    Action::Access(read) if reads.contains(&step.span) => read.kind = *kind,
                    _ => {}
                });
                unit.is_read_only &= !unit.may_write();
            }
            Self::Merge(reads) => {
                is_possible &= merge(&mut unit.steps, reads);
                unit.change_steps(|step| {
                    if let Action::Choose(branches) = &mut step.value {
                        branches.iter_mut().for_each(|branch| is_possible &= merge(&mut branch.steps, reads));
                    }
                });
            }
            Self::Levels(levels) => {
                unit.level = levels.get(&unit.name).map(|&value| Spanned { value, span: unit.span })
            }
        };
        graph.actors.iter_mut().for_each(|actor| actor.change_work_units(&mut change));
        graph.split_rows();
        is_possible.then_some(graph)
    }

    /// Says what to change, in the words of the spec.
    pub fn advice(&self, design: &Design) -> String {
        let listed = |reads: &BTreeSet<Span>| {
            let described = reads.iter().filter_map(|span| {
                let owner = work_units(&design.graph).find_map(|unit| {
                    Some((&unit.name, unit.all_steps().find(|step| step.span == *span)?.value.access()?))
                });
                let line = design.place_of(*span).map(|place| format!(" ({place})")).unwrap_or_default();
                owner.map(|(name, access)| {
                    let data = &design.graph.data[access.data];
                    format!("{name}'s read of {}{}{line}", data.name, data.suffix(access.columns))
                })
            });
            Vec::from_iter(described).join(", ")
        };
        let no_longer_read_only = |reads: &BTreeSet<Span>| {
            let is_changed = |unit: &&Transaction| unit.all_steps().any(|step| reads.contains(&step.span));
            let units = work_units(&design.graph).filter(|unit| unit.is_read_only).filter(is_changed);
            let names = Vec::from_iter(IndexSet::<_>::from_iter(units.map(|unit| unit.name.as_str())));
            if names.is_empty() { String::new() } else { format!(", and take `read_only` from {}", names.join(", ")) }
        };
        match self {
            Self::Promote(reads, AccessKind::Update) => {
                format!("make an `update` that changes nothing of {}{}", listed(reads), no_longer_read_only(reads))
            }
            Self::Promote(reads, _) => format!("add `for_update` to {}{}", listed(reads), no_longer_read_only(reads)),
            Self::Merge(reads) => format!("make one `update` of {} and the write after it", listed(reads)),
            Self::Levels(levels) => {
                let at = Level::VALUES.iter().rev().filter_map(|level| {
                    let names =
                        Vec::from_iter(levels.iter().filter(|(_, own)| *own == level).map(|(name, _)| name.as_str()));
                    (!names.is_empty()).then(|| format!("{} at `level {}`", names.join(", "), level.word()))
                });
                format!("run {}", Vec::from_iter(at).join("; "))
            }
        }
    }
}

/// Lets each write that follows one of these reads in a block, with just its rows and columns, take that read in. The
/// read's time goes to a `compute`. Returns whether each of the reads in the block has such a write.
fn merge(steps: &mut [Step], reads: &BTreeSet<Span>) -> bool {
    (0..steps.len()).all(|position| {
        let (earlier, later) = steps.split_at_mut(position + 1);
        let Step { value: Action::Access(read), span } = &mut earlier[position] else { return true };
        if !reads.contains(span) {
            return true;
        }
        let mut writes = later.iter_mut().filter_map(|step| match &mut step.value {
            Action::Access(write) if write.kind.writes() && !write.kind.changes_presence() => Some(write),
            _ => None,
        });
        let Some(write) = writes.find(|write| write.access == read.access && !write.access.is_drawn()) else {
            return false;
        };
        (write.kind, write.valid_for) = (AccessKind::Update, read.valid_for);
        earlier[position].value = Action::Compute(read.takes.clone());
        true
    })
}

fn work_units(graph: &Graph) -> impl Iterator<Item = &Transaction> {
    graph.actors.iter().flat_map(Actor::work_units)
}
