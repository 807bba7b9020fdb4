//! The tableau construction: a formula of LTL as a generalised Büchi automaton that is built on the fly.
//!
//! It follows Gerth, Peled, Vardi and Wolper, "Simple on-the-fly automatic verification of linear temporal logic"
//! (1995), with acceptance on transitions as in Couvreur, "On-the-fly verification of linear temporal logic" (FM 1999).
//! A state is the set of subformulas that the rest of a run must satisfy. Its transitions are worked out only for the
//! letters that occur, by the expansion laws `a U b = b || a && X (a U b)` and `a R b = b && (a || X (a R b))`. Each
//! `Until` has one acceptance set, of the transitions that do not postpone it.

use utran_automata::{Fingerprint, Fingerprinted};

use super::Ltl;

/// A state of the tableau, with a bit for each subformula that the rest of the run must satisfy.
pub type Obligations = u128;

/// A subformula may have at most this many transitions, since minimising them takes the square of their number.
const MAX_TRANSITIONS: u64 = 4096;

/// A formula does not fit in the bits of a state or of the acceptance sets, or has too many transitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the formula has more than 128 different parts, more than 64 that promise something, or too many alternatives")]
pub struct TooLarge;

/// A formula as a generalised Büchi automaton with acceptance on its transitions.
#[derive(Debug, Clone)]
pub struct Tableau {
    /// The distinct subformulas, each after its operands.
    subformulas: Vec<Subformula>,
    root: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Subformula {
    Constant(bool),
    Literal(u32, bool),
    And(usize, usize),
    Or(usize, usize),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

/// One way to meet some obligations in the current state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transition {
    /// What the run must satisfy from the next state on.
    pub obligations: Obligations,
    /// The `Until`s that this transition postpones, which are the acceptance sets that it is not in.
    pub postponed: u64,
}

impl Tableau {
    pub fn new(formula: &Ltl) -> Result<Self, TooLarge> {
        let mut tableau = Self { subformulas: Vec::new(), root: 0 };
        tableau.root = tableau.add(formula)?;
        let acceptance_sets = tableau.untils_before(tableau.subformulas.len());
        if acceptance_sets > u64::BITS as usize || tableau.most_transitions() > MAX_TRANSITIONS {
            Err(TooLarge)
        } else {
            Ok(tableau)
        }
    }

    /// Returns whether it takes an infinite run to satisfy the formula. If not, the formula is co-safe: every run that
    /// satisfies it has a prefix that shows so.
    pub fn needs_cycles(&self) -> bool {
        self.subformulas.iter().any(|subformula| match subformula {
            Subformula::Release(..) => true,
            Subformula::Constant(_)
            | Subformula::Literal(..)
            | Subformula::And(..)
            | Subformula::Or(..)
            | Subformula::Next(_)
            | Subformula::Until(..) => false,
        })
    }

    /// Returns whether the formula has a next operator, and so may tell a letter from the same letter twice.
    pub fn is_stutter_sensitive(&self) -> bool {
        self.subformulas.iter().any(|subformula| match subformula {
            Subformula::Next(_) => true,
            Subformula::Constant(_)
            | Subformula::Literal(..)
            | Subformula::And(..)
            | Subformula::Or(..)
            | Subformula::Until(..)
            | Subformula::Release(..) => false,
        })
    }

    pub(super) fn start(&self) -> Obligations {
        1 << self.root
    }

    pub(super) fn bytes_of_obligations(&self) -> usize {
        self.subformulas.len().div_ceil(8)
    }

    /// Returns the transitions out of a state on this letter. None of them asks for more than another does.
    pub(super) fn transitions(&self, obligations: Obligations, letter: u64) -> Vec<Transition> {
        let met = vec![Transition::default()];
        let mut of_subformulas = Vec::<Vec<Transition>>::new();
        for (position, subformula) in self.subformulas.iter().enumerate() {
            let again = |postponed| [Transition { obligations: 1 << position, postponed }];
            let transitions = match *subformula {
                Subformula::Constant(true) => met.clone(),
                Subformula::Literal(proposition, value) if (letter >> proposition & 1 == 1) == value => met.clone(),
                Subformula::Constant(false) | Subformula::Literal(..) => Vec::new(),
                Subformula::And(a, b) => both(&of_subformulas[a], &of_subformulas[b]),
                Subformula::Or(a, b) => either(&of_subformulas[a], &of_subformulas[b]),
                Subformula::Next(a) => vec![Transition { obligations: 1 << a, postponed: 0 }],
                Subformula::Until(a, b) => {
                    either(&of_subformulas[b], &both(&of_subformulas[a], &again(1 << self.untils_before(position))))
                }
                Subformula::Release(a, b) => both(&of_subformulas[b], &either(&of_subformulas[a], &again(0))),
            };
            of_subformulas.push(transitions);
        }
        let due = of_subformulas.iter().enumerate().filter(|(position, _)| obligations >> position & 1 == 1);
        due.fold(met, |transitions, (_, of_subformula)| both(&transitions, of_subformula))
    }

