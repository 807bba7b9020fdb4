//! Both engines against answers that are known in closed form.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::{fast, model, plain, simulator};
use utran_sim::statistics::interval;
use utran_sim::{Experiment, Horizon, Problem, Simulator, Unsupported};

const HORIZON: f64 = 10.0;

/// Asserts that both engines find this probability for the network's first query.
#[track_caller]
fn assert_probability(items: &str, expected: f64) {
    let model = model(items);
    for (count, runs) in [
        (fast(&model, HORIZON, 20_000, 2).unwrap().counts[0], 20_000),
        (plain(&model, HORIZON, 3_000).unwrap()[0], 3_000),
    ] {
        let shown = interval(count, runs, 0.9999);
        let is_right = if expected.fract() == 0.0 {
            count as f64 == expected * runs as f64
        } else {
            (shown.low..=shown.high).contains(&expected)
        };
        assert!(is_right, "{count} of {runs}, not {expected}");
    }
}

#[track_caller]
fn assert_fails(items: &str, problem: &str) {
    let model = model(items);
    assert_eq!(fast(&model, HORIZON, 1, 1).unwrap_err().problem.to_string(), problem);
    assert_eq!(plain(&model, HORIZON, 1).unwrap_err().to_string(), problem);
}

/// `A` and `B` each leave their location once, and the query is whether `A` is first.
fn race(a: &str, a_guard: &str, b: &str, b_guard: &str) -> String {
    format!(
        "shared {{ clock x; int first; }}
         automaton A {{ location s {a}  location t  edge s -> t when {a_guard} do first = first == 0 ? 1 : first
                        query \"q\" eventually first == 1 }}
         automaton B {{ location s {b}  location t  edge s -> t when {b_guard} do first = first == 0 ? 2 : first }}"
    )
}

#[test]
fn an_urgent_channel_cuts_a_wait_short() {
    let with = |channel: &str| {
        format!(
            "shared {{ {channel} chan c; bool late; }}
             automaton A {{ local {{ clock x; }} location s while x <= 4  location early  location sent
               edge s -> early when x <= 1  edge s -> sent when x >= 1 sync c!  query \"q\" eventually sent && !late }}
             automaton B {{ local {{ clock x; }} location s while x <= 2  location t  edge s -> t when x >= 2
               do late = true }}"
        )
    };
    assert_probability(&with("broadcast"), 0.25);
    assert_probability(&with("urgent broadcast"), 0.375);
}

#[test]
fn racing_delays_win_with_their_known_odds() {
    assert_probability(&race("while x <= 2", "true", "while x <= 4", "true"), 0.75);
    assert_probability(&race("rate 3", "true", "rate 1", "true"), 0.75);
    assert_probability(&race("rate 1", "x >= 1", "while x <= 2", "x >= 2"), 1.0 - libm::exp(-1.0));
    assert_probability(&race("while x <= 4", "x >= 2", "while x <= 3", "x == 3"), 0.5);
    assert_probability(&race("rate 0", "true", "rate 1", "true"), 0.0);
}

#[test]
fn ties_are_even_unless_stages_or_commitment_decide() {
    assert_probability(&race("while x <= 2", "x >= 2", "while x <= 2", "x >= 2"), 0.5);
    assert_probability(&race("later while x <= 2", "x >= 2", "while x <= 2", "x >= 2"), 0.0);
    assert_probability(&race("later while x <= 2", "x >= 2", "last while x <= 2", "x >= 2"), 1.0);
    assert_probability(&race("last while x <= 1", "x >= 1", "while x <= 2", "x >= 2"), 1.0);
    assert_probability(&race("committed", "true", "urgent", "true"), 1.0);
    assert_probability(&race("committed", "true", "committed", "true"), 0.5);
    assert_probability(&race("urgent", "first == 2", "urgent", "true"), 0.0);
}

#[test]
fn a_process_whose_time_is_up_waits_for_its_guard_within_the_instant() {
    assert_probability(&race("while x <= 2", "x >= 2 && first == 2", "last while x <= 2", "x >= 2"), 0.0);
    let too_late = race("while x <= 2", "x >= 2 && first == 2", "while x <= 3", "x >= 3");
    assert_fails(&too_late, "time cannot pass, and nothing can happen");
}

#[test]
fn what_no_query_sees_is_left_out_unless_it_can_fail() {
    let beside = |update: &str| {
        model(&format!(
            "shared {{ bool seen, unseen; int[0, 3] count; }}
             automaton A {{ location s urgent  location t  edge s -> t  query \"q\" eventually t && seen }}
             automaton B {{ location s rate 100  edge s -> s do {update} }}"
        ))
    };
    let shown = |update| fast(&beside(update), HORIZON, 1, 1).map(|tally| (tally.counts[0], tally.steps > 1));
    assert_eq!(shown("unseen = !unseen"), Ok((0, false)));
    assert_eq!(shown("seen = unseen, unseen = true"), Ok((1, true)));
    let error = shown("count++").unwrap_err();
    assert_eq!((error.place, error.edge), (Some((1, 0)), Some(0)));
}

#[test]
fn an_error_in_shared_code_names_the_variable_of_its_own_process() {
    let counter = |name: &str, rate| format!("automaton P{name} {{ location s rate {rate}  edge s -> s do {name}++ }}");
    let text = format!("shared {{ int[0, 3] a, b; }} {} {}", counter("a", 0.0001), counter("b", 9.5));
    assert_fails(&text, "`b` is 4, outside 0..3");
}

#[test]
fn a_step_that_records_more_than_machine_code_has_room_for_is_measured_once() {
    let model = model(
        "automaton A { local { clock x; int n; void note() { for (i : int[1, 5000]) if (n == 900 || i == 1) record(0, 0, x); } }
           location s while x <= 0.01  edge s -> s when x >= 0.01 && n < 901 do note(), n++, x = 0
           location t  edge s -> t when n == 901 }",
    );
    assert_eq!(fast(&model, HORIZON, 3, 1).unwrap().measures.summaries()[&(0, 0)].count, 3 * 5900);
}

#[test]
fn only_a_long_job_gets_machine_code() {
    let model = model(&race("rate 1", "true", "rate 1", "true"));
    let has_machine_code = |runs| {
        let simulator = simulator(&model, HORIZON);
        let threads = NonZero::<usize>::MIN;
        simulator.count(Experiment { runs, seed: 1, threads }, &AtomicBool::new(false), |_| {}).unwrap();
        simulator.has_machine_code()
    };
    assert_eq!([100, 100_000].map(has_machine_code), [false, utran_exec::HAS_MACHINE_CODE]);
}

#[test]
fn the_horizon_includes_its_last_instant() {
    assert_probability(&race("while x <= 10", "x >= 10", "rate 0", "true"), 1.0);
    assert_probability(&race("while x <= 11", "x > 10", "rate 0", "true"), 0.0);
}

#[test]
fn a_delay_is_redrawn_when_what_it_depends_on_changes() {
    // The rate is 1 until time 1, and then 0.
    assert_probability(&race("rate first == 0 ? 1 : 0", "true", "while x <= 1", "x >= 1"), 1.0 - libm::exp(-1.0));
    let opened = |index| {
        format!(
            "shared {{ bool open[5000]; int n = 4000; bool is_open(int i) {{ return open[i]; }} }}
             automaton A {{ location s rate 100  location t  edge s -> t when is_open(n)  query \"q\" eventually t }}
             automaton B {{ location s rate 100  location t  edge s -> t when !open[{index}] do open[{index}] = random(2) < 1 }}"
        )
    };
    // This is a half only if each run starts with the large array as it was.
    assert_probability(&opened(4000), 0.5);
    assert_probability(&opened(4001), 0.0);
}

#[test]
fn edges_selects_and_branches_have_their_odds() {
    let one_step = |edges: &str| {
        format!(
            "automaton A {{ local {{ int n; }} location s urgent  location fork branchpoint  location t  {edges}  query \"q\" eventually n == 3 }}"
        )
    };
    assert_probability(&one_step("edge s -> t select i : int[1, 4] when i != 2 do n = i  edge s -> t"), 0.25);
    assert_probability(&one_step("edge s -> t select i : int[0, 1], j : int[1, 3] do n = i + j"), 1.0 / 3.0);
    assert_probability(&one_step("edge s -> fork  edge fork -> t weight 0.5 do n = 3  edge fork -> t weight 2"), 0.2);
    assert_probability(&one_step("edge s -> fork  edge fork -> t weight n do n = 3  edge fork -> t"), 0.0);
    assert_probability(&one_step("edge s -> t do n = random_tri(0, 2, 10) > 6 ? 3 : 0"), 0.2);
}

#[test]
fn guards_see_the_old_state_and_receivers_move_in_order() {
    let total = |total| {
        format!(
            "shared {{ int n; broadcast chan c; }}
             automaton B {{ location s  location t  edge s -> t when n == 0 sync c? do n = n * 10 + 2 }}
             automaton A {{ location s urgent  location t  edge s -> t sync c! do n = 1  query \"q\" eventually n == {total} }}
             automaton C {{ location s  location t  edge s -> t sync c? do n = n * 10 + 3 }}"
        )
    };
    assert_probability(&total(123), 1.0);
    assert_probability(&total(12), 0.0);
}

#[test]
fn a_committed_receiver_lets_its_sender_in() {
    let sends = |channel| {
        format!(
            "shared {{ broadcast chan c, d; }}
             automaton A {{ location s committed  location heard  location t  edge s -> heard sync c?  edge s -> t  query \"q\" eventually heard }}
             automaton B {{ location s rate 1  location t  edge s -> t sync {channel}! }}"
        )
    };
    assert_probability(&sends("c"), 0.5);
    assert_probability(&sends("d"), 0.0);
}

fn computes(declarations: &str, update: &str, condition: &str) -> String {
    format!(
        "shared {{ int n, m; int a[3] = {{4, 5, 6}}; double r; {declarations} }}
         automaton A {{ location s urgent  location t  edge s -> t do {update}  query \"q\" eventually t && {condition} }}"
    )
}

#[test]
fn code_computes_what_c_would() {
    let cases = [
        ("int next() { return ++m; }", "n = m + next() * 10 + next() * 100 + m * 1000", "n == 2210"),
        ("int pair(int x, int y) { return x * 10 + y; }", "n = pair(1, pair(2, 3)) + pair(4, 5)", "n == 78"),
        ("", "a[m++] += 10, n = a[m++]--", "a[0] == 14 && a[1] == 4 && n == 5 && m == 2"),
        ("void swap(int &x, int &y) { int t = x; x = y; y = t; }", "swap(a[0], a[m + 2])", "a[0] == 6 && a[2] == 4"),
        ("int spoil(int b[3]) { b[0] = 0; return b[1]; }", "n = spoil(a)", "n == 5 && a[0] == 4"),
        ("struct { bool f; int v[3]; } p[2];", "p[1].v = a, p[m] = p[1], p[0].f = 7", "p[0].v[2] == 6 && p[0].f == 1"),
        ("typedef int[5, 7] i_t; int g[i_t][2];", "g[m + 6][1] = 9", "g[6][1] == 9 && g[7][0] == 0"),
        (
            "",
            "n = sum (i : int[0, 2]) a[i] * i",
            "n == 17 && (exists (i : int[0, 2]) a[i] == 5) && !(forall (i : int[0, 2]) a[i] > 4)",
        ),
        (
            "int gcd(int x, int y) { while (y != 0) { int t = x % y; x = y; y = t; } return x; }",
            "n = gcd(84, 36)",
            "n == 12",
        ),
        ("int count() { int k; do k++; while (k < 0); return k; }", "n = count() + count()", "n == 2"),
        (
            "int find(int v) { for (i : int[0, 2]) if (a[i] == v) return i; return -1; }",
            "n = find(6), m = find(7)",
            "n == 2 && m == -1",
        ),
        ("", "r = a[1] / 2 + a[1] / 2.0, n = fint(-r)", "r == 4.5 && n == -4"),
        ("clock x, y;", "x = 3, r = x - y + x", "r == 6"),
    ];
    for (declarations, update, condition) in cases {
        let [right, wrong] = [condition.into(), format!("!({condition})")]
            .map(|condition| model(&computes(declarations, update, &condition)));
        assert_eq!([&right, &wrong].map(|model| fast(model, HORIZON, 2, 1).unwrap().counts[0]), [2, 0], "{update}");
        assert_eq!([&right, &wrong].map(|model| plain(model, HORIZON, 2).unwrap()[0]), [2, 0], "{update}");
    }
}

#[test]
fn a_run_that_cannot_go_on_is_an_error() {
    assert_fails(&computes("", "n = 32767, n++", "true"), "`n` is 32768, outside -32768..32767");
    assert_fails(&computes("", "n = a[m + 3]", "true"), "an index of `a` is 3, outside 0..2");
    assert_fails(&computes("", "n = 1 / m", "true"), "division by zero");
    assert_fails(
        &computes("int f() { if (m > 0) return 1; }", "n = f()", "true"),
        "a function ends without returning a value",
    );
    assert_fails(&race("while x <= 1", "x >= 2", "rate 1", "true"), "time cannot pass, and nothing can happen");
    assert_fails(&race("committed", "first == 2", "rate 1", "true"), "time cannot pass, and nothing can happen");
    assert_fails(&race("", "true", "rate 1", "true"), "a wait has neither an upper bound nor a rate");
    assert_fails(&race("while x <= 5 && first == 0", "x >= 5", "while x <= 1", "true"), "an invariant is broken");
    let zeno = model("automaton A { location s urgent  edge s -> s }");
    assert_eq!(fast(&zeno, HORIZON, 1, 1).unwrap_err().problem, Problem::Zeno { busiest: vec![0] });
}

#[test]
fn the_error_is_that_of_the_first_run_that_has_one() {
    let rare = model(&computes("", "n = 1 / fint(random(3000))", "true"));
    let error = fast(&rare, HORIZON, 1_000_000, 2).unwrap_err();
    assert_eq!(fast(&rare, HORIZON, 1_000_000, 1), Err(error.clone()));
    assert_eq!(fast(&rare, HORIZON, error.run, 2).unwrap().runs, error.run);
}

#[test]
fn a_cancelled_count_is_that_of_its_first_runs() {
    let model = model(&race("rate 1", "true", "rate 1", "true"));
    let cancelled = AtomicBool::new(false);
    let endless = Experiment { runs: u64::MAX / 2, seed: 1, threads: NonZero::new(2).unwrap() };
    let tally = simulator(&model, HORIZON)
        .count(endless, &cancelled, |tally| cancelled.store(tally.runs > 1000, Ordering::Relaxed))
        .unwrap();
    assert_eq!(fast(&model, HORIZON, tally.runs, 1), Ok(tally));
}

#[test]
fn what_cannot_be_simulated_is_refused() {
    let refusal = |items: &str| Simulator::of_queries(&model(items), 1, Horizon::at(HORIZON)).unwrap_err();
    assert_eq!(
        refusal("shared { chan c; } automaton A { location s  query \"q\" eventually s }"),
        Unsupported::Handshake("c".into())
    );
    assert_eq!(
        refusal("automaton A { local { clock x; } location s  query \"q\" eventually x > 1 }"),
        Unsupported::Query
    );
}
