//! Searches for a chain of conflicts that leads from a split job back to it.
//!
//! The search is breadth first. Its states say which row the chain has come to, in terms of the split job's variables,
//! so there are finitely many however long the chain is. A step that would make two of those variables equal is not
//! taken. The search starts anew with that assumption instead, since it may rule earlier steps out.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use utran_graph::Anomaly;

use super::program::{Op, Place, Program, Programs};
use super::split::{Commit, Edge, Split};
use super::unifier::{Term, Unifier};

/// Once it has a chain, the search looks for more with at most this much work.
const WORK_FOR_MORE: u64 = 2_000_000;
/// Of the chains from one split, it takes this many.
const CHAINS_OF_SPLIT: usize = 3;
/// To make a unifier takes about as long as to compare this many operations.
const WORK_OF_UNIFIER: u64 = 8;

/// A cycle of jobs. Each comes before the next by its second operation and the next one's first. The first is the split
/// job.
pub type Chain = Vec<[Place; 2]>;

/// Equations of which at least one must be false.
type Disequation = Vec<[Term; 2]>;

pub struct Search<'p, 'a> {
    programs: &'p Programs<'a>,
    anomaly: Anomaly,
    work_left: u64,
}

/// The chain has come to one row of an operation. Classes beyond the split job's variables are the row's own.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    place: Place,
    row: Vec<Term>,
    /// What the jobs so far need of the row's own classes.
    constraints: BTreeSet<Disequation>,
    edge: Edge,
    is_second: bool,
    /// Whether the first edge is one that serializable snapshots watch.
    is_watched: bool,
}

/// One state, with a variable for all that is known at it.
#[derive(Clone)]
struct Frame {
    unifier: Unifier,
    constraints: Vec<Vec<[usize; 2]>>,
}

/// The search from one split, under one assumption about its variables.
struct Round<'s, 'p, 'a> {
    split: &'s Split<'p, 'a>,
    /// The term of each variable of the split job.
    assumed: &'s [Term],
    /// This has those variables, with the assumption made.
    base: Unifier,
    /// The states at which a job is entered, each with the state before it and the operation by which that was left.
    entered: IndexMap<State, Option<(usize, Place)>>,
    further_assumptions: IndexSet<Vec<Term>>,
    chains: Vec<Chain>,
}

impl<'p, 'a> Search<'p, 'a> {
    pub fn new(programs: &'p Programs<'a>, anomaly: Anomaly, work: u64) -> Self {
        Self { programs, anomaly, work_left: work }
    }

    /// Returns up to this many chains, the shortest first, or `None` if it has run out of work before it has one.
    pub fn chains(mut self, wanted: usize) -> Option<Vec<Chain>> {
        let programs = self.programs;
        let mut chains = Vec::new();
        for read in programs.on_data.iter().flatten() {
            let Some(split) = Split::at(programs, self.anomaly, *read) else { continue };
            let is_finished = self.search_from(&split, &mut chains).is_some();
            if !chains.is_empty() {
                self.work_left = self.work_left.min(if wanted > 1 { WORK_FOR_MORE } else { 0 });
            } else if !is_finished {
                return None;
            }
            if self.work_left == 0 && !chains.is_empty() {
                break;
            }
        }
        chains.sort_by_key(Vec::len);
        chains.truncate(wanted);
        Some(chains)
    }

    fn spend(&mut self, work: u64) -> Option<()> {
        let left = self.work_left.checked_sub(work);
        self.work_left = left.unwrap_or(0);
        left.map(|_| ())
    }

    fn search_from(&mut self, split: &Split<'p, 'a>, chains: &mut Vec<Chain>) -> Option<()> {
        let mut free = Unifier::default();
        free.add_job(split.program);
        let read_row = free.row_of(self.programs.op(split.read), 0);
        let mut assumptions = IndexSet::from([terms(&free, free.len())]);
        let (before, mut next) = (chains.len(), 0);
        while let Some(assumed) = assumptions.get_index(next).filter(|_| chains.len() < before + CHAINS_OF_SPLIT) {
            let mut base = free.clone();
            for (variable, term) in assumed.iter().enumerate() {
                base.assume(variable, *term);
            }
            let (entered, further_assumptions) = Default::default();
            let mut round = Round { split, assumed, base, entered, further_assumptions, chains: Vec::new() };
            let outcome = self.run(&mut round, &read_row);
            let Round { further_assumptions, chains: found, .. } = round;
            chains.extend(found);
            outcome?;
            assumptions.extend(further_assumptions);
            next += 1;
        }
        Some(())
    }

