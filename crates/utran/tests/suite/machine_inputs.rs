//! Without an `environment`, a signal that nothing sends may come at any time.

use utran::{Check, Loader, Method, Spec, Target, Verdict};
use utran_smc::{Model, Queries};

use crate::common::fixture;

const SWITCH: &str = "signal go
    class Switch { machine { state Off { on go -> On }  state On { $ } } }
    object it: Switch
    invariant stays_off { it in Off }";
/// `$` stands for the first text in a design without time, and for the second in a design with time.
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
fn inputs_that_outrun_a_machine_fill_no_mailbox_but_what_it_sends_does() {
    let spec = "signal go, echo
        class C { machine { mailbox 2  state S { defer go  on echo -> T }  state T { on go -> S { send echo $ } } initial -> T } }
        object it: C";
    assert_eq!(proved(&spec.replace('$', ""), "mailbox/C"), Verdict::Holds);
    assert_eq!(seen(&spec.replace('$', ""), "mailbox/C"), 0);
    assert_eq!(proved(&spec.replace('$', "send echo send echo"), "mailbox/C"), Verdict::Violated);
}

#[test]
fn inputs_that_are_deferred_at_rest_fill_a_mailbox() {
    let spec = "signal job, start
        class C { machine { mailbox 2  state Off { defer job  $ -> On }  state On { on job {} } } }
        object it: C";
    let [resting, passing] = ["on start", ""].map(|trigger| spec.replace('$', trigger));
    assert_eq!([&resting, &passing].map(|it| proved(it, "mailbox/C")), [Verdict::Violated, Verdict::Holds]);
    assert!(seen(&resting, "mailbox/C") > 0 && seen(&passing, "mailbox/C") == 0);
}

#[test]
fn a_full_machine_keeps_no_input_from_another() {
    let spec = "signal tick
        class C { attribute n: 0..5
          machine Log { mailbox 2  state Off { defer tick  $ }  state On { on tick {} } }
          machine Count { mailbox 2  state S { on tick when n < 4 { n = n + 1 } } } }
        object it: C
        invariant three { it.n <= 3 }  invariant four { it.n <= 4 }";
    for spec in ["", "-> Off"].map(|step| spec.replace('$', step)) {
        let verdicts = ["invariant/three", "invariant/four"].map(|id| proved(&spec, id));
        assert_eq!(verdicts, [Verdict::Violated, Verdict::Holds]);
    }
}

#[test]
fn an_input_is_discarded_when_a_later_one_is_taken() {
    let spec = "signal a, b
        class C { machine { state S1 { $ on b -> S2  -> S3 }  state S2 { -> S4 }  state S3 { on a {} }  state S4 } }
        object it: C
        invariant i { not (discarded(it, a) and it in S2) }";
    let verdicts = ["", "on a {}"].map(|more| proved(&spec.replace('$', more), "invariant/i"));
    assert_eq!(verdicts, [Verdict::Violated, Verdict::Holds]);
}

/// Generates one or two machines with the inputs `a` and `b`, and an invariant against each of some combinations of
/// states.
fn random_design(random: &mut fastrand::Rng) -> String {
    let names = &["P", "Q"][..random.usize(1..=2)];
    let machines = String::from_iter(names.iter().map(|name| {
        let states = String::from_iter((0..4).map(|state| {
            let mut parts = Vec::from_iter(["a", "b"].map(|signal| match random.u8(..12) {
                0..5 => format!("on {signal} -> {name}{}", random.u8(..4)),
                5 => format!("defer {signal}"),
                _ => String::new(),
            }));
            parts.extend((state < 3 && random.u8(..3) > 0).then(|| format!("-> {name}{}", random.u8(state + 1..4))));
            format!("state {name}{state} {{ {} }}\n", parts.join("  "))
        }));
        format!("machine {name} {{ mailbox 2\n{states} state {name}Unused {{ on a, b {{}} }} }}\n")
    }));
    let discard = ["true", "discarded(it, a)", "discarded(it)"][random.usize(..3)];
    let claims = String::from_iter((0..4).map(|state| {
        let other = names.get(1).map_or("true".into(), |name| format!("it in {name}{}", random.u8(..4)));
        format!("invariant i{state} {{ not (it in P{state} and {other} and {discard}) }}\n")
    }));
    format!("signal a, b  class C {{ {machines} }}  object it: C\n{claims}")
}

#[test]
fn what_the_fastest_environment_violates_does_not_hold_without_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut verdicts = Vec::new();
    for _ in 0..60 {
        let open = random_design(&mut random);
        let closed = format!("{open} environment {{ repeat {{ one of {{ send a to it  send b to it }} }} }}");
        let reports = [&open, &closed].map(|it| Spec::parse(it)?.check(Check::new().method(Method::Exhaustive)));
        let reports = reports.map(|report| report.unwrap_or_else(|error| panic!("{error}")));
        for id in (0..4).map(|nth| format!("invariant/i{nth}")) {
            // These machines send nothing, so an overflow loses only inputs, and the two agree even after one.
            let [without, with] = reports.each_ref().map(|report| report.outcome(&id).unwrap().verdict());
            assert_eq!(without, with, "{id} of\n{open}");
            verdicts.extend(with);
        }
    }
    for verdict in [Verdict::Holds, Verdict::Violated] {
        assert!(verdicts.iter().filter(|it| **it == verdict).count() > 40, "{verdict:?}");
    }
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
fn a_machine_from_a_uml_model_has_inputs() {
    for (environment, verdict) in [("", Verdict::Violated), ("environment {}", Verdict::Holds)] {
        let model = fixture("xmi/gate.uml")
            .replace("lamp.colour = red", "track = 0")
            .replace("\nenvironment {", &format!("\n{environment} //"));
        let report =
            Loader::new("gate.uml").load(model).unwrap().check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(report.outcome("invariant/warns").unwrap().verdict(), Some(verdict));
    }
}
