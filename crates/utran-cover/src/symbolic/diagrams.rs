//! BDDs over rows of codes. Block 0 has the code of the shared variables, and each later block the code of one process.
//!
//! Each bit has two variables, which are adjacent in the order. Sets use the second, and a relation has its sources in
//! the first.

use oxidd::bdd::{BDDFunction, BDDManagerRef};
use oxidd::util::AllocResult;
use oxidd::{
    BooleanFunction, BooleanFunctionQuant, BooleanOperator, Function, FunctionSubst, Manager, ManagerRef, Subst, VarNo,
};

pub type Bdd = BDDFunction;

pub const MAX_PROCESSES: usize = 24;
/// A node takes this many bytes, with its share of the tables.
const BYTES_OF_NODE: usize = 48;
const MAX_NODES: usize = 1 << 27;
const MAX_CACHE: usize = 1 << 22;

pub struct Diagrams {
    manager: BDDManagerRef,
    variables: Vec<Bdd>,
    shared_bits: usize,
    bits: usize,
    to_sets: Subst<Bdd>,
    /// Each process has a substitution that exchanges it with the next.
    swaps: Vec<Subst<Bdd>>,
    /// Each process has a substitution that moves it and all later ones on by one block.
    shifts: Vec<Subst<Bdd>>,
}

impl Diagrams {
    /// Makes a manager that takes at most `bytes`. The number of rules says how large a cache is worth making.
    pub fn new(shared_bits: usize, bits: usize, rules: usize, bytes: usize) -> AllocResult<Self> {
        let nodes = (bytes / BYTES_OF_NODE).min(MAX_NODES);
        let manager = oxidd::bdd::new_manager(nodes, (rules << 12).clamp(1 << 12, MAX_CACHE).min(nodes / 8 + 1), 1);
        let count = 2 * (shared_bits + MAX_PROCESSES * bits) as VarNo;
        let variables = manager.with_manager_exclusive(|it| {
            it.add_vars(count).map(|number| Bdd::var(it, number)).collect::<AllocResult<Vec<_>>>()
        })?;
        let swaps = Vec::new();
        let shifts = Vec::new();
        let to_sets = Subst::new(Vec::new(), Vec::new());
        let mut this = Self { manager, variables, shared_bits, bits, to_sets, swaps, shifts };
        this.to_sets =
            this.renaming((0..=MAX_PROCESSES).flat_map(|block| this.levels(block)).map(|level| (level - 1, level)));
        let onwards = |block: usize| this.levels(block).zip(this.levels(block + 1));
        let swaps =
            (1..MAX_PROCESSES).map(|block| this.renaming(onwards(block).flat_map(|(a, b)| [(a, b), (b, a)]))).collect();
        let shifts = (1..=MAX_PROCESSES).map(|first| this.renaming((first..MAX_PROCESSES).flat_map(onwards))).collect();
        Ok(Self { swaps, shifts, ..this })
    }

    fn renaming(&self, pairs: impl Iterator<Item = (usize, usize)>) -> Subst<Bdd> {
        let (from, to) = pairs.map(|(from, to)| (from as VarNo, self.variables[to].clone())).unzip();
        Subst::new(from, to)
    }

    /// Returns the levels that a set uses for a block, the most significant first.
    fn levels(&self, block: usize) -> impl Iterator<Item = usize> + use<> {
        let first = block.checked_sub(1).map_or(0, |before| self.shared_bits + before * self.bits);
        (first..first + self.width(block)).map(|bit| 2 * bit + 1)
    }

    fn width(&self, block: usize) -> usize {
        if block == 0 { self.shared_bits } else { self.bits }
    }

    fn bits_of(&self, block: usize, code: u32) -> impl Iterator<Item = bool> + use<> {
        (0..self.width(block)).rev().map(move |bit| code >> bit & 1 == 1)
    }

    pub fn constant(&self, truth: bool) -> Bdd {
        self.manager.with_manager_shared(|manager| if truth { Bdd::t(manager) } else { Bdd::f(manager) })
    }

    pub fn nodes(&self) -> usize {
        self.manager.with_manager_shared(|manager| manager.approx_num_inner_nodes())
    }

    pub fn set(&self, block: usize, codes: impl Iterator<Item = u32>) -> AllocResult<Bdd> {
        self.of_rows(
            &Vec::from_iter(self.levels(block)),
            &mut Vec::from_iter(codes.map(|code| self.bits_of(block, code).collect())),
        )
    }

