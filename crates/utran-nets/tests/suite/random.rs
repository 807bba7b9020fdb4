//! Random nets, beside their unfoldings and a plain search that tries every binding.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use utran_nets::Pruning;

use crate::{counts, counts_of, load};

const VALUES: usize = 3;
/// The first two places hold values, and the last holds pairs of them.
const PLACES: usize = 3;
const VARIABLES: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Copy)]
enum Term {
    Constant(usize),
    Variable(usize),
    Successor(usize),
}

type Token = (usize, [Term; 2]);
type Binding = [usize; 3];
type Marking = [[u8; VALUES * VALUES]; PLACES];

struct Transition {
    inputs: Vec<Token>,
    outputs: Vec<Token>,
    /// Each gate is `a == b` or `a < b`.
    gate: (Term, bool, Term),
}

impl Term {
    fn random(chance: &mut Rng, variables: usize) -> Self {
        match chance.usize(..5) {
            kind if kind == 0 || variables == 0 => Self::Constant(chance.usize(..VALUES)),
            1 => Self::Successor(chance.usize(..variables)),
            _ => Self::Variable(chance.usize(..variables)),
        }
    }

    fn value(self, binding: Binding) -> usize {
        match self {
            Self::Constant(value) => value,
            Self::Variable(variable) => binding[variable],
            Self::Successor(variable) => (binding[variable] + 1) % VALUES,
        }
    }

    fn text(self) -> String {
        match self {
            Self::Constant(value) => (value + 1).to_string(),
            Self::Variable(variable) => VARIABLES[variable].into(),
            Self::Successor(variable) => format!("+{}", VARIABLES[variable]),
        }
    }
}

fn tokens(chance: &mut Rng, count: usize, variables: usize) -> Vec<Token> {
    let token = |_| match (chance.usize(..PLACES), Term::random(chance, variables)) {
        (2, first) => (2, [first, Term::random(chance, variables)]),
        (place, only) => (place, [only, Term::Constant(0)]),
    };
    (0..count).map(token).collect()
}

fn written((place, [a, b]): &Token) -> String {
    if *place == 2 { format!("{{{}, {}}}", a.text(), b.text()) } else { a.text() }
}

fn count<'a>(marking: &'a mut Marking, (place, [a, b]): &Token, binding: Binding) -> &'a mut u8 {
    &mut marking[*place][a.value(binding) + VALUES * b.value(binding)]
}

impl Transition {
    /// Returns a random transition. It makes no more tokens than it takes, so that the net is bounded.
    fn random(chance: &mut Rng) -> Self {
        let taken = chance.usize(1..=3);
        let lost = usize::from(chance.usize(..5) == 0);
        let gate = match chance.bool() {
            true => (Term::random(chance, 3), chance.bool(), Term::random(chance, 3)),
            false => (Term::Constant(0), true, Term::Constant(0)),
        };
        Self { inputs: tokens(chance, taken, 2), outputs: tokens(chance, taken - lost, 3), gate }
    }

    fn text(&self, number: usize) -> String {
        let arcs =
            |tokens: &[Token]| String::from_iter(tokens.iter().map(|it| format!("p{}: {}; ", it.0, written(it))));
        let inputs = arcs(&self.inputs);
        let outputs = arcs(&self.outputs);
        let (a, is_equation, b) = self.gate;
        let gate = [a.text(), b.text()].join(if is_equation { " == " } else { " < " });
        format!("trans t{number} {{ T x; T y; T z; }} in {{ {inputs}}} out {{ {outputs}}} gate {gate};\n")
    }

    fn successors(&self, marking: Marking) -> impl Iterator<Item = Marking> {
        let (a, is_equation, b) = self.gate;
        let terms = Vec::from_iter(self.inputs.iter().chain(&self.outputs).flat_map(|token| token.1).chain([a, b]));
        let is_used = move |variable| {
            terms.iter().any(|term| matches!(term, Term::Variable(it) | Term::Successor(it) if *it == variable))
        };
        let bindings = (0..VALUES.pow(3)).map(|code| [0, 1, 2].map(|digit| code / VALUES.pow(digit) % VALUES));
        bindings.filter(move |binding| (0..3).all(|it| is_used(it) || binding[it] == 0)).filter_map(move |binding| {
            let mut next = marking;
            let [a, b] = [a, b].map(|term| term.value(binding));
            for token in &self.inputs {
                let held = count(&mut next, token, binding);
                *held = held.checked_sub(1)?;
            }
            self.outputs.iter().for_each(|token| *count(&mut next, token, binding) += 1);
            (if is_equation { a == b } else { a < b }).then_some(next)
        })
    }
}

fn search(initial: &[Token], transitions: &[Transition]) -> (u64, u64) {
    let mut start = Marking::default();
    initial.iter().for_each(|token| *count(&mut start, token, [0; 3]) += 1);
    let mut seen = BTreeSet::from([start]);
    let mut waiting = VecDeque::from([start]);
    let mut arcs = 0;
    while let Some(marking) = waiting.pop_front() {
        for next in transitions.iter().flat_map(|transition| transition.successors(marking)) {
            arcs += 1;
            waiting.extend(seen.insert(next).then_some(next));
        }
    }
    (seen.len() as u64, arcs)
}

#[test]
fn a_net_and_its_unfoldings_have_the_same_counts() {
    let mut lively = 0;
    let mut pruned = 0;
    for seed in 0..200 {
        let mut chance = Rng::with_seed(seed);
        let initial = tokens(&mut chance, 5, 0);
        let transitions = [(); 4].map(|()| Transition::random(&mut chance));
        let mut text = String::from("typedef unsigned (1..3) T; typedef struct { T a; T b; } Pair;\n");
        for place in 0..PLACES {
            // Each of these is packed in another way.
            let types = if place == 2 {
                ["Pair", "(0..5) Pair", "struct { T a; unsigned (1..30) b; }"]
            } else {
                ["T", "(0..5) T", "unsigned (0..99)"]
            };
            let held = String::from_iter(initial.iter().filter(|it| it.0 == place).map(|it| written(it) + ", "));
            text += &format!("place p{place} {}: {held}empty;\n", types[chance.usize(..3)]);
        }
        text.extend(transitions.iter().enumerate().map(|(number, transition)| transition.text(number)));

        let expected = search(&initial, &transitions);
        assert_eq!(counts(&text), expected, "{text}");
        let [whole, coverable] = [Pruning::None, Pruning::Coverable].map(|how| load(&text).unfold(how).unwrap().pnml);
        assert_eq!([&whole, &coverable].map(|pnml| counts_of(&load(pnml))), [expected; 2], "{text}");
        lively += usize::from(expected.0 > 20);
        pruned += usize::from(coverable.len() < whole.len());
    }
    assert!(lively > 50 && pruned > 50, "{lively} and {pruned}");
}
