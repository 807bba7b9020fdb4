//! Symbolic backward reachability: a search with BDDs for 0, 1, 2, … processes, until more add nothing (Bingham, "A New
//! Approach to Upward-Closed Set Backward Reachability Analysis", INFINITY 2004).
//!
//! What can reach a target with one process fewer still can with that one added anywhere. So each size starts from the
//! *existential lifting* of the size before. By Bingham's convergence theorem, once as many sizes in a row as one rule
//! has processes add nothing to that, no later size would: a minimal predecessor has at most so many more processes
//! than its successor.

mod diagrams;
mod encoding;

use oxidd::BooleanFunction;
use oxidd::util::OutOfMemory;
use utran_explore::{Cutoff, Limits, Size};

use self::diagrams::{Bdd, MAX_PROCESSES};
use self::encoding::Encoding;
use crate::run::Run;
use crate::system::{Goal, System, Transfer};
use crate::vector::Vector;
use crate::{Inconclusive, Proof, Verdict};

/// A basis with more vectors than this is not written out.
const MAX_BASIS: usize = 200_000;

/// The configurations with one number of processes that can reach a target.
struct Stratum {
    /// These are the rings of the breadth-first search. The first is the lifting with the targets, and each other has
    /// what is one step further from them.
    rings: Vec<Bdd>,
    all: Bdd,
    /// These are the configurations that the lifting does not have.
    new: Bdd,
}

struct Search<'a> {
    system: &'a System,
    goal: &'a Goal,
    limits: Limits<'a>,
    encoding: Encoding<'a>,
    strata: Vec<Stratum>,
    work: u64,
}

/// Searches with BDDs. `stable_sizes` replaces the number of sizes that the convergence theorem asks for.
pub fn search(system: &System, goal: &Goal, limits: Limits, stable_sizes: Option<usize>) -> Verdict {
    let copies = |(_, transfer): (_, &Transfer)| transfer.ends().len() > 1;
    if system.broadcasts.iter().any(|broadcast| broadcast.transfers().any(copies)) {
        return Verdict::Undecided(Inconclusive::Copying);
    }
    let weight =
        |vector: &Vector| vector.iter().filter(|it| !system.is_shared(it.0)).map(|it| it.1 as usize).sum::<usize>();
    let of_rules = system.rules.iter().map(|rule| weight(&rule.needs).max(weight(&rule.gives))).max().unwrap_or(0);
    let of_targets = goal.targets.iter().map(|it| weight(&it.least) + it.choices.len()).max().unwrap_or(0);
    if of_rules + of_targets > MAX_PROCESSES {
        return Verdict::Undecided(Inconclusive::TooManyProcesses(MAX_PROCESSES));
    }
    let verdict = Encoding::new(system, limits.bytes).and_then(|encoding| {
        Search { system, goal, limits, encoding, strata: Vec::new(), work: 0 }
            .run(of_targets, stable_sizes.unwrap_or(of_rules))
    });
    verdict.unwrap_or(Verdict::Undecided(Inconclusive::Cutoff(Cutoff::Memory, Size::default())))
}

impl Search<'_> {
    fn run(&mut self, mut last_growth: usize, stable_sizes: usize) -> Result<Verdict, OutOfMemory> {
        while self.strata.len() <= last_growth + stable_sizes {
            let size = self.strata.len();
            if size > MAX_PROCESSES {
                return Ok(Verdict::Undecided(Inconclusive::TooManyProcesses(MAX_PROCESSES)));
            } else if let Some(verdict) = self.fill(size)? {
                return Ok(verdict);
            } else if self.strata[size].new.satisfiable() {
                last_growth = last_growth.max(size);
            }
        }
        let mut basis = Some(Vec::new());
        for (size, stratum) in self.strata.iter().enumerate() {
            let Some(so_far) = basis else { break };
            basis =
                self.encoding.vectors(&stratum.new, size, MAX_BASIS - so_far.len()).map(|more| [so_far, more].concat());
        }
        Ok(Verdict::Holds(Proof { basis, invariants: self.encoding.invariants() }))
    }

    /// Adds the stratum of this size, and returns a verdict if that ends the search.
    fn fill(&mut self, size: usize) -> Result<Option<Verdict>, OutOfMemory> {
        let lifting = match self.strata.last() {
            Some(smaller) => self.encoding.lift(&smaller.all, size)?,
            None => self.encoding.nothing(),
        };
        let mut ring = self.encoding.targets(self.goal, size)?.or(&lifting)?;
        let mut stratum = Stratum { rings: Vec::new(), all: ring.clone(), new: self.encoding.nothing() };
        while ring.satisfiable() {
            self.work += 1000;
            let size_so_far = Size { states: self.encoding.nodes() as u64, work: self.work, ..Size::default() };
            if let Some(cutoff) = self.limits.cutoff(size_so_far, 0) {
                return Ok(Some(Verdict::Undecided(Inconclusive::Cutoff(cutoff, Size::default()))));
            }
            stratum.rings.push(ring.clone());
            if let Some(start) = self.encoding.start_in(&ring, size) {
                self.strata.push(stratum);
                let run =
                    self.rules_from(start.clone()).and_then(|rules| Run::replay(self.system, self.goal, &start, rules));
                return Ok(Some(run.map_or(Verdict::Undecided(Inconclusive::Spurious), Verdict::Violated)));
            }
            ring = self.encoding.predecessors(&ring, &stratum.all, size)?;
            stratum.all = stratum.all.or(&ring)?;
        }
        stratum.new = lifting.imp_strict(&stratum.all)?;
        self.strata.push(stratum);
        Ok(None)
    }

    /// Returns the rules of a run from the vector to a target. Each step leads to an earlier ring, and where there is
    /// none, a process is dropped that the run does not need.
    fn rules_from(&self, mut vector: Vector) -> Option<Vec<usize>> {
        let system = self.system;
        let mut rules = Vec::new();
        let rank = |vector: &Vector| {
            let rank_in = |(size, stratum): (usize, &Stratum)| {
                Some((size, stratum.rings.iter().position(|it| self.encoding.has(it, size, vector))?))
            };
            self.strata.iter().enumerate().find_map(rank_in)
        };
        while !self.goal.targets.iter().any(|target| target.is_covered_by(&vector)) {
            let here = rank(&vector)?;
            let is_nearer = |next: &Vector| rank(next).is_some_and(|rank| rank < here);
            let fewer = vector
                .states()
                .filter(|state| !system.is_shared(*state))
                .map(|state| vector.minus(&Vector::of([state])));
            let fired = system
                .rules
                .iter()
                .enumerate()
                .filter_map(|(number, rule)| Some((Some(number), system.fire(rule, &vector)?)));
            let (rule, next) = fewer.map(|next| (None, next)).chain(fired).find(|(_, next)| is_nearer(next))?;
            rules.extend(rule);
            vector = next;
        }
        Some(rules)
    }
}
