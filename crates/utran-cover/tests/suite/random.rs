//! Seeded random protocols, against a plain search of what their text says.

use std::collections::HashSet;
use std::fmt;

use fastrand::Rng;
use utran_cover::{Algorithm, Inconclusive, Notation, Proof, Protocol, Vector, Verdict};

use crate::{ALGORITHMS, LIMITS, read};

/// The plain search leaves out the vectors with more processes than this.
const MAX_PROCESSES: i64 = 7;

type Counts = Vec<i64>;

struct Model {
    rules: Vec<Rule>,
    /// The first counter may start with more than this says.
    start: Counts,
    target: Counts,
}

struct Rule {
    least: Counts,
    /// This counter must have no more than its least.
    exact: Option<usize>,
    /// Each counter becomes the sum of some counters and a constant.
    updates: Vec<(Vec<usize>, i64)>,
}

impl Model {
    /// Returns a model with local steps, rendezvous and broadcasts. A wild one also tests for zero, and makes, loses
    /// and copies processes.
    fn random(seed: u64, is_wild: bool) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let states = rng.usize(3..=5);
        let scatter = |rng: &mut Rng, processes: usize, from: usize| {
            let mut counts = vec![0; states];
            (0..processes).for_each(|_| counts[rng.usize(from..states)] += 1);
            counts
        };
        let rule = |rng: &mut Rng| {
            let actors = rng.usize(1..=3);
            let is_broadcast = rng.u8(..3) == 0;
            let arrivals = if is_wild { rng.usize(0..=3) } else { actors };
            let mut least = scatter(rng, actors, 0);
            let gives = scatter(rng, arrivals, 0);
            if rng.u8(..3) == 0 {
                least.fill(0);
                least[0] = actors as i64;
            }
            let mut updates = Vec::from_iter(gives.into_iter().map(|count| (Vec::new(), count)));
            for (state, taken) in least.iter().enumerate() {
                for _ in 0..if is_wild && rng.u8(..8) == 0 { rng.u8(..3) } else { 1 } {
                    let end = if is_broadcast && rng.bool() { rng.usize(..states) } else { state };
                    updates[end].0.push(state);
                    updates[end].1 -= taken;
                }
            }
            // So that the guard alone does not keep a counter from getting negative.
            if is_wild && rng.u8(..6) == 0 {
                updates[rng.usize(..states)].1 -= 1;
            }
            Rule { least, exact: (is_wild && rng.u8(..4) == 0).then(|| rng.usize(..states)), updates }
        };
        let rules = (0..rng.usize(2..=5)).map(|_| rule(rng)).collect();
        let others = rng.usize(..=1);
        let bad = rng.usize(2..=3);
        let mut start = scatter(rng, others, 1);
        start[0] = rng.i64(0..=1);
        Self { rules, start, target: scatter(rng, bad, 1) }
    }

    fn is_bad(&self, counts: &Counts) -> bool {
        covers(counts, &self.target)
    }

    fn reaches_target(&self, mut waiting: Vec<Counts>) -> bool {
        let mut seen = HashSet::new();
        while let Some(counts) = waiting.pop() {
            if self.is_bad(&counts) {
                return true;
            } else if counts.iter().sum::<i64>() <= MAX_PROCESSES && seen.insert(counts.clone()) {
                waiting.extend(self.rules.iter().filter_map(|rule| rule.fire(&counts)));
            }
        }
        false
    }

    fn starts(&self) -> Vec<Counts> {
        (self.start[0]..=MAX_PROCESSES).map(|first| [&[first], &self.start[1..]].concat()).collect()
    }

    /// Returns whether the verdict fits the plain search, and whether its run fits the text.
    fn bears_out(&self, verdict: &Verdict, protocol: &Protocol) -> bool {
        let counts = |vector: &Vector| Vec::from_iter((0..self.start.len() as u32).map(|it| vector.count(it).into()));
        match verdict {
            Verdict::Holds(_) => !self.reaches_target(self.starts()),
            Verdict::Violated(run) => {
                let number = |rule: usize| protocol.system.rules[rule].name["rule ".len()..].parse::<usize>().unwrap();
                let start: Counts = counts(&run.start);
                let is_initial = start[0] >= self.start[0] && start[1..] == self.start[1..];
                let end = run.steps.iter().try_fold(start, |before, (rule, after)| {
                    self.rules[number(*rule) - 1].fire(&before).filter(|fired| *fired == counts(after))
                });
                is_initial && end.is_some_and(|end| self.is_bad(&end))
            }
            Verdict::Undecided(reason) => match reason {
                Inconclusive::Spurious => self.rules.iter().any(|rule| rule.exact.is_some()),
                Inconclusive::Copying => self.rules.iter().any(Rule::copies),
                _ => false,
            },
        }
    }
}

