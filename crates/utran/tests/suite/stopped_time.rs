//! A search must notice where retries or steps go on for ever in no time, or it would prove all that is to come later.

use utran::{Check, Method, Spec};

/// Puts each text in place of `$` in the spec, and asserts that time then does or does not stand still.
#[track_caller]
fn assert_stops(spec: &str, variants: &[(&str, bool)]) {
    for (variant, stops) in variants {
        match Spec::parse(&spec.replace('$', variant)).unwrap().check(Check::new().method(Method::Exhaustive)) {
            Ok(report) => assert!(!stops && report.proof().unwrap().is_complete, "with `{variant}`: {report:?}"),
            Err(error) => assert!(*stops && error.to_string().contains("no time passes"), "with `{variant}`: {error}"),
        }
    }
}

const RETRIES: &str = "data x  data cell[1..60]  database { concurrency no_wait  cpus 2 }
    transaction H { begin  write x takes HOLD  commit }
    transaction R { offset START  on_abort rollback then retry  begin  STEPS  write x takes 1  commit }";

fn retries(hold: &str, start: &str, steps: &str) -> String {
    RETRIES.replace("HOLD", hold).replace("START", start).replace("STEPS", steps)
}

#[test]
fn a_holder_that_may_end_at_once_is_no_way_out_and_one_that_must_is() {
    assert_stops(
        &retries("$", "1", ""),
        &[("1..10", true), ("1 + exponential(1)", true), ("0..1", false), ("1", false)],
    );
}

#[test]
fn time_may_stand_still_for_only_some_of_the_times_at_which_a_loop_begins() {
    assert_stops(&retries("10", "$", ""), &[("9..20", true), ("10..20", false)]);
}

#[test]
fn a_loop_that_can_take_time_or_choose_its_way_out_is_harmless() {
    let ways =
        [("delay 0..1", false), ("choose { 1 => { compute takes 1 } 9 => { compute } }", false), ("compute", true)];
    assert_stops(&retries("5", "1", "$"), &ways);
}

#[test]
fn a_loop_of_thousands_of_states_that_takes_no_time_is_found() {
    assert_stops(&retries("5", "1", "read cell[any]  read cell[any] $"), &[("", true)]);
}

#[test]
fn a_message_that_may_come_at_any_time_is_no_way_out_of_a_loop_of_steps() {
    let text = "signal stop
        class C { machine { state Idle { after 1 -> Busy }  state Busy { when true -> Busy  on stop -> Done $ }  final Done } }
        object c: C  environment { wait 1  settle }  environment { send stop to c }  invariant ok { true }";
    assert_stops(text, &[("", true), ("when true -> Done", false)]);
}
