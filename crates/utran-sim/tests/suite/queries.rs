//! What runs show of each form of query, against closed forms.

use std::f64::consts::{E, PI};

use crate::watching::{assert_means, groups, observe, once};
use libm::exp;
use utran_automata::Fault;
use utran_sim::Problem;
use utran_sim::watch::{MAX_POINTS, Observation, Trajectory};

/// `n` counts events that come at the rate 2.
const POISSON: &str = "int n; clock x, time; -- P()\n a @rate 4 : 2\n a -> a @do n++, x = 0 -- system P;";

/// The process is in `a` until 2, in `b` for an instant, in `c` until 5, and then in `d` for ever.
const SCRIPT: &str = "clock x; int n; int v[2]; --
    P()
      a @while x <= 2
      b committed
      c @while x <= 3
      d
      a -> b @when x >= 2 @do x = 0, n = 1
      b -> c @do n = 2
      c -> d @when x >= 3 @do n = -1 --
    system P;";

#[test]
fn a_poisson_process_has_its_known_distributions() {
    let two_by_1 = 1.0 - 3.0 * exp(-2.0);
    let cases = [
        ("Pr[<=1](<> n >= 2)", two_by_1),
        ("Pr[time<=1](<> n >= 2)", two_by_1),
        ("Pr[2 * time <= 2](<> n >= 2)", two_by_1),
        ("Pr[<=1.5]([] n == 0)", exp(-3.0)),
        ("Pr[<=9](time <= 1 U n == 2)", two_by_1),
        ("Pr[#<=3](<> x > 1)", 1.0 - (1.0 - exp(-2.0)).powi(3)),
        ("Pr[x<=1](<> n == 3)", (1.0 - exp(-2.0)).powi(3)),
        ("E[<=3](max: n)", 6.0),
        ("E[#<=4](max: time)", 2.0),
        ("E[n<=3](max: time)", 2.0),
        ("E[#<=2](min: -x)", -0.75),
        ("Pr(<>[1,2] true)", 1.0 - exp(-2.0)),
        ("Pr(X (<>[0,1] n == 2))", 1.0 - exp(-2.0)),
        ("Pr([][0,1] (n == 1 imply (<>[0,1] n == 2)))", 1.0 - (1.0 - exp(-2.0)) * exp(-2.0)),
    ];
    assert_means(POISSON, 20_000, 0.0, &cases);
}

#[test]
fn conditions_on_clocks_are_seen_all_through_a_delay() {
    let cases = [
        ("Pr[<=9](<> P.c && x == 1.3)", 1.0),
        ("Pr[<=9](<> P.a && x > 2)", 0.0),
        ("Pr[<=9](<> P.a && x >= 2)", 1.0),
        ("Pr[<=9](<> x > 1 && 3 * x < 3.000001)", 1.0),
        ("Pr[<=9](<> exists (i : int[0, 3]) i < 2 && x + v[i] == i + 0.5 && i == 1)", 1.0),
        ("Pr[<=9]([] x <= 7)", 1.0),
        ("Pr[<=9]([] x < 7)", 0.0),
        ("Pr[<=9](<> P.d && sin(x) < -0.999)", 1.0),
        ("Pr[<=2](<> P.c)", 1.0),
        ("Pr[<=1.999](<> P.b)", 0.0),
        ("Pr[<=9](n == 0 U P.c)", 0.0),
        ("Pr[<=9](n < 2 U P.c)", 1.0),
        ("Pr[#<=1](<> P.c)", 0.0),
        ("Pr[#<=9](<> x > 1000)", 1.0),
        ("Pr[n<=1](<> P.c)", 0.0),
        ("Pr[n<=2](<> n == 3)", 0.0),
        ("E[<=9](max: x)", 7.0),
        ("E[<=4](max: x < 1.5 ? x : 0)", 1.5),
        ("E[x<=2.5](max: x)", 2.5),
        ("E[<=4](max: x * (2 - x))", 1.0),
        ("E[#<=9](min: x + n)", 0.0),
    ];
    assert_means(SCRIPT, 2, 1e-9, &cases);
}