    /// Returns a bound on the transitions of any one subformula. One that the letter decides counts as having none,
    /// since it leaves no choice.
    fn most_transitions(&self) -> u64 {
        let mut transitions = Vec::<u64>::new();
        for subformula in &self.subformulas {
            transitions.push(match *subformula {
                Subformula::Constant(_) | Subformula::Literal(..) => 0,
                Subformula::Next(_) => 1,
                Subformula::And(a, b) => {
                    transitions[a].saturating_mul(transitions[b]).max(transitions[a]).max(transitions[b])
                }
                Subformula::Or(a, b) => transitions[a].saturating_add(transitions[b]),
                Subformula::Until(a, b) => transitions[a].max(1).saturating_add(transitions[b]),
                Subformula::Release(a, b) => transitions[a].saturating_add(1).saturating_mul(transitions[b].max(1)),
            });
        }
        transitions.into_iter().max().unwrap_or(0)
    }

    fn untils_before(&self, position: usize) -> usize {
        self.subformulas[..position].iter().filter(|subformula| matches!(subformula, Subformula::Until(..))).count()
    }

    /// Adds the formula after its operands, and returns its position. The order is part of the format of stored states.
    fn add(&mut self, formula: &Ltl) -> Result<usize, TooLarge> {
        let subformula = match formula {
            Ltl::Constant(value) => Subformula::Constant(*value),
            Ltl::Literal(proposition, value) => Subformula::Literal(*proposition, *value),
            Ltl::And(operands) => return self.add_chain(Subformula::And, operands, true),
            Ltl::Or(operands) => return self.add_chain(Subformula::Or, operands, false),
            Ltl::Until(_, pair) => Subformula::Until(self.add(&pair[0])?, self.add(&pair[1])?),
            Ltl::Release(_, pair) => Subformula::Release(self.add(&pair[0])?, self.add(&pair[1])?),
            Ltl::Next(operand, _) => Subformula::Next(self.add(operand)?),
        };
        self.intern(subformula)
    }

    /// Joins the operands from the left. `if_empty` is the value of a chain without any.
    fn add_chain(
        &mut self,
        join: fn(usize, usize) -> Subformula,
        operands: &[Ltl],
        if_empty: bool,
    ) -> Result<usize, TooLarge> {
        let Some((first, rest)) = operands.split_first() else { return self.intern(Subformula::Constant(if_empty)) };
        let mut chain = self.add(first)?;
        for operand in rest {
            let next = self.add(operand)?;
            chain = self.intern(join(chain, next))?;
        }
        Ok(chain)
    }

    fn intern(&mut self, subformula: Subformula) -> Result<usize, TooLarge> {
        let position = self.subformulas.iter().position(|known| *known == subformula).unwrap_or(self.subformulas.len());
        self.subformulas.extend((position == self.subformulas.len()).then_some(subformula));
        if position < Obligations::BITS as usize { Ok(position) } else { Err(TooLarge) }
    }
}

impl Fingerprinted for Tableau {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { subformulas, root } = self;
        hash.with(subformulas).with(root);
    }
}

impl Fingerprinted for Subformula {
    fn feed(&self, hash: &mut Fingerprint) {
        match self {
            Self::Constant(value) => hash.with("constant").with(value),
            Self::Literal(proposition, value) => hash.with("literal").with(proposition).with(value),
            Self::And(a, b) => hash.with("and").with(a).with(b),
            Self::Or(a, b) => hash.with("or").with(a).with(b),
            Self::Next(a) => hash.with("next").with(a),
            Self::Until(a, b) => hash.with("until").with(a).with(b),
            Self::Release(a, b) => hash.with("release").with(a).with(b),
        };
    }
}

fn both(left: &[Transition], right: &[Transition]) -> Vec<Transition> {
    let join = |a: &Transition, b: &Transition| Transition {
        obligations: a.obligations | b.obligations,
        postponed: a.postponed | b.postponed,
    };
    minimal(left.iter().flat_map(|a| right.iter().map(move |b| join(a, b))).collect())
}

fn either(left: &[Transition], right: &[Transition]) -> Vec<Transition> {
    minimal([left, right].concat())
}

/// Drops each transition that has all the obligations of another and postpones all that the other does.
fn minimal(mut transitions: Vec<Transition>) -> Vec<Transition> {
    // A subset sorts before its supersets.
    transitions.sort_unstable();
    let mut kept = Vec::<Transition>::new();
    for transition in transitions {
        if !kept.iter().any(|easier| {
            easier.obligations & !transition.obligations == 0 && easier.postponed & !transition.postponed == 0
        }) {
            kept.push(transition);
        }
    }
    kept
}
