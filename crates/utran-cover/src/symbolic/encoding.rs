//! Encodes a system in BDDs. A configuration is a row with the code of the shared variables and a code for each
//! process.
//!
//! If the rules make or lose processes, those come from and go to a further state, *absent*, which has any number of
//! them.

use foldhash::HashMap;
use indexmap::IndexMap;
use oxidd::BooleanFunction;
use oxidd::util::AllocResult;

use super::diagrams::{Bdd, Diagrams};
use crate::certify::Invariant;
use crate::system::{Goal, Rule, System, Transfer};
use crate::vector::{State, Vector};

pub struct Encoding<'a> {
    system: &'a System,
    diagrams: Diagrams,
    codes: Vec<u32>,
    absent: Option<u32>,
    /// This finds a state by whether it is shared, and by its code.
    states: HashMap<(bool, u32), State>,
    /// The transition relation is partitioned by how many processes take part in a rule, and by its broadcast.
    groups: Vec<((usize, Option<usize>), Bdd)>,
    /// This caches the relation by which one process receives a broadcast, by broadcast and process.
    receptions: HashMap<(usize, usize), Bdd>,
}

impl<'a> Encoding<'a> {
    pub fn new(system: &'a System, bytes: usize) -> AllocResult<Self> {
        let all = || 0..system.states.len() as State;
        let codes = system.coding.as_ref().map_or_else(|| all().collect(), |coding| coding.codes.clone());
        let greatest = |is_shared| {
            all().filter(|it| system.is_shared(*it) == is_shared).map(|it| codes[it as usize]).max().unwrap_or(0)
        };
        let loses = system.broadcasts.iter().flat_map(|it| it.transfers()).any(|(_, transfer)| match transfer {
            Transfer::Becomes(ends) => ends.is_empty(),
            Transfer::Blocks => false,
        });
        let absent = (loses || system.rules.iter().any(|it| it.needs.weight() != it.gives.weight()))
            .then(|| greatest(false) + 1);
        let [shared_bits, bits] =
            [greatest(true), absent.unwrap_or(greatest(false))].map(|code| (u32::BITS - code.leading_zeros()) as usize);
        let diagrams = Diagrams::new(shared_bits, bits, system.rules.len(), bytes)?;
        let states = all().map(|state| ((system.is_shared(state), codes[state as usize]), state)).collect();
        let mut this =
            Self { system, diagrams, codes, absent, states, groups: Vec::new(), receptions: HashMap::default() };

        let mut groups = IndexMap::<_, Vec<_>>::new();
        for Rule { needs, gives, broadcast, name: _ } in &system.rules {
            let size = this.size(needs).max(this.size(gives));
            let row =
                this.row(needs, size).zip(this.row(gives, size)).map(|(from, to)| from.into_iter().zip(to).collect());
            groups.entry((size, *broadcast)).or_default().extend(row);
        }
        this.groups = groups
            .into_iter()
            .map(|(key, rows)| Ok((key, this.diagrams.relation(0, &rows)?)))
            .collect::<AllocResult<_>>()?;
        Ok(this)
    }

    fn size(&self, vector: &Vector) -> usize {
        vector.iter().filter(|it| !self.system.is_shared(it.0)).map(|it| it.1 as usize).sum()
    }

    /// Returns the row of a vector, padded to `size` processes, or `None` if it cannot have that many.
    fn row(&self, vector: &Vector, size: usize) -> Option<Vec<u32>> {
        let missing = size.checked_sub(self.size(vector))?;
        let padding = if missing == 0 { 0 } else { self.absent? };
        let shared = self.system.coding.is_none().then_some(0);
        Some(
            shared
                .into_iter()
                .chain(vector.processes().map(|state| self.codes[state as usize]))
                .chain(vec![padding; missing])
                .collect(),
        )
    }

    fn vector(&self, row: &[u32]) -> Vector {
        Vector::of(row.iter().enumerate().filter_map(|(block, code)| self.states.get(&(block == 0, *code)).copied()))
    }

    fn local_codes(&self) -> impl Iterator<Item = u32> {
        self.states.keys().filter(|(is_shared, _)| !is_shared).map(|(_, code)| *code).chain(self.absent)
    }

    pub fn nothing(&self) -> Bdd {
        self.diagrams.constant(false)
    }

    pub fn nodes(&self) -> usize {
        self.diagrams.nodes()
    }

    /// Returns the invariant that the rows take for granted: that the shared variables have exactly one value.
    pub fn invariants(&self) -> Vec<Invariant> {
        Vec::from_iter(
            self.system.coding.iter().filter_map(|coding| Invariant::new(self.system, Vector::of(0..coding.shared))),
        )
    }

    pub fn has(&self, set: &Bdd, size: usize, vector: &Vector) -> bool {
        let narrow = |set, (block, code)| self.diagrams.cofactor(&set, block, code);
        self.row(vector, size).is_some_and(|row| row.into_iter().enumerate().fold(set.clone(), narrow).satisfiable())
    }