#[test]
fn mitl_speaks_of_the_states_that_are_entered() {
    let cases = [
        ("Pr(<>[2,2] P.b)", 1.0),
        ("Pr(<>[3,4] P.c)", 0.0),
        ("Pr([][3,4] false)", 1.0),
        ("Pr(<>[3,4] P.c && x > 1.5)", 1.0),
        ("Pr(P.a U[0,9] P.c)", 0.0),
        ("Pr(!P.d U[5,9] P.d)", 1.0),
        ("Pr(!P.d U[0,4.9] P.d)", 0.0),
        ("Pr(P.c R[0,9] n >= 0)", 1.0),
        ("Pr(P.d R[0,9] n >= 0)", 0.0),
        ("Pr(X (X P.c))", 1.0),
        ("Pr(<>[0,9] P.d && (X true))", 0.0),
        ("Pr(<>[0,9] P.d && !(X true))", 1.0),
        ("Pr([][0,2] (P.c imply (<>[0,3] P.d)))", 1.0),
        ("Pr([][0,2] (<>[0,3] P.d))", 0.0),
    ];
    assert_means(SCRIPT, 2, 0.0, &cases);
}

#[test]
fn trajectories_have_their_corners_and_a_bounded_size() {
    let plot = |model, query| match once(model, query) {
        Ok(Observation::Trajectory(Trajectory { series, passes })) => (series, passes),
        other => panic!("{other:?}"),
    };
    let n = vec![[0.0, 0.0], [2.0, 0.0], [2.0, 1.0], [2.0, 2.0], [4.0, 2.0]];
    let x = vec![[0.0, 0.0], [2.0, 2.0], [2.0, 0.0], [4.0, 2.0]];
    assert_eq!(plot(SCRIPT, "simulate [<=4] {n, x}"), (vec![n.clone(), x], true));
    assert_eq!(plot(SCRIPT, "simulate [<=4] {n} : 1 : P.b"), (vec![n[..3].into()], true));
    assert_eq!(plot(SCRIPT, "simulate [<=4] {n} : 1 : P.d"), (vec![n], false));

    let (series, _) = plot(POISSON, "simulate [<=15000] {n % 2 + 9 * (n == 777)}");
    assert!((MAX_POINTS / 4..=MAX_POINTS).contains(&series[0].len()));
    assert!(series[0].iter().any(|[_, value]| *value == 10.0) && series[0].last().unwrap()[0] == 15000.0);
}

#[test]
fn queries_share_runs_and_get_what_they_would_alone() {
    let queries =
        ["Pr[<=5](<> n > 9)", "E[<=6](max: x)", "Pr[<=7]([] n < 14)", "Pr[<=4](<> n > 9 && x >= 0)", "E[#<=3](max: x)"];
    let members: Vec<_> = groups(POISSON, &queries).unwrap().into_iter().map(|group| group.members).collect();
    assert_eq!(members, [vec![0, 2], vec![1, 3], vec![4]]);
    for (query, together) in queries.iter().zip(observe(POISSON, &queries, 200)) {
        assert_eq!(observe(POISSON, &[query], 200)[0], together, "{query}");
    }
    // One is watched by the engine, and the other step by step.
    let twins = observe(POISSON, &["Pr[<=5](<> n > 9)", "Pr[<=5](true U n > 9)"], 200);
    assert_eq!(twins[0], twins[1]);
}

#[test]
fn an_error_harms_only_the_queries_that_get_to_it() {
    let yes = Ok(Observation::Truth(true));
    let outcomes = observe(SCRIPT, &["Pr[<=6](<> v[n] > 0)", "Pr[<=6](<> P.d)"], 1).concat();
    assert!(matches!(&outcomes[..], [Err(Problem::Fault(Fault::OutOfRange { value: 2, .. })), other] if *other == yes));

    let locked = SCRIPT.replace("x >= 3", "x >= 4");
    let outcomes = observe(&locked, &["Pr[<=6](<> P.c)", "Pr[<=5]([] n >= 0)", "Pr[<=6]([] n >= 0)"], 1).concat();
    assert_eq!(outcomes, [yes.clone(), yes, Err(Problem::TimeLock)]);
}

#[test]
fn a_run_that_never_reaches_its_bound_ends_all_the_same() {
    assert_eq!(once(SCRIPT, "Pr[n<=5]([] n < 3)"), Ok(Observation::Truth(true)));
    assert_eq!(once(SCRIPT, "E[#<=9](max: x)"), Err(Problem::Unbounded));
    assert_eq!(once("int n; -- P()\n a @rate 1\n a -> a -- system P;", "Pr[n<=1](<> n > 0)"), Err(Problem::Unbounded));
    let crawling = "clock x; -- P()\n a @while x <= 1e-14\n a -> a @do x = 0 -- system P;";
    assert_eq!(once(crawling, "E[<=1](max: 1)"), Err(Problem::Crawl));
}

