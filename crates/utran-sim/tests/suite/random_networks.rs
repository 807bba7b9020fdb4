//! Seeded property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make them longer, or other.

use std::collections::BTreeSet;

use crate::common::{BothBackEnds, fast, model, network, plain, simulator, whole};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use utran_automata::Model;
use utran_automata::model::Storage;
use utran_sim::statistics::interval;
use utran_sim::{BackEnd, Run, Simulator, State};

const HORIZON: f64 = 5.0;

const SHARED: &str = "
    int[0, 2] a, b, cells[3];
    struct { bool on; int[0, 2] level; } lamp;
    clock g;
    bool has(int v) { return exists (i : int[0, 2]) cells[i] == v; }
    void turn(int[0, 2] &v, int by) { v = (v + by) % 3; }";

const LOCAL: &str = "clock x; int[0, 2] n; bool is_mine() { return cells[ME] == n; } void note() { cells[ME] = n; }";

/// The kinds of location, each with two guards that let time pass before it is left. The first is for an edge that
/// prevents time-locks.
const KINDS: &[(&str, &str, &str)] = &[
    ("while x <= 2", "x >= 1", "x >= 1"),
    ("while x <= 1", "x >= 1", "x == 1"),
    ("later while x <= 1", "x >= 1", "x >= 1"),
    ("while x <= 2 + ME", "x >= 2", "x > 0 && x < 1"),
    ("while x <= 3 && (ME == 0 || x <= 2)", "x >= 1 + n % 2", "x > 0 && g >= 1"),
    ("while x <= 1 + ME", "x >= 1 + ME && (a == 1 || g >= 0)", "x == 1 + ME"),
    ("rate 1", "true", "true"),
    ("rate 0.5 + a", "x >= 1", "true"),
    ("urgent", "true", "true"),
    ("committed", "true", "true"),
];
const TIMED_KINDS: usize = 8;

const CONDITIONS: &[&str] =
    &["true", "true", "a == k", "a != b", "has(1)", "is_mine()", "n < 2", "lamp.on", "cells[a] > 0", "k != ME"];
const UPDATES: &[&str] = &[
    "a = k",
    "turn(b, 1 + ME)",
    "turn(cells[n], 1)",
    "n = (n + 1) % 3",
    "note()",
    "lamp.on = !lamp.on, lamp.level = n",
    "g = 0",
    "b = a",
];
const RANDOM_UPDATES: &[&str] = &["a = fint(random(3))", "n = random(1) < 0.3"];
const CHANNELS: &[&str] = &["c", "c", "d[0]", "d[ME % 2]", "d[k % 2]", "d[a % 2]"];
const GOALS: &[&str] = &["a == 2", "b == 1 && n == 0", "has(2)", "lamp.level == 1", "l2 && a == 0", "!l0 && b == 2"];

/// An edge's target, whether it selects, its condition, its direction and channel, and its update.
type EdgeParts = (usize, bool, &'static str, &'static str, &'static str, &'static str);

fn automaton(updates: Vec<&'static str>) -> impl Strategy<Value = String> {
    let edge = (
        0..4_usize,
        any::<bool>(),
        select(CONDITIONS),
        select(&["", "!", "?", "?"][..]),
        select(CHANNELS),
        select(updates),
    );
    let edges = || prop::collection::vec(edge.clone(), 0..3);
    [(0..TIMED_KINDS, edges()), (0..KINDS.len(), edges()), (0..KINDS.len(), edges())].prop_map(|locations| {
        let mut text =
            "edge fork -> l0 weight 1 + a do x = 0  edge fork -> l0 weight 2 do x = 0, turn(n, 1)\n".to_owned();
        for (source, (kind, edges)) in locations.into_iter().enumerate() {
            let (kind, escape, timing) = KINDS[kind];
            text +=
                &format!("location l{source} {kind}  edge l{source} -> l{} when {escape} do x = 0\n", (source + 1) % 3);
            text.extend(edges.into_iter().map(|parts| write_edge(source, timing, parts)));
        }
        text + "location fork branchpoint"
    })
}

