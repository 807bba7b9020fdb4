//! Seeded property tests of LTL and fairness, on small random graphs.

#![cfg(test)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use utran_explore::ltl::{Fairness, Lasso, Ltl, Outcome, Product, SATISFIED, Tableau, find_lasso};
use utran_explore::store::InMemory;
use utran_explore::{Expansion, Halt, Limits, Search, State, Step, System};

const VERTICES: u8 = 4;
const CLASSES: u32 = 2;
/// The first two propositions are the vertex's own. Then come the classes that are enabled, and that have just moved.
const ENABLED: u32 = 2;
const MOVED: u32 = ENABLED + CLASSES;

/// A graph that gives each vertex its propositions, and its edges with their classes. A state is a vertex and the last
/// class to move.
#[derive(Debug, Clone)]
struct Graph(Vec<(u64, Vec<(u8, u8)>)>);

impl Graph {
    fn enabled(&self, vertex: u8) -> u64 {
        self.0[usize::from(vertex)].1.iter().fold(0, |classes, (_, class)| classes | 1 << class) % (1 << CLASSES)
    }

    fn letter(&self, [vertex, moved]: [u8; 2]) -> u64 {
        self.0[usize::from(vertex)].0 | self.enabled(vertex) << ENABLED | 1 << (MOVED + u32::from(moved))
    }

    /// Returns the letters of the stem and of two turns of the cycle, and where the second turn starts.
    fn word(&self, Lasso { stem, cycle }: &Lasso) -> (Vec<u64>, usize) {
        let mut states = vec![[0, CLASSES as u8]];
        for &step in stem[1..].iter().chain(cycle).chain(cycle) {
            let at = states[states.len() - 1];
            states.push(if step == Step::STAY { at } else { self.0[usize::from(at[0])].1[step as usize].into() });
        }
        assert_eq!(states[states.len() - 1], states[states.len() - 1 - cycle.len()]);
        (states.iter().map(|state| self.letter(*state)).collect(), states.len() - cycle.len())
    }

    /// Returns all lassos that have up to this many edges.
    fn lassos(&self, edges: usize) -> Vec<Lasso> {
        let mut paths = vec![(vec![0], vec![0_u8])];
        let mut lassos = Vec::new();
        while let Some((steps, vertices)) = paths.pop() {
            let (at, earlier) = vertices.split_last().unwrap();
            let entries = earlier.iter().enumerate().filter(|(_, vertex)| *vertex == at);
            lassos.extend(entries.map(|(nth, _)| Lasso { stem: steps[..=nth].into(), cycle: steps[nth + 1..].into() }));
            let onward = &self.0[usize::from(*at)].1;
            lassos.extend(onward.is_empty().then(|| Lasso { stem: steps.clone(), cycle: vec![Step::STAY] }));
            let longer = (0..)
                .zip(onward)
                .map(|(step, (next, _))| ([&steps[..], &[step]].concat(), [&vertices[..], &[*next]].concat()));
            paths.extend(longer.filter(|_| steps.len() <= edges));
        }
        lassos
    }

    fn find(&self, formula: &Ltl, fairness: Fairness) -> Option<Lasso> {
        match find_lasso(Product::new(self, &Tableau::new(formula).unwrap()), fairness, Limits::NONE).0 {
            Outcome::Found(lasso) => Some(lasso),
            // It is satisfied however it goes on, and some way to go on is fair.
            Outcome::Observed { monitor: SATISFIED, .. } => Some(Lasso { stem: Vec::new(), cycle: Vec::new() }),
            Outcome::Exhausted => None,
            outcome => panic!("{outcome:?}"),
        }
    }
}

impl System for &Graph {
    fn start(&mut self, expansion: &mut Expansion) {
        expansion.push(Step::default(), State { key: &[0, CLASSES as u8], bounds: &[] });
    }

    fn expand(&mut self, State { key, .. }: State, expansion: &mut Expansion) {
        expansion.letter = self.letter([key[0], key[1]]);
        expansion.enabled = self.enabled(key[0]);
        for (number, &(next, class)) in (0..).zip(&self.0[usize::from(key[0])].1) {
            expansion
                .push(Step { number, taken: 1 << class, postponed: 0 }, State { key: &[next, class], bounds: &[] });
        }
    }
}