#[test]
fn each_random_function_has_its_mean_and_its_variance() {
    let cases = [
        ("random(4)", 2.0, 4.0 / 3.0),
        ("random_tri(0, 1, 5)", 2.0, 21.0 / 18.0),
        ("random_arcsine(1, 5)", 3.0, 2.0),
        ("random_beta(2, 3)", 0.4, 0.04),
        ("random_gamma(0.5, 4)", 2.0, 8.0),
        ("random_normal(-3, 2)", -3.0, 4.0),
        ("random_poisson(50)", 50.0, 50.0),
        ("random_weibull(2, 3)", 1.5 * PI.sqrt(), 9.0 * (1.0 - PI / 4.0)),
    ];
    for (call, mean, variance) in cases {
        let model = format!(
            "double r; void f() {{ double d = {call}; r = d; }} -- P()\n a urgent\n b\n a -> b @do f() -- system P;"
        );
        let spread = format!("E[<=1](max: P.b * (r - {mean:?}) ** 2)");
        assert_means(&model, 20_000, 0.0, &[("E[<=1](max: P.b ? r : -99)", mean), (&spread, variance)]);
    }
    let model = "double r; -- P()\n a urgent\n b\n a -> b @do r = random_gamma(-1, 1) -- system P;";
    assert_eq!(once(model, "E[<=1](max: r)"), Err(Fault::Distribution.into()));
}

#[test]
fn a_branch_that_sends_is_one_step() {
    let model = "broadcast chan c[3]; int heard = -1; --
        P()\n a @rate 1\n b branchpoint\n z\n a -> b\n b -> z @select i : int[0, 2] @weight i + 1 @sync c[i]! --
        Q()\n a\n a -> a @select i : int[0, 2] @sync c[i]? @do heard = i --
        system P, Q;";
    let cases = [
        ("Pr[#<=1](<> heard == 2)", 0.5),
        ("Pr[<=1](<> heard == 0)", (1.0 - 1.0 / E) / 6.0),
        ("Pr[<=9]([] P.a || P.z)", 1.0),
        ("E[<=9](min: P.a + P.z)", 1.0),
    ];
    assert_means(model, 10_000, 0.0, &cases);
}

#[test]
fn structs_and_references_work_in_a_run() {
    let model = "typedef struct { int a; int[0, 9] b[2]; } pair; pair all[2]; int calls; clock x, y;
        pair make(int n) { pair p = {n, {n, calls++}}; return p; } --
        P(const int[0, 1] i, pair &own) int twice() { return 2 * own.a; }
          a @while x <= 1
          b
          a -> b @when x >= 1 @do own = make(3 + i), own.a += make(1) != make(1), x = y = 1 --
        Q(const int[0, 1] i) = P(i, all[i]); system Q;";
    let cases = [
        ("E[<=2](max: sum (i : int[0, 1]) Q(i).twice())", 18.0),
        ("E[<=2](max: calls)", 6.0),
        ("Pr[<=2](<> Q(1).b && all[0] == all[1])", 0.0),
        ("Pr[<=2](<> exists (i : int[0, 1]) i < 1 && Q(i + 1).b && y == 2)", 1.0),
    ];
    assert_means(model, 20, 0.0, &cases);
    assert!(matches!(once(model, "Pr[<=2](<> exists (i : int[0, 1]) Q(i + 1).b)"), Err(Problem::Fault(_))));
}

#[test]
fn the_deepest_terms_that_are_read_fit_in_the_stack() {
    let calls: String =
        (1..4).map(|n| format!("int f{n}() {{ return f{}(){}; }}", n - 1, " - n".repeat(240))).collect();
    let model = format!("int n = 1; int f0() {{ return n; }} {calls} -- P()\n a -- system P;");
    assert_means(&model, 1, 0.0, &[(&format!("E[<=1](max: f3(){})", " - n".repeat(240)), -959.0)]);
}

#[test]
fn what_simulation_cannot_honour_is_refused() {
    let refusal = |model: &str| groups(model, &["Pr[<=1](<> true)"]).err();
    let model = "broadcast chan c; clock x; -- P()\n a @while x + x <= 1 -- Q = P(); system P, Q;";
    assert_eq!(refusal(model), None);
    let cases = [
        ("P, Q", "P < Q", "Q"),
        ("c;", "c; chan priority default < c;", "chan priority default &lt; c;"),
        ("broadcast ", "", "chan c;"),
        ("x + x", "x * x", "<template>"),
    ];
    for (right, wrong, place) in cases {
        assert_eq!(refusal(&model.replace(right, wrong)).as_deref(), Some(place));
    }
}
