//! Without an `environment`, a signal that nothing sends may come at any time.

use utran::{Check, Loader, Method, Spec, Target, Verdict};
use utran_smc::{Model, Queries};

use crate::common::fixture;

const SWITCH: &str = "signal go
    class Switch { machine { state Off { on go -> On }  state On { $ } } }
    object it: Switch
    invariant stays_off { it in Off }";
/// What `$` stands for, in a design without time and in one with it.
const PACES: [&str; 2] = ["", "after 5ms -> Off"];

#[track_caller]
fn proved(text: &str, id: &str) -> Verdict {
    let report = Spec::parse(text).and_then(|spec| spec.check(Check::new().method(Method::Exhaustive)));
    report.unwrap_or_else(|error| panic!("{error}")).outcome(id).unwrap().verdict().unwrap()
}

#[track_caller]
fn seen(text: &str, id: &str) -> u64 {
    let report = Spec::parse(text).and_then(|spec| spec.check(Check::new().runs(50)));
    report.unwrap_or_else(|error| panic!("{error}")).outcome(id).unwrap().count()
}

#[test]
fn an_input_comes_in_searches_and_in_runs_unless_there_is_an_environment() {
    for open in PACES.map(|pace| SWITCH.replace('$', pace)) {
        let closed = format!("{open} environment {{}}");
        assert_eq!([&open, &closed].map(|it| proved(it, "invariant/stays_off")), [Verdict::Violated, Verdict::Holds]);
        assert!(seen(&open, "invariant/stays_off") > 40 && seen(&closed, "invariant/stays_off") == 0);
    }
}

#[test]
fn an_input_comes_in_both_exports() {
    let can_get_on = |target, query: &str, more: &str| {
        let spec = Spec::parse(&(SWITCH.replace('$', "") + more)).unwrap();
        let model = Model::from_xml("export", spec.compile(target).unwrap().to_uppaal_xml().unwrap()).unwrap();
        model.query(&Queries::new().text(query), Check::new()).unwrap().verdict()
    };
    for (target, query) in [(Target::Symbolic, "E<> is_true[0]"), (Target::Smc, "Pr[<=100](<> is_true[0]) >= 0.5")] {
        assert_eq!(can_get_on(target, query, ""), Some(Verdict::Holds));
        assert_eq!(can_get_on(target, query, " environment {}"), Some(Verdict::Violated));
    }
}

#[test]
fn a_signal_that_a_machine_may_send_is_no_input() {
    for (effect, verdict) in
        [("entry { if false { send go } }", Verdict::Holds), ("entry { note go }", Verdict::Violated)]
    {
        assert_eq!(proved(&SWITCH.replace('$', effect), "invariant/stays_off"), verdict);
    }
}

#[test]
fn an_input_comes_to_every_object_with_every_argument() {
    let spec = "signal set(level: 2..4, is_on: bool, peer: Dial)
        class Dial { attribute value: 0..9  machine { state S { on set(l, b, p) when b and p != self { value = l } } } }
        object dial[1..2]: Dial
        reachable it { dial[1].value == 2 and dial[2].value == $ }";
    assert_eq!(
        ["4", "5"].map(|it| proved(&spec.replace('$', it), "reachable/it")),
        [Verdict::Holds, Verdict::Violated]
    );
    let never = |value| spec.replace("reachable it {", "invariant it { not (").replace('$', &format!("{value})"));
    assert!(seen(&never(4), "invariant/it") > 0 && seen(&never(5), "invariant/it") == 0);
}

#[test]
fn inputs_can_come_faster_than_a_machine_takes_them() {
    // The reply to the first press is sent at once, so only presses that were waiting by then get ahead of it.
    let spec = "signal press, reply
        class Button { attribute ahead: 0..9
          machine { mailbox 3
            state Idle { on press -> Busy { send reply } }
            state Busy { on press { ahead = ahead + 1 }  on reply -> Idle { ahead = 0 } } } }
        object it: Button
        invariant few { it.ahead < $ }";
    assert_eq!(
        ["2", "3"].map(|it| proved(&spec.replace('$', it), "invariant/few")),
        [Verdict::Violated, Verdict::Holds]
    );
}

#[test]
fn inputs_fill_no_mailbox_but_what_machines_send_does() {
    let spec = "signal go, echo
        class C { machine { mailbox 2  state S { defer go  on echo -> T }  state T { on go -> S { send echo $ } } initial -> T } }
        object it: C";
    assert_eq!(proved(&spec.replace('$', ""), "mailbox/C"), Verdict::Holds);
    assert_eq!(seen(&spec.replace('$', ""), "mailbox/C"), 0);
    assert_eq!(proved(&spec.replace('$', "send echo send echo"), "mailbox/C"), Verdict::Violated);
}

#[test]
fn an_input_need_not_come() {
    for open in PACES.map(|pace| SWITCH.replace('$', pace) + " property gets_on { eventually it in On }") {
        assert_eq!(proved(&open, "property/gets_on"), Verdict::Violated);
        assert_eq!(proved(&format!("{open} environment {{ send go to it }}"), "property/gets_on"), Verdict::Holds);
    }
    let returning = |step| SWITCH.replace('$', step) + " property returns { it in On leads_to it in Off }";
    assert_eq!(proved(&returning("-> Off"), "property/returns"), Verdict::Holds);
    assert_eq!(proved(&returning("on go -> Off"), "property/returns"), Verdict::Violated);
}

#[test]
fn an_input_can_release_a_transaction() {
    let spec = "signal go
        transaction T { deadline 3ms  queue 1  begin  compute takes $  commit }
        class C { machine { state Idle { on go -> Busy { run T } }  state Busy { on T commits -> Idle } } }
        object it: C";
    assert!(seen(&spec.replace('$', "4ms"), "deadline/T") > 0 && seen(&spec.replace('$', "3ms"), "deadline/T") == 0);
}

#[test]
fn a_step_at_rest_brings_an_input_and_a_wait_leaves_that_to_the_user() {
    let state_after_steps = |more: &str| {
        let spec = Spec::parse(&(SWITCH.replace('$', "") + more)).unwrap();
        let mut session = spec.interact(1).unwrap();
        assert!(session.wait("100").unwrap().is_empty());
        (0..2).for_each(|_| drop(session.step().unwrap()));
        session.objects()[0].states.clone()
    };
    assert_eq!([state_after_steps(""), state_after_steps(" environment {}")], [["On"], ["Off"]]);
}

#[test]
fn a_drawn_machine_has_inputs_too() {
    for (environment, verdict) in [("", Verdict::Violated), ("environment {}", Verdict::Holds)] {
        let model = fixture("xmi/gate.uml")
            .replace("lamp.colour = red", "track = 0")
            .replace("\nenvironment {", &format!("\n{environment} //"));
        let report =
            Loader::new("gate.uml").load(model).unwrap().check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(report.outcome("invariant/warns").unwrap().verdict(), Some(verdict));
    }
}