/// Returns the value of the formula at each position of a word whose last letter is followed by that at `again`. It
/// goes by the definitions alone.
fn truth(formula: &Ltl, word @ (letters, again): &(Vec<u64>, usize)) -> Vec<bool> {
    let next = |position: usize| if position + 1 == letters.len() { *again } else { position + 1 };
    let each = |at: &dyn Fn(usize) -> bool| Vec::from_iter((0..letters.len()).map(at));
    let fixed = |pair: &[Ltl; 2], start: bool, at: fn(bool, bool, bool) -> bool| {
        let [a, b] = pair.each_ref().map(|operand| truth(operand, word));
        (0..=letters.len()).fold(each(&|_| start), |later, _| each(&|it| at(a[it], b[it], later[next(it)])))
    };
    let joined = |left: Vec<bool>, right: &Ltl, join: fn(bool, bool) -> bool| {
        Vec::from_iter(left.into_iter().zip(truth(right, word)).map(|(a, b)| join(a, b)))
    };
    match formula {
        Ltl::Constant(value) => each(&|_| *value),
        Ltl::Literal(proposition, value) => each(&|at| (letters[at] >> proposition & 1 == 1) == *value),
        Ltl::Next(operand, _) => {
            let later = truth(operand, word);
            each(&|at| later[next(at)])
        }
        Ltl::And(operands) => operands.iter().fold(each(&|_| true), |all, it| joined(all, it, |a, b| a && b)),
        Ltl::Or(operands) => operands.iter().fold(each(&|_| false), |any, it| joined(any, it, |a, b| a || b)),
        Ltl::Until(_, pair) => fixed(pair, false, |a, b, later| b || a && later),
        Ltl::Release(_, pair) => fixed(pair, true, |a, b, later| b && (a || later)),
    }
}

fn written_into(formula: Ltl, Fairness { weak, strong, .. }: Fairness) -> Ltl {
    (0..CLASSES).fold(formula, |formula, class| {
        let disabled = Ltl::Literal(ENABLED + class, false);
        let moves = Ltl::Literal(MOVED + class, true).eventually().always();
        let weakly = (weak >> class & 1 == 1).then(|| moves.clone().or(disabled.clone().eventually().always()));
        let strongly = (strong >> class & 1 == 1).then(|| moves.or(disabled.always().eventually()));
        weakly.into_iter().chain(strongly).fold(formula, Ltl::and)
    })
}

fn graph() -> impl Strategy<Value = Graph> {
    let edges = prop_oneof![1 => Just(Vec::new()), 15 => prop::collection::vec((0..VERTICES, 0..=CLASSES as u8), 1..4)];
    prop::collection::vec((0..4_u64, edges), usize::from(VERTICES)).prop_map(Graph)
}

fn formula() -> impl Strategy<Value = Ltl> {
    (0..2_u32, any::<bool>()).prop_map(|(proposition, value)| Ltl::Literal(proposition, value)).prop_recursive(
        3,
        8,
        2,
        |inner| {
            let pair = || [inner.clone(), inner.clone()];
            let list = || prop::collection::vec(inner.clone(), 0..4);
            prop_oneof![
                pair().prop_map(|[a, b]| a.and(b)),
                pair().prop_map(|[a, b]| a.or(b)),
                list().prop_map(Ltl::And),
                list().prop_map(Ltl::any),
                pair().prop_map(|[a, b]| a.until(b)),
                pair().prop_map(|[a, b]| a.releases(b)),
                inner.clone().prop_map(Ltl::next),
                inner.clone().prop_map(|operand| operand.eventually().always()),
                inner.clone().prop_map(|operand| operand.always().eventually()),
            ]
        },
    )
}

fn config() -> ProptestConfig {
    let given = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { 3000 };
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 2000, ..given }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_run_is_found_just_if_there_is_one(graph in graph(), formula in formula()) {
        match graph.find(&formula, Fairness::default()) {
            Some(lasso) if lasso.stem.is_empty() => prop_assert!(graph.lassos(7).iter().any(|it| truth(&formula, &graph.word(it))[0])),
            Some(lasso) => prop_assert!(truth(&formula, &graph.word(&lasso))[0], "{:?}", lasso),
            None => prop_assert!(graph.lassos(4).iter().all(|it| !truth(&formula, &graph.word(it))[0])),
        }
    }

    #[test]
    fn a_negated_formula_has_the_opposite_value_everywhere(formula in formula(), letters in prop::collection::vec(0..4_u64, 3..6), again in 0..3_usize) {
        let word = (letters, again);
        let opposite = Vec::from_iter(truth(&formula, &word).into_iter().map(|value| !value));
        prop_assert_eq!(truth(&formula.negated(), &word), opposite);
    }

    #[test]
    fn fairness_means_what_it_does_in_the_formula(graph in graph(), formula in formula(), weak in 0..4_u64, strong in 0..4_u64) {
        let fairness = Fairness { weak, strong, unconditional: 0 };
        let found = graph.find(&formula, fairness);
        let written = written_into(formula, fairness);
        prop_assert_eq!(found.is_some(), graph.find(&written, Fairness::default()).is_some());
        prop_assert!(found.filter(|it| !it.stem.is_empty()).is_none_or(|lasso| truth(&written, &graph.word(&lasso))[0]));
    }

    #[test]
    fn a_plain_search_does_where_no_cycle_is_needed(graph in graph(), formula in formula()) {
        let tableau = Tableau::new(&formula).unwrap();
        let mut search = Search::new(vec![Product::new(&graph, &tableau)], Box::new(InMemory::default())).unwrap();
        let is_found = search.run(Limits::NONE, |_| true).unwrap() == Halt::Observed(SATISFIED);
        let exists = graph.find(&written_into(formula, Fairness { weak: 1, ..Fairness::default() }), Fairness::default()).is_some();
        prop_assert!(tableau.needs_cycles() || is_found == exists);
    }
}