    /// Returns a relation from its rows. Each row has a source and a target for each of the blocks from `first` on.
    pub fn relation(&self, first: usize, rows: &[Vec<(u32, u32)>]) -> AllocResult<Bdd> {
        let blocks = first..first + rows.first().map_or(0, Vec::len);
        let levels = Vec::from_iter(blocks.flat_map(|block| self.levels(block)).flat_map(|level| [level - 1, level]));
        let pair = |(block, &(from, to)): (usize, &(u32, u32))| {
            self.bits_of(block, from).zip(self.bits_of(block, to)).flat_map(<[bool; 2]>::from)
        };
        self.of_rows(&levels, &mut Vec::from_iter(rows.iter().map(|row| (first..).zip(row).flat_map(pair).collect())))
    }

    fn of_rows(&self, levels: &[usize], rows: &mut [Vec<bool>]) -> AllocResult<Bdd> {
        rows.sort_unstable();
        self.of_sorted_rows(levels, 0, rows)
    }

    fn of_sorted_rows(&self, levels: &[usize], depth: usize, rows: &[Vec<bool>]) -> AllocResult<Bdd> {
        let Some(level) = levels.get(depth).filter(|_| !rows.is_empty()) else {
            return Ok(self.constant(!rows.is_empty()));
        };
        let (low, high) = rows.split_at(rows.partition_point(|row| !row[depth]));
        self.variables[*level]
            .ite(&self.of_sorted_rows(levels, depth + 1, high)?, &self.of_sorted_rows(levels, depth + 1, low)?)
    }

    /// Takes these blocks of a set back to their sources, by a relational product. Once all blocks have been taken
    /// back, [`Self::as_set`] makes a set again.
    pub fn preimage(&self, set: &Bdd, relation: &Bdd, blocks: std::ops::RangeInclusive<usize>) -> AllocResult<Bdd> {
        let levels = Vec::from_iter(blocks.flat_map(|block| self.levels(block)));
        let targets = levels.iter().try_rfold(self.constant(true), |cube, level| cube.and(&self.variables[*level]))?;
        set.apply_exists(BooleanOperator::And, relation, &targets)
    }

    pub fn as_set(&self, sources: &Bdd) -> AllocResult<Bdd> {
        sources.substitute(&self.to_sets)
    }

    /// Returns the set with an unconstrained process inserted at this position.
    pub fn with_gap(&self, set: &Bdd, process: usize) -> AllocResult<Bdd> {
        set.substitute(&self.shifts[process - 1])
    }

    /// Returns the closure of a set under all permutations of its processes.
    pub fn symmetric(&self, mut set: Bdd, size: usize) -> AllocResult<Bdd> {
        loop {
            let before = set.clone();
            for swap in &self.swaps[..size.saturating_sub(1)] {
                set = set.or(&set.substitute(swap)?)?;
            }
            if set == before {
                return Ok(set);
            }
        }
    }

    /// Returns what is left of a set once a block has this code. The set must not depend on earlier blocks.
    pub fn cofactor(&self, set: &Bdd, block: usize, code: u32) -> Bdd {
        self.levels(block)
            .zip(self.bits_of(block, code))
            .fold(set.clone(), |set, (level, bit)| self.branch(set, level, bit))
    }

    /// Returns the codes from `least` on that a block can have, each with its cofactor. The set must not depend on
    /// earlier blocks.
    pub fn codes(&self, set: &Bdd, block: usize, least: u32) -> Vec<(u32, Bdd)> {
        self.levels(block).zip((0..self.width(block)).rev()).fold(vec![(0, set.clone())], |starts, (level, place)| {
            let longer = |(code, set): (u32, Bdd)| {
                [false, true].map(|bit| (code | u32::from(bit) << place, self.branch(set.clone(), level, bit)))
            };
            starts
                .into_iter()
                .flat_map(longer)
                .filter(|(code, set)| code >> place >= least >> place && set.satisfiable())
                .collect()
        })
    }

    fn branch(&self, set: Bdd, level: usize, bit: bool) -> Bdd {
        let is_asked = set.with_manager_shared(|manager, edge| manager.get_node(edge).level() as usize == level);
        set.cofactors().filter(|_| is_asked).map_or(set, |(high, low)| if bit { high } else { low })
    }
}
