//! A formula as an automaton that is never built. Its state is the set of subformulas that the rest of a run must
//! satisfy, and its steps are worked out for the letters that occur.

use utran_automata::{Fingerprint, Fingerprinted};

use super::Ltl;

/// A set of subformulas.
pub type Duties = u128;

/// Sorting out so many takes the square of their number.
const MAX_WAYS: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the formula has more than 128 different parts, more than 64 that promise something, or too many alternatives")]
pub struct TooLarge;

#[derive(Debug, Clone)]
pub struct Tableau {
    /// Each after its operands.
    parts: Vec<Part>,
    whole: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Constant(bool),
    Is(u32, bool),
    And(usize, usize),
    Or(usize, usize),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

/// One way to satisfy some duties.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Way {
    /// From the next state on.
    pub duties: Duties,
    /// The `Until`s that it puts off.
    pub owed: u64,
}

impl Tableau {
    pub fn new(formula: &Ltl) -> Result<Self, TooLarge> {
        let mut tableau = Self { parts: Vec::new(), whole: 0 };
        tableau.whole = tableau.add(formula)?;
        let promises = tableau.promises_before(tableau.parts.len());
        if promises > u64::BITS as usize || tableau.most_ways() > MAX_WAYS { Err(TooLarge) } else { Ok(tableau) }
    }

    /// If not, every run that satisfies the formula has a prefix that shows it.
    pub fn needs_cycles(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Release(..)))
    }

    /// Whether it can tell a letter from the same one twice.
    pub fn counts_steps(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Next(_)))
    }

    pub(super) fn start(&self) -> Duties {
        1 << self.whole
    }

    pub(super) fn bytes_of_duties(&self) -> usize {
        self.parts.len().div_ceil(8)
    }

    /// None of them asks for more than another.
    pub(super) fn ways(&self, duties: Duties, letter: u64) -> Vec<Way> {
        let met = vec![Way::default()];
        let mut of_parts = Vec::<Vec<Way>>::new();
        for (position, part) in self.parts.iter().enumerate() {
            let again = |owed| [Way { duties: 1 << position, owed }];
            let ways = match *part {
                Part::Constant(true) => met.clone(),
                Part::Is(proposition, value) if (letter >> proposition & 1 == 1) == value => met.clone(),
                Part::Constant(false) | Part::Is(..) => Vec::new(),
                Part::And(a, b) => both(&of_parts[a], &of_parts[b]),
                Part::Or(a, b) => either(&of_parts[a], &of_parts[b]),
                Part::Next(a) => vec![Way { duties: 1 << a, owed: 0 }],
                Part::Until(a, b) => {
                    either(&of_parts[b], &both(&of_parts[a], &again(1 << self.promises_before(position))))
                }
                Part::Release(a, b) => both(&of_parts[b], &either(&of_parts[a], &again(0))),
            };
            of_parts.push(ways);
        }
        let due = of_parts.iter().enumerate().filter(|(position, _)| duties >> position & 1 == 1);
        due.fold(met, |ways, (_, of_part)| both(&ways, of_part))
    }

    /// Of any part. One that the letter decides has none that count here, since it leaves no choice.
    fn most_ways(&self) -> u64 {
        let mut ways = Vec::<u64>::new();
        for part in &self.parts {
            ways.push(match *part {
                Part::Constant(_) | Part::Is(..) => 0,
                Part::Next(_) => 1,
                Part::And(a, b) => ways[a].saturating_mul(ways[b]).max(ways[a]).max(ways[b]),
                Part::Or(a, b) => ways[a].saturating_add(ways[b]),
                Part::Until(a, b) => ways[a].max(1).saturating_add(ways[b]),
                Part::Release(a, b) => ways[a].saturating_add(1).saturating_mul(ways[b].max(1)),
            });
        }
        ways.into_iter().max().unwrap_or(0)
    }

    fn promises_before(&self, position: usize) -> usize {
        self.parts[..position].iter().filter(|part| matches!(part, Part::Until(..))).count()
    }

    /// Adds the formula after its operands, and returns its position. The order is part of the format of stored states.
    fn add(&mut self, formula: &Ltl) -> Result<usize, TooLarge> {
        let part = match formula {
            Ltl::Constant(value) => Part::Constant(*value),
            Ltl::Literal(proposition, value) => Part::Is(*proposition, *value),
            Ltl::And(operands) => return self.add_chain(Part::And, operands, true),
            Ltl::Or(operands) => return self.add_chain(Part::Or, operands, false),
            Ltl::Until(_, pair) => Part::Until(self.add(&pair[0])?, self.add(&pair[1])?),
            Ltl::Release(_, pair) => Part::Release(self.add(&pair[0])?, self.add(&pair[1])?),
            Ltl::Next(operand, _) => Part::Next(self.add(operand)?),
        };
        self.intern(part)
    }

    /// Joins the operands from the left. `if_empty` is the value of a chain without any.
    fn add_chain(
        &mut self,
        join: fn(usize, usize) -> Part,
        operands: &[Ltl],
        if_empty: bool,
    ) -> Result<usize, TooLarge> {
        let Some((first, rest)) = operands.split_first() else { return self.intern(Part::Constant(if_empty)) };
        let mut chain = self.add(first)?;
        for operand in rest {
            let next = self.add(operand)?;
            chain = self.intern(join(chain, next))?;
        }
        Ok(chain)
    }

    fn intern(&mut self, part: Part) -> Result<usize, TooLarge> {
        let position = self.parts.iter().position(|known| *known == part).unwrap_or(self.parts.len());
        self.parts.extend((position == self.parts.len()).then_some(part));
        if position < Duties::BITS as usize { Ok(position) } else { Err(TooLarge) }
    }
}

impl Fingerprinted for Tableau {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { parts, whole } = self;
        hash.with(parts).with(whole);
    }
}

impl Fingerprinted for Part {
    fn feed(&self, hash: &mut Fingerprint) {
        match self {
            Self::Constant(value) => hash.with("constant").with(value),
            Self::Is(proposition, value) => hash.with("literal").with(proposition).with(value),
            Self::And(a, b) => hash.with("and").with(a).with(b),
            Self::Or(a, b) => hash.with("or").with(a).with(b),
            Self::Next(a) => hash.with("next").with(a),
            Self::Until(a, b) => hash.with("until").with(a).with(b),
            Self::Release(a, b) => hash.with("release").with(a).with(b),
        };
    }
}

fn both(left: &[Way], right: &[Way]) -> Vec<Way> {
    let join = |a: &Way, b: &Way| Way { duties: a.duties | b.duties, owed: a.owed | b.owed };
    easiest(left.iter().flat_map(|a| right.iter().map(move |b| join(a, b))).collect())
}

fn either(left: &[Way], right: &[Way]) -> Vec<Way> {
    easiest([left, right].concat())
}

fn easiest(mut ways: Vec<Way>) -> Vec<Way> {
    // A subset sorts before its supersets.
    ways.sort_unstable();
    let mut kept = Vec::<Way>::new();
    for way in ways {
        if !kept.iter().any(|easier| easier.duties & !way.duties == 0 && easier.owed & !way.owed == 0) {
            kept.push(way);
        }
    }
    kept
}