/// An edge that sends leads onwards or to the first location, where time must pass, so that no run is endless.
fn write_edge(
    source: usize,
    timing: &str,
    (target, selects, condition, direction, channel, update): EdgeParts,
) -> String {
    let select = if selects { "select k : int[0, 2]" } else { "" };
    let sync = if direction.is_empty() { String::new() } else { format!("sync {channel}{direction}") };
    let (target, timing, reset) = match (direction, target) {
        ("?", 3) => (format!("l{source}"), "true", ""),
        ("?", _) => ("l0".into(), "true", ", x = 0"),
        (_, 3) => ("fork".into(), timing, ""),
        _ => (format!("l{}", if target > source { target } else { 0 }), timing, ", x = 0"),
    };
    format!("edge l{source} -> {target} {select} when {timing} && {condition} {sync} do {update}{reset}\n")
}

/// Three processes, of which two often have the same shape, and so share their code.
fn networks(channel: &'static str, updates: Vec<&'static str>) -> impl Strategy<Value = String> {
    (prop::array::uniform3(automaton(updates)), any::<bool>()).prop_map(move |(mut automata, has_twins)| {
        if has_twins {
            automata[2] = automata[1].clone();
        }
        let mut text = format!("shared {{ {SHARED} {channel} c, d[2]; const int k = 1; }}\n");
        for (me, automaton) in automata.iter().enumerate() {
            let goals = GOALS
                .iter()
                .enumerate()
                .skip(me)
                .step_by(3)
                .map(|(n, goal)| format!("query \"{n}\" eventually {goal} "));
            text += &format!(
                "automaton P{me} {{ local {{ const int ME = {me}; {LOCAL} }}\n{automaton}\n{} }}\n",
                String::from_iter(goals)
            );
        }
        text
    })
}

fn stochastic_networks() -> impl Strategy<Value = String> {
    networks("broadcast chan", [UPDATES, RANDOM_UPDATES].concat())
}

/// Every step between the states that a few steps reach, where one step lets a unit of time pass.
fn steps(model: &Model, original: &Model) -> BTreeSet<[Vec<i64>; 2]> {
    let slots = original
        .variables
        .iter()
        .filter(|variable| matches!(variable.storage, Storage::Global | Storage::Local(_)))
        .flat_map(|wanted| {
            let published = if let Storage::Local(owner) = wanted.storage {
                format!("P{owner}_{}", wanted.name)
            } else {
                String::new()
            };
            let mut variables = model.variables.iter();
            let found =
                variables.find(|it| it.name == published || (&it.name, it.storage) == (&wanted.name, wanted.storage));
            found.unwrap().slots.clone()
        });
    let slots: Vec<_> = slots.collect();
    let key = |state: &State| -> Vec<i64> {
        let values = slots.iter().map(|&slot| state.memory[slot as usize]);
        values.chain(state.locations.iter().map(|&location| location as i64)).chain([state.now as i64]).collect()
    };
    let mut steps = BTreeSet::new();
    let mut known = BTreeSet::new();
    let mut frontier = vec![State::new(model, HORIZON, 0, 0)];
    for _ in 0..6 {
        if known.len() > 500 {
            break;
        }
        for state in std::mem::take(&mut frontier) {
            let mut next = state.successors().unwrap();
            let mut later = state.clone();
            later.now += 1.0;
            next.extend((state.clone().time_bound().unwrap() >= later.now).then_some(later));
            steps.extend(next.iter().map(|next| [key(&state), key(next)]));
            frontier.extend(next.into_iter().filter(|next| known.insert(key(next))));
        }
    }
    steps
}

/// The time and the variables after each step of some runs.
fn states(simulator: &Simulator, model: &Model) -> Vec<(f64, Vec<i64>)> {
    let variables = model.variables.iter().filter(|variable| variable.storage != Storage::Scratch);
    let slots: Vec<_> = variables.flat_map(|variable| variable.slots.clone()).collect();
    let follow = |run: &mut Run| {
        let mut states = Vec::new();
        while run.next_step()? <= HORIZON {
            run.step()?;
            states.push((run.now(), slots.iter().map(|&slot| run.machine.memory()[slot as usize]).collect()));
        }
        Ok(states)
    };
    let mut run = Run::new(simulator);
    (0..20).flat_map(|number| run.attempt(7, number, &|| false, follow).unwrap()).collect()
}