    fn run(&mut self, round: &mut Round<'_, 'p, 'a>, read_row: &[usize]) -> Option<()> {
        let (programs, split) = (self.programs, round.split);
        let read = programs.op(split.read);
        let mut frame = Frame { unifier: round.base.clone(), constraints: Vec::new() };
        frame.constraints.extend(split.program.different.iter().map(|pair| vec![*pair]));
        let equations = |own: &Op| own.key.iter().zip(read_row).map(|(own, read)| Some([(*own)?, *read])).collect();
        frame.constraints.extend(split.own_writes().filter_map(equations));
        for &place in &programs.on_data[read.data()] {
            let (second, write) = (&programs.list[place.program], programs.op(place));
            self.spend(1)?;
            if split.counts_anti(read.conflict_with(write)) && programs.can_overlap(split.program, second) {
                self.spend(programs.on_data[read.data()].len() as u64 + WORK_OF_UNIFIER)?;
                let is_watched =
                    split.program.aborts_pivots() && second.aborts_pivots() && programs.validation_sees(read, write);
                let (row, constraints) = Default::default();
                let state = State { place, row, constraints, edge: Edge::AntiDependency, is_second: true, is_watched };
                round.enter(frame.clone(), read_row, write, state, None);
            }
        }
        let mut left = IndexSet::new();
        let mut next = 0;
        while next < round.entered.len() && round.chains.len() < CHAINS_OF_SPLIT {
            self.pass_through(round, next, &mut left)?;
            next += 1;
        }
        Some(())
    }

    /// Takes each way out of a job that has been entered. `left` has the ways out that have been taken.
    fn pass_through(&mut self, round: &mut Round<'_, 'p, 'a>, from: usize, left: &mut IndexSet<State>) -> Option<()> {
        let (programs, split) = (self.programs, round.split);
        let state = round.entered.get_index(from)?.0.clone();
        let program = &programs.list[state.place.program];
        let (mut entry, row) = round.frame(&state, programs.op(state.place));
        let first = entry.unifier.add_job(program);
        entry.constraints.extend(program.different.iter().map(|pair| vec![pair.map(|it| first + it)]));
        let own_row = entry.unifier.row_of(programs.op(state.place), first);
        if !entry.unifier.unify_rows(&row, &own_row) || !round.fits(&entry) {
            return Some(());
        }
        for (op, exit) in program.ops.iter().enumerate() {
            let place = Place { op, ..state.place };
            self.spend(WORK_OF_UNIFIER + (program.ops.len() * (1 + split.guards.len() / 8)) as u64)?;
            let guarded = |commit| round.guarded(entry.clone(), program, first, (&state, op), commit);
            let commit = if state.is_second { Commit::BeforeTheSplitJob } else { split.commit_of_the_others() };
            let Some(mut frame) = guarded(commit) else { continue };
            let mut earlier = guarded(Commit::BeforeTheSplitJob);
            let row = frame.unifier.row_of(exit, first);
            earlier.iter_mut().for_each(|earlier| _ = earlier.unifier.row_of(exit, first));

            let can_be_last = programs.can_overlap(split.program, program);
            for (position, back) in split.program.ops.iter().enumerate().filter(|_| can_be_last) {
                let conflict = exit.conflict_with(back);
                let is_caught = || state.is_watched && program.aborts_pivots() && programs.validation_sees(exit, back);
                let as_dependency = earlier.as_ref().filter(|_| split.can_depend_at(position, conflict));
                let as_anti = Some(&frame).filter(|_| split.can_be_missed(conflict) && !is_caught());
                self.spend(1)?;
                if as_dependency.into_iter().chain(as_anti).any(|frame| round.closes(frame.clone(), &row, back)) {
                    round.add_chain(from, place, Place { op: position, ..split.read });
                }
            }

            let is_alike = |it: &&Place| programs.op(**it).operation.is_like(exit.operation);
            let alike = programs.on_data[exit.data()].iter().find(is_alike).copied().unwrap_or(place);
            if !left.insert(round.state(&frame, &row, State { place: alike, is_second: false, ..state.clone() })) {
                continue;
            }
            for &next in &programs.on_data[exit.data()] {
                self.spend(WORK_OF_UNIFIER)?;
                if let Some(edge) = split.edge(exit.conflict_with(programs.op(next)), state.edge) {
                    let state = State { place: next, edge, is_second: false, ..state.clone() };
                    round.enter(frame.clone(), &row, programs.op(next), state, Some((from, place)));
                }
            }
        }
        Some(())
    }
}

impl<'a> Round<'_, '_, 'a> {
    /// Returns what is known at a state of this operation, and the variables of its row.
    fn frame(&self, state: &State, op: &Op) -> (Frame, Vec<usize>) {
        let mut unifier = self.base.clone();
        op.operation.access.key.iter().for_each(|subscript| _ = unifier.add(&subscript.values()));
        let row = state.row.iter().map(|term| unifier.variable(*term)).collect();
        let mut variables = |equation: &[Term; 2]| equation.map(|term| unifier.variable(term));
        let constraints = state.constraints.iter().map(|it| it.iter().map(&mut variables).collect()).collect();
        (Frame { unifier, constraints }, row)
    }

