//! Stopwatches, costs and differential equations, against closed forms.

use std::f64::consts::{LN_2, PI};

use crate::watching::{assert_means, once};
use libm::exp;
use utran_sim::Problem;

#[test]
fn a_stopwatch_counts_only_while_it_runs() {
    // Work of 3 is interrupted at the rate 1, each time for a mean of 1/2.
    let model = "GLOBAL clock time; double done; --
        P() LOCAL
          runs @while x <= 3
          waits @while x' == 0 @rate 2
          ended
          runs -> waits @sync stop?
          waits -> runs
          runs -> ended @when x >= 3 @do done = time --
        Q()\n a @rate 1\n a -> a @sync stop! --
        system P, Q;";
    for (global, local) in [("clock x;", ""), ("", "clock x;")] {
        let model = model.replace("GLOBAL", &format!("broadcast chan stop; {global}")).replace("LOCAL", local);
        let x = if local.is_empty() { "x" } else { "P.x" };
        assert_means(&model, 4000, 0.0, &[("E[<=60](max: done)", 4.5), ("Pr[<=3](<> P.ended)", exp(-3.0))]);
        assert_means(&model, 100, 0.0, &[(&format!("E[<=60](max: P.ended ? 0 : {x})"), 3.0)]);
    }
}

#[test]
fn a_cost_bounds_a_run() {
    let model = "clock cost, time; -- P()\n a @while cost' == 3 @rate 1\n b @while cost' == 0\n a -> b -- system P;";
    let cases = [
        ("Pr[cost<=6](<> P.b)", 1.0 - exp(-2.0)),
        ("E[<=1](max: cost)", 3.0 * (1.0 - exp(-1.0))),
        ("E[cost<=6](max: cost)", 3.0 * (1.0 - exp(-2.0))),
        ("Pr[<=9](<> cost - time > 2)", exp(-1.0)),
    ];
    assert_means(model, 10_000, 0.0, &cases);
}

#[test]
fn rates_follow_variables_and_bounds_follow_rates() {
    // Each tank fills at its own speed, and then drains at 0.7, while another process sets the rates.
    let model = "typedef int[0, 2] id; clock level[id], time; double speed[id] = {0.3, 1.1, 3}; double empty[id];
        bool is_low(clock &c) { return c < 1e-9; } --
        Tank(id i)
          fills @while level[i] <= 1
          full @while level[i] <= 1 && level[i] >= 0
          done
          fills -> full @when level[i] == 1 @do speed[i] = -0.7
          full -> done @when level[i] <= 0 @do speed[i] = 0, empty[i] = time * is_low(level[i]) --
        Physics()\n a @while forall (i : id) level[i]' == speed[i] --
        system Tank, Physics;";
    let cases = [
        ("E[<=9](max: empty[0])", 1.0 / 0.3 + 1.0 / 0.7),
        ("E[<=9](max: empty[1])", 1.0 / 1.1 + 1.0 / 0.7),
        ("E[#<=9](max: empty[2])", 1.0 / 3.0 + 1.0 / 0.7),
        ("E[<=9](min: level[1])", 0.0),
        ("Pr[<=9](<> time > 0 && level[0] == level[2])", 1.0),
    ];
    assert_means(model, 2, 1e-9, &cases);
}

#[test]
fn a_guard_on_two_clocks_opens_when_they_cross() {
    let model = "clock x = 4, y, time; double met; urgent broadcast chan go; --
        P()\n a @while y' == 3 RATES\n b\n a -> b @when y - x >= 1 @sync go! @do met = time -- system P;";
    assert_means(&model.replace("RATES", ""), 1, 1e-12, &[("E[<=9](max: met)", 2.5)]);
    assert_means(&model.replace("RATES", "&& (met == 0 imply x' == -2)"), 1, 1e-12, &[("E[<=9](max: met)", 1.0)]);
    let curved = model.replace("RATES", "").replace("y - x >= 1", "x * y >= 63");
    assert_means(&curved, 1, 0.0101, &[("E[<=9](max: met)", 3.0)]);
}