fn config(cases: u32) -> ProptestConfig {
    let given = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { cases };
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..given }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn runs_of_the_fast_engine_replay_on_the_reference(text in stochastic_networks()) {
        let model = model(&text);
        let simulator = whole(&model, HORIZON);
        for run in 0..10 {
            let trace = simulator.trace(7, run).unwrap();
            prop_assert_eq!(State::new(&model, HORIZON, 7, run).replay(&trace, HORIZON), Ok(()));
        }
    }

    #[test]
    fn both_back_ends_make_the_same_runs(text in stochastic_networks()) {
        let model = model(&text);
        let [bytecode, machine_code] =
            [BackEnd::Bytecode, BackEnd::MachineCode].map(|back_end| states(&whole(&model, HORIZON).with_back_end(back_end), &model));
        prop_assert_eq!(bytecode, machine_code);
    }

    #[test]
    fn slicing_and_fusing_change_no_run(text in stochastic_networks()) {
        let model = model(&text);
        let fused = simulator(&model, HORIZON);
        let stepwise = whole(&model, HORIZON);
        let mut fused = Run::new(&fused);
        let mut stepwise = Run::new(&stepwise);
        for run in 0..20 {
            fused.simulate(7, run, &|| false, &mut |_| {}).unwrap();
            let mut seen = vec![None; model.queries.len()];
            stepwise.begin(7, run).unwrap();
            loop {
                for (goal, seen) in seen.iter_mut().enumerate() {
                    *seen = seen.or((stepwise.probe(goal, stepwise.now()).unwrap() != 0).then(|| stepwise.now()));
                }
                if stepwise.next_step().unwrap() > HORIZON {
                    break;
                }
                stepwise.step().unwrap();
            }
            prop_assert_eq!(Vec::from_iter(fused.seen.iter().map(|seen| seen.map(|seen| seen.time))), seen);
        }
    }

    #[test]
    fn one_thread_and_two_give_identical_results(text in stochastic_networks()) {
        let compiled = BothBackEnds::new(&model(&text), HORIZON);
        prop_assert_eq!(compiled.count(300, 1).unwrap(), compiled.count(300, 2).unwrap());
    }

    #[test]
    fn broadcasts_take_the_same_steps_as_handshakes(text in networks("chan", UPDATES.to_vec())) {
        let handshakes = model(&text);
        let broadcasts = Model::resolve(&utran_patterns::to_broadcast(network(&text)).unwrap()).unwrap();
        prop_assert!(broadcasts.channels.iter().all(|channel| channel.broadcast));
        prop_assert!(steps(&handshakes, &handshakes) == steps(&broadcasts, &handshakes));
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn both_engines_give_the_same_probabilities(text in stochastic_networks()) {
        let model = model(&text);
        for (fast, plain) in fast(&model, HORIZON, 20_000, 1).unwrap().counts.into_iter().zip(plain(&model, HORIZON, 1_500).unwrap()) {
            let a = interval(fast, 20_000, 0.9999);
            let b = interval(plain, 1_500, 0.9999);
            prop_assert!(a.low <= b.high && b.low <= a.high, "{fast} of 20000 against {plain} of 1500");
        }
    }
}

#[test]
fn the_replay_notices_a_wrong_run() {
    let model = model(
        "automaton P { local { clock x; int n; } location s while x <= 2  edge s -> s when x >= 1 do x = 0, n++ }",
    );
    let right = whole(&model, HORIZON).trace(1, 0).unwrap();
    let [mut early, mut short] = [right.clone(), right.clone()];
    early.moves[0].time = 0.5;
    short.moves.pop();
    let replays = [right, early, short].map(|trace| State::new(&model, HORIZON, 1, 0).replay(&trace, HORIZON).is_ok());
    assert_eq!(replays, [true, false, false]);
}

#[test]
fn a_receiver_that_selects_nothing_has_no_choice_left_over() {
    let model = model(
        "shared { broadcast chan c; }
         automaton P0 { local { clock x; } location s while x <= 1  edge s -> s when x >= 1 sync c! do x = 0 }
         automaton P1 { location s  location t  edge s -> t select k : int[0, 1] when k == 1 sync c?  edge t -> s sync c? }",
    );
    let trace = whole(&model, HORIZON).trace(1, 0).unwrap();
    let received = trace.moves.iter().filter(|taken| taken.process == 1);
    assert_eq!(Vec::from_iter(received.map(|taken| taken.choice)), [1, 0, 1, 0, 1]);
}

#[test]
fn the_comparison_of_steps_notices_a_bare_broadcast() {
    let with = |channel: &str| {
        model(&format!(
            "shared {{ {channel} c; }}
             automaton P0 {{ location s  location t  edge s -> t sync c! }}
             automaton P1 {{ location s  location t  edge s -> t  edge t -> s sync c? }}"
        ))
    };
    assert_ne!(steps(&with("chan"), &with("chan")), steps(&with("broadcast chan"), &with("chan")));
}