impl Rule {
    fn fire(&self, before: &Counts) -> Option<Counts> {
        let value = |(sum, constant): &(Vec<usize>, i64)| constant + sum.iter().map(|it| before[*it]).sum::<i64>();
        let is_enabled = covers(before, &self.least) && self.exact.is_none_or(|it| before[it] == self.least[it]);
        Some(Vec::from_iter(self.updates.iter().map(value))).filter(|it| is_enabled && it.iter().all(|it| *it >= 0))
    }

    fn copies(&self) -> bool {
        let mut seen = HashSet::new();
        self.updates.iter().flat_map(|(sum, _)| sum).any(|state| !seen.insert(state))
    }
}

fn covers(counts: &Counts, least: &Counts) -> bool {
    counts.iter().zip(least).all(|(count, least)| count >= least)
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bounds = |counts: &Counts, is_exact: &dyn Fn(usize) -> bool| {
            let bound = |(state, count)| format!("x{state} {} {count}", if is_exact(state) { "=" } else { ">=" });
            Vec::from_iter(counts.iter().enumerate().map(bound)).join(", ")
        };
        let update = |(state, (sum, constant)): (usize, &(Vec<usize>, i64))| {
            format!("x{state}' = {}0 {constant:+}", String::from_iter(sum.iter().map(|it| format!("x{it} + "))))
        };
        writeln!(f, "vars {}\nrules", String::from_iter((0..self.start.len()).map(|state| format!("x{state} "))))?;
        for Rule { least, exact, updates } in &self.rules {
            let updates = Vec::from_iter(updates.iter().enumerate().map(update)).join(", ");
            writeln!(f, "{} -> {updates};", bounds(least, &|state| *exact == Some(state)))?;
        }
        write!(f, "init {}\ntarget {}", bounds(&self.start, &|state| state > 0), bounds(&self.target, &|_| false))
    }
}

/// Returns how many of a thousand protocols hold, or else the first on which the searches differ.
fn compare(symbolic: Algorithm) -> Result<usize, String> {
    let basis = |verdict: &Verdict| match verdict {
        Verdict::Holds(Proof { basis, .. }) => basis.clone().map(HashSet::<Vector>::from_iter),
        _ => None,
    };
    (0..1000).try_fold(0, |holding, seed| {
        let model = Model::random(seed, false);
        let protocol = read(Notation::Counters, &model.to_string());
        let [pruned, plain, symbolic] =
            [ALGORITHMS[0], ALGORITHMS[1], symbolic].map(|it| it.decide(&protocol.system, &protocol.goals[0], LIMITS));
        let agree = [&pruned, &plain, &symbolic].iter().all(|verdict| model.bears_out(verdict, &protocol))
            && basis(&pruned).is_some() == basis(&plain).is_some()
            && basis(&plain) == basis(&symbolic);
        let difference = || format!("{model}\n{pruned:?}\n{plain:?}\n{symbolic:?}");
        agree.then(|| holding + usize::from(basis(&plain).is_some())).ok_or_else(difference)
    })
}

#[test]
fn both_algorithms_agree_with_each_other_and_with_a_plain_search() {
    let holding = compare(Algorithm::SYMBOLIC).unwrap_or_else(|difference| panic!("{difference}"));
    assert!((200..800).contains(&holding), "{holding} hold, so one verdict is hardly tested");
}

#[test]
fn the_symbolic_search_is_unsound_if_it_stops_after_one_stable_size() {
    assert!(compare(Algorithm::Symbolic { stable_sizes: Some(1) }).is_err());
}

#[test]
fn zero_tests_resets_and_copies_mean_what_they_say() {
    let mut words = HashSet::new();
    for model in (0..1000).map(|seed| Model::random(seed, true)) {
        let protocol = read(Notation::Counters, &model.to_string());
        for algorithm in ALGORITHMS {
            let verdict = algorithm.decide(&protocol.system, &protocol.goals[0], LIMITS);
            assert!(model.bears_out(&verdict, &protocol), "{model}\n{algorithm:?}: {verdict:?}");
            words.insert(crate::word(&verdict));
        }
    }
    assert_eq!(words.len(), 3);
}