#[test]
fn a_uniform_delay_is_uniform_in_time_whatever_the_rate() {
    let model = "clock x = 0.1; -- P()\n a @while x <= 6.1 && x' == 3\n b\n a -> b @when x >= 3.1 -- system P;";
    assert_means(model, 10_000, 0.0, &[("Pr[<=1.25](<> P.b)", 0.25), ("Pr[<=2.001](<> P.b)", 1.0)]);
}

#[test]
fn differential_equations_meet_their_solutions() {
    let model = |declarations, flows| format!("clock time; {declarations} -- P()\n a @while {flows} -- system P;");
    let decay = model("clock x = 1;", "x' == -x");
    assert_means(&decay, 1, 1e-5, &[("E[<=2](min: x)", exp(-2.0))]);
    assert_means(&decay, 1, 1e-4, &[("E[<=2](max: x >= 0.5 ? time : 0)", LN_2), ("E[<=900](min: x)", 0.0)]);
    let spring = model("clock x, v = 1;", "x' == v && v' == -x");
    assert_means(&spring, 1, 1e-4, &[("E[<=5](min: x)", -1.0), ("E[<=5](max: x > 0 ? time : 0)", PI)]);
    // The usual step would make this one explode.
    assert_means(
        &model("clock x = 1;", "x' == -1000 * x"),
        1,
        1e-4,
        &[("E[<=0.002](min: x)", exp(-2.0)), ("E[<=1](max: x)", 1.0)],
    );
    assert_means(&model("clock x;", "x' == cos(time)"), 1, 1e-4, &[("E[<=3](max: x)", 1.0)]);
}

#[test]
fn a_ball_bounces_when_and_as_high_as_it_should() {
    let model = "clock h = 10, v, time; int n; double third; urgent broadcast chan bounce; --
        Ball()
          flies @while h' == v && v' == -9.81
          flies -> flies @when h <= 0 && v < 0 @sync bounce! @do v = -0.8 * v, third = ++n == 3 ? time : third --
        system Ball;";
    let fall = (20.0_f64 / 9.81).sqrt();
    let cases = [("E[<=9](max: n == 1 ? h : 0)", 6.4), ("E[<=9](max: third)", fall * (1.0 + 1.6 + 1.28))];
    assert_means(model, 1, 1e-3, &cases);
    // It comes to rest after nine times its first fall.
    assert_means(model, 1, 0.02, &[("E[<=20](max: time > 13 ? fabs(h) : 0)", 0.0)]);
}

#[test]
fn random_events_and_differential_equations_mix() {
    // It decays until a time that is exponential, so its end has the mean 1/2 if it is never cut short.
    let model = "clock x = 1; -- P()\n a @while x' == -x @rate 1\n b @while x' == 0\n a -> b -- system P;";
    assert_means(model, 3000, 0.0, &[("E[<=30](min: x)", 0.5), ("Pr[#<=5](<> x < 0.25)", 0.25)]);
}

#[test]
fn any_clock_can_be_set_below_zero() {
    let model = "clock x, time; int n = -3; --
                 P()\n a urgent\n b @while x <= -1\n c\n a -> b @do x = n\n b -> c @when x >= -1 -- system P;";
    assert_means(model, 1, 0.0, &[("E[<=9](min: x)", -3.0), ("E[<=9](max: P.b * time)", 2.0)]);
}

#[test]
fn invariants_must_agree_on_a_rate() {
    let model =
        |rate| format!("clock x; -- P(const int r)\n a @while x' == r -- A = P(2); B = P({rate}); system A, B;");
    assert_means(&model(2), 1, 0.0, &[("E[<=1](max: x)", 2.0)]);
    assert!(matches!(once(&model(3), "E[<=1](max: x)"), Err(Problem::InRate { clocks, .. }) if clocks.contains('x')));
}