    /// Returns the state at a row. It forgets what is known of other classes, which can always be given new values.
    fn state(&self, Frame { unifier, constraints }: &Frame, row: &[usize], rest: State) -> State {
        let known = self.assumed.len();
        let renamed = |variable: usize| match unifier.term(variable) {
            Term::Class(class) if class >= known => {
                row.iter().position(|own| unifier.class(*own) == class).map(|position| Term::Class(known + position))
            }
            term @ (Term::Class(_) | Term::Fixed(_)) => Some(term),
        };
        let is_of_row = |term: &Term| matches!(term, Term::Class(class) if *class >= known);
        let projected = |equations: &Vec<[usize; 2]>| {
            let open = equations.iter().filter(|[one, other]| unifier.term(*one) != unifier.term(*other));
            let renamed = open.map(|&[one, other]| {
                let can_hold = unifier.may_equal(unifier.term(one), unifier.term(other));
                Some([renamed(one)?, renamed(other)?]).filter(|pair| can_hold && pair.iter().any(is_of_row))
            });
            renamed.collect::<Option<Disequation>>()
        };
        let constraints = constraints.iter().filter_map(projected).collect();
        State { row: row.iter().filter_map(|variable| renamed(*variable)).collect(), constraints, ..rest }
    }

    /// Returns whether a frame keeps its constraints under this round's assumption. If it needs a stronger one, that is
    /// noted for a later round.
    fn fits(&mut self, frame: &Frame) -> bool {
        let needed = terms(&frame.unifier, self.assumed.len());
        let fits = needed == self.assumed;
        if !fits && frame.is_consistent() {
            self.further_assumptions.insert(needed);
        }
        fits && frame.is_consistent()
    }

    /// Leads the chain from a row into an operation of the next job.
    fn enter(&mut self, mut frame: Frame, row: &[usize], op: &Op, rest: State, from: Option<(usize, Place)>) {
        let within = Vec::from_iter(op.operation.access.key.iter().map(|it| frame.unifier.add(&it.values())));
        if frame.unifier.unify_rows(row, &within) && self.fits(&frame) {
            self.entered.entry(self.state(&frame, row, rest)).or_insert(from);
        }
    }

    /// Adds what the split job's guards ask of a job that is entered at a state and left by an operation, if it can
    /// keep to that. Its variables start at `first`.
    fn guarded(
        &self,
        mut frame: Frame,
        program: &Program<'a>,
        first: usize,
        (state, exit): (&State, usize),
        commit: Commit,
    ) -> Option<Frame> {
        let entry = state.place.op;
        for (position, op) in program.certain_with([entry, exit]) {
            let is_late = position >= entry && (state.is_second || state.edge == Edge::Dependency);
            for guard in self.split.guards.iter().filter(|guard| guard.data() == op.data()) {
                if self.split.keeps_off(guard, op, is_late, commit) {
                    frame.constraints.extend(same_row(guard, op, first));
                }
            }
        }
        frame.is_consistent().then_some(frame)
    }

    /// Returns whether a row can be that of an operation of the split job.
    fn closes(&mut self, mut frame: Frame, row: &[usize], back: &Op) -> bool {
        let own_row = frame.unifier.row_of(back, 0);
        frame.unifier.unify_rows(row, &own_row) && self.fits(&frame)
    }

    fn add_chain(&mut self, last: usize, exit: Place, back: Place) {
        let links = std::iter::successors(Some((last, exit)), |(state, _)| self.entered[*state]);
        let jobs = links.filter_map(|(state, exit)| Some([self.entered.get_index(state)?.0.place, exit]));
        let mut chain = Vec::from_iter(jobs.chain([[back, self.split.read]]));
        chain.reverse();
        let has_same_jobs =
            |known: &Chain| known.iter().map(|it| it[0].program).eq(chain.iter().map(|it| it[0].program));
        if !self.chains.iter().any(has_same_jobs) {
            self.chains.push(chain);
        }
    }
}

impl Frame {
    fn is_consistent(&self) -> bool {
        let holds = |[one, other]: &[usize; 2]| self.unifier.term(*one) == self.unifier.term(*other);
        !self.constraints.iter().any(|equations| equations.iter().all(holds))
    }
}

/// Returns the terms of the first variables.
fn terms(unifier: &Unifier, count: usize) -> Vec<Term> {
    (0..count).map(|variable| unifier.term(variable)).collect()
}

/// Returns the equations under which an operation of the split job surely has a row in common with one of a job whose
/// variables start at `first`. There are none if that is never sure.
fn same_row(guard: &Op, other: &Op, first: usize) -> Option<Vec<[usize; 2]>> {
    let subscripts = guard.operation.access.key.iter().zip(&other.operation.access.key);
    let mut equations = Vec::new();
    for (variables, (of_guard, of_other)) in guard.key.iter().zip(&other.key).zip(subscripts) {
        match variables {
            (Some(own), Some(others)) => equations.push([*own, first + others]),
            _ if of_guard.surely_covers(of_other) || of_other.surely_covers(of_guard) => {}
            _ => return None,
        }
    }
    Some(equations)
}