    /// Returns the rows of the minimal targets that have exactly `size` processes.
    pub fn targets(&self, goal: &Goal, size: usize) -> AllocResult<Bdd> {
        let mut all = self.nothing();
        for target in goal.targets.iter().filter(|it| self.size(&it.least) + it.choices.len() == size) {
            let fixed = self.row(&target.least, self.size(&target.least)).into_iter().flatten().map(|code| vec![code]);
            let chosen =
                target.choices.iter().map(|choice| choice.iter().map(|state| self.codes[*state as usize]).collect());
            let mut blocks = fixed.chain(chosen).enumerate();
            let rows = blocks.try_fold(self.diagrams.constant(true), |rows, (block, codes)| {
                rows.and(&self.diagrams.set(block, codes.into_iter())?)
            });
            all = all.or(&rows?)?;
        }
        self.diagrams.symmetric(all, size)
    }

    /// Returns the existential lifting of a set: the rows from which one process can be left out to get a row of the
    /// set.
    pub fn lift(&self, set: &Bdd, size: usize) -> AllocResult<Bdd> {
        (1..=size).try_fold(self.nothing(), |all, process| {
            all.or(&self.diagrams.with_gap(set, process)?.and(&self.diagrams.set(process, self.local_codes())?)?)
        })
    }

    /// Returns the predecessors of a set that are not `known`. Both sets are symmetric, so it is enough to let the
    /// first processes act.
    pub fn predecessors(&mut self, set: &Bdd, known: &Bdd, size: usize) -> AllocResult<Bdd> {
        let mut all = self.nothing();
        for ((acting, broadcast), relation) in
            self.groups.clone().into_iter().filter(|((acting, _), _)| *acting <= size)
        {
            let mut sources = self.diagrams.preimage(set, &relation, 0..=acting)?;
            for (broadcast, process) in
                broadcast.into_iter().flat_map(|it| (acting + 1..=size).map(move |process| (it, process)))
            {
                let reception = self.reception(broadcast, process)?;
                sources = self.diagrams.preimage(&sources, &reception, process..=process)?;
            }
            all = all.or(&self.diagrams.as_set(&sources)?)?;
        }
        self.diagrams.symmetric(known.imp_strict(&all)?, size)
    }

    fn reception(&mut self, broadcast: usize, process: usize) -> AllocResult<Bdd> {
        if let Some(known) = self.receptions.get(&(broadcast, process)) {
            return Ok(known.clone());
        }
        let end = |code| match self
            .states
            .get(&(false, code))
            .and_then(|state| self.system.broadcasts[broadcast].transfer(*state))
        {
            None => Some(code),
            Some(Transfer::Blocks) => None,
            Some(Transfer::Becomes(ends)) => ends.first().map(|end| self.codes[*end as usize]).or(self.absent),
        };
        let rows = Vec::from_iter(self.local_codes().filter_map(|code| Some(vec![(code, end(code)?)])));
        let reception = self.diagrams.relation(process, &rows)?;
        self.receptions.insert((broadcast, process), reception.clone());
        Ok(reception)
    }

    /// Returns a member of the set that some initial vector covers.
    pub fn start_in(&self, set: &Bdd, size: usize) -> Option<Vector> {
        let possible = (0..).zip(&self.system.states).filter(|(_, counter)| counter.most != Some(0));
        let (shared, local): (Vec<_>, Vec<_>) = possible.partition(|(state, _)| self.system.is_shared(*state));
        let supply =
            local.iter().map(|(state, counter)| (self.codes[*state as usize], counter.most.unwrap_or(u32::MAX)));
        let supply = Vec::from_iter(supply.chain(self.absent.map(|absent| (absent, u32::MAX))));
        let mut row = vec![shared.first().map_or(0, |(state, _)| self.codes[*state as usize])];
        self.complete(&self.diagrams.cofactor(set, 0, row[0]), &mut row, size, &supply).then(|| self.vector(&row))
    }

    /// Extends a row to a member of the set, and returns whether it could. `supply` has the codes that it may use, each
    /// with how often.
    fn complete(&self, rest: &Bdd, row: &mut Vec<u32>, size: usize, supply: &[(u32, u32)]) -> bool {
        rest.satisfiable()
            && (row.len() > size
                || supply.iter().enumerate().any(|(nth, &(code, most))| {
                    row.push(code);
                    let is_left = row[1..].iter().filter(|it| **it == code).count() <= most as usize;
                    let is_done = is_left
                        && self.complete(&self.diagrams.cofactor(rest, row.len() - 1, code), row, size, &supply[nth..]);
                    row.truncate(row.len() - usize::from(!is_done));
                    is_done
                }))
    }

    /// Returns the vectors of a symmetric set, or `None` if they are more than `most`.
    pub fn vectors(&self, set: &Bdd, size: usize, most: usize) -> Option<Vec<Vector>> {
        let mut vectors = Vec::new();
        let mut partial = vec![(Vec::new(), set.clone())];
        let mut steps_left = 50 * (most + 1);
        while let Some((row, rest)) = partial.pop().filter(|(_, rest)| rest.satisfiable()) {
            steps_left = steps_left.checked_sub(1).filter(|_| vectors.len() < most)?;
            if row.len() > size {
                vectors.push(self.vector(&row));
                continue;
            }
            let least = row.get(1..).and_then(<[u32]>::last).copied().unwrap_or(0);
            let longer = self.diagrams.codes(&rest, row.len(), least).into_iter().rev();
            partial.extend(longer.map(|(code, rest)| ([&row[..], &[code]].concat(), rest)));
        }
        Some(vectors)
    }
}
